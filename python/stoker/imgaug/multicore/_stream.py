"""Working ahead of a consumer: one thread reads the batches, and others run them.

Those are Python's threads, since most of the work on a small batch holds the GIL, and handing it to rayon is slower.
"""

import threading
from collections.abc import Iterable, Iterator
from queue import Empty, SimpleQueue
from typing import Any

from stoker.errors import StateError
from stoker.imgaug.multicore._runners import Runner

# By default this many bytes of images are read ahead, within these bounds on the batches.
_AHEAD_BYTES = 32 << 20
_AHEAD_FOR_EACH_THREAD, _AHEAD_AT_MOST = 4, 512
# The reader may be stuck in the user's generator, so it is not awaited for longer than this.
_PATIENCE = 0.25


class Stream:
    """Iterate once. `ahead` bounds the batches that were read and not yet handed over."""

    def __init__(
        self, runner: Runner, first: int, batches: Iterable[Any], ahead: int | None, threads: int, detach: bool
    ) -> None:
        self._runner, self._first, self._batches, self._detach = runner, first, iter(batches), detach
        self._ahead, self._threads = ahead, threads
        self._tasks: SimpleQueue[tuple[int, Any] | None] = SimpleQueue()
        self._done: SimpleQueue[list[tuple[int, Any]] | tuple[int, BaseException | None]] = SimpleQueue()
        self._room: SimpleQueue[int] = SimpleQueue()
        self._stopped = False

    def stop(self) -> None:
        self._stopped = True
        self._room.put(1)
        self._tasks.put(None)
        self._done.put((0, StateError("the pool was terminated")))

    def results(self, ordered: bool) -> Iterator[Any]:
        """Errors come in their batch's place; that of the generator, after all that it gave."""
        reader = threading.Thread(target=self._read, name="stoker-reader", daemon=True)
        workers = [threading.Thread(target=self._work, name="stoker-worker", daemon=True) for _ in range(self._threads)]
        ready: dict[int, Any] = {}
        handed, freed, total, failure = 0, 0, None, None
        try:
            for thread in (*workers, reader):
                thread.start()
            while total is None or handed < total:
                if handed in ready or (ready and not ordered):
                    result = ready.pop(handed if ordered else next(iter(ready)))
                    if isinstance(result, BaseException):
                        raise result
                    yield result
                    handed, freed = handed + 1, freed + 1
                    # Waking the reader for every batch would cost more than a small batch does.
                    if 4 * freed < (self._ahead or 0):
                        continue
                elif not freed or not self._done.empty():
                    message = self._done.get()
                    if isinstance(message, list):
                        ready.update(message)
                    else:
                        total, failure = message
                    continue
                self._room.put(freed)
                freed = 0
            if failure is not None:
                raise failure
        finally:
            self.stop()
            if reader.is_alive() and reader is not threading.current_thread():
                reader.join(_PATIENCE)

    def _read(self) -> None:
        count, room = 0, self._ahead
        prepare, put = self._runner.prepare, self._tasks.put
        try:
            for batch in self._batches:
                put((count, prepare(self._first + count, batch, self._detach)))
                count += 1
                if room is None:
                    room = self._ahead = self._default_ahead(batch)
                room -= 1
                if room == 0:
                    room = self._room.get()
                if self._stopped:
                    return
        except BaseException as error:
            self._done.put((count, error))
        else:
            self._done.put((count, None))

    def _default_ahead(self, batch: Any) -> int:
        images = () if batch.images_unaug is None else batch.images_unaug
        size = sum(getattr(image, "nbytes", 0) for image in images)
        return max(_AHEAD_FOR_EACH_THREAD * self._threads, min(_AHEAD_AT_MOST, _AHEAD_BYTES // max(size, 1)))

    def _work(self) -> None:
        while (task := self._tasks.get()) is not None and not self._stopped:
            group, most = [task], min(self._runner.group, (self._ahead or 0) // (2 * self._threads))
            try:
                while len(group) < most and (task := self._tasks.get_nowait()) is not None:
                    group.append(task)
            except Empty:
                pass
            try:
                # Many small batches are best left on this thread; a lone one may be large, and spread over rayon.
                results = self._runner.run([prepared for _, prepared in group], self._threads if len(group) == 1 else 1)
            except BaseException as error:
                results = [error] * len(group)
            self._done.put([(index, result) for (index, _), result in zip(group, results, strict=True)])
            if task is None:
                break
        # Passes the word on to the next worker.
        self._tasks.put(None)
