"""The one order of additions."""

import math
from collections.abc import Sequence

import numpy as np

from stoker.reference._types import Array

LANES, RUN_ROWS = 32, 16


def ordered_sum(terms: Array) -> Array:
    """Along the last axis, of float64."""
    run = LANES * RUN_ROWS
    padding = [(0, 0)] * (terms.ndim - 1) + [(0, -terms.shape[-1] % run if terms.shape[-1] else run)]
    padded = np.pad(terms, padding, constant_values=-0.0)
    rows = padded.reshape(*terms.shape[:-1], padded.shape[-1] // run, RUN_ROWS, LANES)
    runs = rows[..., 0, :]
    for row in range(1, RUN_ROWS):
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


def fold(factors: Sequence[Array], kept: int, term: str, centres: Array | None = None) -> Array:
    """The sums over all but `kept` leading axes, flat. Of deviations, each is followed by that of the squares."""
    dtype = np.uint64 if term == "wrapped" else np.float64
    rows = [factor.astype(dtype).reshape(math.prod(factor.shape[:kept]), -1) for factor in factors]
    terms = rows[0] if len(rows) == 1 else rows[0] * rows[1]
    if centres is not None:
        deviations = terms - centres[:, None]
        return ordered_sum(np.stack([deviations, deviations * deviations], axis=1)).ravel()
    if term == "wrapped":
        return np.asarray(terms.sum(axis=1))
    return ordered_sum(np.abs(terms) if term == "magnitude" else terms)


def byte_moments(pixels: Array, channel_axis: int) -> list[list[int]]:
    channels = np.moveaxis(pixels, channel_axis, 0).astype(np.uint64)
    return [[int(channel.sum()), int((channel * channel).sum())] for channel in channels]


def argsort(rows: Array) -> Array:
    return np.argsort(rows, kind="stable")
