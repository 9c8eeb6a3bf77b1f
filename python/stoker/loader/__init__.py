"""Loaders: from a data set on disk to batches, on native threads."""

from stoker.loader.classification import ClassificationBatch, ClassificationLoader
from stoker.loader.detection import DetectionBatch, DetectionLoader, map_back
from stoker.loader.engine import Loader
from stoker.loader.runner import BadSample, Stats
from stoker.loader.segmentation import SegmentationBatch, SegmentationLoader
from stoker.loader.speech import SpeechBatch, SpeechLoader

__all__ = [
    "BadSample",
    "ClassificationBatch",
    "ClassificationLoader",
    "DetectionBatch",
    "DetectionLoader",
    "Loader",
    "SegmentationBatch",
    "SegmentationLoader",
    "SpeechBatch",
    "SpeechLoader",
    "Stats",
    "map_back",
]
