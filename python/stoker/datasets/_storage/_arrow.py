"""The border with pyarrow, which is imported on first use. Data crosses as IPC streams."""

import bisect
import contextlib
import importlib
import itertools
import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support.optional_pyarrow import pyarrow as pyarrow
from stoker.datasets._schema import _layout
from stoker.datasets._schema._types import (
    BINARIES,
    LISTS,
    NUMBERS,
    TEXTS,
    ArrayND,
    ClassLabel,
    Feature,
    Value,
    plain_feature,
)
from stoker.datasets._storage._ipc import serialize
from stoker.datasets._storage._table import Part, Stored, Table, View
from stoker.errors import ArgumentError, ArgumentTypeError, DataError, UnsupportedError

if TYPE_CHECKING:
    import pyarrow as pa

_HALVES = ("date32[", "date64[", "time32[", "time64[")


def _empty_stream(features: dict[str, Feature]) -> _native.StreamWriter:
    layout = json.dumps(_layout.layout(features, checked=False))
    return _native.StreamWriter(layout, _layout.schema_metadata(features), None, 1 << 16)


def schema(features: dict[str, Feature]) -> "pa.Schema":
    return pyarrow().ipc.read_schema(pyarrow().py_buffer(_empty_stream(features).take_bytes()))


def export(views: dict[str, View], arrow_schema: "pa.Schema") -> "pa.Table":
    """A pyarrow table. Stretches of rows stay where they lie, and others are copied."""
    arrow = pyarrow()
    columns = []
    for view, arrow_type in zip(views.values(), arrow_schema.types, strict=True):
        stored, rows = view.stored, view.rows
        if isinstance(rows, range) and rows.step == 1:
            # Importing `datasets` changes the type of an ArrayND.
            if stored.exported is None or stored.exported.type != arrow_type:
                stored.exported = _Batches(stored, arrow_type)
            column = stored.exported.stretch(rows)
        else:
            writer = _empty_stream({"": stored.feature})
            writer.copy([(stored.native, rows)])
            writer.finish()
            column = arrow.ipc.open_stream(arrow.py_buffer(writer.take_bytes())).read_all()[0]
        columns.append(column)
    return arrow.Table.from_arrays(columns, schema=arrow_schema)


def _read(table: Table, arrow_schema: "pa.Schema | None") -> list["pa.Table"]:
    """Each stream, under its own schema or under this one."""
    arrow, found = pyarrow(), []
    for stream, path in zip(table.streams, table.paths or ["the table"] * len(table.streams), strict=True):
        content = arrow.py_buffer(stream.content())
        try:
            if arrow_schema is None:
                found.append(arrow.ipc.open_stream(content).read_all())
                continue
            messages = list(arrow.ipc.MessageReader.open_stream(content))[1:]
            batches = [arrow.ipc.read_record_batch(message, arrow_schema) for message in messages]
            found.append(arrow.Table.from_batches(batches, arrow_schema))
        except (arrow.ArrowException, OSError, ValueError) as cause:
            raise DataError(f"{path}: it is damaged: {cause}") from None
    table.batch_rows = [len(array) for whole in found for array in whole.column(0).chunks]
    return found


def _has_extension(stream: _native.ArrowStream) -> bool:
    """By the bytes of its schema, since the core's layout leaves out the extension types that hold pickles."""
    content = stream.content()
    start = 8 if content[:4].tobytes() == b"\xff" * 4 else 4
    length = int.from_bytes(content[start - 4 : start].tobytes(), "little")
    return b"ARROW:extension" in content[start : start + length].tobytes()


def _with_member(features: dict[str, Feature], path: tuple[int, ...], feature: Feature) -> dict[str, Feature]:
    name = list(features)[path[0]]
    return features | {name: _with_member(plain_feature(features[name]), path[1:], feature) if path[1:] else feature}


def _columns(part: Part, feature: Feature, arrow_type: "pa.DataType") -> list["pa.ChunkedArray"]:
    """One for each stream. As a rule, all columns of a table share one reading of it."""
    table, path = part

    def picked(whole: "pa.Table") -> "pa.ChunkedArray":
        column = whole.column(path[0])
        for position in path[1:]:
            members = [array.field(position) for array in column.chunks]
            column = pyarrow().chunked_array(members, column.type[position].type)
        return column

    # The extension types of an old file hold pickles, so pyarrow must never see its schema.
    if table.exported is None and not any(map(_has_extension, table.streams)):
        table.exported = _read(table, None)
    columns = list(map(picked, table.exported or ()))
    if columns and all(column.type == arrow_type for column in columns):
        return columns
    plain = {column["name"]: _layout.stored_as(column | {"extension": None}) for column in table.layouts}
    return list(map(picked, _read(table, schema(_with_member(plain, path, feature)))))


class _Batches:
    """A column in pyarrow's arrays, each checked on first use, as other libraries follow offsets unchecked."""

    def __init__(self, stored: Stored, arrow_type: "pa.DataType") -> None:
        columns = [column for part in stored.parts for column in _columns(part, stored.feature, arrow_type)]
        self.type, self._native, self._parts = arrow_type, stored.native, stored.parts
        self._whole = (
            pyarrow().chunked_array([array for each in columns for array in each.chunks], arrow_type)
            if columns[1:]
            else columns[0]
        )
        self._starts = [0, *itertools.accumulate(rows for table, _ in stored.parts for rows in table.batch_rows)]
        #: A flag for each batch.
        self._unchecked = bytearray().join(
            bytes([not table.is_sound]) * len(table.batch_rows) for table, _ in stored.parts
        )
        self._is_text = isinstance(stored.feature, Value) and stored.feature.dtype in TEXTS

    def stretch(self, rows: range) -> "pa.ChunkedArray":
        if not rows:
            return pyarrow().chunked_array([], self.type)
        first, end = bisect.bisect_right(self._starts, rows.start) - 1, bisect.bisect_left(self._starts, rows.stop)
        if self._unchecked.find(1, first, end) >= 0:
            self._check(range(self._starts[first], self._starts[end]))
            self._unchecked[first:end] = bytes(end - first)
        if len(rows) == self._starts[-1]:
            return self._whole
        if end > first + 1:
            return self._whole.slice(rows.start, len(rows))
        # pyarrow's own slice would walk past all the batches before.
        array = self._whole.chunk(first).slice(rows.start - self._starts[first], len(rows))
        return pyarrow().chunked_array([array], self.type)

    def _check(self, rows: range) -> None:
        values = self._whole.slice(rows.start, len(rows))
        if self._is_text and not values.null_count:
            # The core checks a whole batch's text at once, several times as fast as pyarrow checks its rows.
            return self._native.check_text(rows)
        try:
            values.validate(full=True)
        except pyarrow().ArrowException as cause:
            raise DataError(f"{self._file_of_damage(rows)}: it is damaged: {cause}") from None

    def _file_of_damage(self, rows: range) -> str:
        start = 0
        for table, _ in self._parts:
            for stream, path in zip(table.streams, table.paths or itertools.repeat("the table"), strict=False):
                first, start = max(start, rows.start), start + len(stream)
                try:
                    self._whole.slice(first, max(min(start, rows.stop) - first, 0)).validate(full=True)
                except pyarrow().ArrowException:
                    return path
        return "the table"


def needs_cast(stored: Feature, wanted: Feature, with_text: bool = False) -> bool:
    """Whether only pyarrow can convert it: times and decimals, and `with_text` to and from text and numbers."""
    if isinstance(wanted, ClassLabel | ArrayND):
        return False
    stored, wanted = plain_feature(stored), plain_feature(wanted)
    if isinstance(stored, dict) and isinstance(wanted, dict):
        return stored.keys() <= wanted.keys() and any(
            needs_cast(stored[name], wanted[name], with_text) for name in stored
        )
    if isinstance(stored, LISTS) and isinstance(wanted, LISTS):
        return needs_cast(stored.feature, wanted.feature, with_text)
    dtypes = {getattr(stored, "dtype", "null"), getattr(wanted, "dtype", "null")}
    if len(dtypes) == 1 or "null" in dtypes or dtypes & BINARIES:
        return False
    numbers = NUMBERS | {"bool"}
    return not (dtypes <= numbers or dtypes <= TEXTS) if with_text else dtypes.isdisjoint(numbers | TEXTS)


def cast(name: str, view: View, feature: Feature) -> View:
    """In memory."""
    column = export({name: view}, schema({name: view.stored.feature}))[0]
    try:
        table = pyarrow().table({name: cast_exactly(column, schema({name: feature})[0].type)})
    except ArgumentError as error:
        raise ArgumentError(f'column "{name}": {error}') from None
    return import_table(table).views({name: feature})[name]


def cast_exactly(values: "pa.Array | pa.ChunkedArray", arrow_type: "pa.DataType") -> "pa.Array | pa.ChunkedArray":
    arrow = pyarrow()
    try:
        converted = values.cast(arrow_type)
        # pyarrow's own check lets a timestamp lose its date or its time of day.
        is_halved = "timestamp" in str(values.type) and any(half in str(arrow_type) for half in _HALVES)
        if is_halved and not converted.cast(values.type).equals(values):
            raise ArgumentError(f"its times do not fit {arrow_type}")
    except arrow.ArrowException as cause:
        raise ArgumentError(f"{values.type} cannot become {arrow_type}: {cause}") from None
    return converted


def as_table(source: object) -> "pa.Table":
    """A pyarrow table, from one, from a batch, or from anything with `__arrow_c_stream__`."""
    arrow = pyarrow()
    if not isinstance(source, arrow.Table | arrow.RecordBatch) and not hasattr(source, "__arrow_c_stream__"):
        raise ArgumentTypeError(f"an Arrow table is needed, not {type(source).__name__}")
    with converting():
        return source if isinstance(source, arrow.Table) else arrow.table(source)


def import_table(source: object) -> Table:
    with converting():
        return Table.of_bytes(serialize(as_table(source))).as_sound()


@contextlib.contextmanager
def converting() -> Iterator[None]:
    arrow = pyarrow()
    try:
        yield
    except (arrow.ArrowInvalid, arrow.ArrowNotImplementedError) as cause:
        hint = "; text from Polars needs pyarrow 18" if int(arrow.__version__.split(".")[0]) < 18 else ""
        raise UnsupportedError(f"pyarrow cannot convert the table: {cause}{hint}") from None


def distinct(name: str, values: "pa.ChunkedArray") -> list[object]:
    try:
        found: list[object] = values.unique().to_pylist()
    except pyarrow().ArrowNotImplementedError:
        raise ArgumentError(f'column "{name}": unique takes single values, not {values.type}') from None
    return found


def sorted_rows(table: "pa.Table", order: list[tuple[str, str]], null_placement: str) -> NDArray[np.uint64]:
    placement = {"first": "at_start", "last": "at_end"}.get(null_placement, null_placement)
    if placement not in ("at_start", "at_end"):
        raise ArgumentError(f"null_placement must be at_start or at_end, not {null_placement!r}")
    compute = importlib.import_module("pyarrow.compute")
    keys = []
    for name, direction in order:
        # pyarrow's own option for this differs between its versions.
        keys += [(compute.is_valid(table[name]), "ascending")] * (placement == "at_start") + [(table[name], direction)]
    try:
        numbered = pyarrow().table({str(place): values for place, (values, _) in enumerate(keys)})
        rows = compute.sort_indices(numbered, [(str(place), sense) for place, (_, sense) in enumerate(keys)])
        return np.asarray(rows)
    except pyarrow().ArrowException as cause:
        raise ArgumentError(f"the columns {table.column_names} cannot be sorted: {cause}") from None
