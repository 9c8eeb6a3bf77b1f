"""How a pool's batches are run: natively on rayon, or by Python threads when users' code takes part."""

import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from stoker import _native
from stoker.errors import ArgumentError
from stoker.imgaug.augmentables import _forms
from stoker.imgaug.augmentables.batches import Batch, columns_of_batch, inputs_of, shell_of
from stoker.imgaug.augmentables.utils import deepcopy_fast
from stoker.imgaug.random import streams

if TYPE_CHECKING:
    from stoker.imgaug.multicore import Pool

#: Batch `n` draws from position `n` times this.
_STRIDE = 2**32


class _Current(threading.local):
    pool: "Pool | None" = None


#: The pool that this thread works for.
current = _Current()


class NativeRunner:
    """`prepare` takes what it needs from a batch, and `run` gives for each task a batch or an exception."""

    #: How many tasks one call of `run` should get at most.
    group = 64

    def __init__(self, pool: "Pool", seed: int) -> None:
        self._compiled, self._seed = pool.augseq._compile(), seed
        self._frozen = [(node, *rng._take(0)) for node, rng, frozen in self._compiled.owners if frozen]
        self._root_is_frozen = self._compiled.owners[0][2]

    def prepare(self, number: int, batch: Any, detach: bool) -> tuple[Any, _native.ImgaugJob]:
        """With `detach`, the caller is free to overwrite the batch's arrays afterwards."""
        keys = self._frozen if self._root_is_frozen else [(0, self._seed, number * _STRIDE), *self._frozen]
        try:
            batch = shell_of(batch)
            if detach:
                _copy_arrays(batch)
            return batch, _native.ImgaugJob(keys, columns_of_batch(batch))
        except ArgumentError as error:
            raise self._compiled.titled(error) from None

    def run(self, tasks: list[tuple[Any, _native.ImgaugJob]], threads: int) -> list[Any]:
        compiled, results = self._compiled, []
        outcomes = _native.run_imgaug_jobs(compiled.program.native, [job for _, job in tasks], threads)
        for (batch, _), columns in zip(tasks, outcomes, strict=True):
            if type(columns) is not tuple:
                results.append(compiled.titled(columns))
                continue
            if compiled.recoverer is not None:
                compiled.recovered(columns, columns_of_batch(batch))
            results.append(
                batch._fill(columns if isinstance(batch, Batch) else _forms.restored(columns, inputs_of(batch)))
            )
        return results


def _copy_arrays(batch: Any) -> None:
    images, heatmaps, segmentation_maps = inputs_of(batch)[:3]
    plain = isinstance(batch, Batch) and heatmaps is None and segmentation_maps is None
    if plain and type(images) is np.ndarray and images.ndim == 4:
        batch.images_unaug = _native.copy_images(images)
    else:
        _copy_inputs(batch)


def _copy_inputs(batch: Any) -> None:
    vars(batch).update({name: deepcopy_fast(value) for name, value in vars(batch).items() if name.endswith("_unaug")})


class PythonRunner:
    """One batch at a time on each thread, so that callbacks which release the GIL overlap."""

    group = 1

    def __init__(self, pool: "Pool", seed: int, copies: bool) -> None:
        self._pool, self._seed, self._copies = pool, seed, copies

    def prepare(self, number: int, batch: Any, detach: bool) -> tuple[int, Any]:
        batch = shell_of(batch)
        if detach or self._copies:
            _copy_inputs(batch)
        return number, batch

    def run(self, tasks: list[tuple[int, Any]], threads: int) -> list[Any]:
        current.pool, results = self._pool, []
        for number, batch in tasks:
            with streams.covering(streams.at(self._seed, number * _STRIDE), overriding=True):
                results.append(self._pool._worker(number, batch))
        return results


Runner = NativeRunner | PythonRunner
