"""Runs the main job, from files to batches, and reports samples/s and the bottleneck."""

import argparse
import math
import tempfile
import time
import warnings
from collections import deque
from functools import partial
from itertools import islice
from pathlib import Path

import stoker
from stoker.cli.sample_data import write_sample_data
from stoker.imgaug import augmenters as iaa

_ADVICE = {
    "read": "the disk is the limit; try faster storage or more threads",
    "decode": "add cores, or store the images as JPEG near the training size",
    "augment": "add cores",
    "render": "add cores, or lower the size",
}


def standard_augmenter() -> iaa.Augmenter:
    shift = {"x": (-0.1, 0.1), "y": (-0.1, 0.1)}
    return iaa.Sequential(
        [
            iaa.Fliplr(0.5),
            iaa.Affine(scale=(0.8, 1.2), translate_percent=shift, rotate=(-10, 10)),
            iaa.Multiply((0.8, 1.2)),
            iaa.LinearContrast((0.8, 1.2)),
        ]
    )


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", nargs="?", metavar="PATH", help="a data set; without it, a small one is made")
    parser.add_argument("--split", help="the split to read, where the data set has several")
    parser.add_argument("--image-root", metavar="FOLDER", help="where the images are, if not beside the labels")
    parser.add_argument("--batch-size", type=int, default=16, help="default: %(default)s")
    parser.add_argument("--size", type=int, default=640, help="the output's side; default: %(default)s")
    parser.add_argument("--threads", type=int, help="default: all cores")
    parser.add_argument("--seconds", type=_duration, default=3.0, help="how long to run; default: %(default)s")


def run(options: argparse.Namespace) -> None:
    if options.path is not None:
        _measure(options.path, options.path, options)
        return
    with tempfile.TemporaryDirectory(prefix="stoker-") as folder:
        write_sample_data(Path(folder))
        _measure(folder, "generated sample", options)


def _duration(text: str) -> float:
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")


def _measure(path: str, title: str, options: argparse.Namespace) -> None:
    started = time.perf_counter()
    annotations = stoker.detection.scan(path, split=options.split, image_root=options.image_root)
    print(f"data        {title}: {len(annotations)} images, scanned in {time.perf_counter() - started:.3f} s")
    make_loader = partial(
        stoker.DetectionLoader,
        annotations,
        batch_size=options.batch_size,
        size=options.size,
        augment=standard_augmenter(),
        shuffle=True,
        seed=0,
        threads=options.threads,
        world_size=1,
    )
    # The first batches pay for fresh memory, which later ones reuse.
    with warnings.catch_warnings(action="ignore", category=stoker.StokerWarning):
        deque(islice(make_loader(), 5), maxlen=1)
    loader = make_loader()
    deadline = time.perf_counter() + options.seconds
    # Epoch after epoch, until one is cut short.
    while all(time.perf_counter() < deadline for _ in loader):
        pass

    stats = loader.stats()
    print(
        f"pipeline    flip, affine, multiply, contrast, letterbox to {options.size} x {options.size}, "
        f"normalise; batches of {options.batch_size}"
    )
    print(f"running on  {stats['threads']} threads, SIMD level {stoker.simd_level()}")
    print(f"throughput  {stats['samples_per_second']:.0f} samples/s ({stats['samples']} samples)")
    busy = sum(stats["stage_seconds"].values())
    for stage, seconds in stats["stage_seconds"].items():
        print(f"  {stage:9} {1000 * seconds / stats['samples']:6.3f} ms per sample  {seconds / busy:4.0%}")
    bottleneck = str(stats["bottleneck"])
    print(f"bottleneck  {bottleneck}: {_ADVICE.get(bottleneck, 'the loader keeps up')}")
