"""What a backend must do, the two that need nothing but stoker, and the choice among all."""

import contextlib
import importlib
from collections.abc import Sequence
from types import ModuleType
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker.errors import ArgumentError, BackendError, MissingExtraError

#: A NumPy array, or the CuPy array that stands for one on a GPU. Its dtype is known only when the program runs.
Array = NDArray[Any]
#: What is added up: the values, their magnitudes, their deviations from a centre, or integers that wrap around.
Term = Literal["value", "magnitude", "deviation", "wrapped"]
#: The order of additions has rows of so many lanes, and runs of so many terms.
LANES, RUN = 32, 512

#: Each is imported on first use, and its class raises if it cannot run.
_OPTIONAL = {"numba": ("_numba", "Numba"), "cupy": ("_cupy", "Cupy"), "numba-cuda": ("_numba_cuda", "NumbaCuda")}
_FOR_DEVICES = ("cupy", "numba-cuda")


def holds_floats(array: Array) -> bool:
    """The kind of bfloat16 is "V", and no other dtype of that kind gets this far."""
    return array.dtype.kind in "fV"


class Backend:
    """This one is Rust. One is made for each call, and no array that it gets is empty."""

    #: The module of the arrays that it gives.
    xp: ModuleType = np

    def __init__(self, threads: int | None, device: int | None) -> None:
        """`device` is where the caller's data lies."""
        self.threads = threads

    def context(self) -> contextlib.AbstractContextManager[object]:
        """For all work on a call. NaN and infinity need no warning."""
        return np.errstate(all="ignore")

    def take(self, array: Array) -> Array:
        """Where `fold` and `argsort` can read it."""
        return array

    def fold(self, factors: Sequence[Array], kept: int, term: Term, centres: Array | None, mask: Array | None) -> Array:
        """As `stoker.reference.reductions.fold`."""
        return _native.fold(factors, kept, term, centres, mask, self.threads)

    def argsort(self, rows: Array, dtype: np.dtype[np.generic]) -> Array:
        return _native.argsort(rows, dtype, self.threads)


class _Reference(Backend):
    def fold(self, factors: Sequence[Array], kept: int, term: Term, centres: Array | None, mask: Array | None) -> Array:
        from stoker.reference import reductions

        return reductions.fold(factors, kept, term, centres, mask)

    def argsort(self, rows: Array, dtype: np.dtype[np.generic]) -> Array:
        from stoker.reference import reductions

        return reductions.argsort(rows).astype(dtype)


def checked(name: str, threads: int | None) -> tuple[str, int | None]:
    """Starts no backend."""
    if name not in ("auto", "rust", "reference", *_OPTIONAL):
        raise ArgumentError(f"backend must be auto, rust, {', '.join(_OPTIONAL)} or reference, not {name!r}")
    return name, None if threads is None else checks.threads(threads)


def choose(name: str, threads: int | None, device: int | None) -> Backend:
    name, threads = checked(name, threads)
    if name == "auto":
        name = "rust" if device is None else "cupy"
    if device is not None and name not in _FOR_DEVICES:
        raise ArgumentError(f"the backend {name} cannot read an array on a GPU; use cupy, or copy it to the host")
    if name not in _OPTIONAL:
        return (Backend if name == "rust" else _Reference)(threads, device)
    module, kind = _OPTIONAL[name]
    try:
        backend: Backend = getattr(importlib.import_module(f"stoker.reduce.{module}"), kind)(threads, device)
    except (MissingExtraError, BackendError) as error:
        raise type(error)(f"the backend {name} cannot run: {error}") from None
    except ImportError as cause:
        extra = "numba" if name == "numba" else "cuda12 or cuda13"
        raise MissingExtraError(f"the backend {name} cannot run: {cause}; install stoker's extra {extra}") from None
    return backend


def backends() -> dict[str, str | None]:
    """Returns, for each backend, why it cannot run here, or None if it can. Asking starts CUDA, if there is a GPU."""

    def obstacle(name: str) -> str | None:
        try:
            choose(name, None, None)
        except (MissingExtraError, BackendError) as error:
            return str(error).partition("cannot run: ")[2]
        return None

    return {name: obstacle(name) for name in ("rust", *_OPTIONAL, "reference")}
