"""The front end of Jasper's DALI pipeline."""

from typing import Any

from stoker import _cuda
from stoker._support import checks
from stoker.audio._settings import checked_settings
from stoker.audio.front_end import FrontEnd


class LogMel(FrontEnd):
    """Computes the log-mel spectrogram of Jasper's DALI pipeline: `n_filt` x frames.

    It trims, dithers and pre-emphasises a clip, and normalises each row of the result.

    The other arguments are as for `stoker.audio.FrontEnd`.

    Args:
        sample_rate: The rate of the samples, in hertz.
        window_size: The length of a frame, in seconds.
        window_stride: The step from one frame to the next, in seconds.
        n_fft: The size of the FFT.
        n_filt: The number of mel filters.
        preemph: The coefficient of the pre-emphasis filter.
        dither: The standard deviation of the noise that is added to the samples.
        silence_threshold: In decibels from the loudest part, such as -60. Quieter stretches at either end are cut off.
        pad_align: A batch is padded to a multiple of this many columns.
        backend: What computes the features: "rust", which "auto" picks, "dali", "cuda" or "reference".
        frame_splicing: The number of frames that are stacked in each column.
        pad_to_duration: A batch is padded to at least this many seconds.
        seed: With a seed, a clip's dither depends on that clip alone. A loader uses its own seed.
        normalize: Whether each row gets the mean 0 and the standard deviation 1, over the clip's own frames.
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
        normalize: bool = True,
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
        settings = checked_settings(**arguments)._replace(normalize=bool(normalize))
        arguments |= {"normalize": normalize, "seed": None if seed is None else checks.seed(seed)}
        super().__init__(settings, arguments, backend, threads, device)
