"""Turns whatever pyarrow can hold into the plain IPC streams that the core reads."""

import functools
import io
from collections.abc import Callable
from typing import TYPE_CHECKING

from stoker._support.optional_pyarrow import pyarrow
from stoker.errors import DataError, UnsupportedError

if TYPE_CHECKING:
    import pyarrow as pa

_END_MARKER = b"\xff" * 4 + b"\0" * 4


def serialize(table: "pa.Table") -> bytes:
    schema, simplify = simplifier(table.schema)
    with pyarrow().ipc.new_stream(sink := io.BytesIO(), schema) as writer:
        writer.write_table(simplify(table))
    return sink.getvalue()


def empty_table(schema: "pa.Schema") -> "pa.Table":
    """pyarrow's own `empty_table` fails on an extension type within a list or a struct."""
    return pyarrow().Table.from_batches([], schema)


def simplifier(schema: "pa.Schema") -> tuple["pa.Schema", Callable[["pa.Table"], "pa.Table"]]:
    """`schema` without dictionaries and views, and what converts a table to that."""
    steps = []
    # In two steps, as pyarrow cannot decode a dictionary of views.
    for decodes in (False, True):
        simple = pyarrow().schema([_simple(field, decodes) for field in schema], schema.metadata)
        steps += [simple] * (simple != schema)
        schema = simple
    return schema, lambda table: functools.reduce(lambda table, step: table.cast(step), steps, table)


def _simple(field: "pa.Field", decodes: bool) -> "pa.Field":
    """Without views, and if it `decodes`, without dictionaries."""
    arrow, kind = pyarrow(), field.type
    if isinstance(kind, arrow.DictionaryType):
        values = _simple(field.with_type(kind.value_type), decodes).type
        kind = values if decodes else arrow.dictionary(kind.index_type, values)
    elif isinstance(kind, arrow.StructType):
        kind = arrow.struct([_simple(member, decodes) for member in kind])
    elif isinstance(kind, arrow.FixedSizeListType):
        kind = arrow.list_(_simple(kind.value_field, decodes), kind.list_size)
    elif isinstance(kind, arrow.LargeListType):
        kind = arrow.large_list(_simple(kind.value_field, decodes))
    elif type(kind) is arrow.ListType:
        kind = arrow.list_(_simple(kind.value_field, decodes))
    return field.with_type({"string_view": arrow.string(), "binary_view": arrow.binary()}.get(str(kind), kind))


def convert_file(path: str) -> bytes:
    """A Feather file, or a stream with compression, dictionaries or views, as a plain stream."""
    arrow = pyarrow()
    content = arrow.memory_map(path).read_buffer()
    is_feather = content[:6].to_pybytes() == b"ARROW1"
    if not is_feather and content[-8:].to_pybytes() != _END_MARKER:
        raise DataError(f"{path}: it is truncated: it has no end marker")
    try:
        table = (arrow.ipc.open_file if is_feather else arrow.ipc.open_stream)(content).read_all()
        table.validate(full=True)
        return serialize(table)
    except arrow.ArrowNotImplementedError as cause:
        raise UnsupportedError(f"{path}: {cause}") from None
    except (arrow.ArrowException, OSError, ValueError, KeyError) as cause:
        raise DataError(f"{path}: it is truncated or damaged: {cause}") from None
