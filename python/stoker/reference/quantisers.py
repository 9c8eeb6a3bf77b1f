"""Kernels that leave fewer colours, or less detail."""

import numpy as np

from stoker.reference import jpeg
from stoker.reference._steps import Step, twin
from stoker.reference._types import Array, Image, to_image

_F = np.float32
# The quantisation tables come from annex K of the JPEG standard.
_LUMA_STEPS = [
    [16, 11, 10, 16, 24, 40, 51, 61],
    [12, 12, 14, 19, 26, 58, 60, 55],
    [14, 13, 16, 24, 40, 57, 69, 56],
    [14, 17, 22, 29, 51, 87, 80, 62],
    [18, 22, 37, 56, 68, 109, 103, 77],
    [24, 35, 55, 64, 81, 104, 113, 92],
    [49, 64, 78, 87, 103, 121, 120, 101],
    [72, 92, 95, 98, 112, 100, 103, 99],
]
_CHROMA_STEPS = np.pad(
    [[17, 18, 24, 47], [18, 21, 26, 66], [24, 26, 56, 99], [47, 66, 99, 99]], (0, 4), constant_values=99
)


@twin
def kmeans(image: Image, step: Step) -> Image:
    points, count = image.reshape(-1, image.shape[2]).astype(_F), step["count"]
    units, state, margin = np.empty((count, image.shape[2]), _F), 1, _F(1) / _F(image.shape[2])
    for index in range(units.size):
        state = state % 2**32 * 4164903690 + state // 2**32
        units.flat[index] = state % 2**32 / 2**32
    centres = (units * (_F(1) + _F(2) * margin) - margin) * np.ptp(points, axis=0) + points.min(axis=0)

    def mean(members: Array) -> Array:
        return np.asarray(members.sum(axis=0, dtype=np.float64), _F) * (_F(1) / _F(len(members)))

    for _ in range(step["rounds"] - 1):
        labels = ((points[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        for empty in np.setdiff1d(range(count), labels):
            members = np.flatnonzero(labels == np.bincount(labels).argmax())[::-1]
            labels[members[((points[members] - mean(points[members])) ** 2).sum(axis=1).argmax()]] = empty
        before, centres = centres, np.array([mean(points[labels == label]) for label in range(count)])
        if ((centres - before) ** 2).sum(axis=1).max() <= step["rest"] ** 2:
            break
    return to_image(np.floor(centres)[labels].reshape(image.shape))


@twin
def jpeg_round_trip(image: Image, step: Step) -> Image:
    size, colour = np.array(image.shape[:2]), image.shape[2] == 3
    percent = 5000 // step["quality"] if step["quality"] < 50 else 200 - 2 * step["quality"]
    levels, planes = image.astype(int), []
    if colour:
        weights = [[19595, -11059, 32768], [38470, -21709, -27439], [7471, 32768, -5329]]
        levels = (levels @ weights + [32768, 8421375, 8421375]) >> 16
    for channel, plane in enumerate(np.moveaxis(levels, 2, 0)):
        if channel:
            plane = _padded(plane, 2, 16)
            sums = plane.reshape(len(plane) // 2, 2, -1, 2).sum(axis=(1, 3))
            plane = (sums + np.resize([1, 2], sums.shape[1])) >> 2
        plane = _padded(plane, 8, 8) - 128
        blocks = plane.reshape(len(plane) // 8, 8, -1, 8).swapaxes(1, 2)
        for shift in (11, 15):
            blocks = ((blocks @ jpeg._basis(8) + (1 << shift - 1)) >> shift).swapaxes(2, 3)
        steps = ((np.array(_CHROMA_STEPS if channel else _LUMA_STEPS) * percent + 50) // 100).clip(1, 255)
        blocks = np.sign(blocks) * ((np.abs(blocks) + 4 * steps) // (8 * steps))
        component = jpeg._Component(channel, np.full(2, 1 if channel else 2), 0)
        component.coefficients = blocks.reshape(*blocks.shape[:2], 64)[..., jpeg._ZIGZAG]
        planes.append(jpeg._plane(component, steps.ravel()[jpeg._ZIGZAG], size, np.full(2, 2), 1))
    return to_image(jpeg.from_luma_chroma(np.dstack(planes)) if colour else np.dstack(planes))


def _padded(plane: Array, down: int, across: int) -> Array:
    return np.pad(plane, [(0, -plane.shape[0] % down), (0, -plane.shape[1] % across)], "edge")
