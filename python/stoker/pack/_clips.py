"""Packing speech clips."""

import os
import struct
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker._support.output import naming
from stoker._support.storage_faults import is_transient, retrying
from stoker.audio import Entry, Manifest
from stoker.datasets import Features, Value
from stoker.errors import ArgumentError, DataError, FileError, LimitError, NotFoundError
from stoker.pack._originals import Originals, unreadable
from stoker.pack._shards import IndexColumns, Packer, Row, file_cell, file_feature, stored_rows


class SpeechShard(NamedTuple):
    #: None for an entry that could not be read, which keeps its place.
    entries: list[Entry | None]
    transcripts: list[str]
    #: Whether an entry's duration is mostly its file's own, rounded, and makes a segment only of a longer file.
    may_be_whole: list[bool]
    channels: list[int | None]

    def features(self) -> Features:
        audio = file_feature(decode=False, _type="Audio")
        return Features(audio=audio, label=Value("int64"), text=Value("string"), duration=Value("float64"))

    def rows(self, originals: Originals) -> Iterator[Row]:
        for place, (entry, text) in enumerate(zip(self.entries, self.transcripts, strict=True)):
            row: Row = {"audio": None, "label": entry and entry.label, "text": text, "duration": None}
            if entry is not None:
                row |= _cells(entry, self.may_be_whole[place], self.channels[place], originals, place)
            yield row

    def index_columns(self, shard: str) -> IndexColumns:
        return {"cut_durations": stored_rows(shard)["duration"][:]}


def _cells(entry: Entry, may_be_whole: bool, channel: int | None, originals: Originals, place: int) -> Row:
    """An empty row for a clip that cannot be read. A server that is down or denies access stops the pack."""
    try:
        recording = originals.recording(place)
    except (DataError, NotFoundError) as error:
        originals.problems.append(unreadable(entry.path, error))
        return {}
    try:
        return retrying(partial(_clip, may_be_whole=may_be_whole, channel=channel, recording=recording), entry)
    except (FileError, DataError) as error:
        if is_transient(error):
            raise
        originals.problems.append(unreadable(entry.path, error))
        return {}


def _clip(entry: Entry, may_be_whole: bool, channel: int | None, recording: bytes | None) -> Row:
    """The header is read first: a manifest can name any file, and one that is no clip must stay out of the pack."""
    part = entry.duration if may_be_whole else entry.segment_duration
    duration, is_whole = _native.measure_clip(entry.path, recording, entry.offset, part, may_be_whole)
    # A pack gives the first channel of its file for an entry that names one, and many name the only one.
    if is_whole and not channel:
        content = _content(entry.path) if recording is None else recording
    else:
        content = _segment(entry._replace(segment_duration=None if is_whole else part), channel, recording)
    return {"audio": file_cell(content, entry.path), "duration": duration}


def _segment(entry: Entry, channel: int | None, recording: bytes | None) -> bytes:
    """The segment as a WAV that holds exactly the samples that `load` gives."""
    samples, rate, _ = _native.load_audio(
        entry.path, recording, None, entry.offset, entry.segment_duration, checks.threads(None), channel, None
    )
    integers = (samples * 2**15).clip(-(2**15), 2**15 - 1).astype("<i2")
    tag, stored = (1, integers) if np.array_equal(integers, samples * 2**15) else (3, samples.astype("<f4"))
    if stored.nbytes >= 2**31 - 44:
        raise LimitError(f"{entry.path}: a segment of 2 GiB or more cannot be packed")
    layout = (tag, 1, rate, rate * stored.itemsize, stored.itemsize, 8 * stored.itemsize)
    header = struct.pack(
        "<4sI8sIHHIIHH4sI", b"RIFF", 36 + stored.nbytes, b"WAVEfmt ", 16, *layout, b"data", stored.nbytes
    )
    return header + stored.tobytes()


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


class SpeechPacker(Packer):
    def __init__(self, manifest: Manifest, max_side: int | None) -> None:
        if max_side is not None:
            raise ArgumentError("max_side does not apply to speech")
        self._may_be_whole: list[bool] = manifest._scanned.column("may_be_whole").view(bool).tolist()
        entries = [manifest[index] for index in range(len(manifest))]
        self._channels = list(map(manifest._entries.channel, range(len(manifest))))
        if manifest._scanned.has_column("cut_durations"):
            # These come from a pack, whose files hold nothing but their clips.
            entries = [entry and entry._replace(offset=0.0, segment_duration=None) for entry in entries]
            self._may_be_whole = [False] * len(manifest)
            self._channels = [channel and 0 for channel in self._channels]
        # Those count as their whole files, until the files are opened.
        self._entries = [
            entry._replace(segment_duration=None) if entry and may_be_whole else entry
            for entry, may_be_whole in zip(entries, self._may_be_whole, strict=True)
        ]
        self._classes = manifest.classes
        self._transcripts = manifest.transcripts or [""] * len(manifest)
        self.paths = [entry.path if entry else "" for entry in self._entries]

    def identity(self) -> object:
        entries = [entry and entry._replace(path=os.path.basename(entry.path)) for entry in self._entries]
        identity = (entries, self._transcripts, self._classes) if self._classes else (entries, self._transcripts)
        return identity if set(self._channels) == {None} else (identity, self._channels)

    def weights(self, sizes: NDArray[np.int64]) -> NDArray[np.int64]:
        """A segment counts as 16 bits at 16 kHz, and not as its whole file."""
        parts = [entry and entry.segment_duration for entry in self._entries]
        return np.array(
            [size if part is None else min(size, 32_000 * part) for size, part in zip(sizes, parts, strict=True)],
            np.int64,
        )

    def shard(self, start: int, stop: int) -> SpeechShard:
        span = slice(start, stop)
        return SpeechShard(self._entries[span], self._transcripts[span], self._may_be_whole[span], self._channels[span])
