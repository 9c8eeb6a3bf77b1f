"""Images of distributions."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stoker.imgaug.basics.types import Array, Size
from stoker.imgaug.imgaug import draw_grid, draw_text, imresize_many_images, imshow

if TYPE_CHECKING:
    from stoker.imgaug.parameters.base import StochasticParameter

_HEIGHT, _WIDTH = 480, 640
_LEFT, _BOTTOM, _LINE = 60, 450, 18


def histogram(values: Array, bins: int, title: str) -> NDArray[np.uint8]:
    counts, edges = np.histogram(values, bins)
    lines = textwrap.wrap(title, 70, max_lines=8)
    top, right = _LINE * (len(lines) + 1), _WIDTH - 10
    canvas = np.full((_HEIGHT, _WIDTH, 3), 255, np.uint8)
    heights = counts[np.arange(right - _LEFT) * len(counts) // (right - _LEFT)] / counts.max() * (_BOTTOM - top)
    canvas[top:_BOTTOM, _LEFT:right][np.arange(_BOTTOM - top, 0, -1)[:, None] <= heights] = (64, 64, 255)
    canvas[_BOTTOM, _LEFT - 1 : right] = canvas[top:_BOTTOM, _LEFT - 1] = 0
    texts = [(4 + _LINE * number, _LEFT, line) for number, line in enumerate(lines)]
    texts += [(top, 4, f"{counts.max() / counts.sum():.1%}"), (_BOTTOM + 6, _LEFT, f"{edges[0]:.4g}")]
    for y, x, text in [*texts, (_BOTTOM + 6, right - 60, f"{edges[-1]:.4g}")]:
        canvas = draw_text(canvas, y, x, text, (0, 0, 0), 14)
    return canvas


def draw_distributions_grid(
    params: Sequence["StochasticParameter"],
    rows: int | None = None,
    cols: int | None = None,
    graph_sizes: Size = (350, 350),
    sample_sizes: Any = None,
    titles: Any = None,
) -> Array:
    """The histogram of each parameter."""
    titles = [titles] * len(params) if titles is None or titles is False else titles
    sizes = [(1000, 1000)] * len(params) if sample_sizes is None else sample_sizes
    graphs = [
        each.draw_distribution_graph(title, size) for each, title, size in zip(params, titles, sizes, strict=True)
    ]
    return draw_grid(imresize_many_images(graphs, graph_sizes), rows, cols)


def show_distributions_grid(
    params: Sequence["StochasticParameter"],
    rows: int | None = None,
    cols: int | None = None,
    graph_sizes: Size = (350, 350),
    sample_sizes: Any = None,
    titles: Any = None,
) -> None:
    imshow(draw_distributions_grid(params, rows, cols, graph_sizes, sample_sizes, titles))
