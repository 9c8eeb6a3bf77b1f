"""Keeping a run of pyarrow's tables, which pyarrow writes faster than the core could copy them."""

import io
import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING

from stoker._support.output import Draft, naming
from stoker.datasets._storage._arrow import converting, pyarrow
from stoker.datasets._storage._ipc import simplifier
from stoker.datasets._storage._table import Table, scratch_path

if TYPE_CHECKING:
    import pyarrow as pa


def gathered(tables: Iterable["pa.Table"], in_memory: bool, folder: str | None = None) -> list[Table]:
    """A table for each run of one schema: in memory, or else in a temporary file in `folder`."""
    runs = itertools.groupby(tables, lambda table: table.schema)
    return [
        (_in_memory(run, schema) if in_memory else _in_file(run, schema, folder)).as_sound() for schema, run in runs
    ]


def _in_memory(tables: Iterable["pa.Table"], schema: "pa.Schema") -> Table:
    _write(tables, schema, sink := io.BytesIO(), "the table")
    return Table.of_bytes(sink.getvalue())


def _in_file(tables: Iterable["pa.Table"], schema: "pa.Schema", folder: str | None) -> Table:
    draft = Draft(path := scratch_path(folder))
    try:
        with pyarrow().OSFile(draft.name, "wb") as sink:
            _write(tables, schema, sink, path)
        draft.publish()
    finally:
        draft.discard()
    return Table.of_scratch(path)


def _write(tables: Iterable["pa.Table"], schema: "pa.Schema", sink: object, name: str) -> None:
    plain_schema, simplify = simplifier(schema)
    writer = pyarrow().ipc.new_stream(sink, plain_schema)
    for table in tables:
        # Only around the write, since making the next table may run the user's code.
        with naming(name), converting():
            writer.write_table(simplify(table))
    with naming(name):
        writer.close()
