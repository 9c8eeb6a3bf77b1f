"""Batches for training and evaluating speech models."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NotRequired, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from stoker import _cuda, _native
from stoker._support.checks import StrPath, real_number, whole_number
from stoker._support.problems import Problem, summarise, warn_of_data
from stoker.audio import FrontEnd, _settings
from stoker.audio._backends import choose_backend, kernel, run_in_python
from stoker.errors import ArgumentError, ArgumentTypeError, StateError
from stoker.loader.choosing import Weights, checked_choosing
from stoker.loader.engine import Loader
from stoker.loader.epoch import Columns, LastStage, StartedEpoch
from stoker.loader.surroundings import Checked, Sounds, Surroundings, checked, unusable_entries
from stoker.sources import Manifest, Source, labels
from stoker.sources.manifest import Entry
from stoker.sources.request import ColumnRoles
from stoker.sources.scanning import Where, given_once, open_source


class SpeechBatch(TypedDict):
    """One batch of a `SpeechLoader`: a dict of NumPy arrays, for N clips."""

    #: The padded features: N, followed by the shape that the front end gives a clip.
    features: NDArray[np.float32]
    #: The number of frames of each clip, before padding.
    lengths: NDArray[np.int64]
    #: The class of each clip; or, where the clips have transcripts, indices into `loader.transcripts`.
    labels: NDArray[np.int64]
    #: The transcripts, unless the clips have classes.
    texts: NotRequired[list[str]]
    #: With a `Waveform`: N x samples, true on the clip and false on its padding.
    mask: NotRequired[NDArray[np.bool_]]
    #: The index of each clip in the whole list, including the clips that the duration limits left out.
    indices: NDArray[np.int64]
    #: False for padding and for the replacements of bad samples, which evaluation should skip.
    valid: NDArray[np.bool_]


class _Drawn(TypedDict):
    """What the engine gives in place of `features` and `lengths`, for another backend."""

    samples: list[NDArray[np.float32]]
    dither_seeds: NDArray[np.uint64]
    stretches: NDArray[np.float64]
    masks: list[NDArray[np.uint32]]
    warps: NDArray[np.int64]


#: The settings that a pickle of version 5 lacks, and whose names a user's subclass may have taken.
_LATER = ("batch_seconds", "channel", "noise", "reverb", "gain")
#: A loader compares so many of a list's durations with their files. Wrong ones mostly come from one wrong script.
_DURATIONS_CHECKED = 16
#: A batch that is so many times as long as its bound is owed to more than rounding, or Jasper's copies at other speeds.
_OVERLONG = 1.2


class SpeechLoader(Loader[SpeechBatch]):
    """Loads padded batches of speech features, such as Whisper's log-mel spectrograms.

    It decodes, resamples, augments and extracts features on native threads. Iterating over it gives a `SpeechBatch` for
    each step of one epoch.

    The other arguments are as for `stoker.DetectionLoader`.

    Args:
        data: A speech corpus or manifest, a table, archives or a pack, or the result of `stoker.scan`.
        file_list: The list of clips, in place of `data`. As in DALI, `file_root` and this may also be the first two
            arguments.
        batch_size: The number of clips in each of this rank's batches. Give either this or `batch_seconds`.
        batch_seconds: Makes batches of varying size, whose number of clips times their longest duration is at most
            this.
        features: A front end of `stoker.audio`. Clips are resampled to its rate, and its dither draws from the loader's
            seed.
        channel: The channel to take from each file, counted from 0. By default all channels are averaged.
        train: A preset for training, which shuffles. Every augmentation needs it.
        backend: The backend that computes the features. "auto" is that of `features`.
        seed: Decides the order of the clips and their augmentation. By default it is derived from the global seed.
        speed_perturbation: A dict of `min_rate`, `max_rate`, `discrete` and the probability `p`. A rate of r makes a
            clip r times as long.
        spec_augment: A dict of SpecAugment's settings: the counts `freq_masks` and `time_masks`; their widths
            `min_freq`, `max_freq`, `min_time` and `max_time`, which below 1 is a fraction of the clip; and `time_warp`,
            in frames.
        cutout_augment: A dict with the count of rectangles to mask, `masks`, and the same four widths.
        noise: Clips of background noise, in any form that `data` may have; or a dict of those as `data`, with `min_snr`
            and `max_snr` in decibels and the probability `p`.
        reverb: Impulse responses to convolve with; or a dict of those as `data`, with the probability `p`.
        gain: A dict of `min_db`, `max_db` and the probability `p`, for a random change of volume.
        min_duration: Clips that are shorter than this many seconds, before trimming and perturbation, are left out.
        max_duration: Clips that are longer than this many seconds are left out.
        bucket: Whether to batch clips of similar length together, so that less is padded. It goes with `batch_size`.
        file_root: The folder that the paths in the list are relative to. By default it is the list's own.
    """

    _FIXED = (
        *Loader._FIXED,
        *("file_root", "file_list", "manifest", "features", "backend", "min_duration", "max_duration", "bucket"),
        *("speed_perturbation", "spec_augment", "cutout_augment"),
        *_LATER,
    )
    _UNRESERVED = (*Loader._UNRESERVED, *_LATER)

    manifest: Manifest
    #: It is None with `batch_seconds`.
    batch_size: int | None  # type: ignore[assignment]
    features: FrontEnd
    backend: str
    speed_perturbation: Mapping[str, float] | None
    spec_augment: Mapping[str, float] | None
    cutout_augment: Mapping[str, float] | None
    min_duration: float | None
    max_duration: float | None
    bucket: bool
    _later: Mapping[str, Any] = dict.fromkeys(_LATER)
    _has_warned_of_bound = False

    def __init__(
        self,
        data: Where | Manifest | None = None,
        file_list: StrPath | None = None,
        *,
        batch_size: int | None = None,
        batch_seconds: float | None = None,
        features: FrontEnd,
        channel: int | None = None,
        train: bool = False,
        shuffle: bool | None = None,
        threads: int | None = None,
        backend: str = "auto",
        seed: int | None = None,
        speed_perturbation: Mapping[str, float] | None = None,
        spec_augment: Mapping[str, float] | None = None,
        cutout_augment: Mapping[str, float] | None = None,
        noise: Sounds | None = None,
        reverb: Sounds | None = None,
        gain: Mapping[str, float] | None = None,
        min_duration: float | None = None,
        max_duration: float | None = None,
        bucket: bool = False,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        prefetch: int | None = None,
        max_bad_samples: int | None = None,
        weights: Weights | None = None,
        samples_per_epoch: int | None = None,
        cache: StrPath | None = None,
        cache_size: int | None = None,
        columns: ColumnRoles | None = None,
        keep: Iterable[str] | None = None,
        storage_options: Mapping[str, object] | None = None,
        file_root: StrPath | None = None,
    ) -> None:
        if (batch_size is None) == (batch_seconds is None):
            raise ArgumentTypeError("give one of batch_size and batch_seconds")
        super().__init__(
            batch_size=1 if batch_size is None else batch_size,
            train=train,
            shuffle=shuffle,
            seed=seed,
            threads=threads,
            drop_last=drop_last,
            rank=rank,
            world_size=world_size,
            prefetch=prefetch,
            max_bad_samples=max_bad_samples,
            choosing=checked_choosing(weights, samples_per_epoch, cache, cache_size, keep),
        )
        if not isinstance(features, FrontEnd):
            found = f"the class {features.__name__}" if isinstance(features, type) else f"a {type(features).__name__}"
            raise ArgumentTypeError(
                f"features must be a front end of stoker.audio, such as WhisperLogMel() or LogMel(), not {found}"
            )
        self._keep(features=features, backend=choose_backend(features.backend if backend == "auto" else backend))
        features._check_backend(self.backend)
        augmentation = _settings.augmentation(speed_perturbation, spec_augment, cutout_augment)
        if (any(augmentation) or any(effect is not None for effect in (noise, reverb, gain))) and not train:
            raise ArgumentError(
                "speed_perturbation, spec_augment, cutout_augment, noise, reverb and gain are for training; "
                "pass train=True, or leave them out"
            )
        if features._settings.style == "waveform" and (augmentation.masks or augmentation.time_warp):
            raise ArgumentError("spec_augment and cutout_augment act on spectrograms, which a Waveform does not make")
        if self.backend == "dali" and augmentation.time_warp:
            raise ArgumentError("the backend dali has no time_warp")
        if batch_seconds is not None:
            self._keep(batch_size=None)
        self._later = {
            "batch_seconds": None if batch_seconds is None else real_number(batch_seconds, "batch_seconds", 0.1, 1e9),
            "channel": None if channel is None else whole_number(channel, "channel", 0, 1023),
            **{name: checked(given, name) for name, given in {"noise": noise, "reverb": reverb, "gain": gain}.items()},
        }
        least = None if min_duration is None else real_number(min_duration, "min_duration", 0)
        self._keep(
            speed_perturbation=speed_perturbation and dict(speed_perturbation),
            spec_augment=spec_augment and dict(spec_augment),
            cutout_augment=cutout_augment and dict(cutout_augment),
            min_duration=least,
            max_duration=None
            if max_duration is None
            else real_number(max_duration, "max_duration", least or 0, math.inf),
            bucket=bool(bucket),
            manifest=self._open(data, file_list, file_root, columns, storage_options),
        )
        if channel is not None and _has_cut_clips(self.manifest):
            raise ArgumentError(
                f"{self.file_list}: the pack has averaged the channels of the segments that it cut, so channel= cannot "
                "pick one; read the data that it was made from"
            )
        self._set_up()
        self._warn_of_surprises()

    def _warn_of_surprises(self) -> None:
        if too_long := self._too_long():
            warn_of_data("\n".join(summarise(too_long[:3], len(too_long))))
        bounded = self.manifest._ended_by_duration()
        checked_entries = bounded[:: max(-(-len(bounded) // _DURATIONS_CHECKED), 1)]
        if cut := self.manifest._cut_short(checked_entries, self.threads):
            warn_of_data(
                f"{cut[0]}. That holds for {len(cut)} of the {len(checked_entries)} entries that were checked; "
                "`stoker scan` checks all"
            )
        for axis in ("freq", "time"):
            if self.spec_augment and f"max_{axis}" in self.spec_augment and f"{axis}_masks" not in self.spec_augment:
                warn_of_data(f"spec_augment's max_{axis} masks nothing without a count in {axis}_masks")

    def _open(
        self,
        first: object,
        file_list: StrPath | None,
        file_root: StrPath | None,
        columns: ColumnRoles | None,
        storage_options: Mapping[str, object] | None,
    ) -> Manifest:
        """The `first` argument is the root if a list follows it, and else the data."""
        if file_list is not None and file_root is None:
            first, file_root = None, cast(StrPath | None, first)
        data = given_once(first, file_list, "file_list")
        return open_source(
            data,
            Manifest,
            root=file_root,
            columns=columns,
            keep=self._choosing.keep,
            storage_options=storage_options,
            threads=self.threads,
        )

    def _source(self) -> Source:
        return self.manifest

    @cached_property
    def data(self) -> Manifest:
        """The scan that the loader reads."""
        return self.manifest

    @cached_property
    def batch_seconds(self) -> float | None:
        return cast(float | None, self._later["batch_seconds"])

    @cached_property
    def channel(self) -> int | None:
        return cast(int | None, self._later["channel"])

    @cached_property
    def noise(self) -> Checked | None:
        return cast(Checked | None, self._later["noise"])

    @cached_property
    def reverb(self) -> Checked | None:
        return cast(Checked | None, self._later["reverb"])

    @cached_property
    def gain(self) -> Checked | None:
        return cast(Checked | None, self._later["gain"])

    @property
    def file_list(self) -> str:
        return self.manifest.file_list

    @property
    def file_root(self) -> str:
        return self.manifest.file_root

    @property
    def transcripts(self) -> list[str]:
        """The transcript that each label stands for. It is empty if the clips have classes, as in a DALI list."""
        return self.manifest.transcripts

    @property
    def problems(self) -> list[Problem]:
        """The entries that cannot be used, and the clips of noise that cannot, as far as they have been found."""
        sounds = [problem for name in ("reverb", "noise") for problem in unusable_entries(self._later[name])]
        return self.manifest.problems + self._too_long() + self._failed() + sounds + self._surroundings.problems()

    def _failed(self) -> list[Problem]:
        """The bad samples, with the places of their entries. A clip of unstated length is found too long only so."""
        return [
            Problem(self.manifest.list_of(index), entry.line, f"{file}: {cause}", "error")
            for index, file, message in self.bad_samples
            if (entry := self.manifest[index])
            for cause in [message.removeprefix(f"line {entry.line} of its list: ")]
        ]

    def _too_long(self) -> list[Problem]:
        is_whispers = self._longest() == self.features._settings.most_seconds
        limit = "the 30 s that Whisper's features hold" if is_whispers else f"batch_seconds={self._longest():g}"
        cause = f"more than {limit}, and is left out; split it, or pass max_duration"
        return [
            Problem(
                self.manifest.list_of(index), entry.line, f"{entry.path}: it lasts {seconds:.2f} s, {cause}", "error"
            )
            for index, seconds in self._task.too_long()
            if (entry := self.manifest[index])
        ]

    def _longest(self) -> float:
        return min(self.features._settings.most_seconds, self._later["batch_seconds"] or math.inf)

    def _augmentation(self) -> _settings.Augmentation:
        return _settings.augmentation(self.speed_perturbation, self.spec_augment, self.cutout_augment)

    def _build(self) -> _native.Engine:
        self._surroundings = Surroundings.of(*(self._later[name] for name in Surroundings._fields))
        self._task = self._select(keeps_untranscribed=False)
        return self._engine_of(self._task)

    def _engine_of(self, task: _native.SpeechTask) -> _native.Engine:
        """The bound of a batch leaves room for its clips to be slowed."""
        seconds, speed = self._later["batch_seconds"], self._augmentation().speed
        milliseconds = seconds and int(1000 * seconds / max(speed.max_rate if speed else 1, 1))
        return task.engine(self, self.bucket, milliseconds)

    def _select(self, keeps_untranscribed: bool) -> _native.SpeechTask:
        limits = self.min_duration or 0.0, math.inf if self.max_duration is None else self.max_duration
        needs_durations = self.bucket or self.batch_size is None or limits != (0, math.inf)
        try:
            return _native.SpeechTask(
                self.manifest._entries,
                limits if needs_durations else None,
                self._longest(),
                self._later["channel"],
                keeps_untranscribed,
                self.threads,
            )
        except ArgumentError as refusal:
            # No clip is within the limits, as when a table counts in milliseconds.
            stated = self.manifest._columns.numbers("durations", np.float64)
            if np.isnan(stated).all():
                raise
            span = f"{np.nanmin(stated):g} to {np.nanmax(stated):g}"
            raise ArgumentError(f"{refusal}; the durations that {self.file_list} states are {span} seconds") from None

    def _restore(self, state: str) -> None:
        try:
            super()._restore(state)
        except StateError as refusal:
            if not self.manifest.problems:
                raise
            # A state of 0.1.0 counts the entries without a transcript. As bad samples they keep the others in place.
            task = self._select(keeps_untranscribed=True)
            engine = self._engine_of(task)
            try:
                engine.restore(state)
            except StateError:
                raise refusal from None
            self._task, self._engine = task, engine

    def _start(self) -> StartedEpoch:
        settings, is_native = self.features._settings, self.backend == "rust"
        augmentation = json.dumps(self._augmentation()._asdict())
        padding = (settings.least_columns, settings.pad_align) if is_native else None
        batches = self._task.start(
            self._engine, kernel(settings), augmentation, self._surroundings, padding, self.backend == "cuda"
        )
        return StartedEpoch(batches, None if is_native else LastStage("features", self._add_features), self._arrange)

    def _arrange(self, columns: Columns) -> dict[str, object]:
        batch, added = cast(SpeechBatch, columns), dict[str, object]()
        if self.features._settings.style == "waveform":
            added["mask"] = self._mask(batch["lengths"], batch["features"].shape[1])
        if not labels.has_classes(self.manifest._scanned):
            added["texts"] = self.manifest._columns.texts("transcripts", batch["indices"].tolist())
        if self._later["batch_seconds"]:
            self._check_bound(batch)
        return {**columns, **added}

    def _check_bound(self, batch: SpeechBatch) -> None:
        """Batches are planned by the durations that the list states."""
        settings, lengths, bound = self.features._settings, batch["lengths"].tolist(), self._later["batch_seconds"]
        # Centred frames are one more than the clip has hops.
        longest = (max(lengths) - 1) * settings.hop * settings.frame_splicing / settings.sample_rate
        if len(lengths) * longest > _OVERLONG * bound and not self._has_warned_of_bound:
            self._has_warned_of_bound = True
            index = batch["indices"].tolist()[lengths.index(max(lengths))]
            entry = cast(Entry, self.manifest[index])
            message = (
                f"{entry.path}: it lasts {longest:.2f} s, and not {entry.duration or 0:.2f}, so its batch holds "
                f"{len(lengths) * longest:.0f} s in spite of batch_seconds={bound:g}; "
                "`stoker scan` lists all wrong durations"
            )
            warn_of_data(str(Problem(self.manifest.list_of(index), entry.line, message, "warning")))

    def _mask(self, lengths: NDArray[np.int64], width: int) -> object:
        """It lies where the features do."""
        mask = np.zeros((len(lengths), width), bool)
        for row, length in zip(mask, lengths.tolist(), strict=True):
            row[:length] = True
        if (device := self.features._device()) is None:
            return mask
        with _cuda.on(device):
            return _cuda.upload(mask)

    def _add_features(self, batch: Columns) -> Columns:
        """Turns the clips and what the engine drew for them into features, by a backend that runs in Python."""
        drawn = cast(_Drawn, batch)
        jobs = [
            _settings.Job(samples, int(seed), float(stretch), masks.tolist(), warp.tolist())
            for samples, seed, stretch, masks, warp in zip(
                drawn["samples"], drawn["dither_seeds"], drawn["stretches"], drawn["masks"], drawn["warps"], strict=True
            )
        ]
        features, lengths = run_in_python(self.backend, self.features._settings, jobs, self.features._device())
        others = {key: column for key, column in batch.items() if key not in _Drawn.__annotations__}
        return {"features": features, "lengths": lengths, **others}


def _has_cut_clips(manifest: Manifest) -> bool:
    """Whether a pack holds some clip as a part of the file that it came from."""
    if manifest._selection is not None:
        return any(_has_cut_clips(cast(Manifest, part)) for part in manifest._selection.parts)
    if not (scanned := manifest._scanned).has_column("cut_durations"):
        return False
    # A duration without an offset cuts only a file that is longer, and the clip then lasts just so long.
    is_cut = scanned.column("cut_durations") == scanned.column("segment_durations")
    return bool((is_cut | (scanned.column("offsets") > 0)).any())
