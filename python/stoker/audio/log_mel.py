"""The front end of Jasper's DALI pipeline."""

from typing import Any

from stoker import _cuda
from stoker._support import checks
from stoker.audio._settings import checked_settings
from stoker.audio.front_end import FrontEnd


class LogMel(FrontEnd):
    """Trims, dithers and pre-emphasises a clip, and gives its log-mel spectrogram with each row normalised.

    Args:
        window_size, window_stride: In seconds.
        dither: The deviation of the noise that is added.
        silence_threshold: In decibels from the loudest part, such as -60. Quieter ends are cut off.
        pad_align, pad_to_duration: A batch has a multiple of so many columns, and at least those of so many seconds.
        backend: "rust", which "auto" picks, "dali", "cuda" or "reference".
        frame_splicing: Stacks this many frames in each column.
        seed: With it, a clip's dither depends on that clip alone. A loader uses its own.
        normalize: Without it, the log-mels are given as they are.
        threads, device: See `FrontEnd`.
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
