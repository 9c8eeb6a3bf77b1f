"""How much memory this process can count on."""

import contextlib
import os
from pathlib import Path

from stoker._support import torch_state

#: Where the system does not tell.
_ASSUMED_BYTES = 8 << 30


def share() -> int:
    """The machine's bytes, or the limit of a container or a SLURM job, divided among the ranks on this machine."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else _ASSUMED_BYTES]
    with contextlib.suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = {"": "{}/memory.max", "memory": "memory{}/memory.limit_in_bytes"}.get(controllers)
            for parent in [Path(group), *Path(group).parents] if name else ():
                with contextlib.suppress(OSError, ValueError):
                    limits.append(int(Path(f"/sys/fs/cgroup/{name}".format(parent)).read_text()))
    return min(limits) // (torch_state.local_ranks() or int(os.getenv("LOCAL_WORLD_SIZE") or 1))
