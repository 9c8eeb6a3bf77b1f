"""What compiling needs to know of a library: its samples, how its steps are called, and how they lower."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stoker.errors import ArgumentError
from stoker.program import Program

Pixels = NDArray[np.generic]
#: The seed and the position from which a sample draws.
Key = tuple[int, int]


class InPython(Exception):
    """Says why a step has to run as it is."""


class Form(NamedTuple):
    """What a sample holds, as far as that decides how a step is lowered."""

    #: A PIL image, an array with the channels last, a tensor with them first, or such a tensor as `tv_tensors.Image`.
    kind: Literal["pil", "array", "tensor", "image"]
    dtype: str = "uint8"
    channels: int = 3
    #: Whether there are boxes, and whether they are stored as whole numbers.
    boxes: Literal["none", "float", "whole"] = "none"
    has_points: bool = False
    #: Whether the image comes alone, and in no list or dictionary.
    is_bare: bool = True
    #: The steps so far that also act on what is not handed to the program, such as the names of boxes.
    pending: tuple[object, ...] = ()
    has_several_images: bool = False

    @property
    def is_planar(self) -> bool:
        return self.kind in ("tensor", "image")


class Arrays(NamedTuple):
    """A sample as the program takes it. A label that it has dropped is NaN."""

    #: They go in with the channels last, and come out as the form has them.
    images: list[Pixels]
    masks: list[Pixels]
    #: n x 4, as x1, y1, x2 and y2.
    boxes: NDArray[np.float64] | None = None
    #: n x 2.
    points: NDArray[np.float64] | None = None


class Targets(NamedTuple):
    """The labels of a loader's sample: n instances, or a class map."""

    #: The place that each instance had before the steps, or -1 for one that a step has made.
    rows: NDArray[np.int64] = np.zeros(0, np.int64)
    labels: NDArray[np.int64] = np.zeros(0, np.int64)
    #: n x 4, as x1, y1, x2 and y2 in pixels.
    boxes: NDArray[np.float64] = np.zeros((0, 4))
    #: n x k x 2. A point that a step has dropped is NaN.
    points: Pixels | None = None
    #: n x height x width, of 0 and 1.
    masks: Pixels | None = None
    #: Height x width, as uint8 or int32.
    class_map: Pixels | None = None


#: Which of `Targets` the samples of a loader have, if any: "boxes", "points", "masks" or "class_map".
Kinds = frozenset[str]


class Taken(NamedTuple):
    """A sample that has been looked at, but not yet converted."""

    form: Form
    arrays: Callable[[], Arrays]
    #: Gives the sample that holds these arrays in that form, and is like this one in all else.
    rebuilt: Callable[[Arrays, Form], object]


class Steps(Protocol):
    """One transform of a library, as a loader runs it. A sample is whatever its steps hand to each other.

    One that is made for some `Kinds` starts from a form that has them, and moves them in each step that it calls.
    """

    #: They run in turn.
    steps: Sequence[object]
    #: What users are likely to call the transform with. The first is what a loader starts from.
    likely_forms: Sequence[Form]

    def take(self, sample: object) -> Taken:
        """Raises `InPython` if the program cannot take it."""

    def lower(self, step: object, form: Form) -> tuple[Program, Form]:
        """Also gives the form after the step, or raises `InPython`."""

    def call(self, place: int, sample: object, key: Key) -> object:
        """Runs the step at that place as it is. A loader calls this from several threads at once."""

    def of_image(self, image: Pixels, form: Form, targets: Targets | None = None, /) -> object:
        """The sample of a loader. `image` has its channels last, and there are `targets` if there are kinds."""

    def image_of(self, sample: object) -> object:
        """What the image of such a sample has become."""

    def targets_of(self, sample: object) -> Targets:
        """What its targets have become."""


class Library(Steps, Protocol):
    """Such a transform, as a user calls it."""

    def sample(self, arguments: tuple[object, ...], keywords: dict[str, object]) -> object:
        """The sample of a call."""

    def result(self, sample: object) -> object:
        """What the call returns."""

    def restate(self, error: ArgumentError) -> None:
        """Raises the library's own kind of error in place of that of a native step, if it has one."""

    def next_seed(self) -> int:
        """A draw from the generator that the original would use, so that seeding that one seeds the native steps."""


def name_of(step: object) -> str:
    return str(getattr(step, "__name__", None) or type(step).__name__)
