"""Times and decimals, which the core holds as opaque bytes. pyarrow converts all but the commonest."""

import datetime
import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stoker.datasets._schema._types import Feature, arrow_type
from stoker.datasets._storage import _arrow
from stoker.errors import ArgumentError

if TYPE_CHECKING:
    import pyarrow as pa

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_EPOCH = datetime.datetime(1970, 1, 1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)
_NOT_A_TIME = np.datetime64("NaT", "s").tobytes()


@cache
def _parts(dtype: str) -> list[str]:
    """Such as ["timestamp", "us", "tz=UTC"] or ["decimal", "10", "2"]."""
    name, *arguments = re.split(r"[\[(]|, ?", dtype.rstrip("])"))
    return [name.rstrip("0123456789"), *arguments]


@cache
def _numpy_dtype(dtype: str) -> np.dtype[np.generic]:
    """The one with the same bytes, or else one that no time has."""
    name, *arguments = _parts(dtype)
    return np.dtype(
        f"{'M' if name == 'timestamp' else 'm'}8[{arguments[0]}]" if name in ("timestamp", "duration") else "V"
    )


def stored(value: Any, dtype: str) -> bytes | None:
    """None for a null. A value that would change is refused."""
    if type(value) is datetime.datetime and (parts := _parts(dtype))[0] == "timestamp":
        since = value - (_EPOCH if value.tzinfo is None else _UTC_EPOCH)
        ticks, rest = divmod(since // _MICROSECOND * 1000, _NANOSECONDS[parts[1]])
        if rest or abs(ticks) >= 2**63:
            raise ArgumentError(f"{value} does not fit {dtype}")
        return ticks.to_bytes(8, "little", signed=True)
    # The times of pandas have nanoseconds, which only their NumPy form shows.
    value = value[()] if isinstance(value, np.ndarray) else getattr(value, "asm8", value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        if value.dtype == _numpy_dtype(dtype):
            return None if (content := value.tobytes()) == _NOT_A_TIME else content
        if np.isnat(value):
            return None
    pa_type, name = arrow_type(dtype), _parts(dtype)[0]
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta | np.datetime64 | np.timedelta64) or (
        isinstance(value, str) and name in ("timestamp", "date")
    ):
        array = _arrow.cast_exactly(_arrow_array([value]), pa_type)
    elif isinstance(value, float | np.floating) and value % 1 > 0:
        raise ArgumentError(f"{value} is not a whole number, and so no {dtype}")
    else:
        array = _arrow.pyarrow().array([value], pa_type, from_pandas=True)
    return None if array.null_count else bytes(array.buffers()[1])[: pa_type.bit_width // 8]


@cache
def restorer(dtype: str) -> Callable[[bytes], object]:
    pyarrow, pa_type = _arrow.pyarrow(), arrow_type(dtype)

    def by_pyarrow(content: bytes) -> object:
        return pyarrow.Array.from_buffers(pa_type, 1, [None, pyarrow.py_buffer(content)])[0].as_py()

    name, *arguments = _parts(dtype)
    if name != "timestamp" or arguments[0] == "ns" or arguments[1:]:
        return by_pyarrow
    tick = _MICROSECOND * (_NANOSECONDS[arguments[0]] // 1000)
    return lambda content: _EPOCH + tick * int.from_bytes(content, "little", signed=True)


def as_numpy(values: Sequence[object], dtype: str) -> NDArray[np.generic]:
    return np.asarray(_arrow.pyarrow().array(values, arrow_type(dtype)).to_numpy(zero_copy_only=False, writable=True))


def _arrow_array(values: Sequence[object]) -> "pa.Array":
    if not isinstance(values[0], np.datetime64 | np.timedelta64):
        return _arrow.pyarrow().array(values)
    array = np.array(values)
    unit = np.datetime_data(array.dtype)[0]
    if unit not in _NANOSECONDS and array.dtype != "M8[D]":
        # Arrow has no hours, minutes or months.
        array = array.astype(f"{array.dtype.kind}8[s]", casting="same_kind")
    return _arrow.pyarrow().array(array)


def feature_of(values: Sequence[object]) -> Feature:
    """`values` are of one type."""
    pyarrow = _arrow.pyarrow()
    try:
        pa_type = _arrow_array(values).type
    except (pyarrow.ArrowException, TypeError) as cause:
        raise ArgumentError(f"values such as {values[0]!r} cannot be stored: {cause}") from None
    if pyarrow.types.is_timestamp(pa_type) and any(getattr(value, "nanosecond", 0) for value in values):
        pa_type = pyarrow.timestamp("ns", pa_type.tz)
    elif pyarrow.types.is_duration(pa_type) and any(getattr(value, "nanoseconds", 0) for value in values):
        pa_type = pyarrow.duration("ns")
    return _arrow.import_table(pyarrow.table({"value": pyarrow.array([], pa_type)})).features["value"]


def wider(one: str, other: str) -> str | None:
    """The dtype that holds the values of both, if they are of one sort."""
    (name, *ones), (other_name, *others) = _parts(one), _parts(other)
    if name != other_name or name not in ("timestamp", "duration", "time", "date", "decimal"):
        return None
    if name == "decimal":
        scale = max(int(ones[1]), int(others[1]))
        digits = scale + max(int(sizes[0]) - int(sizes[1]) for sizes in (ones, others))
        return f"decimal{128 if digits <= 38 else 256}({digits}, {scale})" if digits <= 76 else None
    if name == "date" or _NANOSECONDS[ones[0]] <= _NANOSECONDS[others[0]]:
        return one
    return one.replace(f"[{ones[0]}", f"[{others[0]}") if name == "timestamp" else other
