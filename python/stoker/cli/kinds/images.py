"""What the commands do alike with all data sets of images."""

import argparse
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

import stoker
from stoker import _native
from stoker._support import checks
from stoker._support.problems import Problem
from stoker._support.progress import Progress
from stoker._terminal import counted
from stoker.cli.kinds.figures import Facts, Histograms, by_octave, report_failures, spread
from stoker.cli.timing import AnyLoader, batches_for, print_stats, warmed_up
from stoker.errors import DataError, FileError, NotFoundError
from stoker.sources import read_image
from stoker.sources.base import ImageSource

Result = TypeVar("Result")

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
    labels = data._scanned.column("tag_labels" if data._scanned.has_column("tags") else "labels")
    counts: list[int] = np.bincount(labels[labels >= 0], minlength=len(data.classes)).tolist()
    return counts


def by_class(data: ImageSource) -> dict[str, int]:
    """The commonest class comes first."""
    return dict(sorted(zip(data.classes, counts_by_label(data), strict=True), key=lambda item: -item[1]))


def describe_classes(facts: Facts, counts: list[int]) -> list[str]:
    return [
        f"classes  {len(facts['classes'])}",
        *(f"{count:9}  {name}" for name, count in zip(facts["classes"], counts, strict=True)),
        *notes(facts),
    ]


def notes(facts: Facts) -> list[str]:
    return [f"note: {note}" for note in facts["notes"]]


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
    for pixels in each_sample(data, read_image, options):
        sides.append(max(pixels.shape[:2]))
        yield pixels


def each_sample(
    data: ImageSource,
    work: Callable[[bytes], Result],
    options: argparse.Namespace,
    *,
    of_maps: bool = False,
) -> Iterator[Result]:
    """What `work` makes of the bytes of each image or class map, on threads. Those that fail are warned of."""
    indices, threads, failures = spread(len(data), options), checks.threads(options.threads), []
    walk = _native.Walk(data._scanned, indices, bool)

    def read(place: int) -> bytes | str:
        try:
            return walk.read(place, of_maps)
        except (DataError, FileError) as error:
            # A server that is down would keep every sample waiting for its retries.
            if not (isinstance(error, DataError | NotFoundError) or walk.is_file(place)):
                raise
            return str(error)

    def attempt(index: int, content: bytes | str) -> Result | str:
        try:
            return content if isinstance(content, str) else work(content)
        except DataError as error:
            return f"{(data._scanned.map_path if of_maps else data._scanned.path)(index)}: {error}"

    with ThreadPoolExecutor(threads) as pool, Progress("Decoding") as progress:
        for start in range(0, len(indices), 8 * threads):
            places = range(start, min(start + 8 * threads, len(indices)))
            for result in pool.map(attempt, indices[start : places.stop], map(read, places)):
                if isinstance(result, str):
                    failures.append(result)
                else:
                    yield result
            progress(start, len(indices))
    report_failures(failures, len(indices))
