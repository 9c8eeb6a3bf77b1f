"""Data sets by the name of their split."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

from stoker._support.checks import StrPath
from stoker.datasets._loading import finding, loading
from stoker.datasets._loading.finding import DataFiles
from stoker.datasets._options import ignore, local_folder
from stoker.datasets._saving import _commit, _folder
from stoker.datasets._schema._types import Feature
from stoker.datasets.arrow_dataset import Dataset
from stoker.errors import ArgumentError, ArgumentTypeError, NotFoundError


def _of_each(name: str) -> Any:
    return property(lambda self: {split: getattr(dataset, name) for split, dataset in self._splits().items()})


def _on_each(name: str, changes_in_place: bool = False) -> Callable[..., Any]:
    def method(self: "DatasetDict", *args: Any, **kwargs: Any) -> Any:
        results = {split: getattr(dataset, name)(*args, **kwargs) for split, dataset in self._splits().items()}
        return None if changes_in_place else type(self)(results)

    method.__name__, method.__doc__ = name, f"`Dataset.{name}` of each split."
    return method


def _from_files(format: str) -> "classmethod[DatasetDict, ..., DatasetDict]":
    def from_files(
        cls: type["DatasetDict"],
        path_or_paths: DataFiles,
        features: Mapping[str, Feature] | None = None,
        cache_dir: StrPath | None = None,
        keep_in_memory: bool = False,
        **options: object,
    ) -> "DatasetDict":
        builder = loading.BUILDERS[format].with_options(options)
        found = loading.load(
            builder, finding.named(path_or_paths, os.getcwd(), builder), features, cache_dir, keep_in_memory
        )
        return cls((split, Dataset._of(views, None, split)) for split, views in found.items())

    from_files.__name__ = f"from_{format}"
    from_files.__doc__ = f'Reads the files of each split, as `load_dataset("{format}")` does.'
    return classmethod(from_files)


class DatasetDict(dict[str, Dataset]):
    """A dict of data sets by the name of their split, whose methods work on each of them.

    Besides the methods below, it has `Dataset`'s methods for formats, columns, casting, sorting and filtering, with the
    same arguments. `from_csv`, `from_json`, `from_parquet` and `from_text` read the files of each split.
    """

    cache_files = _of_each("cache_files")
    column_names = _of_each("column_names")
    data = _of_each("data")
    num_columns = _of_each("num_columns")
    num_rows = _of_each("num_rows")
    shape = _of_each("shape")

    reset_format = _on_each("reset_format", changes_in_place=True)
    set_format = _on_each("set_format", changes_in_place=True)
    set_transform = _on_each("set_transform", changes_in_place=True)

    align_labels_with_mapping = _on_each("align_labels_with_mapping")
    cast = _on_each("cast")
    cast_column = _on_each("cast_column")
    class_encode_column = _on_each("class_encode_column")
    filter = _on_each("filter")
    flatten_indices = _on_each("flatten_indices")
    remove_columns = _on_each("remove_columns")
    rename_column = _on_each("rename_column")
    rename_columns = _on_each("rename_columns")
    select_columns = _on_each("select_columns")
    sort = _on_each("sort")
    with_format = _on_each("with_format")
    with_transform = _on_each("with_transform")

    def _splits(self) -> Self:
        for split, dataset in self.items():
            if not isinstance(dataset, Dataset):
                raise ArgumentTypeError(f"the split {split!r} must be a Dataset, not {type(dataset).__name__}")
        return self

    from_csv, from_json = _from_files("csv"), _from_files("json")
    from_parquet, from_text = _from_files("parquet"), _from_files("text")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing needs closing."""

    @contextlib.contextmanager
    def formatted_as(self, *args: Any, **kwargs: Any) -> Iterator[None]:
        """Changes the format of every split for the length of a `with` block.

        Args:
            *args: The positional arguments of `Dataset.set_format`.
            **kwargs: Its keyword arguments.
        """
        with contextlib.ExitStack() as stack:
            for dataset in self._splits().values():
                stack.enter_context(dataset.formatted_as(*args, **kwargs))
            yield

    def flatten(self, max_depth: int = 16) -> Self:
        """Applies `Dataset.flatten` to each split.

        Args:
            max_depth: The number of levels of nested dicts to flatten.
        """
        return type(self)((split, dataset.flatten(max_depth=max_depth)) for split, dataset in self._splits().items())

    def __missing__(self, split: Any) -> Dataset:
        raise KeyError(f"there is no split {split!r}; there are {list(self)}")

    def __repr__(self) -> str:
        splits = "\n".join(f"{split}: {dataset!r}" for split, dataset in self.items())
        return "DatasetDict({\n" + "".join(f"    {line}\n" for line in splits.splitlines()) + "})"

    def cleanup_cache_files(self) -> dict[str, int]:
        """Removes nothing, and returns 0 for each split."""
        return {split: dataset.cleanup_cache_files() for split, dataset in self._splits().items()}

    def unique(self, column: str) -> dict[str, list[Any]]:
        """Returns the distinct values of a column, for each split.

        Args:
            column: The name of the column.
        """
        return {split: dataset.unique(column) for split, dataset in self._splits().items()}

    def map(
        self,
        function: Callable[..., Any] | None = None,
        with_indices: bool = False,
        with_rank: bool = False,
        with_split: bool = False,
        *,
        cache_file_names: Mapping[str, StrPath | None] | None = None,
        **options: Any,
    ) -> Self:
        """Applies `Dataset.map` to each split.

        Args:
            function: It gets a row, and returns a dict of new values.
            with_indices: Whether `function` also gets the index of the row, or those of the batch.
            with_rank: Whether `function` also gets the number of the process that runs it.
            with_split: Whether `function` also gets the name of the split, after its other arguments.
            cache_file_names: For each split, a file to write the result to.
            **options: The other keyword arguments of `Dataset.map`.
        """

        def bound(split: str) -> Any:
            return (lambda *args, **kwargs: function(*args, split, **kwargs)) if with_split and function else function

        files = cache_file_names or {}
        return type(self)(
            (split, dataset.map(bound(split), with_indices, with_rank, cache_file_name=files.get(split), **options))
            for split, dataset in self._splits().items()
        )

    def shuffle(self, seeds: Any = None, seed: int | None = None, generators: Any = None, **ignored: Any) -> Self:
        """Shuffles the rows of each split.

        Args:
            seeds: One seed for all splits, or a dict with one for each.
            seed: One seed for all splits, in place of `seeds`.
            generators: A dict with a NumPy generator for each split.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        if seed is not None and seeds is not None:
            raise ArgumentError("give seed or seeds, not both")
        seeds = seeds if isinstance(seeds, Mapping) else dict.fromkeys(self, seed if seeds is None else seeds)
        return type(self)(
            (split, dataset.shuffle(seeds[split], generators and generators[split], **ignored))
            for split, dataset in self._splits().items()
        )

    def save_to_disk(
        self,
        dataset_dict_path: StrPath,
        max_shard_size: str | int | None = None,
        num_shards: Mapping[str, int] | None = None,
        **ignored: Any,
    ) -> None:
        """Saves each split in a subfolder of its name.

        Splits of the same names are replaced all at once, and only when each new one is whole. Other files stay.

        Args:
            dataset_dict_path: The folder to write.
            max_shard_size: The most that a shard may hold, in bytes or as text such as "500MB".
            num_shards: The number of shards for each split, in place of `max_shard_size`.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        ignore(ignored)
        if num_shards is not None and not isinstance(num_shards, Mapping):
            raise ArgumentTypeError(f"num_shards must be a dict by split, not {num_shards!r}")
        for split in self._splits():
            if not _folder.is_name(split):
                raise ArgumentError(f"the split {split!r} cannot be the name of a folder")
        _folder.refuse_pack(folder := local_folder(dataset_dict_path, "dataset_dict_path"))
        splits = {split: dataset._with_files_embedded() for split, dataset in self.items()}
        with _commit.saving(folder) as draft:
            for split, dataset in splits.items():
                (draft / split).mkdir()
                dataset._save_into(draft / split, max_shard_size, (num_shards or {}).get(split))
            _commit.one_version(folder, lambda: _folder.save_splits(draft, list(splits), folder))

    @classmethod
    def load_from_disk(cls, dataset_dict_path: StrPath, keep_in_memory: bool | None = None, **ignored: Any) -> Self:
        """Opens the splits that `DatasetDict.save_to_disk` of either library has written.

        Args:
            dataset_dict_path: The folder of the splits.
            keep_in_memory: Whether to hold the rows in memory, and not in a mapped file.
            **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
        """
        folder = local_folder(dataset_dict_path, "dataset_dict_path")

        def read() -> dict[str, Dataset]:
            if (folder / _folder.STATE).exists() and not (folder / _folder.SPLITS).exists():
                raise NotFoundError(f"{folder}: it holds one Dataset; use load_from_disk")
            splits = _folder.split_names(folder)
            return {split: Dataset.load_from_disk(folder / split, keep_in_memory, **ignored) for split in splits}

        return cls(_commit.one_version(folder, read))


Dataset._dict_type = DatasetDict


def load_from_disk(dataset_path: StrPath, keep_in_memory: bool | None = None, **ignored: object) -> Any:
    """Opens the `Dataset` or `DatasetDict` that `save_to_disk` wrote to a folder last.

    Args:
        dataset_path: The folder.
        keep_in_memory: Whether to hold the rows in memory, and not in a mapped file.
        **ignored: Arguments of `datasets` about its caches or its division of work, which have no effect.
    """
    folder = local_folder(dataset_path, "dataset_path")

    def read() -> Dataset | DatasetDict:
        kind = DatasetDict if _folder.holds_splits(folder) else Dataset
        return kind.load_from_disk(folder, keep_in_memory, **ignored)

    return _commit.one_version(folder, read)
