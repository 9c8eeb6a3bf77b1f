"""Writes docs/parity.md. Run it in the environment that has imgaug: `make docs`."""

import sys
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))
import peer
from catalogue import TESTED_APART, build, cases
from distributions import Changes, agreement

HEAD = """# How close each augmenter is to imgaug's

`make docs` writes this page from the calls in `tests/helpers/catalogue`, beside imgaug 0.4.0. The
[deliberate differences](differences.md) are listed apart.

With **fixed** parameters both libraries get the same {count} pictures. The figures are the worst among a class's calls:
the mean and the 99th percentile of the difference in grey levels, and how many pixels apart keypoints and boxes land.

With **random** parameters, 400 stored results of imgaug's and 200 or more of stoker's are summarised by their size and
by the change's mean, deviation, roughness and tint. The figure is the least p-value of a Kolmogorov-Smirnov test on any
of those; the tests ask for 0.0001. `imgcorruptlike.Frost` is compared by brightness and tint alone.

| Module | Class | Fixed: mean | 99th | Coordinates | Random: p | Note |
|---|---|---|---|---|---|---|"""


def main() -> None:
    warnings.simplefilter("ignore")
    fixed, random = defaultdict(list), defaultdict(list)
    for _, name, arguments in cases("FIXED"):
        fixed[type(build(peer.imgaug, name, arguments))].append(peer.distance(name, arguments))
    for name, arguments in cases("RANDOM"):
        random[type(build(peer.imgaug, name, arguments))].append(agreement(Changes, name, arguments))
    lines = [HEAD.format(count=len(peer.images()))]
    for module, name, kind in peer.augmenter_classes():
        worst = ["", "", ""]
        if kind in fixed:
            worst = [
                f"{figure:.{digits}f}" for figure, digits in zip(np.max(fixed[kind], axis=0), (2, 0, 3), strict=True)
            ]
        least = f"{min(random[kind]):.2g}" if kind in random else ""
        lines.append(f"| {' | '.join([module, f'`{name}`', *worst, least, TESTED_APART.get(name, '')])} |")
    Path(__file__).parents[1].joinpath("docs", "parity.md").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
