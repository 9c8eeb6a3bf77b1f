"""The split that a recipe's mode stands for."""

import re
from collections.abc import Iterable

from stoker._support.checks import StrPath
from stoker._support.problems import warn_of_data
from stoker.errors import ArgumentError
from stoker.sources import Annotations
from stoker.sources.request import is_location, is_table
from stoker.sources.scanning import open_source, scan

#: How a scan says that the data lacks a split. Any other refusal is a fault of the split itself.
_NO_SUCH_SPLIT = re.compile(r"there is no split .*; (it names none|there are: (?P<others>.*))|it is a pack, whose")


def open_split(data: StrPath | Annotations, mode: str, targets: Iterable[str], threads: int | None) -> Annotations:
    """Of a path, the split named `mode`. A data set without splits is read whole."""
    if not isinstance(data, Annotations) and (is_location(data) or is_table(data)):
        try:
            data = open_source(scan(data, kind="detection", split=mode, targets=targets, threads=threads), Annotations)
        except ArgumentError as error:
            if not (refusal := _NO_SUCH_SPLIT.search(str(error))):
                raise
            if others := refusal["others"]:
                advice = "to choose, pass stoker.scan(path, split=...) in place of the path"
                # Of several splits a scan takes the training one, on which no model is to be validated unasked.
                if mode != "train" and ", " in others:
                    raise ArgumentError(f"{error}; {advice}") from None
                warn_of_data(f"{error}; another is read in its place; {advice}")
    return open_source(data, Annotations, targets=targets, threads=threads)
