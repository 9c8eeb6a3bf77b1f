"""Blurs, convolutions, pooling, edges and segments."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa
import strategies as make
from stoker import reference
from stoker.errors import ArgumentError
from strategies import seeded
from support import noise, smooth

matrices = st.builds(
    lambda rows, columns, gain, seed: np.random.default_rng(seed).normal(0.3, 1, (rows, columns)) * gain,
    st.integers(1, 9),
    st.integers(1, 9),
    st.sampled_from([0, 0.02, 0.2, 5]),
    make.seeds,
)
poolings = st.sampled_from([iaa.AveragePooling, iaa.MaxPooling, iaa.MinPooling, iaa.MedianPooling])
sides = st.integers(1, 24)
small = st.builds(smooth, sides, sides, grain=st.integers(2, 6))

OF_ANY_DTYPE = {
    "convolve": seeded(iaa.Convolve, matrices),
    "motion": seeded(iaa.MotionBlur, (3, 15), order=ia.ALL),
    "average": seeded(iaa.AverageBlur, st.sampled_from([(1, 9), ((1, 70), (1, 70))])),
    "median": seeded(iaa.MedianBlur, st.sampled_from([3, 5, 7, (9, 19)])),
    "pool": poolings.flatmap(lambda kind: seeded(kind, ((0, 7), (0, 7)), st.booleans())),
    "voronoi": seeded(iaa.UniformVoronoi, (1, 90), max_size=st.sampled_from([None, 30])),
}
KERNELS = {
    **{name: (augmenters, make.images()) for name, augmenters in OF_ANY_DTYPE.items()},
    "bilateral": (seeded(iaa.BilateralBlur), make.images([3])),
    "canny": (seeded(iaa.Canny), make.images([1, 3, 4]) | small),
    "mean shift": (seeded(iaa.MeanShiftBlur, (0.5, 20), (1, 300)), small),
    "cartoon": (seeded(iaa.Cartoon, segmentation_size=[0, 0.3]), small),
    "large cartoon": (
        seeded(iaa.Cartoon, segmentation_size=0),
        st.builds(smooth, sides, st.just(400), grain=st.just(9)),
    ),
    "superpixels": (seeded(iaa.Superpixels, n_segments=(1, 20)), small),
}


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=15)
@given(data=st.data())
def test_pixels_equal_the_reference(simd, kernel, data):
    augmenter, image = (data.draw(strategy) for strategy in KERNELS[kernel])
    expected = reference.run_plan(augmenter.peek_plan(image), image)
    np.testing.assert_array_equal(augmenter(image=image), expected, strict=True)


@pytest.mark.parametrize("dtype", make.DTYPES)
@settings(max_examples=30)
@given(st.one_of(*OF_ANY_DTYPE.values()), make.images([1, 3]))
def test_other_dtypes_equal_the_reference(dtype, augmenter, image):
    image = make.recast(image, dtype)
    expected, result = reference.run_plan(augmenter.peek_plan(image), image), augmenter(image=image)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(result.astype(np.longdouble), expected.astype(np.longdouble), rtol=1e-13, atol=1e-13)


@pytest.mark.parametrize("level", [0, 1, 100, 254, 255])
def test_fixed_point_leaves_a_flat_image_alone(level):
    image = np.full((9, 50, 3), level, np.uint8)
    for augmenter in [
        *map(iaa.AverageBlur, range(2, 66)),
        *map(iaa.GaussianBlur, np.geomspace(0.1, 14, 20)),
        *map(iaa.MotionBlur, range(3, 30)),
        *[iaa.Sharpen(alpha, 1) for alpha in np.linspace(0, 1, 20)],
        *[iaa.Resize(size, filter) for size in (0.4, 0.77, 3.1) for filter in make.FILTERS],
    ]:
        assert (augmenter(image=image) == level).all(), augmenter


def test_a_function_may_give_each_channel_its_own_matrix():
    image, right = noise(6, 7, 3), np.array([[0, 0, 1]])
    result = iaa.Convolve(lambda image, count, rng: [None, right, right.T])(image=image)
    np.testing.assert_array_equal(result[..., 0], image[..., 0])
    np.testing.assert_array_equal(result[:, :-1, 1], image[:, 1:, 1])
    np.testing.assert_array_equal(result[:-1, :, 2], image[1:, :, 2])
    for returned in (right, np.dstack([right] * 3)):
        result = iaa.Convolve(lambda *_, returned=returned: returned)(image=image)
        np.testing.assert_array_equal(result[:, :-1], image[:, 1:])
    with pytest.raises(ArgumentError, match="one for each of 3 channels"):
        iaa.Convolve(lambda *_: [right])(image=image)


def test_a_built_in_matrix_can_be_called_and_edited():
    image, sharpen = noise(6, 7, 3), iaa.Sharpen(1, 2)
    assert sharpen.matrix(image, 3, ia.random.RNG(0))[2].tolist() == [[-1, -1, -1], [-1, 10, -1], [-1, -1, -1]]
    assert (sharpen(image=image) != image).any()
    sharpen.matrix.alpha = ia.parameters.Deterministic(0)
    np.testing.assert_array_equal(sharpen(image=image), image)


class Plain(iaa.IBinaryImageColorizer):
    def colorize(self, image_binary, image_original, nth_image, random_state):
        return np.where(image_binary[..., None], 200, np.full_like(image_original, 10 * nth_image))


def test_a_users_colorizer():
    image, settings = smooth(30, 40, grain=5), (0.6, 100, 3)
    results = iaa.Canny(*settings, Plain())(images=[image, image])
    for index, result in enumerate(results):
        native = iaa.Canny(*settings, iaa.RandomColorsBinaryImageColorizer(200, 10 * index))
        np.testing.assert_array_equal(result, native(image=image))


class Grid(iaa.RegularGridPointsSampler):
    pass


def test_a_users_sampler_also_within_a_built_in_one():
    image = smooth(30, 40, grain=5)
    python, native = (
        iaa.Voronoi(iaa.DropoutPointsSampler(kind(3, 4), 0), max_size=20)
        for kind in (Grid, iaa.RegularGridPointsSampler)
    )
    assert python._needs_python()
    np.testing.assert_array_equal(python(image=image), native(image=image))


@pytest.mark.parametrize("clone", [lambda same: same, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_an_edit_of_a_sampler_is_noticed(clone):
    image, voronoi = noise(12, 12, 1), clone(iaa.RegularGridVoronoi(1, 1, 1, 1))
    assert len(np.unique(voronoi(image=image))) == 1
    voronoi.points_sampler = iaa.SubsamplingPointsSampler(iaa.RegularGridPointsSampler(1, 1), 200)
    voronoi(image=image)
    grid = voronoi.points_sampler.other_points_sampler
    grid.n_rows = grid.n_cols = 12
    np.testing.assert_array_equal(voronoi(image=image), image)


def test_pooling_moves_labels_with_drawn_samples_too():
    class Halving(iaa.MaxPooling):
        def _draw_samples(self, nb_rows, random_state):
            heights, widths = super()._draw_samples(nb_rows, random_state)
            return heights * 2, widths

    image, points = Halving(2, keep_size=False)(image=noise(8, 8, 3), keypoints=[(4, 4)])
    assert (image.shape, points) == ((2, 4, 3), [(2, 1)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: iaa.Convolve(np.ones(3)), "rows and columns"),
        (lambda: iaa.Convolve(np.full((1, 1), np.nan)), "finite"),
        (lambda: iaa.MedianBlur(4), "odd"),
        (lambda: iaa.AverageBlur(5000)(image=noise(4, 4, 3)), "at most 1023"),
        (lambda: iaa.BilateralBlur()(image=noise(4, 4, 4)), "3 channels"),
        (lambda: iaa.Voronoi(5), "IPointsSampler"),
        (lambda: iaa.Superpixels(max_size=0), "max_size"),
        (lambda: iaa.segment_voronoi(noise(4, 4, 3), [[1, np.nan]]), "finite"),
        (lambda: iaa.segment_voronoi(noise(4, 4, 3), [[1, 1]], [True, False]), "replace_mask"),
        (lambda: iaa.blur_gaussian_(noise(4, 4, 3), np.nan), "sigma"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ArgumentError, match=message):
        call()
