"""The commands on images with class maps."""

import argparse
import math
from collections import Counter
from functools import partial

import numpy as np
from PIL.Image import Image

import stoker
from stoker import _native
from stoker._support.problems import Problem
from stoker.cli.kinds import images
from stoker.cli.kinds.detection import DEFAULT_SIZE, standard_augmenter
from stoker.cli.kinds.figures import Facts, Histograms
from stoker.cli.timing import loader_options
from stoker.sources import SegmentedImages


def survey(data: SegmentedImages, options: argparse.Namespace) -> tuple[Facts, list[Problem]]:
    facts = {"format": data.format, "images": len(data), "classes": data.classes, "notes": data.notes}
    return facts, images.problems(data, options)


def describe(facts: Facts) -> list[str]:
    return [
        f"images   {facts['images']}",
        f"classes  {len(facts['classes']) or 'not named'}",
        *(f"{value:9}  {name}" for value, name in enumerate(facts["classes"])),
        *images.notes(facts),
    ]


def bench(data: SegmentedImages, options: argparse.Namespace) -> None:
    size = DEFAULT_SIZE if options.size is None else options.size
    augment, common = standard_augmenter(), loader_options(options)
    make_loader = partial(stoker.SegmentationLoader, data, size=size, augment=augment, shuffle=True, **common)
    images.bench(data, make_loader, f"flip, affine, multiply, contrast, letterbox to {size} x {size}", options)


def preview(data: SegmentedImages, options: argparse.Namespace) -> tuple[list[Image], int]:
    loader = stoker.SegmentationLoader(
        data,
        size=images.PREVIEW_SIZE if options.size is None else options.size,
        augment=None if options.no_augment else standard_augmenter(),
        shuffle=True,
        **loader_options(options),
    )
    cells = loader._preview_cells(loader.batch_size)
    return cells, math.ceil(math.sqrt(len(cells)))


def stats(data: SegmentedImages, options: argparse.Namespace) -> tuple[Facts, Histograms]:
    pixels = Counter[int]()
    for counts in images.each_sample(data, _count_pixels, options, of_maps=True):
        pixels.update(counts)
    names = {value: f"{value} {name}" for value, name in enumerate(data.classes)}
    by_class = {names.get(value, str(value)): count for value, count in pixels.most_common()}
    return images.stats(data, {"pixels by class": by_class}, options)


def _count_pixels(class_map: bytes) -> dict[int, int]:
    counts = np.bincount(_native.decode_class_map(class_map).reshape(-1))
    return {value: int(counts[value]) for value in np.flatnonzero(counts).tolist()}
