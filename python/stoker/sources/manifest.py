"""Lists of speech clips."""

import os
from functools import cached_property
from typing import NamedTuple, SupportsIndex, cast

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker._support.checks import StrPath
from stoker._support.problems import Problem
from stoker.errors import DataError
from stoker.sources.base import Source, _Selection
from stoker.sources.columns import Column, Indices
from stoker.sources.finding import Opened, of_native_scan
from stoker.sources.labels import has_classes
from stoker.sources.native_scan import scan_natively
from stoker.sources.request import Request
from stoker.sources.selection import selected

#: By so many seconds a stated duration may differ from its file's, as rounding and encoders' padding make it.
_TOLERANCE = 0.1


class Entry(NamedTuple):
    """One clip of a `Manifest`."""

    #: The line of its list on which the entry starts.
    line: int
    #: The path of the audio file.
    path: str
    #: The clip's class, or the index of its transcript in `transcripts`.
    label: int
    #: The duration that the manifest states, in seconds.
    duration: float | None
    #: Where the clip starts in the file, in seconds.
    offset: float
    #: The clip's length in seconds, or None if it runs to the end of the file.
    segment_duration: float | None


class Manifest(Source):
    """The clips and transcripts of a speech corpus, as `stoker.scan` returns them.

    It reads the lists of DALI, Jasper, NeMo, Lhotse and Common Voice, the folders of Kaldi and LibriSpeech, and packs.
    `manifest[i]` is an `Entry`. One that cannot be read keeps its index, and is None; it is listed in `problems`, and
    one `DataWarning` sums those up.

    Args:
        file_list: The list of clips, or the folder of the corpus.
        file_root: The folder that relative paths start from. By default it is the list's own.
    """

    kind = "speech"

    def __init__(self, file_list: StrPath, file_root: StrPath | None = None) -> None:
        path = os.path.abspath(checks.path(file_list, "file_list"))
        root = None if file_root is None else os.path.abspath(checks.path(file_root, "file_root"))
        request = Request(path, self.kind, root=root)
        self._hold(of_native_scan(scan_natively(request), request))
        self.file_list = path

    def _hold(self, opened: Opened, chosen: _Selection | None = None) -> None:
        super()._hold(opened, chosen)
        scanned, request, _ = opened
        first = None if chosen is None else cast(Manifest, chosen.parts[0])
        self.file_list = first.file_list if first else "the table" if request is None else request.place
        self.file_root = scanned.root()
        self._entries, self._listed_as = _native.Manifest(scanned), scanned.source_format()

    def __getitem__(self, index: int) -> Entry | None:
        fields = self._entries.clip(checks.index(index, len(self), "entries"))
        return fields and Entry(*fields)

    def list_of(self, index: int) -> str:
        """Returns the file that an entry's `line` refers to. A corpus in a folder has several lists.

        Args:
            index: The number of the sample, counted from 0.
        """
        index = checks.index(index, len(self), "entries")
        if self._selection is not None:
            index = int(self._selection.samples[index])
            for part in self._selection.parts:
                if index < len(part):
                    return cast(Manifest, part).list_of(index)
                index -= len(part)
        if "lists" not in self._columns:
            return self.file_list
        number = int(np.searchsorted(self._columns.numbers("list_ends", np.int64), index, "right"))
        return self._columns.texts("lists", [number])[0]

    def channel_of(self, index: int) -> int | None:
        """Returns the channel of its file that an entry names, counted from 0, or None if it names none.

        Args:
            index: The number of the sample, counted from 0.
        """
        return self._entries.channel(checks.index(index, len(self), "entries"))

    def load(self, index: int, sample_rate: int | None = None) -> tuple[NDArray[np.float32], int]:
        """Decodes one clip as `stoker.audio.load` does. A pack's original files need no longer exist.

        Args:
            index: The number of the sample, counted from 0.
            sample_rate: The rate to resample to. By default the file's own is kept.

        Returns:
            The samples, and their rate.
        """
        if self[index] is None:
            raise DataError(f"{self.file_list}: entry {index} could not be read")
        return self._entries.load(index % len(self), None if sample_rate is None else checks.sample_rate(sample_rate))

    @cached_property
    def transcripts(self) -> list[str]:
        """The transcript of each label. Clips whose labels are classes have none, as in a DALI list."""
        return [] if has_classes(self._scanned) else self._entries.transcripts()

    @property
    def classes(self) -> list[str]:
        """The name of each label, if a table gives its clips classes in place of transcripts."""
        return self._scanned.classes()

    def check_files(self, *, deep: bool = False, threads: int | None = None) -> tuple[dict[int, float], list[Problem]]:
        """Opens the file of every clip, and checks it against its entry.

        Args:
            deep: Whether to decode every clip, and not only to read its header.
            threads: The number of threads. By default it is this process's share of the cores.

        Returns:
            The duration of each readable clip by its index, and the problems.
        """
        durations, problems = {}, []
        for index, seconds, problem in self._entries.inspect(deep, checks.threads(threads)):
            entry = self[index]
            assert entry is not None
            if problem is not None:
                problems.append(Problem(self.list_of(index), entry.line, str(Problem(*problem)), "error"))
            elif seconds is not None:
                durations[index] = seconds
                # Jasper's last file may be a copy at another speed.
                if (
                    entry.duration is not None
                    and abs(seconds - entry.duration) > _TOLERANCE + 0.15 * (self._listed_as == "jasper") * seconds
                ):
                    message = f"{entry.path}: it lasts {seconds:.2f} s, and not {entry.duration:.2f}"
                    problems.append(Problem(self.list_of(index), entry.line, message, "warning"))
        return durations, problems + self._cut_short(self._ended_by_duration(), checks.threads(threads))

    def _ended_by_duration(self) -> Indices:
        """The entries with a duration and no offset, which NeMo's lists cut to that. A pack has made its cuts."""
        if "cut_durations" in self._columns:
            return np.zeros(0, np.int64)
        return np.flatnonzero(self._columns["may_be_whole"].values)

    def _cut_short(self, indices: Indices, threads: int) -> list[Problem]:
        """A warning for each of these entries whose file goes on, and so may hold more of its transcript."""
        if not len(indices):
            return []
        files = selected([self._scanned], indices, segment_durations=Column(np.full(len(indices), np.nan)))
        problems = []
        for number, seconds, _ in _native.Manifest(files).inspect(False, threads):
            entry = self[index := int(indices[number])]
            if entry and entry.duration and seconds and seconds > entry.duration + _TOLERANCE:
                message = (
                    f"{entry.path}: it lasts {seconds:.2f} s, and is cut to the {entry.duration:.2f} that its entry "
                    "states; mend that duration, or add an offset of 0 if the cut is meant"
                )
                problems.append(Problem(self.list_of(index), entry.line, message, "warning"))
        return problems

    def __repr__(self) -> str:
        return f"Manifest(format={self.format!r}, entries={len(self)}, problems={self._scanned.problem_count()})"

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        """A list or a pack goes by its path."""
        is_listed = (
            self._selection is None and self._request is None and self.format in ("dali", "jasper", "nemo", "pack")
        )
        return (type(self), (self.file_list, self.file_root)) if is_listed else super().__reduce_ex__(protocol)
