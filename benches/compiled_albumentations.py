"""Compiled pipelines of Albumentations, and each native transform alone, on one core. Names pick some transforms.

A ratio is the peer's time over ours, for a whole call on a photograph.
"""

import argparse
import os
import statistics
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import albumentations
import augrs
import cv2
import numpy as np

import stoker
from machine import describe_machine
from real_data import add_pictures, files_in
from report import beside_goal, figure, table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "helpers"))

from originals import albumentations_calls

BOXES = 8


def detection(library: ModuleType) -> Any:
    steps = [
        library.LongestMaxSize(640),
        library.PadIfNeeded(640, 640, fill=114),
        library.HorizontalFlip(),
        library.Affine(scale=(0.7, 1.3), translate_percent=(-0.1, 0.1), rotate=(-10, 10), fill=114, p=1),
        library.HueSaturationValue(),
        library.RandomBrightnessContrast(),
        library.Normalize(),
    ]
    return library.Compose(steps, bbox_params=library.BboxParams("coco", label_fields=["labels"], min_visibility=0.2))


def segmentation(library: ModuleType) -> Any:
    steps = [
        library.RandomResizedCrop((512, 512), scale=(0.5, 1)),
        library.HorizontalFlip(),
        library.ShiftScaleRotate(),
        library.ColorJitter(0.2, 0.2, 0.2, 0.05, p=0.8),
        library.GaussianBlur(p=0.3),
        library.Normalize(),
    ]
    return library.Compose(steps)


def with_boxes(pixels: np.ndarray) -> dict[str, Any]:
    shares = np.random.default_rng(0).uniform([0, 0, 0.1, 0.1], 0.5, (BOXES, 4))
    return {"image": pixels, "bboxes": (shares * (pixels.shape[1::-1] * 2)).tolist(), "labels": list(range(BOXES))}


def with_mask(pixels: np.ndarray) -> dict[str, Any]:
    return {"image": pixels, "mask": pixels[..., 0] // 32}


def microseconds(sides: Sequence[Callable[..., Any]], samples: Sequence[dict[str, Any]], rounds: int) -> list[float]:
    """The sides take turns, and the first round warms up."""
    found: list[list[float]] = [[] for _ in sides]
    for _ in range(rounds + 1):
        for side, taken in zip(sides, found, strict=True):
            start = time.perf_counter()
            for sample in samples:
                side(**sample)
            taken.append((time.perf_counter() - start) / len(samples))
    return [1e6 * statistics.median(taken[1:]) for taken in found]


def pipelines(photographs: list[np.ndarray]) -> Iterator[list[Any]]:
    for title, make, given in (
        (f"Detection, with {BOXES} boxes", detection, with_boxes),
        ("Segmentation, with a mask", segmentation, with_mask),
    ):
        original, start = make(albumentations), time.perf_counter()
        compiled, compiling = stoker.compile(original), time.perf_counter() - start
        ours, theirs, rust = microseconds([compiled, original, make(augrs)], [*map(given, photographs)], 7)
        assert compiled.native, compiled.explain()
        goals = [*beside_goal(theirs / ours, 3), rust, *beside_goal(rust / ours, 1.3)]
        yield [title, ours, theirs, *goals, *beside_goal(1e3 * compiling, 50, at_most=True)]


def alone(pixels: np.ndarray, names: list[str]) -> dict[str, np.ndarray]:
    """The original's microseconds and ours for each class, as the mean over its calls in the tests."""
    found = defaultdict(list)
    for call, tolerance, given, *_ in albumentations_calls.CALLS:
        name, original = call.partition("(")[0], eval(call, albumentations_calls.SCOPE)
        if isinstance(original, albumentations.BasicTransform) and (not names or name in names):
            original.p = 1
            # Only these need the boxes, which a Compose converts.
            needs_boxes = "BBox" in name
            original = albumentations_calls.with_labels(original) if needs_boxes else original
            sample = given(pixels)[1] if needs_boxes or name == "ToRGB" else {"image": pixels}
            found[name].append(
                microseconds([original, stoker.compile(original)], [sample] * (3 if tolerance else 10), 5)
            )
    return {name: np.mean(times, axis=0) for name, times in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="of transforms, each of which then gets a row")
    add_pictures(parser)
    options = parser.parse_args()
    photographs = [stoker.read_image(path) for path in files_in(options.pictures, ".jpg")[:48]]
    print(describe_machine("albumentations", "augrs-py", "opencv-python-headless"))
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    cv2.setNumThreads(1)
    warnings.simplefilter("ignore")
    if not options.names:
        peers = ["Albumentations", "Ratio", "Goal", "augrs", "Ratio", "Goal"]
        table(["Microseconds a call", "stoker", *peers, "Milliseconds to compile", "Goal"], pipelines(photographs))
    times = alone(photographs[0], options.names)
    ratios = {name: float(theirs / ours) for name, (theirs, ours) in times.items()}
    shown = [name for name in sorted(ratios, key=ratios.__getitem__) if options.names or ratios[name] < 1]
    rows = [[f"`{name}`", *map(float, times[name][::-1]), *beside_goal(ratios[name], 1)] for name in shown]
    mean = figure(statistics.geometric_mean(ratios.values()))
    rows.append([f"Geometric mean of all {len(ratios)}; any under 1 are above", "", "", mean])
    table(["Microseconds for a transform alone", "stoker", "Albumentations", "Ratio", "Goal"], rows)


if __name__ == "__main__":
    main()
