"""The speech front end in double precision. `settings` and `job` are those of `stoker.audio`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stoker.reference import random
from stoker.reference._types import Array
from stoker.reference.fields import quantiles

_LOBES, _TRIM_WINDOW = 16, 2048


def resample(samples: Array, rate_in: float, rate_out: float, antialias: bool = True) -> Array:
    widening = max(rate_in / rate_out, 1) if antialias else 1
    positions = np.arange(np.ceil(len(samples) * rate_out / rate_in)) * (rate_in / rate_out)
    reach, result = min(int(np.ceil(_LOBES * widening)), len(samples)), np.zeros(len(positions))
    padded = np.pad(samples, reach + 1)
    for tap in range(1 - reach, reach + 1):
        lobes = (tap - positions % 1) / widening
        weights = np.sinc(lobes) * (0.5 + 0.5 * np.cos(np.pi * lobes / _LOBES)) * (abs(lobes) < _LOBES) / widening
        result += weights * padded[positions.astype(int) + tap + reach + 1]
    return result


def trim(samples: Array, decibels: float) -> Array:
    totals = np.pad(np.square(samples, dtype=float), (_TRIM_WINDOW, 0)).cumsum()
    energies = totals[_TRIM_WINDOW:] - totals[:-_TRIM_WINDOW]
    loud = np.flatnonzero(energies >= energies.max() * 10 ** (decibels / 10) * (1 - 1e-9))
    return samples[max(loud[0] - _TRIM_WINDOW + 1, 0) : loud[-1] + 1]


def noise(seed: int, count: int) -> Array:
    """Standard normal; each half of a word picks a quantile."""
    return quantiles("normal").take(random.words(seed, count // 2 + 1).astype("<u4").view("<u2")[:count])


def power_spectrogram(samples: Array, window: int, hop: int, n_fft: int) -> Array:
    padded = np.pad(samples, (window // 2, window), "reflect")
    frames = sliding_window_view(padded, window)[::hop][: len(samples) // hop + 1]
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(window) + 0.5) / window)
    powers: Array = np.abs(np.fft.rfft(frames * hann, n_fft).T) ** 2
    return powers


def mel_filters(sample_rate: int, n_fft: int, n_filt: int) -> Array:
    step, nyquist = np.log(6.4) / 27, sample_rate / 2
    mels = np.linspace(0, nyquist * 0.015 if nyquist < 1000 else 15 + np.log(nyquist / 1000) / step, n_filt + 2)
    corners = np.where(mels < 15, mels / 0.015, 1000 * np.exp((mels - 15) * step))
    # DALI takes the last bin for the Nyquist frequency, also when `n_fft` is odd.
    hertz = np.linspace(0, nyquist, n_fft // 2 + 1)
    return np.array(
        [np.interp(hertz, three, [0, 2 / (three[2] - three[0]), 0]) for three in sliding_window_view(corners, 3)]
    )


def normalise(rows: Array) -> Array:
    varies = np.ptp(rows, axis=1, keepdims=True) > 1e-9
    centred = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(np.divide(centred, rows.std(axis=1, keepdims=True), out=np.zeros_like(rows), where=varies))


def splice(features: Array, factor: int) -> Array:
    padded = np.pad(features, [(0, 0), (0, -features.shape[1] % factor)])
    return np.concatenate([padded[:, first::factor] for first in range(factor)])


def raw_log_mels(settings: Any, samples: Array) -> Array:
    """From pre-emphasis to the log."""
    samples = samples - settings.preemph * np.append(samples[0], samples[:-1]).astype(float)
    powers = power_spectrogram(samples, settings.window, settings.hop, settings.n_fft)
    logs: Array = np.log(np.maximum(mel_filters(settings.sample_rate, settings.n_fft, settings.n_filt) @ powers, 1e-20))
    return logs


def log_mel(settings: Any, job: Any) -> Array:
    samples = job.samples.astype(float)
    if job.stretch != 1:
        samples = resample(samples, settings.sample_rate, settings.sample_rate * job.stretch, antialias=False)
    if settings.silence_threshold is not None:
        samples = trim(samples, settings.silence_threshold)
    if settings.dither:
        samples = samples + settings.dither * noise(job.dither_seed, len(samples))
    features = normalise(raw_log_mels(settings, samples))
    for mask in job.masks:
        starts = [share * side >> 32 for (share, _), side in zip(mask, features.shape, strict=True)]
        features[starts[0] : starts[0] + mask[0][1], starts[1] : starts[1] + mask[1][1]] = 0
    return splice(features, settings.frame_splicing).astype(np.float32)


def log_mels(settings: Any, jobs: Sequence[Any]) -> list[Array]:
    return [log_mel(settings, job) for job in jobs]
