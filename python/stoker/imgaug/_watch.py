"""Noticing edits to augmenters and parameters, so that a cached program is never stale."""

from typing import Any

from stoker.errors import StateError

PICKLE_VERSION = 1

#: Counts edits to anything that has gone into a program. One number to compare keeps a call cheap.
edits = 0


class Watched:
    _watched = False

    def _note_edit(self) -> None:
        global edits
        if self._watched:
            edits += 1

    def _watch(self) -> None:
        self.__dict__["_watched"] = True

    def __setattr__(self, name: str, value: Any) -> None:
        object.__setattr__(self, name, value)
        self._note_edit()

    def __getstate__(self) -> tuple[int, dict[str, Any]]:
        state = self.__dict__.copy()
        state.pop("_watched", None)
        state.pop("_compiled", None)
        return PICKLE_VERSION, state

    def __setstate__(self, saved: tuple[int, dict[str, Any]]) -> None:
        version, state = saved
        if version != PICKLE_VERSION:
            raise StateError(
                f"this {type(self).__name__} was pickled in version {version}, "
                f"and this stoker reads {PICKLE_VERSION}; upgrade stoker"
            )
        self.__dict__.update(state)
