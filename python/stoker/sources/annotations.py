"""The images and instances of a detection data set."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, SupportsIndex, cast

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker._support.problems import warn_of_data
from stoker._support.progress import Progress
from stoker.errors import ArgumentError
from stoker.sources._arrow import to_arrow
from stoker.sources._ids import Ids, ids_of_files, read_only, stated_ids
from stoker.sources._targets import SampleTargets, TargetColumns, moved
from stoker.sources.base import ImageSource
from stoker.sources.request import Target, target_names

if TYPE_CHECKING:
    import pyarrow


class Sample(SampleTargets):
    """The annotations of one image, as a dict.

    If the scan read further targets, it also has `gt_polygons` and `gt_run_lengths`, `gt_keypoints` or `gt_corners`,
    and `gt_areas` where a COCO file states them.
    """

    #: The path of the image.
    filename: str
    #: n x 4: x1, y1, x2, y2 in the pixels of the upright image.
    gt_bboxes: NDArray[np.float32]
    #: The class of each box, as an index into `classes`.
    gt_labels: NDArray[np.int64]
    #: Whether each box marks a crowd, a difficult object or a region to ignore.
    groundtruth_is_crowd: NDArray[np.bool_]


class Annotations(ImageSource):
    """The images and instances of a detection data set, as `stoker.scan` returns them.

    `annotations[i]` is a `Sample`, with new arrays each time.
    """

    kind = "detection"

    @cached_property
    def _table(self) -> _native.DetectionTable:
        return _native.DetectionTable(self._scanned)

    @cached_property
    def _may_be_turned(self) -> bool:
        """Fractions refer to the upright image, so for those formats no header need be read again."""
        return self.format not in ("yolo", "openimages") and self._request is None

    @cached_property
    def targets(self) -> tuple[Target, ...]:
        """What was scanned besides boxes."""
        return target_names(self._scanned.texts("targets"))

    def _require(self, targets: Iterable[Target]) -> None:
        outlines = {"polygons", "masks"}
        scanned = {*self.targets, *(outlines if outlines & set(self.targets) else ())}
        if missing := [name for name in targets if name not in scanned]:
            again = "pack the data set again" if self.format == "pack" else "call stoker.scan"
            raise ArgumentError(f"the data was scanned without {' and '.join(missing)}; {again} with targets={missing}")

    @property
    def notes(self) -> list[str]:
        """The choices that the scan made because no argument did, and what else the files hold."""
        notes = super().notes
        if (unread := self._scanned.texts("unread_targets")) and self.format != "pack":
            notes.append(f"the files also hold {' and '.join(unread)}; pass targets= to read them")
        if self.keypoint_names and self.flip_idx is None:
            notes.append("the keypoints' sides cannot be told, so no image is mirrored; pass flip_idx= to tell them")
        return notes

    @cached_property
    def image_ids(self) -> Ids:
        """Each image's id in a COCO file. In other formats it is the stem of its name, as a number if all are numbers.

        Where two images share a stem, each id is the image's path from the folder that holds them all.
        """
        stated = self._stated_ids("image_ids")
        return ids_of_files(self.files) if stated is None else stated

    @cached_property
    def category_ids(self) -> Ids:
        """Each label's id in a COCO file, or -1 if the file lacks the class. In other formats it is the label."""
        stated = self._stated_ids("category_ids")
        return read_only(np.arange(len(self.classes), dtype=np.int64)) if stated is None else stated

    def _stated_ids(self, column: str) -> Ids | None:
        stated = stated_ids(self._scanned, column)
        if self._scanned.source_format() == "coco" and stated is None and self.classes:
            warn_of_data(f"this COCO data was saved without the file's {column}; pack or scan it again to get those")
        return stated

    @property
    def keypoint_names(self) -> list[str]:
        """The name of each keypoint, or its number if it has none. It is empty unless keypoints were scanned."""
        return self._scanned.texts("keypoint_names")

    @property
    def flip_idx(self) -> list[int] | None:
        """The keypoint that takes each one's place in a mirror, or None if the sides cannot be told."""
        return self._scanned.column("flip_idx").tolist() if self._scanned.has_column("flip_idx") else None

    def to_arrow(self) -> "pyarrow.Table":
        """Returns a `pyarrow.Table` with a row for each image. It shares the scan's memory, unless EXIF turns boxes."""
        return to_arrow(self._scanned, self._upright_boxes, self._crowd_bits, self._upright_targets)

    @cached_property
    def _target_columns(self) -> TargetColumns:
        return TargetColumns.of_scan(self._scanned)

    @cached_property
    def _upright_targets(self) -> TargetColumns:
        if not self.targets or np.may_share_memory(self._upright_boxes, self._scanned.column("boxes")):
            return self._target_columns
        return self._target_columns.with_values_of(list(self))

    @cached_property
    def _upright_boxes(self) -> NDArray[np.float32]:
        with Progress("Reading headers") as show:
            turned = self._table.upright_boxes(checks.threads(None), show) if self._may_be_turned else None
        return self._scanned.column("boxes") if turned is None else turned

    @cached_property
    def _crowd_bits(self) -> NDArray[np.uint8]:
        return np.packbits(self._scanned.column("crowd"), bitorder="little")

    def __getitem__(self, index: SupportsIndex) -> Sample:
        sample = self._sample(index, upright=self._may_be_turned)
        return cast(Sample, self._kept_of(checks.index(index, len(self))) | sample) if self.kept else sample

    def _sample(self, index: SupportsIndex, *, upright: bool) -> Sample:
        """Boxes that need not be `upright` are as written, which spares reading the image's header."""
        index = checks.index(index, len(self))
        filename, boxes, labels, crowd = self._table.row(index, upright)
        sample: Sample = {"filename": filename, "gt_bboxes": boxes, "gt_labels": labels, "groundtruth_is_crowd": crowd}
        if self.targets:
            targets = self._target_columns.sample(*self._scanned.column("instances")[index : index + 2].tolist())
            turn = self._table.turn(index) if upright else None
            return {**sample, **(targets if turn is None else moved(targets, *turn))}
        return sample

    def __iter__(self) -> Iterator[Sample]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return (
            f"Annotations(format={self.format!r}, images={len(self)}, boxes={len(self._scanned.column('labels'))}, "
            f"classes={len(self.classes)}, problems={self._scanned.problem_count()})"
        )
