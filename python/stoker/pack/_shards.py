"""Writing one shard. A job holds all that this takes but the files, so it can run on another machine."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support.output import Draft, file_error, naming
from stoker._support.problems import Problem
from stoker.datasets import Dataset, Features, Value
from stoker.datasets._schema import _layout
from stoker.datasets._schema._types import Undecoded
from stoker.errors import DataError, FileError
from stoker.pack._originals import Content, Originals
from stoker.sources import Source

_BATCH_ROWS = 1000
#: An empty file that holds a shard's checksum in its name, until the pack's contents file does.
RECEIPT = re.compile(r"\.(data-\d+-of-\d+\.arrow)\.([0-9a-f]{16})\.done")

Row = dict[str, object]
#: The columns that packing changes or adds, by their names.
IndexColumns = dict[str, NDArray[np.generic]]


class ShardSamples(Protocol):
    """The samples of one shard. The first of its features is the file."""

    def features(self) -> Features: ...
    def rows(self, originals: Originals) -> Iterator[Row]: ...
    def index_columns(self, shard: str) -> IndexColumns: ...


class Packer(Protocol):
    """Cuts a data set of one kind into shards."""

    #: The file of each sample.
    paths: list[str]
    #: The class map of each sample, if the data has them.
    second_paths: list[str] | None = None

    def identity(self) -> object:
        """The labels and options. Packs hold a hash of its `repr`, so a change to that makes them other data."""

    def weights(self, sizes: NDArray[np.int64]) -> NDArray[np.int64]:
        """About how many bytes each sample takes in a shard, given the sizes of the files."""
        return sizes

    def shard(self, start: int, stop: int) -> ShardSamples: ...

    def index_keywords(self, columns: IndexColumns, ranges: NDArray[np.uint64]) -> dict[str, Any]:
        """The keywords of `_native.pack_index`, given the joined columns of all shards and the ranges of the files."""
        return columns


def file_feature(**description: object) -> Undecoded:
    return Undecoded(description, {"bytes": Value("binary"), "path": Value("string")})


def file_cell(content: Content, path: str) -> Row:
    return {"bytes": content, "path": os.fsencode(os.path.basename(path)).decode(errors="backslashreplace")}


def stored_rows(shard: str) -> Dataset:
    return Dataset.from_file(shard).with_format("numpy", dtype=None)


class Shard(NamedTuple):
    file: str
    rows: int
    size: int
    #: XXH3 of 64 bits, in hexadecimal.
    checksum: str


class Job(NamedTuple):
    path: str
    #: The numbers of its samples in the source.
    indices: range
    samples: ShardSamples
    #: What a shard that is there already must have, by the contents file or its receipt. Without it, that is not kept.
    checksum: str | None
    #: Whether that shard is of version 1, which took any file and cut no clip to its duration. It is written anew.
    is_outdated: bool = False


class Written(NamedTuple):
    shard: Shard
    #: For each row: the start, length and checksum of its file's bytes.
    ranges: NDArray[np.uint64]
    columns: IndexColumns
    problems: list[Problem]


def run(job: Job, holder: Source | None, should_stop: Callable[[], bool] = bool) -> Written:
    """Keeps a shard that is whole already. One that lacks a file is written again, in case that can now be read.

    `holder` is the source, unless each of its samples is a file.
    """
    held = np.zeros(len(job.indices), bool)
    if job.checksum is not None and os.path.exists(job.path):
        with contextlib.suppress(DataError):
            if job.checksum == _native.file_checksum(job.path):
                written = _written(job, _stored_ranges(job), job.checksum, [])
                if (held := written.ranges[:, 0] != 0).all() and not job.is_outdated:
                    return written
    originals = Originals(holder, job.indices, should_stop)
    ranges, checksum = _write(job, held, originals, should_stop)
    written = _written(job, ranges, f"{checksum:016x}", originals.problems)
    with naming(job.path):
        Path(job.path).with_name(f".{written.shard.file}.{written.shard.checksum}.done").touch()
    return written


def _write(
    job: Job, held: NDArray[np.bool_], originals: Originals, should_stop: Callable[[], bool]
) -> tuple[list[list[int]], int]:
    """Gives the range of each row's file, and the shard's checksum.

    `held` marks the rows whose files the shard has now, and must not lose.
    """
    features, draft = job.samples.features(), Draft(job.path)
    layout, metadata = json.dumps(_layout.layout(features)), _layout.schema_metadata(features)
    files = next(iter(features))
    try:
        with naming(job.path):
            writer = _native.StreamWriter.recording_ranges(layout, metadata, draft.name, _BATCH_ROWS)
        for row, is_held in zip(job.samples.rows(originals), held.tolist(), strict=True):
            if should_stop():
                raise KeyboardInterrupt
            if is_held and row[files] is None:
                lost = originals.problems[-1].file
                # A file that is still there to read was refused for what it is, and should never have been packed.
                if not (job.is_outdated and os.access(lost, os.R_OK)):
                    raise FileError(f"{lost}: the pack holds it, but it can no longer be read; the pack's copy is kept")
            try:
                writer.write(row)
            except OSError as cause:
                raise file_error(cause, job.path) from None
        with naming(job.path):
            writer.finish()
        draft.publish()
    finally:
        draft.discard()
    return writer.recorder()


def _written(job: Job, ranges: list[list[int]], checksum: str, problems: list[Problem]) -> Written:
    shard = Shard(os.path.basename(job.path), len(job.indices), os.path.getsize(job.path), checksum)
    return Written(shard, np.array(ranges, np.uint64), job.samples.index_columns(job.path), problems)


def _stored_ranges(job: Job) -> list[list[int]]:
    return file_ranges(job.path, next(iter(job.samples.features())), len(job.indices))


def file_ranges(shard: str, column: str, rows: int) -> list[list[int]]:
    """Where the file of each row lies in a shard that is there already."""
    return Dataset.from_file(shard)._views[column].stored.native.blob_ranges(rows)
