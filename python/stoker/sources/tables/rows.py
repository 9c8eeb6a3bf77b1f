"""What every format of tables gives."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stoker._support.problems import Problem
from stoker.errors import DataError
from stoker.sources.assembly import Placement
from stoker.sources.storage.files import File

#: A column's feature, as Hugging Face's `datasets` writes it in JSON.
Feature = Mapping[str, object]
#: What a format needs, besides its files, to find the bytes again. It is kept with the index, as JSON.
Detail = list[list[int] | list[str]]


class NoTableError(DataError):
    """The file names no images or clips, and so may be of another format."""


class Media(NamedTuple):
    """A column of images or clips."""

    #: Text: the path of each, or just its name if the table holds its bytes.
    names: pa.Array
    #: See `assembly.RANGES`. It is None if the table holds only paths.
    ranges: NDArray[np.uint64] | None = None


class Rows:
    """The rows of some files, end to end. Nothing is read until it is asked for."""

    format: str
    #: Whether the index is worth keeping between runs.
    is_cached = False
    #: Whether a comma in a number is its decimal point.
    has_decimal_commas = False

    def __init__(self, files: Sequence[File]) -> None:
        self.files = files
        #: The cause for which each of these rows is left out.
        self.faults: dict[int, str] = {}
        self.problems: list[Problem] = []
        self.notes: list[str] = []
        self.detail: Detail = []

    @cached_property
    def names(self) -> list[str]:
        """Those of the columns."""
        raise NotImplementedError

    @cached_property
    def counts(self) -> list[int]:
        """How many rows each file has."""
        raise NotImplementedError

    def column(self, name: str) -> pa.Array:
        raise NotImplementedError

    def is_untyped(self, name: str) -> bool:
        """Whether the column is text that may spell numbers or lists."""
        return False

    def feature(self, name: str) -> Feature:
        return {}

    def holds_bytes(self, name: str) -> bool:
        """Whether the column is of a type that holds files themselves."""
        return False

    def media(self, names: Sequence[str]) -> list[Media]:
        return [Media(self.column(name)) for name in names]

    def placement(self) -> Placement:
        """The storage that the ranges of `media` refer to."""
        raise NotImplementedError

    def aliases(self) -> Mapping[str, str]:
        """Other names by which the user may ask for a column."""
        return {}

    def __len__(self) -> int:
        return sum(self.counts)

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        return np.cumsum([0, *self.counts])

    def file_of(self, row: int) -> int:
        return int(np.searchsorted(self.starts, row, "right")) - 1

    def lines(self) -> NDArray[np.int64]:
        """Where each row is in its file: its line, or else its number from 0."""
        return np.arange(len(self)) - np.repeat(self.starts[:-1], self.counts)

    def problem(self, row: int, cause: str) -> Problem:
        file = self.file_of(row)
        return Problem(self.files[file].name, None, f"row {row - self.starts[file]}: {cause}", "error")

    def reject(self, rows: NDArray[np.bool_], cause: str) -> None:
        """Leaves out the rows that are marked. A row is reported for its first fault."""
        for row in np.flatnonzero(rows).tolist():
            self.faults.setdefault(row, cause)

    def array(self, name: str, values: Sequence[object]) -> pa.Array:
        """A column of Python's objects. A row whose type is unlike that of most is left out."""
        plain = [os.fspath(value) if isinstance(value, os.PathLike) else value for value in values]
        try:
            return pa.array(plain, from_pandas=True)
        except (pa.ArrowException, OverflowError, UnicodeError):
            types = list(map(_type_of, plain))
        usual = Counter(kind for kind in types if kind != pa.null()).most_common(1)[0][0]
        is_odd = [kind not in (usual, pa.null(), pa.list_(pa.null())) for kind in types]
        if usual is None:
            found = type(plain[types.index(None)]).__name__
            raise DataError(f"{self.files[0].name}: the column {name!r} holds {found} objects, and not plain values")
        self.reject(np.array(is_odd), f"its {name!r} is unlike that of the other rows, which is {usual}")
        return pa.array(
            [None if odd else value for value, odd in zip(plain, is_odd, strict=True)], usual, from_pandas=True
        )


def _type_of(value: object) -> pa.DataType | None:
    try:
        return pa.array([value], from_pandas=True).type
    except (pa.ArrowException, OverflowError, UnicodeError):
        return None


def is_text(kind: pa.DataType) -> bool:
    return str(kind) in ("string", "large_string", "string_view")


def is_bytes(kind: pa.DataType) -> bool:
    return str(kind) in ("binary", "large_binary", "binary_view")


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def fields_of(kind: pa.DataType) -> list[str]:
    return [field.name for field in kind] if pa.types.is_struct(kind) else []


def holds_files(kind: pa.DataType) -> bool:
    """Bytes, or the `bytes` and `path` of Hugging Face's `Image` and `Audio`."""
    return is_bytes(kind) or "bytes" in fields_of(kind)


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """In one piece, with text and categories as plain text."""
    if pa.types.is_dictionary(column.type):
        values = column.type.value_type
        column = column.cast(pa.dictionary(pa.int64(), pa.large_string()) if is_text(values) else column.type)
        column = column.cast(column.type.value_type)
    if is_text(column.type):
        column = column.cast(pa.large_string())
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def flags(array: pa.Array) -> NDArray[np.bool_]:
    """A null counts as False."""
    return np.asarray(array.fill_null(False).to_numpy(zero_copy_only=False))
