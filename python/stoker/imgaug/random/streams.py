"""`RNG`: a seed and a position. Augmenters draw from it in Rust, and users' code through NumPy."""

import itertools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, Self, Union

import numpy as np
from numpy.typing import DTypeLike

from stoker import _native
from stoker._support import checks, torch_state
from stoker.errors import ArgumentTypeError
from stoker.imgaug.basics.types import Array

#: Whole numbers, a generator to draw a seed from, an RNG to share, or None for the global one. The names are quoted
#: because `numpy.random` is slow to import.
Seed = Union[
    int,
    Sequence[int],
    "RNG",
    "np.random.Generator",
    "np.random.RandomState",
    "np.random.BitGenerator",
    "np.random.SeedSequence",
    None,
]
#: An argument that imgaug has deprecated, and whose default is the text "deprecated".
OldSeed = Seed | Literal["deprecated"]
OldFlag = bool | Literal["deprecated"]

SEED_MIN_VALUE = 0
SEED_MAX_VALUE = 2**31 - 1


class _Scope(threading.local):
    #: Stands in for the global source on this thread, so that a seed covers all that runs beneath it.
    rng: "RNG | None" = None
    #: Whether it also stands in for augmenters' own sources, as in a `Pool`.
    overriding = False
    #: While an augmenter's Python code runs: its own source, and the one that this call draws from instead.
    lent: "tuple[RNG, RNG] | None" = None
    generator: Any = None
    #: The seed for the child of the fork that this thread is making.
    child_seed: int | None = None


scope = _Scope()


class RNG:
    """Takes whole numbers, a NumPy generator to draw a seed from, None for the global source, or an RNG to share.

    It has the sampling methods of `numpy.random.Generator`.
    """

    _seed: int
    _position: int

    def __new__(cls, generator: Any) -> Any:
        shared = GLOBAL if generator is None else _owner(generator)
        return super().__new__(cls) if shared is None else shared

    def __init__(self, generator: Any) -> None:
        if generator is not None and _owner(generator) is None:
            self._seed, self._position = to_seed(generator), 0

    def __getnewargs__(self) -> tuple[int]:
        return (0,)

    def __getstate__(self) -> dict[str, Any]:
        added = {name: value for name, value in vars(self).items() if name not in ("_seed", "_position", "_generator")}
        return {"seed": self._seed, "position": self._position, **added}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Older pickles hold the two private names themselves, which pass through as they are.
        vars(self).update({f"_{name}" if name in ("seed", "position") else name: state[name] for name in state})

    def _take(self, count: int) -> tuple[int, int]:
        """The seed and the position of the next `count` samples, which are then used up."""
        lent = scope.lent
        source = lent[1] if lent is not None and lent[0] is self else self
        position = source._position
        source._position = position + count
        return source._seed, position

    def _move(self, seed: int, position: int) -> None:
        source = scope.lent[1] if scope.lent is not None and scope.lent[0] is self else self
        source._seed, source._position = seed, position

    def _numpy(self) -> Any:
        """A NumPy generator on the next position's stream. Making one is slow, so each thread reuses its own."""
        generator = scope.generator = scope.generator or np.random.Generator(np.random.Philox(0))
        seed, position = self._take(1)
        generator.bit_generator.state = {
            "bit_generator": "Philox",
            "state": {"counter": [0, 0, position, 0], "key": [seed, 0]},
            "buffer": [0] * 4,
            "buffer_pos": 4,
            "has_uint32": 0,
            "uinteger": 0,
        }
        return generator

    @property
    def generator(self) -> Any:
        """This source as a `numpy.random.Generator`: the two share their draws and their state."""
        from stoker.imgaug.random.generator import LinkedGenerator

        if "_generator" not in vars(self):
            self._generator = LinkedGenerator(self)
        self._generator.follow()
        return self._generator

    @generator.setter
    def generator(self, value: Any) -> None:
        self.use_state_of_(RNG(value))

    @property
    def state(self) -> dict[str, int]:
        return dict(zip(("seed", "position"), self._take(0), strict=True))

    @state.setter
    def state(self, value: dict[str, int]) -> None:
        self.set_state_(value)

    def set_state_(self, value: dict[str, int]) -> Self:
        if not isinstance(value, dict) or value.keys() != {"seed", "position"}:
            raise ArgumentTypeError(f"a state must come from an RNG's `state`, and cannot be {value!r}")
        self._move(checks.seed(value["seed"]), checks.whole_number(value["position"], "position"))
        return self

    def use_state_of_(self, other: "RNG") -> Self:
        return self.set_state_(other.state)

    def is_global_rng(self) -> bool:
        return self is GLOBAL

    def equals_global_rng(self) -> bool:
        return self.equals(GLOBAL)

    def equals(self, other: "RNG") -> bool:
        return self.state == other.state

    def generate_seed_(self) -> Any:
        return self.generate_seeds_(1)[0]

    def generate_seeds_(self, n: int) -> Any:
        return self.integers(SEED_MIN_VALUE, SEED_MAX_VALUE, n)

    def reset_cache_(self) -> Self:
        """There is no cache: every draw starts at a new position."""
        return self

    def derive_rng_(self) -> "RNG":
        """A new source, unrelated to this one and to any other derived from it."""
        return derived(*self._take(1))

    def derive_rngs_(self, n: int) -> list["RNG"]:
        return [self.derive_rng_() for _ in range(n)]

    def advance_(self) -> Self:
        self._take(1)
        return self

    def copy(self) -> "RNG":
        return at(*self._take(0))

    def copy_unless_global_rng(self) -> "RNG":
        return self if self is GLOBAL else self.copy()

    def duplicate(self, n: int) -> list[Self]:
        """This same source `n` times, as in imgaug."""
        return [self] * n

    @classmethod
    def create_fully_random(cls) -> "RNG":
        return at(checks.fresh_seed(), 0)

    @classmethod
    def create_pseudo_random_(cls) -> "RNG":
        return GLOBAL.derive_rng_()

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: int | tuple[int, ...] | None = None,
        dtype: DTypeLike = "int32",
        endpoint: bool = False,
    ) -> Any:
        return self._numpy().integers(low, high, size, dtype, endpoint)

    def random(
        self, size: int | tuple[int, ...] | None = None, dtype: DTypeLike = "float32", out: Array | None = None
    ) -> Any:
        return self._numpy().random(size, dtype, out)

    def standard_exponential(
        self,
        size: int | tuple[int, ...] | None = None,
        dtype: DTypeLike = "float32",
        method: str = "zig",
        out: Array | None = None,
    ) -> Any:
        return self._numpy().standard_exponential(size, dtype, method, out)

    def standard_gamma(
        self,
        shape: Any,
        size: int | tuple[int, ...] | None = None,
        dtype: DTypeLike = "float32",
        out: Array | None = None,
    ) -> Any:
        return self._numpy().standard_gamma(shape, size, dtype, out)

    def standard_normal(
        self, size: int | tuple[int, ...] | None = None, dtype: DTypeLike = "float32", out: Array | None = None
    ) -> Any:
        return self._numpy().standard_normal(size, dtype, out)

    def rand(self, *args: int) -> Any:
        return self.random(args)

    def randn(self, *args: int) -> Any:
        return self.standard_normal(args)

    def randint(
        self, low: Any, high: Any = None, size: int | tuple[int, ...] | None = None, dtype: DTypeLike = "int32"
    ) -> Any:
        return self.integers(low, high, size, dtype)

    def random_integers(self, low: Any, high: Any = None, size: int | tuple[int, ...] | None = None) -> Any:
        low, high = (1, low) if high is None else (low, high)
        return self.integers(low, high, size, endpoint=True)

    def random_sample(self, size: int | tuple[int, ...] | None = None) -> Any:
        return self.random(size, "float64")

    def tomaxint(self, size: int | tuple[int, ...] | None = None) -> Any:
        return self.integers(0, SEED_MAX_VALUE, size, endpoint=True)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


def _as_in_numpy(name: str) -> Callable[..., Any]:
    def draw(self: RNG, *args: Any, **kwargs: Any) -> Any:
        return getattr(self._numpy(), name)(*args, **kwargs)

    draw.__name__, draw.__doc__ = name, f"As `numpy.random.Generator.{name}`."
    return draw


_UNCHANGED_METHODS = """
    beta binomial bytes chisquare choice dirichlet exponential f gamma geometric gumbel hypergeometric laplace logistic
    lognormal logseries multinomial multivariate_normal negative_binomial noncentral_chisquare noncentral_f normal
    pareto permutation poisson power rayleigh shuffle standard_cauchy standard_t triangular uniform vonmises wald
    weibull zipf
"""
for _name in _UNCHANGED_METHODS.split():
    setattr(RNG, _name, _as_in_numpy(_name))


class Unseeded(RNG):
    """The global source or a copy of it. Either gives way to a seed that covers it, as that of a parent does."""

    def _settle(self) -> None:
        """Makes the seed and the position those of this process."""
        raise NotImplementedError

    def _take(self, count: int) -> tuple[int, int]:
        source = scope.rng or self
        if source is _global:
            # Nearly every call of an augmenter comes this way, and is spared a call.
            if _global._start is None:
                _global._settle()
        elif isinstance(source, Unseeded):
            source._settle()
        position = source._position
        source._position = position + count
        return source._seed, position

    def _move(self, seed: int, position: int) -> None:
        if scope.rng is None or scope.rng is self:
            self._restart(seed, position)
        else:
            scope.rng._move(seed, position)

    def _restart(self, seed: int, position: int) -> None:
        self._settle()
        self._seed, self._position = seed, position


class _GlobalRNG(Unseeded):
    """Picks its seed on first use in each process, so that workers do not draw alike."""

    #: The user's seed, which with torch's decides that of a DataLoader worker.
    _chosen = 0
    #: If the user gave a seed: the one that it decides for this process, and the forks that were made since.
    _lineage: int | None = None
    _forks = itertools.count()
    #: Where it last started, in this process. Each start is a new object, by which copies notice it.
    _start: list[int] | None = None

    def _settle(self) -> None:
        if self._start is not None:
            return
        # torch gives each worker a new seed every epoch, and the same ones again after manual_seed.
        if (worker := torch_state.worker_seed()) is not None:
            seed = _native.derive_seed(self._chosen, worker % 2**64)
        else:
            seed = checks.fresh_seed() if self._lineage is None else self._lineage
        self._seed, self._position, self._start = seed, 0, [seed, 0]

    def _restart(self, seed: int, position: int) -> None:
        self._chosen, self._seed, self._position, self._start = seed, seed, position, [seed, position]
        self._lineage, self._forks = _native.derive_seed(seed, position), itertools.count()

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_unseeded, (_process, None, *self._take(0))


class _GlobalCopy(Unseeded):
    """Draws what the global source was about to draw when it was copied, so two copies repeat each other.

    When the global source starts anew, in a worker or after `ia.seed`, every copy starts with it.
    """

    def __init__(self, seed: int, position: int) -> None:
        _global._settle()
        self._seed, self._position, self._start, self._name = seed, position, _global._start, os.urandom(8)

    def __new__(cls, seed: int, position: int) -> Any:
        return object.__new__(cls)

    def _settle(self) -> None:
        _global._settle()
        if (start := _global._start) is not self._start and start is not None:
            self._start, (self._seed, self._position) = start, start

    def __reduce__(self) -> tuple[Any, ...]:
        return restore_unseeded, (_process, self._name, *self._take(0))


_global = object.__new__(_GlobalRNG)
GLOBAL: RNG = _global
#: Tells a copy within this process from a pickle that came from another.
_process = os.urandom(8)
#: The copies that came from other processes. A worker may get one again with each task, and must not repeat its draws.
_arrived: dict[bytes, _GlobalCopy] = {}


def restore_unseeded(process: bytes, name: bytes | None, seed: int, position: int) -> RNG:
    """Pickles name this function. `name` is None for the global source itself."""
    if process == _process:
        return _GlobalCopy(seed, position)
    if name is None:
        return GLOBAL
    if name not in _arrived:
        _arrived[name] = copy = object.__new__(_GlobalCopy)
        copy._start, copy._name = None, name
    return _arrived[name]


def _before_fork() -> None:
    lineage = _global._lineage
    # A source's own children take the small numbers.
    scope.child_seed = None if lineage is None else _native.derive_seed(lineage, 2**63 + next(_global._forks))


def _after_fork() -> None:
    global _process
    _process = os.urandom(8)
    _global._start, _global._lineage, _global._forks = None, scope.child_seed, itertools.count()
    scope.rng, scope.overriding, scope.lent = None, False, None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


def _owner(source: Any) -> RNG | None:
    """The RNG that `source` is, or whose generator it is."""
    owner = source if isinstance(source, RNG) else getattr(source, "rng", None)
    return owner if isinstance(owner, RNG) else None


def at(seed: int, position: int) -> RNG:
    rng = object.__new__(RNG)
    rng._seed, rng._position = seed, position
    return rng


def derived(seed: int, position: int) -> RNG:
    return at(_native.derive_seed(seed, position), 0)


@contextmanager
def covering(rng: RNG, overriding: bool = False, replacing: RNG | None = None) -> Iterator[None]:
    """Within it, what would draw from the global source or from `replacing` on this thread draws from `rng`."""
    before = scope.rng, scope.overriding, scope.lent
    if rng is not GLOBAL and not (isinstance(rng, Unseeded) and scope.rng is not None):
        scope.rng, scope.overriding = rng, overriding or scope.overriding
    if replacing is not None:
        scope.lent = replacing, rng
    try:
        yield
    finally:
        scope.rng, scope.overriding, scope.lent = before


def to_seed(source: Any) -> int:
    if isinstance(source, RNG):
        return _native.derive_seed(*source._take(1))
    if not isinstance(source, int | np.integer):
        if isinstance(source, list | tuple) or (isinstance(source, np.ndarray) and source.ndim == 1):
            source = np.random.SeedSequence([checks.seed(part) for part in source])
        if isinstance(source, np.random.SeedSequence | np.random.BitGenerator):
            source = np.random.default_rng(source)
        if isinstance(source, np.random.Generator | np.random.RandomState):
            return int.from_bytes(source.bytes(8), "little")
    return checks.seed(source)
