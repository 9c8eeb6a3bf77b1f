"""From the rows of any table to a scan."""

import dataclasses
import json
import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stoker import _native
from stoker._support.problems import Problem
from stoker.errors import ArgumentError, DataError, FileError, NotFoundError
from stoker.sources import assembly, kept, labels
from stoker.sources.assembly import RANGES, Description, Placement
from stoker.sources.columns import Column, Columns
from stoker.sources.decoding import read_image
from stoker.sources.request import Request
from stoker.sources.storage import index_cache
from stoker.sources.storage.access import Access
from stoker.sources.storage.files import File, is_remote
from stoker.sources.storage.objects import object_ranges, objects_placement
from stoker.sources.tables.cells import typed
from stoker.sources.tables.classes import put_labels
from stoker.sources.tables.clips import put_clips
from stoker.sources.tables.draft import Draft
from stoker.sources.tables.objects import put_objects
from stoker.sources.tables.paths import Finder, Found
from stoker.sources.tables.rows import Detail, Media, Rows, flags, is_text

_NAMES = ("names", "map_names")
#: The column in which a cached index holds its `_Summary`.
_SUMMARY = "summary"


class _Summary(NamedTuple):
    """What a scan needs besides its columns. It is plain JSON."""

    kind: str
    #: "rows" if the table holds the bytes, and else "files", or "objects" at addresses that were or were not "listed".
    storage: str
    root: str
    has_sorted_classes: bool
    has_counted_classes: bool
    problems: list[Problem]
    notes: list[str]
    detail: Detail


class _UncacheableError(Exception):
    """Carries an index of paths, which holds only for as long as their files stay as they are."""


def read(
    rows: Rows, request: Request, access: Access, training_classes: Callable[[], list[str] | None]
) -> tuple[_native.Scanned, bool]:
    """The scan, and whether its samples are files on this machine."""

    def build() -> _native.Columns:
        columns, summary = _Reading(rows, request, access).finish()
        columns.put_texts(_SUMMARY, [json.dumps(summary)], _SUMMARY + "_field")
        if summary.storage != "rows":
            raise _UncacheableError(columns.to_native())
        return columns.to_native()

    versions = list(map(access.version, rows.files)) if rows.is_cached else [None]
    settings = dataclasses.replace(request, where=None, storage_options=None)  # type: ignore[arg-type]
    key, key_of_any_kind = (
        (rows.format, versions, dataclasses.replace(settings, kind=kind)) if all(versions) else None
        for kind in (request.kind, None)
    )
    try:
        # A loader asks for its own kind, and can use the index of a scan that has found that unasked.
        native = index_cache.existing(key_of_any_kind)
        if native is None or request.kind not in (None, _summary_in(native).kind):
            native = index_cache.cached(key, build)
    except _UncacheableError as built:
        native = built.args[0]
    columns = Columns.of(native)
    summary, native = _summary_in(native), native.without(_SUMMARY)
    problems, rows.detail = [Problem(*fields) for fields in summary.problems], summary.detail
    if classes := _shared_classes(summary, columns.texts("classes"), training_classes):
        own = labels.occurring(columns) if summary.has_counted_classes else columns.texts("classes")
        if strangers := sorted(set(own).difference(classes)):
            message = (
                f"the classes {strangers[:5]} are not in the training split beside it, and get labels after its own"
            )
            problems.append(Problem(request.place, None, message, "warning"))
        native = labels.renumbered(columns, classes + strangers).to_native(native)
    notes = list(dict.fromkeys([*rows.notes, *summary.notes]))
    description = Description(summary.kind, rows.format, rows.format, summary.root, problems, notes)
    return assembly.assemble(
        description, native, _placement(summary.storage, summary.root, rows, access)
    ), summary.storage == "files"


def _shared_classes(
    summary: _Summary, own: list[str], training_classes: Callable[[], list[str] | None]
) -> list[str] | None:
    """The classes of the training split, if this one is to be numbered by them."""
    if not summary.has_counted_classes:
        return training_classes() if summary.has_sorted_classes else None
    try:
        classes = training_classes()
    except (DataError, FileError):
        # Numbers mean something without it.
        return None
    return None if classes is None or classes == own[: len(classes)] else classes


def _summary_in(index: _native.Columns) -> _Summary:
    return _Summary(*json.loads(Columns.of(index).texts(_SUMMARY)[0]))


def _placement(storage: str, root: str, rows: Rows, access: Access) -> Placement | None:
    if storage in ("objects", "listed"):
        return objects_placement(access, root, has_versions=storage == "listed")
    return rows.placement() if storage == "rows" else None


class _Reading:
    def __init__(self, rows: Rows, request: Request, access: Access) -> None:
        self._rows, self._request, self._access = rows, request, access
        if not len(rows):
            raise DataError(f"{request.place}: it has no rows")
        # The notes so far tell how the files were found, and the same files may be found in another way next time.
        self._earlier_notes = len(rows.notes)
        self._draft = Draft(rows, request)
        self._kind = self._draft.roles.kind
        self._storage, self._root = "rows", ""
        self._split_names: list[str] = []

    def finish(self) -> tuple[Columns, _Summary]:
        draft, rows = self._draft, self._rows
        self._refuse_options()
        self._choose_split()
        self._put_media()
        if self._kind == "classification":
            put_labels(draft)
        elif self._kind == "detection":
            put_objects(draft, self._image_size)
        elif self._kind == "speech":
            put_clips(draft)
        else:
            draft.columns.put_texts("classes", self._request.classes or (), "class")
        self._put_kept()
        faults = sorted((row, cause) for row, cause in rows.faults.items() if not draft.is_skipped[row])
        is_used, errors = ~draft.is_skipped, [rows.problem(row, cause) for row, cause in faults]
        is_used[[row for row, _ in faults]] = False
        if not is_used.any():
            first = f"; the first: {errors[0]}" if errors else ""
            raise DataError(f"{self._request.place}: no row can be used{first}")
        columns = draft.columns if is_used.all() else draft.columns.take(np.flatnonzero(is_used))
        if self._kind == "speech" and "labels" not in columns:
            columns["labels"] = Column(np.arange(is_used.sum()))
        if self._kind == "classification":
            columns["fingerprint"] = _fingerprint(columns)
            if self._storage != "rows":
                rows.notes += _contradictions(columns)
        if rows.format == "tar" and any(is_remote(file.name) for file in rows.files):
            columns["blocks"] = assembly.blocks(columns)
        problems = sorted([*errors, *rows.problems], key=lambda problem: (problem.file, problem.line or 0))
        is_one_split = "split" not in map(str.lower, rows.names)
        has_sorted_classes = draft.has_sorted_classes and is_one_split
        # To index the training shards only to count their classes could mean to download them.
        has_counted_classes = draft.has_counted_classes and is_one_split and rows.format not in ("tar", "zip")
        return columns, _Summary(
            self._kind,
            self._storage,
            self._root,
            has_sorted_classes,
            has_counted_classes,
            problems,
            rows.notes[self._earlier_notes :],
            rows.detail,
        )

    def _refuse_options(self) -> None:
        request = self._request
        if request.targets or request.kpt_shape or request.flip_idx:
            raise ArgumentError(f"{request.place}: a table gives boxes alone, so targets= does not apply")
        if request.box_format and self._kind != "detection":
            raise ArgumentError(f"{request.place}: box_format= does not apply to {self._kind} data")

    def _choose_split(self) -> None:
        name = self._draft.roles.one("split")
        column = None if name is None else self._rows.column(name)
        if column is None or not (is_text(column.type) or pa.types.is_integer(column.type)):
            if self._request.split not in (None, "all"):
                raise ArgumentError(f'{self._request.place}: there is no split "{self._request.split}"; it names none')
            return
        encoded = column.cast(pa.large_string()).dictionary_encode(null_encoding="encode")
        names = encoded.dictionary.to_pylist()
        chosen, notes = _native.choose_splits(self._request.place, names, self._request.split)
        self._draft.is_skipped |= ~np.array(chosen)[encoded.indices.to_numpy()]
        self._rows.notes += notes
        self._split_names = [own for own, is_chosen in zip(names, chosen, strict=True) if own and is_chosen]

    def _put_media(self) -> None:
        draft, rows, names = self._draft, self._rows, [self._draft.roles.file]
        if self._kind == "segmentation":
            if (mask := draft.roles.mask()) is None:
                draft.roles.require("mask", "class maps")
                raise ArgumentError(f"{self._request.place}: segmentation needs a column of class maps")
            names.append(mask)
        found = rows.media(names)
        if found[0].ranges is None:
            self._put_paths(names, found)
            return
        if self._request.root is not None:
            raise ArgumentError(f"{self._request.place}: it holds its files itself, so root= does not apply")
        self._root = os.path.dirname(rows.files[0].name)
        for name, media, own_names, own_ranges in zip(names, found, _NAMES, RANGES, strict=False):
            assert media.ranges is not None
            rows.reject(media.ranges[:, 1] == 0, f"it has no {name!r}")
            given = media.names.cast(pa.large_binary())
            if given.null_count:
                numbers = pa.array(rows.lines()).cast(pa.large_string()).cast(pa.large_binary())
                given = pc.coalesce(given, pc.replace_substring_regex(numbers, "^", "row-", max_replacements=1))
            draft.put_texts(own_names, given)
            draft.columns[own_ranges] = Column(media.ranges)

    def _put_paths(self, names: list[str], media: list[Media]) -> None:
        draft, rows = self._draft, self._rows
        finder = Finder(self._access, _native.AUDIO_SUFFIXES if self._kind == "speech" else _native.IMAGE_SUFFIXES)
        found = [self._find(finder, name, own.names) for name, own in zip(names, media, strict=True)]
        for row, cause in ((row, one.fault) for own in found for row, one in enumerate(own) if one.fault):
            rows.faults.setdefault(row, cause)
        usable = [one for own in found for one in own if not one.fault]
        are_remote = {is_remote(one.name) for one in usable}
        if len(are_remote) > 1:
            raise DataError(
                f"{self._request.place}: it names both files and addresses; scan each apart, and add the scans"
            )
        if not all(one.name.startswith(self._root + "/") for one in usable) and True in are_remote:
            self._root = ""
        self._storage = (
            "files" if True not in are_remote else "listed" if all(one.file for one in usable) else "objects"
        )
        for own, own_names, own_ranges in zip(found, _NAMES, RANGES, strict=False):
            draft.columns.put_texts(own_names, (one.name.removeprefix(self._root + "/") for one in own))
            if self._storage != "files":
                draft.columns[own_ranges] = Column(object_ranges([one.file or File("", 0, "") for one in own]))

    def _find(self, finder: Finder, name: str, column: pa.Array) -> list[Found]:
        rows, root = self._rows, self._request.root
        if not (is_text(column.type) or pa.types.is_integer(column.type) or pa.types.is_null(column.type)):
            raise DataError(f"{self._draft.place(name)} holds {column.type}, and neither paths nor the bytes of files")
        rows.reject(flags(column.is_null()), f"it has no {name!r}")
        paths = pc.if_else(self._draft.is_skipped, None, column.cast(pa.large_string())).to_pylist()
        found = []
        for file, first, end in zip(rows.files, rows.starts, rows.starts[1:], strict=False):
            start = (root or os.path.dirname(file.name) or os.getcwd()).rstrip("/")
            self._root = self._root or start
            if root or rows.format != "table":
                hints = ["mask"] if name != self._draft.roles.file else self._split_names
                start = finder.starting_folder(start, file.name, paths[first:end], hints)
            found += finder.find(start, paths[first:end])
        return found

    def _image_size(self, row: int) -> tuple[int, int] | None:
        columns = self._draft.columns.take(np.array([row]))
        columns |= {"labels": Column(np.array([labels.NO_CLASS])), "fingerprint": assembly.fingerprint([])}
        columns.put_texts("classes", (), "class")
        placement = _placement(self._storage, self._root, self._rows, self._access)
        alone = assembly.assemble(
            Description("classification", "", "", self._root, [], []), columns.to_native(), placement
        )
        try:
            height, width = read_image(alone.read(0)).shape[:2]
        except (DataError, NotFoundError):
            return None
        return width, height

    def _put_kept(self) -> None:
        draft, rows = self._draft, self._rows
        if draft.roles.kept:
            draft.columns.put_texts(kept.NAMES, draft.roles.kept, "kept_column")
        for name, stored_as in draft.roles.kept.items():
            if rows.holds_bytes(stored_as):
                raise ArgumentError(f"{draft.place(name)} holds files, which keep= does not pass on")
            column = typed(rows, stored_as)
            # An id such as 007 or 1e5 is no number.
            if (
                rows.is_untyped(stored_as)
                and flags(pc.match_substring_regex(rows.column(stored_as), r"^(\+|0\d|\d{19}|\d+[eE]\d+$)")).any()
            ):
                column = rows.column(stored_as)
            kind = column.type
            if pa.types.is_floating(kind):
                draft.columns[kept.PLAIN + name] = Column(column.to_numpy(zero_copy_only=False).astype(np.float64))
            elif not column.null_count and is_text(kind):
                draft.put_texts(kept.PLAIN + name, column)
            elif not column.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
                dtype = np.uint8 if pa.types.is_boolean(kind) else np.uint64 if kind == pa.uint64() else np.int64
                draft.columns[kept.PLAIN + name] = Column(column.to_numpy(zero_copy_only=False).astype(dtype))
            else:
                draft.columns.put_texts(
                    kept.AS_JSON + name, (json.dumps(cell, default=str) for cell in column.to_pylist())
                )


def _contradictions(columns: Columns) -> list[str]:
    """A table with a row for each tag or box of an image looks like one with a row for each image."""
    label_of: dict[str, int] = {}
    for name, label in zip(columns.texts("names"), columns["labels"].values.tolist(), strict=True):
        if label_of.setdefault(name, label) != label:
            return [
                f"{name} has rows of several classes, and each row is a sample; give an image one row with a list of "
                'its classes, or name the columns of boxes with columns={"bbox": [...]}'
            ]
    return []


def _fingerprint(columns: Columns) -> Column:
    """It leaves out the folders, so that a state follows its data to another place."""
    buffers = [None, *(pa.py_buffer(columns[part].values) for part in ("names", "names.bytes"))]
    names = pa.Array.from_buffers(pa.large_binary(), len(columns["names"].values) - 1, buffers)
    file_names = pc.replace_substring_regex(names, "(?s)^.*/", "", max_replacements=1)
    lengths = pc.binary_length(file_names).to_numpy()
    content = np.frombuffer(file_names.buffers()[2], np.uint8, int(lengths.sum()))
    described = [columns[name].values for name in ("labels", "tags", "tag_labels", "values") if name in columns]
    return assembly.fingerprint([lengths, content, *described])
