"""Reading the files that go into a shard: from their paths, or from the table, archive or bucket that holds them."""

import functools
import itertools
import pickle
from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

from stoker import _native
from stoker._support.problems import Problem
from stoker._support.storage_faults import is_transient, retrying
from stoker._terminal import plain
from stoker.errors import DataError, NotFoundError, StokerError
from stoker.sources import Source
from stoker.sources.storage import index_cache, options

#: Threads lose more by handing over the GIL for each file than by reading it.
_READ_TOGETHER = 16

Content = _native.FileBytes | bytes


def unreadable(path: str, error: StokerError) -> Problem:
    cause = getattr(error, "strerror", None) or str(error).removeprefix(plain(f"{path}: "))
    return Problem(path, None, f"{cause}; the loader will replace this sample", "error")


class Originals:
    """Those of one shard, which are read in their order."""

    def __init__(self, holder: Source | None, samples: range, should_stop: Callable[[], bool]) -> None:
        """Without a `holder`, each sample is the file at its path."""
        self.problems: list[Problem] = []
        self._walk = None if holder is None else _native.Walk(holder._scanned, samples, should_stop)

    def images(self, paths: list[str], *, are_maps: bool = False) -> Iterator[Content | None]:
        """The bytes of each image, or None for one that cannot be read."""
        if (walk := self._walk) is None:
            groups = (paths[first : first + _READ_TOGETHER] for first in range(0, len(paths), _READ_TOGETHER))
            contents = itertools.chain.from_iterable(retrying(_read_files, group) for group in groups)
        else:
            contents = itertools.chain(_held_image(walk, place, are_maps) for place in range(len(paths)))
        for path, content in zip(paths, contents, strict=True):
            if isinstance(content, StokerError):
                self.problems.append(unreadable(path, content))
            yield None if isinstance(content, StokerError) else content

    def recording(self, place: int) -> bytes | None:
        """The file that a clip is all or a part of, unless that can be opened by its path."""
        return None if self._walk is None or self._walk.is_file(place) else self._walk.read(place)


def _read_files(paths: list[str]) -> list[_native.FileBytes | StokerError]:
    contents = _native.read_images(paths)
    for content in contents:
        if isinstance(content, StokerError) and is_transient(content):
            raise content
    return contents


def _held_image(walk: _native.Walk, place: int, is_map: bool) -> _native.FileBytes | StokerError:
    """A server that is down or denies access is no fault of one sample, and stops the pack."""
    try:
        return walk.read_image(place, is_map)
    except (DataError, NotFoundError) as error:
        return error


class Parcel(NamedTuple):
    """A source on its way to the workers of a cluster, with its keys, and the indexes that spare them a scan."""

    pickled: bytes
    indexes: dict[str, bytes]

    @classmethod
    def of(cls, source: Source) -> Self:
        with options.pickling_secrets():
            pickled = pickle.dumps(source)
        with index_cache.recording() as indexes:
            pickle.loads(pickled)
        return cls(pickled, indexes)

    def opened(self) -> Source:
        index_cache.adopt(self.indexes)
        return _unpickled(self.pickled)


@functools.lru_cache(1)
def _unpickled(pickled: bytes) -> Source:
    """A worker writes many shards of one source."""
    source: Source = pickle.loads(pickled)
    return source
