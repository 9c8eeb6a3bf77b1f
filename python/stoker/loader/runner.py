"""Drives the native engine: epochs, ranks, seeds, saved state, bad samples and statistics."""

import dataclasses
import json
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, NamedTuple, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks, global_seed
from stoker._support.checks import whole_number
from stoker._support.ranks import ranks
from stoker.errors import ArgumentError, StateError, StokerWarning
from stoker.loader.choosing import Choice, Choosing, choice_for
from stoker.loader.epoch import Batch, Columns, Epoch, StartedEpoch
from stoker.loader.trainer_epochs import TrainerEpochs
from stoker.sources import Source, kept

#: How a step is divided among the ranks; `rust/loader/src/engine/schedule.rs` describes each.
Dealing = Literal["round_robin", "round_robin_even", "contiguous"]
#: What `state_dict()` gives.
State = dict[str, int | bool | str]
#: The settings that one kind of loader or another lets the user assign to.
ASSIGNABLE = ("augment", "mosaic", "mixup", "min_visibility")


class BadSample(NamedTuple):
    """A sample that could not be loaded, and that the loader replaced by another."""

    #: The index of the sample in the data set.
    sample_index: int
    #: The path of its file, if it has one.
    file: str | None
    #: Why it could not be loaded.
    message: str


class Stats(TypedDict):
    """Where a loader's time has gone, as `loader.stats()` reports it."""

    #: The number of samples delivered so far.
    samples: int
    #: The number of batches delivered so far.
    batches: int
    #: The number of worker threads.
    threads: int
    #: The time spent inside epochs, including that of the training loop.
    elapsed_seconds: float
    #: The part of that time in which the training loop waited for a batch.
    wait_seconds: float
    #: The samples delivered, over the elapsed time.
    samples_per_second: float
    #: The time of each stage, such as "decode", summed over all threads.
    stage_seconds: dict[str, float]
    #: "consumer" if the loader keeps up, and otherwise its slowest stage. It is None before the first batch.
    bottleneck: str | None


class Given(NamedTuple):
    """The arguments whose defaults are settled only when the loader is used, since a trainer changes them."""

    seed: int | None
    threads: int | None
    rank: int | None
    world_size: int | None


@dataclasses.dataclass
class Seeding:
    """What bears on the default seed."""

    #: The world size for which a default seed was chosen, or None before that.
    seeded_for: int | None = None
    seed_was_read: bool = False
    epoch_was_named: bool = False


class EpochSampler:
    """Stands where a DataLoader has its sampler, since that is where trainers set the epoch."""

    def __init__(self, loader: "EpochRunner[object]") -> None:
        self.loader = loader

    def set_epoch(self, epoch: int) -> None:
        self.loader._follow_trainer(whole_number(epoch, "epoch"))


class EpochRunner(Generic[Batch]):
    """The part of a loader that trainers drive."""

    #: The settings that an assignment would not change.
    _FIXED: ClassVar[tuple[str, ...]] = (
        *("batch_size", "train", "shuffle", "drop_last", "prefetch", "max_bad_samples"),
        *Given._fields,
        *Choosing._fields,
    )
    #: Those of them whose attributes the loader never reads, so that a user's subclass may use the names.
    _UNRESERVED: ClassVar[tuple[str, ...]] = Choosing._fields
    #: Lightning looks for this on whatever has a `sampler`.
    batch_sampler: ClassVar[None] = None

    batch_size: int
    train: bool
    shuffle: bool
    drop_last: bool
    prefetch: int | None
    max_bad_samples: int | None
    _engine: _native.Engine
    #: Plain values, for pickles. One of version 5 has none, and so the defaults.
    _choosing_fields: Mapping[str, Any] = {}

    def __init__(
        self,
        *,
        batch_size: int,
        train: bool,
        shuffle: bool | None,
        seed: int | None,
        threads: int | None,
        drop_last: bool,
        rank: int | None,
        world_size: int | None,
        prefetch: int | None,
        max_bad_samples: int | None,
        choosing: Choosing,
    ) -> None:
        """Checks the arguments that every loader takes. A kind of loader then reads its data, and calls `_set_up`."""
        if choosing.weights is not None and not (shuffle is None or shuffle):
            raise ArgumentError("weights draw the samples at random, which shuffle=False rules out")
        self._choosing_fields = choosing._asdict()
        self._keep(
            batch_size=whole_number(batch_size, "batch_size", 1),
            train=bool(train),
            shuffle=bool(train or choosing.weights is not None if shuffle is None else shuffle),
            drop_last=bool(drop_last),
            prefetch=_optional(prefetch, "prefetch", 1),
            max_bad_samples=_optional(max_bad_samples, "max_bad_samples", 0),
        )
        self._given = Given(
            seed=None if seed is None else checks.seed(seed),
            threads=None if threads is None else checks.threads(threads),
            rank=_optional(rank, "rank", 0),
            world_size=_optional(world_size, "world_size", 1),
        )
        if rank is not None and world_size is not None:
            self._ranks()
        self._epochs, self._seeding = TrainerEpochs(), Seeding()

    def _keep(self, **settings: object) -> None:
        """Sets attributes that the user cannot assign to."""
        taken = [name for name in self._UNRESERVED if name in settings and hasattr(self, name)]
        vars(self).update({name: value for name, value in settings.items() if name not in taken})

    def _set_up(self) -> None:
        self._engine = self._build()
        if self._given.seed is not None:
            self._engine.set_seed(self._given.seed)
        self._warn_if_empty(self._given.world_size or 1)

    def _source(self) -> Source:
        """The scan that the loader reads."""
        raise NotImplementedError

    @property
    def _choosing(self) -> Choosing:
        return Choosing(**self._choosing_fields)

    @property
    def _choice(self) -> Choice:
        """The native engine reads this when it is made."""
        return choice_for(self._source(), self._choosing)

    @cached_property
    def weights(self) -> NDArray[np.float64] | Literal["balanced"] | None:
        return self._choosing.weights

    @cached_property
    def samples_per_epoch(self) -> int | None:
        return self._choosing.samples_per_epoch

    @cached_property
    def cache(self) -> str | bool | None:
        return self._choosing.cache

    @cached_property
    def cache_size(self) -> int | None:
        return self._choosing.cache_size

    @cached_property
    def keep(self) -> tuple[str, ...]:
        return self._choosing.keep

    def _with_kept(self, started: StartedEpoch) -> StartedEpoch:
        """Adds the kept columns to each batch that is a dict."""
        source = self._source()

        def arrange(columns: Columns) -> object:
            if not isinstance(batch := started.arrange(columns), dict):
                return batch
            if taken := batch.keys() & source.kept:
                raise ArgumentError(f"a batch has its own {min(taken)!r}, so a column of that name cannot be kept")
            indices = np.asarray(batch.get("indices", columns["indices"]), np.int64)
            return batch | {name: kept.values_of(source._columns, name, indices) for name in source.kept}

        return started._replace(arrange=arrange) if source.kept else started

    def _build(self) -> _native.Engine:
        """Makes the native task and its engine from the settings."""
        raise NotImplementedError

    def _start(self) -> StartedEpoch:
        raise NotImplementedError

    def _has_valid_sample(self, batch: object) -> bool:
        return bool(cast(Mapping[str, NDArray[np.bool_]], batch)["valid"].any())

    def _restore(self, state: str) -> None:
        self._engine.restore(state)

    def _warn_if_empty(self, world_size: int) -> None:
        samples = self._engine.samples()
        if self.drop_last and (samples < self.batch_size * world_size if self.batch_size else not len(self)):
            message = f"drop_last leaves no batch: {samples} samples do not fill one step"
            warnings.warn(message, StokerWarning, stacklevel=4)

    def _fingerprint_text(self) -> str:
        return f"{self._engine.fingerprint():016x}"

    def _ranks(self) -> tuple[int, int]:
        return ranks(self._given.rank, self._given.world_size)

    def _settle_process(self, dealing: Dealing = "round_robin") -> None:
        """Tells the engine the rank, world size and threads as they are now, which a trainer may have changed."""
        self._engine.set_process(*self._ranks(), self.threads, dealing)

    def _settle_seed(self) -> None:
        """Chooses the default seed at first use, and once more if the process has become one of several ranks."""
        if self._given.seed is not None:
            return
        rank, world_size = self._ranks()
        is_midway = self._engine.upcoming()[1] > 0
        if self._seeding.seeded_for is not None and (world_size in (1, self._seeding.seeded_for) or is_midway):
            return
        if world_size > 1:
            seed = global_seed.shared(self._fingerprint_text(), rank, world_size, self._epochs.ordinal)
        else:
            # Whoever names epochs may resume by that number alone. Whoever does not may make a loader for each.
            seed = global_seed.steady(self._epochs.ordinal) if self._seeding.epoch_was_named else global_seed.drawn()
        self._engine.set_seed(seed)
        self._seeding.seeded_for = world_size

    def _follow_trainer(self, epoch: int) -> None:
        if not (self._seeding.epoch_was_named or self._seeding.seed_was_read):
            # A look at one batch before training must not fix a seed that a resumed run would not find.
            self._seeding.seeded_for = None
        self._seeding.epoch_was_named = True
        self._settle_process()
        self._epochs.follow(self._engine, epoch, self._fingerprint_text())

    def _iterate(self, dealing: Dealing, is_fetched_ahead: bool = False) -> Iterator[Batch]:
        def start() -> StartedEpoch:
            self._settle_process(dealing)
            self._settle_seed()
            if self._given.world_size is None:
                self._warn_if_empty(self.world_size)
            self._epochs.start(self._engine)
            return self._with_kept(self._start())

        return Epoch(start, is_fetched_ahead)

    def __iter__(self) -> Iterator[Batch]:
        return self._iterate("round_robin")

    def __len__(self) -> int:
        """The batches in a whole epoch; the same on every rank."""
        self._settle_process()
        return self._engine.batches_per_epoch()

    @property
    def sampler(self) -> EpochSampler:
        return EpochSampler(self)

    @property
    def rank(self) -> int:
        """The rank that an epoch would run as if it started now."""
        return self._ranks()[0]

    @property
    def world_size(self) -> int:
        """The number of ranks that an epoch would be divided among if it started now."""
        return self._ranks()[1]

    @property
    def threads(self) -> int:
        """The number of threads that an epoch would run on if it started now."""
        return checks.threads(self._given.threads)

    @property
    def seed(self) -> int:
        """The seed in use, also where none was given."""
        self._settle_seed()
        self._seeding.seed_was_read = True
        return self._engine.seed()

    @property
    def bad_samples(self) -> list[BadSample]:
        """The samples that have failed to load so far."""
        return [BadSample(*fields) for fields in self._engine.bad_samples()]

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch that the next `for` loop runs, and so its order and augmentation.

        Args:
            epoch: The number of the epoch, from 0. After `load_state_dict`, naming the saved epoch keeps the position
                in it.
        """
        self._engine.set_epoch(whole_number(epoch, "epoch"))
        self._epochs.place()
        self._seeding.epoch_was_named = True

    def state_dict(self) -> State:
        """Returns the loader's seed and position as a small dict that can be saved as JSON.

        It counts the batches that the latest iteration has delivered, and not those that were prefetched. It is the
        same on every rank.
        """
        self._settle_process()
        if self._seeding.seeded_for is None:
            self._settle_seed()
        return cast(State, json.loads(self._engine.save()))

    def load_state_dict(self, state_dict: Mapping[str, object]) -> None:
        """Restores a saved seed and position, so that the next `for` loop gives the rest of that epoch.

        Args:
            state_dict: What `state_dict()` returned for the same data. The batch size and the world size may have
                changed since.
        """
        try:
            text = json.dumps(dict(state_dict))
        except (TypeError, ValueError) as cause:
            raise StateError(f"cannot resume from this state: it is not what state_dict() gives: {cause}") from None
        self._restore(text)
        self._given = self._given._replace(seed=self._engine.seed())
        self._epochs.place()

    def stats(self) -> Stats:
        """Reports the throughput, the time of each stage and the bottleneck, over all batches delivered so far."""
        self._settle_process()
        return cast(Stats, json.loads(self._engine.report()))


def _optional(value: int | None, name: str, low: int) -> int | None:
    return None if value is None else whole_number(value, name, low)
