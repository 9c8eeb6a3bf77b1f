"""What every backend is told: the settings of the features, the draws for a clip, and the augmentations."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stoker._support import checks
from stoker._support.checks import real_number, whole_number
from stoker.audio._samples import Samples
from stoker.errors import ArgumentError, ArgumentTypeError

_MAX_SIZE = 2**16
_MAX_EXTENT = 2**31 - 1

#: The least and the most, both included.
Limits = tuple[int, int]


class Settings(NamedTuple):
    """Sizes are in samples."""

    sample_rate: int
    window: int
    hop: int
    n_fft: int
    n_filt: int
    preemph: float
    dither: float
    silence_threshold: float | None
    frame_splicing: int
    #: A batch has at least this many columns, and a multiple of `pad_align`.
    least_columns: int
    pad_align: int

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
    silence_threshold: float | None,
    pad_align: int,
    frame_splicing: int,
    pad_to_duration: float | None,
) -> Settings:
    sample_rate = checks.sample_rate(sample_rate)
    window, hop = _length(window_size, "window_size", sample_rate), _length(window_stride, "window_stride", sample_rate)
    if (n_fft := whole_number(n_fft, "n_fft", 2, _MAX_SIZE)) < window:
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
        whole_number(n_filt, "n_filt", 1, 4096),
        0.0 if preemph is None else real_number(preemph, "preemph", -1, 1),
        real_number(dither, "dither", 0, 2**15),
        None if silence_threshold is None else real_number(silence_threshold, "silence_threshold", -1000, 0),
        splicing,
        padded // hop // splicing + 1,
        # Jasper's configs say 0 for none.
        whole_number(pad_align, "pad_align", 0, _MAX_SIZE) or 1,
    )


def _length(seconds: float, name: str, sample_rate: int) -> int:
    samples = int(real_number(seconds, name, 0, 1e9) * sample_rate)
    if not 1 <= samples <= _MAX_SIZE:
        raise ArgumentError(f"{name} is in seconds, and must give 1 to {_MAX_SIZE} samples; {seconds} gives {samples}")
    return samples


class Job(NamedTuple):
    """A clip, with what was drawn for it."""

    samples: Samples
    dither_seed: int = 0
    #: How many times as long it becomes.
    stretch: float = 1.0
    #: Each is (start, extent) for rows and for frames. A start counts 2^32nds of the clip's own rows or frames.
    masks: Sequence[Sequence[Sequence[int]]] = ()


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


class Augmentation(NamedTuple):
    speed: Speed | None
    masks: list[Masks]


def augmentation(speed_perturbation: object, spec_augment: object, cutout_augment: object) -> Augmentation:
    """Checks Jasper's three dicts."""
    return Augmentation(speed(speed_perturbation), masks(spec_augment, cutout_augment))


def speed(options: object) -> Speed | None:
    """From Jasper's `speed_perturbation`."""
    if options is None:
        return None
    given = _known(options, "speed_perturbation", "min_rate max_rate discrete p")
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
        given = {} if options is None else _known(options, name, " ".join([*kinds, extents]))
        for key, axes in kinds.items():
            if number := whole_number(given.get(key, 0), f"{name}'s {key}", 0, 10_000):
                found.append(
                    Masks(number, *(_limits(given, name, axis) if axis in axes else None for axis in ("freq", "time")))
                )
    return found


def _limits(given: Mapping[str, object], name: str, axis: str) -> Limits:
    least = whole_number(given.get(f"min_{axis}", 0), f"{name}'s min_{axis}", 0, _MAX_EXTENT)
    return least, whole_number(given.get(f"max_{axis}"), f"{name}'s max_{axis}", least, _MAX_EXTENT)


def _known(options: object, name: str, keys: str) -> Mapping[str, object]:
    if not isinstance(options, Mapping):
        raise ArgumentTypeError(f"{name} must be a dict or None, not {options!r}")
    for key in options.keys() - keys.split():
        raise ArgumentError(f"{name} has no setting {key!r}; it takes {keys.replace(' ', ', ')}")
    return options
