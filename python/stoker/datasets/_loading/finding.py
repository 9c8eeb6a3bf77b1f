"""Which files make up each split."""

import functools
import glob
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker.datasets._codecs.files import is_address
from stoker.datasets._loading.builder import Builder, Splits
from stoker.datasets._loading.folders import Folder
from stoker.datasets._loading.lines import COMPRESSIONS
from stoker.datasets._loading.text import Text
from stoker.errors import ArgumentError, DataWarning, FileError, NotFoundError, UnsupportedError

DataFiles: TypeAlias = StrPath | Sequence[StrPath] | Mapping[str, StrPath | Sequence[StrPath]]

_KEYWORDS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "dev", "val"),
    "test": ("test", "testing", "eval", "evaluation"),
}
_SPLIT_OF = {keyword: split for split, keywords in _KEYWORDS.items() for keyword in keywords}
_BETWEEN_WORDS = re.compile(r"[-._ 0-9]+")
#: As `push_to_hub` names its files.
_SHARD = re.compile(r"data/(\w+(?:\.\w+)*)-\d{5}-of-\d{5}[^/]*")
_NO_DATA = ("README.md", "config.json", "dataset_info.json", "dataset_infos.json", "dataset_dict.json")


def suffix_of(path: str) -> str:
    """In lower case, and without that of a compression."""
    *_, last, final = ["", "", *os.path.basename(path).lower().split(".")[1:]]
    return last if final in COMPRESSIONS else final


def below(folder: str, pattern: str = "**") -> list[str]:
    """The files that match, in order. Hidden ones, and folders such as `__MACOSX`, count only where they are named."""
    paths = glob.glob(
        pattern.removesuffix("**/*") + "**" if pattern.endswith("**/*") else pattern, root_dir=folder, recursive=True
    )
    return sorted(
        path
        for found in paths
        if not any(part.startswith("__") and part not in pattern for part in found.split(os.sep)[:-1])
        and os.path.basename(found) not in _NO_DATA
        and os.path.isfile(path := os.path.normpath(os.path.join(folder, found)))
    )


def named(data_files: DataFiles, folder: str, builder: Builder | None) -> Splits:
    """Each entry is a file, a folder or a pattern, relative to `folder`."""
    by_split = data_files if isinstance(data_files, Mapping) else {"train": data_files}
    splits = {}
    for split, entries in by_split.items():
        listed = entries if isinstance(entries, Iterable) and not isinstance(entries, str) else [entries]
        splits[str(split)] = [
            path for entry in listed for path in _matching(checks.path(entry, "data_files"), folder, builder)
        ]
        if not splits[str(split)]:
            raise ArgumentError(f"data_files names no file for the split {split!r}")
    if not splits:
        raise ArgumentError("data_files is empty")
    return splits


def _matching(entry: str, folder: str, builder: Builder | None) -> list[str]:
    if is_address(entry):
        raise ArgumentError(f"{entry}: data_files must be on a local disk; download it first")
    path = os.path.normpath(os.path.join(folder, entry))
    if path.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz")):
        raise UnsupportedError(f"{path}: it is an archive; unpack it, and name its folder as data_dir")
    if os.path.isfile(path):
        return [path]
    if os.path.isdir(path):
        return of_format(below(path), builder, path)
    if os.path.exists(path):
        raise FileError(f"{path}: it is not a regular file")
    # In `datasets`, "**.csv" reaches into folders too.
    if not (paths := below(folder, re.sub(r"\*\*(?=[^/])", "**/*", entry))):
        raise NotFoundError(f"{path}: {'no file matches this' if glob.has_magic(entry) else 'no such file'}")
    return of_format(paths, builder, path) if isinstance(builder, Folder) else paths


def of_format(paths: list[str], builder: Builder | None, where: str) -> list[str]:
    if builder is None:
        return paths
    kept = [path for path in paths if suffix_of(path) in builder.suffixes or _is_metadata(path, builder)]
    if all(_is_metadata(path, builder) for path in kept):
        raise NotFoundError(
            f"{where}: it has no file for {builder.name}, which takes .{', .'.join(builder.suffixes[:6])}"
        )
    return kept


def of_named_format(paths: list[str], builder: Builder, where: str) -> list[str]:
    """Text takes every file, as in `datasets`. Another format takes the files that have its suffixes."""
    if isinstance(builder, Text) and paths:
        return paths
    kept = of_format(paths, builder, where)
    if not isinstance(builder, Folder) and len(kept) < len(paths):
        warnings.warn(
            f"{min(set(paths) - set(kept))}: it is left out, as is all but .{', .'.join(builder.suffixes)}; "
            "name the files in data_files",
            DataWarning,
            stacklevel=4,
        )
    return kept


def _is_metadata(path: str, builder: Builder) -> bool:
    return isinstance(builder, Folder) and builder.is_metadata(path)


def by_name(paths: list[str], folder: str, builder: Builder) -> Splits:
    """The splits that the names of the folders show, or else those of the files. Without any, all is "train"."""
    data = [path for path in paths if not _is_metadata(path, builder)]
    relative = {path: path[len(os.path.join(folder, "")) :].replace(os.sep, "/") for path in paths}
    for rule in (_of_shard, _of_folders, _of_file):
        found = {path: rule(relative[path]) for path in paths}
        left_out = [path for path in data if found[path] is None]
        # A class may be called "train" or "test_tube", and a picture "test_1.jpg".
        if len(left_out) < len(data) and not (isinstance(builder, Folder) and 2 * len(left_out) >= len(data)):
            break
    else:
        return {"train": paths}
    if left_out:
        message = f"{left_out[0]} and {len(left_out) - 1} more are" if left_out[1:] else f"{left_out[0]} is"
        warnings.warn(
            f"{message} in no split, and left out; name the files of each split in data_files",
            DataWarning,
            stacklevel=4,
        )
    present = Counter(found[path] for path in data)
    order = [split for split in _KEYWORDS if split in present] + sorted(
        name for name in present if name and name not in _KEYWORDS
    )
    # Metadata that lies in no split describes them all.
    return {
        split: [path for path in paths if found[path] == split or (found[path] is None and _is_metadata(path, builder))]
        for split in order
    }


def _of_shard(relative: str) -> str | None:
    return found[1] if (found := _SHARD.fullmatch(relative)) else None


def _of_folders(relative: str) -> str | None:
    """The outermost counts, so that no file is in two splits."""
    return next(filter(None, map(_split_in, relative.split("/")[:-1])), None)


def _of_file(relative: str) -> str | None:
    return _split_in(relative.rpartition("/")[2].rpartition(".")[0])


@functools.lru_cache(4096)
def _split_in(name: str) -> str | None:
    """None for a name such as "train_val", too."""
    splits = {_SPLIT_OF[word] for word in _BETWEEN_WORDS.split(name) if word in _SPLIT_OF}
    return splits.pop() if len(splits) == 1 else None
