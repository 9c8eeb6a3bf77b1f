"""Resizes and pads."""

from collections.abc import Sequence

from stoker.frontends.albumentations.arguments import ALBUMENTATIONS, need_no_mirrored_labels, outside, resized
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step
from stoker.program import Program, actions
from stoker.program.actions import Action
from stoker.program.expressions import (
    HEIGHT,
    WIDTH,
    Expression,
    choice,
    integer,
    least,
    maximum,
    most,
    of,
    trunc,
    uniform,
)

SIZE = of([HEIGHT, WIDTH])


@ALBUMENTATIONS.of("Resize")
def _resize(step: Step, form: Form) -> Program:
    size = [step.height, step.width]
    return step.doing(*resized(step, size, most(size < SIZE)))


def _scaled(step: Step, form: Form, scale: Expression, size: Expression) -> Program:
    """Keypoints move by `scale`, however the size is rounded."""
    corrections = [actions.correct_labels(point_scale=(SIZE * scale / size)[[1, 0]])] * form.has_points
    return step.doing(*resized(step, size, scale < 1), *corrections)


@ALBUMENTATIONS.of("RandomScale")
def _random_scale(step: Step, form: Form) -> Program:
    scale = uniform(*step.scale_limit) + 1
    return _scaled(step, form, scale, trunc(SIZE * scale))


@ALBUMENTATIONS.of("LongestMaxSize", "SmallestMaxSize")
def _max_size(step: Step, form: Form) -> Program:
    side, sides = step.max_size, step.max_size_hw
    if side is not None:
        scales = (choice(side) if isinstance(side, Sequence) else side) / SIZE
    else:
        scales = of([goal / now for goal, now in zip(sides, (HEIGHT, WIDTH), strict=True) if goal is not None])
    scale = (least if step.step_name == "LongestMaxSize" else most)(scales)
    return _scaled(step, form, scale, maximum(round(SIZE * scale), 1))


@ALBUMENTATIONS.of("Pad")
def _pad(step: Step, form: Form) -> Program:
    need_no_mirrored_labels(step, form)
    amounts = step.padding if isinstance(step.padding, Sequence) else [step.padding]
    left, top, right, bottom = list(amounts) * (4 // len(amounts))
    return step.doing(actions.pad(top, right, bottom, left, outside(step, form)))


def leading(extra: Expression, position: str) -> Expression:
    """How many of the `extra` rows and columns go to the top and to the left, for an image at that position."""
    if position == "random":
        return integer(0, extra, 2)
    corners = {"top_left": [0, 0], "top_right": [0, 1], "bottom_left": [1, 0], "bottom_right": [1, 1]}
    return extra // 2 if position == "center" else extra * corners[position]


def padded(step: Step, form: Form, before: Expression, after: Expression) -> Action:
    need_no_mirrored_labels(step, form)
    return actions.pad(before[0], after[1], after[0], before[1], outside(step, form))


@ALBUMENTATIONS.of("PadIfNeeded")
def _pad_if_needed(step: Step, form: Form) -> Program:
    step.ignore("padding")
    axes = (HEIGHT, step.min_height, step.pad_height_divisor), (WIDTH, step.min_width, step.pad_width_divisor)
    extra = of([-side % divisor if goal is None else maximum(goal - side, 0) for side, goal, divisor in axes])
    before = leading(extra, step.position)
    return step.doing(padded(step, form, before, extra - before))
