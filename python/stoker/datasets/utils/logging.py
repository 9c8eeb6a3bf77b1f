"""The logger "stoker.datasets". At the level INFO, `load_dataset` says there what it parses and what it has cached."""

import logging
from functools import partial
from logging import CRITICAL, DEBUG, ERROR, INFO, WARNING

from stoker.datasets.utils._switches import disable_progress_bar, enable_progress_bar, is_progress_bar_enabled

__all__ = [
    "CRITICAL",
    "DEBUG",
    "ERROR",
    "INFO",
    "WARNING",
    "disable_progress_bar",
    "enable_progress_bar",
    "get_logger",
    "get_verbosity",
    "is_progress_bar_enabled",
    "set_verbosity",
    "set_verbosity_debug",
    "set_verbosity_error",
    "set_verbosity_info",
    "set_verbosity_warning",
]


def get_logger(name: str | None = None) -> logging.Logger:
    return logging.getLogger(name or "stoker.datasets")


def get_verbosity() -> int:
    return get_logger().getEffectiveLevel()


def set_verbosity(verbosity: int) -> None:
    get_logger().setLevel(verbosity)


set_verbosity_debug = partial(set_verbosity, DEBUG)
set_verbosity_info = partial(set_verbosity, INFO)
set_verbosity_warning = partial(set_verbosity, WARNING)
set_verbosity_error = partial(set_verbosity, ERROR)
