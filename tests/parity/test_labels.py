"""Keypoints, boxes, polygons and line strings beside the real imgaug's, and their geometry beside shapely's."""

import importlib
import inspect
import types

import numpy as np
import pytest
import shapely
from hypothesis import example, given, strategies as st

import peer  # noqa: F401 (it lets imgaug be imported)
from stoker.imgaug.augmentables.lines import LineString
from stoker.imgaug.augmentables.polys import Polygon, _ConcavePolygonRecoverer

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

MODULES = ("kps", "bbs", "polys", "lines", "utils")
SEEDS = 4
SHAPE = (40, 60, 3)
IMAGE = np.random.default_rng(0).integers(0, 256, SHAPE, np.uint8)


def library(root):
    modules = [importlib.import_module(f"{root}.augmentables.{name}") for name in MODULES]
    return {name: value for module in modules for name, value in vars(module).items()}


OURS, THEIRS = library("stoker.imgaug"), library("imgaug")


def parameters(function):
    return [(p.name, p.default, p.kind) for p in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize("name", MODULES)
def test_every_public_name_has_the_same_signature(name):
    ours, theirs = (importlib.import_module(f"{root}.augmentables.{name}") for root in ("stoker.imgaug", "imgaug"))
    public = [key for key, value in vars(theirs).items() if getattr(value, "__module__", "") == theirs.__name__]
    public = [key for key in public if not key.startswith("_")]
    assert sorted(public) == ours.__all__
    for key in public + ["_ConcavePolygonRecoverer"] * (name == "polys"):
        mine, real = getattr(ours, key), getattr(theirs, key)
        assert parameters(mine) == parameters(real), key
        for member, value in vars(real).items() if inspect.isclass(real) else ():
            if isinstance(value, property):
                assert isinstance(getattr(mine, member), property), (key, member)
            elif not member.startswith("_") or (member.startswith("__") and isinstance(value, types.FunctionType)):
                assert member == "__str__" or parameters(getattr(mine, member)) == parameters(getattr(real, member))


def scene(names, seed, packed=False):
    """Labels at random places, some of them over the image's edges. Odd seeds give whole pixels."""
    random = np.random.default_rng(seed)

    def points(count, margin=15):
        xy = random.uniform((-margin, -margin), (60 + margin, 40 + margin), (count, 2))
        return (np.round(xy) if seed % 2 else xy).astype(np.float32)

    def star(count):
        angles = (np.arange(count) + random.uniform(0, 0.8, count)) * 2 * np.pi / count
        xy = points(1) + random.uniform(8, 30, (count, 1)) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
        return np.round(xy) if seed % 2 else xy

    new = types.SimpleNamespace(**names)
    groups = {
        "kps": lambda: new.KeypointsOnImage([new.Keypoint(*xy) for xy in points(6).tolist()], SHAPE),
        "boxes": lambda: new.BoundingBoxesOnImage(
            [new.BoundingBox(*points(2, 25).ravel().tolist(), label) for label in ("cat", None, 7, None)], SHAPE
        ),
        "polys": lambda: new.PolygonsOnImage([new.Polygon(star(n), f"p{n}") for n in (7, 4, 12)], SHAPE),
        "lines": lambda: new.LineStringsOnImage([new.LineString(points(n), n) for n in (6, 3, 1, 2, 0)], SHAPE),
    }
    made = {key: make() for key, make in groups.items()}
    items = {key: made[group][0].deepcopy() for key, group in zip(("kp", "box", "poly", "line"), groups, strict=True)}
    others = {"box2": made["boxes"][1].deepcopy(), "line2": made["lines"][1].deepcopy(), "tangle": points(7)}
    if packed:
        made = {key: labels._unpack(*labels._pack(), labels.shape) for key, labels in made.items()}
    constants = {"np": np, "shapely": shapely, "image": IMAGE.copy(), "shape": SHAPE}
    return {**names, **made, **items, **others, **constants, "xy": points(9), "inner": points(2, -2)}


def plain(value):
    if hasattr(value, "items"):
        return [type(value).__name__, value.shape, plain(value.items)]
    if hasattr(value, "geom_type"):
        return [value.geom_type, shapely.get_coordinates(value)]
    if hasattr(value, "coords"):
        return [type(value).__name__, value.coords, getattr(value, "label", None)]
    for attribute in ("geoms", "arr_0to1", "arr"):
        if hasattr(value, attribute):
            return [type(value).__name__, plain(getattr(value, attribute))]
    return [plain(part) for part in value] if isinstance(value, list | tuple) else value


def assert_same(ours, theirs, tolerance):
    if isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs)
        for mine, real in zip(ours, theirs, strict=True):
            assert_same(mine, real, tolerance)
    elif isinstance(theirs, np.ndarray):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        np.testing.assert_allclose(ours.astype(float), theirs.astype(float), rtol=1e-5, atol=tolerance)
    elif isinstance(theirs, str | None):
        assert ours == theirs
    else:
        assert float(ours) == pytest.approx(float(theirs), rel=1e-5, abs=tolerance)


def each(subjects, calls):
    return [f"{subject}.{call.strip()}" for subject in subjects.split() for call in calls.split(";")]


SAME = [
    *each("kp box poly line", "coords; project(shape, (90, 31)); project_(image, (9, 31)); shift(2, -3.5)"),
    *each("kp box poly line", "shift_(y=4); copy(); deepcopy(); __str__(); is_out_of_image(shape)"),
    *each("kp box poly line", "compute_out_of_image_fraction(image); draw_on_image(image)"),
    *each("kp box poly line", "draw_on_image(image, color=(200, 31, 90), size=2); draw_on_image(image, size=5)"),
    *[f"{n}.almost_equals({n}.shift({step}))" for n in ("kp", "box", "poly", "line") for step in (1e-5, 0.01)],
    *[f"{n}.coords_almost_equals({n}.coords + 0.5, {d})" for n in ("kp", "box", "poly", "line") for d in (0.1, 1)],
    *each("box poly line", "height; width; is_fully_within_image(image); is_partly_within_image(shape)"),
    *each("box poly line", "is_out_of_image(shape, False, True); shift(1, 2, top=3, right=5); to_keypoints()"),
    *each("box poly line", "__getitem__(1); copy(label='new'); deepcopy(label='new')"),
    *each("poly line", "xx; yy; xx_int; yy_int; to_bounding_box(); subdivide(3); subdivide(0); copy(xy)"),
    *each("kps boxes polys lines", "empty; on((13, 200)); on_(image[:20]); shift(3, 4); shift_(x=-2); to_xy_array()"),
    *each("kps boxes polys lines", "copy(); deepcopy(); deepcopy([], (5, 6)); __len__(); __getitem__(slice(1, 3))"),
    *each("kps boxes polys lines", "remove_out_of_image_fraction(0.4); remove_out_of_image_fraction_(0.9)"),
    *each("kps boxes polys lines", "to_keypoints_on_image(); draw_on_image(image); copy(shape=(4, 5))"),
    *each("boxes polys lines", "remove_out_of_image(); remove_out_of_image(False, True); shift(left=2, bottom=1)"),
    *each("boxes polys lines", "remove_out_of_image_(partly=True)"),
    *each("kps boxes lines", "clip_out_of_image(); clip_out_of_image_(); clip_out_of_image().clip_out_of_image()"),
    *[f"{n}.fill_from_xy_array_({n}.to_xy_array()[::-1])" for n in ("kps", "boxes", "polys", "lines")],
    *[
        f"invert_convert_cbaois_to_kpsois_([{n}], [convert_cbaois_to_kpsois({n}).on((7, 90))])"
        for n in ("kps", "boxes", "polys", "lines")
    ],
    *each("kp", "x_int; y_int; xy; xy_int; copy(y=3); draw_on_image(image[..., 0], 9, 0.3)"),
    *each("kp", "generate_similar_points_manhattan(2, 1.5); generate_similar_points_manhattan(3, 1, True)"),
    *each("kps", "height; width; get_coords_array(); to_distance_maps(); to_distance_maps(True); __str__()"),
    *each("kps", "draw_on_image(image, alpha=0.3, size=9); clip_out_of_image().to_keypoint_image(3)"),
    *each("KeypointsOnImage", "from_xy_array(xy, image); from_xy_array([], shape); from_coords_array(xy, shape)"),
    *[
        f"KeypointsOnImage.{call}, if_not_found_coords={fallback})"
        for fallback in ("None", "(3, 4)", "{'x': -5, 'y': 2}")
        for call in (
            "from_keypoint_image(kps.to_keypoint_image(), threshold=200, nb_channels=3",
            "from_distance_maps(kps.to_distance_maps(), threshold=2.3",
            "from_distance_maps(kps.to_distance_maps(True), True, threshold=0.3",
            "from_distance_maps(kps.to_distance_maps()",
        )
    ],
    *each("box", "x1_int; y1_int; x2_int; y2_int; center_x; center_y; area; contains(kp); contains((30, 20))"),
    *each("box", "extend(1, 2, 3, 4, 5); extend_(top=2); intersection(box2, 'no'); union(box2); iou(box2)"),
    *each("box", "compute_out_of_image_area(shape); clip_out_of_image(shape); cut_out_of_image(image); to_polygon()"),
    *each("box", "clip_out_of_image_(image).is_fully_within_image(image); copy(x1=70); extract_from_image(image)"),
    *each("box", "extract_from_image(image[..., 0], prevent_zero_size=False); draw_on_image(image, thickness=3)"),
    *each("box", "draw_box_on_image(image, alpha=0.3, size=3); draw_label_on_image(image, height=12, size_text=9)"),
    *each("box", "draw_label_on_image(image, color_text=(9, 99, 200), color_bg=(90, 0, 0), size=3)"),
    *each("BoundingBox(*inner.ravel())", "extract_from_image(image, pad=False); extract_from_image(image, pad_max=0)"),
    *each("BoundingBox(50,30,70,45)", "extract_from_image(image, pad=False); extract_from_image(image, pad_max=7)"),
    *each("BoundingBox", "from_point_soup(xy); from_point_soup(xy.ravel())"),
    *each("boxes", "to_xyxy_array(); to_xyxy_array(np.int32); to_polygons_on_image(); cut_out_of_image()"),
    *each("boxes", "fill_from_xyxy_array_(np.resize(xy, (4, 4))); clip_out_of_image().remove_out_of_image(1, 1)"),
    *each("BoundingBoxesOnImage", "from_xyxy_array(xy[:8].reshape(-1, 2, 2), shape); from_xyxy_array([], shape)"),
    *each("BoundingBoxesOnImage", "from_point_soups(xy.reshape(3, 6), shape)"),
    *each("poly Polygon(tangle)", "area; is_valid; find_closest_point_index(3, 4, True)"),
    *each("poly Polygon(tangle)", "extract_from_image(np.tile(image, (3, 3, 1)))"),
    *each("poly", "compute_out_of_image_area(shape); change_first_point_by_index(2); to_line_string()"),
    *each("poly", "change_first_point_by_coords(3, 4, None); change_first_point_by_coords(3, 4, 0.1, False)"),
    *each("poly", "to_line_string(False); subdivide_(1); to_shapely_polygon(); to_shapely_line_string()"),
    *each("poly", "to_shapely_line_string(True, 2); exterior_almost_equals(poly.subdivide(2).exterior[::-1])"),
    *each("Polygon(tangle)", "draw_on_image(image, alpha_face=1, alpha_lines=0, alpha_points=0)"),
    *each("Polygon(xy[[0,1,2,1,3,4]])", "draw_on_image(image, alpha_face=1, alpha_lines=0, alpha_points=0)"),
    *each("polys", "subdivide(2); subdivide_(1)"),
    "sorted((round(p.area, 1), p.label) for p in polys.clip_out_of_image())",
    "[Polygon(xy[[0, 1, 2, 0]]), Polygon(kps.keypoints), Polygon([]), Polygon([(1, 2)]).subdivide(2)]",
    "Polygon.from_shapely(poly.to_shapely_polygon(), 'x')",
    "MultiPolygon.from_shapely(shapely.MultiPolygon([p.to_shapely_polygon() for p in polys]), 'x')",
    "MultiPolygon.from_shapely(shapely.GeometryCollection([poly.to_shapely_polygon()]))",
    "recover_psois_(polys.shift(1), polys, _ConcavePolygonRecoverer(), 0)",
    *each("line lines[2] lines[4]", "length; compute_neighbour_distances(); get_pointwise_inside_image_mask(shape)"),
    *each("line lines[2] lines[4]", "compute_pointwise_distances(line2); compute_distance(kp); contains((1, 2))"),
    *each("line lines[2] lines[4]", "clip_out_of_image(shape); concatenate(xy); to_polygon(); to_bounding_box()"),
    *each("line lines[2] lines[4]", "extract_from_image(image); extract_from_image(image, 3, antialiased=False)"),
    *each("line lines[2] lines[4]", "find_intersections_with(line2); coords_almost_equals(lines[4])"),
    *each("line", "find_intersections_with([lines[3], line2]); find_intersections_with(LineString(line[:2]))"),
    *each("line", "find_intersections_with([(0, 20), (60, 20)]); compute_distance(lines[4], 'none')"),
    *each("line", "draw_mask((40, 60), 2, 5); draw_heatmap_array((40, 60, 1), size_points=3)"),
    *each("line", "draw_lines_heatmap_array((40, 60, 1), size=4); draw_points_heatmap_array((40, 60), 0.5, 3)"),
    *each("line", "draw_lines_on_image(shape[:2], 99); draw_lines_on_image(image, 77, size=1, antialiased=False)"),
    *each("line", "draw_points_on_image(image, alpha=0.4); to_heatmap((40, 60)); to_segmentation_map((40, 60), 3)"),
    *each("lines", "to_xy_arrays(); to_xy_arrays(np.uint8); from_xy_arrays([xy, xy[:2].tolist()], shape)"),
    "compute_geometric_median(xy.astype(float), 1e-7)",
    "compute_geometric_median(X=np.array([[0.0, 0], [0, 0], [4, 0], [-4, 0]]))",
    "copy_augmentables([kps, xy]), deepcopy_fast((1, [box, 'a'], None)), normalize_shape(image)",
    "project_coords(xy, shape, (7, 9)), project_coords([(1, 2)], shape, (7, 9)), project_coords_(xy, image, (4, 4))",
    "interpolate_point_pair(*inner, 3), interpolate_points(xy, 2), interpolate_points(xy, 1, False)",
    "interpolate_points_by_max_distance(xy, 7.3), interpolate_points_by_max_distance(xy, 4.1, False)",
]
# Blends can round the other way.
WITHIN_ONE_LEVEL = each("boxes polys lines", "draw_on_image(image, color=(255, 9, 99), alpha=0.37, size=2)")


@pytest.mark.parametrize("call", SAME + WITHIN_ONE_LEVEL)
def test_a_call_gives_what_imgaug_gives(call):
    for seed in range(SEEDS):
        expected = plain(eval(call, scene(THEIRS, seed)))
        for packed in (False, True):
            assert_same(plain(eval(call, scene(OURS, seed, packed))), expected, 1 if call in WITHIN_ONE_LEVEL else 2e-3)


# A coarse grid makes edges touch, overlap and run along the border of the 8 x 6 image.
ON_GRID = st.tuples(st.integers(-3, 11), st.integers(-3, 9))
ANYWHERE = st.tuples(*[st.integers(-4000, 12000).map(lambda n: float(np.float32(n / 1000)))] * 2)
RINGS = st.lists(ON_GRID, min_size=3, max_size=9) | st.lists(ON_GRID | ANYWHERE, min_size=3, max_size=14)
FRAME = shapely.box(0, 0, 8, 6)


def as_shapely(polygon):
    return shapely.Polygon(np.resize(polygon.exterior, (max(len(polygon.exterior), 3), 2)))


def enclosed(polygon):
    """By the even-odd rule: the symmetric difference of a fan of triangles."""
    points, region = polygon.exterior, shapely.Polygon()
    for index in range(1, len(points) - 1):
        if (triangle := shapely.Polygon(points[[0, index, index + 1]])).area:
            parts = shapely.get_parts(region.symmetric_difference(triangle, grid_size=1e-9))
            region = shapely.MultiPolygon([part for part in parts if part.area])
    return region


@given(RINGS)
def test_validity_and_area_are_shapelys(points):
    polygon = Polygon(points)
    assert polygon.is_valid == as_shapely(polygon).is_valid
    assert polygon.area == pytest.approx(as_shapely(polygon).area, abs=1e-9)


@given(RINGS)
@example([(-2, -2), (10, -2), (10, 9), (-2, 9)])
@example([(1, -2), (7, -2), (7, 3), (5, 3), (5, 0), (3, 0), (3, 3), (1, 3)])
def test_clipping_keeps_exactly_what_is_enclosed_and_in_the_image(points):
    polygon = Polygon(points)
    pieces, whole = polygon.clip_out_of_image((6, 8)), enclosed(polygon)
    expected = whole.intersection(FRAME)
    regions = [enclosed(piece) for piece in pieces]
    assert sum(region.area for region in regions) == pytest.approx(expected.area, abs=1e-4)
    assert sum(region.intersection(expected).area for region in regions) == pytest.approx(expected.area, abs=1e-4)
    assert all(((piece.exterior >= 0) & (piece.exterior <= (8, 6))).all() for piece in pieces)
    assert polygon.compute_out_of_image_area((6, 8)) == pytest.approx(whole.area - expected.area, abs=1e-4)
    if polygon.is_valid:
        parts = [part for part in shapely.get_parts(as_shapely(polygon).intersection(FRAME)) if part.area > 1e-5]
        assert [as_shapely(piece).is_valid for piece in pieces if piece.area > 1e-5] == [True] * len(parts)


@given(RINGS, st.sampled_from([1, 300]))
@example([(1, 0), (0, -1), (0, 0), (1, 0), (0, -1), (0, 1), (0, 0)], 1)
def test_a_recovered_polygon_is_valid_and_near(points, scale):
    points = np.float32(points) * scale
    recovered = _ConcavePolygonRecoverer().recover_from(points, Polygon([], "label"))
    assert (as_shapely(recovered).is_valid, recovered.label) == (True, "label")
    outline = shapely.LineString([*points, points[0]])
    assert shapely.hausdorff_distance(as_shapely(recovered).exterior, outline, densify=0.1) < 0.25 * scale


@given(RINGS, RINGS)
def test_lines_are_clipped_and_measured_as_by_shapely(points, others):
    line, edges = LineString(points), shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
    shown = shapely.length(shapely.intersection(edges, shapely.box(0, 0, 7.999, 5.999))).sum()
    assert sum(run.length for run in line.clip_out_of_image((6, 8))) == pytest.approx(shown, abs=0.02 * len(points))
    expected = shapely.distance(shapely.points(points), shapely.LineString(others))
    np.testing.assert_allclose(line.compute_pointwise_distances(LineString(others)), expected, atol=1e-9)
