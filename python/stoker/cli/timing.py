"""Runs any loader against the clock, and prints where its time went."""

import argparse
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, TypeVar

import stoker
from stoker.loader import Loader, Stats

AnyLoader = TypeVar("AnyLoader", bound=Loader[Any])


def loader_options(options: argparse.Namespace) -> dict[str, Any]:
    """The arguments that the commands give every loader."""
    return {"batch_size": options.batch_size, "seed": options.seed, "threads": options.threads, "world_size": 1}


def warmed_up(make_loader: Callable[[], AnyLoader]) -> AnyLoader:
    """The first batches pay for fresh memory, which those of a second loader reuse."""
    with warnings.catch_warnings(action="ignore", category=stoker.StokerWarning):
        deque(islice(make_loader(), 5), maxlen=1)
    return make_loader()


def batches_for(seconds: float, loader: Loader[Any]) -> Iterator[Any]:
    """Epoch after epoch, and at least one batch."""
    deadline = time.perf_counter() + seconds
    while True:
        for batch in loader:
            yield batch
            if time.perf_counter() >= deadline:
                return


def print_stats(stats: Stats, throughput: str, advice: Mapping[str, str]) -> None:
    print(f"running on  {stats['threads']} threads, SIMD level {stoker.simd_level()}")
    print(f"throughput  {throughput}")
    busy = sum(stats["stage_seconds"].values())
    for stage, seconds in stats["stage_seconds"].items():
        print(f"  {stage:9} {1000 * seconds / stats['samples']:6.3f} ms per sample  {seconds / busy:4.0%}")
    bottleneck = str(stats["bottleneck"])
    print(f"bottleneck  {bottleneck}: {advice.get(bottleneck, 'the loader keeps up')}")
