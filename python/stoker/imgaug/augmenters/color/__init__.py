"""Changes of colour."""

from stoker.imgaug.augmenters.color.quantising import *
from stoker.imgaug.augmenters.color.shifts import *
from stoker.imgaug.augmenters.color.spaces import *
from stoker.imgaug.augmenters.color.within_spaces import *
from stoker.imgaug.augmenters.core.colour_spaces import (
    CSPACE_ALL as CSPACE_ALL,
    CSPACE_BGR as CSPACE_BGR,
    CSPACE_CIE as CSPACE_CIE,
    CSPACE_GRAY as CSPACE_GRAY,
    CSPACE_HLS as CSPACE_HLS,
    CSPACE_HSV as CSPACE_HSV,
    CSPACE_RGB as CSPACE_RGB,
    CSPACE_YUV as CSPACE_YUV,
    CSPACE_Lab as CSPACE_Lab,
    CSPACE_Luv as CSPACE_Luv,
    CSPACE_YCrCb as CSPACE_YCrCb,
)
