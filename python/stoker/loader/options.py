"""The arguments that every loader takes, checked and with their defaults filled in."""

import os
from typing import Any, NamedTuple

from stoker import _arguments, _native, _torch
from stoker._arguments import whole_number
from stoker.errors import ArgumentError


class Options(NamedTuple):
    batch_size: int
    shuffle: bool
    seed: int
    threads: int
    drop_last: bool
    rank: int
    world_size: int
    prefetch: int | None
    max_bad_samples: int | None


def resolve(
    batch_size: Any,
    shuffle: Any,
    seed: Any,
    threads: Any,
    drop_last: Any,
    rank: Any,
    world_size: Any,
    prefetch: Any,
    max_bad_samples: Any,
) -> Options:
    rank, world_size = _ranks(rank, world_size)
    if seed is None:
        # Ranks must agree on the order, and cannot ask one another.
        seed = _arguments.fresh_seed() if world_size == 1 else 0
    return Options(
        batch_size=whole_number(batch_size, "batch_size", 1),
        shuffle=bool(shuffle),
        seed=_arguments.seed(seed),
        threads=_native.default_threads() if threads is None else whole_number(threads, "threads", 1, 1024),
        drop_last=bool(drop_last),
        rank=rank,
        world_size=world_size,
        prefetch=None if prefetch is None else whole_number(prefetch, "prefetch", 1),
        max_bad_samples=None if max_bad_samples is None else whole_number(max_bad_samples, "max_bad_samples"),
    )


def _ranks(rank: Any, world_size: Any) -> tuple[int, int]:
    if rank is None or world_size is None:
        found_rank, found_size = _torch.distributed_rank() or (_variable("RANK"), _variable("WORLD_SIZE"))
        if world_size is None:
            world_size = 1 if found_size is None else found_size
        if rank is None:
            rank = 0 if world_size == 1 else found_rank
        if rank is None:
            raise ArgumentError(f"world_size is {world_size}, but the rank is unknown; pass rank= or set RANK")
    return whole_number(rank, "rank"), whole_number(world_size, "world_size", 1)


def _variable(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    if text and not text.isdecimal():
        raise ArgumentError(f"{name} is {text!r}; set it to a whole number")
    return int(text) if text else None
