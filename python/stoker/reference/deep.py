"""Plans for uint8 on deep levels: float32 from 0 to 255, as which the loaders hold 16-bit images."""

import numpy as np

from stoker.reference._steps import Step
from stoker.reference._types import Array, Image, to_image
from stoker.reference.plan import Plan, run_step

_LUMA = np.array([0.299, 0.587, 0.114])
#: These do the same on any dtype, but for rounding and clipping.
_ANY_DTYPE = (
    *("flip_left_right", "flip_up_down", "turn", "crop", "pad", "resize", "resize_part", "pool", "warp", "remap"),
    *("gaussian_blur", "average", "convolve", "combine", "replace", "select", "keep", "erase", "drop_boxes", "patch"),
)


def levels(samples: Array) -> Image:
    """Those of uint16."""
    return samples.astype(np.float32) / np.float32(257)


def run_plan(plan: Plan, image: Image) -> Image:
    """The levels become uint8 at the first step that needs that."""
    is_deep = True
    for step in plan["steps"]:
        if is_deep and (result := _run_step(step, image)) is not None:
            image = result.clip(0, 255).astype(np.float32)
        else:
            rounds, is_deep = is_deep and step["primitive"] != "rescale", False
            image = run_step(step, to_image(image) if rounds else image)
    return image


def _run_step(step: Step, image: Image) -> Array | None:
    grey: Array = (image @ _LUMA)[..., None] if image.shape[2] == 3 else image
    match step:
        case {"primitive": "tone", "curve": curve, "values": values}:
            return _tone(image.astype(np.float64), curve, np.array(values))
        case {"primitive": "enhance", "dull": "grey" | "mean" as dull, "factor": factor}:
            base = grey if dull == "grey" else grey.mean()
            return np.asarray(base + factor * (image - base))
        case {"primitive": "mix_colours", "weights": weights}:
            return np.asarray(image @ np.transpose(weights))
        case {"primitive": "patches", "patches": patches} if all("levels" in patch["fill"] for patch in patches):
            return run_step(step | {"dtype": "float32"}, image)
    return run_step(step | {"dtype": "float32"}, image) if step["primitive"] in _ANY_DTYPE else None


def _tone(image: Array, curve: object, value: Array) -> Array | None:
    result: Array | None = None
    match curve:
        case "add":
            result = image + value
        case "multiply" | "scale":
            result = image * value
        case "linear_contrast":
            result = 127 + value * (image - 127)
        case "gamma":
            result = 255 * (image / 255) ** value
        case "log":
            result = 255 * value * np.log2(1 + image / 255)
        case {"sigmoid": {"cutoffs": cutoffs}}:
            result = 255 / (1 + np.exp(value * (np.array(cutoffs) - image / 255)))
        case {"invert": {"range": [low, high], "threshold": threshold, "above": above}}:
            chosen = (value > 0.5) & (threshold is None or (image >= threshold) == above)
            result = np.where(chosen, low + high - image.clip(low, high), image)
        case {"table": entries}:
            tables = np.broadcast_to(np.reshape(entries, (-1, 256)), (image.shape[2], 256))
            result = np.dstack([np.interp(image[..., at], range(256), table) for at, table in enumerate(tables)])
    return result
