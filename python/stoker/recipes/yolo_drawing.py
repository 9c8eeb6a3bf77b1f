"""A batch of YOLO's recipe, for a person to look at."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from stoker._support import drawing

#: The corners of a square around 0, whose sides are 1.
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32) / 2


def drawn(batch: Mapping[str, NDArray[np.float32]], classes: Sequence[str], mask_ratio: int) -> list[Image]:
    """`batch` has a mask for each instance, if it has any."""
    cells = []
    for number, planes in enumerate(batch["img"]):
        pixels, rows = np.ascontiguousarray(planes.transpose(1, 2, 0)), batch["batch_idx"] == number
        size = np.array(pixels.shape[1::-1], np.float32)
        if "masks" in batch:
            # A mask's sides are rounded down, so it may end short of the image.
            masks = np.pad(batch["masks"][rows], [(0, 0), (0, 1), (0, 1)]).astype(np.uint8)
            pixels = drawing.tinted_by_masks(pixels, masks, mask_ratio)
        corners = _corners(batch["bboxes"][rows], size)
        boxes = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        cells.append(cell := drawing.with_boxes(pixels, boxes, batch["cls"][rows, 0].astype(np.int64), classes))
        if batch["bboxes"].shape[1] == 5:
            drawing.add_rings(cell, corners[:, None])
        if "keypoints" in batch:
            drawing.add_keypoints(cell, batch["keypoints"][rows] * np.append(size, np.float32(1)))
    return cells


def _corners(boxes: NDArray[np.float32], size: NDArray[np.float32]) -> NDArray[np.float32]:
    angles = boxes[:, 4] if boxes.shape[1] == 5 else np.zeros(len(boxes), np.float32)
    turns = np.array([[np.cos(angles), np.sin(angles)], [-np.sin(angles), np.cos(angles)]]).transpose(2, 0, 1)
    corners: NDArray[np.float32] = boxes[:, None, :2] * size + (_SQUARE * boxes[:, None, 2:4] * size) @ turns
    return corners
