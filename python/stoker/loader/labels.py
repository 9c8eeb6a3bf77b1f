"""A sample's labels on their way through steps in Python. `rust/loader/src/tasks/handover.rs` is the other side."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stoker.errors import ArgumentError
from stoker.frontends.library import Pixels, Targets

#: Arrays of three axes, by name.
Handed = dict[str, Pixels]
_Floats = NDArray[np.float64]


def as_targets(handed: Handed, ignore_index: int | None) -> Targets:
    """A library knows one kind of point, so corners follow the keypoints. All are copies, which a step may change."""
    if "class_map" in handed:
        classes = np.asarray(handed["class_map"][..., 0], np.int64)
        fits_bytes = all(0 <= label < 256 for label in (classes.min(), classes.max(), ignore_index or 0))
        return Targets(class_map=classes.astype(np.uint8 if fits_bytes else np.int32))
    labels, masks = np.array(handed["labels"].ravel(), np.int64), handed.get("masks")
    points = [handed[name][..., :2] for name in ("keypoints", "corners") if name in handed]
    boxes = np.array(handed["boxes"][..., 0], np.float64)
    return Targets(
        np.arange(len(labels)),
        labels,
        boxes,
        np.concatenate(points, axis=1) if points else None,
        None if masks is None else masks.copy(),
    )


def handed_back(
    targets: Targets, before: Handed, image: Pixels, flip_idx: Sequence[int] | None
) -> tuple[Pixels, Handed]:
    """Checks what the steps have made of the labels. `image` comes back mirrored if its sides cannot be told."""
    size = image.shape[:2]
    if "class_map" in before:
        classes = np.asarray(targets.class_map)
        if classes.size != size[0] * size[1] or np.squeeze(classes).shape != np.empty(size, bool).squeeze().shape:
            raise ArgumentError(f"the steps gave a class map of the shape {classes.shape} for an image of {size}")
        return image, {"class_map": _whole(classes, "a class map").reshape(size)}
    boxes, count = np.asarray(targets.boxes, np.float64).reshape(-1, 4), len(targets.boxes)
    rows, points = (
        np.asarray(targets.rows, np.int64),
        sum(before[name].shape[1] for name in ("keypoints", "corners") if name in before),
    )
    shapes = {
        "labels": (count,),
        "rows": (count,),
        "points": points and (count, points, 2),
        "masks": "masks" in before and (count, *size),
    }
    for name, shape in shapes.items():
        if shape and count and (found := np.shape(getattr(targets, name))) != shape:
            raise ArgumentError(f"the steps gave {count} boxes on an image of {size}, but {name} of the shape {found}")
    after: Handed = {
        "rows": rows[:, None],
        "labels": _whole(targets.labels, "labels").reshape(-1, 1),
        "boxes": boxes,
    }
    if not count:
        return image, after
    if "masks" in before and not (
        (rows >= 0).all() and np.array_equal(before["masks"][rows], np.asarray(targets.masks))
    ):
        after["masks"] = (np.asarray(targets.masks) != 0).view(np.uint8)
    moved = np.asarray(targets.points if points else (), np.float64)
    if "corners" in before:
        after["corners"] = moved[:, -4:]
    if "keypoints" in before:
        old = (
            np.asarray(before["keypoints"][rows], np.float64)
            if len(before["keypoints"])
            else np.zeros((count, points, 3))
        )
        new = moved[:, : old.shape[1]]
        visibility = np.where(rows[:, None] < 0, 2, old[..., 2]) * np.isfinite(new).all(axis=2)
        after["keypoints"] = keypoints = np.dstack([np.nan_to_num(new), visibility])
        sides = _change_of_sides(old[rows >= 0], keypoints[rows >= 0], flip_idx)
        if sides == "swapped":
            keypoints[..., 2] = np.where(rows[:, None] < 0, 2, old[:, flip_idx, 2]) * np.isfinite(new).all(axis=2)
        elif sides == "mirrored" and flip_idx is not None:
            after["keypoints"] = keypoints[:, flip_idx]
        elif sides == "mirrored":
            return image[:, ::-1], _mirrored(after, size[1])
    return image, after


def _whole(values: Pixels, name: str) -> NDArray[np.int64]:
    """A step that scales or blends classes has made others of them, which rounding would hide."""
    array = np.asarray(values)
    if array.dtype.kind == "f" and (odd := array[array != np.floor(array)]).size:
        raise ArgumentError(f"the steps gave {name} with the value {odd[0]:g}, and classes are whole numbers")
    return array.astype(np.int64)


def _change_of_sides(old: _Floats, new: _Floats, flip_idx: Sequence[int] | None) -> str:
    """No step says whether it has mirrored the image, or also swapped the sides. The best affine fit tells."""
    fits = {}
    for name, start in {"mirrored": old, **({} if flip_idx is None else {"swapped": old[:, flip_idx]})}.items():
        is_seen = (start[..., 2] > 0) & (new[..., 2] > 0)
        inputs, outputs = np.column_stack([start[is_seen][:, :2], np.ones(is_seen.sum())]), new[is_seen][:, :2]
        matrix, _, rank, _ = np.linalg.lstsq(inputs, outputs, rcond=None) if len(inputs) else (np.eye(3), 0, 0, 0)
        if rank == 3:
            # Where both fit, the step is taken to have left the order alone, as the libraries do.
            error = np.abs(inputs @ matrix - outputs).mean() + 0.01 * (name == "swapped")
            fits[name if np.linalg.det(matrix[:2]) < 0 else f"not {name}"] = error
    return min(fits, key=fits.__getitem__, default="")


def _mirrored(labels: Handed, width: int) -> Handed:
    mirrored = {name: array[..., ::-1] if name == "masks" else array.copy() for name, array in labels.items()}
    mirrored["boxes"][:, [0, 2]] = width - np.asarray(labels["boxes"][:, [2, 0]], np.float64)
    for name in {"keypoints", "corners"} & set(labels):
        mirrored[name][..., 0] = width - np.asarray(labels[name][..., 0], np.float64)
    return mirrored
