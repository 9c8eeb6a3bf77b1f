"""Augmenters that choose and order other augmenters."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from stoker.errors import ArgumentTypeError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, Children, Identity
from stoker.imgaug.basics.predicates import is_single_number
from stoker.imgaug.parameters.base import IntegerArg, ProbabilityArg, lower
from stoker.imgaug.parameters.simple import lower_probability
from stoker.imgaug.random.streams import OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, some_of
from stoker.program.watch import WatchedList

__all__ = ["Noop", "OneOf", "Sequential", "SomeOf", "Sometimes", "handle_children_list"]


def _as_list(children: Children) -> list[Augmenter]:
    if children is None:
        return []
    found = [children] if isinstance(children, Augmenter) or not isinstance(children, Iterable) else list(children)
    for child in found:
        if not isinstance(child, Augmenter):
            raise ArgumentTypeError(f"children must be stoker's augmenters, not {child!r}")
    return found


class Noop(Identity):
    """`Identity`, by its old name."""


class _AugmenterList(Augmenter, WatchedList[Augmenter]):
    """An augmenter that is also the list of its children."""

    def add(self, augmenter: Augmenter) -> None:
        self.append(augmenter)

    def copy(self) -> Self:
        return Augmenter.copy(self)

    def get_children_lists(self) -> list[Any]:
        return [self]

    def _children(self) -> Sequence[Augmenter]:
        return self

    def _adopt(self, children: list[Augmenter]) -> None:
        self[:] = children


class Sequential(_AugmenterList):
    """Applies all of `children`, in their order or in a random one for each image."""

    def __init__(
        self,
        children: Children = None,
        random_order: bool = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.extend(_as_list(children))
        self.random_order = _flag(random_order)

    def get_parameters(self) -> list[object]:
        return [self.random_order]

    def _lower(self) -> Description:
        return some_of(None, self.random_order)


class SomeOf(_AugmenterList):
    """Applies `n` of `children`: a count, a range `(low, high)` or `(low, None)`, or None for all."""

    def __init__(
        self,
        n: IntegerArg | tuple[int, None] | None = None,
        children: Children = None,
        random_order: bool = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.extend(_as_list(children))
        if isinstance(n, list) and any(isinstance(part, Augmenter) for part in n):
            raise ArgumentTypeError("the count n comes first, and then the children")
        self.n: Any = tuple(n) if isinstance(n, list) else n
        if isinstance(self.n, tuple) and None not in self.n:
            self.n = iap.handle_discrete_param(self.n, "n")
        self.random_order = _flag(random_order)
        self._lower()

    @property
    def n_mode(self) -> str:
        """imgaug's name for the form of `n`. It follows from `n`, so assigning it changes nothing."""
        if isinstance(self.n, tuple) and None in self.n:
            return "(int,None)"
        return "None" if self.n is None else "deterministic" if is_single_number(self.n) else "stochastic"

    @n_mode.setter
    def n_mode(self, mode: str) -> None:
        pass

    def get_parameters(self) -> list[object]:
        return [self.n]

    def _lower(self) -> Description:
        n = self.n
        if isinstance(n, tuple) and len(n) == 2 and n[1] is None:
            n = (n[0], len(self))
        return some_of(None if n is None else lower(iap.handle_discrete_param(n, "n")), self.random_order)


class OneOf(SomeOf):
    """Applies one of `children`."""

    def __init__(
        self,
        children: Children,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(1, children, False, seed, name, random_state, deterministic)


class Sometimes(Augmenter):
    """Applies `then_list` to a share `p` of the images, and `else_list` to the others."""

    def __init__(
        self,
        p: ProbabilityArg = 0.5,
        then_list: Children = None,
        else_list: Children = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.p = iap.handle_probability_param(p, "p")
        self.then_list = handle_children_list(then_list, self.name, "then", None)
        self.else_list = handle_children_list(else_list, self.name, "else", None)

    def get_parameters(self) -> list[object]:
        return [self.p]

    def get_children_lists(self) -> list[Any]:
        return [branch for branch in (self.then_list, self.else_list) if branch is not None]

    def _children(self) -> Sequence[Augmenter | None]:
        return [self.then_list, self.else_list]

    def _adopt(self, children: list[Augmenter | None]) -> None:
        self.then_list, self.else_list = children

    def _lower(self) -> Description:
        return {"sometimes": {"p": lower_probability(self.p, "p")}}


def handle_children_list(lst: Children, augmenter_name: str, lst_name: str, default: Any = "sequential") -> Any:
    """`lst` as one augmenter that is a list; `default` for no children, unless it is "sequential"."""
    if isinstance(lst, _AugmenterList):
        return lst
    children = _as_list(lst)
    return Sequential(children, name=f"{augmenter_name}-{lst_name}") if children or default == "sequential" else default


def _flag(random_order: Any) -> bool:
    # A second augmenter lands here when the list's brackets are forgotten.
    if not isinstance(random_order, bool | np.bool_):
        raise ArgumentTypeError(f"random_order must be True or False, not {random_order!r}")
    return bool(random_order)
