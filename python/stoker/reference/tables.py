"""Writing arrays into a column of Arrow lists, and reading them back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]


def convert(values: Array, dtype: DTypeLike) -> Array | None:
    """None if a value would change, other than by the rounding of a float."""
    with np.errstate(all="ignore"):
        wanted = np.dtype(dtype)
        converted = (values.astype(np.float64) if wanted.kind == "f" else values).astype(wanted)
    if wanted.kind == "f":
        return converted if (np.isfinite(converted) == np.isfinite(values)).all() else None
    return converted if converted.tolist() == values.tolist() else None


def offsets(rows: Sequence[Array]) -> list[Array]:
    """For each axis of `rows`: where each of its lists starts among those of the next, and where the last ends."""
    return [
        np.cumsum([0, *(row.shape[axis] for row in rows for _ in np.ndindex(row.shape[:axis]))])
        for axis in range(rows[0].ndim)
    ]


def stack(rows: Sequence[Array], to_standard: bool) -> Array:
    """With `to_standard`, integers become int64 if they fit, and floats become float32."""
    stacked = np.stack(rows)
    if not to_standard or stacked.dtype == bool or (stacked.dtype == np.uint64 and (stacked >= 2**63).any()):
        return stacked
    with np.errstate(over="ignore"):
        return stacked.astype(np.float32 if stacked.dtype.kind == "f" else np.int64)
