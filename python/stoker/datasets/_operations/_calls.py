"""Calling a user's function on each row or batch, for `map` and `filter`."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from functools import cached_property, partial
from itertools import repeat
from typing import Any

from stoker._support.checks import whole_number
from stoker.datasets._operations._splitting import shard
from stoker.datasets._reading._reader import Format, Reader, check_columns, names
from stoker.datasets._storage._table import View, select
from stoker.datasets._values._plain import is_pillow_image
from stoker.datasets.utils._switches import progress_bar
from stoker.errors import ArgumentTypeError

#: `filter` calls its function on so many rows between two looks at the clock.
_BLOCK_ROWS = 64
_IMMUTABLE = frozenset({int, float, str, bytes, bool, type(None)})


class LazyDict(MutableMapping[str, Any]):
    """A row or a batch, whose columns are read when they are asked for."""

    __slots__ = ("_key", "_readers", "_values", "touched")

    def __init__(self, readers: dict[str, Callable[[Any], Any]], key: int | slice) -> None:
        self._readers, self._key = readers, key
        self._values: dict[str, Any] = {}
        #: What was set, or could have been edited in place.
        self.touched: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name in self._values:
            return self._values[name]
        value = self._values[name] = self._readers[name](self._key)
        if type(value) not in _IMMUTABLE and (isinstance(value, list | dict) or is_pillow_image(type(value))):
            self.touched[name] = value
        return value

    def __setitem__(self, name: str, value: Any) -> None:
        self._values[name] = self.touched[name] = value

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self._readers = {other: read for other, read in self._readers.items() if other != name}
        self._values.pop(name, None)
        self.touched.pop(name, None)

    def __contains__(self, name: object) -> bool:
        return name in self._readers or name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers | self._values)

    def __len__(self) -> int:
        return len(self._readers | self._values)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __or__(self, other: Mapping[str, Any]) -> "LazyDict":
        joined = self.copy()
        joined.update(other)
        return joined

    def __ror__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**other, **self}

    def copy(self) -> "LazyDict":
        twin = LazyDict(self._readers, self._key)
        twin._values, twin.touched = dict(self._values), dict(self.touched)
        return twin

    __copy__ = copy


@dataclasses.dataclass
class Calls:
    """How a function is called on the rows of `views`."""

    views: dict[str, View]
    count: int
    format: Format
    function: Callable[..., Any]
    #: None for single rows.
    batch_size: int | None
    input_columns: list[str] | None
    with_indices: bool
    with_rank: bool
    keywords: dict[str, Any]
    title: str
    first_index: int = 0
    rank: int | None = None

    @classmethod
    def checked(
        cls,
        views: dict[str, View],
        count: int,
        format: Format,
        function: Callable[..., Any],
        with_indices: bool,
        with_rank: bool,
        input_columns: str | Iterable[str] | None,
        batched: bool,
        batch_size: int | None,
        keywords: Mapping[str, Any] | None,
        title: str,
    ) -> "Calls":
        if not callable(function):
            raise ArgumentTypeError(f"a function is needed, not {function!r}")
        inputs = None if input_columns is None else names(input_columns)
        check_columns(inputs or (), views)
        size = None
        if batched:
            size = max(whole_number(batch_size or 0, "batch_size", -(2**63)), 0) or max(count, 1)
        return cls(views, count, format, function, size, inputs, with_indices, with_rank, dict(keywords or {}), title)

    def part(self, rows: slice, rank: int | None) -> "Calls":
        indices = range(self.first_index, self.first_index + self.count)[rows]
        return dataclasses.replace(
            self, views=select(self.views, rows), count=len(indices), first_index=indices.start, rank=rank
        )

    def shared_among(self, processes: int | None) -> list["Calls"]:
        count = min(whole_number(processes or 1, "num_proc", 1), self.count)
        return [self.part(shard(self.count, count, rank, True), rank) for rank in range(count)] if count > 1 else [self]

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.views, Format(self.format.type, self.input_columns, False, self.format.options))

    @property
    def _is_lazy(self) -> bool:
        return self.format.type is None and self.input_columns is None

    def _inputs(self, rows: range) -> Iterator[tuple[int | slice, Any]]:
        """Each row or slice, with its values. Batches are always of all rows."""
        reader, size = self._reader, self.batch_size
        if size is None and self._is_lazy:
            return zip(rows, map(LazyDict, repeat(reader.row_readers), rows), strict=True)
        if size is None:
            return ((row, reader.row(row)) for row in rows)
        keys = [slice(start, min(start + size, self.count)) for start in rows[::size]]
        if not self._is_lazy:
            return zip(keys, reader.batches(size, self.count), strict=True)
        readers: dict[str, Callable[[Any], Any]] = {name: partial(reader.column, name) for name in self.views}
        return ((key, LazyDict(readers, key)) for key in keys)

    def _call(self, key: int | slice, given: Any) -> Any:
        arguments = [given] if self.input_columns is None else [given[name] for name in self.input_columns]
        if self.with_indices:
            indices = range(self.first_index, self.first_index + self.count)[key]
            arguments.append(indices if isinstance(indices, int) else list(indices))
        if self.with_rank:
            arguments.append(self.rank)
        return self.function(*arguments, **self.keywords)

    def __iter__(self) -> Iterator[tuple[Any, Any, Any]]:
        """The row or slice, what the function was given, and what it returned."""
        with progress_bar(self.title, is_shown=not self.rank) as progress:
            for done, (key, given) in enumerate(self._inputs(range(self.count))):
                yield key, given, self._call(key, given)
                progress(done * (self.batch_size or 1), self.count)

    def results_by_row(self) -> Iterator[list[Any]]:
        """Only what the function returned, for a few rows at a time, which costs less than `iter`."""
        function = partial(self.function, **self.keywords) if self.keywords else self.function
        is_bare = self.format.type is None and not (self.with_indices or self.with_rank)
        with progress_bar(self.title, is_shown=not self.rank) as progress:
            for start in range(0, self.count, _BLOCK_ROWS):
                rows = range(start, min(start + _BLOCK_ROWS, self.count))
                if is_bare and self.input_columns:
                    columns = [self._reader.column(name, slice(start, rows.stop)) for name in self.input_columns]
                    yield [function(*values) for values in zip(*columns, strict=True)]
                elif is_bare and self._is_lazy:
                    readers = self._reader.row_readers
                    yield [function(LazyDict(readers, row)) for row in rows]
                else:
                    yield [self._call(row, given) for row, given in self._inputs(rows)]
                progress(start, self.count)


def read_cell(reader: Reader, key: int | slice, name: str) -> Any:
    return reader.column(name, key) if isinstance(key, slice) else reader.row_readers[name](key)
