"""Every class in `tests/helpers/catalogue` on one core, beside imgaug. Run it in the environment that has imgaug.

A class's figures are geometric means over its calls. Names on the command line pick some, and show each call.
"""

import os
import sys
import time
import warnings
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean
from typing import Any

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
sys.path.insert(
    0, str(Path(__file__).parents[1] / "tests/helpers")
)  # Ahead of this file, which has the package's name.
import cv2
import numpy as np

import peer
from augmenters import images, parse_options
from catalogue import build, cases, title
from machine import describe_machine
from report import table

SHOWN_BELOW = 2
# The seconds for a round, and those after which a class gets no further rounds or calls.
ROUNDS, SECONDS, PATIENCE = 3, 0.012, 0.4


def seconds(augmenter: Any, pictures: list[Any]) -> float:
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        np.ascontiguousarray(augmenter(image=pictures[count % len(pictures)]))
        count += 1
    return (time.perf_counter() - start) / count


def compare(name: str, arguments: Any, pictures: list[Any], random: bool) -> Any:
    """The seconds of stoker and of imgaug. Draws differ in cost, so they get more rounds, and the mean."""
    sides, rounds = [build(library, name, arguments, seed=1) for library in peer.LIBRARIES], []
    for side in sides:
        side(image=pictures[0][:64, :64].copy())  # Imports and tables.
    while len(rounds) < ROUNDS * (1 + 2 * random) and np.sum(rounds) < PATIENCE:
        rounds.append([seconds(side, pictures) for side in sides])
    return (np.mean if random else np.min)(rounds, axis=0)


def main() -> None:
    options = parse_options(__doc__)
    names = options.names
    warnings.simplefilter("ignore")
    print(describe_machine("imgaug", "opencv-python-headless"))
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    cv2.setNumThreads(1)
    pictures, found = images(options.pictures), defaultdict(list)
    for *tolerance, name, arguments in cases("FIXED") + cases("RANDOM"):
        if name in names:
            found[f"{name}({title(arguments)})"].append(compare(name, arguments, pictures, not tolerance))
        elif not names and np.sum(found[name]) < PATIENCE:
            found[name].append(compare(name, arguments, pictures, not tolerance))
    times = {name: np.exp(np.log(calls).mean(axis=0)) * 1e6 for name, calls in found.items()}
    ratios = {name: theirs / ours for name, (ours, theirs) in times.items()}
    shown = [name for name in sorted(ratios, key=ratios.get) if names or ratios[name] < SHOWN_BELOW]
    mean = [f"Geometric mean of all {len(ratios)}", "", "", geometric_mean(ratios.values())]
    table(
        ["Microseconds an image", "stoker", "imgaug", "Ratio"],
        [*([f"`{name}`", *times[name], ratios[name]] for name in shown), mean],
    )


if __name__ == "__main__":
    main()
