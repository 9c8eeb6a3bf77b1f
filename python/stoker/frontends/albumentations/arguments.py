"""The table of Albumentations' lowerings, and the arguments that many of its transforms share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from stoker.frontends.library import Form
from stoker.frontends.lowerings import Lowerings, Step, need
from stoker.program import actions
from stoker.program.actions import Action, Border, Filter, Interpolation, Outside
from stoker.program.expressions import Expression, Value, of, uniform

#: A transform, a container or a processor of the library, which has no types that stoker could import.
Original: TypeAlias = Any

TESTED_VERSION = "2.0.8"
#: `p` is read for all transforms alike, and a container hands its `mask_interpolation` to those within it.
ALBUMENTATIONS = Lowerings(
    "albumentations", ignored={"p", "params", "processors", "seed", "random_generator", "py_random", "invalid_args"}
)

#: These go by OpenCV's constants.
NEAREST, AREA = 0, 3
_BORDERS: dict[int, Border] = {0: "constant", 1: "edge", 2: "symmetric", 3: "wrap", 4: "reflect"}
_WARPS: dict[int, Interpolation] = {0: "nearest", 1: "linear", 2: "cubic", 3: "linear"}
_FILTERS = {
    0: actions.opencv_filter("nearest"),
    1: actions.opencv_filter("linear"),
    2: actions.opencv_filter("cubic"),
    3: actions.opencv_filter("area"),
    5: actions.opencv_filter("linear"),
}


def has_labels(form: Form) -> bool:
    return form.boxes != "none" or form.has_points


def between(ends: Sequence[float], size: Value) -> Expression:
    return uniform(ends[0], ends[1], size)


def resampler(code: int) -> Filter:
    need(code in _FILTERS, f"it resizes with OpenCV's interpolation {code}")
    return _FILTERS[code]


def warp_interpolation(step: Step) -> Interpolation:
    need(step.interpolation in _WARPS, f"it warps with OpenCV's interpolation {step.interpolation}")
    need(step.mask_interpolation == NEAREST, "it blends the pixels of masks")
    return _WARPS[step.interpolation]


def border(step: Step) -> Border:
    return _BORDERS[step.border_mode]


def outside(step: Step, form: Form, spreads: bool = True) -> Outside:
    """Unless the transform `spreads` a number over the channels, OpenCV gives it to the first alone."""
    fill, mask_fill = step.fill, step.fill_mask or 0
    if border(step) != "constant":
        return Outside(border(step))
    need(not isinstance(mask_fill, Sequence), "it fills masks with a colour")
    if isinstance(fill, Sequence) or not (spreads and isinstance(fill, float)):
        fill = list(fill) if isinstance(fill, Sequence) else [fill]
        need(len(fill) <= 4 and (form.channels <= 4 or not any(fill)), "it fills over four channels with a colour")
        fill = (fill + [0] * form.channels)[: form.channels]
    return Outside("constant", fill, mask_fill)


def need_no_mirrored_labels(step: Step, form: Form) -> None:
    need(border(step) not in ("symmetric", "reflect") or not has_labels(form), "its border mirrors the labels")


def resized(step: Step, size: Value, shrinks: "Expression | None" = None) -> list[Action]:
    """`shrinks` is for the transforms that have `area_for_downscale`."""
    filters = resampler(step.interpolation), resampler(step.mask_interpolation)
    if shrinks is None or step.area_for_downscale is None:
        return [actions.resize(size, *filters)]
    size, area = of(size), resampler(AREA)
    by_area = actions.resize(size, area, {"image": filters[1], "image_mask": area}[step.area_for_downscale])
    return [actions.when(shrinks, by_area), actions.when(~shrinks, actions.resize(size, *filters))]


def by_indices(form: Form, *moves: Action, boxes: float = 0) -> list[Action]:
    """For `moves` in which a keypoint counts from the centre of the first pixel. Boxes count from `boxes`."""
    if not form.has_points and not (boxes and has_labels(form)):
        return list(moves)
    there, back = (actions.shift_labels(boxes=[sign * boxes] * 2, points=[sign / 2] * 2) for sign in (1, -1))
    return [there, *moves, back]
