"""Flips and quarter turns."""

from stoker.frontends.albumentations.arguments import ALBUMENTATIONS, by_indices
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step
from stoker.program import Program
from stoker.program.actions import FLIP_LEFT_RIGHT, FLIP_UP_DOWN, turn, when
from stoker.program.expressions import integer, of


@ALBUMENTATIONS.of("HorizontalFlip")
def _horizontal_flip(step: Step, form: Form) -> Program:
    return step.doing(*by_indices(form, FLIP_LEFT_RIGHT))


@ALBUMENTATIONS.of("VerticalFlip")
def _vertical_flip(step: Step, form: Form) -> Program:
    return step.doing(*by_indices(form, FLIP_UP_DOWN))


@ALBUMENTATIONS.of("Transpose")
def _transpose(step: Step, form: Form) -> Program:
    return step.doing(FLIP_UP_DOWN, turn(1))


@ALBUMENTATIONS.of("RandomRotate90")
def _random_rotate_90(step: Step, form: Form) -> Program:
    return step.doing(*by_indices(form, turn(integer(0, 3))))


@ALBUMENTATIONS.of("D4", "SquareSymmetry")
def _square_symmetry(step: Step, form: Form) -> Program:
    # The first four flip and turn by 0, 1 or 3 quarters, or flip the other way, which saves a pass.
    number = integer(0, 7)
    flips = when(number < 3, FLIP_UP_DOWN), when((number > 2) & (number < 4), FLIP_LEFT_RIGHT)
    return step.doing(*by_indices(form, *flips, turn(of([0, 1, 3, 0, 0, 1, 2, 3])[number])))
