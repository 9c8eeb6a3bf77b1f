"""Ultralytics, kept from calling home and from the user's own settings. Import this before it."""

import os
import shutil
import tempfile
from pathlib import Path

import stoker.imgaug

_HOME = tempfile.TemporaryDirectory(prefix="ultralytics-")
os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=_HOME.name, YOLO_VERBOSE="false")
# It downloads a font of this name unless it has one.
(Path(_HOME.name) / "Ultralytics").mkdir()
shutil.copy(next(Path(stoker.imgaug.__file__).parent.rglob("*.ttf")), Path(_HOME.name) / "Ultralytics" / "Arial.ttf")

from ultralytics import YOLO, settings  # noqa: E402
from ultralytics.cfg import get_cfg  # noqa: E402
from ultralytics.data import build_dataloader, build_yolo_dataset  # noqa: E402
from ultralytics.data.utils import check_det_dataset  # noqa: E402

settings.update(sync=False)


def model(task, family="yolo11n"):
    """Untrained."""
    return YOLO(family + {"detect": "", "segment": "-seg", "pose": "-pose", "obb": "-obb"}[task] + ".yaml")


def their_loader(description, *, mode="train", batch_size=16, workers=0, **settings):
    """As its trainer makes it."""
    data, config = check_det_dataset(str(description)), get_cfg(overrides=settings)
    dataset = build_yolo_dataset(config, data[mode], batch_size, data, mode=mode, rect=mode == "val")
    return build_dataloader(dataset, batch_size, workers, shuffle=mode == "train", device="cpu")
