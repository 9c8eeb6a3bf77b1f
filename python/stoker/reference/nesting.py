"""The primitives that run plans of their own."""

from typing import Any

import numpy as np

from stoker.reference._steps import Fields, Step, twin
from stoker.reference._types import Array, Image, to_image
from stoker.reference.fields import values_of
from stoker.reference.plan import run_plan


@twin
def on_channels(image: Image, step: Step) -> Image:
    result = image.copy()
    result[..., step["channels"]] = run_plan(step["plan"], image[..., step["channels"]])
    return result


@twin
def rescale_hue(image: Image, step: Step) -> Image:
    result = image.astype(np.float32)
    result[..., 0] = np.floor(
        result[..., 0] / 180 * 255 if image.dtype == np.uint8 else result[..., 0] % 255 / 255 * 180
    )
    return to_image(result, step["dtype"])


def _alpha(image: Image, alpha: Fields) -> Array:
    if "field" in alpha:
        return values_of(alpha["field"], *image.shape[:2])
    return np.array(alpha["table"]["table"], np.float32).take(run_plan(alpha["table"]["plan"], image))


@twin
def mask(image: Image, step: Step) -> Image:
    return _alpha(image, step["alpha"])


@twin
def blend(image: Image, step: Step) -> Image:
    real: Any = np.float32 if image.dtype == np.uint8 else np.float64
    (front, back), alpha = (
        (run_plan(plan, image).astype(real) for plan in step["branches"]),
        _alpha(image, step["alpha"]),
    )
    return to_image(np.where(alpha == 1, front, back + alpha * (front - back)), image.dtype)
