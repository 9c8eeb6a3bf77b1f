"""Noticing edits to transforms and parameters, so that a cached program is never stale."""

from collections.abc import Callable
from typing import Any, TypeVar

from stoker._support import pickles

#: Version 2 has the attributes of version 1, but names other modules and an RNG's fields in public.
_PICKLE_VERSION = 2
_CACHES = ("_watched", "_compiled", "_compiled_builtin")

#: Counts edits to anything that has gone into a program. One number to compare keeps a call cheap.
edits = 0
#: Counts those that change more than a source of randomness, after which programs must be described anew.
rewrites = 0


class Watched:
    _watched = False

    def _note_edit(self, rewrite: bool = True) -> None:
        global edits, rewrites
        if self._watched:
            rewrites += rewrite
            edits += 1

    def _watch(self) -> None:
        self.__dict__["_watched"] = True

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        self._note_edit()

    def _attributes(self) -> dict[str, Any]:
        state = self.__dict__.copy()
        for name in _CACHES:
            state.pop(name, None)
        return state

    def __getstate__(self) -> dict[str, Any]:
        return pickles.stamped(self._attributes(), _PICKLE_VERSION)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(pickles.checked(state, self, _PICKLE_VERSION))
        for name in _CACHES:
            self.__dict__.pop(name, None)


Item = TypeVar("Item")


class WatchedList(Watched, list[Item]):
    pass


def _noting_edit(method: Callable[..., Any]) -> Callable[..., Any]:
    def edit(self: Watched, *args: Any, **kwargs: Any) -> Any:
        result = method(self, *args, **kwargs)
        self._note_edit()
        return result

    return edit


for _name in ("append", "extend", "insert", "pop", "remove", "clear", "reverse", "sort"):
    setattr(WatchedList, _name, _noting_edit(getattr(list, _name)))
for _name in ("__setitem__", "__delitem__", "__iadd__", "__imul__"):
    setattr(WatchedList, _name, _noting_edit(getattr(list, _name)))


class Uncopied:
    """A cache that a copy leaves behind, also where a subclass's `__getstate__` takes every attribute."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()
