"""The commands on a detection data set."""

import argparse
import itertools
import math
from functools import partial

import numpy as np
from PIL.Image import Image

import stoker
from stoker._support.problems import Problem
from stoker.cli.kinds import images
from stoker.cli.kinds.figures import Facts, Histograms, by_octave
from stoker.cli.timing import loader_options
from stoker.imgaug import augmenters as iaa
from stoker.sources import Annotations

DEFAULT_SIZE = 640
#: How many images without boxes a scan names. In YOLO data a forgotten label file shows in no other way.
_FILES_NAMED = 5


def standard_augmenter() -> iaa.Augmenter:
    shift = {"x": (-0.1, 0.1), "y": (-0.1, 0.1)}
    return iaa.Sequential(
        [
            iaa.Fliplr(0.5),
            iaa.Affine(scale=(0.8, 1.2), translate_percent=shift, rotate=(-10, 10)),
            iaa.Multiply((0.8, 1.2)),
            iaa.LinearContrast((0.8, 1.2)),
        ]
    )


def survey(annotations: Annotations, options: argparse.Namespace) -> tuple[Facts, list[Problem]]:
    offsets, crowd = map(annotations._scanned.column, ["instances", "crowd"])
    without_boxes = np.flatnonzero(np.diff(offsets) == 0)
    facts = {
        "format": annotations.format,
        "images": len(annotations),
        "images_without_boxes": len(without_boxes),
        "first_without_boxes": [annotations._scanned.path(index) for index in without_boxes[:_FILES_NAMED].tolist()],
        "boxes": len(crowd),
        "crowd": int(crowd.sum()),
        "classes": annotations.classes,
        "boxes_per_class": images.counts_by_label(annotations),
        "notes": annotations.notes,
    }
    if annotations.targets:
        facts["instances_with"] = _instances_with_targets(annotations)
    if annotations.keypoint_names:
        facts |= {"keypoint_names": annotations.keypoint_names, "flip_idx": annotations.flip_idx}
    return facts, images.problems(annotations, options)


def _instances_with_targets(annotations: Annotations) -> dict[str, int]:
    targets, counts = annotations._target_columns, {}
    if targets.rings is not None and targets.runs is not None:
        counts["polygons"] = np.count_nonzero(np.diff(targets.rings.offsets))
        counts["run lengths"] = np.count_nonzero(np.diff(targets.runs.offsets))
    if targets.keypoints is not None:
        counts["keypoints"] = np.count_nonzero(targets.keypoints[..., 2].any(axis=1))
    if targets.corners is not None:
        counts["corners"] = np.intp(len(targets.corners))
    return {name: int(count) for name, count in counts.items()}


def describe(facts: Facts) -> list[str]:
    named = facts["first_without_boxes"]
    unnamed = facts["images_without_boxes"] - len(named)
    return [
        f"images   {facts['images']} ({facts['images_without_boxes']} without boxes)",
        *(f"         no boxes in {file}" for file in named),
        *([f"         and in {unnamed} more"] if unnamed else []),
        f"boxes    {facts['boxes']} ({facts['crowd']} crowd)",
        *(f"{count:9}  with {name}" for name, count in facts.get("instances_with", {}).items()),
        *images.describe_classes(facts, facts["boxes_per_class"]),
    ]


def bench(annotations: Annotations, options: argparse.Namespace) -> None:
    size = DEFAULT_SIZE if options.size is None else options.size
    augment, common = standard_augmenter(), {**loader_options(options), "targets": annotations.targets or None}
    make_loader = partial(stoker.DetectionLoader, annotations, size=size, augment=augment, shuffle=True, **common)
    pipeline = f"flip, affine, multiply, contrast, letterbox to {size} x {size}"
    images.bench(annotations, make_loader, pipeline, options)


def preview(annotations: Annotations, options: argparse.Namespace) -> tuple[list[Image], int]:
    loader = stoker.DetectionLoader(
        annotations,
        size=images.PREVIEW_SIZE if options.size is None else options.size,
        augment=None if options.no_augment else standard_augmenter(),
        shuffle=True,
        targets=annotations.targets,
        mosaic=options.mosaic or 0,
        **loader_options(options),
    )
    cells = loader._preview_cells(loader.batch_size)
    return cells, math.ceil(math.sqrt(len(cells)))


def stats(annotations: Annotations, options: argparse.Namespace) -> tuple[Facts, Histograms]:
    boxes = annotations._scanned.column("boxes").astype(float)
    histograms = {
        "boxes by class": images.by_class(annotations),
        "boxes by the root of their area": by_octave(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))),
    }
    targets = annotations._target_columns
    if targets.rings is not None:
        histograms["rings by their points"] = by_octave(np.diff(targets.rings.items.offsets))
    if targets.keypoints is not None:
        labelled = np.count_nonzero(targets.keypoints[..., 2], axis=0).tolist()
        histograms["labelled keypoints by name"] = dict(zip(annotations.keypoint_names, labelled, strict=True))
    if targets.corners is not None:
        across, down = (targets.corners[:, 1] - targets.corners[:, 0]).T
        counts, edges = np.histogram(np.degrees(np.arctan2(down, across)).round(3) % 90, 6, (0, 90))
        bars = (f"{low:.0f} to {high:.0f}" for low, high in itertools.pairwise(edges))
        histograms["boxes by their turn in degrees"] = dict(zip(bars, counts.tolist(), strict=True))
    return images.stats(annotations, histograms, options)
