"""The speed set on one core, beside imgaug and AlbumentationsX. Names on the command line pick some of it.

imgaug needs NumPy 1, so each side is a process of its own, which times one operation at a time when asked.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from augmenter_sides import BOXES, PIPELINE, albumentations_calls, imgaug_calls
from machine import describe_machine

ROUNDS, SECONDS = 5, 0.06
PYTHONS = {
    "stoker": sys.executable,
    "imgaug": Path(__file__).parents[1] / ".venv-parity/bin/python",
    "AlbumentationsX": sys.executable,
}
PHOTOS = Path(__file__).parents[2] / "shared/data/voc100/JPEGImages"


def images() -> list[Any]:
    """Eight photographs, or without those, enlarged noise."""
    import stoker.imgaug as ia

    found = [stoker.read_image(path) for path in sorted(PHOTOS.glob("*.jpg"))[:8]]
    return [
        ia.imresize_single_image(image, (512, 512))
        for image in found or np.random.default_rng(0).integers(0, 256, (8, 90, 90, 3), np.uint8)
    ]


def microseconds(call: Callable[[Any], Any], pictures: list[Any]) -> float:
    call(pictures[-1])
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        np.ascontiguousarray(call(pictures[count % len(pictures)]))
        count += 1
    return (time.perf_counter() - start) / count * 1e6


def serve(side: str) -> None:
    import cv2

    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    cv2.setNumThreads(1)
    calls, pictures = albumentations_calls() if side == "AlbumentationsX" else imgaug_calls(side), images()
    for line in sys.stdin:
        print(microseconds(calls[line.strip()], pictures), flush=True)


def main(names: list[str]) -> None:
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}
    sides = [
        subprocess.Popen(
            [python, __file__, "--serve", side],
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

    print(describe_machine())
    print(f"\n| Microseconds an image | {' | '.join(PYTHONS)} | Ratio |\n|---|---|---|---|---|")
    ratios = {}
    for name in names or imgaug_calls("stoker"):
        ours, *peers = np.median([[ask(side, name) for side in sides] for _ in range(ROUNDS)], axis=0)
        ratios[name] = min(peers) / ours
        title = f"The pipeline, with {len(BOXES)} boxes" if name == PIPELINE else f"`{name}`"
        print(
            f"| {title} | {' | '.join(f'{taken:,.0f}' for taken in (ours, *peers))} | {ratios[name]:.1f} |", flush=True
        )
    for side in sides:
        side.communicate()
    if single := [min(ratio, 10) for name, ratio in ratios.items() if name != PIPELINE]:
        print(
            f"\nGeometric mean, each at most 10: {statistics.geometric_mean(single):.2f} (goal 3); lowest {min(single):.2f} (goal 0.9)"
        )
    if PIPELINE in ratios:
        print(f"Pipeline: {ratios[PIPELINE]:.2f} (goal 4)")


if __name__ == "__main__":
    serve(sys.argv[2]) if sys.argv[1:2] == ["--serve"] else main(sys.argv[1:])
