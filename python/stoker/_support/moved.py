"""The one table by which pickles of earlier releases find what has moved since.

A pickle names the module of each class and function in it, and `pickle` imports that. For a module that is gone, the
finder here gives a stand-in that holds only the names below. A class that changes its attributes migrates them in its
own `__setstate__`.
"""

import importlib
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

#: For each module that is gone, each of its pickled names and where that is now, as "module:name".
MOVED: dict[str, dict[str, str]] = {
    "stoker._problems": {"Problem": "stoker.detection:Problem"},
}


class MovedModules:
    """It comes last among the finders, so it is asked only about modules that do not exist."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in MOVED)
        return ModuleSpec(name, self, is_package=is_package) if name in MOVED or is_package else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """None asks for an ordinary, empty module."""

    def exec_module(self, module: ModuleType) -> None:
        for name, place in MOVED.get(module.__name__, {}).items():
            home, _, new_name = place.partition(":")
            setattr(module, name, getattr(importlib.import_module(home), new_name))


def register() -> None:
    sys.meta_path.append(MovedModules())
