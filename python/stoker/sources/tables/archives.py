"""The members of archives as rows: grouped by key as in WebDataset, or one to a row in folders of classes."""

import io
import json
import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stoker import _native
from stoker._support.problems import Problem
from stoker.errors import DataError
from stoker.sources.assembly import Placement
from stoker.sources.columns import Indices
from stoker.sources.storage.files import common_depth, suffix_of
from stoker.sources.storage.formats import seem_splits
from stoker.sources.tables.members import MEDIA_SUFFIXES, Archives
from stoker.sources.tables.roles import USUAL, folded
from stoker.sources.tables.rows import Media, NoTableError, Rows, flags, whole

#: The key ends at the first dot of a member's own name.
_PARTS = r"(?s)^(?P<key>(?:.*/)?[^./]*)\.?(?P<suffix>[^/]*)$"
_SPLIT_FOLDER = re.compile(r"(train(ing)?|val(id(ation)?)?|test(ing)?)\d*", re.IGNORECASE)
_NO_CLASS = ("images", "imgs", "jpegimages", "annotations", "labels", "masks")
_TABLE_SUFFIXES = ("jsonl", "csv", "tsv", "parquet")
_ANNOTATION_SUFFIXES = (*_TABLE_SUFFIXES, "xml", "json", "yaml", "yml", "tar", "zip")
#: The fields of so many JSON members tell which there are.
_JSON_SAMPLED = 100


class _Table(NamedTuple):
    """All members, with a number for each distinct suffix."""

    names: pa.Array
    shards: Indices
    spans: NDArray[np.uint64]
    contents: pa.Array
    keys: pa.Array
    suffix_numbers: Indices
    suffixes: list[str]


class _Grouping(NamedTuple):
    #: The first member of each row.
    firsts: Indices
    #: The row of each member, or -1.
    rows: Indices
    #: For each column of members, the numbers of their suffixes.
    members: dict[str, list[int]]
    #: The columns that come from the members' folders.
    derived: dict[str, list[str | None]]


def _column_name(suffix: str, is_grouped: bool) -> str:
    """Images of any format are one column, unless the rest of the suffix names another: `mask` for `mask.png`."""
    field, _, last = suffix.rpartition(".")
    if last not in MEDIA_SUFFIXES:
        return last
    return field if field and is_grouped else "image" if last in _native.IMAGE_SUFFIXES else "audio"


class MemberRows(Rows):
    def __init__(self, archives: Archives, *, is_grouped: bool) -> None:
        """Unless they are known to be grouped by key, the members' names tell whether they are."""
        super().__init__(archives.files)
        self.format, self.is_cached = archives.format, archives.is_cached
        self._archives, self._is_grouped = archives, is_grouped

    @cached_property
    def _table(self) -> _Table:
        listed = self._archives.members()
        for file, members in zip(self.files, listed, strict=True):
            if members.links:
                message = (
                    f"{members.links} of its members are links, and are left out; pack it with `tar -h "
                    f"--hard-dereference`"
                )
                self.problems.append(Problem(file.name, None, message, "error"))
        names = pa.concat_arrays([members.names for members in listed])
        parts = pc.extract_regex(names, _PARTS)
        suffixes = parts.field("suffix").dictionary_encode()
        return _Table(
            names,
            np.repeat(np.arange(len(listed)), [len(members.names) for members in listed]),
            np.concatenate([members.spans for members in listed]),
            pa.concat_arrays([members.contents for members in listed]),
            parts.field("key"),
            suffixes.indices.to_numpy().astype(np.int64),
            [os.fsdecode(suffix).lower() for suffix in suffixes.dictionary.to_pylist()],
        )

    @cached_property
    def _grouping(self) -> _Grouping:
        table = self._table
        fields = [suffix.rpartition(".") for suffix in table.suffixes]
        is_media = np.array([last in MEDIA_SUFFIXES for *_, last in fields], bool)[table.suffix_numbers]
        if not is_media.any():
            raise NoTableError(f"{self.files[0].name}: it holds no images or clips")
        is_map = np.array([folded(field) in USUAL["mask"] for field, *_ in fields])[table.suffix_numbers]
        # Two shards may use the same key.
        keys = table.keys.dictionary_encode().indices.to_numpy().astype(np.int64) * len(self.files) + table.shards
        _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
        has_media, has_label = (np.bincount(groups, marks) > 0 for marks in (is_media & ~is_map, ~is_media | is_map))
        if not self._is_grouped and 2 * (has_media & has_label).sum() < has_media.sum():
            return self._in_folders(np.flatnonzero(is_media))
        # A file about the whole archive, such as a README, is no sample.
        is_usual = np.bincount(table.suffix_numbers, has_media[groups]) > 0
        order = np.argsort(firsts)
        order = order[(np.bincount(groups, is_usual[table.suffix_numbers] | is_media) > 0)[order]]
        row_of_group = np.full(len(firsts), -1)
        row_of_group[order] = np.arange(len(order))
        rows, members = row_of_group[groups], self._columns_of_suffixes(is_grouped=True)
        pictured = rows[np.isin(table.suffix_numbers, members.get("image", []))]
        if 2 * np.count_nonzero(np.bincount(pictured)) <= len(pictured):
            # Each sample has two images, so only their formats tell them apart.
            members |= {table.suffixes[number]: [number] for number in members.pop("image", [])}
        return _Grouping(firsts[order], rows, members, {})

    def _columns_of_suffixes(self, *, is_grouped: bool) -> dict[str, list[int]]:
        suffixes, members = self._table.suffixes, dict[str, list[int]]()
        # Names with dots of their own give nearly every member another suffix.
        has_fields = is_grouped and len(suffixes) <= max(len(self._table.names) // 4, 4)
        for number, suffix in enumerate(suffixes):
            if suffix and (is_grouped or suffix.rpartition(".")[2] in MEDIA_SUFFIXES):
                members.setdefault(_column_name(suffix, has_fields), []).append(number)
        return members

    def _in_folders(self, media: Indices) -> _Grouping:
        """The order and the classes are those of the same folders on a disk."""
        names = list(map(os.fsdecode, self._table.names.to_pylist()))
        paths = {member: names[member].split("/") for member in media.tolist()}
        common = common_depth([path[:-1] for path in paths.values()])
        folders = {member: path[common:-1] for member, path in paths.items()}
        derived: dict[str, dict[int, str | None]] = {}
        if all(_SPLIT_FOLDER.fullmatch(own[0]) for own in folders.values() if own) and any(folders.values()):
            derived["split"] = {member: own[0] if own else None for member, own in folders.items()}
            folders = {member: own[1:] for member, own in folders.items()}
        elif common and _SPLIT_FOLDER.fullmatch(only := next(iter(paths.values()))[common - 1]):
            derived["split"] = dict.fromkeys(paths, only)
        classes = {own[0] for own in folders.values() if own}
        if classes and not any(name.lower() in _NO_CLASS for name in classes):
            self._check_classes(sorted(classes), names)
            derived["label"] = {member: own[0] if own else None for member, own in folders.items()}
        elif stranger := self._annotation_among(names):
            raise DataError(
                f"{self.files[0].name}: it has no folder for each class, and its member {stranger!r} may hold labels "
                "that cannot be read where it lies; unpack it, or make a pack with `stoker pack`"
            )
        order = np.array(
            sorted(
                paths,
                key=lambda member: (
                    paths[member][: common + len(derived)],
                    "/".join(paths[member][:-1]),
                    paths[member][-1],
                ),
            )
        )
        rows = np.full(len(names), -1)
        rows[order] = np.arange(len(order))
        columns = {name: [cells[member] for member in order.tolist()] for name, cells in derived.items()}
        return _Grouping(order, rows, self._columns_of_suffixes(is_grouped=False), columns)

    def _check_classes(self, classes: list[str], names: list[str]) -> None:
        """Kaggle's archives have folders such as `train_images` and `test_images`, and their labels in a table."""
        if seem_splits(classes):
            raise DataError(
                f"{self.files[0].name}: its folders {classes} seem to be splits, and not classes; scan the folder or "
                "the table of one split, after unpacking if it is an archive"
            )
        if table := next((name for name in names if suffix_of(name) in _TABLE_SUFFIXES), None):
            self.notes.append(
                f"its folders, such as {classes[0]!r}, are read as classes; if {table!r} holds the labels, unpack the "
                "archive and scan that"
            )

    @staticmethod
    def _annotation_among(names: list[str]) -> str | None:
        suffixes = [name.rpartition(".")[2].lower() for name in names]
        wanted = (*_ANNOTATION_SUFFIXES, *(["txt"] if suffixes.count("txt") > 2 else []))
        return next((name for name, suffix in zip(names, suffixes, strict=True) if suffix in wanted), None)

    @cached_property
    def counts(self) -> list[int]:
        return [len(self._grouping.firsts)]

    @cached_property
    def _json_fields(self) -> list[str]:
        if "json" not in self._grouping.members:
            return []
        sampled = self._table.contents.filter(np.isin(self._table.suffix_numbers, self._grouping.members["json"]))
        records = [_parsed(content) for content in sampled[:_JSON_SAMPLED].to_pylist()]
        fields = dict.fromkeys(key for record in records if isinstance(record, dict) for key in record)
        return [field if field not in self._grouping.members else f"json.{field}" for field in fields]

    @cached_property
    def names(self) -> list[str]:
        whole_members = [name for name in self._grouping.members if name != "json" or not self._json_fields]
        return [*whole_members, *self._json_fields, *self._grouping.derived]

    def aliases(self) -> Mapping[str, str]:
        suffixes = {
            self._table.suffixes[number]: name for name, own in self._grouping.members.items() for number in own
        }
        return suffixes | {f"json.{field}": field for field in self._json_fields} | {"__key__": "__key__"}

    def is_untyped(self, name: str) -> bool:
        return name in self._grouping.members and name not in ("json", "npy")

    def holds_bytes(self, name: str) -> bool:
        numbers = self._grouping.members.get(name, [])
        return any(self._table.suffixes[number].rpartition(".")[2] in MEDIA_SUFFIXES for number in numbers)

    def _members_in(self, name: str) -> pa.Array:
        """For each row its member in this column, or null."""
        rows = self._grouping.rows
        members = np.flatnonzero(np.isin(self._table.suffix_numbers, self._grouping.members[name]) & (rows >= 0))
        self.reject(np.bincount(rows[members], minlength=len(self)) > 1, f"it has several members for {name!r}")
        found = np.full(len(self), -1)
        found[rows[members]] = members
        return pa.array(found, mask=found < 0)

    @cached_property
    def _records(self) -> list[object]:
        contents = self._table.contents.take(self._members_in("json")).to_pylist()
        records = [None if content is None else _parsed(content) for content in contents]
        self.reject(np.array([isinstance(record, Exception) for record in records]), "its .json member is not JSON")
        return [None if isinstance(record, Exception) else record for record in records]

    def column(self, name: str) -> pa.Array:
        if name in self._grouping.derived:
            return pa.array(self._grouping.derived[name], pa.large_string())
        if name == "json":
            return whole(self.array(name, self._records))
        if name in self._json_fields:
            field = name.removeprefix("json.")
            return whole(
                self.array(name, [record.get(field) if isinstance(record, dict) else None for record in self._records])
            )
        contents = (
            self._table.keys.take(self._grouping.firsts)
            if name == "__key__"
            else self._table.contents.take(self._members_in(name))
        )
        if name == "npy":
            return self.array(name, [content and _array_in(content) for content in contents.to_pylist()])
        try:
            texts = contents.cast(pa.large_string())
        except pa.ArrowInvalid:
            texts = pa.array(
                [content and content.decode(errors="replace") for content in contents.to_pylist()], pa.large_string()
            )
            self.reject(flags(pc.match_substring(texts, "\ufffd")), f"its .{name} member is not UTF-8")
        return pc.utf8_trim(texts, " \t\r\n\ufeff")

    def media(self, names: Sequence[str]) -> list[Media]:
        found = []
        for name in names:
            if not self.holds_bytes(name):
                raise DataError(f"{self.files[0].name}: its {name!r} members are no images or clips")
            members = self._members_in(name)
            numbers, ranges = members.fill_null(0).to_numpy(), np.zeros((len(self), 4), np.uint64)
            ranges[:, 0], ranges[:, 1:3] = self._table.shards[numbers], self._table.spans[numbers]
            ranges[flags(members.is_null())] = 0
            found.append(Media(self._table.names.take(members), ranges))
        return found

    def placement(self) -> Placement:
        return self._archives.placement()

    def problem(self, row: int, cause: str) -> Problem:
        first = int(self._grouping.firsts[row])
        name = os.fsdecode(self._table.names[first].as_py())
        return Problem(self.files[self._table.shards[first]].name, None, f"the sample of {name}: {cause}", "error")


def _parsed(content: bytes) -> object:
    """The value, or the error."""
    try:
        return json.loads(content)
    except (ValueError, RecursionError) as error:
        return error


def _array_in(content: bytes) -> object:
    try:
        return np.load(io.BytesIO(content), allow_pickle=False).tolist()
    except (ValueError, EOFError, MemoryError, AttributeError):
        return None
