"""imgaug's top-level names, gathered from the modules that hold them."""

from typing import Any

from stoker.imgaug import random
from stoker.imgaug._checks import (
    caller_name,
    do_assert,
    flatten,
    is_callable,
    is_float_array,
    is_generator,
    is_integer_array,
    is_iterable,
    is_np_array,
    is_np_scalar,
    is_single_bool,
    is_single_float,
    is_single_integer,
    is_single_number,
    is_string,
)
from stoker.imgaug._deprecation import DeprecationWarning, deprecated, warn, warn_deprecated
from stoker.imgaug._drawing import DEFAULT_FONT_FP, draw_grid, draw_text
from stoker.imgaug._hooks import HooksHeatmaps, HooksImages, HooksKeypoints
from stoker.imgaug._resizing import IMRESIZE_VALID_INTERPOLATIONS, imresize_many_images, imresize_single_image

__all__ = [
    "ALL",
    "DEFAULT_FONT_FP",
    "IMRESIZE_VALID_INTERPOLATIONS",
    "DeprecationWarning",
    "HooksHeatmaps",
    "HooksImages",
    "HooksKeypoints",
    "caller_name",
    "deprecated",
    "do_assert",
    "draw_grid",
    "draw_text",
    "flatten",
    "imresize_many_images",
    "imresize_single_image",
    "is_callable",
    "is_float_array",
    "is_generator",
    "is_integer_array",
    "is_iterable",
    "is_np_array",
    "is_np_scalar",
    "is_single_bool",
    "is_single_float",
    "is_single_integer",
    "is_single_number",
    "is_string",
    "seed",
    "warn",
    "warn_deprecated",
]

#: As an argument: choose among all valid values.
ALL = "ALL"


def seed(entropy: Any = None, seedval: Any = None) -> None:
    """Seeds every augmenter that was not given a seed of its own. `seedval` is the argument's old name."""
    random.seed(seedval if entropy is None else entropy)
