"""Loaders: from a data set on disk to batches, on native threads."""

from stoker.loader.detection import DetectionBatch, DetectionLoader
from stoker.loader.engine import BadSample, Loader, Stats
from stoker.loader.speech import SpeechBatch, SpeechLoader

__all__ = ["BadSample", "DetectionBatch", "DetectionLoader", "Loader", "SpeechBatch", "SpeechLoader", "Stats"]
