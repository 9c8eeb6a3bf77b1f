"""Sources of randomness. The functions on a `generator` take NumPy's generators of either kind, and `RNG`."""

import copy
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from stoker._support import checks
from stoker.imgaug.basics.types import Array
from stoker.imgaug.random import streams
from stoker.imgaug.random.streams import (
    RNG as RNG,
    SEED_MAX_VALUE as SEED_MAX_VALUE,
    SEED_MIN_VALUE as SEED_MIN_VALUE,
    Seed,
)

SUPPORTS_NEW_NP_RNG_STYLE = True
GLOBAL_RNG = streams.GLOBAL


def __getattr__(name: str) -> Any:
    # NumPy imports its random module on first use, which takes a while.
    if name == "BIT_GENERATOR":
        return np.random.SFC64
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def get_global_rng() -> RNG:
    return streams.GLOBAL


def seed(entropy: Seed) -> None:
    """Seeds the global source."""
    streams.GLOBAL._move(checks.fresh_seed() if entropy is None else streams.to_seed(entropy), 0)


def supports_new_numpy_rng_style() -> bool:
    return SUPPORTS_NEW_NP_RNG_STYLE


def normalize_generator(generator: Any) -> Any:
    return normalize_generator_(copy.deepcopy(generator))


def normalize_generator_(generator: Any) -> Any:
    """A `numpy.random.Generator` for whatever `RNG` takes."""
    if generator is None or isinstance(generator, RNG):
        return RNG(generator).generator
    if isinstance(generator, np.random.Generator | np.random.BitGenerator):
        return np.random.default_rng(generator)
    return convert_seed_to_generator(generate_seed_(generator) if _is_legacy(generator) else generator)


def convert_seed_to_generator(entropy: int | None) -> Any:
    return np.random.Generator(np.random.SFC64(entropy))


def convert_seed_sequence_to_generator(seed_sequence: Any) -> Any:
    return convert_seed_to_generator(seed_sequence)


def create_pseudo_random_generator_() -> Any:
    return derive_generator_(streams.GLOBAL)


def create_fully_random_generator() -> Any:
    return convert_seed_to_generator(None)


def generate_seed_(generator: Any) -> Any:
    return generate_seeds_(generator, 1)[0]


def generate_seeds_(generator: Any, n: int) -> Any:
    return polyfill_integers(generator, SEED_MIN_VALUE, SEED_MAX_VALUE, (n,))


def copy_generator(generator: Any) -> Any:
    return generator.copy() if isinstance(generator, RNG) else copy.deepcopy(generator)


def copy_generator_unless_global_generator(generator: Any) -> Any:
    return generator if generator is streams.GLOBAL else copy_generator(generator)


def reset_generator_cache_(generator: Any) -> Any:
    """Drops the half of a draw that a generator may hold back for its next call."""
    state = get_generator_state(generator)
    if _is_legacy(generator):
        generator.set_state((*state[:3], 0, 0.0))
    elif "has_uint32" in state:
        set_generator_state_(generator, state | {"has_uint32": 0, "uinteger": 0})
    return generator


def derive_generator_(generator: Any) -> Any:
    return derive_generators_(generator, 1)[0]


def derive_generators_(generator: Any, n: int) -> list[Any]:
    make: Any = np.random.RandomState if _is_legacy(generator) else convert_seed_to_generator
    return [make(seed) for seed in generate_seeds_(generator, n)]


def get_generator_state(generator: Any) -> Any:
    return generator.get_state() if _is_legacy(generator) else getattr(generator, "bit_generator", generator).state


def set_generator_state_(generator: Any, state: Any) -> None:
    if _is_legacy(generator):
        generator.set_state(state)
    else:
        getattr(generator, "bit_generator", generator).state = state


def is_generator_equal_to(generator: Any, other_generator: Any) -> bool:
    """Whether the two would draw the same from here on."""

    def future(source: Any) -> list[float]:
        source = copy_generator(source)
        return [*generate_seeds_(source, 9), source.normal()]

    return future(generator) == future(other_generator)


def advance_generator_(generator: Any) -> None:
    reset_generator_cache_(generator).uniform()


def polyfill_integers(
    generator: Any,
    low: Any,
    high: Any = None,
    size: int | tuple[int, ...] | None = None,
    dtype: DTypeLike = "int32",
    endpoint: bool = False,
) -> Any:
    if hasattr(generator, "integers"):
        return generator.integers(low, high, size, dtype, endpoint)
    low, high = (0, low) if high is None else (low, high)
    return generator.randint(low, high + int(endpoint), size, dtype)


def polyfill_random(
    generator: Any, size: int | tuple[int, ...], dtype: DTypeLike = "float32", out: Array | None = None
) -> Any:
    if hasattr(generator, "integers"):
        return generator.random(size, dtype, out)
    values = np.asarray(generator.random_sample(size), dtype)
    if out is not None:
        out[...] = values
    return values


class temporary_numpy_seed:
    """Within it, NumPy's global source is seeded with `entropy`; None leaves it alone."""

    def __init__(self, entropy: int | None = None) -> None:
        self.entropy = entropy
        self.old_state: Any = None

    def __enter__(self) -> None:
        if self.entropy is not None:
            self.old_state = np.random.get_state()  # noqa: NPY002
            np.random.seed(self.entropy)  # noqa: NPY002

    def __exit__(self, *exception: object) -> None:
        if self.entropy is not None:
            np.random.set_state(self.old_state)  # noqa: NPY002


def _is_legacy(generator: Any) -> bool:
    return isinstance(generator, np.random.RandomState)
