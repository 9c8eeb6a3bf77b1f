"""Who makes the features: the native kernel, or a backend that runs in Python."""

import importlib
import importlib.util
import json
from collections.abc import Sequence
from functools import lru_cache
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from stoker import _cuda, _native
from stoker.audio._settings import Job, Settings
from stoker.errors import ArgumentError, MissingExtraError

Features = NDArray[np.float32]
Padded = tuple[Features, NDArray[np.int64]]

#: Each module has `log_mels(settings, jobs)`, which gives rows of features that are not padded to one length.
_IN_PYTHON = {"dali": "stoker.audio._dali", "reference": "stoker.reference.audio"}


def backends() -> dict[str, str | None]:
    """Returns, for each backend, why it cannot run here, or None if it can. Asking starts CUDA, if there is a GPU."""
    return {"rust": None, "dali": _dali_obstacle(), "cuda": _cuda.obstacle(), "reference": None}


def _dali_obstacle() -> str | None:
    has_dali = importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.dali")
    missing = "NVIDIA DALI is not installed; install stoker's extra dali-cuda12 or dali-cuda13, which need no GPU"
    return None if has_dali else missing


def choose_backend(name: str) -> str:
    if name not in ("auto", "rust", "dali", "cuda", "reference"):
        raise ArgumentError(f"backend must be auto, rust, dali, cuda or reference, not {name!r}")
    if name == "dali" and (obstacle := _dali_obstacle()):
        raise MissingExtraError(f"the backend dali cannot run: {obstacle}")
    if name == "cuda":
        _cuda.cupy()
    return "rust" if name == "auto" else str(name)


@lru_cache(16)
def kernel(settings: Settings) -> _native.FrontEnd:
    return _native.FrontEnd(json.dumps(settings._asdict() | {"kaldi": settings.kaldi and settings.kaldi._asdict()}))


def gpu() -> ModuleType:
    return importlib.import_module("stoker.audio._gpu")


def run_in_python(backend: str, settings: Settings, jobs: Sequence[Job], device: int | None = None) -> Padded:
    """`device` is where the features of the backend cuda stay; with None they come to the host."""
    if backend == "cuda":
        place = _cuda.device_number("cuda") if device is None else device
        features, lengths = gpu().padded_features(kernel(settings), settings, jobs, place)
        return features.get() if device is None else features, lengths
    clips = importlib.import_module(_IN_PYTHON[backend]).log_mels(settings, jobs)
    lengths = np.array([clip.shape[1] for clip in clips], np.int64)
    padded = np.zeros((len(clips), len(clips[0]), settings.columns(lengths.max())), np.float32)
    for target, clip in zip(padded, clips, strict=True):
        target[:, : clip.shape[1]] = clip
    if settings.style == "whisper":
        lengths[:] = [-(-job.stretched_count(settings) // settings.hop) for job in jobs]
    arranged = padded.swapaxes(1, 2) if settings.style == "kaldi" else padded
    return np.ascontiguousarray(arranged).reshape(settings.shape(len(clips), padded.shape[2])), lengths
