"""The result of a scan: a view of native columns, with no Python object per image."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, SupportsIndex, TypedDict

import numpy as np
from numpy.typing import NDArray

from stoker import _arguments, _native, _pack_manifest
from stoker._image import read_image
from stoker._problems import Problem
from stoker._progress import Progress
from stoker.errors import DataError

PROBLEMS_SHOWN = 3


class Sample(TypedDict):
    """One image's annotations. Boxes are x1, y1, x2, y2 in pixels, and labels index `classes`."""

    filename: str
    gt_bboxes: NDArray[np.float32]
    gt_labels: NDArray[np.int64]
    groundtruth_is_crowd: NDArray[np.bool_]


class Annotations:
    """The images and boxes of a data set, as `scan` returns them. Each read gives new arrays."""

    def __init__(self, scanned: _native.Scanned, pack: _pack_manifest.Contents | None = None) -> None:
        self._scanned, self._pack = scanned, pack
        self._table = scanned.table()

    @classmethod
    def _of_pack(cls, path: str) -> "Annotations":
        pack = _pack_manifest.read(path, "detection")
        return cls(_native.Scanned.of_pack(*pack.native_arguments(), pack.classes), pack)

    @property
    def format(self) -> str:
        """The format that was read, such as "voc"."""
        return self._scanned.format()

    @cached_property
    def classes(self) -> list[str]:
        """The name of each label."""
        return self._table.classes()

    @cached_property
    def problems(self) -> list[Problem]:
        """What was left out or guessed, by file and line. A clean data set has none."""
        return [Problem(*fields) for fields in self._scanned.problems(self._scanned.problem_count())]

    @property
    def notes(self) -> list[str]:
        """The choices that the scan made because no argument did, such as which split to read."""
        return self._scanned.notes()

    def to_arrow(self) -> Any:
        """The table as a `pyarrow.Table` with a row for each image, on the same memory."""
        from stoker.detection._arrow import to_arrow

        return to_arrow(self._table.columns(), self._crowd_bits, self.classes)

    @cached_property
    def _crowd_bits(self) -> NDArray[np.uint8]:
        return np.packbits(self._table.columns()[-1], bitorder="little")

    def check_images(self, *, threads: int | None = None) -> list[Problem]:
        """Decodes every image, and lists broken files, duplicates, and boxes that do not fit their image."""
        with Progress("Decoding") as show:
            return [Problem(*fields) for fields in self._table.inspect(_arguments.threads(threads), show)]

    def read_image(self, index: SupportsIndex) -> NDArray[np.uint8]:
        """The upright RGB pixels of one image, also from a pack, whose files need no longer exist."""
        place = _arguments.index(index, len(self))
        content = self._table.read(place)
        try:
            return read_image(content)
        except DataError as error:
            raise type(error)(f"{self[place]['filename']}: {error}") from None

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, index: SupportsIndex) -> Sample:
        filename, boxes, labels, crowd = self._table.row(_arguments.index(index, len(self)))
        return {"filename": filename, "gt_bboxes": boxes, "gt_labels": labels, "groundtruth_is_crowd": crowd}

    def __iter__(self) -> Iterator[Sample]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return (
            f"Annotations(format={self.format!r}, images={len(self)}, boxes={self._table.box_count()}, "
            f"classes={len(self.classes)}, problems={self._scanned.problem_count()})"
        )

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A pack goes by its path."""
        return super().__reduce_ex__(protocol) if self._pack is None else (Annotations._of_pack, (self._pack.folder,))

    def __getstate__(self) -> bytes:
        return self._scanned.to_bytes()

    def __setstate__(self, state: bytes) -> None:
        Annotations.__init__(self, _native.Scanned.from_bytes(state))
