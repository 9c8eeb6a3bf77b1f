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
from photographs import VOC
from speech import LIBRISPEECH, write_list
from stoker.cli.bench_detection import standard_augmenter
from stoker.cli.bench_speech import training_recipe
from stoker.cli.timing import batches_for


def loader_of(kind: str, folder: Path, options: argparse.Namespace) -> Any:
    if kind == "detection":
        annotations = stoker.detection.scan(options.pictures)
        return stoker.DetectionLoader(
            annotations, batch_size=16, size=640, augment=standard_augmenter(), shuffle=True, mosaic=0.3, mixup=0.1
        )
    file_list = write_list(sorted(options.clips.rglob("*.flac")), 5, folder)
    return stoker.SpeechLoader(None, file_list, batch_size=16, train=True, **training_recipe())


def soak(kind: str, options: argparse.Namespace) -> str:
    with tempfile.TemporaryDirectory() as folder:
        loader, start, peaks = loader_of(kind, Path(folder), options), time.monotonic(), np.zeros((5, 3))
        for _ in batches_for(60 * options.minutes, loader):
            fifth = min(int((time.monotonic() - start) / (12 * options.minutes)), 4)
            held = megabytes("RssAnon"), len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))
            peaks[fifth] = np.maximum(peaks[fifth], held)
    lines = (
        f"  {name:12}{''.join(f'{value:7.0f}' for value in own)}"
        for name, own in zip(("private MB", "files", "threads"), peaks.T, strict=True)
    )
    return "\n".join([f"{kind}: {loader.stats()['samples']:,} samples; the most in each fifth of the time", *lines])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--pictures", type=Path, default=VOC, help="a detection data set")
    parser.add_argument("--clips", type=Path, default=LIBRISPEECH, help="a folder of FLAC files")
    work = partial(soak, options=parser.parse_args())
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        print(describe_machine(), *pool.map(work, ["detection", "speech"]), sep="\n")


if __name__ == "__main__":
    main()
