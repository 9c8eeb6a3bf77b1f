"""`scan`: checks the arguments, calls the native scanner and warns of what it found."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

from stoker import _native, _pack_manifest
from stoker._support import checks
from stoker._support.problems import Problem, summarise
from stoker._support.progress import Progress
from stoker.errors import ArgumentError, ArgumentTypeError, DataWarning
from stoker.sources.annotations import PROBLEMS_SHOWN, Annotations


def scan(
    path: checks.StrPath,
    *,
    format: str | None = None,
    classes: Iterable[str] | None = None,
    image_root: checks.StrPath | None = None,
    split: str | None = None,
    threads: int | None = None,
) -> Annotations:
    """Reads the annotations of a detection data set.

    A bad row costs that row and a bad file that image. Both are listed in the result's `problems`, and
    one `DataWarning` sums them up.

    Args:
        path: A folder, one annotation file, a description such as `data.yaml`, or a pack.
        format: "voc", "coco", "yolo", "labelme", "cvat", "openimages", "kitti", "crowdhuman", "widerface" or
            "pai". It is detected when absent.
        classes: The classes to keep, in the order of their labels. Boxes of others are reported.
        image_root: Where the images are, if not in a usual place.
        split: The split to read, or "all". Of several, the training split is read, with a warning.
        threads: How many threads to use; by default, the cores that this process may use.
    """
    path = checks.path(path, "path")
    if format == "pack" or _pack_manifest.is_pack(path):
        return _open_pack(path, format, classes, image_root, split)
    with Progress("Scanning") as show:
        scanned = _native.scan(
            path,
            None if format is None else _text(format, "format"),
            None if classes is None else _class_names(classes),
            None if image_root is None else checks.path(image_root, "image_root"),
            None if split is None else _text(split, "split"),
            checks.threads(threads),
            show,
        )
    if summary := _summary(scanned):
        warnings.warn(f"{path}: {summary}", DataWarning, stacklevel=2)
    annotations = Annotations(scanned)
    annotations._root = os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path))
    return annotations


def _open_pack(path: str, format: Any, classes: Any, image_root: Any, split: Any) -> Annotations:
    annotations = Annotations._of_pack(path)
    has_other_classes = classes is not None and _class_names(classes) != annotations.classes
    if format not in (None, "pack") or has_other_classes or image_root is not None or split is not None:
        raise ArgumentError(
            f"{path}: it is a pack, whose format, classes, images and split were settled when it was made"
        )
    return annotations


def _text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise ArgumentTypeError(f"{name} must be text, not {value!r}")
    return value


def _class_names(classes: Iterable[str]) -> list[str]:
    if not checks.can_list_classes(classes):
        raise ArgumentTypeError(f"classes must be a list of names, not {type(classes).__name__}")
    names = [_text(name, "each of classes") for name in classes]
    if not names:
        raise ArgumentError("classes is empty; leave it out to take the data set's own")
    return names


def _summary(scanned: _native.Scanned) -> str:
    first = [Problem(*fields) for fields in scanned.problems(PROBLEMS_SHOWN)]
    return "\n".join([*scanned.notes(), *summarise(first, scanned.problem_count())])
