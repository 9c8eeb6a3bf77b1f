"""`DetSourceWiderFace`."""

import os

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker.detection.easycv._problems import (
    MALFORMED,
    box_from_size,
    explain,
    lines_of,
    report,
)
from stoker.detection.easycv._samples import ClassNames, Record, record
from stoker.detection.easycv.base import HALF_THE_CORES, DetSourceBase, ParseFn
from stoker.errors import ArgumentError, DataError, NotFoundError

_COLUMNS = {"blur": 4, "expression": 5, "illumination": 6, "invalid": 7, "occlusion": 8, "pose": 9}


def parse_load(source_item: tuple[str, tuple[int, list[str]]], classes: ClassNames) -> Record:
    """The sample of an image, the column that holds the label, and the rows of its faces."""
    filename, (column, rows) = source_item
    boxes, labels = [], []
    for offset, row in enumerate(rows, 2):
        try:
            values = row.split()
            if len(values) <= column:
                raise ValueError(f"there are {len(values)} columns, not 10")
            box, label = box_from_size(values[:4]), float(values[column])
            if label not in range(len(classes)):
                raise ValueError(f"{values[column]} is not a label from 0 to {len(classes) - 1}")
        except MALFORMED as error:
            report(explain(error, row), line=offset)
            continue
        boxes.append(box)
        labels.append(int(label))
    return record(filename, boxes, labels)


class DetSourceWiderFace(DetSourceBase):
    """A `bbx_gt.txt` file. `classes` names the attribute that becomes the label: one of the keys of `CLASSES`."""

    CLASSES: ClassNames = {  # noqa: RUF012 (each source replaces it)
        "blur": ["clear", "normal blur", "heavy blur"],
        "expression": ["typical expression", "exaggerate expression"],
        "illumination": ["normal illumination", "extreme illumination"],
        "occlusion": ["no occlusion", "partial occlusion", "heavy occlusion"],
        "pose": ["typical pose", "atypical pose"],
        # The stray bracket is EasyCV's, and may be in users' configurations.
        "invalid": ["false valid image)", "true (invalid image)"],
    }

    def __init__(
        self,
        ann_file: StrPath,
        img_prefix: StrPath,
        classes: ClassNames = "blur",
        cache_at_init: bool = False,
        cache_on_the_fly: bool = False,
        parse_fn: ParseFn = parse_load,
        num_processes: int | None = HALF_THE_CORES,
        **kwargs: object,
    ) -> None:
        if not isinstance(classes, str) or classes not in _COLUMNS:
            raise ArgumentError(f"classes must be one of {', '.join(_COLUMNS)}, not {classes!r}")
        self.ann_file = self._origin = checks.path(ann_file, "ann_file")
        self.img_prefix, self.class_option = img_prefix, classes
        if not os.path.isdir(img_prefix):
            raise NotFoundError(f"{os.fspath(img_prefix)}: no such folder")
        classes = self.CLASSES[classes]
        super().__init__(classes, cache_at_init, cache_on_the_fly, parse_fn, num_processes)

    def get_source_iterator(self) -> list[tuple[str, tuple[int, list[str]]]]:
        records: dict[int, list[str]] = {}
        for number, line in enumerate(map(str.strip, lines_of(self.ann_file)), 1):
            if "/" in line or os.path.splitext(line)[1][1:].isalpha():
                current = records[number] = [line]
            elif line and records:
                current.append(line)
            elif line:
                report(f"{line!r:.160} comes before the first image's name", self.ann_file, number)
        items = []
        for number, (name, *rest) in records.items():
            count, *rows = rest if rest and len(rest[0].split()) == 1 else ["missing", *rest]
            # A count of 0 is followed by a row of zeros.
            if count == "0" and len(rows) == 1 and set(rows[0].split()) == {"0"}:
                rows = []
            if count.removesuffix(".0") != str(len(rows)):
                report(
                    f"the count is {count!r:.160}, but {len(rows)} rows follow; the rows were read",
                    self.ann_file,
                    number + 1,
                )
            image = os.path.join(self.img_prefix, name.replace("\\", "/"))
            items.append((image, (_COLUMNS[self.class_option], rows)))
        if not items:
            raise DataError(f"{self.ann_file}: the file names no image")
        self._lines = list(records)
        return items
