"""The backend "dali": DALI's operators on the CPU, with the draws that every backend is given."""

import os
import threading
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker.audio import _graph
from stoker.audio._graph import fn
from stoker.audio._settings import Job, Settings

_BATCH_SIZE = 32

#: A pipeline serves one caller at a time, on all of this process's cores.
_turn = threading.Lock()


def log_mels(settings: Settings, jobs: Sequence[Job]) -> list[NDArray[np.float32]]:
    settings = settings._replace(least_columns=1, pad_align=1)
    found: dict[int, NDArray[np.float32]] = {}
    # Resampling by 1 is not exact, so clips that keep their speed take a graph without it.
    for stretched in (False, True):
        places = [place for place, job in enumerate(jobs) if (job.stretch != 1) == stretched]
        for first in range(0, len(places), _BATCH_SIZE):
            batch = places[first : first + _BATCH_SIZE]
            found.update(zip(batch, _run(settings, [jobs[place] for place in batch], stretched), strict=True))
    return [found[place] for place in range(len(jobs))]


def _run(settings: Settings, jobs: list[Job], stretched: bool) -> list[NDArray[np.float32]]:
    masked = any(len(job.masks) for job in jobs)
    inputs = [_inputs(settings, job, masked) for job in jobs]
    with _turn:
        try:
            pipeline = _pipeline(settings, stretched, masked, checks.threads(None))
            (features,) = pipeline.run(**{name: [each[name] for each in inputs] for name in inputs[0]})
            return [np.array(clip) for clip in features]
        except BaseException:
            # A failed pipeline stays broken, and an interrupted one would give these clips to the next caller.
            _pipeline.cache_clear()
            raise


def _inputs(settings: Settings, job: Job, masked: bool) -> dict[str, NDArray[np.generic]]:
    inputs: dict[str, NDArray[np.generic]] = {"samples": job.samples}
    count = len(job.samples)
    if job.stretch != 1:
        count = job.stretched_count(settings)
        # DALI's rates are float32, in which two whole numbers state the ratio far better than one fraction does.
        ratio = Fraction(job.stretch).limit_denominator(int(2**24 / max(job.stretch, 1)))
        inputs = {
            # One more zero changes no sample, and leaves enough to cut to `count` however DALI rounds.
            "samples": np.pad(job.samples, (0, 1)),
            "rates": np.array([ratio.denominator, ratio.numerator], np.float32),
            "count": np.array(count),
        }
    if settings.dither:
        inputs["noise"] = _native.dither_noise(job.dither_seed, count)
    if masked:
        masks = np.array(job.masks if len(job.masks) else [[(0, 0), (0, 0)]], np.uint64)
        inputs["starts"] = masks[..., 0].astype(np.int64)
        inputs["extents"] = masks[..., 1].clip(max=_graph.WHOLE_AXIS).astype(np.int64)
    return inputs


@lru_cache(8)
def _pipeline(settings: Settings, stretched: bool, masked: bool, threads: int) -> _graph.Pipeline:
    pipeline = _graph.Pipeline(batch_size=_BATCH_SIZE, num_threads=threads, device_id=None, prefetch_queue_depth=1)
    with pipeline:
        samples = _input("samples")
        if stretched:
            rates = _input("rates")
            samples = fn.audio_resample(samples, in_rate=rates[0], out_rate=rates[1])[: _input("count")]
        regions = _graph.Regions(_input("starts"), _input("extents")) if masked else None
        features, _ = _graph.log_mel(
            samples, settings, noise=_input("noise") if settings.dither else None, regions=regions
        )
        pipeline.set_outputs(features)
    return pipeline


def _input(name: str) -> _graph.Node:
    return fn.external_source(name=name)


def _start_afresh() -> None:
    _pipeline.cache_clear()
    _turn.release()


# A fork waits for the run in progress, which may hold locks inside DALI.
os.register_at_fork(before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_start_afresh)
