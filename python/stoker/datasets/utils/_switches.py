"""Whether long work shows a progress bar, and whether `load_dataset` keeps what it has parsed."""

import contextlib
from collections.abc import Callable

from stoker._support.progress import Progress

_shows_progress = _caches = True


def enable_progress_bars() -> None:
    """Lets long operations show a progress bar, as they do by default."""
    global _shows_progress
    _shows_progress = True


def disable_progress_bars() -> None:
    """Keeps long operations from showing a progress bar."""
    global _shows_progress
    _shows_progress = False


def is_progress_bar_enabled() -> bool:
    """Returns whether long operations show a progress bar."""
    return _shows_progress


def are_progress_bars_disabled() -> bool:
    return not _shows_progress


enable_progress_bar, disable_progress_bar = enable_progress_bars, disable_progress_bars


def progress_bar(title: str, is_shown: bool = True) -> contextlib.AbstractContextManager[Callable[[int, int], None]]:
    return Progress(title) if is_shown and _shows_progress else contextlib.nullcontext(lambda done, total: None)


def enable_caching() -> None:
    """Lets `load_dataset` keep the rows of large files for its next call, as it does by default."""
    global _caches
    _caches = True


def disable_caching() -> None:
    """Makes `load_dataset` parse its files each time, and leave nothing behind."""
    global _caches
    _caches = False


def is_caching_enabled() -> bool:
    """Returns whether `load_dataset` keeps the rows that it has parsed."""
    return _caches
