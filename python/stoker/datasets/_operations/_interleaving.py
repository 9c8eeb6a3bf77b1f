"""The order in which `interleave_datasets` takes rows. A seed gives the order that it gives in `datasets`."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stoker.datasets._operations._splitting import generator_for
from stoker.errors import ArgumentError

_STRATEGIES = ("first_exhausted", "all_exhausted", "all_exhausted_without_replacement")


def interleaved_rows(
    counts: Sequence[int], probabilities: Sequence[float] | None, seed: int | None, strategy: str
) -> NDArray[np.int64]:
    """As places among the rows of all the data sets, end to end."""
    if strategy not in _STRATEGIES:
        raise ArgumentError(f"stopping_strategy must be one of {', '.join(_STRATEGIES)}, not {strategy!r}")
    lengths = np.array(counts, np.int64)
    repeats = strategy == "all_exhausted"
    if repeats and not lengths.all():
        raise ArgumentError(f"data set {lengths.argmin()} is empty, so its rows cannot be repeated")
    if probabilities is None:
        rounds = lengths.min() if strategy == "first_exhausted" else lengths.max()
        sources = np.tile(np.arange(len(lengths)), rounds)
    else:
        sources = _drawn(lengths, _checked(probabilities, lengths, strategy), seed, strategy == "first_exhausted")
    rows, first = np.full(len(sources), -1), 0
    for source, length in enumerate(counts):
        turns = np.flatnonzero(sources == source)[: None if repeats else length]
        rows[turns], first = first + np.arange(len(turns)) % max(length, 1), first + length
    return rows[rows >= 0]


def _checked(probabilities: Sequence[float], lengths: NDArray[np.int64], strategy: str) -> NDArray[np.float64]:
    chances = np.array(probabilities, np.float64)
    if chances.shape != lengths.shape or not (chances >= 0).all() or not abs(chances.sum() - 1) < 1e-8:
        raise ArgumentError(f"probabilities must be {len(lengths)} numbers that add up to 1, not {probabilities!r}")
    if strategy != "first_exhausted" and (lengths[chances == 0] > 0).any():
        raise ArgumentError(f"with {strategy}, no probability may be 0: that data set would never be exhausted")
    if strategy == "first_exhausted" and (lengths[chances > 0] == 0).any():
        raise ArgumentError("an empty data set would be exhausted at once; leave it out, or give it the probability 0")
    return chances


def _drawn(
    lengths: NDArray[np.int64], chances: NDArray[np.float64], seed: int | None, stops_at_first: bool
) -> NDArray[np.int64]:
    """The data set of each turn, until the first or the last of them has given all its rows."""
    generator, blocks, drawn = generator_for(seed, None), [np.zeros(0, np.int64)], np.zeros_like(lengths)
    awaited = np.flatnonzero((chances > 0) & (lengths > 0))
    while awaited.size and not (np.any if stops_at_first else np.all)(drawn[awaited] >= lengths[awaited]):
        blocks.append(generator.choice(len(lengths), 1 << 14, p=chances))
        drawn += np.bincount(blocks[-1], minlength=len(lengths))
    sources = np.concatenate(blocks)
    ends = [np.flatnonzero(sources == each)[lengths[each] - 1] for each in awaited if drawn[each] >= lengths[each]]
    return sources[: (min if stops_at_first else max)(ends, default=-1) + 1]
