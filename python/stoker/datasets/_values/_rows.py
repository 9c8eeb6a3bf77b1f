"""From a dict for each row to a list for each column, and back, in loops that run in C."""

import contextlib
from collections import deque
from collections.abc import Mapping, Sequence
from itertools import chain, repeat
from operator import itemgetter, setitem

from stoker.errors import ArgumentTypeError


def as_columns(rows: Sequence[Mapping[str, object]]) -> dict[str, list[object]]:
    """A key that a row lacks is None there."""
    kinds = set(map(type, rows))
    if not all(issubclass(kind, Mapping) for kind in kinds):
        index = next(index for index, row in enumerate(rows) if not isinstance(row, Mapping))
        raise ArgumentTypeError(f"row {index} must be a dict of columns, not {type(rows[index]).__name__}")
    if kinds == {dict} and len(set(map(len, rows))) == 1:
        with contextlib.suppress(KeyError):
            return {name: list(map(itemgetter(name), rows)) for name in rows[0]}
    return {name: [row.get(name) for row in rows] for name in dict.fromkeys(chain.from_iterable(rows))}


def as_rows(columns: Mapping[str, Sequence[object]], count: int) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = list(map(dict.copy, repeat(dict.fromkeys(columns), count)))
    for name, values in columns.items():
        deque(map(setitem, rows, repeat(name), values), 0)
    return rows
