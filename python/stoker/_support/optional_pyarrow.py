"""pyarrow, on first use."""

import importlib
from types import ModuleType

import numpy as np

from stoker.errors import MissingExtraError


def pyarrow() -> ModuleType:
    try:
        return importlib.import_module("pyarrow")
    except ImportError as cause:
        # pip cannot know this, since pyarrow does not depend on NumPy.
        remedy = "on NumPy 1, install 'pyarrow<21'" if np.__version__.startswith("1.") else "install it again"
        raise MissingExtraError(f"pyarrow cannot be imported: {cause}; {remedy}") from None
