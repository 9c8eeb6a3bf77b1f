"""Every kernel gives the very pixels of its NumPy twin, at every SIMD level."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

import stoker.imgaug.augmenters as iaa
import strategies as make
from stoker import reference
from support import noise

KERNELS = {
    "tone": (make.tones, make.images()),
    "flip": (make.flips, make.images()),
    "hue and saturation": (make.hue_shifts, make.images([3])),
    "warp": (make.warps, make.images()),
    "bilinear RGB warp": (make.affines(mode=["constant", "edge"]), make.images([3])),
    "crop": (make.crops, make.images()),
    "pad": (make.pads, make.images()),
    "resize": (make.resizes, make.images()),
    "blur": (make.blurs, make.images()),
    "mesh": (make.meshes, make.images()),
    "dropout": (make.dropouts, make.images()),
    "fused tones": (st.lists(make.tones, min_size=2, max_size=4).map(iaa.Sequential), make.images()),
    "chain": (st.lists(make.anything, max_size=3).map(iaa.Sequential), make.images([3])),
}


@pytest.mark.parametrize("kernel", KERNELS)
@given(data=st.data())
def test_pixels_equal_the_reference(simd, kernel, data):
    augmenter, image = (data.draw(strategy) for strategy in KERNELS[kernel])
    expected = reference.run_plan(augmenter.peek_plan(image), image)
    np.testing.assert_array_equal(augmenter(image=image), expected, strict=True)


@pytest.mark.parametrize("dtype", make.DTYPES)
@given(make.of_any_dtype, make.images())
def test_other_dtypes_equal_the_reference(simd, dtype, augmenter, image):
    image = make.recast(image, dtype)
    expected, result = reference.run_plan(augmenter.peek_plan(image), image), augmenter(image=image)
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    # Means and powers may differ in their last bit.
    np.testing.assert_allclose(result.astype(np.longdouble), expected.astype(np.longdouble), rtol=1e-13, atol=1e-13)


@given(st.lists(make.anything, max_size=3).map(iaa.Sequential), make.images([3]))
def test_labels_equal_the_reference(augmenter, image):
    boxes = np.array([[1.5, 2, 30, 17.25], [-20, -3, 100, 4]], np.float32)
    points = boxes.reshape(-1, 2)
    plan = augmenter.peek_plan(image)
    _, moved_points, moved_boxes = augmenter(image=image, keypoints=points, bounding_boxes=boxes)
    np.testing.assert_allclose(moved_points, reference.move_points(plan, points), rtol=1e-5, atol=1e-3)
    np.testing.assert_allclose(moved_boxes, reference.move_boxes(plan, boxes), rtol=1e-5, atol=1e-3)


@given(st.integers(1, 140), st.integers(1, 140), st.floats(0.3, 3))
def test_rows_of_several_vectors(simd, height, width, gamma):
    image, tone = noise(height, width, 3), iaa.GammaContrast(gamma)
    np.testing.assert_array_equal(iaa.Fliplr(1)(image=image), image[:, ::-1])
    for turns in (1, 2, 3):
        np.testing.assert_array_equal(iaa.Rot90(turns, keep_size=False)(image=image), np.rot90(image, -turns))
    np.testing.assert_array_equal(tone(image=image), reference.run_plan(tone.peek_plan(image), image))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_fitted_quarter_turn_is_exact(turns):
    image = noise(31, 42, 3)
    np.testing.assert_array_equal(iaa.Affine(rotate=90 * turns, fit_output=True)(image=image), np.rot90(image, -turns))


@pytest.mark.parametrize("shape", [(2, 40_000, 3), (40_000, 2, 3)])
def test_a_warp_of_a_very_long_image(simd, shape):
    image, augmenter = noise(*shape), iaa.Affine(translate_percent=0.1234)
    np.testing.assert_array_equal(augmenter(image=image), reference.run_plan(augmenter.peek_plan(image), image))


@pytest.mark.parametrize("mode", [mode for mode in make.PAD_MODES if mode != "linear_ramp"])
def test_the_reference_pads_as_numpy_does(mode):
    image = noise(9, 8, 2)
    expected = np.pad(image, [(3, 5), (7, 0), (0, 0)], mode)
    np.testing.assert_array_equal(reference.geometry.pad(image, 3, 7, 17, 15, mode, 0), expected)


def test_the_reference_on_known_answers():
    row = np.array([[[0], [100]]], np.uint8)
    assert reference.filters.resize(row, 1, 4, "linear").ravel().tolist() == [0, 25, 75, 100]
    assert reference.filters.resize(row, 1, 1, "area").item() == 50
    half_pixel_right = [[1, 0, -0.5], [0, 1, 0]]
    assert reference.geometry.warp(row, half_pixel_right, 1, 2, "linear", "constant", [20]).ravel().tolist() == [10, 50]
    assert reference.geometry.pad(row, 0, 0, 1, 6, "linear_ramp", 20).ravel().tolist() == [0, 100, 80, 60, 40, 20]
    red = np.array([[[255, 0, 0]]], np.uint8)
    assert reference.colour.hue_saturation(red, "RGB", 60, 0).ravel().tolist() == [0, 255, 0]
    assert reference.random.philox([0] * 4, [0] * 2) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
