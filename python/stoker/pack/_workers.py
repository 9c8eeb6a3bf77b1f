"""Who writes the shards: threads here, or a Ray cluster. Each gives results as they come."""

import contextlib
import importlib
import itertools
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from types import ModuleType

from stoker.errors import BackendError, MissingExtraError
from stoker.pack._originals import Parcel
from stoker.pack._shards import Job, Written, run
from stoker.sources import Source

#: A shard whose worker or node is lost is written again, up to so many times.
_RETRIES = 10
#: The jobs that a cluster holds at a time, at least.
_QUEUED = 64


def on_threads(jobs: Iterator[Job], holder: Source | None, threads: int) -> Generator[Written, None, None]:
    stop = threading.Event()
    with ThreadPoolExecutor(threads) as pool:
        try:
            running = {pool.submit(run, job, holder, stop.is_set) for job in itertools.islice(jobs, threads)}
            while running:
                ended, running = wait(running, return_when=FIRST_COMPLETED)
                running |= {pool.submit(run, job, holder, stop.is_set) for job in itertools.islice(jobs, len(ended))}
                yield from (future.result() for future in ended)
        finally:
            stop.set()


@contextlib.contextmanager
def cluster(address: str) -> Iterator[ModuleType]:
    """The module `ray`, connected. A connection that the caller has made already is used as it is."""
    try:
        ray = importlib.import_module("ray")
    except ImportError:
        raise MissingExtraError("Ray is not installed; install stoker's extra ray") from None
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            try:
                ray.init(address, logging_level="ERROR")
            except (OSError, ValueError, RuntimeError) as cause:
                raise BackendError(f"cannot connect to Ray at {address}: {cause}") from None
            stack.callback(ray.shutdown)
        yield ray


def _run_elsewhere(job: Job, parcel: Parcel | None) -> Written:
    return run(job, parcel and parcel.opened())


def on_ray(jobs: Iterator[Job], holder: Source | None, ray: ModuleType) -> Generator[Written, None, None]:
    task = ray.remote(max_retries=_RETRIES, scheduling_strategy="SPREAD")(_run_elsewhere)
    parcel = None if holder is None else ray.put(Parcel.of(holder))
    most = max(_QUEUED, 2 * int(ray.cluster_resources().get("CPU", 0)))
    running = [task.remote(job, parcel) for job in itertools.islice(jobs, most)]
    try:
        while running:
            (ended,), running = ray.wait(running)
            running += [task.remote(job, parcel) for job in itertools.islice(jobs, 1)]
            yield ray.get(ended)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from None
    except ray.exceptions.RayError as cause:
        raise BackendError(f"Ray could not write a shard; run the same command again to go on: {cause}") from None
    finally:
        for pending in running:
            ray.cancel(pending)
