"""Benchmarks print Markdown, which reads well in a terminal and which `publish.py` puts into the manual."""

from collections.abc import Iterable, Sequence
from typing import Any


def figure(value: Any) -> str:
    """Three digits at least, as the machine repeats no more."""
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    return f"{value:,.0f}" if value >= 99.95 or value.is_integer() else f"{value:#.3g}"


def beside_goal(value: float, goal: float, *, at_most: bool = False) -> list[str]:
    """Two cells: what was reached, and the goal."""
    is_met = value <= goal if at_most else value >= goal
    return [figure(value), f"{'at most ' * at_most}{goal:,g}{'' if is_met else ': **missed**'}"]


def table(heads: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Each row is shown as it comes, and a short one is filled up."""
    print(f"\n| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    for row in rows:
        print(f"| {' | '.join([*map(figure, row), *[''] * (len(heads) - len(row))])} |", flush=True)
