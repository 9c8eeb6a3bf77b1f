"""Speech: decoding, resampling, and the log-mel features of Jasper's DALI pipeline."""

import importlib
from typing import TYPE_CHECKING, Any

from stoker.audio._samples import load, resample
from stoker.audio.log_mel import LogMel, backends
from stoker.sources.manifest import Entry, Manifest

if TYPE_CHECKING:
    from stoker.audio.jasper import (
        DaliPipeline as DaliPipeline,
        DaliTritonPipeline as DaliTritonPipeline,
        serialize_dali_triton_pipeline as serialize_dali_triton_pipeline,
    )

__all__ = ["Entry", "LogMel", "Manifest", "backends", "load", "resample"]


def __getattr__(name: str) -> Any:
    """The drop-ins need DALI, so they are imported on first use, and `import *` leaves them out."""
    if name in ("DaliPipeline", "DaliTritonPipeline", "serialize_dali_triton_pipeline"):
        return getattr(importlib.import_module("stoker.audio.jasper"), name)
    raise AttributeError(f"module 'stoker.audio' has no attribute {name!r}")
