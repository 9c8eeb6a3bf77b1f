"""`scan`: checks the arguments, calls the native scanner and warns of what it found."""

import warnings
from collections.abc import Iterable, Mapping, Set

from stoker import _arguments, _native
from stoker._problems import Problem, summarise
from stoker._progress import Progress
from stoker.detection._annotations import PROBLEMS_SHOWN, Annotations
from stoker.errors import ArgumentError, ArgumentTypeError, DataWarning


def scan(
    path: _arguments.StrPath,
    *,
    format: str | None = None,
    classes: Iterable[str] | None = None,
    image_root: _arguments.StrPath | None = None,
    split: str | None = None,
    threads: int | None = None,
) -> Annotations:
    """Reads the annotations of a detection data set.

    A bad row costs that row and a bad file that image. Both are listed in the result's `problems`, and
    one `DataWarning` sums them up.

    Args:
        path: A folder, one annotation file, or a description such as `data.yaml`.
        format: "voc", "coco", "yolo", "labelme", "cvat", "openimages", "kitti", "crowdhuman", "widerface" or
            "pai". It is detected when absent.
        classes: The classes to keep, in the order of their labels. Boxes of others are reported.
        image_root: Where the images are, if not in a usual place.
        split: The split to read, or "all". Of several, the training split is read, with a warning.
        threads: How many threads to use; by default, the cores that this process may use.
    """
    path = _arguments.path(path, "path")
    with Progress("Scanning") as show:
        scanned = _native.scan(
            path,
            None if format is None else _text(format, "format"),
            None if classes is None else _class_names(classes),
            None if image_root is None else _arguments.path(image_root, "image_root"),
            None if split is None else _text(split, "split"),
            _arguments.threads(threads),
            show,
        )
    if summary := _summary(scanned):
        warnings.warn(f"{path}: {summary}", DataWarning, stacklevel=2)
    return Annotations(scanned)


def _text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise ArgumentTypeError(f"{name} must be text, not {value!r}")
    return value


def _class_names(classes: Iterable[str]) -> list[str]:
    # A set's order, and so its labels, would differ from one process to the next.
    unordered = isinstance(classes, Set) and not isinstance(classes, type({}.keys()))
    if unordered or isinstance(classes, str | bytes | Mapping) or not isinstance(classes, Iterable):
        raise ArgumentTypeError(f"classes must be a list of names, not {type(classes).__name__}")
    names = [_text(name, "each of classes") for name in classes]
    if not names:
        raise ArgumentError("classes is empty; leave it out to take the data set's own")
    return names


def _summary(scanned: _native.Scanned) -> str:
    first = [Problem(*fields) for fields in scanned.problems(PROBLEMS_SHOWN)]
    return "\n".join([*scanned.notes(), *summarise(first, scanned.problem_count())])
