"""Tables in memory, and Arrow files, which are mapped. The bytes of their images and clips are never copied."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stoker import _native
from stoker._support.output import naming
from stoker.errors import ArgumentError, ArgumentTypeError, DataError
from stoker.sources.assembly import Placement
from stoker.sources.storage.access import Access, Host
from stoker.sources.storage.files import File
from stoker.sources.tables.rows import Feature, Media, Rows, fields_of, flags, holds_files, is_bytes, whole

IN_MEMORY = File("the table", 0, "")


def described_features(schema: pa.Schema) -> dict[str, Feature]:
    """What Hugging Face's `datasets` has noted in a schema."""
    try:
        return dict(json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError):
        return {}


def snapshot(table: Any) -> object:
    """A table of any library in a form that the user cannot change under a scan, and that can be pickled."""
    if hasattr(table, "iloc"):
        frame = table if table.ndim == 2 else table.to_frame()
        if levels := [name for name in frame.index.names if name and name not in frame.columns]:
            frame = frame.reset_index(levels)
        if frame.columns.has_duplicates:
            raise DataError(f"the table: two columns are called {frame.columns[frame.columns.duplicated()][0]!r}")
        table = {name: frame[name].to_numpy(copy=True) for name in frame.columns}
    elif isinstance(table, list):
        table = {name: [row.get(name) for row in table] for name in dict.fromkeys(key for row in table for key in row)}
    if isinstance(table, Mapping):
        for name, cells in table.items():
            if isinstance(cells, str | bytes) or not hasattr(cells, "__len__"):
                raise ArgumentTypeError(f"the column {name!r} must be a list or an array, not {type(cells).__name__}")
        if len(lengths := {len(cells) for cells in table.values()}) > 1:
            raise ArgumentError(f"the table's columns differ in length: {sorted(lengths)}")
        return {str(name): _cells(cells) for name, cells in table.items()}
    if hasattr(table, "features"):
        if not hasattr(table, "data"):
            raise ArgumentTypeError("a data set that streams has no rows to number; scan its files, or their address")
        return table
    return table.to_arrow() if hasattr(table, "to_arrow") else pa.table(table)


def _cells(cells: Any) -> object:
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    if isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind in "biuf":
        return pa.array(cells.copy(), from_pandas=True)
    return cells.tolist() if hasattr(cells, "tolist") else list(cells)


class ArrowRows(Rows):
    def __init__(
        self,
        format: str,
        files: Sequence[File],
        counts: list[int],
        columns: Mapping[str, pa.ChunkedArray | pa.Array | list[object]],
        features: Mapping[str, Feature],
        picks: NDArray[np.int64] | None = None,
    ) -> None:
        """`picks` are the rows of `columns` that the table shows, if not all in their order."""
        super().__init__(files)
        self.format, self.counts, self.names = format, counts, list(columns)
        self._columns, self._features, self._picks = dict(columns), features, picks
        self._buffers: list[NDArray[np.uint8]] = []
        self._buffer_names: list[str] = []
        self._has_paths = False

    @classmethod
    def in_memory(cls, table: Any) -> "ArrowRows":
        """`table` is a `snapshot`."""
        if isinstance(table, dict):
            return cls("table", [IN_MEMORY], [max(map(len, table.values()), default=0)], table, {})
        data, picks, features = table, None, None
        if hasattr(table, "features"):
            data, features = getattr(table.data, "table", table.data), table.features.to_dict()
            # After `select` or `shuffle`, Hugging Face's own way to the rows gives a chunk for each.
            if (indices := getattr(table, "_indices", None)) is not None:
                picks = indices.column(0).to_numpy().astype(np.int64)
        columns = dict(zip(data.column_names, data.columns, strict=True))
        return cls("table", [IN_MEMORY], [len(table)], columns, features or described_features(data.schema), picks)

    @classmethod
    def of_files(cls, files: Sequence[File], features: Mapping[str, Feature] | None = None) -> "ArrowRows":
        tables = [_mapped(file.name) for file in files]
        for file, table in zip(files, tables, strict=True):
            if not table.schema.equals(tables[0].schema):
                raise DataError(f"{file.name}: it does not have the columns of {files[0].name}")
        data = pa.concat_tables(tables)
        columns = dict(zip(data.column_names, data.columns, strict=True))
        return cls("arrow", files, list(map(len, tables)), columns, features or described_features(data.schema))

    def _stored(self, name: str) -> pa.ChunkedArray:
        cells = self._columns[name]
        cells = self.array(name, cells) if isinstance(cells, list) else cells
        self._columns[name] = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        return self._columns[name]

    def _shown(self, column: pa.ChunkedArray) -> pa.Array:
        return whole(column) if self._picks is None else whole(column).take(self._picks)

    def column(self, name: str) -> pa.Array:
        return self._shown(self._stored(name))

    def feature(self, name: str) -> Feature:
        return self._features.get(name, {})

    def holds_bytes(self, name: str) -> bool:
        if isinstance(cells := self._columns[name], list):
            first = next((cell for cell in cells if cell is not None), None)
            return isinstance(first, bytes | bytearray | memoryview) or (isinstance(first, dict) and "bytes" in first)
        return holds_files(cells.type)

    def media(self, names: Sequence[str]) -> list[Media]:
        found = [self._media(name) for name in names]
        if all(media.ranges is None for media in found):
            return found
        return [self._with_files(media) for media in found]

    def _media(self, name: str) -> Media:
        stored = self._stored(name)
        fields = fields_of(stored.type)
        if not holds_files(stored.type):
            return Media(self._shown(pc.struct_field(stored, "path") if "path" in fields else stored))
        paths = self._shown(pc.struct_field(stored, "path")) if "path" in fields else pa.nulls(len(self))
        contents = pc.struct_field(stored, "bytes") if fields else stored
        if contents.null_count == len(contents) or not is_bytes(contents.type):
            return Media(paths)
        parts, row = [], 0
        for chunk in contents.chunks:
            parts.append(self._ranges(chunk, self.files[min(self.file_of(row), len(self.files) - 1)].name))
            row += len(chunk)
        ranges = np.concatenate(parts)
        return Media(paths, ranges if self._picks is None else ranges[self._picks])

    def _ranges(self, chunk: pa.Array, name: str) -> NDArray[np.uint64]:
        ranges = np.zeros((len(chunk), 4), np.uint64)
        chunk = chunk if str(chunk.type) != "binary_view" else chunk.cast(pa.large_binary())
        _, offsets, content = chunk.buffers()
        if len(chunk) and content is not None and content.size:
            edges = np.frombuffer(
                offsets, np.int32 if chunk.type == pa.binary() else np.int64, chunk.offset + len(chunk) + 1
            )[chunk.offset :]
            ranges[:, 0], ranges[:, 2] = len(self._buffers), np.diff(edges)
            ranges[:, 1] = np.where(flags(chunk.is_valid()), edges[:-1] + 1, 0)
            self._buffers.append(np.frombuffer(content, np.uint8)[None])
            self._buffer_names.append(name)
        return ranges

    def _with_files(self, media: Media) -> Media:
        """Beside rows that hold their bytes, one that has only a path is read from that, as a last shard."""
        ranges = np.zeros((len(self), 4), np.uint64) if media.ranges is None else media.ranges
        is_file = (ranges[:, 1] == 0) & flags(media.names.is_valid())
        if not is_file.any():
            return Media(media.names, ranges)
        ranges[is_file], self._has_paths = [len(self._buffers), 1, 0, 0], True
        paths = zip(media.names.to_pylist(), is_file, strict=True)
        return Media(pa.array([os.path.abspath(path) if is_read else path for path, is_read in paths]), ranges)

    def placement(self) -> Placement:
        shards = [(name, buffer.size + 1) for name, buffer in zip(self._buffer_names, self._buffers, strict=True)]
        if self._has_paths:
            return Placement(_native.Storage.hosted([*shards, ("/", 0)], _BytesOrFiles(self._buffers)), "opaque")
        return Placement(_native.Storage.in_memory(shards, self._buffers), "bytes")


class _BytesOrFiles(Host):
    def __init__(self, buffers: list[NDArray[np.uint8]]) -> None:
        self._buffers = buffers

    def _bytes(self, shard: int, start: int, length: int, name: str) -> bytes | memoryview:
        if shard < len(self._buffers):
            return self._buffers[shard][0, start - 1 :][:length].data
        with naming(name), open(name, "rb") as file:
            return file.read()


def _mapped(path: str) -> pa.Table:
    with naming(path):
        file = pa.memory_map(path)
    try:
        table = (pa.ipc.open_file if file.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream)(file).read_all()
        table.validate()
    except (pa.ArrowException, OSError) as cause:
        raise DataError(f"{path}: it is no whole Arrow file: {cause}") from None
    return table


def saved_rows(folder: str, access: Access) -> ArrowRows:
    """A folder that `save_to_disk` has written."""
    state, info = (read_json(os.path.join(folder, name)) for name in ("state.json", "dataset_info.json"))
    try:
        names = [os.path.join(folder, os.path.basename(entry["filename"])) for entry in state["_data_files"]]
    except (KeyError, TypeError) as cause:
        raise DataError(f"{folder}: its state.json lists no files: {cause!r}") from None
    if not names:
        raise DataError(f"{folder}: the data set has no rows")
    return ArrowRows.of_files(access.stat_all(names), info.get("features"))


def read_json(path: str) -> dict[str, Any]:
    try:
        return dict(json.loads(_native.read_text(path)[0]))
    except (TypeError, ValueError) as cause:
        raise DataError(f"{path}: it is no JSON object: {cause}") from None
