"""The backend "cuda": all steps from dither on. Speed perturbation and trimming are the CPU's."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker import _cuda
from stoker.audio._settings import Job, Settings
from stoker.errors import ArgumentError, DataError
from stoker.reference.audio import mel_filters
from stoker.reference.fields import quantiles

#: As in logmel.cu.
_LONGEST_FFT, _THREADS = 4096, 128
#: Squares of larger samples could overflow.
_LOUDEST = 1e12


def check(own: Settings) -> None:
    if own.n_fft > _LONGEST_FFT:
        raise ArgumentError(f"the backend cuda takes an n_fft of at most {_LONGEST_FFT}, not {own.n_fft}")


def as_clip(value: Any, name: str) -> Any:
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
def _tables(cupy: Any, device: int, own: Settings) -> tuple[Any, ...]:
    """The noise, the window, the turns, the filters and their weights."""
    hann = np.sin(np.pi * (np.arange(own.window) + 0.5) / own.window) ** 2
    turns = np.exp(-2j * np.pi * np.arange(own.n_fft) / own.n_fft).view(np.float64)
    matrix = mel_filters(own.sample_rate, own.n_fft, own.n_filt)
    bins = np.count_nonzero(matrix, axis=1)
    filters = np.stack([(matrix != 0).argmax(axis=1), bins, bins.cumsum() - bins], axis=1).astype(np.int64)
    floats = (own.dither * quantiles("normal"), hann, turns, np.append(matrix[matrix != 0], 0))
    noise, hann, turns, weights = (_cuda.upload(each.astype(np.float32)) for each in floats)
    tables = (noise if own.dither else None, hann, turns, _cuda.upload(filters), weights)
    # Once, since they will serve other streams too.
    cupy.cuda.get_current_stream().synchronize()
    return tables


def padded_log_mels(own: Settings, jobs: Sequence[Job], device: int) -> tuple[Any, NDArray[np.int64]]:
    """The jobs' samples are perturbed and trimmed already. The features are on the device."""
    cupy = _cuda.cupy()
    counts = np.array([len(job.samples) for job in jobs], np.int64)
    frames, masks_each = counts // own.hop + 1, np.array([len(job.masks) for job in jobs], np.int64)
    seeds = np.array([job.dither_seed for job in jobs], np.uint64).view(np.int64)
    clips = np.stack([counts.cumsum() - counts, counts, frames, seeds, masks_each.cumsum() - masks_each, masks_each], 1)
    edges = [
        (share * side >> 32) + reach
        for job, count in zip(jobs, frames.tolist(), strict=True)
        for mask in job.masks
        for (share, extent), side in zip(mask, (own.n_filt, count), strict=True)
        for reach in (0, extent)
    ]
    lengths = -(-frames // own.frame_splicing)
    most, columns = int(frames.max()), own.columns(int(lengths.max()))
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
        logs = cupy.empty((len(jobs), own.n_filt, most), np.float32)
        features = cupy.zeros((len(jobs), own.n_filt * own.frame_splicing, columns), np.float32)
        tables = _tables(cupy, device, own._replace(least_columns=1, pad_align=1))
        sizes = (len(jobs), most, own.window, own.hop, own.n_fft, own.n_filt, own.preemph)
        blocks = _cuda.blocks_for(len(jobs) * most)
        _cuda.launch("logmel.cu", "log_mels", blocks, _THREADS, samples, on_device, *tables, logs, *sizes)
        sizes = (len(jobs), most, own.n_filt, own.frame_splicing, columns)  # type: ignore[assignment]
        blocks = _cuda.blocks_for(len(jobs) * own.n_filt)
        _cuda.launch("logmel.cu", "normalise_rows", blocks, _THREADS, logs, on_device, masks, features, *sizes)
    return features, lengths
