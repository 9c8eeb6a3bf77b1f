"""One way to find and read files, be they on this machine or at an address."""

import errno
import glob
import io
import os
import re
import stat
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support.output import naming
from stoker._support.storage_faults import retrying
from stoker.errors import AccessError, DataError, NotFoundError
from stoker.sources.storage.files import File, expanded, in_parallel, is_pattern, is_remote
from stoker.sources.storage.options import StorageOptions

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

    from stoker.sources.storage.remote import Remote

#: One listing answers for more objects than this sooner than a request for each.
_WORTH_A_LISTING = 8


class Access:
    def __init__(self, options: StorageOptions) -> None:
        self.options = options

    @cached_property
    def remote(self) -> "Remote":
        from stoker.sources.storage.remote import Remote

        return Remote(self.options.with_secrets(), self.options.has_lost_secrets)

    def stat(self, name: str) -> File:
        if is_remote(name):
            return self.remote.stat(name)
        with naming(name):
            status = retrying(os.stat, name)
        if not stat.S_ISREG(status.st_mode):
            raise DataError(f"{name}: it is not a regular file")
        return File(name, status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}")

    def stat_all(self, names: Sequence[str]) -> list[File]:
        known: dict[str, File] = {}
        folders = {name.rpartition("/")[0] for name in names if is_remote(name) and not name.startswith("http")}
        if len(names) > _WORTH_A_LISTING * len(folders):
            known = {file.name: file for files in in_parallel(self.files_if_allowed, folders) for file in files or ()}
        # A disk answers in microseconds, which handing over each name would outweigh.
        step = 1 + len(names) // 256
        batches = [names[start : start + step] for start in range(0, len(names), step)]
        found = in_parallel(lambda batch: [known.get(name) or self.stat(name) for name in batch], batches)
        return [file for files in found for file in files]

    def files_if_allowed(self, folder: str) -> list[File] | None:
        """The objects right in a remote folder, unless it may only be read from and not listed."""
        try:
            return None if folder.lower().startswith("http") else self.remote.files_in(folder, deep=False)
        except AccessError:
            return None

    def matches(self, patterns: Sequence[str]) -> list[File]:
        """The files that these names or patterns give. A name that is spelled out must exist."""
        names = []
        for pattern in patterns:
            is_literal = not is_pattern(pattern) or (not is_remote(pattern) and os.path.exists(pattern))
            for name in [pattern] if is_literal else expanded(pattern):
                names += [name] if is_literal or "*" not in name else self._glob(name)
        return self.stat_all(names)

    def _glob(self, pattern: str) -> list[str]:
        if is_remote(pattern):
            folder, _, rest = pattern.partition("*")[0].rpartition("/")
            is_deep = "/" in pattern[len(folder) + 1 :] or "**" in pattern
            [files] = in_parallel(lambda _: self.remote.files_in(folder, deep=is_deep), [rest])
            wanted = re.escape(pattern).replace(r"\*\*/", "(.*/)?").replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
            found = [file.name for file in files if re.fullmatch(wanted, file.name)]
        else:
            escaped = "*".join(map(glob.escape, pattern.split("*")))
            found = list(filter(os.path.isfile, glob.glob(escaped, recursive=True)))
        if not found:
            raise NotFoundError(errno.ENOENT, "no file matches this pattern", pattern)
        return sorted(found)

    def read(self, file: File, start: int, length: int) -> bytes | memoryview:
        """`length` bytes, all of which the file must have."""
        if is_remote(file.name):
            return self.remote.read(file, start, length)

        def read(name: str) -> bytes:
            with open(name, "rb") as opened:
                opened.seek(start)
                return opened.read(length)

        with naming(file.name):
            content = retrying(read, file.name)
        if len(content) < length:
            raise DataError(f"{file.name}: it has become shorter since it was scanned")
        return content

    def storage(self, files: Sequence[File]) -> _native.Storage:
        """The files as shards, from which native code reads ranges of bytes."""
        shards = [(file.name, file.size) for file in files]
        if any(is_remote(file.name) for file in files):
            return _native.Storage.hosted(shards, _Ranges(self, files))
        return _native.Storage.local(shards)

    def version(self, file: File) -> str | None:
        """Text that names a file's bytes for a cache. Two servers may have buckets of the same name."""
        return repr((*file, self._server if is_remote(file.name) else None)) if file.version else None

    @cached_property
    def _server(self) -> list[list[str]]:
        endpoints = [value for name, value in sorted(os.environ.items()) if name.startswith("AWS_ENDPOINT")]
        return [sorted(map(str, self.options.public.items())), endpoints]


class Host:
    """Shards that Python reads for the native threads, which call these methods."""

    def read(self, shard: int, start: int, length: int, name: str) -> NDArray[np.uint8]:
        return np.frombuffer(self._bytes(shard, start, length, name), np.uint8)[None]

    def _bytes(self, shard: int, start: int, length: int, name: str) -> bytes | memoryview:
        raise NotImplementedError

    def version(self, shard: int) -> str | None:
        """Text that changes when the shard does. Without one, no folder caches its bytes."""
        return None


class _Ranges(Host):
    def __init__(self, access: Access, files: Sequence[File]) -> None:
        self._access, self._files = access, files

    def _bytes(self, shard: int, start: int, length: int, name: str) -> bytes | memoryview:
        return self._access.read(self._files[shard], start, length)

    def version(self, shard: int) -> str | None:
        return self._access.version(self._files[shard])


class Reader(io.RawIOBase):
    """A file as a library reads one. It shares no position with another thread or process."""

    def __init__(self, access: Access, file: File) -> None:
        self._access, self._file, self._position = access, file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        if (position := offset + (0, self._position, self._file.size)[whence]) < 0:
            raise OSError(errno.EINVAL, "a position before the start")
        self._position = position
        return position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        length = max(min(len(target), self._file.size - self._position), 0)
        target[:length] = self._access.read(self._file, self._position, length)
        self._position += length
        return length
