"""Calling a user's function on each row or batch, for `map` and `filter`."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from functools import partial
from typing import Any

from stoker._support.checks import whole_number
from stoker._support.progress import Progress
from stoker.datasets._operations._splitting import shard
from stoker.datasets._reading._reader import Format, Reader, check_columns, names
from stoker.datasets._storage._table import View, select
from stoker.errors import ArgumentTypeError

_UNREAD = object()


class LazyDict(MutableMapping[str, Any]):
    """A row or a batch, whose columns are read when they are asked for."""

    def __init__(self, names: Iterable[str], read: Callable[[str], Any]) -> None:
        self._values, self._read = dict.fromkeys(names, _UNREAD), read
        #: What was set, or could have been edited in place.
        self.touched: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        value = self._values[name]
        if value is _UNREAD:
            value = self._values[name] = self._read(name)
            if isinstance(value, list | dict):
                self.touched[name] = value
        return value

    def __setitem__(self, name: str, value: Any) -> None:
        self._values[name] = self.touched[name] = value

    def __delitem__(self, name: str) -> None:
        del self._values[name]
        self.touched.pop(name, None)

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __or__(self, other: Mapping[str, Any]) -> "LazyDict":
        joined = self.copy()
        joined.update(other)
        return joined

    def __ror__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**other, **self}

    def copy(self) -> "LazyDict":
        twin = LazyDict({}, self._read)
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

    def __iter__(self) -> Iterator[tuple[Any, Any, Any]]:
        """The row or slice, what the function was given, and what it returned."""
        reader = Reader(self.views, Format(self.format.type, self.input_columns, False, self.format.options))
        is_lazy, step = self.format.type is None and self.input_columns is None, self.batch_size
        with Progress(self.title) as progress:
            for start in range(0, self.count, step or 1):
                key: Any = start if step is None else slice(start, min(start + step, self.count))
                if is_lazy:
                    given: Any = LazyDict(self.views, partial(read_cell, reader, key))
                else:
                    given = reader.row(key) if step is None else reader.batch(key)
                arguments = [given] if self.input_columns is None else [given[name] for name in self.input_columns]
                if self.with_indices:
                    first = self.first_index + start
                    arguments.append(first if step is None else list(range(first, self.first_index + key.stop)))
                if self.with_rank:
                    arguments.append(self.rank)
                yield key, given, self.function(*arguments, **self.keywords)
                if not self.rank:
                    progress(start, self.count)


def read_cell(reader: Reader, key: int | slice, name: str) -> Any:
    return reader.column(name, key) if isinstance(key, slice) else reader.row_readers[name](key)
