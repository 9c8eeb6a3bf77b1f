"""Ten million samples in 10,000 tar shards: indexing them once, and then the first batch of a new process.

The shards are links to one, whose images are tiny, since only their number matters here.
"""

import io
import multiprocessing
import os
import resource
import tempfile
import time
from pathlib import Path

from PIL import Image

import stoker
from machine import describe_machine, megabytes
from report import beside_goal, table

SHARDS, PER_SHARD = 10_000, 1000


def index(pattern: str) -> tuple[float, float]:
    start = time.perf_counter()
    assert len(stoker.scan(pattern)) == SHARDS * PER_SHARD
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3


def first_batch(pattern: str) -> tuple[float, float]:
    start = time.perf_counter()
    batches = iter(stoker.ClassificationLoader(pattern, batch_size=64, train=True))
    next(batches)
    seconds = time.perf_counter() - start
    for _ in range(100):
        next(batches)
    return seconds, megabytes("RssAnon")


def main() -> None:
    import webdataset

    Image.new("RGB", (16, 16)).save(image := io.BytesIO(), "JPEG")
    with tempfile.TemporaryDirectory() as name:
        os.environ["STOKER_CACHE"], first = name, Path(name, "00000.tar")
        with webdataset.TarWriter(str(first), mtime=0) as writer:
            for number in range(PER_SHARD):
                writer.write({"__key__": f"{number:09}", "jpg": image.getvalue(), "cls": number})
        for number in range(1, SHARDS):
            os.link(first, first.with_stem(f"{number:05}"))
        pattern = f"{name}/{{00000..{SHARDS - 1:05}}}.tar"
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            (indexing, peak), (seconds, private) = (pool.apply(job, [pattern]) for job in (index, first_batch))
        size = sum(file.stat().st_size for file in Path(name, "indexes").iterdir()) / 1e6
    print(describe_machine())
    rows = [
        ["Seconds to the first batch", *beside_goal(seconds, 2, at_most=True)],
        ["MB of private memory after 100 batches", *beside_goal(private, 500, at_most=True)],
        ["Seconds to index, once", indexing],
        ["MB at the peak of indexing", peak],
        ["MB of the index, which processes share", size],
    ]
    table(["", "Found", "Goal"], rows)


if __name__ == "__main__":
    main()
