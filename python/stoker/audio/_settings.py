"""What every backend is told: the settings of the features, the draws for a clip, and the augmentations."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Literal, NamedTuple

from stoker._support import checks
from stoker._support.checks import real_number, whole_number
from stoker.audio._samples import Samples
from stoker.errors import ArgumentError, ArgumentTypeError

MAX_SIZE, MAX_FILTERS = 2**16, 4096
_MAX_EXTENT = 2**31 - 1
_SPEC_AUGMENT = "freq_masks time_masks min_freq max_freq min_time max_time"

#: The least and the most, both included.
Limits = tuple[int, int]


class Kaldi(NamedTuple):
    snip_edges: bool
    remove_dc_offset: bool
    #: The lowest and the highest frequency of the filters.
    band: tuple[float, float]
    scale: float
    #: For each bin its global mean and deviation, or none.
    moments: tuple[tuple[float, float], ...]


class Settings(NamedTuple):
    """Sizes are in samples. `rust/audio/src/settings.rs` says what each style and taper means."""

    sample_rate: int
    window: int
    hop: int
    n_fft: int
    n_filt: int
    preemph: float = 0.0
    dither: float = 0.0
    silence_threshold: float | None = None
    frame_splicing: int = 1
    #: A batch has at least this many columns, and a multiple of `pad_align`.
    least_columns: int = 1
    pad_align: int = 1
    style: Literal["jasper", "whisper", "nemo", "kaldi", "waveform"] = "jasper"
    normalize: bool = True
    taper: str = "dali"
    kaldi: Kaldi | None = None

    @property
    def most_seconds(self) -> float:
        return self.least_columns * self.hop / self.sample_rate if self.style == "whisper" else math.inf

    def shape(self, clips: int, columns: int) -> tuple[int, ...]:
        rows = self.n_filt * self.frame_splicing
        return {"waveform": (clips, columns), "kaldi": (clips, columns, rows)}.get(self.style, (clips, rows, columns))

    def columns(self, longest: int) -> int:
        """Of a batch whose longest clip has so many."""
        return -(-max(longest, self.least_columns) // self.pad_align) * self.pad_align


def checked_settings(
    *,
    sample_rate: int,
    window_size: float,
    window_stride: float,
    n_fft: int,
    n_filt: int,
    preemph: float | None,
    dither: float,
    silence_threshold: float | None = None,
    pad_align: int = 1,
    frame_splicing: int = 1,
    pad_to_duration: float | None = None,
) -> Settings:
    sample_rate = checks.sample_rate(sample_rate)
    window, hop = _length(window_size, "window_size", sample_rate), _length(window_stride, "window_stride", sample_rate)
    if (n_fft := whole_number(n_fft, "n_fft", 2, MAX_SIZE)) < window:
        raise ArgumentError(f"n_fft must hold the window's {window} samples, and cannot be {n_fft}")
    splicing = whole_number(frame_splicing, "frame_splicing", 1, 1024)
    padded = (
        0 if pad_to_duration is None else int(real_number(pad_to_duration, "pad_to_duration", 0, 1e6) * sample_rate)
    )
    return Settings(
        sample_rate,
        window,
        hop,
        n_fft,
        whole_number(n_filt, "n_filt", 1, MAX_FILTERS),
        0.0 if preemph is None else real_number(preemph, "preemph", -1, 1),
        real_number(dither, "dither", 0, 2**15),
        None if silence_threshold is None else real_number(silence_threshold, "silence_threshold", -1000, 0),
        splicing,
        padded // hop // splicing + 1,
        # Jasper's configs say 0 for none.
        whole_number(pad_align, "pad_align", 0, MAX_SIZE) or 1,
    )


def _length(seconds: float, name: str, sample_rate: int) -> int:
    samples = int(real_number(seconds, name, 0, 1e9) * sample_rate)
    if not 1 <= samples <= MAX_SIZE:
        raise ArgumentError(f"{name} is in seconds, and must give 1 to {MAX_SIZE} samples; {seconds} gives {samples}")
    return samples


class Job(NamedTuple):
    """A clip, with what was drawn for it."""

    samples: Samples
    dither_seed: int = 0
    #: How many times as long it becomes.
    stretch: float = 1.0
    #: Each is (start, extent) for rows and for frames. A start counts 2^32nds of the clip's own rows or frames.
    masks: Sequence[Sequence[Sequence[int]]] = ()
    #: A frame, and the place that a time warp moves it to; or zeros.
    warp: Sequence[int] = (0, 0)

    def stretched_count(self, settings: Settings) -> int:
        return math.ceil(len(self.samples) * (settings.sample_rate * self.stretch) / settings.sample_rate)


class Speed(NamedTuple):
    min_rate: float
    max_rate: float
    discrete: bool
    p: float


class Masks(NamedTuple):
    """`number` masks, whose extents lie within these limits. One without limits covers that axis."""

    number: int
    rows: Limits | None
    frames: Limits | None
    #: Takes the place of the most frames, as a share of the clip's.
    share: float | None = None


class Augmentation(NamedTuple):
    speed: Speed | None
    masks: list[Masks]
    time_warp: int


def augmentation(speed_perturbation: object, spec_augment: object, cutout_augment: object) -> Augmentation:
    """Checks Jasper's three dicts, and a loader's additions to `spec_augment`: a share as `max_time`, and a warp."""
    given = dict({} if spec_augment is None else known(spec_augment, "spec_augment", f"{_SPEC_AUGMENT} time_warp"))
    warp, share = whole_number(given.pop("time_warp", 0), "spec_augment's time_warp", 0, _MAX_EXTENT), None
    if isinstance(most := given.get("max_time"), Real) and 0 < float(most) < 1:
        share, given["max_time"] = float(most), _MAX_EXTENT
    kinds = [kind._replace(share=share) if kind.rows is None else kind for kind in masks(given, cutout_augment)]
    return Augmentation(speed(speed_perturbation), kinds, warp)


def speed(options: object) -> Speed | None:
    """From Jasper's `speed_perturbation`."""
    if options is None:
        return None
    given = known(options, "speed_perturbation", "min_rate max_rate discrete p")
    least = real_number(given.get("min_rate"), "speed_perturbation's min_rate", 0.01, 100)
    most = real_number(given.get("max_rate"), "speed_perturbation's max_rate", least, 100)
    return Speed(
        least, most, bool(given.get("discrete")), real_number(given.get("p", 1), "speed_perturbation's p", 0, 1)
    )


def masks(spec_augment: object, cutout_augment: object) -> list[Masks]:
    """From Jasper's dicts."""
    extents, found = "min_freq max_freq min_time max_time", []
    for name, options, kinds in (
        ("spec_augment", spec_augment, {"freq_masks": ["freq"], "time_masks": ["time"]}),
        ("cutout_augment", cutout_augment, {"masks": ["freq", "time"]}),
    ):
        given = {} if options is None else known(options, name, " ".join([*kinds, extents]))
        for key, axes in kinds.items():
            if number := whole_number(given.get(key, 0), f"{name}'s {key}", 0, 10_000):
                rows, frames = (_limits(given, name, axis) if axis in axes else None for axis in ("freq", "time"))
                found.append(Masks(number, rows, frames))
    return found


def _limits(given: Mapping[str, object], name: str, axis: str) -> Limits:
    least = whole_number(given.get(f"min_{axis}", 0), f"{name}'s min_{axis}", 0, _MAX_EXTENT)
    return least, whole_number(given.get(f"max_{axis}"), f"{name}'s max_{axis}", least, _MAX_EXTENT)


def known(options: object, name: str, keys: str) -> Mapping[str, object]:
    if not isinstance(options, Mapping):
        raise ArgumentTypeError(f"{name} must be a dict or None, not {options!r}")
    for key in options.keys() - keys.split():
        raise ArgumentError(f"{name} has no setting {key!r}; it takes {keys.replace(' ', ', ')}")
    return options
