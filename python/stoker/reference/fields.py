"""A number for each pixel, and the primitives that use one."""

from functools import cache
from statistics import NormalDist
from typing import Any

import numpy as np

from stoker.reference import filters, random
from stoker.reference._steps import Step, twin
from stoker.reference._types import Array, Image, to_image

Field = dict[str, Any]


@cache
def quantiles(distribution: str) -> Array:
    shares = (np.arange(2**16) + 0.5) / 2**16
    if distribution == "normal":
        return np.array(list(map(NormalDist().inv_cdf, shares.tolist())), np.float32)
    values = (
        shares if distribution == "uniform" else np.copysign(np.log(2 * np.minimum(shares, 1 - shares)), shares - 0.5)
    )
    return np.array(values, np.float32)


def values_of(field: Field, height: int, width: int) -> Array:
    """Stretched to this size."""
    rows, columns, channels = (field["shape"][side] for side in ("height", "width", "channels"))
    if field["kind"] == "values":
        values = np.array(field["values"], np.float32)
    elif field["kind"] == "coins":
        values = (random.words(field["seed"], rows * columns * channels).astype(np.int64) < field["threshold"]).astype(
            np.float32
        )
    else:
        halves = (
            random.words(field["seed"], rows * -(-columns * channels // 2)).astype("<u4").view("<u2").reshape(rows, -1)
        )
        values = (
            np.float32(field["centre"])
            + np.float32(field["scale"]) * quantiles(field["distribution"])[halves[:, : columns * channels]]
        )
    return filters.resize(values.reshape(rows, columns, channels), height, width, "nearest")


@twin
def keep(image: Image, step: Step) -> Image:
    return np.where(values_of(step["field"], *image.shape[:2]), image, np.zeros_like(image))


@twin
def erase(image: Image, step: Step) -> Image:
    return np.zeros_like(image)


@twin
def drop_boxes(image: Image, step: Step) -> Image:
    return image


@twin
def combine(image: Image, step: Step) -> Image:
    values, is_byte = values_of(step["field"], *image.shape[:2]), image.dtype == np.uint8
    levels = image.astype(np.float32 if is_byte else np.float64)
    if step["operator"] == "add":
        return to_image(levels + values, image.dtype)
    return to_image(np.floor(levels * values) if is_byte else levels * values, image.dtype)


@twin
def replace(image: Image, step: Step) -> Image:
    result, chosen = image.copy(), values_of(step["mask"], *image.shape[:2]) > 0.5
    values = to_image(np.array(step["values"], np.float64), image.dtype).repeat(image.shape[2] // step["channels"])
    result[np.broadcast_to(chosen, image.shape)] = values
    return result


@twin
def patches(image: Image, step: Step) -> Image:
    result = image.copy()
    for patch in step["patches"]:
        (x1, y1, x2, y2), fill = patch["edges"], patch["fill"]
        for channel, level in enumerate(fill.get("levels", [])):
            if level is not None:
                result[y1:y2, x1:x2, channel] = to_image(np.array([level]), image.dtype)
        if "noise" in fill and x1 < x2 and y1 < y2:
            noise = values_of(fill["noise"], y2 - y1, x2 - x1)
            levels = noise.clip(0, 1) if image.dtype.kind in "fb" else np.trunc(noise)
            result[y1:y2, x1:x2] = to_image(levels, image.dtype)
    return result


@twin
def select(image: Image, step: Step) -> Image:
    return image[..., step["channels"]]
