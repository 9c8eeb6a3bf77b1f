"""The label classes: their storage, copies and pickles, and where they do better than imgaug."""

import copy
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest

from stoker.errors import ArgumentError
from stoker.imgaug.augmentables.bbs import BoundingBox, BoundingBoxesOnImage
from stoker.imgaug.augmentables.kps import Keypoint, KeypointsOnImage, compute_geometric_median
from stoker.imgaug.augmentables.lines import LineString, LineStringsOnImage
from stoker.imgaug.augmentables.polys import Polygon, PolygonsOnImage, _ConcavePolygonRecoverer, recover_psois_

pytestmark = pytest.mark.filterwarnings("error")

NAN = float("nan")
SHAPE = (10, 20, 3)
IMAGE = np.arange(600).reshape(SHAPE).astype(np.uint8)
TRIANGLE = [(1, 1), (8, 2), (3, 7)]


class Joint(Keypoint):
    def __init__(self, name):
        super().__init__(1, 2)
        self.notes = [name]


class ScoredBox(BoundingBox):
    __slots__ = ("notes",)

    def __init__(self, name):
        super().__init__(1, 2, 3, 4)
        self.notes = [name]


class Outline(Polygon):
    def __init__(self, name):
        super().__init__(TRIANGLE)
        self.notes = [name]


class Lane(LineString):
    def __init__(self, name):
        super().__init__(TRIANGLE)
        self.notes = [name]


class Frame(BoundingBoxesOnImage):
    def __init__(self, boxes, shape, source="camera"):
        super().__init__(boxes, shape)
        self.source = [source]


MAKERS = {
    "keypoints": lambda: KeypointsOnImage([Keypoint(1, 2), Keypoint(30.5, 4)], SHAPE),
    "bounding_boxes": lambda: BoundingBoxesOnImage([BoundingBox(1, 2, 3, 4, "a"), BoundingBox(5, 6, 30, 8)], SHAPE),
    "polygons": lambda: PolygonsOnImage([Polygon(TRIANGLE, "a"), Polygon([]), Polygon(TRIANGLE).shift(15)], SHAPE),
    "line_strings": lambda: LineStringsOnImage([LineString([(1, 1), (30, 2)], "a"), LineString([])], SHAPE),
}


@pytest.fixture(params=MAKERS)
def labels(request):
    return MAKERS[request.param]()


def packed(labels):
    """As the native bindings make a result."""
    made, (array, tags) = object.__new__(type(labels)), labels._pack()
    assert array.flags.c_contiguous
    array.flags.writeable = False
    made._array, made.shape = array, labels.shape
    if tags is not None:
        made._tags = tags
    return made


def test_packed_labels_work_without_making_objects(labels):
    result = packed(labels).deepcopy().shift(1, 2).on((20, 40))
    assert (len(result), result.empty, result.shape) == (len(labels), False, (20, 40))
    np.testing.assert_array_equal(result.to_xy_array(), (labels.to_xy_array() + np.float32([1, 2])) * 2, strict=True)
    assert result._items is None
    assert str(result) == str(labels.shift(1, 2).on((20, 40)))


def test_the_objects_are_the_truth_once_they_exist(labels):
    first = packed(labels)
    second, before = first.deepcopy(), first.to_xy_array()
    first[0].shift_(x=100)
    first.items.pop()
    assert (len(first), first.to_xy_array()[0, 0]) == (len(labels) - 1, before[0, 0] + 100)
    second.to_xy_array()[...] = 0
    np.testing.assert_array_equal(second.to_xy_array(), before)


def test_the_constructor_keeps_the_callers_list_and_in_place_methods_its_objects(labels):
    items = labels.items
    first = items[0]
    assert type(labels)(items, IMAGE).items is items is getattr(labels, labels._NAME)
    assert labels.shift_(1, 1).on_((5, 5)).fill_from_xy_array_(labels.to_xy_array() * 0).copy()[0] is first
    assert not first.coords.any()


@pytest.mark.parametrize("method", ["deepcopy", "clip_out_of_image", "shift", "to_keypoints_on_image"])
def test_results_do_not_alias_their_source(labels, method):
    before = str(labels)
    for item in getattr(labels, method)():
        item.coords[...] = 0
        item.shift_(1, 1)
    assert str(labels) == before


def test_a_pickle_holds_only_public_names(labels):
    labels = packed(labels)
    labels.note = "mine"
    data = pickle.dumps(labels)
    assert not any(name in data for name in (b"_array", b"_items", b"_tags"))
    for restored in (pickle.loads(data), copy.deepcopy(labels), copy.copy(labels)):
        assert (str(restored), restored.note) == (str(labels), "mine")


@pytest.mark.parametrize(
    ("kind", "item"),
    [
        (KeypointsOnImage, Joint),
        (BoundingBoxesOnImage, ScoredBox),
        (PolygonsOnImage, Outline),
        (LineStringsOnImage, Lane),
    ],
)
def test_subclasses_of_items_survive(kind, item):
    labels = kind([item("left")], SHAPE)
    array, tags = labels._pack()
    moved = labels._unpack(array + 1, tags, SHAPE)
    for result in (moved.clip_out_of_image(), labels.shift(1, 1), pickle.loads(pickle.dumps(moved.deepcopy())), moved):
        assert (type(result[0]), result[0].notes) == (item, ["left"])
        np.testing.assert_array_equal(result[0].coords, labels[0].coords + 1)
        result[0].notes.clear()
    assert labels[0].notes == ["left"]


def test_a_subclass_of_the_collection_survives():
    frame = Frame([BoundingBox(1, 2, 3, 4)], SHAPE, "drone")
    for result in (frame._unpack(*frame._pack(), SHAPE), frame.on((5, 5)), pickle.loads(pickle.dumps(frame))):
        assert (type(result), result.source, len(result)) == (Frame, ["drone"], 1)
        assert result.source is not frame.source
    assert Frame.from_xyxy_array([[1, 2, 3, 4]], SHAPE).source == ["camera"]


def test_any_object_is_a_label():
    given = [{"id": 1}, np.arange(2), object(), [threading.Lock()]]
    boxes = BoundingBoxesOnImage([BoundingBox(1, 2, 3, 4, label) for label in given], SHAPE)
    for result in (boxes.deepcopy(), packed(boxes)):
        assert [box.label is label for box, label in zip(result, given, strict=True)] == [False, False, True, True]
        assert all(map(BoundingBox.almost_equals, result, boxes))


def test_a_polygon_keeps_its_points_when_the_last_lands_on_the_first():
    polygons = PolygonsOnImage([Polygon(TRIANGLE)], SHAPE)
    collapsed = polygons._unpack(np.ones((3, 2), np.float32), polygons._pack()[1], SHAPE)
    assert len(collapsed[0].deepcopy().exterior) == 3


def test_a_clipped_box_is_within_the_image():
    (box,) = BoundingBoxesOnImage.from_xyxy_array([[5, 5, 30, 30], [21, 0, 22, 1]], SHAPE).clip_out_of_image()
    assert box.deepcopy().is_fully_within_image(SHAPE)
    assert BoundingBox(*np.float32([5, 5, 20, 10])).clip_out_of_image(SHAPE).is_fully_within_image(SHAPE)


@pytest.mark.parametrize(
    ("ring", "areas"),
    [
        ([(2, -3), (12, -3), (12, 4), (9, 4), (9, -1), (4, -1), (4, 4), (2, 4)], [8, 12]),
        ([(2, -3), (12, -3), (12, 4), (9, 4), (9, 0), (4, 0), (4, 4), (2, 4)], [8, 12]),
        ([(-4, 0), (8, 6), (8, 0), (-4, 6)], [2, 18]),
        ([(-5, -5), (25, -5), (25, 15), (-5, 15)], [200]),
        ([(-5, 2), (0, 2), (0, 5), (-5, 5)], []),
        ([(-5, 2), (0, 3), (-5, 5)], []),
        ([(-2, 0), (2, 0), (2, 2), (9, 2), (2, 2), (2, 4), (-2, 4)], [8]),
        ([(-2, 0), (9, 0), (9, 9), (5, 9), (5, 6), (6, 6), (6, 4), (4, 4), (4, 6), (5, 6), (5, 9), (-2, 9)], [77]),
        ([(-1e30, 1), (4, 1), (4, 3), (-1e30, 3)], [8]),
        ([(-2, 1), (NAN, NAN), (4, 1), (4, 3), (-2, 3)], [8]),
        ([(-2, 1), (4, 1), (30, 1)], [0]),
        ([(-2, 1), (4, 1)], [0]),
        ([(4, 1)], [0]),
        ([(-4, 1)], []),
        ([], []),
    ],
    ids=str,
)
def test_clipping_handles_every_polygon(ring, areas):
    pieces = Polygon(ring, "label").clip_out_of_image(SHAPE)
    assert sorted(piece.area for piece in pieces) == areas
    assert all(piece.label == "label" and piece.compute_out_of_image_area(SHAPE) == 0 for piece in pieces)
    assert 0 <= Polygon(ring).compute_out_of_image_fraction(SHAPE) <= 1


@pytest.mark.parametrize("step", [1, -1])
def test_a_clipped_polygon_keeps_its_winding(step):
    (piece,) = Polygon([(4, 1), (4, 3), (-2, 3), (-2, 1)][::step]).clip_out_of_image(SHAPE)
    expected = [[4, 1], [4, 3], [0, 3], [0, 1]] if step == 1 else [[4, 3], [4, 1], [0, 1], [0, 3]]
    assert piece.exterior.tolist() == expected


def test_recovery_opens_a_crossing_and_keeps_both_lobes():
    polygons = PolygonsOnImage([Polygon([(0, 0), (8, 6), (8, 0), (0, 6)]), Polygon([(1, 1)])], SHAPE)
    assert recover_psois_(polygons, polygons.deepcopy(), _ConcavePolygonRecoverer(), None) is polygons
    assert polygons[0].is_valid
    assert (polygons[0].area, len(polygons[1].exterior)) == (pytest.approx(24, abs=0.1), 1)


@pytest.mark.parametrize("ring", [[(5, 5)] * 4, [(0, 0), (1e6, 1e6), (2e6, 2e6)], TRIANGLE * 2, [(0, 0), (1, 1)]])
def test_recovery_makes_a_degenerate_ring_valid(ring):
    recovered = _ConcavePolygonRecoverer().recover_from(ring, Polygon(TRIANGLE))
    assert recovered.is_valid
    assert recovered.to_bounding_box().coords_almost_equals(Polygon(ring).to_bounding_box(), 1e-4 * np.max(ring) + 1e-3)


def test_unseen_keypoints_show_nowhere():
    both, seen = (KeypointsOnImage.from_xy_array(xy, SHAPE) for xy in ([[NAN, NAN], [4, 5]], [[4, 5]]))
    np.testing.assert_array_equal(both.draw_on_image(IMAGE, alpha=0.5), seen.draw_on_image(IMAGE, alpha=0.5))
    assert both.to_keypoint_image(3).max(axis=(0, 1)).tolist() == [0, 255]
    assert str(KeypointsOnImage.from_distance_maps(both.to_distance_maps(), False, None, None, 3)) == str(seen)
    assert str(both.clip_out_of_image()) == str(both.remove_out_of_image_fraction(0.5)) == str(seen)
    assert Keypoint(*both[0].xy_int).is_out_of_image(SHAPE)
    assert both[0].almost_equals(both.on((5, 5))[0])
    assert compute_geometric_median(both.to_xy_array()).tolist() == [4, 5]


@pytest.mark.parametrize("far", [NAN, float("inf"), 1e30, -1e9])
def test_labels_draw_with_a_point_at_no_sensible_place(far):
    points = [*TRIANGLE, (far, far)]
    for item in (Polygon(points), LineString(points)):
        assert item.draw_on_image(IMAGE)[2, 8].tolist() == [0, 127, 0]
    assert BoundingBox(1, 1, far, far, "label").draw_on_image(IMAGE).shape == SHAPE


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float32, np.float64])
@pytest.mark.parametrize("channels", [(), (1,), (3,), (4,)])
def test_drawing_keeps_the_dtype_and_leaves_the_rest_alone(labels, dtype, channels):
    image = np.full((40, 20, *channels), 100 if dtype == np.uint8 else 1000.5).astype(dtype)
    image.flags.writeable = False
    drawn = labels.draw_on_image(image, alpha=0.5)
    assert (drawn != image).any()
    np.testing.assert_array_equal(drawn[20:], image[20:], strict=True)


@pytest.mark.parametrize("item", [Keypoint(4, 4), BoundingBox(1, 2, 6, 7)])
def test_copy_false_draws_in_place_also_when_blending(item):
    image = IMAGE.copy()
    assert item.draw_on_image(image, alpha=0.5, copy=False) is image
    np.testing.assert_array_equal(image, item.draw_on_image(IMAGE, alpha=0.5))


def test_extraction_over_the_top_left_corner():
    box = BoundingBox(-3, -2, 4, 5)
    np.testing.assert_array_equal(box.extract_from_image(IMAGE, pad=False), IMAGE[:5, :4])
    padded = np.pad(IMAGE[:5, :4], ((1, 0), (1, 0), (0, 0)))
    np.testing.assert_array_equal(box.extract_from_image(IMAGE, pad_max=1), padded)
    assert not np.shares_memory(BoundingBox(1, 1, 4, 4).extract_from_image(IMAGE), IMAGE)
    assert Polygon([(1, 1), (19.8, 1), (1, 9.8)]).extract_from_image(IMAGE).shape == (8, 18, 3)


def test_a_line_contains_the_points_between_its_corners():
    line = LineString([(0, 0), (4, 0), (4, 4)])
    assert [line.contains(point) for point in ((2, 0), Keypoint(4, 1), (2, 1))] == [True, True, False]
    assert line.find_intersections_with((4, 1)) == [[], [(4, 1)]]


def test_deprecation_warnings_point_at_the_caller():
    box = BoundingBox(1, 2, 3, 4)
    for call in (lambda: box.shift(top=1), lambda: box.draw_on_image(IMAGE, thickness=2)):
        with pytest.warns(Warning, match="deprecated") as caught:
            call()
        assert [warning.filename for warning in caught] == [__file__]


def test_only_conversions_need_shapely():
    program = """
import sys
sys.modules.update(dict.fromkeys(["shapely", "scipy", "skimage", "cv2", "matplotlib"]))
from stoker.imgaug.augmentables.polys import Polygon
(piece,) = Polygon([(-2, 0), (4, 0), (4, 3), (-2, 3)]).clip_out_of_image((9, 9))
print(piece.area, piece.is_valid)
piece.to_shapely_polygon()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "12.0 True\n"
    assert "pip install shapely" in done.stderr


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: KeypointsOnImage([], None), "a shape must be a tuple"),
        (lambda: KeypointsOnImage([], (3, -1)), r"not \(3, -1\)"),
        (lambda: KeypointsOnImage([], (3.5, 1)), "a shape must be"),
        (lambda: KeypointsOnImage(Keypoint(1, 2), SHAPE), "list of Keypoint, not one Keypoint"),
        (lambda: KeypointsOnImage([(1, 2)], SHAPE).to_xy_array(), "list of Keypoint, not of tuple"),
        (lambda: KeypointsOnImage([Keypoint("a", 2)], SHAPE).to_xy_array(), "must be numbers"),
        (lambda: KeypointsOnImage.from_xy_array(np.ones((2, 3)), SHAPE), r"\(n, 2\), not \(2, 3\)"),
        (lambda: BoundingBoxesOnImage.from_xyxy_array([1, 2, 3, 4], SHAPE), r"\(n, 4\)"),
        (lambda: BoundingBox.from_point_soup([1, 2, 3]), "one or more points"),
        (lambda: BoundingBox(1, 2, 3, 4).iou((1, 2, 3, 4)), "must be a BoundingBox"),
        (lambda: BoundingBox(1, 2, 3, 4).project((0, 5), SHAPE), "no pixels"),
        (lambda: MAKERS["polygons"]().fill_from_xy_array_(TRIANGLE), "take 6 rows"),
        (lambda: Polygon([(1, 2), (3,)]), "rows of one length"),
        (lambda: Polygon(TRIANGLE).change_first_point_by_coords(0, 0), "1.4142 away"),
        (lambda: Polygon([]).to_bounding_box(), "no finite points"),
        (lambda: Keypoint(1, 2).draw_on_image(IMAGE, color=(1, 2)), "each of the 3 channels"),
        (lambda: Keypoint(1, 2).draw_on_image(IMAGE, alpha=2), "from 0 to 1"),
        (lambda: Keypoint(-9, 2).draw_on_image(IMAGE, raise_if_out_of_image=True), "outside the image"),
        (lambda: BoundingBox(30, 2, 40, 4).draw_on_image(IMAGE, raise_if_out_of_image=True), "outside the image"),
        (lambda: Polygon(TRIANGLE).shift(40).draw_on_image(IMAGE, raise_if_out_of_image=True), "outside the image"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ArgumentError, match=words):
        call()
