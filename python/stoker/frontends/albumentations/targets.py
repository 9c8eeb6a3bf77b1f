"""A loader's labels as the library's steps take them. An extra column tells to which instance each row belongs."""

import numpy as np

from stoker.frontends.albumentations.labels import Data, Size, sides
from stoker.frontends.library import Targets

#: A keypoint has x, y, z, an angle and a scale before its instance and its number.
_INSTANCE, _NUMBER = 5, 6


def as_data(targets: Targets, size: Size) -> Data:
    if targets.class_map is not None:
        return {"mask": targets.class_map}
    data: Data = {"bboxes": np.column_stack([targets.boxes / sides(size), np.arange(len(targets.boxes))])}
    if targets.masks is not None and len(targets.masks):
        data["masks"] = targets.masks
    if targets.points is not None:
        points = np.asarray(targets.points, np.float32)
        instances, numbers = np.nonzero(~np.isnan(points).any(axis=2))
        # The library's flips and warps count from the centre of the first pixel.
        columns = [points[instances, numbers] - 0.5, np.zeros((len(numbers), 3)), instances, numbers]
        data["keypoints"] = np.column_stack(columns).astype(np.float32)
    return data


def of_data(data: Data, before: Targets, size: Size) -> Targets:
    if before.class_map is not None:
        return Targets(class_map=np.asarray(data["mask"]))
    table = np.asarray(data["bboxes"], np.float64) if len(data["bboxes"]) else np.zeros((0, 5))
    if table.shape[1] < 5:
        raise ValueError("a step has cut off the boxes' fifth column, which tells the instances apart")
    boxes, instances = table[:, :4] * sides(size), table[:, 4].astype(np.int64)
    masks, points = before.masks, before.points
    if masks is not None:
        masks = np.asarray(data["masks"])[instances] if len(instances) else np.zeros((0, *size), masks.dtype)
    if points is not None:
        found = np.asarray(data["keypoints"]).reshape(-1, _NUMBER + 1)
        points = np.full((len(boxes), *points.shape[1:]), np.nan, np.float32)
        for instance, box, placed in zip(instances, boxes, points, strict=True):
            # A mirroring border repeats an instance, and each copy takes the points that are nearest to it.
            rows = found[found[:, _INSTANCE] == instance]
            rows = rows[np.argsort(-np.abs(rows[:, :2] - (box[:2] + box[2:]) / 2).sum(axis=1))]
            placed[rows[:, _NUMBER].astype(np.int64)] = rows[:, :2] + 0.5
    return Targets(before.rows[instances], before.labels[instances], boxes, points, masks)
