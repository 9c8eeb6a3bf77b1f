"""How far apart ways of computing one mean come out, and how far apart two saved results are."""

import itertools
import math
import os
import statistics
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple, TypeVar

import numpy as np

from stoker import _cuda
from stoker._support.checks import StrPath
from stoker._support.output import naming
from stoker.errors import ArgumentError, BackendError, DataError, MissingExtraError
from stoker.reduce._backends import Array, holds_floats
from stoker.reduce._exact import exact_dot, ulps
from stoker.reduce._operands import Operand, Operands, as_array
from stoker.reduce._variants import Method, methods

#: A method is timed this often, or less once it has taken so many seconds.
_ROUNDS, _PATIENCE = 21, 0.3
#: Seconds until the threads of BLAS have gone to sleep.
_REST = 0.2

Result = TypeVar("Result")


class Variant(NamedTuple):
    """One way of computing a mean, and how it fared."""

    #: The name of the method.
    name: str
    #: The mean that it gave.
    value: float | None = None
    #: Its median time after a first call, with the arrays already where it takes them.
    seconds: float | None = None
    #: Its distance from the exact answer, in steps between neighbouring float64 numbers.
    ulps: float | None = None
    #: How much longer its first call took.
    compile_seconds: float | None = None
    #: How long it took to copy the arrays to the GPU.
    copy_seconds: float | None = None
    #: Why it cannot run here, or None if it ran.
    obstacle: str | None = None


class Comparison(list[Variant]):
    """The result of `compare`: a list with a `Variant` for each way of computing, which prints as a table."""

    def differences(self) -> dict[tuple[str, str], float]:
        """Returns the absolute difference between the values of each two variants that ran."""
        values = [(row.name, row.value) for row in self if row.value is not None]
        return {(one, other): abs(x - y) for (one, x), (other, y) in itertools.combinations(values, 2)}

    def __str__(self) -> str:
        lines = [f"{'':22}{'value':24}{'ulps':>10}{'ms':>11}{'compile ms':>12}{'copy ms':>10}"]
        for row in self:
            times = zip((row.seconds, row.compile_seconds, row.copy_seconds), (11, 12, 10), strict=True)
            shown = "".join(f"{'' if seconds is None else f'{seconds * 1e3:.3f}':>{width}}" for seconds, width in times)
            found = f"cannot run: {row.obstacle}" if row.obstacle else f"{row.value!r:24}{row.ulps:10.1f}{shown}"
            lines.append(f"{row.name:22}{found}")
        names, gaps = [row.name for row in self if row.value is not None], self.differences()
        lines += ["", f"{'differences':22}" + "".join(f"{number:9}" for number in range(1, len(names)))]
        for place, name in enumerate(names):
            lines.append(f"{place + 1:2} {name:19}" + "".join(f"{gaps[other, name]:9.2g}" for other in names[:place]))
        return "\n".join(line.rstrip() for line in lines)

    __repr__ = __str__


def compare(a: Operand, b: Operand, *, threads: int | None = None) -> Comparison:
    """Computes the mean of `a * b` in every way that can run here, and reports the error and the time of each.

    It works on float64 copies of the arrays.

    Args:
        a: An array of bools, integers or floats: anything that NumPy, DLPack or `__cuda_array_interface__` offers.
        b: A second array, of the same shape.
        threads: The number of threads. By default it is this process's share of the cores.
    """
    operands = Operands({"a": a, "b": b}, None, "auto", threads)
    pair = [np.array(each if operands.device is None else each.get(), np.float64).ravel() for each in operands.factors]
    if not operands.count:
        raise ArgumentError("there is nothing to compare in empty arrays")
    exact = exact_dot(*pair) / operands.count if all(np.isfinite(each).all() for each in pair) else None
    rows = Comparison()
    for name, make in methods(threads).items():
        try:
            method = make()
        except (MissingExtraError, BackendError) as error:
            rows.append(Variant(name, obstacle=str(error).rpartition("cannot run: ")[2]))
        else:
            with np.errstate(all="ignore"):
                rows.append(_measure(name, method, pair, exact))
    return rows


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def _uploaded(pair: list[Array]) -> list[Array]:
    arrays = list(map(_cuda.upload, pair))
    _cuda.cupy().cuda.get_current_stream().synchronize()
    return arrays


def _measure(name: str, method: Method, pair: list[Array], exact: Fraction | None) -> Variant:
    # The first copy also starts CUDA.
    arrays, copying = [_timed(lambda: _uploaded(pair)) for _ in range(2)][1] if method.on_device else (pair, None)
    # Making a float of it waits for a GPU.
    (value, first), times = _timed(lambda: float(method.run(*arrays))), list[float]()
    while len(times) < _ROUNDS and math.fsum(times) < _PATIENCE:
        times.append(_timed(lambda: float(method.run(*arrays)))[1])
    if method.spins:
        time.sleep(_REST)
    seconds = statistics.median(times)
    error = ulps(value, exact) if exact is not None and math.isfinite(value) else math.nan
    return Variant(name, value, seconds, error, max(first - seconds, 0) if method.compiles else None, copying)


class Difference(NamedTuple):
    """How far apart two arrays are, as `diff` returns it."""

    #: The mean of x - y.
    mean: float
    #: The largest absolute difference.
    largest: float
    #: The number of elements that differ. Two NaNs count as equal, and so do two zeros of either sign.
    count: int  # type: ignore[assignment]


def diff(x: Operand | StrPath, y: Operand | StrPath) -> Difference:
    """Measures how far apart two arrays of the same shape are.

    Args:
        x: An array, or the path of a `.npy` file, which is mapped and not read whole.
        y: The array or file to compare it with.
    """
    first, second = _loaded(x, "x"), _loaded(y, "y")
    if first.shape != second.shape:
        raise ArgumentError(f"x and y must have one shape, not {first.shape} and {second.shape}")
    sums, largest, count = [], 0.0, 0
    for one, other in np.nditer(
        [first, second], ["external_loop", "buffered", "zerosize_ok"], order="C", buffersize=1 << 16
    ):
        with np.errstate(all="ignore"):
            gaps = _gaps(one, other)
            sums.append(Operands({"x": gaps}, None, "rust", 1).fold("value")[0])
            largest, count = float(np.maximum(largest, np.abs(gaps).max())), count + int(np.count_nonzero(gaps))
    with np.errstate(all="ignore"):
        return Difference(float(np.sum(sums) / max(first.size, 1)), largest, count)


def _gaps(x: Any, y: Any) -> Any:
    if holds_floats(x) or holds_floats(y):
        x, y = x.astype(np.float64), y.astype(np.float64)
        return np.where((x == y) | ((x != x) & (y != y)), 0.0, x - y)
    # By halves, as float64 cannot tell large integers apart.
    x, y = (each.astype(np.int64 if each.dtype.kind == "i" else np.uint64) for each in (x, y))
    return ((x >> 32).astype(float) - (y >> 32)) * 2**32 + ((x & 0xFFFFFFFF).astype(float) - (y & 0xFFFFFFFF))


def _loaded(source: Operand | StrPath, name: str) -> Any:
    if isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        try:
            with naming(name):
                source = np.lib.format.open_memmap(name, "r")
        except (ValueError, EOFError) as cause:
            raise DataError(f"{name}: it is not a whole .npy file of numbers: {cause}") from None
    array, device = as_array(source, name)
    return array if device is None else array.get()
