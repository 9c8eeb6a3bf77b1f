"""To and from native tables: reading label files in Rust, and handing a source to the loader."""

import warnings
from collections.abc import Iterable, Sequence

import numpy as np

from stoker import _native
from stoker._support import checks
from stoker._support.checks import StrPath
from stoker._support.progress import Progress
from stoker.detection.easycv._problems import report_all
from stoker.detection.easycv._samples import Record
from stoker.errors import DataError, StokerWarning
from stoker.sources.annotations import Annotations


def read_pairs(pairs: Iterable[tuple[StrPath, StrPath]], delimiter: str | None = None) -> Annotations:
    """Reads (image, label file) pairs: YOLO's if there is a `delimiter`, and else VOC's."""
    paths = [(checks.path(image, "an image"), checks.path(label, "a label file")) for image, label in pairs]
    with Progress("Scanning") as show:
        threads = checks.threads(1 if len(paths) == 1 else None)
        annotations = Annotations(_native.read_pairs(paths, delimiter, threads, show))
    report_all(annotations.problems)
    return annotations


def warn_of_overrides(source: object, methods: Iterable[str]) -> None:
    """The loader calls none of `methods`, which matters if the user has replaced one."""
    for name in methods:
        if not getattr(getattr(source, name), "__module__", "").startswith("stoker."):
            message = f"the loader takes boxes from get_ann_info and pixels from the files; it does not run {name}"
            warnings.warn(f"{type(source).__name__}: {message}", StokerWarning, stacklevel=4)


def collect(rows: Iterable[tuple[StrPath, Record, Sequence[int] | None]], classes: Iterable[object]) -> Annotations:
    """Each row is a file name, what `get_ann_info` gives, and the width and height that the boxes were drawn on."""
    collector = _native.Collector()
    for filename, info, size in rows:
        try:
            boxes = np.ascontiguousarray(info["bboxes"], np.float32)
            labels = np.ascontiguousarray(info["labels"], np.int64).reshape(-1)
            crowd = np.ascontiguousarray(info.get("groundtruth_is_crowd", np.zeros_like(labels)), bool).reshape(-1)
            if boxes.size and boxes.shape[-1] != 4:
                raise ValueError(f"the boxes have shape {boxes.shape}, not (n, 4)")
        except (TypeError, ValueError) as cause:
            raise DataError(f"{filename}: {cause}") from None
        collector.push(checks.path(filename, "filename"), size or (None, None), boxes.reshape(-1, 4), labels, crowd)
    return Annotations(collector.finish([str(name) for name in classes]))
