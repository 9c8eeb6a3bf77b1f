"""Where edges meet, without rounding.

Floats are scaled to integers and crossings are fractions, so touching and overlapping are decided rightly and no
tolerance is needed.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from stoker.imgaug.augmentables._plane import Points

Point = tuple[Any, Any]
Edge = tuple[Point, Point]


def to_integers(*paths: Points) -> tuple[list[list[Point]], int]:
    """Finite points, all multiplied by one number, and that number."""
    ratios = [[value.as_integer_ratio() for value in path.ravel().tolist()] for path in paths]
    scale = max((denominator for path in ratios for _, denominator in path), default=1)
    scaled = [[numerator * (scale // denominator) for numerator, denominator in path] for path in ratios]
    return [list(zip(path[::2], path[1::2], strict=True)) for path in scaled], scale


def to_floats(points: Sequence[Point], scale: int) -> list[tuple[float, float]]:
    return [(float(x / scale), float(y / scale)) for x, y in points]


def turn(a: Point, b: Point, c: Point) -> Any:
    """Twice the triangle's area: positive when it turns from the x axis towards the y axis, zero when it is flat."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def ring_edges(ring: Sequence[Point]) -> list[Edge]:
    return list(zip(ring, [*ring[1:], *ring[:1]], strict=True))


def meet(first: Edge, second: Edge) -> set[Point]:
    """The point that two edges share, or the ends of their overlap."""
    (a, b), (c, d) = first, second
    from_a, from_b, from_c, from_d = turn(c, d, a), turn(c, d, b), turn(a, b, c), turn(a, b, d)
    if from_a * from_b < 0 and from_c * from_d < 0:
        span = from_a - from_b
        return {(Fraction(b[0] * from_a - a[0] * from_b, span), Fraction(b[1] * from_a - a[1] * from_b, span))}
    ends = ((a, from_a, second), (b, from_b, second), (c, from_c, first), (d, from_d, first))
    return {end for end, side, edge in ends if side == 0 and min(edge) <= end <= max(edge)}


def meetings(edges: Sequence[Edge]) -> Iterator[tuple[int, int, set[Point]]]:
    """The numbers of each two edges that meet, lower first, and where. Sweeps along x to skip far pairs."""
    boxes = sorted((*sorted((a[0], b[0])), *sorted((a[1], b[1])), index) for index, (a, b) in enumerate(edges))
    for place, (_, right, top, bottom, index) in enumerate(boxes):
        for later in range(place + 1, len(boxes)):
            other_left, _, other_top, other_bottom, other = boxes[later]
            if other_left > right:
                break
            if other_top <= bottom and top <= other_bottom and (points := meet(edges[index], edges[other])):
                yield min(index, other), max(index, other), points
