"""Transforms whose steps are plain callables: torchvision's, timm's and users' functions, in any mix."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from stoker.frontends import timm
from stoker.frontends.library import Form, InPython, Key, Pixels, Taken
from stoker.frontends.torchvision import conversions, samples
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

    def __init__(self, transform: object) -> None:
        self.steps: Sequence[object] = list(_flattened(transform))
        self._takes_generator = [_takes_generator(step) for step in self.steps]

    def sample(self, arguments: tuple[object, ...], keywords: dict[str, object]) -> object:
        return arguments[0] if len(arguments) == 1 and not keywords else Call(arguments, keywords)

    def result(self, sample: object) -> object:
        return sample.arguments if isinstance(sample, Call) else sample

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
            raise InPython("it takes an image alone")
        if form.kind == "array" and type(step).__name__ not in conversions.OF_ARRAYS:
            raise InPython("it takes no NumPy array")
        if conversions.PURE in form.pending and not form.is_bare:
            raise InPython("after ToPureTensor, labels cannot be told from images")
        return lowerings.lower(step, form, self.lower)

    def call(self, place: int, sample: object, key: Key) -> object:
        step = cast(Callable[..., object], self.steps[place])
        extra = {"rng": np.random.default_rng([*key, place])} if self._takes_generator[place] else {}
        if not isinstance(sample, Call):
            return step(sample, **extra)
        result = step(*sample.arguments, **(extra | sample.keywords))
        is_passed_on = len(sample.arguments) > 1 and place + 1 < len(self.steps)
        return Call(tuple(cast(tuple[object, ...], result)), {}) if is_passed_on else result

    def of_image(self, image: Pixels, form: Form) -> object:
        return samples.in_form(np.ascontiguousarray(image.transpose(2, 0, 1)) if form.is_planar else image, form)

    def image_of(self, sample: object) -> object:
        return sample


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


def _takes_generator(step: object) -> bool:
    if TORCHVISION.owns(step):
        return False
    try:
        return "rng" in inspect.signature(cast(Callable[..., object], getattr(step, "forward", step))).parameters
    except (TypeError, ValueError):
        return False
