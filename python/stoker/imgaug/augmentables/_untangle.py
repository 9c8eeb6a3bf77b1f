"""Turns any ring into a valid polygon near it."""

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug.augmentables import _plane, _rings
from stoker.imgaug.augmentables._exact import Point, ring_edges, to_floats, to_integers
from stoker.imgaug.augmentables._plane import Points

# The noise doubles every second time, so that the last attempts scatter the points altogether.
_ATTEMPTS = 40
# After this many, any valid polygon will do, since the noise begins to cost more than it gains.
_CHOOSY_ATTEMPTS = 12


def untangle(ring: Points, noise: float, neck: float, random: "np.random.Generator") -> Points:
    """Reconnects edges where they cross, and shakes the points for as long as some touch or overlap.

    `neck` is the share of the way from a crossing to the next points that is given up to open it.
    """
    ring = _rings.without_repeats(ring)
    ring = np.resize(ring, (max(len(ring), 3), 2))
    # Edges that part by only a few float32 steps would cross again when the points at their necks are rounded.
    noise = max(noise, 128 * float(np.spacing(np.abs(ring).max())), 1e-6)
    limit = np.finfo(np.float32).max
    for attempt in range(_ATTEMPTS):
        shake = random.uniform(-1, 1, ring.shape) * (noise * 2 ** ((attempt - 1) / 2) if attempt else 0)
        shaken = _rings.without_repeats((ring + shake).clip(-limit, limit).astype(np.float32))
        if _touches_itself(shaken):
            continue
        candidate = _uncross(_flank_crossings(shaken, neck) if neck else shaken)
        choosy = neck and attempt < _CHOOSY_ATTEMPTS
        if _rings.is_simple(candidate) and not (choosy and _strays(candidate, shaken, neck)):
            return candidate
    raise ArgumentError(f"found no valid polygon near {ring.tolist()!r:.200}")


def _strays(candidate: Points, ring: Points, neck: float) -> bool:
    """Whether more than necks changed. Rounding can make long edges cross, and those get reconnected too."""
    ours, theirs = (np.concatenate([points, points[:1]], dtype=np.float64) for points in (candidate, ring))
    allowed = neck * np.hypot(*np.diff(theirs, axis=0).T).max()
    return any(_plane.distances(_plane.subdivide(a, 3), b).max() > allowed for a, b in ((ours, theirs), (theirs, ours)))


def _touches_itself(ring: Points) -> bool:
    (corners,), _ = to_integers(ring)
    ends = set(corners)
    return any(points & ends for _, _, points in _rings.contacts(corners))


def _flank_crossings(ring: Points, neck: float) -> Points:
    """Adds a point on each side of each crossing, so that `_uncross` changes only the short edge between them."""
    (corners,), scale = to_integers(ring)
    stops = [set(edge) for edge in ring_edges(corners)]
    for first, second, points in _rings.contacts(corners):
        stops[first] |= points
        stops[second] |= points
    result = []
    for (start, end), points in zip(ring_edges(corners), stops, strict=True):
        along = np.array(to_floats(sorted(points, reverse=end < start), scale))
        crossings = along[1:-1]
        flanks = np.hstack([crossings + neck * (neighbours - crossings) for neighbours in (along[:-2], along[2:])])
        result += [along[:1], flanks.reshape(-1, 2)]
    return _rings.without_repeats(np.concatenate(result).astype(np.float32))


def _uncross(ring: Points) -> Points:
    """Reverses the stretch between two edges that cross. Each reversal shortens the ring, so this ends."""
    (corners,), _ = to_integers(ring)
    count = len(ring)
    order, place = np.arange(count), np.arange(count)
    while crossings := _crossings(corners, order.tolist()):
        for pair in crossings:
            ends = [sorted(place[edge]) for edge in pair]
            # An earlier reversal may have removed either edge.
            if all(high - low in (1, count - 1) for low, high in ends):
                first, last = sorted(low if high - low == 1 else high for low, high in ends)
                order[first + 1 : last + 1] = order[last:first:-1].copy()
                place[order] = np.arange(count)
    return ring[order]


def _crossings(corners: list[Point], order: list[int]) -> list[list[list[int]]]:
    """The pairs of edges that cross in their middles, each edge as the numbers of its two corners."""
    edges = [[a, b] for a, b in zip(order, order[1:] + order[:1], strict=True)]
    return [
        [edges[first], edges[second]]
        for first, second, points in _rings.contacts([corners[index] for index in order])
        if points.isdisjoint(corners[index] for index in edges[first] + edges[second])
    ]
