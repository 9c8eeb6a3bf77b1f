"""Crops. A pair of numbers is down, then across."""

from collections.abc import Sequence

from stoker.frontends.albumentations.arguments import ALBUMENTATIONS, border, resized
from stoker.frontends.albumentations.sizes import SIZE, leading, padded
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need
from stoker.program import Program, actions
from stoker.program.actions import Action, Outside
from stoker.program.expressions import (
    BOXES,
    HEIGHT,
    WIDTH,
    Expression,
    Value,
    choice,
    clip,
    count,
    integer,
    least,
    log_uniform,
    maximum,
    minimum,
    most,
    of,
    retry,
    sqrt,
    trunc,
    uniform,
    where,
)

#: Errors that hold these words are raised as the library's `CropSizeError`.
TOO_LARGE = "is larger than the image"


def _anywhere(size: Value, within: Expression = SIZE) -> Expression:
    size = minimum(size, within)
    return of([integer(0, within - size, 2), size])


def _fitting(size: Value) -> Action:
    return actions.require(least(size <= SIZE), f"a crop of {{}} x {{}} {TOO_LARGE}, of {{}} x {{}}", size, SIZE)


def _ignore_padding(step: Step) -> None:
    step.ignore("pad_position", "border_mode", "fill", "fill_mask")


@ALBUMENTATIONS.of("RandomCrop", "CenterCrop")
def _fixed_size(step: Step, form: Form) -> Program:
    size = of([step.height, step.width])
    if step.pad_if_needed:
        within = maximum(size, SIZE)
        before = leading(within - SIZE, step.pad_position)
        first = padded(step, form, before, within - SIZE - before)
    else:
        _ignore_padding(step)
        within, first = SIZE, _fitting(size)
    area = _anywhere(size, within) if step.step_name == "RandomCrop" else of([(within - size) // 2, size])
    return step.doing(first, actions.crop(area))


@ALBUMENTATIONS.of("Crop")
def _crop(step: Step, form: Form) -> Program:
    crop = actions.crop([step.y_min, step.x_min, step.y_max - step.y_min, step.x_max - step.x_min])
    if not step.pad_if_needed:
        _ignore_padding(step)
        return step.doing(crop)
    # All that is missing goes after the image, and its position adds more before it.
    extra = maximum([step.y_max, step.x_max] - SIZE, 0)
    return step.doing(padded(step, form, leading(extra, step.pad_position), extra), crop)


def _cropped_and_resized(step: Step, area: Expression) -> Program:
    return step.doing(actions.crop(area), *resized(step, step.size, most(area[[2, 3]] > step.size)))


@ALBUMENTATIONS.of("RandomSizedCrop")
def _random_sized_crop(step: Step, form: Form) -> Program:
    height = integer(*step.min_max_height)
    return _cropped_and_resized(step, _anywhere([height, trunc(height * step.w2h_ratio)]))


@ALBUMENTATIONS.of("RandomResizedCrop")
def _random_resized_crop(step: Step, form: Form) -> Program:
    def attempt() -> tuple[Value, Value]:
        area, aspect = HEIGHT * WIDTH * uniform(*step.scale), log_uniform(*step.ratio)
        size = round(sqrt([area / aspect, area * aspect]))
        return least((size > 0) * (size <= SIZE)), _anywhere(size)

    size = minimum(round(of([WIDTH / step.ratio[0], HEIGHT * step.ratio[1]])), SIZE)
    return _cropped_and_resized(step, retry(10, attempt, [(SIZE - size) // 2, size]))


@ALBUMENTATIONS.of("RandomCropFromBorders")
def _from_borders(step: Step, form: Form) -> Program:
    start = integer(0, trunc(SIZE * [step.crop_top, step.crop_left]), 2)
    end = integer(maximum(start + 1, trunc(SIZE * [1 - step.crop_bottom, 1 - step.crop_right])), SIZE, 2)
    return step.doing(actions.crop([start, end - start]))


def _need_one_set_of_boxes(step: Step) -> None:
    need("bboxes" not in step._additional_targets.values(), "it minds only one of several sets of boxes")


def _around_boxes(step: Step) -> Expression:
    _need_one_set_of_boxes(step)
    x1, y1, x2, y2 = BOXES
    low, high = of([least(y1), least(x1)]), of([most(y2), most(x2)])
    erosion = (high - low) * (step.erosion_rate / 2) * (count(x1) > 1)
    start = trunc((low + erosion) * uniform(size=2))
    end = maximum(trunc(uniform(high - erosion, SIZE, 2)), start + 1)
    height = integer(maximum(trunc(HEIGHT * (1 - step.erosion_rate)), 1), HEIGHT)
    freely = _anywhere([height, maximum(trunc(height * WIDTH / HEIGHT), 1)])
    return freely if step.erosion_rate == 1 else where(count(x1), [start, end - start], freely)


@ALBUMENTATIONS.of("BBoxSafeRandomCrop")
def _box_safe_crop(step: Step, form: Form) -> Program:
    return step.doing(actions.crop(_around_boxes(step)))


@ALBUMENTATIONS.of("RandomSizedBBoxSafeCrop")
def _sized_box_safe_crop(step: Step, form: Form) -> Program:
    return step.doing(actions.crop(_around_boxes(step)), *resized(step, [step.height, step.width]))


@ALBUMENTATIONS.of("AtLeastOneBBoxRandomCrop")
def _at_least_one_box(step: Step, form: Form) -> Program:
    _need_one_set_of_boxes(step)
    size, boxes = of([step.height, step.width]), count(BOXES[0])
    chosen = integer(0, boxes - 1)
    x1, y1, x2, y2 = (edge[chosen] for edge in BOXES)
    low, high, room = of([y1, x1]), of([y2, x2]), SIZE - size
    kept = (high - low) * (1 - step.erosion_factor)
    near_box = uniform(clip(low + kept - size, 0, room), clip(high - kept, 0, room), 2)
    return step.doing(_fitting(size), actions.crop([trunc(where(boxes, near_box, uniform(0, room, 2))), size]))


def _amounts(step: Step) -> Expression:
    """At the top, on the right, at the bottom and on the left. Those below 0 crop."""
    in_pixels, is_apart = step.px is not None, step.sample_independently
    given = (step.percent, step.px)[in_pixels]

    def drawn(ends: float | Sequence[float], size: int = 1) -> Value:
        if not isinstance(ends, Sequence):
            return ends
        if len(ends) != 2:
            return choice(ends)
        need(not in_pixels or ends[0] < ends[1], "its range of pixels is empty")
        return integer(ends[0], ends[1] - 1, size) if in_pixels else uniform(ends[0], ends[1], size)

    is_by_side = isinstance(given, Sequence) and len(given) == 4
    amounts = of([drawn(side) for side in given] if is_by_side else drawn(given, 4 if is_apart else 1))
    return trunc(amounts * ([1] * 4 if in_pixels else [HEIGHT, WIDTH] * 2))


def _drawn_fill(fill: float | Sequence[float]) -> Value:
    levels = fill if isinstance(fill, Sequence) else [fill]
    need(all(isinstance(level, float) for level in levels), "its fill is not of floats")
    return uniform(*levels) if len(levels) == 2 else choice(levels)


@ALBUMENTATIONS.of("CropAndPad")
def _crop_and_pad(step: Step, form: Form) -> Program:
    amounts = _amounts(step)
    cuts, pads = maximum(-amounts, 0), maximum(amounts, 0)
    before, after = cuts[[0, 3]], cuts[[2, 1]]
    # Where nothing would be left, the two cuts give back the image's side and one more pixel between them.
    is_gone, regained = before + after >= SIZE, SIZE + 1
    first = clip(regained - regained // 2, regained - after, before)
    before, after = (maximum(cut - is_gone * back, 0) for cut, back in ((before, first), (after, regained - first)))
    beyond = Outside(border(step), _drawn_fill(step.fill), _drawn_fill(step.fill_mask))
    step.ignore("interpolation", "mask_interpolation")
    return step.doing(
        actions.crop([before, SIZE - before - after]),
        actions.pad(pads[0], pads[1], pads[2], pads[3], beyond),
        *(resized(step, SIZE) if step.keep_size else ()),
    )
