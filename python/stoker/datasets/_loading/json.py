"""JSON lines and JSON. pyarrow parses files whose values keep their types, and Python the rest."""

import bisect
import contextlib
import dataclasses
import importlib
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

from stoker._support.optional_pyarrow import pyarrow
from stoker.datasets._loading import json_records
from stoker.datasets._loading.builder import Builder, Splits, Target
from stoker.datasets._loading.json_records import Record
from stoker.datasets._loading.lines import Block, blocks, with_plain_line_ends
from stoker.datasets._operations import _joining
from stoker.datasets._operations._rewriting import Views, converted
from stoker.datasets._schema._coded import Json, dump_json
from stoker.datasets._schema._types import LISTS, Feature, List, Value, leaves, with_leaves
from stoker.datasets._storage._table import row_count
from stoker.datasets._values import _coding, _infer
from stoker.datasets.arrow_writer import Collector
from stoker.errors import ArgumentError, DataError, UnsupportedError

if TYPE_CHECKING:
    import pyarrow as pa

#: The place that an error gives among the rows of a batch, which a line replaces.
_ROW = re.compile(r"^(: )?(row \d+, )?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class _NotForPyarrow(Exception):
    """pyarrow refuses the file, or would change a value."""


@dataclasses.dataclass(frozen=True)
class JsonFiles(Builder):
    name, suffixes = "json", ("json", "jsonl", "ndjson")

    field: str | None = None
    encoding: str = "utf-8"
    encoding_errors: str | None = None
    on_mixed_types: str | None = "use_json"
    #: These change no row.
    chunksize: int | None = None
    use_threads: bool = True

    def read(self, splits: Splits, target: Target) -> dict[str, Views]:
        if self.on_mixed_types not in (None, "use_json"):
            raise ArgumentError(f'on_mixed_types must be None or "use_json", not {self.on_mixed_types!r}')
        if self.field is None and Json not in map(type, leaves(dict(target.features or {}))):
            with contextlib.suppress(_NotForPyarrow):
                return self._by_pyarrow(splits, target)
        return self._by_python(splits, target)

    def _blocks(self, path: str) -> Iterator[Block]:
        found = blocks(path, self.encoding, self.encoding_errors)
        return (Block(line, with_plain_line_ends(text)) for line, text in found)

    def _by_pyarrow(self, splits: Splits, target: Target) -> dict[str, Views]:
        try:
            found = {
                split: target.keep(self._tables(paths, target.features is not None)) for split, paths in splits.items()
            }
            _joining.common_features(list(found.values()), widen=True)
        except (ArgumentError, UnsupportedError):
            raise _NotForPyarrow from None
        return found

    def _tables(self, paths: list[str], has_features: bool) -> Iterator["pa.Table"]:
        arrow, arrow_json = pyarrow(), importlib.import_module("pyarrow.json")
        texts = (text for path in paths for _, text in self._blocks(path) if not text.isspace())
        for number, text in enumerate(texts):
            if not text.lstrip().startswith("{"):
                raise _NotForPyarrow
            content = text.encode()
            try:
                table = arrow_json.read_json(
                    arrow.BufferReader(content), arrow_json.ReadOptions(False, len(content) + 1)
                )
                table.validate()
            except (arrow.ArrowException, OverflowError):
                raise _NotForPyarrow from None
            arrays = [array for column in table.columns for array in _within(column.combine_chunks())]
            if any(_may_have_changed(array, has_features) for array in arrays):
                raise _NotForPyarrow
            # As in `datasets`, the first records decide whether dicts with differing keys are kept as they are.
            if number == 0 and self.on_mixed_types and not has_features and any(map(_may_lack_keys, arrays)):
                first = json_records.one_on_each_line(text)
                if first is None or Json in map(type, leaves(self._features_of(first))):
                    raise _NotForPyarrow
            yield table

    def _records(self, paths: list[str], target: Target) -> Iterator[tuple[str, list[Record]]]:
        column = next(iter(target.features or ["text"]))
        for path in paths:
            yield from ((path, found) for found in json_records.records(path, self._blocks(path), self.field, column))

    def _features_of(self, records: list[Record]) -> dict[str, Feature]:
        names = dict.fromkeys(itertools.chain.from_iterable(records))
        return {
            name: _infer.infer([each.get(name) for each in records], mixes=bool(self.on_mixed_types)) for name in names
        }

    def _by_python(self, splits: Splits, target: Target) -> dict[str, Views]:
        """A first reading finds the features, and a second writes the rows."""
        features: dict[str, Feature] = {}
        merge = _infer.mix if self.on_mixed_types else _infer.merge
        for path, records in self._records([path for paths in splits.values() for path in paths], target):
            with _naming(path):
                for name, found in self._features_of(records).items():
                    features[name] = merge(features.get(name, found), found)
        features = _with_json_of(target.features or {}, features)
        found = {
            split: self._written(self._records(paths, target), features, target) for split, paths in splits.items()
        }
        return found if target.features is not None else _with_times(found, features)

    def _written(
        self, batches: Iterable[tuple[str, list[Record]]], features: dict[str, Feature], target: Target
    ) -> Views:
        # As text, since `Json` would take a string such as "12" for JSON that is already written.
        as_text = with_leaves(features, lambda leaf: leaf.storage if isinstance(leaf, Json) else leaf)
        dump = _coding.converter({name: List(feature) for name, feature in features.items()}, lambda _: dump_json)
        with Collector(target.in_memory, folder=target.folder, features=as_text) as collector:
            for path, records in batches:
                batch = {name: [record.get(name) for record in records] for name in features}
                with _naming(path):
                    collector.write_batch(dump(batch) if dump else batch)  # type: ignore[arg-type]
            return collector.table().views(features)

    def with_line(self, error: DataError, splits: Splits, features: Mapping[str, Feature] | None) -> DataError:
        paths = [path for paths in splits.values() for path in paths]
        if self.field is not None or any(re.match(rf"{re.escape(path)}:\d", str(error)) for path in paths):
            return error
        for path in paths:
            for first_line, text in self._blocks(path):
                if (records := json_records.one_on_each_line(text)) is None:
                    break
                if (found := self._first_refused(records, features)) is not None:
                    lines = [number for number, line in enumerate(text.split("\n"), first_line) if line.strip()]
                    return DataError(f"{path}:{lines[found[0]]}: {found[1]}")
        return error

    def _first_refused(self, records: list[Record], wanted: Mapping[str, Feature] | None) -> tuple[int, str] | None:
        """The place of the record, and the cause."""

        def cause(place: int) -> str:
            try:
                features = _with_json_of(wanted or {}, self._features_of(some := records[: place + 1]))
                if wanted and (unknown := [name for name in features if name not in wanted]):
                    return f"it has the column {unknown[0]!r}, and the features have {list(wanted)}"
                _joining.end_to_end([self._written([("", some)], features, Target())], wanted or features)
            except (ArgumentError, DataError) as error:
                return _ROW.sub("", str(error))
            return ""

        if not records or not cause(len(records) - 1):
            return None
        place = bisect.bisect_left(range(len(records)), True, key=lambda place: bool(cause(place)))
        return place, cause(place)


@contextlib.contextmanager
def _naming(path: str) -> Iterator[None]:
    try:
        yield
    except ArgumentError as error:
        raise DataError(f"{path}: {error}") from None


def _within(array: "pa.Array") -> Iterator["pa.Array"]:
    """`array`, and the items and members below it."""
    yield array
    if array.type.num_fields:
        for inner in array.flatten() if pyarrow().types.is_struct(array.type) else [array.flatten()]:
            yield from _within(inner)


def _may_have_changed(array: "pa.Array", has_features: bool) -> bool:
    """pyarrow rounds an integer past int64, and makes a time of text that the features may want as it is."""
    types = pyarrow().types
    if types.is_floating(array.type):
        extremes = importlib.import_module("pyarrow.compute").min_max(array).as_py().values()
        return any(extreme is not None and 2**53 <= abs(extreme) < 1e60 for extreme in extremes)
    return bool(has_features and types.is_timestamp(array.type))


def _may_lack_keys(array: "pa.Array") -> bool:
    if not pyarrow().types.is_struct(array.type):
        return False
    return not array.type.num_fields or any(member.null_count > array.null_count for member in array.flatten())


def _with_json_of(wanted: Feature, found: Feature) -> Feature:
    """`found`, with `Json` wherever `wanted` has it."""
    if isinstance(wanted, Mapping) and isinstance(found, dict):
        return {name: _with_json_of(wanted.get(name), member) for name, member in found.items()}
    if isinstance(wanted, LISTS) and isinstance(found, List):
        return List(_with_json_of(wanted.feature, found.feature))
    return Json() if isinstance(wanted, Json) else found


def _with_times(splits: dict[str, Views], features: dict[str, Feature]) -> dict[str, Views]:
    """A column in which all text spells a time becomes one of times, as it does in pyarrow."""
    for name in (name for name, feature in features.items() if feature == Value("string")):
        firsts = [views[name].stored.native.row(None, 0) for views in splits.values() if row_count(views)]
        if all(first is None or _DATE.match(first) for first in firsts):
            with contextlib.suppress(ArgumentError):
                splits = {
                    split: views | converted(views, {name: Value("timestamp[s]")}) for split, views in splits.items()
                }
    return splits
