"""EasyCV's detection sources, with its module names and without mmcv or torch."""

from stoker.detection.easycv.base import DetSourceBase
from stoker.detection.easycv.coco import DetSourceCoco
from stoker.detection.easycv.crowd_human import DetSourceCrowdHuman
from stoker.detection.easycv.pai_format import DetSourcePAI
from stoker.detection.easycv.raw import DetSourceRaw
from stoker.detection.easycv.voc import DetSourceVOC
from stoker.detection.easycv.wider_face import DetSourceWiderFace

__all__ = [
    "DetSourceBase",
    "DetSourceCoco",
    "DetSourceCrowdHuman",
    "DetSourcePAI",
    "DetSourceRaw",
    "DetSourceVOC",
    "DetSourceWiderFace",
]
