"""Walks imgaug's public names, the attributes of its objects and its functions on arrays, and meets each in stoker."""

import importlib
import inspect
import pkgutil
import re
import warnings

import numpy as np
import pytest

import peer
import stoker.imgaug
from catalogue import build, cases, title
from peer import LIBRARIES, imgaug
from support import noise

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
# `external` holds other projects' code.
MODULES = ["", *(m.name[6:] for m in pkgutil.walk_packages(imgaug.__path__, "imgaug.") if "external" not in m.name)]
CALLS = [case[-2:] for case in cases("FIXED") + cases("RANDOM")]
OTHER_VALUES = "|".join(
    [
        r"AffineCv2\.(order|mode|translate)",
        # The same distribution, as `1 - Uniform(a, b)`.
        r".*(Dropout\.mul.*|p_drop)\.p$",
        # Attributes of imgaug's private classes, and one that it never draws.
        r".*\.polygon_recoverer\.(decimals|fit_|limit_|oversample_)|MotionBlur\.matrix\.order|.*\.grid\.alpha",
    ]
)


def both(module):
    return [importlib.import_module(library.__name__ + module) for library in LIBRARIES]


def arguments(function):
    return list(inspect.signature(function).parameters)


@pytest.mark.parametrize("module", MODULES)
def test_every_public_name_is_there(module):
    ours, theirs = both(module)
    missing = []
    for name, value in vars(theirs).items():
        home = getattr(value, "__module__", None) or ""
        is_gathered = hasattr(theirs, "__path__") and home.startswith("imgaug")
        if name[0] == "_" or name == "PIL" or not (name.isupper() or home == theirs.__name__ or is_gathered):
            continue
        if not hasattr(ours, name):
            missing += [] if module == ".augmentables" and home.endswith("utils") else [name]
        elif isinstance(value, type):
            missing += [
                f"{name}.{key}" for key in dir(value) if key[0] != "_" and not hasattr(getattr(ours, name), key)
            ]
        elif inspect.isfunction(value) and arguments(value) not in (arguments(getattr(ours, name)), ["args", "kwargs"]):
            missing.append(f"{name}()")
    # An instance has these two.
    assert set(missing) <= {"CheckerboardMaskGen.nb_rows", "CheckerboardMaskGen.nb_cols"}


def differences(ours, theirs, path):
    """The paths at which the public attributes differ, down to the numbers in the parameters."""
    if isinstance(theirs, imgaug.random.RNG):
        return
    if type(theirs).__module__.startswith("imgaug"):
        kind = type(theirs).__name__
        if kind[0] != "_" and not path.endswith(".grid") and type(ours).__name__ != kind:
            yield f"{path}: {ours!r:.60} for {theirs!r:.60}"
            return
        for name, value in vars(theirs).items():
            if name[0] == "_" or re.match(OTHER_VALUES, f"{path}.{name}"):
                continue
            if not hasattr(ours, name):
                yield f"{path}.{name} is missing"
            elif name != "name":
                yield from differences(getattr(ours, name), value, f"{path}.{name}")
    elif isinstance(theirs, list | tuple) and theirs and isinstance(theirs[0], str):
        if set(ours) != set(theirs):
            yield f"{path}: {ours} for {theirs}"
    elif isinstance(theirs, list | tuple) and isinstance(ours, list | tuple) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif inspect.isfunction(theirs):
        if ours.__name__ != theirs.__name__:
            yield f"{path}: {ours} for {theirs}"
    elif ours != pytest.approx(theirs):
        yield f"{path}: {ours!r:.60} for {theirs!r:.60}"


def test_every_attribute_of_an_augmenter_has_its_value():
    found = set()
    for name, given in CALLS:
        ours, theirs = (build(library, name, given) for library in LIBRARIES)
        found.update(differences(ours, theirs, name))
        # imgaug's own fails for this one.
        assert name == "WithColorspace" or len(ours.get_parameters()) == len(theirs.get_parameters()), name
    assert not sorted(found)


@pytest.mark.parametrize("name", ["ChangeColorspace", "Invert", "ElasticTransformation", "KeepSizeByResize", "CLAHE"])
def test_constants_of_classes(name):
    ours, theirs = (getattr(library.augmenters, name) for library in LIBRARIES)
    constants = {key: value for key, value in vars(theirs).items() if key.isupper() and key[0] != "_"}
    assert constants
    assert {key: getattr(ours, key) for key in constants} == constants


ON_EACH_VALUE = {
    "augmenters.add_scalar": lambda array: [3],
    "augmenters.multiply_scalar": lambda array: [2],
    "augmenters.add_elementwise": lambda array: [array // 9],
    "augmenters.multiply_elementwise": lambda array: [array % 3],
    "augmenters.invert": lambda array: [],
    "augmenters.invert_": lambda array: [],
    "augmenters.solarize": lambda array: [],
    "augmenters.solarize_": lambda array: [90],
    "augmenters.blend_alpha": lambda array: [array // 2, 0.25],
    "augmenters.quantize_uniform": lambda array: [4],
    "augmenters.quantize_uniform_": lambda array: [4],
    "augmenters.posterize": lambda array: [3],
    "augmenters.adjust_contrast_gamma": lambda array: [1.5],
    "augmenters.adjust_contrast_linear": lambda array: [2],
    "augmenters.adjust_contrast_log": lambda array: [0.5],
    "augmenters.adjust_contrast_sigmoid": lambda array: [5, 0.5],
    "imgaug.apply_lut": lambda array: [np.arange(256, dtype=np.uint8)[::-1].copy()],
}


@pytest.mark.parametrize("name", ON_EACH_VALUE)
@pytest.mark.parametrize("shape", [(7,), (4, 5), (2, 3, 4, 3)])
def test_functions_on_any_number_of_axes(name, shape):
    module, function = name.split(".")
    array = noise(int(np.prod(shape)), 1).reshape(shape)
    ours, theirs = (getattr(found, function)(array.copy(), *ON_EACH_VALUE[name](array)) for found in both(f".{module}"))
    assert (ours.shape, ours.dtype) == (shape, np.uint8)
    np.testing.assert_allclose(ours, theirs.reshape(shape), atol=1)


@pytest.mark.parametrize(
    "call",
    [
        "iaa.Fliplr()(image=noise(3, 40, 40))",
        "iaa.Fliplr()(image=noise(3, 40, 31))",
        "iaa.Fliplr()(image=noise(1, 1, 40))",
        "iaa.Fliplr()(images=noise(3, 40, 40))",
        "iaa.Fliplr()(image=noise(3, 40, 40), keypoints=[(1, 2)])",
        "iaa.Lambda().augment_image(noise(3, 40, 40))",
        "iaa.Fliplr().augment_image(noise(3, 40, 40))",
        "iaa.Fliplr().augment_images(noise(40, 40, 3))",
        "iaa.Rotate(deterministic=False)",
        "iaa.Fliplr(random_state=1)",
        "iaa.blur_gaussian_(noise(4, 4), 1, 3, 'scipy')",
        "ia.pad(noise(4, 4), 1)",
        "ia.compute_paddings_for_aspect_ratio(noise(4, 4), 2)",
        "iaa.pad(noise(4, 4), 1)",
        "ia.imgaug.Keypoint(1, 2)",
        "ia.Keypoint(1, 2)",
        "overlay.blend_alpha(noise(4, 4), noise(4, 4), 0.5)",
    ],
)
def test_warnings_are_alike(call):
    def caught(ia, overlay):
        with warnings.catch_warnings(record=True, action="always") as found:
            eval(call, {"ia": ia, "iaa": ia.augmenters, "overlay": overlay, "noise": noise})
        return [warning for warning in found if warning.category is not DeprecationWarning]

    ours, theirs = map(caught, LIBRARIES, both(".augmenters.overlay"))
    assert [warning.category.__name__ for warning in ours] == [warning.category.__name__ for warning in theirs]
    assert {warning.filename for warning in ours} <= {"<string>"}


def forms(ia):
    point, box, shape = ia.Keypoint(1, 2), ia.BoundingBox(1, 2, 3, 4), (4, 4, 3)
    leaves = [None, [], (1, 2), (1, 2, 3, 4), "text", 3, point, box, ia.Polygon([(0, 1)]), ia.LineString([(0, 1)])]
    leaves += [np.zeros((1, 2), dtype) for dtype in "fiB?"]
    leaves += [ia.KeypointsOnImage([point], shape), ia.BoundingBoxesOnImage([], shape), ia.PolygonsOnImage([], shape)]
    leaves += [ia.HeatmapsOnImage(np.zeros(shape, "f"), shape), ia.SegmentationMapsOnImage(np.zeros(shape, "i"), shape)]
    return [form for leaf in leaves for form in (leaf, [leaf], [[], [leaf]], ([[leaf]],))]


@pytest.mark.parametrize("name", [name for name in dir(imgaug.augmentables.normalization) if "estimate_" in name[:9]])
def test_names_of_forms(name):
    def names(ia):
        for form in forms(ia):
            try:
                yield getattr(ia.augmentables.normalization, name)(form)
            except AssertionError:
                yield "refused"

    assert list(names(stoker.imgaug)) == list(names(imgaug))


def drawn_masks(ia, generator, **columns):
    batch = ia.augmentables.batches._BatchInAugmentation(images=np.zeros((3, 2, 4, 3), np.uint8), **columns)
    return generator.draw_masks(batch, 0)


def kept(labels, method, *given):
    return [item in labels.items for item in getattr(labels, method)(*given)]


def changed(array, function):
    function(array)
    return array


def with_func(augmenter, func):
    augmenter(image=noise(4, 5, 3))
    augmenter.func = func
    return augmenter(images=noise(2, 4, 5, 3))


def edited(augmenter, parameter):
    augmenter(image=noise(4, 5, 3))
    augmenter.params1d[0] = parameter
    return augmenter(image=noise(4, 5, 3))


@pytest.mark.parametrize(
    "call",
    [
        "ia.Polygon([(0, 0, 1), (4, 0, 'seen'), [4, 3, 2], (0, 0, 5)]).exterior",
        "[iaa.Affine(shear=20).shear.value, iaa.AffineCv2(shear=(1, 2)).shear.b.value]",
        "iaa.Affine(shear=20)(image=noise(9, 9), keypoints=[(1, 2)])[1]",
        "iaa.Affine(shear=[20])(image=noise(9, 9), keypoints=[(1, 2)])[1]",
        "iaa.AffineCv2(2, rotate=30, shear=[20])(image=noise(9, 7), keypoints=[(1, 2)])[1]",
        "iaa.AffineCv2(2).augment_keypoints(ia.KeypointsOnImage([ia.Keypoint(1, 1)], (4, 4))).to_xy_array()",
        "iaa.AffineCv2(rotate=90, order=0)(image=noise(5, 5), keypoints=[(1, 2)])[0]",
        "drawn_masks(ia, iaa.RegularGridMaskGen(2, L([1, 4, 2]), L(np.arange(11) / 10)))",
        "drawn_masks(ia, iaa.SomeColorsMaskGen(L([1, 2, 1]), 0, L([0.0, 1, 1, 0]), 0))",
        "drawn_masks(ia, iaa.SegMapClassIdsMaskGen(L([1, 2, 3]), L([1, 2, 1])), segmentation_maps=[ids] * 3)",
        "iaa.Cutout(2, (L([0.25, 0.75]), L([0.25, 0.25, 0.75])), 0.5, cval=L([1, 2, 3, 4]))(images=noise(3, 8, 8, 1))",
        "iaa.Cutout(L([1, 3, 2]), (L([0.25, 0.75]), 0.25), 0.5, cval=L([1, 2, 3, 4, 5]))(images=noise(3, 8, 8, 1))",
        "kept(boxes, 'remove_out_of_image')",
        "kept(boxes, 'remove_out_of_image_fraction', 0.5)",
        "kept(lines, 'remove_out_of_image', True, True)",
        "kept(lines, 'remove_out_of_image_fraction', 0.5)",
        "kept(boxes.to_polygons_on_image(), 'remove_out_of_image')",
        "kept(boxes.to_polygons_on_image(), 'remove_out_of_image_fraction', 0.5)",
        "kept(boxes.to_keypoints_on_image(), 'remove_out_of_image_fraction', 0.5)",
        "(changed(noise(9, 9, 3), lambda image: iaa.blur_mean_shift_(image, 3, 90)) != noise(9, 9, 3)).any()",
        "changed(noise(9, 9), lambda image: iaa.blur_mean_shift_(image, 3, 90))",
        "changed(noise(9, 9), lambda image: iaa.blur_gaussian_(image, 1))",
        "(changed(noise(9, 9), lambda image: iaa.blur_gaussian_(image, 1, backend='scipy')) != noise(9, 9)).any()",
        "iaa.pillike.warp_affine(noise(4, 5, 3), translate_x_px=2, fillcolor=0x0309)",
        "iaa.pillike.warp_affine(noise(4, 5, 4), translate_x_px=2, fillcolor=9)",
        "iaa.pillike.warp_affine(noise(4, 5), translate_x_px=2, fillcolor=9)",
        "iaa.pillike.FilterBlur().func is iaa.pillike.filter_blur",
        "with_func(iaa.pillike.FilterBlur(), lambda image: image // 2)",
        "with_func(iaa.pillike.EnhanceColor(3), lambda image, factor: image // factor)",
        "with_func(iaa.GammaContrast(L([2, 2]), per_channel=True), lambda image, gamma: image // gamma)",
        "edited(iaa.LinearContrast(1), iap.Deterministic(2))",
        "iaa.WithPolarWarping.warpPolarCoords(np.float32([[1, 2], [9, 3]]), (7, 20), (4, 5), 8, 16)",
        "iaa.WithPolarWarping.warpPolarCoords(np.float32([[1, 2], [9, 3]]), (7, 20), (4, 5), 8, 272)",
        "iaa.WithPolarWarping.warpPolarCoords(np.float32([[1, 2], [9, 3]]), (7, 20), (4, 5), 8, 0)",
        "ia.augmentables.normalization.restore_dtype_and_merge([np.float32([1.6, 300])] * 2, np.uint8)",
        "[utils.keypoints_equal(*(boxes.shift(x=x).to_keypoints_on_image() for x in (0, by))) for by in (1e-4, 1)]",
        "[utils.array_equal_lists([noise(2, 2)], [noise(2, 2) + by]) for by in (0, 1)]",
        "[labels.shape + (len(labels),) for labels in utils.create_random_keypoints((2, 5, 6, 3), 4)]",
    ],
)
def test_calls_give_the_same(call):
    def result(ia, utils):
        shape, iap = (4, 4, 3), ia.parameters
        names = {"ia": ia, "iaa": ia.augmenters, "iap": iap, "L": iap.DeterministicList, "utils": utils}
        names["boxes"] = ia.BoundingBoxesOnImage.from_xyxy_array(np.float32([[1, 1, 2, 2], [7, 7, 9, 9]]), shape)
        names["lines"] = ia.LineStringsOnImage.from_xy_arrays(np.float32([[[1, 1], [2, 2]], [[3, 3], [9, 9]]]), shape)
        names["ids"] = ia.SegmentationMapsOnImage(np.int32([[0, 1, 2, 3]] * 2), (2, 4, 3))
        return np.array(eval(call, globals() | names), np.float64)

    ours, theirs = map(result, LIBRARIES, both(".testutils"))
    assert ours.shape == theirs.shape
    assert ours.size
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("utils", both(".testutils"))
def test_the_assertions_for_tests(utils):
    ia = importlib.import_module(utils.__package__)
    boxes = ia.BoundingBoxesOnImage([ia.BoundingBox(1, 2, 3, 4)], (9, 9))
    utils.assert_cbaois_equal([boxes], [boxes.deepcopy()])
    for other in (boxes.shift(x=1), boxes.on((9, 9, 1)), boxes.to_polygons_on_image(), [boxes]):
        with pytest.raises(AssertionError):
            utils.assert_cbaois_equal(boxes, other)
    utils.runtest_pickleable_uint8_img(ia.augmenters.Add(seed=1))
    assert utils.wrap_shift_deprecation(lambda: boxes.shift(top=1), top=1)[0].y1 == 3


@pytest.mark.parametrize(
    "given",
    [
        {"rotate_deg": 20},
        {"rotate_deg": 45, "center": (0, 0)},
        {"shear_x_deg": 20},
        {"shear_y_deg": -20},
        {"scale_x": 0.8, "scale_y": 1.3, "rotate_deg": 11, "translate_x_px": 2.5},
    ],
    ids=title,
)
def test_warp_affine_takes_the_pixels_that_pillow_takes(given):
    for image, most in ((noise(20, 20, 3), 0), (noise(100, 100), 0), (peer.images()[0], 1e-4)):
        ours, theirs = (library.augmenters.pillike.warp_affine(image, **given) for library in LIBRARIES)
        assert (ours != theirs).mean() <= most


@pytest.mark.parametrize("name", ["Snowflakes", "Rain", "Clouds", "Fog"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_weather_on_floats_is_that_on_bytes(name, dtype):
    image = noise(64, 64, 3) // 2
    frozen = getattr(stoker.imgaug.augmenters, name)(seed=1).to_deterministic()
    result = frozen(image=image.astype(dtype))
    assert result.dtype == dtype
    assert (result != image).any()
    # Each of up to three layers cuts off a fraction on bytes.
    assert np.abs(result.clip(0, 255) - frozen(image=image)).mean() < 3
    assert getattr(imgaug.augmenters, name)(seed=1)(image=image.astype(dtype)).shape == result.shape
