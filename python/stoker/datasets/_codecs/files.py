"""A file in a column: its bytes, its path, or both."""

import os
import re
from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from stoker._support.output import naming
from stoker.errors import ArgumentTypeError, DataError, FileError, UnsupportedError

_ADDRESS = re.compile(r"[A-Za-z][\w+.:-]+://")


class StoredFile(TypedDict):
    bytes: bytes | None
    path: str | None


def is_address(path: str) -> bool:
    return bool(_ADDRESS.match(path))


def as_stored(value: object) -> StoredFile | None:
    """Of a path or of a file's bytes; None for anything else."""
    if isinstance(value, bytes | bytearray | memoryview):
        return {"bytes": bytes(value), "path": None}
    if isinstance(value, str | os.PathLike):
        return {"bytes": None, "path": value if isinstance(value, str) else os.path.abspath(value)}
    return None


def as_array(value: object) -> NDArray[np.generic]:
    """Of the pixels or samples that a file is to hold."""
    try:
        return np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    except (TypeError, ValueError, RuntimeError) as cause:
        raise ArgumentTypeError(f"it is not an array: {cause}") from None


def name_of(file: StoredFile) -> str:
    return file["path"] or "a row's bytes"


def content_of(file: StoredFile) -> bytes:
    if file["bytes"] is not None:
        return file["bytes"]
    if (path := file["path"]) is None:
        raise DataError("a row has neither the bytes nor the path of its file")
    if is_address(path):
        raise UnsupportedError(f"{path}: only files on a local disk are decoded; read the column with decode=False")
    # Opening a pipe would wait for ever.
    if not os.path.isfile(path) and os.path.exists(path):
        raise FileError(f"{path}: it is not a regular file")
    with naming(path), open(path, "rb", buffering=0) as opened:
        return opened.read()
