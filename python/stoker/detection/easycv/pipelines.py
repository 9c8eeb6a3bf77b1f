"""The two steps that begin nearly every mmdet pipeline, and the running of a pipeline."""

import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from stoker._support.checks import StrPath
from stoker.detection.easycv import _images
from stoker.detection.easycv._samples import Record
from stoker.errors import ArgumentError, ArgumentTypeError


class LoadImageFromFile:
    """Adds the image as BGR, with its names and shapes. It is turned as its record's boxes and polygons need."""

    def __init__(
        self, to_float32: bool = False, color_type: str = "color", file_client_args: Record | None = None
    ) -> None:
        if color_type != "color" or (file_client_args or {}).get("backend", "disk") != "disk":
            raise ArgumentError('LoadImageFromFile takes only color_type="color" and the disk backend')
        self.to_float32 = to_float32

    def __call__(self, results: Record) -> Record:
        name = results["img_info"]["filename"]
        filename = locate(results["img_prefix"], name)
        rgb = _images.read_as_drawn(filename, results["img_info"].get("width"), results["img_info"].get("height"))
        image = _images.to_bgr(rgb, np.float32 if self.to_float32 else np.uint8)
        results.update(filename=filename, ori_filename=name, img=image, img_fields=["img"])
        results.update(dict.fromkeys(("img_shape", "ori_shape", "ori_img_shape"), image.shape))
        return results


class LoadAnnotations:
    """Adds `gt_bboxes`, `gt_bboxes_ignore` and `gt_labels`."""

    def __init__(
        self,
        with_bbox: bool = True,
        with_label: bool = True,
        with_mask: bool = False,
        with_seg: bool = False,
        poly2mask: bool = True,
        file_client_args: Record | None = None,
    ) -> None:
        if with_mask or with_seg:
            raise ArgumentError('LoadAnnotations does not draw masks; the polygons are in results["ann_info"]["masks"]')
        self.with_bbox, self.with_label = with_bbox, with_label

    def __call__(self, results: Record) -> Record:
        info = results["ann_info"]
        if self.with_bbox:
            results.update(gt_bboxes=info["bboxes"].copy(), gt_bboxes_ignore=info["bboxes_ignore"].copy())
            results["bbox_fields"] += ["gt_bboxes_ignore", "gt_bboxes"]
        if self.with_label:
            results["gt_labels"] = info["labels"].copy()
        return results


class Compose:
    """Runs callables, or dicts that name one of the steps above, until one gives None."""

    def __init__(self, transforms: Iterable[Any]) -> None:
        self.transforms = [_build(transform) for transform in transforms]

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
            if data is None:
                break
        return data


def locate(prefix: StrPath | None, name: str) -> str:
    path = os.path.join(prefix or "", name)
    return path.replace("\\", "/") if "\\" in name and not os.path.exists(path) else path


def _build(transform: Any) -> Callable[[Any], Any]:
    if isinstance(transform, dict):
        arguments = dict(transform)
        kind = arguments.pop("type", None)
        kind = {step.__name__: step for step in (LoadImageFromFile, LoadAnnotations)}.get(kind, kind)
        if not callable(kind):
            raise ArgumentError(
                f"pipeline dicts can name LoadImageFromFile and LoadAnnotations; pass {kind!r} as a callable"
            )
        transform = kind(**arguments)
    if not callable(transform):
        raise ArgumentTypeError(f"a pipeline holds callables and dicts, not {transform!r}")
    step: Callable[[Any], Any] = transform
    return step
