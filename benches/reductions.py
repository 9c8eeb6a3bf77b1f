"""Reductions and argsort beside NumPy, Numba and OpenCV, on all cores. With --gpu, beside CuPy on a GPU."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from machine import describe_machine
from stoker import _cuda, reduce

CORES = len(os.sched_getaffinity(0))
Sides = dict[str, Callable[[], Any]]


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


def show(title: str, times: dict[str, float], size: int) -> None:
    print(f"\n{title}")
    for name, seconds in times.items():
        ratio = seconds / next(iter(times.values()))
        print(f"  {name:28}{seconds * 1e3:10.3f} ms{size / seconds / 1e9:9.1f} GB/s{ratio:9.2f}x")


def mean_products() -> None:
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
            "np.mean(a * b)": lambda: np.mean(a * b),
            "Numba": lambda: whole(a, b),
            "Numba loop": lambda: loop(a, b),
            "np.dot(a, b) / n": lambda: np.dot(a, b) / len(a),
            "a plain read, on all cores": lambda: read(a.view(np.int64), b.view(np.int64)),
        }

    for power, calls in ((20, 100), (24, 7)):
        a, b = (np.random.default_rng(seed).random(2**power) for seed in range(2))
        show(f"mean_product of 2^{power} float64", medians(sides(a, b), calls), 2 * a.nbytes)


def channel_stats() -> None:
    import cv2

    cv2.setNumThreads(CORES)
    images = np.random.default_rng(0).integers(0, 256, (16, 512, 512, 3), np.uint8)
    tall = images.reshape(-1, 512, 3)
    sides = {
        "stoker": lambda: reduce.channel_stats(images),
        "stoker, one thread": lambda: reduce.channel_stats(images, threads=1),
        "cv2.meanStdDev": lambda: cv2.meanStdDev(tall),
    }
    by_numpy = {"NumPy's mean and std": lambda: (images.mean((0, 1, 2)), images.std((0, 1, 2)))}
    for side in (sides | by_numpy).values():
        np.testing.assert_allclose(np.squeeze(side()), reduce.channel_stats(images))
    show("channel_stats of 16 x 512 x 512 x 3 uint8", medians(sides, 30) | medians(by_numpy, 1, 3), images.nbytes)


def argsort() -> None:
    for title, low, high in (("below 4,096", 0, 4096), ("of the whole range", -(2**31), 2**31)):
        keys = np.random.default_rng(0).integers(low, high, (2**16, 256), np.int32)
        sides = {
            "stoker": lambda keys=keys: reduce.argsort(keys, dtype=np.uint16),
            "stoker, one thread": lambda keys=keys: reduce.argsort(keys, dtype=np.uint16, threads=1),
            "NumPy's default": lambda keys=keys: np.argsort(keys).astype(np.uint16),
            "NumPy's stable": lambda keys=keys: np.argsort(keys, kind="stable").astype(np.uint16),
        }
        np.testing.assert_array_equal(sides["stoker"](), sides["NumPy's stable"]())
        show(f"argsort of 2^16 rows of 256 int32 {title}, to uint16", medians(sides, 3, 3), keys.nbytes)


def on_a_gpu() -> None:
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
    show("mean_product of 2^27 float64 (goals: twice CuPy, and 90% of the bandwidth)", times, 2 * a.nbytes)
    device = cupy.cuda.Device().attributes
    if "MemoryClockRate" in device:
        print(f"  the stated bandwidth is {device['MemoryClockRate'] * device['GlobalMemoryBusWidth'] / 4e6:.0f} GB/s")
    sides = {
        "stoker": lambda: reduce.argsort(keys, dtype=np.uint16),
        "cupy.argsort": lambda: cupy.argsort(keys).astype(np.uint16),
    }
    show("argsort of 2^20 rows of 256 int32", timed(sides, 1), keys.nbytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gpu", action="store_true")
    works = [on_a_gpu] if parser.parse_args().gpu else [mean_products, channel_stats, argsort]
    print(f"{describe_machine()}; NumPy {np.__version__}. The last column is the time over stoker's.")
    for work in works:
        work()


if __name__ == "__main__":
    main()
