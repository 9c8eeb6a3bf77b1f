"""Functions on coordinates, and on labels of any kind."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stoker.errors import ArgumentError
from stoker.imgaug.augmentables._coordinates import Shape, points_of, shape_of, size_of
from stoker.imgaug.augmentables._copying import copy_value
from stoker.imgaug.basics.types import ShapeLike

__all__ = [
    "convert_cbaois_to_kpsois",
    "copy_augmentables",
    "deepcopy_fast",
    "interpolate_point_pair",
    "interpolate_points",
    "interpolate_points_by_max_distance",
    "invert_convert_cbaois_to_kpsois_",
    "normalize_shape",
    "project_coords",
    "project_coords_",
]


def copy_augmentables(augmentables: Any) -> Any:
    """A deep copy of an array, or of a list of arrays or labels."""
    return deepcopy_fast(augmentables if isinstance(augmentables, np.ndarray) else list(augmentables))


def deepcopy_fast(obj: Any) -> Any:
    """A deep copy that uses the `deepcopy()` methods of labels."""
    if obj is None or isinstance(obj, str | int | float):
        return obj
    if isinstance(obj, np.ndarray):
        return obj.copy()
    if type(obj) in (list, tuple):
        return type(obj)(map(deepcopy_fast, obj))
    return obj.deepcopy() if hasattr(obj, "deepcopy") else copy_value(obj)


def normalize_shape(shape: ShapeLike) -> Shape:
    """A tuple as it is, or an array's shape."""
    if isinstance(shape, tuple):
        return shape
    return shape.shape if isinstance(shape, np.ndarray) else shape_of(shape)


def project_coords_(coords: ArrayLike, from_shape: ShapeLike, to_shape: ShapeLike) -> Any:
    """Moves (n, 2) points to the same places on a resized image. A float array is changed in place."""
    old, new = size_of(from_shape), size_of(to_shape)
    if old == new:
        return coords
    if 0 in old + new:
        raise ArgumentError(f"cannot project from shape {old[::-1]} to {new[::-1]}: one of them has no pixels")
    if not (isinstance(coords, np.ndarray) and coords.dtype.kind == "f" and coords.shape[1:] == (2,)):
        coords = points_of(coords, "coords")
    coords[...] = coords * np.array(new, np.float64) / old
    return coords


def project_coords(coords: ArrayLike, from_shape: ShapeLike, to_shape: ShapeLike) -> Any:
    """The same places on a resized image."""
    return project_coords_(deepcopy_fast(coords), from_shape, to_shape)


def interpolate_point_pair(point_a: Any, point_b: Any, nb_steps: int) -> list[tuple[float, float]]:
    """`nb_steps` evenly spaced points between the two, which are left out."""
    (x1, y1), (x2, y2) = map(float, point_a), map(float, point_b)
    shares = (step / (nb_steps + 1) for step in range(1, nb_steps + 1))
    return [(x1 + share * (x2 - x1), y1 + share * (y2 - y1)) for share in shares]


def interpolate_points(points: ArrayLike, nb_steps: int, closed: bool = True) -> Any:
    """The points, with `nb_steps` more on each edge."""
    return _interpolate(points, closed, lambda length: nb_steps)


def interpolate_points_by_max_distance(points: ArrayLike, max_distance: float, closed: bool = True) -> Any:
    """Cuts each edge into as many equal parts as `max_distance` fits into it."""
    if not max_distance > 0:
        raise ArgumentError(f"max_distance must be above 0, not {max_distance}")
    return _interpolate(points, closed, lambda length: int(length / max_distance - 1) if math.isfinite(length) else 0)


def _interpolate(points: ArrayLike, closed: bool, steps_for: Callable[[float], int]) -> Any:
    points = deepcopy_fast(points)
    if len(points) < 2:
        return points
    result = [points[0]]
    for start, end in pairwise([*points, points[0]] if closed else points):
        result += [*interpolate_point_pair(start, end, steps_for(math.dist(start, end))), end]
    return result[:-1] if closed else result


def convert_cbaois_to_kpsois(cbaois: Any) -> Any:
    """The corners of one image's labels, or of a list of them, as keypoints."""
    if isinstance(cbaois, list):
        return [labels.to_keypoints_on_image() for labels in cbaois]
    return cbaois.to_keypoints_on_image()


def invert_convert_cbaois_to_kpsois_(cbaois: Any, kpsois: Any) -> Any:
    """Moves the labels to where the keypoints from `convert_cbaois_to_kpsois` now are."""
    if not isinstance(cbaois, list):
        return cbaois.invert_to_keypoints_on_image_(kpsois)
    if not isinstance(kpsois, list) or len(kpsois) != len(cbaois):
        raise ArgumentError(f"kpsois must be a list of {len(cbaois)} KeypointsOnImage, one for each of cbaois")
    return [labels.invert_to_keypoints_on_image_(points) for labels, points in zip(cbaois, kpsois, strict=True)]
