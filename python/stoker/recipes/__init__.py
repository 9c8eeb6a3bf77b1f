"""Loaders whose batches a well-known trainer takes as they are."""

from stoker.recipes.detr_loader import DetrLoader, detr
from stoker.recipes.rcnn_loader import RcnnLoader, rcnn
from stoker.recipes.yolo_loader import YoloLoader, ultralytics_trainer, yolo

__all__ = ["DetrLoader", "RcnnLoader", "YoloLoader", "detr", "rcnn", "ultralytics_trainer", "yolo"]
