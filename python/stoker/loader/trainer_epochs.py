"""From the epoch numbers that a trainer gives to the loader's own."""

import sys
from dataclasses import dataclass
from types import FrameType
from typing import Protocol, cast
from weakref import WeakKeyDictionary

from stoker import _native


class _LightningTrainer(Protocol):
    training: bool
    is_last_batch: bool


#: For each of Lightning's trainers, its latest training loader of each data set, by fingerprint.
_predecessors: WeakKeyDictionary[_LightningTrainer, dict[str, tuple["TrainerEpochs", _native.Engine]]]
_predecessors = WeakKeyDictionary()


@dataclass
class TrainerEpochs:
    """A trainer's numbers are the loader's, unless the user or a loaded state has put the loader elsewhere.

    After a resume they cannot be taken at their word: Fabric and Accelerate count from 0 again, and Lightning under
    `max_steps` goes on with one number too many. The loader then keeps its place, and follows at a fixed distance.
    """

    offset: int = 0
    #: Whether a place was chosen from which no iteration has started yet.
    is_placed: bool = False
    #: The trainer's latest number, if it has given one since.
    latest: int | None = None

    def place(self) -> None:
        self.is_placed, self.latest = True, None

    def follow(self, engine: _native.Engine, number: int, fingerprint: str) -> None:
        trainer = _calling_lightning_trainer()
        if trainer is not None:
            # With `reload_dataloaders_every_n_epochs`, a new loader takes over the distance of the one before it.
            known = _predecessors.setdefault(trainer, {})
            if fingerprint in known and self.latest is None and not self.is_placed:
                epochs, old_engine = known[fingerprint]
                epochs._move(old_engine, number, is_cut_short=False)
                self.offset = epochs.offset
            known[fingerprint] = self, engine
        self._move(engine, number, is_cut_short=trainer is not None and trainer.is_last_batch)

    def _move(self, engine: _native.Engine, number: int, is_cut_short: bool) -> None:
        epoch, consumed, steps_left = engine.upcoming()
        is_passed_over = self.latest not in (None, number)
        is_finished = (steps_left == 0 or is_cut_short) and number > epoch
        if consumed and (not self.is_placed or is_passed_over or is_finished):
            epoch += 1
            engine.set_epoch(epoch)
        if self.is_placed:
            self.offset = epoch - number
        engine.set_epoch(max(number + self.offset, 0))
        self.latest = number


def _calling_lightning_trainer() -> _LightningTrainer | None:
    """The trainer that is starting a training epoch, if Lightning made this call.

    Lightning passes only a number, and it is the same whether the saved epoch is to be finished or was ended by
    `limit_train_batches`. The trainer knows which, and the stack is the only way to it.
    """
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_globals.get("__name__", "").endswith(".loops.fit_loop"):
            trainer = cast(_LightningTrainer | None, getattr(frame.f_locals.get("self"), "trainer", None))
            return trainer if trainer is not None and trainer.training else None
        frame = frame.f_back
    return None
