"""The kernels of reduce.cu and argsort.cu, in Numba's CUDA.

An array comes as its flat `elements` and a `layout`: the place of its first element, its kind, its number of axes,
eight lengths and eight strides.
"""

import math
from typing import Any

import numpy as np
from numba import config, cuda

from stoker._cuda import MAX_AXES
from stoker.reduce._backends import LANES, RUN, Array
from stoker.reduce._cupy import DEVIATION, LONGEST_ROW, MAGNITUDE, MAX_WARPS, SUBTREES

#: float16 and bfloat16 (BRAIN) come as their bits, and bool as a byte.
UNSIGNED, SIGNED, FLOAT, HALF, BRAIN, FLAG = range(6)
_RUN_ROWS, _THREADS = RUN // LANES, MAX_WARPS * LANES
Layout = tuple[int, ...]
_SIGN, _LAST = np.uint64(1 << 63), np.uint64(2**64 - 1)

device = cuda.jit(device=True)
kernel = cuda.jit

if config.ENABLE_CUDASIM:

    def _product(x: float, y: float) -> Any:
        return x * y

else:
    from numba.cuda import libdevice

    # Numba would fuse a plain product with the addition after it.
    _product = libdevice.dmul_rn


@device
def _element(elements: Array, layout: Layout, index: int) -> Any:
    place = layout[0]
    for axis in range(layout[2] - 1, 0, -1):
        place += index % layout[3 + axis] * layout[3 + MAX_AXES + axis]
        index //= layout[3 + axis]
    return elements[place + index * layout[3 + MAX_AXES]]


@device
def _float(elements: Array, layout: Layout, index: int) -> Any:
    stored = _element(elements, layout, index)
    if layout[1] == FLAG:
        return 1.0 if stored else 0.0
    if layout[1] != HALF and layout[1] != BRAIN:
        return np.float64(stored)
    bits = np.int64(stored)
    if layout[1] == BRAIN:
        return np.float64(np.uint32(bits << 16).view(np.float32))
    power, fraction = bits >> 10 & 31, bits & 1023
    steps = np.float64(fraction if power == 0 else (fraction + 1024) << (power - 1))
    magnitude = _product(steps, 2.0**-24) if power < 31 else math.nan if fraction else math.inf
    return -magnitude if bits >> 15 else magnitude


@device
def _integer(elements: Array, layout: Layout, index: int) -> Any:
    stored = _element(elements, layout, index)
    return np.uint64(stored != 0) if layout[1] == FLAG else np.uint64(np.int64(stored))


@device
def _float_term(
    a: Array, a_layout: Layout, b: Array, b_layout: Layout, index: int, term: int, squares: int, centre: float
) -> Any:
    value = _float(a, a_layout, index)
    if b_layout[2] >= 0:
        value = _product(value, _float(b, b_layout, index))
    if term == DEVIATION:
        return _product(value - centre, value - centre) if squares else value - centre
    return abs(value) if term == MAGNITUDE else value


@device
def _integer_term(
    a: Array, a_layout: Layout, b: Array, b_layout: Layout, index: int, term: int, squares: int, centre: float
) -> Any:
    value = _integer(a, a_layout, index)
    return value * _integer(b, b_layout, index) if b_layout[2] >= 0 else value


def _fold_kernel(term_at: Any, kind: Any) -> Any:
    nothing, zero = kind(-0.0), kind(0)

    def fold(
        a: Array,
        a_layout: Layout,
        b: Array,
        b_layout: Layout,
        mask: Array,
        mask_layout: Layout,
        centres: Array,
        output: Array,
        cut: tuple[int, int, int, int],
        term: int,
    ) -> None:
        """A layout with -1 axes means that there is no such array."""
        sums, terms, parts, warp_runs = cut
        lanes, stack = cuda.shared.array(_THREADS, kind), cuda.local.array(48, kind)
        thread, warps, outputs = cuda.threadIdx.x, cuda.blockDim.x // LANES, 2 if term == DEVIATION else 1
        lane, warp = thread % LANES, thread // LANES
        # Earlier subtrees are added in pairs from the first row on.
        rows = 1 if term == SUBTREES else _RUN_ROWS
        for task in range(cuda.blockIdx.x, sums * parts, cuda.gridDim.x):
            row, part, squares = task // outputs // parts, task // outputs % parts, task % outputs
            centre = centres[row] if term == DEVIATION else zero
            first, depth, run = (part * warps + warp) * warp_runs * RUN + lane, 0, 0
            for start in range(first, min(first + warp_runs * RUN, terms), rows * LANES):
                subtree = nothing
                for place in range(start, min(start + rows * LANES, terms), LANES):
                    if mask_layout[2] < 0 or _element(mask, mask_layout, row * terms + place):
                        subtree += term_at(a, a_layout, b, b_layout, row * terms + place, term, squares, centre)
                done, run = run, run + 1
                while done & 1:
                    depth, done = depth - 1, done >> 1
                    subtree = stack[depth] + subtree
                stack[depth], depth = subtree, depth + 1
            total = nothing
            for level in range(depth - 1, -1, -1):
                total = stack[level] + total
            lanes[thread], step = total, 1
            cuda.syncthreads()
            while step < warps:
                if warp % (2 * step) == 0:
                    lanes[thread] += lanes[thread + step * LANES]
                step *= 2
                cuda.syncthreads()
            if parts > 1 and warp == 0:
                output[((row * outputs + squares) * parts + part) * LANES + lane] = lanes[lane]
            if parts == 1 and thread == 0:
                for level in range(1, 6):
                    for lower in range(LANES >> level):
                        lanes[lower] += lanes[lower + (LANES >> level)]
                output[row * outputs + squares] = lanes[0] + zero
            cuda.syncthreads()

    return kernel(fold)


fold_floats, fold_integers = _fold_kernel(_float_term, np.float64), _fold_kernel(_integer_term, np.uint64)


@device
def _key(elements: Array, layout: Layout, index: int) -> Any:
    if layout[1] != FLOAT and layout[1] != HALF and layout[1] != BRAIN:
        key = _integer(elements, layout, index)
        return key ^ _SIGN if layout[1] == SIGNED else key
    value = _float(elements, layout, index)
    magnitude = np.float64(abs(value)).view(np.uint64)
    return _LAST if value != value else _SIGN - magnitude if value < 0 else _SIGN + magnitude


@kernel
def sort_rows(elements: Array, layout: Layout, order: Array, rows: int, length: int, padded: int) -> None:
    # The simulator tells shared arrays apart by their line.
    keys = cuda.shared.array(LONGEST_ROW, np.uint64)
    positions = cuda.shared.array(LONGEST_ROW, np.uint16)
    thread, threads = cuda.threadIdx.x, cuda.blockDim.x
    for row in range(cuda.blockIdx.x, rows, cuda.gridDim.x):
        for at in range(thread, padded, threads):
            keys[at], positions[at] = _key(elements, layout, row * length + at) if at < length else _LAST, at
        cuda.syncthreads()
        size, gap = 2, 1
        while size <= padded:
            for pair in range(thread, padded // 2, threads):
                low = 2 * pair - (pair & (gap - 1))
                high = low + gap
                is_after = keys[low] > keys[high] or (keys[low] == keys[high] and positions[low] > positions[high])
                if is_after == (low & size == 0):
                    keys[low], keys[high] = keys[high], keys[low]
                    positions[low], positions[high] = positions[high], positions[low]
            size, gap = (size, gap // 2) if gap > 1 else (2 * size, size)
            cuda.syncthreads()
        for at in range(thread, length, threads):
            order[row * length + at] = positions[at]


@kernel
def make_keys(elements: Array, layout: Layout, keys: Array) -> None:
    for at in range(cuda.grid(1), len(keys), cuda.gridsize(1)):
        keys[at] = _key(elements, layout, at)


@kernel
def mean_product_on_one_thread(a: Array, b: Array, result: Array) -> None:
    """For `compare`: how not to use a GPU."""
    total = 0.0
    for place in range(len(a)):
        total += a[place] * b[place]
    result[0] = total / len(a)
