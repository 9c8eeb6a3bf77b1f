"""Planning a pack, taking up one that is unfinished, and the files that make it whole."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from stoker import _arguments, _native, _pack_manifest
from stoker._arguments import StrPath, whole_number
from stoker._output import Draft, naming
from stoker._pack_manifest import INDEX, MANIFEST, PLAN, VERSION, Shard, file_checksum
from stoker._problems import Problem, summarise
from stoker._progress import Progress
from stoker.audio import Manifest
from stoker.datasets import DatasetInfo, _folder
from stoker.datasets._reader import Format
from stoker.detection import Annotations
from stoker.errors import ArgumentError, ArgumentTypeError, DataError, DataWarning, FileError
from stoker.pack import _workers
from stoker.pack._shards import RECEIPT, Job, Written
from stoker.pack._sources import DetectionSource, SpeechSource

#: By default there are so many shards, for the workers to share, as long as their sizes are within these limits.
_SHARDS, _SHARD_BYTES = 32, (16 << 20, 256 << 20)
#: What a sample takes beside its file, roughly.
_ROW_BYTES = 100
_DRAFT = re.compile(r"\.(data-\d+-of-\d+\.arrow|stoker-pack.*|state\.json|dataset_info\.json)\.[0-9a-f]{12}\.tmp")


class Packed(NamedTuple):
    path: str
    samples: int
    shards: int
    size: int
    #: The files that could not be packed, or not be made smaller.
    problems: list[Problem]


def write(
    source: Annotations | Manifest,
    out: StrPath,
    *,
    max_side: int | None = None,
    shard_bytes: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
) -> Packed:
    """Packs a data set into the folder `out`. The same call finishes a pack that was interrupted, or mends one.

    Args:
        source: What `stoker.detection.scan` gave, or a `stoker.audio.Manifest`.
        max_side: Larger pictures are stored with this longer side, and their boxes are scaled.
        shard_bytes: About so many bytes of the source's files go into a shard; by default 16 to 256 MiB.
        ray: The address of a Ray cluster, whose nodes all see the source and `out` under the same paths.
    """
    folder, threads = os.path.abspath(_arguments.path(out, "out")), _arguments.threads(threads)
    if not os.fspath(out):
        raise ArgumentError("out is empty; name a new or empty folder")
    data = _source(source, None if max_side is None else whole_number(max_side, "max_side", 1, 65_500))
    stats = _native.file_stats(data.paths, threads).reshape(-1, 2)
    if not stats.any():
        raise DataError(f"none of the {len(data.paths)} files can be read; the first is {data.paths[:1]}")
    weights = data.weights(stats[:, 0]) + _ROW_BYTES
    shard_bytes = int(np.clip(weights.sum() // _SHARDS + 1, *_SHARD_BYTES)) if shard_bytes is None else shard_bytes
    shares = (weights.cumsum() - weights) // whole_number(shard_bytes, "shard_bytes", 1)
    ends = [0, *(np.flatnonzero(np.diff(shares)) + 1).tolist(), len(weights)]
    plan = hashlib.sha256(repr((data.identity(), ends)).encode(errors="replace") + stats.tobytes()).hexdigest()
    names = [f"data-{number:05}-of-{len(ends) - 1:05}.arrow" for number in range(len(ends) - 1)]
    with contextlib.ExitStack() as stack:
        cluster = None if ray is None else stack.enter_context(_workers.cluster(ray))
        checksums = _claim(folder, plan)
        stack.enter_context(_alone(folder))
        jobs = (
            Job(os.path.join(folder, name), stop - start, data.samples(start, stop), checksums.get(name))
            for name, (start, stop) in zip(names, itertools.pairwise(ends), strict=True)
        )
        results = _workers.on_threads(jobs, threads) if cluster is None else _workers.on_ray(jobs, cluster)
        written = _in_order(stack.enter_context(contextlib.closing(results)), names)
        problems = [problem for own in written for problem in own.problems]
        if problems and not any(own.places[:, 0].any() for own in written):
            raise DataError(f"none of the {len(weights)} files can be read; the first is {problems[0]}")
        _finish(folder, plan, data, written)
    if problems:
        warnings.warn("\n".join(summarise(problems[:5], len(problems))), DataWarning, stacklevel=2)
    return Packed(folder, len(weights), len(names), sum(own.shard.size for own in written), problems)


def _source(source: Any, max_side: int | None) -> DetectionSource | SpeechSource:
    source = source.to_annotations() if hasattr(source, "to_annotations") else source
    if not isinstance(source, Annotations | Manifest):
        raise ArgumentTypeError(
            f"source must come from stoker.detection.scan, or be a stoker.audio.Manifest, not {source!r}"
        )
    if source.format == "pack":
        raise ArgumentError("it is a pack already; copy its folder, or pack the data that it came from")
    if isinstance(source, Annotations):
        return DetectionSource(source, max_side)
    if max_side is not None:
        raise ArgumentError("max_side does not apply to speech")
    return SpeechSource(source)


def _claim(folder: str, plan: str) -> dict[str, str]:
    """Marks the folder as this plan's. Gives the checksums of the shards that were written before."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise FileError(f"{folder}: it is not a folder; name a new or empty one")
    with naming(folder):
        os.makedirs(folder, exist_ok=True)
        names = [name for name in os.listdir(folder) if not _DRAFT.fullmatch(name) and name != "lost+found"]
    if MANIFEST in names:
        contents = _pack_manifest.read(folder, check_shards=False)
        found, checksums = contents.plan, {shard.file: shard.checksum for shard in contents.shards}
    elif PLAN in names:
        found = _pack_manifest.read_json(os.path.join(folder, PLAN))
        checksums = {receipt[1]: receipt[2] for receipt in map(RECEIPT.fullmatch, names) if receipt}
    elif INDEX in names:
        raise FileError(
            f"{folder}: it holds a pack that has lost its {MANIFEST}; name another folder, or delete this one"
        )
    elif names:
        raise FileError(f"{folder}: it holds other files, such as {min(names)!r}; name a new or empty folder")
    else:
        _publish(folder, PLAN, [json.dumps(found := plan).encode()])
        checksums = {}
    if found != plan:
        raise FileError(
            f"{folder}: it holds a pack of other data or options, or of files that have changed since; "
            "name another folder, or delete this one"
        )
    return checksums


@contextlib.contextmanager
def _alone(folder: str) -> Iterator[None]:
    """Two runs would write the same files, but each would remove the other's drafts."""
    if os.name != "posix":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FileError(f"{folder}: another process is packing into it") from None
        except OSError:
            # Some network file systems have no locks.
            pass
        _remove_drafts(folder)
        yield
    finally:
        os.close(descriptor)


def _remove_drafts(folder: str) -> None:
    for name in filter(_DRAFT.fullmatch, os.listdir(folder)):
        Path(folder, name).unlink(missing_ok=True)


def _in_order(results: Iterable[Written], names: list[str]) -> list[Written]:
    written = {}
    with Progress("Packing") as progress:
        for own in results:
            written[own.shard.file] = own
            progress(len(written), len(names))
    return [written[name] for name in names]


def _publish(folder: str, name: str, parts: Iterable[Any]) -> None:
    draft = Draft(path := os.path.join(folder, name))
    try:
        with naming(path), open(draft.name, "wb") as file:
            file.writelines(parts)
        draft.publish()
    finally:
        draft.discard()


def _finish(folder: str, plan: str, data: DetectionSource | SpeechSource, written: list[Written]) -> None:
    shards: list[Shard] = [own.shard for own in written]
    for shard in shards:
        if _native.file_stats([path := os.path.join(folder, shard.file)], 1)[0] != shard.size:
            raise FileError(f"{path}: a worker wrote it, but it is not here; all nodes must share this folder")
    places = np.concatenate([np.insert(own.places, 0, number, axis=1) for number, own in enumerate(written)])
    sections = [np.ascontiguousarray(own).reshape(-1).view(np.uint8) for own in (places, *data.sections(written))]
    _publish(
        folder,
        INDEX,
        (part for own in sections for part in (len(own).to_bytes(8, "little"), own, bytes(-len(own) % 8))),
    )
    files = {
        _folder.INFO: DatasetInfo(features=data.samples(0, 1).features()).to_dict(),
        _folder.STATE: _folder.state({shard.file: shard.rows for shard in shards}, None, Format()),
        MANIFEST: {
            "version": VERSION,
            "kind": data.kind,
            "source_format": data.format,
            "samples": len(places),
            "classes": data.classes,
            "plan": plan,
            "index_checksum": file_checksum(os.path.join(folder, INDEX)),
            "shards": [shard._asdict() for shard in shards],
        },
    }
    for name, content in files.items():
        _publish(folder, name, [json.dumps(content, indent=1).encode(), b"\n"])
    _remove_drafts(folder)
    for name in filter(RECEIPT.fullmatch, os.listdir(folder)):
        Path(folder, name).unlink(missing_ok=True)
    Path(folder, PLAN).unlink(missing_ok=True)
