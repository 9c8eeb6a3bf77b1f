"""Rows in mapped Arrow files, or in memory."""

import contextlib
import copy
import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from stoker._support import checks
from stoker._support.checks import StrPath, whole_number
from stoker.datasets import _likeness
from stoker.datasets._loading import finding, loading
from stoker.datasets._loading.finding import DataFiles
from stoker.datasets._operations import _exporting, _joining, _labels, _mapping, _reshaping, _rewriting, _splitting
from stoker.datasets._operations._calls import Calls
from stoker.datasets._operations._exporting import Destination
from stoker.datasets._options import ignore, known_to, local_folder
from stoker.datasets._reading._column import Column
from stoker.datasets._reading._reader import Format, Reader, as_key, check_columns, names
from stoker.datasets._saving import _commit, _folder
from stoker.datasets._schema._coded import Audio, Image
from stoker.datasets._schema._types import TEXTS, ClassLabel, Feature, Value, as_feature
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._table import Table, View, features_of, row_count, select
from stoker.datasets._values import _coding, _rows
from stoker.datasets.arrow_writer import Collector, in_memory
from stoker.datasets.features import Features
from stoker.datasets.info import DatasetInfo
from stoker.errors import ArgumentError, ArgumentTypeError

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    from stoker.datasets.dataset_dict import DatasetDict

Names = str | Iterable[str]


def _of_info(name: str) -> Any:
    return property(lambda self: getattr(self.info, name))


def _from_files(format: str) -> "classmethod[Dataset, ..., Dataset]":
    def from_files(
        cls: type["Dataset"],
        path_or_paths: DataFiles,
        split: str | None = None,
        features: Mapping[str, Feature] | None = None,
        cache_dir: StrPath | None = None,
        keep_in_memory: bool = False,
        *,
        num_proc: int | None = None,
        **options: object,
    ) -> "Dataset":
        builder, split = loading.BUILDERS[format].with_options(options), str(split or "train")
        splits = finding.named(
            path_or_paths if isinstance(path_or_paths, Mapping) else {split: path_or_paths}, os.getcwd(), builder
        )
        if split not in splits:
            raise ArgumentError(f"there is no split {split!r}; there are {list(splits)}")
        return cls._of(loading.load(builder, splits, features, cache_dir, keep_in_memory)[split], None, split)

    from_files.__name__ = f"from_{format}"
    from_files.__doc__ = f'Reads a file, a pattern or a list of them, as `load_dataset("{format}")` does.'
    return classmethod(from_files)


class Dataset:
    """A table of rows with typed columns, which has the interface of Hugging Face's `datasets.Dataset`.

    Index it by a number for a row, by a slice or a list for a batch, or by a name for a column. Only `set_format`,
    `set_transform` and `reset_format` change a data set; the other methods return a new one. `from_csv`, `from_json`,
    `from_parquet` and `from_text` read files as `load_dataset` does.

    Args:
        arrow_table: A pyarrow table, or anything with `__arrow_c_stream__`. It is copied.
        info: The description of the data set. If its features differ from the table's, the table is converted to them.
        split: The name of the split that the data set stands for.
    """

    #: `dataset_dict.py`, which builds on this class, fills this in.
    _dict_type: ClassVar[type["DatasetDict"]]

    builder_name = _of_info("builder_name")
    citation = _of_info("citation")
    config_name = _of_info("config_name")
    dataset_size = _of_info("dataset_size")
    description = _of_info("description")
    download_checksums = _of_info("download_checksums")
    download_size = _of_info("download_size")
    homepage = _of_info("homepage")
    license = _of_info("license")
    size_in_bytes = _of_info("size_in_bytes")
    supervised_keys = _of_info("supervised_keys")
    version = _of_info("version")

    def __init__(
        self, arrow_table: "pa.Table | Table", info: DatasetInfo | None = None, split: str | None = None
    ) -> None:
        table = arrow_table if isinstance(arrow_table, Table) else _arrow.import_table(arrow_table)
        self.info, self.split, self._format = copy.copy(info) if info else DatasetInfo(), split, Format()
        wanted = None if self.info.features is None else Features(self.info.features)
        self._hold(table.views(table.features_given(wanted)), table.num_rows)
        if wanted is not None and wanted != self.features:
            stored = self.features
            self._hold(
                _rewriting.converted(self._views, {name: wanted.get(name, stored[name]) for name in stored}),
                table.num_rows,
            )

    @classmethod
    def _of(cls, views: dict[str, View], info: DatasetInfo | None = None, split: str | None = None) -> Self:
        dataset = cls.__new__(cls)
        dataset.info, dataset.split, dataset._format = copy.copy(info) if info else DatasetInfo(), split, Format()
        dataset._hold(views, row_count(views))
        return dataset

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """Hugging Face's `Trainer` and its kin look at the columns only of what `isinstance` finds to be theirs."""
        return _likeness.with_their_dataset(type(self))

    def __reduce__(self) -> tuple[object, ...]:
        # pickle's own way refuses an object whose `__class__` is not its type.
        return object.__new__, (type(self),), self.__getstate__()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing needs closing: a file is unmapped when the last data set that reads it goes."""

    def _hold(self, views: dict[str, View], count: int) -> None:
        self._views, self._count = views, count
        self.info.features = Features(features_of(views))
        vars(self).pop("_reader", None)

    def _derived(self, views: dict[str, View], count: int | None = None) -> Self:
        """A new column is formatted, as is one that was."""
        derived = copy.copy(self)
        derived._hold(views, self._count if count is None else count)
        if (columns := self._format.columns) is not None:
            formatted = [name for name in views if name in columns or name not in self._views]
            derived._format = dataclasses.replace(self._format, columns=formatted)
        return derived

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_reader"} | {"info": copy.copy(self.info)}

    @classmethod
    def from_file(
        cls, filename: StrPath, info: DatasetInfo | None = None, split: str | None = None, *, in_memory: bool = False
    ) -> Self:
        """Opens an Arrow file by mapping it, which reads only its headers.

        Args:
            filename: The path of the file.
            info: The description of the data set.
            split: The name of the split that the data set stands for.
            in_memory: Whether to read the whole file into memory instead.
        """
        return cls(Table.open([checks.path(filename, "filename")], in_memory), info, split)

    @classmethod
    def from_buffer(
        cls, buffer: "bytes | pa.Buffer", info: DatasetInfo | None = None, split: str | None = None
    ) -> Self:
        """Makes a data set from the bytes of an Arrow stream.

        Args:
            buffer: The bytes, which are copied.
            info: The description of the data set.
            split: The name of the split that the data set stands for.
        """
        return cls(Table.of_bytes(bytes(buffer)), info, split)

    @classmethod
    def from_dict(
        cls,
        mapping: Mapping[str, Any],
        features: Mapping[str, Feature] | None = None,
        info: DatasetInfo | None = None,
        split: str | None = None,
        on_mixed_types: str | None = None,
    ) -> Self:
        """Makes a data set in memory from its columns.

        Args:
            mapping: A list or an array for each column, in the order of the columns.
            features: The type of each column. By default the types are inferred from the values.
            info: The description of the data set.
            split: The name of the split that the data set stands for.
            on_mixed_types: With "use_json", values that differ in type or in their keys become `Json`.
        """
        if (wanted := _features(features, info)) is not None and isinstance(mapping, Mapping):
            if set(mapping) != set(wanted):
                raise ArgumentError(f"the data has the columns {list(mapping)}, and the features have {list(wanted)}")
            wanted = Features({name: wanted[name] for name in mapping})
            texts = [name for name, feature in wanted.items() if isinstance(feature, Value) and feature.dtype in TEXTS]
            numbered = [
                name for name in texts if isinstance(mapping[name], list) and int in map(type, mapping[name][:99])
            ]
            mapping = {**mapping, **{name: wanted.encode_column(mapping[name], name) for name in numbered}}
        return cls(in_memory(mapping, wanted, on_mixed_types), info and dataclasses.replace(info, features=None), split)

    @classmethod
    def from_list(
        cls,
        mapping: Iterable[Mapping[str, Any]],
        features: Mapping[str, Feature] | None = None,
        info: DatasetInfo | None = None,
        split: str | None = None,
        on_mixed_types: str | None = None,
    ) -> Self:
        """Makes a data set in memory from its rows.

        Args:
            mapping: A dict for each row. A key that a row lacks is None there.
            features: The type of each column. By default the types are inferred from the values.
            info: The description of the data set.
            split: The name of the split that the data set stands for.
            on_mixed_types: With "use_json", values that differ in type or in their keys become `Json`.
        """
        columns = _rows.as_columns(list(mapping)) or {name: [] for name in _features(features, info) or ()}
        return cls.from_dict(columns, features, info, split, on_mixed_types)

    @classmethod
    def from_pandas(
        cls,
        df: "pd.DataFrame",
        features: Mapping[str, Feature] | None = None,
        info: DatasetInfo | None = None,
        split: str | None = None,
        preserve_index: bool | None = None,
    ) -> Self:
        """Makes a data set in memory from a pandas frame.

        Args:
            df: The frame.
            features: The type of each column. By default the types are inferred from the values.
            info: The description of the data set.
            split: The name of the split that the data set stands for.
            preserve_index: Whether its index becomes a column. By default it does, unless it is a plain range.
        """
        table = _arrow.pyarrow().Table.from_pandas(df, preserve_index=preserve_index)
        return cls(table, dataclasses.replace(info or DatasetInfo(), features=_features(features, info)), split)

    @classmethod
    def from_polars(
        cls,
        df: "pl.DataFrame | pl.LazyFrame",
        features: Mapping[str, Feature] | None = None,
        info: DatasetInfo | None = None,
        split: str | None = None,
    ) -> Self:
        """Makes a data set in memory from a Polars frame.

        Args:
            df: The frame. A lazy one is collected.
            features: The type of each column. By default the types are inferred from the values.
            info: The description of the data set.
            split: The name of the split that the data set stands for.
        """
        table = df.lazy().collect().to_arrow()
        return cls(table, dataclasses.replace(info or DatasetInfo(), features=_features(features, info)), split)

    from_csv, from_json = _from_files("csv"), _from_files("json")
    from_parquet, from_text = _from_files("parquet"), _from_files("text")

    @classmethod
    def from_generator(
        cls,
        generator: Callable[..., Iterable[Mapping[str, Any]]],
        features: Mapping[str, Feature] | None = None,
        cache_dir: StrPath | None = None,
        keep_in_memory: bool = False,
        gen_kwargs: Mapping[str, Any] | None = None,
        num_proc: int | None = None,
        split: str | None = "train",
        **ignored: object,
    ) -> Self:
        """Runs a generator at once, and writes its rows to a temporary file.

        Args:
            generator: A function that yields a dict for each row.
            features: The type of each column. By default the types are inferred from the values.
            cache_dir: The folder of the temporary file.
            keep_in_memory: Whether to hold the rows in memory, and not in a mapped file.
            gen_kwargs: Keyword arguments for `generator`.
            num_proc: Has no effect: the generator runs in this process.
            split: The name of the split that the data set stands for.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        if not callable(generator):
            raise ArgumentTypeError(f"generator must be a function that yields rows, not a {type(generator).__name__}")
        wanted = _features(features, None)
        folder = None if cache_dir is None else checks.path(cache_dir, "cache_dir")
        with Collector(keep_in_memory, folder=folder, features=wanted) as collector:
            for index, row in enumerate(generator(**(gen_kwargs or {}))):
                try:
                    collector.write(row if wanted is None else wanted.encode_example(row))
                except ArgumentError as error:
                    raise type(error)(f"row {index}: {error}") from None
            return cls(collector.table(), split=split)

    @classmethod
    def load_from_disk(cls, dataset_path: StrPath, keep_in_memory: bool | None = None, **ignored: object) -> Self:
        """Opens a data set that `save_to_disk` of either library has written.

        Args:
            dataset_path: The folder of the data set.
            keep_in_memory: Whether to hold the rows in memory, and not in a mapped file.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        folder = local_folder(dataset_path, "dataset_path")
        table, info, split, format = _commit.one_version(folder, lambda: _folder.load(folder, bool(keep_in_memory)))
        # What the shards hold counts; the description adds names and shapes to it.
        info.features = Features(table.features_given(info.features))
        loaded = cls(table, info, split)
        loaded._format = format
        return loaded

    def save_to_disk(
        self,
        dataset_path: StrPath,
        max_shard_size: str | int | None = None,
        num_shards: int | None = None,
        **ignored: object,
    ) -> None:
        """Saves the data set as Arrow shards, which Hugging Face's `datasets` can open too.

        A `Dataset` that is already there, even this one, is replaced only when the new one is whole. Other files stay.

        Args:
            dataset_path: The folder to write.
            max_shard_size: The most that a shard may hold, in bytes or as text such as "500MB".
            num_shards: The number of shards, in place of `max_shard_size`.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        _folder.refuse_pack(folder := local_folder(dataset_path, "dataset_path"))
        # Outside the save, whose errors all name the folder.
        whole = self._with_files_embedded()
        with _commit.saving(folder) as draft:
            whole._save_into(draft, max_shard_size, num_shards)

    def _with_files_embedded(self) -> Self:
        views = _rewriting.with_files_embedded(self._views)
        return self if views == self._views else self._derived(views)

    def _save_into(self, folder: Path, max_shard_size: str | int | None, num_shards: int | None) -> None:
        shards = _folder.shard_count(self._views, self._count, max_shard_size, num_shards)
        _folder.save(folder, self._views, self._count, shards, self.info, self.split, self._format)

    @property
    def features(self) -> Features:
        """The type of each column."""
        assert self.info.features is not None
        return self.info.features

    @property
    def column_names(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self._views)

    @property
    def num_columns(self) -> int:
        """The number of columns."""
        return len(self._views)

    @property
    def num_rows(self) -> int:
        """The number of rows."""
        return self._count

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and of columns."""
        return self._count, len(self._views)

    @property
    def cache_files(self) -> list[dict[str, str]]:
        """The Arrow files that hold the rows, each as a dict with a `filename`."""
        paths = dict.fromkeys(path for view in self._views.values() for path in view.stored.paths)
        return [{"filename": path} for path in paths]

    def cleanup_cache_files(self) -> int:
        """Removes nothing and returns 0, since a temporary file is deleted along with its data set."""
        return 0

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"Dataset({{\n    features: {self.column_names},\n    num_rows: {self._count}\n}})"

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self._views, self._format)

    def __getitem__(self, key: int | slice | str | Iterable[int]) -> Any:
        """A row; a batch, by a slice or a list of rows; or a lazy column, by its name."""
        if type(key) is int and 0 <= key < self._count:
            return self._reader.row(key)
        if isinstance(key, str):
            if self._format.type in ("arrow", "pandas", "polars"):
                return self.select_columns(key).with_format(self._format.type)[:][key]
            return Column(self, key)
        rows = as_key(key, self._count)
        return self._reader.row(rows) if isinstance(rows, int) else self._reader.batch(rows)

    def __getitems__(self, keys: Iterable[int]) -> list[Any]:
        """For torch's DataLoader."""
        if self._reader.is_plain:
            return [self[key] for key in keys]
        batch = self[keys]
        return [dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True)]

    def __iter__(self) -> Iterator[Any]:
        return self._reader.rows(self._count)

    def iter(self, batch_size: int, drop_last_batch: bool = False) -> Iterator[Any]:
        """Iterates over the rows in batches.

        Args:
            batch_size: The number of rows in each batch.
            drop_last_batch: Whether to leave out a last batch that is not full.
        """
        size = whole_number(batch_size, "batch_size", 1)
        return self._reader.batches(size, self._count - (self._count % size if drop_last_batch else 0))

    @property
    def data(self) -> "pa.Table":
        """The rows, as a pyarrow table."""
        is_scattered = not all(view.is_stretch for view in self._views.values())
        return _arrow.export((self.flatten_indices() if is_scattered else self)._views, self.features.arrow_schema)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.data.__arrow_c_stream__(requested_schema)

    def to_dict(self, batch_size: int | None = None, batched: bool = False) -> Any:
        """Returns a dict with a list for each column. Images and clips stay as they are stored.

        Args:
            batch_size: With `batched`, the number of rows in each batch; by default 1,000.
            batched: Whether to return an iterator over batches, in place of the whole.
        """
        return self._whole(None, batch_size, batched)

    def to_list(self) -> list[dict[str, Any]]:
        """Returns a list with a dict for each row. Images and clips stay as they are stored."""
        return _rows.as_rows(self.to_dict(), self._count)

    def to_pandas(self, batch_size: int | None = None, batched: bool = False) -> Any:
        """Returns the rows as a pandas frame. Images and clips stay as they are stored.

        Args:
            batch_size: With `batched`, the number of rows in each batch; by default 1,000.
            batched: Whether to return an iterator over batches, in place of the whole.
        """
        return self._whole("pandas", batch_size, batched)

    def to_polars(self, batch_size: int | None = None, batched: bool = False) -> Any:
        """Returns the rows as a Polars frame. Images and clips stay as they are stored.

        Args:
            batch_size: With `batched`, the number of rows in each batch; by default 1,000.
            batched: Whether to return an iterator over batches, in place of the whole.
        """
        return self._whole("polars", batch_size, batched)

    def _whole(self, format: str | None, batch_size: int | None, batched: bool) -> Any:
        views = _coding.undecoded(self._views) if format == "polars" else _coding.undecoded(self._views, (Image, Audio))
        reader = Reader(views, Format.checked(format, None, False, {}))
        return (
            reader.batches(whole_number(batch_size or 1000, "batch_size", 1), self._count)
            if batched
            else reader.batch(slice(None))
        )

    def to_csv(
        self, path_or_buf: Destination, batch_size: int | None = None, num_proc: int | None = None, **options: Any
    ) -> int:
        """Writes a CSV file as pandas would, and returns its size in bytes. Lists and dicts are written as JSON.

        Args:
            path_or_buf: The path of the file, or an open binary file.
            batch_size: Has no effect.
            num_proc: Has no effect.
            **options: Any of pandas' `sep`, `header`, `columns`, `na_rep`, `float_format`, `quoting`, `quotechar`,
                `doublequote`, `escapechar`, `lineterminator`, `encoding` and `compression`.
        """
        return _exporting.to_csv(self._views, path_or_buf, **known_to(_exporting.to_csv, options))

    def to_json(
        self, path_or_buf: Destination, batch_size: int | None = None, num_proc: int | None = None, **options: Any
    ) -> int:
        """Writes a JSON object for each row on a line of its own, and returns the size in bytes.

        Floats keep all their digits, and times are written as ISO text.

        Args:
            path_or_buf: The path of the file, or an open binary file.
            batch_size: Has no effect.
            num_proc: Has no effect.
            **options: Any of pandas' `lines`, `force_ascii`, `indent` and `compression`.
        """
        return _exporting.to_json(self._views, path_or_buf, **known_to(_exporting.to_json, options))

    def to_parquet(self, path_or_buf: Destination, batch_size: int | None = None, **options: object) -> int:
        """Writes a Parquet file that keeps the features, and returns the bytes that the rows take in memory.

        Args:
            path_or_buf: The path of the file, or an open binary file.
            batch_size: The number of rows in a row group.
            **options: Options of pyarrow's `ParquetWriter`.
        """
        ignore({"storage_options": options.pop("storage_options", None)})
        return _exporting.to_parquet(self._views, path_or_buf, batch_size, options)

    def unique(self, column: str) -> list[Any]:
        """Returns the distinct values of a column, in the order in which they first occur.

        Args:
            column: The name of the column.
        """
        check_columns([column], self._views)
        return _arrow.distinct(column, self.select_columns(column).data[0])

    @property
    def format(self) -> dict[str, Any]:
        """The current format, as a dict of `type`, `format_kwargs`, `columns` and `output_all_columns`."""
        format = self._format
        columns = self.column_names if format.columns is None else list(format.columns)
        return {
            "type": format.type,
            "format_kwargs": dict(format.options),
            "columns": columns,
            "output_all_columns": format.output_all_columns,
        }

    def set_format(
        self,
        type: str | None = None,
        columns: Names | None = None,
        output_all_columns: bool = False,
        **format_kwargs: Any,
    ) -> None:
        """Changes, in place, the types in which rows are returned.

        Args:
            type: None for Python's own values, or "numpy", "torch", "arrow", "pandas" or "polars".
            columns: The columns to format. By default all are.
            output_all_columns: Whether a row also has the other columns, as Python's own values.
            **format_kwargs: Options of the format. "numpy" and "torch" give int64 and float32 unless `dtype` is given,
                and `dtype=None` keeps what is stored.
        """
        format = Format.checked(type, columns, output_all_columns, format_kwargs)
        check_columns(format.columns or (), self._views)
        self._format = format
        vars(self).pop("_reader", None)

    def reset_format(self) -> None:
        """Goes back, in place, to returning all columns as Python's own values."""
        self.set_format()

    def set_transform(
        self, transform: Callable[[Any], Any] | None, columns: Names | None = None, output_all_columns: bool = False
    ) -> None:
        """Sets, in place, a function that runs on whatever is read from the data set.

        Args:
            transform: It gets a batch of Python values, and returns the batch to give out. A row is a batch of one.
            columns: The columns to format. By default all are.
            output_all_columns: Whether a row also has the other columns, as Python's own values.
        """
        options = {} if transform is None else {"transform": transform}
        self.set_format("custom" if options else None, columns, output_all_columns, **options)

    def with_format(
        self,
        type: str | None = None,
        columns: Names | None = None,
        output_all_columns: bool = False,
        **format_kwargs: Any,
    ) -> Self:
        """Returns the same rows in another format, and leaves this data set as it is.

        The other arguments are as for `stoker.datasets.Dataset.set_format`.
        """
        formatted = copy.copy(self)
        formatted.set_format(type, columns, output_all_columns, **format_kwargs)
        return formatted

    def with_transform(
        self, transform: Callable[[Any], Any] | None, columns: Names | None = None, output_all_columns: bool = False
    ) -> Self:
        """Returns the same rows with a function that runs on whatever is read, and leaves this data set as it is.

        The other arguments are as for `stoker.datasets.Dataset.set_transform`.
        """
        formatted = copy.copy(self)
        formatted.set_transform(transform, columns, output_all_columns)
        return formatted

    @contextlib.contextmanager
    def formatted_as(self, *args: Any, **kwargs: Any) -> Iterator[None]:
        """Changes the format for the length of a `with` block.

        Args:
            *args: The positional arguments of `Dataset.set_format`.
            **kwargs: Its keyword arguments.
        """
        before = self.format
        self.set_format(*args, **kwargs)
        try:
            yield
        finally:
            self.set_format(**before)

    def select(self, indices: Iterable[int] | slice, **ignored: object) -> Self:
        """Returns some of the rows, without copying them.

        Args:
            indices: The indices of the rows, in the order that they are to have, or a slice.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        key = as_key(indices, self._count)
        if isinstance(key, int):
            raise ArgumentTypeError(f"select takes a list of rows, not {indices!r}")
        return self._derived(select(self._views, key), len(range(self._count)[key] if isinstance(key, slice) else key))

    def take(self, n: int) -> Self:
        """Returns the first rows.

        Args:
            n: The number of rows to keep.
        """
        return self.select(range(whole_number(n, "n")))

    def skip(self, n: int) -> Self:
        """Returns all but the first rows.

        Args:
            n: The number of rows to leave out.
        """
        return self.select(slice(whole_number(n, "n"), None))

    def shuffle(self, seed: int | None = None, generator: np.random.Generator | None = None, **ignored: object) -> Self:
        """Returns the rows in a random order, without copying them.

        Args:
            seed: The seed of the random order.
            generator: A NumPy generator to draw from, in place of `seed`.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        return self.select(_splitting.generator_for(seed, generator).permutation(self._count), **ignored)

    def shard(self, num_shards: int, index: int, contiguous: bool = True, **ignored: object) -> Self:
        """Divides the rows into nearly equal parts, and returns one of them.

        Args:
            num_shards: The number of parts.
            index: The part to return, counted from 0.
            contiguous: Whether a part is a run of neighbouring rows. Otherwise it has every n-th row.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        return self.select(_splitting.shard(self._count, num_shards, index, contiguous), **ignored)

    def sort(
        self,
        column_names: Names,
        reverse: bool | Iterable[bool] = False,
        null_placement: str = "at_end",
        **ignored: object,
    ) -> Self:
        """Returns the rows sorted by one or more columns.

        Args:
            column_names: The name of a column, or a list of names.
            reverse: Whether the order is descending: one bool, or one for each column.
            null_placement: Where the rows with None go: "at_end" or "at_start".
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        keys = names(column_names)
        flags = list(reverse) if isinstance(reverse, Iterable) else [reverse] * len(keys)
        if len(flags) != len(keys):
            raise ArgumentError(f"reverse has {len(flags)} flags for {len(keys)} columns")
        order = [(key, "descending" if flag else "ascending") for key, flag in zip(keys, flags, strict=True)]
        return self.select(_arrow.sorted_rows(self.select_columns(keys).data, order, null_placement), **ignored)

    def train_test_split(
        self,
        test_size: float | None = None,
        train_size: float | None = None,
        shuffle: bool = True,
        stratify_by_column: str | None = None,
        seed: int | None = None,
        generator: np.random.Generator | None = None,
        **ignored: object,
    ) -> "DatasetDict":
        """Divides the rows into a `DatasetDict` with the splits "train" and "test".

        Args:
            test_size: The fraction of the rows for testing, or their number. By default it is the rest, or a quarter if
                neither size is given.
            train_size: The fraction of the rows for training, or their number. By default it is the rest.
            shuffle: Whether the rows are chosen at random. Otherwise the first ones are for training.
            stratify_by_column: A column of `ClassLabel`, whose classes keep their proportions in both splits.
            seed: The seed of the random order.
            generator: A NumPy generator to draw from, in place of `seed`.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        if not self._count:
            return self._dict_type(train=copy.copy(self), test=copy.copy(self))
        train, test = _splitting.sizes(self._count, train_size, test_size)
        parts: tuple[Any, Any] = slice(train), slice(train, train + test)
        if stratify_by_column is not None:
            check_columns([stratify_by_column], self._views)
            if not shuffle or not isinstance(self.features[stratify_by_column], ClassLabel):
                raise ArgumentError("stratify_by_column needs a column of ClassLabel, and shuffle=True")
            labels = self.with_format("numpy")[stratify_by_column][:]
            parts = _splitting.stratified(labels, train, test, _splitting.generator_for(seed, generator))
        elif shuffle:
            order = _splitting.generator_for(seed, generator).permutation(self._count)
            parts = order[test : test + train], order[:test]
        return self._dict_type(train=self.select(parts[0], **ignored), test=self.select(parts[1]))

    def select_columns(self, column_names: Names, **ignored: object) -> Self:
        """Returns a data set with only these columns, in this order.

        Args:
            column_names: The name of a column, or a list of names.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        check_columns(wanted := names(column_names), self._views)
        return self._derived({name: self._views[name] for name in wanted})

    def remove_columns(self, column_names: Names, **ignored: object) -> Self:
        """Returns a data set without these columns.

        Args:
            column_names: The name of a column, or a list of names.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        check_columns(unwanted := names(column_names), self._views)
        return self.select_columns([name for name in self._views if name not in unwanted], **ignored)

    def rename_column(self, original_column_name: str, new_column_name: str, **ignored: object) -> Self:
        """Returns a data set in which one column has another name.

        Args:
            original_column_name: The column's present name.
            new_column_name: Its new name.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        return self.rename_columns({original_column_name: new_column_name}, **ignored)

    def rename_columns(self, column_mapping: Mapping[str, str], **ignored: object) -> Self:
        """Returns a data set in which some columns have other names.

        Args:
            column_mapping: The new name for each present one.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        check_columns(column_mapping, self._views)
        views = {column_mapping.get(name, name): view for name, view in self._views.items()}
        if len(views) < len(self._views) or not all(column_mapping.values()):
            raise ArgumentError(
                f"{dict(column_mapping)} would leave {self.column_names} with an empty or repeated name"
            )
        renamed = self._derived(views)
        if (columns := self._format.columns) is not None:
            renamed._format = dataclasses.replace(
                self._format, columns=[column_mapping.get(name, name) for name in columns]
            )
        return renamed

    def add_column(self, name: str, column: Any, *, feature: Feature = None, **ignored: object) -> Self:
        """Returns a data set with one more column.

        Args:
            name: The name of the new column.
            column: A list or an array, with a value for each row.
            feature: The type of the column. By default it is inferred.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        if name in self._views:
            raise ArgumentError(f"there is a column {name!r} already")
        added = Dataset.from_dict({name: column}, None if feature is None else {name: feature})
        if self._views and len(added) != self._count:
            raise ArgumentError(f'column "{name}": it has {len(added)} rows, and the data set has {self._count}')
        return self._derived(self._views | added._views, len(added))

    def cast(self, features: Mapping[str, Feature], **ignored: object) -> Self:
        """Returns a data set whose columns have other types.

        Text converts to and from numbers and times. A value that would change, by more than the rounding of a float, is
        refused.

        Args:
            features: The new type of every column.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        if set(features) != set(self._views):
            raise ArgumentError(
                f"the features have the columns {list(features)}, and the data set has {self.column_names}"
            )
        return self._derived(_rewriting.converted(self._views, Features(features)))

    def cast_column(self, column: str, feature: Feature, **ignored: object) -> Self:
        """Returns a data set in which one column has another type, under the rules of `cast`.

        Args:
            column: The name of the column.
            feature: The new type.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        check_columns([column], self._views)
        return self.cast(self.features | {column: as_feature(feature)}, **ignored)

    def class_encode_column(self, column: str, include_nulls: bool = False) -> Self:
        """Returns a data set in which a column is a `ClassLabel`, whose names are its values as text, sorted.

        Args:
            column: The name of the column.
            include_nulls: Whether None becomes a class too. Otherwise it stays None.
        """
        check_columns([column], self._views)
        return self._derived(self._views | {column: _labels.encoded(column, self._views[column], include_nulls)})

    def align_labels_with_mapping(self, label2id: Mapping[str, int], label_column: str) -> Self:
        """Returns a data set whose labels are numbered as a model numbers them.

        Args:
            label2id: The number of each class by its name, as in a model's config. Letter case does not count.
            label_column: A column of `ClassLabel`, or of lists of it.
        """
        check_columns([label_column], self._views)
        return self._derived(
            self._views | {label_column: _labels.aligned(label_column, self._views[label_column], label2id)}
        )

    def flatten(self, new_fingerprint: str | None = None, max_depth: int = 16) -> Self:
        """Returns a data set in which each column of dicts has become a column "name.key" for each of its keys.

        Args:
            new_fingerprint: Has no effect, since results are not cached.
            max_depth: The number of levels of nested dicts to flatten.
        """
        return self._derived(_reshaping.flattened(self._views, whole_number(max_depth, "max_depth")))

    def add_item(self, item: Mapping[str, object], new_fingerprint: str | None = None) -> Self:
        """Returns a data set with one more row.

        Args:
            item: The row. A column that only it has, or that it lacks, is None where there is no value.
            new_fingerprint: Has no effect, since results are not cached.
        """
        with Collector(True, features=self.features, update_features=True) as collector:
            collector.write(
                self.features.encode_example(item) | {name: item[name] for name in item if name not in self._views}
            )
            parts = [self._views, collector.table().views()]
        return self._derived(_joining.end_to_end(parts, _joining.common_features(parts, widen=True)), self._count + 1)

    def repeat(self, num_times: int) -> Self:
        """Returns the rows several times over, without copying them.

        Args:
            num_times: How often each row comes.
        """
        if not whole_number(num_times, "num_times"):
            return self.select([])
        return self._derived(_joining.end_to_end([self._views] * num_times, self.features), self._count * num_times)

    def batch(
        self,
        batch_size: int | None = None,
        by_column: Names | None = None,
        drop_last_batch: bool = False,
        **ignored: object,
    ) -> Self:
        """Returns a data set in which each row is a batch, with a list for each column.

        Args:
            batch_size: The number of rows in each batch.
            by_column: One or more columns, in place of `batch_size`. Each run of rows that are equal in them is a
                batch.
            drop_last_batch: Whether to leave out a last batch that is not full.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        if by_column is not None:
            bounds = [*_reshaping.run_starts(self.select_columns(by_column).data).tolist(), self._count]
        else:
            size = whole_number(batch_size, "batch_size", 1)
            end = self._count - (self._count % size if drop_last_batch else 0)
            bounds = [*range(0, end, size), end]
        return self._derived(_reshaping.batched(self._views, bounds), len(bounds) - 1)

    def flatten_indices(
        self, keep_in_memory: bool = False, cache_file_name: StrPath | None = None, **ignored: object
    ) -> Self:
        """Writes the rows anew in their present order, so that a shuffled or filtered data set is read in sequence.

        Args:
            keep_in_memory: Whether to hold the rows in memory, and not in a mapped file.
            cache_file_name: A file to write the result to.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        keep_in_memory = keep_in_memory or not self.cache_files
        return self._derived(_rewriting.rewritten([self._views], self.features, keep_in_memory, cache_file_name))

    def map(
        self,
        function: Callable[..., Any] | None = None,
        with_indices: bool = False,
        with_rank: bool = False,
        input_columns: Names | None = None,
        batched: bool = False,
        batch_size: int | None = 1000,
        drop_last_batch: bool = False,
        remove_columns: Names | None = None,
        keep_in_memory: bool = False,
        *,
        cache_file_name: StrPath | None = None,
        features: Mapping[str, Feature] | None = None,
        fn_kwargs: Mapping[str, Any] | None = None,
        num_proc: int | None = None,
        desc: str | None = None,
        try_original_type: bool = True,
        on_mixed_types: str | None = None,
        **ignored: object,
    ) -> Self:
        """Returns a data set with the columns that a function adds or replaces. It always runs, as nothing is cached.

        Args:
            function: It gets a row, and returns a dict of new values.
            with_indices: Whether `function` also gets the index of the row, or those of the batch.
            with_rank: Whether `function` also gets the number of the process that runs it.
            input_columns: Columns to pass to `function` as positional arguments, in place of a dict.
            batched: Whether `function` gets a batch, as a dict of lists, in place of a row.
            batch_size: With `batched`, the number of rows in each batch. None makes one batch of all.
            drop_last_batch: Whether to leave out a last batch that is not full.
            remove_columns: Columns to leave out of the result, unless `function` returns them.
            keep_in_memory: Whether to hold the rows in memory, and not in a mapped file.
            cache_file_name: A file to write the result to.
            features: The types of the result's columns. By default they are inferred.
            fn_kwargs: Further keyword arguments for `function`.
            num_proc: The number of processes to fork for the work. By default it runs in this one.
            desc: The title of the progress bar.
            try_original_type: Whether a column that `function` replaces keeps its type, if the new values fit it.
            on_mixed_types: With "use_json", values that differ in type or in their keys become `Json`.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        check_columns(removed := names(remove_columns or ()), self._views)
        calling = (with_indices, with_rank, input_columns, batched, batch_size, fn_kwargs)
        calls = Calls.checked(
            self._views, self._count, self._format, function or (lambda *given: {}), *calling, desc or "Map"
        )
        wanted = None if features is None else Features(features)
        on_mixed_types = on_mixed_types or _mapping.default_mixing(self._views)
        job = _mapping.Job(
            removed, wanted, try_original_type, drop_last_batch, keep_in_memory or not self.cache_files, on_mixed_types
        )
        result = self._derived(*job.run(calls, num_proc))
        if wanted is not None and (self._count or set(wanted) == set(result._views)):
            result = result.cast(wanted)
        return result if cache_file_name is None else result.flatten_indices(cache_file_name=cache_file_name)

    def filter(
        self,
        function: Callable[..., Any] | None = None,
        with_indices: bool = False,
        with_rank: bool = False,
        input_columns: Names | None = None,
        batched: bool = False,
        batch_size: int | None = 1000,
        *,
        fn_kwargs: Mapping[str, Any] | None = None,
        num_proc: int | None = None,
        desc: str | None = None,
        **ignored: object,
    ) -> Self:
        """Returns the rows for which a function is true, without copying them.

        Args:
            function: It gets a row and returns a bool; with `batched`, it returns a bool for each row.
            with_indices: Whether `function` also gets the index of the row, or those of the batch.
            with_rank: Whether `function` also gets the number of the process that runs it.
            input_columns: Columns to pass to `function` as positional arguments, in place of a dict.
            batched: Whether `function` gets a batch, as a dict of lists, in place of a row.
            batch_size: With `batched`, the number of rows in each batch. None makes one batch of all.
            fn_kwargs: Further keyword arguments for `function`.
            num_proc: The number of processes to fork for the work. By default it runs in this one.
            desc: The title of the progress bar.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        if function is None:
            return copy.copy(self)
        calling = (with_indices, with_rank, input_columns, batched, batch_size, fn_kwargs)
        calls = Calls.checked(self._views, self._count, self._format, function, *calling, desc or "Filter")
        return self.select(_mapping.kept_rows(calls, num_proc))


def _features(features: Mapping[str, Feature] | None, info: DatasetInfo | None) -> Features | None:
    wanted = [Features(each) for each in (features, info and info.features) if each is not None]
    if wanted[1:] and wanted[0] != wanted[1]:
        raise ArgumentError("features and info.features differ; give one of them")
    return wanted[0] if wanted else None
