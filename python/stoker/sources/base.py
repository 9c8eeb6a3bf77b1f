"""What the results of all scans share. Each is a view of native columns, with no Python object per sample."""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stoker import _native
from stoker._support import checks, pickles
from stoker._support.checks import StrPath
from stoker._support.problems import Problem
from stoker._support.progress import Progress
from stoker.errors import ArgumentError, DataError, StateError
from stoker.sources import kept, labels, selection
from stoker.sources.assembly import fingerprint
from stoker.sources.columns import Columns, Indices
from stoker.sources.decoding import read_image
from stoker.sources.finding import Opened, open_request
from stoker.sources.native_scan import scan_natively
from stoker.sources.request import Kind, Request

#: Version 4 adds tables, archives, addresses and selections.
_PICKLE_VERSION = 4


class _Selection(NamedTuple):
    parts: Sequence["Source"]
    #: These count through all parts, one after the other.
    samples: Indices


class Source:
    """The base of everything that `stoker.scan` returns: numbered samples, with the problems that the scan found.

    `len(data)` counts the samples, `data[i]` gives one, and `data + other` joins two scans.
    """

    kind: ClassVar[Kind]
    #: See `Opened`.
    _request: Request | None = None
    _are_files = True
    _selection: _Selection | None = None

    def __init__(self, scanned: _native.Scanned) -> None:
        self._scanned = scanned

    @classmethod
    def _of(cls, opened: Opened, chosen: _Selection | None = None) -> Self:
        source = cls.__new__(cls)
        source._hold(opened, chosen)
        return source

    def _hold(self, opened: Opened, chosen: _Selection | None = None) -> None:
        (self._scanned, self._request, self._are_files), self._selection = opened, chosen

    @property
    def format(self) -> str:
        """The format that was read, such as "voc", "folders", "nemo" or "pack"."""
        return self._scanned.format()

    @cached_property
    def problems(self) -> list[Problem]:
        """What was left out or guessed, by file and line. A clean data set has none."""
        return [Problem(*fields) for fields in self._scanned.problems(self._scanned.problem_count())]

    @property
    def notes(self) -> list[str]:
        """The choices that the scan made because no argument did, such as which split to read."""
        return self._scanned.notes()

    def __len__(self) -> int:
        return len(self._scanned)

    def select(self, indices: ArrayLike | slice) -> Self:
        """Returns a scan of some of the samples, with the same classes. No file is copied.

        Args:
            indices: The indices of the samples, in the order that they are to have; a slice; or a bool for each sample.
        """
        parts, samples = self._as_selection()
        return self._of_selection(_Selection(parts, samples[selection.checked_indices(indices, len(self))]))

    def split(self, share: float, *, seed: int = 0, stratify: bool = False) -> tuple[Self, Self]:
        """Divides the samples at random into a training part and a held-out part, in the same way on every machine.

        Args:
            share: The fraction of the samples to hold out, between 0 and 1.
            seed: Decides which samples are held out.
            stratify: Whether each class gives that fraction of its samples. A sample of several classes counts for the
                rarest.

        Returns:
            The remaining samples, and then the held-out ones.
        """
        if not 0 < checks.real_number(share, "share", 0, 1) < 1 or len(self) < 2:
            raise ArgumentError(f"a share of {share} of {len(self)} samples leaves one side empty")
        groups = labels.strata(self._scanned, "stratify=True") if stratify else np.zeros(len(self), np.int64)
        is_held_out = np.zeros(len(self), bool)
        is_held_out[selection.held_out(groups, share, checks.seed(seed))] = True
        return self.select(~is_held_out), self.select(is_held_out)

    def __add__(self, other: Self) -> Self:
        """The samples of both. Classes go by their names, and those that only `other` has get the next labels."""
        if not isinstance(other, Source):
            return NotImplemented
        sides = self._as_selection(), other._as_selection()
        parts = list({id(part): part for side in sides for part in side.parts}.values())
        starts = dict(zip(map(id, parts), np.cumsum([0, *map(len, parts)]).tolist(), strict=False))
        samples = [
            np.concatenate([starts[id(part)] + np.arange(len(part)) for part in own])[chosen] for own, chosen in sides
        ]
        return self._of_selection(_Selection(parts, np.concatenate(samples)))

    def _as_selection(self) -> _Selection:
        return self._selection or _Selection([self], np.arange(len(self)))

    @classmethod
    def _of_selection(cls, chosen: _Selection) -> Self:
        return cls._of(_opened(chosen), chosen)

    @cached_property
    def _columns(self) -> Columns:
        return Columns.of(self._scanned.columns())

    @cached_property
    def kept(self) -> list[str]:
        """The columns of its table that `keep=` has named."""
        return self._scanned.texts(kept.NAMES)

    def _kept_of(self, index: int) -> dict[str, Any]:
        return {name: kept.values_of(self._columns, name, np.array([index])).tolist()[0] for name in self.kept}

    def _keeping(self, names: Sequence[str]) -> Self:
        """The same samples, with these columns of their table too."""
        if not (missing := [name for name in names if name not in self.kept]):
            return self
        if self._selection is not None:
            return self._of_selection(
                self._selection._replace(parts=[part._keeping(names) for part in self._selection.parts])
            )
        if self._request is None:
            raise ArgumentError(
                f"this {self.format} data has no column {missing[0]!r} to keep; a pack or a pickle has "
                f"only those that its scan kept"
            )
        again = self._of(open_request(dataclasses.replace(self._request, keep=(*self.kept, *missing)), None))
        again._check_identity(self._identity())
        return again

    def _identity(self) -> int:
        """It changes if a sample gets another place or another label."""
        return int(
            fingerprint(
                [self._columns[name].values for name in ("names.bytes", "labels") if name in self._columns]
            ).values[0]
        )

    def _check_identity(self, identity: object) -> None:
        if identity != self._identity():
            place = self._scanned.root() if self._request is None else self._request.place
            raise StateError(f"{place}: its samples have changed since it was scanned; scan it again")

    def __getstate__(self) -> dict[str, object]:
        """Files go by their columns. A pack, and any other data that holds its bytes itself, is opened again."""
        request, fields = self._request, dict[str, object]()
        if self._selection is not None:
            fields = {
                "parts": list(self._selection.parts),
                "samples": self._selection.samples,
                "identity": self._identity(),
            }
        elif not self._are_files:
            fields = {"request": vars(request), "identity": self._identity()}
        elif self.format == "pack":
            fields = {"pack": self._scanned.root()}
        else:
            fields = {
                "columns": self._scanned.to_bytes(),
                "request": vars(request) if request and request.names else None,
            }
        return pickles.stamped(fields, _PICKLE_VERSION)

    def __setstate__(self, state: dict[str, object] | bytes) -> None:
        # Up to version 2, the bytes were the whole state.
        fields: dict[str, Any] = (
            {"columns": state} if isinstance(state, bytes) else pickles.checked(state, self, _PICKLE_VERSION)
        )
        request = Request(**fields["request"]) if fields.get("request") else None
        if "parts" in fields:
            chosen = _Selection(fields["parts"], fields["samples"])
            self._hold(_opened(chosen), chosen)
        elif "pack" in fields:
            self._hold(Opened(scan_natively(Request(str(fields["pack"]), self.kind))))
        elif "columns" in fields:
            self._hold(Opened(_native.Scanned.from_bytes(fields["columns"]), request))
        else:
            self._hold(open_request(Request(**fields["request"]), None))
        if "identity" in fields:
            self._check_identity(fields["identity"])


def _opened(chosen: _Selection) -> Opened:
    return Opened(selection.selected([part._scanned for part in chosen.parts], chosen.samples), are_files=False)


class ImageSource(Source):
    """The result of a scan of images."""

    @classmethod
    def _of_pack(cls, folder: StrPath) -> Self:
        """Pickles of version 2 call this by its name."""
        return cls(scan_natively(Request(str(folder), cls.kind)))

    @cached_property
    def classes(self) -> list[str]:
        """The name of each class, in the order of the labels."""
        return self._scanned.classes()

    @cached_property
    def files(self) -> list[str]:
        """The path of each image. A pack has them relative to the folder that was packed."""
        return list(map(self._scanned.path, range(len(self))))

    def check_images(self, *, threads: int | None = None) -> list[Problem]:
        """Decodes every image, and lists broken files, duplicates, and labels that do not fit their image.

        Args:
            threads: The number of threads. By default it is this process's share of the cores.
        """
        with Progress("Decoding") as show:
            return [Problem(*fields) for fields in self._scanned.inspect_images(checks.threads(threads), show)]

    def read_image(self, index: SupportsIndex) -> NDArray[np.uint8]:
        """Decodes one image to upright RGB pixels. A pack's original files need no longer exist.

        Args:
            index: The number of the sample, counted from 0.
        """
        index = checks.index(index, len(self))
        content = self._scanned.read(index)
        try:
            return read_image(content)
        except DataError as error:
            raise type(error)(f"{self._scanned.path(index)}: {error}") from None
