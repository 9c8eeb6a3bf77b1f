"""Warps."""

from stoker.imgaug.augmenters.geometric.affine import *
from stoker.imgaug.augmenters.geometric.warps import *
