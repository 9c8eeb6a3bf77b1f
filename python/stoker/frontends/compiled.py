"""`stoker.compile`, and finding the library of a transform."""

import sys

from stoker._support import pickles
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.frontends.explaining import explanation
from stoker.frontends.library import Form, Kinds, Library, name_of
from stoker.frontends.segments import Segment, Segments

_PICKLE_VERSION = 1


class Compiled:
    """A compiled transform, as `stoker.compile` returns it.

    It is called as the original is, and has the original's attributes.

    Args:
        transform: The original, which stays available as the attribute `transform`.
    """

    def __init__(self, transform: object) -> None:
        #: The original.
        self.transform: object = transform.transform if isinstance(transform, Compiled) else transform
        self._library = library_of(self.transform)
        self._segments = Segments(self._library)
        self._segments.seen[0] = self._likeliest(0, self._library.likely_forms[0])
        self._walk()

    def __call__(self, *arguments: object, **keywords: object) -> object:
        library = self._library
        try:
            sample, _ = self._segments.run(library.sample(arguments, keywords), (library.next_seed(), 0))
        except ArgumentError as error:
            library.restate(error)
            raise
        return library.result(sample)

    @property
    def native(self) -> bool:
        """Whether every step runs in native code, for input like that of the latest call."""
        return not any(isinstance(part, str) for part in self._walk())

    def explain(self) -> str:
        """Returns a line for each step, which says whether it is native and in which pass, or why it runs in Python."""
        return explanation([name_of(step) for step in self._library.steps], self._walk(), self._segments.seen[0])

    def _likeliest(self, start: int, first_guess: Form) -> Form:
        """The form that the steps from `start` on are meant for, until a call has shown what they get."""
        forms = (first_guess, *self._library.likely_forms)
        return max(forms, key=lambda form: self._segments.segment(start, form).end)

    def _walk(self) -> list[Segment | str]:
        """The segments in turn, and for each step in Python the reason."""
        parts, place, guess = list[Segment | str](), 0, self._library.likely_forms[0]
        while place < len(self._library.steps):
            form = self._segments.seen.get(place)
            if parts and not isinstance(parts[-1], str):
                # What a segment gives is known, and says more than why it could not be taken.
                form = form if isinstance(form, Form) or self._segments.segment(place, guess).steps else None
                form = form or guess
            form = form or self._likeliest(place, guess)
            if isinstance(form, str):
                parts.append(form)
                place += 1
            elif (segment := self._segments.segment(place, form)).steps:
                # Compiling is where a description that Rust refuses should show.
                segment.program.native  # noqa: B018
                parts.append(segment)
                place, guess = segment.end, segment.form._replace(pending=())
            else:
                parts.append(segment.reason)
                place, guess = place + 1, form
        return parts

    def __getattr__(self, name: str) -> object:
        if name.startswith("_") or name == "transform":
            raise AttributeError(name)
        return getattr(self.transform, name)

    def __repr__(self) -> str:
        return f"stoker.compile({self.transform!r})"

    def __getstate__(self) -> dict[str, object]:
        return pickles.stamped({"transform": self.transform}, _PICKLE_VERSION)

    def __setstate__(self, state: dict[str, object]) -> None:
        Compiled.__init__(self, pickles.checked(state, self, _PICKLE_VERSION)["transform"])


def compile(transform: object) -> Compiled:
    """Compiles a transform of torchvision, timm or Albumentations, so that it runs in native code.

    The result is called as the original is, and gives the same types, shapes and dtypes. It draws from the same
    distributions, but not the same numbers. After an edit to the original, compile it again.

    Args:
        transform: One transform, or a `Compose` of them. Steps that stoker does not know, such as your own functions,
            run in Python as they are.
    """
    return Compiled(transform)


def check_callable(step: object, what: str) -> None:
    if isinstance(step, type):
        raise ArgumentTypeError(f"{what} is the class {step.__name__}; make one of it, as {step.__name__}(...)")
    if not callable(step):
        advice = "; put the steps in a Compose, or augmenters in a Sequential" if isinstance(step, list | tuple) else ""
        raise ArgumentTypeError(f"{what} must be a transform or a function, not of type {type(step).__name__}{advice}")


def library_of(transform: object, kinds: Kinds | None = None) -> Library:
    """There are `kinds`, if perhaps none, when it is for a loader."""
    check_callable(transform, "the transform")
    # Building a library's tables takes a good part of the time of compiling, so only those in use are imported.
    if "albumentations" in sys.modules:
        from stoker.frontends import albumentations

        if albumentations.is_transform(transform):
            return albumentations.Albumentations(transform, kinds)
    from stoker.frontends.callables import Callables

    library = Callables(transform, kinds or frozenset())
    for place, step in enumerate(library.steps):
        check_callable(step, f"step {place + 1} of the transform")
    return library
