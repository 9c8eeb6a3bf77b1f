"""What every loader offers: epochs, saved state, bad samples and statistics."""

import dataclasses
import importlib.util
import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypedDict, TypeVar

from stoker import _native
from stoker._support import checks, global_seed, pickles
from stoker._support.checks import whole_number
from stoker._support.ranks import ranks
from stoker._support.text import plain
from stoker.errors import DataWarning, MissingExtraError, StateError, StokerWarning
from stoker.loader.options import Options
from stoker.loader.python_stage import PythonStage
from stoker.loader.trainer_epochs import TrainerEpochs

if TYPE_CHECKING:
    from stoker.loader._torch_loader import Collate, TorchLoader

Batch = TypeVar("Batch", covariant=True)
#: How a step is divided among the ranks; `rust/loader/src/schedule.rs` describes each.
Dealing = Literal["round_robin", "round_robin_even", "contiguous"]
#: What `_build` makes, and a pickle leaves out.
_BUILT = ("_engine", "_task", "_stage", "_uploader")
#: In version 1 the seed, rank, world size, threads and GPU were always settled. They open as if they had been given.
_PICKLE_VERSION = 2
#: The settings that one kind of loader or another lets the user assign to.
ASSIGNABLE = ("augment", "mosaic", "mixup", "min_visibility")


class BadSample(NamedTuple):
    sample_index: int
    file: str | None
    message: str


class Stats(TypedDict):
    samples: int
    batches: int
    threads: int
    #: Time inside epochs, the consumer's own included.
    elapsed_seconds: float
    #: The part of it in which the consumer waited for a batch.
    wait_seconds: float
    samples_per_second: float
    #: Summed over threads.
    stage_seconds: dict[str, float]
    #: "consumer" if the loader keeps up, else its slowest stage; None before the first batch.
    bottleneck: str | None


class _NativeEpoch(Protocol[Batch]):
    def next_batch(self) -> tuple[Batch, list[str]] | None: ...


class _Epoch(Iterator[Batch]):
    """Starts on the first `next`, since some trainers call `iter` once just to see that it works."""

    def __init__(self, start: Callable[[], _NativeEpoch[Batch]]) -> None:
        self._start = start
        self._native: _NativeEpoch[Batch] | None = None

    def __next__(self) -> Batch:
        if self._native is None:
            self._native = self._start()
        delivered = self._native.next_batch()
        if delivered is None:
            raise StopIteration
        batch, messages = delivered
        for message in messages:
            warnings.warn(plain(message, keep=""), DataWarning, stacklevel=2)
        return batch


class EpochSampler:
    """Stands where a DataLoader has its sampler, since that is where trainers set the epoch."""

    def __init__(self, loader: "Loader[object]") -> None:
        self.loader = loader

    def set_epoch(self, epoch: int) -> None:
        self.loader._follow_trainer(whole_number(epoch, "epoch"))


class Loader(Generic[Batch]):
    """Each `for` over a loader runs one epoch, and moves to the next."""

    #: Arguments that an assignment would not change, and those that it changes for the next epoch.
    _FIXED: ClassVar[tuple[str, ...]] = Options._fields
    _ASSIGNABLE: ClassVar[tuple[str, ...]] = ()

    #: Lightning looks for this on whatever has a `sampler`.
    batch_sampler: ClassVar[None] = None

    _options: Options
    _engine: _native.Engine
    _stage: PythonStage
    _epochs: TrainerEpochs
    #: The world size for which a default seed was chosen, or None before that.
    _seeded_for: int | None = None
    #: Whether the user has read the seed, or has named an epoch. Both bear on the default seed.
    _seed_was_read = False
    _epoch_was_named = False

    def _set_up(self, options: Options) -> None:
        """Ends the constructor of each kind of loader."""
        self._epochs, self._options = TrainerEpochs(), options
        self._build()
        self._warn_if_empty(options.world_size or 1)

    def _build(self) -> None:
        """Makes the native objects from the other attributes."""
        raise NotImplementedError

    def _start(self) -> _NativeEpoch[Batch]:
        raise NotImplementedError

    def _restore(self, state: str) -> None:
        self._engine.restore(state)

    def _warn_if_empty(self, world_size: int) -> None:
        samples = self._engine.samples()
        if self._options.drop_last and samples < self.batch_size * world_size:
            message = f"drop_last leaves no batch: {samples} samples do not fill one step"
            warnings.warn(message, StokerWarning, stacklevel=4)

    def _fingerprint_text(self) -> str:
        return str(json.loads(self._engine.save())["fingerprint"])

    def _ranks(self) -> tuple[int, int]:
        return ranks(self._options.rank, self._options.world_size)

    def _settle_process(self, dealing: Dealing = "round_robin") -> None:
        """Tells the engine the rank, world size and threads as they are now, which a trainer may have changed."""
        self._engine.set_process(*self._ranks(), checks.threads(self._options.threads), dealing)

    def _settle_seed(self) -> None:
        """Chooses the default seed at first use, and once more if the process has become one of several ranks."""
        if self._options.seed is not None:
            return
        rank, world_size = self._ranks()
        is_midway = self._engine.upcoming()[1] > 0
        if self._seeded_for is not None and (world_size in (1, self._seeded_for) or is_midway):
            return
        if world_size > 1:
            seed = global_seed.shared(self._fingerprint_text(), rank, world_size, self._epochs.ordinal)
        else:
            # Whoever names epochs may resume by that number alone. Whoever does not may make a loader for each.
            seed = global_seed.steady(self._epochs.ordinal) if self._epoch_was_named else global_seed.drawn()
        self._engine.set_seed(seed)
        self._seeded_for = world_size

    def _follow_trainer(self, epoch: int) -> None:
        if not (self._epoch_was_named or self._seed_was_read):
            # A look at one batch before training must not fix a seed that a resumed run would not find.
            self._seeded_for = None
        self._epoch_was_named = True
        self._settle_process()
        self._epochs.follow(self._engine, epoch, self._fingerprint_text())

    def _iterate(self, dealing: Dealing) -> Iterator[Batch]:
        def start() -> _NativeEpoch[Batch]:
            self._settle_process(dealing)
            self._settle_seed()
            if self._options.world_size is None:
                self._warn_if_empty(self._ranks()[1])
            self._epochs.start(self._engine)
            return self._start()

        return _Epoch(start)

    def __setattr__(self, name: str, value: object) -> None:
        if name in self._FIXED:
            raise AttributeError(f"a loader's {name} is fixed; make a new loader")
        # A user's subclass has attributes of its own.
        may_be_users = not type(self).__module__.startswith("stoker.") and name not in ASSIGNABLE
        if not (name.startswith("_") or name in self._ASSIGNABLE or may_be_users):
            others = ", ".join(self._ASSIGNABLE) or "nothing"
            raise AttributeError(f"a {type(self).__name__} has no setting {name}; {others} can be assigned to")
        super().__setattr__(name, value)

    def __iter__(self) -> Iterator[Batch]:
        return self._iterate("round_robin")

    def __len__(self) -> int:
        """The batches in a whole epoch; the same on every rank."""
        self._settle_process()
        return self._engine.batches_per_epoch()

    def to_torch(self, collate_fn: "Collate | None" = None) -> "TorchLoader":
        """This loader as a `torch.utils.data.DataLoader`, whose batches hold tensors on the same memory.

        Args:
            collate_fn: Gets each batch, and gives what the model takes.
        """
        if importlib.util.find_spec("torch") is None:
            raise MissingExtraError("to_torch needs torch, which is not installed")
        from stoker.loader._torch_loader import to_torch

        return to_torch(self, collate_fn)

    @property
    def sampler(self) -> EpochSampler:
        return EpochSampler(self)

    @property
    def batch_size(self) -> int:
        return self._options.batch_size

    @property
    def seed(self) -> int:
        """The seed in use, also where none was given."""
        self._settle_seed()
        self._seed_was_read = True
        return self._engine.seed()

    @property
    def bad_samples(self) -> list[BadSample]:
        """The samples that have failed to load so far."""
        return [BadSample(*fields) for fields in self._engine.bad_samples()]

    def set_epoch(self, epoch: int) -> None:
        """Makes the next `for` run `epoch`. Naming a loaded state's own epoch keeps its place."""
        self._engine.set_epoch(whole_number(epoch, "epoch"))
        self._epochs.place()
        self._epoch_was_named = True

    def state_dict(self) -> dict[str, Any]:
        """Where the iteration that delivered last stands, as a little JSON. It is the same on every rank."""
        self._settle_process()
        if self._seeded_for is None:
            self._settle_seed()
        state: dict[str, Any] = json.loads(self._stage.save())
        return state

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes on a saved seed and place, so that the next `for` gives the rest of that epoch."""
        try:
            text = json.dumps(dict(state_dict))
        except (TypeError, ValueError) as cause:
            raise StateError(f"cannot resume from this state: it is not what state_dict() gives: {cause}") from None
        self._restore(text)
        self._options = self._options._replace(seed=self._engine.seed())
        self._epochs.place()

    def stats(self) -> Stats:
        """Where the time went, over all batches delivered so far."""
        self._settle_process()
        return self._stage.add_to(json.loads(self._engine.report()))

    def __getstate__(self) -> dict[str, Any]:
        derived = {"_state": self.state_dict(), "_epochs": dataclasses.asdict(self._epochs)}
        attributes = {name: value for name, value in vars(self).items() if name not in _BUILT}
        return pickles.stamped(attributes | derived, _PICKLE_VERSION)

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = pickles.checked(state, self, _PICKLE_VERSION)
        place, epochs = attributes.pop("_state"), attributes.pop("_epochs", {})
        vars(self).update(attributes, _epochs=TrainerEpochs(**epochs))
        self._build()
        self._restore(json.dumps(place))
