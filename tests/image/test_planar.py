"""The kernels of YOLO's recipe, beside their twins."""

import colorsys

import numpy as np
from hypothesis import given, strategies as st

from stoker import _native, reference
from strategies import images
from support import noise

steps = st.floats(0.05, 5) | st.floats(-5, -0.05) | st.sampled_from([1.0, -1.0, 0.5, 2.0])
shifts = st.floats(-40, 90)
along_axes = st.builds(lambda a, c, e, f: [[a, 0, c], [0, e, f], [0, 0, 1]], steps, shifts, steps, shifts)
any_map = st.tuples(
    st.tuples(steps, steps, shifts),
    st.tuples(steps, steps, shifts),
    st.tuples(st.just(0) | st.floats(-0.03, 0.03), st.just(0) | st.floats(-0.03, 0.03), st.just(1)),
)


@given(images([3]), along_axes | any_map, st.tuples(st.integers(1, 60), st.integers(1, 99)), st.floats(0, 0.4))
def test_paste_equals_the_reference(simd, source, to_source, size, margin):
    target, (height, width) = noise(3, *size), source.shape[:2]
    shown = [width * margin, 0, width, height * (1 - margin)]
    expected = reference.planar.paste(source, np.array(to_source, float), shown, target)
    np.testing.assert_array_equal(_native.paste(source, to_source, shown, target), expected)


def test_paste_without_resampling_is_a_copy(simd):
    source, target = noise(20, 70, 3), np.zeros((3, 30, 80), np.uint8)
    pasted = _native.paste(source, [[-1, 0, 75], [0, 1, -4], [0, 0, 1]], [0, 0, 70, 20], target)
    target[:, 4:24, 5:75] = source[:, ::-1].transpose(2, 0, 1)
    np.testing.assert_array_equal(pasted, target)


gains = st.tuples(st.floats(0, 2), st.floats(0, 2))


@given(images([3]), st.floats(-1, 1), gains)
def test_jitter_equals_the_reference(simd, image, turn, gains):
    planes = np.ascontiguousarray(image.transpose(2, 0, 1))
    planes[:, : len(image) // 2] = planes[0, : len(image) // 2]
    np.testing.assert_array_equal(_native.jitter(planes, turn, gains), reference.planar.jitter(planes, turn, gains))


@given(st.floats(-1, 1), gains)
def test_jitter_is_a_change_in_hsv(turn, gains):
    pixels = noise(99, 3)
    hues, saturations, values = np.array([colorsys.rgb_to_hsv(*pixel) for pixel in pixels / 255]).T
    changed = map(
        colorsys.hsv_to_rgb, (hues + turn) % 1, np.minimum(saturations * gains[0], 1), np.minimum(values * gains[1], 1)
    )
    found = _native.jitter(np.ascontiguousarray(pixels.T[:, None]), turn, gains)[:, 0].T
    np.testing.assert_allclose(found, np.array(list(changed)) * 255, atol=2)
