"""The commands on images with class maps."""

import argparse
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from stoker._support import checks
from stoker._support.problems import Problem
from stoker.cli.kinds import images
from stoker.cli.kinds.figures import Facts, Histograms, report_failures, spread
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
