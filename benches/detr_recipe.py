"""DETR's recipe beside a DataLoader with torchvision's v2 transforms: as many threads as it has workers.

Each turn is a process of its own, so the peer's workers have ended before ours starts. A turn is timed in its steady
state, after the first batches.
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
import torch
from torchvision import io, tv_tensors
from torchvision.transforms import v2

import stoker
from machine import describe_machine, megabytes
from real_data import add_pictures, files_in
from report import beside_goal, figure, table
from stoker.loader.defaults import IMAGENET_MEAN, IMAGENET_STD

CORES, IMAGES, WARM_IMAGES, GOAL = len(os.sched_getaffinity(0)), 1280, 96, 4
#: The usual size of the other benchmarks, and DETR's own for each GPU.
BATCH_SIZES = (16, 4)


class RandomSizeCrop:
    """torchvision has none. Each side is from 384 to 600, as far as the image has it."""

    def __call__(self, image: torch.Tensor, target: dict) -> tuple[torch.Tensor, dict]:
        size = [int(torch.randint(min(384, side), min(600, side) + 1, ())) for side in image.shape[1:]]
        return v2.RandomCrop(size)(image, target)


class Peer(torch.utils.data.Dataset):
    """It works on uint8 tensors up to the last step, which is what torchvision advises for speed."""

    def __init__(self, folder: str) -> None:
        self.samples = list(stoker.scan(folder))
        zoom = v2.Compose([v2.RandomShortestSize([400, 500, 600]), RandomSizeCrop()])
        self.transform = v2.Compose(
            [
                v2.RandomHorizontalFlip(),
                v2.RandomApply([zoom]),
                v2.RandomShortestSize(list(range(480, 801, 32)), 1333),
                v2.SanitizeBoundingBoxes(),
                v2.ConvertBoundingBoxFormat("CXCYWH"),
                v2.ToDtype(torch.float32, scale=True),
                v2.Normalize(IMAGENET_MEAN, IMAGENET_STD, inplace=True),
            ]
        )

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, dict]:
        sample = self.samples[index]
        image = tv_tensors.Image(io.decode_image(sample["filename"], mode="RGB"))
        boxes = tv_tensors.BoundingBoxes(sample["gt_bboxes"], format="XYXY", canvas_size=image.shape[1:])
        image, target = self.transform(image, {"boxes": boxes, "labels": torch.from_numpy(sample["gt_labels"])})
        height, width = image.shape[1:]
        boxes = target["boxes"] / torch.tensor([width, height] * 2)
        return image, {"boxes": boxes, "class_labels": target["labels"]}


def padded(samples: list[tuple[torch.Tensor, dict]]) -> dict:
    """As `default_collate` does in a worker, it builds the batch in shared memory, which is zeros, and saves a copy."""
    images, labels = zip(*samples, strict=True)
    size = [max(image.shape[axis] for image in images) for axis in (1, 2)]

    def shared(dtype: torch.dtype, *shape: int) -> torch.Tensor:
        storage = torch.UntypedStorage._new_shared(int(np.prod(shape)) * dtype.itemsize)
        return torch.empty(0, dtype=dtype).set_(storage).view(shape)

    pixels, masks = shared(torch.float32, len(images), 3, *size), shared(torch.bool, len(images), *size)
    for image, place, mask in zip(images, pixels, masks, strict=True):
        place[:, : image.shape[1], : image.shape[2]] = image
        mask[: image.shape[1], : image.shape[2]] = True
    return {"pixel_values": pixels, "pixel_mask": masks, "labels": list(labels)}


def write_data(folder: Path, pictures: Path) -> None:
    """The photographs over and over, with their boxes."""
    for part in ("JPEGImages", "Annotations"):
        (folder / part).mkdir()
    for number, image in zip(range(IMAGES), itertools.cycle(files_in(pictures, ".jpg"))):
        (folder / f"JPEGImages/{number}.jpg").symlink_to(image.resolve())
        text = (pictures / "Annotations" / f"{image.stem}.xml").read_text()
        (folder / f"Annotations/{number}.xml").write_text(text.replace(image.stem, str(number)))


def rate(batches: Iterable[dict], batch_size: int, images: int) -> float:
    warm, count = WARM_IMAGES // batch_size, images // batch_size
    ends = [time.perf_counter() for _ in itertools.islice(batches, warm + count + 1)]
    return count * batch_size / (ends[-1] - ends[warm])


def ours(folder: str, batch_size: int) -> dict:
    loader = stoker.recipes.detr(folder, batch_size=batch_size, threads=CORES, seed=0)
    before = megabytes("RssAnon")
    memory = [megabytes("RssAnon") - before for _ in loader]
    speed = rate(loader, batch_size, IMAGES - 2 * WARM_IMAGES)
    # A padded batch is rendered by all threads at once, so only a loader with one can tell the time that this takes.
    single = stoker.recipes.detr(folder, batch_size=batch_size, threads=1, seed=0)
    rate(single, batch_size, IMAGES // 4)
    stats = single.stats()
    stages = {name: 1e3 * seconds / stats["samples"] for name, seconds in stats["stage_seconds"].items()}
    return {"rate": speed, "stages": stages, "memory": [max(part) for part in np.array_split(memory, 4)]}


def theirs(folder: str, batch_size: int) -> dict:
    torch.manual_seed(0)
    loader = torch.utils.data.DataLoader(Peer(folder), batch_size, shuffle=True, num_workers=CORES, collate_fn=padded)
    return {"rate": rate(loader, batch_size, IMAGES // 4)}


def turn(*case: object) -> dict:
    command = [sys.executable, __file__, "--turn", json.dumps(case)]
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
    print(describe_machine("torch", "torchvision"))
    speeds, details = [], []
    with tempfile.TemporaryDirectory() as folder:
        write_data(Path(folder), options.pictures)
        for batch_size in BATCH_SIZES:
            rounds = [[turn(side, folder, batch_size) for side in ("ours", "theirs")] for _ in range(options.rounds)]
            our_rate, their_rate = (
                statistics.median(one["rate"] for one in side) for side in zip(*rounds, strict=True)
            )
            name, last = f"Batches of {batch_size}", rounds[-1][0]
            speeds.append([name, our_rate, their_rate, *beside_goal(our_rate / their_rate, GOAL)])
            details.append([name, *last["stages"].values(), ", ".join(map(figure, last["memory"]))])
    table(["Images a second", "stoker", "DataLoader", "Ratio", "Goal"], speeds)
    table(
        ["Milliseconds an image, on one core", *last["stages"], "The loader's MB in each quarter of an epoch"], details
    )


if __name__ == "__main__":
    main()
