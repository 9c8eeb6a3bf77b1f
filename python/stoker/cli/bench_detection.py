"""The job that `stoker bench` times on a detection data set."""

import argparse
import tempfile
import time
from collections import deque
from functools import partial
from pathlib import Path

import stoker
from stoker.cli.data_options import open_data
from stoker.cli.printing import plain
from stoker.cli.sample_data import write_sample_data
from stoker.cli.timing import batches_for, print_stats, warmed_up
from stoker.imgaug import augmenters as iaa

DEFAULT_SIZE = 640
_ADVICE = {
    "read": "the disk is the limit; pack the files with `stoker pack`, or try more threads or faster storage",
    "decode": "add cores, or store the images near the training size with `stoker pack --max-side`",
    "augment": "add cores",
    "render": "add cores, or lower the size",
}
_PACK_ADVICE = {"read": "the disk is the limit; try more threads or faster storage, or pack the source with --max-side"}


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


def run(options: argparse.Namespace) -> None:
    if options.path is not None:
        _measure(options.path, plain(options.path), options)
        return
    with tempfile.TemporaryDirectory(prefix="stoker-") as folder:
        write_sample_data(Path(folder))
        _measure(folder, "generated sample", options)


def _measure(path: str, title: str, options: argparse.Namespace) -> None:
    started, size = time.perf_counter(), DEFAULT_SIZE if options.size is None else options.size
    annotations = open_data(argparse.Namespace(**vars(options) | {"path": path}))
    print(f"data        {title}: {len(annotations)} images, scanned in {time.perf_counter() - started:.3f} s")
    make_loader = partial(
        stoker.DetectionLoader,
        annotations,
        batch_size=options.batch_size,
        size=size,
        augment=standard_augmenter(),
        shuffle=True,
        seed=0,
        threads=options.threads,
        world_size=1,
    )
    loader = warmed_up(make_loader)
    deque(batches_for(options.seconds, loader), maxlen=0)
    stats = loader.stats()
    print(
        f"pipeline    flip, affine, multiply, contrast, letterbox to {size} x {size}, "
        f"normalise; batches of {options.batch_size}"
    )
    advice = _ADVICE | _PACK_ADVICE if annotations.format == "pack" else _ADVICE
    print_stats(stats, f"{stats['samples_per_second']:.0f} samples/s ({stats['samples']} samples)", advice)
