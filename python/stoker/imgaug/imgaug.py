"""imgaug's top-level names, gathered from the modules that hold them."""

import functools
import importlib
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from stoker.imgaug.basics import deprecation
from stoker.imgaug.basics.deprecation import Arguments, DeprecationWarning, Result, deprecated, warn, warn_deprecated
from stoker.imgaug.basics.predicates import (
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
from stoker.imgaug.example import views
from stoker.imgaug.example.views import (
    quokka,
    quokka_bounding_boxes,
    quokka_heatmap,
    quokka_keypoints,
    quokka_polygons,
    quokka_segmentation_map,
    quokka_square,
)
from stoker.imgaug.functions import padding
from stoker.imgaug.functions.drawing import DEFAULT_FONT_FP, draw_grid, draw_text
from stoker.imgaug.functions.lookup import apply_lut, apply_lut_
from stoker.imgaug.functions.pooling import avg_pool, max_pool, median_pool, min_pool, pool
from stoker.imgaug.functions.resizing import IMRESIZE_VALID_INTERPOLATIONS, imresize_many_images, imresize_single_image
from stoker.imgaug.functions.seeding import (
    copy_random_state,
    current_random_state,
    derive_random_state,
    derive_random_states,
    dummy_random_state,
    forward_random_state,
    new_random_state,
    normalize_random_state,
    seed,
)
from stoker.imgaug.functions.showing import IMSHOW_BACKEND_DEFAULT, imshow, show_grid
from stoker.imgaug.functions.vectors import angle_between_vectors, compute_line_intersection_point
from stoker.imgaug.hooks import HooksHeatmaps, HooksImages, HooksKeypoints

__all__ = [
    "ALL",
    "DEFAULT_FONT_FP",
    "FILE_DIR",
    "IMRESIZE_VALID_INTERPOLATIONS",
    "IMSHOW_BACKEND_DEFAULT",
    "NP_FLOAT_TYPES",
    "NP_INT_TYPES",
    "NP_UINT_TYPES",
    "DeprecationWarning",
    "HooksHeatmaps",
    "HooksImages",
    "HooksKeypoints",
    "angle_between_vectors",
    "apply_lut",
    "apply_lut_",
    "avg_pool",
    "caller_name",
    "compute_line_intersection_point",
    "compute_paddings_for_aspect_ratio",
    "compute_paddings_to_reach_exponents_of",
    "compute_paddings_to_reach_multiples_of",
    "copy_random_state",
    "current_random_state",
    "deprecated",
    "derive_random_state",
    "derive_random_states",
    "do_assert",
    "draw_grid",
    "draw_text",
    "dummy_random_state",
    "flatten",
    "forward_random_state",
    "imresize_many_images",
    "imresize_single_image",
    "imshow",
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
    "max_pool",
    "median_pool",
    "min_pool",
    "new_random_state",
    "normalize_random_state",
    "pad",
    "pad_to_aspect_ratio",
    "pad_to_multiples_of",
    "pool",
    "quokka",
    "quokka_bounding_boxes",
    "quokka_heatmap",
    "quokka_keypoints",
    "quokka_polygons",
    "quokka_segmentation_map",
    "quokka_square",
    "seed",
    "show_grid",
    "warn",
    "warn_deprecated",
]

#: As an argument, this asks for a choice among all valid values.
ALL = "ALL"
FILE_DIR = os.path.dirname(os.path.abspath(__file__))
NP_FLOAT_TYPES = {np.float16, np.float32, np.float64, np.longdouble}
NP_INT_TYPES = {np.int8, np.int16, np.int32, np.int64}
NP_UINT_TYPES = {np.uint8, np.uint16, np.uint32, np.uint64}


def _moved_to_size(function: Callable[Arguments, Result], old_name: str | None = None) -> Callable[Arguments, Result]:
    name = old_name or function.__name__

    @functools.wraps(function)
    def moved(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        warn_deprecated(f"`imgaug.{name}` is deprecated. Use `augmenters.size.{function.__name__}` instead.", 3)
        return function(*args, **kwargs)

    # A pickle finds a function by these.
    moved.__module__, moved.__qualname__ = __name__, name
    return moved


pad = _moved_to_size(padding.pad)
pad_to_aspect_ratio = _moved_to_size(padding.pad_to_aspect_ratio)
pad_to_multiples_of = _moved_to_size(padding.pad_to_multiples_of)
compute_paddings_to_reach_multiples_of = _moved_to_size(padding.compute_paddings_to_reach_multiples_of)
compute_paddings_for_aspect_ratio = _moved_to_size(
    padding.compute_paddings_to_reach_aspect_ratio, "compute_paddings_for_aspect_ratio"
)
compute_paddings_to_reach_exponents_of = _moved_to_size(
    padding.compute_paddings_to_reach_powers_of, "compute_paddings_to_reach_exponents_of"
)

# Names that once lived here. Their modules import this one, so they are fetched on first use.
MOVED = [
    (name, f"stoker.imgaug.{module}", None)
    for module, names in {
        "augmentables.batches": ["Batch"],
        "augmentables.bbs": ["BoundingBox", "BoundingBoxesOnImage"],
        "augmentables.heatmaps": ["HeatmapsOnImage"],
        "augmentables.kps": ["Keypoint", "KeypointsOnImage", "compute_geometric_median"],
        "augmentables.polys": ["MultiPolygon", "Polygon", "PolygonsOnImage"],
        "augmentables.segmaps": ["SegmentationMapsOnImage"],
        "multicore": ["BackgroundAugmenter", "BatchLoader"],
    }.items()
    for name in names
]


def __getattr__(name: str) -> Any:
    for moved, module, _ in MOVED:
        if moved == name:
            deprecation.warn_user(f"`imgaug.imgaug.{name}` is deprecated. Use `{module}.{name}` instead.")
            return getattr(importlib.import_module(module), name)
    if name in views.FILES:
        return views.file_path(name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
