"""stoker turns data on disk into training batches, fast enough that the accelerator never waits."""

import warnings

from stoker import _native, errors
from stoker._image import read_image
from stoker._runtime import get_limits, set_limits, set_simd_level, simd_level, simd_levels
from stoker.errors import StokerError, StokerWarning

__version__ = _native.VERSION
__all__ = [
    "StokerError",
    "StokerWarning",
    "errors",
    "get_limits",
    "read_image",
    "set_limits",
    "set_simd_level",
    "simd_level",
    "simd_levels",
]

if not _native.OPTIMISED:
    warnings.warn("this is a debug build of stoker, and many times slower", StokerWarning, stacklevel=2)
