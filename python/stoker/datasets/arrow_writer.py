"""Writing rows to an Arrow stream."""

import itertools
import json
import os
import sys
import threading
import weakref
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from stoker import _native
from stoker._support import checks
from stoker._support.checks import StrPath, whole_number
from stoker._support.output import Draft, file_error
from stoker.datasets._options import ignore
from stoker.datasets._reading._reader import Format, Reader
from stoker.datasets._schema import _layout
from stoker.datasets._schema._coded import Json, JsonString, Media, dump_json
from stoker.datasets._schema._types import Coded, Feature, Value, leaf, leaves
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._table import Rows, Table, View, scratch_path, take
from stoker.datasets._values import _coding, _embedding, _infer, _plain
from stoker.datasets.features import Features
from stoker.errors import ArgumentError, ArgumentTypeError, StateError

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = ["ArrowWriter"]

#: For each column whose values are stored in another form, what gives that.
Encoders = dict[str, _coding.Convert]
Write = Callable[[_native.StreamWriter, Encoders], None]

#: The types of a long batch are first inferred from so many rows, which nearly always settles them.
_HEAD_ROWS = 1000


class _UnreadableFile(Exception):
    """Carries the error of a file that a row names past the handler of the writer's own."""


class ArrowWriter:
    """Writes rows to an Arrow file, which appears under its name only when it is whole.

    A writer that is dropped, or alive at exit, is closed, unless the program is dying of an exception.

    Args:
        schema: A pyarrow schema, in place of `features`.
        features: The type of each column. By default the types are inferred, and widened when a later row needs that.
        path: The file to write.
        stream: An open binary file to write to, in place of `path`.
        fingerprint: Text to store in the file's metadata, as `datasets` does.
        writer_batch_size: The most rows in a batch of the file. A batch also ends at a megabyte.
        disable_nullable: Is refused if it is true, since every column may hold None.
        update_features: Whether `features` are only what to try first, and may be widened.
        on_mixed_types: With "use_json", values that differ in type or in their keys become `Json`.
        with_metadata: Whether the file describes its features.
        unit: Has no effect, since the writer logs nothing.
        embed_local_files: Whether a column of `Image` or `Audio` gets the bytes of the files that it names.
        storage_options: Is refused unless it is empty, since the file must be on a local disk.
    """

    _KEEPS_ROWS_WHEN_DROPPED = True

    def __init__(
        self,
        schema: "pa.Schema | None" = None,
        features: Mapping[str, Feature] | None = None,
        path: StrPath | None = None,
        stream: Any = None,
        fingerprint: str | None = None,
        writer_batch_size: int | None = None,
        disable_nullable: bool = False,
        update_features: bool = False,
        on_mixed_types: str | None = None,
        with_metadata: bool = True,
        unit: str = "examples",
        embed_local_files: bool = False,
        storage_options: Mapping[str, object] | None = None,
    ) -> None:
        if path is None and stream is None:
            raise ArgumentError("an ArrowWriter needs a path or a stream")
        ignore({"disable_nullable": disable_nullable, "storage_options": storage_options})
        if on_mixed_types not in (None, "use_json"):
            raise ArgumentError(f'on_mixed_types must be None or "use_json", not {on_mixed_types!r}')
        self._mixes = on_mixed_types is not None
        given = Features(features) if features is not None else schema and Features.from_arrow_schema(schema)
        self.stream, self._path = stream, checks.path(path, "path") if stream is None else None
        self.writer_batch_size = whole_number(writer_batch_size or 1000, "writer_batch_size", 1)
        self._fingerprint, self._with_metadata = fingerprint, with_metadata
        self._infers = given is None or update_features
        #: Until a row refutes them, these are not inferred.
        self._tried: dict[str, Feature] = dict(given or {})
        #: What a column that starts late holds until then, if not nulls.
        self._earlier: Mapping[str, View] = {}
        #: Of `_tried`, those that must hold.
        self._fixed: set[str] = set()
        self._lock, self._process = threading.Lock(), os.getpid()
        self._result: tuple[int, int] | None = None
        self._is_open = True
        self._embeds = embed_local_files
        self._start(Features({}) if given is None or update_features else given)
        if self._KEEPS_ROWS_WHEN_DROPPED:
            # The heir shares this writer's state, and so keeps the draft alive for longer than the writer.
            heir = object.__new__(ArrowWriter)
            heir.__dict__ = self.__dict__
            weakref.finalize(self, heir._close_dropped, id(getattr(sys, "last_value", None)))

    @property
    def schema(self) -> "pa.Schema":
        return self._features.arrow_schema

    def __len__(self) -> int:
        return len(self._core)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close() if kind is None else self._abandon()

    def write(self, example: Mapping[str, Any], writer_batch_size: int | None = None) -> None:
        """Writes one row, which is copied at once. If the row is refused, the writer is as it was.

        Args:
            example: A row, as a dict by column.
            writer_batch_size: The most rows in a batch of the file.
        """
        self._put(
            lambda core, encoders: core.write(_encoded_row(example, encoders) if encoders else example),
            lambda: {name: [value] for name, value in _mapping(example, "a row").items()},
            writer_batch_size,
        )

    def write_batch(self, batch_examples: Mapping[str, Any], writer_batch_size: int | None = None) -> None:
        """Writes several rows. If one of them is refused, all are.

        Args:
            batch_examples: A dict with a list or an array for each column.
            writer_batch_size: The most rows in a batch of the file.
        """
        batch = {name: _column(name, values) for name, values in _mapping(batch_examples, "a batch").items()}
        lengths = {name: len(values) for name, values in batch.items()}
        if len(set(lengths.values())) > 1:
            raise ArgumentError(f"the columns of a batch must be of one length, not {lengths}")
        if (count := max(lengths.values(), default=0)) or (self._infers and not self._features):
            self._put(
                lambda core, encoders: core.write_batch(_encoded_batch(batch, encoders), count),
                lambda: batch,
                writer_batch_size,
            )

    def write_table(self, pa_table: "pa.Table", writer_batch_size: int | None = None) -> None:
        """Writes the rows of a table, whose columns are converted to the writer's types.

        Args:
            pa_table: A pyarrow table, or anything with `__arrow_c_stream__`.
            writer_batch_size: The most rows in a batch of the file.
        """
        table = _arrow.import_table(pa_table)
        views = table.views()
        for name, view in views.items() if self._embeds else ():
            if _embedding.has_media(feature := self._tried.get(name)):
                values = Reader(_coding.undecoded({name: view}), Format()).column(name, slice(None))
                whole = in_memory({name: [_embedding.embedded(value, feature) for value in values]}, {name: feature})
                views[name] = whole.views({name: feature})[name]
        self._write_views(views, writer_batch_size)

    write_row = write_table

    def finalize(self, close_stream: bool = True) -> tuple[int, int]:
        """Ends the file and gives it its name. Returns the number of rows, and their bytes.

        Args:
            close_stream: Whether to close the `stream` that the writer was given.
        """
        with self._lock:
            if self._result is None:
                self._check_open()
                try:
                    if self._infers and not self._features:
                        if not self._tried:
                            raise ArgumentError("nothing was written, so the features cannot be inferred; pass them")
                        self._start(Features(self._tried))
                    result = self._core.finish()
                    self._drain()
                    if self._draft is not None:
                        self._draft.publish()
                    elif close_stream:
                        self.stream.close()
                except OSError as cause:
                    raise self._named(cause) from None
                finally:
                    self._abandon()
                self._result = result
            return self._result

    def close(self) -> None:
        """Finalises the file, unless that has been done. A `stream` is left open."""
        if self._is_open and os.getpid() == self._process:
            self.finalize(close_stream=False)

    def _close_dropped(self, earlier_exception: int) -> None:
        """An uncaught exception ends a writer as it ends a `with` block, so part of a file replaces no whole one."""
        if not self._is_open or os.getpid() != self._process:
            return
        is_dying = id(getattr(sys, "last_value", None)) != earlier_exception and not hasattr(sys, "ps1")
        self._abandon() if is_dying or not len(self) else self.close()

    def _write_views(self, views: Mapping[str, View], batch_rows: int | None = None) -> None:
        if not self._infers and set(views) != set(self._features):
            raise ArgumentError(
                f"the table has the columns {list(views)}, and the features have {list(self._features)}"
            )
        if self._infers and (missing := [name for name in self._features if name not in views]):
            raise ArgumentError(f'column "{missing[0]}": it is missing')
        if self._infers:
            with self._lock:
                self._check_open()
                wider = {name: self._merged(name, view.stored.feature) for name, view in views.items()}
                if (features := Features(self._features | wider)) != self._features:
                    self._restart(features, self._tried)
        columns = _sources(views, self._features)
        self._put(lambda core, _: core.copy(columns), dict, batch_rows)

    def _put(self, write: Write, columns: Callable[[], dict[str, Any]], batch_rows: int | None) -> None:
        """`columns` gives what `write` writes, for when types have to be inferred."""
        with self._lock:
            self._check_open()
            if batch_rows is not None:
                self._core.set_batch_rows(whole_number(batch_rows, "writer_batch_size", 1))
            try:
                self._widening(write, columns)
                if self._draft is None and not self._infers:
                    self._drain()
            except _UnreadableFile as failure:
                raise failure.args[0] from None
            except OSError as cause:
                self._abandon()
                raise self._named(cause) from None

    def _widening(self, write: Write, columns: Callable[[], dict[str, Any]]) -> None:
        """Writes, and widens the features until they take the rows or cannot be wider."""
        for rows in (_HEAD_ROWS, None):
            try:
                return self._write_checked(write, columns)
            except ArgumentError:
                if not self._infers:
                    raise
                # Rows that were written are written again by each widening, so with any, it goes the whole way at once.
                if rows and not len(self._core) and any(len(values) > rows for values in columns().values()):
                    self._widen({name: values[:rows] for name, values in columns().items()}, write)
                elif not self._widen(columns(), write):
                    raise
                else:
                    break
        self._write_checked(write, columns)

    def _write_checked(self, write: Write, columns: Callable[[], dict[str, Any]]) -> None:
        if self._opaque:
            self._check_opaque(columns())
        if self._mixes and self._infers:
            self._check_keys(columns())
        write(self._core, self._encoders)

    def _check_keys(self, columns: dict[str, Any]) -> None:
        """The core would give None to a key that a dict lacks, where the column has to become `Json`."""
        for name, feature in self._features.items():
            has_keys = name in columns and isinstance(leaf(feature), dict) and self._may_mix(name)
            if has_keys and _infer.mix(feature, _infer.infer(columns[name], mixes=True)) != feature:
                raise ArgumentError(f'column "{name}": its values differ from those before')

    def _may_mix(self, name: str) -> bool:
        return self._mixes and name not in self._tried and not _embedding.has_media(self._features.get(name))

    def _check_opaque(self, columns: dict[str, Any]) -> None:
        for name, feature in self._opaque.items():
            try:
                _infer.check_opaque(feature, columns.get(name, ()), self._infers and name not in self._fixed)
            except ArgumentError as error:
                raise type(error)(f'column "{name}": {error}') from None

    def _widen(self, columns: dict[str, Any], write: Write) -> bool:
        """Changes the features so that they take `columns`, unless that needs no change."""
        features, tried = dict(self._features), dict(self._tried)
        for name, values in columns.items():
            if not isinstance(name, str):
                raise ArgumentTypeError(f"the name of a column must be text, not {name!r}")
            if name in self._fixed:
                features[name] = tried[name]
                continue
            held = features.get(name, tried.get(name))
            if not self._may_mix(name) and _coding.has_coded(held) and _encodes(held, values):
                features[name] = tried[name] = held
                continue
            try:
                found = _infer.infer(values, mixes=self._mixes)
            except ArgumentError as error:
                raise type(error)(f'column "{name}": {error}') from None
            first_try = tried.pop(name, None) or (None if name in features else _infer.narrowed(name, found))
            if first_try is not None and not _coding.has_coded(found) and _holds(first_try, found, values):
                features[name] = tried[name] = first_try
            else:
                features[name] = self._merged(name, found)
        if (features, tried) == (self._features, self._tried):
            return False
        if len(self._core):
            # A row that is refused all the same must not change the features.
            write(_native.StreamWriter(self._layout(features, tried), None, None, 1 << 30), self._encoders_of(features))
        self._restart(Features(features), tried)
        return True

    def _merged(self, name: str, found: Feature) -> Feature:
        earlier = self._earlier[name].stored.feature if name in self._earlier else Value("null")
        try:
            merge = _infer.mix if self._mixes else _infer.merge
            return merge(self._features.get(name, earlier), found) if len(self._core) else found
        except ArgumentError as error:
            raise ArgumentError(f'column "{name}": {error}') from None

    def _layout(self, features: Mapping[str, Feature], tried: Mapping[str, Feature]) -> str:
        columns = [_layout.layout(feature, name, inferred=name not in tried) for name, feature in features.items()]
        return json.dumps({"dtype": "struct", "children": columns, "inferred": self._infers})

    def _encoders_of(self, features: Mapping[str, Feature]) -> Encoders:
        def of_leaf(name: str, leaf: Coded) -> _coding.Convert:
            if isinstance(leaf, Json) and self._mixes and self._infers and name not in self._tried:
                # Whoever did not ask for `Json` means a string such as "12" as text.
                return lambda value: leaf.encode_example(JsonString(value) if isinstance(value, str) else value)
            if self._embeds:
                return lambda value: _embedding.embedded(leaf.encode_example(value), leaf)
            return leaf.encode_example

        return {
            name: found
            for name, feature in features.items()
            if (found := _coding.converter(feature, partial(of_leaf, name)))
        }

    def _start(self, features: Features) -> None:
        self._features, self._encoders = features, self._encoders_of(features)
        metadata = _layout.schema_metadata(features, self._fingerprint) if self._with_metadata else None
        self._draft = None if self._path is None else Draft(self._path)
        if self._draft is not None and self._KEEPS_ROWS_WHEN_DROPPED:
            self._draft.discard.atexit = False
        try:
            layout, name = self._layout(features, self._tried), self._draft.name if self._draft else None
            self._core = _native.StreamWriter(layout, metadata, name, self.writer_batch_size)
        except OSError as cause:
            self._abandon()
            raise self._named(cause) from None
        self._opaque = {name: feature for name, feature in features.items() if _infer.has_opaque(feature)}

    def _restart(self, features: Features, tried: dict[str, Feature]) -> None:
        """Writes the rows so far again, under wider features. If those cannot hold them, it is as it was."""
        draft, before, tried_before = self._draft, self._features, self._tried
        try:
            views: dict[str, View] = {}
            if count := self._core.finish()[0]:
                table = Table.open([draft.name]) if draft else Table.of_bytes(self._core.take_bytes())
                views = {name: View(view.stored, take(view.rows, slice(count))) for name, view in self._earlier.items()}
                views |= table.views(before)
            try:
                self._start_with(views, count, features, tried)
                return
            except ArgumentError as error:
                refusal = ArgumentError(f"it needs wider features, which an earlier row does not fit: {error}")
                if self._draft is not None:
                    self._draft.discard()
                self._start_with(views, count, before, tried_before)
        except BaseException:
            self._abandon()
            raise
        finally:
            if draft is not None:
                draft.discard()
        raise refusal

    def _start_with(self, views: dict[str, View], count: int, features: Features, tried: dict[str, Feature]) -> None:
        self._tried = tried
        self._start(features)
        if count:
            views = with_json(views, features) if self._mixes else views
            self._core.copy(_sources({name: views.get(name) or nulls(count) for name in features}, features))

    def _drain(self) -> None:
        if self._draft is None and (content := self._core.take_bytes()):
            self.stream.write(content)

    def _named(self, cause: OSError) -> OSError:
        return cause if self._path is None else file_error(cause, self._path)

    def _abandon(self) -> None:
        self._is_open = False
        if self._draft is not None:
            self._draft.discard()

    def _check_open(self) -> None:
        if os.getpid() != self._process:
            raise StateError(f"the writer of {self._path or 'the stream'} belongs to the process that opened it")
        if not self._is_open:
            ending = "has been finalized" if self._result else "has failed, and its rows were discarded"
            raise StateError(f"the writer of {self._path or 'the stream'} {ending}")


def _mapping(value: Any, what: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise ArgumentTypeError(f"{what} must be a dict of columns, not {type(value).__name__}")
    return value


def _encoded_row(row: Mapping[str, Any], encoders: Encoders) -> dict[str, Any]:
    batch = {name: [row[name]] for name in encoders if name in _mapping(row, "a row")}
    return {**row, **{name: values[0] for name, values in _encoded_batch(batch, encoders).items()}}


def _encoded_batch(batch: dict[str, Any], encoders: Encoders) -> dict[str, Any]:
    encoded = dict(batch)
    for name in encoders.keys() & batch.keys():
        try:
            encoded[name] = [encoders[name](value) for value in batch[name]]
        except ArgumentError as error:
            raise type(error)(f'column "{name}": {error}') from None
        except OSError as cause:
            raise _UnreadableFile(cause) from None
    return encoded


def _column(name: str, values: Any) -> Any:
    if not isinstance(values, list | tuple | str | bytes | Mapping | None):
        try:
            values = _plain.plain(values)
        except ArgumentError:
            values = list(values) if hasattr(values, "__next__") else values
    if not isinstance(values, list | tuple) and not (isinstance(values, np.ndarray) and values.ndim):
        raise ArgumentTypeError(f'column "{name}": a batch takes a list or an array, not {type(values).__name__}')
    return values


def _sources(views: Mapping[str, View], features: Mapping[str, Feature]) -> list[tuple[_native.ArrowColumn, Rows]]:
    """What the core is to copy for each of `features`."""
    ready = (
        _arrow.cast(name, views[name], feature)
        if _arrow.needs_cast(views[name].stored.feature, feature)
        else views[name]
        for name, feature in features.items()
    )
    return [(view.stored.native, view.rows) for view in ready]


def _encodes(feature: Feature, values: Any) -> bool:
    """Whether `feature` takes the first of `values` that are not None. Encoding them all would take too long."""
    try:
        in_memory({"": list(itertools.islice((value for value in values if value is not None), 2))}, {"": feature})
    except ArgumentError:
        return False
    return True


def _holds(feature: Feature, found: Feature, values: Any) -> bool:
    """Whether `values`, of the feature `found`, are of the same sort as `feature`, and fit it."""
    try:
        _infer.merge(feature, found)
        trial = _native.StreamWriter(json.dumps(_layout.layout({"": feature})), None, None, 1 << 30)
        trial.write_batch({"": values}, len(values))
    except ArgumentError:
        return False
    return True


class _Chunks(list[bytes]):
    write = list.append


class Collector(ArrowWriter):
    """A writer whose rows become a table: in memory, or else in `path` or a temporary file in `folder`."""

    _KEEPS_ROWS_WHEN_DROPPED = False

    def __init__(self, in_memory: bool, path: StrPath | None = None, folder: str | None = None, **options: Any) -> None:
        self._is_scratch = path is None
        where = {"stream": _Chunks()} if in_memory and path is None else {"path": path or scratch_path(folder)}
        super().__init__(**where, **options)

    def table(self) -> Table:
        self.finalize(close_stream=False)
        if self._path is None:
            return Table.of_bytes(b"".join(self.stream)).as_sound()
        return (Table.of_scratch(self._path) if self._is_scratch else Table.open([self._path])).as_sound()


def in_memory(
    batch: Mapping[str, Any], features: Mapping[str, Feature] | None = None, on_mixed_types: str | None = None
) -> Table:
    wanted = features if features is not None or batch else {}
    with Collector(True, features=wanted, on_mixed_types=on_mixed_types) as collector:
        collector.write_batch(batch)
        return collector.table()


def with_json(views: Mapping[str, View], features: Mapping[str, Feature]) -> dict[str, View]:
    """The same values, as `Json` wherever `features` has come to have it. A column that changes is then in memory."""
    found = dict(views)
    for name, view in views.items():
        if name in features and view.stored.feature != features[name] and Json in map(type, leaves(features[name])):
            values = Reader(_coding.undecoded({name: view}, (Media,)), Format()).column(name, slice(None))
            # As text, since `Json` would take a string such as "12" for JSON that is already written.
            dump = _coding.converter(features[name], lambda coded: dump_json if isinstance(coded, Json) else None)
            feature = {name: features[name]}
            found |= in_memory({name: [dump(each) for each in values] if dump else values}, feature).views(feature)
    return found


def nulls(count: int, feature: Feature = None) -> View:
    features = {"": Value("null") if feature is None else feature}
    return View(in_memory({"": [None]}, features).views(features)[""].stored, np.zeros(count, np.int64))


def copy_to(path: str, views: Mapping[str, View], features: Mapping[str, Feature]) -> None:
    """Writes the rows as they are stored, whatever rules of `features` they break, under a name of our own."""
    Path(path).touch()
    layout = json.dumps(_layout.layout(features, checked=False))
    core = _native.StreamWriter(layout, _layout.schema_metadata(features), path, 1000)
    core.copy([(views[name].stored.native, views[name].rows) for name in features])
    core.finish()
