"""The members of tar and zip archives, and the objects under an address. A member's name is never used as a path."""

import io
import struct
import zipfile
import zlib
from collections.abc import Sequence
from lzma import LZMAError
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stoker import _native
from stoker._support.progress import Progress
from stoker.errors import DataError, LimitError, UnsupportedError
from stoker.sources.assembly import Placement
from stoker.sources.columns import Column, Columns
from stoker.sources.storage import index_cache
from stoker.sources.storage.access import Access, Host, Reader
from stoker.sources.storage.files import File, in_parallel, is_remote, suffix_of
from stoker.sources.storage.objects import object_ranges, objects_placement

MEDIA_SUFFIXES = frozenset([*_native.IMAGE_SUFFIXES, *_native.AUDIO_SUFFIXES])
#: A larger member is no label.
_MOST_CONTENT = 1 << 20
#: No images, clips or labels of more than so many bytes shrink to so small a share.
_SUSPECT_BYTES, _SUSPECT_RATIO = 64 << 20, 200
_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd"}


class Members(NamedTuple):
    """Those of one archive."""

    names: pa.Array
    #: The start and the length of each, as its storage counts them.
    spans: NDArray[np.uint64]
    #: The bytes of each that may be a label.
    contents: pa.Array
    #: How many are links, and are left out.
    links: int = 0


class Archives:
    """Some archives of one format."""

    format: str
    #: Whether `placement` works without `members` having been called.
    is_cached = False

    def __init__(self, access: Access, files: Sequence[File]) -> None:
        self.access, self.files = access, files

    def members(self) -> list[Members]:
        found = []
        with Progress("Indexing") as show:
            for members in in_parallel(self._members_of, range(len(self.files))):
                found.append(members)
                show(len(found), len(self.files))
        return found

    def _members_of(self, shard: int) -> Members:
        raise NotImplementedError

    def placement(self) -> Placement:
        raise NotImplementedError


def _texts(columns: Columns, name: str) -> pa.Array:
    buffers = [None, *(pa.py_buffer(columns[part].values) for part in (name, f"{name}.bytes"))]
    return pa.Array.from_buffers(pa.large_binary(), len(columns[name].values) - 1, buffers)


class Tars(Archives):
    format, is_cached = "tar", True

    def _members_of(self, shard: int) -> Members:
        # To index a remote shard is to download it, which another pattern or other columns should not repeat.
        file = self.files[shard]
        version = self.access.version(file) if is_remote(file.name) else None
        columns = Columns.of(index_cache.cached(version and ("members", version), lambda: self._list(file)))
        spans, links = columns.numbers("spans", np.uint64), int(columns.numbers("links", np.int64)[0])
        return Members(_texts(columns, "names"), spans, _texts(columns, "contents"), links)

    def _list(self, file: File) -> _native.Columns:
        try:
            least = 4 << 20 if is_remote(file.name) else 8 << 10
            names, contents, spans, links = self.access.storage([file]).tar_members(0, least)
        except DataError:
            start = bytes(self.access.read(file, 0, min(file.size, 8)))
            if used := next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None):
                raise UnsupportedError(
                    f"{file.name}: it is compressed with {used}, so no sample can be read without all before it; "
                    f"unpack it to a plain .tar with `{used} -d`"
                ) from None
            raise
        columns = Columns(spans=Column(spans.reshape(-1, 2)), links=Column(np.array([links], np.int64), "archive"))
        for name, (offsets, content) in {"names": names, "contents": contents}.items():
            columns[name], columns[f"{name}.bytes"] = Column(offsets, is_offsets=True), Column(content, name)
        return columns.to_native()

    def placement(self) -> Placement:
        return Placement(self.access.storage(self.files), "bytes")


class Zips(Archives, Host):
    """A member's start is its number from 1. Each read takes its own bytes, so that threads need not take turns."""

    format = "zip"

    def __init__(self, access: Access, files: Sequence[File]) -> None:
        super().__init__(access, files)
        #: For each member of each archive: where its header starts and its data ends at the latest, and its packed
        #: size, method and checksum.
        self._directories: dict[int, NDArray[np.int64]] = {}

    def _members_of(self, shard: int) -> Members:
        file = self.files[shard]
        try:
            with zipfile.ZipFile(io.BufferedReader(Reader(self.access, file))) as archive:
                entries = sorted(archive.infolist(), key=lambda entry: entry.header_offset)
                ends = [*(entry.header_offset for entry in entries[1:]), archive.start_dir]
        except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as cause:
            raise DataError(f"{file.name}: it is no whole zip archive: {cause}") from None
        _check_sizes(file, entries)
        fields = [
            (entry.header_offset, end, entry.compress_size, entry.compress_type, entry.CRC)
            for entry, end in zip(entries, ends, strict=False)
        ]
        self._directories[shard] = np.array(fields, np.int64)
        files = [
            (name, number, entry.file_size)
            for number, entry in enumerate(entries, 1)
            if not entry.is_dir()
            and not _native.has_litter(name := entry.filename.replace("\\", "/").removeprefix("./"))
        ]
        contents = [
            b"" if suffix_of(name) in MEDIA_SUFFIXES or size > _MOST_CONTENT else self._bytes(shard, number, size, name)
            for name, number, size in files
        ]
        spans = np.array([span for _, *span in files], np.uint64).reshape(-1, 2)
        return Members(
            pa.array([name.encode() for name, *_ in files], pa.large_binary()),
            spans,
            pa.array(contents, pa.large_binary()),
        )

    def _bytes(self, shard: int, start: int, length: int, name: str) -> bytes:
        entry, file = zipfile.ZipInfo(name), self.files[shard]
        first, end, entry.compress_size, entry.compress_type, entry.CRC = self._directories[shard][start - 1].tolist()
        entry.file_size = length
        try:
            stored = io.BytesIO(self.access.read(file, first, max(min(end, file.size) - first, 0)))
            stored.seek(30 + sum(struct.unpack_from("<HH", stored.read(30), 26)))
            return zipfile.ZipExtFile(stored, "r", entry).read(length + 1)
        except (zipfile.BadZipFile, zlib.error, LZMAError, struct.error, EOFError, NotImplementedError) as cause:
            raise DataError(f"{file.name}: its member {name} cannot be unpacked: {cause}") from None

    def version(self, shard: int) -> str | None:
        return self.access.version(self.files[shard])

    def placement(self) -> Placement:
        return Placement(_native.Storage.hosted([(file.name, file.size) for file in self.files], self), "opaque")


def _check_sizes(file: File, entries: list[zipfile.ZipInfo]) -> None:
    if locked := next((entry for entry in entries if entry.flag_bits & 1), None):
        raise UnsupportedError(f"{file.name}: its member {locked.filename} needs a password; unpack the archive")
    sizes = [(f"its member {entry.filename}", entry.file_size, entry.compress_size) for entry in entries]
    for subject, size, packed in [*sizes, ("it", sum(entry.file_size for entry in entries), file.size)]:
        if size > max(_SUSPECT_BYTES, _SUSPECT_RATIO * packed):
            raise LimitError(f"{file.name}: {subject} unpacks from {packed} bytes to {size}, which no data set does")


class Objects(Archives):
    """The objects under an address, as one archive."""

    format = "folders"

    def __init__(self, access: Access, folder: str, objects: Sequence[File]) -> None:
        super().__init__(access, [File(folder, 0, "")])
        self._objects = objects

    def _members_of(self, shard: int) -> Members:
        names = [file.name[len(self.files[0].name) + 1 :].encode() for file in self._objects]
        contents = pa.array([b""] * len(names), pa.large_binary())
        return Members(pa.array(names, pa.large_binary()), object_ranges(self._objects)[:, 1:3], contents)

    def placement(self) -> Placement:
        return objects_placement(self.access, self.files[0].name, has_versions=True)
