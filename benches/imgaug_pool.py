"""stoker's Pool beside imgaug's own, on batches of four 64 x 64 images with a keypoint each. Needs NumPy 1."""

import os
import statistics
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
from skimage import data

import stoker.imgaug
from machine import describe_machine

vars(np).update(bool=bool, complex=complex)
import imgaug  # noqa: E402

ROUNDS = 5
# The augmenter, the batches for stoker and for imgaug, and the goal.
CASES: dict[str, tuple[Callable[[Any], Any], int, int, int]] = {
    "Fliplr + CoarseDropout": (
        lambda iaa: iaa.Sequential([iaa.Fliplr(0.5), iaa.CoarseDropout(0.1, size_percent=0.1)]),
        2000,
        2000,
        30,
    ),
    "Dropout": (lambda iaa: iaa.Dropout(0.1), 2000, 2000, 25),
    "PiecewiseAffine": (lambda iaa: iaa.PiecewiseAffine(0.2, 8, 8), 500, 32, 1000),
}


def batches(ia: Any, count: int) -> list[Any]:
    image = ia.imresize_single_image(data.astronaut(), (64, 64))
    points = ia.KeypointsOnImage([ia.Keypoint(15, 25)], image.shape)
    return [ia.Batch(np.array([image] * 4), keypoints=[points.deepcopy() for _ in range(4)]) for _ in range(count)]


def microseconds(pool: Any, given: list[Any], method: str, chunksize: int) -> float:
    """For each batch, with a pixel and every coordinate of its result read."""
    start, total = time.perf_counter(), 0.0
    for batch in getattr(pool, method)(given if method == "map_batches" else (each for each in given), chunksize):
        total += batch.images_aug.item(-1)
        for points in batch.keypoints_aug:
            for point in points.keypoints:
                total += point.x + point.y
    assert total > 0
    return (time.perf_counter() - start) / len(given) * 1e6


def main() -> None:
    print(describe_machine(), f"imgaug {imgaug.__version__}", sep="; ")
    print("Microseconds a batch, pools started; imgaug at the best of its chunk sizes 1, 4 and 32.")
    cores = len(os.sched_getaffinity(0))
    for name, (make, own_count, their_count, goal) in CASES.items():
        own, their = batches(stoker.imgaug, own_count), batches(imgaug, their_count)
        with make(imgaug.augmenters).pool(cores) as theirs, make(stoker.imgaug.augmenters).pool(cores) as ours:
            for method in ("map_batches", "imap_batches"):
                best = min((1, 4, 32), key=lambda size: microseconds(theirs, their, method, size))
                turns = [
                    (microseconds(ours, own, method, best), microseconds(theirs, their, method, best))
                    for _ in range(ROUNDS)
                ]
                fast, slow = map(statistics.median, zip(*turns, strict=True))
                print(f"{name:24} {method:13} {fast:8.1f} {slow:10.1f} {slow / fast:8.1f}x  goal {goal}x")

    print("Microseconds for one call on a single pixel:")
    image = np.zeros((1, 1, 3), np.uint8)
    for ia in (stoker.imgaug, imgaug):
        iaa, boxes = ia.augmenters, ia.BoundingBoxesOnImage([ia.BoundingBox(0, 0, 1, 1)], image.shape)
        names = {"seq": iaa.Sequential([iaa.Fliplr(0.5), iaa.Flipud(0.5), iaa.Crop(px=0)]), "x": image, "boxes": boxes}
        for call in ("seq(image=x)", "seq(image=x, bounding_boxes=boxes)", "seq.to_deterministic()"):
            print(f"{ia.__name__:14} {call:36} {min(timeit.repeat(call, number=1000, globals=names)) * 1e3:7.1f}")


if __name__ == "__main__":
    main()
