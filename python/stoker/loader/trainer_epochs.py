"""From the epoch numbers that a trainer gives to the loader's own."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from stoker import _native
from stoker._support import lightning_state

#: For each of Lightning's trainers, the training loaders of its latest epoch, by the fingerprint of their data.
_followers: WeakKeyDictionary[lightning_state.Trainer, dict[str, list[tuple["TrainerEpochs", _native.Engine]]]]
_followers = WeakKeyDictionary()
_ALL_STEPS = 2**63


@dataclass
class TrainerEpochs:
    """A trainer's numbers are the loader's, unless the user or a loaded state has put the loader elsewhere.

    After a resume they cannot be taken at their word: Fabric and Accelerate count from 0 again, and Lightning under
    `max_steps` goes on with one number too many. The loader then keeps its place, and follows at a fixed distance.
    """

    offset: int = 0
    #: Whether a place was chosen from which no iteration has started yet.
    is_placed: bool = False
    #: The trainer's latest number, if it has given one since, and whether an iteration has started under it.
    latest: int | None = None
    has_started: bool = False
    #: Among the loaders of the same data that one trainer trains on side by side.
    ordinal: int = 0

    def place(self) -> None:
        self.is_placed, self.latest = True, None

    def follow(self, engine: _native.Engine, number: int, fingerprint: str) -> None:
        trainer = lightning_state.calling_trainer()
        if trainer is not None and trainer.state.fn != "fit":
            # Every test or prediction gets the same number, and passes that augment should differ.
            return
        if trainer is not None and trainer.training:
            self._join(_followers.setdefault(trainer, {}).setdefault(fingerprint, []), engine, number)
        epoch, consumed, steps_left = engine.upcoming()
        # Whether Lightning has finished the saved epoch shows only when it asks for a batch.
        if trainer is None and consumed and steps_left == 0 and number > epoch:
            engine.set_epoch(epoch + 1)
        self._move(engine, number)

    def count_on(self, engine: _native.Engine, number: int) -> None:
        """Makes `number` mean the epoch that the loader would run next by itself."""
        self.offset = engine.upcoming()[0] - number

    def start(self, engine: _native.Engine) -> None:
        """Called just before each iteration."""
        trainer = lightning_state.calling_trainer()
        if trainer is not None and trainer.training and self.latest is not None and not self.has_started:
            (epoch, consumed, _), steps_taken = engine.upcoming(), trainer.fit_loop.batch_idx + 1
            if steps_taken >= trainer.num_training_batches:
                # Resumed under `max_steps`, Lightning asks once more of an epoch that it has finished.
                engine.skip_steps(_ALL_STEPS)
                self.offset -= not consumed
            elif steps_taken:
                # The shorter of two loaders has run ahead by cycling, and comes back at the next epoch.
                self.offset = min(self.offset, 0)
            elif consumed and (self.latest > epoch or trainer.ckpt_path):
                # The saved epoch is over for Lightning, though `limit_train_batches` may have left some of it.
                engine.set_epoch(epoch + 1)
                engine.set_epoch(min(epoch + 1, self.latest))
                self.count_on(engine, self.latest)
        self.is_placed, self.has_started = False, True

    def _join(
        self, followers: list[tuple["TrainerEpochs", _native.Engine]], engine: _native.Engine, number: int
    ) -> None:
        """With `reload_dataloaders_every_n_epochs`, a new loader takes the place and the distance of an old one."""
        if any(epochs is self for epochs, _ in followers):
            return
        earlier = (place for place, (epochs, _) in enumerate(followers) if epochs.latest != number)
        self.ordinal = next(earlier, len(followers))
        if self.ordinal < len(followers) and not self.is_placed:
            predecessor, its_engine = followers[self.ordinal]
            predecessor._move(its_engine, number)
            self.offset = predecessor.offset
        followers[self.ordinal : self.ordinal + 1] = [(self, engine)]

    def _move(self, engine: _native.Engine, number: int) -> None:
        epoch, consumed, _ = engine.upcoming()
        is_passed_over = self.latest not in (None, number)
        if consumed and (is_passed_over or not self.is_placed):
            engine.set_epoch(epoch + 1)
        # Fabric counts a peek from inside a loop as an epoch, which the engine does not.
        follows_a_peek = self.has_started and self.latest == number - 1 and epoch < number + self.offset
        if self.is_placed or follows_a_peek:
            self.count_on(engine, number)
        engine.set_epoch(max(number + self.offset, 0))
        self.latest, self.has_started = number, False
