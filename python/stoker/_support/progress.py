"""A progress bar that shows only for long work on a terminal."""

import sys
import time
from typing import TYPE_CHECKING, Never, Self

if TYPE_CHECKING:
    from tqdm import tqdm

_DELAY_SECONDS = 0.5


class Progress:
    """Call it with (done, total) as work goes on. tqdm is imported only once there is a bar to draw."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._due = time.monotonic() + _DELAY_SECONDS
        self._bar: tqdm[Never] | None = None

    def __call__(self, done: int, total: int) -> None:
        if self._bar is None:
            if time.monotonic() < self._due or not getattr(sys.stderr, "isatty", bool)():
                return
            from tqdm import tqdm

            # Work counts in files or in bytes, so only the share is shown.
            layout = "{l_bar}{bar}| {elapsed}<{remaining}"
            self._bar = tqdm(desc=self._title, total=max(total, 1), initial=done, bar_format=layout, leave=False)
        self._bar.total = max(total, 1)
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
