"""Runs each loader in a process of its own, for many epochs, and shows whether memory, files and threads stay level."""

import argparse
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from machine import describe_machine, megabytes
from real_data import add_clips, add_pictures, files_in
from report import table
from speech import write_list
from stoker.cli.kinds.detection import standard_augmenter
from stoker.cli.kinds.speech import training_recipe
from stoker.cli.timing import batches_for


def loader_of(kind: str, folder: Path, options: argparse.Namespace) -> Any:
    if kind == "detection":
        annotations = stoker.detection.scan(options.pictures)
        return stoker.DetectionLoader(
            annotations, batch_size=16, size=640, augment=standard_augmenter(), shuffle=True, mosaic=0.3, mixup=0.1
        )
    file_list = write_list(files_in(options.clips, ".flac"), 5, folder)
    return stoker.SpeechLoader(None, file_list, batch_size=16, train=True, **training_recipe())


def soak(kind: str, options: argparse.Namespace) -> list[Any]:
    with tempfile.TemporaryDirectory() as folder:
        loader, start, peaks = loader_of(kind, Path(folder), options), time.monotonic(), np.zeros((5, 3))
        for _ in batches_for(60 * options.minutes, loader):
            fifth = min(int((time.monotonic() - start) / (12 * options.minutes)), 4)
            held = megabytes("RssAnon"), len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))
            peaks[fifth] = np.maximum(peaks[fifth], held)
    return [
        type(loader).__name__,
        loader.stats()["samples"],
        *(", ".join(f"{value:.0f}" for value in own) for own in peaks.T),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    add_pictures(parser)
    add_clips(parser)
    work = partial(soak, options=parser.parse_args())
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        print(describe_machine())
        heads = ["The most in each fifth of the time", "Samples", "Private MB", "Open files", "Threads"]
        table(heads, pool.map(work, ["detection", "speech"]))


if __name__ == "__main__":
    main()
