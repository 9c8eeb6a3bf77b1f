"""Augmenting many batches on several cores. There are threads and no processes, so nothing is pickled."""

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

from stoker import _native
from stoker._support import checks
from stoker.errors import ArgumentError, ArgumentTypeError, StateError
from stoker.imgaug.multicore import _runners
from stoker.imgaug.multicore._async import AsyncResult
from stoker.imgaug.multicore._queues import BackgroundAugmenter, BatchLoader
from stoker.imgaug.multicore._runners import NativeRunner, PythonRunner, Runner
from stoker.imgaug.multicore._stream import Stream
from stoker.imgaug.random import streams
from stoker.imgaug.random.streams import Seed

if TYPE_CHECKING:
    from stoker.imgaug.augmenters.core.augmenter import Augmenter

__all__ = ["BackgroundAugmenter", "BatchLoader", "Pool"]

# `map_batches` hands over this many batches at a time, so that other Python threads get their turn.
_SLICE = 512


class Pool:
    """Runs `augseq` on `processes` threads: None for all of this process's cores, and -n for all but n.

    `seed` and a batch's running number in this pool decide that batch's result. They replace the seeds of the
    augmenters, except of deterministic ones. `maxtasksperchild` and `chunksize` are checked, and change nothing.
    """

    def __init__(
        self, augseq: "Augmenter", processes: int | None = None, maxtasksperchild: int | None = None, seed: Seed = None
    ) -> None:
        if not hasattr(augseq, "_compile"):
            raise ArgumentTypeError(f"Pool takes one of stoker's augmenters, not {type(augseq).__name__}")
        if processes is not None and checks.whole_number(processes, "processes", -(2**31), 1024) == 0:
            raise ArgumentError("processes must be None, above 0 or below 0")
        _check_count(maxtasksperchild, "maxtasksperchild")
        self.augseq, self.processes, self.maxtasksperchild, self.seed = augseq, processes, maxtasksperchild, seed
        self._seed = streams.to_seed(streams.GLOBAL if seed is None else seed)
        self._batch_idx = self._overlaps = 0
        self._counting: Stream | None = None
        self._streams: set[Stream] = set()
        self._pending: set[AsyncResult] = set()
        self._lock = threading.RLock()

    @property
    def _threads(self) -> int:
        count = 0 if self.processes is None else int(self.processes)
        return count if count > 0 else max(1, _native.default_threads() + count)

    @property
    def pool(self) -> Self:
        """imgaug has its `multiprocessing.Pool` here, which programs ask for `_processes`."""
        return self

    _processes = _threads

    @classmethod
    def _worker(cls, batch_idx: int, batch: Any) -> Any:
        """Augments one batch. A subclass may override it, and then gets a copy that it may change."""
        if _runners.current.pool is None:
            raise StateError("Pool._worker can only be called while a pool runs a batch")
        return _runners.current.pool.augseq.augment_batch_(batch)

    def map_batches(self, batches: list[Any], chunksize: int | None = None) -> list[Any]:
        """An augmented copy of each batch."""
        batches = list(_checked(batches, chunksize))
        return self._map(*self._begin(len(batches)), batches)

    def map_batches_async(
        self,
        batches: list[Any],
        chunksize: int | None = None,
        callback: Callable[[list[Any]], object] | None = None,
        error_callback: Callable[[BaseException], object] | None = None,
    ) -> AsyncResult:
        """`map_batches` in the background. Leave the batches' arrays alone until it is done."""
        batches = list(_checked(batches, chunksize))
        runner, first = self._begin(len(batches))
        result = AsyncResult(lambda: self._map(runner, first, batches, result), callback, error_callback)
        self._pending = {other for other in self._pending if not other.ready()} | {result}
        result.start()
        return result

    def imap_batches(
        self, batches: Iterable[Any], chunksize: int = 1, output_buffer_size: int | None = None
    ) -> Iterator[Any]:
        """Yields them in order, while a thread reads up to `output_buffer_size` batches ahead."""
        return self._imap(
            _checked(batches, chunksize), _check_count(output_buffer_size or None, "output_buffer_size"), True
        )

    def imap_batches_unordered(
        self, batches: Iterable[Any], chunksize: int = 1, output_buffer_size: int | None = None
    ) -> Iterator[Any]:
        """`imap_batches`, in the order in which they are done."""
        return self._imap(
            _checked(batches, chunksize), _check_count(output_buffer_size or None, "output_buffer_size"), False
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, exc_type: type[BaseException] | None, exc_val: BaseException | None, exc_tb: object) -> None:
        if exc_type is not None and issubclass(exc_type, KeyboardInterrupt):
            self.terminate()
        self.close()

    def close(self) -> None:
        """Waits for the work of `map_batches_async`."""
        self.join()

    def join(self) -> None:
        for result in self._pending:
            result.wait()

    def terminate(self) -> None:
        """Drops the work that is under way; whoever waits for it gets a `StateError`."""
        for result in self._pending:
            result.cancelled = True
        for stream in list(self._streams):
            stream.stop()
        self.join()

    def _begin(self, count: int) -> tuple[Runner, int]:
        """A runner, and the number of its first batch."""
        with self._lock:
            seed, first = self._seed, self._batch_idx
            if self._counting is None:
                self._batch_idx += count
            else:
                # The open iteration owns the coming numbers, so this call counts under a seed of its own.
                self._overlaps += 1
                seed, first = _native.child_seed(seed, _OVERLAP + self._overlaps), 0
        compiled = self.augseq._compile()
        overridden = getattr(self._worker, "__func__", None) is not vars(Pool)["_worker"].__func__
        if compiled.native and not compiled.program.needs_python and not overridden:
            return NativeRunner(self, seed), first
        return PythonRunner(self, seed, copies=overridden), first

    def _map(self, runner: Runner, first: int, batches: list[Any], owner: AsyncResult | None = None) -> list[Any]:
        if isinstance(runner, PythonRunner):
            return list(
                self._watched(Stream(runner, first, batches, 4 * self._threads, self._threads, False), True, owner)
            )
        results = []
        for start in range(0, len(batches), _SLICE):
            if owner and owner.cancelled:
                raise StateError("the pool was terminated")
            numbered = enumerate(batches[start : start + _SLICE], first + start)
            for result in runner.run(
                [runner.prepare(number, batch, False) for number, batch in numbered], self._threads
            ):
                if isinstance(result, BaseException):
                    raise result
                results.append(result)
        return results

    def _imap(self, batches: Iterable[Any], ahead: int | None, ordered: bool) -> Iterator[Any]:
        with self._lock:
            stream = Stream(*self._begin(0), batches, ahead, self._threads, True)
            self._counting = self._counting or stream
        results = self._watched(stream, ordered, None)
        try:
            for result in results:
                # Batches that were only read ahead do not count, or a `break` would make the numbers depend on timing.
                self._batch_idx += self._counting is stream
                yield result
        finally:
            results.close()
            if self._counting is stream:
                self._counting = None

    def _watched(self, stream: Stream, ordered: bool, owner: AsyncResult | None) -> Any:
        self._streams.add(stream)
        try:
            if owner and owner.cancelled:
                stream.stop()
            yield from stream.results(ordered)
        finally:
            self._streams.discard(stream)


# Far above the index of any child.
_OVERLAP = 2**32


def _check_count(value: Any, name: str) -> int | None:
    return None if value is None else checks.whole_number(value, name, 1)


def _checked(batches: Any, chunksize: int | None) -> Iterable[Any]:
    _check_count(chunksize, "chunksize")
    if not isinstance(batches, Iterable):
        raise ArgumentTypeError(f"batches must be a list or a generator, not {type(batches).__name__}")
    return batches
