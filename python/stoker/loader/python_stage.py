"""A last stage that runs in Python, on the consumer's thread, where the engine cannot see it."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from stoker import _native

if TYPE_CHECKING:
    from stoker.loader.engine import Stats, _NativeEpoch

#: As in the engine: the consumer is the bottleneck when it waits for less than this share of the time.
_NEGLIGIBLE_WAIT = 0.05


class PythonStage:
    """Keeps the stage's time, and a batch that was interrupted in it, out of the consumer's account."""

    def __init__(self, name: str, engine: _native.Engine) -> None:
        self.name, self.engine = name, engine
        self.seconds = 0.0
        #: The engine's state after a batch that is not delivered yet, and before it.
        self.unfinished: tuple[str, str] | None = None

    def save(self) -> str:
        state = self.engine.save()
        return self.unfinished[1] if self.unfinished and self.unfinished[0] == state else state

    def add_to(self, stats: "Stats") -> "Stats":
        if not self.seconds:
            return stats
        stats["stage_seconds"][self.name] = stats["stage_seconds"].get(self.name, 0) + self.seconds
        is_slowest = stats["bottleneck"] == "consumer" or self.seconds > stats["wait_seconds"]
        if is_slowest and self.seconds > _NEGLIGIBLE_WAIT * stats["elapsed_seconds"]:
            stats["bottleneck"] = self.name
        stats["wait_seconds"] += self.seconds
        # The engine's clock stops before an epoch's last batch comes here.
        if stats["wait_seconds"] > stats["elapsed_seconds"]:
            stats["elapsed_seconds"] = stats["wait_seconds"]
            stats["samples_per_second"] = stats["samples"] / stats["elapsed_seconds"]
        return stats


class StagedEpoch:
    """Gives each batch of `epoch` after `finish`. After Ctrl-C, the next call takes up the same batch."""

    def __init__(self, stage: PythonStage, epoch: "_NativeEpoch[Any]", finish: Callable[[Any], Any]) -> None:
        self._stage, self._epoch, self._finish = stage, epoch, finish
        self._taken: tuple[Any, Any] | None = None
        stage.unfinished = None

    def next_batch(self) -> tuple[Any, Any] | None:
        stage = self._stage
        if self._taken is None:
            before = stage.engine.save()
            self._taken = self._epoch.next_batch()
            if self._taken is None:
                return None
            stage.unfinished = stage.engine.save(), before
        (batch, messages), start = self._taken, time.perf_counter()
        batch = self._finish(batch)
        stage.seconds += time.perf_counter() - start
        self._taken = stage.unfinished = None
        return batch, messages
