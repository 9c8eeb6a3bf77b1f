"""`read_image` beside OpenCV's `imdecode`, from memory to RGB, on one core."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

import stoker
from machine import describe_machine
from real_data import add_pictures, files_in
from report import beside_goal, table

PHOTOGRAPHS, ROUNDS = 30, 9


def opencv(file: bytes) -> Any:
    return cv2.imdecode(np.frombuffer(file, np.uint8), cv2.IMREAD_COLOR_RGB)


def milliseconds(decode: Callable[[bytes], Any], files: list[bytes]) -> float:
    start = time.perf_counter()
    for file in files:
        decode(file)
    return 1e3 * (time.perf_counter() - start) / len(files)


def measure(name: str, files: list[bytes]) -> list[object]:
    assert all(np.array_equal(stoker.read_image(file), opencv(file)) for file in files)
    rounds = [(milliseconds(stoker.read_image, files), milliseconds(opencv, files)) for _ in range(ROUNDS)]
    own, theirs = map(statistics.median, zip(*rounds, strict=True))
    return [name, own, theirs, *beside_goal(theirs / own, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    cv2.setNumThreads(0)
    paths = files_in(parser.parse_args().pictures, ".jpg")[:PHOTOGRAPHS]

    def saved(suffix: str, *options: int) -> list[bytes]:
        return [cv2.imencode(suffix, cv2.imread(str(path)), options)[1].tobytes() for path in paths]

    formats = {
        "JPEG": [path.read_bytes() for path in paths],
        "PNG": saved(".png"),
        "Lossy WebP": saved(".webp", cv2.IMWRITE_WEBP_QUALITY, 80),
    }
    print(describe_machine("opencv-python-headless"))
    table(["Format", "stoker, ms", "OpenCV, ms", "Ratio", "Goal"], (measure(*format) for format in formats.items()))


if __name__ == "__main__":
    main()
