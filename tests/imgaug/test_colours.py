"""The kernels for colours and levels give the very pixels of their NumPy twins, at every SIMD level."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import stoker.imgaug.augmenters as iaa
import strategies as make
from catalogue.colours import FILTERS, SPACES
from stoker import reference
from stoker.errors import ArgumentError
from strategies import seeded
from support import noise

spaces, brightness, flag = st.sampled_from(SPACES), st.sampled_from(["HSV", "HLS", "Lab"]), st.booleans()
curves = st.one_of(
    seeded(iaa.SigmoidContrast, (0, 20), (0, 1), flag),
    seeded(iaa.LogContrast, (0, 3), flag),
    seeded(iaa.Invert, 0.7, flag, threshold=st.sampled_from([None, (-5, 260)])),
)
enhancers = [getattr(iaa.pillike, f"Enhance{what}") for what in ("Color", "Contrast", "Brightness", "Sharpness")]
KERNELS = {
    "spaces": (seeded(iaa.ChangeColorspace, [*SPACES, "GRAY"], spaces, st.sampled_from([1, (0, 1)])), [3]),
    "grey": (seeded(iaa.Grayscale, st.sampled_from([1, (0, 1)]), st.sampled_from(["RGB", "BGR"])), [3]),
    "hue": (seeded(iaa.AddToHueAndSaturation, (-255, 255), per_channel=True, from_colorspace=spaces), [3]),
    "temperature": (seeded(iaa.ChangeColorTemperature, (1000, 9000), spaces), [3]),
    "curves": (curves | seeded(iaa.Invert, 1, False, 9, 99), [1, 2, 3, 4]),
    "bins": (seeded(iaa.UniformColorQuantization, (2, 260), to_colorspace=spaces) | seeded(iaa.Posterize), [1, 3, 4]),
    "kmeans": (seeded(iaa.KMeansColorQuantization, max_size=20), [1, 3, 4]),
    "clahe": (seeded(iaa.AllChannelsCLAHE, (0.1, 90), ((1, 5), (1, 5)), 1, flag), [1, 2, 3]),
    "brightness": (seeded(iaa.CLAHE, 9, 3, 3, spaces, brightness) | seeded(iaa.HistogramEqualization), [1, 3, 4, 5]),
    "histograms": (seeded(iaa.pillike.Equalize) | seeded(iaa.pillike.Autocontrast, (0, 49), flag), [1, 3, 4]),
    "enhancers": (st.one_of([seeded(enhancer, (0, 3)) for enhancer in enhancers]), [1, 3, 4]),
    "filters": (st.one_of([seeded(getattr(iaa.pillike, f"Filter{what}")) for what in FILTERS]), [1, 3, 4]),
    "jpeg": (seeded(iaa.JpegCompression), [1, 3]),
}


def expected(augmenter, image):
    return reference.run_plan(augmenter.peek_plan(image), image)


@pytest.mark.parametrize("kernel", KERNELS)
@settings(max_examples=25)
@given(data=st.data())
def test_pixels_equal_the_reference(simd, kernel, data):
    augmenter, image = data.draw(KERNELS[kernel][0]), data.draw(make.images(KERNELS[kernel][1]))
    np.testing.assert_array_equal(expected(augmenter, image), augmenter(image=image), strict=True)


@pytest.mark.parametrize("space", [*SPACES, "GRAY"])
def test_many_colours_in_every_space(simd, space):
    image = noise(150, 151, 3)
    image[:50] = image[:50] // 64 + image[:50, :, :1] // 4 * 4
    augmenters = [iaa.ChangeColorspace(space)]
    if space != "GRAY":
        augmenters += [iaa.ChangeColorspace("RGB", space), iaa.AddToHueAndSaturation(-50, from_colorspace=space)]
    for augmenter in augmenters:
        np.testing.assert_array_equal(expected(augmenter, image), augmenter(image=image))


@pytest.mark.parametrize("dtype", make.DTYPES)
@settings(max_examples=15)
@given(curves, make.images())
def test_curves_on_other_dtypes(dtype, augmenter, image):
    image = make.recast(image, dtype)
    wanted, result = expected(augmenter, image), augmenter(image=image)
    np.testing.assert_allclose(result.astype(np.longdouble), wanted.astype(np.longdouble), rtol=1e-13, atol=1e-13)


@given(st.lists(make.tones | curves, min_size=1, max_size=2).map(iaa.Sequential))
def test_tables_on_an_image_large_enough_for_every_shortcut(simd, augmenter):
    image = noise(129, 131, 1)
    np.testing.assert_array_equal(expected(augmenter, image), augmenter(image=image))


def test_clahe_on_uint16(simd):
    image, augmenter = noise(20, 31, 4).view(np.uint16), iaa.AllChannelsCLAHE(900, 3)
    np.testing.assert_array_equal(expected(augmenter, image), augmenter(image=image), strict=True)


def test_alpha_mixes_the_old_values_into_any_space():
    pixel = np.uint8([[[200, 0, 100]]])
    assert iaa.ChangeColorspace("BGR", alpha=0.25)(image=pixel).tolist() == [[[175, 0, 125]]]


def test_an_edit_of_the_inner_clahe_counts():
    image, augmenter = noise(40, 40, 3) // 4, iaa.CLAHE(1, 3)
    augmenter(image=image)
    augmenter.all_channel_clahe.clip_limit = 30
    np.testing.assert_array_equal(augmenter(image=image), iaa.CLAHE(30, 3)(image=image))


def test_labels_follow_the_pillow_affine():
    image = np.zeros((40, 60), np.uint8)
    image[9:12, 19:22] = 255
    augmenter = iaa.pillike.Affine(1.5, translate_px=3, rotate=20, shear=10, center="left-top")
    result, points = augmenter(image=image, keypoints=np.float32([[[20.5, 10.5]]]))
    np.testing.assert_allclose(np.argwhere(result).mean(axis=0)[::-1] + 0.5, points[0, 0], atol=0.3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda image: iaa.change_colorspace_(image, "RGB", "GRAY"), "from_colorspace must be one of"),
        (lambda image: iaa.change_colorspaces_([image], ["HSV"] * 2), "1 images, but 2"),
        (lambda image: iaa.Grayscale()(image=image[..., 0]), "3 channels, not 1"),
        (lambda image: iaa.add_scalar(image, [1, 2]), "3 channels, but value has 2"),
        (lambda image: iaa.invert(image, 9, 300), "within the range of uint8"),
        (lambda image: iaa.invert(image.astype(np.int64), 0, 9), "no min_value"),
        (lambda image: iaa.CLAHE(tile_grid_size_px=300)(image=image), "at most 65536 tiles"),
        (lambda image: iaa.compress_jpeg(np.resize(image, (1, 70_000)), 5), "at most 65535"),
        (lambda image: iaa.pillike.equalize(image, image[:2, :, 0]), "a mask of its size"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ArgumentError, match=message):
        call(noise(4, 5, 3))
