"""Open streams, where they came from, and views of their columns."""

import atexit
import dataclasses
import json
import os
import tempfile
import weakref
import zlib
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support.output import file_error, naming, remove_unless_forked
from stoker.datasets._schema import _layout
from stoker.datasets._schema._types import Feature
from stoker.datasets._storage._ipc import convert_file
from stoker.errors import DataError, StateError, UnsupportedError

if TYPE_CHECKING:
    import pyarrow as pa

Rows = range | NDArray[np.int64]

#: A pickle tells a file by a checksum of so many pages of so many bytes.
_PAGES, _PAGE = 64, 4096


class Table:
    """Streams with the same columns, end to end. A pickle holds their `paths`, if they have any."""

    def __init__(self, streams: list[_native.ArrowStream], paths: list[str]) -> None:
        self.streams, self.paths = streams, paths
        self.num_rows = sum(map(len, streams))
        self.layouts: list[_layout.Layout] = json.loads(streams[0].layout())["children"]
        self._removal: weakref.finalize[Any, Any] | None = None
        #: When each file was last changed, as it was opened.
        self._times: list[int | None] = [None] * len(paths)
        #: Whether this process wrote it, so that its offsets and its text need no check.
        self.is_sound = False
        #: Its streams as pyarrow's tables, and the rows of each batch of those, once they have been asked for.
        self.exported: list[pa.Table] | None = None
        self.batch_rows: list[int] = []
        self._name = paths[0] if paths else "the table"
        if len({column["name"] for column in self.layouts}) < len(self.layouts):
            raise DataError(f"{self._name}: two of its columns have the same name")
        for stream, path in zip(streams[1:], paths[1:], strict=False):
            if not _layout.same_buffers(json.loads(stream.layout()), {"dtype": "struct", "children": self.layouts}):
                raise DataError(f"{path}: it does not have the columns of {self._name}")

    @classmethod
    def open(cls, paths: list[str], in_memory: bool = False) -> "Table":
        times, streams = list(map(_time_of, paths)), list(map(_open, paths))
        if in_memory:
            streams = [
                _native.ArrowStream(path, stream.content().tobytes())
                for path, stream in zip(paths, streams, strict=True)
            ]
        table = cls(streams, list(map(os.path.abspath, paths)))
        table._times = times
        if in_memory:
            table.paths = []
        return table

    @classmethod
    def of_bytes(cls, *contents: bytes) -> "Table":
        return cls([_native.ArrowStream("the table", content) for content in contents], [])

    @classmethod
    def of_scratch(cls, path: str) -> "Table":
        """The file is removed with the table or, once a pickle has named it, at exit."""
        table = cls.open([path])
        table._removal = weakref.finalize(table, remove_unless_forked, path, os.getpid())
        return table

    def as_sound(self) -> "Table":
        self.is_sound = True
        return self

    @property
    def features(self) -> dict[str, Feature]:
        return self.features_given(None)

    def features_given(self, claimed: dict[str, Feature] | None) -> dict[str, Feature]:
        """All of `claimed`, or else of the streams' own description, that is true of the buffers."""
        try:
            if claimed is None and (metadata := self.streams[0].features()):
                claimed = _layout.described(json.loads(metadata).get("info", {}).get("features") or {})
            return {
                column["name"]: _layout.stored_as(column, (claimed or {}).get(column["name"]))
                for column in self.layouts
            }
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as cause:
            raise DataError(f"{self._name}: the description of its features is malformed: {cause!r}") from None

    def views(self, features: Mapping[str, Feature] | None = None) -> dict[str, "View"]:
        """`features` are in the order of the columns; by default they are the table's own."""
        features, rows = self.features if features is None else features, range(self.num_rows)
        return {
            name: View(column_of(self, place, feature), rows) for place, (name, feature) in enumerate(features.items())
        }

    def __reduce__(self) -> tuple[object, ...]:
        if not self.paths:
            return Table.of_bytes, tuple(stream.content().tobytes() for stream in self.streams)
        if self._removal is not None and (removal := self._removal.detach()):
            atexit.register(remove_unless_forked, *removal[2])
        return _reopen, (self.paths, list(map(_signature, self.streams)), self._times)

    def __deepcopy__(self, memo: object) -> "Table":
        return self


def _open(path: str) -> _native.ArrowStream:
    try:
        return _native.ArrowStream(path)
    except OSError as cause:
        raise (cause if cause.errno is None else file_error(cause, path)) from None
    except UnsupportedError:
        return _native.ArrowStream(path, convert_file(path))


def _time_of(path: str) -> int | None:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return None


def _signature(stream: _native.ArrowStream) -> tuple[int, int]:
    """The size, and a checksum of pages from all over."""
    content = stream.content()
    starts = range(0, len(content), max(_PAGE, len(content) // _PAGES))
    return len(content), zlib.crc32(b"".join(content[start : start + _PAGE].tobytes() for start in starts))


def _reopen(paths: list[str], signatures: list[tuple[int, int]], times: list[int | None] | None = None) -> Table:
    """A file that is too large for its signature to cover may differ anywhere else, and so must keep its time too."""
    table = Table.open(paths)
    for place, (path, stream) in enumerate(zip(paths, table.streams, strict=True)):
        is_newer = times is not None and times[place] != table._times[place]
        if _signature(stream) != signatures[place] or (is_newer and signatures[place][0] > _PAGES * _PAGE):
            raise StateError(f"{path}: it has been replaced since the data set was opened; open it again")
    return table


def scratch_path(folder: str | None = None) -> str:
    """A name for rows that need not outlive this process."""
    if folder is not None:
        with naming(folder):
            os.makedirs(folder, exist_ok=True)
    return os.path.join(os.path.abspath(folder or tempfile.gettempdir()), f"stoker-{os.urandom(8).hex()}.arrow")


class Part(NamedTuple):
    """Where some of a column's rows lie."""

    table: Table
    #: The place of one of the table's columns, and then that of a key in each dict below it.
    path: tuple[int, ...]


@dataclasses.dataclass(eq=False)
class Stored:
    """Columns of tables, end to end, whose buffers are those of `feature`."""

    parts: tuple[Part, ...]
    feature: Feature
    #: Its batches as pyarrow's arrays, once they have been asked for.
    exported: Any = None

    @cached_property
    def native(self) -> _native.ArrowColumn:
        table, path = self.parts[0]
        layout = _layout.layout(self.feature, table.layouts[path[0]]["name"])
        streams = [(stream, path) for table, path in self.parts for stream in table.streams]
        return _native.ArrowColumn(streams, json.dumps(layout))

    @cached_property
    def num_rows(self) -> int:
        return sum(table.num_rows for table, _ in self.parts)

    @property
    def paths(self) -> list[str]:
        return [path for part in self.parts for path in part.table.paths]

    def __reduce__(self) -> tuple[object, ...]:
        return Stored, (self.parts, self.feature)


def column_of(table: Table, position: int, feature: Feature) -> Stored:
    return Stored((Part(table, (position,)),), feature)


@dataclasses.dataclass(eq=False, slots=True)
class View:
    """Some rows of a stored column, in some order."""

    stored: Stored
    rows: Rows

    @property
    def is_stretch(self) -> bool:
        return isinstance(self.rows, range) and self.rows.step == 1

    def as_feature(self, feature: Feature) -> "View":
        """`feature` must have the same buffers, and no rule that the rows could break."""
        return self if feature == self.stored.feature else View(Stored(self.stored.parts, feature), self.rows)


def features_of(views: Mapping[str, View]) -> dict[str, Feature]:
    return {name: view.stored.feature for name, view in views.items()}


def row_bytes(views: Mapping[str, View]) -> float:
    """The mean size of a row, over all the rows that are stored."""
    return sum(view.stored.native.nbytes() / max(view.stored.num_rows, 1) for view in views.values())


def row_count(views: dict[str, View], without_columns: int = 0) -> int:
    return next((len(view.rows) for view in views.values()), without_columns)


def take(rows: Rows, key: slice | NDArray[np.int64]) -> Rows:
    """An array as `key` is within bounds, and not negative."""
    if isinstance(rows, range):
        return (
            rows[key]
            if isinstance(key, slice)
            else key
            if (rows.start, rows.step) == (0, 1)
            else rows.start + rows.step * key
        )
    return np.ascontiguousarray(rows[key])


def select(views: dict[str, View], key: slice | NDArray[np.int64]) -> dict[str, View]:
    """Columns that shared their rows still do."""
    distinct = {id(view.rows): view.rows for view in views.values()}
    taken = {identity: take(rows, key) for identity, rows in distinct.items()}
    return {name: View(view.stored, taken[id(view.rows)]) for name, view in views.items()}
