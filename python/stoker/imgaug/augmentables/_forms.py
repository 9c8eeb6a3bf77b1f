"""From the many forms in which users pass images and labels to one list for each kind, and back to the same forms."""

from operator import length_hint
from typing import Any

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables.base import IAugmentable
from stoker.imgaug.augmentables.bbs import BoundingBox, BoundingBoxesOnImage
from stoker.imgaug.augmentables.heatmaps import HeatmapsOnImage
from stoker.imgaug.augmentables.kps import Keypoint, KeypointsOnImage
from stoker.imgaug.augmentables.lines import LineStringsOnImage
from stoker.imgaug.augmentables.polys import PolygonsOnImage
from stoker.imgaug.augmentables.segmaps import SegmentationMapsOnImage
from stoker.imgaug.basics.predicates import is_single_number
from stoker.imgaug.basics.types import Array, ShapeLike

#: A value for each of `NAMES`, or None.
Columns = tuple[Any, ...]

KINDS: dict[str, Any] = {
    "heatmaps": HeatmapsOnImage,
    "segmentation_maps": SegmentationMapsOnImage,
    "keypoints": KeypointsOnImage,
    "bounding_boxes": BoundingBoxesOnImage,
    "polygons": PolygonsOnImage,
    "line_strings": LineStringsOnImage,
}
NAMES = ("images", *KINDS)
_MAPS = NAMES[1:3]
_WIDTHS = {"keypoints": 2, "bounding_boxes": 4}
# How much a value stands for.
_POINT, _ITEM, _IMAGE, _BATCH = range(-1, 3)


def normalized(columns: Columns) -> Columns:
    """Labels become lists of OnImage objects. Images may still lack their axis for channels."""
    images = columns[0]
    if isinstance(images, np.ndarray):
        images = images[None] if images.ndim == 2 else images
    elif images is not None and not isinstance(images, list):
        images = listed(images, "images")
    values = [images]
    for name, given in zip(KINDS, columns[1:], strict=True):
        values.append(None if given is None else labels_of(name, given, images))
    return tuple(values)


def restored(columns: Columns, given: Columns) -> Columns:
    values = [images_like(columns[0], given[0])]
    for name, value, old in zip(KINDS, columns[1:], given[1:], strict=True):
        values.append(None if old is None else labels_like(name, value, old))
    return tuple(values)


def count_rows(columns: Columns) -> int:
    for column in columns:
        # What has no length is refused later, by name.
        if column is not None and (rows := length_hint(column)):
            return rows
    return 0


def check_column(name: str, entries: Any, rows: int) -> None:
    if len(entries) != rows:
        raise ArgumentError(f"there are {name} for {len(entries)} images, but the batch has {rows}")
    for entry in entries if name in KINDS else ():
        if not isinstance(entry, KINDS[name]):
            raise ArgumentTypeError(f"{name} takes {KINDS[name].__name__}, not {type(entry).__name__}")


def listed(values: Any, name: str) -> list[Any]:
    try:
        entries = iter(values)
    except TypeError:
        raise ArgumentTypeError(f"{name} must be a list or an array, not {type(values).__name__}") from None
    return list(entries)


def with_channels(images: Any) -> Any:
    if images is None:
        return None
    if isinstance(images, np.ndarray) and images.dtype != object:
        if images.ndim not in (3, 4):
            raise ArgumentError(f"an array of images must have 3 or 4 axes, not the shape {images.shape}")
        return images if images.ndim == 4 else images[..., None]
    for image in images:
        if not isinstance(image, np.ndarray):
            raise ArgumentTypeError(f"an image must be a NumPy array, not {type(image).__name__}")
        if image.ndim not in (2, 3):
            raise ArgumentError(f"an image must be (height, width) or (height, width, channels), not {image.shape}")
    return [image if image.ndim == 3 else image[..., None] for image in images]


def images_like(images: Any, given: Any) -> Any:
    """Takes off the axes that `normalized` and `with_channels` added."""
    if images is None:
        return None
    if isinstance(given, np.ndarray) and given.dtype != object:
        if given.ndim == 4:
            return images
        images = _flat(images, 4) if isinstance(images, np.ndarray) else [_flat(image, 3) for image in images]
        return images[0] if given.ndim == 2 else images
    if not isinstance(given, list | tuple | np.ndarray) or len(given) != len(images):
        return list(images)
    return [image if old.ndim == 3 else _flat(image, 3) for image, old in zip(images, given, strict=True)]


def _flat(array: Array, axes: int) -> Array:
    return array[..., 0] if array.ndim == axes and array.shape[-1] == 1 else array


def labels_of(name: str, given: Any, images: Any) -> list[Any] | None:
    """One OnImage object for each image, or None if there is no label at all. `images` may be their shapes."""
    kind = KINDS[name]
    if isinstance(given, kind):
        return [given]
    if type(given) is list and given and isinstance(given[0], kind) and isinstance(given[-1], kind):
        return given
    level = _level(name, given, 0 if images is None else len(images))
    if level is None:
        return None
    entries = [[given]] if level == _ITEM else [given] if level == _IMAGE else list(given)
    if all(isinstance(entry, kind) for entry in entries):
        return entries
    if images is None:
        raise ArgumentError(f"{name} without images must be {kind.__name__}, which knows the image's size")
    if len(entries) != len(images):
        raise ArgumentError(f"there are {name} for {len(entries)} images, but {len(images)} images")
    return [
        _on_image(name, entry, getattr(image, "shape", image)) for entry, image in zip(entries, images, strict=True)
    ]


def labels_like(name: str, labels: list[Any] | None, given: Any) -> Any:
    kind = KINDS[name]
    if not labels:
        return given.copy() if isinstance(given, np.ndarray) else _emptied(given)
    if isinstance(given, kind):
        return labels[0]
    if type(given) is list and isinstance(given[0], kind):
        return labels
    level = _level(name, given, len(labels))
    if level == _ITEM:
        return next(iter(_entry_like(name, labels[0], [given])), None)
    if level == _IMAGE:
        return _entry_like(name, labels[0], given)
    entries = [_entry_like(name, entry, given[min(row, len(given) - 1)]) for row, entry in enumerate(labels)]
    return _stacked(entries) if isinstance(given, np.ndarray) and given.dtype != object else entries


def _emptied(given: Any) -> Any:
    return [_emptied(part) for part in given] if isinstance(given, list | tuple) else given


def _stacked(arrays: list[Any]) -> Any:
    return (
        np.array(arrays)
        if len({np.shape(array) if isinstance(array, np.ndarray) else id(array) for array in arrays}) == 1
        else arrays
    )


def _level(name: str, given: Any, rows: int) -> int | None:
    if name in _MAPS and isinstance(given, np.ndarray) and given.dtype != object:
        alone = given.ndim == 2 or (given.ndim == 3 and rows == 1 and len(given) != 1)
        return _IMAGE if alone or given.ndim < 2 else _BATCH
    level = _depth(name, given)
    if level is not None and not _ITEM <= level <= _BATCH:
        shown = f"an array of shape {given.shape}" if isinstance(given, np.ndarray) else f"this {type(given).__name__}"
        raise ArgumentError(f"{name} takes the labels of one image or a list of those, which {shown} is not")
    return level


def _depth(name: str, value: Any) -> int | None:
    """How much `value` stands for, from a point to a batch; None if it is too empty to tell."""
    kind, axes = KINDS[name], 1 if name in _WIDTHS else 2
    if isinstance(value, np.ndarray) and value.dtype != object:
        return _IMAGE if name in _MAPS else None if value.shape == (0,) else value.ndim - axes
    if isinstance(value, list | tuple | np.ndarray):
        depths = (_depth(name, part) for part in value)
        return next((depth + 1 for depth in depths if depth is not None), None)
    if isinstance(value, kind):
        return _IMAGE
    if name not in _MAPS:
        if isinstance(value, kind._ITEM):
            return _ITEM
        if isinstance(value, Keypoint) and axes == 2:
            return _POINT
        if is_single_number(value):
            return _ITEM - axes
    raise ArgumentTypeError(f"{name} takes {kind.__name__} or arrays, not {type(value).__name__}")


def _on_image(name: str, entry: Any, shape: ShapeLike) -> Any:
    kind = KINDS[name]
    if isinstance(entry, IAugmentable):
        return entry
    if name == "segmentation_maps" and np.asarray(entry).dtype.kind not in "biu":
        raise ArgumentTypeError(f"segmentation_maps must hold integers or bools, not {np.asarray(entry).dtype}")
    if name in _MAPS:
        return kind(entry, shape)
    if not isinstance(entry, list | tuple | np.ndarray):
        raise ArgumentTypeError(f"{name} must have a list or an array for each image, not {type(entry).__name__}")
    if name not in _WIDTHS:
        return kind([item if isinstance(item, kind._ITEM) else kind._ITEM(item) for item in entry], shape)
    if len(entry) and isinstance(entry[0], kind._ITEM):
        return kind(list(entry), shape)
    try:
        rows = np.array(entry, np.float32)
    except (TypeError, ValueError):
        raise ArgumentTypeError(f"{name} must be rows of {_WIDTHS[name]} numbers") from None
    if rows.size and rows.shape[1:] != (_WIDTHS[name],):
        raise ArgumentError(f"an image's {name} must have shape (n, {_WIDTHS[name]}), not {rows.shape}")
    return (kind.from_xy_array if name == "keypoints" else kind.from_xyxy_array)(rows.reshape(-1, _WIDTHS[name]), shape)


def _entry_like(name: str, labels: Any, given: Any) -> Any:
    if isinstance(given, IAugmentable):
        return labels
    if name in _MAPS:
        array = labels.arr_0to1 if name == "heatmaps" else labels.arr
        return _cast(_flat(array, 3) if given.ndim == 2 else array, given)
    if isinstance(given, np.ndarray) and given.dtype != object:
        if name in _WIDTHS:
            return _cast(labels.to_xy_array() if name == "keypoints" else labels.to_xyxy_array(), given)
        return _stacked([_cast(item.coords, given) for item in labels]) if len(labels) else given[:0].copy()
    if not len(given):
        return list(labels)
    return [_item_like(item, given[min(place, len(given) - 1)]) for place, item in enumerate(labels)]


def _item_like(item: Any, given: Any) -> Any:
    if not isinstance(given, list | tuple | np.ndarray):
        return item
    values: Any = item.coords.ravel() if isinstance(item, Keypoint | BoundingBox) else item.coords
    if isinstance(given, np.ndarray):
        return _cast(values, given)
    if values.ndim == 1:
        numbers = values.tolist()
        whole = all(type(number) is int for number in given) and all(number.is_integer() for number in numbers)
        return tuple(map(int, numbers) if whole else numbers)
    return [Keypoint(x, y) if isinstance(given[0], Keypoint) else (x, y) for x, y in values.tolist()]


def _cast(values: Array, given: Array) -> Array:
    if values.dtype.kind == "f" and given.dtype.kind in "iu":
        limits = np.iinfo(given.dtype)
        values = np.rint(values, dtype=np.float64).clip(limits.min, limits.max)
    return values.astype(given.dtype, copy=False)
