"""Cutting an image into segments, and painting each in its mean colour."""

from collections.abc import Callable

import numpy as np

from stoker.reference._steps import Step, twin
from stoker.reference._types import Array, Image, to_image

_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])


@twin
def voronoi(image: Image, step: Step) -> Image:
    (x, y), (down, across) = np.transpose(step["points"]), np.indices(image.shape[:2])[..., None] + 0.5
    return _paint(image, ((across - x) ** 2 + (down - y) ** 2).argmin(axis=2), step["chosen"], np.trunc)


@twin
def superpixels(image: Image, step: Step) -> Image:
    size, features = image.shape[:2], _features(image)
    starts, steps = _grid(size, len(step["chosen"]))
    places = features[starts[0] :: steps[0], starts[1] :: steps[1], :2].reshape(-1, 2)
    centres, count = np.pad(places, [(0, 0), (0, image.shape[2])]), len(places)
    reach, labels = (2 * _grid(size, count)[1]).astype(np.float32), np.zeros(size, int)
    for _ in range(10):
        least = np.full(size, np.inf)
        for label in np.flatnonzero(~np.isnan(centres[:, 0])):
            first, end = (centres[label, :2] - reach).clip(0), centres[label, :2] + reach + 1
            window = np.s_[int(first[0]) : int(end[0]), int(first[1]) : int(end[1])]
            squares = np.square(features[window] - centres[label])
            squares[..., 1] = (squares[..., 0] + squares[..., 1]) * np.float32(1 / steps.max() ** 2)
            distances = squares[..., 1:].cumsum(axis=2)[..., -1]
            labels[window][distances < least[window]] = label
            least[window] = np.minimum(least[window], distances)
        centres = _means(features, labels).astype(np.float32)
    pieces = _connected(labels, labels.size // (2 * count), 3 * labels.size // count)
    return _paint(image, pieces, step["chosen"], np.rint)


def _means(values: Array, labels: Array) -> Array:
    sums = [np.bincount(labels.ravel(), plane.ravel()) for plane in np.moveaxis(values.astype(float), 2, 0)]
    with np.errstate(invalid="ignore"):
        return np.transpose(sums / np.bincount(labels.ravel()))


def _paint(image: Image, labels: Array, chosen: list[bool], finish: Callable[[Array], Array]) -> Image:
    means = _means(image, labels)[labels]
    painted = to_image(means if image.dtype.kind == "f" else finish(means), image.dtype)
    return np.where(np.take(chosen, labels, mode="wrap")[..., None], painted, image)


def _grid(size: tuple[int, ...], count: int) -> tuple[Array, Array]:
    side = max(np.sqrt(np.prod(size) / count), 1)
    steps = np.full(2, side) if min(size) >= side else np.where(np.less(size, side), size, np.divide(size, count))
    return (steps // 2).astype(int), np.rint(steps).astype(int)


def _features(image: Image) -> Array:
    values = image.astype(float)
    values = (values - values.min()) / (np.ptp(values) or 1)
    if image.shape[2] == 3:
        linear = np.where(values > 0.04045, ((values + 0.055) / 1.055) ** 2.4, values / 12.92)
        shares = (linear[..., None, :] * _TO_XYZ).cumsum(axis=3)[..., 2] / [0.95047, 1, 1.08883]
        x, y, z = np.moveaxis(np.where(shares > 0.008856, np.cbrt(shares), 7.787 * shares + 16 / 116), 2, 0)
        values = np.dstack([116 * y - 16, 500 * (x - y), 200 * (y - z)])
    return np.dstack([*np.indices(image.shape[:2]), values * 0.1]).astype(np.float32)


def _connected(labels: Array, smallest: int, largest: int) -> Array:
    """Numbers the connected pieces. A small one joins the last neighbour that it met."""
    pieces, number = np.full(labels.shape, -1), 0
    for seed in np.ndindex(labels.shape):
        if pieces[seed] >= 0:
            continue
        piece, neighbour, pieces[seed] = [seed], 0, number
        for y, x in piece:
            for at in ((y, x + 1), (y, x - 1), (y + 1, x), (y - 1, x)):
                if 0 <= at[0] < labels.shape[0] and 0 <= at[1] < labels.shape[1]:
                    if pieces[at] < 0 and labels[at] == labels[seed] and len(piece) < largest:
                        pieces[at] = number
                        piece.append(at)
                    elif pieces[at] not in (-1, number):
                        neighbour = pieces[at]
        if len(piece) < smallest:
            pieces[tuple(np.transpose(piece))] = neighbour
        else:
            number += 1
    return pieces
