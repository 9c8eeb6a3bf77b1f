"""`load_dataset`, for files on a local disk."""

import enum
import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker.datasets._loading import finding, loading, repository, slices
from stoker.datasets._loading.builder import Builder, Splits
from stoker.datasets._loading.finding import DataFiles
from stoker.datasets._options import ignore, local_folder
from stoker.datasets._saving import _folder
from stoker.datasets._schema._types import Feature
from stoker.datasets._storage._table import row_count
from stoker.datasets.arrow_dataset import Dataset
from stoker.datasets.combine import concatenate_datasets
from stoker.datasets.dataset_dict import DatasetDict
from stoker.datasets.info import DatasetInfo
from stoker.errors import ArgumentError, NotFoundError

__all__ = ["DownloadMode", "load_dataset"]


class DownloadMode(enum.StrEnum):
    REUSE_DATASET_IF_EXISTS = "reuse_dataset_if_exists"
    REUSE_CACHE_IF_EXISTS = "reuse_cache_if_exists"
    FORCE_REDOWNLOAD = "force_redownload"


def load_dataset(
    path: StrPath,
    name: str | None = None,
    data_dir: StrPath | None = None,
    data_files: DataFiles | None = None,
    split: str | Sequence[str] | Mapping[str, str] | None = None,
    cache_dir: StrPath | None = None,
    features: Mapping[str, Feature] | None = None,
    *,
    download_mode: str | None = None,
    keep_in_memory: bool | None = None,
    **options: object,
) -> Any:
    """Reads files into a `DatasetDict`, or with `split` into a `Dataset`.

    Args:
        path: The format: "csv", "json", "parquet", "arrow", "text", "imagefolder" or "audiofolder". Or else a folder,
            whose files then show the format.
        name: One of the configurations that the folder's README.md lists.
        data_dir: The folder of the files. Without `data_files`, the names of its folders or files show the splits.
        data_files: A file, a pattern or a list of them, which are the split "train"; or a dict of those by split.
        split: Such as "train", "train[:100]" or "train[:80%]+test". A list of them gives a list, and a dict a dict.
        cache_dir: Where the rows of large files are kept for the next call, in place of stoker's cache folder.
        features: What to convert the columns to. Without them, the types are inferred from all rows.
        download_mode: With "force_redownload" or "reuse_cache_if_exists", the files are parsed anew.
        keep_in_memory: Holds the rows in memory, and not in a mapped file.
        **options: Those of the format, such as `sep` for CSV. One that stoker cannot honour is refused.
    """
    if download_mode not in (None, *DownloadMode):
        raise ArgumentError(f"download_mode must be one of {', '.join(DownloadMode)}, not {download_mode!r}")
    general = (
        "num_proc",
        "streaming",
        "storage_options",
        "download_config",
        "revision",
        "save_infos",
        "writer_batch_size",
    )
    ignore({option: options.pop(option) for option in general if option in options})
    # These concern the Hub, and `datasets` itself makes no use of them for local files.
    for option in ("token", "trust_remote_code", "verification_mode"):
        options.pop(option, None)
    builder, splits = _found(checks.path(path, "path"), name, data_dir, data_files, options)
    is_fresh = download_mode not in (None, DownloadMode.REUSE_DATASET_IF_EXISTS)
    found = loading.load(builder, splits, features, cache_dir, keep_in_memory, is_fresh)
    sizes = {
        each: {
            "name": each,
            "num_examples": row_count(views),
            "num_bytes": sum(view.stored.native.nbytes() for view in views.values()),
        }
        for each, views in found.items()
    }
    info = DatasetInfo(
        builder_name=builder.name, dataset_name=os.path.basename(path), config_name=name or "default", splits=sizes
    )
    loaded = DatasetDict((each, Dataset._of(views, info, each)) for each, views in found.items())
    if split is None or isinstance(split, str):
        return loaded if split is None else _part(loaded, split)
    if isinstance(split, Mapping):
        return DatasetDict((name, _part(loaded, each)) for name, each in split.items())
    return [_part(loaded, each) for each in split]


def _found(
    path: str, name: str | None, data_dir: StrPath | None, data_files: DataFiles | None, options: dict[str, object]
) -> tuple[Builder, Splits]:
    kind, root = loading.BUILDERS.get(path), os.getcwd()
    if kind is not None and data_dir is None and data_files is None:
        raise ArgumentError(f'load_dataset("{path}") needs data_files or data_dir')
    if kind is None:
        root = _repository(path)
        if data_files is None and data_dir is None:
            data_files, data_dir, stated = repository.configuration(root, name)
            options = stated | options
    folder = os.path.normpath(os.path.join(root, local_folder(data_dir or ".", "data_dir")))
    if not os.path.isdir(folder):
        raise NotFoundError(f"{folder}: no such folder")
    if data_files is not None:
        kind = kind or repository.format_of(itertools.chain(*finding.named(data_files, folder, None).values()), folder)
        builder = kind.with_options(options)
        return builder, finding.named(data_files, folder, builder)
    paths = finding.below(folder)
    builder = (kind or repository.format_of(paths, folder)).with_options(options)
    kept = (
        finding.of_format(paths, builder, folder) if kind is None else finding.of_named_format(paths, builder, folder)
    )
    return builder, finding.by_name(kept, folder, builder)


def _repository(path: str) -> str:
    folder = os.path.abspath(path)
    if os.path.isfile(folder):
        kind = repository.format_of([folder], path).name
        raise ArgumentError(f'{path}: it is a file; use load_dataset("{kind}", data_files={path!r})')
    if not os.path.isdir(folder):
        raise NotFoundError(
            f"{path!r} is neither a folder nor one of the formats {', '.join(loading.BUILDERS)}. stoker downloads "
            "nothing: load a data set of the Hub with Hugging Face's `datasets`, and hand it over without a copy: "
            f"stoker.datasets.from_hugging_face(datasets.load_dataset({path!r}))"
        )
    if any(os.path.exists(os.path.join(folder, name)) for name in (_folder.STATE, _folder.SPLITS)):
        raise ArgumentError(f"{path}: it was written by save_to_disk; use load_from_disk")
    return folder


def _part(splits: DatasetDict, split: str) -> Dataset:
    parts = [splits[name].select(rows) for name, rows in slices.parts_of(str(split), splits.num_rows)]
    return concatenate_datasets(parts, split=str(split))
