"""The commands on images with class maps."""

import argparse
import math
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from PIL.Image import Image

import stoker
from stoker._support import checks
from stoker._support.problems import Problem
from stoker.cli.kinds import images
from stoker.cli.kinds.detection import DEFAULT_SIZE, standard_augmenter
from stoker.cli.kinds.figures import Facts, Histograms, report_failures, spread
from stoker.cli.timing import loader_options
from stoker.errors import DataError, FileError
from stoker.sources import SegmentedImages


def survey(data: SegmentedImages, options: argparse.Namespace) -> tuple[Facts, list[Problem]]:
    facts = {"format": data.format, "images": len(data), "classes": data.classes, "notes": data.notes}
    return facts, images.problems(data, options)


def describe(facts: Facts) -> list[str]:
    return [
        f"images   {facts['images']}",
        f"classes  {len(facts['classes']) or 'not named'}",
        *(f"{value:9}  {name}" for value, name in enumerate(facts["classes"])),
        *(f"note: {note}" for note in facts["notes"]),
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
    def tally(index: int) -> dict[int, int] | str:
        try:
            counts = np.bincount(data.read_map(index).reshape(-1))
        except (DataError, FileError) as error:
            return str(error)
        return {value: int(counts[value]) for value in np.flatnonzero(counts).tolist()}

    indices, pixels, failures = spread(len(data), options), Counter[int](), []
    with ThreadPoolExecutor(threads := checks.threads(options.threads)) as pool:
        for start in range(0, len(indices), 8 * threads):
            for result in pool.map(tally, indices[start : start + 8 * threads]):
                if isinstance(result, str):
                    failures.append(result)
                else:
                    pixels.update(result)
    report_failures(failures, len(indices))
    names = {value: f"{value} {name}" for value, name in enumerate(data.classes)}
    by_class = {names.get(value, str(value)): count for value, count in pixels.most_common()}
    return images.stats(data, {"pixels by class": by_class}, options)
