"""A compiled transform: runs of native steps, with the steps that have to run in Python between them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stoker._support import pickles
from stoker.errors import ArgumentTypeError
from stoker.frontends.explaining import explanation
from stoker.frontends.library import Arrays, Form, InPython, Key, Library, Taken, name_of
from stoker.program import Program, some_of
from stoker.program.actions import in_turn

_PICKLE_VERSION = 1
_SKIPPED = Program("another part's step", some_of(), activated=False)


class Segment(NamedTuple):
    """The native steps from some place on, which run in one call."""

    steps: list[Program]
    #: Each step has its place among the root's children, so that its draws do not depend on where segments end.
    program: Program
    #: The place of the step after them, and the sample's form by then.
    end: int
    form: Form
    #: Why that step is not one of them.
    reason: str

    def run(self, arrays: Arrays, key: Key) -> Arrays:
        boxes, points = (
            None if part is None else np.ascontiguousarray(part, np.float64).ravel() for part in arrays[2:]
        )
        (images, masks), (boxes, points) = self.program.native.run_sample(
            key, (arrays.images, arrays.masks), (boxes, points), self.form.is_planar
        )
        return Arrays(
            images,
            masks,
            None if boxes is None else boxes.reshape(-1, 4),
            None if points is None else points.reshape(-1, 2),
        )


class Compiled:
    """What `stoker.compile` gives. It is called as the original is, and has that one's other attributes."""

    def __init__(self, transform: object) -> None:
        #: The original.
        self.transform: object = transform.transform if isinstance(transform, Compiled) else transform
        self.library = _library_of(self.transform)
        self._segments: dict[tuple[int, Form], Segment] = {}
        #: What the latest call brought, or why that could not be taken.
        self._latest: Form | str = self._likeliest(0, self.library.likely_forms[0])
        self._walk()

    def __call__(self, *arguments: object, **keywords: object) -> object:
        library = self.library
        sample, _ = self.run(library.sample(arguments, keywords), (library.next_seed(), 0))
        return library.result(sample)

    @property
    def native(self) -> bool:
        """Whether no step runs in Python, on input such as that of the latest call."""
        return not any(isinstance(part, str) for part in self._walk())

    def explain(self) -> str:
        """A line for each step: whether it is native and in which pass, or why it runs in Python."""
        return explanation([name_of(step) for step in self.library.steps], self._walk(), self._latest)

    def segment(self, start: int, form: Form) -> Segment:
        if (known := self._segments.get((start, form))) is not None:
            return known
        steps, after, reason = list[Program](), form, ""
        try:
            for step in self.library.steps[start:]:
                program, after = self.library.lower(step, after)
                steps.append(program)
        except InPython as cause:
            reason = str(cause)
        segment = Segment(
            steps, in_turn("the transform", [_SKIPPED] * start + steps), start + len(steps), after, reason
        )
        return self._segments.setdefault((start, form), segment)

    def run(
        self, sample: object, key: Key, start: int = 0, call: Callable[[int, object, Key], object] | None = None
    ) -> tuple[object, tuple[Taken, Segment] | None]:
        """A loader passes its own `call` for the steps in Python, and gets back the last segment to run itself."""
        library, place = self.library, start
        while place < len(library.steps):
            try:
                taken = library.take(sample)
            except InPython as cause:
                self._latest = self._latest if place else str(cause)
            else:
                self._latest = self._latest if place else taken.form
                segment = self.segment(place, taken.form)
                if call is not None and segment.end == len(library.steps):
                    return sample, (taken, segment)
                if segment.steps:
                    sample, place = taken.rebuilt(segment.run(taken.arrays(), key), segment.form), segment.end
                    continue
            sample, place = (call or library.call)(place, sample, key), place + 1
        return sample, None

    def _likeliest(self, start: int, first_guess: Form) -> Form:
        """The form that the step at `start` is meant for. What a step in Python gives is known only when it runs."""
        forms = (first_guess, *self.library.likely_forms)
        return next((form for form in forms if self.segment(start, form).steps), first_guess)

    def _walk(self) -> list[Segment | str]:
        """The segments in turn, and for each step in Python the reason."""
        if isinstance(form := self._latest, str):
            return [form] * len(self.library.steps)
        parts, place = list[Segment | str](), 0
        while place < len(self.library.steps):
            if (segment := self.segment(place, form)).steps:
                # Compiling is where a description that Rust refuses should show.
                segment.program.native  # noqa: B018
                parts.append(segment)
                place, form = segment.end, segment.form._replace(pending=())
            else:
                parts.append(segment.reason)
                place += 1
                form = self._likeliest(place, form)
        return parts

    def __getattr__(self, name: str) -> object:
        if name.startswith("_") or name in ("transform", "library"):
            raise AttributeError(name)
        return getattr(self.transform, name)

    def __repr__(self) -> str:
        return f"stoker.compile({self.transform!r})"

    def __getstate__(self) -> dict[str, object]:
        return pickles.stamped({"transform": self.transform}, _PICKLE_VERSION)

    def __setstate__(self, state: dict[str, object]) -> None:
        Compiled.__init__(self, pickles.checked(state, self, _PICKLE_VERSION)["transform"])


def compile(transform: object) -> Compiled:
    """A transform of torchvision, timm or Albumentations, at native speed. Any other function runs as it is.

    The result is called as the original is, and gives the same types, shapes and dtypes. It draws from the same
    distributions, but not the same numbers. After an edit to the original, compile it again.
    """
    return Compiled(transform)


def check_callable(step: object, what: str) -> None:
    if isinstance(step, type):
        raise ArgumentTypeError(f"{what} is the class {step.__name__}; make one of it, as {step.__name__}(...)")
    if not callable(step):
        advice = "; put the steps in a Compose" if isinstance(step, list | tuple) else ""
        raise ArgumentTypeError(f"{what} must be a transform or a function, not of type {type(step).__name__}{advice}")


def _library_of(transform: object) -> Library:
    from stoker.frontends.callables import Callables

    check_callable(transform, "the transform")
    library = Callables(transform)
    for place, step in enumerate(library.steps):
        check_callable(step, f"step {place + 1} of the transform")
    return library
