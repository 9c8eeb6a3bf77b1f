"""The two classes that came before `Pool`."""

import contextlib
import pickle
import queue
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from stoker._support import checks
from stoker.imgaug.basics.deprecation import deprecated

if TYPE_CHECKING:
    from stoker.imgaug.augmenters.core.augmenter import Augmenter

_POLL = 0.05


class BatchLoader:
    """Threads that each run `load_batch_func`, a generator or a function that makes one.

    As in imgaug, `queue` gives the batches pickled, and at their end a pickled None.
    """

    @deprecated("Pool")
    def __init__(self, load_batch_func: Any, queue_size: int = 50, nb_workers: int = 1, threaded: bool = True) -> None:
        self.queue: queue.Queue[bytes] = queue.Queue(checks.whole_number(queue_size, "queue_size", 2))
        self.threaded = threaded
        self.join_signal = threading.Event()
        self._error: Exception | None = None
        # Threads cannot share one generator.
        self._left = checks.whole_number(nb_workers, "nb_workers", 1) if callable(load_batch_func) else 1
        self._lock = threading.Lock()
        self.workers = [
            threading.Thread(target=self._load, args=(load_batch_func,), daemon=True) for _ in range(self._left)
        ]
        for worker in self.workers:
            worker.start()

    def _load(self, source: Any) -> None:
        try:
            for batch in source() if callable(source) else source:
                if not self._put(batch):
                    break
        except Exception as error:
            self._error = error
        with self._lock:
            self._left -= 1
            if self._left == 0:
                self._put(None)

    def _put(self, batch: Any) -> bool:
        data = pickle.dumps(batch)
        while not self.join_signal.is_set():
            with contextlib.suppress(queue.Full):
                self.queue.put(data, timeout=_POLL)
                return True
        return False

    def count_workers_alive(self) -> int:
        return self._left

    def all_finished(self) -> bool:
        return self._left == 0

    def terminate(self) -> None:
        self.join_signal.set()
        for worker in self.workers:
            worker.join()
        with contextlib.suppress(queue.Empty):
            while True:
                self.queue.get_nowait()
        self.queue.put(pickle.dumps(None))


class BackgroundAugmenter:
    """Augments what a `BatchLoader` or its queue gives."""

    @deprecated("Pool")
    def __init__(self, batch_loader: Any, augseq: "Augmenter", queue_size: int = 50, nb_workers: Any = "auto") -> None:
        self.augseq = augseq
        self.queue_source = batch_loader.queue if isinstance(batch_loader, BatchLoader) else batch_loader
        pool = augseq.pool(-1 if nb_workers == "auto" else nb_workers, seed=augseq.random_state)
        self.nb_workers = pool._threads
        self._results: Any = pool.imap_batches(
            _unpickled(self.queue_source, batch_loader), output_buffer_size=queue_size
        )
        self._finished = False

    def all_finished(self) -> bool:
        return self._finished

    def get_batch(self) -> Any:
        """The next batch, or None after the last."""
        batch = next(self._results, None)
        self._finished = batch is None
        return batch

    def terminate(self) -> None:
        self._results.close()
        self._finished = True


def _unpickled(source: Any, loader: Any) -> Iterator[Any]:
    while (batch := pickle.loads(source.get())) is not None:
        yield batch
    if (error := getattr(loader, "_error", None)) is not None:
        raise error
