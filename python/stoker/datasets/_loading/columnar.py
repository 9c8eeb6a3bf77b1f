"""Parquet and Arrow files, which bring their own types."""

import dataclasses
import importlib
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stoker._support.optional_pyarrow import pyarrow
from stoker._support.output import file_error
from stoker.datasets._loading.builder import Builder, Splits, Target
from stoker.datasets._operations import _joining
from stoker.datasets._operations._rewriting import Views
from stoker.datasets._storage._ipc import empty_table
from stoker.datasets._storage._table import Table
from stoker.errors import ArgumentError, DataError, DataWarning

if TYPE_CHECKING:
    import pyarrow as pa

#: A row group is read in batches of about so many bytes.
_BATCH_BYTES = 16 << 20


@dataclasses.dataclass(frozen=True)
class Parquet(Builder):
    name, suffixes = "parquet", ("parquet", "parq", "pq")

    columns: list[str] | None = None
    #: An expression of pyarrow's, or lists of tuples as `pyarrow.parquet.read_table` takes.
    filters: object = None
    on_bad_files: str = "error"
    #: It changes no row.
    batch_size: int | None = None

    def read(self, splits: Splits, target: Target) -> dict[str, Views]:
        if self.on_bad_files not in ("error", "warn", "skip"):
            raise ArgumentError(f"on_bad_files must be error, warn or skip, not {self.on_bad_files!r}")
        return {split: target.keep(self._tables(paths)) for split, paths in splits.items()}

    def _tables(self, paths: list[str]) -> Iterator["pa.Table"]:
        for path in paths:
            try:
                yield from self._tables_of(path)
            except (pyarrow().ArrowException, OSError) as cause:
                if isinstance(cause, OSError) and cause.errno is not None:
                    raise file_error(cause, path) from None
                message = f"{path}: it cannot be read as Parquet: {cause}"
                if self.on_bad_files == "error":
                    raise DataError(message) from None
                if self.on_bad_files == "warn":
                    warnings.warn(message, DataWarning, stacklevel=2)

    def _tables_of(self, path: str) -> Iterator["pa.Table"]:
        arrow, parquet = pyarrow(), importlib.import_module("pyarrow.parquet")
        with parquet.ParquetFile(path) as file:
            names, metadata = file.schema_arrow.names, file.metadata
            for name in self.columns or ():
                if name not in names:
                    raise ArgumentError(f"{path}: it has no column {name!r}; it has {names}")
            kept = [name for name in names if self.columns is None or name in self.columns]
            yield self._filtered(empty_table(file.schema_arrow), path).select(kept)
            for group in range(metadata.num_row_groups):
                facts = metadata.row_group(group)
                size = max(1, min(65536, facts.num_rows * _BATCH_BYTES // max(facts.total_byte_size, 1)))
                for batch in file.iter_batches(size, [group], kept if self.filters is None else None):
                    yield self._filtered(arrow.Table.from_batches([batch]), path).select(kept)

    def _filtered(self, table: "pa.Table", path: str) -> "pa.Table":
        if self.filters is None:
            return table
        try:
            return table.filter(importlib.import_module("pyarrow.parquet").filters_to_expression(self.filters))
        except (pyarrow().ArrowException, TypeError, ValueError) as cause:
            raise ArgumentError(f"{path}: the filters do not fit it: {cause}") from None


@dataclasses.dataclass(frozen=True)
class Arrow(Builder):
    name, suffixes, parses = "arrow", ("arrow", "feather"), False

    def read(self, splits: Splits, target: Target) -> dict[str, Views]:
        return {
            split: _joining.of_tables([Table.open([path], target.in_memory) for path in paths])
            for split, paths in splits.items()
        }
