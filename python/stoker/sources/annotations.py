"""The images and boxes of a detection data set."""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, SupportsIndex, TypedDict

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker._support.progress import Progress
from stoker.sources._arrow import to_arrow
from stoker.sources.base import ImageSource

if TYPE_CHECKING:
    import pyarrow


class Sample(TypedDict):
    """One image's annotations. Boxes are x1, y1, x2, y2 in the upright image's pixels, and labels index `classes`."""

    filename: str
    gt_bboxes: NDArray[np.float32]
    gt_labels: NDArray[np.int64]
    groundtruth_is_crowd: NDArray[np.bool_]


class Annotations(ImageSource):
    """The images and boxes of a data set, as `scan` returns them. Each read gives new arrays."""

    kind = "detection"

    @cached_property
    def _table(self) -> _native.DetectionTable:
        return _native.DetectionTable(self._scanned)

    @cached_property
    def _may_be_turned(self) -> bool:
        """Fractions refer to the upright image, so for those formats no header need be read again."""
        return self.format not in ("yolo", "openimages")

    def to_arrow(self) -> "pyarrow.Table":
        """The table as a `pyarrow.Table` with a row for each image, on the same memory unless boxes must be turned."""
        return to_arrow(self._scanned, self._upright_boxes, self._crowd_bits)

    @cached_property
    def _upright_boxes(self) -> NDArray[np.float32]:
        with Progress("Reading headers") as show:
            turned = self._table.upright_boxes(checks.threads(None), show) if self._may_be_turned else None
        return self._scanned.column("boxes") if turned is None else turned

    @cached_property
    def _crowd_bits(self) -> NDArray[np.uint8]:
        return np.packbits(self._scanned.column("crowd"), bitorder="little")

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
            f"Annotations(format={self.format!r}, images={len(self)}, boxes={len(self._scanned.column('labels'))}, "
            f"classes={len(self.classes)}, problems={self._scanned.problem_count()})"
        )
