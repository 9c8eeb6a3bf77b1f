"""Distributions for augmenters' arguments. Each describes itself to Rust, which does the drawing."""

import numpy as np

from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters.base import StochasticParameter
from stoker.imgaug.parameters.derived import (
    Absolute,
    Add,
    Clip,
    Discretize,
    Divide,
    ForceSign,
    IterativeNoiseAggregator,
    Multiply,
    Negative,
    Positive,
    Power,
    RandomSign,
    Sigmoid,
    Subtract,
)
from stoker.imgaug.parameters.distributions import Beta, ChiSquare, Laplace, Normal, Poisson, TruncatedNormal, Weibull
from stoker.imgaug.parameters.graphs import draw_distributions_grid, show_distributions_grid
from stoker.imgaug.parameters.noise import FrequencyNoise, FromLowerResolution, SimplexNoise
from stoker.imgaug.parameters.simple import (
    Binomial,
    Choice,
    Deterministic,
    DeterministicList,
    DiscreteUniform,
    Uniform,
    handle_categorical_string_param,
    handle_continuous_param,
    handle_discrete_kernel_size_param,
    handle_discrete_param,
    handle_probability_param,
)

__all__ = [
    "Absolute",
    "Add",
    "Beta",
    "Binomial",
    "ChiSquare",
    "Choice",
    "Clip",
    "Deterministic",
    "DeterministicList",
    "DiscreteUniform",
    "Discretize",
    "Divide",
    "ForceSign",
    "FrequencyNoise",
    "FromLowerResolution",
    "IterativeNoiseAggregator",
    "Laplace",
    "Multiply",
    "Negative",
    "Normal",
    "Poisson",
    "Positive",
    "Power",
    "RandomSign",
    "Sigmoid",
    "SimplexNoise",
    "StochasticParameter",
    "Subtract",
    "TruncatedNormal",
    "Uniform",
    "Weibull",
    "both_np_float_if_one_is_float",
    "draw_distributions_grid",
    "force_np_float_dtype",
    "handle_categorical_string_param",
    "handle_continuous_param",
    "handle_discrete_kernel_size_param",
    "handle_discrete_param",
    "handle_probability_param",
    "show_distributions_grid",
]


def force_np_float_dtype(val: Array) -> Array:
    return val if val.dtype.kind == "f" else val.astype(np.float64)


def both_np_float_if_one_is_float(a: Array, b: Array) -> tuple[Array, Array]:
    """Gives both arrays as floats. As in imgaug, it does so also if neither is one."""
    return force_np_float_dtype(a), force_np_float_dtype(b)
