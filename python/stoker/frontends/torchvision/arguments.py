"""The table of torchvision's lowerings, and the arguments that several of its transforms take."""

import sys
from collections.abc import Sequence

from stoker.frontends.library import Form
from stoker.frontends.lowerings import Lowerings, Step, need
from stoker.program import actions
from stoker.program.actions import Action, Border, Filter, Interpolation, Outside
from stoker.program.expressions import Value

TORCHVISION = Lowerings("torchvision.transforms", ignored=["training"])

#: Pillow's numbers for its filters, which torchvision takes too.
_PILLOW_NAMES = {0: "nearest", 2: "bilinear", 3: "bicubic"}
_BORDERS: dict[str, Border] = {"constant": "constant", "edge": "edge", "reflect": "reflect", "symmetric": "symmetric"}


def is_v2(transform: object) -> bool:
    return type(transform).__module__.startswith("torchvision.transforms.v2.")


def _name(interpolation: object) -> str:
    value = getattr(interpolation, "value", interpolation)
    return _PILLOW_NAMES.get(value, f"number {value}") if isinstance(value, int) else str(value)


def resize(size: Value, interpolation: object, antialias: object, form: Form) -> Action:
    name, exact = _name(interpolation), actions.pillow_filter("nearest_centre")
    filters: dict[str, Filter] = {"nearest-exact": exact}
    filters["nearest"] = exact if form.kind == "pil" else actions.opencv_filter("nearest")
    if form.kind == "pil" or antialias:
        filters |= {"bilinear": actions.pillow_filter("bilinear"), "bicubic": actions.pillow_filter("bicubic")}
    else:
        filters |= {"bilinear": actions.opencv_filter("linear"), "bicubic": actions.opencv_filter("cubic")}
    need(name in filters, f"the interpolation {name} is not native")
    return actions.resize(size, filters[name], exact if name == "nearest-exact" else actions.opencv_filter("nearest"))


def warp_interpolation(interpolation: object, form: Form) -> Interpolation:
    known: dict[str, Interpolation] = {"nearest": "nearest", "bilinear": "linear"}
    if form.kind == "pil":
        known |= {"bilinear": "pillow_linear", "bicubic": "pillow_cubic"}
    need(_name(interpolation) in known, f"the interpolation {_name(interpolation)} is not native")
    return known[_name(interpolation)]


def outside(step: Step, form: Form, mode: str = "constant") -> Outside:
    """v2 may have a fill for each class of input."""
    fill = mask_fill = step.fill
    if isinstance(fill, dict):
        tv_tensors, pil = sys.modules["torchvision.tv_tensors"], sys.modules["PIL.Image"]
        kind = {"pil": pil.Image, "tensor": sys.modules["torch"].Tensor, "image": tv_tensors.Image}[form.kind]
        fill, mask_fill = (fill.get(key, fill.get("others")) for key in (kind, tv_tensors.Mask))
    if isinstance(mask_fill, Sequence):
        mask_fill = mask_fill[0]
    need(not isinstance(fill, str), "its fill is the name of a colour")
    need(not isinstance(fill, Sequence) or len(fill) in (1, form.channels), "its fill has another number of channels")
    return Outside(_BORDERS[mode], fill or 0, mask_fill or 0)


def settled(form: Form, *, clamps: bool = True) -> list[Action]:
    """What happens to boxes after a step that has moved them."""
    rules = [("clip_boxes", clamps and form.boxes != "none"), ("truncate_boxes", form.boxes == "whole")]
    return [actions.label_rule(rule) for rule, applies in rules if applies]


def pair(value: int | Sequence[int]) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value[0], value[-1])
