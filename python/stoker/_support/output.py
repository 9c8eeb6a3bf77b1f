"""Files that appear under their names only when whole."""

import contextlib
import errno
import os
import shutil
import weakref
from collections.abc import Iterator
from pathlib import Path

from stoker.errors import AccessError, FileError, NotFoundError


def file_error(cause: OSError, path: str | Path) -> FileError:
    """`cause`, naming the user's path and not a temporary one."""
    if cause.errno is None:
        return FileError(f"{path}: {cause}")
    kind = (
        NotFoundError
        if isinstance(cause, FileNotFoundError)
        else AccessError
        if isinstance(cause, PermissionError)
        else FileError
    )
    return kind(cause.errno, os.strerror(cause.errno), str(path))


@contextlib.contextmanager
def naming(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise file_error(cause, path) from None


def sync(path: str | Path) -> None:
    """Waits until a file's bytes, or a folder's entries, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as cause:
        # Some file systems cannot sync a folder.
        if cause.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def hidden_name(folder: str, name: str) -> str:
    return os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")


def remove_unless_forked(path: str, owner: int) -> None:
    """Does nothing in a forked child of `owner`."""
    if os.getpid() == owner:
        with contextlib.suppress(OSError):
            os.unlink(path)


class Draft:
    """An empty, hidden file that is to become `path`. Unless it is published, it goes with this object."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._target = os.path.realpath(path) if os.path.islink(path) else os.path.abspath(path)
        self.name = hidden_name(*os.path.split(self._target))
        if os.path.exists(self._target) and not os.path.isfile(self._target):
            raise FileError(f"{path}: it is not a regular file, and is left as it is")
        with naming(path):
            os.close(os.open(self.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
        self.discard = weakref.finalize(self, remove_unless_forked, self.name, os.getpid())

    def publish(self, *, durably: bool = False) -> None:
        """A power cut leaves the old file or the new. A first file does not wait for the disk, unless `durably`."""
        with naming(self._path):
            is_replacing = os.path.exists(self._target)
            if is_replacing or durably:
                sync(self.name)
            if is_replacing:
                # A private file stays private, where the file system has modes.
                with contextlib.suppress(OSError):
                    shutil.copymode(self._target, self.name)
            os.replace(self.name, self._target)
        self.discard.detach()


def cache_folder() -> str:
    """Where stoker keeps what it can make again."""
    shared = os.getenv("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.getenv("STOKER_CACHE") or os.path.join(shared, "stoker")


@contextlib.contextmanager
def one_at_a_time(path: str) -> Iterator[None]:
    """Of the ranks that share a cache one makes the entry at `path`, and the others wait for it."""
    with contextlib.ExitStack() as stack:
        # Where locks do not work, each rank makes its own.
        with contextlib.suppress(OSError, ImportError):
            import fcntl

            # A cache holds the user's data, which is theirs alone.
            os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
            lock = stack.enter_context(open(f"{path}.lock", "wb"))
            stack.callback(remove_unless_forked, lock.name, os.getpid())
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield
