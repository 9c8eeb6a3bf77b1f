"""Folders of pictures or clips, labelled by their subfolders or by a file of metadata."""

import dataclasses
import os
import posixpath
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from stoker.datasets._loading.builder import Builder, Splits, Target
from stoker.datasets._loading.columnar import Parquet
from stoker.datasets._loading.csv import Csv
from stoker.datasets._loading.json import JsonFiles
from stoker.datasets._operations import _joining
from stoker.datasets._operations._rewriting import Views
from stoker.datasets._reading._reader import Format, Reader
from stoker.datasets._schema._coded import Audio, Image, Media
from stoker.datasets._schema._types import LISTS, ClassLabel, Feature, List
from stoker.datasets._storage._table import select
from stoker.datasets.arrow_writer import in_memory
from stoker.errors import DataError

_NAMING = ("file_name", "file_names")


@dataclasses.dataclass(frozen=True)
class Folder(Builder):
    """The rows hold paths, and so stay in memory."""

    parses = False
    column: ClassVar[str]
    feature: ClassVar[type[Media]]

    drop_labels: bool | None = None
    drop_metadata: bool | None = None
    metadata_filenames: Sequence[str] = ("metadata.csv", "metadata.jsonl", "metadata.parquet")

    def is_metadata(self, path: str) -> bool:
        return os.path.basename(path) in self.metadata_filenames

    def read(self, splits: Splits, target: Target) -> dict[str, Views]:
        lists = {split: [path for path in paths if self.is_metadata(path)] for split, paths in splits.items()}
        files = {split: [path for path in paths if not self.is_metadata(path)] for split, paths in splits.items()}
        if any(lists.values()) and not self.drop_metadata:
            return {split: self._listed(split, lists, files[split]) for split in splits}
        folders = {os.path.dirname(path) for paths in files.values() for path in paths}
        labels = sorted(set(map(os.path.basename, folders)))
        are_classes = len(labels) > 1 and len({folder.count(os.sep) for folder in folders}) == 1
        has_labels = are_classes and not any(lists.values()) if self.drop_labels is None else not self.drop_labels
        features: dict[str, Feature] = {self.column: self.feature()}
        if has_labels:
            features["label"] = (target.features or {}).get("label") or ClassLabel(names=labels)
        found = {}
        for split, paths in files.items():
            columns = {self.column: paths, "label": [os.path.basename(os.path.dirname(path)) for path in paths]}
            found[split] = in_memory({name: columns[name] for name in features}, features).views(features)
        return found

    def _listed(self, split: str, lists: Splits, files: list[str]) -> Views:
        if not lists[split]:
            raise DataError(
                f"the split {split!r} has no file of metadata, as others do; add one, or pass drop_metadata=True"
            )
        parts = []
        for path in lists[split]:
            is_shared = sum(path in paths for paths in lists.values()) > 1
            parts.append(self._rows_of(path, set(files) if is_shared else None))
        return _joining.end_to_end(parts, _joining.common_features(parts, widen=True))

    def _rows_of(self, path: str, only: set[str] | None) -> Views:
        """With `only`, those rows whose first file is among these."""
        one = {"": [path]}
        if path.endswith(".csv"):
            views = Csv().read(one, Target(), _NAMING)[""]
        else:
            views = (Parquet() if path.endswith(".parquet") else JsonFiles()).read(one, Target())[""]
        naming = [name for name in views if name in _NAMING or name.endswith(tuple(f"_{end}" for end in _NAMING))]
        if not naming:
            raise DataError(f'{path}: it needs a column "file_name", and has {list(views)}')
        rows, kept = {}, None
        for name, view in views.items():
            if name not in naming:
                rows[name] = view
                continue
            is_list = isinstance(view.stored.feature, LISTS)
            paths = [
                _resolved(value, path, row)
                for row, value in enumerate(Reader({name: view}, Format()).column(name, slice(None)))
            ]
            column = name.rpartition("_file_name")[0] or self.column + "s" * is_list
            features = {column: List(self.feature()) if is_list else self.feature()}
            rows |= in_memory({column: paths}, features).views(features)
            if only is not None and kept is None:
                kept = np.flatnonzero(
                    [(each[0] if isinstance(each, list) and each else each or None) in only for each in paths]
                )
        return rows if kept is None else select(rows, kept)


def _resolved(name: object, metadata: str, row: int) -> object:
    """A file's path, from its name in `metadata`."""
    if name is None or isinstance(name, list):
        return name and [_resolved(each, metadata, row) for each in name]
    relative = posixpath.normpath(str(name).replace("\\", "/"))
    if os.path.isabs(relative) or ":/" in relative or relative.split("/")[0] == "..":
        raise DataError(f"{metadata}: row {row}: {name!r} must be a path below the folder of this file")
    return os.path.join(os.path.dirname(metadata), relative)


@dataclasses.dataclass(frozen=True)
class ImageFolder(Folder):
    name, column, feature = "imagefolder", "image", Image
    suffixes = (
        *("jpg", "jpeg", "jpe", "jfif", "png", "apng", "webp", "bmp", "dib", "gif", "tif", "tiff", "avif", "ico"),
        *("jp2", "j2k", "jpx", "pbm", "pgm", "ppm", "pnm", "pcx", "tga", "psd", "dds", "sgi", "ras", "fits"),
    )


@dataclasses.dataclass(frozen=True)
class AudioFolder(Folder):
    name, column, feature = "audiofolder", "audio", Audio
    # Those that the core cannot decode are listed too, so that they give an error and are not left out in silence.
    suffixes = (
        *("wav", "flac", "mp3", "ogg", "oga", "opus", "m4a", "mp4", "aif", "aiff", "aifc", "sph", "nist", "rf64"),
        *("aac", "au", "caf", "w64", "webm", "wma", "mkv"),
    )
