"""Lowering any one step, and the transforms that hold others."""

from collections.abc import Iterable, Sequence
from typing import cast

from stoker.frontends.albumentations.arguments import ALBUMENTATIONS, Original, has_labels
from stoker.frontends.library import Form, name_of
from stoker.frontends.lowerings import Step, need
from stoker.program import Program, actions, some_of
from stoker.program.actions import Action, computed, in_turn, one_of, sometimes

#: Being chosen by a `OneOf` does not make these run.
_UNFORCED = ("SomeOf", "RandomOrder")


class Placed:
    """A transform, with what its container does about it. `checks` are the processors that filter its labels."""

    def __init__(self, transform: Original, checks: Sequence[Original] = (), is_forced: bool = False) -> None:
        self.transform, self.checks, self.is_forced = transform, checks, is_forced
        self.__name__ = name_of(transform)


def lower(step: object, form: Form) -> tuple[Program, Form]:
    placed = cast(Placed, step)
    transform, checks, is_forced, name = placed.transform, placed.checks, placed.is_forced, placed.__name__
    need(ALBUMENTATIONS.owns(transform), "it is a class of your own, which may do anything")
    need(form.kind == "array", "it gets a tensor")
    program, after = ALBUMENTATIONS.lower(transform, form, lower)
    is_certain = name == "OneOrOther" or (is_forced and name not in _UNFORCED and _can_be_forced(transform))
    rate = 1 if is_certain else transform.p
    need(after == form or rate >= 1, "it changes the type of some samples, and not of others")
    rules = [computed(name, *_rules(checks))] if checks and has_labels(form) else []
    # The draws of a step depend on its place in the tree, which must be the same with labels and without.
    return in_turn(name, [sometimes(rate, program), *rules]), after


def _can_be_forced(transform: Original) -> bool:
    return transform.p > 0 or hasattr(type(transform), "check_each_transform")


def _rules(processors: Iterable[Original]) -> Iterable[Action]:
    for processor in processors:
        params = processor.params
        if processor.default_data_name == "bboxes":
            yield actions.drop_boxes(
                width=params.min_width,
                height=params.min_height,
                area=params.min_area,
                visibility=params.min_visibility,
                aspect=min(params.max_accept_ratio or 1e300, 1e300),
            )
            yield actions.label_rule("clip_boxes")
        elif params.remove_invisible:
            yield actions.label_rule("drop_points")


def _children(step: Step, form: Form, is_forced: bool = False) -> list[Program]:
    """The containers that force one child leave the filtering to their own container."""
    need(not step.replay_mode and not step.save_applied_params, "it records or replays its draws")
    step.ignore("mask_interpolation", "check_each_transform", "is_check_args", "is_check_shapes", "main_compose")
    checks = () if is_forced else step.check_each_transform or ()
    return [step.child(Placed(child, checks, is_forced), form) for child in step.transforms]


@ALBUMENTATIONS.of("Compose", "Sequential")
def _compose(step: Step, form: Form) -> Program:
    return in_turn(step.step_name, _children(step, form))


@ALBUMENTATIONS.of("OneOf")
def _one_of(step: Step, form: Form) -> Program:
    return one_of("OneOf", _children(step, form, is_forced=True), step.transforms_ps)


@ALBUMENTATIONS.of("OneOrOther")
def _one_or_other(step: Step, form: Form) -> Program:
    children, share = _children(step, form, is_forced=True), min(max(step.p, 0), 1)
    return one_of("OneOrOther", [children[0], children[-1]], [share, 1 - share])


@ALBUMENTATIONS.of(*_UNFORCED)
def _some_of(step: Step, form: Form) -> Program:
    name, children = step.step_name, _children(step, form)
    if not step.replace or step.n == 1:
        return Program(name, some_of({"int": step.n}, random_order=name == "RandomOrder"), children)
    need(name == "RandomOrder", "it may choose a transform twice")
    return in_turn(name, [one_of(name, children)] * step.n)


@ALBUMENTATIONS.of("NoOp")
def _no_op(step: Step, form: Form) -> Program:
    return step.doing()
