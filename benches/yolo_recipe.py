"""YOLO's default recipe beside Ultralytics' own loader: as many threads as it has workers, one for each core.

Each turn is a process of its own, so the peer's workers have ended before ours starts. A turn is timed in its steady
state, after the first batches and after any cache has been filled.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

import stoker
from machine import describe_machine, megabytes
from real_data import add_pictures
from report import beside_goal, figure, table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "helpers"))

CORES, SIZE, BATCH_SIZE, IMAGES = len(os.sched_getaffinity(0)), 640, 16, 1200
WARM_BATCHES = 12
#: The task, the cache and the goal.
CASES = [("detect", False, 5), ("segment", False, 7), ("pose", False, 5), ("detect", "ram", 6)]
MOST_MEGABYTES = 1000
POLYGON_POINTS, KEYPOINTS = 24, 17


def write_data(folder: Path, pictures: Path, task: str) -> Path:
    """The photographs over and over, with their boxes. Outlines and keypoints are drawn inside those."""
    annotations, rng, angles = (
        stoker.scan(pictures),
        np.random.default_rng(0),
        np.linspace(0, 2 * np.pi, POLYGON_POINTS + 1)[1:],
    )
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for number, sample in zip(range(IMAGES), itertools.cycle(annotations)):
        (folder / f"images/{number}.jpg").symlink_to(Path(sample["filename"]).resolve())
        with Image.open(sample["filename"]) as image:
            boxes = (sample["gt_bboxes"].reshape(-1, 2, 2) / image.size).clip(0, 1)
        rows = []
        for label, (low, high) in zip(sample["gt_labels"], boxes, strict=True):
            middle, size = (low + high) / 2, high - low
            outline = (
                middle + size * rng.uniform(0.35, 0.5, (POLYGON_POINTS, 1)) * np.c_[np.cos(angles), np.sin(angles)]
            )
            keypoints = np.c_[rng.uniform(low, high, (KEYPOINTS, 2)), np.full(KEYPOINTS, 2)]
            numbers = {"detect": [middle, size], "segment": outline, "pose": [middle, size, *keypoints]}[task]
            rows.append(f"{label} {' '.join(f'{value:.5f}' for value in np.concatenate(list(numbers)))}\n")
        (folder / f"labels/{number}.txt").write_text("".join(rows))
    fields = {"path": str(folder), "train": "images", "val": "images", "names": annotations.classes}
    if task == "pose":
        fields |= {
            "kpt_shape": [KEYPOINTS, 3],
            "flip_idx": [0, *(((point - 1) ^ 1) + 1 for point in range(1, KEYPOINTS))],
        }
    (folder / "data.yaml").write_text(json.dumps(fields))
    return folder / "data.yaml"


def rate(batches: Iterable[dict], count: int) -> float:
    """Of so many batches, in images a second."""
    ends = [time.perf_counter() for _ in itertools.islice(batches, WARM_BATCHES + count + 1)]
    return count * BATCH_SIZE / (ends[-1] - ends[WARM_BATCHES])


def ours(description: str, task: str, cache: bool | str) -> dict:
    loader = stoker.recipes.yolo(description, task=task, imgsz=SIZE, batch_size=BATCH_SIZE, cache=cache, threads=CORES)
    memory = [megabytes("RssAnon") for _ in loader]
    before = loader.stats()
    speed, after = rate(itertools.chain(loader, loader), 2 * len(loader) - WARM_BATCHES - 1), loader.stats()
    samples = after["samples"] - before["samples"]
    stages = {
        name: 1e3 * (seconds - before["stage_seconds"][name]) / samples
        for name, seconds in after["stage_seconds"].items()
    }
    return {"rate": speed, "stages": stages, "memory": [max(part) for part in np.array_split(memory, 4)]}


def theirs(description: str, task: str, cache: bool | str) -> dict:
    from offline_ultralytics import their_loader

    loader = their_loader(description, task=task, imgsz=SIZE, batch_size=BATCH_SIZE, cache=cache, workers=CORES)
    return {"rate": rate(loader, 40)}


def turn(side: str, description: Path, task: str, cache: bool | str) -> dict:
    command = [sys.executable, __file__, "--turn", json.dumps([side, str(description), task, cache])]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--turn", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.turn:
        side, *case = json.loads(options.turn)
        print(json.dumps({"ours": ours, "theirs": theirs}[side](*case)))
        return
    print(describe_machine("ultralytics", "opencv-python-headless", "torch"))
    speeds, details = [], []
    with tempfile.TemporaryDirectory() as folder:
        data = {task: write_data(Path(folder, task), options.pictures, task) for task in {task for task, *_ in CASES}}
        for task, cache, goal in CASES:
            rounds = [
                [turn(side, data[task], task, cache) for side in ("ours", "theirs")] for _ in range(options.rounds)
            ]
            our_rate, their_rate = (
                statistics.median(turn["rate"] for turn in side) for side in zip(*rounds, strict=True)
            )
            name, last = task + (', `cache="ram"`' if cache else ""), rounds[-1][0]
            speeds.append([name, our_rate, their_rate, *beside_goal(our_rate / their_rate, goal)])
            goal = "" if cache else beside_goal(max(last["memory"]), MOST_MEGABYTES, at_most=True)[1]
            details.append([name, *last["stages"].values(), ", ".join(map(figure, last["memory"])), goal])
    table(["Images a second", "stoker", "Ultralytics", "Ratio", "Goal"], speeds)
    table(
        ["Milliseconds an image, on one core", *last["stages"], "Private MB in each quarter of an epoch", "Goal"],
        details,
    )


if __name__ == "__main__":
    main()
