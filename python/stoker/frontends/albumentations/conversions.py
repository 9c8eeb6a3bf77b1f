"""The transforms that change a sample's types."""

import numpy as np

from stoker.frontends.albumentations.arguments import ALBUMENTATIONS
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need
from stoker.program import Program, actions

#: Among a form's pending steps, these say that masks get their channels first, and that images lose their third axis.
PLANAR_MASKS, TWO_AXES = "transpose_mask", "two axes"


def _for_channels(values: object, channels: int) -> list[float]:
    """Too few values count as their first, and too many are cut."""
    numbers = [float(number) for number in np.ravel(np.asarray(values))]
    return numbers[:channels] if len(numbers) >= channels else numbers[:1] * channels


@ALBUMENTATIONS.of("Normalize")
def _normalize(step: Step, form: Form) -> tuple[Program, Form]:
    need(step.normalization == "standard", "it normalises by each image's own statistics")
    step.ignore("mean", "std", "max_pixel_value")
    means, scales = (_for_channels(values, form.channels) for values in (step.mean_np, step.denominator))
    biases = [-mean * scale for mean, scale in zip(means, scales, strict=True)]
    return step.doing(actions.rescale(scales, biases)), form._replace(dtype="float32")


@ALBUMENTATIONS.of("ToFloat")
def _to_float(step: Step, form: Form) -> tuple[Program, Form]:
    scaling = actions.rescale(1 / (255 if step.max_value is None else step.max_value))
    return step.doing(*[scaling] * (form.dtype == "uint8")), form._replace(dtype="float32")


@ALBUMENTATIONS.of("ToTensorV2")
def _to_tensor(step: Step, form: Form) -> tuple[Program, Form]:
    return step.doing(), form._replace(kind="tensor", pending=form.pending + (PLANAR_MASKS,) * step.transpose_mask)
