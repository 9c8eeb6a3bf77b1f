"""The Lightning trainer that is using a loader right now.

Lightning tells a loader nothing but an epoch's number. That leaves open how many ranks the trainer has, which may be
fewer than the process group, and whether a resumed epoch is to be finished. The stack is the only way to the trainer.
"""

import sys
from types import FrameType
from typing import Protocol, cast


class _FitLoop(Protocol):
    @property
    def batch_idx(self) -> int:
        """Of the epoch's latest batch; -1 before its first."""


class _State(Protocol):
    fn: str


class Trainer(Protocol):
    training: bool
    predicting: bool
    ckpt_path: object
    num_training_batches: float
    distributed_sampler_kwargs: dict[str, int] | None
    fit_loop: _FitLoop
    state: _State


def calling_trainer() -> Trainer | None:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module.startswith(("lightning.pytorch.loops.", "pytorch_lightning.loops.")):
            trainer = getattr(frame.f_locals.get("self"), "trainer", None)
            if trainer is not None:
                return cast(Trainer, trainer)
        frame = frame.f_back
    return None


def ranks() -> tuple[int, int] | None:
    """The calling trainer's data-parallel rank and world size."""
    if (trainer := calling_trainer()) is None:
        return None
    found = trainer.distributed_sampler_kwargs
    return (found["rank"], found["num_replicas"]) if found else (0, 1)
