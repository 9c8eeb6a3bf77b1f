"""The result of a scan: a view of native columns, with no Python object per image."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, SupportsIndex, TypedDict

import numpy as np
from numpy.typing import NDArray

from stoker import _native, _pack_manifest
from stoker._support import checks
from stoker._support.problems import Problem
from stoker._support.progress import Progress
from stoker.errors import DataError
from stoker.sources.decoding import read_image

PROBLEMS_SHOWN = 3


class Sample(TypedDict):
    """One image's annotations. Boxes are x1, y1, x2, y2 in the upright image's pixels, and labels index `classes`."""

    filename: str
    gt_bboxes: NDArray[np.float32]
    gt_labels: NDArray[np.int64]
    groundtruth_is_crowd: NDArray[np.bool_]


class Annotations:
    """The images and boxes of a data set, as `scan` returns them. Each read gives new arrays."""

    #: The folder that was scanned, from which a pack names its files.
    _root: str | None = None

    def __init__(self, scanned: _native.Scanned, pack: _pack_manifest.Contents | None = None) -> None:
        self._scanned, self._pack = scanned, pack
        self._table = scanned.table()
        # Fractions refer to the upright image, so for those formats no header need be read again.
        self._may_be_turned = scanned.format() not in ("yolo", "openimages")

    @classmethod
    def _of_pack(cls, path: str) -> "Annotations":
        pack = _pack_manifest.read(path, "detection")
        return cls(_native.Scanned.of_pack(*pack.native_arguments(), pack.classes, pack.fingerprint), pack)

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
        """The table as a `pyarrow.Table` with a row for each image, on the same memory unless boxes must be turned."""
        from stoker.sources._arrow import to_arrow

        columns = self._table.columns()
        if self._turned_boxes is not None:
            columns[3] = self._turned_boxes
        return to_arrow(columns, self._crowd_bits, self.classes)

    @cached_property
    def _turned_boxes(self) -> NDArray[np.float32] | None:
        with Progress("Reading headers") as show:
            return self._table.upright_boxes(checks.threads(None), show) if self._may_be_turned else None

    @cached_property
    def _crowd_bits(self) -> NDArray[np.uint8]:
        return np.packbits(self._table.columns()[-1], bitorder="little")

    def check_images(self, *, threads: int | None = None) -> list[Problem]:
        """Decodes every image, and lists broken files, duplicates, and boxes that do not fit their image."""
        with Progress("Decoding") as show:
            return [Problem(*fields) for fields in self._table.inspect(checks.threads(threads), show)]

    def read_image(self, index: SupportsIndex) -> NDArray[np.uint8]:
        """The upright RGB pixels of one image, also from a pack, whose files need no longer exist."""
        place = checks.index(index, len(self))
        content = self._table.read(place)
        try:
            return read_image(content)
        except DataError as error:
            raise type(error)(f"{self[place]['filename']}: {error}") from None

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, index: SupportsIndex) -> Sample:
        return self._sample(index, upright=self._may_be_turned)

    def _sample(self, index: SupportsIndex, *, upright: bool) -> Sample:
        """Boxes that need not be `upright` are as written, which spares reading the image's header."""
        filename, boxes, labels, crowd = self._table.row(checks.index(index, len(self)), upright)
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
