"""A user's transform as the native tasks take it, and the threads on which its steps in Python run."""

import atexit
import os
import sys
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from stoker import _native
from stoker._terminal import plain
from stoker.errors import ArgumentTypeError
from stoker.frontends import Compiled
from stoker.frontends.compiled import Segment, check_callable
from stoker.frontends.library import Key, Pixels, name_of
from stoker.program import Lowerable, native_program

if TYPE_CHECKING:
    from torch import Tensor

#: A transform of torchvision, timm or Albumentations, a function, or an augmenter.
Transform = Callable[..., object] | Lowerable
#: At exit, steps that are under way get so many seconds to end.
_PATIENCE = 5.0


class Pipeline(NamedTuple):
    #: The steps before the first that is in Python.
    head: _native.Program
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


def pipeline(transform: object, argument: str) -> Pipeline:
    """It is compiled anew each time, so that an edit takes effect with the next epoch."""
    if isinstance(transform, Lowerable) and not isinstance(transform, type):
        return Pipeline(native_program(transform, argument))
    check_callable(transform, argument)
    compiled = Compiled(transform)
    head = compiled.segment(0, compiled.library.likely_forms[0])
    is_whole = head.end == len(compiled.library.steps)
    return Pipeline(head.program.native, head.form.is_planar, None if is_whole else PythonSteps(compiled, head))


class _Gate:
    """Keeps threads out of Python once it starts to shut down: one that it ends there can abort the process."""

    def __init__(self) -> None:
        self.reset()
        atexit.register(self._close)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self.reset)

    def reset(self) -> None:
        self._changed, self._inside, self._is_closed = threading.Condition(), 0, False

    def __enter__(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._is_closed)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._inside -= 1
            self._changed.notify_all()

    def _close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._changed.wait_for(lambda: not self._inside, _PATIENCE)


_GATE = _Gate()


class PythonSteps:
    """The native task calls these methods."""

    def __init__(self, compiled: Compiled, head: Segment) -> None:
        self._compiled, self._head = compiled, head

    def start_thread(self, body: Callable[[], None]) -> None:
        threading.Thread(target=body, name="stoker-python", daemon=True).start()

    def run(self, seed: int, position: int, file: str, image: Pixels) -> list[View]:
        library, sized_by = self._compiled.library, None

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

        with _GATE:
            try:
                sample = library.of_image(image, self._head.form)
                sample, left = self._compiled.run(sample, (seed, position), self._head.end, call)
                if left is not None:
                    taken, tail = left
                    if len(images := taken.arrays().images) == 1:
                        return [View(images[0], tail.program.native, tail.form.is_planar, None, sized_by)]
                    sample = taken.rebuilt(tail.run(taken.arrays(), (seed, position)), tail.form)
                return _views(library.image_of(sample), name_of(library.steps[-1]), sized_by)
            except BaseException as error:
                error.add_note(plain(f"while transforming {file}", keep=""))
                raise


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
    array = cast("Tensor", result).numpy(force=True) if is_tensor else np.asarray(result)
    if array.ndim == 3:
        return [View(array.transpose(1, 2, 0) if is_tensor else array, None, is_tensor, None, sized_by)]
    return [View(array if array.ndim == 2 else array.reshape(1, -1), None, False, array.shape, sized_by)]
