"""Parquet files. A row group is the least that can be read of one, so it is the block that a loader fetches.

Local files are read and not mapped: pyarrow copies each row group either way, so a mapping would save only a tenth.
"""

import contextlib
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import cast

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from stoker import _native
from stoker._support.output import file_error
from stoker.errors import DataError, FileError, LimitError, StokerError
from stoker.sources.assembly import Placement
from stoker.sources.storage.access import Access, Host, Reader
from stoker.sources.storage.files import File, in_parallel, is_remote
from stoker.sources.tables.arrow import described_features
from stoker.sources.tables.rows import Feature, Media, Rows, fields_of, flags, holds_files, whole

#: A loader keeps the footers of so many files.
_FOOTERS = 1024


@contextlib.contextmanager
def _opened(access: Access, file: File, footer: pq.FileMetaData | None = None) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(
            Reader(access, file) if is_remote(file.name) else file.name, metadata=footer, pre_buffer=False
        ) as opened:
            yield opened
    except StokerError:
        raise
    except (pa.ArrowException, OSError) as cause:
        # pyarrow gives a broken file an OSError too, but one without a number.
        if getattr(cause, "errno", None) is not None:
            raise file_error(cast(OSError, cause), file.name) from None
        raise DataError(f"{file.name}: it is no whole Parquet file: {cause}") from None


def _footer(access: Access, file: File) -> pq.FileMetaData:
    with _opened(access, file) as opened:
        return opened.metadata


def _leaf(table: pa.Table) -> pa.ChunkedArray:
    """The one column that was read, which may lie within a struct."""
    return table.flatten().column(0)


class ParquetRows(Rows):
    """Its `detail` is the columns that hold bytes, and then the file, the number and the size of each row group."""

    format, is_cached = "parquet", True

    def __init__(self, access: Access, files: Sequence[File]) -> None:
        super().__init__(files)
        self._access = access

    @cached_property
    def _footers(self) -> list[pq.FileMetaData]:
        return list(in_parallel(lambda file: _footer(self._access, file), self.files))

    @cached_property
    def _schema(self) -> pa.Schema:
        schemas = [footer.schema.to_arrow_schema() for footer in self._footers]
        for file, schema in zip(self.files, schemas, strict=True):
            if set(schema.names) != set(schemas[0].names):
                raise DataError(f"{file.name}: it does not have the columns of {self.files[0].name}")
        return schemas[0].with_metadata(self._footers[0].metadata or {})

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self._schema.names if not name.startswith("__index_level_")]

    @cached_property
    def counts(self) -> list[int]:
        return [footer.num_rows for footer in self._footers]

    def feature(self, name: str) -> Feature:
        return described_features(self._schema).get(name, {})

    def holds_bytes(self, name: str) -> bool:
        return holds_files(self._schema.field(name).type)

    def _read(self, path: str) -> pa.Table:
        def read(number: int) -> pa.Table:
            with _opened(self._access, self.files[number], self._footers[number]) as opened:
                return opened.read([path], use_threads=False)

        try:
            return pa.concat_tables(in_parallel(read, range(len(self.files))), promote_options="permissive")
        except pa.ArrowException as cause:
            raise DataError(f"{self.files[0].name}: the files differ in their column {path!r}: {cause}") from None

    def column(self, name: str) -> pa.Array:
        return whole(self._read(name).column(0))

    def media(self, names: Sequence[str]) -> list[Media]:
        fields = [fields_of(self._schema.field(name).type) for name in names]
        paths = [
            whole(_leaf(self._read(f"{name}.path")))
            if "path" in own
            else pa.nulls(len(self))
            if self.holds_bytes(name)
            else self.column(name)
            for name, own in zip(names, fields, strict=True)
        ]
        if not all(map(self.holds_bytes, names)):
            if any(map(self.holds_bytes, names)):
                raise DataError(f"{self.files[0].name}: of the columns {names}, one holds bytes and the other paths")
            return [Media(own) for own in paths]
        leaves = [f"{name}.bytes" if own else name for name, own in zip(names, fields, strict=True)]
        ranges, groups, row = np.zeros((len(names), len(self), 4), np.uint64), list[list[int]](), 0
        for number, footer in enumerate(self._footers):
            places = [
                [footer.schema.column(place).path for place in range(footer.num_columns)].index(leaf) for leaf in leaves
            ]
            for group in range(footer.num_row_groups):
                count, chunks = (stated := footer.row_group(group)).num_rows, list(map(stated.column, places))
                size = sum(chunk.total_uncompressed_size for chunk in chunks)
                self._check_size(self.files[number], group, size)
                for place, (leaf, chunk) in enumerate(zip(leaves, chunks, strict=True)):
                    items = place * count + np.arange(1, count + 1)
                    ranges[place, row : row + count, 0] = len(groups)
                    ranges[place, row : row + count, 1] = items * self._are_present(number, group, leaf, chunk)
                groups.append([number, group, size])
                row += count
        if not ranges[..., 1].any():
            return [Media(own) for own in paths]
        self.detail = [leaves, *groups]
        return [Media(own, own_ranges) for own, own_ranges in zip(paths, ranges, strict=True)]

    def _check_size(self, file: File, group: int, size: int) -> None:
        if size > (most := _native.get_limits()["max_image_bytes"]):
            raise LimitError(
                f"{file.name}: its row group {group} unpacks to {size} bytes, which is over the limit max_image_bytes "
                f"of {most}; a group is read whole, so write the file again with row_group_size=100"
            )

    def _are_present(self, number: int, group: int, leaf: str, chunk: pq.ColumnChunkMetaData) -> object:
        """A bool for each row, or one for all."""
        has_count = chunk.is_stats_set and chunk.statistics.has_null_count
        # Without a count, a null shows only when its group is fetched, and is then a bad sample.
        if not has_count or chunk.statistics.null_count in (0, chunk.num_values):
            return not has_count or chunk.statistics.null_count == 0
        with _opened(self._access, self.files[number], self._footers[number]) as opened:
            return flags(_leaf(opened.read_row_group(group, [leaf], use_threads=False)).is_valid().combine_chunks())

    def placement(self) -> Placement:
        leaves, groups = cast(list[str], self.detail[0]), cast(list[list[int]], self.detail[1:])
        shards = [(self.files[number].name, size) for number, _, size in groups]
        return Placement(_native.Storage.hosted(shards, _RowGroups(self._access, self.files, leaves, groups)), "items")


class _RowGroups(Host):
    def __init__(self, access: Access, files: Sequence[File], leaves: list[str], groups: list[list[int]]) -> None:
        self._access, self._files, self._leaves, self._groups = access, files, leaves, groups
        self._footer = lru_cache(_FOOTERS)(lambda file: _footer(access, file))

    def _bytes(self, shard: int, start: int, length: int, name: str) -> bytes | memoryview:
        number, group, _ = self._groups[shard]
        file = self._files[number]
        if not is_remote(file.name) and self._access.stat(file.name).size != file.size:
            raise FileError(f"{file.name}: it has changed since it was scanned; scan it again")
        with _opened(self._access, file, self._footer(file)) as opened:
            columns = [_leaf(opened.read_row_group(group, [leaf], use_threads=False)) for leaf in self._leaves]
        lengths, parts = [], []
        for chunk in (chunk.cast(pa.large_binary()) for column in columns for chunk in column.chunks):
            edges = np.frombuffer(chunk.buffers()[1], np.int64)[chunk.offset :][: len(chunk) + 1]
            lengths.append(np.diff(edges))
            parts.append(np.frombuffer(chunk.buffers()[2], np.uint8)[edges[0] : edges[-1]])
        offsets = np.cumsum(np.concatenate([[0], *lengths]))
        return np.concatenate([np.r_[len(offsets) - 1, offsets].astype(np.uint64).view(np.uint8), *parts]).data

    def version(self, shard: int) -> str | None:
        number, group, _ = self._groups[shard]
        version = self._access.version(self._files[number])
        return version and repr((version, group, self._leaves))
