"""The two kinds of data that can be packed: their files, the samples of a shard, and the columns of the index."""

import functools
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker.audio import Manifest
from stoker.detection import Annotations
from stoker.pack._shards import Clips, Pictures, Written


def _strings(items: Iterable[bytes]) -> list[NDArray[Any]]:
    """Their bytes, and where each starts."""
    own = list(items)
    return [np.frombuffer(b"".join(own), np.uint8), np.cumsum([0, *map(len, own)], dtype=np.uint64)]


def _relative_names(paths: list[str], root: str | None) -> Iterator[bytes]:
    """Packs are shared, so they do not say where the data set lay. A file outside it keeps its own folder's name."""

    @functools.cache
    def prefix(folder: str) -> str:
        place = Path(os.path.abspath(folder))
        parts = place.relative_to(root).parts if root and place.is_relative_to(root) else place.parts[1:][-1:]
        return "".join(f"{part}/" for part in parts)

    for path in paths:
        folder, separator, name = path.rpartition(os.sep)
        yield os.fsencode(prefix(folder + separator) + name if path else "")


def _joined(written: list[Written], column: str) -> NDArray[Any]:
    return np.concatenate([own.columns[column] for own in written])


class DetectionSource:
    kind = "detection"

    def __init__(self, annotations: Annotations, max_side: int | None) -> None:
        self._table, self._max_side = annotations._table, max_side
        self.format, self.classes = annotations.format, annotations.classes
        names, ends, self._box_offsets, edges, self._labels, self._crowd = self._table.columns()
        self._boxes, self._drawn_sizes = edges.reshape(-1, 4), self._table.drawn_sizes().reshape(-1, 2)
        self._root, text = annotations._root, names.tobytes()
        self.paths = [os.fsdecode(text[start:end]) for start, end in itertools.pairwise(ends.tolist())]

    def identity(self) -> Any:
        return self._table.content_hash(), self._max_side, self._drawn_sizes.tobytes()

    def fingerprint(self) -> int | None:
        """For a state to fit the pack too, where the index would give another. Shrunk images are other data."""
        own = self._table.fingerprint()
        return own if self._max_side is None and own != self._table.content_hash() else None

    def weights(self, sizes: NDArray[np.int64]) -> NDArray[np.int64]:
        return sizes

    def samples(self, start: int, stop: int) -> Pictures:
        offsets = self._box_offsets[start : stop + 1]
        span = slice(offsets[0], offsets[-1])
        own = self._boxes[span], self._labels[span], self._crowd[span]
        return Pictures(
            self.paths[start:stop], self._drawn_sizes[start:stop], offsets, *own, self.classes, self._max_side
        )

    def sections(self, written: list[Written]) -> list[NDArray[Any]]:
        sizes, boxes = _joined(written, "drawn_size"), _joined(written, "boxes")
        names = _strings(_relative_names(self.paths, self._root))
        return [*names, sizes, self._box_offsets, boxes, self._labels, self._crowd]


class SpeechSource:
    kind = "speech"

    def __init__(self, manifest: Manifest) -> None:
        self.format, self.classes = manifest.format, list[str]()
        self._root = manifest.file_root
        self._may_be_whole = _native.may_be_whole(manifest._entries)
        # Those count as their whole files, until the files are opened.
        self._entries = [
            entry._replace(segment_duration=None) if (entry := manifest[index]) and may_be_whole else entry
            for index, may_be_whole in enumerate(self._may_be_whole)
        ]
        self._transcripts = manifest.transcripts or [""] * len(manifest)
        self.paths = [entry.path if entry else "" for entry in self._entries]

    def identity(self) -> Any:
        return [
            entry and entry._replace(path=os.path.basename(entry.path)) for entry in self._entries
        ], self._transcripts

    def fingerprint(self) -> int | None:
        return None

    def weights(self, sizes: NDArray[np.int64]) -> NDArray[np.int64]:
        """A segment counts as 16 bits at 16 kHz, and not as its whole file."""
        parts = [entry and entry.segment_duration for entry in self._entries]
        return np.array(
            [size if part is None else min(size, 32_000 * part) for size, part in zip(sizes, parts, strict=True)],
            np.int64,
        )

    def samples(self, start: int, stop: int) -> Clips:
        return Clips(self._entries[start:stop], self._transcripts[start:stop], self._may_be_whole[start:stop])

    def sections(self, written: list[Written]) -> list[NDArray[Any]]:
        clips = np.zeros(len(self._entries), "u8, i8, f8, f8, f8, f8")
        for place, (entry, seconds) in enumerate(zip(self._entries, _joined(written, "duration"), strict=True)):
            if entry is not None:
                clips[place] = entry.line, entry.label, entry.duration, entry.offset, entry.segment_duration, seconds
        names = _strings(_relative_names(self.paths, self._root))
        return [*names, *_strings(map(str.encode, self._transcripts)), clips]
