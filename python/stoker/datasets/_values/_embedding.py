"""Putting the files that a column of `Image`, `Audio` or their kin names into the column itself."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stoker._support.output import naming
from stoker.datasets._schema._types import LISTS, MEDIA, Feature, Undecoded
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._table import View
from stoker.errors import FileError

if TYPE_CHECKING:
    import pyarrow as pa

_URL = re.compile(r"[A-Za-z][\w+.:-]+://")


def _is_media(feature: Feature) -> bool:
    is_named = isinstance(feature, Undecoded) and feature.description.get("_type") in MEDIA
    return is_named and isinstance(feature.storage, dict) and feature.storage.keys() >= {"bytes", "path"}


def has_media(feature: Feature) -> bool:
    if isinstance(feature, dict):
        return any(map(has_media, feature.values()))
    return has_media(feature.feature) if isinstance(feature, LISTS) else _is_media(feature)


def names_files(view: View) -> bool:
    """Whether any stored row has a path without bytes. It reads none of the bytes."""
    feature, every_row = view.stored.feature, range(view.stored.table.num_rows)
    if not has_media(feature):
        return False
    column = _arrow.export({"": View(view.stored, every_row)}, _arrow.schema({"": feature}))[0]
    return any(_names_files(chunk, feature) for chunk in column.chunks)


def _names_files(array: "pa.Array", feature: Feature) -> bool:
    if not has_media(feature):
        return False
    if isinstance(feature, LISTS):
        return _names_files(array.flatten(), feature.feature)
    members = {field.name: values for field, values in zip(array.type, array.flatten(), strict=True)}
    if isinstance(feature, dict):
        return any(_names_files(members[name], member) for name, member in feature.items())
    has_bytes, has_path = (members[name].is_valid().to_numpy(zero_copy_only=False) for name in ("bytes", "path"))
    return bool((has_path & ~has_bytes).any())


def embedded(value: Any, feature: Feature) -> Any:
    """`value` with the bytes of each local file that it names, and of that file's path only the last part."""
    if isinstance(feature, LISTS) and isinstance(value, list | tuple):
        return [embedded(item, feature.feature) for item in value]
    if not isinstance(value, Mapping):
        return value
    if isinstance(feature, dict):
        return {name: embedded(member, feature.get(name)) for name, member in value.items()}
    path = value.get("path") if _is_media(feature) and value.get("bytes") is None else None
    if not isinstance(path, str) or _URL.match(path):
        return value
    # Opening a pipe would wait for ever.
    if os.path.exists(path) and not os.path.isfile(path):
        raise FileError(f"{path}: it is not a regular file")
    with naming(path):
        return {**value, "bytes": Path(path).read_bytes(), "path": os.path.basename(path)}
