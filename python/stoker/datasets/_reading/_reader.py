"""A data set's format, and reading rows in it."""

import dataclasses
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stoker._support.extras import need
from stoker.datasets._reading._formats import Numpy, Python, Torch, objects
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._table import View, select, take
from stoker.datasets._values import _coding
from stoker.errors import ArgumentError, ArgumentTypeError, OutOfRangeError

if TYPE_CHECKING:
    import pyarrow as pa

Key = slice | NDArray[np.int64]

_ALIASES = {"python": None, "np": "numpy", "pt": "torch", "pytorch": "torch", "pa": "arrow", "pyarrow": "arrow"}
_ALIASES |= {"pd": "pandas", "pl": "polars"}
_FRAMES = ("arrow", "pandas", "polars")
_EXPORTED_BATCHES = 64


@dataclasses.dataclass(frozen=True)
class Format:
    type: str | None = None
    columns: list[str] | None = None
    output_all_columns: bool = False
    options: dict[str, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def checked(
        cls, type: str | None, columns: str | Iterable[str] | None, output_all_columns: bool, options: dict[str, Any]
    ) -> "Format":
        name = _ALIASES.get(type, type) if isinstance(type, str) else type
        if name not in (None, "numpy", "torch", "custom", *_FRAMES):
            raise ArgumentError(f"the format must be python, numpy, torch, arrow, pandas or polars, not {type!r}")
        if name in ("torch", "pandas", "polars"):
            need(name)
        options = options | options.pop("format_kwargs", {})
        options.pop("format_kwargs", None)
        return cls(name, None if columns is None else names(columns), bool(output_all_columns), options)

    def formatter(self) -> Python:
        return (
            {"numpy": Numpy, "torch": Torch}[self.type](**self.options) if self.type in ("numpy", "torch") else Python()
        )


def names(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def check_columns(wanted: Iterable[str], views: Mapping[str, object]) -> None:
    for name in wanted:
        if name not in views:
            raise ArgumentError(f"there is no column {name!r}; there are {list(views)}")


def as_key(key: Any, count: int) -> int | Key:
    """A row, a slice, or rows that are within bounds and not negative."""
    if isinstance(key, slice):
        key.indices(count)
        return key
    if isinstance(key, range) and key.step == 1 and 0 <= key.start <= key.stop <= count:
        return slice(key.start, key.stop)
    kind = str(getattr(key, "dtype", type(key).__name__))
    if hasattr(key, "__index__") and not getattr(key, "ndim", 0) and "float" not in kind and "bool" not in kind:
        row = operator.index(key)
        if not -count <= row < count:
            raise OutOfRangeError(f"index {row} is out of range for {count} rows")
        return row % count
    if not isinstance(key, Iterable) or not getattr(key, "ndim", 1) or isinstance(key, str | bytes):
        raise ArgumentTypeError(f"rows are picked by an integer, a slice or a list of integers, not {key!r}")
    rows = np.array(
        key if isinstance(key, list | np.ndarray) else np.asarray(key) if hasattr(key, "__array__") else list(key)
    )
    if rows.ndim != 1 or (rows.size and rows.dtype.kind not in "iu"):
        raise ArgumentTypeError(
            f"rows are picked by a flat list of integers, not by {rows.dtype} of the shape {rows.shape}"
            + ("; np.flatnonzero turns a mask into one" if rows.dtype == bool else "")
        )
    low, high = (int(rows.min()), int(rows.max())) if rows.size else (0, -1)
    if low < -count or high >= count:
        raise OutOfRangeError(f"index {high if high >= count else low} is out of range for {count} rows")
    rows = rows.astype(np.int64, copy=False)
    return rows % count if low < 0 else rows


class Reader:
    def __init__(self, views: dict[str, View], format: Format) -> None:
        self._format = format
        self._views = {name: view for name, view in views.items() if format.columns is None or name in format.columns}
        self._rest = {
            name: view for name, view in views.items() if format.output_all_columns and name not in self._views
        }
        formatter, python = format.formatter(), Python()
        self._columns = {name: (view, formatter) for name, view in self._views.items()}
        self._columns |= {name: (view, python) for name, view in self._rest.items()}
        self.is_plain = format.type in (None, "numpy", "torch")

    @cached_property
    def row_readers(self) -> dict[str, Callable[[int], Any]]:
        def reader(view: View, formatter: Python) -> Callable[[int], Any]:
            read, rows = formatter.row_reader(view.stored), view.rows
            if isinstance(rows, range) and (rows.start, rows.step) == (0, 1):
                return read
            place = rows.__getitem__ if isinstance(rows, range) else rows.item
            return lambda row: read(place(row))

        return {name: reader(*column) for name, column in self._columns.items()}

    @cached_property
    def _schema(self) -> "pa.Schema":
        return _arrow.schema({name: view.stored.feature for name, (view, _) in self._columns.items()})

    def row(self, row: int) -> Any:
        if self.is_plain:
            return {name: read(row) for name, read in self.row_readers.items()}
        batch = self.batch(slice(row, row + 1))
        return batch if self._format.type in _FRAMES else {name: values[0] for name, values in batch.items()}

    def rows(self, count: int) -> Iterator[Any]:
        read = self.row
        if not self.is_plain:
            # `map` is quicker, but would take a transform's StopIteration for the end of the rows.
            return (read(row) for row in range(count))
        if any(_coding.has_images(view.stored.feature) for view, _ in self._columns.values()):
            return _coding.ahead(read, range(count))
        return map(read, range(count))

    def column(self, name: str, key: Key) -> Any:
        view, formatter = self._columns[name]
        return formatter.rows(view.stored, take(view.rows, key))

    def batch(self, key: Key) -> Any:
        if self._format.type in _FRAMES:
            views = select(self._views | self._rest, key)
            return self._frame(_arrow.export(views, self._schema), key)
        batch = {name: self.column(name, key) for name in self._views}
        if self._format.type == "custom":
            batch = self._format.options["transform"](batch)
        return {**batch, **{name: self.column(name, key) for name in self._rest}} if self._rest else batch

    def batches(self, size: int, count: int) -> Iterator[Any]:
        """Of the first `count` rows."""
        views = self._views | self._rest
        if self._format.type not in _FRAMES or not all(view.is_stretch for view in views.values()):
            yield from (self.batch(slice(start, min(start + size, count))) for start in range(0, count, size))
            return
        # A slice of one of pyarrow's tables costs far less than a new table.
        for first in range(0, count, _EXPORTED_BATCHES * size):
            end = min(first + _EXPORTED_BATCHES * size, count)
            table = _arrow.export(select(views, slice(first, end)), self._schema)
            for start in range(first, end, size):
                yield self._frame(table.slice(start - first, size), slice(start, min(start + size, end)))

    def _frame(self, table: "pa.Table", key: Key) -> Any:
        if self._format.type != "pandas":
            return table if self._format.type == "arrow" else need("polars").from_arrow(table)
        frame = table.to_pandas()
        for name, (view, _) in self._columns.items():
            if _coding.decoder(view.stored.feature) is not None:
                frame[name] = objects(self.column(name, key))
        return frame
