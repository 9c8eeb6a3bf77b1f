"""Which rows go where, when a data set is shuffled, split or sharded."""

import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError, ArgumentTypeError

Indices = NDArray[np.int64]


def generator_for(seed: int | None, generator: np.random.Generator | None) -> np.random.Generator:
    """With neither, the seed is the next word of NumPy's global state, which then takes a step, as in `datasets`."""
    if generator is None:
        if seed is None:
            state: Any = np.random.get_state()  # noqa: NPY002
            words, position = state[1:3]
            seed = words[position % len(words)]
            np.random.random()  # noqa: NPY002
        return np.random.default_rng(whole_number(seed, "seed", 0, 2**128))
    if seed is not None:
        raise ArgumentError("give a seed or a generator, not both")
    if not isinstance(generator, np.random.Generator):
        raise ArgumentTypeError(f"generator must be a numpy.random.Generator, not {type(generator).__name__}")
    return generator


def shard(count: int, num_shards: int, index: int, contiguous: bool) -> slice:
    index = whole_number(index, "index", 0, whole_number(num_shards, "num_shards", 1) - 1)
    if not contiguous:
        return slice(index, None, num_shards)
    each, larger = divmod(count, num_shards)
    return slice(*(each * place + min(place, larger) for place in (index, index + 1)))


def sizes(count: int, train_size: float | None, test_size: float | None) -> tuple[int, int]:
    """Each is a number of rows, a share of them, or None for the rest."""

    def rows(size: Any, name: str, rounded: Any) -> Any:
        if size is None or isinstance(size, numbers.Integral):
            return size if size is None else whole_number(size, name, 1, count - 1)
        if not isinstance(size, numbers.Real) or not 0 < float(size) < 1:
            raise ArgumentError(f"{name} must be a number of rows or a share between 0 and 1, not {size!r}")
        return rounded(size * count)

    test = rows(0.25 if test_size is None and train_size is None else test_size, "test_size", math.ceil)
    train = rows(train_size, "train_size", math.floor)
    train, test = count - test if train is None else train, count - train if test is None else test
    if train + test > count or train == 0:
        raise ArgumentError(f"{count} rows cannot be split into {train} to train on and {test} to test on")
    return train, test


def stratified(labels: Indices, train: int, test: int, generator: np.random.Generator) -> tuple[Indices, Indices]:
    """Each class is shared out in proportion. The draws are scikit-learn's, so a seed splits as in `datasets`."""
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if counts.min() < 2 or min(train, test) < len(counts):
        raise ArgumentError(
            f"to stratify, each class needs 2 rows and each side {len(counts)}, one for each class; "
            f"the smallest class has {counts.min()}, and the sides have {train} and {test}"
        )
    for_train = _apportion(counts, train, generator)
    for_test = _apportion(counts - for_train, test, generator)
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(counts)[:-1])
    parts = [
        np.split(rows[generator.permutation(len(rows))], [first, first + second])
        for rows, first, second in zip(members, for_train, for_test, strict=True)
    ]
    trains, tests, _ = zip(*parts, strict=True)
    return generator.permutation(np.concatenate(trains)), generator.permutation(np.concatenate(tests))


def _apportion(counts: Indices, seats: int, generator: np.random.Generator) -> Indices:
    """By the largest remainders, with lots for ties."""
    quotas = seats * counts / counts.sum()
    shares: Indices = np.floor(quotas).astype(np.int64)
    remainders = quotas - shares
    for remainder in np.unique(remainders)[::-1]:
        if (left := seats - shares.sum()) > 0:
            tied = np.flatnonzero(remainders == remainder)
            shares[generator.choice(tied, min(len(tied), left), replace=False)] += 1
    return shares
