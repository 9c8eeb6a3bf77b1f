"""The table of a library's lowerings, and the check that a lowering has dropped no argument."""

from collections.abc import Callable, Collection
from typing import Any

from stoker.frontends.library import Form, InPython, name_of
from stoker.program import Program
from stoker.program.actions import Action, computed, sometimes


class Step:
    """Stands for a library's transform while it is lowered, and notes which of its attributes are read."""

    def __init__(self, transform: object, lower: "Lower") -> None:
        self.transform_object, self.step_name = transform, name_of(transform)
        self._lower, self._read = lower, set[str]()

    def __getattr__(self, name: str) -> Any:
        self._read.add(name)
        return getattr(self.transform_object, name)

    def ignore(self, *names: str) -> None:
        """For arguments that change nothing in the result."""
        self._read.update(names)

    def doing(self, *actions: Action) -> Program:
        return computed(self.step_name, *actions)

    def at_its_rate(self, program: Program) -> Program:
        """`program`, with the probability in the attribute `p`."""
        return sometimes(self.p, program)

    def child(self, transform: object, form: Form) -> Program:
        """A step within this one. It may not run for every sample, and so has to leave the form as it is."""
        try:
            program, after = self._lower(transform, form)
        except InPython as reason:
            raise InPython(f"it holds {name_of(transform)}, and {reason}") from None
        if after != form:
            raise InPython(f"it holds {name_of(transform)}, which changes the type of the sample")
        return program


Lower = Callable[[object, Form], tuple[Program, Form]]
#: It also gives the form after the step, if that is another.
Lowering = Callable[[Step, Form], Program | tuple[Program, Form]]


class Lowerings:
    """Those of the classes of one package, by name. A subclass from elsewhere may do anything, and has none."""

    def __init__(self, package: str, ignored: Collection[str] = ()) -> None:
        """`ignored` are attributes of all its transforms that change nothing in a result."""
        self._package, self._ignored = package + ".", ignored
        self.by_name: dict[str, Lowering] = {}

    def of(self, *names: str) -> Callable[[Lowering], Lowering]:
        def register(lowering: Lowering) -> Lowering:
            self.by_name.update(dict.fromkeys(names, lowering))
            return lowering

        return register

    def owns(self, transform: object) -> bool:
        return type(transform).__module__.startswith(self._package)

    def lower(self, transform: object, form: Form, lower_child: Lower) -> tuple[Program, Form]:
        lowering = self.by_name.get(type(transform).__name__)
        if lowering is None:
            raise InPython("it has no lowering")
        step = Step(transform, lower_child)
        try:
            lowered = lowering(step, form)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as cause:
            # Another version may keep other attributes, and the original knows best what to say to an odd one.
            raise InPython(f"its arguments are not understood ({type(cause).__name__}: {cause})") from None
        unread = [
            name for name in vars(transform) if not (name[0] == "_" or name in step._read or name in self._ignored)
        ]
        if unread:
            raise InPython(f"its argument {unread[0]} is not understood")
        return lowered if isinstance(lowered, tuple) else (lowered, form)


def need(condition: object, reason: str) -> None:
    if not condition:
        raise InPython(reason)


def need_bytes(form: Form, channels: Collection[int] = (1, 3)) -> None:
    need(form.dtype == "uint8", f"it is native on uint8, and gets {form.dtype}")
    need(form.channels in channels, f"it is not native on {form.channels} channels")
