"""stoker beside the real imgaug 0.4.0. That needs NumPy 1, so `make test` runs these in an environment of their own."""

import contextlib
import importlib
import inspect
import re

import numpy as np
import pytest

import peer
import stoker.imgaug
from catalogue import TESTED_APART, WARP, build, cases, title
from distributions import SHARING, Changes, Features, agreement
from peer import LIBRARIES, imgaug
from support import smooth

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
FIXED = cases("FIXED")
FITTED = [{"rotate": 30}, {"rotate": -100}, {"scale": 1.5}, {"shear": 20, "translate_px": 9}]


def slack(name):
    """In pixels. imgaug's points come back from polar coordinates a little off, and ours exactly."""
    return 0.04 if name == "WithPolarWarping" else 0.01


def assert_close(ours, theirs, tolerance):
    assert np.less_equal(peer.difference(ours, theirs), tolerance).all(), peer.difference(ours, theirs)


@pytest.mark.parametrize(("tolerance", "name", "arguments"), FIXED, ids=title)
def test_fixed_parameters(tolerance, name, arguments):
    distance = peer.distance(name, arguments)
    assert (distance <= [*tolerance, slack(name)]).all(), distance


@pytest.mark.parametrize("shrink", [1, 2])
@pytest.mark.parametrize(("_", "name", "arguments"), FIXED, ids=title)
def test_maps_and_outlines(shrink, _, name, arguments):
    shape, ring = (300, 420, 3), [(10, 20), (200.5, 30), (90, 400)]
    heat = smooth(300 // shrink, 420 // shrink, grain=30).astype(np.float32) / 255
    ids = (heat[..., :1] * 3).astype(np.int32) * (2**28 + 1)
    ours, theirs = (
        build(ia, name, arguments)(
            **({"image": smooth(*shape[:2])} if "SomeColors" in name else {}),
            heatmaps=ia.HeatmapsOnImage(heat.copy(), shape),
            segmentation_maps=ia.SegmentationMapsOnImage(ids.copy(), shape),
            polygons=ia.PolygonsOnImage([ia.Polygon(ring)], shape),
            line_strings=ia.LineStringsOnImage([ia.LineString(ring)], shape),
        )[-4:]
        for ia in LIBRARIES
    )
    assert [labels.shape for labels in ours] == [labels.shape for labels in theirs]
    assert (
        np.percentile(np.abs(ours[0].get_arr() - theirs[0].get_arr()), 98 if "backend" in str(arguments) else 99)
        <= 0.006
    )
    assert set(np.unique(ours[1].arr)) <= {0, *np.unique(ids)}
    # imgaug's skimage backend loses the low bits of large ids.
    assert (ours[1].arr >> 20 == (theirs[1].arr + 999) >> 20).mean() >= 0.99
    for own, other in zip(ours[2:], theirs[2:], strict=True):
        # A polygon that was clipped may run the other way round.
        arrange = (lambda points: np.sort(points, axis=0)) if "Clip" in name else np.asarray
        np.testing.assert_allclose(arrange(own.to_xy_array()), arrange(other.to_xy_array()), atol=slack(name))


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
    ids=title,
)
def test_other_dtypes(dtype, name, arguments):
    top = 1 if dtype == "bool" else 100 if "float" in dtype else min(np.iinfo(dtype).max, 30_000)
    image = smooth(60, 70) > 127 if dtype == "bool" else (smooth(60, 70) / 255 * top).astype(dtype)
    ours = getattr(stoker.imgaug.augmenters, name)(**arguments)(image=image)
    assert ours.dtype == dtype
    # imgaug refuses some dtypes, but takes every image as float32.
    peer_augmenter = getattr(imgaug.augmenters, name)(**arguments)
    assert ours.shape == peer_augmenter(image=image.astype(np.float32)).shape
    try:
        theirs = peer_augmenter(image=image.copy())
    except ValueError as error:
        refusal = str(error)
    else:
        assert np.abs(ours.astype(float) - theirs).mean() <= top * 0.005
        return
    assert dtype in refusal


@pytest.mark.parametrize("order", [0, 1, 3])
@pytest.mark.parametrize("absolute", [False, True])
def test_piecewise_affine(order, absolute):
    """Moves that depend on one axis each, so that it does not matter along which diagonal a cell is cut."""
    # Round numbers would put whole rows midway between two pixels, where the CPU's BLAS kernel picks imgaug's nearest.
    down, across = np.meshgrid([0.0113, -0.0391, 0.0517, -0.0207], [-0.0219, 0.0307, -0.0103], indexing="ij")
    jitter = np.stack([down, across], -1).ravel() * (300 if absolute else 1)
    for image in peer.images():
        results = []
        for library in LIBRARIES:
            augmenter = library.augmenters.PiecewiseAffine(nb_rows=4, nb_cols=3, order=order, absolute_scale=absolute)
            augmenter.jitter = library.parameters.DeterministicList(jitter)
            results.append(augmenter(image=image, keypoints=np.float32([[[100.5, 80.5], [250.5, 200.5]]])))
        assert_close(results[0][0], results[1][0], WARP)
        # imgaug snaps a keypoint to the corner of a pixel.
        np.testing.assert_allclose(results[0][1], results[1][1], atol=1.1)


@pytest.mark.parametrize("arguments", FITTED, ids=title)
def test_fitted_output(arguments):
    """Pixels only: here imgaug's labels miss its own pixels."""
    for image in peer.images():
        results = (library.augmenters.Affine(**arguments, fit_output=True)(image=image) for library in LIBRARIES)
        assert_close(*results, WARP)


def signature(function):
    with contextlib.suppress(ValueError):  # A warning's class has none.
        return [(p.name, repr(p.default)) for p in inspect.signature(function).parameters.values()]


# A module that imgaug imports, and two attributes that only an instance has here.
INTERNAL = "PIL|CheckerboardMaskGen.nb_"
ANYTHING = signature(lambda *args, **kwargs: None)


@pytest.mark.parametrize("module", [*peer.MODULES, "base", "overlay"])
def test_every_name_and_signature_is_there(module):
    ours, theirs = (importlib.import_module(f"{library.__name__}.augmenters.{module}") for library in LIBRARIES)
    faults = [name for name in vars(theirs) if name.isupper() and name[0] != "_" and not hasattr(ours, name)]
    for name, value in peer.own_names(theirs).items():
        if not hasattr(ours, name) or signature(value) not in (signature(getattr(ours, name)), ANYTHING):
            faults.append(name)
        elif isinstance(value, type):
            faults += [f"{name}.{key}" for key in dir(value) if key[0] != "_" and not hasattr(getattr(ours, name), key)]
        if getattr(imgaug.augmenters, name, None) is value and getattr(
            stoker.imgaug.augmenters, name, None
        ) is not getattr(ours, name, 0):
            faults.append(f"augmenters.{name}")
    assert not [fault for fault in faults if not re.search(INTERNAL, fault)]


def test_the_catalogue_calls_every_class():
    called = {type(build(imgaug, *case[-2:])) for case in FIXED + cases("RANDOM")}
    classes = peer.augmenter_classes()
    assert len(classes) == 188
    left = {name for _, name, kind in classes if kind not in called}
    assert left == set(TESTED_APART)


@pytest.mark.parametrize(("name", "arguments"), SHARING, ids=title)
def test_random_parameters(name, arguments):
    assert agreement(Features, name, arguments) > 1e-4


@pytest.mark.parametrize(("name", "arguments"), cases("RANDOM"), ids=title)
def test_distributions_of_images(name, arguments):
    assert agreement(Changes, name, arguments) > 1e-4


def test_another_distribution_is_told_apart(monkeypatch):
    narrower = stoker.imgaug.augmenters.Add((-12, 12), per_channel=0.5)
    monkeypatch.setattr(stoker.imgaug.augmenters, "Add", lambda **_: narrower)
    assert agreement(Features, "Add", {"per_channel": 0.5}) < 1e-4


def test_a_call_without_stored_statistics_fails():
    with pytest.raises(LookupError, match=r"Add\(value=\(1, 2\)\) are not stored"):
        agreement(Changes, "Add", {"value": (1, 2)})
