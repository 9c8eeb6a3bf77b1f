"""imgaug's top-level names."""

import numbers
from typing import Any

from stoker.imgaug import random

#: As an argument: choose among all valid values.
ALL = "ALL"


def seed(entropy: Any = None, seedval: Any = None) -> None:
    """Seeds every augmenter that was not given a seed of its own. `seedval` is the argument's old name."""
    random.seed(seedval if entropy is None else entropy)


def is_single_number(val: Any) -> bool:
    return isinstance(val, numbers.Real) and not isinstance(val, bool)


def is_single_integer(val: Any) -> bool:
    return isinstance(val, numbers.Integral) and not isinstance(val, bool)


def is_single_float(val: Any) -> bool:
    return is_single_number(val) and not is_single_integer(val)
