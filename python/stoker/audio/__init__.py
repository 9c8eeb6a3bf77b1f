"""Speech: decoding, resampling, and the front ends of Whisper, wav2vec2, Kaldi, NeMo and Jasper."""

import importlib
from typing import TYPE_CHECKING, Any

from stoker.audio._backends import backends
from stoker.audio._samples import load, resample
from stoker.audio.front_end import FrontEnd
from stoker.audio.log_mel import LogMel
from stoker.audio.models import KaldiFbank, NemoLogMel, Waveform, WhisperLogMel
from stoker.sources.manifest import Entry, Manifest

if TYPE_CHECKING:
    from stoker.audio.jasper import (
        DaliPipeline as DaliPipeline,
        DaliTritonPipeline as DaliTritonPipeline,
        serialize_dali_triton_pipeline as serialize_dali_triton_pipeline,
    )

__all__ = [
    "Entry",
    "FrontEnd",
    "KaldiFbank",
    "LogMel",
    "Manifest",
    "NemoLogMel",
    "Waveform",
    "WhisperLogMel",
    "backends",
    "load",
    "resample",
]


def __getattr__(name: str) -> Any:
    """The drop-ins need DALI, so they are imported on first use, and `import *` leaves them out."""
    if name in ("DaliPipeline", "DaliTritonPipeline", "serialize_dali_triton_pipeline"):
        return getattr(importlib.import_module("stoker.audio.jasper"), name)
    raise AttributeError(f"module 'stoker.audio' has no attribute {name!r}")
