"""One measurement for `scan.py`, in a process of its own: `scan_sides.py SIDE FOLDER` prints JSON."""

import contextlib
import importlib
import io
import json
import os
import sys
import time
from collections.abc import Callable
from multiprocessing import Pool
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from scan_data import CLASSES


def parse_voc(item: tuple[str, str]) -> dict[str, Any]:
    objects = list(ElementTree.parse(item[1]).getroot().iter("object"))
    corners = [[float(o.find("bndbox").findtext(tag)) for tag in ("xmin", "ymin", "xmax", "ymax")] for o in objects]
    labels = [CLASSES.index(o.findtext("name")) for o in objects]
    return {"filename": item[0], "gt_bboxes": np.array(corners, np.float32), "gt_labels": np.array(labels, np.int64)}


def parse_yolo(item: tuple[str, str]) -> dict[str, Any]:
    with Image.open(item[0]) as image, open(item[1]) as file:
        size, rows = image.size, np.array([line.split() for line in file], np.float32)
    centres, halves = rows[:, 1:3] * size, rows[:, 3:] * size / 2
    boxes = np.hstack([centres - halves, centres + halves]).astype(np.float32)
    return {"filename": item[0], "gt_bboxes": boxes, "gt_labels": rows[:, 0].astype(np.int64)}


def in_pool(parse: Callable[[Any], Any], images: Path, labels: Path, suffix: str) -> list[Any]:
    """As EasyCV does it, but on every core where it takes half."""
    items = [(f"{images}/{name}", f"{labels}/{name[:-4]}{suffix}") for name in os.listdir(images)]
    with Pool(len(os.sched_getaffinity(0))) as pool:
        return list(pool.imap_unordered(parse, items))


def prepare(side: str, root: Path) -> tuple[Callable[[], Any], Callable[[Any], int]]:
    """The work to time, with its imports done, and the way to count the boxes in its result."""

    def count(samples: Any) -> int:
        return sum(len(sample["gt_labels"]) for sample in getattr(samples, "samples_list", samples))

    if side == "pool and ElementTree":
        return lambda: in_pool(parse_voc, root / "JPEGImages", root / "Annotations", ".xml"), count
    if side == "pool and Pillow":
        return lambda: in_pool(parse_yolo, root / "images", root / "labels", ".txt"), count
    if side in ("pycocotools", "hotcoco"):
        coco = importlib.import_module("pycocotools.coco" if side == "pycocotools" else side).COCO
        return lambda: coco(str(root / "instances_train.json")), lambda loaded: len(loaded.getAnnIds())
    from stoker.detection import DetSourceVOC, scan

    if side == "DetSourceVOC":
        return lambda: DetSourceVOC(root / "ImageSets/Main/train.txt", CLASSES), count

    if side == "stoker with polygons":
        return lambda: scan(root, targets=["polygons"]), count
    return lambda: scan(root), count


def kilobytes(file: str, field: str) -> int:
    return next(int(line.split()[1]) for line in Path(file).read_text().splitlines() if line.startswith(field))


def dirtied_by_worker(samples: Any) -> float:
    """The megabytes that a forked worker makes its own by reading every sample."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        before = kilobytes("/proc/self/smaps_rollup", "Private_Dirty")
        for index in range(len(samples)):
            samples[index]["gt_bboxes"].sum()
        os.write(writer, str(kilobytes("/proc/self/smaps_rollup", "Private_Dirty") - before).encode())
        os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    return int(os.read(reader, 32)) / 1000


def main() -> None:
    side, root = sys.argv[1], Path(sys.argv[2])
    work, count_boxes = prepare(side, root)
    before = kilobytes("/proc/self/status", "VmRSS")
    with contextlib.redirect_stdout(io.StringIO()):
        started = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - started
    peak = (kilobytes("/proc/self/status", "VmHWM") - before) / 1000
    dirtied = None if "coco" in side or "polygons" in side else dirtied_by_worker(result)
    print(json.dumps({"seconds": seconds, "peak": peak, "dirtied": dirtied, "boxes": count_boxes(result)}))


if __name__ == "__main__":
    main()
