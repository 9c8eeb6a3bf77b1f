"""A loader's labels as torchvision's v2 takes them: a dictionary for instances, and a `Mask` for a class map."""

import importlib
from typing import TYPE_CHECKING, cast

import numpy as np

from stoker.errors import ArgumentTypeError
from stoker.frontends.library import Pixels, Targets

if TYPE_CHECKING:
    from torch import Tensor

Target = dict[str, "Tensor"]
#: The entries of a target besides the boxes that have a row for each instance. "rows" tells the instances apart.
_PER_INSTANCE = ("rows", "labels", "keypoints", "masks")


def as_target(targets: Targets, size: tuple[int, ...], is_pure: bool) -> object:
    torch, tv_tensors = importlib.import_module("torch"), importlib.import_module("torchvision.tv_tensors")

    def wrapped(kind: str, array: Pixels, **fields: object) -> object:
        tensor = torch.from_numpy(array)
        return tensor if is_pure or not kind else getattr(tv_tensors, kind)(tensor, **fields)

    if targets.class_map is not None:
        return wrapped("Mask", targets.class_map)
    target = {
        "boxes": wrapped("BoundingBoxes", targets.boxes.astype(np.float32), format="XYXY", canvas_size=size),
        "labels": wrapped("", targets.labels),
        "rows": wrapped("", targets.rows),
    }
    if targets.masks is not None:
        target["masks"] = wrapped("Mask", targets.masks)
    if targets.points is not None:
        target["keypoints"] = wrapped("KeyPoints", targets.points.astype(np.float32), canvas_size=size)
    return target


def of_target(target: object) -> Targets:
    if not isinstance(target, dict):
        return Targets(class_map=np.asarray(target))
    if not {"boxes", "labels"} <= set(target):
        raise ArgumentTypeError(f"a step gave a target with the keys {list(target)}, and it needs boxes and labels")
    boxes = target["boxes"]
    if getattr(getattr(boxes, "format", None), "name", "XYXY") != "XYXY":
        boxes = importlib.import_module("torchvision.transforms.v2.functional").convert_bounding_box_format(
            boxes, new_format="XYXY"
        )
    arrays = {key: np.asarray(target[key]) for key in _PER_INSTANCE if key in target}
    rows = arrays.get("rows", np.full(len(boxes), -1))
    return Targets(rows, arrays["labels"], np.asarray(boxes, np.float64), arrays.get("keypoints"), arrays.get("masks"))


def per_instance(sample: object) -> tuple["Tensor", ...]:
    """A `labels_getter` for such a sample. Masks are filtered without it."""
    target = cast(tuple[object, Target], sample)[1]
    return tuple(target[key] for key in _PER_INSTANCE[:-1] if key in target)


def caught_up(before: Target, after: Target) -> Target:
    """A step that drops boxes knows nothing of some entries. They lose the same rows, known by their boxes."""
    old, new = (np.asarray(target["boxes"], np.float64).reshape(-1, 4) for target in (before, after))
    stale = [key for key in _PER_INSTANCE if key in before and len(after.get(key, before[key])) != len(new)]
    if not stale:
        return {key: before[key] for key in ("rows",) if key in before} | after
    is_same = (new[:, None] == old).all(axis=2)
    if not is_same.any(axis=1).all():
        return {key: value for key, value in after.items() if key != "rows" or key not in stale}
    return after | {key: before[key][is_same.argmax(axis=1).tolist() if len(new) else []] for key in stale}
