"""Planning a pack, taking up one that is unfinished, and the files that make it whole."""

import contextlib
import hashlib
import itertools
import json
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._native import PACK_CONTENTS_FILE as CONTENTS, PACK_INDEX_FILE as INDEX, PACK_PLAN_FILE as PLAN
from stoker._support import checks
from stoker._support.checks import StrPath, whole_number
from stoker._support.output import Draft, naming
from stoker._support.problems import Problem, summarise
from stoker._support.progress import Progress
from stoker.datasets import DatasetInfo
from stoker.datasets._reading._reader import Format
from stoker.datasets._saving import _folder
from stoker.errors import ArgumentError, ArgumentTypeError, DataError, DataWarning, FileError
from stoker.pack import _workers
from stoker.pack._class_maps import SegmentationPacker
from stoker.pack._clips import SpeechPacker
from stoker.pack._detection import DetectionPacker
from stoker.pack._images import ClassificationPacker
from stoker.pack._shards import RECEIPT, Job, Packer, Written
from stoker.sources import Source, kept, scan
from stoker.sources.request import is_location, is_table
from stoker.sources.scanning import Where

_PACKERS: dict[str, Callable[..., Packer]] = {
    "detection": DetectionPacker,
    "classification": ClassificationPacker,
    "segmentation": SegmentationPacker,
    "speech": SpeechPacker,
}

#: By default there are so many shards, for the workers to share, as long as their sizes are within these limits.
_SHARDS, _SHARD_BYTES = 32, (16 << 20, 256 << 20)
#: What a sample takes beside its file, roughly.
_ROW_BYTES = 100
_DRAFT = re.compile(r"\.(data-\d+-of-\d+\.arrow|stoker-pack.*|state\.json|dataset_info\.json)\.[0-9a-f]{12}\.tmp")

#: Each file's size and time; zeros for one that is not there. Within a table or an archive, a hash stands for the time.
Stats = NDArray[np.int64]


class Plan(NamedTuple):
    """What a second run needs to tell the same data from other data, and to cut it into the same shards."""

    #: A hash of the labels, the options, the shards' ends, and the size and time of each file but the `lacking` ones.
    digest: str
    #: The count of samples in each shard. Version 1 has only the digest.
    rows: list[int] | None = None
    #: The samples whose files were not packed, and so may change.
    lacking: tuple[int, ...] = ()
    #: The argument, as the user gave it.
    shard_bytes: int | None = None

    def to_json(self) -> str:
        return json.dumps(self._asdict())

    @classmethod
    def from_json(cls, text: str | bytes, file: str) -> "Plan":
        try:
            if isinstance(fields := json.loads(text), str):
                return cls(fields)
            rows, lacking = list(map(int, fields["rows"])), tuple(map(int, fields["lacking"]))
            return cls(str(fields["digest"]), rows, lacking, fields["shard_bytes"])
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError):
            raise DataError(f"{file}: it is damaged; pack into a new folder") from None


class Packed(NamedTuple):
    """A summary of the pack that `write` has made."""

    #: The folder of the pack.
    path: str
    #: The number of samples.
    samples: int
    #: The number of shards.
    shards: int
    #: The size of the shards, in bytes.
    size: int
    #: The files that could not be packed, or not be made smaller; as warnings, those whose boxes were ambiguous.
    problems: list[Problem]


def write(
    source: Source | Where,
    out: StrPath,
    *,
    max_side: int | None = None,
    shard_bytes: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
) -> Packed:
    """Writes a data set as a pack: a few large Arrow shards that every loader reads in place of the original files.

    Calling it again with the same arguments finishes a pack that was interrupted, or mends a damaged one.

    Args:
        source: A path or a table that `stoker.scan` can read, or the result of a scan.
        out: The folder to write, which must be new, empty, or this same pack.
        max_side: Larger images are shrunk to this longer side, and their boxes, targets or class maps with them.
        shard_bytes: Roughly how many bytes of the source's files go into each shard. By default it is 16 to 256 MiB, by
            the size of the data.
        threads: The number of threads. By default it is this process's share of the cores.
        ray: The address of a Ray cluster to write the shards on. All its nodes must see the source's files and `out`
            under the same paths.
    """
    folder, threads = os.path.abspath(checks.path(out, "out")), checks.threads(threads)
    if not os.fspath(out):
        raise ArgumentError("out is empty; name a new or empty folder")
    source = _source(source, threads)
    packer = _PACKERS[source.kind](source, None if max_side is None else whole_number(max_side, "max_side", 1, 65_500))
    holder = None if source._scanned.are_files() else source
    identity = (packer.identity(), kept.checksum(source._columns)) if source.kept else packer.identity()
    stats = _stats(packer, threads) if holder is None else holder._scanned.blob_stats().reshape(-1, 2)
    if not stats.any():
        raise DataError(f"none of the {len(packer.paths)} files can be read; the first is {packer.paths[:1]}")
    shard_bytes = None if shard_bytes is None else whole_number(shard_bytes, "shard_bytes", 1)
    absent = ~stats.any(axis=1)
    fresh = _plan(
        identity, stats, _rows_of_shards(packer, stats, shard_bytes), np.flatnonzero(absent).tolist(), shard_bytes
    )
    with contextlib.ExitStack() as stack:
        cluster = None if ray is None else stack.enter_context(_workers.cluster(ray))
        found, checksums = _claim(folder, fresh)
        rows = _rows_if_same(folder, found, fresh, identity, stats)
        ends = [0, *itertools.accumulate(rows)]
        names = [f"data-{number:05}-of-{len(rows):05}.arrow" for number in range(len(rows))]
        stack.enter_context(_alone(folder))
        is_outdated = found.rows is None
        jobs = (
            Job(
                os.path.join(folder, name),
                range(start, stop),
                packer.shard(start, stop),
                checksums.get(name),
                is_outdated,
            )
            for name, (start, stop) in zip(names, itertools.pairwise(ends), strict=True)
        )
        results = (
            _workers.on_threads(jobs, holder, threads) if cluster is None else _workers.on_ray(jobs, holder, cluster)
        )
        written = _in_order(stack.enter_context(contextlib.closing(results)), names)
        problems = [problem for result in written for problem in result.problems]
        is_packed = np.concatenate([result.ranges[:, 0] != 0 for result in written])
        plan = _plan(identity, stats, rows, np.flatnonzero(absent | ~is_packed).tolist(), shard_bytes)
        if problems and not is_packed.any():
            _publish(folder, PLAN, plan.to_json().encode())
            raise DataError(f"none of the {len(stats)} files can be read; the first is {problems[0]}")
        _finish(folder, plan, source, packer, written)
    if problems:
        warnings.warn("\n".join(summarise(problems[:5], len(problems))), DataWarning, stacklevel=2)
    return Packed(folder, len(stats), len(names), sum(result.shard.size for result in written), problems)


def _source(source: object, threads: int) -> Source:
    source = source.to_annotations() if hasattr(source, "to_annotations") else source
    if not isinstance(source, Source) and (is_location(source) or is_table(source)):
        source = scan(cast(Where, source), threads=threads)
    if not isinstance(source, Source):
        raise ArgumentTypeError(f"source must be a path or a table, or come from stoker.scan, not be {source!r}")
    if source.format == "pack":
        raise ArgumentError("it is a pack already; copy its folder, or pack the data that it came from")
    return source


def _stats(packer: Packer, threads: int) -> Stats:
    """A sample with two files has the sums of their sizes and of their times, which change if either file does."""
    stats = _native.file_stats(packer.paths, threads).reshape(-1, 2)
    if packer.second_paths is not None:
        stats += _native.file_stats(packer.second_paths, threads).reshape(-1, 2)
    return stats


def _rows_of_shards(packer: Packer, stats: Stats, shard_bytes: int | None) -> list[int]:
    weights = packer.weights(stats[:, 0]) + _ROW_BYTES
    shares = (weights.cumsum() - weights) // (shard_bytes or int(np.clip(weights.sum() // _SHARDS + 1, *_SHARD_BYTES)))
    rows: list[int] = np.unique(shares, return_counts=True)[1].tolist()
    return rows


def _plan(identity: object, stats: Stats, rows: list[int], lacking: Sequence[int], shard_bytes: int | None) -> Plan:
    stats = stats.copy()
    stats[list(lacking)] = 0
    described = repr((identity, [0, *itertools.accumulate(rows)])).encode(errors="replace")
    return Plan(hashlib.sha256(described + stats.tobytes()).hexdigest(), rows, tuple(lacking), shard_bytes)


def _rows_if_same(folder: str, found: Plan, fresh: Plan, identity: object, stats: Stats) -> list[int]:
    """The rows of each shard, if the folder holds this data. A file that it lacks may have come or changed since."""
    if found.digest == fresh.digest and fresh.rows:
        return fresh.rows
    fits = found.shard_bytes == fresh.shard_bytes and all(0 <= sample < len(stats) for sample in found.lacking)
    if fits and found.rows and found == _plan(identity, stats, found.rows, found.lacking, found.shard_bytes):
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
    if CONTENTS in names:
        stated, checksums = _native.pack_plan(folder)
        found = Plan.from_json(stated, os.path.join(folder, CONTENTS))
    elif PLAN in names:
        with naming(file := os.path.join(folder, PLAN)):
            found = Plan.from_json(Path(file).read_bytes(), file)
        checksums = {receipt[1]: receipt[2] for receipt in map(RECEIPT.fullmatch, names) if receipt}
    elif INDEX in names:
        raise FileError(
            f"{folder}: it holds a pack that has lost its {CONTENTS}; name another folder, or delete this one"
        )
    elif names:
        raise FileError(f"{folder}: it holds other files, such as {min(names)!r}; name a new or empty folder")
    else:
        _publish(folder, PLAN, plan.to_json().encode())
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
        for result in results:
            written[result.shard.file] = result
            progress(len(written), len(names))
    return [written[name] for name in names]


def _publish(folder: str, name: str, content: bytes) -> None:
    draft = Draft(path := os.path.join(folder, name))
    try:
        with naming(path), open(draft.name, "wb") as file:
            file.write(content)
        # Whatever else a power cut damages, a second run mends it by these two.
        draft.publish(durably=name in (PLAN, CONTENTS))
    finally:
        draft.discard()


def _finish(folder: str, plan: Plan, source: Source, packer: Packer, written: list[Written]) -> None:
    shards = [result.shard for result in written]
    for shard in shards:
        if _native.file_stats([path := os.path.join(folder, shard.file)], 1)[0] != shard.size:
            raise FileError(f"{path}: a worker wrote it, but it is not here; all nodes must share this folder")
    ranges = np.concatenate([np.insert(result.ranges, 0, number, axis=1) for number, result in enumerate(written)])
    columns = {name: np.concatenate([result.columns[name] for result in written]) for name in written[0].columns}
    _publish(folder, INDEX, _native.pack_index(source._scanned, ranges, **packer.index_keywords(columns, ranges)))
    state = _folder.state({shard.file: shard.rows for shard in shards}, None, Format())
    # So that the same data gives the same pack, and a second run that is cut short leaves the first one's valid.
    state["_fingerprint"] = hashlib.sha256(repr(shards).encode()).hexdigest()[:16]
    others = {_folder.INFO: DatasetInfo(features=packer.shard(0, 1).features()).to_dict(), _folder.STATE: state}
    for name, content in others.items():
        _publish(folder, name, f"{json.dumps(content, indent=1)}\n".encode())
    _publish(
        folder, CONTENTS, _native.pack_contents(folder, source._scanned, plan.to_json(), shards, [*others]).encode()
    )
    _remove_drafts(folder)
    for name in filter(RECEIPT.fullmatch, os.listdir(folder)):
        Path(folder, name).unlink(missing_ok=True)
    Path(folder, PLAN).unlink(missing_ok=True)
