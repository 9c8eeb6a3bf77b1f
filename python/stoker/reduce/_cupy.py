"""The backend "cupy": how work is cut up for a GPU, and the launches of reduce.cu and argsort.cu."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np

from stoker import _cuda
from stoker.reduce._backends import LANES, RUN, Array, Backend, Term

#: As in the kernels.
MAX_WARPS, LONGEST_ROW = 8, 2048
VALUE, MAGNITUDE, DEVIATION, SUBTREES = range(4)


class Cut(NamedTuple):
    """Each of `sums` has `terms` terms, in `parts` subtrees of `warp_runs` runs for each warp of a block."""

    sums: int
    terms: int
    parts: int
    warp_runs: int


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


class Cupy(Backend):
    """Host arrays are copied over, and their results come back."""

    def __init__(self, threads: int | None, device: int | None) -> None:
        self._cupy, self._is_for_host = _cuda.cupy(), device is None
        self._device: int = self._cupy.cuda.runtime.getDevice() if device is None else device
        self.xp = np if self._is_for_host else self._cupy

    @contextlib.contextmanager
    def context(self) -> Iterator[None]:
        with np.errstate(all="ignore"), _cuda.on(self._device):
            yield

    def take(self, array: Array) -> _cuda.DeviceArray:
        return _cuda.upload(array) if self._is_for_host else _cuda.addressable(array)

    def fold(self, factors: Sequence[Array], kept: int, term: Term, centres: Array | None, mask: Array | None) -> Array:
        code = {"magnitude": MAGNITUDE, "deviation": DEVIATION}.get(term, VALUE)
        sums = math.prod(factors[0].shape[:kept]) * (2 if code == DEVIATION else 1)
        centres = None if centres is None else self.take(centres)
        while True:
            terms = math.prod(factors[0].shape[kept:])
            runs = -(-terms // RUN)
            warps = min(MAX_WARPS, _power_of_two(runs))
            # Many short tasks end together. What they leave is little, and one block for each sum adds it.
            wanted = 1 if code == SUBTREES else -(-_cuda.blocks_for(2**62) // sums)
            warp_runs = _power_of_two(-(-runs // (warps * wanted)))
            cut = Cut(sums, terms, -(-runs // (warps * warp_runs)), warp_runs)
            shape = (sums, cut.parts * LANES) if cut.parts > 1 else (sums,)
            output = self._cupy.empty(shape, np.uint64 if term == "wrapped" else np.float64)
            self._launch_fold(
                _cuda.blocks_for(sums * cut.parts), warps * LANES, factors, mask, centres, output, cut, code
            )
            if cut.parts == 1:
                return self._give(output)
            factors, kept, mask, centres, code = [output], 1, None, None, SUBTREES

    def argsort(self, rows: Array, dtype: np.dtype[np.generic]) -> Array:
        length = rows.shape[-1]
        if length > LONGEST_ROW:
            keys = self._cupy.empty(rows.shape, np.uint64)
            self._launch_keys(_cuda.blocks_for(-(-rows.size // 256)), 256, rows, keys)
            return self._give(self._cupy.argsort(keys, axis=-1).astype(dtype, copy=False))
        order, padded, count = self._cupy.empty(rows.shape, dtype), _power_of_two(length), rows.size // length
        self._launch_sort(
            _cuda.blocks_for(count), min(max(padded // 2, LANES), 512), rows, order, count, length, padded
        )
        return self._give(order)

    def _give(self, result: _cuda.DeviceArray) -> Array:
        return cast(Array, result.get() if self._is_for_host else result)

    def _launch_fold(
        self,
        blocks: int,
        threads: int,
        factors: Sequence[Array],
        mask: Array | None,
        centres: Array | None,
        output: Array,
        cut: Cut,
        term: int,
    ) -> None:
        name = "fold_floats" if output.dtype.kind == "f" else "fold_integers"
        arrays = map(_cuda.described, [*[*factors, None][:2], mask])
        _cuda.launch("reduce.cu", name, blocks, threads, *arrays, centres, output, *cut, term)

    def _launch_sort(self, blocks: int, threads: int, rows: Array, order: Array, *sizes: int) -> None:
        _cuda.launch("argsort.cu", "sort_rows", blocks, threads, _cuda.described(rows), order, *sizes, order.itemsize)

    def _launch_keys(self, blocks: int, threads: int, rows: Array, keys: Array) -> None:
        _cuda.launch("argsort.cu", "make_keys", blocks, threads, _cuda.described(rows), keys, rows.size)
