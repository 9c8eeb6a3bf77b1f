"""Real JPEGs, repeated to make a larger data set."""

import argparse
import itertools
from collections.abc import Iterable
from pathlib import Path

VOC = Path(__file__).resolve().parents[2] / "shared" / "data" / "detection" / "voc100"


def add_photographs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", nargs="?", type=Path, default=VOC, help="a folder with JPEG files in it or below it")


def photographs(folder: Path) -> list[Path]:
    if not (found := sorted(folder.rglob("*.jpg"))):
        raise SystemExit(f"there are no JPEG files in {folder}; pass a folder of them")
    return found


def link_photographs(folder: Path, names: Iterable[Path]) -> None:
    for name, source in zip(names, itertools.cycle(photographs(folder))):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.symlink_to(source.resolve())
