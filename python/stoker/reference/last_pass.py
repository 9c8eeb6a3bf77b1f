"""The primitives of compiled transforms that change values."""

import numpy as np

from stoker.reference._steps import Step, twin
from stoker.reference._types import Image, to_image
from stoker.reference.planar import jitter
from stoker.reference.spaces import convert


@twin
def rescale(image: Image, step: Step) -> Image:
    return image.astype(np.float32) * np.array(step["scales"], np.float32) + np.array(step["biases"], np.float32)


@twin
def patch(image: Image, step: Step) -> Image:
    top, left, height, width = (step["area"][name] for name in ("top", "left", "height", "width"))
    values, patched = np.array(step["values"], np.float32), image.copy()
    values = values if len(values) == image.shape[2] else values.reshape(height, width, -1)
    patched[top : top + height, left : left + width] = to_image(values, image.dtype)
    return patched


@twin
def turn_hue(image: Image, step: Step) -> Image:
    return jitter(image.transpose(2, 0, 1), step["turn"], (1, 1)).transpose(1, 2, 0)


def repacked(image: Image) -> Image:
    return image[..., [0, 1, 2] if image.shape[2] == 4 else [0, 1, 2, 2]]


@twin
def shift_hsv(image: Image, step: Step) -> Image:
    before = convert(image, "RGB", "HSV")
    hsv = before.astype(int) + np.array(step["shifts"])
    hsv[..., 0] %= 180
    hsv[..., 1][before[..., 1] == 0] = 0
    return convert(to_image(hsv), "HSV", "RGB")


@twin
def mix_colours(image: Image, step: Step) -> Image:
    terms = image[..., None, :].astype(np.float32) * np.array(step["weights"], np.float32)
    return to_image(terms[..., 0] + terms[..., 1] + terms[..., 2])
