"""Checking a finished pack."""

from stoker import _native
from stoker._support import checks
from stoker._support.problems import Problem
from stoker._support.progress import Progress


def verify(path: checks.StrPath) -> list[Problem]:
    """Reads a whole pack, and lists the files whose checksums fail and the samples that lack a file.

    Args:
        path: The folder of the pack.
    """
    with Progress("Verifying") as show:
        return [Problem(*fields) for fields in _native.verify_pack(checks.path(path, "path"), show)]
