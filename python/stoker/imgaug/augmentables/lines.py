"""Open paths through any number of points."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables import _exact, _paint, _plane
from stoker.imgaug.augmentables._coordinates import Coordinates, cast, point_of, points_of, shape_of, size_of
from stoker.imgaug.augmentables._copying import blank_like, copy_label, same_label
from stoker.imgaug.augmentables._on_image import Conversions, OnImage
from stoker.imgaug.augmentables._paths import Path, PathsOnImage
from stoker.imgaug.augmentables.bbs import BoundingBox
from stoker.imgaug.augmentables.heatmaps import HeatmapsOnImage
from stoker.imgaug.augmentables.kps import Keypoint, KeypointsOnImage, Points
from stoker.imgaug.augmentables.segmaps import SegmentationMapsOnImage
from stoker.imgaug.basics.arrays import checked_image
from stoker.imgaug.basics.types import Array, Colour, ShapeLike

if TYPE_CHECKING:
    from stoker.imgaug.augmentables.polys import Polygon

__all__ = ["LineString", "LineStringsOnImage"]


class LineString(Path):
    """`coords` is (n, 2), and `label` may be any object."""

    _POINTS = "coords"

    def __init__(self, coords: Points, label: str | None = None) -> None:
        self.coords: Coordinates = points_of(coords, "coords")
        self.label = label

    @property
    def length(self) -> float:
        return float(np.nansum(self.compute_neighbour_distances()))

    def compute_neighbour_distances(self) -> NDArray[np.float32]:
        """The length of each edge."""
        return np.asarray(np.hypot(np.diff(self.xx), np.diff(self.yy)))

    def compute_pointwise_distances(self, other: Any, default: Any = None) -> Any:
        """From each point to a keypoint, (x, y) or line string; `default` if that has no points."""
        path = _path_of(other)
        return _plane.distances(self._points, path).tolist() if len(path) else default

    def compute_distance(self, other: Any, default: Any = None) -> Any:
        """The least of `compute_pointwise_distances`: measured from this line's points, not from its edges."""
        distances = self.compute_pointwise_distances(other, default=[])
        return float(np.fmin.reduce(distances)) if distances else default

    def contains(self, other: Any, max_distance: float = 1e-4) -> bool:
        """Whether a keypoint or (x, y) lies on the line."""
        ours, theirs = self._points, _path_of(other)
        if not (len(ours) and len(theirs)):
            return False
        gaps = np.concatenate([_plane.distances(theirs, ours), _plane.distances(ours, theirs)])
        return bool((gaps < max_distance).any())

    def find_intersections_with(self, other: Any) -> list[list[tuple[float, float]]]:
        """For each edge, where it meets a point, a line or a list of line strings, in order along the edge."""
        several = isinstance(other, list) and all(isinstance(part, LineString) for part in other)
        paths = [self._points, *map(_path_of, other if several else [other])]
        # A lone point is an edge with no length.
        paths[1:] = [path.repeat(2, axis=0) if len(path) == 1 else path for path in paths[1:]]
        rows = np.concatenate([np.hstack([path[:-1], path[1:]]) for path in paths])
        seen, count = np.flatnonzero(np.isfinite(rows).all(axis=1)).tolist(), len(paths[0][1:])
        (ends,), scale = _exact.to_integers(rows[seen])
        edges = list(zip(ends[::2], ends[1::2], strict=True))
        hits: list[set[_exact.Point]] = [set() for _ in range(count)]
        for first, second, points in _exact.meetings(edges):
            if seen[first] < count <= seen[second]:
                hits[seen[first]] |= points
        backwards = (end < start for start, end in pairwise(paths[0].tolist()))
        return [_exact.to_floats(sorted(on, reverse=back), scale) for on, back in zip(hits, backwards, strict=True)]

    def get_pointwise_inside_image_mask(self, image: ShapeLike) -> NDArray[np.bool_]:
        return _plane.inside(self._points, size_of(image))

    def compute_out_of_image_fraction(self, image: ShapeLike) -> float:
        """The share of the length that lies outside."""
        if self.length == 0:
            return float(len(self._points) > 0 and not self.is_partly_within_image(image))
        return max(1 - sum(piece.length for piece in self.clip_out_of_image(image)) / self.length, 0.0)

    def is_fully_within_image(self, image: ShapeLike, default: bool = False) -> bool:
        """`default` is the answer for a line with no points."""
        return bool(self.get_pointwise_inside_image_mask(image).all()) if len(self._points) else default

    def is_partly_within_image(self, image: ShapeLike, default: bool = False) -> bool:
        if not len(self._points):
            return default
        return bool(self.get_pointwise_inside_image_mask(image).any() or _plane.clip(self._points, size_of(image)))

    def is_out_of_image(self, image: ShapeLike, fully: bool = True, partly: bool = False, default: bool = True) -> bool:
        """`fully` and `partly` say which ways of being outside count."""
        if not len(self._points):
            return default
        if self.is_fully_within_image(image):
            return False
        return partly if self.is_partly_within_image(image) else fully

    def clip_out_of_image(self, image: ShapeLike) -> list[Self]:
        """One line string for each run inside the image."""
        return [self._through(run) for run in _plane.clip(self._points, size_of(image))]

    def draw_lines_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        alpha: float = 1.0,
        size: int = 3,
        antialiased: bool = True,
        raise_if_out_of_image: bool = False,
    ) -> Array:
        """Draws on a copy of the image, or on a black one if given a shape."""
        image = np.zeros(shape_of(image), np.uint8) if isinstance(image, tuple) else _paint.canvas(image, True)
        if raise_if_out_of_image and len(self._points) > 1:
            self._check_shown(image)
        style = _paint.ink(color, image), _paint.share(alpha), _paint.thickness(size)
        _paint.path(image, self._points, *style, antialiased)
        return np.asarray(image)

    def draw_points_on_image(
        self,
        image: Array,
        color: Colour = (0, 128, 0),
        alpha: float = 1.0,
        size: int = 3,
        copy: bool = True,
        raise_if_out_of_image: bool = False,
    ) -> Array:
        points = KeypointsOnImage(self.to_keypoints(), checked_image(image, "image").shape)
        return points.draw_on_image(image, color, alpha, size, copy, raise_if_out_of_image)

    def draw_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        color_lines: Colour | None = None,
        color_points: Colour | None = None,
        alpha: float = 1.0,
        alpha_lines: float | None = None,
        alpha_points: float | None = None,
        size: int = 1,
        size_lines: int | None = None,
        size_points: int | None = None,
        antialiased: bool = True,
        raise_if_out_of_image: bool = False,
    ) -> Array:
        """Draws lines and points. By default the points are half as bright and three times as thick."""
        image = self.draw_lines_on_image(
            image,
            color if color_lines is None else color_lines,
            alpha if alpha_lines is None else alpha_lines,
            size if size_lines is None else size_lines,
            antialiased,
            raise_if_out_of_image,
        )
        if color_points is None:
            color_points = _paint.colour_values(color) / 2
        return self.draw_points_on_image(
            image,
            cast(np.trunc(_paint.colour_values(color_points)), np.uint8) if image.dtype == np.uint8 else color_points,
            alpha if alpha_points is None else alpha_points,
            3 * _paint.thickness(size) if size_points is None else size_points,
            False,
            raise_if_out_of_image,
        )

    def draw_lines_heatmap_array(
        self,
        image_shape: ShapeLike,
        alpha: float = 1.0,
        size: int = 1,
        antialiased: bool = True,
        raise_if_out_of_image: bool = False,
    ) -> NDArray[np.float32]:
        levels = self.draw_lines_on_image(_black(image_shape), 255, alpha, size, antialiased, raise_if_out_of_image)
        return levels.astype(np.float32) / np.float32(255)

    def draw_points_heatmap_array(
        self, image_shape: ShapeLike, alpha: float = 1.0, size: int = 1, raise_if_out_of_image: bool = False
    ) -> NDArray[np.float32]:
        levels = self.draw_points_on_image(_black(image_shape), 255, alpha, size, False, raise_if_out_of_image)
        return levels.astype(np.float32) / np.float32(255)

    def draw_heatmap_array(
        self,
        image_shape: ShapeLike,
        alpha_lines: float = 1.0,
        alpha_points: float = 1.0,
        size_lines: int = 1,
        size_points: int = 0,
        antialiased: bool = True,
        raise_if_out_of_image: bool = False,
    ) -> NDArray[np.float32]:
        """Lines and points, from 0 to 1."""
        lines = self.draw_lines_heatmap_array(image_shape, alpha_lines, size_lines, antialiased, raise_if_out_of_image)
        if size_points <= 0:
            return lines
        points = self.draw_points_heatmap_array(lines.shape[:2], alpha_points, size_points, raise_if_out_of_image)
        return np.maximum(lines.reshape(points.shape), points)

    def draw_mask(
        self, image_shape: ShapeLike, size_lines: int = 1, size_points: int = 0, raise_if_out_of_image: bool = False
    ) -> NDArray[np.bool_]:
        return self.draw_heatmap_array(image_shape, 1, 1, size_lines, size_points, False, raise_if_out_of_image) > 0.5

    def to_heatmap(
        self,
        image_shape: ShapeLike,
        size_lines: int = 1,
        size_points: int = 0,
        antialiased: bool = True,
        raise_if_out_of_image: bool = False,
    ) -> HeatmapsOnImage:
        heat = self.draw_heatmap_array(image_shape, 1, 1, size_lines, size_points, antialiased, raise_if_out_of_image)
        return HeatmapsOnImage(heat, shape=shape_of(image_shape))

    def to_segmentation_map(
        self, image_shape: ShapeLike, size_lines: int = 1, size_points: int = 0, raise_if_out_of_image: bool = False
    ) -> SegmentationMapsOnImage:
        mask = self.draw_mask(image_shape, size_lines, size_points, raise_if_out_of_image)
        return SegmentationMapsOnImage(mask, shape=shape_of(image_shape))

    def extract_from_image(
        self,
        image: Array,
        size: int = 1,
        pad: bool = True,
        pad_max: int | None = None,
        antialiased: bool = True,
        prevent_zero_size: bool = True,
    ) -> Array:
        """The pixels under the line, on black, cut to the box around it."""
        checked_image(image, "image")
        pixels = np.rint(_plane.finite(self._points))
        if not len(pixels) or size <= 0:
            return np.zeros((int(prevent_zero_size),) * 2 + image.shape[2:], image.dtype)
        box = BoundingBox.from_point_soup(pixels).extend_((size - 1) / 2, right=1, bottom=1)
        cut = box.extract_from_image(image, pad, pad_max, prevent_zero_size)
        if len(self._points) == 1:
            return cut
        heat = self.draw_lines_heatmap_array(image.shape[:2], 1, size, antialiased)
        heat = box.extract_from_image(heat, pad, pad_max, prevent_zero_size)
        return cast(cut * (heat[..., None] if cut.ndim == 3 else heat), image.dtype)

    def concatenate(self, other: Any) -> Self:
        """This line, continued through the points of `other`."""
        return self._through(np.concatenate([self._points, _path_of(other)]))

    def subdivide(self, points_per_edge: int) -> Self:
        """The same line with `points_per_edge` more points on each edge."""
        return self._through(_plane.subdivide(self._points, whole_number(points_per_edge, "points_per_edge")))

    def to_bounding_box(self) -> BoundingBox | None:
        return self._bounds()

    def to_polygon(self) -> "Polygon":
        return Conversions.polygon(self._points, self.label)

    def coords_almost_equals(self, other: Any, max_distance: float = 1e-4, points_per_edge: int = 8) -> bool:
        """Whether each line stays near the other, tried at its points and at `points_per_edge` more on each edge."""
        count = whole_number(points_per_edge, "points_per_edge")
        ours, theirs = _plane.finite(self._points), _plane.finite(_path_of(other).astype(np.float32))
        if not (len(ours) and len(theirs)):
            return len(ours) == len(theirs)
        pairs = (ours, theirs), (theirs, ours)
        return all(_plane.distances(_plane.subdivide(a, count), b).max() < max_distance for a, b in pairs)

    def almost_equals(self, other: "LineString", max_distance: float = 1e-4, points_per_edge: int = 8) -> bool:
        if not isinstance(other, LineString):
            raise ArgumentTypeError(f"other must be a LineString, not {type(other).__name__}")
        return same_label(self.label, other.label) and self.coords_almost_equals(other, max_distance, points_per_edge)

    def copy(self, coords: Points | None = None, label: str | None = None) -> Self:
        """Shares the points and the label."""
        return self._with(self._points if coords is None else points_of(coords, "coords"), label, deep=False)

    def deepcopy(self, coords: Points | None = None, label: str | None = None) -> Self:
        return self._with(points_of(self.coords if coords is None else coords, "coords"), label, deep=True)

    def _with(self, coords: Coordinates, label: str | None, deep: bool) -> Self:
        made = object.__new__(type(self)) if type(self) is LineString else blank_like(self, ("coords", "label"), deep)
        if label is None:
            label = copy_label(self.label) if deep else self.label
        made.coords, made.label = coords, label
        return made

    def __repr__(self) -> str:
        points = ", ".join(f"({x:.2f}, {y:.2f})" for x, y in self._points.tolist())
        return f"LineString([{points}], label={self.label})"


class LineStringsOnImage(PathsOnImage[LineString]):
    """The line strings of one image, whose shape is `shape`."""

    _ITEM = LineString
    _NAME = "line_strings"

    def __init__(self, line_strings: Iterable[LineString], shape: ShapeLike) -> None:
        self._items = self._checked(self._listed(line_strings))
        self.shape = shape_of(shape)

    line_strings = OnImage.items

    @staticmethod
    def _make(array: Coordinates, tags: Any) -> list[LineString]:
        paths = PathsOnImage._split(array, [count for count, _ in tags])
        return [LineString._of(points, copy_label(label)) for points, (_, label) in zip(paths, tags, strict=True)]

    @classmethod
    def from_xy_arrays(cls, xy: Iterable[ArrayLike], shape: ShapeLike) -> Self:
        return cls([LineString(points) for points in xy], shape)

    def to_xy_arrays(self, dtype: DTypeLike = np.float32) -> list[Array]:
        """An array for each line string, rounded for an integer dtype."""
        return [cast(line._points, dtype) for line in self._checked(self.items)]

    def draw_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        color_lines: Colour | None = None,
        color_points: Colour | None = None,
        alpha: float = 1.0,
        alpha_lines: float | None = None,
        alpha_points: float | None = None,
        size: int = 1,
        size_lines: int | None = None,
        size_points: int | None = None,
        antialiased: bool = True,
        raise_if_out_of_image: bool = False,
    ) -> Array:
        return self._draw_each(
            _paint.canvas(image, True),
            color=color,
            color_lines=color_lines,
            color_points=color_points,
            alpha=alpha,
            alpha_lines=alpha_lines,
            alpha_points=alpha_points,
            size=size,
            size_lines=size_lines,
            size_points=size_points,
            antialiased=antialiased,
            raise_if_out_of_image=raise_if_out_of_image,
        )

    def copy(self, line_strings: Iterable[LineString] | None = None, shape: ShapeLike | None = None) -> Self:
        """A new list of the same line strings."""
        return self._copy(line_strings, shape, False)

    def deepcopy(self, line_strings: Iterable[LineString] | None = None, shape: ShapeLike | None = None) -> Self:
        return self._copy(line_strings, shape, True)


def _path_of(other: Any) -> Array:
    """The points of a line string, a keypoint, (x, y) or a list of points."""
    if isinstance(other, LineString):
        return other._points
    if isinstance(other, Keypoint) or (isinstance(other, tuple | list) and other and np.isscalar(other[0])):
        return np.array([point_of(other, "other")])
    return points_of(other, "other", np.float64)


def _black(image_shape: ShapeLike) -> NDArray[np.uint8]:
    shape = shape_of(image_shape)
    if shape[2:] not in ((), (1,)):
        raise ArgumentError(f"image_shape must be (height, width) or (height, width, 1), not {shape}")
    return np.zeros(shape, np.uint8)
