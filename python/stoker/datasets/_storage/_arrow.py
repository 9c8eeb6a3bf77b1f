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
from stoker.datasets._schema._types import BINARIES, LISTS, NUMBERS, TEXTS, ArrayND, ClassLabel, Feature, plain_feature
from stoker.datasets._storage._ipc import serialize
from stoker.datasets._storage._table import Stored, Table, View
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
                stored.exported = _Batches(stored)
            column = stored.exported.stretch(rows)
        else:
            writer = _empty_stream({"": stored.feature})
            writer.copy([(stored.native, rows)])
            writer.finish()
            column = arrow.ipc.open_stream(arrow.py_buffer(writer.take_bytes())).read_all()[0]
        columns.append(column)
    return arrow.Table.from_arrays(columns, schema=arrow_schema)


class _Batches:
    """A column in pyarrow's arrays, each checked on first use, as other libraries follow offsets unchecked."""

    def __init__(self, stored: Stored) -> None:
        arrow, table, position = pyarrow(), stored.table, stored.position
        # Under a schema of ours, since that of an old file holds pickles.
        fields = {column["name"]: _layout.stored_as(column | {"extension": None}) for column in table.layouts}
        arrow_schema = schema(fields | {table.layouts[position]["name"]: stored.feature})
        self.type = arrow_schema[position].type
        self._arrays: list[pa.Array] = []
        #: The path of each array, by its place.
        self._unchecked: dict[int, str] = {}
        for stream, path in zip(table.streams, table.paths or ["the table"] * len(table.streams), strict=True):
            try:
                for message in list(arrow.ipc.MessageReader.open_stream(arrow.py_buffer(stream.content())))[1:]:
                    self._unchecked[len(self._arrays)] = path
                    self._arrays.append(arrow.ipc.read_record_batch(message, arrow_schema)[position])
            except (arrow.ArrowException, OSError) as cause:
                raise DataError(f"{path}: it is damaged: {cause}") from None
        self._starts = [0, *itertools.accumulate(map(len, self._arrays))]

    def stretch(self, rows: range) -> "pa.ChunkedArray":
        arrow, pieces = pyarrow(), []
        first, end = bisect.bisect_right(self._starts, rows.start) - 1, bisect.bisect_left(self._starts, rows.stop)
        for place in range(first, end) if rows else ():
            if (path := self._unchecked.get(place)) is not None:
                try:
                    self._arrays[place].validate(full=True)
                except arrow.ArrowException as cause:
                    raise DataError(f"{path}: it is damaged: {cause}") from None
                self._unchecked.pop(place, None)
            start = max(rows.start, self._starts[place])
            # The arrays of `datasets` lose their type when indexed with brackets.
            pieces.append(self._arrays[place].slice(start - self._starts[place], rows.stop - start))
        return arrow.chunked_array(pieces, self.type)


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
    with _converting():
        return source if isinstance(source, arrow.Table) else arrow.table(source)


def import_table(source: object) -> Table:
    with _converting():
        return Table.of_bytes(serialize(as_table(source)))


@contextlib.contextmanager
def _converting() -> Iterator[None]:
    arrow = pyarrow()
    try:
        yield
    except (arrow.ArrowInvalid, arrow.ArrowNotImplementedError) as cause:
        hint = "; text from Polars needs pyarrow 18" if int(arrow.__version__.split(".")[0]) < 18 else ""
        raise UnsupportedError(f"pyarrow cannot convert the table: {cause}{hint}") from None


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
