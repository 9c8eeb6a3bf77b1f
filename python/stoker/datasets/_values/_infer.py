"""Features from values, for data that comes without them."""

import datetime
import decimal
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker.datasets._codecs.audio import AudioDecoder
from stoker.datasets._schema._coded import Audio, Image, Json
from stoker.datasets._schema._types import (
    BINARIES,
    INTEGERS,
    LISTS,
    NUMBERS,
    TEXTS,
    Feature,
    LargeList,
    List,
    Value,
    leaf,
    plain_feature,
)
from stoker.datasets._values import _plain, _times
from stoker.errors import ArgumentError, ArgumentTypeError

_SCALARS = {type(None): "null", bool: "bool", int: "int64", float: "float64", str: "string", bytes: "binary"}
_OPAQUE = (datetime.date, datetime.time, datetime.timedelta, decimal.Decimal, np.datetime64, np.timedelta64)
_TRANSPARENT = NUMBERS | TEXTS | BINARIES | {"null", "bool"}
_MAX_DEPTH = 30
#: `datasets` stores what tokenizers give in fewer bits.
_NARROW = {"input_ids": "int32", "attention_mask": "int8", "special_tokens_mask": "int8", "token_type_ids": "int8"}


def infer(values: Any, depth: int = 0, *, mixes: bool = False) -> Feature:
    """The feature that holds each of `values`, a list or an array.

    If it `mixes`, that is `Json` wherever the values differ in type or in their keys.
    """
    if depth > _MAX_DEPTH:
        raise ArgumentError(f"the values are nested more than {_MAX_DEPTH} deep")
    if isinstance(values, np.ndarray):
        return _of_arrays([values]).feature
    kinds = set(map(type, values))
    groups = {kind: values if len(kinds) == 1 else [each for each in values if type(each) is kind] for kind in kinds}
    found = (_of_one_type(kind, group, depth, mixes) for kind, group in groups.items())
    return reduce(mix if mixes else merge, found, Value("null"))


def _of_one_type(kind: type, values: list[Any], depth: int, mixes: bool) -> Feature:
    if kind is int and mixes and not -(2**63) <= min(values) <= max(values) < 2**63:
        return Value("uint64") if min(values) >= 0 and max(values) < 2**64 else Json()
    if kind in _SCALARS or issubclass(kind, str | bytes):
        return Value(_SCALARS.get(kind) or ("string" if issubclass(kind, str) else "binary"))
    if kind is AudioDecoder or _plain.is_pillow_image(kind):
        return Audio(values[0]._rate, num_channels=values[0]._channels) if kind is AudioDecoder else Image()
    if kind in _plain.NUMPY_NUMBERS:
        return Value(np.dtype(kind).name)
    if issubclass(kind, list | tuple):
        return List(infer(list(chain.from_iterable(values)), depth + 1, mixes=mixes))
    if kind is dict:
        names = dict.fromkeys(chain.from_iterable(values))
        for name in names:
            if not isinstance(name, str):
                raise ArgumentTypeError(f"the keys of a dict must be text, not {name!r}")
        if mixes and (not names or set(map(len, values)) != {len(names)}):
            return Json()
        return {name: infer([each.get(name) for each in values], depth + 1, mixes=mixes) for name in names}
    if issubclass(kind, _OPAQUE):
        return _times.feature_of(values)
    if kind is np.ndarray and all(each.dtype.kind in "biuf" for each in values):
        return _of_arrays(values)
    return infer(list(map(_plain.plain, values)), depth + 1, mixes=mixes)


def _of_arrays(arrays: list[NDArray[np.generic]]) -> Feature:
    forms = {(array.dtype, array.ndim) for array in arrays}
    features = (
        reduce(lambda inner, _: List(inner), range(ndim), Value(dtype.name if dtype.itemsize <= 8 else "float64"))  # type: ignore[arg-type,return-value]
        for dtype, ndim in forms
    )
    return reduce(merge, features)


def merge(one: Feature, other: Feature) -> Feature:
    """The feature that holds the values of both. The core's `Number::absorbs` has the same rule for numbers."""
    if one == other or other == Value("null"):
        return one
    if one == Value("null"):
        return other
    one, other = plain_feature(one), plain_feature(other)
    if isinstance(one, dict) and isinstance(other, dict):
        return {name: merge(one.get(name, Value("null")), other.get(name, Value("null"))) for name in one | other}
    if isinstance(one, LISTS) and isinstance(other, LISTS):
        return (LargeList if LargeList in (type(one), type(other)) else List)(merge(one.feature, other.feature))
    if isinstance(one, Value) and isinstance(other, Value):
        dtypes = {one.dtype, other.dtype}
        if len(dtypes) == 1 or dtypes <= TEXTS or dtypes <= BINARIES:
            return Value(min(dtypes, key=lambda dtype: not dtype.startswith("large")))
        if dtypes <= INTEGERS:
            return Value("uint64" if all(dtype.startswith("u") for dtype in dtypes) else "int64")
        if dtypes <= NUMBERS:
            return Value("float64")
        if wider := _times.wider(one.dtype, other.dtype):
            return Value(wider)
    raise ArgumentError(f"it mixes {one!r} and {other!r}")


def mix(one: Feature, other: Feature) -> Feature:
    """As `merge`, but with `Json` where the two differ in type or in their keys."""
    if isinstance(one, dict) and isinstance(other, dict):
        return {name: mix(one[name], other[name]) for name in one} if one.keys() == other.keys() else Json()
    if isinstance(one, List) and isinstance(other, List):
        return List(mix(one.feature, other.feature))
    # A negative number may lie among those of the one, and a number from 2^63 lies among those of the other.
    if Json() in (one, other) or {repr(one), repr(other)} == {repr(Value("int64")), repr(Value("uint64"))}:
        return Json()
    try:
        return merge(one, other)
    except ArgumentError:
        return Json()


def has_opaque(feature: Feature) -> bool:
    """Whether it holds times or decimals."""
    if isinstance(feature := leaf(feature), dict):
        return any(map(has_opaque, feature.values()))
    return feature.dtype not in _TRANSPARENT


def check_opaque(feature: Feature, values: Any, is_inferred: bool) -> None:
    """Refuses what the core would misread: a tuple as stored bytes, and a number or text among inferred times."""
    if isinstance(feature := plain_feature(feature), Value):
        is_strict = is_inferred and not feature.dtype.startswith("decimal")
        for kind in set(map(type, values)):
            if issubclass(kind, (tuple, int, float, str) if is_strict else tuple):
                raise ArgumentError(f"it takes {feature.dtype}, not a value of the type {kind.__name__}")
        return
    values = [each if isinstance(each, _plain.KNOWN) else _plain.plain(each) for each in values]
    if isinstance(feature, LISTS):
        items = [item for each in values if isinstance(each, list | tuple) for item in each]
        check_opaque(feature.feature, items, is_inferred)
        return
    for name, member in feature.items():
        if has_opaque(member):
            check_opaque(member, [each.get(name) for each in values if isinstance(each, dict)], is_inferred)


def narrowed(name: str, feature: Feature) -> Feature:
    """What to try first for a new column of this name; None if there is nothing."""
    if isinstance(feature, List) and (item := narrowed(name, feature.feature)):
        return List(item)
    return Value(_NARROW[name]) if name in _NARROW and feature == Value("int64") else None
