"""Encoding and decoding the values of `Image`, `Json` and their kin, wherever they lie in a row."""

import dataclasses
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from stoker._support import checks
from stoker.datasets._schema._coded import Audio, Image, Json
from stoker.datasets._schema._types import LISTS, Coded, Feature, leaves, with_leaves
from stoker.datasets._storage._table import View

Convert = Callable[[object], object]
Item = TypeVar("Item")
Result = TypeVar("Result")

#: Quicker work is mostly Python's, for which threads would only take turns.
_SHARED_FROM_SECONDS = 400e-6
#: A quarter of the work on a picture holds the GIL, so more would only wait.
_MOST_THREADS = 4


def has_coded(feature: Feature) -> bool:
    return any(isinstance(leaf, Coded) for leaf in leaves(feature))


def converter(feature: Feature, of_leaf: Callable[[Coded], Convert | None]) -> Convert | None:
    """None if there is nothing to convert. A value of the wrong form is left for the writer to refuse."""
    if isinstance(feature, Coded):
        convert = of_leaf(feature)
        return convert and (lambda value: None if value is None else convert(value))
    if isinstance(feature, LISTS):
        item = converter(feature.feature, of_leaf)
        return item and (lambda value: [item(each) for each in value] if _is_list(value) else value)  # type: ignore[attr-defined]
    members = {
        name: found
        for name, member in (feature.items() if isinstance(feature, dict) else ())
        if (found := converter(member, of_leaf))
    }

    def of_dict(value: object) -> object:
        if not isinstance(value, Mapping):
            return value
        return {name: members[name](member) if name in members else member for name, member in value.items()}

    return of_dict if members else None


def _is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def decoder(feature: Feature) -> Convert | None:
    return converter(feature, lambda leaf: leaf.decode_example if leaf.decode else None)


def undecoded(views: Mapping[str, View], kinds: tuple[type, ...] = (Image, Audio, Json)) -> dict[str, View]:
    """The same columns, in which features of these kinds read as what is stored."""

    def as_stored(leaf: Feature) -> Feature:
        return dataclasses.replace(leaf, decode=False) if isinstance(leaf, kinds) else leaf  # type: ignore[type-var]

    return {name: view.as_feature(with_leaves(view.stored.feature, as_stored)) for name, view in views.items()}


def has_images(feature: Feature) -> bool:
    """Whether reading it decodes pictures."""
    return any(isinstance(leaf, Image) and leaf.decode for leaf in leaves(feature))


def each_of(work: Callable[[Item], Result], items: Sequence[Item], feature: Feature) -> list[Result]:
    """`work` of each item, which is a value of `feature`."""
    return list(ahead(work, items)) if len(items) > 2 and has_images(feature) else [work(item) for item in items]


def ahead(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """`work` of each item, in order. If the first two take long, threads work on a few items ahead of the caller."""
    seconds = 1.0
    for item in items[:2]:
        start, result = time.perf_counter(), work(item)
        seconds = min(seconds, time.perf_counter() - start)
        yield result
    if seconds < _SHARED_FROM_SECONDS or (threads := min(checks.threads(None), _MOST_THREADS)) == 1:
        yield from (work(item) for item in items[2:])
        return
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items[2:]:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
