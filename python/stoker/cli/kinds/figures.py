"""The parts of `stoker stats` and `stoker scan` that all kinds of data share."""

import argparse
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stoker._support import checks
from stoker._terminal import counted
from stoker.errors import DataError, DataWarning

#: Values that can be printed as JSON, by their names.
Facts = dict[str, Any]
#: For each title, the count in each bar.
Histograms = dict[str, dict[str, int]]


def spread(count: int, options: argparse.Namespace) -> list[int]:
    """The samples to decode."""
    limit = count if options.limit is None else min(checks.whole_number(options.limit, "--limit", 1), count)
    return [step * count // limit for step in range(limit)]


def report_failures(failures: list[str], tried: int) -> None:
    if len(failures) == tried:
        raise DataError(f"none of the samples can be read; the first: {failures[0]}")
    if failures:
        verb = "is" if len(failures) == 1 else "are"
        warnings.warn(
            f"{counted(len(failures), 'sample')} {verb} left out; the first: {failures[0]}", DataWarning, stacklevel=2
        )


def by_octave(values: ArrayLike) -> dict[str, int]:
    powers = np.floor(np.log2(np.maximum(values, 1))).astype(int)
    counts = list(enumerate(np.bincount(powers).tolist()))[powers.min(initial=63) :]
    return {f"{2**power if power else 0} to {2 ** (power + 1)}": count for power, count in counts}
