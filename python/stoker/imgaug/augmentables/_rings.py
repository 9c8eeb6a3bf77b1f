"""Area, validity and clipping of closed rings. What a ring encloses is decided by the even-odd rule."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from stoker.imgaug.augmentables._exact import Edge, Point, meetings, ring_edges, to_floats, to_integers, turn
from stoker.imgaug.augmentables._plane import Points


def signed_area(ring: Points) -> float:
    x, y = (ring.astype(np.float64) - ring[:1]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def without_repeats(ring: Points) -> Points:
    """Keeps one of each run of equal points."""
    changes = (ring != np.roll(ring, -1, axis=0)).any(axis=1)
    return ring[changes] if changes.any() else ring[:1]


def is_flat(ring: Points) -> bool:
    """Whether all points lie on one straight line."""
    (corners,), _ = to_integers(without_repeats(ring))
    return not any(turn(corners[0], corners[1], corner) for corner in corners[2:])


def contacts(corners: Sequence[Point]) -> Iterator[tuple[int, int, set[Point]]]:
    """The `meetings` of a ring's edges, other than those of neighbours at their corner."""
    for first, second, points in meetings(ring_edges(corners)):
        if len(points) > 1 or second - first not in (1, len(corners) - 1):
            yield first, second, points


def is_simple(ring: Points) -> bool:
    """Whether the ring encloses something, and neither crosses nor touches itself."""
    if not np.isfinite(ring).all():
        return False
    (corners,), _ = to_integers(without_repeats(ring))
    return len(corners) >= 3 and next(contacts(corners), None) is None


def enclosed_area(ring: Points) -> float:
    """Unlike `signed_area`, adds up the lobes of a ring that crosses itself."""
    if is_flat(ring):
        return 0.0
    pieces = [ring] if is_simple(ring) else clip(ring, ring.min(axis=0), ring.max(axis=0))
    return sum(abs(signed_area(piece)) for piece in pieces)


def clip(ring: Points, low: Any, high: Any) -> list[Points]:
    """What a finite ring encloses of the rectangle from `low` to `high`, as float32 rings that wind as it does.

    The ring and the rectangle cut the plane into faces. The result is the enclosed ones within the rectangle.
    The ring must reach the rectangle's edge or lie outside it, so that no face has an island.
    """
    (corners, (near, far)), scale = to_integers(without_repeats(ring), np.array([low, high], np.float64))
    edges = ring_edges(corners)
    frame = ring_edges([near, (far[0], near[1]), far, (near[0], far[1])])
    backwards = signed_area(ring) < 0
    pieces = []
    for face in _faces(_graph(edges + frame, near, far)):
        if sum(turn(face[0], a, b) for a, b in pairwise(face)) > 0 and _is_enclosed(face, edges):
            piece = without_repeats(np.array(to_floats(face[::-1] if backwards else face, scale), np.float32))
            if not is_flat(piece):  # Rounding can flatten a sliver.
                pieces.append(piece)
    return pieces


def _graph(edges: list[Edge], near: Point, far: Point) -> dict[Point, set[Point]]:
    """Each point's neighbours, once the edges are cut where they meet and limited to the rectangle."""
    edges = [
        (a, b)
        for a, b in edges
        if all(min(a[axis], b[axis]) <= far[axis] and max(a[axis], b[axis]) >= near[axis] for axis in (0, 1))
    ]
    stops = [set(edge) for edge in edges]
    for first, second, points in meetings(edges):
        stops[first] |= points
        stops[second] |= points
    graph = defaultdict(set)
    for points in stops:
        for a, b in pairwise(sorted((x, y) for x, y in points if near[0] <= x <= far[0] and near[1] <= y <= far[1])):
            graph[a].add(b)
            graph[b].add(a)
    for tip in list(graph):  # A spike that returns along itself encloses nothing.
        while len(graph[tip]) == 1:
            root = graph[tip].pop()
            graph[root].remove(tip)
            tip = root
    return graph


def _faces(graph: dict[Point, set[Point]]) -> Iterator[list[Point]]:
    """Walks around every face. Bounded ones have a positive area."""
    onwards: dict[Edge, Point] = {}
    for centre, neighbours in graph.items():
        fan = sorted(neighbours, key=lambda point: _angle(centre, point)) if len(neighbours) > 2 else [*neighbours]
        onwards.update(((source, centre), fan[place - 1]) for place, source in enumerate(fan))
    for step in list(onwards):
        face = []
        while step in onwards:
            face.append(step[0])
            step = step[1], onwards.pop(step)
        if face:
            yield face


def _angle(centre: Point, point: Point) -> Fraction:
    """An exact number that orders points as their angles around `centre` do."""
    x, y = point[0] - centre[0], point[1] - centre[1]
    cosine = Fraction(x, abs(x) + abs(y))
    return 1 - cosine if y >= 0 else 3 + cosine


def _is_enclosed(face: list[Point], edges: list[Edge]) -> bool:
    """Counts the edges that cross a ray along x, which starts on a side of the face and enters it."""
    a, b = next((a, b) for a, b in ring_edges(face) if b[1] < a[1])
    start = Fraction(a[0] + b[0], 2), Fraction(a[1] + b[1], 2)
    level = start[1] // 1  # Whole numbers compare with this as with the fraction, and much faster.
    straddling = ((c, d) for c, d in edges if (c[1] > level) != (d[1] > level))
    return sum(turn(c, d, start) * (d[1] - c[1]) > 0 for c, d in straddling) % 2 == 1
