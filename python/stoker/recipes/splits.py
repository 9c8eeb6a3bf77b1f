"""The split that a recipe's mode stands for."""

import contextlib
import os
from collections.abc import Iterable

from stoker._support.checks import StrPath
from stoker.errors import ArgumentError
from stoker.sources import Annotations
from stoker.sources.scanning import open_source, scan


def open_split(data: StrPath | Annotations, mode: str, targets: Iterable[str], threads: int | None) -> Annotations:
    """Of a path, the split named `mode`. A data set that has no such split is read as `stoker.scan` reads it."""
    if isinstance(data, str | os.PathLike):
        with contextlib.suppress(ArgumentError):
            data = open_source(scan(data, kind="detection", split=mode, targets=targets, threads=threads), Annotations)
    return open_source(data, Annotations, targets=targets, threads=threads)
