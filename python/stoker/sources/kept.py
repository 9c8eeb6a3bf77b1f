"""The columns of a table that `keep=` passes on: numbers, text, and anything else as JSON."""

import hashlib
import json
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from stoker.errors import ArgumentTypeError
from stoker.sources.columns import Columns, Indices

#: The column that lists their names, and how the names of their own columns begin.
NAMES, PLAIN, AS_JSON = "kept", "kept.", "kept_json."


def checked_names(keep: Iterable[str] | None) -> tuple[str, ...]:
    names = [keep] if isinstance(keep, str) or not isinstance(keep, Iterable | None) else list(keep or ())
    if not all(isinstance(name, str) for name in names):
        raise ArgumentTypeError(f"keep must be a list of the names of columns, not {keep!r}")
    return tuple(dict.fromkeys(names))


def values_of(columns: Columns, name: str, rows: Indices) -> NDArray[np.generic]:
    """Numbers are int64, float64 or bool. Anything else is an array of Python's own objects."""
    if AS_JSON + name in columns:
        return np.fromiter(map(json.loads, columns.texts(AS_JSON + name, rows)), object, len(rows))
    values, _, is_text = columns[PLAIN + name]
    if is_text:
        return np.fromiter(columns.texts(PLAIN + name, rows), object, len(rows))
    return values[rows].astype(bool if values.dtype == np.uint8 else values.dtype, copy=False)


def checksum(columns: Columns) -> str:
    hasher = hashlib.sha256()
    for name in sorted(columns):
        if name.startswith((PLAIN, AS_JSON)):
            hasher.update(name.encode())
            hasher.update(columns[name].values.data)
    return hasher.hexdigest()
