"""The default settings on a disk that takes 20 ms to open a file, and on S3 with 20 ms added to each request.

It runs itself in a network namespace that has loopback alone, with a server that shares the cores.
"""

import argparse
import itertools
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import stoker
from machine import describe_machine
from real_data import add_pictures
from report import beside_goal, table
from slow_server import serve
from source_data import write_loose, write_tables, write_tars

sys.path.append(str(HELPERS := Path(__file__).resolve().parents[1] / "tests" / "helpers"))
from support import ON_LOOPBACK

COUNT, DELAY, RANKS = 3840, 0.02, 4
SHARD_BYTES = 32 << 20


def epoch(data: stoker.sources.ClassifiedImages, rank: int = 0, world_size: int = 1) -> float:
    """Its samples a second, from its start, so that the wait for the first batch counts."""
    start = time.perf_counter()
    loader = stoker.ClassificationLoader(data, batch_size=64, train=True, seed=0, rank=rank, world_size=world_size)
    return sum(len(batch["labels"]) for batch in loader) / (time.perf_counter() - start)


def on_slow_disk(data: stoker.sources.ClassifiedImages, folder: Path) -> float:
    os.environ["SLOW_FOLDER"] = str(folder)
    try:
        return epoch(data)
    finally:
        del os.environ["SLOW_FOLDER"]


def measure(pictures: Path, root: Path) -> None:
    os.environ["STOKER_CACHE"] = str(root / "cache")
    files = write_loose(pictures, root / "data/loose", COUNT)
    for file in files:
        # The delay goes by where a file really lies.
        content = file.read_bytes()
        file.unlink()
        file.write_bytes(content)
    size = sum(file.stat().st_size for file in files)
    write_tars(files, root / "data/tars", per_shard := COUNT * SHARD_BYTES // size)
    (root / "data/parquet").mkdir()
    for number, first in enumerate(range(0, COUNT, 100)):
        write_tables(files[first : first + 100], root / f"data/parquet/{number:04}.parquet", root / "saved")
    stoker.pack.write(root / "data/loose", root / "data/pack", shard_bytes=per_shard * size // COUNT)
    pipe, other_end = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve, args=(root, DELAY, other_end), daemon=True).start()
    bucket, options = pipe.recv()

    def asked() -> tuple[int, int, float]:
        pipe.send(True)
        answer: tuple[int, int, float] = pipe.recv()
        return answer

    names = {"loose files": "loose", "tar shards": "tars", "Parquet": "parquet", "a pack": "pack"}
    local = {title: stoker.scan(root / "data" / name) for title, name in names.items()}
    remote = {title: stoker.scan(f"{bucket}/{name}", storage_options=options) for title, name in names.items()}
    epoch(local["loose files"])
    rows = []
    for storage, title in itertools.product(["A slow disk", "S3"], names):
        turns = []
        for _ in range(3):
            plain, _ = epoch(local[title]), asked()
            slow = epoch(remote[title]) if storage == "S3" else on_slow_disk(local[title], root / "data")
            turns.append((plain, slow, asked()[2] * slow / COUNT / len(os.sched_getaffinity(0))))
        plain, slow, busy = map(statistics.median, zip(*turns, strict=True))
        rows.append([storage, title, slow, plain, *beside_goal(slow / plain, 0.7), f"{busy:.0%}" * (storage == "S3")])
    print(describe_machine("obstore"))
    table(["Storage", "Source", "Images/s", "On a fast disk", "Ratio", "Goal", "The server's share of the cores"], rows)
    rows = []
    for title, data in remote.items():
        asked()
        for rank in range(RANKS):
            epoch(data, rank, RANKS)
        requests, sent, _ = asked()
        rows.append([title, 1000 * requests / COUNT, sent / COUNT / 1e3, *beside_goal(sent / size, 1.1, at_most=True)])
    pipe.send(False)
    heads = ["Requests for 1,000 images", "KB for each image", "Times that a byte is fetched", "Goal"]
    table([f"One epoch on {RANKS} ranks, from", *heads], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    parser.add_argument("--within", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.within is not None:
        measure(options.pictures, options.within)
        return
    with tempfile.TemporaryDirectory() as name:
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", f"{name}/slow.so", HELPERS / "slow_disk.c"], check=True)
        settings = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        command = ["env", f"LD_PRELOAD={name}/slow.so", sys.executable, *sys.argv, "--within", name]
        subprocess.run([*ON_LOOPBACK, *command], env=settings, check=True)


if __name__ == "__main__":
    main()
