"""Parts of splits, as in "train[:80%]+test"."""

import re
from collections.abc import Mapping
from typing import Self

from stoker.errors import ArgumentError

_BOUND = r"(-?\d[\d_]*%?)?"
_PART = re.compile(rf"([\w.-]+)(?:\[{_BOUND}:{_BOUND}\])?(?:\((closest|pct1_dropremainder)\))?")


class ReadInstruction(str):
    """The text that `split=` takes, from its parts. Two can be added."""

    def __new__(
        cls,
        split_name: str,
        rounding: str | None = None,
        from_: int | None = None,
        to: int | None = None,
        unit: str | None = None,
    ) -> Self:
        if unit not in (None, "abs", "%"):
            raise ArgumentError(f'unit must be "abs" or "%", not {unit!r}')
        start, stop = ("" if bound is None else f"{bound}{'%' * (unit == '%')}" for bound in (from_, to))
        return super().__new__(
            cls, split_name + f"[{start}:{stop}]" * bool(start or stop) + f"({rounding})" * bool(rounding)
        )

    def __add__(self, other: str) -> "ReadInstruction":
        return ReadInstruction(f"{self}+{other}")


def parts_of(split: str, counts: Mapping[str, int]) -> list[tuple[str, slice]]:
    """`counts` has the rows of each split."""
    if split == "all" and split not in counts:
        return [(name, slice(None)) for name in counts]
    parts = []
    for text in split.split("+"):
        if not (found := _PART.fullmatch(text.replace(" ", ""))):
            raise ArgumentError(f'split must be such as "train", "train[:100]" or "train[:80%]+test", not {split!r}')
        name, start, stop, rounding = found.groups()
        if name not in counts:
            raise ArgumentError(f"there is no split {name!r}; there are {list(counts)}")
        if start and stop and start.endswith("%") != stop.endswith("%") and "0" not in (start, stop):
            raise ArgumentError(f"{text!r} mixes rows and percents")
        parts.append((name, slice(*(_row(bound, counts[name], rounding) for bound in (start, stop)))))
    return parts


def _row(bound: str | None, count: int, rounding: str | None) -> int | None:
    if bound is None or not bound.endswith("%"):
        return None if bound is None else int(bound)
    if abs(percent := int(bound[:-1])) > 100:
        raise ArgumentError(f"a percent must lie between -100 and 100, not be {bound}")
    if rounding == "pct1_dropremainder" and count < 100:
        raise ArgumentError(f"pct1_dropremainder needs 100 rows or more, and the split has {count}")
    rows = percent * (count // 100) if rounding == "pct1_dropremainder" else round(percent * count / 100)
    # The last 1% of ten rows is none of them, though it rounds to the row 0.
    return count + rows if percent < 0 else rows
