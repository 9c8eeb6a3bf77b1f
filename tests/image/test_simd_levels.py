"""The wide kernels start at sizes that the references are too slow for, so there every level must equal the lowest."""

import io

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from PIL import Image

import stoker
import stoker.imgaug.augmenters as iaa
from support import encode, noise, write_voc

pytestmark = pytest.mark.kernel
SIDES = st.integers(1, 5) | st.integers(6, 300)


def assert_same_at_every_level(make):
    before, results = stoker.simd_level(), {}
    try:
        for level in stoker.simd_levels():
            stoker.set_simd_level(level)
            results[level] = make()
    finally:
        stoker.set_simd_level(before)
    for level, result in results.items():
        np.testing.assert_array_equal(result, results[stoker.simd_levels()[-1]], err_msg=level)


@settings(max_examples=80)
@given(SIDES, SIDES, st.sampled_from([0, 8, 30, 180]), st.sampled_from(["constant", "edge"]), st.integers(0, 999))
def test_affine_warps(height, width, turn, mode, seed):
    options = {"rotate": (-turn, turn), "scale": (0.3, 1.6), "translate_percent": (-0.3, 0.3), "cval": 77}
    image = noise(height, width, 3, seed=seed)
    assert_same_at_every_level(lambda: iaa.Affine(**options, mode=mode, seed=seed)(image=image))


@pytest.mark.parametrize("width", [17, 120, 203])
@pytest.mark.parametrize(
    "make",
    [
        lambda: iaa.ElasticTransformation(15, 6, order=1, cval=200, seed=1),
        lambda: iaa.ElasticTransformation(300, 3, order=1, seed=1),
        lambda: iaa.PerspectiveTransform(0.15, seed=1),
        lambda: iaa.PiecewiseAffine(0.06, seed=1),
        lambda: iaa.Rot90(1, keep_size=False),
        lambda: iaa.Rot90(3, keep_size=False),
        lambda: iaa.MotionBlur(7, seed=1),
        lambda: iaa.AverageBlur(5),
        lambda: iaa.Grayscale(1),
        lambda: iaa.CLAHE(3, 4, seed=1),
    ],
)
def test_other_augmenters(make, width):
    assert_same_at_every_level(lambda: make()(image=noise(53, width, 3)))


@settings(max_examples=80)
@given(SIDES, SIDES, st.integers(1, 4), st.sampled_from(["linear", "cubic", "area"]))
def test_resizes(width, new_width, channels, interpolation):
    image = noise(19, width, channels)
    assert_same_at_every_level(lambda: iaa.Resize({"height": 14, "width": new_width}, interpolation)(image=image))


@pytest.mark.parametrize("size", [(96, 208), (96, 203), (64, 16)])
@pytest.mark.parametrize(
    "form",
    [{"fill": (9, 99, 199)}, {"fit": "top-left"}, {"dtype": np.uint8}, {"dtype": np.uint8, "channels_last": True}],
)
@pytest.mark.parametrize("warps", [0, 1, 2])
def test_the_last_pass(tmp_path, size, form, warps):
    shapes = [(70, 190), (100, 61), (90, 333), (40, 40), (150, 9), (2, 60)]
    write_voc(tmp_path, [(encode(noise(*shape, 3)), [(1, 1, 5, 2)]) for shape in shapes])
    warp = iaa.Affine(rotate=(-20, 20), scale=(0.6, 1.3), translate_percent=(-0.2, 0.2), cval=(0, 255))
    options = {"batch_size": len(shapes), "size": size, "augment": iaa.Sequential([warp] * warps)}
    assert_same_at_every_level(
        lambda: next(iter(stoker.DetectionLoader(tmp_path, **options, **form, seed=1)))["images"]
    )


@pytest.mark.parametrize("width", [127, 128, 129, 130, 191, 192, 193, 258])
@pytest.mark.parametrize("subsampling", [1, 2])
def test_wide_subsampled_jpegs_equal_libjpeg_turbo(simd, width, subsampling):
    data = encode(noise(21, width, 3), "JPEG", quality=98, subsampling=subsampling)
    np.testing.assert_array_equal(stoker.read_image(data), Image.open(io.BytesIO(data)))
