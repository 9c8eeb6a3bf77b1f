"""stoker's Pool beside imgaug's own, on batches of four 64 x 64 images with a keypoint each. Needs NumPy 1."""

import importlib
import json
import os
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

from machine import describe_machine
from report import beside_goal, table

ROUNDS = 3
METHODS = ("map_batches", "imap_batches")
# The augmenter, the number of batches for stoker and for imgaug, and the goal.
CASES: dict[str, tuple[Callable[[Any], Any], int, int, int]] = {
    "Fliplr + CoarseDropout": (
        lambda iaa: iaa.Sequential([iaa.Fliplr(0.5), iaa.CoarseDropout(0.1, size_percent=0.1)]),
        4000,
        1000,
        30,
    ),
    "Dropout": (lambda iaa: iaa.Dropout(0.1), 4000, 1000, 25),
    "PiecewiseAffine": (lambda iaa: iaa.PiecewiseAffine(0.2, 8, 8), 1000, 4, 1000),
}
CALLS = ("seq(image=x)", "seq(image=x, bounding_boxes=boxes)", "seq.to_deterministic()")


def microseconds(pool: Any, batches: list[Any], method: str, chunksize: int) -> float:
    """For each batch, with a pixel and every coordinate of its result read."""
    start, total = time.perf_counter(), 0.0
    for batch in getattr(pool, method)(batches if method == "map_batches" else (each for each in batches), chunksize):
        total += batch.images_aug.item(-1)
        for points in batch.keypoints_aug:
            for point in points.keypoints:
                total += point.x + point.y
    assert total > 0
    return (time.perf_counter() - start) / len(batches) * 1e6


def measure(library: str, case: str) -> list[float]:
    vars(np).update(bool=bool, complex=complex)
    ia = importlib.import_module(library)
    iaa = ia.augmenters
    if case not in CASES:
        image = np.zeros((1, 1, 3), np.uint8)
        boxes = ia.BoundingBoxesOnImage([ia.BoundingBox(0, 0, 1, 1)], image.shape)
        names = {"seq": iaa.Sequential([iaa.Fliplr(0.5), iaa.Flipud(0.5), iaa.Crop(px=0)]), "x": image, "boxes": boxes}
        return [min(timeit.repeat(call, number=500, globals=names)) * 2e3 for call in CALLS]
    make, own_count, their_count, _ = CASES[case]
    images = np.random.default_rng(0).integers(0, 256, (4, 64, 64, 3), np.uint8)
    points = ia.KeypointsOnImage([ia.Keypoint(15, 25)], images.shape[1:])
    count = their_count if library == "imgaug" else own_count
    batches = [ia.Batch(images.copy(), keypoints=[points.deepcopy() for _ in images]) for _ in range(count)]
    sizes = [size for size in (1, 4, 32) if size < count]
    with make(iaa).pool(len(os.sched_getaffinity(0))) as pool:
        microseconds(pool, batches, METHODS[0], 1)
        return [min(microseconds(pool, batches, method, size) for size in sizes) for method in METHODS]


def medians(case: str) -> list[list[float]]:
    """Each side in a fresh process. Without the setting, imgaug's workers fight over the cores."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}

    def run(library: str) -> list[float]:
        return json.loads(subprocess.check_output([sys.executable, __file__, library, case], env=environment))

    turns = [(run("stoker.imgaug"), run("imgaug")) for _ in range(ROUNDS)]
    return [[statistics.median(times) for times in zip(*side, strict=True)] for side in zip(*turns, strict=True)]


def main() -> None:
    print(describe_machine("imgaug"))
    rows = (
        [f"{case}, `{name}`" if case in CASES else f"`{name}`, on one pixel", ours, theirs]
        + (beside_goal(theirs / ours, CASES[case][3]) if case in CASES else [theirs / ours])
        for case in [*CASES, "calls"]
        for name, ours, theirs in zip(METHODS if case in CASES else CALLS, *medians(case), strict=True)
    )
    table(["Microseconds a batch or call", "stoker", "imgaug", "Ratio", "Goal"], rows)


if __name__ == "__main__":
    print(measure(*sys.argv[1:])) if sys.argv[1:] else main()
