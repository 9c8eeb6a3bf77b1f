"""Augmenters that give Pillow's results, without Pillow: `iaa.pillike`."""

from stoker.imgaug.augmenters.arithmetic.levels import solarize as solarize, solarize_ as solarize_
from stoker.imgaug.augmenters.pillike.adjustments import *
from stoker.imgaug.augmenters.pillike.enhancers import *
