"""stoker's main job beside torch's DataLoader with AlbumentationsX, and beside a hand-fused loop of OpenCV's calls.

All sides read, decode, augment and letterbox the same photographs on the same cores, and move their boxes. The
DataLoader normalises to float32, and the loop stays in uint8. Nothing decoded is cached, and each side's first epoch,
which starts its workers, is not counted.
"""

import argparse
import math
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", ALBUMENTATIONS_NO_TELEMETRY="1", ALBUMENTATIONS_OFFLINE="1")

import albumentations
import cv2
import numpy as np
import torch

import stoker
from machine import describe_machine
from real_data import add_pictures
from report import beside_goal, table
from stoker.cli.kinds.detection import standard_augmenter

GOAL, FUSED_GOAL = 9, 2.4
SIZE, BATCH_SIZE = 640, 16


class PeerDataset(torch.utils.data.Dataset[Any]):
    def __init__(self, annotations: stoker.detection.Annotations) -> None:
        self.rows = list(annotations)
        shift = {"x": (-0.1, 0.1), "y": (-0.1, 0.1)}
        self.transform = albumentations.Compose(
            [
                albumentations.HorizontalFlip(p=0.5),
                albumentations.Affine(scale=(0.8, 1.2), translate_percent=shift, rotate=(-10, 10), p=1),
                albumentations.RandomBrightnessContrast(p=1),
                albumentations.LetterBox((SIZE, SIZE)),
                albumentations.Normalize(),
            ],
            bbox_params=albumentations.BboxParams("pascal_voc", label_fields=["labels"], clip_bboxes_on_input=True),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, Any, Any]:
        row = self.rows[index]
        image = cv2.imread(row["filename"], cv2.IMREAD_COLOR_RGB)
        result = self.transform(image=image, bboxes=row["gt_bboxes"], labels=row["gt_labels"])
        return torch.from_numpy(result["image"]).permute(2, 0, 1), result["bboxes"], result["labels"]


def collate(samples: list[tuple[torch.Tensor, Any, Any]]) -> dict[str, Any]:
    images, boxes, labels = zip(*samples, strict=True)
    # torch's own collation stacks straight into shared memory, and that one copy also makes the planes.
    return {"images": torch.utils.data.default_collate(images), "boxes": boxes, "labels": labels}


class FusedLoop:
    """The least that OpenCV can do for the job: one table, and one warp straight into a recycled batch of uint8.

    Its calls release the GIL, so each thread fills whole batches. It leaves normalising to a GPU.
    """

    def __init__(self, annotations: stoker.detection.Annotations, cores: int) -> None:
        self.rows = [(row["filename"], row["gt_bboxes"][:, [0, 1, 2, 1, 2, 3, 0, 3]]) for row in annotations]
        self.batches = [np.ones((BATCH_SIZE, SIZE, SIZE, 3), np.uint8) for _ in range(cores)]
        self.levels = np.arange(256, dtype=np.float32)

    def _sample(self, file: str, corners: Any, target: Any) -> Any:
        image = cv2.imread(file, cv2.IMREAD_COLOR_RGB)
        gain, contrast, scale = (random.uniform(0.8, 1.2) for _ in range(3))
        cv2.LUT(image, (self.levels * (gain * contrast) + 127 * (1 - contrast)).clip(0, 255).astype(np.uint8), image)
        height, width = image.shape[:2]
        fit, angle, flip = SIZE / max(height, width), math.radians(random.uniform(-10, 10)), random.choice([-1, 1])
        cos, sin = fit * scale * math.cos(angle), fit * scale * math.sin(angle)
        wide, tall = round(width * fit), round(height * fit)
        x = wide * random.uniform(0.4, 0.6) - (flip * cos * width - sin * height) / 2
        y = tall * random.uniform(0.4, 0.6) - (flip * sin * width + cos * height) / 2
        matrix = np.array([[flip * cos, -sin, x], [flip * sin, cos, y]], np.float32)
        # Only the image's own rectangle is warped, and the bars beside it are cleared.
        top, left = (SIZE - tall) // 2, (SIZE - wide) // 2
        target[:top] = target[top + tall :] = target[:, :left] = target[:, left + wide :] = 0
        cv2.warpAffine(image, matrix, (wide, tall), target[top : top + tall, left : left + wide])
        moved = (corners.reshape(-1, 4, 2) @ matrix[:, :2].T + matrix[:, 2]).clip(0, (wide, tall))
        moved += (left, top)
        return np.hstack([moved.min(axis=1), moved.max(axis=1)])

    def _work(self, rows: list[tuple[str, Any]], batch: Any) -> int:
        return len([self._sample(*row, batch[number % BATCH_SIZE]) for number, row in enumerate(rows)])

    def __call__(self) -> int:
        random.shuffle(self.rows)
        cores = len(self.batches)
        with ThreadPoolExecutor(cores) as pool:
            return sum(pool.map(self._work, [self.rows[core::cores] for core in range(cores)], self.batches))


def repeat(source: Path, folder: Path, at_least: int) -> stoker.detection.Annotations:
    """A VOC data set of links, in which each of the source's photographs appears several times."""
    rows = list(stoker.detection.scan(source))
    for name in ("Annotations", "JPEGImages"):
        (folder / name).mkdir()
    for copy in range(-(-at_least // len(rows))):
        for image in (Path(row["filename"]) for row in rows):
            (folder / "JPEGImages" / f"{copy}-{image.name}").symlink_to(image)
            label = source.resolve() / "Annotations" / f"{image.stem}.xml"
            (folder / "Annotations" / f"{copy}-{label.name}").symlink_to(label)
    return stoker.detection.scan(folder)


def epoch(loader: Iterable[Any], dtype: torch.dtype = torch.float32) -> int:
    images = 0
    for batch in loader:
        tensor = torch.from_dlpack(batch["images"])
        assert tensor.shape[1:] == (3, SIZE, SIZE)
        assert tensor.dtype == dtype
        assert tensor.is_contiguous()
        images += len(tensor)
    return images


class Floor:
    """Only the two ends of the job: decoding with libjpeg-turbo, and filling a recycled batch with floats."""

    def __init__(self, files: list[str], cores: int) -> None:
        self.shares = [files[core::cores] for core in range(cores)]
        self.batches = [np.ones((BATCH_SIZE, 3, SIZE, SIZE), np.float32) for _ in range(cores)]
        self.seconds = {"read and decode": 0.0, "write floats": 0.0}
        self.samples = 0

    def _work(self, files: list[str], batch: Any) -> tuple[float, float]:
        decoding = writing = 0.0
        for number, file in enumerate(files):
            started = time.perf_counter()
            cv2.imread(file, cv2.IMREAD_COLOR_RGB)
            decoded = time.perf_counter()
            batch[number % BATCH_SIZE].fill(0.5)
            decoding, writing = decoding + decoded - started, writing + time.perf_counter() - decoded
        return decoding, writing

    def __call__(self) -> int:
        with ThreadPoolExecutor(len(self.shares)) as pool:
            for times in pool.map(self._work, self.shares, self.batches):
                for stage, seconds in zip(self.seconds, times, strict=True):
                    self.seconds[stage] += seconds
        count = sum(map(len, self.shares))
        self.samples += count
        return count


def rates(sides: dict[str, Callable[[], int]], rounds: int) -> dict[str, list[float]]:
    """The sides take turns, so that a slow spell of the machine falls on all of them."""
    found: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(1 + rounds):
        for name, run in sides.items():
            started = time.perf_counter()
            found[name].append(run() / (time.perf_counter() - started))
    return {name: values[1:] for name, values in found.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    parser.add_argument("--photos", type=int, default=1600, help="in an epoch")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    cv2.setNumThreads(0)

    with tempfile.TemporaryDirectory() as folder:
        annotations = repeat(options.pictures, Path(folder), options.photos)
        ours, ours_in_bytes = (
            stoker.DetectionLoader(
                annotations,
                batch_size=BATCH_SIZE,
                size=SIZE,
                augment=standard_augmenter(),
                shuffle=True,
                threads=cores,
                dtype=dtype,
            )
            for dtype in (np.float32, np.uint8)
        )
        peer = torch.utils.data.DataLoader(
            PeerDataset(annotations), BATCH_SIZE, True, num_workers=cores, collate_fn=collate, persistent_workers=True
        )
        floor = Floor([row["filename"] for row in annotations], cores)
        sides: dict[str, Callable[[], int]] = {
            "peer": lambda: epoch(peer),
            "stoker": lambda: epoch(ours),
            "fused": FusedLoop(annotations, cores),
            "bytes": lambda: epoch(ours_in_bytes, torch.uint8),
            "floor": floor,
        }
        found = rates(sides, options.rounds)

    print(describe_machine("torch", "opencv-python-headless", "albumentationsx"))
    speed = {name: statistics.median(values) for name, values in found.items()}
    shown = {name: [speed[name], f"{min(own):,.0f} to {max(own):,.0f}"] for name, own in found.items()}

    def row(title: str, name: str, *, has_goals: bool = False) -> list[Any]:
        cells = [title, *shown[name]]
        for peer, goal in (("peer", GOAL), ("fused", FUSED_GOAL)):
            ratio = speed[name] / speed[peer]
            cells += beside_goal(ratio, goal) if has_goals else ["" if name == peer else ratio, ""]
        return cells

    rows = [
        row("torch's DataLoader with OpenCV and AlbumentationsX", "peer"),
        row("A hand-fused loop of OpenCV's calls on threads, in uint8", "fused"),
        row("stoker", "stoker", has_goals=True),
        row("stoker, in uint8", "bytes", has_goals=True),
        row("Only decoding with libjpeg-turbo, and filling a batch with floats", "floor"),
    ]
    table(["Side", "Images/s", "Range", "Ratio to the DataLoader", "Goal", "Ratio to the loop", "Goal"], rows)
    stats = ours.stats()
    stages = {stage: 1000 * seconds / stats["samples"] for stage, seconds in stats["stage_seconds"].items()}
    decoding, writing = (1000 * seconds / floor.samples for seconds in floor.seconds.values())
    table(
        ["Milliseconds a sample, on one core", "Read and decode", "Colour", "Warp, letterbox and write"],
        [
            ["stoker", stages["read"] + stages["decode"], stages["augment"], stages["render"]],
            ["Only decoding and filling", decoding, "", writing],
        ],
    )


if __name__ == "__main__":
    main()
