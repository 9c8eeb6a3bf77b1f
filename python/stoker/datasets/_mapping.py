"""Calling a user's function on each row or batch, for `map` and `filter`."""

import dataclasses
import multiprocessing
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker._arguments import whole_number
from stoker._progress import Progress
from stoker.datasets._reader import Format, Reader
from stoker.datasets._splitting import shard
from stoker.datasets._table import View, select
from stoker.datasets._types import Feature
from stoker.datasets.arrow_writer import Collector
from stoker.errors import ArgumentError, ArgumentTypeError

_UNREAD = object()


class LazyDict(MutableMapping[str, Any]):
    """A row or a batch, whose columns are read when they are asked for."""

    def __init__(self, names: Mapping[str, Any], read: Callable[[str], Any]) -> None:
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

    def part(self, rows: slice, rank: int | None) -> "Calls":
        own = range(self.first_index, self.first_index + self.count)[rows]
        return dataclasses.replace(
            self, views=select(self.views, rows), count=len(own), first_index=own.start, rank=rank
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


def read_cell(reader: Reader, key: Any, name: str) -> Any:
    return reader.column(name, key) if isinstance(key, slice) else reader.row_readers[name](key)


def kept_rows(calls: Calls) -> NDArray[np.int64]:
    mask = np.zeros(calls.count, bool)
    for key, _, verdict in calls:
        if hasattr(verdict, "__await__"):
            verdict.close()
            raise ArgumentTypeError("the function must not be async")
        if isinstance(key, slice):
            is_sized = hasattr(verdict, "__len__") and not isinstance(verdict, Mapping)
            if not is_sized or len(verdict) != key.stop - key.start:
                raise ArgumentError(
                    f"with batched=True the function must give one bool for each row, not {verdict!r:.60}"
                )
            mask[key] = verdict.to_pylist() if hasattr(verdict, "to_pylist") else list(map(bool, verdict))
        else:
            mask[key] = bool(verdict)
    return np.flatnonzero(mask) + calls.first_index


def mapped(
    calls: Calls,
    removed: list[str],
    features: Mapping[str, Feature] | None,
    tries_stored: bool,
    make_collector: Callable[..., Collector],
) -> dict[str, View]:
    """Only the columns that the function touches are written; the others stay where they are."""
    kept = {name: view for name, view in calls.views.items() if name not in removed}
    tried = {name: view.stored.feature for name, view in calls.views.items() if tries_stored} | dict(features or {})
    as_stored = Reader(kept, Format())
    has_output = resized = False
    with make_collector(features=tried, update_features=True) as collector:
        collector._earlier, collector._fixed = kept, set(features or ())
        for key, given, returned in calls:
            if returned is None and not has_output:
                continue
            output, dropped = _changes(given, returned, removed, calls.views)
            if key not in (0, slice(0, getattr(key, "stop", 0))) and not has_output:
                raise ArgumentError("the function must return a dict for every row, or None for every row")
            has_output = True
            for name in dropped:
                kept.pop(name, None)
            if isinstance(key, slice) and isinstance(output, dict):
                lengths = {len(values) for values in output.values() if hasattr(values, "__len__")}
                resized |= bool(lengths - {key.stop - key.start})
            if resized and (stale := [name for name in kept if name not in output]):
                raise ArgumentError(
                    f'column "{stale[0]}": the function changed the number of rows, but not of this column; '
                    "return it too, or name it in remove_columns"
                )
            _write(collector, output, key, {name: as_stored for name in collector._features if name in kept})
        if not collector._features:
            collector._abandon()
            return kept if has_output or not calls.count else dict(calls.views)
        table = collector.table()
    fresh = table.views(table.features_given(collector._features))
    views = kept | fresh
    if any(len(view.rows) != table.num_rows for view in views.values()):
        raise ArgumentError("the function must return the same columns for every row")
    return {name: views[name] for name in calls.views | views if name in views}


def _changes(given: Any, returned: Any, removed: list[str], views: Mapping[str, View]) -> tuple[Any, list[str]]:
    """The columns to write, and those that the function has dropped."""
    if not isinstance(returned, Mapping):
        if hasattr(returned, "__arrow_c_stream__"):
            return returned, list(views)
        if hasattr(returned, "__await__"):
            returned.close()
        raise ArgumentTypeError(f"the function must return a dict of columns, not {type(returned).__name__}")
    if not isinstance(given, LazyDict):
        return dict(returned), []
    edits = given.touched | (returned.touched if isinstance(returned, LazyDict) else {})
    output = {name: value for name, value in edits.items() if name not in removed}
    if not isinstance(returned, LazyDict):
        output |= returned
    return output, [name for name in views if name not in given]


def _write(collector: Collector, output: Any, key: Any, written_before: dict[str, Reader]) -> None:
    if not isinstance(output, dict):
        collector.write_table(output)
        return
    for name, reader in written_before.items():
        if name not in output:
            output[name] = read_cell(reader, key, name)
    try:
        collector.write_batch(output) if isinstance(key, slice) else collector.write(output)
    except ArgumentError as error:
        place = f"the batch from row {key.start}" if isinstance(key, slice) else f"row {key}"
        raise type(error)(f"the function's result for {place}: {error}") from None


_work: Callable[[int], Any]


def _take_work(work: Callable[[int], Any]) -> None:
    global _work
    _work = work


def _do_work(rank: int) -> Any:
    return _work(rank)


def in_processes(work: Callable[[int], Any], count: int) -> list[Any]:
    """`work` of each rank. The processes are forked, so it need not be picklable; without fork they take turns here."""
    if count == 1 or "fork" not in multiprocessing.get_all_start_methods() or multiprocessing.current_process().daemon:
        return list(map(work, range(count)))
    with ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _take_work, (work,)) as pool:
        return list(pool.map(_do_work, range(count)))
