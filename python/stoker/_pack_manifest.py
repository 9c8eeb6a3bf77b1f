"""What a pack says of itself. The parts open packs through this, and `stoker.pack` writes them."""

import hashlib
import json
import os
from typing import Any, NamedTuple

from stoker import _native
from stoker._support.output import naming
from stoker.errors import ArgumentError, DataError, NotFoundError, StateError

#: Written last, so a folder that has it is whole.
MANIFEST = "stoker-pack.json"
#: Written first, and removed last.
PLAN = "stoker-packing.json"
INDEX = "stoker-pack.index"
VERSION = 2
_KINDS = ("detection", "speech")
_START_OVER = "copy it again, or pack into a new folder"


class Shard(NamedTuple):
    file: str
    rows: int
    size: int
    #: XXH3, 64 bits, in hexadecimal.
    checksum: str


class Plan(NamedTuple):
    """What a second run needs to tell the same data from other data, and to cut it into the same shards."""

    #: Of the labels, the options, the shards' ends, and the size and time of each file but the `lacking` ones.
    digest: str
    #: Of each shard. Version 1 has only the digest.
    rows: list[int] | None = None
    #: The samples whose files were not packed, and so may change.
    lacking: tuple[int, ...] = ()
    #: As the user gave it.
    shard_bytes: int | None = None

    @classmethod
    def from_json(cls, fields: Any) -> "Plan":
        if isinstance(fields, str):
            return cls(fields)
        rows, lacking = list(map(int, fields["rows"])), tuple(map(int, fields["lacking"]))
        return cls(str(fields["digest"]), rows, lacking, fields["shard_bytes"])


class Contents(NamedTuple):
    folder: str
    #: "detection" or "speech".
    kind: str
    #: The format of the data that was packed.
    source_format: str
    classes: list[str]
    plan: Plan
    index_checksum: str
    shards: list[Shard]
    #: By name, of the files that `datasets` reads the classes and the shards from. Version 1 has none.
    other_checksums: dict[str, str]
    #: The source's, for a loader's state, where the index does not give it.
    fingerprint: int | None

    def native_arguments(self) -> tuple[str, int, list[tuple[str, int]]]:
        shards = [(os.path.join(self.folder, shard.file), shard.size) for shard in self.shards]
        return os.path.join(self.folder, INDEX), int(self.index_checksum, 16), shards


def is_pack(path: str) -> bool:
    """Also if it is unfinished, or has lost its manifest."""
    return os.path.basename(path) == MANIFEST or any(
        os.path.lexists(os.path.join(path, name)) for name in (MANIFEST, PLAN, INDEX)
    )


def file_checksum(path: str) -> str:
    """As the manifest spells it."""
    return f"{_native.file_checksum(path):016x}"


def own_checksum(fields: dict[str, Any]) -> str:
    """Of all that a manifest says, class names included, however its JSON is laid out."""
    others = {name: value for name, value in fields.items() if name != "checksum"}
    return hashlib.sha256(json.dumps(others, sort_keys=True).encode()).hexdigest()


def read_plan(folder: str) -> Plan:
    """Of a pack that is unfinished."""
    fields = read_json(file := os.path.join(folder, PLAN))
    try:
        return Plan.from_json(fields)
    except (KeyError, TypeError, ValueError, OverflowError):
        raise DataError(f"{file}: it is damaged; pack into a new folder") from None


def read_json(path: str) -> Any:
    with naming(path), open(path, "rb") as file:
        try:
            return json.load(file)
        except (ValueError, RecursionError) as cause:
            raise DataError(f"{path}: it is damaged: {cause}; {_START_OVER}") from None


def read(path: str, kind: str | None = None, *, check_shards: bool = True) -> Contents:
    """Checks that every shard is there, at its size. Each sample's checksum is checked when it is read."""
    folder = os.path.abspath(os.path.dirname(path) if os.path.basename(path) == MANIFEST else path)
    file = os.path.join(folder, MANIFEST)
    if not os.path.exists(file) and os.path.exists(os.path.join(folder, PLAN)):
        raise DataError(f"{folder}: the pack is unfinished; run the same `stoker pack` again to finish it")
    if not os.path.exists(file) and os.path.exists(os.path.join(folder, INDEX)):
        raise NotFoundError(f"{file}: it is missing; {_START_OVER}")
    fields = read_json(file)
    try:
        if type(version := fields["version"]) is not int or version < 1:
            raise ValueError(f"the version is {version!r}")
        if version > VERSION:
            raise StateError(
                f"{file}: the pack is of version {version}, and this stoker reads up to {VERSION}; upgrade stoker"
            )
        if fields["kind"] not in _KINDS:
            raise ValueError(f"the kind is {fields['kind']!r}, and not one of {_KINDS}")
        shards = [
            Shard(str(own["file"]), int(own["rows"]), int(own["size"]), own["checksum"]) for own in fields["shards"]
        ]
        names = str(fields["kind"]), str(fields["source_format"])
        classes, plan = list(map(str, fields["classes"])), Plan.from_json(fields["plan"])
        others = dict(fields["other_checksums"]) if version > 1 else {}
        fingerprint = int.from_bytes(int(fields["fingerprint"], 16).to_bytes(8)) if "fingerprint" in fields else None
        contents = Contents(folder, *names, classes, plan, fields["index_checksum"], shards, others, fingerprint)
        for checksum in (contents.index_checksum, *(shard.checksum for shard in shards)):
            int(checksum, 16).to_bytes(8)
        if any(os.path.basename(name) != name or "\0" in name for name in (*others, *(own.file for own in shards))):
            raise ValueError("a shard must lie in the folder")
        if (version > 1 or "checksum" in fields) and fields["checksum"] != own_checksum(fields):
            raise ValueError("its checksum fails")
    except StateError:
        raise
    except (KeyError, TypeError, ValueError, OverflowError) as cause:
        reason = f"{cause} is missing" if isinstance(cause, KeyError) else cause
        raise DataError(f"{file}: it is damaged: {reason}; {_START_OVER}") from None
    if kind not in (None, contents.kind):
        raise ArgumentError(f"{folder}: it is a pack of {contents.kind} data, not of {kind} data")
    remedy = "copy it again, or run the same `stoker pack` again"
    if check_shards and not os.path.exists(index := os.path.join(folder, INDEX)):
        raise NotFoundError(f"{index}: the index is missing; {remedy}")
    for shard in shards if check_shards else ():
        name = os.path.join(folder, shard.file)
        if not os.path.exists(name):
            raise NotFoundError(f"{name}: the shard is missing; {remedy}")
        if (size := os.path.getsize(name)) != shard.size:
            raise DataError(f"{name}: the shard is damaged: it has {size} bytes, not {shard.size}; {remedy}")
    return contents
