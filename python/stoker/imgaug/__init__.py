"""imgaug's interface on stoker's kernels: `import stoker.imgaug as ia`."""

from stoker.imgaug import augmentables, augmenters, imgaug, parameters, random
from stoker.imgaug.augmentables import BoundingBox, BoundingBoxesOnImage, Keypoint, KeypointsOnImage
from stoker.imgaug.imgaug import ALL, seed

__all__ = [
    "ALL",
    "BoundingBox",
    "BoundingBoxesOnImage",
    "Keypoint",
    "KeypointsOnImage",
    "augmentables",
    "augmenters",
    "imgaug",
    "parameters",
    "random",
    "seed",
]
