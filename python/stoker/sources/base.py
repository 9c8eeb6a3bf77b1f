"""What the results of all scans share. Each is a view of native columns, with no Python object per sample."""

import operator
from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar, Literal, Self, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks, pickles
from stoker._support.checks import StrPath
from stoker._support.problems import Problem, summarise, warn_of_data
from stoker._support.progress import Progress
from stoker.errors import ArgumentError, ArgumentTypeError, DataError
from stoker.sources.decoding import read_image

Kind = Literal["detection", "classification", "segmentation", "speech"]
Target = Literal["polygons", "masks", "keypoints", "corners"]
TARGETS: tuple[Target, ...] = ("polygons", "masks", "keypoints", "corners")
PROBLEMS_SHOWN = 3
_PICKLE_VERSION = 3


def scan_natively(
    path: str,
    kind: Kind | None,
    *,
    format: str | None = None,
    classes: Iterable[str] | None = None,
    root: str | None = None,
    split: str | None = None,
    targets: Iterable[str] | None = None,
    kpt_shape: Iterable[int] | None = None,
    flip_idx: Iterable[int] | None = None,
    threads: int | None = None,
) -> _native.Scanned:
    """Checks the arguments, scans, and warns of what was found."""
    shape = None if kpt_shape is None else _counts(kpt_shape, "kpt_shape")
    if shape is not None and len(shape) != 2:
        raise ArgumentError(f"kpt_shape must be the count of keypoints and of the numbers of each, not {shape}")
    with Progress("Scanning") as show:
        scanned = _native.scan(
            path,
            kind=None if kind is None else _text(kind, "kind"),
            format=None if format is None else _text(format, "format"),
            classes=None if classes is None else class_names(classes),
            root=root,
            split=None if split is None else _text(split, "split"),
            targets=list(target_names(targets)),
            kpt_shape=shape,
            flip_idx=None if flip_idx is None else _counts(flip_idx, "flip_idx"),
            threads=checks.threads(threads),
            show=show,
        )
    first = [Problem(*fields) for fields in scanned.problems(PROBLEMS_SHOWN)]
    if summary := "\n".join([*scanned.notes(), *summarise(first, scanned.problem_count())]):
        # Each problem of a list of clips names that list already.
        warn_of_data(summary if scanned.kind() == "speech" else f"{path}: {summary}")
    return scanned


def _text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise ArgumentTypeError(f"{name} must be text, not {value!r}")
    return value


def _counts(values: Iterable[int], name: str) -> list[int]:
    try:
        counts = [operator.index(value) for value in values]
    except TypeError:
        raise ArgumentTypeError(f"{name} must be a list of whole numbers, not {values!r}") from None
    if not all(0 <= count < 2**32 for count in counts):
        raise ArgumentError(f"{name} must hold numbers from 0, not {counts}")
    return counts


def target_names(targets: Iterable[str] | None) -> tuple[Target, ...]:
    """Checks a `targets` argument, which may be one name, and gives its names in the order of `TARGETS`."""
    if targets is not None and not isinstance(targets, Iterable):
        raise ArgumentTypeError(f"targets must be a list of names, not {targets!r}")
    names = [targets] if isinstance(targets, str) else [] if targets is None else list(targets)
    for name in names:
        if _text(name, "each of targets") not in TARGETS:
            raise ArgumentError(f"each of targets must be polygons, masks, keypoints or corners, not {name!r}")
    return tuple(name for name in TARGETS if name in names)


def class_names(classes: Iterable[str]) -> list[str]:
    if not checks.can_list_classes(classes):
        raise ArgumentTypeError(f"classes must be a list of names, not {type(classes).__name__}")
    names = [_text(name, "each of classes") for name in classes]
    if not names:
        raise ArgumentError("classes is empty; leave it out to take the data set's own")
    return names


class Source:
    """The result of a scan."""

    kind: ClassVar[Kind]

    def __init__(self, scanned: _native.Scanned) -> None:
        self._scanned = scanned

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


class ImageSource(Source):
    """The result of a scan of images."""

    @classmethod
    def _of_pack(cls, folder: StrPath) -> Self:
        """Pickles of version 2 call this by its name."""
        return cls(scan_natively(str(folder), cls.kind))

    @cached_property
    def classes(self) -> list[str]:
        """The name of each label."""
        return self._scanned.classes()

    @cached_property
    def files(self) -> list[str]:
        """The path of each image. A pack has the paths from the folder that was packed."""
        return list(map(self._scanned.path, range(len(self))))

    def check_images(self, *, threads: int | None = None) -> list[Problem]:
        """Decodes every image, and lists broken files, duplicates, and labels that do not fit their image."""
        with Progress("Decoding") as show:
            return [Problem(*fields) for fields in self._scanned.inspect_images(checks.threads(threads), show)]

    def read_image(self, index: SupportsIndex) -> NDArray[np.uint8]:
        """The upright RGB pixels of one image, also from a pack, whose files need no longer exist."""
        index = checks.index(index, len(self))
        content = self._scanned.read(index)
        try:
            return read_image(content)
        except DataError as error:
            raise type(error)(f"{self._scanned.path(index)}: {error}") from None

    def __getstate__(self) -> dict[str, object]:
        """A pack goes by its path."""
        is_pack = self.format == "pack"
        fields = {"pack": self._scanned.root()} if is_pack else {"columns": self._scanned.to_bytes()}
        return pickles.stamped(dict(fields), _PICKLE_VERSION)

    def __setstate__(self, state: dict[str, object] | bytes) -> None:
        # Up to version 2, the bytes were the whole state.
        fields = {"columns": state} if isinstance(state, bytes) else pickles.checked(state, self, _PICKLE_VERSION)
        if "pack" in fields:
            self._scanned = scan_natively(str(fields["pack"]), self.kind)
        else:
            self._scanned = _native.Scanned.from_bytes(fields["columns"])
