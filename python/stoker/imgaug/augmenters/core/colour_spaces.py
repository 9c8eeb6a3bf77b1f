"""The names of colour spaces, and checks of arguments that hold them."""

from typing import Any

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap

CSPACE_RGB = "RGB"
CSPACE_BGR = "BGR"
CSPACE_GRAY = "GRAY"
CSPACE_YCrCb = "YCrCb"
CSPACE_HSV = "HSV"
CSPACE_HLS = "HLS"
CSPACE_Lab = "Lab"
CSPACE_Luv = "Luv"
CSPACE_YUV = "YUV"
CSPACE_CIE = "CIE"
CSPACE_ALL = {
    CSPACE_RGB,
    CSPACE_BGR,
    CSPACE_GRAY,
    CSPACE_YCrCb,
    CSPACE_HSV,
    CSPACE_HLS,
    CSPACE_Lab,
    CSPACE_Luv,
    CSPACE_YUV,
    CSPACE_CIE,
}


def checked_space(space: Any, name: str = "from_colorspace", among: Any = None) -> str:
    """One of `among`; by default any space but grey, from which there is no way back."""
    among = sorted(among or CSPACE_ALL - {CSPACE_GRAY})
    if not isinstance(space, str) or space not in among:
        raise ArgumentError(f"{name} must be one of {', '.join(among)}, not {space!r}")
    return str(space)


def handle_spaces(spaces: Any) -> iap.StochasticParameter:
    spaces = sorted(spaces, key=str) if isinstance(spaces, set | frozenset) else spaces
    return iap.handle_categorical_string_param(spaces, "to_colorspace", sorted(CSPACE_ALL))
