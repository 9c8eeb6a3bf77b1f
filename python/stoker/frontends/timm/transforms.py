"""timm's crops, conversions and erasing."""

import math
from collections.abc import Sequence

from stoker.frontends.library import Form
from stoker.frontends.lowerings import Lowerings, Step, need
from stoker.frontends.torchvision import colours, conversions, sizes
from stoker.frontends.torchvision.arguments import outside, resize
from stoker.program import Program, actions
from stoker.program.actions import Action, sometimes
from stoker.program.expressions import (
    HEIGHT,
    WIDTH,
    Value,
    chance,
    integer,
    log_uniform,
    maximum,
    minimum,
    normal,
    sqrt,
    uniform,
    where,
)

TIMM = Lowerings("timm.data", ignored=["training"])


def _resized(step: Step, size: Value, form: Form) -> list[Action]:
    """With one of its interpolations, if it has several."""
    options = step.interpolation if isinstance(step.interpolation, Sequence) else [step.interpolation]
    chosen = integer(0, len(options) - 1)
    return [actions.when(abs(chosen - place) < 1, resize(size, each, True, form)) for place, each in enumerate(options)]


@TIMM.of("RandomResizedCropAndInterpolation")
def _random_resized_crop(step: Step, form: Form) -> Program:
    return step.doing(actions.crop(sizes.random_area(step.scale, step.ratio)), *_resized(step, step.size, form))


@TIMM.of("ResizeKeepRatio")
def _resize_keep_ratio(step: Step, form: Form) -> Program:
    down, across = HEIGHT / step.size[0], WIDTH / step.size[1]
    shrink = maximum(down, across) * step.longest + minimum(down, across) * (1 - step.longest)
    scale = uniform(*step.random_scale_range)
    scale = where(chance(step.random_scale_prob), 1 / sqrt(scale) if step.random_scale_area else scale, 1)
    stretch = where(chance(step.random_aspect_prob), sqrt(log_uniform(*step.random_aspect_range)), 1)
    size = [round(HEIGHT * (scale / stretch) / shrink), round(WIDTH * (scale * stretch) / shrink)]
    return step.doing(*_resized(step, size, form))


@TIMM.of("CenterCropOrPad")
def _center_crop_or_pad(step: Step, form: Form) -> Program:
    return step.doing(*sizes.centre_crop(step.size, outside(step, form, step.padding_mode)))


@TIMM.of("RandomCropOrPad")
def _random_crop_or_pad(step: Step, form: Form) -> Program:
    down, across = HEIGHT - step.size[0], WIDTH - step.size[1]
    top, left = integer(0, abs(down)), integer(0, abs(across))
    rows, columns = down < 0, across < 0
    beyond = outside(step, form, step.padding_mode)
    return step.doing(
        actions.pad(rows * top, columns * (-across - left), rows * (-down - top), columns * left, beyond),
        actions.crop([~rows * top, ~columns * left, *step.size]),
    )


@TIMM.of("TrimBorder")
def _trim_border(step: Step, form: Form) -> Program:
    border = step.border_size
    return step.doing(actions.crop([border, border, HEIGHT - 2 * border, WIDTH - 2 * border]))


@TIMM.of("MaybeToTensor")
def _maybe_to_tensor(step: Step, form: Form) -> Program | tuple[Program, Form]:
    return step.doing() if form.is_planar else conversions.to_tensor(step, form)


@TIMM.of("MaybePILToTensor")
def _maybe_pil_to_tensor(step: Step, form: Form) -> Program | tuple[Program, Form]:
    return step.doing() if form.is_planar else conversions.pil_to_tensor(step, form)


@TIMM.of("RandomErasing")
def _random_erasing(step: Step, form: Form) -> Program:
    need(form.is_planar and form.dtype == "float32", "it takes a tensor of floats")
    step.ignore("mode", "num_splits", "device")
    count, ratio = integer(step.min_count, step.max_count), [math.exp(end) for end in step.log_aspect_ratio]

    def erasing() -> Action:
        colour = normal(size=form.channels) if step.rand_color else 0
        area = colours.erased_area([step.min_area / count, step.max_area / count], ratio)
        return actions.erase(area, None if step.per_pixel else colour)

    return sometimes(
        step.probability, step.doing(*(actions.when(count > done, erasing()) for done in range(step.max_count)))
    )
