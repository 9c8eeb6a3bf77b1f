"""Batches for training and evaluating speech models."""

import json
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support.checks import StrPath, real_number
from stoker._support.problems import Problem
from stoker.audio import LogMel, _settings
from stoker.audio.log_mel import choose_backend, kernel, run_in_python
from stoker.errors import ArgumentError, ArgumentTypeError, StateError
from stoker.loader.choosing import Weights, checked_choosing
from stoker.loader.engine import Loader
from stoker.loader.epoch import Columns, LastStage, StartedEpoch
from stoker.sources import Manifest, Source
from stoker.sources.request import ColumnRoles
from stoker.sources.scanning import Where, given_once, open_source


class SpeechBatch(TypedDict):
    #: N x rows x frames, padded with zeros.
    features: NDArray[np.float32]
    #: The number of frames of each clip, before padding.
    lengths: NDArray[np.int64]
    #: A DALI list's labels; for JSON, the places in `transcripts`.
    labels: NDArray[np.int64]
    #: The places in the file list, whatever the duration limits left out.
    indices: NDArray[np.int64]
    #: False for padding and for stand-ins of bad samples; evaluation should skip those.
    valid: NDArray[np.bool_]


class _Drawn(TypedDict):
    """What the engine gives in place of `features` and `lengths`, for another backend."""

    samples: list[NDArray[np.float32]]
    dither_seeds: NDArray[np.uint64]
    stretches: NDArray[np.float64]
    masks: list[NDArray[np.uint32]]


class SpeechLoader(Loader[SpeechBatch]):
    """Decodes speech clips, and gives their features in padded batches.

    Args:
        data: DALI's `path label` lines, Jasper's JSON, NeMo's JSON lines, a pack, a table or archives of clips, or what
            `stoker.scan` gave for one.
        file_root, file_list: In place of `data`, as DALI takes them, by name or as the first two arguments: where
            relative paths start, which by default is the list's own folder, and the list.
        features: A `stoker.audio.LogMel`. Clips are resampled to its rate, and it draws from the loader's seed.
        train: A preset for training, which shuffles. The three augmentations need it.
        shuffle: Whether each epoch has a new order. By default as `train`.
        backend: Who makes the features; "auto" is that of `features`.
        speed_perturbation: `min_rate`, `max_rate`, `discrete` and `p`. Rate r makes a clip r times as long.
        spec_augment: `freq_masks` and `time_masks`, with `min_freq`, `max_freq`, `min_time` and `max_time`.
        cutout_augment: `masks`, with the same four limits.
        min_duration, max_duration: In seconds, both included, before trimming and perturbation.
        bucket: Whether a step holds clips of like length.
        The others: As for `DetectionLoader`.
    """

    _FIXED = (
        *Loader._FIXED,
        *("file_root", "file_list", "manifest", "features", "backend", "min_duration", "max_duration", "bucket"),
        *("speed_perturbation", "spec_augment", "cutout_augment"),
    )

    manifest: Manifest
    features: LogMel
    backend: str
    speed_perturbation: Mapping[str, float] | None
    spec_augment: Mapping[str, float] | None
    cutout_augment: Mapping[str, float] | None
    min_duration: float | None
    max_duration: float | None
    bucket: bool

    def __init__(
        self,
        data: Where | Manifest | None = None,
        file_list: StrPath | None = None,
        *,
        batch_size: int,
        features: LogMel,
        train: bool = False,
        shuffle: bool | None = None,
        threads: int | None = None,
        backend: str = "auto",
        seed: int | None = None,
        speed_perturbation: Mapping[str, float] | None = None,
        spec_augment: Mapping[str, float] | None = None,
        cutout_augment: Mapping[str, float] | None = None,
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
        super().__init__(
            batch_size=batch_size,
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
        if not isinstance(features, LogMel):
            raise ArgumentTypeError(f"features must be a stoker.audio.LogMel, not {features!r}")
        self._keep(features=features, backend=choose_backend(features.backend if backend == "auto" else backend))
        features._check_backend(self.backend)
        if any(_settings.augmentation(speed_perturbation, spec_augment, cutout_augment)) and not train:
            raise ArgumentError(
                "speed_perturbation, spec_augment and cutout_augment are for training; "
                "pass train=True, or leave them out"
            )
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
        self._set_up()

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

    @property
    def file_list(self) -> str:
        return self.manifest.file_list

    @property
    def file_root(self) -> str:
        return self.manifest.file_root

    @property
    def transcripts(self) -> list[str]:
        """By label. A DALI list has none."""
        return self.manifest.transcripts

    @property
    def problems(self) -> list[Problem]:
        """The entries of the list that could not be read."""
        return self.manifest.problems

    def _build(self) -> _native.Engine:
        self._task = self._select(keeps_untranscribed=False)
        return self._task.engine(self, self.bucket)

    def _select(self, keeps_untranscribed: bool) -> _native.SpeechTask:
        limits = self.min_duration or 0.0, math.inf if self.max_duration is None else self.max_duration
        needs_durations = self.bucket or limits != (0, math.inf)
        return _native.SpeechTask(
            self.manifest._entries, limits if needs_durations else None, keeps_untranscribed, self.threads
        )

    def _restore(self, state: str) -> None:
        try:
            super()._restore(state)
        except StateError as refusal:
            if not self.problems:
                raise
            # A state of 0.1.0 counts the entries without a transcript. As bad samples they keep the others in place.
            task = self._select(keeps_untranscribed=True)
            engine = task.engine(self, self.bucket)
            try:
                engine.restore(state)
            except StateError:
                raise refusal from None
            self._task, self._engine = task, engine

    def _start(self) -> StartedEpoch:
        settings, is_native = self.features._settings, self.backend == "rust"
        augmentation = _settings.augmentation(self.speed_perturbation, self.spec_augment, self.cutout_augment)
        padding = (settings.least_columns, settings.pad_align) if is_native else None
        batches = self._task.start(
            self._engine, kernel(settings), json.dumps(augmentation._asdict()), padding, self.backend == "cuda"
        )
        return StartedEpoch(batches, None if is_native else LastStage("features", self._add_features))

    def _add_features(self, batch: Columns) -> Columns:
        """Turns the clips and what the engine drew for them into features, by a backend that runs in Python."""
        drawn = cast(_Drawn, batch)
        jobs = [
            _settings.Job(samples, int(seed), float(stretch), masks.tolist())
            for samples, seed, stretch, masks in zip(
                drawn["samples"], drawn["dither_seeds"], drawn["stretches"], drawn["masks"], strict=True
            )
        ]
        features, lengths = run_in_python(self.backend, self.features._settings, jobs, self.features._device())
        others = {key: column for key, column in batch.items() if key not in _Drawn.__annotations__}
        return {"features": features, "lengths": lengths, **others}
