"""The switches of `datasets` for progress bars, caches and logging."""

from stoker.datasets.utils import logging
from stoker.datasets.utils._switches import (
    are_progress_bars_disabled,
    disable_caching,
    disable_progress_bar,
    disable_progress_bars,
    enable_caching,
    enable_progress_bar,
    enable_progress_bars,
    is_caching_enabled,
    is_progress_bar_enabled,
)

__all__ = [
    "are_progress_bars_disabled",
    "disable_caching",
    "disable_progress_bar",
    "disable_progress_bars",
    "enable_caching",
    "enable_progress_bar",
    "enable_progress_bars",
    "is_caching_enabled",
    "is_progress_bar_enabled",
    "logging",
]
