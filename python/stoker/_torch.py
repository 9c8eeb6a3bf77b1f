"""What torch knows about this process. torch is asked only if the user has already imported it."""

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
