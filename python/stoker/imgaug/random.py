"""Sources of randomness. One is only a seed and a position; the draws themselves are made in Rust."""

import os
from typing import Any

import numpy as np

from stoker import _arguments, _native, _torch


class RNG:
    """Takes a whole number, a NumPy generator to draw a seed from, or None for the global source."""

    _seed: int
    _position: int

    def __init__(self, generator: Any) -> None:
        self._seed, self._position = _to_seed(generator), 0

    def take(self, count: int) -> tuple[int, int]:
        """The seed and the position of the next `count` samples, which are then used up."""
        position = self._position
        self._position = position + count
        return self._seed, position

    def derive_rng_(self) -> "RNG":
        """A new source, unrelated to this one and to any other derived from it."""
        return _at(_native.derive_seed(*self.take(1)), 0)

    def copy(self) -> "RNG":
        return _at(*self.take(0))


class _GlobalRNG(RNG):
    """Picks its seed on first use in each process, so that copies in workers do not draw alike."""

    def __init__(self) -> None:
        self._chosen = 0
        self._settled = False

    def reseed(self, seed: int) -> None:
        self._chosen = self._seed = seed
        self._position, self._settled = 0, True

    def unsettle(self) -> None:
        self._settled = False

    def take(self, count: int) -> tuple[int, int]:
        if not self._settled:
            # torch gives each worker a new seed every epoch, and the same ones again after manual_seed.
            worker = _torch.worker_seed()
            fresh = _arguments.fresh_seed() if worker is None else worker % 2**64
            self._seed, self._position, self._settled = _native.derive_seed(self._chosen, fresh), 0, True
        return super().take(count)

    def __reduce__(self) -> tuple[Any, ...]:
        return get_global_rng, ()


_GLOBAL = _GlobalRNG()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_GLOBAL.unsettle)


def get_global_rng() -> RNG:
    return _GLOBAL


def seed(entropy: Any) -> None:
    """Seeds the global source."""
    _GLOBAL.reseed(_arguments.fresh_seed() if entropy is None else _to_seed(entropy))


def resolve(seed: Any) -> RNG:
    """The source that a `seed=` argument stands for."""
    if seed is None:
        return _GLOBAL
    return seed if isinstance(seed, RNG) else RNG(seed)


def _at(seed: int, position: int) -> RNG:
    rng = RNG.__new__(RNG)
    rng._seed, rng._position = seed, position
    return rng


def _to_seed(source: Any) -> int:
    if source is None or isinstance(source, RNG):
        return _native.derive_seed(*resolve(source).take(1))
    if not isinstance(source, int | np.integer):
        if isinstance(source, np.random.SeedSequence | np.random.BitGenerator):
            source = np.random.default_rng(source)
        if isinstance(source, np.random.Generator | np.random.RandomState):
            return int.from_bytes(source.bytes(8), "little")
    return _arguments.seed(source)
