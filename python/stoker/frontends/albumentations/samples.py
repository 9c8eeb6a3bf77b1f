"""The keywords of a call as arrays, and back."""

import sys
from functools import cache
from typing import Literal

import numpy as np

from stoker.frontends.albumentations import labels
from stoker.frontends.albumentations.arguments import Original
from stoker.frontends.albumentations.conversions import PLANAR_MASKS, TWO_AXES
from stoker.frontends.albumentations.labels import Data, Numbers, Rows, Size
from stoker.frontends.library import Arrays, Form, InPython, Pixels
from stoker.frontends.lowerings import need

#: What the library takes each of these keywords for, unless `additional_targets` has others.
ROLES = {name: name for name in ("image", "mask", "masks", "bboxes", "keypoints", "force_apply")} | {
    name: name for name in ("images", "volume", "volumes", "mask3d", "masks3d")
}
_READERS = {
    ("bboxes", False): labels.given_boxes,
    ("bboxes", True): labels.prepared_boxes,
    ("keypoints", False): labels.given_points,
    ("keypoints", True): labels.prepared_points,
}


class Sample:
    __slots__ = ("arguments", "data", "state", "targets")

    def __init__(self, data: Data, state: Literal["given", "prepared"]) -> None:
        """Its labels are as the caller has them, or as the library's processors leave them for its steps."""
        self.data, self.state = data, state
        #: Those of a call that has positional ones.
        self.arguments: tuple[object, ...] = ()
        #: What a loader has handed over.
        self.targets: object = None


@cache
def _form(dtype: np.dtype[np.generic], shape: tuple[int, ...], has_boxes: bool, has_points: bool) -> Form:
    """`shape` has the sides after the height and the width."""
    need(dtype in (np.uint8, np.float32), f"the image holds {dtype}")
    need(len(shape) < 2 and 0 < sum(shape or [1]) <= 64, f"the image's pixels have the shape {shape}")
    return Form("array", dtype.name, sum(shape or [1]), "float" if has_boxes else "none", has_points)


def as_tensor(array: Pixels) -> object:
    return sys.modules["torch"].from_numpy(array)


class Parts:
    """The keywords of a sample, by what is to be done to them."""

    __slots__ = ("boxes", "data", "form", "images", "masks", "points", "stacks")

    def __init__(self, data: Data, roles: dict[str, str], processors: dict[str, Original], is_prepared: bool) -> None:
        first = data.get("image")
        if type(first) is not np.ndarray or first.ndim < 2 or not first.size:
            raise InPython("it gets no array with pixels as its image")
        self.data, self.images = data, ["image"]
        self.masks: list[str] = []
        self.stacks: list[str] = []
        self.boxes: list[Rows] = []
        self.points: list[Rows] = []
        has_boxes = has_points = False
        if len(data) > 1:
            for name, value in data.items():
                if name != "image" and value is not None and (role := roles.get(name)):
                    self._add(name, role, first, processors, is_prepared)
            has_boxes = bool(self.boxes) and any(len(rows.coordinates) for rows in self.boxes)
            has_points = bool(self.points) and any(len(rows.coordinates) for rows in self.points)
        self.form = _form(first.dtype, first.shape[2:], has_boxes, has_points)

    def _add(self, name: str, role: str, first: Pixels, processors: dict[str, Original], is_prepared: bool) -> None:
        value, size = self.data[name], first.shape[:2]
        if role == "image":
            is_alike = type(value) is np.ndarray and (value.shape, value.dtype) == (first.shape, first.dtype)
            need(is_alike, "its images are of several kinds")
            self.images.append(name)
        elif role == "mask":
            _check_mask(value, size)
            self.masks.append(name)
        elif role == "masks":
            need(type(value) in (list, tuple, np.ndarray), "its masks are no list or array")
            for mask in value:
                _check_mask(mask, size)
                need((mask.shape, mask.dtype) == (value[0].shape, value[0].dtype), "its masks are of several kinds")
            self.stacks += [name] * bool(len(value))
        elif role in processors:
            rows = _READERS[role, is_prepared](self.data, name, processors[role].params, size)
            (self.boxes if role == "bboxes" else self.points).append(rows)
        else:
            raise InPython(f"it gets {name}")

    def arrays(self) -> Arrays:
        data = self.data
        images, masks = [data[name] for name in self.images], [data[name] for name in self.masks]
        for name in self.stacks:
            masks.extend(data[name])
        images = images if images[0].ndim == 3 else [image[..., None] for image in images]
        return Arrays(images, masks, _joined(self.boxes), _joined(self.points))

    def rebuilt(self, arrays: Arrays, form: Form, keeps_lists: bool) -> Data:
        """Unless it `keeps_lists`, a list of masks becomes an array."""
        result, is_tensor = self.data.copy(), form.kind == "tensor"
        is_flat = form.channels == 1 and (self.data["image"].ndim == 2 or TWO_AXES in form.pending)
        for name, image in zip(self.images, arrays.images, strict=True):
            result[name] = as_tensor(image) if is_tensor else image[..., 0] if is_flat else image
        if arrays.masks:
            is_planar = PLANAR_MASKS in form.pending
            masks = (mask.transpose(2, 0, 1) if is_planar and mask.ndim == 3 else mask for mask in arrays.masks)
            finished = as_tensor if is_tensor else np.asarray
            for name in self.masks:
                result[name] = finished(next(masks))
            for name in self.stacks:
                stack = [next(masks) for _ in range(len(result[name]))]
                is_list = keeps_lists and name == "masks" and type(result[name]) is not np.ndarray
                result[name] = list(map(finished, stack)) if is_list else finished(np.stack(stack))
        if self.boxes or self.points:
            size = arrays.images[0].shape[1:] if is_tensor else arrays.images[0].shape[:2]
            _spread(self.boxes, arrays.boxes, size, result)
            _spread(self.points, arrays.points, size, result)
        return result


def _check_mask(mask: Original, size: Size) -> None:
    if type(mask) is not np.ndarray or mask.shape[:2] != size or mask.ndim > 3 or not mask.size:
        raise InPython("a mask is no array of the image's size")
    if mask.dtype.kind not in "biuf" or not mask.dtype.isnative:
        raise InPython(f"a mask holds {mask.dtype}")


def _joined(sets: list[Rows]) -> Numbers | None:
    if len(sets) > 1:
        return np.concatenate([rows.coordinates for rows in sets])
    return sets[0].coordinates if sets else None


def _spread(sets: list[Rows], moved: Numbers | None, size: Size, result: Data) -> None:
    start = 0
    for rows in sets:
        assert moved is not None
        rows.write(moved[start : (start := start + len(rows.coordinates))], size, result)
