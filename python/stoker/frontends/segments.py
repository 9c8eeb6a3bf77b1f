"""Runs of native steps, with the steps that have to run in Python between them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from stoker.frontends.library import Arrays, Form, InPython, Key, Steps, Taken
from stoker.program import Program, some_of
from stoker.program.actions import in_turn

SKIPPED = Program("another part's step", some_of(), activated=False)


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

    def run(self, arrays: Arrays, key: Key, blank: int | None) -> Arrays:
        boxes, points = (
            None if part is None else np.ascontiguousarray(part, np.float64).ravel() for part in arrays[2:]
        )
        (images, masks), (boxes, points) = self.program.native.run_sample(
            key, (arrays.images, arrays.masks), (boxes, points), self.form.is_planar, blank
        )
        return Arrays(
            images,
            masks,
            None if boxes is None else boxes.reshape(-1, 4),
            None if points is None else points.reshape(-1, 2),
        )


class Segments:
    """Those of one transform. Each is lowered when a sample of its form first reaches it."""

    def __init__(self, library: Steps, blank: int | None = None) -> None:
        """`blank` is what masks get wherever the image is not, unless the steps are to decide that."""
        self.library, self.blank = library, blank
        self._segments: dict[tuple[int, Form], Segment] = {}
        #: By the place of a step, what last reached it outside a segment, or why that could not be taken.
        self.seen: dict[int, Form | str] = {}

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
        segment = Segment(steps, in_turn("the transform", [SKIPPED] * start + steps), start + len(steps), after, reason)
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
                self.seen[place] = str(cause)
            else:
                self.seen[place] = taken.form
                segment = self.segment(place, taken.form)
                if call is not None and segment.end == len(library.steps):
                    return sample, (taken, segment)
                if segment.steps:
                    sample, place = (
                        taken.rebuilt(segment.run(taken.arrays(), key, self.blank), segment.form),
                        segment.end,
                    )
                    continue
            sample, place = (call or library.call)(place, sample, key), place + 1
        return sample, None
