"""Loaders: from a data set on disk to batches, on native threads."""

from stoker.loader.detection import DetectionBatch, DetectionLoader
from stoker.loader.engine import BadSample, Loader, Stats

__all__ = ["BadSample", "DetectionBatch", "DetectionLoader", "Loader", "Stats"]
