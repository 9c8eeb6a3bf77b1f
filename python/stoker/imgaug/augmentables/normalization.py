"""imgaug's functions between the forms that users pass and one list for each kind of label."""

from collections.abc import Callable
from typing import Any

from stoker.imgaug.augmentables import _forms


def normalize_images(images: Any) -> Any:
    return _forms.with_channels(_forms.normalized((images, *[None] * len(_forms.KINDS)))[0])


def invert_normalize_images(images: Any, images_old: Any) -> Any:
    return _forms.images_like(images, images_old)


def _pair(name: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    def normalize(inputs: Any, shapes: Any = None) -> Any:
        return None if inputs is None else _forms.labels_of(name, inputs, shapes)

    def invert(labels: Any, labels_old: Any) -> Any:
        return None if labels_old is None else _forms.labels_like(name, labels, labels_old)

    return normalize, invert


normalize_heatmaps, invert_normalize_heatmaps = _pair("heatmaps")
normalize_segmentation_maps, invert_normalize_segmentation_maps = _pair("segmentation_maps")
normalize_keypoints, invert_normalize_keypoints = _pair("keypoints")
normalize_bounding_boxes, invert_normalize_bounding_boxes = _pair("bounding_boxes")
normalize_polygons, invert_normalize_polygons = _pair("polygons")
normalize_line_strings, invert_normalize_line_strings = _pair("line_strings")
