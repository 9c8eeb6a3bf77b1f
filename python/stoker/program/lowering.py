"""The protocols by which the rest of stoker uses a library's transform without knowing the library."""

from typing import Any, Protocol, runtime_checkable

from stoker.errors import ArgumentTypeError
from stoker.program.tree import Program


@runtime_checkable
class Lowerable(Protocol):
    def to_program(self) -> Program:
        """The transform as it is now. This is asked often, so it should be cached; `watch` notices edits."""


@runtime_checkable
class Reseedable(Protocol):
    """A transform that runs itself, with all its steps in Python, and whose draws can be fixed for each call."""

    def __call__(self, **columns: Any) -> Any: ...

    def seed_(self, entropy: int, deterministic_too: bool) -> None: ...

    def draw_global_seed(self) -> int:
        """The next seed from its library's global generator."""


def lowered(transform: object, argument: str) -> Program:
    if isinstance(transform, type):
        name = transform.__name__
        raise ArgumentTypeError(f"{argument} is the class {name}; make one of it, as {name}(...)")
    if not isinstance(transform, Lowerable):
        raise ArgumentTypeError(
            f"{argument} must be an augmenter of stoker.imgaug.augmenters, such as a Sequential, or have a method "
            f"to_program(); not {type(transform).__module__}.{type(transform).__name__}"
        )
    return transform.to_program()
