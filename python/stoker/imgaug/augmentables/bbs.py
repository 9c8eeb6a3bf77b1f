"""Upright boxes, in continuous pixel coordinates: the first pixel spans 0 to 1."""

import math
from collections.abc import Iterable, Iterator
from itertools import compress, starmap
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables import _paint
from stoker.imgaug.augmentables._coordinates import (
    Coordinates,
    all_close,
    cast,
    numbers_of,
    offset_of,
    pixel_of,
    point_of,
    shape_of,
    size_of,
)
from stoker.imgaug.augmentables._copying import IMMUTABLE, blank_like, copy_label, same_label
from stoker.imgaug.augmentables._on_image import Conversions, ExtentsOnImage, OnImage
from stoker.imgaug.augmentables.kps import Keypoint, KeypointsOnImage
from stoker.imgaug.augmentables.utils import project_coords_
from stoker.imgaug.basics.arrays import checked_image
from stoker.imgaug.basics.deprecation import deprecated, warn_deprecated
from stoker.imgaug.basics.types import Array, Colour, ShapeLike
from stoker.imgaug.functions.drawing import draw_text

if TYPE_CHECKING:
    from stoker.imgaug.augmentables.polys import Polygon, PolygonsOnImage

__all__ = ["BoundingBox", "BoundingBoxesOnImage"]

# A box is clipped this far inside the right and bottom edges, which belong to no pixel.
_INSET = float(np.finfo(np.float32).eps)
_FIELDS = ("x1", "y1", "x2", "y2", "label")
# The columns of xyxy that give the four corners, clockwise from the top left.
_CORNERS = [0, 1, 2, 1, 2, 3, 0, 3]


class BoundingBox:
    """`label` may be any object."""

    def __init__(self, x1: float, y1: float, x2: float, y2: float, label: str | None = None) -> None:
        if x1 > x2:
            x1, x2 = x2, x1
        if y1 > y2:
            y1, y2 = y2, y1
        self.x1 = x1
        self.y1 = y1
        self.x2 = x2
        self.y2 = y2
        self.label = label

    @classmethod
    def from_point_soup(cls, xy: ArrayLike) -> Self:
        """The box around points, given as (n, 2) or as x, y, x, y, ..."""
        x1, y1, x2, y2 = _around(xy).tolist()
        return cls(x1=x1, y1=y1, x2=x2, y2=y2)

    @property
    def coords(self) -> Coordinates:
        return np.array([[self.x1, self.y1], [self.x2, self.y2]], np.float32)

    @property
    def x1_int(self) -> int:
        return pixel_of(self.x1)

    @property
    def y1_int(self) -> int:
        return pixel_of(self.y1)

    @property
    def x2_int(self) -> int:
        return pixel_of(self.x2)

    @property
    def y2_int(self) -> int:
        return pixel_of(self.y2)

    @property
    def height(self) -> float:
        return self.y2 - self.y1

    @property
    def width(self) -> float:
        return self.x2 - self.x1

    @property
    def center_x(self) -> float:
        return self.x1 + self.width / 2

    @property
    def center_y(self) -> float:
        return self.y1 + self.height / 2

    @property
    def area(self) -> float:
        return self.height * self.width

    def contains(self, other: Any) -> bool:
        """Whether a keypoint or (x, y) lies in the box or on its edge."""
        x, y = point_of(other, "other")
        return bool(self.x1 <= x <= self.x2 and self.y1 <= y <= self.y2)

    def project_(self, from_shape: ShapeLike, to_shape: ShapeLike) -> Self:
        corners = project_coords_([(self.x1, self.y1), (self.x2, self.y2)], from_shape, to_shape)
        self.x1, self.y1, self.x2, self.y2 = np.ravel(corners).tolist()
        return self

    def project(self, from_shape: ShapeLike, to_shape: ShapeLike) -> Self:
        """The same place on a resized image."""
        return self.deepcopy().project_(from_shape, to_shape)

    def extend_(
        self, all_sides: float = 0, top: float = 0, right: float = 0, bottom: float = 0, left: float = 0
    ) -> Self:
        self.x1, self.x2 = self.x1 - all_sides - left, self.x2 + all_sides + right
        self.y1, self.y2 = self.y1 - all_sides - top, self.y2 + all_sides + bottom
        return self

    def extend(
        self, all_sides: float = 0, top: float = 0, right: float = 0, bottom: float = 0, left: float = 0
    ) -> Self:
        return self.deepcopy().extend_(all_sides, top, right, bottom, left)

    def shift_(self, x: float = 0, y: float = 0) -> Self:
        self.x1, self.y1, self.x2, self.y2 = self.x1 + x, self.y1 + y, self.x2 + x, self.y2 + y
        return self

    def shift(
        self,
        x: float = 0,
        y: float = 0,
        top: float | None = None,
        right: float | None = None,
        bottom: float | None = None,
        left: float | None = None,
    ) -> Self:
        return self.deepcopy().shift_(*offset_of(x, y, top, right, bottom, left))

    def intersection(self, other: "BoundingBox", default: "BoundingBox | None" = None) -> "BoundingBox | None":
        """The shared box, without a label, or `default`. Boxes that touch share one with no area."""
        _check_box(other)
        x1, y1, x2, y2 = max(self.x1, other.x1), max(self.y1, other.y1), min(self.x2, other.x2), min(self.y2, other.y2)
        return BoundingBox(x1, y1, x2, y2) if x1 <= x2 and y1 <= y2 else default

    def union(self, other: "BoundingBox") -> "BoundingBox":
        """The box around both, without a label."""
        _check_box(other)
        x1, y1, x2, y2 = min(self.x1, other.x1), min(self.y1, other.y1), max(self.x2, other.x2), max(self.y2, other.y2)
        return BoundingBox(x1, y1, x2, y2)

    def iou(self, other: "BoundingBox") -> float:
        shared = self._shared_area(other)
        total = self.area + other.area - shared
        return shared / total if total > 0 else 0.0

    def _shared_area(self, other: "BoundingBox") -> float:
        shared: BoundingBox | None = self.intersection(other)
        return 0 if shared is None else shared.area

    def compute_out_of_image_area(self, image: ShapeLike) -> float:
        return self.area - self._shared_area(BoundingBox(0, 0, *size_of(image)))

    def compute_out_of_image_fraction(self, image: ShapeLike) -> float:
        """A box with no area is judged by its top left corner."""
        if self.area == 0:
            return Keypoint(self.x1, self.y1).compute_out_of_image_fraction(image)
        return self.compute_out_of_image_area(image) / self.area

    def is_fully_within_image(self, image: ShapeLike) -> bool:
        width, height = size_of(image)
        return bool(self.x1 >= 0 and self.y1 >= 0 and self.x2 < width and self.y2 < height)

    def is_partly_within_image(self, image: ShapeLike) -> bool:
        width, height = size_of(image)
        return bool(self.x2 >= 0 and self.y2 >= 0 and self.x1 < width and self.y1 < height and width and height)

    def is_out_of_image(self, image: ShapeLike, fully: bool = True, partly: bool = False) -> bool:
        """`fully` and `partly` say which ways of being outside count."""
        if self.is_fully_within_image(image):
            return False
        return partly if self.is_partly_within_image(image) else fully

    def clip_out_of_image_(self, image: ShapeLike) -> Self:
        width, height = size_of(image)
        if not (width and height):
            raise ArgumentError(f"cannot clip a box to an image of shape {shape_of(image)}, which has no pixels")
        self.x1, self.x2 = (width - _INSET if x >= width else max(x, 0) for x in (self.x1, self.x2))
        self.y1, self.y2 = (height - _INSET if y >= height else max(y, 0) for y in (self.y1, self.y2))
        return self

    def clip_out_of_image(self, image: ShapeLike) -> Self:
        return self.deepcopy().clip_out_of_image_(image)

    @deprecated("BoundingBox.clip_out_of_image()")
    def cut_out_of_image(self, *args: Any, **kwargs: Any) -> Any:
        return self.clip_out_of_image(*args, **kwargs)

    def _is_finite(self) -> bool:
        return all(map(math.isfinite, (self.x1, self.y1, self.x2, self.y2)))

    def _pixels(self, image: Array) -> tuple[int, int, int, int]:
        """The rounded corners. Rounding does not take a box out of an image that holds it."""
        x1, y1, x2, y2 = self.x1_int, self.y1_int, self.x2_int, self.y2_int
        if not self.is_fully_within_image(image):
            return x1, y1, x2, y2
        right, bottom = image.shape[1] - 1, image.shape[0] - 1
        return min(x1, right), min(y1, bottom), min(x2, right), min(y2, bottom)

    def _canvas(self, image: Array, copy: bool, must_show: bool) -> Array:
        image = _paint.canvas(image, copy)
        if must_show and self.is_out_of_image(image):
            raise ArgumentError(f"cannot draw {self}: it lies outside the image of shape {image.shape}")
        return image

    def draw_label_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        color_text: Colour | None = None,
        color_bg: Colour | None = None,
        alpha: float = 1.0,
        size: int = 1,
        size_text: int = 20,
        height: int = 30,
        copy: bool = True,
        raise_if_out_of_image: bool = False,
    ) -> Array:
        """Writes the label on a bar above the box: by default in black or white, whichever shows better."""
        image = self._canvas(image, copy, raise_if_out_of_image)
        paper, alpha = _paint.ink(color if color_bg is None else color_bg, image), _paint.opacity(alpha)
        if color_text is None:
            brightness = np.resize(paper, 3) @ (0.299, 0.587, 0.114)
            color_text = np.full(3 if len(paper) == 4 else 1, 0 if brightness > 128 else 255)
        size, bottom = _paint.thickness(size), self.y1_int - 1
        top = bottom - _paint.thickness(height, "height")
        bar = _paint.rectangle(image[:-1, :-1], self.x1_int + 1 - size, top, self.x2_int + size, bottom)
        if bar.size and self._is_finite():
            letters = draw_text(np.zeros((*bar.shape[:2], 1), np.uint8), 2, 2, str(self.label), 255, size_text)
            sign = paper + letters / 255 * (_paint.ink(color_text, image) - paper)
            _paint.tint(bar, cast(sign, image.dtype), alpha)
        return image

    def draw_box_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        alpha: float = 1.0,
        size: int = 1,
        copy: bool = True,
        raise_if_out_of_image: bool = False,
        thickness: int | None = None,
    ) -> Array:
        """Draws the outline, `size` pixels thick outwards. `thickness` is that argument's old name."""
        image = self._canvas(image, copy, raise_if_out_of_image)
        style = _paint.ink(color, image), _paint.opacity(alpha), _line_size(size, thickness)
        if self._is_finite():
            _paint.frame(image, *self._pixels(image), *style)
        return image

    def draw_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        alpha: float = 1.0,
        size: int = 1,
        copy: bool = True,
        raise_if_out_of_image: bool = False,
        thickness: int | None = None,
    ) -> Array:
        """Draws the outline, and the label if there is one."""
        style: dict[str, Any] = {"color": color, "alpha": alpha, "size": _line_size(size, thickness)}
        image = self.draw_box_on_image(image, copy=copy, raise_if_out_of_image=raise_if_out_of_image, **style)
        return image if self.label is None else self.draw_label_on_image(image, copy=False, **style)

    def extract_from_image(
        self, image: Array, pad: bool = True, pad_max: int | None = None, prevent_zero_size: bool = True
    ) -> Array:
        """A copy of the pixels in the box. With `pad`, up to `pad_max` pixels beyond the image's edges are zeros."""
        height, width = checked_image(image, "image").shape[:2]
        if not self._is_finite():
            raise ArgumentError(f"cannot extract {self}: its coordinates must be finite")
        left, top, right, bottom = self._pixels(image)
        if prevent_zero_size:
            right, bottom = max(right, left + 1), max(bottom, top + 1)
        if not pad or pad_max is not None:
            margin = whole_number(pad_max, "pad_max") if pad else 0
            left, top = max(left, -margin), max(top, -margin)
            right, bottom = min(right, width + margin), min(bottom, height + margin)
        if (right <= left or bottom <= top) and (prevent_zero_size or not pad):
            return np.zeros((int(prevent_zero_size),) * 2 + image.shape[2:], image.dtype)
        result = np.zeros((max(bottom - top, 0), max(right - left, 0), *image.shape[2:]), image.dtype)
        shown = _paint.rectangle(image, left, top, right, bottom)
        if shown.size:
            _paint.rectangle(result, -left, -top, width - left, height - top)[...] = shown
        return result

    def to_keypoints(self) -> list[Keypoint]:
        """The corners, clockwise from the top left."""
        corners = (self.x1, self.y1), (self.x2, self.y1), (self.x2, self.y2), (self.x1, self.y2)
        return list(starmap(Keypoint, corners))

    def to_polygon(self) -> "Polygon":
        return Conversions.polygon(self.to_keypoints(), self.label)

    def coords_almost_equals(self, other: Any, max_distance: float = 1e-4) -> bool:
        return all_close(self.coords, other, max_distance)

    def almost_equals(self, other: "BoundingBox", max_distance: float = 1e-4) -> bool:
        _check_box(other)
        return same_label(self.label, other.label) and self.coords_almost_equals(other, max_distance)

    def copy(
        self,
        x1: float | None = None,
        y1: float | None = None,
        x2: float | None = None,
        y2: float | None = None,
        label: str | None = None,
    ) -> Self:
        made = object.__new__(type(self)) if type(self) is BoundingBox else blank_like(self, _FIELDS)
        BoundingBox.__init__(
            made,
            self.x1 if x1 is None else x1,
            self.y1 if y1 is None else y1,
            self.x2 if x2 is None else x2,
            self.y2 if y2 is None else y2,
            copy_label(self.label) if label is None else label,
        )
        return made

    def deepcopy(
        self,
        x1: float | None = None,
        y1: float | None = None,
        x2: float | None = None,
        y2: float | None = None,
        label: str | None = None,
    ) -> Self:
        return self.copy(x1=x1, y1=y1, x2=x2, y2=y2, label=label)

    def __getitem__(self, indices: Any) -> Any:
        return self.coords[indices]

    def __iter__(self) -> Iterator[Coordinates]:
        return iter(self.coords)

    def __repr__(self) -> str:
        corners = f"x1={self.x1:.4f}, y1={self.y1:.4f}, x2={self.x2:.4f}, y2={self.y2:.4f}"
        return f"BoundingBox({corners}, label={self.label})"


class BoundingBoxesOnImage(ExtentsOnImage[BoundingBox]):
    """The boxes of one image, whose shape is `shape`."""

    _ITEM = BoundingBox
    _NAME = "bounding_boxes"

    def __init__(self, bounding_boxes: Iterable[BoundingBox], shape: ShapeLike) -> None:
        self._items = bounding_boxes if type(bounding_boxes) is list else self._listed(bounding_boxes)
        self.shape = shape_of(shape)

    bounding_boxes = OnImage.items

    @staticmethod
    def _array_of(items: list[BoundingBox]) -> Coordinates:
        flat: list[float] = []
        for box in items:
            flat += box.x1, box.y1, box.x2, box.y2
        return np.fromiter(flat, np.float32, len(flat)).reshape(-1, 4)

    @staticmethod
    def _tags_of(items: list[BoundingBox]) -> Any:
        return [box.label for box in items]

    @staticmethod
    def _make(array: Coordinates, tags: Any) -> list[BoundingBox]:
        boxes = list(starmap(BoundingBox, array.tolist()))
        if tags is not None:
            for box, label in zip(boxes, tags, strict=True):
                box.label = label if type(label) in IMMUTABLE else copy_label(label)
        return boxes

    @staticmethod
    def _place(items: list[BoundingBox], array: Coordinates) -> None:
        for box, row in zip(items, array.tolist(), strict=True):
            box.x1, box.y1, box.x2, box.y2 = row

    def _keep(self, kept: NDArray[np.bool_]) -> None:
        self._array = self._array[kept]
        if self._tags is not None:
            self._tags = list(compress(self._tags, kept.tolist()))

    def _overlapping(self) -> NDArray[np.bool_]:
        size = size_of(self.shape)
        return np.asarray(((self._array[:, 2:] >= 0) & (self._array[:, :2] < size)).all(axis=1) & all(size))

    @classmethod
    def from_xyxy_array(cls, xyxy: ArrayLike, shape: ShapeLike) -> Self:
        """Reads the boxes from an array of the shape (n, 4) or (n, 2, 2)."""
        return cls._construct(_boxes_of(xyxy, "xyxy"), shape)

    @classmethod
    def from_point_soups(cls, xy: Iterable[ArrayLike], shape: ShapeLike) -> Self:
        """A box around each group of points."""
        return cls.from_xyxy_array([_around(soup) for soup in xy], shape)

    def to_xyxy_array(self, dtype: DTypeLike = np.float32) -> Array:
        return (self._array if self._items is None else self._coordinates()).astype(dtype)

    def to_xy_array(self) -> Coordinates:
        """The top left and bottom right corner of each box in turn, as (2 * n, 2)."""
        return self.to_xyxy_array().reshape(-1, 2)

    def fill_from_xyxy_array_(self, xyxy: ArrayLike) -> Self:
        return self._fill(_boxes_of(xyxy, "xyxy"))

    def fill_from_xy_array_(self, xy: ArrayLike) -> Self:
        values = numbers_of(xy, "xy")
        if values.size != 4 * len(self):
            raise ArgumentError(f"xy must have shape ({2 * len(self)}, 2), two points for each box, not {values.shape}")
        return self.fill_from_xyxy_array_(values.reshape(-1, 4))

    def to_keypoints_on_image(self) -> KeypointsOnImage:
        """Four corners for each box."""
        return KeypointsOnImage._from_array(self._coordinates().take(_CORNERS, axis=1).reshape(-1, 2), self.shape)

    def _from_corners(self, points: Coordinates) -> Coordinates:
        if len(points) != 4 * len(self):
            raise ArgumentError(f"{len(self)} boxes take {4 * len(self)} keypoints, not {len(points)}")
        corners = points.reshape(-1, 4, 2)
        return np.hstack([corners.min(axis=1), corners.max(axis=1)])

    def to_polygons_on_image(self) -> "PolygonsOnImage":
        return Conversions.polygons_on_image([box.to_polygon() for box in self._checked(self.items)], self.shape)

    def remove_out_of_image_(self, fully: bool = True, partly: bool = False) -> Self:
        if not self._only_array():
            return super().remove_out_of_image_(fully, partly)
        within = ((self._array[:, :2] >= 0) & (self._array[:, 2:] < size_of(self.shape))).all(axis=1)
        self._keep(within | np.where(self._overlapping(), not partly, not fully))
        return self

    def clip_out_of_image_(self) -> Self:
        if self._only_array():
            self._keep(self._overlapping())
            # float32 cannot hold a coordinate that is clipped to just inside the far edges, so those need objects.
            if (self._array[:, 2:] < size_of(self.shape)).all():
                self._array = np.maximum(self._array, 0)
                return self
        shown = (box for box in self._checked(self.items) if box.is_partly_within_image(self.shape))
        self._items = [box.clip_out_of_image(self.shape) for box in shown]
        return self

    @deprecated("BoundingBoxesOnImage.clip_out_of_image()")
    def cut_out_of_image(self) -> Any:
        return self.clip_out_of_image()

    def draw_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        alpha: float = 1.0,
        size: int = 1,
        copy: bool = True,
        raise_if_out_of_image: bool = False,
        thickness: int | None = None,
    ) -> Array:
        style = {"color": color, "alpha": alpha, "size": _line_size(size, thickness), "copy": False}
        return self._draw_each(_paint.canvas(image, copy), raise_if_out_of_image=raise_if_out_of_image, **style)

    def copy(self, bounding_boxes: Iterable[BoundingBox] | None = None, shape: ShapeLike | None = None) -> Self:
        """A new list of the same boxes."""
        return self._copy(bounding_boxes, shape, False)

    def deepcopy(self, bounding_boxes: Iterable[BoundingBox] | None = None, shape: ShapeLike | None = None) -> Self:
        return self._copy(bounding_boxes, shape, True)


def _check_box(other: Any) -> None:
    if not isinstance(other, BoundingBox):
        raise ArgumentTypeError(f"other must be a BoundingBox, not {type(other).__name__}")


def _line_size(size: int, thickness: int | None) -> int:
    if thickness is not None:
        warn_deprecated("`thickness` is deprecated for drawing boxes. Use `size`.", stacklevel=4)
    return _paint.thickness(size if thickness is None else thickness)


def _boxes_of(values: Any, name: str) -> Coordinates:
    """A new (n, 4) array, with the lower coordinates first."""
    array = numbers_of(values, name)
    if array.shape[1:] not in ((4,), (2, 2)) and array.shape[:1] != (0,):
        raise ArgumentError(f"{name} must have shape (n, 4) or (n, 2, 2), not {array.shape}")
    array.reshape(-1, 2, 2).sort(axis=1)
    return array.reshape(-1, 4)


def _around(soup: Any) -> Coordinates:
    values = numbers_of(soup, "xy")
    if not values.size or values.size % 2 or values.shape[1:] not in ((), (2,)):
        raise ArgumentError(f"xy must be one or more points, of shape (n, 2) or (2 * n,), not {values.shape}")
    points = values.reshape(-1, 2)
    return np.concatenate([np.fmin.reduce(points), np.fmax.reduce(points)])
