"""Users' arrays, without a copy, and with the axes that are reduced last."""

import math
import operator
import sys
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from stoker import _cuda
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
        try:
            if _cuda.is_on_device(value):
                value = _cuda.adopt(value)
                device = value.device.id
            else:
                value = value.detach() if hasattr(value, "detach") else value
                by_dlpack = hasattr(value, "__dlpack__") and not hasattr(value, "__array__")
                value = np.from_dlpack(value) if by_dlpack else np.asarray(value)
        except (TypeError, ValueError, BufferError, NotImplementedError) as cause:
            raise ArgumentTypeError(f"{name} cannot be read as an array: {cause}") from None
    if value.dtype.kind not in "biuf" or value.dtype.itemsize > 8:
        raise ArgumentTypeError(f"{name} must hold bools, integers, or floats of up to 64 bits, not {value.dtype}")
    return value, device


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

    def __init__(self, arrays: dict[str, Operand], axis: Axes, backend: str, threads: int | None) -> None:
        factors, devices = zip(*(as_array(value, name) for name, value in arrays.items()), strict=True)
        self.shape: tuple[int, ...] = factors[0].shape
        if factors[-1].shape != self.shape:
            raise ArgumentError(f"a and b must have one shape, not {self.shape} and {factors[-1].shape}")
        if devices[-1] != devices[0]:
            places = ["the host" if each is None else f"cuda:{each}" for each in devices]
            raise ArgumentError(f"a and b must be on one device, not on {places[0]} and on {places[1]}")
        self.device: int | None = devices[0]
        self.backend = choose(backend, threads, self.device)
        self.xp, ndim = self.backend.xp, len(self.shape)
        self._reduced: Any = range(ndim)
        self.kept_shape: tuple[int, ...] = ()
        if axis is not None:
            self._reduced = sorted(as_axis(each, ndim) for each in (axis if isinstance(axis, tuple) else [axis]))
            if len(set(self._reduced)) < len(self._reduced):
                raise ArgumentError(f"axis names one twice: {axis}")
            kept = [each for each in range(ndim) if each not in self._reduced]
            self.kept_shape = tuple(self.shape[each] for each in kept)
            factors = tuple(factor.transpose(kept + self._reduced) for factor in factors)
        #: As the caller has them, but with the kept axes first.
        self.factors = factors
        #: The terms of each sum.
        self.count = math.prod(factors[0].shape[len(self.kept_shape) :])
        self._taken: list[Array] | None = None

    def fold(self, term: Term, centres: Array | None = None, *, squared: bool = False) -> Array:
        """Flat, as the backend gives it. Call it within the backend's context."""
        if not self.factors[0].size:
            count = math.prod(self.kept_shape) * (1 if centres is None else 2)
            zeros: Array = self.xp.zeros(count, np.uint64 if term == "wrapped" else np.float64)
            return zeros
        if self._taken is None:
            self._taken = list(map(self.backend.take, self.factors))
        return self.backend.fold(self._taken * (1 + squared), len(self.kept_shape), term, centres)

    def shaped(self, results: Array, keepdims: bool = False) -> Any:
        if not isinstance(keepdims, int | np.bool_ | np.integer):
            # NumPy's third argument is a dtype.
            raise ArgumentTypeError(f"keepdims must be True or False, not {keepdims!r}")
        if keepdims:
            return results.reshape([1 if axis in self._reduced else side for axis, side in enumerate(self.shape)])
        return results.reshape(self.kept_shape) if self.kept_shape or self.device is not None else results[0]
