"""Samples that are each an object at an address."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker.sources.assembly import Placement
from stoker.sources.storage.access import Access, Host
from stoker.sources.storage.files import File


def object_ranges(objects: Sequence[File]) -> NDArray[np.uint64]:
    """An object is found by its name. Its start stands for its version, so that a cache misses once it is replaced."""
    return np.array([[0, 1 + zlib.crc32(file.version.encode()), file.size, 0] for file in objects], np.uint64).reshape(
        -1, 4
    )


def objects_placement(access: Access, folder: str, *, has_versions: bool) -> Placement:
    """The names of the samples start at `folder`, or are whole addresses if that is empty."""
    return Placement(_native.Storage.hosted([(folder, 0)], _Objects(access, folder, has_versions)), "opaque")


class _Objects(Host):
    def __init__(self, access: Access, folder: str, has_versions: bool) -> None:
        self._access, self._folder, self._has_versions = access, folder, has_versions

    def _bytes(self, shard: int, start: int, length: int, name: str) -> memoryview:
        return self._access.remote.read_whole(f"{self._folder}/{name}" if self._folder else name, "max_image_bytes")

    def version(self, shard: int) -> str | None:
        return self._access.version(File(self._folder or "s3://", 0, "objects")) if self._has_versions else None
