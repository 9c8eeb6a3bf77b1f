"""`stoker bench reduce`: one mean worked out in every way, on a random input and on a deterministic one."""

import argparse
from typing import Any

import numpy as np

from stoker import reduce
from stoker._support.checks import whole_number

DEFAULT_SIZE = 1 << 20


def run(options: argparse.Namespace) -> None:
    count = DEFAULT_SIZE if options.size is None else whole_number(options.size, "--size", 1, 1 << 28)
    inputs: dict[str, Any] = {
        "random numbers from 0 to 1": np.random.default_rng(0).random((2, count)),
        "0.1 in the first half and 1 in the second, times 1": (
            np.where(np.arange(count) < count // 2, 0.1, 1),
            np.ones(count),
        ),
    }
    for number, (title, (a, b)) in enumerate(inputs.items()):
        print("\n" * number + f"mean(a * b) of {count:,} float64 ({16 * count / 2**20:.3g} MiB): {title}\n")
        print(reduce.compare(a, b, threads=options.threads))
