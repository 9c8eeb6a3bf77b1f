"""Running a user's parser over many items: in order, and without pickling the parser or the items."""

import multiprocessing
import pickle
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

from stoker._support.progress import Progress

#: Work that ends sooner than this is not worth starting processes for.
_ALONE_SECONDS = 0.1
_CHUNK = 128

Input = TypeVar("Input")
Output = TypeVar("Output")

_job: Callable[[range], object]


def map_in_order(function: Callable[[Input], Output], items: Sequence[Input], processes: int) -> list[Output]:
    def run(span: range) -> list[Output]:
        return [function(items[index]) for index in span]

    can_fork = "fork" in multiprocessing.get_all_start_methods() and not multiprocessing.current_process().daemon
    results: list[Output] = []
    deadline = time.monotonic() + _ALONE_SECONDS
    with Progress("Scanning") as show:
        while len(results) < len(items) and not (can_fork and processes > 1 and time.monotonic() > deadline):
            results.append(function(items[len(results)]))
            show(len(results), len(items))
        rest = range(len(results), len(items))
        if not rest:
            return results
        size = min(_CHUNK, -(-len(rest) // (4 * processes)))
        spans = [rest[start : start + size] for start in range(0, len(rest), size)]
        # A forked worker inherits `run`, closure and all.
        pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _adopt, (run,))
        try:
            for span, packed in zip(spans, pool.map(_run_packed, spans), strict=True):
                results += run(span) if packed is None else pickle.loads(packed)
                show(len(results), len(items))
        finally:
            pool.shutdown(wait=len(results) == len(items), cancel_futures=True)
    return results


def _adopt(job: Callable[[range], object]) -> None:
    global _job
    _job = job


def _run_packed(span: range) -> bytes | None:
    """None sends the work back to the parent, which gets the parser's own exception or its unpicklable result."""
    try:
        return pickle.dumps(_job(span), pickle.HIGHEST_PROTOCOL)
    except Exception:
        return None
