"""The loader's last pass: step by step in `letterbox`, and folded into one resampling in `render`."""

import numpy as np
from numpy.typing import ArrayLike

from stoker.reference import filters
from stoker.reference._steps import TWINS, Step
from stoker.reference._types import Array, Image, to_image
from stoker.reference.plan import Plan, motion, run_step, transform

Size = tuple[int, int]

#: Up to this many source pixels for each output pixel, nothing is averaged before the bilinear sampling.
_HARMLESS_SHRINK = 1.2


def placement(image_size: Size, size: Size, fit: str = "letterbox") -> tuple[int, int, int, int]:
    """Top, left, height and width of an image of (height, width) on a canvas of `size`."""
    if fit in ("stretch", "pad"):
        return 0, 0, *(size if fit == "stretch" else image_size)
    scale = min(size[0] / image_size[0], size[1] / image_size[1])
    height, width = (max(1, round(side * scale)) for side in image_size)
    if fit == "top-left":
        return 0, 0, height, width
    return (size[0] - height) // 2, (size[1] - width) // 2, height, width


def letterbox(image: Image, size: Size, mean: ArrayLike, std: ArrayLike, fill: ArrayLike = 0) -> Array:
    """An image as normalised planes, channels x height x width. Only the levels of uint8 are rounded."""
    return render({"steps": []}, image, size, mean, std, fill)


def render(
    plan: Plan, image: Image, size: Size, mean: ArrayLike, std: ArrayLike, fill: ArrayLike = 0, fit: str = "letterbox"
) -> Array:
    """`letterbox`, or another `fit`, after a plan of foldable steps, following each output pixel back to the image."""
    steps = plan["steps"]
    image_size = (steps[-1]["output"]["height"], steps[-1]["output"]["width"]) if steps else image.shape[:2]
    top, left, height, width = placement((image_size[0], image_size[1]), size, fit)
    centres = np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1) + 0.5
    points = _clamp(centres * (image_size[1] / width, image_size[0] / height), image_size[0], image_size[1])

    warps = [number for number, step in enumerate(steps) if step["primitive"] in ("warp", "pad")]
    channels = image.shape[2]
    shown, filled = np.ones((height, width, 1)), np.zeros((height, width, channels))
    for number, step in reversed(list(enumerate(steps))):
        points = transform(np.linalg.inv(motion(step)), points)
        sides = np.array([step["input"]["width"], step["input"]["height"]])
        if number in warps and "constant" in (step.get("border"), step.get("mode")):
            cover = (np.minimum(points, sides - points) + 0.5).clip(0, 1).prod(axis=-1, keepdims=True)
            colour = _recolour(plan, number, np.full((1, 1, channels), step["fill"], np.uint8))
            shown, filled = shown * cover, filled + shown * (1 - cover) * colour
        # Between two warps nothing is clamped.
        if not (warps and warps[0] < number <= warps[-1]):
            points = _clamp(points, sides[1], sides[0])

    stretch = np.diag([width / image_size[1], height / image_size[0], 1])
    source, points = _reduce(_recolour(plan, 0, image), points, steps, warps[0] if warps else len(steps), stretch)
    canvas = np.full((*size, channels), fill, np.float64)
    canvas[top : top + height, left : left + width] = filled + shown * _sample(source, points)
    canvas = canvas.round() if image.dtype == np.uint8 else canvas
    planes: Array = ((canvas / 255 - np.asarray(mean)) / np.asarray(std)).transpose(2, 0, 1)
    if fit in ("top-left", "pad"):
        planes[:, height:], planes[:, :, width:] = 0, 0
    return np.ascontiguousarray(planes, np.float32)


def _reduce(image: Image, points: Array, steps: list[Step], first_warp: int, stretch: Array) -> tuple[Image, Array]:
    """Averages down what the crops before the first warp leave of `image`, and moves `points` with it."""
    forward, start, end = np.eye(3), np.zeros(2), np.array(image.shape[1::-1])
    for number, step in enumerate(steps):
        forward = motion(step) @ forward
        if number < first_warp:
            frame = np.array([[0, 0], [step["output"]["width"], step["output"]["height"]]])
            start, end = np.sort(transform(np.linalg.inv(forward), frame), axis=0)
    first = _nearest(start).clip(0, np.array(image.shape[1::-1]) - 1)
    sides = _nearest(end).clip(first + 1, image.shape[1::-1]) - first
    if (reduced := _reduced_sides(sides, stretch @ forward)) is None:
        return image, points
    width, height = reduced
    part = image[first[1] : first[1] + sides[1], first[0] : first[0] + sides[0]]
    moved = _clamp((points - first) * (width, height) / sides, height, width)
    return filters.resize(part, height, width, "area"), moved


def _reduced_sides(sides: Array, forward: Array) -> list[int] | None:
    """The width and height to average down to before the map `forward`, if sampling would alias without that."""
    scales = np.linalg.norm(forward[:2, :2], axis=0)
    reduced: list[int] = _nearest(sides * scales).clip(1, sides).tolist()
    return None if scales.min() * _HARMLESS_SHRINK >= 1 - 1e-9 or reduced == sides.tolist() else reduced


def run_antialiased(plan: Plan, image: Image) -> Image:
    """Runs the steps one by one, as the loaders run those that do not fold."""
    for step in plan["steps"]:
        sides = np.array(image.shape[1::-1])
        samples = step["primitive"] in ("resize", "warp") and "nearest" not in step.values()
        if samples and (reduced := _reduced_sides(sides, motion(step))):
            image = filters.resize(image, reduced[1], reduced[0], "area")
            if step["primitive"] == "warp":
                step = step | {"inverse": (np.array(step["inverse"]) * (reduced / sides)[:, None]).tolist()}
        image = run_step(step, image)
    return image


def _nearest(values: Array) -> Array:
    return np.array(np.floor(values + 0.5 + 1e-6), int)


def resize_part(
    image: Image, edges: ArrayLike, size: Size, name: str = "bilinear", window: ArrayLike | None = None
) -> Image:
    """The box `edges` of `image` at `size`, by Pillow's antialiased bilinear or bicubic, which reads only `window`."""
    left, top, right, bottom = np.asarray(edges, np.float64)
    x1, y1, x2, y2 = (0, 0, *image.shape[1::-1]) if window is None else np.rint(window)

    def weights(start: float, end: float, low: float, high: float, before: int, after: int) -> Array:
        step, centres = (end - start) / after, np.arange(before) + 0.5
        far = np.abs(start + (np.arange(after)[:, None] + 0.5) * step - centres) / max(step, 1)
        cubic = np.where(far < 1, (1.5 * far - 2.5) * far**2 + 1, -0.5 * (far - 1) * (far - 2) ** 2 * (far < 2))
        shaped = (cubic if name == "bicubic" else (1 - far).clip(0)) * (low < centres) * (centres < high)
        return np.asarray(shaped / shaped.sum(axis=1, keepdims=True))

    down, across = (
        weights(top, bottom, y1, y2, image.shape[0], size[0]),
        weights(left, right, x1, x2, image.shape[1], size[1]),
    )
    if image.dtype != np.uint8:
        return to_image(np.einsum("ay,yxc,bx->abc", down, image, across, optimize=True), image.dtype)
    down, across = (np.diff(np.rint(each.cumsum(axis=1) * 2**14), axis=1, prepend=0) / 2**14 for each in (down, across))
    between = np.floor(np.einsum("ay,yxc->axc", down, image, optimize=True) + 0.5).clip(0, 255)
    return to_image(np.floor(np.einsum("bx,axc->abc", across, between, optimize=True) + 0.5))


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


def _stretch_part(image: Image, step: Step) -> Image:
    height, width = step["output"]["height"], step["output"]["width"]
    if step["filter"] in ("bilinear", "bicubic"):
        return resize_part(image, step["edges"], (height, width), step["filter"], step["window"])
    left, top, right, bottom = np.floor(np.add(step["edges"], 0.5 + 1e-6)).astype(int)
    left, top = min(left, image.shape[1] - 1), min(top, image.shape[0] - 1)
    part = image[top : max(bottom, top + 1), left : max(right, left + 1)]
    if step["filter"] == "nearest_centre":
        steps = [(part.shape[axis] / side, side) for axis, side in enumerate((height, width))]
        return np.asarray(
            part[np.ix_(*(np.cumsum([size / 2] + [size] * (side - 1)).astype(int) for size, side in steps))]
        )
    if step["filter"] == "nearest":
        return filters.resize(part, height, width, "nearest")
    shrunk = filters.resize(part, min(height, part.shape[0]), min(width, part.shape[1]), "area")
    return filters.resize(shrunk, height, width, "linear")


TWINS["resize_part"] = _stretch_part
