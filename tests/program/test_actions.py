"""Expressions beside Python's arithmetic, and the kernels of actions beside their twins."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import ndimage, stats

import strategies as make
from stoker import _native, reference
from stoker.errors import ArgumentError
from stoker.program import Sample, actions, expressions as ex, run
from stoker.program.actions import Outside, computed
from stoker.program.expressions import HEIGHT, LEVELS, WIDTH
from stoker.program.matrices import Matrix, rotation, scaling, translation
from support import noise


def evaluated(value, count, seed=0):
    """The numbers come back as the biases of a rescaling."""
    program = computed("test", actions.rescale(1, value))
    plan = json.loads(program.native.plan([(0, seed, 0)], (5, 7, count), np.dtype(np.uint8)))
    return plan["steps"][0]["biases"]


@given(st.floats(0.1, 50), st.floats(-50, -0.1))
def test_arithmetic_is_pythons(a, b):
    x, y = ex.of(a), ex.of(b)
    pairs = [
        (2 - x * y + x / y, 2 - a * b + a / b),
        (x**0.5 + 2**y, a**0.5 + 2**b),
        (
            abs(-x) + round(y) + ex.floor(y) + ex.ceil(x) + ex.trunc(y),
            a + round(b) + math.floor(b) + math.ceil(a) + int(b),
        ),
        (
            ex.sin(x) + ex.cos(y) + ex.log(x) + ex.arctan2(y, x),
            math.sin(a) + math.cos(b) + math.log(a) + math.atan2(b, a),
        ),
        (ex.where((x > 9) & (y <= -9) | ~(x < 40), HEIGHT, WIDTH), 5 if (a > 9 and b <= -9) or a >= 40 else 7),
        (ex.total(ex.running_total(ex.arange(4) * x)) + ex.most([x, y]) + ex.of([1, [x, y]])[2], 10 * a + a + b),
    ]
    assert evaluated([ours for ours, _ in pairs], len(pairs)) == pytest.approx([theirs for _, theirs in pairs])


def test_a_draw_that_is_used_twice_is_one_draw():
    draw = ex.uniform()
    first, second, third = evaluated([draw, draw, ex.uniform()], 3)
    assert first == second != third


def test_draws_have_their_distributions():
    assert stats.kstest(evaluated(ex.uniform(2, 5, 2000), 2000), stats.uniform(2, 3).cdf).pvalue > 1e-3
    assert stats.kstest(evaluated(ex.normal(2, 5, 2000), 2000), stats.norm(2, 5).cdf).pvalue > 1e-3
    assert set(evaluated(ex.integer(-1, 2, 200), 200)) == {-1, 0, 1, 2}
    assert sorted(shuffled := evaluated(ex.permutation(9), 9)) == list(range(9)) != shuffled


def test_a_retry_draws_its_own_numbers_anew_and_keeps_the_others():
    limit = ex.uniform(0.5, 0.9)

    def attempt():
        draw = ex.uniform()
        return draw > limit, draw

    found = np.array(
        [evaluated([ex.retry(200, attempt, -1), limit, ex.retry(1, attempt, -1)], 3, seed) for seed in range(200)]
    )
    assert (found[:, 0] > found[:, 1]).all()
    assert found[:, 1].mean() == pytest.approx(0.7, abs=0.03)
    assert (found[:, 2] == -1).mean() == pytest.approx(0.7, abs=0.1)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (actions.crop([0, 3, 2, WIDTH]), "do not fit an image of 5 x 7"),
        (actions.crop([0, -1, 2, 2]), "needs numbers from 0"),
        (actions.warp(Matrix(a=1 / (WIDTH - 7)), "linear", Outside()), "6 finite numbers"),
        (actions.warp(scaling(0, 1), "linear", Outside()), "flattens"),
        (actions.rescale(ex.arange(2) + ex.arange(3)), "cannot pair 2 values with 3"),
        (actions.table(ex.arange(9)), "9 levels are no table"),
        (actions.channels([4]), "no channel 4"),
        (actions.require(WIDTH < 3, "{} is too wide", WIDTH), "7 is too wide"),
    ],
)
def test_numbers_that_cannot_work_are_refused(action, message):
    with pytest.raises(ArgumentError, match=f"odd: .*{message}"):
        run(computed("odd", action), [Sample(noise(5, 7, 3))], 0)


def check(image, seed, *steps, atol=0.0):
    """Through the last pass too, in both of its layouts."""
    program = computed("test", *steps)
    expected = reference.run_plan(json.loads(program.native.plan([(0, seed, 0)], image.shape, image.dtype)), image)
    np.testing.assert_allclose(run(program, [Sample(image)], seed)[0].image, expected, atol=atol)
    planes = np.ascontiguousarray(image.transpose(2, 0, 1)).transpose(1, 2, 0)
    for is_planar, given_image in ((False, image), (True, planes)):
        ((result,), _), _ = program.native.run_sample((seed, 0), ([given_image], []), (None, None), is_planar)
        np.testing.assert_allclose(result.transpose(1, 2, 0) if is_planar else result, expected, atol=atol)


def any_area():
    height, width = ex.integer(1, HEIGHT), ex.integer(1, WIDTH)
    return [ex.integer(0, HEIGHT - height), ex.integer(0, WIDTH - width), height, width]


images = make.images([1, 3, 3, 4])
sizes = st.tuples(st.integers(1, 90), st.integers(1, 90))
filters = st.sampled_from(["bilinear", "bicubic", "nearest_centre"]).map(actions.pillow_filter)


@given(images, make.seeds, sizes, filters, st.booleans())
def test_pillows_resizes_equal_the_reference(simd, image, seed, size, resampler, as_floats):
    steps = [actions.crop(any_area()), actions.resize(size, resampler, resampler)]
    inner = actions.crop([size[0] // 3, size[1] // 4, -(-size[0] // 2), -(-size[1] // 2)])
    check(np.float32(image) if as_floats else image, seed, *steps, inner, atol=0.01 if as_floats else 1)


@given(images, make.seeds, sizes, st.sampled_from(["pillow_linear", "pillow_cubic"]))
def test_pillows_warps_equal_the_reference(simd, image, seed, size, interpolation):
    matrix = rotation(ex.uniform(-1, 1)).then(scaling(ex.uniform(0.5, 3), 1)).then(translation(ex.uniform(-9, 9), 2))
    check(image, seed, actions.warp(matrix, interpolation, Outside(fill=77), size))
    corners = ex.of([0, 0, 50, 0, 50, 50, 0, 50])
    check(image, seed, actions.perspective(corners, corners + ex.uniform(-9, 9, 8), interpolation, Outside(), size))


@given(images, make.seeds, st.sampled_from([None, 0.5]), st.booleans())
def test_the_last_pass_equals_the_reference(simd, image, seed, colour, as_floats):
    each = ex.uniform(-1, 1, ex.CHANNELS)
    steps = [actions.rescale(1 / 255), actions.rescale(each, each / 2), actions.erase([any_area(), any_area()], colour)]
    check(np.float32(image) if as_floats else image, seed, *steps, atol=1e-6)
    check(image, seed, *steps, actions.FLIP_LEFT_RIGHT, atol=1e-6)


@given(make.images([3]), make.seeds)
def test_tables_hues_and_patches_of_bytes_equal_the_reference(simd, image, seed):
    tables = [LEVELS * ex.uniform(-1, 2) + 40 for _ in range(3)]
    steps = [actions.erase(any_area(), [1, 2, 3]), actions.pad(1, 0, 2, 3, Outside(fill=[4, 5, 6]))]
    check(image, seed, *steps, actions.table(255 - LEVELS), actions.table(tables), actions.turn_hue(ex.uniform(-1, 1)))


def test_a_merged_crop_and_resize_give_the_pixels_of_the_two():
    image, bicubic = noise(80, 90, 3), actions.pillow_filter("bicubic")
    steps = [actions.crop([5, 9, 70, 60]), actions.resize((40, 100), bicubic, bicubic), actions.crop([3, 7, 30, 80])]
    apart = image
    for step in steps:
        apart = run(computed("one", step), [Sample(apart)], 0)[0].image
    np.testing.assert_allclose(run(computed("all", *steps), [Sample(image)], 0)[0].image, apart, atol=1)


@given(make.images([3, 4]))
def test_repacking_equals_the_reference(simd, image):
    np.testing.assert_array_equal(_native.repacked(image), reference.last_pass.repacked(image))


def any_distortion():
    centre, bend = [WIDTH * ex.uniform(), HEIGHT * ex.uniform()], ex.uniform(-1, 1, 2)
    stretched = [ex.running_total(ex.uniform(0.2, 2, side)) - 3 for side in (WIDTH, HEIGHT)]
    sigma = ex.log_uniform(1, 30)
    return st.sampled_from(
        [
            actions.axes(*stretched),
            actions.lens(centre, [WIDTH / 2, HEIGHT / 2], [WIDTH, HEIGHT], bend),
            actions.elastic(4 * sigma, sigma, round(4 * sigma), is_diagonal=False),
            actions.elastic(3, sigma, 8, is_diagonal=True),
        ]
    )


@given(
    images, make.seeds, any_distortion(), st.sampled_from(["nearest", "linear"]), st.sampled_from(["constant", "wrap"])
)
def test_distortions_equal_the_reference(simd, image, seed, distortion, interpolation, border):
    check(image, seed, actions.distort(distortion, interpolation, Outside(border, 77)))


@pytest.mark.parametrize(
    "distortion",
    [
        actions.axes(*(ex.running_total(ex.uniform(0.7, 1.3, side)) for side in (WIDTH, HEIGHT))),
        actions.lens([40, 50], [45, 48], [WIDTH, HEIGHT], ex.uniform(-0.4, 0.4, 2)),
        actions.elastic(100, 8, 32, is_diagonal=False),
    ],
    ids=lambda distortion: next(iter(distortion)),
)
@given(seed=make.seeds)
def test_a_point_follows_its_pixel_through_a_distortion(distortion, seed):
    places = np.dstack(np.indices((100, 90), np.float32)[::-1]) + np.float32(0.5)
    points = np.random.default_rng(seed).uniform(30, 60, (9, 2))
    program = computed("bend", actions.distort(distortion, "linear", Outside()))
    ((shown,), _), (_, moved) = program.native.run_sample((seed, 0), ([places], []), (None, points.ravel()), False)
    indices = moved.reshape(-1, 2).T[::-1] - 0.5
    found = [ndimage.map_coordinates(shown[..., axis], indices, order=1) for axis in (0, 1)]
    np.testing.assert_allclose(np.transpose(found), points, atol=0.05)


@given(make.images([3]), make.seeds)
def test_colours_and_convolutions_equal_the_reference(simd, image, seed):
    check(image, seed, actions.shift_hsv(*(ex.integer(-300, 300) for _ in range(3))))
    check(image, seed, actions.mix_colours(ex.uniform(-1, 1, 9)))
    check(image, seed, actions.convolve(3, ex.uniform(-0.2, 0.4, 9)), actions.convolve(5, 0.25, ex.integer(0, 24, 4)))
    check(image, seed, actions.erase_at_random([any_area(), any_area()], None))
    check(image, seed, actions.erase_at_random([any_area(), any_area()], ex.integer(0, 255, 6)))


@given(make.seeds, st.floats(0, 1))
def test_holes_leave_of_a_box_what_they_leave_of_its_pixels(seed, visibility):
    program = computed("holes", actions.holes([any_area() for _ in range(4)], 0, 3, visibility, hides_points=True))
    ones, box, points = np.ones((12, 14, 1), np.uint8), np.array([2.5, 1, 11, 9.9]), np.array([3.5, 2, 9, 8.2])
    (_, (mask,)), (left, moved) = program.native.run_sample((seed, 0), ([ones], [ones[..., 0]]), (box, points), False)
    rows, columns = np.nonzero(mask[1:9, 2:11])
    is_kept = len(rows) >= 3 and len(rows) / 72 >= visibility
    expected = [columns.min() + 2, rows.min() + 1, columns.max() + 3, rows.max() + 2] if is_kept else [np.nan] * 4
    np.testing.assert_array_equal(left, expected)
    assert np.isnan(moved[::2]).tolist() == [not mask[2, 3], not mask[8, 9]]
