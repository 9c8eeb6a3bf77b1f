"""A whole scan with each quick path switched off, beside the same scan with all of them on."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import scan_data
import stoker
from machine import describe_machine
from report import beside_goal, table
from stoker import _native

GOAL = 1.3
DATA = {
    "VOC": (scan_data.write_voc, 20_000),
    "YOLO": (scan_data.write_yolo, 20_000),
    "COCO": (scan_data.write_coco, 100),
}
#: The switch, the data that it bears on, and what does the work without it.
CASES = [
    ("plain_xml", "VOC", "`quick-xml`"),
    ("plain_json", "COCO", "`jiter`"),
    ("coco_runs", "COCO", "one pass through the file"),
    ("small_files", "VOC", "`std::fs`"),
    ("small_files", "YOLO", "`std::fs`"),
]


def milliseconds(root: Path, switch: str, is_on: bool) -> float:
    _native.switch_quick_path(switch, is_on)
    started = time.perf_counter()
    stoker.detection.scan(root)
    return 1000 * (time.perf_counter() - started)


def rows(folder: Path, rounds: int) -> Iterator[list[object]]:
    for switch, data, library in CASES:
        if not (root := folder / data).exists():
            write, size = DATA[data]
            write(root, size)
        # The two sides take turns, so that a slow spell of the machine falls on both.
        pairs = [[milliseconds(root, switch, is_on) for is_on in (False, True)] for _ in range(rounds)]
        without, quick = map(statistics.median, zip(*pairs, strict=True))
        yield [f"`{switch}` on {data}, in place of {library}", quick, without, *beside_goal(without / quick, GOAL)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the data here, and reuse it")
    options = parser.parse_args()
    print(describe_machine())
    with tempfile.TemporaryDirectory() as scratch:
        table(["Milliseconds", "With", "Without", "Gain", "Goal"], rows(options.keep or Path(scratch), options.rounds))


if __name__ == "__main__":
    main()
