"""The backend "cuda": all steps from dither on. Speed perturbation and trimming are the CPU's."""

from collections.abc import Sequence
from functools import lru_cache
from types import ModuleType
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker import _cuda, _native
from stoker.audio._settings import Job, Settings
from stoker.errors import ArgumentError, DataError

#: As in logmel.cu.
_LONGEST_FFT, _THREADS = 4096, 128
_STYLES = ("jasper", "whisper", "nemo", "kaldi", "waveform")
#: Squares of larger samples could overflow.
_LOUDEST = 1e12


class _Tables(NamedTuple):
    #: The noise, the window, the turns, the filters and their weights.
    spectrum: tuple["_cuda.DeviceArray | None", ...]
    global_moments: "_cuda.DeviceArray | None"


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
def _tables(cupy: ModuleType, device: int, kernel: _native.FrontEnd, settings: Settings) -> _Tables:
    turns = np.exp(-2j * np.pi * np.arange(settings.n_fft) / settings.n_fft).view(np.float64)
    first_bins, rows = ([0], [[0.0]]) if settings.style == "waveform" else zip(*kernel.filters(), strict=True)
    bins = np.array(list(map(len, rows)))
    filters = np.stack([np.array(first_bins), bins, bins.cumsum() - bins], axis=1).astype(np.int64)
    moments = settings.kaldi.moments if settings.kaldi else ()
    floats = (settings.dither * _native.normal_quantiles(), kernel.window(), turns, np.concatenate([*rows, [0]]))
    noise, taper, turns, weights = (_cuda.upload(np.array(each, np.float32)) for each in floats)
    spectrum = (noise if settings.dither else None, taper, turns, _cuda.upload(filters), weights)
    tables = _Tables(spectrum, _cuda.upload(np.array(moments, np.float32)) if moments else None)
    # Once, since they will serve other streams too.
    cupy.cuda.get_current_stream().synchronize()
    return tables


def _clips_and_masks(
    kernel: _native.FrontEnd, settings: Settings, jobs: Sequence[Job]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The arrays of `Clip` and of `Mask` in logmel.cu."""
    counts = np.array([len(job.samples) for job in jobs], np.int64)
    frames, computed = np.array(list(map(kernel.frames, counts.tolist())), np.int64).T
    masks_each, warps = np.array([len(job.masks) for job in jobs]), np.array([job.warp for job in jobs], np.int64).T
    warps *= ((warps > 0) & (warps < frames - 1)).all(axis=0)
    seeds = np.array([job.dither_seed for job in jobs], np.uint64).view(np.int64)
    fields = [counts.cumsum() - counts, counts, frames, computed, seeds, masks_each.cumsum() - masks_each, masks_each]
    edges = [
        min((share * side >> 32) + reach, side)
        for job, count in zip(jobs, frames.tolist(), strict=True)
        for mask in job.masks
        for (share, extent), side in zip(mask, (settings.n_filt, count), strict=True)
        for reach in (0, extent)
    ]
    return np.stack([*fields, *warps], 1), np.array([*edges, 0], np.int64)


def _joined(jobs: Sequence[Job]) -> _cuda.DeviceArray:
    if not _cuda.is_on_device(jobs[0].samples):
        return _cuda.upload(np.concatenate([job.samples for job in jobs]))
    samples = _cuda.cupy().concatenate([job.samples for job in jobs])
    # The one wait, so that no NaN reaches a batch.
    if not float(abs(samples).max()) <= _LOUDEST:
        place, ends = int((~(abs(samples) <= _LOUDEST)).argmax()), np.cumsum([len(job.samples) for job in jobs])
        raise DataError(f"clip {np.searchsorted(ends, place, 'right')}: samples must be finite")
    return samples


def padded_features(
    kernel: _native.FrontEnd, settings: Settings, jobs: Sequence[Job], device: int
) -> tuple[_cuda.DeviceArray, NDArray[np.int64]]:
    """The jobs' samples are perturbed and trimmed already. The features are on the device."""
    cupy, (clips, masks), kaldi = _cuda.cupy(), _clips_and_masks(kernel, settings, jobs), settings.kaldi
    lengths, most = -(-clips[:, 2] // settings.frame_splicing), int(clips[:, 3].max())
    columns, (origin, (guard, floor)) = settings.columns(int(lengths.max())), kernel.constants()
    sizes = (len(jobs), most, settings.n_filt, _STYLES.index(settings.style))
    with _cuda.on(device):
        samples, on_device = _joined(jobs), _cuda.upload(clips)
        tables = _tables(cupy, device, kernel, settings._replace(least_columns=1, pad_align=1))
        rows = cupy.empty((len(jobs), settings.n_filt, most), np.float32)
        moments = cupy.empty((len(jobs), settings.n_filt, 3), np.float64)
        features = cupy.empty(settings.shape(len(jobs), columns), np.float32)

        def launch(name: str, tasks: int, *arguments: object) -> None:
            _cuda.launch("logmel.cu", name, _cuda.blocks_for(tasks), _THREADS, on_device, *sizes, *arguments)

        if settings.style == "waveform":
            launch("waveforms", len(jobs), samples, rows)
        else:
            framing = (origin, settings.window, settings.hop, settings.n_fft, settings.least_columns * settings.hop)
            options = (int(bool(kaldi and kaldi.remove_dc_offset)), settings.preemph, guard, floor)
            launch("log_mels", len(jobs) * most, samples, *tables.spectrum, rows, *framing, *options)
        launch("row_moments", len(jobs) * settings.n_filt, rows, moments)
        scaling = (tables.global_moments, int(settings.normalize), settings.frame_splicing, columns)
        launch("normalise_rows", len(jobs) * settings.n_filt, rows, moments, _cuda.upload(masks), features, *scaling)
    return features, lengths
