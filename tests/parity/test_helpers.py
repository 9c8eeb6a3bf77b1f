"""The functions on single arrays, the dtype tools and the map classes, beside the real imgaug's."""

import copy
import importlib
import inspect

import numpy as np
import pytest

import peer  # noqa: F401 (it lets imgaug be imported)
from support import noise, smooth

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated", "ignore:Starting with ImageIO")

RGB, GREY, ODD = smooth(37, 50, grain=8), noise(11, 14), noise(7, 9, 5)
DEPTH, IDS = (smooth(18, 25, grain=4) / 255).astype(np.float32), noise(18, 25, 2).astype(np.int32) % 42
PAD_MODES = "constant edge linear_ramp maximum mean median minimum reflect symmetric wrap".split()  # noqa: SIM905
MODULES = ["imgaug", "dtypes", "validation", "augmentables.base", "augmentables.heatmaps", "augmentables.segmaps"]


def pair(module):
    ours = "_padding" if module == "augmenters.size" else module
    return importlib.import_module(f"stoker.imgaug.{ours}"), importlib.import_module(f"imgaug.{module}")


def assert_same(ours, theirs, tolerance=0):
    if hasattr(theirs, "get_arr"):
        ours, theirs = ((m.get_arr(), m.shape, getattr(m, "arr_0to1", getattr(m, "arr", 0))) for m in (ours, theirs))
    if isinstance(theirs, np.ndarray):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        assert np.abs(ours.astype(float) - theirs).max(initial=0) <= tolerance
    elif isinstance(theirs, list | tuple):
        assert type(ours) is type(theirs)
        for own, their in zip(ours, theirs, strict=True):
            assert_same(own, their, tolerance)
    else:
        assert ours == (pytest.approx(theirs, abs=tolerance) if tolerance else theirs)


def compare(module, name, *arguments, tolerance=0, **options):
    assert_same(*(getattr(m, name)(*copy.deepcopy(arguments), **options) for m in pair(module)), tolerance)


def parameters(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("module", [*MODULES, "augmenters.size"])
def test_every_public_name_is_there_with_its_signature(module):
    ours, theirs = pair(module)
    moved = {name for name, *_ in getattr(theirs, "MOVED", [])}
    for name, their in vars(theirs).items():
        is_own = getattr(their, "__module__", None) == theirs.__name__ or name.isupper()
        if name.startswith("_") or not is_own or (module == "augmenters.size" and not name.islower()):
            continue
        if name in moved:
            assert name in ours.__all__ or name in [moved_name for moved_name, *_ in ours.MOVED]
            continue
        own = getattr(ours, name)
        if inspect.isfunction(their):
            assert parameters(own) == parameters(their), name
        for member, value in inspect.getmembers(their, callable) if inspect.isclass(their) else []:
            if (member == "__init__" or member[0] != "_") and (inspect.isfunction(value) or inspect.ismethod(value)):
                assert parameters(getattr(own, member)) == parameters(value), (name, member)


def test_constants():
    ours, theirs = pair("imgaug")
    for name in ("ALL", "NP_FLOAT_TYPES", "NP_INT_TYPES", "NP_UINT_TYPES", "IMRESIZE_VALID_INTERPOLATIONS"):
        assert getattr(ours, name) == getattr(theirs, name)
    ours, theirs = pair("dtypes")
    assert ours.KIND_TO_DTYPES == theirs.KIND_TO_DTYPES
    ours, theirs = (module.SegmentationMapsOnImage.DEFAULT_SEGMENT_COLORS for module in pair("augmentables.segmaps"))
    assert ours == theirs


def test_predicates():
    values = [1, 1.5, True, "a", b"a", None, [1], (), {}, len, (x for x in ()), np.float32(1), np.uint8(1), np.True_]
    values += [np.str_("a"), 1j, np.array(1), GREY, DEPTH, GREY > 0]
    ours, theirs = pair("imgaug")
    for name in (name for name in vars(theirs) if name.startswith("is_")):
        assert [getattr(ours, name)(v) for v in values] == [getattr(theirs, name)(v) for v in values], name
    for nested in (3, [], [1, ("ab", [[2], {3}])]):
        assert list(ours.flatten(nested)) == list(theirs.flatten(nested))


@pytest.mark.parametrize("interpolation", [None, "nearest", "linear", "area", "cubic", 0, 1, 2, 3])
def test_resizing(interpolation):
    # Weights for uint8 are whole 128ths, which a cubic's four taps can show on noise.
    levels = 2 if interpolation in ("cubic", 2) else 1
    images = [RGB, GREY, ODD[:, :, :4], RGB[::-1, :, :1], GREY.astype(np.int8), GREY * np.uint16(200), DEPTH]
    for image in images:
        for sizes in (0.5, 1.0, 20, (1.7, 9), [60, 0.3], (0, 4)):
            tolerance = 1e-4 if image.dtype.kind == "f" else levels if image.dtype == np.uint8 else 1
            compare("imgaug", "imresize_single_image", image, sizes, interpolation, tolerance=tolerance)
    for batch in ([], [RGB, GREY], [RGB, RGB], np.stack([RGB, RGB[::-1]]), np.stack([GREY] * 3)):
        compare("imgaug", "imresize_many_images", batch, (0.6, 31), interpolation, tolerance=levels)


def test_text_has_the_same_pixels():
    printable = "".join(map(chr, range(32, 127)))
    canvas = smooth(70, 1500)
    for size in (8, 14, 25):
        compare("imgaug", "draw_text", canvas, 3, -4, f"{printable}\nAV fi äéß", (250, 40, 9), size)
    compare("imgaug", "draw_text", noise(40, 60, 4), 2, 5.5, "RGBA")
    compare("imgaug", "draw_text", RGB, 100, 100, "outside")
    compare("imgaug", "draw_text", RGB.astype(np.float32), 0, 0, "float", tolerance=0.5)


TABLES = noise(256, 3)
CALLS = [
    *[("draw_grid", [RGB, RGB[:9], RGB[:, :20]], *layout) for layout in ((), (1,), (None, 1), (None, 5), (2, 1))],
    ("draw_grid", np.stack([DEPTH] * 5)),
    *[("apply_lut", RGB, table) for table in (TABLES[:, 0], TABLES, TABLES[None], list(TABLES.T))],
    *[("apply_lut_", image, TABLES[:, 0]) for image in (GREY, ODD, ODD[:0], noise(2, 3, 600))],
    *[
        (f"{kind}_pool", image, block)
        for kind in ("avg", "max", "min", "median")
        for image in (RGB, GREY, GREY > 99, ODD[:0], IDS)
        for block in (1, 2, (3, 4), 20)
    ],
    ("pool", RGB, (2, 3, 3), np.sum, "constant", 7, False),
    ("pool", RGB, 4, np.max, "constant", 0, True, 200),
    ("compute_line_intersection_point", 0, 0, 1, 1, 0, 1, 1, 2),
    ("compute_line_intersection_point", 0, 0, 4, 4, 0, 3, 1, 2),
]


@pytest.mark.parametrize("call", CALLS, ids=lambda call: call[0])
def test_functions(call):
    compare("imgaug", *call)


def test_angles_and_crossings():
    for numbers in np.random.default_rng(0).normal(size=(20, 8)):
        compare("imgaug", "angle_between_vectors", numbers[:4], numbers[4:], tolerance=1e-9)
        compare("imgaug", "angle_between_vectors", numbers[:4], np.zeros(4), tolerance=1e-9)
        compare("imgaug", "compute_line_intersection_point", *numbers, tolerance=1e-9)


@pytest.mark.parametrize("mode", [*PAD_MODES, 0, 1, 2, 4])
def test_padding(mode):
    for image in (RGB, GREY, ODD, DEPTH, IDS, GREY[:0]) + (() if isinstance(mode, int) else (GREY.astype(np.int64),)):
        for cval in (0, 77.7, -300, 300):
            compare("augmenters.size", "pad", image, 1, 0, 13, 4, mode, cval)
    compare("augmenters.size", "pad", RGB, 1, 2, 3, 4, mode, (1, 20, 300))
    compare("augmenters.size", "pad_to_aspect_ratio", RGB, 0.7, mode, 9, True)
    compare("augmenters.size", "pad_to_multiples_of", RGB, 8, None, mode, 9, True)


@pytest.mark.parametrize("kind", ["paddings", "croppings"])
def test_amounts(kind):
    for shape in [(height, width) for height in (0, 1, 2, 7, 16, 33, 100) for width in (0, 2, 3, 10, 64, 101)]:
        for ratio in (0.01, 1 / 3, 0.7, 1, 1.5, 50) if shape[0] or kind == "paddings" else ():
            compare("augmenters.size", f"compute_{kind}_to_reach_aspect_ratio", shape, ratio)
        for steps in ((2, 3), (None, 7), (12, None)):
            compare("augmenters.size", f"compute_{kind}_to_reach_multiples_of", shape, *steps)
            for allow_one in (False, True) if shape[0] != 1 else (False,):
                compare("augmenters.size", f"compute_{kind}_to_reach_powers_of", shape, *steps, allow_one)


NUMBERS = np.array([[-70000, -200, -1.5, -0.5], [0.5, 2.5, 254.6, 70000]])
NAMES = ["bool", "uint8", "int8", "uint16", "int32", "float32", "float64"]
DTYPE_CALLS = [
    *[("get_value_range_of_dtype", name) for name in (*NAMES, "uint64", "int64", "float16")],
    *[("change_dtype_", NUMBERS.astype(old), new) for old in ("int32", "float32", "float64") for new in NAMES],
    ("change_dtype_", NUMBERS, "int32", False, False),
    ("change_dtypes_", NUMBERS, [np.uint8, np.uint8]),
    ("restore_dtypes_", list(NUMBERS), [np.uint8, np.int16]),
    ("restore_dtypes_", list(NUMBERS), np.int8),
    *[("normalize_dtypes", given) for given in (GREY, "int8", [np.float32(1), bool])],
    *[("copy_dtypes_for_restore", *given) for given in ((ODD,), (ODD, True), ([GREY, DEPTH],))],
    *[("increase_itemsize_of_dtype", name, 2) for name in NAMES[1:6]],
    ("get_minimal_dtype", [GREY, "int8"], 2),
    ("promote_array_dtypes_", [GREY, IDS]),
    ("promote_array_dtypes_", [GREY, GREY], np.int8, 2),
    ("increase_array_resolutions_", [GREY, DEPTH], 2),
    *[("clip_", array, *ends) for array in (GREY, IDS, NUMBERS) for ends in ((5, 30), (None, 9), (-1000, 1000))],
    ("clip_to_dtype_value_range_", NUMBERS, "int8", False),
    ("clip_to_dtype_value_range_", NUMBERS, "int8", True, (0, 1)),
    ("clip_to_dtype_value_range_", NUMBERS[1], "uint8", 3),
]


@pytest.mark.parametrize("call", DTYPE_CALLS, ids=lambda call: call[0])
def test_dtypes(call):
    compare("dtypes", *call)


def test_gating_and_validation():
    for module in pair("dtypes"):
        module.gate_dtypes([GREY, "bool"], ["uint8", "bool"], ["int8"])
        with pytest.raises(ValueError, match="int8"):
            module.gate_dtypes(np.int8, ["uint8"], ["int8"])
        with pytest.warns(UserWarning, match="float32"):
            module.gate_dtypes(DEPTH, ["uint8"], [])
    for values in ([], [1, "a"], (1, 2), "ab"):
        compare("validation", "convert_iterable_to_string_of_types", values)
        for classes in (int, (int, str)):
            compare("validation", "is_iterable_of", values, classes)
    compare("validation", "is_iterable_of", 1, int)


SHARED_METHODS = [
    ("get_arr",),
    ("copy",),
    ("deepcopy",),
    ("pad", 1, 2, 3, 4),
    ("pad", 0, 2, 0, 0, "constant", 1),
    ("pad", 3, 0, 0, 1, "reflect"),
    ("pad_to_aspect_ratio", 2.5, "edge", 0, True),
    ("resize", (30, 0.5)),
    ("scale", 2.0),
    *[("draw", size) for size in (None, 0.5, 40, (20, 1.5))],
    *[("draw_on_image", RGB, alpha) for alpha in (0, 0.005, 0.3, 0.75, 1)],
]


def compare_method(maps, name, *arguments, tolerance=0):
    assert_same(*(getattr(one, name)(*arguments) for one in maps), tolerance)


@pytest.mark.parametrize("made", [(DEPTH,), (DEPTH[:, :, 0],), (DEPTH[:, :, :1] * 8 - 3, -3, 5.0)])
def test_heatmaps(made):
    maps = [module.HeatmapsOnImage(made[0], RGB.shape, *made[1:]) for module in pair("augmentables.heatmaps")]
    own = [("invert",), ("to_uint8",), ("avg_pool", 4), ("max_pool", (2, 3)), ("resize", 0.5, "area")]
    own += [("draw", None, "viridis"), ("draw", None, None), ("from_uint8", GREY, (4, 4), -1, 1)]
    own += [("from_0to1", DEPTH, (4, 4), 2, 4), ("change_normalization", DEPTH, (0, 2), (-1, 7))]
    for call in SHARED_METHODS + own:
        compare_method(maps, *call, tolerance=2e-5)
    compare_method(maps, "draw_on_image", RGB, 0.5, "jet", "image", tolerance=1)


def test_jet_has_every_level_right():
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    compare_method([m.HeatmapsOnImage.from_uint8(ramp, (16, 16)) for m in pair("augmentables.heatmaps")], "draw")


@pytest.mark.parametrize("ids", [IDS, IDS[:, :, 0].astype(np.uint8), IDS[:, :, :1] > 20, DEPTH, DEPTH[:, :, 0]])
def test_segmentation_maps(ids):
    maps = [module.SegmentationMapOnImage(ids, RGB.shape, 42) for module in pair("augmentables.segmaps")]
    colours = noise(42, 3).tolist()
    own = [
        ("get_arr_int",),
        ("draw", (None, 0.01), colours),
        ("copy", IDS[:4, :, :1], (8, 8)),
        ("deepcopy", None, (8, 8)),
    ]
    own += [("draw_on_image", RGB, 0.6, "segmentation_map", colours, *rest) for rest in ((True,), (False, 1))]
    for call in SHARED_METHODS + own:
        compare_method(maps, *call)
    compare_method(maps, "draw_on_image", RGB, 0.5, "image", tolerance=1)


@pytest.mark.parametrize("arguments", [(), (0.25,), (64, "square"), ((None, 0.5), (10, 20, 300, 700)), ((30, 40),)])
def test_the_example_data_has_the_same_form(arguments):
    def form(module):
        maps = [module.quokka_heatmap(*arguments), module.quokka_segmentation_map(*arguments)]
        arrays = [module.quokka(*arguments), *(one.get_arr() for one in maps)]
        shapes = [getattr(module, f"quokka_{kind}")(*arguments) for kind in ("keypoints", "bounding_boxes", "polygons")]
        return (
            [(a.shape, a.dtype) for a in arrays],
            [one.shape for one in maps + shapes],
            [len(s.items) for s in shapes],
        )

    ours, theirs = map(form, pair("imgaug"))
    assert ours == theirs


def test_matplotlib_shows_where_it_can_and_warns_where_it_cannot(monkeypatch):
    import matplotlib.pyplot as plt

    ia, shown = pair("imgaug")[0], []
    plt.switch_backend("agg")
    with pytest.warns(UserWarning, match="no display"):
        ia.imshow(RGB)
    assert not plt.get_fignums()
    monkeypatch.setattr(plt, "get_backend", lambda: "inline")
    monkeypatch.setattr(plt, "show", lambda: shown.append(np.asarray(plt.gca().images[0].get_array())))
    ia.imshow(RGB, backend="cv2")
    ia.show_grid([GREY, GREY], cols=2)
    plt.close("all")
    assert_same(shown, [RGB, np.hstack([GREY, GREY])])
