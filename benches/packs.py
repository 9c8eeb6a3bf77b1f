"""Packing beside copying, opening packs of up to a million samples, and what one core delivers from a pack."""

import argparse
import itertools
import math
import multiprocessing
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from PIL import Image

import stoker
from machine import describe_machine, megabytes
from real_data import add_pictures, files_in
from report import beside_goal, table
from stoker.cli.kinds.detection import standard_augmenter

#: Samples a second that a training step might take.
DEMANDS = (500, 2000, 8000)


def scanned(folder: Path, names: list[str]) -> Any:
    """With seven boxes in each picture, as COCO has."""
    images = ({"id": number, "file_name": name} for number, name in enumerate(names))
    boxes = ({"image_id": number // 7, "category_id": 1, "bbox": [1, 1, 5, 5]} for number in range(7 * len(names)))
    with open(folder / "coco.json", "w") as file:
        for start, items in (
            ('{"categories": [{"id": 1, "name": "thing"}], "images": [', images),
            ('], "annotations": [', boxes),
        ):
            file.write(start)
            file.writelines(f"{',' * bool(number)}{item}".replace("'", '"') for number, item in enumerate(items))
        file.write("]}")
    return stoker.detection.scan(folder / "coco.json")


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def beside_copying(folder: Path, sources: list[Path]) -> None:
    (images := folder / "images").mkdir()
    names = [f"{number}.jpg" for number in range(8000)]
    for name, source in zip(names, itertools.cycle(sources)):
        shutil.copyfile(source, images / name)
    annotations, size = scanned(images, names), sum(path.stat().st_size for path in images.glob("*.jpg"))
    cores, out = len(os.sched_getaffinity(0)), folder / "out"

    def copy(processes: int) -> None:
        out.mkdir()
        copiers = [subprocess.Popen(["cp", *names[first::processes], out], cwd=images) for first in range(processes)]
        if any([copier.wait() for copier in copiers]):  # noqa: C419
            raise SystemExit("cp failed")

    sides = {
        "stoker pack": lambda: stoker.pack.write(annotations, out),
        "`cp`": lambda: copy(1),
        f"{cores} `cp` at once": lambda: copy(cores),
    }
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(5):
        for name, side in sides.items():
            os.sync()
            times[name].append(seconds(side))
            shutil.rmtree(out)
    speeds = {name: size / statistics.median(found) / 1e6 for name, found in times.items()}
    ours = speeds.pop("stoker pack")
    table(
        [f"{len(names):,} JPEG files, {size / 1e6:.0f} MB", "MB/s", "Ratio", "Goal"],
        [["`stoker pack`", ours], *([name, speed, *beside_goal(ours / speed, 0.8)] for name, speed in speeds.items())],
    )


def one_core(folder: Path, sources: list[Path]) -> Iterator[list[Any]]:
    (images := folder / "few").mkdir()
    annotations = scanned(images, [shutil.copy(source, images) for source in sources[:100]] * 6)
    for max_side in (None, 320):
        stoker.pack.write(annotations, pack := folder / f"pack-{max_side}", max_side=max_side)
        jobs = {"640": {}, "640, uint8": {"dtype": "uint8"}, "640, mosaic": {"mosaic": 1}} if max_side is None else {}
        for title, options in (jobs | {f"320, packed with `--max-side {max_side}`" if max_side else "320": {}}).items():
            form: dict[str, Any] = {"size": int(title[:3]), "threads": 1, "augment": standard_augmenter(), **options}
            loader = stoker.DetectionLoader(stoker.detection.scan(pack), batch_size=16, shuffle=True, **form)
            speed = len(annotations) / statistics.median(
                seconds(lambda own=loader: sum(1 for _ in own)) for _ in range(3)
            )
            yield [f"Size {title}", speed, *(math.ceil(demand / speed) for demand in DEMANDS)]


def opening(pack: Path) -> list[Any]:
    loader_class, start = stoker.DetectionLoader, time.perf_counter()
    loader = loader_class(stoker.detection.scan(pack), batch_size=64, size=32, shuffle=True)
    batches = iter(loader)
    next(batches)
    opened = time.perf_counter() - start
    held = max(megabytes("RssAnon") for _ in itertools.islice(batches, 150))
    return [len(loader.annotations), *beside_goal(opened, 1, at_most=True), held]


def large_packs(folder: Path) -> Iterator[list[Any]]:
    (images := folder / "tiny").mkdir()
    names = [f"{number:012}.png" for number in range(1000)]
    for name in names:
        Image.new("RGB", (8, 8)).save(images / name)
    for copies in (10, 1000):
        stoker.pack.write(scanned(images, names * copies), pack := folder / f"large-{copies}")
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            yield fresh.submit(opening, pack).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    sources = files_in(parser.parse_args().pictures, ".jpg")
    print(describe_machine())
    with tempfile.TemporaryDirectory() as name:
        beside_copying(Path(name), sources)
        table(["Samples in the pack", "Seconds from opening to a batch", "Goal", "Private MB"], large_packs(Path(name)))
        cores = [f"Cores for {demand:,}/s" for demand in DEMANDS]
        table(["The detection job, from a pack", "Samples/s on one core", *cores], one_core(Path(name), sources))


if __name__ == "__main__":
    main()
