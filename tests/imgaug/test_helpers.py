"""The functions on single arrays: where they go beyond imgaug, and what they refuse."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stoker.imgaug.augmenters as iaa
import stoker.imgaug.imgaug as ia
from stoker.errors import ArgumentError, StokerWarning
from stoker.imgaug import _padding, dtypes, random, validation
from stoker.imgaug.augmentables.bbs import BoundingBox, BoundingBoxesOnImage
from support import noise

RGB, TABLE = noise(6, 8, 3), noise(256)


def test_a_deprecated_call_names_itself_and_blames_its_caller():
    class Base:
        @ia.deprecated("new()", removed_version="2", comment="Same arguments")
        def old(self, value):
            return value + 1

    class Derived(Base): ...

    with pytest.warns(ia.DeprecationWarning, match=r"`Derived.old\(\)`.*`new\(\)`.* 2 .*Same arguments\.$") as caught:
        assert Derived().old(1) == 2
    assert caught[0].filename == __file__
    with pytest.raises(ia.DeprecationWarning, match="lambda"):
        ia.deprecated(behavior="raise")(lambda: None)()


def test_hooks_fall_back_on_the_default():
    plain, given = ia.HooksImages(), ia.HooksKeypoints(*[lambda *all, n=n: (n, *all) for n in range(4)])
    assert [plain.is_activated(1, 2, 3, 4), plain.is_propagating(1, 2, 3, 4)] == [4, 4]
    assert [plain.preprocess(1, 2, 3), plain.postprocess(1, 2, 3)] == [1, 1]
    assert [given.is_activated(1, 2, 3, 4), given.is_propagating(1, 2, 3, 4)] == [(0, 1, 2, 3, 4), (1, 1, 2, 3, 4)]
    assert [given.preprocess(1, 2, 3), given.postprocess(1, 2, 3)] == [(2, 1, 2, 3), (3, 1, 2, 3)]


def test_small_tools():
    assert ia.caller_name() == "test_small_tools"
    ia.do_assert(True)
    with pytest.raises(AssertionError, match="why"):
        ia.do_assert(0, "why")
    with pytest.warns(ia.DeprecationWarning, match="augmentables.bbs.BoundingBox"):
        assert ia.BoundingBox is BoundingBox
    assert not hasattr(ia, "Nothing")


def test_the_old_random_functions_warn_and_work():
    def draw(source):
        return random.RNG(source).integers(0, 2**30, size=3).tolist()

    with pytest.warns(ia.DeprecationWarning):  # noqa: PT031
        ia.seed(seedval=3)
        first = draw(ia.new_random_state())
        ia.seed(3)
        assert draw(ia.new_random_state()) == first != draw(ia.new_random_state(fully_random=True))
        assert ia.current_random_state() is random.get_global_rng()
        assert draw(ia.dummy_random_state()) == draw(ia.new_random_state(1))
        source = ia.normalize_random_state(5)
        before = draw(ia.copy_random_state(source))
        assert draw(ia.copy_random_state(source, force_copy=True)) == before
        ia.forward_random_state(source)
        derived = [ia.copy_random_state(source), ia.derive_random_state(source), *ia.derive_random_states(source, 2)]
        assert len({tuple(before), *(tuple(draw(one)) for one in derived)}) == 5


@pytest.mark.parametrize(
    "call",
    [
        lambda image: ia.imresize_single_image(image, 1.0),
        lambda image: ia.imresize_many_images([image], (3, 9))[0],
        lambda image: iaa.pad(image),
        lambda image: iaa.pad(image, 1, mode="edge"),
        lambda image: iaa.pad(image, 1, cval=(1, 2, 3)),
        lambda image: ia.max_pool(image, 1),
        lambda image: ia.apply_lut(image, TABLE),
        lambda image: ia.draw_text(image, 0, 0, "x", size=8),
        lambda image: ia.draw_grid([image]),
    ],
)
def test_a_result_is_contiguous_and_its_own(call):
    for image in (RGB.copy(), np.asfortranarray(RGB), RGB[::-1, :, ::-1]):
        image.flags.writeable = False
        result = call(image)
        assert (result.flags.c_contiguous, result.flags.writeable) == (True, True)
        assert not np.shares_memory(result, image)
        assert np.array_equal(result, call(image.copy()))


def test_wide_integers_keep_every_digit():
    ids = np.array([[2**62 + 1, 3]])
    assert ia.imresize_single_image(ids, (1, 4), "nearest").tolist() == [[2**62 + 1] * 2 + [3] * 2]
    assert ia.max_pool(ids, 2).tolist() == [[2**62 + 1]]
    assert iaa.pad(ids, left=1, cval=2**70).tolist() == [[2**63 - 1, 2**62 + 1, 3]]
    assert dtypes.clip_(ids.copy(), 4.5, 1e30).tolist() == [[2**62 + 1, 5]]
    assert dtypes.change_dtype_(ids, np.uint8).tolist() == [[255, 3]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
@pytest.mark.parametrize("target", ["uint8", "int16", "int32", "uint32", "int64", "uint64"])
def test_a_cast_saturates(source, target):
    limits = np.iinfo(target)
    assert dtypes.change_dtype_(np.array([-np.inf, 2.5, np.inf], source), target).tolist() == [
        limits.min,
        2,
        limits.max,
    ]


def test_work_in_place_is_in_place():
    image = RGB.copy()
    assert ia.apply_lut_(image, TABLE) is image
    assert np.array_equal(image, TABLE[RGB])
    assert dtypes.clip_(image, 10, 20) is image
    assert (image.min(), image.max()) == (10, 20)


def test_powers_are_exact():
    for base in range(2, 12):
        for power in (base**exponent for exponent in range(8)):
            assert _padding.compute_paddings_to_reach_powers_of((power, power), base, base, True) == (0, 0, 0, 0)
            assert _padding.compute_croppings_to_reach_powers_of((power, power), base, base, True) == (0, 0, 0, 0)


def test_pooling_pads_channels_too():
    assert ia.max_pool(np.array([[[1, 5, 3]]]), (1, 1, 2)).tolist() == [[[5, 3]]]


def test_a_grid_obeys_rows_and_columns_together():
    assert ia.draw_grid([RGB[:, :, 0]] * 3, rows=2, cols=4).shape == (12, 32, 1)


def test_text_on_grey_and_float_images():
    assert ia.draw_text(np.zeros((30, 30), np.uint8), 0, 0, "H").max() == 255
    drawn = ia.draw_text(np.full((30, 30, 3), 0.25, np.float32), 0, 0, "H")
    assert (drawn[-1, -1].tolist(), drawn.max()) == ([0.25] * 3, 255)


def test_showing_without_matplotlib_warns_once(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    for show in (lambda: ia.imshow(RGB), lambda: ia.imshow(RGB, "cv2"), lambda: ia.show_grid([RGB])):
        with pytest.warns(StokerWarning, match="pip install matplotlib") as caught:
            show()
        assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    "view", [{}, {"size": 0.5, "extract": "square"}, {"size": (300, 200), "extract": (90, -40, 700, 700)}]
)
def test_the_example_labels_match_the_picture(view):
    image, mask = ia.quokka(**view), ia.quokka_segmentation_map(**view).get_arr()[:, :, 0] == 1
    rows, columns = mask.nonzero()
    box, polygon = ia.quokka_bounding_boxes(**view)[0], ia.quokka_polygons(**view)[0]
    edges = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert [box.x1, box.y1, box.x2, box.y2] == pytest.approx(edges, abs=2)
    assert polygon.area == pytest.approx(mask.sum(), rel=0.01)
    x, y = ia.quokka_keypoints(**view).to_xy_array().astype(int).T
    assert mask[y, x].all()
    assert image[y, x][2:].max() < 80, "eyes, nose and paws are dark"
    assert ((ia.quokka_heatmap(**view).get_arr() < 0.28) == mask).mean() > 0.99


def test_the_example_picture_is_cut_in_every_way_and_stays_whole():
    ia.quokka()[:] = 0
    part, box = ia.quokka()[20:50, 10:90], BoundingBox(10, 20, 90, 50)
    assert part.std() > 10
    for extract in ((10, 20, 90, 50), box, BoundingBoxesOnImage([box], (643, 960, 3))):
        assert np.array_equal(ia.quokka(extract=extract), part)
    assert ia.quokka_square().shape == (643, 643, 3)


def test_the_example_files_hold_the_same():
    assert np.abs(np.array(Image.open(ia.QUOKKA_FP), int) - ia.quokka()).mean() < 4
    assert np.array(Image.open(ia.QUOKKA_DEPTH_MAP_HALFRES_FP)).shape == (322, 480)
    assert len(json.loads(Path(ia.QUOKKA_ANNOTATIONS_FP).read_text())["keypoints"]) == 7


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (ia.seed, (1, 2), "not both"),
        (ia.imresize_single_image, (RGB.tolist(), 2), "NumPy array, not list"),
        (ia.imresize_single_image, (RGB, 0), "above 0"),
        (ia.imresize_single_image, (RGB, (2, -1)), "0 or more"),
        (ia.imresize_single_image, (RGB, (2, np.nan)), "finite"),
        (ia.imresize_single_image, (RGB, 2, "lanczos"), "'lanczos'"),
        (ia.imresize_single_image, (RGB[:0], 2), "no pixels"),
        (ia.imresize_many_images, ([RGB],), "sizes must be"),
        (ia.imresize_many_images, (RGB[0], 2), r"\(8, 3\)"),
        (ia.draw_text, (RGB.astype(int), 0, 0, "x"), "uint8 or float32"),
        (ia.draw_text, (RGB, 0, 0, "x", "red"), "'red'"),
        (ia.draw_text, (RGB, 0, 0, 5), "string"),
        (ia.draw_grid, ([],), "at least one"),
        (ia.draw_grid, (RGB,), r"\(6, 8, 3\)"),
        (ia.draw_grid, ([RGB, RGB / 2],), "3 of float64 and 3 of uint8"),
        (ia.draw_grid, ([RGB], 0), "rows must be 1"),
        (ia.imshow, (RGB, "qt"), "'qt'"),
        (ia.imshow, (RGB[:, :, :2],), "1, 3 or 4"),
        (ia.avg_pool, (RGB, (2, 0)), "block_size"),
        (ia.avg_pool, (RGB[0], (2, 2, 2)), "per axis"),
        (ia.apply_lut, (RGB, TABLE[:9]), r"\(9,\)"),
        (ia.apply_lut, (RGB, [TABLE]), "3 channels"),
        (ia.apply_lut, (RGB / 2, TABLE), "float64"),
        (iaa.pad, (RGB, -1), "top must be 0"),
        (iaa.pad, (RGB, 1, 0, 0, 0, "mirror"), "'mirror'"),
        (iaa.pad, (RGB, 1, 0, 0, 0, "constant", (1, 2)), "3 channels"),
        (iaa.pad, (RGB, 1, 0, 0, 0, "constant", np.nan), "NaN"),
        (iaa.pad, (RGB, 1, 0, 0, 0, "constant", "white"), "'white'"),
        (iaa.pad_to_aspect_ratio, (RGB, 0), "above 0"),
        (iaa.pad_to_multiples_of, (RGB, 2, 0), "width_multiple"),
        (_padding.compute_paddings_to_reach_powers_of, (RGB, 1, 2), "height_base must be 2"),
        (ia.angle_between_vectors, ([1, 2], [1]), "one length"),
        (ia.quokka, (None, "round"), "'round'"),
        (dtypes.normalize_dtype, ("uint7",), "'uint7'"),
        (dtypes.get_value_range_of_dtype, (complex,), "complex128"),
        (dtypes.increase_itemsize_of_dtype, ("int64", 2), "2 times"),
        (dtypes.change_dtypes_, ([RGB], ["int8", "int8"]), "2 dtypes"),
        (dtypes.change_dtypes_, (RGB[:2], ["int8", "bool"]), "several"),
        (dtypes.clip_to_dtype_value_range_, (RGB, "int8"), "do not fit int8"),
        (dtypes.gate_dtypes, (RGB, ["uint8"], ["uint8"]), "both"),
        (validation.assert_is_iterable_of, ([1, "a"], (int, float)), "int or float, but item 1 is str"),
        (validation.assert_is_iterable_of, (1, int), "collection of int"),
    ],
)
def test_bad_input_is_named(function, arguments, message):
    with pytest.raises(ArgumentError, match=message):
        function(*arguments)


def test_the_font_is_the_wheels_own():
    """Given a wrong path, Pillow quietly takes a font of that name from the system, if there is one."""
    assert Path(ia.DEFAULT_FONT_FP).is_file()
