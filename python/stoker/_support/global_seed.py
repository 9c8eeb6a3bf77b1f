"""Seeds for what the user left unseeded. They follow torch's global generator, or NumPy's if torch is not in use."""

import sys
import time
from collections import Counter

import numpy as np

from stoker import _native
from stoker._support import torch_state
from stoker.errors import ArgumentError

#: Any JSON reader keeps so many bits whole.
_BITS = 53
_PATIENCE_SECONDS = 600

#: How often this process has agreed on a seed with the other ranks, for each subject.
_agreements: Counter[str] = Counter()


def drawn() -> int:
    """The global generator's next draw: another one each time, and the same ones again under the same global seed."""
    if (torch := sys.modules.get("torch")) is None:
        return int(np.random.randint(2**_BITS, dtype=np.int64))  # noqa: NPY002
    return int(torch.randint(2**_BITS, (), device="cpu"))


def steady(ordinal: int) -> int:
    """A function of the global seed and `ordinal`, so that a resumed run finds it whatever was drawn before."""
    if (torch := sys.modules.get("torch")) is None:
        return drawn()
    return _native.derive_seed(torch.initial_seed(), ordinal) >> (64 - _BITS)


def shared(subject: str, rank: int, world_size: int, ordinal: int) -> int:
    """One seed for all ranks, though each may have its own global seed: rank 0's, or 0 if they cannot ask it.

    It goes through the group's store and not through a collective, so that rank 0 can use a loader alone.
    """
    if torch_state.distributed_rank() != (rank, world_size):
        return 0
    store = sys.modules["torch.distributed"].distributed_c10d._get_default_store()
    key = f"stoker/seed/{subject}/{_agreements[subject]}"
    if rank == 0:
        # A restarted job may find its key still there, and the others may have read that value already.
        store.compare_set(key, "", str(steady(ordinal)))
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not store.check([key]):
        if time.monotonic() > deadline:
            raise ArgumentError(
                f"rank {rank} has waited {_PATIENCE_SECONDS} s for rank 0 to use its loader of the same data and "
                "choose the seed; give all ranks the same data, or pass seed="
            )
        time.sleep(0.01)
    _agreements[subject] += 1
    return int(store.get(key))
