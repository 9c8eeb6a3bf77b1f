"""The transforms that hold others."""

from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step
from stoker.frontends.torchvision.arguments import TORCHVISION
from stoker.program import Program, some_of
from stoker.program.actions import in_turn, one_of


def _children(step: Step, form: Form) -> list[Program]:
    return [step.child(child, form) for child in step.transforms]


@TORCHVISION.of("Compose")
def _compose(step: Step, form: Form) -> Program:
    return in_turn("Compose", _children(step, form))


@TORCHVISION.of("RandomApply")
def _random_apply(step: Step, form: Form) -> Program:
    return step.at_its_rate(in_turn("RandomApply", _children(step, form)))


@TORCHVISION.of("RandomChoice")
def _random_choice(step: Step, form: Form) -> Program:
    return one_of("RandomChoice", _children(step, form), step.p)


@TORCHVISION.of("RandomOrder")
def _random_order(step: Step, form: Form) -> Program:
    return Program("RandomOrder", some_of(random_order=True), _children(step, form))


@TORCHVISION.of("Identity")
def _identity(step: Step, form: Form) -> Program:
    return step.doing()
