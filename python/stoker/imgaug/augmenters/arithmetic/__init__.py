"""Arithmetic on pixel values."""

from stoker.imgaug.augmenters.arithmetic.elementwise import *
from stoker.imgaug.augmenters.arithmetic.levels import *
from stoker.imgaug.augmenters.arithmetic.scalar import *
