"""The arguments that every loader takes, checked and with their defaults filled in."""

from typing import Any, NamedTuple

from stoker import _arguments
from stoker._arguments import whole_number
from stoker._ranks import ranks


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
    rank, world_size = ranks(rank, world_size)
    if seed is None:
        # Ranks must agree on the order, and cannot ask one another.
        seed = _arguments.fresh_seed() if world_size == 1 else 0
    return Options(
        batch_size=whole_number(batch_size, "batch_size", 1),
        shuffle=bool(shuffle),
        seed=_arguments.seed(seed),
        threads=_arguments.threads(threads),
        drop_last=bool(drop_last),
        rank=rank,
        world_size=world_size,
        prefetch=None if prefetch is None else whole_number(prefetch, "prefetch", 1),
        max_bad_samples=None if max_bad_samples is None else whole_number(max_bad_samples, "max_bad_samples"),
    )
