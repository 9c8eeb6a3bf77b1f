"""Sums, and what is worked out from them. The arithmetic here serves every backend, and Rust has a twin of it."""

import math
from typing import Any, Literal

import numpy as np

from stoker import _native
from stoker._support.checks import real_number
from stoker.errors import TooLargeError
from stoker.reduce._backends import Array, holds_floats
from stoker.reduce._operands import Axes, Operand, Operands, as_array

Statistic = Literal["sum", "mean", "var", "std"]


def sum(
    a: Operand,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
    backend: str = "auto",
    threads: int | None = None,
) -> Any:
    """Adds up the elements of an array, with the same bits on every backend and for any number of threads.

    Floats give float64. Integers give their exact sum as int64 or uint64, or raise `OverflowError`.

    Args:
        a: An array of bools, integers or floats: anything that NumPy, DLPack or `__cuda_array_interface__` offers.
        axis: The axis or axes to reduce. By default all are.
        keepdims: Whether the reduced axes stay in the result, with a length of 1.
        where: Bools that broadcast to the array's shape. Only the elements where they are true count.
        backend: "rust", "numba", "cupy", "numba-cuda" or "reference". "auto" is Rust for arrays on the host, and CuPy
            for those on a GPU.
        threads: The number of threads. By default it is this process's share of the cores.
    """
    return _reduced("sum", (a,), axis, keepdims, 0.0, where, backend, threads)


def dot(a: Operand, b: Operand, *, where: Operand = True, backend: str = "auto", threads: int | None = None) -> Any:
    """Adds up `a * b` over all elements, under the rules of `sum`. It is not a matrix product.

    The other arguments are as for `stoker.reduce.sum`.

    Args:
        b: A second array, of the same shape as `a`.
    """
    return _reduced("sum", (a, b), None, False, 0.0, where, backend, threads)


def mean(
    a: Operand,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    where: Operand = True,
    backend: str = "auto",
    threads: int | None = None,
) -> Any:
    """Computes the mean of an array's elements, in float64.

    The other arguments are as for `stoker.reduce.sum`.
    """
    return _reduced("mean", (a,), axis, keepdims, 0.0, where, backend, threads)


def mean_product(
    a: Operand, b: Operand, *, where: Operand = True, backend: str = "auto", threads: int | None = None
) -> Any:
    """Computes the mean of `a * b` over all elements, in float64 and without a temporary array.

    The other arguments are as for `stoker.reduce.dot`.
    """
    return _reduced("mean", (a, b), None, False, 0.0, where, backend, threads)


def var(
    a: Operand,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    where: Operand = True,
    backend: str = "auto",
    threads: int | None = None,
) -> Any:
    """Computes the variance of an array's elements in float64, accurately even if their mean is far from zero.

    The other arguments are as for `stoker.reduce.sum`.

    Args:
        ddof: The divisor is the number of elements minus this.
    """
    return _reduced("var", (a,), axis, keepdims, _checked_ddof(ddof), where, backend, threads)


def std(
    a: Operand,
    axis: Axes = None,
    keepdims: bool = False,
    *,
    ddof: float = 0,
    where: Operand = True,
    backend: str = "auto",
    threads: int | None = None,
) -> Any:
    """Computes the standard deviation of an array's elements, which is the square root of `var`.

    The other arguments are as for `stoker.reduce.var`.
    """
    return _reduced("std", (a,), axis, keepdims, _checked_ddof(ddof), where, backend, threads)


def _reduced(
    statistic: Statistic,
    arrays: tuple[Operand, ...],
    axis: Axes,
    keepdims: bool,
    ddof: float,
    where: Operand,
    backend: str,
    threads: int | None,
) -> Any:
    if where is True and backend in ("auto", "rust"):
        if type(arrays[0]) is not np.ndarray or type(arrays[-1]) is not np.ndarray:
            arrays = tuple(as_array(array, name)[0] for array, name in zip(arrays, "ab", strict=False))
        # The general way takes several times as long as adding up 10,000 numbers.
        if (found := _native.statistic(statistic, arrays, axis, keepdims, ddof, threads)) is not None:
            return found
    operands = Operands(dict(zip("ab", arrays, strict=False)), axis, backend, threads, where)
    with operands.backend.context():
        return operands.shaped(_results(statistic, operands, ddof), keepdims)


def _results(statistic: Statistic, operands: Operands, ddof: float) -> Array:
    if statistic == "sum":
        return operands.fold("value") if any(map(holds_floats, operands.factors)) else exact_sums(operands)
    if statistic == "mean":
        return operands.fold("value") / operands.counts()
    variances = centred(operands)[2] / _at_least(operands, operands.counts() - ddof, 0.0)
    return operands.xp.sqrt(variances) if statistic == "std" else variances


def _at_least(operands: Operands, counts: float | Array, least: float) -> float | Array:
    return max(counts, least) if isinstance(counts, float) else operands.xp.maximum(counts, least)


def _checked_ddof(ddof: float) -> float:
    return real_number(ddof, "ddof", -math.inf, math.inf)


def degrees_of_freedom(count: int, ddof: float) -> float:
    return max(count - _checked_ddof(ddof), 0.0)


def centred(operands: Operands) -> tuple[Array, Array, Array]:
    """The mean, what rounding it lost, and the sum of the squared deviations from the two together."""
    xp, counts = operands.xp, operands.counts()
    means = operands.fold("value") / counts
    sums = operands.fold("deviation", means)
    deviations, squares = sums[::2], sums[1::2]
    lost = xp.where(xp.isfinite(squares), deviations / _at_least(operands, counts, 1.0), 0.0)
    return means, lost, xp.where(xp.isfinite(squares), xp.maximum(squares - deviations * lost, 0.0), squares)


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
