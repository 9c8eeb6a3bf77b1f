"""Planning a pack, taking up one that is unfinished, and the files that make it whole."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker import _native, _pack_manifest
from stoker._pack_manifest import INDEX, MANIFEST, PLAN, VERSION, Plan, Shard, file_checksum, own_checksum
from stoker._support import checks
from stoker._support.checks import StrPath, whole_number
from stoker._support.output import Draft, naming
from stoker._support.problems import Problem, summarise
from stoker._support.progress import Progress
from stoker.audio import Manifest
from stoker.datasets import DatasetInfo
from stoker.datasets._reading._reader import Format
from stoker.datasets._saving import _folder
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

Source = DetectionSource | SpeechSource
#: Each file's size and time; zeros for one that is not there.
Stats = NDArray[np.int64]


class Packed(NamedTuple):
    path: str
    samples: int
    shards: int
    size: int
    #: The files that could not be packed, or not be made smaller; as warnings, those whose boxes were in doubt.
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
    folder, threads = os.path.abspath(checks.path(out, "out")), checks.threads(threads)
    if not os.fspath(out):
        raise ArgumentError("out is empty; name a new or empty folder")
    data = _source(source, None if max_side is None else whole_number(max_side, "max_side", 1, 65_500))
    stats = _native.file_stats(data.paths, threads).reshape(-1, 2)
    if not stats.any():
        raise DataError(f"none of the {len(data.paths)} files can be read; the first is {data.paths[:1]}")
    shard_bytes = None if shard_bytes is None else whole_number(shard_bytes, "shard_bytes", 1)
    absent = ~stats.any(axis=1)
    fresh = _plan(data, stats, _rows_of_shards(data, stats, shard_bytes), np.flatnonzero(absent).tolist(), shard_bytes)
    with contextlib.ExitStack() as stack:
        cluster = None if ray is None else stack.enter_context(_workers.cluster(ray))
        found, checksums = _claim(folder, fresh)
        rows = _rows_if_same(folder, found, fresh, data, stats)
        ends = [0, *itertools.accumulate(rows)]
        names = [f"data-{number:05}-of-{len(rows):05}.arrow" for number in range(len(rows))]
        stack.enter_context(_alone(folder))
        is_outdated = found.rows is None
        jobs = (
            Job(os.path.join(folder, name), stop - start, data.samples(start, stop), checksums.get(name), is_outdated)
            for name, (start, stop) in zip(names, itertools.pairwise(ends), strict=True)
        )
        results = _workers.on_threads(jobs, threads) if cluster is None else _workers.on_ray(jobs, cluster)
        written = _in_order(stack.enter_context(contextlib.closing(results)), names)
        problems = [problem for own in written for problem in own.problems]
        is_packed = np.concatenate([own.places[:, 0] != 0 for own in written])
        plan = _plan(data, stats, rows, np.flatnonzero(absent | ~is_packed).tolist(), shard_bytes)
        if problems and not is_packed.any():
            _publish(folder, PLAN, [json.dumps(plan._asdict()).encode()])
            raise DataError(f"none of the {len(stats)} files can be read; the first is {problems[0]}")
        _finish(folder, plan, data, written)
    if problems:
        warnings.warn("\n".join(summarise(problems[:5], len(problems))), DataWarning, stacklevel=2)
    return Packed(folder, len(stats), len(names), sum(own.shard.size for own in written), problems)


def _source(source: Any, max_side: int | None) -> Source:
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


def _rows_of_shards(data: Source, stats: Stats, shard_bytes: int | None) -> list[int]:
    weights = data.weights(stats[:, 0]) + _ROW_BYTES
    shares = (weights.cumsum() - weights) // (shard_bytes or int(np.clip(weights.sum() // _SHARDS + 1, *_SHARD_BYTES)))
    rows: list[int] = np.unique(shares, return_counts=True)[1].tolist()
    return rows


def _plan(data: Source, stats: Stats, rows: list[int], lacking: Sequence[int], shard_bytes: int | None) -> Plan:
    stats = stats.copy()
    stats[list(lacking)] = 0
    described = repr((data.identity(), [0, *itertools.accumulate(rows)])).encode(errors="replace")
    return Plan(hashlib.sha256(described + stats.tobytes()).hexdigest(), rows, tuple(lacking), shard_bytes)


def _rows_if_same(folder: str, found: Plan, fresh: Plan, data: Source, stats: Stats) -> list[int]:
    """The rows of each shard, if the folder holds this data. A file that it lacks may have come or changed since."""
    if found.digest == fresh.digest and fresh.rows:
        return fresh.rows
    fits = found.shard_bytes == fresh.shard_bytes and all(0 <= sample < len(stats) for sample in found.lacking)
    if fits and found.rows and found == _plan(data, stats, found.rows, found.lacking, found.shard_bytes):
        return found.rows
    raise FileError(
        f"{folder}: it holds a pack of other data or options, or of files that have changed since; "
        "name another folder, or delete this one"
    )


def _claim(folder: str, plan: Plan) -> tuple[Plan, dict[str, str]]:
    """Marks an empty folder as this plan's. Gives the folder's plan, and the checksums of the shards that it has."""
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise FileError(f"{folder}: it is not a folder; name a new or empty one")
    with naming(folder):
        os.makedirs(folder, exist_ok=True)
        names = [name for name in os.listdir(folder) if not _DRAFT.fullmatch(name) and name != "lost+found"]
    if MANIFEST in names:
        contents = _pack_manifest.read(folder, check_shards=False)
        found, checksums = contents.plan, {shard.file: shard.checksum for shard in contents.shards}
    elif PLAN in names:
        found = _pack_manifest.read_plan(folder)
        checksums = {receipt[1]: receipt[2] for receipt in map(RECEIPT.fullmatch, names) if receipt}
    elif INDEX in names:
        raise FileError(
            f"{folder}: it holds a pack that has lost its {MANIFEST}; name another folder, or delete this one"
        )
    elif names:
        raise FileError(f"{folder}: it holds other files, such as {min(names)!r}; name a new or empty folder")
    else:
        _publish(folder, PLAN, [json.dumps(plan._asdict()).encode()])
        found, checksums = plan, {}
    return found, checksums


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
        # Whatever else a power cut damages, a second run mends it by these two.
        draft.publish(durably=name in (PLAN, MANIFEST))
    finally:
        draft.discard()


def _publish_json(folder: str, name: str, content: dict[str, Any]) -> None:
    _publish(folder, name, [json.dumps(content, indent=1).encode(), b"\n"])


def _finish(folder: str, plan: Plan, data: Source, written: list[Written]) -> None:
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
    state = _folder.state({shard.file: shard.rows for shard in shards}, None, Format())
    # So that the same data gives the same pack, and a second run that is cut short leaves the first one's valid.
    state["_fingerprint"] = hashlib.sha256(repr(shards).encode()).hexdigest()[:16]
    others = {_folder.INFO: DatasetInfo(features=data.samples(0, 1).features()).to_dict(), _folder.STATE: state}
    for name, content in others.items():
        _publish_json(folder, name, content)
    manifest = {
        "version": VERSION,
        "kind": data.kind,
        "source_format": data.format,
        "samples": len(places),
        "classes": data.classes,
        "plan": plan._asdict(),
        "index_checksum": file_checksum(os.path.join(folder, INDEX)),
        "other_checksums": {name: file_checksum(os.path.join(folder, name)) for name in others},
        "shards": [shard._asdict() for shard in shards],
    }
    if (fingerprint := data.fingerprint()) is not None:
        manifest["fingerprint"] = f"{fingerprint:016x}"
    _publish_json(folder, MANIFEST, manifest | {"checksum": own_checksum(manifest)})
    _remove_drafts(folder)
    for name in filter(RECEIPT.fullmatch, os.listdir(folder)):
        Path(folder, name).unlink(missing_ok=True)
    Path(folder, PLAN).unlink(missing_ok=True)
