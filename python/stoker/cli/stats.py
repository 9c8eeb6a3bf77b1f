"""Gives the mean and deviation to normalise with, and histograms of classes and sizes."""

import argparse
import json
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import stoker
from stoker._support import checks
from stoker._support.problems import Problem
from stoker._support.progress import Progress
from stoker.cli.data_options import add_data_options, is_speech, open_data
from stoker.cli.printing import plain
from stoker.errors import DataError, DataWarning, FileError

#: The most classes that a histogram shows.
_BARS = 30

Histograms = dict[str, dict[str, int]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a data set, a speech manifest or a pack")
    parser.add_argument("-o", "--output", metavar="FILE", help="a PNG to draw the histograms in")
    add_data_options(parser)
    parser.add_argument("--limit", type=int, metavar="COUNT", help="decode only so many samples, spread evenly")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(options: argparse.Namespace) -> None:
    from stoker.cli import drawing

    if options.output is not None:
        drawing.check_name(options.output)
    facts, histograms = (_of_speech if is_speech(options) else _of_pictures)(open_data(options), options)
    if options.json:
        print(json.dumps(facts | {"histograms": histograms}, indent=2))
    else:
        for name, value in facts.items():
            print(f"{name:9}{', '.join(f'{each:.4f}' for each in value) if isinstance(value, list) else value}")
        for title, counts in histograms.items():
            print(f"\n{title}", *(f"{count:9}  {plain(name, keep='')}" for name, count in counts.items()), sep="\n")
    if options.output is not None:
        charts = [
            drawing.bars(title, list(own)[:_BARS], list(own.values())[:_BARS]) for title, own in histograms.items()
        ]
        drawing.save_grid(charts, len(charts), options.output)


def _each(work: Callable[[int], Any], count: int, options: argparse.Namespace) -> Iterator[Any]:
    """In order, and without the samples that cannot be read."""

    def attempt(index: int) -> Any:
        try:
            return work(index)
        except (DataError, FileError) as error:
            return error

    indices, threads, failures = _spread(count, options), checks.threads(options.threads), []
    with ThreadPoolExecutor(threads) as pool, Progress("Decoding") as progress:
        for start in range(0, len(indices), 8 * threads):
            for result in pool.map(attempt, indices[start : start + 8 * threads]):
                if isinstance(result, Exception):
                    failures.append(str(result))
                else:
                    yield result
            progress(start, len(indices))
    _report(failures, len(indices))


def _spread(count: int, options: argparse.Namespace) -> list[int]:
    """The samples to decode."""
    limit = count if options.limit is None else min(checks.whole_number(options.limit, "--limit", 1), count)
    return [step * count // limit for step in range(limit)]


def _report(failures: list[str], tried: int) -> None:
    if len(failures) == tried:
        raise DataError(f"none of the samples can be read; the first: {failures[0]}")
    if failures:
        warnings.warn(f"{len(failures)} samples are left out; the first: {failures[0]}", DataWarning, stacklevel=2)


def _by_octave(values: Any) -> dict[str, int]:
    powers = np.floor(np.log2(np.maximum(values, 1))).astype(int)
    counts = list(enumerate(np.bincount(powers).tolist()))[powers.min(initial=63) :]
    return {f"{2**power if power else 0} to {2 ** (power + 1)}": count for power, count in counts}


def _of_pictures(annotations: Any, options: argparse.Namespace) -> tuple[dict[str, Any], Histograms]:
    sides = []

    def noting_sides(image: Any) -> Any:
        sides.append(max(image.shape[:2]))
        return image

    mean, std = stoker.reduce.channel_stats(
        map(noting_sides, _each(annotations.read_image, len(annotations), options)), threads=1
    )
    edges, labels = annotations._table.columns()[3:5]
    boxes, counts = edges.reshape(-1, 4).astype(float), np.bincount(labels, minlength=len(annotations.classes))
    histograms = {
        "boxes by class": {
            annotations.classes[label]: int(counts[label]) for label in np.argsort(-counts, kind="stable")
        },
        "boxes by the root of their area": _by_octave(np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))),
        "images by their longer side": _by_octave(sides),
    }
    return {
        "images": len(sides),
        "scale": "RGB from 0 to 1",
        "mean": (mean / 255).tolist(),
        "std": (std / 255).tolist(),
    }, histograms


def _of_speech(manifest: Any, options: argparse.Namespace) -> tuple[dict[str, Any], Histograms]:
    """Of the log-mels before `LogMel` normalises each clip, after which they would be 0 and 1."""
    from stoker.audio._log_mel import kernel

    usable = [index for index in range(len(manifest)) if manifest[index]]
    entries = [usable[number] for number in _spread(len(usable), options)]
    with Progress("Decoding") as show:
        mean, std, durations, problems = kernel(stoker.audio.LogMel()._settings).stats(
            manifest._entries, entries, checks.threads(options.threads), show
        )
    _report([str(Problem(*fields)) for fields in problems], len(entries))
    facts = {"clips": len(durations), "scale": "64 log-mels at 16 kHz, before normalising", "mean": mean, "std": std}
    return facts, {"clips by seconds": _by_octave(durations)}
