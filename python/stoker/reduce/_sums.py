"""Sums, and what is worked out from them. The arithmetic here is the same for every backend."""

import math
from typing import Any

import numpy as np

from stoker import _native
from stoker._support.checks import real_number
from stoker.errors import TooLargeError
from stoker.reduce._backends import Array
from stoker.reduce._operands import Axes, Operand, Operands

_FLOAT64 = np.dtype(np.float64)


def sum(
    a: Operand, axis: Axes = None, keepdims: bool = False, *, backend: str = "auto", threads: int | None = None
) -> Any:
    """float64 for floats. For integers it is exact, as int64 or uint64, or raises `OverflowError`."""
    return _total(Operands({"a": a}, axis, backend, threads), keepdims)


def dot(a: Operand, b: Operand, *, backend: str = "auto", threads: int | None = None) -> Any:
    """The sum of `a * b` over all elements, under the rules of `sum`."""
    return _total(Operands({"a": a, "b": b}, None, backend, threads), False)


def mean(
    a: Operand, axis: Axes = None, keepdims: bool = False, *, backend: str = "auto", threads: int | None = None
) -> Any:
    return _mean(Operands({"a": a}, axis, backend, threads), keepdims)


def mean_product(a: Operand, b: Operand, *, backend: str = "auto", threads: int | None = None) -> Any:
    """The mean of `a * b` over all elements, in float64."""
    if (
        type(a) is np.ndarray
        and type(b) is np.ndarray
        and a.dtype is b.dtype is _FLOAT64
        and a.shape == b.shape
        and a.size
        and (backend, threads) == ("auto", None)
    ):
        # The checks below take long enough for the other threads to fall asleep between two calls.
        return _native.fold((a, b), 0, "value", None, None)[0] / a.size
    return _mean(Operands({"a": a, "b": b}, None, backend, threads), False)


def var(
    a: Operand,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    backend: str = "auto",
    threads: int | None = None,
) -> Any:
    return _spread(Operands({"a": a}, axis, backend, threads), keepdims, ddof, root=False)


def std(
    a: Operand,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    backend: str = "auto",
    threads: int | None = None,
) -> Any:
    return _spread(Operands({"a": a}, axis, backend, threads), keepdims, ddof, root=True)


def _mean(operands: Operands, keepdims: bool) -> Any:
    with operands.backend.context():
        return operands.shaped(operands.fold("value") / float(operands.count), keepdims)


def _spread(operands: Operands, keepdims: bool, ddof: float, root: bool) -> Any:
    divisor = degrees_of_freedom(operands.count, ddof)
    with operands.backend.context():
        variances = centred(operands)[2] / divisor
        return operands.shaped(operands.xp.sqrt(variances) if root else variances, keepdims)


def degrees_of_freedom(count: int, ddof: float) -> float:
    return max(count - real_number(ddof, "ddof", -math.inf, math.inf), 0.0)


def centred(operands: Operands) -> tuple[Array, Array, Array]:
    """The mean, what rounding it lost, and the sum of the squared deviations from the two together."""
    xp, count = operands.xp, float(operands.count)
    means = operands.fold("value") / count
    sums = operands.fold("deviation", means)
    deviations, squares = sums[::2], sums[1::2]
    lost = xp.where(xp.isfinite(squares), deviations / max(count, 1), 0.0)
    return means, lost, xp.where(xp.isfinite(squares), xp.maximum(squares - deviations * lost, 0.0), squares)


def _total(operands: Operands, keepdims: bool) -> Any:
    with operands.backend.context():
        has_floats = any(factor.dtype.kind == "f" for factor in operands.factors)
        return operands.shaped(operands.fold("value") if has_floats else exact_sums(operands), keepdims)


def exact_sums(operands: Operands, squared: bool = False) -> Array:
    """Sums that wrap around are right unless they are 2^64 out, which sums of floats show.

    Only if the dtypes allow an overflow are those made, and only then is a GPU waited for.
    """
    dtypes = [factor.dtype for factor in operands.factors] * (1 + squared)
    kinds = {dtype.kind for dtype in dtypes}
    result = np.dtype(np.uint64 if "u" in kinds and "i" not in kinds else np.int64)
    sums = operands.fold("wrapped", squared=squared).view(result)
    bits = math.fsum(0 if dtype.kind == "b" else 8 * dtype.itemsize - (dtype.kind == "i") for dtype in dtypes)
    if operands.count * 2**bits < 2**63 or not sums.size:
        return sums
    # Past 2^100, floats are too coarse to tell; but then single products are far out of range.
    reach = float(operands.fold("magnitude", squared=squared).max())
    if reach > 2**100 or (reach > 2**62 and float(abs(operands.fold("value", squared=squared) - sums).max()) > 2**62):
        raise TooLargeError(f"the sum does not fit {result}; convert the values to float64 for a rounded one")
    return sums
