"""A loader's labels as torchvision's v2 takes them: a dictionary for instances, and a `Mask` for a class map."""

import importlib
from typing import TYPE_CHECKING, cast

import numpy as np

from stoker.errors import ArgumentTypeError
from stoker.frontends.library import Targets

if TYPE_CHECKING:
    from torch import Tensor

Target = dict[str, "Tensor"]
#: The entries of a target besides the boxes that have a row for each instance. "rows" tells the instances apart.
_PER_INSTANCE = ("rows", "labels", "keypoints", "masks")


def as_target(targets: Targets, size: tuple[int, ...], box_format: str) -> object:
    if targets.class_map is not None:
        return wrapped(targets.class_map, size, None)
    torch = importlib.import_module("torch")
    points = None if targets.points is None else targets.points.astype(np.float32)
    arrays = {"boxes": targets.boxes.astype(np.float32), "labels": targets.labels, "rows": targets.rows}
    arrays |= {key: array for key, array in (("masks", targets.masks), ("keypoints", points)) if array is not None}
    target = cast(Target, wrapped({key: torch.from_numpy(array) for key, array in arrays.items()}, size, "XYXY"))
    return target | {"boxes": _converted(target["boxes"], box_format)}


def wrapped(target: object, size: tuple[int, ...], box_format: object) -> object:
    """With its labels as `tv_tensors` on an image of that size. Later steps would pass over plain tensors, which any
    arithmetic on them gives. `box_format` is that of plain boxes, and None if the target is a class map.
    """
    torch, tv_tensors = importlib.import_module("torch"), importlib.import_module("torchvision.tv_tensors")
    if isinstance(target, dict) == (box_format is None) or target is None:
        wanted = "a class map" if box_format is None else "a dict with boxes and labels"
        raise ArgumentTypeError(f"the step gave a {type(target).__name__} as the target, which must be {wanted}")
    if not isinstance(target, dict):
        return tv_tensors.Mask(target if isinstance(target, torch.Tensor) else np.array(target))
    if not {"boxes", "labels"} <= set(target):
        raise ArgumentTypeError(f"the step gave a target with the keys {list(target)}, and it needs boxes and labels")
    target, boxes = dict(target), target["boxes"]
    fields = {"format": getattr(boxes, "format", box_format), "clamping_mode": getattr(boxes, "clamping_mode", "soft")}
    target["boxes"] = tv_tensors.BoundingBoxes(boxes if len(boxes) else torch.zeros(0, 4), canvas_size=size, **fields)
    target["labels"] = torch.as_tensor(target["labels"])
    if "masks" in target:
        target["masks"] = tv_tensors.Mask(target["masks"])
    if "keypoints" in target:
        target["keypoints"] = tv_tensors.KeyPoints(target["keypoints"], canvas_size=size)
    return target


def _converted(boxes: "Tensor", name: str) -> "Tensor":
    if getattr(getattr(boxes, "format", None), "name", name) == name:
        return boxes
    functional = importlib.import_module("torchvision.transforms.v2.functional")
    return cast("Tensor", functional.convert_bounding_box_format(boxes, new_format=name))


def of_target(target: object) -> Targets:
    if not isinstance(target, dict):
        return Targets(class_map=np.asarray(target))
    boxes = _converted(target["boxes"], "XYXY")
    arrays = {key: np.asarray(target[key]) for key in _PER_INSTANCE if key in target}
    rows = arrays.get("rows", np.full(len(boxes), -1))
    return Targets(rows, arrays["labels"], np.asarray(boxes, np.float64), arrays.get("keypoints"), arrays.get("masks"))


def per_instance(sample: object) -> tuple["Tensor", ...]:
    """A `labels_getter` for such a sample. Masks are filtered without it."""
    target = cast(tuple[object, Target], sample)[1]
    return tuple(target[key] for key in _PER_INSTANCE[:-1] if key in target)


def caught_up(before: Target, after: Target) -> Target:
    """A step that drops or sorts boxes knows nothing of some entries. They take the same rows, known by their boxes."""
    old, new = (np.asarray(target["boxes"], np.float64) for target in (before, after))
    is_same = (new[:, None] == old).all(axis=2) if new.shape[1:] == old.shape[1:] else np.zeros((len(new), 0), bool)
    rows = {key: before[key] for key in ("rows",) if key in before}
    if len(new) == len(old) and (np.array_equal(new, old) or not is_same.any(axis=1).all()):
        return rows | after
    stale = [
        key
        for key in _PER_INSTANCE
        if key in before
        and (key not in after or len(after[key]) != len(new) or (key == "rows" and after[key] is before[key]))
    ]
    if not is_same.any(axis=1).all():
        return {key: value for key, value in after.items() if key != "rows" or key not in stale}
    places = is_same.argmax(axis=1).tolist() if len(new) else []
    return after | {key: before[key][places] for key in stale}
