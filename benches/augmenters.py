"""The speed set on one core, beside imgaug and AlbumentationsX. Names on the command line pick some of it.

imgaug needs NumPy 1, so each side is a process of its own, which times one operation at a time when asked.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from augmenter_sides import BOXES, PIPELINE, albumentations_calls, imgaug_calls
from machine import describe_machine
from real_data import add_pictures, files_in
from report import beside_goal, table

ROUNDS, SECONDS = 5, 0.06
PYTHONS = {
    "stoker": sys.executable,
    "imgaug": Path(__file__).parents[1] / ".venv-parity/bin/python",
    "AlbumentationsX": sys.executable,
}


def images(folder: Path) -> list[Any]:
    import stoker.imgaug as ia

    return [ia.imresize_single_image(stoker.read_image(path), (512, 512)) for path in files_in(folder, ".jpg")[:8]]


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help="of augmenters; by default all")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    add_pictures(parser)
    return parser.parse_args()


def microseconds(call: Callable[[Any], Any], pictures: list[Any]) -> float:
    call(pictures[-1])
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        np.ascontiguousarray(call(pictures[count % len(pictures)]))
        count += 1
    return (time.perf_counter() - start) / count * 1e6


def serve(side: str, folder: Path) -> None:
    import cv2

    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    cv2.setNumThreads(1)
    calls, pictures = albumentations_calls() if side == "AlbumentationsX" else imgaug_calls(side), images(folder)
    for line in sys.stdin:
        print(microseconds(calls[line.strip()], pictures), flush=True)


def main(names: list[str], folder: Path) -> None:
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}
    sides = [
        subprocess.Popen(
            [python, __file__, "--serve", side, "--pictures", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
        )
        for side, python in PYTHONS.items()
    ]

    def ask(side: Any, name: str) -> float:
        print(name, file=side.stdin, flush=True)
        return float(side.stdout.readline())

    def row(name: str) -> list[Any]:
        ours, *peers = np.median([[ask(side, name) for side in sides] for _ in range(ROUNDS)], axis=0)
        ratios[name] = min(peers) / ours
        title = f"The pipeline, with {len(BOXES)} boxes" if name == PIPELINE else f"`{name}`"
        return [title, ours, *peers, *beside_goal(ratios[name], 4 if name == PIPELINE else 1.5)]

    def rows() -> Iterator[list[Any]]:
        yield from map(row, names or imgaug_calls("stoker"))
        if single := [min(ratio, 10) for name, ratio in ratios.items() if name != PIPELINE]:
            mean = beside_goal(statistics.geometric_mean(single), 4)
            yield [f"Geometric mean of the {len(single)}, each counted at 10 at most", "", "", "", *mean]

    ratios: dict[str, float] = {}
    print(describe_machine("albumentationsx", "opencv-python-headless"))
    table(["Microseconds an image", *PYTHONS, "Ratio", "Goal"], rows())
    for side in sides:
        side.communicate()


if __name__ == "__main__":
    options = parse_options(__doc__)
    serve(options.serve, options.pictures) if options.serve else main(options.names, options.pictures)
