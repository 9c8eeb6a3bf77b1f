"""Arguments that several of the methods take."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker.errors import ArgumentError, ArgumentTypeError

#: Arguments of `datasets` about its caches, which change no result.
_IGNORED = frozenset(
    [
        "keep_in_memory",
        "load_from_cache_file",
        "cache_file_name",
        "cache_file_names",
        "indices_cache_file_name",
        "indices_cache_file_names",
        "train_indices_cache_file_name",
        "test_indices_cache_file_name",
        "writer_batch_size",
        "new_fingerprint",
        "train_new_fingerprint",
        "test_new_fingerprint",
        "fingerprint",
        "suffix_template",
        "disable_nullable",
        "num_proc",
        "batch_size",
        "storage_options",
        "on_mixed_types",
    ]
)


def ignore(options: Mapping[str, object]) -> None:
    for name in options.keys() - _IGNORED:
        raise ArgumentTypeError(f"there is no argument {name!r}")


def local_folder(given: StrPath, name: str) -> Path:
    """`datasets` takes URLs too, which as paths would quietly name a local folder such as `s3:`."""
    path = checks.path(given, name)
    if re.match(r"[A-Za-z][\w+.:-]+://", path):
        raise ArgumentError(f"{name} must be on a local disk, not {path!r}")
    return Path(os.path.expanduser(path))
