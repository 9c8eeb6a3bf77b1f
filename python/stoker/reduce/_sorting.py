"""A stable argsort."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.reduce._backends import choose
from stoker.reduce._operands import Operand, as_array, as_axis


def argsort(
    a: Operand,
    axis: int | None = -1,
    dtype: DTypeLike | None = None,
    *,
    backend: str = "auto",
    threads: int | None = None,
) -> Any:
    """Returns the indices that sort an array, as `np.argsort(a, axis, kind="stable")` does.

    The other arguments are as for `stoker.reduce.sum`.

    Args:
        axis: The axis to sort along, or None for the flattened array.
        dtype: The integer type of the indices. By default it is int64.
    """
    array, device = as_array(a, "a")
    worker = choose(backend, threads, device)
    try:
        positions = np.dtype(np.int64 if dtype is None else dtype)
    except (TypeError, ValueError, SyntaxError):
        positions = np.dtype(object)
    if positions.kind not in "iu" or not positions.isnative:
        raise ArgumentTypeError(f"dtype must be one of integers, not {dtype!r}")
    with worker.context():
        if axis is None or not array.ndim:
            array, axis = array.reshape(-1), axis or 0
        place = as_axis(axis, array.ndim)
        if array.shape[place] - 1 > np.iinfo(positions.name).max:
            raise ArgumentError(f"{positions} cannot hold the positions in a row of {array.shape[place]}")
        if not array.size:
            return worker.xp.zeros(array.shape, positions)
        order = worker.argsort(worker.take(array.swapaxes(place, -1)), positions)
        return worker.xp.ascontiguousarray(order.swapaxes(place, -1))
