"""The backend "cuda": all steps from dither on. Speed perturbation and trimming are the CPU's."""

from collections.abc import Sequence
from functools import lru_cache
from types import ModuleType

import numpy as np
from numpy.typing import NDArray

from stoker import _cuda, _native
from stoker.audio._settings import Job, Settings
from stoker.errors import ArgumentError, DataError

#: As in logmel.cu.
_LONGEST_FFT, _THREADS = 4096, 128
#: Squares of larger samples could overflow.
_LOUDEST = 1e12


def check(settings: Settings) -> None:
    if settings.n_fft > _LONGEST_FFT:
        raise ArgumentError(f"the backend cuda takes an n_fft of at most {_LONGEST_FFT}, not {settings.n_fft}")


def as_clip(value: object, name: str) -> _cuda.DeviceArray:
    """Of a clip that is on the device already."""
    clip = _cuda.adopt(value)
    if clip.ndim != 1 or (clip.dtype.kind != "f" and clip.dtype != np.int16):
        raise ArgumentError(
            f"{name} must have one axis, of floats or int16, not be {clip.dtype} of the shape {clip.shape}"
        )
    if not len(clip):
        raise DataError(f"{name}: the clip has no samples")
    with _cuda.on(clip.device.id):
        return clip * np.float32(2**-15) if clip.dtype == np.int16 else clip.astype(np.float32, copy=False)


@lru_cache(16)
def _tables(cupy: ModuleType, device: int, settings: Settings) -> tuple[_cuda.DeviceArray, ...]:
    """The noise, the window, the turns, the filters and their weights."""
    hann = np.sin(np.pi * (np.arange(settings.window) + 0.5) / settings.window) ** 2
    turns = np.exp(-2j * np.pi * np.arange(settings.n_fft) / settings.n_fft).view(np.float64)
    first_bins, rows = zip(*_native.mel_filters(settings.sample_rate, settings.n_fft, settings.n_filt), strict=True)
    bins = np.array(list(map(len, rows)))
    filters = np.stack([np.array(first_bins), bins, bins.cumsum() - bins], axis=1).astype(np.int64)
    floats = (settings.dither * _native.normal_quantiles(), hann, turns, np.concatenate([*rows, [0]]))
    noise, hann, turns, weights = (_cuda.upload(each.astype(np.float32)) for each in floats)
    tables = (noise if settings.dither else None, hann, turns, _cuda.upload(filters), weights)
    # Once, since they will serve other streams too.
    cupy.cuda.get_current_stream().synchronize()
    return tables


def padded_log_mels(
    settings: Settings, jobs: Sequence[Job], device: int
) -> tuple[_cuda.DeviceArray, NDArray[np.int64]]:
    """The jobs' samples are perturbed and trimmed already. The features are on the device."""
    cupy = _cuda.cupy()
    counts = np.array([len(job.samples) for job in jobs], np.int64)
    frames, masks_each = counts // settings.hop + 1, np.array([len(job.masks) for job in jobs], np.int64)
    seeds = np.array([job.dither_seed for job in jobs], np.uint64).view(np.int64)
    clips = np.stack([counts.cumsum() - counts, counts, frames, seeds, masks_each.cumsum() - masks_each, masks_each], 1)
    edges = [
        (share * side >> 32) + reach
        for job, count in zip(jobs, frames.tolist(), strict=True)
        for mask in job.masks
        for (share, extent), side in zip(mask, (settings.n_filt, count), strict=True)
        for reach in (0, extent)
    ]
    lengths = -(-frames // settings.frame_splicing)
    most, columns = int(frames.max()), settings.columns(int(lengths.max()))
    with _cuda.on(device):
        if not _cuda.is_on_device(jobs[0].samples):
            samples = _cuda.upload(np.concatenate([job.samples for job in jobs]))
        else:
            samples = cupy.concatenate([job.samples for job in jobs])
            # The one wait, so that no NaN reaches a batch.
            if not float(abs(samples).max()) <= _LOUDEST:
                place = int((~(abs(samples) <= _LOUDEST)).argmax())
                raise DataError(f"clip {np.searchsorted(counts.cumsum(), place, 'right')}: samples must be finite")
        on_device, masks = _cuda.upload(clips), _cuda.upload(np.array([*edges, 0], np.int64))
        logs = cupy.empty((len(jobs), settings.n_filt, most), np.float32)
        features = cupy.zeros((len(jobs), settings.n_filt * settings.frame_splicing, columns), np.float32)
        tables = _tables(cupy, device, settings._replace(least_columns=1, pad_align=1))
        sizes = (len(jobs), most, settings.window, settings.hop, settings.n_fft, settings.n_filt, settings.preemph)
        blocks = _cuda.blocks_for(len(jobs) * most)
        _cuda.launch("logmel.cu", "log_mels", blocks, _THREADS, samples, on_device, *tables, logs, *sizes)
        sizes = (len(jobs), most, settings.n_filt, settings.frame_splicing, columns)  # type: ignore[assignment]
        blocks = _cuda.blocks_for(len(jobs) * settings.n_filt)
        _cuda.launch("logmel.cu", "normalise_rows", blocks, _THREADS, logs, on_device, masks, features, *sizes)
    return features, lengths
