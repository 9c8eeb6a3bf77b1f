"""The line that says where a figure was measured, and the memory of this process."""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import stoker


def describe_machine(*packages: str) -> str:
    """With the versions of `packages`, as pip names them."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    cores = len(os.sched_getaffinity(0))
    versions = "".join(f", {name} {version(name)}" for name in packages)
    return f"*{model}, {cores} cores, {stoker.simd_level()}; stoker {stoker.__version__}{versions}*"


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6
