"""The example image and its labels. imgaug's is a photograph that stoker cannot ship, so this one is drawn."""

import functools
from typing import Any

import numpy as np

from stoker.imgaug.basics.types import Array

HEIGHT, WIDTH = 643, 960
_AXIS, _HORIZON = 330, 210

# From the crown down to the feet, as (distance from the axis, y). The left half mirrors it, without the tail.
_UPPER = [(30, 98), (62, 106), (72, 74), (98, 54), (126, 60), (138, 88), (128, 122), (104, 146), (118, 190)]
_UPPER += [(120, 236), (100, 282), (128, 322), (156, 384), (174, 456), (176, 520)]
_TAIL = [(222, 534), (262, 516), (296, 478), (286, 526), (246, 566), (166, 574)]
_LOWER = [(146, 586), (162, 604), (152, 622), (48, 622), (36, 602)]
OUTLINE = [(_AXIS + offset, y) for offset, y in _UPPER + _TAIL + _LOWER]
OUTLINE += [(_AXIS - offset, y) for offset, y in reversed(_UPPER + _LOWER)]

KEYPOINTS = {
    "ear_tip_left": (226, 64),
    "ear_tip_right": (434, 64),
    "eye_left": (280, 184),
    "eye_right": (380, 184),
    "nose": (330, 232),
    "paw_left": (292, 432),
    "paw_right": (368, 432),
}

# Ellipses on the fur, back to front: x, y, half width, half height and colour.
_PATCHES = [
    (330, 470, 98, 118, (196, 168, 128)),
    *[(x, 98, 17, 25, (190, 128, 118)) for x in (229, 431)],
    (330, 244, 54, 44, (204, 180, 146)),
    (330, 262, 26, 10, (112, 52, 50)),
    (330, 255, 30, 9, (204, 180, 146)),
    *[(x, 402, 24, 38, (112, 82, 54)) for x in (282, 378)],
    *[(*KEYPOINTS[paw], 19, 15, (58, 42, 34)) for paw in ("paw_left", "paw_right")],
    *[(*KEYPOINTS[eye], 14, 15, (16, 12, 10)) for eye in ("eye_left", "eye_right")],
    *[(x, 178, 4, 4, (250, 250, 250)) for x in (275, 375)],
    (*KEYPOINTS["nose"], 21, 14, (26, 22, 24)),
]


@functools.cache
def silhouette() -> Array:
    """True for the pixels whose centres lie inside the outline."""
    y, x = np.arange(HEIGHT)[:, None] + 0.5, np.arange(WIDTH) + 0.5
    inside = np.zeros((HEIGHT, WIDTH), bool)
    for (x1, y1), (x2, y2) in zip(OUTLINE, OUTLINE[1:] + OUTLINE[:1], strict=True):
        if y1 != y2:
            rows = slice(min(y1, y2), max(y1, y2))
            inside[rows] ^= x < x1 + (y[rows] - y1) * (x2 - x1) / (y2 - y1)
    return inside


@functools.cache
def depth() -> Array:
    """0 is near and 1 is far."""
    ground = np.interp(np.arange(HEIGHT), (_HORIZON, HEIGHT), (1, 0.3))[:, None]
    return np.where(silhouette(), 0.02 + 0.2 * _ellipse(_AXIS, 340, 320, 360), ground).astype(np.float32)


@functools.cache
def image() -> Array:
    rows = np.arange(HEIGHT)[:, None]
    leaves = _mix((24, 58, 26), (150, 190, 84), 0.6 * _noise(1, 46, 46) + 0.4 * _noise(2, 9, 9))
    leaves = _mix(leaves, (150, 196, 240), 8 * (_noise(3, 70, 110) - 0.42 - rows / 420))
    ground = _mix((116, 90, 62), (232, 210, 168), 0.5 * _noise(4, 26, 90) + 0.5 * _noise(5, 3, 5))
    ground = _mix(ground, (84, 128, 48), 9 * (0.7 * _noise(6, 40, 80) + 0.3 * _noise(7, 14, 2) - 0.6))
    ground = _mix(ground, (40, 32, 26), 0.8 * (1 - _ellipse(_AXIS + 50, 606, 290, 40)))
    scene = _mix(leaves, ground, (rows - _HORIZON + 50 * (_noise(8, 60, 60) - 0.5)) / 14)
    fur = _mix((164, 124, 80), (84, 60, 42), _ellipse(_AXIS - 30, 300, 250, 420))
    for x, y, half_width, half_height, colour in _PATCHES:
        fur = _mix(fur, colour, 4 * (1 - _ellipse(x, y, half_width, half_height)))
    fur *= (0.76 + 0.48 * _noise(9, 11, 2))[:, :, None]
    return np.rint(np.where(silhouette()[:, :, None], fur, scene)).clip(0, 255).astype(np.uint8)


def _ellipse(x: float, y: float, half_width: float, half_height: float) -> Array:
    """0 at the centre and 1 on the rim."""
    across, down = (np.arange(WIDTH) + 0.5 - x) / half_width, (np.arange(HEIGHT) + 0.5 - y) / half_height
    return across**2 + down[:, None] ** 2


def _mix(under: Any, over: Any, cover: Array) -> Array:
    under, over = np.asarray(under, np.float32), np.asarray(over, np.float32)
    mixed: Array = under + cover.clip(0, 1).astype(np.float32)[:, :, None] * (over - under)
    return mixed


def _noise(seed: int, grain_height: int, grain_width: int) -> Array:
    """Smooth values from 0 to 1. RandomState is the generator whose numbers NumPy promises never to change."""
    values = np.random.RandomState(seed).random_sample((HEIGHT // grain_height + 2, WIDTH // grain_width + 2))
    for side, grain in ((HEIGHT, grain_height), (WIDTH, grain_width)):
        cell, step = np.divmod(np.arange(side), grain)
        fraction = step[:, None] / grain
        values = (values[cell] + fraction**2 * (3 - 2 * fraction) * (values[cell + 1] - values[cell])).T
    return values
