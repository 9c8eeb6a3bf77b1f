"""Labels that move with their image."""

from stoker.imgaug.augmentables import bbs, kps
from stoker.imgaug.augmentables.bbs import BoundingBox, BoundingBoxesOnImage
from stoker.imgaug.augmentables.kps import Keypoint, KeypointsOnImage

__all__ = ["BoundingBox", "BoundingBoxesOnImage", "Keypoint", "KeypointsOnImage", "bbs", "kps"]
