"""Closed paths through any number of points. They have no holes."""

import importlib
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables import _paint, _plane, _raster, _rings
from stoker.imgaug.augmentables._coordinates import Coordinates, points_of, shape_of, size_of
from stoker.imgaug.augmentables._copying import blank_like, same_label
from stoker.imgaug.augmentables._on_image import Conversions, OnImage
from stoker.imgaug.augmentables._paths import Path, PathsOnImage
from stoker.imgaug.augmentables._untangle import untangle
from stoker.imgaug.augmentables.bbs import BoundingBox
from stoker.imgaug.augmentables.kps import Points
from stoker.imgaug.augmentables.lines import LineString
from stoker.imgaug.basics.arrays import checked_image, checked_number
from stoker.imgaug.basics.deprecation import deprecated
from stoker.imgaug.basics.types import Array, Colour, ShapeLike
from stoker.imgaug.random.streams import Seed

__all__ = ["MultiPolygon", "Polygon", "PolygonsOnImage", "recover_psois_"]


class Polygon(Path):
    """`exterior` is (n, 2); a last point that repeats the first is dropped. `label` may be any object.

    In a list, a point may have a third value, which is dropped too.
    """

    _POINTS = "exterior"

    def __init__(self, exterior: Points, label: str | None = None) -> None:
        self.exterior = _ring_of(exterior)
        self.label = label

    @property
    def coords(self) -> Coordinates:
        return self.exterior

    @property
    def is_valid(self) -> bool:
        """Whether it encloses something, and neither crosses nor touches itself."""
        return _rings.is_simple(self._points)

    @property
    def area(self) -> float:
        """Lobes that wind in opposite ways cancel, if the polygon crosses itself."""
        return abs(_rings.signed_area(_plane.finite(self._points)))

    def find_closest_point_index(self, x: float, y: float, return_distance: bool = False) -> Any:
        distances = np.hypot(*(self._points - np.array([x, y], np.float64)).T)
        if np.isnan(distances).all():
            raise ArgumentError(f"{self!r:.200} has no point that is closest to ({x}, {y})")
        index = int(np.nanargmin(distances))
        return (index, float(distances[index])) if return_distance else index

    def compute_out_of_image_area(self, image: ShapeLike) -> float:
        if self.is_fully_within_image(image):
            return 0.0
        shown = sum(_rings.enclosed_area(piece._points) for piece in self.clip_out_of_image(image))
        return max(_rings.enclosed_area(_plane.finite(self._points)) - shown, 0.0)

    def compute_out_of_image_fraction(self, image: ShapeLike) -> float:
        """The share of the area that lies outside, or of the outline if there is no area."""
        if self.is_fully_within_image(image):
            return 0.0
        area = _rings.enclosed_area(_plane.finite(self._points))
        if area == 0:
            return self.to_line_string().compute_out_of_image_fraction(image)
        return self.compute_out_of_image_area(image) / area

    def is_fully_within_image(self, image: ShapeLike) -> bool:
        return bool(_plane.inside(self._points, size_of(image)).all() and len(self._points))

    def is_partly_within_image(self, image: ShapeLike) -> bool:
        return bool(self.to_line_string().is_partly_within_image(image) or self.clip_out_of_image(image))

    def is_out_of_image(self, image: ShapeLike, fully: bool = True, partly: bool = False) -> bool:
        """`fully` and `partly` say which ways of being outside count."""
        if self.is_fully_within_image(image):
            return False
        return partly if self.is_partly_within_image(image) else fully

    def clip_out_of_image(self, image: ShapeLike) -> list[Self]:
        """The pieces inside the image. Each winds as this does, and starts nearest to one of this one's points."""
        size, ring = size_of(image), _plane.finite(self._points)
        if not len(ring) or 0 in size:
            return []
        if _rings.is_flat(ring):
            runs = _plane.clip(ring, size)
            return [self._through(np.concatenate(runs))] if runs else []
        if (ring >= 0).all() and (ring <= size).all():
            return [self._through(ring)]
        pieces = _rings.clip(ring, (0, 0), size)
        return [self._through(np.roll(piece, -_nearest_corner(piece, ring), axis=0)) for piece in pieces]

    @deprecated("Polygon.clip_out_of_image()")
    def cut_out_of_image(self, image: Array) -> Any:
        return self.clip_out_of_image(image)

    def draw_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        color_face: Colour | None = None,
        color_lines: Colour | None = None,
        color_points: Colour | None = None,
        alpha: float = 1.0,
        alpha_face: float | None = None,
        alpha_lines: float | None = None,
        alpha_points: float | None = None,
        size: int = 1,
        size_lines: int | None = None,
        size_points: int | None = None,
        raise_if_out_of_image: bool = False,
    ) -> Array:
        """By default the face is half as opaque, lines and points are half as bright, and points thrice as thick."""
        image, dark = _paint.canvas(image, True), _paint.colour_values(color) / 2
        alpha, size = _paint.share(alpha), _paint.thickness(size)
        if raise_if_out_of_image:
            self._check_shown(image)
        _paint.path(
            image,
            self.to_line_string().coords,
            _paint.ink(dark if color_lines is None else color_lines, image),
            _paint.share(alpha if alpha_lines is None else alpha_lines),
            _paint.thickness(size if size_lines is None else size_lines),
            antialiased=True,
            face=(
                _paint.ink(color if color_face is None else color_face, image),
                _paint.opacity(alpha / 2 if alpha_face is None else alpha_face),
            ),
        )
        return self.to_line_string(closed=False).draw_points_on_image(
            image,
            dark if color_points is None else color_points,
            alpha if alpha_points is None else alpha_points,
            3 * size if size_points is None else size_points,
            False,
            raise_if_out_of_image,
        )

    def extract_from_image(self, image: Array) -> Array:
        """The pixels in the polygon, on black, cut to the box around it."""
        ring = _plane.finite(self._points)
        if len(ring) < 3:
            raise ArgumentError(f"extracting pixels takes a polygon of 3 or more points, not {len(ring)}")
        box = self.to_bounding_box()
        cut = box.extract_from_image(checked_image(image, "image"))
        cut[~_raster.face_mask(np.rint(ring, dtype=np.float64) - box._pixels(image)[:2], cut.shape)] = 0
        return cut

    def change_first_point_by_coords(
        self, x: float, y: float, max_distance: float | None = 1e-4, raise_if_too_far_away: bool = True
    ) -> Self:
        """The same polygon, starting at its point nearest to (x, y)."""
        index, distance = self.find_closest_point_index(x, y, return_distance=True)
        if max_distance is not None and distance > max_distance:
            if raise_if_too_far_away:
                raise ArgumentError(f"the point nearest to ({x}, {y}) is {distance:.4f} away, over {max_distance}")
            index = 0
        return self.change_first_point_by_index(index)

    def change_first_point_by_index(self, point_idx: int) -> Self:
        return self._through(np.roll(self._points, -whole_number(point_idx, "point_idx", 0, len(self._points) - 1), 0))

    def subdivide_(self, points_per_edge: int) -> Self:
        outline = self.to_line_string().subdivide(points_per_edge).coords
        self.exterior = outline[:-1] if len(outline) > 1 else outline
        return self

    def subdivide(self, points_per_edge: int) -> Self:
        """The same polygon with `points_per_edge` more points on each edge."""
        return self.deepcopy().subdivide_(points_per_edge)

    def to_bounding_box(self) -> BoundingBox:
        if (box := self._bounds()) is None:
            raise ArgumentError(f"{self!r:.200} has no finite points, so it has no bounding box")
        return box

    def to_line_string(self, closed: bool = True) -> LineString:
        """With `closed`, the line returns to its first point."""
        points = self._points
        return LineString(np.concatenate([points, points[:1]]) if closed and len(points) > 1 else points, self.label)

    def to_shapely_polygon(self) -> Any:
        if len(self._points) in (1, 2):
            raise ArgumentError(f"a shapely polygon takes 3 or more points, not {len(self._points)}")
        return _shapely().Polygon(self._points.tolist())

    def to_shapely_line_string(self, closed: bool = False, interpolate: int = 0) -> Any:
        """`interpolate` adds points on each edge, the one back to the start included."""
        if len(self._points) < 2:
            raise ArgumentError(f"a shapely line string takes 2 or more points, not {len(self._points)}")
        return _shapely().LineString(self.subdivide(interpolate).to_line_string(closed).coords.tolist())

    @staticmethod
    def from_shapely(polygon_shapely: Any, label: str | None = None) -> "Polygon":
        """Leaves out the holes."""
        if not isinstance(polygon_shapely, _shapely().Polygon):
            raise ArgumentTypeError(f"polygon_shapely must be a shapely Polygon, not {type(polygon_shapely).__name__}")
        return Polygon([] if polygon_shapely.is_empty else [at[:2] for at in polygon_shapely.exterior.coords], label)

    def exterior_almost_equals(self, other: Any, max_distance: float = 1e-4, points_per_edge: int = 8) -> bool:
        """Whether each outline stays near the other, wherever they start and whichever way they wind."""
        outline = (other if isinstance(other, Polygon) else Polygon(other)).to_line_string()
        return self.to_line_string().coords_almost_equals(outline, max_distance, points_per_edge)

    def coords_almost_equals(self, other: Any, max_distance: float = 1e-4, points_per_edge: int = 8) -> bool:
        return self.exterior_almost_equals(other, max_distance, points_per_edge)

    def almost_equals(self, other: "Polygon", max_distance: float = 1e-4, points_per_edge: int = 8) -> bool:
        if not isinstance(other, Polygon):
            raise ArgumentTypeError(f"other must be a Polygon, not {type(other).__name__}")
        return same_label(self.label, other.label) and self.coords_almost_equals(other, max_distance, points_per_edge)

    def copy(self, exterior: Points | None = None, label: str | None = None) -> Self:
        return self.deepcopy(exterior=exterior, label=label)

    def deepcopy(self, exterior: Points | None = None, label: str | None = None) -> Self:
        """Shares the label, as in imgaug."""
        made = object.__new__(type(self)) if type(self) is Polygon else blank_like(self, ("exterior", "label"))
        made.exterior = self._points.copy() if exterior is None else _ring_of(exterior)
        made.label = self.label if label is None else label
        return made

    def __repr__(self) -> str:
        points = ", ".join(f"(x={x:.3f}, y={y:.3f})" for x, y in self._points.tolist())
        return f"Polygon([{points}] ({len(self._points)} points), label={self.label})"


class PolygonsOnImage(PathsOnImage[Polygon]):
    """The polygons of one image, whose shape is `shape`."""

    _ITEM = Polygon
    _NAME = "polygons"

    def __init__(self, polygons: Iterable[Polygon], shape: ShapeLike) -> None:
        self._items = self._listed(polygons)
        self.shape = shape_of(shape)

    polygons = OnImage.items

    @staticmethod
    def _make(array: Coordinates, tags: Any) -> list[Polygon]:
        rings = PathsOnImage._split(array, [count for count, _ in tags])
        return [Polygon._of(points, label) for points, (_, label) in zip(rings, tags, strict=True)]

    def remove_out_of_image(self, fully: bool = True, partly: bool = False) -> Self:
        """Copies of the polygons that stay, as in imgaug."""
        return self.deepcopy().remove_out_of_image_(fully, partly)

    def subdivide_(self, points_per_edge: int) -> Self:
        self.items[:] = [polygon.subdivide_(points_per_edge) for polygon in self._checked(self.items)]
        return self

    def subdivide(self, points_per_edge: int) -> Self:
        return self.deepcopy().subdivide_(points_per_edge)

    def draw_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        color_face: Colour | None = None,
        color_lines: Colour | None = None,
        color_points: Colour | None = None,
        alpha: float = 1.0,
        alpha_face: float | None = None,
        alpha_lines: float | None = None,
        alpha_points: float | None = None,
        size: int = 1,
        size_lines: int | None = None,
        size_points: int | None = None,
        raise_if_out_of_image: bool = False,
    ) -> Array:
        return self._draw_each(
            _paint.canvas(image, True),
            color=color,
            color_face=color_face,
            color_lines=color_lines,
            color_points=color_points,
            alpha=alpha,
            alpha_face=alpha_face,
            alpha_lines=alpha_lines,
            alpha_points=alpha_points,
            size=size,
            size_lines=size_lines,
            size_points=size_points,
            raise_if_out_of_image=raise_if_out_of_image,
        )

    def copy(self, polygons: Iterable[Polygon] | None = None, shape: ShapeLike | None = None) -> Self:
        """A new list of the same polygons."""
        return self._copy(polygons, shape, False)

    def deepcopy(self, polygons: Iterable[Polygon] | None = None, shape: ShapeLike | None = None) -> Self:
        return self._copy(polygons, shape, True)


class MultiPolygon:
    """Several polygons that belong together."""

    def __init__(self, geoms: Iterable[Polygon]) -> None:
        self.geoms = PolygonsOnImage._checked(PolygonsOnImage._listed(geoms))

    @staticmethod
    def from_shapely(geometry: Any, label: str | None = None) -> "MultiPolygon":
        """Converts a shapely polygon, or a collection of them."""
        several = isinstance(geometry, _shapely().MultiPolygon | _shapely().GeometryCollection)
        return MultiPolygon([Polygon.from_shapely(part, label) for part in (geometry.geoms if several else [geometry])])


class _ConcavePolygonRecoverer:
    """Makes a polygon valid again after a warp has folded it. Programs import it, although its name is private.

    Points move by `noise_strength`, or by more if that does not part them. A crossing opens by `oversampling` of the
    edges around it. The other two tolerances are accepted and not needed, since the geometry is exact.
    """

    def __init__(
        self,
        threshold_duplicate_points: float = 1e-4,
        noise_strength: float = 1e-4,
        oversampling: float | None = 0.01,
        max_segment_difference: float = 1e-4,
    ) -> None:
        self.threshold_duplicate_points = threshold_duplicate_points
        self.noise_strength = noise_strength
        self.oversampling = oversampling
        self.max_segment_difference = max_segment_difference

    def recover_from(self, new_exterior: Points, old_polygon: Polygon, random_state: Seed = 0) -> Polygon:
        """A valid copy of `old_polygon` through `new_exterior`, or near it. Only a seed's number varies the noise."""
        if not isinstance(old_polygon, Polygon):
            raise ArgumentTypeError(f"old_polygon must be a Polygon, not {type(old_polygon).__name__}")
        ring = _plane.finite(_ring_of(new_exterior))
        if not len(ring):
            raise ArgumentError("new_exterior must have at least one finite point")
        if not _rings.is_simple(ring):
            random = np.random.default_rng(abs(random_state) if isinstance(random_state, int | np.integer) else 0)
            neck = min(max(checked_number(self.oversampling or 0, "oversampling"), 0), 0.4)
            ring = untangle(ring, checked_number(self.noise_strength, "noise_strength"), neck, random)
        return old_polygon._through(ring)


def recover_psois_(psois: Any, psois_orig: Any, recoverer: Any, random_state: Seed) -> Any:
    """Makes the polygons of one image, or of a list of images, valid in place. Skips those of under three points."""
    moved, originals = (psois, psois_orig) if isinstance(psois, list) else ([psois], [psois_orig])
    if list(map(len, moved)) != list(map(len, originals)):
        raise ArgumentError("psois and psois_orig must have the same number of polygons on each image")
    for polygons, before in zip(moved, originals, strict=True):
        for polygon, original in zip(polygons, before, strict=True):
            if len(_plane.finite(polygon._points)) >= 3:
                polygon.exterior = recoverer.recover_from(polygon.exterior, original, random_state).exterior
    return psois


def _ring_of(exterior: Points) -> Coordinates:
    if isinstance(exterior, list):
        exterior = [at[:2] if isinstance(at, tuple | list | np.ndarray) and len(at) == 3 else at for at in exterior]
    ring = points_of(exterior, "exterior")
    if len(ring) > 1:
        ends = zip(ring[0].tolist(), ring[-1].tolist(), strict=True)
        if all(abs(first - last) <= 1e-8 + 1e-5 * abs(last) < np.inf for first, last in ends):
            return ring[:-1]
    return ring


def _nearest_corner(piece: Coordinates, ring: Coordinates) -> int:
    """The point of `piece` that is nearest to any of `ring`; of equally near ones, that to the earliest."""
    corners = piece.astype(np.float64)
    for corner in ring[(ring >= piece.min(axis=0)).all(axis=1) & (ring <= piece.max(axis=0)).all(axis=1)]:
        if (same := (piece == corner).all(axis=1)).any():
            return int(same.argmax())
    return int(np.linalg.norm(ring[:, None] - corners, axis=2).argmin()) % len(piece)


def _shapely() -> Any:
    try:
        return importlib.import_module("shapely.geometry")
    except ImportError as error:
        raise ImportError("converting to and from shapely's classes needs shapely: pip install shapely") from error


Conversions.polygon, Conversions.polygons_on_image = Polygon, PolygonsOnImage
