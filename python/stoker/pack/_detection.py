"""Packing images with their boxes and other targets."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support.problems import Problem
from stoker.datasets import Dataset, Features, List, Value
from stoker.errors import DataError
from stoker.pack._images import label_feature, shrunk
from stoker.pack._originals import Originals, unreadable
from stoker.pack._shards import IndexColumns, Packer, Row, file_cell, file_feature, stored_rows
from stoker.sources import Annotations
from stoker.sources._targets import SampleTargets, TargetColumns, moved, offsets_of


def _target_features(targets: TargetColumns) -> dict[str, Any]:
    number, count = Value("float32"), Value("uint32")
    features: dict[str, Any] = {}
    if targets.rings is not None:
        features["gt_polygons"] = List(List(List(List(number, 2))))
        features["gt_run_lengths"] = List({"size": List(count), "counts": List(count)})
    if targets.keypoints is not None:
        features["gt_keypoints"] = List(List(List(number, 3)))
    if targets.corners is not None:
        features["gt_corners"] = List(List(List(number, 2), 4))
    if targets.areas is not None:
        features["gt_areas"] = List(number)
    return features


class DetectionShard(NamedTuple):
    paths: list[str]
    drawn_sizes: NDArray[np.uint32]
    box_offsets: NDArray[np.uint64]
    boxes: NDArray[np.float32]
    labels: NDArray[np.int64]
    crowd: NDArray[np.bool_]
    targets: TargetColumns
    classes: list[str]
    max_side: int | None

    def features(self) -> Features:
        return Features(
            image=file_feature(_type="Image"),
            gt_bboxes=List(List(Value("float32"), 4)),
            gt_labels=List(label_feature(self.classes)),
            groundtruth_is_crowd=List(Value("bool")),
            drawn_size=List(Value("uint32"), 2),
            **_target_features(self.targets),
        )

    def rows(self, originals: Originals) -> Iterator[Row]:
        ends, has_targets = (self.box_offsets - self.box_offsets[0]).tolist(), bool(_target_features(self.targets))
        for number, (path, content) in enumerate(zip(self.paths, originals.images(self.paths), strict=True)):
            span = slice(ends[number], ends[number + 1])
            boxes, size = self.boxes[span], self.drawn_sizes[number]
            targets = self.targets.sample(span.start, span.stop) if has_targets else SampleTargets()
            if content is not None and self.max_side is not None:
                try:
                    original = bytes(content)
                    (height, width), upright = _native.upright(original, size.tolist(), boxes.tolist())
                    if max(height, width) > self.max_side:
                        smaller, new_size = shrunk(original, height, width, self.max_side)
                        scale = np.divide(new_size, (width, height))
                        matrix = np.array(_native.upright_matrix(original, size.tolist())) * scale[:, None]
                        content, targets = smaller, moved(targets, matrix.tolist(), new_size[::-1])
                        # The smaller image has a new size and no EXIF, so no loader can warn of this later.
                        if len(boxes) and size.any() and (readings := _native.both_readings(original, size.tolist())):
                            originals.problems.append(Problem(path, None, readings, "warning"))
                        boxes, size = np.reshape(upright, (-1, 4)) * np.tile(scale, 2), np.array(new_size, np.uint32)
                except DataError as error:
                    originals.problems.append(unreadable(path, error))
            yield {
                "image": None if content is None else file_cell(content, path),
                "gt_bboxes": boxes,
                "gt_labels": self.labels[span],
                "groundtruth_is_crowd": self.crowd[span],
                "drawn_size": size,
                **targets,
            }

    def index_columns(self, shard: str) -> IndexColumns:
        """They are read back, since the shard may be one that an earlier run has left."""
        if self.max_side is None:
            return {}
        stored = stored_rows(shard)
        boxes = np.concatenate([boxes.reshape(-1, 4) for boxes in stored["gt_bboxes"]], dtype=np.float32)
        return {"drawn_sizes": stored["drawn_size"][:], "boxes": boxes, **self._stored_targets(shard)}

    def _stored_targets(self, shard: str) -> IndexColumns:
        if not (names := list(_target_features(self.targets))):
            return {}
        samples = cast(list[SampleTargets], list(Dataset.from_file(shard).select_columns(names)))
        rings, runs, run_sizes, keypoints, corners, _ = self.targets.with_values_of(samples)
        columns = {"run_sizes": run_sizes, "keypoints": keypoints, "corners": corners}
        if rings is not None and runs is not None:
            columns |= {"points": rings.items.items, "runs": np.diff(runs.offsets), "run_lengths": runs.items}
        return {name: column for name, column in columns.items() if column is not None}


class DetectionPacker(Packer):
    def __init__(self, annotations: Annotations, max_side: int | None) -> None:
        self._annotations, self._max_side, self.paths = annotations, max_side, annotations.files

    def identity(self) -> object:
        annotations = self._annotations
        drawn_sizes = annotations._scanned.column("drawn_sizes")
        identity = annotations._table.content_hash(), self._max_side, drawn_sizes.tobytes()
        return (*identity, annotations.targets) if annotations.targets else identity

    def shard(self, start: int, stop: int) -> DetectionShard:
        column = self._annotations._scanned.column
        offsets = column("instances")[start : stop + 1]
        span = slice(int(offsets[0]), int(offsets[-1]))
        return DetectionShard(
            paths=self.paths[start:stop],
            drawn_sizes=column("drawn_sizes")[start:stop],
            box_offsets=offsets,
            boxes=column("boxes")[span],
            labels=column("labels")[span],
            crowd=column("crowd")[span].view(bool),
            targets=self._annotations._target_columns.part(span.start, span.stop),
            classes=self._annotations.classes,
            max_side=self._max_side,
        )

    def index_keywords(self, columns: IndexColumns, ranges: NDArray[np.uint64]) -> dict[str, Any]:
        keywords: IndexColumns = {name: columns.pop(name) for name in ("drawn_sizes", "boxes") if name in columns}
        if "runs" in columns:
            # Shards give the count of each instance's runs, since offsets cannot be joined.
            columns["runs"] = offsets_of(columns["runs"].tolist())
        names = filter(self._annotations._scanned.has_column, columns)
        return {**keywords, "moved_targets": {name: columns[name].reshape(-1).view(np.uint8) for name in names}}
