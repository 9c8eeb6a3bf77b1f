"""Blending the results of two branches of augmenters."""

from stoker.imgaug.augmenters.blend.blenders import *
from stoker.imgaug.augmenters.blend.masks import *
