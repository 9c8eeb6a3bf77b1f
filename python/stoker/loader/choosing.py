"""Which samples an epoch takes, what is kept of their bytes, and which other columns go with them."""

import os
import shutil
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stoker._support import checks, memory
from stoker._support.output import naming
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.sources import Source, kept, labels
from stoker.sources.storage.files import is_remote

Weights = ArrayLike | Literal["balanced"]


class Choosing(NamedTuple):
    """The settings as a loader's attributes show them."""

    weights: NDArray[np.float64] | Literal["balanced"] | None = None
    samples_per_epoch: int | None = None
    cache: str | None = None
    cache_size: int | None = None
    keep: tuple[str, ...] = ()


class Choice(NamedTuple):
    """The same as the native engine takes them."""

    weights: NDArray[np.float64] | None
    samples_per_epoch: int | None
    #: It is 0 for no cache.
    cache_bytes: int
    cache_folder: str | None


def checked_choosing(
    weights: Weights | None,
    samples_per_epoch: int | None,
    cache: checks.StrPath | None = None,
    cache_size: int | None = None,
    keep: Iterable[str] | None = None,
) -> Choosing:
    if isinstance(cache, bool):
        cache = "ram" if cache else None
    if cache is not None and cache != "ram":
        if not isinstance(cache, str | os.PathLike) or cache in ("", "disk", "RAM", "memory") or is_remote(str(cache)):
            raise ArgumentError(f'cache must be "ram", or the path of a folder on this machine, not {cache!r}')
        cache = os.path.abspath(checks.path(cache, "cache"))
    if cache is None and cache_size is not None:
        raise ArgumentError("cache_size would do nothing without cache=")
    return Choosing(
        None if weights is None else _checked_weights(weights),
        None if samples_per_epoch is None else checks.whole_number(samples_per_epoch, "samples_per_epoch", 1, 2**48),
        cache and str(cache),
        None
        if cache_size is None
        else checks.whole_number(int(cache_size) if isinstance(cache_size, float) else cache_size, "cache_size", 1),
        kept.checked_names(keep),
    )


def _checked_weights(weights: Weights) -> NDArray[np.float64] | Literal["balanced"]:
    if isinstance(weights, str) and weights == "balanced":
        return "balanced"
    try:
        values = np.asarray(weights).astype(np.float64)
    except (TypeError, ValueError):
        values = np.zeros(())
    if values.ndim != 1:
        raise ArgumentTypeError('weights must be "balanced", or a list with a number for each sample')
    if (odd := np.flatnonzero(~((values >= 0) & (values < np.inf)))).size:
        raise ArgumentError(
            f"each weight must be finite and 0 or more, and that of sample {odd[0]} is {values[odd[0]]}"
        )
    values.flags.writeable = False
    return values


def choice_for(source: Source, choosing: Choosing) -> Choice:
    weights, samples_per_epoch, cache, cache_size, _ = choosing
    if isinstance(weights, str):
        groups = labels.strata(source._scanned, 'weights="balanced"')
        weights = 1 / np.bincount(groups)[groups]
    elif weights is not None and len(weights) != len(source):
        left_out = "; rows that the scan has left out count for nothing" * bool(source._scanned.problem_count())
        raise ArgumentError(f"there are {len(source)} samples, and {len(weights)} weights{left_out}")
    if cache is None:
        return Choice(weights, samples_per_epoch, 0, None)
    if cache == "ram":
        return Choice(weights, samples_per_epoch, cache_size or memory.share() // 4, None)
    with naming(cache):
        os.makedirs(cache, exist_ok=True)
        return Choice(weights, samples_per_epoch, cache_size or _half_of_the_room(cache), cache)


def _half_of_the_room(folder: str) -> int:
    """What the cache holds already counts as room, or each run would let it grow."""
    with os.scandir(folder) as entries:
        held = sum(entry.stat().st_size for entry in entries if entry.is_file())
    return (shutil.disk_usage(folder).free + held) // 2 + 1
