"""Histogram equalisation and its kin, and Pillow's enhancers."""

import math
from typing import Any

import numpy as np

from stoker.reference._steps import TWINS, Step, twin
from stoker.reference._types import Array, Image, to_image
from stoker.reference.plan import run_plan
from stoker.reference.spaces import convert

_F = np.float32


@twin
def beside_alpha(image: Image, step: Step) -> Image:
    return np.dstack([run_plan(step["plan"], image[..., :3]), image[..., 3]])


@twin
def enhance(image: Image, step: Step) -> Image:
    dull: Any = image if image.shape[2] != 3 else (image @ [[19595], [38470], [7471]] + 32768) >> 16
    if step["dull"] == "mean":
        dull = int(dull.mean() + 0.5)
    elif step["dull"] != "grey":
        matrix, dull = step["dull"]["filtered"], image.copy()
        side = math.isqrt(len(matrix["weights"]))
        inside = (slice(side // 2, -(side // 2)),) * 2
        dull[inside] = TWINS["convolve"](image, matrix | {"columns": side, "border": "edge"})[inside]
    dull = np.asarray(dull, _F)
    return to_image(np.floor(dull + _F(step["factor"]) * (image.astype(_F) - dull)))


@twin
def histogram(image: Image, step: Step) -> Image:
    source, to = step["through"] or ("RGB", "RGB")
    result, methods = convert(image, source, to), step["methods"]
    for index, channel in enumerate([{"HSV": 2, "HLS": 1}.get(to, 0)] if step["through"] else range(image.shape[2])):
        plane, method = result[..., channel], methods[index % len(methods)]
        if method["method"] == "clahe":
            plane[...] = clahe(plane, method["limit"], *method["grid"])
        else:
            plane[...] = to_image(_table(np.bincount(plane.ravel(), minlength=256), method))[plane]
    return convert(result, to, source)


def _table(counts: Array, method: Step) -> Array:
    table: Array = np.arange(256)
    present = counts[counts > 0]
    match method:
        case {"method": "equalise"} if len(present) > 1:
            table = (counts.cumsum() - present[0]).astype(_F) * (_F(255) / _F(present[1:].sum()))
        case {"method": "equalise_in_steps", "highest": highest} if len(present) > 1:
            if step := (counts.sum() - (present if highest else counts)[-1]) // 255:
                table = (counts.cumsum() - counts + step // 2) // step
        case {"method": "stretch", "cutoff": cutoff, "ignore": ignore}:
            counts[ignore] = 0
            levels, cut = table.repeat(counts), int(counts.sum() * cutoff / 100)
            if cut < len(levels) and (low := levels[cut]) < (high := levels[-1 - cut]):
                table = np.floor(table * (255 / (high - low)) - low * (255 / (high - low)))
    return table


def clahe(plane: Array, limit: float, rows: int, columns: int) -> Array:
    """`plane` is uint8 or uint16, of two dimensions."""
    (height, width), levels = plane.shape, 256**plane.itemsize
    padding = bool(height % rows or width % columns)
    tall, wide = height // rows + padding, width // columns + padding
    padded = np.pad(plane, [(0, tall * rows - height), (0, wide * columns - width)], "reflect")
    tables = np.empty((rows, columns, levels), _F)
    for row, column in np.ndindex(rows, columns):
        counts = np.bincount(padded[row * tall :, column * wide :][:tall, :wide].ravel(), minlength=levels)
        counts = counts.clip(0, max(int(min(limit, levels) * tall * wide / levels), 1) if limit > 0 else None)
        share, remainder = divmod(tall * wide - counts.sum(), levels)
        counts[:: levels // max(remainder, 1)][:remainder] += 1
        tables[row, column] = np.rint((counts + share).cumsum().astype(_F) * (_F(levels - 1) / _F(tall * wide)))

    def between(length: int, tile: int, count: int) -> tuple[Array, Array]:
        places = np.arange(length, dtype=_F) * (_F(1) / _F(tile)) - _F(0.5)
        return (np.floor(places).astype(int) + np.arange(2)[:, None]).clip(0, count - 1), places - np.floor(places)

    (ys, down), ((left, right), across) = between(height, tall, rows), between(width, wide, columns)
    upper, lower = (tables[y, left, plane] * (1 - across) + tables[y, right, plane] * across for y in ys[..., None])
    return to_image(upper * (1 - down[:, None]) + lower * down[:, None], plane.dtype)
