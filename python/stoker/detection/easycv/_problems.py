"""How the built-in parsers tell of what they leave out, given that they can only return a sample."""

import json
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from stoker import _native
from stoker._support.problems import Problem
from stoker.errors import DataError, DataWarning

#: What wrong keys, types and values in a record raise.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)

_listener: ContextVar[list[Problem] | None] = ContextVar("problems", default=None)


@contextmanager
def collecting() -> Iterator[list[Problem]]:
    problems: list[Problem] = []
    token = _listener.set(problems)
    try:
        yield problems
    finally:
        _listener.reset(token)


def report_all(problems: Iterable[Problem]) -> None:
    """Outside a source, as when a user calls a parser, each problem is a warning."""
    listener = _listener.get()
    for problem in problems:
        if listener is None:
            warnings.warn(str(problem) if problem.file else problem.message, DataWarning, stacklevel=3)
        else:
            listener.append(problem)


def report(message: str, file: str = "", line: int | None = None) -> None:
    """Without a `file`, the source fills in where the item came from, and `line` counts from there."""
    report_all([Problem(file, line, message, "error")])


def explain(error: Exception, record: object) -> str:
    cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
    return f"{cause}, in {record!r:.160}"


def lines_of(path: str) -> list[str]:
    """A file's lines, in whatever encoding it was saved."""
    text, warning = _native.read_text(path)
    report_all([Problem(*warning)] if warning else [])
    lines = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n").split("\n")
    return [line.strip("\ufeff\x1a") for line in lines]


def filled_lines(path: str) -> dict[int, str]:
    """The lines that are not blank, by their numbers; there must be some."""
    lines = {number: line for number, line in enumerate(lines_of(path), 1) if line.strip()}
    if not lines:
        raise DataError(f"{path}: the file is empty")
    return lines


def parse_json(text: str) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise ValueError("the JSON is nested too deep") from None


def checked_box(x1: float, y1: float, x2: float, y2: float) -> list[float]:
    if not all(map(math.isfinite, (x1, y1, x2, y2))) or x2 <= x1 or y2 <= y1:
        raise ValueError(f"the box from ({x1:g}, {y1:g}) to ({x2:g}, {y2:g}) has no area")
    return [x1, y1, x2, y2]


def box_from_size(values: Iterable[Any]) -> list[float]:
    x, y, width, height = map(float, values)
    return checked_box(x, y, x + width, y + height)
