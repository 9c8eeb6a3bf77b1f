"""What torch knows about this process. torch is asked only if the user has already imported it."""

import os
import sys


def worker_seed() -> int | None:
    """The seed of the DataLoader worker that this process is, or None if it is not one."""
    get_worker_info = getattr(sys.modules.get("torch.utils.data"), "get_worker_info", None)
    worker = get_worker_info() if get_worker_info else None
    return None if worker is None else int(worker.seed)


def distributed_rank() -> tuple[int, int] | None:
    """The rank and world size of the default process group, or None if there is none."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not (distributed.is_available() and distributed.is_initialized()):
        return None
    return distributed.get_rank(), distributed.get_world_size()


def local_ranks() -> int | None:
    """How many ranks of the default process group run on this machine, or None if there is no group.

    torch does not record it and Lightning sets no variable for it, so this goes by how such jobs are laid out.
    """
    if (found := distributed_rank()) is None:
        return None
    world_size, address = found[1], os.environ.get("MASTER_ADDR", "localhost")
    if address in ("localhost", "::1") or address.startswith("127."):
        return world_size
    if (nodes := os.environ.get("SLURM_NNODES", "")).isdecimal():
        return -(-world_size // max(int(nodes), 1))
    return min(world_size, int(sys.modules["torch"].cuda.device_count()) or 1)
