"""The backend "numba": kernels for the CPU that release the GIL, on Python's threads."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba
import numpy as np
from numpy.typing import DTypeLike

from stoker._support import checks
from stoker.reduce._backends import LANES, RUN, Array, Backend, Term, holds_floats

#: The elements of one turn. A power of two, so a piece of a long row is a subtree.
_PIECE = 1 << 18
_VALUE, _PRODUCT, _DEVIATION, _SQUARE, _MAGNITUDE = range(5)

Result = TypeVar("Result")

kernel = numba.njit(nogil=True, error_model="numpy")


@kernel
def _add_row(lanes: Array, values: Array, factors: Array, centre: float, term: int) -> None:
    if term == _VALUE:
        for lane in range(len(values)):
            lanes[lane] += values[lane]
    elif term == _PRODUCT:
        for lane in range(len(values)):
            lanes[lane] += values[lane] * factors[lane]
    elif term == _DEVIATION:
        for lane in range(len(values)):
            lanes[lane] += values[lane] - centre
    elif term == _SQUARE:
        for lane in range(len(values)):
            lanes[lane] += (values[lane] - centre) * (values[lane] - centre)
    else:
        for lane in range(len(values)):
            lanes[lane] += abs(values[lane] * factors[lane])


@kernel
def _lanes(a: Array, b: Array, centres: Array, term: int, output: Array) -> None:
    """`a` and `b` hold rows of one length, one for each row of `output`."""
    stack, length = np.empty((16, LANES)), len(a) // len(output)
    for row in range(len(output)):
        depth, end = 0, (row + 1) * length
        for run, start in enumerate(range(row * length, end, RUN)):
            lanes = stack[depth]
            lanes[:] = -0.0
            for first in range(start, min(start + RUN, end), LANES):
                last = min(first + LANES, end)
                _add_row(lanes, a[first:last], b[first:last], centres[row], term)
            depth += 1
            while depth > 1 and (run & 1 or start + RUN >= end):
                depth, run = depth - 1, run >> 1
                _add_row(stack[depth - 1], stack[depth], stack[depth], 0.0, _VALUE)
        for lane in range(LANES):
            output[row, lane] = stack[0, lane]


@kernel
def _wrapped(a: Array, b: Array, output: Array) -> None:
    length = len(a) // len(output)
    for row in range(len(output)):
        total = np.uint64(0)
        for place in range(row * length, (row + 1) * length):
            total += a[place] * b[place]
        output[row] = total


@kernel
def _sort_rows(keys: Array, output: Array) -> None:
    """By radix, a byte at a time, leaving out the bytes in which a row's keys agree."""
    length, starts = keys.shape[1], np.empty(257, np.int64)
    order, spare = np.empty(length, np.int64), np.empty(length, np.int64)
    for row in range(len(keys)):
        row_keys, varying = keys[row], np.uint64(0)
        for place in range(length):
            order[place], varying = place, varying | (row_keys[place] ^ row_keys[0])
        for byte in range(8):
            shift, mask = np.uint64(8 * byte), np.uint64(255)
            if varying >> shift & mask:
                starts[:] = 0
                for place in range(length):
                    starts[np.int64(row_keys[place] >> shift & mask) + 1] += 1
                for bucket in range(256):
                    starts[bucket + 1] += starts[bucket]
                for position in order:
                    digit = np.int64(row_keys[position] >> shift & mask)
                    spare[starts[digit]] = position
                    starts[digit] += 1
                order, spare = spare, order
        for place in range(length):
            output[row, place] = order[place]


def _add_subtrees(subtrees: Array) -> Array:
    """The last two axes are subtrees and their lanes. Subtrees are added in pairs, and then lanes by halves."""
    while (count := subtrees.shape[-2]) > 1:
        paired = subtrees[..., ::2, :].copy()
        paired[..., : count // 2, :] += subtrees[..., 1::2, :]
        subtrees = paired
    lanes = subtrees[..., 0, :]
    while lanes.shape[-1] > 1:
        lanes = np.add(*np.split(lanes, 2, axis=-1))
    # Adding +0 turns -0 into +0, which is what NumPy gives.
    return lanes[..., 0] + 0.0


def _stretch(array: Array, start: int, stop: int, dtype: DTypeLike) -> Array:
    """Of the elements in C order. Numba compiles anew for an array that is read-only, so all are."""
    if array.flags.c_contiguous:
        values = np.require(array.reshape(-1)[start:stop], dtype, "A").view()
    else:
        walk = np.nditer(array, ["external_loop", "buffered", "ranged"], order="C", op_dtypes=[dtype], casting="unsafe")
        walk.iterrange = start, stop  # type: ignore[misc]
        values = np.concatenate([np.array(part) for part in walk])
    values.flags.writeable = False
    return values


def _keys(values: Array) -> Array:
    """uint64 that order as the float64 or integer `values` do."""
    sign = np.uint64(1 << 63)
    if values.dtype.kind != "f":
        return values.view(np.uint64) ^ (sign if values.dtype.kind == "i" else np.uint64(0))
    magnitudes = np.abs(values).view(np.uint64)
    return np.where(np.isnan(values), ~np.uint64(0), np.where(values < 0, sign - magnitudes, sign + magnitudes))


class Numba(Backend):
    def _each(self, work: Callable[[int], Result], pieces: range) -> Iterable[Result]:
        def quietly(piece: int) -> Result:
            with self.context():
                return work(piece)

        if len(pieces) == 1 or (threads := checks.threads(self.threads)) == 1:
            return list(map(work, pieces))
        with ThreadPoolExecutor(threads) as pool:
            return list(pool.map(quietly, pieces))

    def fold(self, factors: Sequence[Array], kept: int, term: Term, centres: Array | None, mask: Array | None) -> Array:
        rows, length = math.prod(factors[0].shape[:kept]), math.prod(factors[0].shape[kept:])
        together, parts = max(_PIECE // max(length, LANES), 1), -(-length // _PIECE)
        terms = {"deviation": [_DEVIATION, _SQUARE], "magnitude": [_MAGNITUDE]}.get(term, [len(factors) - 1])

        def work(piece: int) -> Array:
            first, part = piece // parts * together, piece % parts
            count, start = min(together, rows - first), first * length + part * _PIECE
            stop = min(start + _PIECE, (first + count) * length)
            a, *others = (
                _stretch(each, start, stop, np.uint64 if term == "wrapped" else np.float64) for each in factors
            )
            own = np.zeros(count) if centres is None else centres[first : first + count]
            if mask is not None:
                flags = _stretch(mask, start, stop, bool)
                if centres is not None:
                    # A term that is left out has no deviation, even from a centre that is not finite.
                    a, own = (a.reshape(count, -1) - own[:, None]).ravel(), np.zeros(count)
                a, *others = (_stretch(np.where(flags, each, 0), 0, len(each), each.dtype) for each in (a, *others))
            b = (
                others[0]
                if others
                else a
                if term in ("value", "deviation")
                else _stretch(np.ones_like(a), 0, len(a), a.dtype)
            )
            if term == "wrapped":
                _wrapped(a, b, sums := np.empty(count, np.uint64))
                return sums
            lanes = np.empty((len(terms), count, LANES))
            for code, output in zip(terms, lanes, strict=True):
                _lanes(a, b, own, code, output)
            return lanes[:, 0] if parts > 1 else _add_subtrees(lanes[:, :, None]).T

        results = np.concatenate(list(self._each(work, range(-(-rows // together) * parts))))
        if term == "wrapped":
            return np.asarray(results.reshape(rows, parts).sum(axis=1))
        return (_add_subtrees(results.reshape(rows, parts, -1, LANES).swapaxes(1, 2)) if parts > 1 else results).ravel()

    def argsort(self, rows: Array, dtype: np.dtype[np.generic]) -> Array:
        length = rows.shape[-1]
        order, together = np.empty((rows.size // length, length), dtype), max(_PIECE // length, 1)
        wide = np.float64 if holds_floats(rows) else np.int64 if rows.dtype.kind == "i" else np.uint64

        def work(first: int) -> None:
            target = order[first : first + together]
            keys = _keys(_stretch(rows, first * length, first * length + target.size, wide)).reshape(target.shape)
            _sort_rows(keys, positions := np.empty(target.shape, np.int64))
            target[...] = positions

        self._each(work, range(0, len(order), together))
        return order.reshape(rows.shape)
