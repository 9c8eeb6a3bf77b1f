"""timm's RandAugment, AutoAugment and AugMix, whose operations each have a rate and a noisy magnitude."""

import math
import sys
from collections.abc import Sequence

from stoker.frontends import pillow
from stoker.frontends.library import Form
from stoker.frontends.lowerings import Step, need
from stoker.frontends.timm.transforms import TIMM
from stoker.frontends.torchvision.arguments import warp_interpolation
from stoker.frontends.torchvision.warps import CENTRE
from stoker.program import Program, actions, some_of
from stoker.program.actions import Outside, computed, in_turn, one_of, sometimes
from stoker.program.expressions import (
    HEIGHT,
    LEVELS,
    WIDTH,
    Expression,
    clip,
    either_sign,
    integer,
    maximum,
    minimum,
    normal,
    radians,
    trunc,
    uniform,
    where,
)
from stoker.program.matrices import Matrix, rotation, translation

#: The magnitude at which an operation has its full strength.
_FULL = 10


def _warp(step: Step, matrix: Matrix, form: Form) -> Program:
    need(set(step.kwargs) == {"fillcolor", "resample"}, "it passes other arguments to Pillow")
    fill, options = step.kwargs["fillcolor"], step.kwargs["resample"]
    need(isinstance(fill, int) or len(fill) == form.channels, "its fill has another number of channels")
    options = options if isinstance(options, Sequence) else [options]
    warps = [actions.warp(matrix, warp_interpolation(each, form), Outside(fill=fill)) for each in options]
    chosen = integer(0, len(warps) - 1)
    return computed(step.name, *(actions.when(abs(chosen - place) < 1, warp) for place, warp in enumerate(warps)))


def _blur(name: str, sigma: Expression) -> Program:
    return computed(name, actions.gaussian_blur(sigma, trunc(3 * sigma + 1), "edge"))


def _operation(step: Step, level: Expression, form: Form) -> Program:
    """`level` is 1 at the full strength."""
    name, signed = step.name, either_sign(level)
    match name:
        case "Rotate":
            return _warp(step, rotation(radians(30 * signed)).about(*CENTRE), form)
        case "ShearX" | "ShearY":
            return _warp(step, Matrix(b=0.3 * signed) if name == "ShearX" else Matrix(d=0.3 * signed), form)
        case "TranslateX" | "TranslateY" | "TranslateXRel" | "TranslateYRel":
            side = WIDTH if "X" in name else HEIGHT
            reach = side * step.hparams.get("translate_pct", 0.45) if "Rel" in name else step.hparams["translate_const"]
            return _warp(step, translation(signed * reach, 0) if "X" in name else translation(0, signed * reach), form)
        case "Posterize" | "PosterizeIncreasing" | "PosterizeOriginal":
            bits = trunc(4 * level)
            return pillow.posterize({"Posterize": bits, "PosterizeIncreasing": 4 - bits}.get(name, 4 + bits), form)
        case "Solarize" | "SolarizeIncreasing":
            threshold = minimum(trunc(256 * level), 256)
            return pillow.solarize(threshold if name == "Solarize" else 256 - threshold, form)
        case "SolarizeAdd":
            return pillow.tabulated(name, where(LEVELS < 128, LEVELS + minimum(trunc(110 * level), 128), LEVELS), form)
        case "Desaturate":
            return pillow.enhance("Color", 0.5 - minimum(level, 1) / 2, form)
        case "GaussianBlur":
            return _blur(name, 0.1 + 1.9 * minimum(level, 1))
        case "GaussianBlurRand":
            return _blur(name, uniform(0.1, 2 * minimum(level, 1)))
        case _ if name in pillow.ENHANCERS:
            return pillow.enhance(name, 0.1 + 1.8 * level, form)
        case _ if name.removesuffix("Increasing") in pillow.ENHANCERS:
            return pillow.enhance(name.removesuffix("Increasing"), maximum(1 + 0.9 * signed, 0.1), form)
    return {"AutoContrast": pillow.autocontrast, "Equalize": pillow.equalize, "Invert": pillow.invert}[name](form)


@TIMM.of("AugmentOp")
def _augment_op(step: Step, form: Form) -> Program:
    need(form.kind == "pil", "it takes a PIL image")
    module = sys.modules[type(step.transform_object).__module__]
    functions = step.aug_fn, step.level_fn
    # A copy of a partial function is another object, so they are known by where they are from.
    origins = {getattr(function, "func", function).__module__ for function in functions if function is not None}
    need(origins == {module.__name__} and step.aug_fn is module.NAME_TO_OP[step.name], "it has a function of its own")
    step.ignore("hparams", "kwargs")
    noise, magnitude = max(step.magnitude_std, 0), step.magnitude
    magnitude = uniform(0, magnitude) if noise == math.inf else normal(magnitude, noise)
    return sometimes(step.prob, _operation(step, clip(magnitude, 0, step.magnitude_max or _FULL) / _FULL, form))


@TIMM.of("RandAugment")
def _rand_augment(step: Step, form: Form) -> Program:
    children, weights = [step.child(each, form) for each in step.ops], step.choice_weights
    if weights is None:
        return in_turn("RandAugment", [one_of("RandAugment", children)] * step.num_layers)
    return Program("RandAugment", some_of({"int": step.num_layers}, random_order=True, weights=weights), children)


@TIMM.of("AutoAugment")
def _auto_augment(step: Step, form: Form) -> Program:
    chains = [[step.child(each, form) for each in policy] for policy in step.policy]
    return one_of("AutoAugment", [in_turn("AutoAugment", chain) for chain in chains])


@TIMM.of("AugMixAugment")
def _augmix(step: Step, form: Form) -> Program:
    # Both of its ways to blend give the same weights.
    step.ignore("blended")
    one_step = one_of("AugMix", [step.child(each, form) for each in step.ops])
    return pillow.augmix("AugMix", one_step, step.width, step.depth, step.alpha)
