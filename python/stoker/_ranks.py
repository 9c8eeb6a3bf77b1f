"""Which of a distributed job's processes this is."""

import os
from typing import Any

from stoker import _torch
from stoker._arguments import whole_number
from stoker.errors import ArgumentError


def ranks(rank: Any = None, world_size: Any = None) -> tuple[int, int]:
    """What is not given comes from torch.distributed, or else from RANK and WORLD_SIZE."""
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
