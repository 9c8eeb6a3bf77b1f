"""`seed`, and the names that `random`'s functions had before imgaug 0.3."""

from typing import Any

from stoker.errors import ArgumentError
from stoker.imgaug import random
from stoker.imgaug.basics.deprecation import deprecated, warn_deprecated
from stoker.imgaug.random.streams import Seed


def seed(entropy: Seed = None, seedval: Seed = None) -> None:
    """Seeds every augmenter that was not given a seed of its own. `seedval` is the argument's old name."""
    if seedval is not None:
        if entropy is not None:
            raise ArgumentError(f"seed takes entropy or seedval, not both ({entropy!r} and {seedval!r})")
        warn_deprecated("`seedval` is deprecated. Use `entropy` instead.", stacklevel=3)
    random.seed(seedval if entropy is None else entropy)


@deprecated("random.normalize_generator_")
def normalize_random_state(random_state: Seed) -> Any:
    return random.normalize_generator_(random_state)


@deprecated("random.get_global_rng")
def current_random_state() -> Any:
    return random.get_global_rng()


@deprecated("random.RNG")
def new_random_state(seed: Seed = None, fully_random: bool = False) -> Any:
    if seed is not None:
        return random.RNG(seed)
    return random.RNG.create_fully_random() if fully_random else random.RNG.create_pseudo_random_()


@deprecated("random.RNG")
def dummy_random_state() -> Any:
    return random.RNG(1)


@deprecated("random.copy_generator_unless_global_generator")
def copy_random_state(random_state: Seed, force_copy: bool = False) -> Any:
    return (random.copy_generator if force_copy else random.copy_generator_unless_global_generator)(random_state)


@deprecated("random.derive_generator_")
def derive_random_state(random_state: Seed) -> Any:
    return random.derive_generator_(random_state)


@deprecated("random.derive_generators_")
def derive_random_states(random_state: Seed, n: int = 1) -> Any:
    return random.derive_generators_(random_state, n)


@deprecated("random.advance_generator_")
def forward_random_state(random_state: Seed) -> None:
    random.advance_generator_(random_state)
