"""The front ends of Whisper, of Kaldi and its heirs, of NeMo, and of models that take the samples themselves."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from stoker import _cuda
from stoker._support import checks
from stoker._support.checks import real_number, whole_number
from stoker.audio._settings import MAX_FILTERS, MAX_SIZE, Kaldi, Settings, checked_settings
from stoker.audio.front_end import FrontEnd
from stoker.errors import ArgumentError

WindowType = Literal["povey", "hamming", "hanning", "blackman", "rectangular"]


class WhisperLogMel(FrontEnd):
    """Computes Whisper's log-mel spectrogram, as Transformers' `WhisperFeatureExtractor` does: `n_mels` x 3000.

    A clip has up to 30 s at 16 kHz. A longer one is refused, and never cut.

    The other arguments are as for `stoker.audio.FrontEnd`.

    Args:
        n_mels: The number of mel filters: 128 for large-v3, and 80 for the earlier models.
    """

    sample_rate = 16000

    def __init__(
        self, n_mels: int = 80, *, backend: str = "auto", threads: int | None = None, device: _cuda.Device = None
    ) -> None:
        settings = Settings(self.sample_rate, 400, 160, 400, whole_number(n_mels, "n_mels", 1, MAX_FILTERS))
        settings = settings._replace(style="whisper", taper="periodic_hann", least_columns=3000)
        super().__init__(settings, {"n_mels": n_mels}, backend, threads, device)


class NemoLogMel(FrontEnd):
    """Computes the log-mel spectrogram of NeMo's models and of Transformers' Parakeet: `n_mels` x frames.

    The other arguments are as for `stoker.audio.LogMel`.

    Args:
        n_mels: The number of mel filters.
        dither: The standard deviation of the noise that is added to the samples; NeMo trains with 1e-5.
        backend: What computes the features: "rust", which "auto" picks, "cuda" or "reference".
    """

    def __init__(
        self,
        n_mels: int = 80,
        *,
        sample_rate: int = 16000,
        window_size: float = 0.025,
        window_stride: float = 0.01,
        n_fft: int = 512,
        preemph: float = 0.97,
        dither: float = 0.0,
        normalize: bool = True,
        seed: int | None = None,
        backend: str = "auto",
        threads: int | None = None,
        device: _cuda.Device = None,
    ) -> None:
        settings = checked_settings(
            sample_rate=sample_rate,
            window_size=window_size,
            window_stride=window_stride,
            n_fft=n_fft,
            n_filt=whole_number(n_mels, "n_mels", 1, MAX_FILTERS),
            preemph=preemph,
            dither=dither,
        )
        arguments = {
            **{
                "n_mels": n_mels,
                "sample_rate": sample_rate,
                "window_size": window_size,
                "window_stride": window_stride,
            },
            **{"n_fft": n_fft, "preemph": preemph, "dither": dither, "normalize": normalize},
            "seed": None if seed is None else checks.seed(seed),
        }
        settings = settings._replace(style="nemo", taper="hanning", normalize=bool(normalize))
        super().__init__(settings, arguments, backend, threads, device)


class KaldiFbank(FrontEnd):
    """Computes Kaldi's filter banks, as kaldi-native-fbank and torchaudio do: frames x `n_mels`.

    The other arguments are as for `stoker.audio.NemoLogMel`.

    Args:
        frame_length: The length of a frame, in milliseconds.
        frame_shift: The step from one frame to the next, in milliseconds.
        dither: The standard deviation of the noise that is added, after `scale`.
        preemphasis_coefficient: The coefficient of the pre-emphasis filter.
        remove_dc_offset: Whether each frame's mean is subtracted from it.
        window_type: "povey", "hamming", "hanning", "blackman" or "rectangular".
        round_to_power_of_two: Whether a frame is padded with zeros to a power of two for the FFT.
        snip_edges: Whether to take only the frames that lie wholly within the clip. Lhotse's is False.
        low_freq: The lower edge of the mel filters, in hertz.
        high_freq: Their upper edge, in hertz. A value of 0 or less counts from the Nyquist frequency; Lhotse's is -400.
        scale: The samples count as multiplied by this. The default matches Kaldi's 16-bit integers; Lhotse's is 1.
        subtract_mean: Whether each bin's mean over the clip is subtracted, as in WeSpeaker.
        mean: A global mean to subtract: one number, or one for each bin.
        std: A global standard deviation to divide by: one number, or one for each bin.
    """

    def __init__(
        self,
        n_mels: int = 80,
        *,
        sample_rate: int = 16000,
        frame_length: float = 25.0,
        frame_shift: float = 10.0,
        dither: float = 0.0,
        preemphasis_coefficient: float = 0.97,
        remove_dc_offset: bool = True,
        window_type: WindowType = "povey",
        round_to_power_of_two: bool = True,
        snip_edges: bool = True,
        low_freq: float = 20.0,
        high_freq: float = 0.0,
        scale: float = 32768.0,
        subtract_mean: bool = False,
        mean: ArrayLike | None = None,
        std: ArrayLike | None = None,
        seed: int | None = None,
        backend: str = "auto",
        threads: int | None = None,
        device: _cuda.Device = None,
    ) -> None:
        rate, count = checks.sample_rate(sample_rate), whole_number(n_mels, "n_mels", 1, MAX_FILTERS)
        window, hop = _samples_in(frame_length, "frame_length", rate), _samples_in(frame_shift, "frame_shift", rate)
        if window_type not in get_args(WindowType):
            raise ArgumentError(f"window_type must be one of {', '.join(get_args(WindowType))}, not {window_type!r}")
        top = real_number(high_freq, "high_freq", -rate / 2, rate / 2)
        band = real_number(low_freq, "low_freq", 0), top if top > 0 else rate / 2 + top
        if band[0] + 1 > band[1]:
            raise ArgumentError(f"low_freq must lie below high_freq, which is {band[1]} Hz, and cannot be {low_freq}")
        if subtract_mean and (mean is not None or std is not None):
            raise ArgumentError("subtract_mean takes each clip's own mean, and so rules out mean and std")
        means, deviations = _per_bin(mean, "mean", count, -1e6), _per_bin(std, "std", count, 1e-6)
        moments = tuple(zip(means or [0.0] * count, deviations or [1.0] * count, strict=True))
        factor = real_number(scale, "scale", 1e-3, 2**31)
        settings = Settings(
            *(rate, window, hop, 1 << (window - 1).bit_length() if round_to_power_of_two else window, count),
            preemph=real_number(preemphasis_coefficient, "preemphasis_coefficient", 0, 1),
            dither=real_number(dither, "dither", 0, 2**15) / factor,
            style="kaldi",
            normalize=bool(subtract_mean),
            taper=window_type,
            kaldi=Kaldi(bool(snip_edges), bool(remove_dc_offset), band, factor, moments if means or deviations else ()),
        )
        arguments = {
            **{"n_mels": n_mels, "sample_rate": sample_rate, "frame_length": frame_length, "frame_shift": frame_shift},
            **{"dither": dither, "preemphasis_coefficient": preemphasis_coefficient, "window_type": window_type},
            **{"remove_dc_offset": remove_dc_offset, "round_to_power_of_two": round_to_power_of_two, "scale": scale},
            **{"snip_edges": snip_edges, "low_freq": low_freq, "high_freq": high_freq, "subtract_mean": subtract_mean},
            **{"mean": means, "std": deviations, "seed": None if seed is None else checks.seed(seed)},
        }
        super().__init__(settings, arguments, backend, threads, device)


def _samples_in(milliseconds: float, name: str, rate: int) -> int:
    if not 2 <= (count := int(rate * real_number(milliseconds, name, 0, 1e9) / 1000)) <= MAX_SIZE:
        raise ArgumentError(f"{name} is in milliseconds, and must give 2 to {MAX_SIZE} samples, not {count}")
    return count


def _per_bin(values: ArrayLike | None, name: str, count: int, least: float) -> list[float] | None:
    if values is None:
        return None
    try:
        numbers = np.broadcast_to(np.asarray(values, float), count).tolist()
    except (TypeError, ValueError):
        raise ArgumentError(f"{name} must be one number, or one for each of the {count} bins") from None
    return [real_number(number, f"each {name}", least, 1e6) for number in numbers]


class Waveform(FrontEnd):
    """Gives the samples themselves, for wav2vec2 and similar models. A loader's batch then also has a `mask`.

    The other arguments are as for `stoker.audio.NemoLogMel`.

    Args:
        normalize: Whether each clip gets the mean 0 and the variance 1, as from Transformers'
            `Wav2Vec2FeatureExtractor`.
    """

    def __init__(
        self,
        normalize: bool = False,
        *,
        sample_rate: int = 16000,
        backend: str = "auto",
        threads: int | None = None,
        device: _cuda.Device = None,
    ) -> None:
        settings = Settings(checks.sample_rate(sample_rate), 1, 1, 1, 1, style="waveform", normalize=bool(normalize))
        super().__init__(settings, {"normalize": normalize, "sample_rate": sample_rate}, backend, threads, device)
