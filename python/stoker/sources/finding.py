"""Which reader a scan's argument is for: a native one, or that of tables."""

import dataclasses
import os
import re
from typing import NamedTuple

import numpy as np

from stoker import _native
from stoker.errors import ArgumentError, DataError, FileError, StokerError
from stoker.sources import assembly
from stoker.sources.columns import Column, Columns
from stoker.sources.labels import NO_CLASS
from stoker.sources.native_scan import scan_quietly
from stoker.sources.request import Request
from stoker.sources.storage.files import is_pattern, is_remote, suffix_of
from stoker.sources.storage.formats import format_of, is_saved_data_set, is_table_format, tables_in

#: Folders of these names beside a table hold its images, and are no classes.
_NO_CLASS = re.compile(r"(train|val|test|image|img|photo|data|mask)\w*", re.IGNORECASE)
#: The native formats that have columns to keep, for which a scan is made again.
_CORPORA = ("librispeech", "common_voice", "kaldi", "lhotse")
HOW_TO_LIST_CLIPS = 'list the clips in a CSV with the columns audio and text, or as {"audio": paths, "text": texts}'


class Opened(NamedTuple):
    scanned: _native.Scanned
    #: What gives the scan again, if it is of a table or a speech corpus.
    request: Request | None = None
    #: Whether each sample is a file on this machine, so that the columns alone describe the scan.
    are_files: bool = True


def open_request(request: Request, threads: int | None) -> Opened:
    path = request.names[0] if len(request.names) == 1 else None
    if path is not None and _native.is_pack(path):
        return _natively(request, threads)
    if request.format is None and request.names and all(map(_is_audio_file, request.names)):
        raise ArgumentError(f"{request.place}: audio files alone are no data set; {HOW_TO_LIST_CLIPS}")
    is_elsewhere = path is None or is_remote(path) or (is_pattern(path) and not os.path.exists(path))
    if path is None or is_elsewhere or is_table_format(request.format) or is_saved_data_set(path):
        return _as_table(request)
    if request.format is not None or not os.path.exists(path):
        return _natively(request, threads)
    format = None if os.path.isdir(path) else format_of(path, None)
    if format not in (None, "csv", "jsonl"):
        return _as_table(request)
    if format == "csv" or (request.needs_table and (format or os.path.isdir(path))):
        return _natively(request, threads) if _is_corpus(request) else _table_or_else_natively(request, threads)
    return _natively_or_else_table(request, threads, may_be_table=format is not None or os.path.isdir(path))


def _is_audio_file(name: str) -> bool:
    return suffix_of(name) in _native.AUDIO_SUFFIXES and not os.path.isdir(name)


def _is_corpus(request: Request) -> bool:
    """Whoever names the roles of a corpus's columns wants it read as a table."""
    return request.kind in (None, "speech") and not request.columns and _native.is_corpus(request.names[0])


def of_native_scan(scanned: _native.Scanned, request: Request) -> Opened:
    return Opened(scanned, request.absolute() if scanned.format() in _CORPORA else None)


def _as_table(request: Request) -> Opened:
    from stoker.sources.tables.opening import open_table

    return Opened(*open_table(request))


def _natively(request: Request, threads: int | None) -> Opened:
    scanned = scan_quietly(request, threads)
    if request.columns or request.box_format or set(request.keep).difference(scanned.texts("kept")):
        raise ArgumentError(
            f"{request.place}: it is {scanned.format()} data, to which columns=, keep= and box_format= do not apply"
        )
    return of_native_scan(scanned, request)


def _table_or_else_natively(request: Request, threads: int | None) -> Opened:
    from stoker.sources.tables.rows import NoTableError

    try:
        return _as_table(request)
    except NoTableError as refusal:
        try:
            return _natively(request, threads)
        except DataError as error:
            # Open Images' tables have a reader of their own, which knows best what is wrong with one.
            raise (error if "Open Images" in str(refusal) else refusal) from None


def _natively_or_else_table(request: Request, threads: int | None, *, may_be_table: bool) -> Opened:
    path = request.names[0]
    try:
        opened = _natively(request, threads)
    except (DataError, ArgumentError, FileError) as error:
        if not may_be_table or getattr(error, "errno", None) is not None or _is_corpus(request):
            raise
        failure: StokerError = error
    else:
        has_no_classes = opened.scanned.format() == "folders" and all(
            map(_NO_CLASS.fullmatch, opened.scanned.classes())
        )
        return (has_no_classes and request.classes is None and _table_if_any(request)) or opened
    if table := _table_if_any(request):
        return table
    if request.kind == "classification" and os.path.isdir(path) and (flat := _flat_folder(request, threads)):
        return flat
    raise failure


def _table_if_any(request: Request) -> Opened | None:
    if os.path.isdir(request.names[0]) and not tables_in(request.names[0]):
        return None
    from stoker.sources.tables.rows import NoTableError

    try:
        return _as_table(request)
    except NoTableError:
        return None


def _flat_folder(request: Request, threads: int | None) -> Opened | None:
    try:
        found = scan_quietly(dataclasses.replace(request, kind="detection", classes=None), threads)
    except (DataError, ArgumentError):
        return None
    if found.format() != "images" or any(
        "/" in os.path.relpath(found.path(end), found.root()) for end in (0, len(found) - 1)
    ):
        return None
    return Opened(
        without_labels(
            found, [f"its {len(found)} images lie in no folders of classes, so each has the label {NO_CLASS}"]
        )
    )


def without_labels(images: _native.Scanned, notes: list[str]) -> _native.Scanned:
    """A folder of images, which a scan takes for detection data without boxes, as unlabelled classification data."""
    found = Columns.of(images.columns())
    columns = Columns({name: found[name] for name in ("names", "names.bytes")})
    columns["labels"] = Column(np.full(len(images), NO_CLASS, np.int64))
    columns["fingerprint"] = Column(np.array([_native.DetectionTable(images).fingerprint()], np.uint64), "fingerprint")
    columns.put_texts("classes", (), "class")
    description = assembly.Description("classification", "images", "images", images.root(), [], notes)
    return assembly.assemble(description, columns.to_native(), None)
