"""What `dataset[name]` gives."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker.datasets._reading._reader import Format, Reader, as_key, check_columns
from stoker.datasets._schema._types import ClassLabel, Feature, Value
from stoker.datasets._storage._table import View

_BATCH_ROWS = 256


class _Dataset(Protocol):
    """What a column needs of the data set that it belongs to."""

    _format: Format
    _views: dict[str, View]

    @property
    def features(self) -> Mapping[str, Feature]: ...

    def __len__(self) -> int: ...


class Column(Sequence[Any]):
    """One column, or one key of a column of dicts. Nothing is read until it is indexed."""

    def __init__(self, source: "_Dataset | Column", column_name: str) -> None:
        is_custom = not isinstance(source, Column) and source._format.type == "custom"
        if not is_custom:
            check_columns([column_name], source.features if isinstance(source.features, dict) else {})
        self.source, self.column_name = source, column_name
        self.features: Any = source.features.get(column_name)
        self._whole: Any = source
        if not isinstance(source, Column) and not is_custom:
            format = source._format
            self._is_of_values = format.type is None and isinstance(self.features, Value | ClassLabel)
            self._whole = Reader(
                {column_name: source._views[column_name]}, dataclasses.replace(format, output_all_columns=True)
            )

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return Column(self, key)
        rows, name = as_key(key, len(self)), self.column_name
        if isinstance(self._whole, Reader):
            return self._whole.row(rows)[name] if isinstance(rows, int) else self._whole.column(name, rows)
        found = self._whole[rows]
        if isinstance(rows, int) or not isinstance(self.source, Column):
            return None if found is None else found[name]
        return [None if each is None else each[name] for each in found]

    def __iter__(self) -> Iterator[Any]:
        if isinstance(self._whole, Reader) and self._is_of_values:
            # A batch of numbers or text is read several times as fast as its rows are.
            batches = (self[start : start + _BATCH_ROWS] for start in range(0, len(self), _BATCH_ROWS))
            return itertools.chain.from_iterable(batches)
        if isinstance(self._whole, Reader):
            return map(self._whole.row_readers[self.column_name], range(len(self)))
        return (self[row] for row in range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[np.generic]:
        return np.asarray(self[:], dtype)

    def __eq__(self, other: object) -> Any:
        return list(self) == list(other) if isinstance(other, Column) else other == list(self)

    def __reduce__(self) -> tuple[object, ...]:
        return Column, (self.source, self.column_name)

    def __repr__(self) -> str:
        return f"Column([{', '.join([*map(repr, self[:5]), *['...'] * (len(self) > 5)])}])"
