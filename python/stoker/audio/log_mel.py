"""Log-mel features, by any of the backends."""

import importlib
import importlib.util
import json
import zlib
from collections.abc import Sequence
from functools import lru_cache
from types import ModuleType
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stoker import _cuda, _native
from stoker._support import checks, global_seed
from stoker.audio._samples import as_samples
from stoker.audio._settings import Job, Settings, checked_settings
from stoker.errors import ArgumentError, ArgumentTypeError, DataError, MissingExtraError

Features = NDArray[np.float32]
Padded = tuple[Features, NDArray[np.int64]]

#: Each module has `log_mels(settings, jobs)`, which gives features that are not padded.
_IN_PYTHON = {"dali": "stoker.audio._dali", "reference": "stoker.reference.audio"}


def backends() -> dict[str, str | None]:
    """For each backend, why it cannot run here; None if it can. Asking starts CUDA, if there is a GPU."""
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
def kernel(settings: Settings) -> _native.LogMel:
    return _native.LogMel(json.dumps(settings._asdict()))


def _gpu() -> ModuleType:
    return importlib.import_module("stoker.audio._gpu")


def run_in_python(backend: str, settings: Settings, jobs: Sequence[Job], device: int | None = None) -> Padded:
    """`device` is where the features of the backend cuda stay; with None they come to the host."""
    if backend == "cuda":
        place = _cuda.device_number("cuda") if device is None else device
        features, lengths = _gpu().padded_log_mels(settings, jobs, place)
        return features.get() if device is None else features, lengths
    clips = importlib.import_module(_IN_PYTHON[backend]).log_mels(settings, jobs)
    lengths = np.array([clip.shape[1] for clip in clips], np.int64)
    columns = settings.columns(lengths.max())
    padded = np.zeros((len(clips), settings.n_filt * settings.frame_splicing, columns), np.float32)
    for target, clip in zip(padded, clips, strict=True):
        target[:, : clip.shape[1]] = clip
    return padded, lengths


class LogMel:
    """Trims, dithers and pre-emphasises a clip, and gives its log-mel spectrogram with each row normalised.

    Args:
        window_size, window_stride: In seconds.
        dither: The deviation of the noise that is added.
        silence_threshold: In decibels from the loudest part, such as -60. Quieter ends are cut off.
        pad_align, pad_to_duration: A batch has a multiple of so many columns, and at least those of so many seconds.
        backend: "rust", which "auto" picks, "dali", "cuda" or "reference".
        frame_splicing: Stacks this many frames in each column.
        seed: With it, a clip's dither depends on that clip alone. A loader uses its own.
        threads: For a list of clips; by default this process's share of the cores.
        device: With "cuda" or such as "cuda:1", the backend is cuda and the features stay there, as a CuPy array.
            Otherwise they lie where the clips do.
    """

    def __init__(
        self,
        sample_rate: int = 16000,
        window_size: float = 0.02,
        window_stride: float = 0.01,
        n_fft: int = 512,
        n_filt: int = 64,
        preemph: float = 0.97,
        dither: float = 0.0,
        silence_threshold: float | None = None,
        pad_align: int = 1,
        backend: str = "auto",
        frame_splicing: int = 1,
        pad_to_duration: float | None = None,
        seed: int | None = None,
        *,
        threads: int | None = None,
        device: _cuda.Device = None,
    ) -> None:
        arguments: dict[str, Any] = {
            "sample_rate": sample_rate,
            "window_size": window_size,
            "window_stride": window_stride,
            "n_fft": n_fft,
            "n_filt": n_filt,
            "preemph": preemph,
            "dither": dither,
            "silence_threshold": silence_threshold,
            "pad_align": pad_align,
            "frame_splicing": frame_splicing,
            "pad_to_duration": pad_to_duration,
        }
        self._arguments = arguments | {
            "backend": choose_backend(
                "cuda" if backend == "auto" and _cuda.device_number(device) is not None else backend
            ),
            "device": None if device is None else str(device),
            "seed": None if seed is None else checks.seed(seed),
            "threads": None if threads is None else checks.threads(threads),
        }
        self._settings = checked_settings(**arguments)
        self._check_backend(self.backend)

    def _device(self) -> int | None:
        return _cuda.device_number(self.device)

    def _check_backend(self, backend: str) -> None:
        if backend == "cuda":
            _gpu().check(self._settings)
        elif self._device() is not None:
            raise ArgumentError(f"device={self.device!r} needs the backend cuda, not {backend}")

    def __getattr__(self, name: str) -> Any:
        """The arguments can be read."""
        if name.startswith("_") or name not in self._arguments:
            raise AttributeError(f"LogMel has no attribute {name!r}")
        return self._arguments[name]

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self).get("_arguments", ()):
            raise AttributeError(f"a LogMel's {name} is fixed; make a new one")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"LogMel({', '.join(f'{name}={value!r}' for name, value in self._arguments.items())})"

    def __getstate__(self) -> dict[str, Any]:
        """Only the public arguments, which every later version takes."""
        return self._arguments

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        LogMel.__init__(self, **arguments)

    @overload
    def __call__(self, clips: NDArray[Any]) -> Features: ...
    @overload
    def __call__(self, clips: Sequence[ArrayLike]) -> Padded: ...

    def __call__(self, clips: Any) -> Features | Padded:
        """One clip gives (rows, frames). A list of clips gives a padded (clips, rows, frames), and their lengths."""
        is_list = isinstance(clips, list | tuple) or (
            isinstance(clips, np.ndarray) and clips.dtype == object and clips.ndim
        )
        if is_list and len(clips) == 0:
            raise ArgumentError("there are no clips in the list")
        if isinstance(clips, tuple) and len(clips) == 2 and isinstance(clips[0], np.ndarray) and np.isscalar(clips[1]):
            raise ArgumentTypeError("this is the samples and the rate that load gives; pass only the samples")
        if is_list and not np.isscalar(clips[0]):
            return self._run([self._clip(clip, f"clip {index}") for index, clip in enumerate(clips)], self._settings)
        features: Features = self._run(
            [self._clip(clips, "a clip")], self._settings._replace(least_columns=1, pad_align=1)
        )[0][0]
        return features

    def _clip(self, value: object, name: str) -> Any:
        if not _cuda.is_on_device(value):
            return as_samples(value, name)
        if self.backend != "cuda" or self.silence_threshold is not None or (self.dither and self.seed is not None):
            raise ArgumentError(
                f"{name} is on a GPU, which takes backend='cuda', no silence_threshold, and no seed for the dither"
            )
        return _gpu().as_clip(value, name)

    def _run(self, clips: list[Any], settings: Settings) -> Padded:
        places = (
            {clip.device.id if _cuda.is_on_device(clip) else None for clip in clips}
            if self.backend == "cuda"
            else {None}
        )
        if len(places) > 1 or (
            None not in places and self.device is not None and self._device() not in (None, *places)
        ):
            raise ArgumentError("the clips must all be on the host, or all on the one device of the features")
        (place,) = places
        seeds = [self._dither_seed(clip) if settings.dither else 0 for clip in clips]
        if self.backend == "rust":
            return kernel(self._settings).run(
                clips, seeds, (settings.least_columns, settings.pad_align), checks.threads(self.threads)
            )
        for index, clip in enumerate(clips if place is None else ()):
            try:
                _native.check_clip(clip)
            except DataError as error:
                raise DataError(f"clip {index}: {error}" if len(clips) > 1 else str(error)) from None
        if self.backend == "cuda" and self.silence_threshold is not None:
            clips = list(map(kernel(self._settings).trim, clips))
        features, lengths = run_in_python(
            self.backend, settings, list(map(Job, clips, seeds)), self._device() if place is None else place
        )
        return features.get() if place is not None and self.device == "cpu" else features, lengths  # type: ignore[attr-defined]

    def _dither_seed(self, clip: NDArray[np.float32]) -> int:
        return global_seed.drawn() if self.seed is None else _native.derive_seed(self.seed, zlib.crc32(clip.data))
