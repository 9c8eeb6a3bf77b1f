"""Building and rearranging native columns. `rust/source/src/columns/mod.rs` says how they fit together."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from stoker import _native

#: What a column has a row for, if it has one for each sample.
SAMPLE = "sample"
#: So many samples are taken at a time, since taking text needs a number for each of its bytes.
_TAKEN_AT_ONCE = 1 << 16

Number = TypeVar("Number", bound=np.generic)
Indices = NDArray[np.int64]


class Column(NamedTuple):
    #: It has a second axis if a row holds several numbers.
    values: NDArray[np.generic]
    #: What it has a row for.
    per: str = SAMPLE
    #: Whether it holds where each row's items start, and where the last one's end.
    is_offsets: bool = False


class Columns(dict[str, Column]):
    @classmethod
    def of(cls, native: _native.Columns) -> Self:
        """The arrays are views of the native memory."""
        columns = cls()
        for name, dtype, width, per in native.layouts():
            values = native.bytes(name).view(np.uint64 if dtype == "offsets" else dtype)
            columns[name] = Column(values.reshape(-1, width) if width > 1 else values, per, dtype == "offsets")
        return columns

    def to_native(self, base: _native.Columns | None = None) -> _native.Columns:
        """A copy, whose columns replace those of the same name in `base`."""
        native = _native.Columns() if base is None else base
        for name, (values, per, is_offsets) in self.items():
            layout = name, "offsets" if is_offsets else values.dtype.name, int(np.prod(values.shape[1:])), per
            native = native.with_column(layout, np.ascontiguousarray(values).reshape(-1).view(np.uint8))
        return native

    def numbers(self, name: str, dtype: type[Number]) -> NDArray[Number]:
        return self[name].values.view(dtype)

    def texts(self, name: str, rows: Iterable[int] | None = None) -> list[str]:
        """Some or all rows of a column of text. One that is absent has none."""
        if name not in self:
            return []
        offsets, content = self.numbers(name, np.int64), self[f"{name}.bytes"].values
        chosen = range(len(offsets) - 1) if rows is None else rows
        return [os.fsdecode(content[offsets[row] : offsets[row + 1]].tobytes()) for row in chosen]

    def put_offsets(self, name: str, counts: NDArray[np.integer], per: str = SAMPLE) -> None:
        offsets = np.zeros(len(counts) + 1, np.int64)
        np.cumsum(counts, out=offsets[1:])
        self[name] = Column(offsets.view(np.uint64), per, is_offsets=True)

    def put_texts(self, name: str, texts: Iterable[str], per: str = SAMPLE) -> None:
        encoded = list(map(os.fsencode, texts))
        self.put_offsets(name, np.fromiter(map(len, encoded), np.int64, len(encoded)), per)
        self[f"{name}.bytes"] = Column(np.frombuffer(b"".join(encoded), np.uint8), name)

    def below(self, per: str) -> list[str]:
        """The columns that have a row for each `per`, or for each item of one that has."""
        names = [name for name, column in self.items() if column.per == per]
        return names + [inner for name in names if self[name].is_offsets for inner in self.below(name)]

    def remove(self, *names: str) -> None:
        """Removes those of these columns that there are, with the columns of their items."""
        for name in names:
            for part in [name, *self.below(name)]:
                self.pop(part, None)

    def take(self, samples: Indices) -> "Columns":
        starts = range(0, max(len(samples), 1), _TAKEN_AT_ONCE)
        pieces = [self._taken(SAMPLE, samples[start : start + _TAKEN_AT_ONCE]) for start in starts]
        return Columns(self | concatenated(pieces))

    def _taken(self, per: str, rows: Indices) -> "Columns":
        taken = Columns()
        for name, column in self.items():
            if column.per == per and column.is_offsets:
                counts, items = spans(self.numbers(name, np.int64), rows)
                taken.put_offsets(name, counts, per)
                taken |= self._taken(name, items)
            elif column.per == per:
                taken[name] = column._replace(values=column.values[rows])
        return taken


def spans(offsets: Indices, rows: Indices) -> tuple[Indices, Indices]:
    """How many items each of these rows has, and the numbers of all those items."""
    starts = offsets[rows]
    counts = offsets[rows + 1] - starts
    return counts, np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)


def concatenated(parts: Sequence[Mapping[str, Column]]) -> Columns:
    """The samples of parts that have the same columns. Any other column, such as the classes, is the first one's."""
    joined = Columns(parts[0])
    for name in joined.below(SAMPLE) if len(parts) > 1 else ():
        arrays, column = [part[name].values for part in parts], joined[name]
        if column.is_offsets:
            joined.put_offsets(name, np.concatenate([np.diff(array.view(np.int64)) for array in arrays]), column.per)
        else:
            joined[name] = column._replace(values=np.concatenate(arrays))
    return joined
