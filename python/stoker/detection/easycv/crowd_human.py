"""`DetSourceCrowdHuman`."""

import os
from collections.abc import Iterable

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker.detection.easycv._problems import (
    MALFORMED,
    box_from_size,
    explain,
    filled_lines,
    parse_json,
    report,
)
from stoker.detection.easycv._samples import ClassNames, Record, record
from stoker.detection.easycv.base import HALF_THE_CORES, DetSourceBase, ParseFn
from stoker.errors import ArgumentError


def parse_load(source_item: tuple[str, list[Record]], classes: Iterable[str]) -> Record:
    """The sample of an image and its objects, each with a `tag` and a `box` of x, y, width and height."""
    filename, objects = source_item
    names, boxes, labels = list(classes), [], []
    for found in (found for found in objects if found.get("tag") in names):
        try:
            boxes.append(box_from_size(found["box"]))
            labels.append(names.index(found["tag"]))
        except MALFORMED as error:
            report(explain(error, found))
    return record(filename, boxes, labels)


class DetSourceCrowdHuman(DetSourceBase):
    """An `.odgt` file. `gt_op` picks the box: "vbox" (visible), "fbox" (full body) or "hbox" (head)."""

    CLASSES: ClassNames = ["mask", "person"]  # noqa: RUF012 (each source replaces it)

    def __init__(
        self,
        ann_file: StrPath,
        img_prefix: StrPath,
        gt_op: str = "vbox",
        classes: ClassNames = CLASSES,
        cache_at_init: bool = False,
        cache_on_the_fly: bool = False,
        parse_fn: ParseFn = parse_load,
        num_processes: int | None = HALF_THE_CORES,
        **kwargs: object,
    ) -> None:
        if gt_op not in ("vbox", "fbox", "hbox"):
            raise ArgumentError(f'gt_op must be "vbox", "fbox" or "hbox", not {gt_op!r}')
        self.ann_file = self._origin = checks.path(ann_file, "ann_file")
        self.img_prefix, self.gt_op = img_prefix, gt_op
        super().__init__(classes, cache_at_init, cache_on_the_fly, parse_fn, num_processes)

    def get_source_iterator(self) -> list[tuple[str, list[Record]]]:
        items, numbers = [], []
        for number, line in filled_lines(self.ann_file).items():
            try:
                row = parse_json(line)
                stem = os.path.join(self.img_prefix, str(row["ID"]))
                objects = [{"box": found.get(self.gt_op), "tag": found.get("tag")} for found in row["gtboxes"] or []]
            except MALFORMED as error:
                report(explain(error, line), self.ann_file, number)
                continue
            if image := next(filter(os.path.exists, (f"{stem}.jpg", f"{stem}.JPG")), None):
                items.append((image, objects))
                numbers.append(number)
            else:
                report(f"the image {stem + '.jpg'!r} was not found", self.ann_file, number)
        self._lines = numbers
        return items
