"""The commands on images that have a class, tags, or values to regress."""

import argparse
import math
from functools import partial

from PIL.Image import Image

import stoker
from stoker._support.problems import Problem
from stoker.cli.kinds import images
from stoker.cli.kinds.figures import Facts, Histograms
from stoker.cli.timing import loader_options
from stoker.sources import ClassifiedImages

DEFAULT_SIZE = 224


def survey(data: ClassifiedImages, options: argparse.Namespace) -> tuple[Facts, list[Problem]]:
    facts = {
        "format": data.format,
        "images": len(data),
        "classes": data.classes,
        "images_per_class": images.counts_by_label(data),
        "label_type": data.label_type,
        "notes": data.notes,
    }
    return facts, images.problems(data, options)


def describe(facts: Facts) -> list[str]:
    if facts["label_type"] == "values":
        values = ", ".join(facts["classes"]) or "one for each image"
        return [f"images   {facts['images']}", f"values   {values}", *images.notes(facts)]
    return [f"images   {facts['images']}", *images.describe_classes(facts, facts["images_per_class"])]


def bench(data: ClassifiedImages, options: argparse.Namespace) -> None:
    size = DEFAULT_SIZE if options.size is None else options.size
    make_loader = partial(stoker.ClassificationLoader, data, size=size, train=True, **loader_options(options))
    images.bench(data, make_loader, f"random resized crop to {size} x {size}, flip", options)


def preview(data: ClassifiedImages, options: argparse.Namespace) -> tuple[list[Image], int]:
    loader = stoker.ClassificationLoader(
        data,
        size=images.PREVIEW_SIZE if options.size is None else options.size,
        train=not options.no_augment,
        shuffle=True,
        **loader_options(options),
    )
    cells = loader._preview_cells(loader.batch_size)
    return cells, math.ceil(math.sqrt(len(cells)))


def stats(data: ClassifiedImages, options: argparse.Namespace) -> tuple[Facts, Histograms]:
    return images.stats(
        data, {"images by class": images.by_class(data)} if data.label_type in ("class", "tags") else {}, options
    )
