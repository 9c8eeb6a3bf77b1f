"""Passing faults of the storage, for reads that Python drives. `rust/runtime/src/files.rs` does the same natively."""

import errno
import time
from collections.abc import Callable
from typing import TypeVar

#: What the system says of a file that is itself at fault. Any other error is the storage's, and may pass.
_LASTING = (
    *(None, errno.ENOENT, errno.EACCES, errno.EPERM, errno.ENOTDIR),
    *(errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.ENXIO),
)
_BACK_OFF_SECONDS = (0.05, 0.2, 0.8, 3.2)

Subject = TypeVar("Subject")
Result = TypeVar("Result")


def is_transient(error: object) -> bool:
    return isinstance(error, OSError) and error.errno not in _LASTING


def retrying(read: Callable[[Subject], Result], subject: Subject) -> Result:
    """A fault of the storage is retried and then raised, so that it never costs a sample."""
    for seconds in _BACK_OFF_SECONDS:
        try:
            return read(subject)
        except OSError as error:
            if not is_transient(error):
                raise
        time.sleep(seconds)
    return read(subject)
