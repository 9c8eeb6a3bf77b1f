"""The settings of YOLO's recipe, under the names and with the defaults of Ultralytics 8.4."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, TypedDict

from stoker._support.checks import real_number, whole_number
from stoker.errors import ArgumentError, ArgumentTypeError


class Hyperparameters(TypedDict, total=False):
    mosaic: float
    mixup: float
    cutmix: float
    copy_paste: float
    copy_paste_mode: Literal["flip", "mixup"]
    degrees: float
    translate: float
    #: One number s means from 1 - s to 1 + s.
    scale: float | tuple[float, float]
    shear: float
    perspective: float
    hsv_h: float
    hsv_s: float
    hsv_v: float
    flipud: float
    fliplr: float
    bgr: float
    mask_ratio: int
    overlap_mask: bool


DEFAULTS = Hyperparameters(
    mosaic=1.0,
    mixup=0.0,
    cutmix=0.0,
    copy_paste=0.0,
    copy_paste_mode="flip",
    degrees=0.0,
    translate=0.1,
    scale=0.5,
    shear=0.0,
    perspective=0.0,
    hsv_h=0.015,
    hsv_s=0.7,
    hsv_v=0.4,
    flipud=0.0,
    fliplr=0.5,
    bgr=0.0,
    mask_ratio=4,
    overlap_mask=True,
)
#: The steps that show more than one image.
MIXES = ("mosaic", "mixup", "cutmix", "copy_paste")
#: The most that a number may be, where that is not 1. Angles are in degrees.
_MOST = {"degrees": 360, "shear": 180}


def refuse_unknown(names: Iterable[str]) -> None:
    for name in set(names) - set(DEFAULTS):
        near = difflib.get_close_matches(name, list(DEFAULTS), 1)
        hint = f"did you mean {near[0]}?" if near else f"it has {', '.join(DEFAULTS)}"
        raise ArgumentTypeError(f"the YOLO recipe has no setting {name!r}; {hint}")


def checked(given: Mapping[str, object], imgsz: int) -> dict[str, object]:
    """All of them, as the native task takes them."""
    if given["copy_paste_mode"] not in ("flip", "mixup"):
        raise ArgumentError(f"copy_paste_mode must be flip or mixup, not {given['copy_paste_mode']!r}")
    others = {
        "copy_paste_mode": given["copy_paste_mode"],
        "scale": _scale(given["scale"]),
        "mask_ratio": whole_number(given["mask_ratio"], "mask_ratio", 1, imgsz),
        "overlap_mask": bool(given["overlap_mask"]),
    }
    # True and False are taken for probabilities, as switches.
    numbers = {name: int(value) if isinstance(value, bool) else value for name, value in given.items()}
    return others | {name: real_number(numbers[name], name, 0, _MOST.get(name, 1)) for name in given.keys() - others}


def _scale(scale: object) -> tuple[float, float]:
    if not isinstance(scale, Sequence):
        reach = real_number(scale, "scale", 0, 1)
        return 1 - reach, 1 + reach
    if len(scale) != 2:
        raise ArgumentError(f"scale must be one number, or the least and the most, not {scale!r}")
    least = real_number(scale[0], "the least scale", 0, 1000)
    return least, real_number(scale[1], "the most scale", least, 1000)
