"""Lets code that imports another library get stoker's version of it, unchanged."""

import importlib
import importlib.util
import sys
from collections.abc import Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import cast

from stoker.errors import ArgumentError

_REPLACEMENTS = {"imgaug": "stoker.imgaug"}


def install(name: str) -> None:
    """Makes `import imgaug`, and that of each of its submodules, give stoker's own, even if imgaug is installed.

    Call this before anything imports imgaug; calling it again does nothing. It holds for this process and those forked
    from it. A spawned worker must call it too, so put the call at the top of the main module.

    Args:
        name: The library to stand in for, which must be "imgaug".
    """
    if not isinstance(name, str) or name not in _REPLACEMENTS:
        raise ArgumentError(f"stoker can stand in for {', '.join(map(repr, _REPLACEMENTS))}, not for {name!r}")
    present = sys.modules.get(name)
    if present is None:
        # A failed import of the real library, as of imgaug under NumPy 2, can leave submodules behind.
        for leftover in [module for module in sys.modules if module.partition(".")[0] == name]:
            del sys.modules[leftover]
    elif present is not sys.modules.get(_REPLACEMENTS[name]):
        where = getattr(present, "__file__", None) or "elsewhere"
        raise ArgumentError(f"{name} is already imported, from {where}; call stoker.install({name!r}) before that")
    if not any(isinstance(finder, _Alias) and finder.name == name for finder in sys.meta_path):
        sys.meta_path.insert(0, _Alias(name))


class _Alias:
    """Finds and loads a package's modules by handing out those of its replacement."""

    def __init__(self, name: str) -> None:
        self.name = name

    def find_spec(
        self, fullname: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, dot, rest = fullname.partition(".")
        replacement = importlib.util.find_spec(_REPLACEMENTS[package] + dot + rest) if package == self.name else None
        if replacement is None:
            return None
        alias = ModuleSpec(fullname, cast(Loader, self), origin=replacement.origin, loader_state=replacement)
        alias.submodule_search_locations = replacement.submodule_search_locations
        return alias

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = importlib.import_module(spec.loader_state.name)
        spec.loader_state = module.__spec__
        return module

    def exec_module(self, module: ModuleType) -> None:
        # Python has just put the alias's spec on the module.
        if module.__spec__ is not None and module.__spec__.loader_state is not None:
            module.__spec__ = module.__spec__.loader_state
