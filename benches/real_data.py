"""Real photographs and speech, and the options that name others."""

import argparse
import itertools
from collections.abc import Iterable
from pathlib import Path

_SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"


def add_pictures(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pictures", type=Path, default=_SHARED / "detection/voc100", help="JPEGs in VOC's layout")


def add_clips(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clips", type=Path, default=_SHARED / "audio/librispeech", help="a folder of FLAC files")


def files_in(folder: Path, suffix: str) -> list[Path]:
    if not (found := sorted(folder.rglob(f"*{suffix}"))):
        raise SystemExit(f"there are no {suffix} files in {folder}; name a folder of them, as --help says")
    return found


def link_photographs(folder: Path, names: Iterable[Path]) -> None:
    for name, source in zip(names, itertools.cycle(files_in(folder, ".jpg"))):
        name.parent.mkdir(parents=True, exist_ok=True)
        name.symlink_to(source.resolve())
