"""A random number for each pixel, and what is done with them."""

from typing import Any

import numpy as np

from stoker.reference import filters, random
from stoker.reference._types import Array, Image, to_image

Field = dict[str, Any]


def values_of(field: Field, height: int, width: int) -> Array:
    shape = [field["shape"][side] for side in ("height", "width", "channels")]
    if field["kind"] == "values":
        return np.array(field["values"], np.float32).reshape(shape)
    coins = random.words(field["seed"], shape[0] * shape[1] * shape[2]).astype(np.int64) < field["threshold"]
    return filters.resize(coins.reshape(shape), height, width, "nearest")


def multiply(image: Image, field: Field) -> Image:
    factors = values_of(field, *image.shape[:2])
    if factors.dtype == bool:
        return np.where(factors, image, np.zeros_like(image))
    if image.dtype == np.uint8:
        return to_image(np.floor(image * factors))
    return to_image(image.astype(np.float64) * factors, image.dtype)
