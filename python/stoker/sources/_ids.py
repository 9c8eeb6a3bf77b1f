"""The ids of images and categories, by which COCO results are written."""

import json
import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker import _native

#: int64 if all ids are whole numbers, and else Python's own objects. It cannot be written to.
Ids = NDArray[Any]
_MOST_DIGITS = 18


def read_only(ids: Ids) -> Ids:
    ids.flags.writeable = False
    return ids


def stated_ids(scanned: _native.Scanned, column: str) -> Ids | None:
    """The ids as the file has them, if it has any."""
    if scanned.has_column(column):
        return scanned.column(column)
    spellings = scanned.texts(f"{column}_json")
    return read_only(np.fromiter(map(json.loads, spellings), object, len(spellings))) if spellings else None


def ids_of_files(files: list[str]) -> Ids:
    """Ids that stay the same when the data set is moved, packed or added to."""
    stems = [os.path.splitext(os.path.basename(file))[0] for file in files]
    distinct = len(set(files))
    if all(stem.isascii() and stem.isdigit() and len(stem) <= _MOST_DIGITS for stem in stems):
        numbers = list(map(int, stems))
        if len(set(numbers)) == distinct:
            return read_only(np.array(numbers, np.int64))
    if len(set(stems)) != distinct:
        folder = os.path.commonpath(files)
        stems = [file[len(folder) :].lstrip(os.sep).replace(os.sep, "/") for file in files]
    return read_only(np.array(stems, object))
