"""`DetSourcePAI`: manifests of the iTAG labelling service."""

import os
from collections.abc import Iterable
from functools import partial
from typing import Any

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker.detection.easycv._problems import (
    MALFORMED,
    box_from_size,
    checked_box,
    explain,
    filled_lines,
    parse_json,
    report,
)
from stoker.detection.easycv._samples import ClassNames, Item, Record, Samples, record
from stoker.detection.easycv.base import HALF_THE_CORES, DetSourceBase, ParseFn


def parser_manifest_row_str(row_str: str, classes: Iterable[str]) -> Record:
    """The sample of one line of a manifest; empty if the line has none to give."""
    if not row_str.strip():
        return {}
    try:
        row = parse_json(row_str)
        source = row["data"].get("source") or row["data"]["picUrl"]
        if source.startswith(("http://", "https://", "oss://")):
            raise ValueError("the image is not a local file")
        images = [result for result in _labelling(row)["results"] if result["type"] == "image"]
        objects = list(images[0]["data"] or []) if images else []
    except MALFORMED as error:
        report(explain(error, row_str))
        return {}
    names, boxes, labels = list(classes), [], []
    for found in objects:
        try:
            box, name = _box(found), _class_name(found["labels"])
            if name not in names:
                raise ValueError(f"the class {name!r} is not in classes")
        except MALFORMED as error:
            report(explain(error, found))
            continue
        boxes.append(box)
        labels.append(names.index(name))
    return record(source, boxes, labels)


def _labelling(row: Record) -> Any:
    """The review stage wins over the first labelling, and that over the acceptance stage."""

    def rank(key: str) -> int:
        return 0 if key.endswith("check") else 2 if key.endswith("verify") else 1

    stages = sorted((key for key in row if key.startswith("label-") and row[key]), key=rank)
    if not stages:
        raise ValueError("the image has not been labelled")
    if len(stages) > 1 and rank(stages[0]) == rank(stages[1]):
        raise ValueError(f"it is unclear which of the tasks {stages[0]} and {stages[1]} counts")
    return row[stages[0]]


def _box(found: Record) -> list[float]:
    if found["type"] == "image/rectangleLabel":
        return box_from_size(found["value"][key] for key in ("x", "y", "width", "height"))
    if found["type"] != "image/polygon":
        raise ValueError(f"{found['type']!r} is not a kind of box")
    xs, ys = ([float(value) for value in axis] for axis in zip(*found["value"], strict=True))
    return checked_box(min(xs), min(ys), max(xs), max(ys))


def _class_name(labels: Any) -> Any:
    names = list(labels.values()) if isinstance(labels, dict) else labels
    while isinstance(names, list) and len(names) == 1:
        names = names[0]
    if isinstance(names, list):
        raise ValueError(f"the object has {len(names)} labels, not one")
    return names


class DetSourcePAI(DetSourceBase):
    """A manifest with one line of JSON for each image. A relative path may also start at the manifest's folder."""

    def __init__(
        self,
        path: StrPath,
        classes: ClassNames = [],  # noqa: B006 (EasyCV's default)
        cache_at_init: bool = False,
        cache_on_the_fly: bool = False,
        parse_fn: ParseFn = parser_manifest_row_str,
        num_processes: int | None = HALF_THE_CORES,
        **kwargs: object,
    ) -> None:
        self.manifest_path = self._origin = checks.path(path, "path")
        super().__init__(classes, cache_at_init, cache_on_the_fly, parse_fn, num_processes)

    def get_source_iterator(self) -> list[str]:
        rows = filled_lines(self.manifest_path)
        self._lines = list(rows)
        return list(rows.values())

    def _parse(self, items: Iterable[Item], parse_fn: ParseFn | None) -> Samples:
        return super()._parse(items, parse_fn and partial(_parse_and_locate, parse_fn, self.manifest_path))


def _parse_and_locate(parse_fn: ParseFn, manifest: str, item: Item, classes: ClassNames) -> Record | None:
    sample = parse_fn(item, classes)
    if sample and "filename" in sample and not os.path.exists(sample["filename"]):
        beside = os.path.join(os.path.dirname(os.path.abspath(manifest)), sample["filename"])
        if os.path.exists(beside):
            sample["filename"] = beside
    return sample
