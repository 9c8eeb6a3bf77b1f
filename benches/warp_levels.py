"""The bilinear warp at each SIMD level of an x86 processor, on one core.

SSE4.2 runs the portable kernel with vectors of 128 bits, which is the one that Arm takes.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import stoker
import stoker.imgaug.augmenters as iaa
from augmenter_sides import SCALE, TURN
from augmenters import images
from machine import describe_machine
from real_data import add_pictures
from report import beside_goal, table
from stoker.cli.kinds.detection import standard_augmenter

ROUNDS = 9
LEVELS = {"avx512": "AVX-512", "avx2": "AVX2", "sse4.2": "Portable"}


def affine(pictures: list[Any]) -> float:
    augmenter, start = iaa.Affine(rotate=TURN, scale=SCALE, seed=0), time.perf_counter()
    for picture in pictures:
        augmenter(image=picture)
    return (time.perf_counter() - start) / len(pictures)


def last_pass(folder: Path) -> float:
    loader = stoker.DetectionLoader(folder, batch_size=16, size=640, augment=standard_augmenter(), threads=1)
    for _ in loader:
        pass
    stats = loader.stats()
    return float(stats["stage_seconds"]["render"] / stats["samples"])


def measure(name: str, seconds: Callable[[], float], levels: list[str]) -> list[object]:
    found: dict[str, list[float]] = {level: [] for level in levels}
    for level in levels * ROUNDS:
        stoker.set_simd_level(level)
        found[level].append(1e3 * seconds())
    medians = {level: statistics.median(times) for level, times in found.items()}
    return [name, *medians.values(), *beside_goal(medians["sse4.2"] / medians["avx2"], 1.5, at_most=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    folder, levels = parser.parse_args().pictures, [level for level in LEVELS if level in stoker.simd_levels()]
    if "avx2" not in levels:
        raise SystemExit("this benchmark needs a processor with AVX2")
    cases = {
        "`Affine` of 512 x 512": partial(affine, 8 * images(folder)),
        "The detection loader's last pass": partial(last_pass, folder),
    }
    print(describe_machine())
    heads = ["Milliseconds an image", *(LEVELS[level] for level in levels), "Portable over AVX2", "Goal"]
    table(heads, (measure(*case, levels) for case in cases.items()))


if __name__ == "__main__":
    main()
