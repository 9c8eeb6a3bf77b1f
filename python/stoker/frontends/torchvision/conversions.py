"""The transforms that change a sample's types, normalise it, or tidy its boxes."""

import sys
from typing import NamedTuple

import numpy as np

from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need
from stoker.frontends.torchvision.arguments import TORCHVISION, is_v2
from stoker.program import Program, actions
from stoker.program.actions import Action

OF_ARRAYS = ("ToTensor", "MaybeToTensor", "ToImage", "ToPILImage")
#: Among a form's pending steps, it says that labels become plain tensors.
PURE = "ToPureTensor"


class MaskDtype(NamedTuple):
    """Among a form's pending steps, it says what masks are cast to."""

    dtype: object


class BoxFormat(NamedTuple):
    """Among a form's pending steps, it says how boxes are written."""

    name: str


def box_format(form: Form, otherwise: str) -> str:
    return next((step.name for step in reversed(form.pending) if isinstance(step, BoxFormat)), otherwise)


@TORCHVISION.of("ToTensor")
def to_tensor(step: Step, form: Form) -> tuple[Program, Form]:
    if form.is_planar:
        need(is_v2(step.transform_object), "it takes no tensor")
        return step.doing(), form
    scaling = [actions.rescale(1 / 255)] if form.dtype == "uint8" else []
    return step.doing(*scaling), form._replace(kind="tensor", dtype="float32")


@TORCHVISION.of("PILToTensor")
def pil_to_tensor(step: Step, form: Form) -> tuple[Program, Form]:
    need(form.kind == "pil", "it takes a PIL image")
    return step.doing(), form._replace(kind="tensor")


@TORCHVISION.of("ToImage")
def _to_image(step: Step, form: Form) -> tuple[Program, Form]:
    return step.doing(), form._replace(kind="image")


@TORCHVISION.of("ToPILImage")
def _to_pil_image(step: Step, form: Form) -> tuple[Program, Form]:
    is_plain = step.mode in (None, {1: "L", 3: "RGB"}[form.channels])
    need(form.kind != "pil" and form.dtype == "uint8" and is_plain, "it is native only from uint8 to RGB or grey")
    return step.doing(), form._replace(kind="pil")


@TORCHVISION.of("ToPureTensor")
def _to_pure_tensor(step: Step, form: Form) -> tuple[Program, Form]:
    return step.doing(), form._replace(kind="tensor" if form.is_planar else form.kind, pending=(*form.pending, PURE))


def _converted(step: Step, form: Form, dtype: object, scales: bool) -> tuple[Program, Form]:
    name = form.dtype if dtype is None else str(dtype).removeprefix("torch.")
    if name == form.dtype:
        return step.doing(), form
    need(name == "float32", f"it makes {name} of {form.dtype}")
    return step.doing(actions.rescale(1 / 255 if scales else 1)), form._replace(dtype=name)


@TORCHVISION.of("ToDtype")
def _to_dtype(step: Step, form: Form) -> tuple[Program, Form]:
    dtype, scales = step.dtype, step.scale
    if isinstance(dtype, dict):
        tv_tensors = sys.modules["torchvision.tv_tensors"]
        of_boxes, of_points, of_masks = (
            dtype.get(getattr(tv_tensors, name, None), dtype.get("others"))
            for name in ("BoundingBoxes", "KeyPoints", "Mask")
        )
        need(not (form.boxes != "none" and of_boxes) and not (form.has_points and of_points), "it casts coordinates")
        form = form._replace(pending=(*form.pending, MaskDtype(of_masks))) if of_masks else form
        kind = tv_tensors.Image if form.kind == "image" else sys.modules["torch"].Tensor
        dtype = dtype[kind] if kind in dtype else dtype["others"]
    return _converted(step, form, dtype if form.is_planar else None, scales)


@TORCHVISION.of("ConvertImageDtype")
def _convert_image_dtype(step: Step, form: Form) -> tuple[Program, Form]:
    need(form.is_planar and form.is_bare, "it is native on one tensor")
    return _converted(step, form, step.dtype, scales=True)


@TORCHVISION.of("Normalize")
def _normalize(step: Step, form: Form) -> Program:
    need(form.is_planar and form.dtype == "float32", "it takes a tensor of floats")
    step.ignore("inplace")
    return step.doing(normalized(step, form))


def normalized(step: Step, form: Form) -> Action:
    mean, std = (np.broadcast_to(np.asarray(each, np.float64).ravel(), form.channels) for each in (step.mean, step.std))
    need(std.all(), "its std is 0")
    return actions.rescale((1 / std).tolist(), (-mean / std).tolist())


@TORCHVISION.of("ConvertBoundingBoxFormat")
def _convert_box_format(step: Step, form: Form) -> tuple[Program, Form]:
    name = str(getattr(step.format, "name", step.format)).upper()
    need(name == "XYXY" or (name in ("XYWH", "CXCYWH") and form.boxes != "whole"), f"it makes {name} of these boxes")
    return step.doing(), form._replace(pending=(*form.pending, BoxFormat(name)))


@TORCHVISION.of("ClampBoundingBoxes")
def _clamp_boxes(step: Step, form: Form) -> Program:
    need(getattr(step, "clamping_mode", "auto") is not None, "it clamps nothing")
    return step.doing(actions.label_rule("clip_boxes"))


@TORCHVISION.of("SanitizeBoundingBoxes")
def _sanitize_boxes(step: Step, form: Form) -> tuple[Program, Form]:
    need(form.boxes != "none", "the sample has no boxes")
    step.ignore("labels_getter")
    rule = actions.drop_boxes(width=step.min_size, height=step.min_size, area=step.min_area, visibility=1)
    return step.doing(rule), form._replace(pending=(*form.pending, step._labels_getter))
