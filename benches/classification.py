"""JPEG files to batches of random resized crops, beside torchvision's ImageFolder, DALI on the CPU and turboloader.

Each side crops, resizes to 224 x 224 with antialiasing, flips and normalises, on the same cores. They take turns.
turboloader reads the same files from a tar, which is all that it takes, and gives no labels.
"""

import argparse
import os
import statistics
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import stoker
from machine import describe_machine
from real_data import add_pictures, link_photographs
from report import beside_goal, table
from stoker.loader.defaults import IMAGENET_MEAN, IMAGENET_STD

CORES, BATCH_SIZE, COUNT = len(os.sched_getaffinity(0)), 64, 1280
GOALS = {"torchvision": 4, "DALI": 1, "turboloader": 1}

#: Runs an epoch, and leaves no work running behind it.
Side = Callable[[], Any]


def epoch_of(loader: Any) -> Side:
    return lambda: sum(1 for _ in loader)


def torchvision_side(root: Path, workers: int) -> Side:
    import torch
    from torchvision import datasets, transforms

    crop = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
    steps = transforms.Compose([*crop, transforms.ToTensor(), transforms.Normalize(IMAGENET_MEAN, IMAGENET_STD)])
    folder = datasets.ImageFolder(root, steps)
    return epoch_of(torch.utils.data.DataLoader(folder, BATCH_SIZE, True, num_workers=workers, persistent_workers=True))


def dali_side(root: Path, threads: int) -> Side:
    from nvidia.dali import Pipeline, fn

    pipeline = Pipeline(BATCH_SIZE, threads, None, seed=0, prefetch_queue_depth=2)
    with pipeline:
        files, labels = fn.readers.file(file_root=str(root), shuffle_after_epoch=True)
        images = fn.resize(fn.decoders.image_random_crop(files, device="cpu"), size=[224, 224])
        mean, std = ([255 * value for value in own] for own in (IMAGENET_MEAN, IMAGENET_STD))
        pipeline.set_outputs(fn.crop_mirror_normalize(images, mean=mean, std=std, mirror=fn.random.coin_flip()), labels)
    pipeline.build()

    def run() -> None:
        # `run` would go on prefetching during the next side's turn.
        pipeline._first_iter = True
        for left in range(COUNT // BATCH_SIZE, 0, -1):
            if left >= 2:
                pipeline.schedule_run()
            pipeline.share_outputs()
            pipeline.release_outputs()

    return run


def turboloader_side(root: Path, workers: int) -> Side:
    import turboloader

    if not (archive := root / "all.tar").exists():
        with tarfile.open(archive, "w", dereference=True) as tar:
            for file in sorted(root.glob("*/*.jpg")):
                tar.add(file, file.name)
    options = {"image_size": 224, "output_format": "pytorch", "shuffle": True, "train_aug": True, "antialias": True}
    return epoch_of(
        turboloader.DataLoader(str(archive), BATCH_SIZE, workers, transform=turboloader.ImageNetNormalize(), **options)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        link_photographs(options.pictures, [root / f"{number % 10}" / f"{number}.jpg" for number in range(COUNT)])
        sides = {
            f"stoker, threads={threads}": epoch_of(
                stoker.ClassificationLoader(root, batch_size=BATCH_SIZE, train=True, threads=threads)
            )
            for threads in (CORES, 1)
        }
        sides |= {f"torchvision, num_workers={count}": torchvision_side(root, count) for count in (CORES, 2 * CORES)}
        for side in sides.values():
            side()
        sides |= {f"DALI, num_threads={count}": dali_side(root, count) for count in (CORES, 2 * CORES)}
        sides |= {f"turboloader, num_workers={count}": turboloader_side(root, count) for count in (CORES, 2 * CORES)}
        speeds: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(5):
            for title, side in sides.items():
                start = time.perf_counter()
                side()
                speeds[title].append(COUNT / (time.perf_counter() - start))
    medians = {title: statistics.median(found) for title, found in speeds.items()}
    print(describe_machine("torchvision", "nvidia-dali-cuda120", "turboloader"))
    ours, goals = next(iter(medians.values())), {title: GOALS.get(title.partition(",")[0]) for title in medians}
    rows = (
        [title, speed, *(beside_goal(ours / speed, goal) if (goal := goals[title]) else [])]
        for title, speed in medians.items()
    )
    table(["Side", "Images/s", "Ratio", "Goal"], rows)


if __name__ == "__main__":
    main()
