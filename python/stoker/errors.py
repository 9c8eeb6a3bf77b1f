"""Every error derives from `StokerError` and from the built-in exception that a Python user expects."""

import numpy as np

from stoker._terminal import plain


class StokerError(Exception):
    """The base of all of stoker's errors. As a message may quote any file, its control characters are spelled out."""

    def __str__(self) -> str:
        return plain(super().__str__())


class ArgumentError(StokerError, ValueError, AssertionError):
    """An argument has a value that cannot work. It is also an `AssertionError`, which code for imgaug expects."""


class ArgumentTypeError(ArgumentError, TypeError):
    """An argument is of the wrong type."""


class DataError(StokerError, ValueError):
    """A file breaks the rules of its format."""


class UnsupportedError(DataError):
    """A file is valid, but of a kind that stoker does not read."""


class LimitError(DataError):
    """A size is over one of the limits that `stoker.set_limits` can raise."""


class BadSamplesError(DataError):
    """More samples failed to load than the loader's budget allows."""


class StateError(StokerError, ValueError):
    """A saved state does not fit the object that was asked to load it."""


class FileError(StokerError, OSError):
    """The operating system could not read or write a file."""


class NotFoundError(FileError, FileNotFoundError):
    """A file or folder does not exist."""


class AccessError(FileError, PermissionError):
    """A file or folder may not be read."""


class OutOfRangeError(StokerError, IndexError):
    """An index lies outside its collection."""


class AxisError(ArgumentError, np.exceptions.AxisError):
    """An array has no such axis."""


class TooLargeError(StokerError, OverflowError):
    """An exact result does not fit its dtype."""


class BackendError(StokerError, RuntimeError):
    """A backend is installed, but cannot run here."""


class OutOfMemoryError(StokerError, MemoryError):
    """The operating system refused a buffer."""


class CheckError(StokerError, AssertionError):
    """Data did not pass a check that the user set up, such as `AssertShape`."""


class MissingExtraError(StokerError, ImportError):
    """An optional package is needed, and is not installed."""


class InternalError(StokerError, RuntimeError):
    """A bug in stoker."""


class StokerWarning(UserWarning):
    """The base of all of stoker's warnings. Their control characters are spelled out, as those of errors are."""

    def __str__(self) -> str:
        return plain(super().__str__())


class DataWarning(StokerWarning):
    """Part of a data set could not be used; the rest was."""
