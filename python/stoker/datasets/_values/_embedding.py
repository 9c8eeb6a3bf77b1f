"""Putting the files that a column of `Image`, `Audio` or their kin names into the column itself."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from stoker.datasets._codecs.files import content_of, is_address
from stoker.datasets._schema._types import LISTS, MEDIA, Coded, Feature, leaves
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._table import View

if TYPE_CHECKING:
    import pyarrow as pa


def _is_media(feature: Feature) -> bool:
    is_named = isinstance(feature, Coded) and feature.described().get("_type") in MEDIA
    return is_named and isinstance(feature.storage, dict) and feature.storage.keys() >= {"bytes", "path"}


def has_media(feature: Feature) -> bool:
    return any(map(_is_media, leaves(feature)))


def names_files(view: View) -> bool:
    """Whether any stored row has a path without bytes. It reads none of the bytes."""
    feature, every_row = view.stored.feature, range(view.stored.num_rows)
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
    if not isinstance(path, str) or is_address(path):
        return value
    return {**value, "bytes": content_of({"bytes": None, "path": path}), "path": os.path.basename(path)}
