"""stoker turns data on disk into training batches, fast enough that the accelerator never waits."""

import importlib
import warnings
from typing import TYPE_CHECKING, Any

from stoker import _native, errors
from stoker._support import moved
from stoker._support.install import install
from stoker._support.settings import get_limits, set_limits, set_simd_level, simd_level, simd_levels
from stoker.errors import StokerError, StokerWarning
from stoker.sources import read_image, scan

if TYPE_CHECKING:
    from stoker import (
        audio,
        datasets,
        detection,
        imgaug,
        loader,
        pack,
        program,
        recipes,
        reduce,
        reference,
        sources,
        stages,
    )
    from stoker.frontends import compile
    from stoker.loader import ClassificationLoader, DetectionLoader, SegmentationLoader, SpeechLoader

__version__ = _native.VERSION
__all__ = [
    "ClassificationLoader",
    "DetectionLoader",
    "SegmentationLoader",
    "SpeechLoader",
    "StokerError",
    "StokerWarning",
    "audio",
    "compile",
    "datasets",
    "detection",
    "errors",
    "get_limits",
    "imgaug",
    "install",
    "loader",
    "pack",
    "program",
    "read_image",
    "recipes",
    "reduce",
    "reference",
    "scan",
    "set_limits",
    "set_simd_level",
    "simd_level",
    "simd_levels",
    "sources",
    "stages",
]

moved.register()

if not _native.OPTIMISED:
    warnings.warn("this is a debug build of stoker, and many times slower", StokerWarning, stacklevel=2)


def __getattr__(name: str) -> Any:
    """Imports the parts on first use."""
    if name in ("ClassificationLoader", "DetectionLoader", "SegmentationLoader", "SpeechLoader"):
        return getattr(importlib.import_module("stoker.loader"), name)
    if name == "compile":
        return importlib.import_module("stoker.frontends").compile
    if name in __all__:
        return importlib.import_module(f"stoker.{name}")
    raise AttributeError(f"module 'stoker' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
