"""Mono float32 samples: from files, from users' arrays, and at another rate."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stoker import _native
from stoker._support import checks
from stoker._support.checks import StrPath, real_number
from stoker.errors import ArgumentError, ArgumentTypeError, DataWarning

Samples = NDArray[np.float32]

#: What messages call a file that was given as bytes.
IN_MEMORY = "<bytes>"


def load(
    source: StrPath | bytes | bytearray | memoryview,
    sample_rate: int | None = None,
    *,
    offset: float = 0.0,
    duration: float | None = None,
    channel: int | None = None,
) -> tuple[Samples, int]:
    """Decodes a WAV, FLAC, MP3, Ogg Vorbis, Opus, M4A, AIFF or SPHERE file to one channel of float32 samples.

    Args:
        source: The path of the file, or its bytes.
        sample_rate: The rate to resample to, with an antialiasing filter. By default the file's own is kept.
        offset: Where to start, in seconds.
        duration: How many seconds to decode; by default all the rest. A `DataWarning` says so if the file ends sooner.
        channel: The channel to take, counted from 0. By default all channels are averaged.

    Returns:
        The samples, and their rate.
    """
    return load_for(None, source, sample_rate, offset, duration, channel)


def load_for(
    front_end: _native.FrontEnd | None,
    source: StrPath | bytes | bytearray | memoryview,
    sample_rate: int | None,
    offset: float,
    duration: float | None,
    channel: int | None,
) -> tuple[Samples, int]:
    """Through the filter of `front_end`, if there is one."""
    if isinstance(source, bytes | bytearray | memoryview):
        name, content = IN_MEMORY, bytes(source)
    else:
        name, content = checks.path(source, "source"), None
    samples, found_rate, overrun = _native.load_audio(
        name,
        content,
        None if sample_rate is None else checks.sample_rate(sample_rate),
        real_number(offset, "offset", 0),
        None if duration is None else real_number(duration, "duration", 0),
        checks.threads(None),
        None if channel is None else checks.whole_number(channel, "channel", 0, 1023),
        front_end,
    )
    if overrun is not None:
        warnings.warn(overrun, DataWarning, stacklevel=3)
    return samples, found_rate


def resample(samples: ArrayLike, rate_in: float, rate_out: float, antialias: bool = True) -> Samples:
    """Resamples a clip of n samples to ceil(n * rate_out / rate_in) samples.

    Args:
        samples: One channel of floats or of int16.
        rate_in: The rate of `samples`, in hertz.
        rate_out: The rate of the result, in hertz.
        antialias: Whether to remove the frequencies that a lower rate cannot hold. Without it the filter is DALI's,
            which lets them alias.
    """
    rates = real_number(rate_in, "rate_in", 1e-100, 1e100), real_number(rate_out, "rate_out", 1e-100, 1e100)
    return _native.resample(as_samples(samples, "samples"), *rates, bool(antialias), checks.threads(None))


def as_samples(value: Any, name: str) -> Samples:
    try:
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as cause:
        raise ArgumentTypeError(f"{name} must be an array of samples: {cause}") from None
    # Either byte order: AIFF and SPHERE hold big-endian samples.
    is_int16 = array.dtype.type is np.int16
    if array.dtype.kind != "f" and not is_int16:
        found = type(value).__name__ if array.ndim == 0 else array.dtype
        raise ArgumentTypeError(
            f"{name} must be an array of floats or of int16, not {found}; stoker.audio.load reads a file"
        )
    if array.ndim != 1:
        raise ArgumentError(
            f"{name} must have one axis, not the shape {array.shape}; average the channels, or pass a list of clips"
        )
    if is_int16:
        array = array * np.float32(2**-15)
    with np.errstate(over="ignore"):
        return np.require(array, np.float32, ["C", "A"])
