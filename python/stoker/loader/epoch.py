"""One iteration over a loader, and the moment at which a batch counts as delivered."""

import time
import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar, cast

from numpy import generic
from numpy.typing import NDArray

from stoker import _native
from stoker._terminal import plain
from stoker.errors import DataWarning

Batch = TypeVar("Batch", covariant=True)
#: A batch as the engine makes it: for each key one array, or an array for each sample.
Columns = dict[str, NDArray[generic] | list[NDArray[generic]]]


class LastStage(NamedTuple):
    """Work on a whole batch that runs on the consumer's thread, such as the upload to a GPU."""

    #: As `stats()` names it.
    name: str
    run: Callable[[Columns], Columns]


class StartedEpoch(NamedTuple):
    batches: _native.Epoch
    last_stage: LastStage | None = None
    #: Gives a batch the form in which the user gets it. It must leave its argument as it is.
    arrange: Callable[[Columns], object] = lambda batch: batch


class Epoch(Iterator[Batch]):
    """Starts on the first `next`, since some trainers call `iter` once just to see that it works.

    Args:
        is_fetched_ahead: Whether the consumer hands on each batch only after it has taken the next, as Accelerate
            does. The loader's state then stays one batch behind.
    """

    def __init__(self, start: Callable[[], StartedEpoch], is_fetched_ahead: bool) -> None:
        self._start, self._is_fetched_ahead = start, is_fetched_ahead
        self._started: StartedEpoch | None = None
        #: A batch whose last stage was interrupted, and which the next call takes up again.
        self._unfinished: tuple[Columns | None, list[str], _native.Receipt] | None = None
        self._held_back: Callable[[], None] = lambda: None

    def __next__(self) -> Batch:
        if self._started is None:
            self._started = self._start()
        batches, stage, arrange = self._started
        taken, self._unfinished = self._unfinished or batches.next_batch(), None
        (batch, messages, receipt), began = taken, time.perf_counter()
        try:
            if batch is not None and stage is not None:
                batch = stage.run(batch)
            arranged = None if batch is None else arrange(batch)
        except BaseException:
            self._unfinished = taken
            raise
        seconds = time.perf_counter() - began

        def deliver() -> None:
            receipt.redeem(None if stage is None else stage.name, seconds)

        if self._is_fetched_ahead:
            self._held_back()
            self._held_back = deliver
        else:
            deliver()
        if batch is None:
            raise StopIteration
        for message in messages:
            warnings.warn(plain(message, keep=""), DataWarning, stacklevel=2)
        return cast(Batch, arranged)
