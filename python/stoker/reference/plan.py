"""Running a plan, as `Augmenter.peek_plan` gives it, on pixels and on labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stoker.reference import colour, filters, geometry, remaps
from stoker.reference._steps import TWINS, Step
from stoker.reference._types import Array, Image

Plan = dict[str, Any]


def run_plan(plan: Plan, image: Image) -> Image:
    result = image if image.ndim == 3 else image[..., None]
    for step in plan["steps"]:
        result = run_step(step, result)
    return (result if image.ndim == 3 or result.shape[2] != 1 else result[..., 0]).copy()


def run_step(step: Step, image: Image) -> Image:
    height, width = step["output"]["height"], step["output"]["width"]
    if height * width * step["output"]["channels"] == 0:
        return np.zeros((height, width, step["output"]["channels"]), step["dtype"])
    match step:
        case {"primitive": "tone", "curve": curve, "values": values}:
            return colour.tone(image, curve, values)
        case {"primitive": "hue_saturation", "space": space, "hue": hue, "saturation": saturation}:
            return colour.hue_saturation(image, space, hue, saturation)
        case {"primitive": "flip_left_right"}:
            return image[:, ::-1]
        case {"primitive": "flip_up_down"}:
            return image[::-1]
        case {"primitive": "crop", "top": top, "left": left}:
            return image[top : top + height, left : left + width]
        case {"primitive": "pad", "top": top, "left": left, "mode": mode, "fill": fill}:
            return geometry.pad(image, top, left, height, width, mode, fill)
        case {"primitive": "resize", "filter": filter}:
            return filters.resize(image, height, width, filter)
        case {
            "primitive": "warp",
            "inverse": inverse,
            "interpolation": order,
            "border": border,
            "fill": fill,
        }:
            return geometry.warp(image, inverse, height, width, order, border, fill)
        case {"primitive": "gaussian_blur", "sigma": sigma, "radius": radius, "border": border}:
            return filters.gaussian_blur(image, sigma, radius, border)
    return TWINS[step["primitive"]](image, step)


def motion(step: Step) -> Array:
    """The 3 x 3 matrix by which a step moves points."""
    height, width = step["input"]["height"], step["input"]["width"]
    rows: Any = [[1, 0, 0], [0, 1, 0]]
    match step["primitive"]:
        case "flip_left_right":
            rows = [[-1, 0, width], [0, 1, 0]]
        case "flip_up_down":
            rows = [[1, 0, 0], [0, -1, height]]
        case "turn":
            rows = [[[0, -1, height], [1, 0, 0]], [[-1, 0, width], [0, -1, height]], [[0, 1, 0], [-1, 0, width]]][
                step["turns"] - 1
            ]
        case "crop":
            rows = [[1, 0, -step["left"]], [0, 1, -step["top"]]]
        case "pad":
            rows = [[1, 0, step["left"]], [0, 1, step["top"]]]
        case "resize" | "pool":
            rows = [[step["output"]["width"] / width, 0, 0], [0, step["output"]["height"] / height, 0]]
        case "resize_part":
            left, top, right, bottom = step["edges"]
            across, down = step["output"]["width"] / (right - left), step["output"]["height"] / (bottom - top)
            rows = [[across, 0, -left * across], [0, down, -top * down]]
        case "warp":
            rows = step["matrix"]
    return np.array([*rows, [0, 0, 1]], np.float64)


def move(step: Step, points: Array) -> Array:
    """Moves points by an affine step or a mesh."""
    if step["primitive"] != "remap":
        return transform(motion(step), points)
    moved = [remaps.through_mesh(step["map"], step["output"], point) for point in points.reshape(-1, 2)]
    return np.reshape(moved, points.shape)


def transform(matrix: Array, points: Array) -> Array:
    moved: Array = points @ matrix[:2, :2].T + matrix[:2, 2]
    return moved


def move_points(plan: Plan, points: ArrayLike) -> Array:
    """`points` is n x 2."""
    moved = np.array(points, np.float64)
    for step in plan["steps"]:
        moved = move(step, moved)
    return moved


def move_boxes(plan: Plan, boxes: ArrayLike, clip: bool = False) -> Array:
    """`boxes` is n x 4. They are boxed anew after each step, as in imgaug.

    With `clip` they move as in the loaders: every frame clips a box's outline, which is boxed once, after the last step
    that turns or bends it. A box that has left a frame becomes NaN.
    """
    moved = np.array(boxes, np.float64).reshape(-1, 4)
    if clip:
        return np.reshape([_visible_box(plan, edges) for edges in moved], (-1, 4))
    for step in plan["steps"]:
        moved = np.reshape([_bounds(move(step, _subdivided(_corners(edges)))) for edges in moved], (-1, 4))
    return moved


def _visible_box(plan: Plan, edges: Array) -> Array:
    def turns(step: Step) -> bool:
        linear = motion(step)[:2, :2]
        return step["primitive"] == "remap" or bool(linear.diagonal().any() and linear[::-1].diagonal().any())

    last_turn = max((number for number, step in enumerate(plan["steps"]) if turns(step)), default=-1)
    outline = _clipped(_corners(edges), plan["input"])
    for number, step in enumerate(plan["steps"]):
        if not len(outline):
            break
        outline = move(step, _subdivided(outline) if step["primitive"] == "remap" and len(outline) < 32 else outline)
        outline = _clipped(_corners(_bounds(outline)) if number == last_turn else outline, step["output"])
    return _bounds(outline) if len(outline) else np.full(4, np.nan)


def _corners(edges: Array) -> Array:
    x1, y1, x2, y2 = edges
    return np.array([[x1, y1], [x2, y1], [x2, y2], [x1, y2]])


def _bounds(outline: Array) -> Array:
    return np.hstack([outline.min(axis=0), outline.max(axis=0)])


def _subdivided(outline: Array) -> Array:
    """A warp may bend the sides, so eight points of each are followed."""
    sides = np.roll(outline, -1, axis=0) - outline
    return np.reshape(outline[:, None] + sides[:, None] * np.arange(8)[:, None] / 8, (-1, 2))


def _clipped(outline: Array, frame: dict[str, int]) -> Array:
    """No points are left of an outline that has no area in the frame."""
    for axis, edge, inwards in ((0, 0, 1), (1, 0, 1), (0, frame["width"], -1), (1, frame["height"], -1)):
        kept = []
        for start, end in zip(outline, np.roll(outline, -1, axis=0), strict=True):
            depth, next_depth = (start[axis] - edge) * inwards, (end[axis] - edge) * inwards
            if depth >= 0:
                kept.append(start)
            if (depth >= 0) != (next_depth >= 0):
                kept.append(start + (end - start) * depth / (depth - next_depth))
        outline = np.reshape(kept, (-1, 2))
    return outline if len(outline) and (np.ptp(outline, axis=0) > 0).all() else outline[:0]
