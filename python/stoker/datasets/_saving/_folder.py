"""The files of a saved data set."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stoker._native import is_pack
from stoker._support.checks import whole_number
from stoker.datasets._operations._splitting import shard
from stoker.datasets._reading._reader import Format
from stoker.datasets._schema._types import read_text
from stoker.datasets._storage._table import Table, View, row_bytes, select
from stoker.datasets.arrow_writer import copy_to, in_memory
from stoker.datasets.info import DatasetInfo
from stoker.errors import ArgumentError, ArgumentTypeError, DataError, FileError, NotFoundError, StateError

STATE, INFO, SPLITS = "state.json", "dataset_info.json", "dataset_dict.json"
VERSION = 1
_NEWER_THAN = "_stoker_newer_than"

_SHARD = re.compile(r"data-\d{5,}-of-(\d{5,})\.arrow")
_UNITS = {
    f"{prefix}{unit}": base ** (1 + power)
    for power, prefix in enumerate("KMGT")
    for unit, base in (("B", 1000), ("IB", 1024))
}


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as cause:
        raise DataError(f"{path}:{cause.lineno}: the JSON is broken: {cause.msg}") from None
    except RecursionError:
        content = None
    if not isinstance(content, dict):
        raise DataError(f"{path}: it must hold a JSON object")
    return content


def write_json(path: Path, content: Mapping[str, object]) -> None:
    try:
        path.write_text(json.dumps(content, indent=2) + "\n")
    except TypeError as cause:
        raise ArgumentTypeError(
            f"{path.name} cannot hold the format or the info: {cause}; try reset_format()"
        ) from None


def is_name(name: object) -> bool:
    """Whether it can only mean an entry of the folder itself."""
    return isinstance(name, str) and name not in ("", ".", "..") and not re.search(r"[/\\\0]", name)


def split_names(folder: Path) -> list[str]:
    names = read_json(folder / SPLITS).get("splits")
    if not isinstance(names, list) or not all(map(is_name, names)):
        raise DataError(f'{folder / SPLITS}: "splits" must list the names of folders beside it')
    return names


def refuse_pack(folder: Path) -> None:
    if is_pack(str(folder)):
        raise FileError(f"{folder}: it holds a pack, which saving would destroy; name another folder")


def replaced_files(folder: Path, new: list[Path]) -> list[Path]:
    """The older copy of what is saved as the files `new`, relative to `folder` and with each state after its shards.

    That is all that a save may remove. It is refused if anything else lies in its way.
    """
    old: list[Path] = []
    for part in dict.fromkeys(file.parent for file in new):
        refuse_pack(folder / part)
        names = [file.name for file in new if file.parent == part]
        is_saved_over = STATE in names and (folder / part / STATE).exists()
        shards = _saved_shards(folder / part) if is_saved_over else []
        for name in dict.fromkeys([*shards, *names]):
            if not os.path.lexists(file := folder / part / name):
                continue
            if ((name == INFO or _SHARD.fullmatch(name)) and not is_saved_over) or file.is_dir():
                raise FileError(f"{file}: it is not part of a saved data set; move it, or name another folder")
            old.append(part / name)
    return old


def _saved_shards(folder: Path) -> list[str]:
    try:
        state = read_json(folder / STATE)
    except DataError:
        # A power cut may empty the state of a first save.
        return list(filter(_SHARD.fullmatch, os.listdir(folder)))
    try:
        names = [file["filename"] for file in state["_data_files"]]
    except (KeyError, TypeError):
        raise FileError(f"{folder / STATE}: it is not a data set's; move it, or name another folder") from None
    return [name for name in names if is_name(name) and name.endswith(".arrow")]


def save_splits(draft: Path, splits: list[str], folder: Path) -> None:
    """A `Dataset` that lies in `folder` stays there, so the list notes that it is the older of the two."""
    older = _fingerprint(folder)
    write_json(draft / SPLITS, {"splits": splits} | ({} if older is None else {_NEWER_THAN: older}))


def holds_splits(folder: Path) -> bool:
    """Whether what was saved there last is a `DatasetDict`."""
    if not ((folder / SPLITS).exists() and (folder / STATE).exists()):
        return (folder / SPLITS).exists()
    return read_json(folder / SPLITS).get(_NEWER_THAN) == _fingerprint(folder)


def _fingerprint(folder: Path) -> str | None:
    """Of the `Dataset` that is saved in `folder`; None without one."""
    try:
        return str(read_json(folder / STATE).get("_fingerprint"))
    except NotFoundError:
        return None
    except DataError:
        return ""


def shard_count(views: Mapping[str, View], count: int, max_shard_size: str | int | None, num_shards: int | None) -> int:
    if num_shards is not None:
        if max_shard_size is not None:
            raise ArgumentError("give max_shard_size or num_shards, not both")
        return whole_number(num_shards, "num_shards", 1, 99_999)
    size = "500MB" if max_shard_size is None else max_shard_size
    if isinstance(size, str):
        if not (parts := re.fullmatch(r"\s*(\d+\.?\d*)\s*([KMGT]I?B)\s*", size.upper())):
            raise ArgumentError(f"max_shard_size must be bytes, or text such as '500MB' or '1GiB', not {size!r}")
        size = int(float(parts[1]) * _UNITS[parts[2]])
    return max(1, min(count, int(row_bytes(views) * count / whole_number(size, "max_shard_size", 1)) + 1))


def state(shards: Mapping[str, int], split: str | None, format: Format) -> dict[str, object]:
    """`shards` has the rows of each file."""
    return {
        "_data_files": [{"filename": name, "num_rows": rows} for name, rows in shards.items()],
        # `datasets` keys its caches by this, so other rows must never have the same.
        "_fingerprint": os.urandom(8).hex(),
        "_format_columns": format.columns,
        "_format_kwargs": format.options,
        "_format_type": format.type,
        "_output_all_columns": format.output_all_columns,
        "_split": None if split is None else str(split),
        "_stoker_version": VERSION,
    }


def save(
    folder: Path, views: dict[str, View], count: int, shards: int, info: DatasetInfo, split: str | None, format: Format
) -> None:
    parts = {f"data-{index:05}-of-{shards:05}.arrow": shard(count, shards, index, True) for index in range(shards)}
    write_json(folder / STATE, state({name: rows.stop - rows.start for name, rows in parts.items()}, split, format))
    write_json(folder / INFO, info.to_dict())
    for name, rows in parts.items():
        copy_to(str(folder / name), select(views, rows), info.features or {})


def load(folder: Path, keep_in_memory: bool) -> tuple[Table, DatasetInfo, str | None, Format]:
    if not (folder / STATE).exists():
        found = "it holds a DatasetDict; use load_from_disk" if (folder / SPLITS).exists() else f"it has no {STATE}"
        raise NotFoundError(f"{folder}: {found if folder.is_dir() else 'no such folder'}")
    state = read_json(folder / STATE)
    if (version := state.get("_stoker_version", VERSION)) != VERSION:
        raise StateError(
            f"{folder}: it is of format version {version}, and this stoker reads {VERSION}; upgrade stoker"
        )
    try:
        info = DatasetInfo.from_dict(read_json(folder / INFO))
    except ArgumentError as error:
        raise DataError(f"{folder / INFO}: {error}") from None
    try:
        files = {file["filename"]: file.get("num_rows") for file in state["_data_files"]}
        if not all(map(is_name, files)):
            raise ValueError("a shard must lie in the folder")
        format = Format.checked(
            state.get("_format_type"),
            state.get("_format_columns"),
            state.get("_output_all_columns", False),
            dict(state.get("_format_kwargs") or {}),
        )
    except (KeyError, TypeError, ValueError, AttributeError) as cause:
        raise DataError(f"{folder / STATE}: it is malformed: {cause!r}") from None
    for name in files:
        if (parts := _SHARD.fullmatch(name)) and int(parts[1]) != len(files):
            raise DataError(f"{folder / STATE}: it lists {len(files)} shards, but {name} is one of {int(parts[1])}")
    if not files:
        return in_memory({}, info.features), info, state.get("_split"), format
    table = Table.open([str(folder / name) for name in files], keep_in_memory)
    for (name, stated), stream in zip(files.items(), table.streams, strict=True):
        if stated not in (None, len(stream)):
            raise DataError(f"{folder / name}: it has {len(stream)} rows, and was saved with {stated}")
    if info.features is not None and (lost := info.features.keys() - {column["name"] for column in table.layouts}):
        raise DataError(f"{folder / next(iter(files))}: it lacks the column {min(lost)!r}, which {INFO} describes")
    return table, info, state.get("_split"), format
