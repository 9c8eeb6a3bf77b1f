"""The speech front end as DALI operators. Call these functions inside `with Pipeline(...)`."""

import ctypes
import math
import os
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stoker.audio._backends import choose_backend
from stoker.audio._settings import Masks, Settings, Speed
from stoker.errors import ArgumentError

choose_backend("dali")  # Names the extra if DALI is missing.

from nvidia import dali  # noqa: E402
from nvidia.dali import fn, types  # noqa: E402

__all__ = [
    "WHOLE_AXIS",
    "Node",
    "Pipeline",
    "Regions",
    "check_without_python",
    "decode",
    "draw_regions",
    "fn",
    "gpu_count",
    "is_usable",
    "log_mel",
    "pad",
    "types",
]

#: A `DataNode`: one value for each clip of a batch.
Node = Any

#: The extent of a mask that covers its axis.
WHOLE_AXIS = 2**30

_TRIM_WINDOW = 2048
#: With a larger sum of squares, a frame's power could overflow.
_MOST_ENERGY = 1e30
_FLOOR = 1e-20


class Pipeline(dali.Pipeline):  # type: ignore[misc]
    """One that a forked child can drop. DALI's own waits there for threads that only the parent has."""

    _pipe: Any = None
    _is_finalizing = staticmethod(sys.is_finalizing)

    def __init__(self, **options: Any) -> None:
        self._process = os.getpid()
        super().__init__(**options)

    def _shutdown(self) -> None:
        if self._pipe is not None and self._process != os.getpid():
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._pipe))
            self._pipe = None
        # At exit, DALI's method fails on modules that are gone already.
        if self._pipe is not None or not self._is_finalizing():
            super()._shutdown()


class Regions(NamedTuple):
    """Masks as in a `Job`. Both are int64, with a row for each mask: for rows, then for frames."""

    starts: Node
    extents: Node


def gpu_count() -> int:
    try:
        # Without the driver, DALI would print a complaint.
        ctypes.CDLL("libcuda.so.1")
        return int(dali.backend.GetCUDADeviceCount())
    except (OSError, RuntimeError):
        return 0


def _draw_stretch(speed: Speed) -> Node:
    if speed.discrete:
        stretch = fn.random.uniform(values=[speed.min_rate, 1.0, speed.max_rate])
    else:
        stretch = speed.min_rate + (speed.max_rate - speed.min_rate) * fn.random.uniform(range=[0, 1])
    chosen = fn.random.coin_flip(probability=speed.p)
    return chosen * stretch + (1 - chosen)


def draw_regions(masks: Sequence[Masks]) -> Regions:
    sides = [(kind.rows, kind.frames) for kind in masks for _ in range(kind.number)]
    moves = np.array([[limits is not None for limits in pair] for pair in sides])
    least, most = np.array([[limits or (WHOLE_AXIS, WHOLE_AXIS) for limits in pair] for pair in sides]).T
    starts, widths = (
        fn.cast(fn.random.uniform(range=[0, 2**32], shape=moves.shape), dtype=types.INT64) for _ in range(2)
    )
    return Regions(starts * _int64(moves), _int64(least.T) + _share(widths, _int64((most - least + 1).T)))


def decode(encoded: Node, sample_rate: int, speed: Speed | None) -> Node:
    """One resampling does for both the file's rate and the perturbation."""
    rate = sample_rate if speed is None else _draw_stretch(speed) * sample_rate
    return fn.decoders.audio(encoded, sample_rate=rate, dtype=types.FLOAT, downmix=True)[0]


def check_without_python(samples: Node) -> Node:
    """A graph cannot raise, so a bad clip is given a shape that does not fit. DALI's error quotes the failing line."""
    shapes = samples.shape(dtype=types.INT32) + (1 - is_usable(samples))
    return fn.reshape(samples, shape=shapes, name="a clip is empty, or its samples are not finite")


def is_usable(samples: Node) -> Node:
    """The mean of no samples is NaN, and NaN fails every comparison."""
    return fn.reductions.mean_square(samples) * samples.shape()[0] <= _MOST_ENERGY


def log_mel(
    samples: Node, settings: Settings, *, on_gpu: bool = False, noise: Node = None, regions: Regions | None = None
) -> tuple[Node, Node]:
    """Every step from trimming to splicing. Gives features that are not padded, and their shapes on the CPU.

    `noise` is for the dither, and at least as long as `samples`; without it the graph draws its own.
    """
    if settings.silence_threshold is not None:
        # With the default interval, the running sum drifts enough to keep some silence.
        start, count = fn.nonsilent_region(
            samples, cutoff_db=settings.silence_threshold, window_length=_TRIM_WINDOW, reset_interval=_TRIM_WINDOW
        )
        samples = fn.slice(samples, start, count, axes=[0])
    # Masks need the sizes on the CPU, wherever the features are.
    count = samples.shape()[0]
    frames = count // settings.hop + 1
    if on_gpu:
        samples = samples.gpu()
    if settings.dither:
        samples = samples + settings.dither * (fn.random.normal(samples) if noise is None else noise[:count])
    features = _normalise(_log_energies(samples, settings))
    if regions is not None:
        features = _mask(features, fn.stack(_int64(settings.n_filt), frames), regions)
    factor = settings.frame_splicing
    if factor > 1:
        features = _splice(features, settings.n_filt, factor)
    return features, fn.stack(_int64(settings.n_filt * factor), (frames + (factor - 1)) // factor)


def pad(features: Node, settings: Settings) -> Node:
    if settings.least_columns > 1:
        # Given a shape, the operator no longer evens out the batch.
        features = fn.pad(features, axes=[1], shape=[settings.least_columns])
    return fn.pad(features, axes=[1], align=[settings.pad_align])


def _log_energies(samples: Node, settings: Settings) -> Node:
    if settings.n_fft == 2:
        raise ArgumentError("DALI has no transform of 2 samples; choose a larger n_fft")
    emphasised = fn.preemphasis_filter(samples, preemph_coeff=settings.preemph)
    powers = fn.spectrogram(emphasised, nfft=settings.n_fft, window_length=settings.window, window_step=settings.hop)
    mels = fn.mel_filter_bank(powers, sample_rate=settings.sample_rate, nfilter=settings.n_filt)
    # ln(10) * log10(x) is ln(x).
    return fn.to_decibels(mels, multiplier=math.log(10), reference=1.0, cutoff_db=math.log(_FLOOR))


def _normalise(rows: Node) -> Node:
    """The shift makes a constant row exactly 0. Otherwise the rounding error of its mean is scaled up to 1."""
    return fn.normalize(rows - rows[:, :1], axes=[1])


def _mask(features: Node, shape: Node, regions: Regions) -> Node:
    # On a GPU `fn.erase` works in 32 signed bits, where a larger extent would wrap around and mask nothing.
    anchors, extents = (
        fn.reshape(fn.cast(pairs, dtype=types.FLOAT), shape=[-1])
        for pairs in (_share(regions.starts, shape), dali.math.min(regions.extents, shape))
    )
    return fn.erase(features, anchor=anchors, shape=extents, axes=[0, 1], fill_value=0)


def _splice(features: Node, rows: int, factor: int) -> Node:
    groups = fn.reshape(fn.pad(features, axes=[1], shape=[1], align=[factor]), shape=[rows, -1, factor])
    return fn.reshape(fn.transpose(groups, perm=[2, 0, 1]), shape=[rows * factor, -1], layout="ft")


def _share(parts: Node, whole: Node) -> Node:
    """So many 2^32nds of `whole`, rounded down."""
    return parts * whole // 2**16 // 2**16


def _int64(values: object) -> Node:
    """DALI narrows a constant to 32 bits unless its type is named."""
    return types.Constant(np.array(values, np.int64), dtype=types.INT64, device="cpu")
