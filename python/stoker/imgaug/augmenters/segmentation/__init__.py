"""Augmenters that cut an image into segments, and paint some of those in their mean colour."""

from stoker.imgaug.augmenters.segmentation.samplers import *
from stoker.imgaug.augmenters.segmentation.segmenters import *
