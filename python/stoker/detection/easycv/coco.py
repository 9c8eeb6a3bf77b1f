"""`DetSourceCoco`. The file stays text, and an image's records are parsed when it is read."""

import json
import os
import warnings
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker._support.checks import StrPath
from stoker._support.problems import Problem
from stoker._support.ranks import ranks
from stoker.detection._scan import scan
from stoker.detection.easycv import _images, _native_tables, _pickles
from stoker.detection.easycv._problems import MALFORMED, explain
from stoker.detection.easycv._samples import ClassNames, Record
from stoker.detection.easycv.pipelines import Compose, locate
from stoker.errors import AccessError, BadSamplesError, DataError, DataWarning, NotFoundError, StateError, StokerWarning
from stoker.sources.annotations import Annotations

_MIN_SIDE = 32
_MAX_TRIES = 1000


def _spelling(id: Any) -> str:
    """One for 12, 12.0 and "12"."""
    return str(int(id) if isinstance(id, float) and id.is_integer() else id)


class DetSourceCoco:
    """A COCO file, by mmdet's rules.

    Args:
        ann_file: The JSON file.
        img_prefix: The folder that its file names start from.
        pipeline: Callables, and dicts of the types "LoadImageFromFile" and "LoadAnnotations".
        test_mode: Whether to keep every image. Otherwise those under 32 pixels are left out.
        filter_empty_gt: Whether to leave out images without any of `classes` too.
        classes: The categories to keep. Labels follow the file's order of categories, not this one; in a
            validation or test file, that of the training file beside it.
        iscrowd: Whether to keep crowd boxes.
    """

    def __init__(
        self,
        ann_file: StrPath,
        img_prefix: StrPath | None,
        pipeline: Iterable[Any],
        test_mode: bool = False,
        filter_empty_gt: bool = False,
        classes: ClassNames = None,
        iscrowd: bool = False,
    ) -> None:
        self.ann_file, self.img_prefix = checks.path(ann_file, "ann_file"), img_prefix
        self.test_mode, self.filter_empty_gt, self.iscrowd = test_mode, filter_empty_gt, iscrowd
        self.pipeline = Compose(pipeline)
        self.max_labels_num = 120
        self.rank, self.world_size = ranks()
        self._path = os.path.abspath(self.ann_file)
        self._index = _native.CocoIndex(self.ann_file)
        self._fingerprint = self._index.fingerprint()
        self._choose_categories(classes)
        self._list_images()
        if type(self).load_annotations is not DetSourceCoco.load_annotations:
            self.data_infos = self.load_annotations(self.ann_file)
        self._keep(list(range(len(self))) if test_mode else self._filter_imgs())
        self._set_group_flag()

    @cached_property
    def data_infos(self) -> list[Record]:
        """The record of each image, with `filename` added. It may be edited."""
        return DetSourceCoco.load_annotations(self, self.ann_file)

    @cached_property
    def problems(self) -> list[Problem]:
        """What `scan` finds wrong with the file, such as annotations of unknown images or categories."""
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            return scan(self._path, format="coco", image_root=self.img_prefix or None).problems

    @cached_property
    def coco(self) -> Any:
        """The file as pycocotools reads it, for evaluation. That package must be installed."""
        from pycocotools.coco import COCO

        return COCO(self._path)

    @property
    def num_samples(self) -> int:
        return len(self)

    def load_annotations(self, ann_file: StrPath) -> list[Record]:
        """The records that become `data_infos`. A subclass may change them, but not their ids."""
        return [self._read_info(position) for position in self._positions]

    def get_ann_info(self, idx: int) -> Record:
        """Boxes that are ignored, outside the image, or under a pixel wide or high are left out."""
        info = self._info(idx)
        return self._parse_ann_info(info, self._annotations(info))

    def get_cat_ids(self, idx: int) -> list[Any]:
        return [annotation.get("category_id") for annotation in self._annotations(self._info(idx))]

    def xyxy2xywh(self, bbox: Any) -> list[float]:
        x1, y1, x2, y2 = bbox.tolist()[:4]
        return [x1, y1, x2 - x1, y2 - y1]

    def pre_pipeline(self, results: Record) -> None:
        results.update(img_prefix=self.img_prefix, bbox_fields=[], mask_fields=[], seg_fields=[])

    def prepare_train_img(self, idx: int) -> Any:
        results = {"img_info": self._info(idx), "ann_info": self.get_ann_info(idx)}
        self.pre_pipeline(results)
        return self.pipeline(results)

    def to_annotations(self) -> Annotations:
        """The file names and `get_ann_info` of all images, as the table that `DetectionLoader` reads."""

        def rows() -> Iterator[tuple[str, Record, tuple[int, int]]]:
            for index in range(len(self)):
                info = self._info(index)
                yield (
                    locate(self.img_prefix, info["filename"]),
                    self.get_ann_info(index),
                    (info["width"], info["height"]),
                )

        _native_tables.warn_of_overrides(self, ("prepare_train_img", "__getitem__"))
        return _native_tables.collect(rows(), self._names)

    def __len__(self) -> int:
        return len(vars(self).get("data_infos", self._positions))

    def __getitem__(self, idx: int) -> Any:
        """What the pipeline makes of an image. Where it gives None, another image of the same `flag` is tried."""
        for _ in range(_MAX_TRIES):
            if (data := self.prepare_train_img(idx)) is not None:
                return data
            idx = self._rand_another(idx)
        raise BadSamplesError(f"{self.ann_file}: the pipeline gave None for {_MAX_TRIES} images in a row")

    def __getstate__(self) -> Record:
        return _pickles.state_of(self, leave_out=("_index", "coco"))

    def __setstate__(self, state: Record) -> None:
        _pickles.restore(self, state)
        self._index = _native.CocoIndex(self._path)
        if self._index.fingerprint() != self._fingerprint:
            raise StateError(f"{self.ann_file}: the file has changed since this source was pickled")

    def _rand_another(self, idx: int) -> int:
        # NumPy's global generator, as in EasyCV, so that seeding it keeps its effect.
        return int(np.random.choice(np.flatnonzero(self.flag == self.flag[idx])))  # noqa: NPY002

    def _choose_categories(self, classes: ClassNames) -> None:
        wanted = [classes] if isinstance(classes, str) else list([] if classes is None else classes)
        categories = self._as_in_training(self._categories(self._index, wanted), wanted)
        self._names = [found["name"] for found in categories]
        self.CLASSES = classes if wanted else self._names
        self.cat_ids = [found["id"] for found in categories]
        self.cat2label = {id: label for label, id in enumerate(self.cat_ids) if id is not None}
        if unknown := [name for name in wanted if name not in self._names]:
            message = f"there are no categories called {unknown}, so the labels stand for {self._names}"
            warnings.warn(f"{self.ann_file}: {message}", StokerWarning, stacklevel=3)
        elif wanted and wanted != self._names:
            message = (
                f"labels follow the file's categories, as in EasyCV, and so stand for {self._names}, not for classes"
            )
            warnings.warn(f"{self.ann_file}: {message}", StokerWarning, stacklevel=3)

    def _categories(self, index: _native.CocoIndex, wanted: list[Any]) -> list[Record]:
        listed = [found for found in self._loads(index.categories()) if isinstance(found, dict) and "id" in found]
        return [{"name": found["id"]} | found for found in listed if not wanted or found.get("name") in wanted]

    def _as_in_training(self, categories: list[Record], wanted: list[Any]) -> list[Record]:
        """The categories in the order of the training file beside this one. One that only that has gets the id None."""
        if (twin := _native.training_twin(self._path)) is None:
            return categories
        try:
            names = [found["name"] for found in self._categories(_native.CocoIndex(twin), wanted)]
        except (DataError, NotFoundError, AccessError):
            # The faults of another split are none of this one's.
            return categories
        ids = {str(found["name"]): found["id"] for found in categories}
        if not names or names == [found["name"] for found in categories]:
            return categories
        if len(ids) == len(categories) and len(known := set(map(str, names))) == len(names) and known.issuperset(ids):
            return [{"name": name, "id": ids.get(str(name))} for name in names]
        message = f"its categories differ from those of {twin}, so a class may have another label in training"
        warnings.warn(f"{self.ann_file}: {message}", DataWarning, stacklevel=4)
        return categories

    def _list_images(self) -> None:
        self._sizes = np.array(self._index.sizes(), np.int64).reshape(-1, 2)
        infos = (self._read_info(position) for position in range(len(self._sizes)))
        # Of two images with one id, pycocotools keeps the later.
        self._position_of = {info["id"]: position for position, info in enumerate(infos)}
        self.img_ids = list(self._position_of)
        self._positions = positions = np.array(list(self._position_of.values()), np.int64)
        if len(positions) < len(self._sizes):
            message = f"{len(self._sizes) - len(positions)} images are left out, as later ones have their ids"
            warnings.warn(f"{self.ann_file}: {message}", DataWarning, stacklevel=3)

    def _current(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For each image, its position in the file, and its width and height."""
        if "data_infos" not in vars(self):
            return self._positions, self._sizes[self._positions]
        positions = np.array([self._position_of[info["id"]] for info in self.data_infos], np.int64)
        return positions, np.array([(info["width"], info["height"]) for info in self.data_infos]).reshape(-1, 2)

    def _filter_imgs(self, min_size: int = _MIN_SIDE) -> list[int]:
        """The indices of the images to train on."""
        positions, sizes = self._current()
        kept = sizes.min(axis=1) >= min_size
        if self.filter_empty_gt:
            kept &= np.array(self._index.has_any_of(list(map(_spelling, self.cat2label))), bool)[positions]
        return list(map(int, np.flatnonzero(kept)))

    def _keep(self, indices: list[int]) -> None:
        self._positions = self._current()[0][list(indices)]
        if "data_infos" in vars(self):
            self.data_infos = [self.data_infos[index] for index in indices]
        id_at = {position: id for id, position in self._position_of.items()}
        self.img_ids = [id_at[position] for position in self._positions.tolist()]

    def _set_group_flag(self) -> None:
        widths, heights = self._current()[1].T
        self.flag = (widths > heights).astype(np.uint8)

    def _loads(self, text: str | None) -> Any:
        try:
            return json.loads(text or "")
        except ValueError as cause:
            raise DataError(f"{self.ann_file}: invalid JSON: {explain(cause, text)}") from None

    def _read_info(self, position: int) -> Record:
        info: Record = self._loads(self._index.image(position))
        if not isinstance(info, dict) or not isinstance(info.get("id"), int | float | str) or "file_name" not in info:
            raise DataError(f"{self.ann_file}: images[{position}] needs an id and a file_name, but is {info!r:.160}")
        if not self._sizes[position].all():
            self._sizes[position] = _images.size_of(locate(self.img_prefix, info["file_name"]))[::-1]
        width, height = self._sizes[position].tolist()
        return info | {"filename": info["file_name"], "width": width, "height": height}

    def _info(self, idx: int) -> Record:
        number = checks.index(idx, len(self))
        return dict(self.data_infos[number]) if "data_infos" in vars(self) else self._read_info(self._positions[number])

    def _annotations(self, info: Record) -> list[Record]:
        annotations: list[Record] = self._loads(self._index.annotations(self._position_of[info["id"]]))
        return annotations

    def _parse_ann_info(self, img_info: Record, ann_info: list[Record]) -> Record:
        label_of = {_spelling(id): label for id, label in self.cat2label.items()}
        boxes, labels, crowd, masks = [], [], [], []
        for annotation in ann_info:
            try:
                label, is_crowd = (
                    label_of.get(_spelling(annotation["category_id"])),
                    bool(float(annotation.get("iscrowd") or 0)),
                )
                if label is None or annotation.get("ignore") or (is_crowd and not self.iscrowd):
                    continue
                x, y, width, height = map(float, annotation["bbox"])
                area = 1 if annotation.get("area") is None else float(annotation["area"])
            except MALFORMED as error:
                warnings.warn(
                    f"{self.ann_file}: an annotation is left out: {explain(error, annotation)}",
                    DataWarning,
                    stacklevel=3,
                )
                continue
            overlaps = x < img_info["width"] and y < img_info["height"] and x + width > 0 and y + height > 0
            if overlaps and area > 0 and width >= 1 and height >= 1:
                boxes.append([x, y, x + width, y + height])
                labels.append(label)
                crowd.append(is_crowd)
                masks.append(annotation.get("segmentation"))
        corners = np.array(boxes, np.float32).reshape(-1, 4)
        return {
            "bboxes": corners,
            "labels": np.array(labels, np.int64),
            "groundtruth_is_crowd": np.array(crowd, np.int8),
            "bboxes_ignore": corners[np.array(crowd, bool)],
            "masks": masks,
            "seg_map": img_info["filename"].replace("jpg", "png"),
        }
