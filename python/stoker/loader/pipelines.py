"""A user's transform as the native tasks take it, and the threads on which its steps in Python run."""

import sys
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from stoker import _native
from stoker._terminal import plain
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.frontends import Compiled
from stoker.frontends.compiled import check_callable, library_of
from stoker.frontends.library import Key, Kinds, Pixels, Steps, name_of
from stoker.frontends.programs import Programs
from stoker.frontends.segments import SKIPPED, Segment, Segments
from stoker.loader.labels import Handed, as_targets, handed_back
from stoker.program import Lowerable, Program
from stoker.program.actions import in_turn

if TYPE_CHECKING:
    from torch import Tensor


class Followed(NamedTuple):
    """A user's transform, with a recipe's own steps after it."""

    transform: object
    then: Program


#: A transform of torchvision, timm or Albumentations, a function, or an augmenter.
Transform = Callable[..., object] | Lowerable | Followed


class Labelling(NamedTuple):
    """What a transform has to know of a loader's labels."""

    kinds: Kinds = frozenset()
    flip_idx: Sequence[int] | None = None
    #: What a class map gets wherever the image is not.
    ignore_index: int | None = None


UNLABELLED = Labelling()


class Pipeline(NamedTuple):
    #: The steps before the first that is in Python.
    head: _native.Program
    may_flip: bool
    #: Whether their result has its channels first.
    is_planar: bool = False
    python: "PythonSteps | None" = None


class View(NamedTuple):
    """What the steps in Python hand back."""

    #: With the channels last.
    image: Pixels
    #: The native steps that are left.
    tail: _native.Program | None
    is_planar: bool
    #: The result's shape, if it has not three axes.
    shape: tuple[int, ...] | None
    #: The last step in Python that changed the size.
    sized_by: str | None
    labels: Handed


def pipeline(transform: object, argument: str, labelling: Labelling = UNLABELLED, channels: int = 3) -> Pipeline:
    """It is compiled anew each time, so that an edit takes effect with the next epoch."""
    transform, then = (transform.transform, [transform.then]) if isinstance(transform, Followed) else (transform, [])
    transform = transform.transform if isinstance(transform, Compiled) else transform
    library: Steps
    if isinstance(transform, Lowerable) and not isinstance(transform, type):
        if not (program := transform.to_program()).needs_python:
            program = in_turn(argument, [program, *then]) if then else program
            return Pipeline(program.native, program.may_flip)
        library = Programs(transform, labelling.ignore_index)
    else:
        check_callable(transform, argument)
        library = library_of(transform, labelling.kinds)
    segments = Segments(library, labelling.ignore_index)
    head = segments.segment(0, library.likely_forms[0]._replace(channels=channels))
    if head.end < len(library.steps):
        needs_image = argument == "augment" or bool(labelling.kinds)
        python = PythonSteps(segments, head, labelling, then, is_grey=channels == 1, needs_image=needs_image)
        return Pipeline(head.program.native, True, python=python)
    if argument == "augment" and head.form.dtype != "uint8":
        raise ArgumentError(
            f"augment must leave the loader's images uint8, but gives {head.form.dtype}; leave out ToTensor, ToDtype "
            "and Normalize, since the loader converts the images itself"
        )
    program = in_turn(argument, [*head.steps, *then]) if then else head.program
    return Pipeline(program.native, program.may_flip, head.form.is_planar)


class PythonSteps:
    """The native task calls these methods."""

    def __init__(
        self,
        segments: Segments,
        head: Segment,
        labelling: Labelling,
        then: list[Program],
        *,
        is_grey: bool,
        needs_image: bool,
    ) -> None:
        """With `needs_image` the result is fitted or has labels on it, and cannot be just any array."""
        self._is_grey, self._needs_image = is_grey, needs_image
        self._segments, self._head, self._labelling, self._then = segments, head, labelling, then
        self._tails: dict[Program | None, _native.Program] = {}

    def start_thread(self, body: Callable[[], None]) -> None:
        threading.Thread(target=body, name="stoker-python", daemon=True).start()

    def run(self, key: Key, file: str, image: Pixels, labels: Handed) -> list[View]:
        library, sized_by = self._segments.library, None

        def call(place: int, sample: object, key: Key) -> object:
            nonlocal sized_by
            name, before = name_of(library.steps[place]), _sides(library.image_of(sample))
            try:
                result = library.call(place, sample, key)
            except StopIteration as stop:
                # In the consumer it would pass for the end of the epoch.
                raise RuntimeError(f"{name} raised StopIteration") from stop
            except BaseException as error:
                error.add_note(plain(f"in the step {name}", keep=""))
                raise
            sized_by = sized_by if _sides(library.image_of(result)) == before else name
            return result

        try:
            sample = library.of_image(
                image, self._head.form, as_targets(labels, self._labelling.ignore_index) if labels else None
            )
            sample, left = self._segments.run(sample, key, self._head.end, call)
            if left is not None and len(images := (taken := left[0]).arrays().images) == 1:
                views = [View(images[0], self._tail(left[1].program), left[1].form.is_planar, None, sized_by, {})]
            else:
                if left is not None:
                    sample = taken.rebuilt(left[1].run(taken.arrays(), key, self._segments.blank), left[1].form)
                views = _views(self._with_channel(library.image_of(sample)), name_of(library.steps[-1]), sized_by)
                views = [view._replace(tail=self._tail(None)) for view in views] if self._then else views
            if labels and len(views) == 1:
                image, labels = handed_back(
                    library.targets_of(sample), labels, views[0].image, self._labelling.flip_idx
                )
                return [views[0]._replace(image=image, labels=labels)]
            return views
        except BaseException as error:
            error.add_note(plain(f"while transforming {file}", keep=""))
            raise

    def _with_channel(self, result: object) -> object:
        """Grey often comes back with two axes. A PIL image gets its third as it does from native steps."""
        is_image = hasattr(result, "getbands") or (self._needs_image and isinstance(result, np.ndarray))
        return np.atleast_3d(np.asarray(result)) if self._is_grey and is_image else result

    def _tail(self, program: Program | None) -> _native.Program:
        if program not in self._tails:
            steps = [SKIPPED] * len(self._segments.library.steps) if program is None else program.children
            self._tails[program] = in_turn("the transform", [*steps, *self._then]).native
        return self._tails[program]


def _sides(image: object) -> list[int]:
    """The two longest, which are the same in any layout."""
    sides = getattr(image, "shape", None) or getattr(image, "size", ())
    return sorted(sides)[-2:] if isinstance(sides, tuple) else []


def _views(result: object, last_step: str, sized_by: str | None) -> list[View]:
    if isinstance(result, list | tuple) and result:
        return [view for part in result for view in _views(part, last_step, sized_by)]
    is_tensor = (torch := sys.modules.get("torch")) is not None and isinstance(result, torch.Tensor)
    if not is_tensor and not hasattr(result, "__array_interface__"):
        raise ArgumentTypeError(
            f"the step {last_step} gave a {type(result).__name__}; a batch takes an image, an array or a tensor, "
            "or a list of those"
        )
    if is_tensor and str(cast("Tensor", result).dtype) == "torch.bfloat16":
        raise ArgumentTypeError(f"the step {last_step} gave bfloat16, which NumPy lacks; convert the batch instead")
    array = cast("Tensor", result).numpy(force=True) if is_tensor else np.asarray(result)
    if array.ndim == 3:
        return [View(array.transpose(1, 2, 0) if is_tensor else array, None, is_tensor, None, sized_by, {})]
    return [View(array if array.ndim == 2 else array.reshape(1, -1), None, False, array.shape, sized_by, {})]
