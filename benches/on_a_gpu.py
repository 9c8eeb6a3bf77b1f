"""Batches and log-mel features that end on a GPU: made there, beside the same made on the host and copied over."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import stoker
from machine import describe_machine
from report import table
from stoker import _cuda
from stoker.audio import LogMel, WhisperLogMel
from stoker.cli.sample_data import write_sample_data


def best_seconds(work: Callable[[], object], turns: int) -> float:
    """Until the GPU has done what `work` queued. A first turn compiles the kernels, and does not count."""
    seconds = []
    for _ in range(turns + 1):
        start = time.perf_counter()
        work()
        _cuda.cupy().cuda.get_current_stream().synchronize()
        seconds.append(time.perf_counter() - start)
    return min(seconds[1:])


def batches(folder: Path, count: int, size: int, turns: int) -> Iterator[list[Any]]:
    write_sample_data(folder, min(count, 128))
    for dtype in ("float32", "float16"):

        def epoch(device: str | None, dtype: str = dtype) -> Callable[[], None]:
            loader = stoker.DetectionLoader(
                folder, batch_size=16, size=size, dtype=dtype, device=device, shuffle=True, samples_per_epoch=count
            )

            def run() -> None:
                for batch in loader:
                    _cuda.cupy().asarray(batch["images"])

            return run

        there, copied = (count / best_seconds(epoch(device), turns) for device in ("cuda", None))
        yield [f"Images a second, {size} x {size} {dtype}", there, copied, there / copied]


def features(count: int, seconds: float, turns: int) -> Iterator[list[Any]]:
    clips = list(np.random.default_rng(0).uniform(-0.5, 0.5, (count, int(16000 * seconds))).astype(np.float32))
    for kind in (LogMel, WhisperLogMel)[: 1 if seconds < 1 else None]:
        on_gpu, on_host = kind(backend="cuda", device="cuda"), kind()
        there = count / best_seconds(lambda own=on_gpu: own(clips), turns)
        copied = count / best_seconds(lambda own=on_host: _cuda.cupy().asarray(own(clips)[0]), turns)
        yield [f"Clips of {seconds:g} s a second, `{kind.__name__}`", there, copied, there / copied]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="only shows that the benchmark runs")
    is_tiny = parser.parse_args().tiny
    print(describe_machine("numpy"))
    with tempfile.TemporaryDirectory() as folder:
        found = [*batches(Path(folder), *((2, 8, 1) if is_tiny else (2048, 640, 3)))]
    found += features(*((1, 0.1, 1) if is_tiny else (64, 15, 5)))
    table(["Work", "On the GPU", "On the host, and copied", "Ratio"], found)


if __name__ == "__main__":
    main()
