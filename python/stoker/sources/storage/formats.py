"""Telling tables and archives by their names, which needs no library."""

import os
import re
from collections.abc import Sequence

from stoker import _native
from stoker.sources.storage.files import suffix_of

SHEETS = ("csv", "jsonl")
SPLIT_WORD = re.compile(r"(?<![a-z])(train(?:ing)?|val(?:id(?:ation)?)?|dev|test(?:ing)?)(?![a-z])", re.IGNORECASE)
_FORMATS = {
    **{name: name for name in ("parquet", "arrow", "tar", "zip", *SHEETS)},
    **{"pq": "parquet", "feather": "arrow", "ipc": "arrow", "tsv": "csv", "ndjson": "jsonl", "json": "jsonl"},
}
#: These are told to be archives, so that the refusal of their compression can say what to do.
_COMPRESSED_TAR = re.compile(r"\.(tgz|tar\.(gz|bz2|xz|zst))$", re.IGNORECASE)
_MEDIA = frozenset([*_native.IMAGE_SUFFIXES, *_native.AUDIO_SUFFIXES])
#: Beside more loose images or clips than this, an archive is only what they came in.
_STRAY_MEDIA = 3
_DEPTH = 3
#: Among more folders than this, a "bullet train" and a "test tube" are classes.
_MOST_SPLITS = 4


def seem_splits(folders: Sequence[str]) -> bool:
    """Whether one has the name of a training split and one that of another, as `seg_train` and `seg_test` do."""
    are_training = {word.lower().startswith("train") for name in folders for word in SPLIT_WORD.findall(name)}
    return len(are_training) == 2 and len(folders) <= _MOST_SPLITS


def is_table_format(format: str | None) -> bool:
    return format is not None and format.lower() in _FORMATS


def _is_gzipped_sheet(name: str) -> bool:
    return suffix_of(name) == "gz" and _FORMATS.get(suffix_of(name[:-3])) in SHEETS


def format_of(name: str, given: str | None) -> str | None:
    if _is_gzipped_sheet(name):
        name = name[:-3]
    return _FORMATS.get((given or "").lower()) or (
        "tar" if _COMPRESSED_TAR.search(name) else _FORMATS.get(suffix_of(name))
    )


def is_saved_data_set(folder: str) -> bool:
    """Whether `save_to_disk` has written it."""
    names = ["dataset_dict.json"], ["state.json", "dataset_info.json"]
    return any(all(os.path.isfile(os.path.join(folder, name)) for name in needed) for needed in names)


def tables_in(folder: str) -> list[str]:
    """The paths of those files near the top of a folder that are the data set."""
    names = []
    for parent, folders, files in os.walk(folder):
        inner = os.path.relpath(parent, folder).replace(os.sep, "/")
        folders[:] = [name for name in folders if not _native.has_litter(name) and inner.count("/") + 2 <= _DEPTH]
        names += [name if inner == "." else f"{inner}/{name}" for name in files if not _native.has_litter(name)]
    return [os.path.join(folder, name) for name in tables_among(names)]


def tables_among(names: Sequence[str]) -> list[str]:
    """`names` start at the folder that was scanned."""
    by_format: dict[str | None, list[str]] = {}
    for name in sorted(names):
        # A gzipped sheet is read only by its name, since it often lies beside what was unpacked from it.
        is_aside = suffix_of(name) == "json" or _is_gzipped_sheet(name)
        is_aside = is_aside or "submission" in name.lower() or name.count("/") > _DEPTH
        by_format.setdefault(None if is_aside else format_of(name, None), []).append(name)
    has_loose_media = sum(suffix_of(name) in _MEDIA for name in by_format.get(None, ())) > _STRAY_MEDIA
    order = [*SHEETS, "parquet"] if has_loose_media else ["parquet", "arrow", "tar", *SHEETS, "zip"]
    found = next((by_format[format] for format in order if format in by_format), [])
    # Hugging Face's folders of images and clips have their labels under this name.
    return [name for name in found if name.rpartition("/")[2].startswith("metadata.")] or found
