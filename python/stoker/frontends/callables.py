"""Transforms whose steps are plain callables: torchvision's, timm's and users' functions, in any mix."""

import copy
import inspect
import random
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.frontends import timm
from stoker.frontends.library import Form, InPython, Key, Kinds, Pixels, Taken, Targets, name_of
from stoker.frontends.lowerings import need
from stoker.frontends.torchvision import conversions, samples, targets
from stoker.frontends.torchvision.arguments import TORCHVISION, is_v2
from stoker.program import Program


class Call(NamedTuple):
    """The arguments of a step, unless there is just one. What the step returns is then all of the next one's."""

    arguments: tuple[object, ...]
    keywords: dict[str, object]


class Callables:
    likely_forms: Sequence[Form] = (
        Form("pil"),
        Form("tensor"),
        Form("tensor", "float32"),
        Form("pil", boxes="float", is_bare=False),
    )

    def __init__(self, transform: object, kinds: Kinds) -> None:
        self.steps: Sequence[object] = [_keeping_instances(step) if kinds else step for step in _flattened(transform)]
        self._signatures, self._kinds = [_Signature.of(step) for step in self.steps], kinds
        #: Otherwise no step sees the labels, and torchvision need not be installed.
        self._wraps_labels = any(each.takes_target for each in self._signatures) or "torchvision" in sys.modules
        if kinds:
            self.likely_forms = [
                Form("pil", boxes="float" if "boxes" in kinds else "none", has_points="points" in kinds, is_bare=False)
            ]

    def sample(self, arguments: tuple[object, ...], keywords: dict[str, object]) -> object:
        return arguments[0] if len(arguments) == 1 and not keywords else Call(arguments, keywords)

    def result(self, sample: object) -> object:
        return sample.arguments if isinstance(sample, Call) else sample

    def restate(self, error: ArgumentError) -> None:
        """These libraries raise `ValueError`, which it is."""

    def next_seed(self) -> int:
        if (torch := sys.modules.get("torch")) is None:
            return random.getrandbits(63)
        return int(torch.randint(2**63 - 1, (), device="cpu"))

    def take(self, sample: object) -> Taken:
        if not isinstance(sample, Call):
            return samples.take(sample)
        if sample.keywords:
            raise InPython("it is called with keywords")
        form, arrays, rebuilt = samples.take(sample.arguments)
        return Taken(form, arrays, lambda *parts: Call(cast(tuple[object, ...], rebuilt(*parts)), {}))

    def lower(self, step: object, form: Form) -> tuple[Program, Form]:
        lowerings = next((table for table in (TORCHVISION, timm.TIMM) if table.owns(step)), None)
        if lowerings is None:
            inherits = any(base.__module__.startswith(("torchvision.", "timm.")) for base in type(step).__mro__)
            raise InPython(
                "it is a subclass, which may do anything" if inherits else "it is not torchvision's or timm's"
            )
        if _has_hooks(step):
            raise InPython("it has a hook")
        if not form.is_bare and not is_v2(step):
            need(self._kinds, "it takes an image alone")
            # In a loader, labels follow any step that is native.
            program, after = lowerings.lower(step, form._replace(is_bare=True), self.lower)
            return program, after._replace(is_bare=False)
        if form.kind == "array" and type(step).__name__ not in conversions.OF_ARRAYS:
            raise InPython("it takes no NumPy array")
        if conversions.PURE in form.pending and not form.is_bare:
            raise InPython("after ToPureTensor, labels cannot be told from images")
        need(form.kind != "tensor" or not form.has_several_images, "of several plain tensors, it takes only the first")
        program, after = lowerings.lower(step, form, self.lower)
        if self._kinds:
            # A loader's labels stay `tv_tensors`, so that they follow every step.
            after = after._replace(pending=tuple(each for each in after.pending if each != conversions.PURE))
        return program, after

    def call(self, place: int, sample: object, key: Key) -> object:
        step = cast(Callable[..., object], self.steps[place])
        extra = {"rng": np.random.default_rng([*key, place])} if self._signatures[place].takes_generator else {}
        if self._kinds:
            return self._call_with_target(place, cast(Call, sample).arguments, extra)
        if not isinstance(sample, Call):
            return step(sample, **extra)
        result = step(*sample.arguments, **(extra | sample.keywords))
        is_passed_on = len(sample.arguments) > 1 and place + 1 < len(self.steps)
        return Call(tuple(cast(tuple[object, ...], result)), {}) if is_passed_on else result

    def _call_with_target(self, place: int, sample: tuple[object, ...], extra: Mapping[str, object]) -> Call:
        step, (image, target) = cast(Callable[..., object], self.steps[place]), sample
        if not self._signatures[place].takes_target:
            result = step(image, **extra)
            if _moves_pixels(step) or samples.size_of(result) != samples.size_of(image):
                raise ArgumentError(
                    f"{name_of(step)} runs in Python on the image alone, and its labels cannot follow; use a "
                    "transform of torchvision's v2, or a function (image, target) -> (image, target)"
                )
            return Call((result, target), {})
        before, result = copy.copy(target) if isinstance(target, dict) else None, step(image, target, **extra)
        if not isinstance(result, tuple | list) or len(result) != 2:
            raise ArgumentTypeError(
                f"{name_of(step)} must give the image and the target, not a {type(result).__name__}"
            )
        size = samples.size_of(result[0])
        if before is None:
            return Call((result[0], targets.wrapped(result[1], size, None)), {})
        box_format = before["boxes"].format
        after = targets.caught_up(before, cast(targets.Target, targets.wrapped(result[1], size, box_format)))
        return Call((result[0], targets.wrapped(after, size, box_format)), {})

    def of_image(self, image: Pixels, form: Form, labels: Targets | None = None, /) -> object:
        made = samples.in_form(np.ascontiguousarray(image.transpose(2, 0, 1)) if form.is_planar else image, form)
        if labels is None:
            return made
        if not self._wraps_labels:
            return Call((made, labels), {})
        return Call((made, targets.as_target(labels, image.shape[:2], conversions.box_format(form, "XYXY"))), {})

    def image_of(self, sample: object) -> object:
        return sample.arguments[0] if isinstance(sample, Call) else sample

    def targets_of(self, sample: object) -> Targets:
        target = cast(Call, sample).arguments[1]
        return target if isinstance(target, Targets) else targets.of_target(target)


def _keeping_instances(step: object) -> object:
    """A step that drops boxes has to drop all that a loader keeps beside them."""
    if TORCHVISION.owns(step) and type(step).__name__ == "SanitizeBoundingBoxes":
        vars(step := copy.copy(step))["_labels_getter"] = targets.per_instance
    return step


def _moves_pixels(step: object) -> bool:
    """Whether a step or a function of torchvision's, timm's or Pillow's, or one within it, is known to do so."""
    origins = [step] if inspect.isfunction(step) else type(step).__mro__
    packages = ("torchvision.", "timm.", "PIL.")
    names = [origin.__name__.lower() for origin in origins if str(origin.__module__).startswith(packages)]
    words = ("flip", "mirror", "rotat", "affine", "perspective", "elastic", "crop", "aug")
    # A container holds steps, or a `Compose` of them. A `Lambda` and a partial function each hold one function.
    held = [getattr(step, key) for key in ("transforms", "lambd", "func") if hasattr(step, key)]
    within = [each for part in held for each in (part if isinstance(part, Iterable) else [part])]
    return any(word in name for name in names for word in words) or any(map(_moves_pixels, within))


def _has_hooks(step: object) -> bool:
    return bool(getattr(step, "_forward_hooks", None) or getattr(step, "_forward_pre_hooks", None))


def _flattened(transform: object) -> Iterator[object]:
    kind = type(transform)
    if _has_hooks(transform):
        yield transform
    elif TORCHVISION.owns(transform) and kind.__name__ == "Compose":
        for step in getattr(transform, "transforms"):  # noqa: B009
            yield from _flattened(step)
    elif (kind.__module__, kind.__name__) == ("torch.nn.modules.container", "Sequential"):
        for step in cast(list[object], transform):
            yield from _flattened(step)
    elif (kind.__module__, kind.__name__) == ("stoker.frontends.compiled", "Compiled"):
        yield from _flattened(vars(transform)["transform"])
    else:
        yield transform


class _Signature(NamedTuple):
    takes_generator: bool = False
    takes_target: bool = False

    @classmethod
    def of(cls, step: object) -> "_Signature":
        if TORCHVISION.owns(step):
            return cls(takes_target=is_v2(step))
        try:
            parameters = dict(inspect.signature(cast(Callable[..., object], getattr(step, "forward", step))).parameters)
        except (TypeError, ValueError):
            return cls()
        takes_generator = parameters.pop("rng", None) is not None
        named = [each for each in parameters.values() if each.kind < each.VAR_POSITIONAL and each.default is each.empty]
        takes_any = any(each.kind == each.VAR_POSITIONAL for each in parameters.values())
        return cls(takes_generator, takes_any or len(named) > 1 or "target" in parameters)
