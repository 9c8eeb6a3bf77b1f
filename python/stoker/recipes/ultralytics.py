"""Ultralytics' trainers, with stoker in place of their loaders. No other module imports Ultralytics."""

import json
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import ClassVar, cast

import numpy as np
import torch
from numpy.typing import NDArray
from ultralytics.data.utils import check_det_dataset
from ultralytics.models import yolo
from ultralytics.utils import DEFAULT_CFG, LOGGER

from stoker._support.problems import WHERE_LISTED, summarise, warn_of_data
from stoker.errors import ArgumentError, DataWarning, StokerError
from stoker.recipes.yolo_hyperparameters import DEFAULTS, Hyperparameters
from stoker.recipes.yolo_loader import Task, YoloBatch, YoloLoader, open_for_task
from stoker.sources import Annotations

_PROBLEMS_SHOWN = 20


class _DataSet:
    """What the trainer and its validator ask of a DataLoader's data set."""

    def __init__(self, loader: YoloLoader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return self._loader._engine.samples()

    @property
    def im_files(self) -> list[str]:
        return self._loader.data.files[: len(self)]

    @cached_property
    def labels(self) -> list[dict[str, NDArray[np.float32]]]:
        """For the plot of the labels, the class weights and the limit on detections."""
        loader, column = self._loader, self._loader.data._scanned.column
        starts, boxes, classes = column("instances").astype(np.int64), column("boxes"), column("labels")
        sizes = np.repeat(np.tile(column("drawn_sizes"), 2).clip(1), np.diff(starts), axis=0)
        fractions = (np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]]) / sizes).astype(
            np.float32
        )
        is_kept = np.ones(len(classes), bool) if loader.classes is None else np.isin(classes, loader.classes)
        numbers = (classes * (not loader.single_cls)).astype(np.float32)[:, None]
        spans = map(slice, starts[: len(self)], starts[1:])
        return [{"cls": numbers[span][is_kept[span]], "bboxes": fractions[span][is_kept[span]]} for span in spans]

    def close_mosaic(self, hyp: object) -> None:
        self._loader.close_mosaic()


class _Sampler:
    def __init__(self, loader: YoloLoader) -> None:
        self._loader = loader
        self.set_epoch = loader.set_epoch

    def __len__(self) -> int:
        return len(self._share())

    def __iter__(self) -> Iterator[int]:
        """The validator takes these for the ids of this rank's images, so they only have to differ among all ranks."""
        return iter(self._share())

    def _share(self) -> range:
        return range(self._loader.rank, self._loader._engine.samples(), self._loader.world_size)


class _DataLoader:
    """What the trainer and its validator ask of a DataLoader."""

    #: The trainer prints this as a number of processes.
    num_workers = 0

    def __init__(self, loader: YoloLoader, trainer: "_FromStoker") -> None:
        self.loader, self._trainer = loader, trainer
        self.dataset, self.sampler = _DataSet(loader), _Sampler(loader)
        self.batch_size, self.drop_last = loader.batch_size, loader.drop_last
        self._has_started = False

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[YoloBatch]:
        if not self.loader.train:
            yield from (_without_invalid(batch, self.loader) for batch in self.loader if batch["valid"].any())
            return
        if not self._has_started:
            # On one device the trainer names no epoch, and a resumed run must not replay the first.
            self.loader.set_epoch(self._trainer.epoch)
            self._has_started = True
        yield from self.loader

    def reset(self) -> None:
        """The trainer calls this after closing the mosaic. No batch of the next epoch has been made by then."""


def _without_invalid(batch: YoloBatch, loader: YoloLoader) -> YoloBatch:
    """The validator would count padding and stand-ins as images of their own."""
    valid = batch["valid"]
    if valid.all():
        return batch
    owners = batch["batch_idx"].long()
    by_instance = ["cls", "bboxes", "keypoints", "batch_idx", *([] if loader.overlap_mask else ["masks"])]
    kept = {
        key: column[valid[owners] if key in by_instance else valid]
        if isinstance(column, torch.Tensor)
        else tuple(value for value, is_valid in zip(cast(tuple[object, ...], column), valid, strict=True) if is_valid)
        for key, column in batch.items()
    }
    return cast(YoloBatch, kept | {"batch_idx": (valid.cumsum(0) - 1)[owners[valid[owners]]].float()})


class _FromStoker(yolo.detect.DetectionTrainer):  # type: ignore[misc]
    _TASK: ClassVar[Task]

    def __init__(
        self, cfg: object = DEFAULT_CFG, overrides: Mapping[str, object] | None = None, _callbacks: object = None
    ) -> None:
        # With another task's model, Ultralytics fails deep in its loss, or only after the first epoch.
        if (task := (overrides or {}).get("task", self._TASK)) != self._TASK:
            raise ArgumentError(f"the model's task is {task}, and this is ultralytics_trainer({self._TASK!r})")
        super().__init__(cfg, overrides, _callbacks)

    def get_dataloader(
        self, dataset_path: str | list[str], batch_size: int = 16, rank: int = 0, mode: str = "train"
    ) -> _DataLoader:
        settings, is_training = self.args, mode == "train"
        if (channels := self.data.get("channels", 3)) not in (1, 3):
            raise ArgumentError(f"stoker's YOLO recipe reads grey or RGB, and the data set has {channels} channels")
        if getattr(settings, "augmentations", None):
            raise ArgumentError("stoker's YOLO recipe runs no Albumentations; leave augmentations out, or trainer")
        if settings.cache == "disk":
            LOGGER.info("stoker decodes each image anew, so cache='disk' writes nothing")
        annotations = self._scan(dataset_path)
        loader = YoloLoader(
            annotations,
            task=settings.task,
            mode="train" if is_training else "val",
            imgsz=settings.imgsz,
            channels=channels,
            batch_size=min(batch_size, max(len(annotations), 1)),
            seed=settings.seed,
            cache=str(settings.cache).lower() in ("true", "ram"),
            rect=bool(settings.rect) or not is_training,
            stride=max(int(self.stride), 32),
            classes=settings.classes,
            single_cls=bool(settings.single_cls),
            fraction=self._fraction("train" if is_training else settings.split),
            drop_last=bool(settings.compile)
            and is_training
            and len(annotations) > batch_size * max(self.world_size, 1),
            world_size=1 if rank == -1 else None,
            **cast(Hyperparameters, {name: getattr(settings, name) for name in DEFAULTS}),
        )
        return _DataLoader(loader, self)

    def _fraction(self, split: str) -> float:
        """One number is for the training split, and a list has one for each split."""
        given = self.args.fraction
        fractions = dict(
            zip(("train", "val", "test"), given if isinstance(given, list | tuple) else [given], strict=False)
        )
        return 1.0 if self.data.get("complete") else cast(float, fractions.get(split, 1.0))

    def _scan(self, dataset_path: str | list[str]) -> Annotations:
        """Ultralytics has its own rules for the paths in a `data.yaml`, so the scan gets them as it resolved them."""
        description = {key: self.data[key] for key in ("kpt_shape", "flip_idx") if self.data.get(key)}
        # For single_cls the trainer has replaced the names by one, though the rows still have all their classes.
        names = (check_det_dataset(self.args.data) if self.args.single_cls else self.data)["names"]
        text = json.dumps(description | {"names": list(names.values()), "train": dataset_path}, ensure_ascii=False)
        with (
            tempfile.TemporaryDirectory(prefix="stoker-") as folder,
            # The scan's own warning would name this file, which the user has never seen.
            warnings.catch_warnings(action="ignore", category=DataWarning),
        ):
            (path := Path(folder, "data.yaml")).write_text(text, "utf-8")
            try:
                annotations = open_for_task(path, self._TASK, "train", None)
            except StokerError as error:
                reworded = str(error).replace(str(path), str(self.args.data))
                error.args = (reworded.replace("targets= asks for", f"the task {self._TASK} needs"),)
                raise
        empty = np.count_nonzero(np.diff(annotations._scanned.column("instances")) == 0)
        LOGGER.info(f"stoker: {dataset_path}: {len(annotations)} images, {empty} of them backgrounds without labels")
        if problems := annotations.problems:
            summary = "\n".join(summarise(problems[:_PROBLEMS_SHOWN], len(problems)))
            listed = summary.replace(WHERE_LISTED, ", which `stoker scan` lists too").replace(
                str(path), str(self.args.data)
            )
            warn_of_data(f"{dataset_path}: {listed}")
        return annotations


class DetectionTrainer(_FromStoker):
    _TASK = "detect"


class SegmentationTrainer(_FromStoker, yolo.segment.SegmentationTrainer):  # type: ignore[misc]
    _TASK = "segment"


class PoseTrainer(_FromStoker, yolo.pose.PoseTrainer):  # type: ignore[misc]
    _TASK = "pose"


class OBBTrainer(_FromStoker, yolo.obb.OBBTrainer):  # type: ignore[misc]
    _TASK = "obb"


TRAINERS = {"detect": DetectionTrainer, "segment": SegmentationTrainer, "pose": PoseTrainer, "obb": OBBTrainer}
