"""Pillow's operations on levels, and the mix of AugMix, which torchvision and timm share."""

from collections.abc import Sequence

from stoker.frontends.library import Form
from stoker.frontends.lowerings import need_bytes
from stoker.program import Program, around, operation
from stoker.program.actions import computed, in_turn, sometimes, table
from stoker.program.expressions import LEVELS, Value, beta, clip, parameter, where

_SMOOTH = {"filtered": {"weights": [weight / 13 for weight in (1, 1, 1, 1, 5, 1, 1, 1, 1)], "offset": 0}}
_DULL_VERSIONS: dict[str, object] = {"Brightness": "black", "Color": "grey", "Contrast": "mean", "Sharpness": _SMOOTH}
ENHANCERS = tuple(_DULL_VERSIONS)


def enhance(name: str, factor: Value, form: Form) -> Program:
    """`name` is one of `ENHANCERS`."""
    need_bytes(form)
    return Program(name, operation("enhance", dull=_DULL_VERSIONS[name], factor=parameter(factor)))


def tabulated(name: str, levels: Value, form: Form) -> Program:
    need_bytes(form)
    return computed(name, table(levels))


def invert(form: Form) -> Program:
    return tabulated("Invert", 255 - LEVELS, form)


def solarize(threshold: Value, form: Form) -> Program:
    return tabulated("Solarize", where(threshold > LEVELS, LEVELS, 255 - LEVELS), form)


def posterize(bits: Value, form: Form) -> Program:
    width = 2 ** (8 - clip(bits, 0, 8))
    return tabulated("Posterize", LEVELS // width * width, form)


def equalize(form: Form) -> Program:
    need_bytes(form)
    return Program("Equalize", operation("histogram", kind="pillow_equalise", through=None))


def autocontrast(form: Form) -> Program:
    need_bytes(form)
    kind = {"stretch": {"cutoff": {"int": 0}, "ignore": [], "per_channel": {"int": 0}}}
    return Program("AutoContrast", operation("histogram", kind=kind, through=None))


def augmix(name: str, one_step: Program, width: int, depth: int, alpha: float) -> Program:
    """Mixes the image with `width` chains of `depth` steps, or of one to three, by Dirichlet weights."""
    third = sometimes(1 / 2, one_step)
    chain = in_turn(
        name, [one_step] * depth if depth > 0 else [one_step, sometimes(2 / 3, in_turn(name, [one_step, third]))]
    )
    mixed = chain
    # The share of one of n + 1 symmetric Dirichlet weights is Beta(alpha, n alpha), and the others divide the rest.
    for others in range(1, width):
        mixed = _blend(name, beta(alpha, others * alpha), [chain, mixed])
    return _blend(name, beta(alpha, alpha), [mixed, in_turn(name, [])])


def _blend(name: str, share: Value, branches: Sequence[Program]) -> Program:
    mask = {"factor": {"value": parameter(share), "per_channel": {"int": 0}}}
    return Program(name, around("blend", mask=mask), branches)
