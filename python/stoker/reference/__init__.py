"""Plain NumPy twins of the native kernels: slow, short, and free of native code."""

from stoker.reference import (
    audio,
    blurs as blurs,
    colour,
    contrast,
    deep,
    edges as edges,
    fields,
    filters,
    formulas as formulas,
    geometry,
    jpeg,
    last_pass as last_pass,
    nesting as nesting,
    planar,
    quantisers,
    random,
    reductions as reductions,
    regions,
    segments as segments,
    spaces,
    tables as tables,
)
from stoker.reference.class_maps import fit_class_map
from stoker.reference.letterbox import letterbox, placement, render, resize_part, run_antialiased
from stoker.reference.plan import move_boxes, move_points, run_plan

__all__ = [
    "audio",
    "colour",
    "contrast",
    "deep",
    "fields",
    "filters",
    "fit_class_map",
    "geometry",
    "jpeg",
    "letterbox",
    "move_boxes",
    "move_points",
    "placement",
    "planar",
    "quantisers",
    "random",
    "regions",
    "render",
    "resize_part",
    "run_antialiased",
    "run_plan",
    "spaces",
]
