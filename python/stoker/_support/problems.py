"""What is wrong with a data set, record by record."""

import sys
import warnings
from typing import NamedTuple

from stoker._terminal import counted, plain
from stoker.errors import DataWarning

#: Part of a warning's first line. The command replaces it, since its user has no result.
WHERE_LISTED = ", listed in the result's .problems"


class Problem(NamedTuple):
    """Something that a scan had to leave out or to guess. As text, it reads "file:line: message"."""

    #: The file in which the problem lies.
    file: str
    #: The line in that file, counted from 1, or None.
    line: int | None
    #: What is wrong, and often what to do about it.
    message: str
    #: "error" if something was left out, and "warning" if something was guessed.
    severity: str

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}:{self.line}"
        return plain(f"{place}: {self.message}", keep="")


def summarise(first: list[Problem], count: int) -> list[str]:
    """The lines of a warning about `count` problems, of which `first` are shown."""
    heading = f"{counted(count, 'problem')}{WHERE_LISTED}:"
    more = [f"  and {count - len(first)} more"] if count > len(first) else []
    return [heading, *(f"  {problem}" for problem in first), *more] if count else []


def warn_of_data(message: str) -> None:
    """The warning points at the user's line, however many calls of stoker's lie between."""
    frame, level = sys._getframe(), 1
    while frame.f_back is not None and frame.f_globals.get("__name__", "").startswith("stoker."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)
