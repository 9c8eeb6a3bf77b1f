"""Writing and reading arrays, beside Hugging Face's `datasets`, on the same cores.

The 21 timings are those of its own array benchmark: three ways to describe a 100 x 100 picture, each written once and
read in six ways. Every read opens the file anew. Each library reads the file that it wrote, and they take turns.
"""

import argparse
import gc
import json
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from machine import describe_machine, megabytes
from report import beside_goal, figure, table
from stoker import datasets as ours

SIDE, BATCH_SIZE = 100, 10
KINDS = {
    "array2d": (lambda library: library.Array2D((SIDE, SIDE), "float32"), (SIDE, SIDE)),
    "nested_sequence": (lambda library: library.Sequence(library.Sequence(library.Value("float32"))), (SIDE, SIDE)),
    "flattened_sequence": (lambda library: library.Sequence(library.Value("float32")), (SIDE * SIDE,)),
}
Times = dict[str, dict[str, float]]


def write(library: Any, features: Any, path: str, pictures: Any) -> None:
    with library.arrow_writer.ArrowWriter(features=features, path=path) as writer:
        for picture in pictures:
            writer.write(features.encode_example({"image": picture}))
        writer.finalize()


def by_row(dataset: Any) -> Any:
    for row in dataset:
        last = row
    return last["image"]


def by_batch(dataset: Any) -> Any:
    for start in range(0, len(dataset), BATCH_SIZE):
        batch = dataset[start : start + BATCH_SIZE]
    return batch["image"][-1]


def by_column(dataset: Any) -> Any:
    return dataset["image"][:][-1]


READS = {
    f"read{name}_{ending}": (way, format)
    for name, way in (("", by_row), ("_batch", by_batch), ("_col", by_column))
    for ending, format in (("unformated", None), ("formatted_as_numpy", "numpy"))
}


def read(library: Any, features: Any, path: str, way: Callable[[Any], Any], format: str | None) -> Any:
    dataset = library.Dataset.from_file(filename=path, info=library.DatasetInfo(features=features))
    if format:
        dataset.set_format(format)
    return way(dataset)


def medians(sides: dict[str, Callable[[], Any]], rounds: int, before: Callable[[str], Any] = id) -> dict[str, float]:
    """The first round is not counted, and shows that the sides give the same."""
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for round in range(rounds + 1):
        results = []
        for name, side in sides.items():
            before(name)
            start = time.perf_counter()
            results.append(side())
            seconds[name].append(time.perf_counter() - start)
        if round == 0 and not np.array_equal(*map(np.asarray, results)):
            raise SystemExit("the libraries give different values")
    return {name: statistics.median(found[1:]) for name, found in seconds.items()}


def array_benchmark(libraries: dict[str, Any], folder: Path, rows: int, rounds: int, with_lists: bool) -> Times:
    times = {}
    paths = {name: str(folder / f"{name}.arrow") for name in libraries}
    for kind, (feature, shape) in KINDS.items():
        pictures = np.random.default_rng(0).random((rows, *shape), np.float32)
        common = {name: (own, own.Features({"image": feature(own)}), paths[name]) for name, own in libraries.items()}
        writes = {name: partial(write, *own, pictures) for name, own in common.items()}
        # The tenfold run times no writes.
        found = medians(writes, rounds if with_lists else 1, lambda name: Path(paths[name]).unlink(missing_ok=True))
        times[f"write_{kind}"] = found
        for title, (way, format) in READS.items():
            if format or with_lists:
                reads = {name: partial(read, *own, way, format) for name, own in common.items()}
                times[f"{title} after write_{kind}"] = medians(reads, rounds)
    return times


def summary(title: str, times: Times, word: str, goals: tuple[float, float]) -> list[Any]:
    chosen = [own for key, own in times.items() if word in key.split()[0]]
    ratios, ms = [own["datasets"] / own["stoker"] for own in chosen], [1e3 * own["stoker"] for own in chosen]
    mean, worst = beside_goal(statistics.geometric_mean(ratios), goals[0]), beside_goal(min(ratios), goals[1])
    return [title, f"{figure(min(ms))} to {figure(max(ms))}", *mean, *worst]


def shuffled_images(libraries: dict[str, Any], folder: Path, rounds: int) -> Iterator[list[Any]]:
    for side, count in ((32, 2000), (224, 400)):
        pictures = np.random.default_rng(0).integers(0, 256, (count, side, side, 3), np.uint8)
        sets = {}
        for name, library in libraries.items():
            path = str(folder / f"{name}-{side}.arrow")
            write(library, library.Features({"image": library.Array3D((side, side, 3), "uint8")}), path, pictures)
            sets[name] = library.Dataset.from_file(path).shuffle(seed=0, keep_in_memory=True)
        for title, options in (("as int64, the default", {}), ("as uint8", {"dtype": None})):
            sides = {name: partial(by_row, own.with_format("torch", **options)) for name, own in sets.items()}
            own, peer = (1e6 * seconds / count for seconds in medians(sides, rounds).values())
            yield [f"{side} x {side} x 3, {title}", own, peer, *beside_goal(peer / own, 50)]


def memory_of_a_writer(path: str) -> list[Any]:
    picture = np.zeros((500, 500), np.float32)
    before = peak = megabytes("RssAnon")
    with ours.ArrowWriter(features={"image": ours.Array2D(picture.shape, "float32")}, path=path) as writer:
        for _ in range(2000):
            writer.write({"image": picture})
            peak = max(peak, megabytes("RssAnon"))
    return [f"{os.path.getsize(path) / 1e9:.1f} GB", before, *beside_goal(peak, 268, at_most=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--json", type=Path, help="where to write the 21 timings of each library, in seconds")
    options = parser.parse_args()
    os.environ |= {"HF_DATASETS_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    import datasets
    import torch

    torch.set_num_threads(len(os.sched_getaffinity(0)))
    # Or whichever side makes the list that is one too many pays for a walk over both libraries' modules.
    gc.freeze()
    libraries = {"stoker": ours, "datasets": datasets}
    print(describe_machine("datasets", "pyarrow", "torch"))
    with tempfile.TemporaryDirectory() as name:
        times = array_benchmark(libraries, Path(name), 100, options.rounds, with_lists=True)
        rows = [
            summary("The three writes", times, "write", (10, 3)),
            summary("The nine NumPy reads", times, "numpy", (25, 4)),
            summary("The nine reads into Python lists", times, "unformated", (1, 0.8)),
        ]
        if options.json:
            by_library = {library: {key: own[library] for key, own in times.items()} for library in libraries}
            options.json.write_text(json.dumps(by_library, indent=1))
        times = array_benchmark(libraries, Path(name), 1000, options.rounds, with_lists=False)
        rows.append(summary("The NumPy reads at ten times the rows", times, "numpy", (15, 1.5)))
        table(["Work", "stoker, ms", "Geometric mean of the ratios", "Goal", "Worst", "Goal"], rows)
        heads = ["Shuffled uint8 pictures as torch tensors, µs a row", "stoker", "`datasets`", "Ratio", "Goal"]
        table(heads, shuffled_images(libraries, Path(name), options.rounds))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            memory = pool.submit(memory_of_a_writer, f"{name}/large.arrow").result()
        table(["Through one writer", "Private MB before", "At the peak", "Goal"], [memory])


if __name__ == "__main__":
    main()
