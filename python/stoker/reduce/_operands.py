"""Users' arrays, without a copy, and with the axes that are reduced last."""

import math
import operator
import sys
from functools import cache, cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from stoker import _cuda
from stoker._support.extras import require
from stoker.errors import ArgumentError, ArgumentTypeError, AxisError
from stoker.reduce._backends import Array, Term, choose


class ExportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...


#: An array of NumPy, CuPy, torch or any other library, or nested lists.
Operand = ArrayLike | ExportsDLPack
Axes = int | tuple[int, ...] | None


def as_array(value: Any, name: str) -> tuple[Any, int | None]:
    """A NumPy array and None, or a CuPy array and its device."""
    device = None
    if type(value) is not np.ndarray:
        if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
            raise ArgumentTypeError(f"{name} is a masked array; pass {name}.compressed() or {name}.filled()")
        # NumPy cannot import bfloat16 by DLPack, so its bits cross as integers.
        torch = sys.modules.get("torch")
        bfloat16 = _bfloat16() if torch and getattr(value, "dtype", None) is torch.bfloat16 else None
        try:
            if bfloat16 is not None:
                value = value.detach().view(sys.modules["torch"].int16)
            if _cuda.is_on_device(value):
                value = _cuda.adopt(value)
                device = value.device.id
            else:
                value = value.detach() if hasattr(value, "detach") else value
                by_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
                value = np.from_dlpack(value) if by_dlpack else np.asarray(value)
            if bfloat16 is not None:
                value = value.view(bfloat16)
        except (TypeError, ValueError, BufferError, RuntimeError) as cause:
            raise ArgumentTypeError(f"{name} cannot be read as an array: {cause}") from None
    dtype = value.dtype
    if not (dtype.kind in "biu" or (dtype.kind == "f" and 2 <= dtype.itemsize <= 8) or dtype.name == "bfloat16"):
        raise ArgumentTypeError(f"{name} must hold bools, integers, or floats of 16 to 64 bits, not {dtype}")
    return value, device


@cache
def _bfloat16() -> np.dtype[np.generic]:
    require("ml_dtypes", "bfloat16", "; install stoker's extra bfloat16")
    import ml_dtypes

    dtype: np.dtype[np.generic] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def _place(device: int | None) -> str:
    return "the host" if device is None else f"cuda:{device}"


def as_axis(axis: int, ndim: int) -> int:
    try:
        place = None if isinstance(axis, bool) else operator.index(axis)
    except TypeError:
        place = None
    if place is None:
        raise ArgumentTypeError(f"an axis must be an integer, not {axis!r}")
    if not -ndim <= place < ndim:
        raise AxisError(f"axis {axis} is out of bounds for an array of dimension {ndim}")
    return place % ndim


class Operands:
    """One array, or two of one shape, and the backend that is to reduce them."""

    def __init__(
        self, arrays: dict[str, Operand], axis: Axes, backend: str, threads: int | None, where: Operand = True
    ) -> None:
        factors, devices = zip(*(as_array(value, name) for name, value in arrays.items()), strict=True)
        self.shape: tuple[int, ...] = factors[0].shape
        if factors[-1].shape != self.shape:
            raise ArgumentError(f"a and b must have one shape, not {self.shape} and {factors[-1].shape}")
        if devices[-1] != devices[0]:
            raise ArgumentError(
                f"a and b must be on one device, not on {_place(devices[0])} and on {_place(devices[1])}"
            )
        self.device: int | None = devices[0]
        self.backend = choose(backend, threads, self.device)
        self.xp, ndim = self.backend.xp, len(self.shape)
        mask = None if where is True else self._broadcast(where)
        self._reduced: Any = range(ndim)
        self.kept_shape: tuple[int, ...] = ()
        if axis is not None:
            self._reduced = sorted(as_axis(each, ndim) for each in (axis if isinstance(axis, tuple) else [axis]))
            if len(set(self._reduced)) < len(self._reduced):
                raise ArgumentError(f"axis names one twice: {axis}")
            kept = [each for each in range(ndim) if each not in self._reduced]
            self.kept_shape = tuple(self.shape[each] for each in kept)
            factors = tuple(factor.transpose(kept + self._reduced) for factor in factors)
            mask = None if mask is None else mask.transpose(kept + self._reduced)
        #: As the caller has them, but with the kept axes first.
        self.factors = factors
        #: The terms of each sum, with those that the mask leaves out.
        self.count = math.prod(factors[0].shape[len(self.kept_shape) :])
        self._mask = mask
        self._taken: list[Array] | None = None
        self._counts: Array | None = None

    def _broadcast(self, where: Operand) -> Array:
        mask, device = as_array(where, "where")
        if mask.dtype.kind != "b":
            raise ArgumentTypeError(f"where must hold bools, not {mask.dtype}")
        if device != self.device:
            raise ArgumentError(
                f"a and where must be on one device, not on {_place(self.device)} and on {_place(device)}"
            )
        try:
            spread: Array = (np if device is None else self.xp).broadcast_to(mask, self.shape)
        except ValueError:
            raise ArgumentError(f"where has the shape {mask.shape}, which does not broadcast to {self.shape}") from None
        return spread

    @cached_property
    def _taken_mask(self) -> Array | None:
        return None if self._mask is None else self.backend.take(self._mask)

    def counts(self) -> float | Array:
        """The terms that each sum takes in. Call it within the backend's context."""
        if not self.factors[0].size or self._taken_mask is None:
            return float(self.count)
        if self._counts is None:
            self._counts = self.backend.fold([self._taken_mask], len(self.kept_shape), "value", None, None)
        return self._counts

    def fold(self, term: Term, centres: Array | None = None, *, squared: bool = False) -> Array:
        """Flat, as the backend gives it. Call it within the backend's context."""
        if not self.factors[0].size:
            count = math.prod(self.kept_shape) * (1 if centres is None else 2)
            zeros: Array = self.xp.zeros(count, np.uint64 if term == "wrapped" else np.float64)
            return zeros
        if self._taken is None:
            self._taken = list(map(self.backend.take, self.factors))
        return self.backend.fold(self._taken * (1 + squared), len(self.kept_shape), term, centres, self._taken_mask)

    def shaped(self, results: Array, keepdims: bool = False) -> Any:
        if not isinstance(keepdims, int | np.bool_ | np.integer):
            # NumPy's third argument is a dtype.
            raise ArgumentTypeError(f"keepdims must be True or False, not {keepdims!r}")
        if keepdims:
            return results.reshape([1 if axis in self._reduced else side for axis, side in enumerate(self.shape)])
        return results.reshape(self.kept_shape) if self.kept_shape or self.device is not None else results[0]
