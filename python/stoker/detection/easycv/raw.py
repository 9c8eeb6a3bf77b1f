"""`DetSourceRaw`: YOLO rows."""

import os
from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker._support.checks import StrPath
from stoker._support.problems import Problem
from stoker.detection.easycv import _images
from stoker.detection.easycv._native_tables import read_pairs
from stoker.detection.easycv._problems import report_all
from stoker.detection.easycv._samples import ClassNames, Columnar, Item, Record, Samples, yolo_record
from stoker.detection.easycv.base import HALF_THE_CORES, DetSourceBase, ParseFn, logger
from stoker.errors import DataError, NotFoundError, StokerError

#: Pickles of version 1 know the function by this name.
_convert = yolo_record


def parse_raw(source_iter: tuple[StrPath, StrPath], classes: ClassNames = None, delimeter: str = " ") -> Record:
    """The sample of an (image, label file) pair. Boxes are still centre and size, as fractions of the image."""
    annotations = read_pairs([source_iter], delimeter or " ")
    return yolo_record(annotations[0]) if len(annotations) else {}


def _in_pixels(boxes: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.float32]:
    centre, size = np.hsplit(np.reshape(boxes, (-1, 4)).astype(np.float64), 2)
    corners = np.hstack([centre - size / 2, centre + size / 2]).clip(0, 1) * ([shape[1], shape[0]] * 2)
    pixels: NDArray[np.float32] = corners.astype(np.float32)
    return pixels


def _files(root: StrPath, extensions: list[str] | None = None) -> list[str]:
    """The sorted paths of the files below `root` that have one of these extensions; by default, of the images."""
    if not os.path.isdir(root):
        raise NotFoundError(f"{os.fspath(root)}: no such folder")
    names, unlisted = _native.list_files(os.fspath(root), extensions, checks.threads(None))
    report_all(Problem(*fields) for fields in unlisted)
    prefix = os.path.join(root, "")
    return sorted(prefix + name for name in names)


class DetSourceRaw(DetSourceBase):
    """The images below `img_root_path` that have a text file of the same stem in `label_root_path`.

    Each row holds a label, then centre and size as fractions, with `delimeter` between them. Boxes come out in
    pixels, clipped to the image.
    """

    def __init__(
        self,
        img_root_path: StrPath,
        label_root_path: StrPath,
        classes: ClassNames = [],  # noqa: B006 (EasyCV's default)
        cache_at_init: bool = False,
        cache_on_the_fly: bool = False,
        delimeter: str = " ",
        parse_fn: ParseFn = parse_raw,
        num_processes: int | None = HALF_THE_CORES,
        **kwargs: object,
    ) -> None:
        self.img_root_path, self.label_root_path, self.delimeter = img_root_path, label_root_path, delimeter
        super().__init__(classes, cache_at_init, cache_on_the_fly, parse_fn, num_processes)

    def get_source_iterator(self) -> list[tuple[str, str]]:
        image_start, label_start = (len(os.path.join(root, "")) for root in (self.img_root_path, self.label_root_path))
        self.img_files = _files(self.img_root_path)
        labels = {path[label_start:-4]: path for path in _files(self.label_root_path, ["txt"])}
        pairs = []
        for image in self.img_files:
            stem = image[image_start:].rpartition(".")[0]
            if label := labels.get(stem) or labels.get(os.path.basename(stem)):
                pairs.append((image, label))
        if not pairs:
            raise DataError(
                f"{os.fspath(self.img_root_path)}: no image has a label file in {os.fspath(self.label_root_path)}"
            )
        if len(pairs) < len(self.img_files):
            logger.warning("leaving out %d images that have no label file", len(self.img_files) - len(pairs))
        self.img_files_effec, self.label_files = map(list, zip(*pairs, strict=True))
        return pairs

    def post_process_fn(self, result_dict: Record) -> Record:
        result_dict = super().post_process_fn(result_dict)
        result_dict["gt_bboxes"] = _in_pixels(result_dict.get("gt_bboxes", []), result_dict["img_shape"])
        result_dict.setdefault("gt_labels", np.zeros(0, np.int64))
        return result_dict

    def get_ann_info(self, idx: int) -> Record:
        info = super().get_ann_info(idx)
        filename = self._sample(idx)["filename"]
        shape = self._pixels[filename].shape if filename in self._pixels else _images.size_of(filename)
        return info | {"bboxes": _in_pixels(info["bboxes"], shape)}

    def _boxes_for_loader(self, index: int) -> Record:
        try:
            return self.get_ann_info(index)
        except StokerError:
            # The loader will meet the same image, and list it as a bad sample.
            return {"bboxes": [], "labels": []}

    def _parse(self, items: Iterable[Item], parse_fn: ParseFn | None) -> Samples:
        if parse_fn is parse_raw and self._can_parse_natively():
            annotations = read_pairs(items, self.delimeter or " ")
            if self.CLASSES is not None and 0 < len(self.CLASSES) < len(annotations.classes):
                message = f"labels go up to {annotations.classes[-1]}, but there are {len(self.CLASSES)} classes"
                report_all([Problem(os.fspath(self.label_root_path), None, message, "warning")])
            return Columnar(annotations, yolo_record)
        return super()._parse(items, parse_fn and partial(parse_fn, delimeter=self.delimeter))
