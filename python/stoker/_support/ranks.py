"""Which of a distributed job's processes this is."""

import os

from stoker._support import lightning_state, torch_state
from stoker._support.checks import whole_number
from stoker.errors import ArgumentError


def ranks(rank: int | None = None, world_size: int | None = None) -> tuple[int, int]:
    """What is not given comes from Lightning's trainer, else torch.distributed, else RANK and WORLD_SIZE.

    Trainers make the process group after the user has made the loader, so call this at each use.
    """
    if rank is None or world_size is None:
        found_rank, found_size = lightning_state.ranks() or torch_state.distributed_rank() or _from_environment()
        if world_size is None:
            world_size = 1 if found_size is None else found_size
        if rank is None:
            rank = 0 if world_size == 1 else found_rank
        if rank is None:
            raise ArgumentError(f"world_size is {world_size}, but the rank is unknown; pass rank= or set RANK")
    if rank >= whole_number(world_size, "world_size", 1):
        raise ArgumentError(f"rank {rank} does not exist when world_size is {world_size}")
    return rank, world_size


def _from_environment() -> tuple[int | None, int | None]:
    rank, world_size = _variable("RANK"), _variable("WORLD_SIZE")
    # Lightning starts the script again for each further rank, with these variables. Until the process group exists,
    # those runs must see what the first one saw, or `len(loader)` would differ among them.
    if rank is None and "LOCAL_RANK" in os.environ and "NODE_RANK" in os.environ:
        return None, None
    return rank, world_size


def _variable(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    if text and not text.isdecimal():
        raise ArgumentError(f"{name} is {text!r}; set it to a whole number")
    return int(text) if text else None
