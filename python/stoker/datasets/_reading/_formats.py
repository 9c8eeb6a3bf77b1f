"""The formats in which rows are read. The core stacks whatever has one shape; here the rest gets its form."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker._support.extras import need
from stoker.datasets._schema._coded import Image, Json
from stoker.datasets._schema._types import (
    BINARIES,
    FLOATS,
    NUMBERS,
    TEXTS,
    ArrayND,
    Coded,
    Feature,
    leaf,
    plain_feature,
)
from stoker.datasets._storage._table import Rows, Stored
from stoker.datasets._values import _coding, _times


class Python:
    """Lists and Python's scalars."""

    def row_reader(self, stored: Stored) -> Callable[[int], Any]:
        read, decode = partial(stored.native.row, None), _coding.decoder(stored.feature)
        return read if decode is None else lambda row: decode(read(row))

    def rows(self, stored: Stored, rows: Rows) -> Any:
        values, decode = stored.native.rows(None, rows), _coding.decoder(stored.feature)
        return values if decode is None else _coding.each_of(decode, values, stored.feature)


class Numpy(Python):
    def __init__(self, **options: Any) -> None:
        self._options = options
        self._to_standard = "dtype" not in options

    def row_reader(self, stored: Stored) -> Callable[[int], Any]:
        read, feature = partial(stored.native.row, self._to_standard), stored.feature
        plain = plain_feature(feature)
        if hasattr(plain, "dtype") and not _is_decoded(feature):
            return lambda row: self._scalar(read(row), plain.dtype)
        finish = self._quick_finish(feature)
        return lambda row: finish(found) if type(found := read(row)) is np.ndarray else self._one(found, feature)

    def rows(self, stored: Stored, rows: Rows) -> Any:
        found = stored.native.rows(self._to_standard, rows)
        if type(found) is np.ndarray:
            return self._finish(found)
        if getattr(plain_feature(stored.feature), "dtype", None) in TEXTS | BINARIES and not _is_decoded(
            stored.feature
        ):
            return self._texts(found, plain_feature(stored.feature).dtype)
        return self._finish(self._many(found, stored.feature))

    def _quick_finish(self, feature: Feature) -> Callable[[Any], Any]:
        return self._finish if self._options or getattr(leaf(feature), "dtype", "") == "uint64" else _same

    def _scalar(self, value: Any, dtype: str) -> Any:
        """A column's own value in one row."""
        if dtype in NUMBERS:
            return np.dtype(dtype if value is not None or dtype in FLOATS else "float64").type(
                np.nan if value is None else value
            )
        if isinstance(value, str | bytes) and dtype in TEXTS | BINARIES:
            return self._texts([value], dtype)[0]
        return self._finish(self._element(value, dtype))

    def _texts(self, values: list[Any], dtype: str) -> Any:
        # NumPy's own strings drop zeros at their end.
        zero = "\0" if dtype in TEXTS else b"\0"
        if any(value is None or value.endswith(zero) for value in values):
            return objects(values)
        return np.array(values, str if dtype in TEXTS else bytes)

    def _one(self, value: Any, feature: Feature) -> Any:
        return self._finish(self._shaped(value, feature))

    def _shaped(self, value: Any, feature: Feature) -> Any:
        """In arrays where that is possible, and else in lists and dicts."""
        if value is None:
            is_blank = isinstance(feature, ArrayND) and feature.dtype in FLOATS and None not in feature.shape
            return np.full(feature.shape, np.nan, self._float(feature.dtype)) if is_blank else None
        if _is_decoded(feature):
            return self._decoded(value, feature)
        plain = plain_feature(feature)
        if isinstance(plain, dict):
            return {name: self._shaped(value[name], member) for name, member in plain.items()}
        return self._element(value, plain.dtype) if hasattr(plain, "dtype") else self._many(value, plain.feature)

    def _decoded(self, value: Any, feature: Coded) -> Any:
        if isinstance(feature, Image):
            return self._picture(feature._decode_to_array(value))
        decoded = feature.decode_example(value)
        return self._of_json(decoded) if isinstance(feature, Json) else decoded

    def _picture(self, pixels: NDArray[np.generic]) -> NDArray[np.generic]:
        return pixels

    def _of_json(self, value: object) -> object:
        if isinstance(value, dict):
            return {name: self._of_json(member) for name, member in value.items()}
        if isinstance(value, list):
            return self._stacked([self._of_json(item) for item in value])
        return self._element(value, "float64" if isinstance(value, float) else "int64")

    def _element(self, value: Any, dtype: str) -> Any:
        if isinstance(value, int | float):
            return np.asarray(value, np.uint64 if dtype == "uint64" else None)
        is_time = value is not None and dtype.startswith(("date", "timestamp", "duration"))
        return _times.as_numpy([value], dtype).reshape(()) if is_time else value

    def _many(self, values: Any, feature: Feature) -> Any:
        if isinstance(values, np.ndarray):
            return values
        dtype = getattr(plain_feature(feature), "dtype", "")
        if dtype in FLOATS:
            return np.array([np.nan if value is None else value for value in values], self._float(dtype))
        if dtype in NUMBERS and all(value is None or abs(value) <= 2**53 for value in values):
            return self._narrowed(np.array([np.nan if value is None else value for value in values], np.float64))
        if dtype.startswith(("date", "timestamp", "duration")):
            return _times.as_numpy(values, dtype)
        return self._stacked(_coding.each_of(lambda value: self._shaped(value, feature), values, feature))

    def _stacked(self, items: list[Any]) -> Any:
        if not items or any(type(item) is not np.ndarray or item.shape != items[0].shape for item in items):
            return items
        if len({item.dtype for item in items}) == 1:
            return np.stack(items)
        # Integers, of which only some rows have gaps.
        stacked = np.stack(items).astype(np.float64)
        return items if (np.abs(stacked) >= 2**53).any() else self._narrowed(stacked)

    def _float(self, stored: str) -> str:
        return "float32" if self._to_standard else stored

    def _narrowed(self, integers: Any) -> Any:
        """NaN marks their gaps."""
        return integers.astype(np.float32) if self._to_standard and not (np.abs(integers) > 2**24).any() else integers

    def _finish(self, shaped: Any) -> Any:
        if isinstance(shaped, np.ndarray):
            if shaped.dtype == np.uint64 and self._to_standard and not (shaped >= 2**63).any():
                shaped = shaped.astype(np.int64)
            return self._array(shaped) if shaped.dtype.kind in "biuf" else shaped
        if isinstance(shaped, dict):
            return {name: self._finish(member) for name, member in shaped.items()}
        return self._list(list(map(self._finish, shaped))) if isinstance(shaped, list) else shaped

    def _array(self, array: Any) -> Any:
        return np.asarray(array, **self._options)

    def _list(self, items: list[Any]) -> Any:
        alike = (type(item) is np.ndarray and (item.shape, item.dtype) == (items[0].shape, object) for item in items)
        return np.stack(items) if items and all(alike) else objects(items)


class Torch(Numpy):
    """As NumPy's, but with lists where that has arrays of objects or of text."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._torch = need("torch")

    def _quick_finish(self, feature: Feature) -> Callable[[Any], Any]:
        finish = super()._quick_finish(feature)
        return self._torch.from_numpy if finish is _same else finish

    def _scalar(self, value: Any, dtype: str) -> Any:
        if dtype not in NUMBERS:
            return self._finish(self._element(value, dtype))
        if value is None or dtype in FLOATS:
            float_type = self._float(dtype if dtype in FLOATS else "float64")
            with np.errstate(over="ignore"):
                return self._array(np.array(np.nan if value is None else value, float_type))
        return self._array(np.array(value, np.int64 if self._to_standard and value < 2**63 else dtype))

    def _texts(self, values: list[Any], dtype: str) -> Any:
        return values

    def _picture(self, pixels: NDArray[np.generic]) -> NDArray[np.generic]:
        return np.ascontiguousarray(np.atleast_3d(pixels).transpose(2, 0, 1))

    def _element(self, value: Any, dtype: str) -> Any:
        if isinstance(value, float) and not self._options.get("dtype"):
            with np.errstate(over="ignore"):
                return np.array(value, self._float(dtype))
        return super()._element(value, dtype)

    def _array(self, array: Any) -> Any:
        if not self._options:
            return self._torch.from_numpy(array)
        # torch can do little with these.
        tensor = self._torch.from_numpy(array.astype(np.int64) if array.dtype in (np.uint16, np.uint32) else array)
        if self._options.keys() <= {"dtype", "device"}:
            return tensor.to(**self._options)
        return self._torch.tensor(tensor.numpy(), **self._options)

    def _list(self, items: list[Any]) -> Any:
        return items


def _is_decoded(feature: Feature) -> bool:
    return isinstance(feature, Coded) and feature.decode


def _same(value: Any) -> Any:
    return value


def objects(items: Sequence[object]) -> NDArray[np.object_]:
    return np.fromiter(items, object, len(items))
