"""A loader as a real `torch.utils.data.DataLoader`, which trainers shard once, move, gather and resume.

Lightning and Fabric iterate the DataLoader that they are given, and leave its sharding alone since its sampler is a
`DistributedSampler`. Accelerate, and so Hugging Face's `Trainer`, takes it apart instead: it builds a new one from the
data set and the batch sampler, deals that sampler's batches out to the ranks, and drops the first ones to resume. So
the batch sampler gives numbered tickets, one for each rank and step, and the data set redeems a ticket for the loader's
next batch. The first ticket's number tells how many steps were skipped.
"""

import importlib
import operator
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, NoReturn, cast

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, DistributedSampler

from stoker._support import lightning_state
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.loader.runner import ASSIGNABLE, Dealing, EpochRunner, State

TensorBatch = dict[str, torch.Tensor | list[torch.Tensor]]
Collate = Callable[[TensorBatch], object]

#: Accelerate fetches one batch ahead, so a look at its first batch fetches two.
_FETCHED_BY_A_PEEK = 2
_NOT_A_DATA_SET = (
    "a loader makes whole batches, so what to_torch() gave is a DataLoader and cannot serve as a data set; for Hugging "
    "Face's Trainer, return it from get_train_dataloader, get_eval_dataloader or get_test_dataloader"
)


def to_torch(loader: EpochRunner[object], collate_fn: Collate | None) -> "TorchLoader":
    if collate_fn is not None and not callable(collate_fn):
        raise ArgumentTypeError(f"collate_fn must be a function that takes a batch, not {collate_fn!r}")
    return TorchLoader(_Batches(loader), collate_fn=collate_fn)


class TorchLoader(DataLoader[object]):
    """What `to_torch()` gives. It shares its place, settings and statistics with `loader`."""

    loader: EpochRunner[object]
    state_dict: Callable[[], State]
    load_state_dict: Callable[[Mapping[str, object]], None]
    set_epoch: Callable[[int], None]

    def __init__(self, dataset: "_Batches", collate_fn: Collate | None = None, **rebuilt_with: object) -> None:
        """Lightning calls this again to predict or to overfit, with the other arguments of a DataLoader."""
        loader = dataset.loader
        asked = getattr(rebuilt_with.get("batch_sampler"), "ranks", None)
        if loader.shuffle and not isinstance(asked, _Ranks | None):
            raise ArgumentError("a trainer cannot change a loader's order; to overfit, make one that does not shuffle")
        sampler = _Ranks(dataset)
        super().__init__(
            dataset,
            batch_sampler=cast(Sequence[list[int]], _Tickets(sampler, loader.batch_size or 1, loader.drop_last)),
            collate_fn=cast(Callable[[list[object]], object], collate_fn or _unchanged),
            # Without one, each iteration of Accelerate's copy would draw from the global generator.
            generator=torch.Generator(),
        )
        # Fabric's wrapper copies the instance's attributes, and would not find methods of the class.
        vars(self).update(
            sampler=sampler,
            batch_size=loader.batch_size,
            drop_last=loader.drop_last,
            loader=loader,
            state_dict=loader.state_dict,
            load_state_dict=loader.load_state_dict,
            set_epoch=loader.set_epoch,
        )

    def __setattr__(self, name: str, value: object) -> None:
        is_torchs = name.startswith("_") or name in vars(self) or hasattr(DataLoader, name)
        if "loader" in vars(self) and (name in self.loader._FIXED or not is_torchs):
            setattr(self.loader, name, value)
        else:
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> object:
        if name not in ASSIGNABLE:
            raise AttributeError(f"a DataLoader has no attribute {name}; the loader's own are on its `loader`")
        return getattr(self.loader, name)

    def __getitem__(self, index: object) -> NoReturn:
        raise ArgumentTypeError(_NOT_A_DATA_SET)

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[object]:  # type: ignore[override]
        rank, world_size = self.loader._ranks()
        if world_size > 1 and _accelerate_runs():
            # `gather_for_metrics` cuts the padding off the last step only for a DataLoader of Accelerate's own.
            prepare = importlib.import_module("accelerate.data_loader").prepare_data_loader
            return iter(cast(Iterable[object], prepare(self, num_processes=world_size, process_index=rank)))
        if (trainer := lightning_state.calling_trainer()) is not None and trainer.predicting:
            # Predictions are not gathered step by step, so Lightning's own sampler pads nothing either.
            unpadded = filter(self.loader._has_valid_sample, _tensor_batches(self.loader, "round_robin"))
            return map(cast(Collate, self.collate_fn), unpadded)
        return map(cast(Collate, self.collate_fn), _tensor_batches(self.loader, _even_dealing()))

    def __reduce__(self) -> tuple[object, ...]:
        return to_torch, (self.loader, None if self.collate_fn is _unchanged else self.collate_fn)


def _unchanged(batch: TensorBatch) -> TensorBatch:
    return batch


def _accelerate_runs() -> bool:
    return "accelerate.state" in sys.modules and bool(sys.modules["accelerate.state"].is_initialized())


def _even_dealing(is_prepared: bool = False) -> Dealing:
    return "contiguous" if is_prepared or _accelerate_runs() else "round_robin_even"


def _tensor_batches(
    loader: EpochRunner[object], dealing: Dealing, is_fetched_ahead: bool = False
) -> Iterator[TensorBatch]:
    return cast(Iterator[TensorBatch], map(_as_tensors, loader._iterate(dealing, is_fetched_ahead)))


def _as_tensors(value: object) -> object:
    """What is no array of another library stays as it is: a recipe's tensors, and its names of files."""
    if isinstance(value, dict):
        return {key: _as_tensors(column) for key, column in value.items()}
    if isinstance(value, list):
        return list(map(_as_tensors, value))
    if isinstance(value, np.ndarray):
        # Ids may be text, which no tensor holds.
        return value.tolist() if value.dtype == object else torch.from_numpy(value)
    is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, torch.Tensor)
    return torch.utils.dlpack.from_dlpack(value) if is_foreign else value


class _Batches(Dataset[object]):
    """The DataLoader's data set. It has the length of the data, but gives only whole batches, for tickets."""

    def __init__(self, loader: EpochRunner[object]) -> None:
        self.loader = loader
        #: The epochs that Accelerate has named since the latest iteration began.
        self.named_epochs: list[int] = []
        #: A peek before the first loop costs no epoch, since perhaps only one rank has made it.
        self.is_fresh, self.was_peeked_into = True, False

    def __len__(self) -> int:
        return self.loader._engine.samples()

    @property
    def classes(self) -> object:
        """Scripts for `ImageFolder` ask the DataLoader's data set for these."""
        return operator.attrgetter("data.classes")(self.loader)

    def set_epoch(self, epoch: int) -> None:
        """Accelerate passes on the user's calls, and makes one of its own at the start of each iteration."""
        self.named_epochs.append(epoch)

    def __getitem__(self, index: object) -> NoReturn:
        raise ArgumentTypeError(_NOT_A_DATA_SET)

    def __getitems__(self, tickets: Sequence[object]) -> TensorBatch:
        if not isinstance(ticket := tickets[0], _Ticket):
            self.__getitem__(ticket)
        return ticket.iteration.redeem(ticket.number, len(tickets))


class _Ranks(DistributedSampler[int]):
    """Tells Lightning that the data is sharded already, and takes its epoch numbers."""

    def __init__(self, batches: _Batches) -> None:
        self.batches = batches

    def set_epoch(self, epoch: int) -> None:
        self.batches.loader.sampler.set_epoch(epoch)

    def __len__(self) -> int:
        return -(-len(self.batches) // self.batches.loader.world_size)

    def __iter__(self) -> NoReturn:
        raise ArgumentTypeError("a loader chooses its own samples; each batch names them in `indices`")


class _Tickets:
    """The DataLoader's batch sampler. Lightning builds it again from these three arguments."""

    def __init__(self, ranks: _Ranks, batch_size: int, drop_last: bool) -> None:
        self.ranks, self.batch_size, self.drop_last = ranks, batch_size, drop_last
        self._epoch: int | None = None

    def set_epoch(self, epoch: int) -> None:
        """Hugging Face's `Trainer` calls this alone when it resumes a DataLoader that Accelerate has not prepared."""
        self._epoch = epoch

    def __len__(self) -> int:
        loader = self.ranks.batches.loader
        return len(loader) * loader.world_size

    def __iter__(self) -> Iterator[list["_Ticket"]]:
        iteration, self._epoch = _Iteration(self.ranks.batches, self._epoch), None
        try:
            # One round more than there are steps, so that the loader sees its epoch end.
            for number in range(len(self) + iteration.world_size):
                iteration.issued = number + 1
                yield [_Ticket(iteration, number)] * self.batch_size
        finally:
            iteration.close()


class _Ticket(NamedTuple):
    iteration: "_Iteration"
    number: int


class _Iteration:
    """One pass of a DataLoader that Accelerate has built."""

    def __init__(self, batches: _Batches, epoch: int | None) -> None:
        self._batches, self._loader, self._resumed_epoch = batches, batches.loader, epoch
        self._rank, self.world_size = self._loader._ranks()
        self._named_epochs, batches.named_epochs = batches.named_epochs, []
        # `skip_first_batches` also takes a DataLoader that was not prepared, and then neither shards nor names epochs.
        self._is_prepared = bool(self._named_epochs)
        self._tensors: Iterator[TensorBatch] | None = None
        self._fetched, self._has_ended = 0, False
        self._is_first, self._follows_a_peek = batches.is_fresh, batches.was_peeked_into
        batches.is_fresh = batches.was_peeked_into = False
        self._epoch_run = 0
        #: The tickets that have left the batch sampler, for whichever rank.
        self.issued = 0

    def redeem(self, number: int, copies: int) -> TensorBatch:
        if self._tensors is None:
            self._check_sharding(number, copies)
            self._go_to(number // self.world_size if self._is_prepared else number)
            self._epoch_run = self._loader._engine.upcoming()[0]
            self._tensors = _tensor_batches(self._loader, _even_dealing(self._is_prepared), self._is_prepared)
        batch = next(self._tensors, None)
        self._has_ended = batch is None
        self._fetched += 1
        if batch is None:
            raise StopIteration
        return batch

    def close(self) -> None:
        if not self._has_ended:
            self._batches.was_peeked_into = self._is_first and self._fetched <= _FETCHED_BY_A_PEEK
        elif not self._loader._epochs.is_placed:
            # The engine's epoch ended one batch before the user's loop, and a peek in between must not count.
            self._loader._engine.set_epoch(self._epoch_run + 1)

    def _check_sharding(self, number: int, copies: int) -> None:
        is_for_this_rank = (
            number % self.world_size == self._rank and self.issued - number == self.world_size - self._rank
        )
        if self._is_prepared and not (is_for_this_rank and copies == (self._loader.batch_size or 1)):
            raise ArgumentError(
                f"this loader is rank {self._rank} of {self.world_size}, but Accelerate divides the data in another "
                "way; turn split_batches and dispatch_batches off, and leave rank and world_size to their defaults, "
                "or give those of the data-parallel ranks"
            )

    def _go_to(self, skipped_steps: int) -> None:
        loader = self._loader
        if self._is_prepared:
            *by_the_user, number = self._named_epochs
            if by_the_user:
                loader.set_epoch(number)
            elif number == loader._epochs.latest and not (self._follows_a_peek or skipped_steps):
                # Accelerate does not count an epoch that ended in a `break` or ran under `skip_first_batches`.
                loader._epochs.count_on(loader._engine, number)
            loader._follow_trainer(number)
        elif self._resumed_epoch is not None:
            loader.set_epoch(self._resumed_epoch)
        if skipped_steps:
            loader._settle_process()
            if not loader.batch_size:
                # Where seconds bound a batch, the seed decides how many samples those steps took.
                loader._settle_seed()
            loader._engine.skip_steps(skipped_steps)
