"""Users' own transforms from files to batches: in `ClassificationLoader`, and in a DataLoader with as many workers.

The sides take turns, a whole epoch each, and the peer's workers are kept between epochs and idle in our turns.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import torch
from PIL import Image, ImageFilter, ImageOps
from timm.data import Mixup, create_transform
from torchvision import datasets, transforms
from torchvision.transforms import v2

import stoker
from machine import describe_machine
from real_data import add_pictures, link_photographs
from report import beside_goal, table
from stoker.loader.defaults import IMAGENET_MEAN, IMAGENET_STD

CORES, BATCH_SIZE, CLASSES = len(os.sched_getaffinity(0)), 64, 10
LAST = [transforms.ToTensor(), transforms.Normalize(IMAGENET_MEAN, IMAGENET_STD)]


class Recipe(NamedTuple):
    ours: object
    theirs: Callable[[Image.Image], object]
    goal: float
    #: In an epoch.
    images: int = 1280
    mixes: bool = False


def pillows_blur(image: Image.Image) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))


def dino_views(blur: Callable[[Image.Image], Image.Image]) -> list[transforms.Compose]:
    def view(size: int, scale: tuple[float, float], blurs: float, solarizes: float) -> transforms.Compose:
        crop = transforms.RandomResizedCrop(size, scale, interpolation=transforms.InterpolationMode.BICUBIC)
        colours = [
            transforms.RandomApply([transforms.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            transforms.RandomGrayscale(0.2),
        ]
        last = [transforms.RandomApply([blur], blurs), transforms.RandomSolarize(128, solarizes), *LAST]
        return transforms.Compose([crop, transforms.RandomHorizontalFlip(), *colours, *last])

    return [view(224, (0.4, 1), 1, 0), view(224, (0.4, 1), 0.1, 0.2), *[view(96, (0.05, 0.4), 0.5, 0)] * 8]


def recipes() -> dict[str, Recipe]:
    deit = create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    start = [v2.RandomResizedCrop(224), v2.RandomHorizontalFlip(), v2.TrivialAugmentWide(interpolation="bilinear")]
    floats = [v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(IMAGENET_MEAN, IMAGENET_STD)]
    wide = v2.Compose([*start, *floats, v2.RandomErasing(0.1), v2.ToPureTensor()])
    crop, jitter = transforms.RandomResizedCrop(224), transforms.ColorJitter(0.4, 0.4, 0.4)
    custom = transforms.Compose([crop, transforms.RandomHorizontalFlip(), ImageOps.autocontrast, jitter, *LAST])
    # DINO blurs with Pillow, which is faster than torchvision's blur; so that is what the peer gets.
    theirs, centre = dino_views(pillows_blur), create_transform(224, interpolation="bicubic")
    return {
        "DeiT": Recipe(deit, deit, 5),
        "DeiT, with mixup and cutmix": Recipe(deit, deit, 5, mixes=True),
        "DINO's ten crops": Recipe(
            dino_views(transforms.GaussianBlur(15)), lambda image: [view(image) for view in theirs], 5, 512
        ),
        "torchvision's V2": Recipe(wide, wide, 0),
        "timm's evaluation": Recipe(centre, centre, 0),
        "One step in Python among five": Recipe(custom, custom, 3),
    }


def peer(root: Path, recipe: Recipe) -> Iterable[object]:
    mixup = Mixup(0.8, 1.0, num_classes=CLASSES)
    collate = (lambda samples: mixup(*torch.utils.data.default_collate(samples))) if recipe.mixes else None
    folder = datasets.ImageFolder(root, recipe.theirs)
    return torch.utils.data.DataLoader(
        folder, BATCH_SIZE, True, num_workers=CORES, persistent_workers=True, collate_fn=collate
    )


def ours(root: Path, recipe: Recipe, threads: int) -> stoker.ClassificationLoader:
    soft = {"mixup": 0.8, "cutmix": 1.0, "label_smoothing": 0.1} if recipe.mixes else {}
    return stoker.ClassificationLoader(
        root, batch_size=BATCH_SIZE, shuffle=True, transform=recipe.ours, threads=threads, **soft
    )


def seconds(loader: Iterable[object]) -> float:
    start = time.perf_counter()
    for _ in loader:
        pass
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(describe_machine("timm", "torchvision", "pillow"))
    speeds, details, stages = [], [], ("read", "decode", "augment", "python", "render")
    for name, recipe in recipes().items():
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            link_photographs(
                options.pictures, [root / f"{number % CLASSES}/{number}.jpg" for number in range(recipe.images)]
            )
            sides = ours(root, recipe, CORES), peer(root, recipe)
            rounds = [[seconds(side) for side in sides] for _ in range(options.rounds + 1)][1:]
            our_rate, their_rate = (recipe.images / statistics.median(side) for side in zip(*rounds, strict=True))
            # All threads write a batch at once, so only a loader with one can tell the time that this takes.
            seconds(single := ours(root, recipe, 1))
        ratio, spent = our_rate / their_rate, single.stats()["stage_seconds"]
        speeds.append([name, our_rate, their_rate, *(beside_goal(ratio, recipe.goal) if recipe.goal else [ratio])])
        views = recipe.ours if isinstance(recipe.ours, list) else [recipe.ours]
        start = time.perf_counter()
        for view in views:
            stoker.compile(view)
        compiling = beside_goal(1e3 * (time.perf_counter() - start), 50, at_most=True)
        details.append(
            [name, *(1e3 * spent[stage] / recipe.images if stage in spent else "" for stage in stages), *compiling]
        )
    table(["Images a second", "stoker", "DataLoader", "Ratio", "Goal"], speeds)
    table(["Milliseconds an image, on one core", *stages, "Milliseconds to compile", "Goal"], details)


if __name__ == "__main__":
    main()
