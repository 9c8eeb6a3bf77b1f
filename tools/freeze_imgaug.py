"""Stores what imgaug draws for the catalogue's random calls. Run it in the environment that has imgaug: `make docs`.

Only calls that are new or changed are drawn; delete the file to draw them all.
"""

import sys
import warnings
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/helpers"))
import peer
from catalogue import cases
from distributions import FROZEN, SHARING, Changes, Features, freeze, key


def main() -> None:
    warnings.simplefilter("ignore")
    known = dict(np.load(FROZEN)) if FROZEN.exists() else {}
    calls = [(Changes, *case) for case in cases("RANDOM")] + [(Features, *case) for case in SHARING]
    wanted = {key(*call): call for call in calls}
    if wanted.keys() != known.keys():
        arrays = {name: known[name] if name in known else freeze(peer.imgaug, *call) for name, call in wanted.items()}
        np.savez_compressed(FROZEN, **arrays)


if __name__ == "__main__":
    main()
