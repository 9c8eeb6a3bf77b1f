"""Batches on their way into an augmenter, one or many."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables import _forms
from stoker.imgaug.augmentables.batches import Batch, UnnormalizedBatch, WorkingBatch, not_a_batch
from stoker.imgaug.basics.deprecation import warn_deprecated
from stoker.imgaug.hooks import Hooks
from stoker.imgaug.random import streams

if TYPE_CHECKING:
    from stoker.imgaug.augmenters.core.augmenter import Augmenter


def augment_batches(augmenter: "Augmenter", batches: Any, hooks: Hooks, background: bool) -> Iterator[Any]:
    if isinstance(batches, Batch | UnnormalizedBatch):
        batches = [batches]
    if not isinstance(batches, Iterable) or isinstance(batches, np.ndarray | str):
        raise ArgumentTypeError(
            f"{augmenter._title()}: batches must be a list or a generator, not {type(batches).__name__}"
        )
    if background and hooks is not None:
        raise ArgumentError(f"{augmenter._title()}: hooks cannot run in the background")
    bare: deque[str | None] = deque()

    def wrapped() -> Iterator[Any]:
        for batch in batches:
            bare.append(name := _bare_column(batch))
            yield batch._shell() if name is None else UnnormalizedBatch(**{name: batch})

    if background:
        seed = augmenter.random_state.copy() if augmenter.deterministic else streams.RNG(augmenter.random_state)
        results = augmenter.pool(seed=seed).imap_batches(wrapped())
    else:
        results = (augmenter.augment_batch_(batch, hooks=hooks) for batch in wrapped())
    return (batch if (name := bare.popleft()) is None else getattr(batch, f"{name}_aug") for batch in results)


def _bare_column(batch: WorkingBatch) -> str | None:
    """Old programs pass an array or a list in place of a batch."""
    if isinstance(batch, Batch | UnnormalizedBatch):
        return None
    if not isinstance(batch, list | np.ndarray):
        raise not_a_batch(batch)
    warn_deprecated("Arrays and lists as batches are deprecated. Wrap each in a `Batch`, or use `augment()`.")
    return next((name for name, kind in _forms.KINDS.items() if len(batch) and isinstance(batch[0], kind)), "images")
