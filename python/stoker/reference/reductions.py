"""The one order of additions."""

import math
from collections.abc import Sequence

import numpy as np

from stoker.reference._types import Array

LANES, RUN_ROWS = 32, 16


def ordered_sum(terms: Array) -> Array:
    """Along the last axis, of float64."""
    # A short sum is not padded to a whole run, which would add only -0.0 and take most of the time.
    run_rows = min(max(-(-terms.shape[-1] // LANES), 1), RUN_ROWS)
    run = LANES * run_rows
    padding = [(0, 0)] * (terms.ndim - 1) + [(0, -terms.shape[-1] % run if terms.shape[-1] else run)]
    padded = np.pad(terms, padding, constant_values=-0.0)
    rows = padded.reshape(*terms.shape[:-1], padded.shape[-1] // run, run_rows, LANES)
    runs = rows[..., 0, :]
    for row in range(1, run_rows):
        runs = runs + rows[..., row, :]
    return add_subtrees(runs)


def add_subtrees(subtrees: Array) -> Array:
    """The last two axes are subtrees and their lanes."""
    while (count := subtrees.shape[-2]) > 1:
        pairs = subtrees[..., 0 : count - 1 : 2, :] + subtrees[..., 1::2, :]
        subtrees = np.concatenate([pairs, subtrees[..., count - count % 2 :, :]], axis=-2)
    lanes = subtrees[..., 0, :]
    while (half := lanes.shape[-1] // 2) > 0:
        lanes = lanes[..., :half] + lanes[..., half:]
    # NumPy's sums start from +0, so none is -0.
    return np.asarray(lanes[..., 0] + 0.0)


def fold(
    factors: Sequence[Array], kept: int, term: str, centres: Array | None = None, mask: Array | None = None
) -> Array:
    """The sums over all but `kept` leading axes, flat. Of deviations, each is followed by that of the squares.

    Where `mask` is false, a term keeps its place and adds nothing.
    """
    dtype = np.uint64 if term == "wrapped" else np.float64
    rows = [factor.astype(dtype).reshape(math.prod(factor.shape[:kept]), -1) for factor in factors]
    terms = rows[0] if len(rows) == 1 else rows[0] * rows[1]
    if centres is not None:
        terms = terms - centres[:, None]
    if mask is not None:
        terms = np.where(mask.reshape(terms.shape), terms, dtype(0))
    if centres is not None:
        return ordered_sum(np.stack([terms, terms * terms], axis=1)).ravel()
    if term == "wrapped":
        return np.asarray(terms.sum(axis=1))
    return ordered_sum(np.abs(terms) if term == "magnitude" else terms)


def byte_moments(pixels: Array, channel_axis: int) -> list[list[int]]:
    channels = np.moveaxis(pixels, channel_axis, 0).astype(np.uint64)
    return [[int(channel.sum()), int((channel * channel).sum())] for channel in channels]


def argsort(rows: Array) -> Array:
    # The order that ml_dtypes gives bfloat16 does not put NaN last.
    return np.argsort(rows.astype(np.float32) if rows.dtype.kind == "V" else rows, kind="stable")
