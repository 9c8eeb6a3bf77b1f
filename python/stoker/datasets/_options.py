"""Arguments that several of the methods take."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker.datasets._codecs.files import is_address
from stoker.errors import ArgumentError, ArgumentTypeError

#: Arguments of `datasets` about its caches, and about how it divides its work. None changes a result.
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
        "num_proc",
        "batch_size",
    ]
)
#: Arguments that are honoured only when they ask for nothing, each with the reason.
_REFUSED = {
    "disable_nullable": "every column may hold None",
    "storage_options": "files must be on a local disk",
    "streaming": "the rows are mapped from a file, which takes as little memory; leave it out",
    "download_config": "nothing is downloaded",
    "revision": "files on a local disk have none",
    "save_infos": "use save_to_disk",
}


def ignore(options: Mapping[str, object]) -> None:
    for name, value in options.items():
        if name in _REFUSED and value:
            raise ArgumentError(f"{name} is not supported: {_REFUSED[name]}")
        if name not in _IGNORED and name not in _REFUSED:
            raise ArgumentTypeError(f"there is no argument {name!r}")


def known_to(function: Callable[..., object], options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `options` that are keywords of `function`. Any other must be one to ignore."""
    keywords = function.__kwdefaults__ or {}
    ignore({name: value for name, value in options.items() if name not in keywords})
    return {name: value for name, value in options.items() if name in keywords}


def local_folder(given: StrPath, name: str) -> Path:
    """`datasets` takes URLs too, which as paths would quietly name a local folder such as `s3:`."""
    path = checks.path(given, name)
    if is_address(path):
        raise ArgumentError(f"{name} must be on a local disk, not {path!r}")
    return Path(path)
