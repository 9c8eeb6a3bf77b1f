"""Finding edges, and painting them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stoker.reference._steps import Step, twin
from stoker.reference._types import Array, Image, to_image
from stoker.reference.filters import shifted


def canny_edges(image: Image, thresholds: Sequence[float], aperture: int, euclidean: bool) -> Array:
    bell = np.polynomial.polynomial.polypow([1, 1], aperture - 2)
    weights, scale = np.outer(np.convolve(bell, [1, 1]), np.convolve(bell, [-1, 1])), 16 if aperture == 7 else 1
    places = shifted(image[..., :3], aperture, aperture, "edge")
    across, down = (np.rint(np.tensordot(w.ravel(), places, 1) / scale).astype(int) for w in (weights, weights.T))
    strengths = across**2 + down**2 if euclidean else abs(across) + abs(down)
    channel = strengths.argmax(axis=2)[..., None]
    across, down, strength = (np.take_along_axis(values, channel, 2) for values in (across, down, strengths))
    around = shifted(strength, 3, 3, "constant")
    ridges = np.select(
        [
            abs(down) * 2**15 < abs(across) * 13573,
            abs(down) * 2**15 > abs(across) * (13573 + 2**16),
            across ^ down >= 0,
        ],
        [
            (strength > around[3]) & (strength >= around[5]),
            (strength > around[1]) & (strength >= around[7]),
            strength > np.maximum(around[0], around[8]),
        ],
        strength > np.maximum(around[2], around[6]),
    )
    levels = np.minimum(np.divide(thresholds, scale), 32767)
    weak, edges = (ridges & (strength > (level**2 if euclidean and level > 0 else level)) for level in levels)
    while ((grown := weak & np.any(shifted(edges, 3, 3, "constant"), axis=0)) != edges).any():
        edges = grown
    return np.asarray(edges)


@twin
def canny(image: Image, step: Step) -> Image:
    off, on = step["colours"]
    painted, colours = np.where(canny_edges(image, step["thresholds"], step["aperture"], True), on, off), image[..., :3]
    return np.dstack([to_image(colours + step["alpha"] * (painted - colours)), image[..., 3:]])


@twin
def ink(image: Image, step: Step) -> Image:
    def count(mask: Array, side: int, border: str) -> Any:
        return np.sum(shifted(mask, side, side, border), axis=0)

    grey = (image @ np.array([[9798], [19235], [3735]]) + 2**14) >> 15
    if step["by_canny"]:
        edges = canny_edges(grey, [step["threshold"]] * 2, 3, False)
    else:
        squares = np.tensordot([0, 1, 0, 1, -4, 1, 0, 1, 0], shifted(grey, 3, 3, "reflect"), 1) ** 2
        top = np.percentile(squares, step["threshold"])
        edges = count((top > 0) & (squares * 255 > 100.5 * top), 3, "edge") > 4
    if step["only_lines"]:
        edges &= count(edges, 3, "reflect") < 8
        edges &= count(edges, 5, "reflect") >= 3
    return to_image(image * ~edges)
