"""Sums, moments and sorting that are fast, accurate, and give the same bits on every backend."""

from stoker.reduce._backends import backends
from stoker.reduce._report import Comparison, Difference, Variant, compare, diff
from stoker.reduce._sorting import argsort
from stoker.reduce._sums import dot, mean, mean_product, std, sum, var
from stoker.reduce.moments import Moments, channel_stats

__all__ = [
    "Comparison",
    "Difference",
    "Moments",
    "Variant",
    "argsort",
    "backends",
    "channel_stats",
    "compare",
    "diff",
    "dot",
    "mean",
    "mean_product",
    "std",
    "sum",
    "var",
]
