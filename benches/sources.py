"""Random resized crops from tar shards, Parquet and a saved data set, beside the usual reader of each.

Each side crops, resizes to 224 x 224 with antialiasing, flips and normalises, on the same cores. They take turns.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import datasets
import torch
import webdataset
from PIL.Image import Image
from torchvision import transforms

import stoker
from classification import BATCH_SIZE, CORES, Side, epoch_of, turboloader_side
from machine import describe_machine
from real_data import add_pictures
from report import beside_goal, table
from source_data import write_loose, write_tables, write_tars
from stoker.loader.defaults import IMAGENET_MEAN, IMAGENET_STD

COUNT = 2560
STEPS = transforms.Compose(
    [
        transforms.RandomResizedCrop(224),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize(IMAGENET_MEAN, IMAGENET_STD),
    ]
)
#: Our source, the other side, and the goal.
PAIRS = [
    ("tar shards", "webdataset", 5),
    ("tar shards", "turboloader", 2.5),
    ("Parquet", "datasets, from Parquet", 5),
    ("a saved data set", "datasets, from the saved set", 5),
    *((source, "loose files", 0.9) for source in ("tar shards", "Parquet", "a saved data set")),
]
data_loader = partial(torch.utils.data.DataLoader, batch_size=BATCH_SIZE, num_workers=CORES, persistent_workers=True)


def webdataset_side(shards: list[str]) -> Side:
    samples = webdataset.WebDataset(shards, shardshuffle=len(shards)).shuffle(500).decode("pil")
    return epoch_of(data_loader(samples.to_tuple("jpg", "cls").map_tuple(STEPS, int)))


def datasets_side(rows: datasets.Dataset) -> Side:
    def transformed(batch: dict[str, list[Image]]) -> dict[str, object]:
        return {"image": [STEPS(image.convert("RGB")) for image in batch["image"]], "label": batch["label"]}

    return epoch_of(data_loader(rows.with_transform(transformed), shuffle=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        root, os.environ["STOKER_CACHE"] = Path(name), name
        files = write_loose(options.pictures, root / "loose", COUNT)
        shards = write_tars(files, root / "tars", COUNT // 8)
        write_tables(files, parquet := root / "all.parquet", saved := root / "saved")
        sides: dict[str, Callable[[], object]] = {
            "webdataset": webdataset_side(shards),
            # It copies a Parquet file into an Arrow file of its own, which is not timed.
            "datasets, from Parquet": datasets_side(datasets.Dataset.from_parquet(str(parquet), cache_dir=name)),
            "datasets, from the saved set": datasets_side(datasets.load_from_disk(str(saved))),
        }
        ours = {"loose files": root / "loose", "tar shards": shards, "Parquet": parquet, "a saved data set": saved}
        for title, data in ours.items():
            sides[title] = epoch_of(stoker.ClassificationLoader(data, batch_size=BATCH_SIZE, train=True, threads=CORES))
        for side in sides.values():
            side()
        sides["turboloader"] = turboloader_side(root / "loose", CORES)
        speeds: dict[str, list[float]] = {title: [] for title in sides}
        for title in [*sides, *ours] * 3:
            start = time.perf_counter()
            sides[title]()
            speeds[title].append(COUNT / (time.perf_counter() - start))
    speed = {title: statistics.median(found) for title, found in speeds.items()}
    print(describe_machine("torchvision", "webdataset", "datasets", "turboloader"))
    rows = (
        [ours, speed[ours], other, speed[other], *beside_goal(speed[ours] / speed[other], goal)]
        for ours, other, goal in PAIRS
    )
    table(["stoker from", "Images/s", "Beside", "Images/s", "Ratio", "Goal"], rows)


if __name__ == "__main__":
    main()
