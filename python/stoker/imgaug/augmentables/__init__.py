"""Labels that move with their image."""

from stoker.imgaug.augmentables import base, batches, bbs, heatmaps, kps, lines, normalization, polys, segmaps, utils
from stoker.imgaug.augmentables.base import IAugmentable
from stoker.imgaug.augmentables.batches import DEFAULT as DEFAULT, Batch, UnnormalizedBatch
from stoker.imgaug.augmentables.bbs import BoundingBox, BoundingBoxesOnImage
from stoker.imgaug.augmentables.heatmaps import HeatmapsOnImage
from stoker.imgaug.augmentables.kps import Keypoint, KeypointsOnImage, compute_geometric_median
from stoker.imgaug.augmentables.lines import LineString, LineStringsOnImage
from stoker.imgaug.augmentables.polys import MultiPolygon, Polygon, PolygonsOnImage, recover_psois_
from stoker.imgaug.augmentables.segmaps import SegmentationMapOnImage, SegmentationMapsOnImage

__all__ = [
    "Batch",
    "BoundingBox",
    "BoundingBoxesOnImage",
    "HeatmapsOnImage",
    "IAugmentable",
    "Keypoint",
    "KeypointsOnImage",
    "LineString",
    "LineStringsOnImage",
    "MultiPolygon",
    "Polygon",
    "PolygonsOnImage",
    "SegmentationMapOnImage",
    "SegmentationMapsOnImage",
    "UnnormalizedBatch",
    "base",
    "batches",
    "bbs",
    "compute_geometric_median",
    "heatmaps",
    "kps",
    "lines",
    "normalization",
    "polys",
    "recover_psois_",
    "segmaps",
    "utils",
]
