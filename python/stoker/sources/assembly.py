"""Making a native scan of columns and storage that Python has found."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support.problems import Problem
from stoker.sources.columns import Column, Columns

#: The columns that say where the bytes of images or clips, and of class maps, lie: the shard, the start, the length and
#: a checksum. A start of 0 marks bytes that are absent.
RANGES = ("blob_ranges", "map_ranges")
#: A request for so many bytes takes an object store about as long to send as to answer.
_BLOCK_BYTES = 2 << 20


class Description(NamedTuple):
    """What a scan holds besides its columns and its storage."""

    kind: str
    format: str
    source_format: str
    root: str
    problems: list[Problem]
    notes: list[str]


class Placement(NamedTuple):
    storage: _native.Storage
    #: `Addressing` in `rust/source/src/blobs/shards.rs` names what the ranges count.
    addressing: str


def assemble(description: Description, columns: _native.Columns, placement: Placement | None) -> _native.Scanned:
    """Without a placement, each sample is the file that it is named after."""
    if placement is None:
        return _native.assemble_files(description, columns)
    return _native.assemble_shards(description, columns, *placement)


def fingerprint(parts: Sequence[NDArray[np.generic]]) -> Column:
    """The column by which a loader's state knows the data that these arrays describe."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        hasher.update(str(part.shape).encode())
    return Column(np.frombuffer(hasher.digest()[:8], np.uint64), "fingerprint")


def blocks(columns: Columns) -> Column:
    """Groups neighbouring samples into blocks that one request fetches. An image and its map are never parted."""
    ranges = np.stack([columns.numbers(name, np.int64) for name in RANGES if name in columns])
    ranges = ranges[:, (ranges[..., 1] > 0).all(axis=0) & (ranges[..., 0] == ranges[0, :, 0]).all(axis=0)]
    if not ranges.size:
        return Column(np.empty((0, 3), np.uint64), "block")
    # With the shards laid end to end, one number places a byte.
    stride = -(-int((ranges[..., 1] + ranges[..., 2]).max() + 1) // _BLOCK_BYTES) * _BLOCK_BYTES
    firsts = ranges[..., 0] * stride + ranges[..., 1]
    order = np.argsort(firsts.min(axis=0), kind="stable")
    starts, ends = firsts.min(axis=0)[order], np.maximum.accumulate((firsts + ranges[..., 2]).max(axis=0)[order])
    cuts = np.flatnonzero(np.r_[True, starts[1:] >= ends[:-1]])
    cuts = cuts[np.r_[True, np.diff(starts[cuts] // _BLOCK_BYTES) > 0]]
    lengths = ends[np.r_[cuts[1:], len(ends)] - 1] - starts[cuts]
    return Column(np.stack([*np.divmod(starts[cuts], stride), lengths], axis=1).astype(np.uint64), "block")
