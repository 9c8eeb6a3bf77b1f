"""The one table by which pickles of earlier releases find what has moved since.

A pickle names the module of each class and function in it, and `pickle` imports that. For a module that is gone, the
finder here gives a stand-in that holds only the names below. A module that remains takes its `__getattr__` from
`names_that_left`. A class that changes its attributes migrates them in its own `__setstate__`.
"""

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType


def _all_in(module: str, names: str) -> dict[str, str]:
    return {name: f"{module}:{name}" for name in names.split()}


#: For each module, the pickled names that have left it and where that is now, as "module:name".
MOVED: dict[str, dict[str, str]] = {
    "stoker._problems": {"Problem": "stoker.detection:Problem"},
    "stoker.audio._log_mel": _all_in("stoker.audio.log_mel", "LogMel") | _all_in("stoker.audio._backends", "backends"),
    "stoker.reduce._moments": _all_in("stoker.reduce.moments", "Moments channel_stats"),
    "stoker.datasets._column": _all_in("stoker.datasets._reading._column", "Column"),
    "stoker.datasets._reader": _all_in("stoker.datasets._reading._reader", "Format"),
    "stoker.datasets._table": _all_in("stoker.datasets._storage._table", "Table View _reopen")
    | {"Stored": "stoker.datasets._storage._table:column_of"},
    "stoker.datasets._types": _all_in(
        "stoker.datasets._schema._types",
        "Array2D Array3D Array4D Array5D ClassLabel LargeList List Sequence Undecoded Value",
    ),
    "stoker.imgaug._checks": _all_in(
        "stoker.imgaug.basics.predicates",
        "caller_name do_assert flatten is_callable is_float_array is_generator is_integer_array is_iterable "
        "is_np_array is_np_scalar is_single_bool is_single_float is_single_integer is_single_number is_string",
    ),
    "stoker.imgaug._deprecation": _all_in(
        "stoker.imgaug.basics.deprecation", "DeprecationWarning deprecated warn warn_deprecated"
    ),
    "stoker.imgaug._drawing": _all_in("stoker.imgaug.functions.drawing", "draw_grid draw_text"),
    "stoker.imgaug._hooks": _all_in("stoker.imgaug.hooks", "HooksHeatmaps HooksImages HooksKeypoints"),
    "stoker.imgaug._lookup": _all_in("stoker.imgaug.functions.lookup", "apply_lut apply_lut_"),
    "stoker.imgaug._padding": _all_in(
        "stoker.imgaug.functions.padding",
        "compute_croppings_to_reach_aspect_ratio compute_croppings_to_reach_multiples_of "
        "compute_croppings_to_reach_powers_of compute_paddings_to_reach_aspect_ratio "
        "compute_paddings_to_reach_multiples_of compute_paddings_to_reach_powers_of pad pad_to_aspect_ratio "
        "pad_to_multiples_of",
    ),
    "stoker.imgaug._pooling": _all_in("stoker.imgaug.functions.pooling", "avg_pool max_pool median_pool min_pool pool"),
    "stoker.imgaug._quokka": _all_in(
        "stoker.imgaug.example.views",
        "quokka quokka_bounding_boxes quokka_heatmap quokka_keypoints quokka_polygons quokka_segmentation_map "
        "quokka_square",
    ),
    "stoker.imgaug._resizing": _all_in(
        "stoker.imgaug.functions.resizing", "imresize_many_images imresize_single_image"
    ),
    "stoker.imgaug._seeding": _all_in(
        "stoker.imgaug.functions.seeding",
        "copy_random_state current_random_state derive_random_state derive_random_states dummy_random_state "
        "forward_random_state new_random_state normalize_random_state seed",
    ),
    "stoker.imgaug._showing": _all_in("stoker.imgaug.functions.showing", "imshow show_grid"),
    "stoker.imgaug._vectors": _all_in(
        "stoker.imgaug.functions.vectors", "angle_between_vectors compute_line_intersection_point"
    ),
    "stoker.imgaug._watch": _all_in("stoker.program.watch", "WatchedList"),
    "stoker.imgaug.augmenters._elementwise": _all_in(
        "stoker.imgaug.augmenters.arithmetic.elementwise",
        "add_elementwise cutout cutout_ multiply_elementwise replace_elementwise_",
    ),
    "stoker.imgaug.augmenters._enhancers": _all_in(
        "stoker.imgaug.augmenters.pillike.enhancers",
        "enhance_brightness enhance_color enhance_contrast enhance_sharpness filter_blur filter_contour "
        "filter_detail filter_edge_enhance filter_edge_enhance_more filter_emboss filter_find_edges "
        "filter_sharpen filter_smooth filter_smooth_more",
    ),
    "stoker.imgaug.augmenters._lambdas": {
        "_check": "stoker.imgaug.augmenters.meta.lambdas:check_column",
        "_check_shape": "stoker.imgaug.augmenters.meta.lambdas:check_shape",
    },
    "stoker.imgaug.augmenters._levels": _all_in(
        "stoker.imgaug.augmenters.arithmetic.levels",
        "ContrastNormalization add_scalar compress_jpeg invert invert_ multiply_scalar solarize solarize_",
    ),
    "stoker.imgaug.augmenters._lists": _all_in("stoker.imgaug.augmenters.meta.lists", "handle_children_list"),
    "stoker.imgaug.augmenters._quantising": _all_in(
        "stoker.imgaug.augmenters.color.quantising",
        "posterize quantize_colors_kmeans quantize_colors_uniform quantize_kmeans quantize_uniform "
        "quantize_uniform_ quantize_uniform_to_n_bits quantize_uniform_to_n_bits_",
    ),
    "stoker.imgaug.augmenters._spaces": _all_in(
        "stoker.imgaug.augmenters.color.spaces", "change_colorspace_ change_colorspaces_"
    ),
    "stoker.imgaug.augmenters._warps": _all_in(
        "stoker.imgaug.augmenters.geometric.warps", "apply_jigsaw apply_jigsaw_to_coords generate_jigsaw_destinations"
    ),
    "stoker.imgaug.parameters._derived": _all_in("stoker.imgaug.parameters.derived", "Negative Positive"),
    "stoker.imgaug.parameters._graphs": _all_in(
        "stoker.imgaug.parameters.graphs", "draw_distributions_grid show_distributions_grid"
    ),
    "stoker.imgaug.parameters._simple": _all_in(
        "stoker.imgaug.parameters.simple",
        "handle_categorical_string_param handle_continuous_param handle_discrete_kernel_size_param "
        "handle_discrete_param handle_probability_param",
    ),
    "stoker.imgaug._rng": {"_copied": "stoker.imgaug.random.streams:restore_unseeded"},
    "stoker.loader.engine": _all_in("stoker.loader.runner", "BadSample EpochSampler Stats"),
    "stoker.loader.options": {"Options": "stoker.loader.old_pickles:Options"},
    "stoker.loader.pictures": {"Form": "stoker.loader.old_pickles:Output"},
    "stoker._image": {"read_image": "stoker.sources.decoding:read_image"},
    "stoker.audio._manifest": {
        "Entry": "stoker.sources.manifest:Entry",
        "Manifest": "stoker.sources.manifest:Manifest",
    },
    "stoker.detection._annotations": _all_in("stoker.sources.annotations", "Annotations Sample"),
}


class MovedModules:
    """It comes last among the finders, so it is asked only about modules that do not exist."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        is_package = any(other.startswith(f"{name}.") for other in MOVED)
        return ModuleSpec(name, self, is_package=is_package) if name in MOVED or is_package else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """None asks for an ordinary, empty module."""

    def exec_module(self, module: ModuleType) -> None:
        for name in MOVED.get(module.__name__, {}):
            setattr(module, name, names_that_left(module.__name__)(name))


def names_that_left(module: str) -> Callable[[str], object]:
    def find(name: str) -> object:
        if name not in MOVED[module]:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        home, _, new_name = MOVED[module][name].partition(":")
        return getattr(importlib.import_module(home), new_name)

    return find


def register() -> None:
    sys.meta_path.append(MovedModules())
