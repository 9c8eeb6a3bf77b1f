"""What a backend must do, the two that need nothing but stoker, and the choice among all."""

import contextlib
import importlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker import _native
from stoker._support import checks
from stoker.errors import ArgumentError, BackendError, MissingExtraError

#: Each is imported on first use, and its class raises if it cannot run.
_OPTIONAL = {"numba": ("_numba", "Numba"), "cupy": ("_cupy", "Cupy"), "numba-cuda": ("_numba_cuda", "NumbaCuda")}
_FOR_DEVICES = ("cupy", "numba-cuda")


class Backend:
    """This one is Rust. One is made for each call, and no array that it gets is empty."""

    #: The module of the arrays that it gives.
    xp: Any = np

    def __init__(self, threads: int | None, device: int | None) -> None:
        """`device` is where the caller's data lies."""
        self.threads = threads

    def context(self) -> contextlib.AbstractContextManager[Any]:
        """For all work on a call. NaN and infinity need no warning."""
        return np.errstate(all="ignore")

    def take(self, array: Any) -> Any:
        """Where `fold` and `argsort` can read it."""
        return array

    def fold(self, factors: Sequence[Any], kept: int, term: str, centres: Any = None) -> Any:
        """As `stoker.reference.reductions.fold`. The terms are "value", "magnitude", "deviation" and "wrapped"."""
        return _native.fold(factors, kept, term, centres, self.threads)

    def argsort(self, rows: Any, dtype: np.dtype[Any]) -> Any:
        return _native.argsort(rows, dtype, self.threads)


class _Reference(Backend):
    def fold(self, factors: Sequence[Any], kept: int, term: str, centres: Any = None) -> Any:
        return importlib.import_module("stoker.reference.reductions").fold(factors, kept, term, centres)

    def argsort(self, rows: Any, dtype: np.dtype[Any]) -> Any:
        return importlib.import_module("stoker.reference.reductions").argsort(rows).astype(dtype)


def checked(name: Any, threads: Any) -> tuple[str, int | None]:
    """Starts no backend."""
    if name not in ("auto", "rust", "reference", *_OPTIONAL):
        raise ArgumentError(f"backend must be auto, rust, {', '.join(_OPTIONAL)} or reference, not {name!r}")
    return name, None if threads is None else checks.threads(threads)


def choose(name: Any, threads: Any, device: int | None) -> Backend:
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
    """For each backend, why it cannot run here; None if it can. Asking starts CUDA, if there is a GPU."""

    def obstacle(name: str) -> str | None:
        try:
            choose(name, None, None)
        except (MissingExtraError, BackendError) as error:
            return str(error).partition("cannot run: ")[2]
        return None

    return {name: obstacle(name) for name in ("rust", *_OPTIONAL, "reference")}
