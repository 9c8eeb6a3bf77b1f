"""Indexes of archives and of Parquet files, kept in the user's cache folder so that each is built once."""

import contextlib
import contextvars
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping

from stoker import _native
from stoker._support.output import Draft, cache_folder, one_at_a_time
from stoker.errors import FileError

#: An index of another layout has another name, and is never opened.
_LAYOUT = 2
_RECORDED = contextvars.ContextVar[dict[str, bytes] | None]("recorded", default=None)


def cached(key: object, build: Callable[[], _native.Columns]) -> _native.Columns:
    """What `build` gave for this key, mapped from its file. With the key None, or no room, it is built each time."""
    if key is None:
        return build()
    if (columns := existing(key)) is not None:
        return columns
    with one_at_a_time(path := _path(name := _name(key))):
        if (columns := _load(path)) is None:
            _store(path, (columns := build()).to_bytes())
    return _recorded(name, _load(path) or columns)


def existing(key: object) -> _native.Columns | None:
    columns = None if key is None else _load(_path(name := _name(key)))
    return columns and _recorded(name, columns)


def _name(key: object) -> str:
    return hashlib.sha256(repr((_native.VERSION, _LAYOUT, key)).encode("utf-8", "backslashreplace")).hexdigest()[:32]


def _recorded(name: str, columns: _native.Columns) -> _native.Columns:
    if (recorded := _RECORDED.get()) is not None:
        recorded[name] = columns.to_bytes()
    return columns


@contextlib.contextmanager
def recording() -> Iterator[dict[str, bytes]]:
    """Gathers the indexes that this thread opens, for another machine to `adopt`."""
    token = _RECORDED.set(recorded := dict[str, bytes]())
    try:
        yield recorded
    finally:
        _RECORDED.reset(token)


def adopt(indexes: Mapping[str, bytes]) -> None:
    for name, content in indexes.items():
        with one_at_a_time(path := _path(name)):
            if not os.path.exists(path):
                _store(path, content)


def _path(name: str) -> str:
    return os.path.join(cache_folder(), "indexes", name)


def _store(path: str, content: bytes) -> None:
    with contextlib.suppress(OSError):
        draft = Draft(path)
        try:
            with open(draft.name, "wb") as file:
                file.write(content)
            draft.publish(durably=True)
        finally:
            draft.discard()


def _load(path: str) -> _native.Columns | None:
    try:
        return _native.Columns.mapped(path)
    except (FileError, ValueError):
        return None
