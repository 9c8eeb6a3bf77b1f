"""The loaders' class maps."""

import numpy as np

from stoker.reference._types import Array
from stoker.reference.letterbox import Size, placement
from stoker.reference.plan import Plan, motion, transform

#: A position this close below the edge of a pixel counts as on it.
_TIE = 1e-6


def fit_class_map(plan: Plan, classes: Array, size: Size, ignore_index: int = 255, fit: str = "letterbox") -> Array:
    """Follows each output pixel back through a plan of affine steps, and takes the class that it lands on."""
    frame = plan["steps"][-1]["output"] if plan["steps"] else plan["input"]
    top, left, height, width = placement((frame["height"], frame["width"]), size, fit)
    centres = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + 0.5
    points, is_shown = centres * (frame["width"] / width, frame["height"] / height), np.ones((height, width), bool)
    for step in reversed(plan["steps"]):
        points = transform(np.linalg.inv(motion(step)), points)
        is_shown &= ((points + _TIE >= 0) & (points + _TIE < (step["input"]["width"], step["input"]["height"]))).all(-1)
    x, y = (points[is_shown] + _TIE).astype(int).T
    mask = np.full(size, ignore_index, np.int64)
    mask[top : top + height, left : left + width][is_shown] = classes[y, x]
    return mask
