"""What every loader offers: epochs, saved state, bad samples and statistics."""

import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypedDict, TypeVar

from stoker import _native, _pickles
from stoker._arguments import whole_number
from stoker.errors import DataWarning, StateError, StokerWarning
from stoker.loader.options import Options
from stoker.loader.python_stage import PythonStage

Batch = TypeVar("Batch", covariant=True)
#: What `_build` makes, and a pickle leaves out.
_BUILT = ("_engine", "_task", "_stage", "_uploader")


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
    def next_batch(self) -> tuple[Batch, list[tuple[int, str | None, str]]] | None: ...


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
        batch, bad_samples = delivered
        for index, file, message in bad_samples:
            warnings.warn(f"{file}: {message} (sample {index} is replaced)", DataWarning, stacklevel=2)
        return batch


class Loader(Generic[Batch]):
    """Each `for` over a loader runs one epoch, and moves to the next."""

    #: Arguments that an assignment would not change.
    _FIXED: ClassVar[tuple[str, ...]] = Options._fields

    _options: Options
    _engine: _native.Engine
    _stage: PythonStage

    def _start(self) -> _NativeEpoch[Batch]:
        raise NotImplementedError

    def _warn_if_empty(self, samples: int) -> None:
        if len(self) == 0:
            message = f"drop_last leaves no batch: {samples} samples do not fill one step"
            warnings.warn(message, StokerWarning, stacklevel=3)

    def _build(self) -> None:
        """Makes the native objects from the other attributes."""
        raise NotImplementedError

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._FIXED:
            raise AttributeError(f"a loader's {name} is fixed; make a new loader")
        super().__setattr__(name, value)

    def __iter__(self) -> Iterator[Batch]:
        return _Epoch(self._start)

    def __len__(self) -> int:
        """The batches in a whole epoch; the same on every rank."""
        return self._engine.batches_per_epoch()

    @property
    def batch_size(self) -> int:
        return self._options.batch_size

    @property
    def seed(self) -> int:
        """The seed in use, also where none was given."""
        return self._engine.seed()

    @property
    def bad_samples(self) -> list[BadSample]:
        """The samples that have failed to load so far."""
        return [BadSample(*fields) for fields in self._engine.bad_samples()]

    def set_epoch(self, epoch: int) -> None:
        """Makes the next `for` run `epoch`. Naming a loaded state's own epoch keeps its place."""
        self._engine.set_epoch(whole_number(epoch, "epoch"))

    def state_dict(self) -> dict[str, Any]:
        """Where the latest iteration stands, as a little JSON. It is the same on every rank."""
        state: dict[str, Any] = json.loads(self._stage.save())
        return state

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Takes on a saved seed and place, so that the next `for` gives the rest of that epoch."""
        try:
            text = json.dumps(dict(state_dict))
        except (TypeError, ValueError) as cause:
            raise StateError(f"cannot resume from this state: it is not what state_dict() gives: {cause}") from None
        self._engine.restore(text)

    def stats(self) -> Stats:
        """Where the time went, over all batches delivered so far."""
        return self._stage.add_to(json.loads(self._engine.report()))

    def __getstate__(self) -> dict[str, Any]:
        attributes = {name: value for name, value in vars(self).items() if name not in _BUILT}
        return _pickles.stamped(attributes | {"_state": self.state_dict()})

    def __setstate__(self, state: dict[str, Any]) -> None:
        attributes = _pickles.checked(state, self)
        place = attributes.pop("_state")
        vars(self).update(attributes)
        self._build()
        self.load_state_dict(place)
