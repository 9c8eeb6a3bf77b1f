"""stoker beside the real imgaug 0.4.0. That needs NumPy 1, so `make test` runs these in an environment of their own."""

import contextlib
import inspect

import numpy as np
import pytest
from scipy import stats

import stoker
import stoker.imgaug
from strategies import BORDERS, FILTERS, PAD_MODES
from support import SHARED, noise, smooth

vars(np).update(bool=bool, complex=complex)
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
    (TABLE, "MultiplyElementwise", {"mul": 1.3}),
    *[(EXACT, name, {"p": p}) for name in ("Dropout", "CoarseDropout") for p in (0, 1)],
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


def is_geometric(case):
    return case[1] in ("Fliplr", "Flipud", "Affine", "Crop", "Pad", "CropAndPad", "Resize")


@pytest.mark.parametrize("shrink", [1, 2])
@pytest.mark.parametrize(("_", "name", "arguments"), list(filter(is_geometric, FIXED)), ids=str)
def test_maps_and_outlines(shrink, _, name, arguments):
    shape, ring = (300, 420, 3), [(10, 20), (200.5, 30), (90, 400)]
    heat = smooth(300 // shrink, 420 // shrink, grain=30).astype(np.float32) / 255
    ids = (heat[..., :1] * 3).astype(np.int32) * (2**28 + 1)
    ours, theirs = (
        getattr(ia.augmenters, name)(**arguments)(
            heatmaps=ia.HeatmapsOnImage(heat.copy(), shape),
            segmentation_maps=ia.SegmentationMapsOnImage(ids.copy(), shape),
            polygons=ia.PolygonsOnImage([ia.Polygon(ring)], shape),
            line_strings=ia.LineStringsOnImage([ia.LineString(ring)], shape),
        )
        for ia in LIBRARIES
    )
    assert [labels.shape for labels in ours] == [labels.shape for labels in theirs]
    assert np.percentile(np.abs(ours[0].get_arr() - theirs[0].get_arr()), 98 if "backend" in arguments else 99) <= 0.006
    assert set(np.unique(ours[1].arr)) <= {0, *np.unique(ids)}
    # imgaug's skimage backend loses the low bits of large ids.
    assert (ours[1].arr >> 20 == (theirs[1].arr + 999) >> 20).mean() >= 0.99
    for own, other in zip(ours[2:], theirs[2:], strict=True):
        np.testing.assert_allclose(own.to_xy_array(), other.to_xy_array(), atol=0.01)


@pytest.mark.parametrize("dtype", ["bool", "uint16", "int8", "int16", "int32", "float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Flipud", {}),
        ("Add", {"value": 7}),
        ("Multiply", {"mul": 0.5}),
        ("LinearContrast", {"alpha": 0.7}),
        ("GammaContrast", {"gamma": 1.5}),
        ("GaussianBlur", {"sigma": 1.5}),
        ("Affine", {"rotate": 20, "cval": 1}),
        ("Affine", {"rotate": 20, "order": 0}),
        ("Resize", {"size": 1.3}),
        ("Resize", {"size": 0.7, "interpolation": "nearest"}),
        ("Pad", {"px": 4, "pad_mode": "maximum", "keep_size": False}),
        ("Dropout", {"p": 0}),
    ],
    ids=str,
)
def test_other_dtypes(dtype, name, arguments):
    top = 1 if dtype == "bool" else 100 if "float" in dtype else min(np.iinfo(dtype).max, 30_000)
    image = smooth(60, 70) > 127 if dtype == "bool" else (smooth(60, 70) / 255 * top).astype(dtype)
    ours = getattr(stoker.imgaug.augmenters, name)(**arguments)(image=image)
    assert ours.dtype == dtype
    with contextlib.suppress(ValueError):  # imgaug refuses some of these.
        theirs = getattr(imgaug.augmenters, name)(**arguments)(image=image.copy())
        assert np.abs(ours.astype(float) - theirs).mean() <= top * 0.005


@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize("absolute", [False, True])
def test_piecewise_affine(pictures, order, absolute):
    """Moves that depend on one axis each, so that it does not matter along which diagonal a cell is cut."""
    down, across = np.meshgrid([0.01, -0.04, 0.05, -0.02], [-0.02, 0.03, -0.01], indexing="ij")
    jitter = np.stack([down, across], -1).ravel() * (300 if absolute else 1)
    for picture in pictures:
        results = []
        for library in LIBRARIES:
            augmenter = library.augmenters.PiecewiseAffine(nb_rows=4, nb_cols=3, order=order, absolute_scale=absolute)
            augmenter.jitter = library.parameters.DeterministicList(jitter)
            results.append(augmenter(image=picture, keypoints=np.float32([[[100.5, 80.5], [250.5, 200.5]]])))
        assert_close(results[0][0], results[1][0], WARP)
        # imgaug snaps a keypoint to the corner of a pixel.
        np.testing.assert_allclose(results[0][1], results[1][1], atol=1.1)


@pytest.mark.parametrize("arguments", FITTED, ids=str)
def test_fitted_output(pictures, arguments):
    """Pixels only: here imgaug's labels miss its own pixels."""
    for picture in pictures:
        results = (library.augmenters.Affine(**arguments, fit_output=True)(image=picture) for library in LIBRARIES)
        assert_close(*results, WARP)


@pytest.mark.parametrize(
    "name",
    [
        name
        for name, value in vars(stoker.imgaug.augmenters).items()
        if isinstance(value, type) and issubclass(value, stoker.imgaug.augmenters.Augmenter)
    ],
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
    ("Dropout", {"p": (0.1, 0.9), "per_channel": 0.5}),
    ("CoarseDropout", {"p": [0.2, 0.6], "per_channel": 0.3}),
    ("MultiplyElementwise", {"per_channel": 0.5}),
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
