"""The hand-written paths for FLAC, the FFT and Arrow, each end to end beside the library that it bypasses, on one core.

A path that gains less than `WORTH_KEEPING` should be deleted.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

import stoker
from machine import describe_machine
from real_data import add_clips, files_in
from report import beside_goal, table
from stoker import datasets

WORTH_KEEPING = 1.3
ROUNDS = 15
#: The work, the library, and the milliseconds of stoker's path and of the library.
Row = tuple[str, str, float, float]


def best_milliseconds(ours: Callable[[], object], theirs: Callable[[], object]) -> tuple[float, float]:
    """The two take turns."""

    def timed(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        return 1e3 * (time.perf_counter() - start)

    ours_times, their_times = zip(*((timed(ours), timed(theirs)) for _ in range(ROUNDS)), strict=True)
    return min(ours_times), min(their_times)


def flac(files: list[Path], folder: Path) -> Row:
    """Symphonia reads every FLAC file in which it has to seek, so a segment from the second sample goes to it."""
    lengths = [(len(samples), rate) for samples, rate in map(stoker.audio.load, files)]

    def epoch(skipped: int) -> Callable[[], object]:
        entries = [
            {"audio_filepath": str(file), "offset": skipped / rate, "duration": (count - 1) / rate, "text": ""}
            for file, (count, rate) in zip(files, lengths, strict=True)
        ]
        (manifest := folder / f"{skipped}.json").write_text("\n".join(map(json.dumps, entries)))
        loader = stoker.SpeechLoader(manifest, batch_size=8, features=stoker.audio.LogMel(), threads=1)
        return lambda: list(loader)

    return f"{len(files)} FLAC files to batches of features", "Symphonia", *best_milliseconds(epoch(0), epoch(1))


def fft() -> Row:
    command = ["cargo", "bench", "--quiet", "--package", "stoker-audio", "--bench", "fft"]
    printed = subprocess.run(command, cwd=Path(__file__).parents[1], check=True, stdout=subprocess.PIPE).stdout
    features, our_fft, their_fft = map(float, printed.split())
    return "A minute of samples to log-mel features", "realfft", features, features - our_fft + their_fft


def arrow(folder: Path) -> Iterator[Row]:
    """pyarrow gets the quickest calls that we know of, and no layer of `datasets` above them."""
    arrays = np.random.default_rng(0).random((100, 100, 100), np.float32)
    features = datasets.Features({"image": datasets.Array2D((100, 100), "float32")})
    path, offsets = str(folder / "arrays.arrow"), pa.array(np.arange(0, 10_001, 100, dtype=np.int32))
    schema = pa.schema({"image": pa.list_(pa.list_(pa.float32()))})

    def write() -> None:
        Path(path).unlink(missing_ok=True)
        with datasets.ArrowWriter(features=features, path=path) as writer:
            for array in arrays:
                writer.write({"image": array})

    def write_by_pyarrow() -> None:
        (target := folder / "theirs.arrow").unlink(missing_ok=True)
        with pa.ipc.new_stream(str(target), schema) as writer:
            for array in arrays:
                cell = pa.ListArray.from_arrays([0, 100], pa.ListArray.from_arrays(offsets, array.ravel()))
                writer.write_batch(pa.record_batch([cell], schema=schema))

    yield "100 arrays of 100 x 100 to a file, one by one", "pyarrow", *best_milliseconds(write, write_by_pyarrow)

    def read_by_pyarrow() -> None:
        for cell in pa.ipc.open_stream(pa.memory_map(path)).read_all()["image"]:
            cell.values.flatten().to_numpy().reshape(100, 100).copy()

    def read() -> None:
        for _ in datasets.Dataset.from_file(path).with_format("numpy"):
            pass

    yield "That file to NumPy, row by row", "pyarrow", *best_milliseconds(read, read_by_pyarrow)

    small = datasets.Dataset.from_dict({"text": list(map(str, range(100_000))), "label": np.arange(100_000)})
    rows, columns = np.random.default_rng(0).permutation(100_000)[:10_000].tolist(), small.data
    text, label = columns["text"], columns["label"]
    times = best_milliseconds(
        lambda: [small[row] for row in rows],
        lambda: [{"text": text[row].as_py(), "label": label[row].as_py()} for row in rows],
    )
    yield "10,000 random rows of text and a label", "pyarrow", *times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_clips(parser)
    files = files_in(parser.parse_args().clips, ".flac")
    print(describe_machine("pyarrow"))
    with tempfile.TemporaryDirectory() as folder:
        rows = [flac(files, Path(folder)), fft(), *arrow(Path(folder))]
    heads = ["Work", "Library", "stoker, ms", "With the library, ms", "Ratio", "Goal"]
    table(heads, ([*row, *beside_goal(row[3] / row[2], WORTH_KEEPING)] for row in rows))


if __name__ == "__main__":
    main()
