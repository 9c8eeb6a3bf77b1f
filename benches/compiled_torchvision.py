"""Each of torchvision's and timm's native transforms alone, called on a photograph on one core, beside its original.

A ratio is the original's time over ours, and includes converting to and from the library's types.
"""

import argparse
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch

import stoker
from machine import describe_machine
from real_data import add_pictures, files_in
from report import figure, table

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "helpers"))

from originals import Case, timm_calls, torchvision_calls

INPUTS = {
    "pil": "PIL images",
    "tensor": "uint8 tensors",
    "floats": "float tensors",
    "labelled": "Tensors with boxes and masks",
}


def times(case: Case, pixels: np.ndarray) -> list[float]:
    """The microseconds of the original's call and of ours."""
    arguments, keywords = case.given(pixels)
    sides, found = (case.make(), stoker.compile(case.make())), [[], []]
    # A random transform does not take as long each time.
    calls = 3 if case.tolerance else 20
    for _ in range(4):
        for side, taken in zip(sides, found, strict=True):
            start = time.perf_counter()
            for _ in range(calls):
                side(*arguments, **keywords)
            taken.append((time.perf_counter() - start) / calls)
    return [1e6 * statistics.median(taken[1:]) for taken in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    pixels = stoker.read_image(files_in(parser.parse_args().pictures, ".jpg")[0])
    torch.set_num_threads(1)
    found: dict[str, dict[str, list[list[float]]]] = {name: defaultdict(list) for name in INPUTS}
    for case in [*torchvision_calls.CASES["v2"], *timm_calls.CASES]:
        if case.given.__name__ in INPUTS and not case.call.startswith(("Compose", "create_transform")):
            found[case.given.__name__][case.call.partition("(")[0]].append(times(case, pixels))
    print(describe_machine("torchvision", "timm", "pillow"))
    rows = []
    for name, by_class in found.items():
        totals = {kind: np.mean(calls, axis=0) for kind, calls in by_class.items()}
        ratios = {kind: theirs / ours for kind, (theirs, ours) in totals.items()}
        losses = [
            f"`{kind}` {figure(float(ratio))}"
            for kind, ratio in sorted(ratios.items(), key=lambda item: item[1])
            if ratio < 1
        ]
        most_lost = max(max(ours - theirs for theirs, ours in totals.values()), 0)
        rows.append(
            [
                INPUTS[name],
                len(ratios),
                statistics.geometric_mean(ratios.values()),
                ", ".join(losses) or "None",
                round(most_lost),
            ]
        )
    table(["On", "Transforms", "Geometric mean", "Slower than the original", "Most microseconds lost"], rows)


if __name__ == "__main__":
    main()
