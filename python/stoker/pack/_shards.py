"""Writing one shard. A job holds all that this takes, so it can run on another machine."""

import contextlib
import io
import itertools
import json
import os
import re
import struct
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker import _native, read_image
from stoker._pack_manifest import Shard, file_checksum
from stoker._support.output import Draft, file_error, naming
from stoker._support.problems import Problem
from stoker._support.storage_faults import is_transient, retrying
from stoker._support.text import plain
from stoker.audio import Entry, load
from stoker.datasets import ClassLabel, Dataset, Features, List, Value
from stoker.datasets._schema import _layout
from stoker.datasets._schema._types import Undecoded
from stoker.errors import DataError, FileError, LimitError, StokerError

_JPEG_QUALITY = 95
_BATCH_ROWS = 1000
#: Threads lose more by handing over the GIL for each file than by reading it.
_READ_TOGETHER = 16
#: An empty file that holds a shard's checksum in its name, until the manifest does.
RECEIPT = re.compile(r"\.(data-\d+-of-\d+\.arrow)\.([0-9a-f]{16})\.done")


def _images(paths: list[str]) -> list[Any]:
    """For each its bytes, or what is wrong with that file."""
    contents = _native.read_images(paths)
    for error in filter(is_transient, contents):
        raise error
    return contents


def _file(**description: Any) -> Undecoded:
    return Undecoded(description, {"bytes": Value("binary"), "path": Value("string")})


def _name(path: str) -> str:
    return os.fsencode(os.path.basename(path)).decode(errors="backslashreplace")


def _content(path: str) -> bytes:
    # Opening a pipe would wait for ever.
    with naming(path):
        if not os.path.isfile(path):
            os.stat(path)
            raise OSError("not a regular file")
        if os.path.getsize(path) >= 2**31:
            raise LimitError(f"{path}: a file of 2 GiB or more cannot be packed")
        with open(path, "rb", buffering=0) as file:
            return file.readall()


def _problem(path: str, error: StokerError) -> Problem:
    cause = getattr(error, "strerror", None) or str(error).removeprefix(plain(f"{path}: "))
    return Problem(path, None, f"{cause}; the loader will replace this sample", "error")


class Pictures(NamedTuple):
    paths: list[str]
    drawn_sizes: NDArray[np.uint32]
    box_offsets: NDArray[np.uint64]
    boxes: NDArray[np.float32]
    labels: NDArray[np.int64]
    crowd: NDArray[np.bool_]
    classes: list[str]
    max_side: int | None

    def features(self) -> Features:
        label = ClassLabel(names=self.classes) if len(set(self.classes)) == len(self.classes) else Value("int64")
        columns = {"gt_bboxes": List(Value("float32"), 4), "gt_labels": label, "groundtruth_is_crowd": Value("bool")}
        lists = {name: List(item) for name, item in columns.items()}
        return Features(image=_file(_type="Image"), **lists, drawn_size=List(Value("uint32"), 2))

    def rows(self, problems: list[Problem]) -> Iterator[dict[str, Any]]:
        ends = (self.box_offsets - self.box_offsets[0]).tolist()
        groups = (self.paths[first : first + _READ_TOGETHER] for first in range(0, len(self.paths), _READ_TOGETHER))
        contents = itertools.chain.from_iterable(retrying(_images, group) for group in groups)
        for number, (path, content) in enumerate(zip(self.paths, contents, strict=True)):
            span = slice(ends[number], ends[number + 1])
            boxes, size = self.boxes[span], self.drawn_sizes[number]
            if isinstance(content, StokerError):
                problems.append(_problem(path, content))
                content = None
            elif self.max_side is not None:
                try:
                    content = original = bytes(content)
                    doubt = _native.doubt_of_frame(original, size.tolist()) if len(boxes) else None
                    content, boxes, size = _shrunk(original, boxes, size, self.max_side)
                    # The smaller image has a size of its own and no EXIF, so no loader can raise the doubt later.
                    if doubt is not None and content is not original:
                        problems.append(Problem(path, None, doubt, "warning"))
                except DataError as error:
                    problems.append(_problem(path, error))
            yield {
                "image": None if content is None else {"bytes": content, "path": _name(path)},
                "gt_bboxes": boxes,
                "gt_labels": self.labels[span],
                "groundtruth_is_crowd": self.crowd[span],
                "drawn_size": size,
            }

    def index_columns(self, shard: str) -> dict[str, NDArray[Any]]:
        if self.max_side is None:
            return {"drawn_size": self.drawn_sizes, "boxes": self.boxes}
        stored = _stored(shard)
        return {"drawn_size": stored["drawn_size"][:], "boxes": np.concatenate(list(stored["gt_bboxes"]))}


def _shrunk(content: bytes, boxes: Any, drawn_size: Any, max_side: int) -> tuple[bytes, Any, Any]:
    """Upright, with its boxes. A JPEG stays one, and all else becomes a PNG."""
    from PIL import Image

    (height, width), upright = _native.upright(content, drawn_size.tolist(), boxes.tolist())
    if max(height, width) <= max_side:
        return content, boxes, drawn_size
    size = [max(1, round(side * max_side / max(height, width))) for side in (width, height)]
    # A reduced decode may have a last row and column that are only partly picture.
    pixels = read_image(content, at_least=(2 * size[1], 2 * size[0]))
    divisor = next(each for each in (1, 2, 4, 8) if pixels.shape[:2] == (-(-height // each), -(-width // each)))
    picture = Image.fromarray(pixels).resize(
        (size[0], size[1]), Image.Resampling.BICUBIC, (0, 0, width / divisor, height / divisor)
    )
    picture.save(file := io.BytesIO(), "JPEG" if content[:2] == b"\xff\xd8" else "PNG", quality=_JPEG_QUALITY)
    return file.getvalue(), np.reshape(upright, (-1, 4)) * np.tile(np.divide(size, (width, height)), 2), size


class Clips(NamedTuple):
    #: None for an entry that could not be read, which keeps its place.
    entries: list[Entry | None]
    transcripts: list[str]
    #: Whether an entry's duration is mostly its file's own, rounded, and makes a segment only of a longer file.
    may_be_whole: list[bool]

    def features(self) -> Features:
        audio = _file(decode=False, _type="Audio")
        return Features(audio=audio, label=Value("int64"), text=Value("string"), duration=Value("float64"))

    def rows(self, problems: list[Problem]) -> Iterator[dict[str, Any]]:
        for entry, text, may_be_whole in zip(self.entries, self.transcripts, self.may_be_whole, strict=True):
            row: dict[str, Any] = {"audio": None, "label": entry and entry.label, "text": text, "duration": None}
            try:
                if entry is not None:
                    row |= retrying(partial(_clip, may_be_whole=may_be_whole), entry)
            except (FileError, DataError) as error:
                if is_transient(error):
                    raise
                problems.append(_problem(entry.path if entry else "", error))
            yield row

    def index_columns(self, shard: str) -> dict[str, NDArray[Any]]:
        return {"duration": _stored(shard)["duration"][:]}


def _clip(entry: Entry, may_be_whole: bool) -> dict[str, Any]:
    """The header is read first: a manifest can name any file, and one that is no clip must stay out of the pack."""
    part = entry.duration if may_be_whole else entry.segment_duration
    duration, is_whole = _native.measure_clip(entry.path, entry.offset, part, may_be_whole)
    content = _content(entry.path) if is_whole else _segment(entry._replace(segment_duration=part))
    return {"audio": {"bytes": content, "path": _name(entry.path)}, "duration": duration}


def _segment(entry: Entry) -> bytes:
    """As a WAV that holds exactly the samples that `load` gives."""
    samples, rate = load(entry.path, offset=entry.offset, duration=entry.segment_duration)
    integers = (samples * 2**15).clip(-(2**15), 2**15 - 1).astype("<i2")
    tag, stored = (1, integers) if np.array_equal(integers, samples * 2**15) else (3, samples.astype("<f4"))
    if stored.nbytes >= 2**31 - 44:
        raise LimitError(f"{entry.path}: a segment of 2 GiB or more cannot be packed")
    form = (tag, 1, rate, rate * stored.itemsize, stored.itemsize, 8 * stored.itemsize)
    header = struct.pack(
        "<4sI8sIHHIIHH4sI", b"RIFF", 36 + stored.nbytes, b"WAVEfmt ", 16, *form, b"data", stored.nbytes
    )
    return header + stored.tobytes()


class Job(NamedTuple):
    path: str
    rows: int
    samples: Pictures | Clips
    #: What a shard that is there already must have, by the manifest or its receipt. Without it, that is not kept.
    checksum: str | None
    #: Whether that shard is of version 1, which took any file and cut no clip to its duration. It is written anew.
    is_outdated: bool = False


class Written(NamedTuple):
    shard: Shard
    #: For each row: the start, length and checksum of its file's bytes.
    places: NDArray[np.uint64]
    #: Those of its columns that the index takes from the shard, and not from the source.
    columns: dict[str, NDArray[Any]]
    problems: list[Problem]


def run(job: Job, should_stop: Any = bool) -> Written:
    """Keeps a shard that is whole already. One that lacks a file is written again, in case that can now be read."""
    held = np.zeros(job.rows, bool)
    if job.checksum is not None and os.path.exists(job.path):
        with contextlib.suppress(DataError):
            if job.checksum == file_checksum(job.path):
                files = next(iter(Dataset.from_file(job.path)._views.values())).stored.native
                written = _written(job, files.places(job.rows), job.checksum, [])
                if (held := written.places[:, 0] != 0).all() and not job.is_outdated:
                    return written
    problems: list[Problem] = []
    places, checksum = _write(job, held, problems, should_stop)
    written = _written(job, places, f"{checksum:016x}", problems)
    with naming(job.path):
        Path(job.path).with_name(f".{written.shard.file}.{written.shard.checksum}.done").touch()
    return written


def _write(job: Job, held: NDArray[np.bool_], problems: list[Problem], should_stop: Any) -> Any:
    """Gives the writer's ledger. `held` marks the rows whose files the shard has now, and must not lose."""
    features, draft = job.samples.features(), Draft(job.path)
    layout, metadata = json.dumps(_layout.layout(features)), _layout.schema_metadata(features)
    files = next(iter(features))
    try:
        with naming(job.path):
            writer = _native.StreamWriter.with_ledger(layout, metadata, draft.name, _BATCH_ROWS)
        for row, is_held in zip(job.samples.rows(problems), held.tolist(), strict=True):
            if should_stop():
                raise KeyboardInterrupt
            if is_held and row[files] is None:
                lost = problems[-1].file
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
    return writer.ledger()


def _written(job: Job, places: list[list[int]], checksum: str, problems: list[Problem]) -> Written:
    shard = Shard(os.path.basename(job.path), job.rows, os.path.getsize(job.path), checksum)
    return Written(shard, np.array(places, np.uint64), job.samples.index_columns(job.path), problems)


def _stored(path: str) -> Dataset:
    return Dataset.from_file(path).with_format("numpy", dtype=None)
