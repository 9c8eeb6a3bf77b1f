"""Keypoints, in continuous pixel coordinates: the first pixel's centre is (0.5, 0.5). NaN marks an unseen one."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError
from stoker.imgaug.augmentables import _paint, _plane
from stoker.imgaug.augmentables._coordinates import (
    Coordinates,
    all_close,
    numbers_of,
    pixel_of,
    pixels_of,
    point_of,
    points_of,
    shape_of,
    size_of,
)
from stoker.imgaug.augmentables._copying import blank_like
from stoker.imgaug.augmentables._on_image import Conversions, OnImage
from stoker.imgaug.augmentables.utils import project_coords_
from stoker.imgaug.basics.arrays import checked_image
from stoker.imgaug.basics.deprecation import deprecated, warn_deprecated
from stoker.imgaug.basics.types import Array, Colour, ShapeLike

__all__ = ["Keypoint", "KeypointsOnImage", "compute_geometric_median"]

_NOT_FOUND = {"x": -1, "y": -1}
_MEDIAN_STEPS = 10_000


def compute_geometric_median(
    points: ArrayLike | None = None, eps: float = 1e-5, X: ArrayLike | None = None
) -> NDArray[np.float64]:
    """The point with the least sum of distances to the finite ones of `points`. `X` is the argument's old name."""
    if X is not None:
        if points is not None:
            raise ArgumentError("give points or X, not both")
        warn_deprecated("`X` of `compute_geometric_median()` is deprecated. Use `points`.", stacklevel=3)
        points = X
    given = numbers_of(points, "points", np.float64)
    if given.ndim != 2 or not given.size:
        raise ArgumentError(f"points must be one or more rows of coordinates, not of shape {given.shape}")
    seen = _plane.finite(given)
    if not len(seen):
        return np.full(given.shape[1], np.nan)
    median: NDArray[np.float64] = seen.mean(axis=0)
    # Weiszfeld's iteration. Points that lie on the estimate hold it back, as Vardi and Zhang propose.
    for _ in range(_MEDIAN_STEPS):
        gaps = np.linalg.norm(seen - median, axis=1)
        weights = 1 / gaps[gaps > 0]
        pull = weights @ (seen[gaps > 0] - median)
        strength, hold = np.linalg.norm(pull), len(seen) - len(weights)
        if strength <= hold:
            break
        step = pull * (1 - hold / strength) / weights.sum()
        median = median + step
        if np.linalg.norm(step) < eps:
            break
    return median


class Keypoint:
    def __init__(self, x: float, y: float) -> None:
        self.x = x
        self.y = y

    @property
    def x_int(self) -> int:
        return pixel_of(self.x)

    @property
    def y_int(self) -> int:
        return pixel_of(self.y)

    @property
    def xy(self) -> Coordinates:
        return np.array([self.x, self.y], np.float32)

    @property
    def xy_int(self) -> NDArray[np.int32]:
        return pixels_of(self.xy)

    @property
    def coords(self) -> Coordinates:
        return self.xy[np.newaxis]

    def project_(self, from_shape: ShapeLike, to_shape: ShapeLike) -> Self:
        self.x, self.y = map(float, project_coords_([(self.x, self.y)], from_shape, to_shape)[0])
        return self

    def project(self, from_shape: ShapeLike, to_shape: ShapeLike) -> Self:
        """The same place on a resized image."""
        return self.deepcopy().project_(from_shape, to_shape)

    def is_out_of_image(self, image: ShapeLike) -> bool:
        width, height = size_of(image)
        return not (0 <= self.x < width and 0 <= self.y < height)

    def compute_out_of_image_fraction(self, image: ShapeLike) -> float:
        return float(self.is_out_of_image(image))

    def shift_(self, x: float = 0, y: float = 0) -> Self:
        self.x, self.y = self.x + x, self.y + y
        return self

    def shift(self, x: float = 0, y: float = 0) -> Self:
        return self.deepcopy().shift_(x, y)

    def draw_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        alpha: float = 1.0,
        size: int = 3,
        copy: bool = True,
        raise_if_out_of_image: bool = False,
    ) -> Array:
        """Draws a square. An even `size` gives the next odd one."""
        image = _paint.canvas(image, copy)
        style = _paint.ink(color, image), _paint.opacity(alpha), _paint.thickness(size)
        if not _paint.dot(image, self.x_int, self.y_int, *style) and raise_if_out_of_image:
            raise ArgumentError(f"cannot draw {self}: it lies outside the image of shape {image.shape}")
        return image

    def generate_similar_points_manhattan(self, nb_steps: int, step_size: float, return_array: bool = False) -> Any:
        """The points, row by row, that at most `nb_steps` steps along the axes lead to."""
        reach = whole_number(nb_steps, "nb_steps")
        steps = np.mgrid[-reach : reach + 1, -reach : reach + 1].T.reshape(-1, 2)
        points = (steps[np.abs(steps).sum(axis=1) <= reach] * step_size + (self.x, self.y)).astype(np.float32)
        return points if return_array else [self.deepcopy(x=x, y=y) for x, y in points.tolist()]

    def coords_almost_equals(self, other: Any, max_distance: float = 1e-4) -> bool:
        return all_close(self.coords, other, max_distance)

    def almost_equals(self, other: Any, max_distance: float = 1e-4) -> bool:
        return self.coords_almost_equals(other, max_distance)

    def copy(self, x: float | None = None, y: float | None = None) -> Self:
        return self.deepcopy(x=x, y=y)

    def deepcopy(self, x: float | None = None, y: float | None = None) -> Self:
        made = object.__new__(type(self)) if type(self) is Keypoint else blank_like(self, ("x", "y"))
        made.x = self.x if x is None else x
        made.y = self.y if y is None else y
        return made

    def __repr__(self) -> str:
        return f"Keypoint(x={self.x:.8f}, y={self.y:.8f})"


#: The corners of a polygon or a line: rows of x and y, or keypoints.
Points = ArrayLike | Sequence[Keypoint]


class KeypointsOnImage(OnImage[Keypoint]):
    """The keypoints of one image, whose shape is `shape`."""

    _ITEM = Keypoint
    _NAME = "keypoints"

    def __init__(self, keypoints: Iterable[Keypoint], shape: ShapeLike) -> None:
        self._items = keypoints if type(keypoints) is list else self._listed(keypoints)
        self.shape = shape_of(shape)

    keypoints = OnImage.items

    @staticmethod
    def _array_of(items: list[Keypoint]) -> Coordinates:
        flat: list[float] = []
        for point in items:
            flat += point.x, point.y
        return np.fromiter(flat, np.float32, len(flat)).reshape(-1, 2)

    @staticmethod
    def _make(array: Coordinates, tags: Any) -> list[Keypoint]:
        return list(starmap(Keypoint, array.tolist()))

    @staticmethod
    def _place(items: list[Keypoint], array: Coordinates) -> None:
        for point, row in zip(items, array.tolist(), strict=True):
            point.x, point.y = row

    @classmethod
    def from_xy_array(cls, xy: ArrayLike, shape: ShapeLike) -> Self:
        return cls._construct(points_of(xy, "xy"), shape)

    @staticmethod
    @deprecated("KeypointsOnImage.from_xy_array()")
    def from_coords_array(coords: ArrayLike, shape: ShapeLike) -> "KeypointsOnImage":
        return KeypointsOnImage.from_xy_array(coords, shape)

    @deprecated("KeypointsOnImage.to_xy_array()")
    def get_coords_array(self) -> Coordinates:
        return self.to_xy_array()

    def to_keypoints_on_image(self) -> Self:
        return self.deepcopy()

    def clip_out_of_image_(self) -> Self:
        if not self._only_array():
            return self.remove_out_of_image_fraction_(0.5)
        self._array = self._array[_plane.inside(self._array, size_of(self.shape))]
        return self

    def draw_on_image(
        self,
        image: Array,
        color: Colour = (0, 255, 0),
        alpha: float = 1.0,
        size: int = 3,
        copy: bool = True,
        raise_if_out_of_image: bool = False,
    ) -> Array:
        style = {"color": color, "alpha": alpha, "size": size, "raise_if_out_of_image": raise_if_out_of_image}
        return self._draw_each(_paint.canvas(image, copy), copy=False, **style)

    def to_keypoint_image(self, size: int = 1) -> NDArray[np.uint8]:
        """A channel per keypoint: 255 at its pixel, and 128 in the rest of a square of `size` around it."""
        if _paint.thickness(size) % 2 == 0:
            raise ArgumentError(f"size must be odd, not {size}")
        image = np.zeros((self.height, self.width, len(self)), np.uint8)
        for channel, (x, y) in enumerate(pixels_of(self._coordinates()).tolist()):
            for level, side in ((128, int(size)), (255, 1)):
                _paint.dot(image[..., channel], x, y, np.array([level]), 1, side)
        return image

    @staticmethod
    def from_keypoint_image(
        image: Array, if_not_found_coords: Any = _NOT_FOUND, threshold: float = 1, nb_channels: int | None = None
    ) -> "KeypointsOnImage":
        """The centre of each channel's brightest pixel. `if_not_found_coords=None` drops those below `threshold`."""
        places, levels = _peaks(image, "image", highest=True)
        return _found(places + 0.5, levels >= threshold, if_not_found_coords, image, nb_channels)

    def to_distance_maps(self, inverted: bool = False) -> NDArray[np.float32]:
        """A channel per keypoint with each pixel's distance d from it, or with 1 / (d + 1) if `inverted`."""
        x, y = self._coordinates().T
        across = np.arange(self.width, dtype=np.float32)[:, None] - x
        down = np.arange(self.height, dtype=np.float32)[:, None, None] - y
        distances: NDArray[np.float32] = np.sqrt(across**2 + down**2)
        return np.reciprocal(distances + 1) if inverted else distances

    @staticmethod
    def from_distance_maps(
        distance_maps: Array,
        inverted: bool = False,
        if_not_found_coords: Any = _NOT_FOUND,
        threshold: float | None = None,
        nb_channels: int | None = None,
    ) -> "KeypointsOnImage":
        """Each channel's nearest pixel. `if_not_found_coords=None` drops those that miss `threshold`."""
        places, levels = _peaks(distance_maps, "distance_maps", highest=inverted)
        found = ~np.isnan(levels)
        if threshold is not None:
            found &= levels >= threshold if inverted else levels < threshold
        return _found(places, found, if_not_found_coords, distance_maps, nb_channels)

    def copy(self, keypoints: Iterable[Keypoint] | None = None, shape: ShapeLike | None = None) -> Self:
        """A new list of the same keypoints."""
        return self._copy(keypoints, shape, False)

    def deepcopy(self, keypoints: Iterable[Keypoint] | None = None, shape: ShapeLike | None = None) -> Self:
        return self._copy(keypoints, shape, True)


def _peaks(maps: Array, name: str, highest: bool) -> tuple[Array, Array]:
    """The (x, y) of each channel's extreme, and the value there."""
    if checked_image(maps, name).ndim != 3 or 0 in maps.shape[:2]:
        raise ArgumentError(f"{name} must be (height, width, keypoints) and have pixels, not {maps.shape}")
    flat = maps.reshape(maps.shape[0] * maps.shape[1], maps.shape[2])
    rows, columns = np.divmod(flat.argmax(axis=0) if highest else flat.argmin(axis=0), maps.shape[1])
    return np.stack([columns, rows], axis=1), maps[rows, columns, np.arange(maps.shape[2])]


def _found(places: Array, found: Array, fallback: Any, maps: Array, channels: int | None) -> KeypointsOnImage:
    if isinstance(fallback, Mapping) and {"x", "y"} <= fallback.keys():
        fallback = fallback["x"], fallback["y"]
    if fallback is not None:
        point_of(fallback, "if_not_found_coords")
    rows = [place if seen else fallback for place, seen in zip(places.tolist(), found, strict=True)]
    shape = maps.shape[:2] if channels is None else (*maps.shape[:2], channels)
    return KeypointsOnImage([Keypoint(*row) for row in rows if row is not None], shape)


Conversions.keypoints_on_image = KeypointsOnImage
