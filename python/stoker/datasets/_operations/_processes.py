"""Work in forked processes, all of which end as soon as one fails."""

import contextlib
import multiprocessing
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

import numpy as np

from stoker.errors import StateError

Result = TypeVar("Result")


def in_processes(work: Callable[[int], Result], count: int) -> list[Result]:
    """`work` of each rank. The processes are forked, so it need not be picklable; without fork they take turns here."""
    if count == 1 or "fork" not in multiprocessing.get_all_start_methods() or multiprocessing.current_process().daemon:
        return [work(rank) for rank in range(count)]
    context = multiprocessing.get_context("fork")
    results: list[Any] = [None] * count
    running: dict[Any, tuple[int, Any]] = {}
    with contextlib.ExitStack() as stack:
        for rank in range(count):
            receiver, sender = context.Pipe(duplex=False)
            stack.enter_context(receiver)
            with sender:
                process = context.Process(target=_serve, args=(work, rank, sender))
                process.start()
            stack.callback(process.join)
            stack.callback(process.kill)
            running[receiver] = rank, process
        while running:
            ready: Any = wait(running)[0]
            rank, process = running.pop(ready)
            try:
                results[rank], error = ready.recv()
            except (EOFError, OSError):
                process.join()
                raise StateError(
                    f"process {rank} died with the exit code {process.exitcode}; "
                    "it may have run out of memory, or try without num_proc"
                ) from None
            if error is not None:
                raise error
            # It has yet to flush what the function printed.
            process.join()
    return results


def _draw_apart(rank: int) -> None:
    """A fork copies NumPy's and torch's global sources, so that every process would draw the same numbers."""
    if rank == 0:
        return
    np.random.seed([*np.random.randint(2**32, size=4, dtype=np.uint32), rank])  # noqa: NPY002
    if (torch := sys.modules.get("torch")) is not None:
        torch.default_generator.manual_seed(int(torch.randint(2**62, (), device="cpu")) + rank)


def _serve(work: Callable[[int], object], rank: int, sender: Connection) -> None:
    # Ctrl-C reaches the parent too, which ends this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        _draw_apart(rank)
        sender.send((work(rank), None))
    except BaseException as error:
        trace = f"In process {rank}:\n{traceback.format_exc()}"
        try:
            sent = pickle.loads(pickle.dumps(error))
        except Exception:
            sent = RuntimeError(repr(error))
        sent.add_note(trace)
        sender.send((None, sent))
