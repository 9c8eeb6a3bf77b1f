"""The blurs other than the Gaussian, and pooling."""

from typing import Any

import numpy as np

from stoker.reference._steps import Step, twin
from stoker.reference._types import Array, Image, to_image
from stoker.reference.filters import extended, separable, shifted


@twin
def average(image: Image, step: Step) -> Image:
    rows, columns = step["rows"], step["columns"]
    if image.dtype == np.uint8 and max(rows, columns) <= 63:
        return separable(
            image, [np.ones(rows, int), np.ones(columns, int)], "reflect", [32767 // rows, -(-32768 // columns)]
        )
    if image.dtype == np.uint8:
        down = np.sum(shifted(image.astype(int), rows, 1, "reflect"), axis=0)
        sums = np.sum(shifted(down, 1, columns, "reflect"), axis=0)
        return to_image(sums.astype(np.float32) * (np.float32(1) / np.float32(rows * columns)))
    return separable(image, [np.full(count, 1 / count) for count in (rows, columns)], "reflect")


@twin
def median(image: Image, step: Step) -> Image:
    side = step["side"]
    return to_image(np.sort(shifted(image.astype(float), side, side, "edge"), axis=0)[side * side // 2], image.dtype)


@twin
def bilateral(image: Image, step: Step) -> Image:
    radius, centre = step["radius"], image.astype(np.float32)
    falloff = np.float32(1 / (64 * step["sigma_colour"] * step["sigma_colour"]))
    squares = ((np.indices((2 * radius + 1,) * 2) - radius) ** 2).sum(axis=0).ravel()
    sums, total = np.zeros_like(centre), np.zeros_like(centre)
    for square, other in zip(squares, shifted(centre, 2 * radius + 1, 2 * radius + 1, "reflect"), strict=True):
        if square <= radius**2:
            apart = np.abs(other - centre).cumsum(axis=2)[..., 2:]
            # exp(-32 * exponent), from three terms of the series of exp(-exponent).
            exponent = apart * apart * falloff + np.float32(square / (64 * step["sigma_space"] * step["sigma_space"]))
            weight = np.square((1 - exponent).clip(0)) / 2 + 0.5
            for _ in range(5):
                weight = weight * weight
            sums, total = sums + other * weight, total + weight
    return to_image(sums / total, image.dtype)


@twin
def mean_shift(image: Image, step: Step) -> Image:
    full = np.broadcast_to(image, (*image.shape[:2], 3)).astype(int)
    reach, bell = min(round(step["colour_radius"] ** 2), 65535), np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]).ravel()
    half = (np.tensordot(bell, shifted(full, 5, 5, "reflect"), 1)[::2, ::2] + 128) >> 8
    coarse = np.reshape([_settle(half, at, step["radius"] / 2, reach) for at in np.ndindex(half.shape[:2])], half.shape)
    spread = np.zeros((2 * half.shape[0], 2 * half.shape[1], 3), int)
    spread[::2, ::2] = coarse
    fine = (np.tensordot(bell, shifted(spread, 5, 5, "reflect"), 1)[: full.shape[0], : full.shape[1]] + 32) >> 6
    on_edge = (((np.array(shifted(coarse, 3, 3, "edge")) - coarse) ** 2).sum(axis=3) >= max(reach, 16)).any(axis=0)
    again = np.zeros(full.shape[:2], bool)
    for y, x in np.argwhere(on_edge[1:-1, 1:-1]):
        again[2 * y + 2 : 2 * y + 5, 2 * x : 2 * x + 3] = True
    for y, x in np.argwhere(again):
        fine[y, x] = _settle(fine if step["feedback"] else full, (y, x), step["radius"], reach)
    return to_image(fine[..., : image.shape[2]])


def _settle(image: Array, start: Any, radius: float, reach: int) -> Array:
    place, colour, extent = np.array(start), image[start], np.float32(max(radius, 1))
    for _ in range(5):
        first, last = (np.rint(place.astype(np.float32) + side).astype(int).clip(0) for side in (-extent, extent))
        window = image[first[0] : last[0] + 1, first[1] : last[1] + 1]
        near = np.minimum(((window - colour) ** 2).sum(axis=2), 65535) <= reach
        if not near.any():
            break
        both = np.hstack([np.argwhere(near) + first, window[near]])
        means = np.rint(both.sum(axis=0) * (1 / len(both))).astype(int)
        moved, changed = np.abs(means[:2] - place).sum(), ((means[2:] - colour) ** 2).sum()
        place, colour = means[:2], means[2:]
        if moved == 0 or moved + changed <= 1:
            break
    return np.array(colour)


@twin
def pool(image: Image, step: Step) -> Image:
    (rows, columns), statistic = step["block"], step["statistic"]
    border = "edge" if statistic in ("min", "max") else "reflect"
    missing = -image.shape[0] % rows, -image.shape[1] % columns
    padded = extended(image.astype(float), [(count // 2, count - count // 2) for count in missing], border)
    blocks = np.array([padded[y::rows, x::columns] for y, x in np.ndindex(rows, columns)])
    values = blocks.cumsum(axis=0)[-1] / len(blocks) if statistic == "mean" else getattr(np, statistic)(blocks, axis=0)
    return to_image({"b": values != 0, "f": values}.get(image.dtype.kind, np.trunc(values)), image.dtype)
