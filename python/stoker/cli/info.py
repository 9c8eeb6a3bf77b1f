"""Shows versions, the SIMD level, threads, backends and limits."""

import argparse
import platform

import numpy as np

import stoker
from stoker import _native


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(options: argparse.Namespace) -> None:
    facts = {
        "stoker": f"{stoker.__version__} ({'optimised' if _native.OPTIMISED else 'debug build: slow'})",
        "python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "numpy": np.__version__,
        "simd": f"{stoker.simd_level()} (this CPU has {', '.join(stoker.simd_levels())})",
        "threads": _native.default_threads(),
        "jpeg decoder": f"built in, {stoker.simd_level()}",
        "image backends": "rust (in use), reference (NumPy, for checking)",
        **{
            f"{part} backend {name}": f"cannot run: {obstacle}" if obstacle else "ready"
            for part in ("audio", "reduce")
            for name, obstacle in getattr(stoker, part).backends().items()
        },
        "auto picks": "rust, and cupy for reductions of arrays that are on a GPU",
        **stoker.get_limits(),
    }
    width = max(map(len, facts))
    for name, value in facts.items():
        print(f"{name:{width}}  {value}")
