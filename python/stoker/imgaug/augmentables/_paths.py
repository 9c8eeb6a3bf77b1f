"""What polygons and line strings share: any number of points, and a label."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from stoker.errors import ArgumentError
from stoker.imgaug.augmentables import _plane
from stoker.imgaug.augmentables._coordinates import Coordinates, Shape, offset_of, pixels_of, points_of
from stoker.imgaug.augmentables._on_image import ExtentsOnImage, Item
from stoker.imgaug.augmentables.bbs import BoundingBox
from stoker.imgaug.augmentables.kps import Keypoint
from stoker.imgaug.augmentables.utils import project_coords_
from stoker.imgaug.basics.arrays import checked_number
from stoker.imgaug.basics.types import Array, ShapeLike


class Path:
    #: The attribute that holds the points.
    _POINTS: ClassVar[str]

    label: Any

    @property
    def _points(self) -> Coordinates:
        """Users may have set the attribute to a list, or to an array of another dtype."""
        points = getattr(self, self._POINTS)
        if type(points) is np.ndarray and points.dtype == np.float32 and points.shape[1:] == (2,):
            return points
        return points_of(points, self._POINTS)

    @_points.setter
    def _points(self, points: Coordinates) -> None:
        setattr(self, self._POINTS, points)

    @classmethod
    def _of(cls, points: Coordinates, label: str | None) -> Self:
        """Takes the points as they are, also where the last equals the first."""
        made = object.__new__(cls)
        made._points, made.label = points, label
        return made

    def _through(self, points: Array) -> Self:
        made = self.deepcopy()
        made._points = points.astype(np.float32)
        return made

    def _bounds(self) -> BoundingBox | None:
        points = _plane.finite(self._points)
        if not len(points):
            return None
        return BoundingBox(*points.min(axis=0), *points.max(axis=0), label=self.label)  # type: ignore[misc]

    def _check_shown(self, image: Array) -> None:
        if self.is_out_of_image(image):
            raise ArgumentError(f"cannot draw {self!r:.200}: it lies outside the image")

    def deepcopy(self) -> Self:
        raise NotImplementedError

    def is_out_of_image(self, image: ShapeLike) -> bool:
        raise NotImplementedError

    @property
    def xx(self) -> Coordinates:
        return self._points[:, 0]

    @property
    def yy(self) -> Coordinates:
        return self._points[:, 1]

    @property
    def xx_int(self) -> NDArray[np.int32]:
        return pixels_of(self.xx)

    @property
    def yy_int(self) -> NDArray[np.int32]:
        return pixels_of(self.yy)

    @property
    def height(self) -> float:
        bounds = self._bounds()
        return 0 if bounds is None else bounds.height

    @property
    def width(self) -> float:
        bounds = self._bounds()
        return 0 if bounds is None else bounds.width

    def project_(self, from_shape: ShapeLike, to_shape: ShapeLike) -> Self:
        self._points = project_coords_(self._points.copy(), from_shape, to_shape)
        return self

    def project(self, from_shape: ShapeLike, to_shape: ShapeLike) -> Self:
        """The same place on a resized image."""
        return self.deepcopy().project_(from_shape, to_shape)

    def shift_(self, x: float = 0, y: float = 0) -> Self:
        self._points = self._points + np.array([checked_number(x, "x"), checked_number(y, "y")], np.float32)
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

    def to_keypoints(self) -> list[Keypoint]:
        return [Keypoint(x, y) for x, y in self._points.tolist()]

    def __getitem__(self, indices: Any) -> Any:
        return self._points[indices]

    def __iter__(self) -> Iterator[Coordinates]:
        return iter(self._points)


class PathsOnImage(ExtentsOnImage[Item]):
    """`_array` has the points of one path after another's, and `_tags` each path's number of points and label."""

    @staticmethod
    def _array_of(items: list[Item]) -> Coordinates:
        if not items:
            return np.empty((0, 2), np.float32)
        return np.ascontiguousarray(np.concatenate([item._points for item in items]))

    @staticmethod
    def _tags_of(items: list[Item]) -> Any:
        return [(len(item._points), item.label) for item in items]

    @staticmethod
    def _split(array: Coordinates, counts: list[int]) -> list[Coordinates]:
        return [array[end - count : end].copy() for count, end in zip(counts, accumulate(counts), strict=True)]

    @staticmethod
    def _place(items: list[Item], array: Coordinates) -> None:
        for item, points in zip(items, PathsOnImage._split(array, [len(item._points) for item in items]), strict=True):
            item._points = points

    @classmethod
    def _from_array(cls, array: Coordinates, shape: Shape, tags: Any = None) -> Self:
        """Without tags, all points make one path."""
        if tags is None:
            tags = [(len(array), None)] if len(array) else []
        return super()._from_array(array, shape, tags)

    def clip_out_of_image_(self) -> Self:
        self._items = [piece for item in self._checked(self.items) for piece in item.clip_out_of_image(self.shape)]
        return self

    def __len__(self) -> int:
        return len(self._tags if self._items is None else self._items)
