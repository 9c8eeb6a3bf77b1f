"""The twins of primitives, by the name that a plan gives each."""

from collections.abc import Callable
from typing import Any

from stoker.reference._types import Image

#: An object of a plan's JSON, by its keys.
Fields = dict[str, Any]
Step = Fields
Twin = Callable[[Image, Step], Image]

TWINS: dict[str, Twin] = {}


def twin(function: Twin) -> Twin:
    """Makes `function` the twin of the primitive of its name."""
    TWINS[function.__name__] = function
    return function
