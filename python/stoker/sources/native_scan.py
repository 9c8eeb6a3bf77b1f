"""The scan of the formats that native code reads, and the warning that follows any scan."""

from stoker import _native
from stoker._support import checks
from stoker._support.problems import Problem, summarise, warn_of_data
from stoker._support.progress import Progress
from stoker.sources.request import Request

PROBLEMS_SHOWN = 3


def scan_quietly(request: Request, threads: int | None) -> _native.Scanned:
    with Progress("Scanning") as show:
        return _native.scan(
            request.names[0],
            kind=request.kind,
            format=request.format,
            classes=request.classes,
            root=request.root,
            split=request.split,
            targets=list(request.targets),
            kpt_shape=request.kpt_shape,
            flip_idx=request.flip_idx,
            keep=list(request.keep),
            threads=checks.threads(threads),
            show=show,
        )


def reported(scanned: _native.Scanned, place: str) -> _native.Scanned:
    """Warns of what the scan has found."""
    first = [Problem(*fields) for fields in scanned.problems(PROBLEMS_SHOWN)]
    if summary := "\n".join([*scanned.notes(), *summarise(first, scanned.problem_count())]):
        # Each problem of a list of clips names that list already.
        warn_of_data(summary if scanned.kind() == "speech" and not scanned.notes() else f"{place}: {summary}")
    return scanned


def scan_natively(request: Request, threads: int | None = None) -> _native.Scanned:
    return reported(scan_quietly(request, threads), request.place)
