"""The targets besides boxes: as flat columns for many instances, and as the values of one sample."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self, TypedDict

import numpy as np
from numpy.typing import NDArray

from stoker import _native

#: The two rows of an affine map.
Matrix = Sequence[Sequence[float]]
Offsets = NDArray[np.int64]


class RunLengths(TypedDict):
    """A mask as COCO writes it uncompressed, and as `pycocotools.mask.frPyObjects` takes it."""

    #: The height and the width.
    size: list[int]
    #: Column by column, starting with background.
    counts: list[int]


class SampleTargets(TypedDict, total=False):
    """Each has an item for each of the sample's n boxes, and is there if it was scanned."""

    #: The rings of each instance, each k x 2. An instance that has run lengths, or only a box, has none.
    gt_polygons: list[list[NDArray[np.float32]]]
    gt_run_lengths: list[RunLengths | None]
    #: n x K x 3: x, y and visibility.
    gt_keypoints: NDArray[np.float32]
    #: n x 4 x 2.
    gt_corners: NDArray[np.float32]
    #: As a COCO file states them, or NaN. They come with any other target.
    gt_areas: NDArray[np.float32]


class Ragged(NamedTuple):
    """A list of items in each row. The offsets start at 0."""

    offsets: Offsets
    items: Any

    def part(self, start: int, stop: int) -> Self:
        offsets = self.offsets[start : stop + 1]
        first, end = int(offsets[0]), int(offsets[-1])
        items = self.items.part(first, end) if isinstance(self.items, Ragged) else self.items[first:end]
        return self._replace(offsets=offsets - first, items=items)

    def rows(self) -> list[Any]:
        items = self.items.rows() if isinstance(self.items, Ragged) else self.items.copy()
        return [items[start:stop] for start, stop in itertools.pairwise(self.offsets.tolist())]


def offsets_of(counts: Iterable[int]) -> Offsets:
    return np.fromiter(itertools.accumulate(counts, initial=0), np.int64)


def _joined(parts: Iterable[Any], dtype: type[np.generic], *row: int) -> NDArray[Any]:
    arrays = [np.asarray(part, dtype).reshape(len(part), *row) for part in parts]
    return np.concatenate([np.empty((0, *row), dtype), *arrays])


class TargetColumns(NamedTuple):
    """The targets of a run of instances. One that was not scanned is None."""

    rings: Ragged | None = None
    runs: Ragged | None = None
    run_sizes: NDArray[np.uint32] | None = None
    keypoints: NDArray[np.float32] | None = None
    corners: NDArray[np.float32] | None = None
    areas: NDArray[np.float32] | None = None

    @classmethod
    def of_scan(cls, scanned: _native.Scanned) -> Self:
        """They share the scan's memory. A scan stores no column in which every row would be blank."""
        targets, count = scanned.texts("targets"), len(scanned.column("labels"))

        def column(name: str, dtype: type[np.generic], *blank: int) -> NDArray[Any]:
            return scanned.column(name).view(dtype) if scanned.has_column(name) else np.zeros(blank, dtype)

        found: dict[str, Any] = {}
        if "polygons" in targets or "masks" in targets:
            points = Ragged(column("ring_points", np.int64, 1), column("points", np.float32, 0, 2))
            found["rings"] = Ragged(column("rings", np.int64, count + 1), points)
            found["runs"] = Ragged(column("runs", np.int64, count + 1), column("run_lengths", np.uint32, 0))
            found["run_sizes"] = column("run_sizes", np.uint32, count, 2)
        if "keypoints" in targets:
            found["keypoints"] = scanned.column("keypoints").reshape(count, len(scanned.texts("keypoint_names")), 3)
        if "corners" in targets:
            found["corners"] = column("corners", np.float32, count, 8).reshape(count, 4, 2)
        if targets and scanned.has_column("areas"):
            found["areas"] = scanned.column("areas")
        return cls(**found)

    def with_values_of(self, samples: Sequence[SampleTargets]) -> Self:
        """These same instances with the values that `samples` hold, in which only their places have changed."""
        found: dict[str, Any] = {}
        if self.rings is not None:
            rings = (ring for sample in samples for rings in sample["gt_polygons"] for ring in rings)
            found["rings"] = Ragged(self.rings.offsets, self.rings.items._replace(items=_joined(rings, np.float32, 2)))
            blank = RunLengths(size=[0, 0], counts=[])
            masks = [mask or blank for sample in samples for mask in sample["gt_run_lengths"]]
            counts = [mask["counts"] for mask in masks]
            found["runs"] = Ragged(offsets_of(map(len, counts)), _joined(counts, np.uint32))
            found["run_sizes"] = _joined([[mask["size"] for mask in masks]], np.uint32, 2)
        if self.keypoints is not None:
            points = (sample["gt_keypoints"] for sample in samples)
            found["keypoints"] = _joined(points, np.float32, *self.keypoints.shape[1:])
        if self.corners is not None:
            found["corners"] = _joined((sample["gt_corners"] for sample in samples), np.float32, 4, 2)
        return self._replace(**found)

    def part(self, start: int, stop: int) -> Self:
        def of(column: Any) -> Any:
            return column.part(start, stop) if isinstance(column, Ragged) else column[start:stop]

        return self._replace(**{name: of(column) for name, column in self._asdict().items() if column is not None})

    def sample(self, start: int, stop: int) -> SampleTargets:
        """Copies of the values of the instances from `start` up to `stop`."""
        part, sample = self.part(start, stop), SampleTargets()
        if part.rings is not None and part.runs is not None and part.run_sizes is not None:
            masks = zip(part.run_sizes.tolist(), part.runs.rows(), strict=True)
            sample["gt_polygons"] = part.rings.rows()
            sample["gt_run_lengths"] = [
                RunLengths(size=size, counts=runs.tolist()) if len(runs) else None for size, runs in masks
            ]
        if part.keypoints is not None:
            sample["gt_keypoints"] = part.keypoints.copy()
        if part.corners is not None:
            sample["gt_corners"] = part.corners.copy()
        if part.areas is not None:
            sample["gt_areas"] = part.areas.copy()
        return sample


def moved(sample: SampleTargets, matrix: Matrix, size: Sequence[int]) -> SampleTargets:
    """The targets in an image of this height and width, to which `matrix` maps them."""
    linear, shift = np.array(matrix)[:, :2], np.array(matrix)[:, 2]

    def move(points: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(points @ linear.T + shift, np.float32)

    result = sample.copy()
    if "gt_polygons" in sample:
        result["gt_polygons"] = [list(map(move, rings)) for rings in sample["gt_polygons"]]
        result["gt_run_lengths"] = [
            mask and RunLengths(size=list(size), counts=_native.moved_runs(mask["size"], mask["counts"], matrix, size))
            for mask in sample["gt_run_lengths"]
        ]
    if "gt_keypoints" in sample:
        result["gt_keypoints"] = points = sample["gt_keypoints"].copy()
        is_labelled = points[..., 2] > 0
        points[is_labelled, :2] = move(points[is_labelled, :2])
    if "gt_corners" in sample:
        result["gt_corners"] = move(sample["gt_corners"])
    if "gt_areas" in sample:
        result["gt_areas"] = sample["gt_areas"] * np.float32(abs(np.linalg.det(linear)))
    return result
