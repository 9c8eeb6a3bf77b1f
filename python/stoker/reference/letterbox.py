"""The loader's last pass: step by step in `letterbox`, and folded into one resampling in `render`."""

import numpy as np
from numpy.typing import ArrayLike

from stoker.reference._types import Array, Image
from stoker.reference.plan import Plan, motion, run_step, transform

Size = tuple[int, int]


def placement(picture: Size, size: Size) -> tuple[int, int, int, int]:
    """Top, left, height and width of a picture of (height, width) on a canvas of `size`."""
    scale = min(size[0] / picture[0], size[1] / picture[1])
    height, width = (max(1, round(side * scale)) for side in picture)
    return (size[0] - height) // 2, (size[1] - width) // 2, height, width


def letterbox(image: Image, size: Size, mean: ArrayLike, std: ArrayLike, fill: ArrayLike = 0) -> Array:
    """An RGB image as normalised planes, 3 x height x width."""
    return render({"steps": []}, image, size, mean, std, fill)


def render(plan: Plan, image: Image, size: Size, mean: ArrayLike, std: ArrayLike, fill: ArrayLike = 0) -> Array:
    """`letterbox` after a plan of foldable steps, following each output pixel back to the image."""
    steps = plan["steps"]
    picture = (steps[-1]["output"]["height"], steps[-1]["output"]["width"]) if steps else image.shape[:2]
    top, left, height, width = placement((picture[0], picture[1]), size)
    centres = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + 0.5
    points = _clamp(centres * (picture[1] / width, picture[0] / height), picture[0], picture[1])

    warps = [number for number, step in enumerate(steps) if step["primitive"] in ("warp", "pad")]
    shown, filled = np.ones((height, width, 1)), np.zeros((height, width, 3))
    for number, step in reversed(list(enumerate(steps))):
        points = transform(np.linalg.inv(motion(step)), points)
        sides = np.array([step["input"]["width"], step["input"]["height"]])
        if number in warps and "constant" in (step.get("border"), step.get("mode")):
            cover = (np.minimum(points, sides - points) + 0.5).clip(0, 1).prod(axis=-1, keepdims=True)
            colour = _recolour(plan, number, np.full((1, 1, 3), step["fill"], np.uint8))
            shown, filled = shown * cover, filled + shown * (1 - cover) * colour
        # Between two warps nothing is clamped.
        if not (warps and warps[0] < number <= warps[-1]):
            points = _clamp(points, sides[1], sides[0])

    canvas = np.full((*size, 3), fill, np.float64)
    canvas[top : top + height, left : left + width] = filled + shown * _sample(_recolour(plan, 0, image), points)
    planes: Array = ((canvas.round() / 255 - np.asarray(mean)) / np.asarray(std)).transpose(2, 0, 1)
    return np.ascontiguousarray(planes, np.float32)


def _recolour(plan: Plan, first: int, image: Image) -> Image:
    for step in plan["steps"][first:]:
        if step["primitive"] in ("tone", "hue_saturation"):
            image = run_step(step, image)
    return image


def _clamp(points: Array, height: int, width: int) -> Array:
    return np.clip(points, 0.5, [width - 0.5, height - 0.5])


def _sample(image: Image, points: Array) -> Array:
    x, y = np.moveaxis(np.floor(points - 0.5).astype(int), -1, 0)
    across, down = np.split((points - 0.5) % 1, 2, axis=-1)
    padded = np.pad(image, [(0, 1), (0, 1), (0, 0)], "edge")
    upper, lower = (padded[row, x] * (1 - across) + padded[row, x + 1] * across for row in (y, y + 1))
    sampled: Array = upper * (1 - down) + lower * down
    return sampled
