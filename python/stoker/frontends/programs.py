"""Transforms that lower themselves, as the loaders run them if a part is in Python: augmenters, and plain programs."""

import copy
import importlib
import threading
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from stoker.errors import ArgumentError
from stoker.frontends.library import Arrays, Form, InPython, Key, Pixels, Taken, Targets
from stoker.program import Lowerable, Program, Sample, run, some_of
from stoker.program.actions import in_turn
from stoker.program.lowering import Reseedable

_NOTHING = in_turn("a step of the part in Python", [])


class _Sample(NamedTuple):
    image: Pixels
    targets: Targets | None


class _InPython:
    """All from the first step in Python to the last, which its library runs in one call."""

    def __init__(self, name: str) -> None:
        self.__name__ = name


class Programs:
    likely_forms: Sequence[Form] = (Form("array"),)

    def __init__(self, transform: Lowerable, blank: int | None) -> None:
        program = transform.to_program()
        is_flat = program.description["node"] == some_of() and program.description["activated"] and not program.function
        is_flat &= program.description["uses_host"] is False
        if isinstance(transform, Reseedable):
            is_flat &= isinstance(transform, list) and len(transform) == len(program.children)
        programs = program.children if is_flat else [program]
        places = [place for place, step in enumerate(programs) if step.needs_python]
        first, end = places[0], places[-1] + 1
        middle = _InPython(" or ".join(programs[place].name for place in places))
        self.steps: Sequence[object] = [*programs[:first], middle, *[_NOTHING] * (end - first - 1), *programs[end:]]
        self._program = in_turn(program.name, [*[_NOTHING] * first, *programs[first:end]])
        self._augmenters: list[object] | None = None
        if isinstance(transform, Reseedable):
            self._augmenters = list(cast(list[object], transform))[first:end] if is_flat else [transform]
        self._blank, self._local = blank, threading.local()

    def take(self, sample: object) -> Taken:
        image, _ = cast(_Sample, sample)
        return Taken(Form("array"), lambda: Arrays([image], []), lambda arrays, _: sample)

    def lower(self, step: object, form: Form) -> tuple[Program, Form]:
        if not isinstance(step, Program):
            raise InPython("it is written in Python")
        return step, form

    def call(self, place: int, sample: object, key: Key) -> object:
        image, targets = cast(_Sample, sample)
        if self._augmenters is None:
            return _Sample(*self._run_program(image, targets, key))
        return _Sample(*self._run_augmenters(image, targets, key))

    def of_image(self, image: Pixels, form: Form, targets: Targets | None = None) -> object:
        return _Sample(image, targets)

    def image_of(self, sample: object) -> object:
        return cast(_Sample, sample).image

    def targets_of(self, sample: object) -> Targets:
        return cast(_Sample, sample).targets or Targets()

    def _run_program(self, image: Pixels, targets: Targets | None, key: Key) -> tuple[Pixels, Targets | None]:
        if targets is None:
            return run(self._program, [Sample(image)], *key)[0].image, None
        points = None if targets.points is None else targets.points.reshape(-1, 2).astype(np.float32)
        boxes = targets.boxes.astype(np.float32) if targets.class_map is None else None
        (result,) = run(self._program, [Sample(image, _coverage(targets), _map_of(targets), points, boxes)], *key)
        moved = self._with_map(targets, result.segmentation_map, result.heatmap)
        if result.boxes is not None:
            rows = targets.rows if len(result.boxes) else targets.rows[:0]
            moved = _kept(moved._replace(points=_like(result.keypoints, targets)), rows, result.boxes)
        return result.image, moved

    def _run_augmenters(self, image: Pixels, targets: Targets | None, key: Key) -> tuple[Pixels, Targets | None]:
        ia = importlib.import_module("stoker.imgaug")
        # An augmenter holds its generator, so each thread has a copy.
        if not hasattr(self._local, "augmenter"):
            self._local.augmenter = ia.augmenters.Sequential(copy.deepcopy(self._augmenters))
        augmenter = self._local.augmenter
        augmenter.seed_(int(np.random.SeedSequence(key).generate_state(1)[0]), deterministic_too=True)
        if targets is None:
            return augmenter(image=image), None
        columns = {}
        if (classes := _map_of(targets)) is not None:
            columns["segmentation_maps"] = [ia.SegmentationMapsOnImage(classes, image.shape)]
        if (coverage := _coverage(targets)) is not None:
            columns["heatmaps"] = [ia.HeatmapsOnImage(coverage, image.shape)]
        else:
            boxes = [
                ia.BoundingBox(*edges, label=_Label(label, row)) for row, label, edges in zip(*targets[:3], strict=True)
            ]
            columns["bounding_boxes"] = [ia.BoundingBoxesOnImage(boxes, image.shape)]
        if targets.points is not None:
            columns["keypoints"] = [ia.KeypointsOnImage.from_xy_array(targets.points.reshape(-1, 2), image.shape)]
        batch = augmenter.augment_batch_(ia.Batch(images=[image], **columns))
        found = {name: getattr(batch, f"{name}_aug")[0] for name in columns}
        size = batch.images_aug[0].shape[:2]
        for labels in (found[name] for name in ("bounding_boxes", "keypoints") if name in found):
            if labels.items and tuple(labels.shape[:2]) != size:
                raise ArgumentError(
                    f"the augmenter gave an image of {size}, but left its labels on one of {tuple(labels.shape[:2])}; "
                    "move them too, and set their shape"
                )
        classes, coverage = (
            found[name].get_arr() if name in found else None for name in ("segmentation_maps", "heatmaps")
        )
        moved = self._with_map(targets, classes, coverage)
        if "bounding_boxes" in found:
            points = _like(found["keypoints"].to_xy_array(), targets) if "keypoints" in found else None
            labels = [box.label for box in found["bounding_boxes"]]
            rows = np.array([getattr(label, "row", -1) for label in labels], np.int64)
            moved = _kept(moved._replace(points=points), rows, found["bounding_boxes"].to_xyxy_array(), labels)
        return batch.images_aug[0], moved

    def _with_map(self, targets: Targets, classes: Pixels | None, coverage: Pixels | None) -> Targets:
        if classes is None:
            return targets
        if targets.class_map is None:
            return targets._replace(masks=np.moveaxis(np.atleast_3d(classes), 2, 0))
        classes = np.atleast_3d(classes)[..., 0] + min(int(targets.class_map.min()), 0)
        if coverage is not None and coverage.shape[:2] == classes.shape:
            classes = np.where(np.atleast_3d(coverage)[..., 0].astype(float) < 0.5, self._blank or 0, classes)
        return targets._replace(class_map=classes)


class _Label(int):
    """A box's label that also knows its instance, through any copy."""

    row: int

    def __new__(cls, label: int, row: int = -1) -> "_Label":
        made = super().__new__(cls, label)
        made.row = row
        return made


def _map_of(targets: Targets) -> Pixels | None:
    if targets.class_map is not None:
        # A segmentation map holds nothing below 0, and `ignore_index` may be.
        return np.asarray(targets.class_map.astype(np.int32) - min(int(targets.class_map.min()), 0))
    return (
        None if targets.masks is None or not len(targets.masks) else np.moveaxis(targets.masks, 0, 2).astype(np.int32)
    )


def _coverage(targets: Targets) -> NDArray[np.float32] | None:
    """A heatmap of ones, which shows afterwards where a step has brought in what is no part of the image."""
    return None if targets.class_map is None else np.ones(targets.class_map.shape, np.float32)


def _like(points: Pixels | None, targets: Targets) -> Pixels | None:
    """Points that a step has added or dropped can no longer be dealt to the instances, and all count as unseen."""
    if points is None or targets.points is None:
        return None
    return (
        points.reshape(targets.points.shape)
        if points.size == targets.points.size
        else np.full(targets.points.shape, np.nan)
    )


def _kept(targets: Targets, rows: Pixels, boxes: Pixels, labels: Sequence[int] | None = None) -> Targets:
    places = np.asarray(rows, np.int64)
    points, masks = (
        None if part is None or (places < 0).any() else part[places] for part in (targets.points, targets.masks)
    )
    classes = targets.labels[places] if labels is None else np.array(labels, np.int64)
    return Targets(places, classes, boxes.astype(np.float64), points, masks)
