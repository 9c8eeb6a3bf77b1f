"""`DetSourceVOC`."""

import os
from collections.abc import Iterable
from functools import partial

import numpy as np

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker._support.problems import Problem
from stoker.detection.easycv._native_tables import read_pairs
from stoker.detection.easycv._problems import (
    lines_of,
    report_all,
)
from stoker.detection.easycv._samples import ClassNames, Columnar, Item, Record, Samples, voc_record
from stoker.detection.easycv.base import HALF_THE_CORES, DetSourceBase, ParseFn, logger
from stoker.errors import DataError

#: Pickles of version 1 know the function by this name.
_convert = voc_record


def parse_xml(source_item: tuple[StrPath, StrPath], classes: Iterable[str]) -> Record:
    """The sample of an (image, XML file) pair; empty if the file cannot be read."""
    samples = _read([source_item], classes)
    return samples[0] if len(samples) else {}


def _read(pairs: Iterable[tuple[StrPath, StrPath]], classes: Iterable[str]) -> Columnar:
    annotations = read_pairs(pairs)
    wanted = {str(name): label for label, name in reversed(list(enumerate(classes)))}
    if unlisted := [name for name in annotations.classes if name not in wanted]:
        logger.warning("leaving out the objects of classes that are not listed: %s", unlisted)
    labels = np.array([wanted.get(name, -1) for name in annotations.classes], np.int64)
    return Columnar(annotations, partial(voc_record, labels))


class DetSourceVOC(DetSourceBase):
    """The images that the list at `path` names. Difficult objects and unlisted classes are left out.

    The roots default to `JPEGImages` and `Annotations` of the tree that holds `ImageSets`.
    """

    def __init__(
        self,
        path: StrPath,
        classes: ClassNames = [],  # noqa: B006 (EasyCV's default)
        img_root_path: StrPath | None = None,
        label_root_path: StrPath | None = None,
        cache_at_init: bool = False,
        cache_on_the_fly: bool = False,
        img_suffix: str = ".jpg",
        label_suffix: str = ".xml",
        parse_fn: ParseFn = parse_xml,
        num_processes: int | None = HALF_THE_CORES,
        **kwargs: object,
    ) -> None:
        self.path = checks.path(path, "path")
        self.img_root_path, self.label_root_path = img_root_path, label_root_path
        self.img_suffix, self.label_suffix = img_suffix, label_suffix
        super().__init__(classes, cache_at_init, cache_on_the_fly, parse_fn, num_processes)

    def get_source_iterator(self) -> list[tuple[str, str]]:
        ids = [words[0] for line in lines_of(self.path) if (words := line.split())]
        if not ids:
            raise DataError(f"{self.path}: the list names no image")
        before, found, _ = self.path.rpartition("ImageSets")
        tree = before if found else os.path.dirname(self.path)
        self.img_root_path = self.img_root_path or os.path.join(tree, "JPEGImages")
        self.label_root_path = self.label_root_path or os.path.join(tree, "Annotations")
        images, labels = (
            _paths(self.img_root_path, ids, self.img_suffix),
            _paths(self.label_root_path, ids, self.label_suffix),
        )
        return list(zip(images, labels, strict=True))

    def _parse(self, items: Iterable[Item], parse_fn: ParseFn | None) -> Samples:
        if parse_fn is parse_xml and self._can_parse_natively():
            samples = _read(items, self.CLASSES)
            if (found := samples.annotations.classes) and not set(found) & set(map(str, self.CLASSES)):
                message = f"no sample has a box, since classes holds none of {found!r:.160}"
                report_all([Problem(self.path, None, message, "warning")])
            return samples
        return super()._parse(items, parse_fn)


def _paths(folder: StrPath, ids: list[str], suffix: str) -> list[str]:
    """`id + suffix` in `folder`, or else the file whose suffix differs only in case."""
    prefix = os.path.join(folder, "")
    names = set(os.listdir(folder)) if os.path.isdir(folder) else set()
    suffixes = (suffix, suffix.upper(), suffix.lower())
    return [
        prefix + id + (suffix if id + suffix in names else next((s for s in suffixes if id + s in names), suffix))
        for id in ids
    ]
