"""What `map` and `filter` make of a function's results, in one process or several."""

import dataclasses
import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stoker.datasets._operations import _joining, _rewriting
from stoker.datasets._operations._calls import Calls, LazyDict, read_cell
from stoker.datasets._operations._processes import in_processes
from stoker.datasets._reading._reader import Format, Reader
from stoker.datasets._schema._coded import Json, Media
from stoker.datasets._schema._types import Feature, leaves
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._gathering import gathered
from stoker.datasets._storage._table import View, features_of, row_count
from stoker.datasets._values import _coding
from stoker.datasets.arrow_writer import Collector, with_json
from stoker.errors import ArgumentError, ArgumentTypeError

if TYPE_CHECKING:
    import pyarrow as pa

#: The columns that the function gave for a row or a batch.
Output = dict[str, Any]
#: A row or a slice, what the function was given for it, and what it returned.
Result = tuple[Any, Any, Any]


def kept_rows(calls: Calls, processes: int | None) -> NDArray[np.int64]:
    parts = calls.shared_among(processes)
    return np.concatenate(in_processes(lambda rank: _kept_rows(parts[rank]), len(parts)))


def _kept_rows(calls: Calls) -> NDArray[np.int64]:
    mask = bytearray()
    if calls.batch_size is None:
        for verdicts in calls.results_by_row():
            _refuse_async(verdicts)
            mask += bytes(map(bool, verdicts))
    else:
        for key, _, verdict in calls:
            mask += _flags(verdict, key.stop - key.start)
    return np.flatnonzero(np.frombuffer(mask, bool)) + calls.first_index


def _refuse_async(results: list[Any]) -> None:
    if hasattr(results[0], "__await__"):
        for result in results:
            result.close()
        raise ArgumentTypeError("the function must not be async")


def _flags(verdict: Any, count: int) -> bytes:
    _refuse_async([verdict])
    if not hasattr(verdict, "__len__") or isinstance(verdict, Mapping) or len(verdict) != count:
        raise ArgumentError(f"with batched=True the function must give one bool for each row, not {verdict!r:.60}")
    if hasattr(verdict, "__array__") and (array := np.asarray(verdict)).dtype == bool and array.ndim == 1:
        return array.tobytes()
    return bytes(map(bool, verdict.to_pylist() if hasattr(verdict, "to_pylist") else verdict))


def default_mixing(views: Mapping[str, View]) -> str | None:
    """What is made of `Json` values differs from row to row as they do. JSON cannot hold pictures or clips."""
    found = list(leaves(features_of(views)))
    return "use_json" if Json in map(type, found) and not any(isinstance(each, Media) for each in found) else None


@dataclasses.dataclass
class Job:
    """What `map` is to do with the results."""

    removed: list[str]
    features: Mapping[str, Feature] | None
    tries_stored: bool
    drops_last_batch: bool
    in_memory: bool
    on_mixed_types: str | None

    def run(self, calls: Calls, processes: int | None) -> tuple[dict[str, View], int]:
        """The columns, and the number of rows."""
        parts = [self._trimmed(part) for part in calls.shared_among(processes)]
        if len(parts) == 1:
            views = self._mapped(parts[0], None)
            return views, row_count(views, parts[0].count)
        # The folder takes with it whatever a killed process leaves.
        with tempfile.TemporaryDirectory(prefix="stoker-") as folder:

            def work(rank: int) -> dict[str, View | None]:
                """None for a column that is as it was."""
                views = self._mapped(parts[rank], os.path.join(folder, f"{rank}.arrow"))
                return {name: None if view is parts[rank].views.get(name) else view for name, view in views.items()}

            return self._joined(calls, parts, in_processes(work, len(parts)))

    def _trimmed(self, calls: Calls) -> Calls:
        if not (self.drops_last_batch and calls.batch_size):
            return calls
        return calls.part(slice(calls.count - calls.count % calls.batch_size), calls.rank)

    def _mapped(self, calls: Calls, path: str | None) -> dict[str, View]:
        results = iter(calls)
        first = list(itertools.islice(results, 1))
        results = itertools.chain(first, results)
        if first and _is_table(first[0][2]):
            views = _joining.of_tables(
                gathered(_tables(results), self.in_memory and not path, path and os.path.dirname(path))
            )
            # Temporary files would go with this process, which leaves only `path` to its parent.
            return views if path is None else _rewriting.rewritten([views], features_of(views), False, path)
        make_collector = partial(Collector, self.in_memory, path, on_mixed_types=self.on_mixed_types)
        return _mapped(calls, results, self.removed, self.features, self.tries_stored, make_collector)

    def _joined(
        self, calls: Calls, parts: list[Calls], results: list[dict[str, View | None]]
    ) -> tuple[dict[str, View], int]:
        outputs = [
            {name: view or part.views[name] for name, view in result.items()}
            for part, result in zip(parts, results, strict=True)
        ]
        count = sum(row_count(output, part.count) for part, output in zip(parts, outputs, strict=True))
        outputs = [output for output in outputs if row_count(output)] or outputs[:1]
        for output in outputs:
            if output.keys() != outputs[0].keys():
                raise ArgumentError(f"the function gave the columns {list(outputs[0])}, and then {list(output)}")
        features = _joining.common_features(outputs, widen=True, mixes=bool(self.on_mixed_types))
        if self.on_mixed_types:
            outputs = [with_json(output, features) for output in outputs]
        fresh = {
            name: feature
            for name, feature in features.items()
            if count != calls.count or any(result.get(name) for result in results)
        }
        views = calls.views | _rewriting.rewritten(outputs, fresh, self.in_memory)
        return {name: views[name] for name in features}, count


def _is_table(returned: object) -> bool:
    return not isinstance(returned, Mapping) and hasattr(returned, "__arrow_c_stream__")


def _tables(results: Iterable[Result]) -> Iterator["pa.Table"]:
    """Each takes the place of the rows that the function was given, with all their columns."""
    columns, empty = None, []
    for key, _, returned in results:
        if not _is_table(returned):
            raise ArgumentTypeError(
                f"the function gave a table first, and a {type(returned).__name__} for {_place(key)}"
            )
        table = _arrow.as_table(returned)
        if not isinstance(key, slice):
            _check_one_row(table, key)
        if table.num_rows:
            columns = _same_columns(table.column_names, columns, key)
            yield table
        else:
            empty = [table]
    # A batch that is filtered down to nothing has a say in the features only if all are.
    yield from empty if columns is None else ()


def _mapped(
    calls: Calls,
    results: Iterable[Result],
    removed: list[str],
    features: Mapping[str, Feature] | None,
    tries_stored: bool,
    make_collector: Callable[..., Collector],
) -> dict[str, View]:
    """Only the columns that the function touches are written; the others stay where they are."""
    kept = {name: view for name, view in calls.views.items() if name not in removed}
    tried = {name: view.stored.feature for name, view in calls.views.items() if tries_stored} | dict(features or {})
    as_stored = Reader(_coding.undecoded(kept, (Media,)), Format())
    has_output = resized = False
    columns: list[str] | None = None
    with make_collector(features=tried, update_features=True) as collector:
        collector._earlier, collector._fixed = kept, set(features or ())
        for key, given, returned in results:
            if returned is None and not has_output:
                continue
            output, dropped = _changes(given, returned, removed, calls.views)
            if key not in (0, slice(0, getattr(key, "stop", 0))) and not has_output:
                raise ArgumentError("the function must return a dict for every row, or None for every row")
            has_output = True
            names = [*(name for name in calls.views if name not in removed and name not in dropped), *output]
            if _has_rows(output, key):
                columns = _same_columns(names, columns, key)
            for name in dropped:
                kept.pop(name, None)
            if isinstance(key, slice):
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


def _check_one_row(table: "pa.Table", row: int) -> None:
    if table.num_rows != 1:
        raise ArgumentError(
            f"the function gave {table.num_rows} rows for row {row}; to change the number of rows, pass batched=True"
        )


def _has_rows(output: Output, key: int | slice) -> bool:
    """A batch that is filtered down to nothing adds no row, whatever columns it has."""
    return isinstance(key, int) or any(not hasattr(values, "__len__") or len(values) for values in output.values())


def _same_columns(names: list[str], earlier: list[str] | None, key: int | slice) -> list[str]:
    """A column that only some rows have would have to be made up for the others."""
    if earlier is not None and set(names) != set(earlier):
        name = min(set(names) ^ set(earlier), key=str)
        difference = "has it, and the rows before do not" if name in names else "lacks it"
        raise ArgumentError(
            f'column "{name}": the result for {_place(key)} {difference}; '
            "the function must give the same columns for every row, with None where there is no value"
        )
    return names


def _place(key: int | slice) -> str:
    return f"the batch from row {key.start}" if isinstance(key, slice) else f"row {key}"


def _changes(given: object, returned: Any, removed: list[str], views: Mapping[str, View]) -> tuple[Output, list[str]]:
    """The columns to write, and those that the function has dropped."""
    if not isinstance(returned, Mapping):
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


def _write(collector: Collector, output: Output, key: int | slice, written_before: dict[str, Reader]) -> None:
    for name, reader in written_before.items():
        if name not in output:
            output[name] = read_cell(reader, key, name)
    try:
        collector.write_batch(output) if isinstance(key, slice) else collector.write(output)
    except ArgumentError as error:
        raise type(error)(f"the function's result for {_place(key)}: {error}") from None
