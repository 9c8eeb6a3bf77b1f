"""imgaug's functions between the forms that users pass and one list for each kind of label, and its names for forms."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from stoker.errors import ArgumentTypeError
from stoker.imgaug import dtypes
from stoker.imgaug.augmentables import _forms
from stoker.imgaug.augmentables.base import IAugmentable
from stoker.imgaug.basics.predicates import is_single_number
from stoker.imgaug.basics.types import Array, Images, ShapeLike

#: For each image its shape, or the image itself.
Shapes = Sequence[ShapeLike] | Array | None
#: An OnImage object for each image.
Labels = list[Any] | None

_KINDS = {"f": "float", "i": "int", "u": "uint", "b": "bool"}
_ARRAYS = ("array[float]", "array[int]", "array[uint]")
_EMPTY = "iterable[empty]"


def normalize_images(images: Images | None) -> Any:
    return _forms.with_channels(_forms.normalized((images, *[None] * len(_forms.KINDS)))[0])


def invert_normalize_images(images: Images | None, images_old: Images | None) -> Any:
    return _forms.images_like(images, images_old)


def _normalized(name: str, inputs: object, shapes: Shapes) -> Labels:
    return None if inputs is None else _forms.labels_of(name, inputs, shapes)


def _restored(name: str, labels: Labels, given: object) -> Any:
    return None if given is None else _forms.labels_like(name, labels, given)


def normalize_heatmaps(inputs: object, shapes: Shapes = None) -> Labels:
    return _normalized("heatmaps", inputs, shapes)


def invert_normalize_heatmaps(heatmaps: Labels, heatmaps_old: object) -> Any:
    return _restored("heatmaps", heatmaps, heatmaps_old)


def normalize_segmentation_maps(inputs: object, shapes: Shapes = None) -> Labels:
    return _normalized("segmentation_maps", inputs, shapes)


def invert_normalize_segmentation_maps(segmentation_maps: Labels, segmentation_maps_old: object) -> Any:
    return _restored("segmentation_maps", segmentation_maps, segmentation_maps_old)


def normalize_keypoints(inputs: object, shapes: Shapes = None) -> Labels:
    return _normalized("keypoints", inputs, shapes)


def invert_normalize_keypoints(keypoints: Labels, keypoints_old: object) -> Any:
    return _restored("keypoints", keypoints, keypoints_old)


def normalize_bounding_boxes(inputs: object, shapes: Shapes = None) -> Labels:
    return _normalized("bounding_boxes", inputs, shapes)


def invert_normalize_bounding_boxes(bounding_boxes: Labels, bounding_boxes_old: object) -> Any:
    return _restored("bounding_boxes", bounding_boxes, bounding_boxes_old)


def normalize_polygons(inputs: object, shapes: Shapes = None) -> Labels:
    return _normalized("polygons", inputs, shapes)


def invert_normalize_polygons(polygons: Labels, polygons_old: object) -> Any:
    return _restored("polygons", polygons, polygons_old)


def normalize_line_strings(inputs: object, shapes: Shapes = None) -> Labels:
    return _normalized("line_strings", inputs, shapes)


def invert_normalize_line_strings(line_strings: Labels, line_strings_old: object) -> Any:
    return _restored("line_strings", line_strings, line_strings_old)


def restore_dtype_and_merge(arr: Array | list[Any], input_dtype: DTypeLike) -> Any:
    """Casts an array, or each of a list; a list of arrays of one shape becomes one array."""
    if not isinstance(arr, list):
        return dtypes.restore_dtypes_(arr, input_dtype) if isinstance(arr, np.ndarray) else arr
    parts = [restore_dtype_and_merge(part, input_dtype) for part in arr]
    return np.array(parts) if len({np.shape(part) for part in parts}) == 1 else parts


def find_first_nonempty(attr: object, parents: list[Any] | None = None) -> tuple[Any, bool, list[Any]]:
    """The first value in nested lists, whether there is one, and the lists around it or around the deepest void."""
    parents = parents or []
    is_leaf = isinstance(attr, np.ndarray | str | IAugmentable) or hasattr(attr, "coords")
    if is_leaf or not isinstance(attr, Iterable):
        return attr, True, parents
    deepest = parents
    for part in attr:
        value, is_found, around = find_first_nonempty(part, [*parents, attr])
        if is_found:
            return value, True, around
        deepest = max(deepest, around, key=len)
    return None, False, deepest


def estimate_normalization_type(inputs: object) -> str:
    """Names a form from the outside in, as in "iterable-array[float]" or "iterable-tuple[number,size=2]"."""
    value, is_found, around = find_first_nonempty(inputs)
    if not is_found:
        name = _EMPTY
    elif around and isinstance(around[-1], tuple) and all(map(is_single_number, around[-1])):
        name = f"tuple[number,size={len(around.pop())}]"
    elif value is None:
        return "None"
    elif isinstance(value, np.ndarray):
        name = f"array[{_KINDS.get(value.dtype.kind, value.dtype.kind)}]"
    else:
        name = type(value).__name__
    return "iterable-" * len(around) + name


def _checked_form(name: str, inputs: object, by_depth: Sequence[Collection[str]]) -> str:
    """`by_depth` has what may stand alone, then what may stand in a list, in a list of lists, and so on."""
    known = ["None", *("iterable-" * depth + leaf for depth, leaves in enumerate(by_depth) for leaf in leaves)]
    if (form := estimate_normalization_type(inputs)) not in known:
        raise ArgumentTypeError(f"{name} cannot have the form {form}; it takes {', '.join(known)}")
    return form


def _map_form(name: str, inputs: object, arrays: Collection[str]) -> str:
    leaves = (*arrays, _forms.KINDS[name].__name__)
    return _checked_form(name, inputs, [(*leaves, _EMPTY), leaves])


def _row_form(name: str, inputs: object, width: int) -> str:
    kind = _forms.KINDS[name]
    items = (f"tuple[number,size={width}]", kind._ITEM.__name__)
    outer = (*_ARRAYS, *items, kind.__name__, _EMPTY)
    return _checked_form(name, inputs, [outer, outer, items])


def _path_form(name: str, inputs: object) -> str:
    kind, points = _forms.KINDS[name], ("tuple[number,size=2]", "Keypoint")
    paths = (*_ARRAYS, kind._ITEM.__name__, _EMPTY)
    whole = (*paths, kind.__name__)
    return _checked_form(name, inputs, [whole, (*whole, *points), (*paths, *points), points])


def estimate_heatmaps_norm_type(heatmaps: object) -> str:
    return _map_form("heatmaps", heatmaps, ["array[float]"])


def estimate_segmaps_norm_type(segmentation_maps: object) -> str:
    return _map_form("segmentation_maps", segmentation_maps, ["array[int]", "array[uint]", "array[bool]"])


def estimate_keypoints_norm_type(keypoints: object) -> str:
    return _row_form("keypoints", keypoints, 2)


def estimate_bounding_boxes_norm_type(bounding_boxes: object) -> str:
    return _row_form("bounding_boxes", bounding_boxes, 4)


def estimate_polygons_norm_type(polygons: object) -> str:
    return _path_form("polygons", polygons)


def estimate_line_strings_norm_type(line_strings: object) -> str:
    return _path_form("line_strings", line_strings)
