"""Loaders whose batches a well-known trainer takes as they are."""

from stoker.recipes.yolo_loader import YoloLoader, ultralytics_trainer, yolo

__all__ = ["YoloLoader", "ultralytics_trainer", "yolo"]
