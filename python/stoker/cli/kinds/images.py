"""What the commands do alike with all data sets of images."""

import argparse
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

import stoker
from stoker._support import checks
from stoker._support.problems import Problem
from stoker._support.progress import Progress
from stoker._terminal import counted
from stoker.cli.kinds.figures import Facts, Histograms, by_octave, report_failures, spread
from stoker.cli.timing import AnyLoader, batches_for, print_stats, warmed_up
from stoker.errors import DataError, FileError
from stoker.sources.base import ImageSource

PREVIEW_SIZE = 320
_ADVICE = {
    "read": "the disk is the limit; pack the files with `stoker pack`, or try more threads or faster storage",
    "decode": "add cores, or store the images near the training size with `stoker pack --max-side`",
    "augment": "add cores",
    "render": "add cores, or lower the size",
}
_PACK_ADVICE = {"read": "the disk is the limit; try more threads or faster storage, or pack the source with --max-side"}


def bench(data: ImageSource, make_loader: Callable[[], AnyLoader], pipeline: str, options: argparse.Namespace) -> None:
    loader = warmed_up(make_loader)
    deque(batches_for(options.seconds, loader), maxlen=0)
    stats = loader.stats()
    print(f"pipeline    {pipeline}, normalise; batches of {options.batch_size}")
    advice = _ADVICE | _PACK_ADVICE if data.format == "pack" else _ADVICE
    print_stats(stats, f"{stats['samples_per_second']:.0f} samples/s ({counted(stats['samples'], 'sample')})", advice)


def problems(data: ImageSource, options: argparse.Namespace) -> list[Problem]:
    return data.problems + (data.check_images(threads=options.threads) if options.deep else [])


def counts_by_label(data: ImageSource) -> list[int]:
    counts: list[int] = np.bincount(data._scanned.column("labels"), minlength=len(data.classes)).tolist()
    return counts


def by_class(data: ImageSource) -> dict[str, int]:
    """The commonest class comes first."""
    return dict(sorted(zip(data.classes, counts_by_label(data), strict=True), key=lambda item: -item[1]))


def describe_classes(facts: Facts, counts: list[int]) -> list[str]:
    return [
        f"classes  {len(facts['classes'])}",
        *(f"{count:9}  {name}" for name, count in zip(facts["classes"], counts, strict=True)),
        *(f"note: {note}" for note in facts["notes"]),
    ]


def stats(data: ImageSource, histograms: Histograms, options: argparse.Namespace) -> tuple[Facts, Histograms]:
    sides: list[int] = []
    mean, std = stoker.reduce.channel_stats(_decoded(data, sides, options), threads=1)
    facts = {
        "images": len(sides),
        "scale": "RGB from 0 to 1",
        "mean": (mean / 255).tolist(),
        "std": (std / 255).tolist(),
    }
    return facts, histograms | {"images by their longer side": by_octave(sides)}


def _decoded(data: ImageSource, sides: list[int], options: argparse.Namespace) -> Iterator[NDArray[np.uint8]]:
    """The images that can be read, in order. The longer side of each is added to `sides`."""

    def attempt(index: int) -> NDArray[np.uint8] | Exception:
        try:
            return data.read_image(index)
        except (DataError, FileError) as error:
            return error

    indices, threads, failures = spread(len(data), options), checks.threads(options.threads), []
    with ThreadPoolExecutor(threads) as pool, Progress("Decoding") as progress:
        for start in range(0, len(indices), 8 * threads):
            for result in pool.map(attempt, indices[start : start + 8 * threads]):
                if isinstance(result, Exception):
                    failures.append(str(result))
                else:
                    sides.append(max(result.shape[:2]))
                    yield result
            progress(start, len(indices))
    report_failures(failures, len(indices))
