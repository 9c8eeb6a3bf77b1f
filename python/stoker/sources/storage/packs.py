"""A pack at an address."""

import os
import tempfile

from stoker import _native
from stoker.errors import DataError, StokerError
from stoker.sources import assembly
from stoker.sources.columns import Columns
from stoker.sources.storage import index_cache
from stoker.sources.storage.access import Access
from stoker.sources.storage.files import File, in_parallel


def open_pack(access: Access, contents: File) -> _native.Scanned:
    """Its index is fetched once, and its shards are read by ranges."""
    folder = contents.name.rpartition("/")[0]
    native = index_cache.cached(access.version(contents), lambda: _index(access, folder))
    columns = Columns.of(native)
    kind, source_format = columns.texts("pack")
    files = access.stat_all([f"{folder}/{name}" for name in columns.texts("shard_names")])
    for file, size in zip(files, columns.texts("shard_sizes"), strict=True):
        if file.size != int(size):
            raise DataError(f"{file.name}: the shard is damaged: it has {file.size} bytes, not {size}; copy it again")
    for name in ("pack", "shard_names", "shard_sizes"):
        native = native.without(name)
    description = assembly.Description(kind, "pack", source_format, folder, [], [])
    return assembly.assemble(description, native, assembly.Placement(access.storage(files), "pack"))


def _index(access: Access, folder: str) -> _native.Columns:
    names = _native.PACK_CONTENTS_FILE, _native.PACK_INDEX_FILE
    contents = in_parallel(lambda name: access.remote.read_whole(f"{folder}/{name}", "max_annotation_bytes"), names)
    with tempfile.TemporaryDirectory() as copy:
        for name, content in zip(names, contents, strict=True):
            with open(os.path.join(copy, name), "wb") as file:
                file.write(content)
        try:
            native, kind, source_format, shards = _native.Columns.of_pack(copy)
        except StokerError as error:
            raise type(error)(str(error).replace(copy, folder)) from None
    added = Columns(blocks=assembly.blocks(Columns.of(native)))
    added.put_texts("pack", [kind, source_format], "field")
    added.put_texts("shard_names", [name for name, _ in shards], "shard")
    added.put_texts("shard_sizes", [str(size) for _, size in shards], "shard")
    return added.to_native(native)
