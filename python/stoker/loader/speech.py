"""Batches for training and evaluating speech models."""

import json
import math
from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker._support.checks import StrPath, real_number
from stoker._support.problems import Problem
from stoker.audio import LogMel, Manifest, _settings
from stoker.audio._log_mel import choose_backend, kernel, run_in_python
from stoker.errors import ArgumentError, ArgumentTypeError, StateError
from stoker.loader.engine import Loader, _NativeEpoch
from stoker.loader.options import Options
from stoker.loader.python_stage import PythonStage, StagedEpoch


class SpeechBatch(TypedDict):
    #: N x rows x frames, padded with zeros.
    features: NDArray[np.float32]
    #: Each clip's own frames.
    lengths: NDArray[np.int64]
    #: A DALI list's labels; for JSON, the places in `transcripts`.
    labels: NDArray[np.int64]
    #: The places in the file list, whatever the duration limits left out.
    indices: NDArray[np.int64]
    #: False for padding and for stand-ins of bad samples; evaluation should skip those.
    valid: NDArray[np.bool_]


class SpeechLoader(Loader[SpeechBatch]):
    """Decodes the clips of `file_list`, and gives their features in padded batches.

    Args:
        file_root: Where relative paths start; None is the list's own folder.
        file_list: DALI's `path label` lines, Jasper's JSON or NeMo's JSON lines.
        features: A `stoker.audio.LogMel`. Clips are resampled to its rate, and it draws from the loader's seed.
        train: Whether to shuffle. The three augmentations need it.
        backend: Who makes the features; "auto" is that of `features`.
        speed_perturbation: `min_rate`, `max_rate`, `discrete` and `p`. Rate r makes a clip r times as long.
        spec_augment: `freq_masks` and `time_masks`, with `min_freq`, `max_freq`, `min_time` and `max_time`.
        cutout_augment: `masks`, with the same four limits.
        min_duration, max_duration: In seconds, both included, before trimming and perturbation.
        bucket: Whether a step holds clips of like length.
        seed, threads, drop_last, rank, world_size, prefetch, max_bad_samples: As for `DetectionLoader`.
    """

    _FIXED = (
        *Loader._FIXED,
        *[
            "file_root",
            "file_list",
            "train",
            "speed_perturbation",
            "spec_augment",
            "cutout_augment",
            "min_duration",
            "max_duration",
            "bucket",
        ],
    )

    def __init__(
        self,
        file_root: StrPath | None,
        file_list: StrPath,
        *,
        batch_size: int,
        features: LogMel,
        train: bool = False,
        threads: int | None = None,
        backend: str = "auto",
        seed: int | None = None,
        speed_perturbation: Mapping[str, Any] | None = None,
        spec_augment: Mapping[str, Any] | None = None,
        cutout_augment: Mapping[str, Any] | None = None,
        min_duration: float | None = None,
        max_duration: float | None = None,
        bucket: bool = False,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        prefetch: int | None = None,
        max_bad_samples: int | None = None,
    ) -> None:
        if not isinstance(features, LogMel):
            raise ArgumentTypeError(f"features must be a stoker.audio.LogMel, not {features!r}")
        self._features, self._backend = features, choose_backend(features.backend if backend == "auto" else backend)
        features._check_backend(self._backend)
        speed, masks = _settings.speed(speed_perturbation), _settings.masks(spec_augment, cutout_augment)
        if (speed or masks) and not train:
            raise ArgumentError(
                "speed_perturbation, spec_augment and cutout_augment are for training; "
                "pass train=True, or leave them out"
            )
        self._augmentation = json.dumps({"speed": speed, "masks": masks})
        least = 0.0 if min_duration is None else real_number(min_duration, "min_duration", 0)
        most = math.inf if max_duration is None else real_number(max_duration, "max_duration", least, math.inf)
        self._bucket = bool(bucket)
        self._limits = (least, most) if bucket or (least, most) != (0, math.inf) else None
        options = Options(
            batch_size, train, seed, threads, drop_last, rank, world_size, prefetch, max_bad_samples
        ).checked()
        self._manifest = Manifest(file_list, file_root)
        self._set_up(options)

    @property
    def features(self) -> LogMel:
        return self._features

    @property
    def backend(self) -> str:
        return self._backend

    @property
    def manifest(self) -> Manifest:
        return self._manifest

    @property
    def transcripts(self) -> list[str]:
        """By label. A DALI list has none."""
        return self._manifest.transcripts

    @property
    def problems(self) -> list[Problem]:
        """The entries of the list that could not be read."""
        return self._manifest.problems

    def _build(self) -> None:
        self._use(*self._task_and_engine(keeps_untranscribed=False))

    def _task_and_engine(self, keeps_untranscribed: bool) -> tuple[_native.SpeechTask, _native.Engine]:
        threads = checks.threads(self._options.threads)
        task = _native.SpeechTask(self._manifest._entries, self._limits, keeps_untranscribed, threads)
        return task, task.engine(self._options, self._bucket)

    def _use(self, task: _native.SpeechTask, engine: _native.Engine) -> None:
        self._task, self._engine, self._stage = task, engine, PythonStage("features", engine)

    def _restore(self, state: str) -> None:
        try:
            super()._restore(state)
        except StateError as refusal:
            if not self.problems:
                raise
            # A state of 0.1.0 counts the entries without a transcript. As bad samples they keep the others in place.
            task, engine = self._task_and_engine(keeps_untranscribed=True)
            try:
                engine.restore(state)
            except StateError:
                raise refusal from None
            self._use(task, engine)

    def _start(self) -> _NativeEpoch[SpeechBatch]:
        own = self._features._settings
        padding = (own.least_columns, own.pad_align) if self._backend == "rust" else None
        epoch = self._task.start(self._engine, kernel(own), self._augmentation, padding, self._backend == "cuda")
        return epoch if padding else StagedEpoch(self._stage, epoch, self._add_features)

    def _add_features(self, batch: dict[str, Any]) -> dict[str, Any]:
        jobs = [_settings.Job(*job) for job in batch["jobs"]]
        features, lengths = run_in_python(self._backend, self._features._settings, jobs, self._features._device())
        return {"features": features, "lengths": lengths} | {key: batch[key] for key in batch if key != "jobs"}
