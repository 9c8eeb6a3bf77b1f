"""Arithmetic on whole images, and the primitives that only the corruptions need."""

from itertools import product
from typing import Any

import numpy as np

from stoker.reference import random
from stoker.reference._steps import Step, twin
from stoker.reference._types import Array, Image, to_image
from stoker.reference.edges import canny_edges
from stoker.reference.fields import values_of
from stoker.reference.plan import run_plan

_OPERATORS: Any = {"minimum": np.fmin, "maximum": np.fmax}
_REDUCTIONS: Any = {
    "highest": lambda values: values.max(keepdims=True),
    "mean_of_each_channel": lambda values: values.mean((0, 1), np.float64, keepdims=True),
    "highest_channel": lambda values: values.max(2, keepdims=True),
    "sum_of_channels": lambda values: values.sum(2, keepdims=True),
}


def _evaluate(term: Any, image: Image, shared: Array) -> Array:
    match term:
        case {"field": field}:
            result = values_of(field, field["shape"]["height"], field["shape"]["width"])
        case {"sharing": [first, second]}:
            result = _evaluate(second, image, _evaluate(first, image, shared))
        case {"each": [name, operands]}:
            result = (_OPERATORS.get(name) or getattr(np, name))(*(_evaluate(one, image, shared) for one in operands))
        case {"floor": inner}:
            result = np.floor(_evaluate(inner, image, shared))
        case {"reduced": [name, inner]}:
            result = _REDUCTIONS[name](_evaluate(inner, image, shared))
        case {"through": [inner, plan]}:
            result = run_plan(plan, to_image(_evaluate(inner, image, shared), plan["dtype"]))
        case _:
            result = image if term == "pixels" else shared
    return result.astype(np.float32)


@twin
def formula(image: Image, step: Step) -> Image:
    with np.errstate(all="ignore"):
        return to_image(_evaluate(step["term"], image, image), step["dtype"])


@twin
def photons(image: Image, step: Step) -> Image:
    most = step["most"]
    means = np.arange(256)[:, None] * most / 255
    ladders = np.cumprod(np.hstack([np.exp(-means), means / np.arange(1, most)]), axis=1).cumsum(axis=1)
    words = random.words(step["seed"], image.size).reshape(*image.shape, 1) >> 8
    return to_image((np.floor(ladders * 2**24)[image] <= words).sum(axis=3) * 255 // most)


@twin
def scatter(image: Image, step: Step) -> Image:
    (height, width), reach, result = image.shape[:2], step["reach"], image.copy()
    words = random.words(step["seed"], step["rounds"] * height * width).astype(int).reshape(-1, height, width)
    downs, acrosses = ((half * 2 * reach >> 16) - reach for half in (words >> 16, words & 0xFFFF))
    for turn, y, x in product(range(step["rounds"]), range(height - reach, reach, -1), range(width - reach, reach, -1)):
        result[y, x] = result[y + downs[turn, y, x], x + acrosses[turn, y, x]]
    return result


@twin
def pixelate(image: Image, step: Step) -> Image:
    result = image.astype(int)
    for axis in (1, 0):
        side, count = image.shape[axis], step["cells"][axis]
        edges = (2 * np.arange(count + 1) * side + count) // (2 * count)
        sizes = np.diff(edges).reshape(-1, *[1] * (2 - axis))
        means = (2 * np.add.reduceat(result, edges[:-1], axis) + sizes) // (2 * sizes)
        result = means.take(np.cumsum([count / side / 2] + [count / side] * (side - 1)).astype(int), axis)
    return result.astype(np.uint8)


@twin
def edge_distance(image: Image, step: Step) -> Image:
    lengths, far, (height, width) = {1: 1024, 2: 1434, 5: 2250}, 20 * 1024, image.shape[:2]
    distances = np.where(canny_edges(image, [50, 150], 3, False)[..., 0], 0, far)
    for _ in range(20):
        padded = np.pad(distances, 2, constant_values=far)
        for y, x in product(range(5), repeat=2):
            length = lengths.get((y - 2) ** 2 + (x - 2) ** 2, far)
            distances = np.minimum(distances, padded[y : y + height, x : x + width] + length)
    return (distances[..., None] / 1024).astype(np.float32)
