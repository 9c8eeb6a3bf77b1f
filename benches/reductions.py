"""Reductions and argsort beside NumPy, Numba and OpenCV, on all cores. With --gpu, beside CuPy on a GPU."""

import argparse
import itertools
import math
import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from machine import describe_machine
from report import beside_goal, table
from stoker import _cuda, reduce

CORES = len(os.sched_getaffinity(0))
Sides = dict[str, Callable[[], Any]]
Rows = Iterator[list[Any]]
STATISTICS = ["sum", "mean", "var", "std"]
#: Shapes of float32, each with the axes that are reduced in turn.
GRID: dict[tuple[int, ...], list[int | tuple[int, ...] | None]] = {
    (100, 100): [None, 0, 1],
    (10, 1000): [0, 1],
    (3, 3334): [0],
    (3334, 3): [0, 1],
    (22, 22, 22): [1, (0, 2)],
    (316, 316): [None, 0, 1],
    (2, 50_000): [0],
    (8, 12_500): [0],
    (1000, 1000): [None, 0, 1],
    (333_334, 3): [0, 1],
    (100, 100, 100): [1, (0, 2)],
    (8, 3, 224, 224): [1, (0, 2, 3)],
    (8, 224, 224, 3): [(1, 2)],
    (32, 512, 7, 7): [(2, 3), (0, 2, 3)],
    (4096, 4096): [None, 0, 1],
}


def medians(sides: Sides, calls: int, rounds: int = 5) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            # The threads of BLAS and OpenMP spin for a while after their own turn.
            time.sleep(0.15)
            if calls > 1:
                side()
            for _ in range(calls):
                start = time.perf_counter()
                side()
                seconds[name].append(time.perf_counter() - start)
    return {name: statistics.median(found) for name, found in seconds.items()}


def rows(title: str, times: dict[str, float], size: int, goals: dict[str, float]) -> Rows:
    """The first of `times` is stoker's, and `size` the bytes that are read."""
    (name, ours), *others = times.items()
    yield [title, name, ours * 1e3, size / ours / 1e9]
    for name, seconds in others:
        ratio = beside_goal(seconds / ours, goals[name]) if name in goals else [seconds / ours]
        yield ["", name, seconds * 1e3, size / seconds / 1e9, *ratio]


def minima(sides: Sides, rounds: int = 3, patience: float = 0.01) -> dict[str, float]:
    """The sides take turns, each of `patience` seconds or one call."""
    least = dict.fromkeys(sides, math.inf)
    for _ in range(rounds):
        for name, side in sides.items():
            end = time.perf_counter() + patience
            while (start := time.perf_counter()) < end:
                side()
                least[name] = min(least[name], time.perf_counter() - start)
    return least


def along_axes() -> Rows:
    def row(title: str, array: Any, axis: Any, **options: Any) -> list[Any]:
        times = {}
        for name in STATISTICS:
            # The method is NumPy's quickest way in: `np.sum` takes two microseconds more.
            theirs, ours = getattr(array, name), partial(getattr(reduce, name), array, axis, **options)
            np.testing.assert_allclose(ours(), theirs(axis, np.float64, **options), 1e-9, 1e-12)
            sides = {"NumPy": partial(theirs, axis, **options), "stoker": ours, "one": partial(ours, threads=1)}
            times[name] = minima(sides)
        ratios, alone = ([each["NumPy"] / each[side] for each in times.values()] for side in ("stoker", "one"))
        return [title, str(axis), times["sum"]["NumPy"] * 1e6, *ratios, min(alone), beside_goal(min(ratios), 0.9)[1]]

    rng = np.random.default_rng(0)
    for shape, axes in GRID.items():
        array = rng.random(shape, np.float32)
        for axis in axes:
            yield row(" x ".join(f"{side:,}" for side in shape), array, axis)
    array = rng.random((1000, 1000), np.float32)
    for axis in (None, 0):
        yield row("1,000 x 1,000, transposed", array.T, axis)
        yield row("1,000 x 1,000, `where=` a half", array, axis, where=array < 0.5)


def mean_products() -> Rows:
    import numba

    @numba.njit(fastmath=True, nogil=True)
    def loop(a: Any, b: Any) -> float:
        total = 0.0
        for place in range(len(a)):
            total += a[place] * b[place]
        return total / len(a)

    @numba.njit(parallel=True)
    def read(a: Any, b: Any) -> int:
        total = 0
        for place in numba.prange(len(a)):
            total += a[place] ^ b[place]
        return total

    whole = numba.njit(fastmath=True, nogil=True)(lambda a, b: np.mean(a * b))

    def sides(a: Any, b: Any) -> Sides:
        return {
            "stoker": lambda: reduce.mean_product(a, b),
            "`np.mean(a * b)`": lambda: np.mean(a * b),
            "Numba": lambda: whole(a, b),
            "Numba loop": lambda: loop(a, b),
            "`np.dot(a, b) / n`": lambda: np.dot(a, b) / len(a),
            "A plain read": lambda: read(a.view(np.int64), b.view(np.int64)),
        }

    for power, calls in ((20, 100), (24, 7)):
        a, b = (np.random.default_rng(seed).random(2**power) for seed in range(2))
        goals = dict.fromkeys(sides(a, b), 1) | {"`np.mean(a * b)`": 4 if power == 20 else 1, "A plain read": 0.9}
        yield from rows(f"`mean_product`, 2^{power} float64", medians(sides(a, b), calls), 2 * a.nbytes, goals)


def channel_stats() -> Rows:
    import cv2

    cv2.setNumThreads(CORES)
    images = np.random.default_rng(0).integers(0, 256, (16, 512, 512, 3), np.uint8)
    tall = images.reshape(-1, 512, 3)
    sides = {
        "stoker": lambda: reduce.channel_stats(images),
        "stoker, one thread": lambda: reduce.channel_stats(images, threads=1),
        "`cv2.meanStdDev`": lambda: cv2.meanStdDev(tall),
    }
    by_numpy = {"NumPy's mean and std": lambda: (images.mean((0, 1, 2)), images.std((0, 1, 2)))}
    for side in (sides | by_numpy).values():
        np.testing.assert_allclose(np.squeeze(side()), reduce.channel_stats(images))
    times, goals = medians(sides, 30) | medians(by_numpy, 1, 3), {"`cv2.meanStdDev`": 1.5, "NumPy's mean and std": 300}
    yield from rows("`channel_stats`, 16 x 512 x 512 x 3 uint8", times, images.nbytes, goals)


def argsort() -> Rows:
    for title, low, high in (("below 4,096", 0, 4096), ("of the whole range", -(2**31), 2**31)):
        keys = np.random.default_rng(0).integers(low, high, (2**16, 256), np.int32)
        sides = {
            "stoker": lambda keys=keys: reduce.argsort(keys, dtype=np.uint16),
            "stoker, one thread": lambda keys=keys: reduce.argsort(keys, dtype=np.uint16, threads=1),
            "NumPy's default": lambda keys=keys: np.argsort(keys).astype(np.uint16),
            "NumPy's stable": lambda keys=keys: np.argsort(keys, kind="stable").astype(np.uint16),
        }
        np.testing.assert_array_equal(sides["stoker"](), sides["NumPy's stable"]())
        goals = {"NumPy's default": 4, "NumPy's stable": 20} if low == 0 else {}
        yield from rows(f"`argsort`, 2^16 rows of 256 int32 {title}", medians(sides, 3, 3), keys.nbytes, goals)


def on_a_gpu() -> Rows:
    cupy = _cuda.cupy()
    a, b = (cupy.asarray(np.random.default_rng(seed).random(2**27)) for seed in range(2))
    keys = cupy.asarray(np.random.default_rng(0).integers(0, 4096, (2**20, 256), np.int32))

    def timed(sides: Sides, calls: int) -> dict[str, float]:
        """So many calls are queued at a time, so that the host's share is hidden as it is in training."""

        def queue(side: Callable[[], Any]) -> None:
            for _ in range(calls):
                side()
            cupy.cuda.Device().synchronize()

        queued: Sides = {name: partial(queue, side) for name, side in sides.items()}
        return {name: seconds / calls for name, seconds in medians(queued, 3).items()}

    sides = {
        f"stoker, {name}": lambda name=name: reduce.mean_product(a, b, backend=name) for name in ("cupy", "numba-cuda")
    }
    times = timed(
        sides | {"cupy.mean(a * b)": lambda: cupy.mean(a * b), "a copy of a to b": lambda: cupy.copyto(b, a)}, 10
    )
    device = cupy.cuda.Device().attributes
    if "MemoryClockRate" in device:
        bandwidth = device["MemoryClockRate"] * device["GlobalMemoryBusWidth"] * 250
        times["The stated bandwidth"] = 2 * a.nbytes / bandwidth
    goals = {"cupy.mean(a * b)": 2, "The stated bandwidth": 0.9}
    yield from rows("`mean_product`, 2^27 float64", times, 2 * a.nbytes, goals)
    sides = {
        "stoker": lambda: reduce.argsort(keys, dtype=np.uint16),
        "cupy.argsort": lambda: cupy.argsort(keys).astype(np.uint16),
    }
    yield from rows("`argsort`, 2^20 rows of 256 int32", timed(sides, 1), keys.nbytes, {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true")
    on_gpu = parser.parse_args().gpu
    print(describe_machine("numpy", *([] if on_gpu else ["numba", "opencv-python-headless"])))
    found = on_a_gpu() if on_gpu else itertools.chain(mean_products(), channel_stats(), argsort())
    table(["Work", "Side", "ms", "GB/s", "Ratio", "Goal"], found)
    if not on_gpu:
        heads = ["float32", "Axis", "NumPy's `sum`, µs", *(f"`{name}`" for name in STATISTICS)]
        table([*heads, "Least on one thread", "Goal"], along_axes())


if __name__ == "__main__":
    main()
