"""Checking a finished pack."""

import os
from collections.abc import Iterator

import numpy as np

from stoker import _pack_manifest
from stoker._pack_manifest import INDEX, file_checksum
from stoker._support import checks
from stoker._support.checks import StrPath
from stoker._support.output import naming
from stoker._support.problems import Problem
from stoker._support.progress import Progress

_REMEDY = "the same `stoker pack` mends it"


def verify(path: StrPath) -> list[Problem]:
    """Reads a whole pack, and lists the files whose checksums fail and the samples that lack a file."""
    contents = _pack_manifest.read(checks.path(path, "path"))
    problems = list(_of_index(contents))
    for name, checksum in contents.other_checksums.items():
        if not os.path.exists(file := os.path.join(contents.folder, name)) or file_checksum(file) != checksum:
            problems.append(Problem(file, None, f"the file is missing or damaged; {_REMEDY}", "error"))
    with Progress("Verifying") as progress:
        for number, shard in enumerate(contents.shards):
            if file_checksum(file := os.path.join(contents.folder, shard.file)) != shard.checksum:
                problems.append(Problem(file, None, f"the shard is damaged; {_REMEDY}", "error"))
            progress(number + 1, len(contents.shards))
    return problems


def _of_index(contents: _pack_manifest.Contents) -> Iterator[Problem]:
    if file_checksum(index := os.path.join(contents.folder, INDEX)) != contents.index_checksum:
        yield Problem(index, None, f"the index is damaged; {_REMEDY}", "error")
        return
    with naming(index):
        words = np.memmap(index, "<u8", "r")
    # The first section has four words for each sample, of which the second is its file's start.
    starts = words[1 : 1 + int(words[0]) // 8][1::4]
    if len(absent := np.flatnonzero(starts == 0)):
        message = f"no file was packed for {len(absent)} of {len(starts)} samples; the first is sample {absent[0]}"
        yield Problem(contents.folder, None, message, "error")
