"""The loader's antialiasing of a large PNG beside OpenCV's `INTER_AREA`, on one core.

Ours is the loader's `augment` stage, which holds the averaging and nothing else here. Both sides shrink an image that
has just been decoded, and neither side's decoding is counted.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import stoker
from machine import describe_machine
from real_data import add_pictures
from report import beside_goal, table

COPIES, ROUNDS = 8, 5
#: The PNG's width and height, and the side of the output.
CASES = [(1000, 750, 640), (1280, 720, 640), (1920, 1080, 640), (2048, 1024, 512), (2400, 2400, 256), (4000, 3000, 640)]


def ours(folder: Path, side: int) -> float:
    loader = stoker.DetectionLoader(stoker.detection.scan(folder), batch_size=COPIES, size=side, threads=1)
    list(loader)
    return loader.stats()["stage_seconds"]["augment"] / COPIES


def opencv(file: Path, side: int) -> float:
    seconds = 0.0
    for _ in range(COPIES):
        image = stoker.read_image(file)
        start = time.perf_counter()
        cv2.resize(image, (side, round(image.shape[0] * side / image.shape[1])), interpolation=cv2.INTER_AREA)
        seconds += time.perf_counter() - start
    return seconds / COPIES


def measure(photograph: np.ndarray, width: int, height: int, side: int) -> list[object]:
    with tempfile.TemporaryDirectory() as place:
        folder = Path(place)
        cv2.imwrite(str(file := folder / "0.png"), cv2.resize(photograph, (width, height)))
        for number in range(COPIES):
            (folder / f"{number}.txt").write_text("0 0.5 0.5 0.5 0.5\n")
            if number:
                (folder / f"{number}.png").hardlink_to(file)
        rounds = [(ours(folder, side), opencv(file, side)) for _ in range(ROUNDS)]
    own, theirs = (1e3 * statistics.median(seconds) for seconds in zip(*rounds, strict=True))
    return [f"{width} x {height} to {side}", own, theirs, *beside_goal(theirs / own, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    photograph = stoker.detection.scan(parser.parse_args().pictures).read_image(0)
    cv2.setNumThreads(0)
    print(describe_machine("opencv-python-headless"))
    table(["PNG", "stoker, ms", "OpenCV, ms", "Ratio", "Goal"], (measure(photograph, *case) for case in CASES))


if __name__ == "__main__":
    main()
