"""The base of every loader: which settings can be assigned to, pickles, and the way to torch."""

import dataclasses
import json
from typing import TYPE_CHECKING, ClassVar, NoReturn, TypedDict, cast

from stoker._support import moved, pickles
from stoker._support.extras import require
from stoker.errors import ArgumentTypeError
from stoker.loader import old_pickles
from stoker.loader.epoch import Batch
from stoker.loader.runner import ASSIGNABLE, EpochRunner, Given, Seeding, State
from stoker.loader.trainer_epochs import TrainerEpochs

if TYPE_CHECKING:
    from stoker.loader._torch_loader import Collate, TorchLoader
else:
    __getattr__ = moved.names_that_left(__name__)

#: The attributes that a pickle leaves out, or holds in another form.
_NOT_PICKLED = ("_engine", "_task", "_uploader", "_epoch_softening", "_surroundings", "_given", "_epochs", "_seeding")
#: Version 6 adds weights, caches, an epoch's length, grey, and speech's seconds, channel and surroundings, which an
#: earlier release would pass over in silence.
_PICKLE_VERSION = 6


class _Progress(TypedDict):
    """Where a pickled loader stands."""

    state: State
    epochs: dict[str, int]
    seeding: dict[str, int]


class Loader(EpochRunner[Batch]):
    """The base of all loaders, which gives them their epochs, ranks, saved state and statistics.

    Each `for` loop over a loader runs one epoch and moves on to the next, and `len(loader)` is the number of batches in
    an epoch. Every setting can be read as an attribute.
    """

    #: The settings that an assignment changes for the next epoch.
    _ASSIGNABLE: ClassVar[tuple[str, ...]] = ()

    def _assignable(self) -> tuple[str, ...]:
        return self._ASSIGNABLE

    def __setattr__(self, name: str, value: object) -> None:
        # A user's subclass has attributes of its own.
        may_be_users = not type(self).__module__.startswith("stoker.") and name not in ASSIGNABLE
        if name in self._FIXED and not (may_be_users and name in self._UNRESERVED):
            raise AttributeError(f"a loader's {name} is fixed; make a new loader")
        if not (name.startswith("_") or name in self._assignable() or may_be_users):
            others = ", ".join(self._assignable()) or "nothing"
            raise AttributeError(f"a {type(self).__name__} has no setting {name}; {others} can be assigned to")
        super().__setattr__(name, value)

    def __getitem__(self, index: object) -> NoReturn:
        """Explains the mistake to someone who has passed a loader to a DataLoader as its data set."""
        raise ArgumentTypeError(
            f"a {type(self).__name__} makes whole batches, and cannot be indexed or serve as a data set; loop over it, "
            "or call its to_torch() for a DataLoader"
        )

    def to_torch(self, collate_fn: "Collate | None" = None) -> "TorchLoader":
        """Wraps this loader in a `torch.utils.data.DataLoader`, whose batches hold tensors on the same memory.

        Lightning, Fabric, Accelerate and Transformers' `Trainer` can shard, move and resume the result. Its attribute
        `loader` is this loader.

        Args:
            collate_fn: A function that gets each whole batch, and returns what the model takes.
        """
        require("torch", "to_torch")
        from stoker.loader._torch_loader import to_torch

        return to_torch(self, collate_fn)

    def __getstate__(self) -> dict[str, object]:
        """The settings under their public names, the loader's place, and whatever a user's subclass has added."""
        progress = _Progress(
            state=self.state_dict(), epochs=dataclasses.asdict(self._epochs), seeding=dataclasses.asdict(self._seeding)
        )
        fields = {name: value for name, value in vars(self).items() if name not in _NOT_PICKLED}
        return pickles.stamped(fields | self._given._asdict() | {"_progress": progress}, _PICKLE_VERSION)

    def __setstate__(self, state: dict[str, object]) -> None:
        fields = old_pickles.with_scan(pickles.checked(state, self, _PICKLE_VERSION))
        if "_progress" not in fields:
            fields = old_pickles.upgraded(fields)
        progress = cast(_Progress, fields.pop("_progress"))
        self._given = Given._make(fields.pop(name) for name in Given._fields)
        vars(self).update(fields)
        self._epochs, self._seeding = TrainerEpochs(), Seeding()
        vars(self._epochs).update(progress["epochs"])
        vars(self._seeding).update(progress["seeding"])
        self._engine = self._build()
        self._restore(json.dumps(progress["state"]))
