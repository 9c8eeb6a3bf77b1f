"""Data sets as the loaders take them: the bytes of each sample, and columns of labels. `scan` opens any of them."""

from stoker.sources.annotations import Annotations
from stoker.sources.base import Source
from stoker.sources.classified import ClassifiedImages
from stoker.sources.decoding import read_image
from stoker.sources.manifest import Manifest
from stoker.sources.scanning import scan
from stoker.sources.segmented import SegmentedImages

__all__ = ["Annotations", "ClassifiedImages", "Manifest", "SegmentedImages", "Source", "read_image", "scan"]
