"""Quarter turns, and the maps that are not affine."""

import numpy as np

from stoker.reference import random
from stoker.reference._steps import Fields, Step, twin
from stoker.reference._types import Array, Image
from stoker.reference.geometry import SUBPIXELS, sample

_F = np.float32


@twin
def turn(image: Image, step: Step) -> Image:
    return np.rot90(image, -step["turns"])


@twin
def remap(image: Image, step: Step) -> Image:
    height, width, mapping = step["output"]["height"], step["output"]["width"], step["map"]
    y, x = np.mgrid[:height, :width]
    if mapping["kind"] == "mesh":
        return sample(
            image, mesh_positions(mapping, height, width), step["interpolation"], step["border"], step["fill"]
        )
    if mapping["kind"] == "perspective":
        across, down, depth = (
            _F(a * unit) * x.astype(_F) + ((b * y + c) * unit).astype(_F)
            for (a, b, c), unit in zip(mapping["inverse"], (SUBPIXELS, SUBPIXELS, 1), strict=True)
        )
        with np.errstate(all="ignore"):
            positions = [np.nan_to_num(axis * (1 / depth), nan=-1e9).clip(-1e9, 1e9) for axis in (across, down)]
    elif mapping["kind"] in _DISTORTIONS:
        places = _DISTORTIONS[mapping["kind"]](mapping, x, y)
        positions = [(axis * _F(SUBPIXELS)).clip(-1e9, 1e9) for axis in places]
    else:
        places = {"flow": _flow, "polar": _polar, "jigsaw": _jigsaw}[mapping["kind"]](mapping, x, y, image.shape[:2])
        positions = [(axis * SUBPIXELS).astype(_F) for axis in places]
    return sample(image, [axis + _F(0.5) for axis in positions], step["interpolation"], step["border"], step["fill"])


def _axes(axes: Fields, x: Array, y: Array) -> list[Array]:
    return [np.array(axes["columns"], _F)[x], np.array(axes["rows"], _F)[y]]


def _lens(lens: Fields, x: Array, y: Array) -> list[Array]:
    centre, source, units, (a, b) = (np.array(lens[name], _F) for name in ("centre", "source_centre", "units", "terms"))
    offsets = [x.astype(_F) - centre[0], y.astype(_F) - centre[1]]
    square = (offsets[0] * (1 / units[0])) ** 2 + (offsets[1] * (1 / units[1])) ** 2
    return [source[axis] + offsets[axis] * (1 + square * (a + square * b)) for axis in (0, 1)]


def _knots(knots: Fields, x: Array, y: Array) -> list[Array]:
    (left, across), (top, down) = (np.divmod(axis, knots["spacing"]) for axis in (x, y))
    across, down = (share.astype(_F) / _F(knots["spacing"]) for share in (across, down))
    places = []
    for axis, shifts in zip((x, y), np.array(knots["shifts"], _F).reshape(2, -1, knots["columns"]), strict=True):
        above, below = (
            shifts[row, left] + (shifts[row, left + 1] - shifts[row, left]) * across for row in (top, top + 1)
        )
        places.append(axis.astype(_F) + (above + (below - above) * down))
    return places


_DISTORTIONS = {"axes": _axes, "lens": _lens, "knots": _knots}


def _flow(flow: Fields, x: Array, y: Array, size: tuple[int, ...]) -> list[Array]:
    down, across = (np.array(weights, _F) for weights in flow["weights"])
    rows, columns = size[0] + 2 * len(down) - 2, size[1] + 2 * len(across) - 2
    noise = random.words(flow["seed"], rows * columns).astype("<u4").view("<i2").reshape(rows, columns, 2) + _F(0.5)
    if flow["mirrored"]:
        top, left = len(down) - 1, len(across) - 1
        noise = np.pad(noise[top : rows - top, left : columns - left], [(top, top), (left, left), (0, 0)], "symmetric")
    for axis, scaled in ((1, across), (0, down * _F(flow["alpha"]) / _F(32768))):
        radius = len(scaled) - 1
        runs = [noise.take(np.arange(size[axis]) + tap, axis) for tap in range(2 * radius + 1)]
        noise = runs[radius] * scaled[0]
        for step in range(1, radius + 1):
            noise += (runs[radius - step] + runs[radius + step]) * scaled[step]
    return [x.astype(_F) - noise[..., 0], y.astype(_F) - noise[..., 1]]


def _polar(polar: Fields, x: Array, y: Array, size: tuple[int, ...]) -> list[Array]:
    plain, (angles, distances) = (x.shape, size) if polar["back"] else (size, x.shape)
    per_column, per_row = np.hypot(plain[1] / 2, plain[0] / 2) / distances, 2 * np.pi / angles
    if not polar["back"]:
        return [
            plain[1] / 2 + x * per_column * np.cos(y * per_row),
            plain[0] / 2 + x * per_column * np.sin(y * per_row),
        ]
    x, y = x - plain[1] / 2, y - plain[0] / 2
    slope = np.minimum(abs(x), abs(y)) / (np.maximum(abs(x), abs(y)) + np.finfo(float).eps)
    angle = np.polyval([-0.044326555, 0.155578652, -0.325808397, 0.999787841], slope**2) * slope
    for mirrored, around in ((abs(x) < abs(y), np.pi / 2), (x < 0, np.pi), (y < 0, 2 * np.pi)):
        angle = np.where(mirrored, around - angle, angle)
    rows = angle / per_row
    return [np.sqrt(x * x + y * y) / per_column, np.where(rows >= angles - 0.5 - 0.5 / SUBPIXELS, 0, rows)]


def _jigsaw(jigsaw: Fields, x: Array, y: Array, size: tuple[int, ...]) -> list[Array]:
    tall, wide = size[0] // jigsaw["rows"], size[1] // jigsaw["columns"]
    row, column = np.divmod(
        np.argsort(jigsaw["destinations"])[y // tall * jigsaw["columns"] + x // wide], jigsaw["columns"]
    )
    return [column * wide + x % wide, row * tall + y % tall]


def mesh_positions(mesh: Fields, height: int, width: int) -> list[Array]:
    """Where a piecewise affine map sends each output pixel, for `sample`."""
    places = (np.reshape(mesh["places"], (mesh["rows"], mesh["columns"], 2)) * SUBPIXELS).astype(np.float32)
    y, x = (
        np.arange(height)[:, None] * ((mesh["rows"] - 1) / height),
        np.arange(width) * ((mesh["columns"] - 1) / width),
    )
    row, column = y.astype(int), x.astype(int)
    down, across = (y % 1).astype(np.float32)[..., None], (x % 1).astype(np.float32)[..., None]
    a, b, c, d = places[row, column], places[row, column + 1], places[row + 1, column], places[row + 1, column + 1]
    positions = a + across * (b - a) + down * (c - a) + np.minimum(across, down) * ((d - c) - (b - a))
    return list(np.moveaxis(positions + np.float32(0.5), -1, 0))


def through_mesh(mesh: Fields, shape: dict[str, int], point: Array) -> Array:
    """Where `point` appears: the copy that moved least, or else beside the nearest point that appears."""
    rows, columns, point = mesh["rows"], mesh["columns"], point - 0.5
    if not np.isfinite(point).all():
        return np.full(2, np.nan)
    knots = np.stack(np.meshgrid(np.linspace(0, shape["width"], columns), np.linspace(0, shape["height"], rows)), -1)
    first = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1, 1)
    triangles = (first + np.array([[0, 1, columns + 1], [0, columns, columns + 1]])).reshape(-1, 3)
    sources, targets = np.array(mesh["places"])[triangles] - point, knots.reshape(-1, 2)[triangles] - point
    after, last = np.roll(sources, -1, axis=1), np.roll(sources, -2, axis=1)
    areas = after[..., 0] * last[..., 1] - after[..., 1] * last[..., 0]
    totals = areas.sum(axis=1, keepdims=True)
    inside = (areas * totals >= 0).all(axis=1) & (totals[:, 0] != 0)
    if inside.any():
        shifts = (targets[inside] * (areas[inside] / totals[inside])[..., None]).sum(axis=1)
        moved = shifts[np.argmin((shifts**2).sum(axis=1))]
    else:
        edges = after - sources
        along = (-(sources * edges).sum(axis=2) / (edges**2).sum(axis=2).clip(1e-300)).clip(0, 1)[..., None]
        offsets = (sources + along * edges).reshape(-1, 2)
        shifts = (targets + along * (np.roll(targets, -1, axis=1) - targets)).reshape(-1, 2)
        best = np.lexsort([(shifts**2).sum(axis=1), np.round((offsets**2).sum(axis=1) * 2**20)])[0]
        moved = shifts[best] - offsets[best]
    return np.asarray(moved + point + 0.5)
