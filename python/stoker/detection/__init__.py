"""Detection data sets: `scan` reads their annotations into one table, and the `DetSource` classes are EasyCV's."""

import importlib
from typing import TYPE_CHECKING, Any

from stoker._support.problems import Problem
from stoker.detection._scan import scan
from stoker.sources.annotations import Annotations, Sample

if TYPE_CHECKING:
    from stoker.detection.easycv import (
        DetSourceBase,
        DetSourceCoco,
        DetSourceCrowdHuman,
        DetSourcePAI,
        DetSourceRaw,
        DetSourceVOC,
        DetSourceWiderFace,
    )

__all__ = [
    "Annotations",
    "DetSourceBase",
    "DetSourceCoco",
    "DetSourceCrowdHuman",
    "DetSourcePAI",
    "DetSourceRaw",
    "DetSourceVOC",
    "DetSourceWiderFace",
    "Problem",
    "Sample",
    "scan",
]


def __getattr__(name: str) -> Any:
    """Imports the EasyCV classes on first use."""
    if name in __all__:
        return getattr(importlib.import_module("stoker.detection.easycv"), name)
    raise AttributeError(f"module 'stoker.detection' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
