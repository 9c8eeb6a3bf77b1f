"""Colours for the 256 levels of a heatmap."""

import importlib
from typing import Any

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug.basics.types import Array

# For red, green and blue: the levels at which the ramp bends, and its brightness there.
_JET = (
    ((0.35, 0.66, 0.89, 1), (0, 1, 1, 0.5)),
    ((0.125, 0.375, 0.64, 0.91), (0, 1, 1, 0)),
    ((0, 0.11, 0.34, 0.65), (0.5, 1, 1, 0)),
)


def colour_table(cmap: str | None) -> Array:
    """uint8 (256, 3), for None (grey), "jet", or a colour map of matplotlib or its name."""
    if cmap is None:
        return np.arange(256, dtype=np.uint8).repeat(3).reshape(256, 3)
    levels = np.linspace(0, 1, 256)
    if isinstance(cmap, str) and cmap == "jet":
        colours = np.stack([np.interp(levels, bends, brightness) for bends, brightness in _JET], axis=1)
    else:
        colours = (cmap if callable(cmap) else _from_matplotlib(cmap))(levels)[:, :3]
    return (colours * 255).clip(0, 255).astype(np.uint8)


def _from_matplotlib(name: Any) -> Any:
    try:
        known = importlib.import_module("matplotlib").colormaps
    except ImportError:
        raise ArgumentError(f'cmap={name!r} needs `pip install matplotlib`; "jet" and None work without') from None
    if not isinstance(name, str) or name not in known:
        raise ArgumentError(f"cmap must be None, or a colour map of matplotlib or its name, not {name!r}")
    return known[name]
