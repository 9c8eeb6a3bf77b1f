"""stoker beside the real imgaug 0.4.0. That needs NumPy 1, so `make test` runs these in an environment of their own."""

import inspect

import numpy as np
import pytest
from scipy import stats

import stoker
import stoker.imgaug
from strategies import BORDERS, FILTERS, PAD_MODES
from support import SHARED, noise, smooth

np.bool, complex = bool, complex
import imgaug  # noqa: E402
import imgaug.augmenters  # noqa: E402

LIBRARIES = (stoker.imgaug, imgaug)
# The mean and the 99th percentile of the difference, in grey levels.
EXACT, TABLE, BLUR, WARP, COLOUR = (0, 0), (0.55, 1), (0.6, 2), (0.7, 5), (1.3, 6)

FIXED = [
    (EXACT, "Fliplr", {}),
    (EXACT, "Flipud", {}),
    (EXACT, "Affine", {"translate_px": {"x": 7, "y": -30}, "cval": 99}),
    *[(EXACT, "Add", {"value": value}) for value in (-40, 10.5, 11.5, 300)],
    (EXACT, "Crop", {"px": (1, 20, 3, 40), "keep_size": False}),
    (EXACT, "Crop", {"px": (400, 700, 31, 0), "keep_size": False}),
    (EXACT, "Crop", {"percent": 0.1, "keep_size": False}),
    (EXACT, "CropAndPad", {"px": (-5, 9, 14, -2), "keep_size": False}),
    *[(EXACT, "Pad", {"px": (9, 0, 31, 5), "pad_mode": m, "pad_cval": 77, "keep_size": False}) for m in PAD_MODES],
    *[(TABLE, "Multiply", {"mul": value}) for value in (0.3, 1.17)],
    *[(TABLE, "LinearContrast", {"alpha": value}) for value in (0.5, 1.3, -1)],
    *[(TABLE, "GammaContrast", {"gamma": value}) for value in (0.5, 1, 2.2)],
    *[(BLUR, "GaussianBlur", {"sigma": sigma}) for sigma in (0, 0.4, 1, 2, 2.9, 4, 9)],
    *[(COLOUR, "AddToHueAndSaturation", {"value": value}) for value in (0, 20, -100, 255)],
    (COLOUR, "AddToHueAndSaturation", {"value_hue": 50, "from_colorspace": "BGR"}),
    (COLOUR, "AddToHueAndSaturation", {"value_saturation": -60}),
    *[(WARP, "Affine", {"rotate": 17, "scale": 0.6, "order": o, "mode": m}) for o in (0, 1, 3) for m in BORDERS],
    (WARP, "Affine", {"scale": {"x": 1.3, "y": 0.7}, "rotate": -40, "shear": 15, "translate_percent": 0.071}),
    (WARP, "Affine", {"shear": {"x": -12, "y": 25}, "scale": {"x": 0.8}, "cval": 200}),
    (WARP, "Affine", {"shear": [10]}),
    (WARP, "Affine", {"rotate": 5, "backend": "skimage"}),
    (WARP, "Crop", {"percent": (0.1, 0.05, 0.2, 0)}),
    (WARP, "Pad", {"px": 23}),
    (WARP, "CropAndPad", {"px": (-40, 50, 0, 9)}),
    *[(WARP, "Resize", {"size": s, "interpolation": f}) for s in (0.5, 0.37, 1.7, 224, 640) for f in FILTERS],
    (WARP, "Resize", {"size": {"height": 100, "width": "keep-aspect-ratio"}}),
    (WARP, "Resize", {"size": {"shorter-side": 0.5, "longer-side": 600}, "interpolation": 3}),
    (WARP, "Resize", {"size": {"width": 90}}),
]
FITTED = [{"rotate": 30}, {"rotate": -100}, {"scale": 1.5}, {"shear": 20, "translate_px": 9}]


@pytest.fixture(scope="module")
def pictures():
    photos = sorted(SHARED.glob("voc100/JPEGImages/*"))[:3]
    return [smooth(301, 420, grain=9), *map(stoker.read_image, photos)]


def assert_close(ours, theirs, tolerance):
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    difference = np.abs(ours.astype(int) - theirs)
    assert difference.mean() <= tolerance[0]
    assert np.percentile(difference, 99) <= tolerance[1]


@pytest.mark.parametrize(("tolerance", "name", "arguments"), FIXED, ids=str)
def test_fixed_parameters(pictures, tolerance, name, arguments):
    boxes = np.array([[10, 20, 200.5, 130], [-5, 100, 90, 400]], np.float32)
    for picture in pictures:
        ours, theirs = (
            getattr(library.augmenters, name)(**arguments)(
                image=picture, bounding_boxes=boxes.reshape(1, 2, 4).copy(), keypoints=boxes.reshape(1, 4, 2).copy()
            )
            for library in LIBRARIES
        )
        assert_close(ours[0], theirs[0], tolerance)
        np.testing.assert_allclose(ours[1], theirs[1], atol=0.01)
        np.testing.assert_allclose(ours[2], theirs[2], atol=0.01)


@pytest.mark.parametrize("arguments", FITTED, ids=str)
def test_fitted_output(pictures, arguments):
    """Pixels only: here imgaug's labels miss its own pixels."""
    for picture in pictures:
        results = (library.augmenters.Affine(**arguments, fit_output=True)(image=picture) for library in LIBRARIES)
        assert_close(*results, WARP)


@pytest.mark.parametrize(
    "name", [name for name in stoker.imgaug.augmenters.__all__ if name[0].isupper() and "_" not in name]
)
def test_signatures(name):
    ours, theirs = (inspect.signature(getattr(library.augmenters, name)).parameters for library in LIBRARIES)
    assert [(p.name, p.default) for p in ours.values()] == [(p.name, p.default) for p in theirs.values()]


RANDOM = [
    ("Fliplr", {"p": 0.3}),
    ("Affine", {}),
    ("Affine", {"scale": (0.5, 2), "translate_px": (-5, 5)}),
    ("Affine", {"shear": (-20, 20), "translate_percent": {"x": [0, 0.5]}}),
    ("Affine", {"translate_px": 50, "cval": (0, 255)}),
    ("Crop", {}),
    ("Crop", {"px": (0, 6), "sample_independently": False, "keep_size": False}),
    ("Pad", {"px": ((0, 3), [1, 8], 0, 2), "pad_cval": (0, 255)}),
    ("Resize", {"size": (8, 30)}),
    ("Resize", {"size": {"height": (0.5, 2.0), "width": [5, 9]}}),
    ("Add", {"per_channel": 0.5}),
    ("Multiply", {"per_channel": True}),
    ("LinearContrast", {}),
    ("GammaContrast", {"per_channel": 0.3}),
    ("AddToHueAndSaturation", {}),
    ("AddToHueAndSaturation", {"value": (-60, 60)}),
    ("GaussianBlur", {}),
]


@pytest.mark.parametrize(("name", "arguments"), RANDOM, ids=str)
def test_random_parameters(name, arguments):
    """Differences between features show which draws are shared between axes or channels."""
    images = [noise(20, 20, 3)] * 1500

    def features(library):
        augmenter = getattr(library.augmenters, name)(**arguments, seed=0)
        pixels, points = augmenter(images=images, keypoints=[np.float32([[0, 0], [20, 5]])] * 1500)
        x, y, other_x, other_y = np.reshape(points, (-1, 4)).T
        red, green = np.array([image[0, 0, :2] for image in pixels], float).T
        return np.array([x, y, other_x, other_y, x - y, other_x + x]), np.array([red, green, red - green])

    # The jitter keeps rounding noise from telling equal discrete distributions apart.
    jitter = np.random.default_rng(0).normal
    for spread, ours, theirs in zip((0.01, 1), *map(features, LIBRARIES), strict=True):
        for own, other in zip(ours, theirs, strict=True):
            assert stats.ks_2samp(jitter(own, spread), jitter(other, spread)).pvalue > 1e-4
