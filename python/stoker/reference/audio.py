"""The speech front ends in double precision. `settings` and `job` are those of `stoker.audio`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stoker.reference import random
from stoker.reference._types import Array
from stoker.reference.fields import quantiles

_TRIM_WINDOW, _WHISPER_SAMPLES = 2048, 480_000


def resample(samples: Array, rate_in: float, rate_out: float, antialias: bool = True) -> Array:
    widening, most = (rate_in / rate_out / 0.97, 24) if antialias and rate_in > rate_out else (1, 16)
    positions = np.arange(np.ceil(len(samples) * rate_out / rate_in)) * (rate_in / rate_out)
    reach, result = min(int(np.ceil(most * widening)), len(samples)), np.zeros(len(positions))
    padded, grid = np.pad(samples, reach + 1), np.linspace(-1, 1, 4001)
    window = np.hanning(len(grid)) if widening == 1 else np.kaiser(len(grid), 7)
    for tap in range(1 - reach, reach + 1):
        lobes = (tap - positions % 1) / widening
        shares = np.minimum(abs(lobes) / most, 1)
        weights = np.sinc(lobes) * np.interp(shares, grid, window) * (shares < 1) / widening
        result += weights * padded[positions.astype(int) + tap + reach + 1]
    return result


def add_noise(samples: Array, noise: Array, snr: float) -> Array:
    added = np.resize(noise, len(samples)).astype(float)
    return np.asarray(samples + added * _level(samples, added) * 10 ** (-snr / 20))


def reverberate(samples: Array, response: Array) -> Array:
    heard = np.convolve(samples.astype(float), response)[abs(response).argmax() :][: len(samples)]
    return np.asarray(heard * _level(samples, heard))


def _level(wanted: Array, found: Array) -> float:
    """The factor that gives `found` the power of `wanted`."""
    return float(np.linalg.norm(wanted.astype(float)) / np.linalg.norm(found)) if found.any() else 0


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


def taper(name: str, size: int) -> Array:
    if name == "periodic_hann":
        return np.hanning(size + 1)[:-1]
    others = {"hamming": np.hamming(size), "blackman": np.blackman(size), "rectangular": np.ones(size)}
    return others.get(name, np.hanning(size) ** (0.85 if name == "povey" else 1))


def kaldi_filters(sample_rate: int, n_fft: int, n_filt: int, band: Sequence[float]) -> Array:
    mels = np.log1p(np.arange(n_fft // 2 + 1) * sample_rate / n_fft / 700)
    corners = np.linspace(np.log1p(band[0] / 700), np.log1p(band[1] / 700), n_filt + 2)
    filters = np.array([np.interp(mels, three, [0, 1, 0]) for three in sliding_window_view(corners, 3)])
    filters[:, -1] = 0
    return filters


def _frames(settings: Any, samples: Array) -> Array:
    """Of any style but Jasper's, up to the window."""
    window, hop, count = settings.window, settings.hop, len(samples)
    if settings.style == "whisper":
        padded = np.pad(np.pad(samples, (0, _WHISPER_SAMPLES - count)), window // 2, "reflect")
        return sliding_window_view(padded, window)[::hop][:-1]
    if settings.style == "nemo":
        padded = np.pad(samples - settings.preemph * np.append(0, samples[:-1]), settings.n_fft // 2)
        return sliding_window_view(padded[(settings.n_fft - window) // 2 :], window)[::hop][: count // hop]
    if settings.kaldi.snip_edges:
        frames = sliding_window_view(samples, window)[::hop]
    else:
        padded = np.pad(samples, window, "symmetric")[window + hop // 2 - window // 2 :]
        frames = sliding_window_view(padded, window)[::hop][: (count + hop // 2) // hop]
    frames = frames - frames.mean(axis=1, keepdims=True) * settings.kaldi.remove_dc_offset
    return np.asarray(settings.kaldi.scale * (frames - settings.preemph * np.hstack([frames[:, :1], frames[:, :-1]])))


def raw_log_mels(settings: Any, samples: Array) -> Array:
    """From pre-emphasis to the log."""
    sizes, samples = (settings.sample_rate, settings.n_fft, settings.n_filt), samples.astype(float)
    if settings.style == "jasper":
        samples = samples - settings.preemph * np.append(samples[0], samples[:-1])
        powers = power_spectrogram(samples, settings.window, settings.hop, settings.n_fft)
    else:
        frames = _frames(settings, samples) * taper(settings.taper, settings.window)
        powers = np.abs(np.fft.rfft(frames, settings.n_fft).T) ** 2
    energies = (kaldi_filters(*sizes, settings.kaldi.band) if settings.kaldi else mel_filters(*sizes)) @ powers
    floor = {"whisper": 1e-10, "kaldi": 2**-23}.get(settings.style, 1e-20)
    logs: Array = np.log(np.maximum(energies + 2**-24 * (settings.style == "nemo"), floor))
    return logs


def warp(rows: Array, centre: int, moved: int) -> Array:
    frames = np.arange(rows.shape[1])
    if not (0 < centre < frames[-1] and 0 < moved < frames[-1]):
        return rows
    places = np.interp(frames, [0, moved, frames[-1]], [0, centre, frames[-1]])
    return np.array([np.interp(places, frames, row) for row in rows])


def _scaled(settings: Any, rows: Array) -> tuple[Array, float]:
    """The rows as the front end gives them, and what a mask holds."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    if settings.style == "whisper":
        return (np.maximum(rows / np.log(10), rows.max() / np.log(10) - 8) + 4) / 4, 0
    if settings.kaldi and settings.kaldi.moments:
        mean, deviation = np.array(settings.kaldi.moments).T[..., None]
        return (rows - mean) / deviation, 0
    if not settings.normalize:
        return rows, float(rows.mean())
    if settings.style == "nemo":
        return centred / (np.sqrt((centred**2).sum(axis=1, keepdims=True) / max(rows.shape[1] - 1, 1)) + 1e-5), 0
    if settings.style == "waveform":
        return centred / np.sqrt(rows.var() + 1e-7), 0
    return centred if settings.style == "kaldi" else normalise(rows), 0


def log_mel(settings: Any, job: Any) -> Array:
    """Rows by frames, also where the front end gives their transpose or one row."""
    samples, rate = job.samples.astype(float), settings.sample_rate
    if job.stretch != 1:
        samples = resample(samples, rate, rate * job.stretch, antialias=settings.style != "jasper")
    if settings.silence_threshold is not None:
        samples = trim(samples, settings.silence_threshold)
    if settings.dither:
        samples = samples + settings.dither * noise(job.dither_seed, len(samples))
    rows = samples[None] if settings.style == "waveform" else raw_log_mels(settings, samples)
    frames = -(-len(samples) // settings.hop) if settings.style == "whisper" else rows.shape[1]
    rows[:, :frames] = warp(rows[:, :frames], *job.warp)
    features, fill = _scaled(settings, rows)
    own = features[:, :frames]
    for mask in job.masks:
        starts = [share * side >> 32 for (share, _), side in zip(mask, own.shape, strict=True)]
        own[starts[0] : starts[0] + mask[0][1], starts[1] : starts[1] + mask[1][1]] = fill
    return splice(features, settings.frame_splicing).astype(np.float32)


def log_mels(settings: Any, jobs: Sequence[Any]) -> list[Array]:
    return [log_mel(settings, job) for job in jobs]
