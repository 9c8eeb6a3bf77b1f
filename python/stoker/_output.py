"""Files and folders that appear under their names only when whole."""

import contextlib
import ctypes
import os
import shutil
import weakref
from collections.abc import Callable, Iterator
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


def _hidden(folder: str, name: str) -> str:
    return os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")


def remove_own(path: str, owner: int) -> None:
    """Does nothing in a forked child of `owner`."""
    if os.getpid() == owner:
        with contextlib.suppress(OSError):
            os.unlink(path)


class Draft:
    """An empty, hidden file that is to become `path`. Unless it is published, it goes with this object."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._target = os.path.realpath(path) if os.path.islink(path) else os.path.abspath(path)
        self.name = _hidden(*os.path.split(self._target))
        if os.path.exists(self._target) and not os.path.isfile(self._target):
            raise FileError(f"{path}: it is not a regular file, and is left as it is")
        with naming(path):
            os.close(os.open(self.name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
        self.discard = weakref.finalize(self, remove_own, self.name, os.getpid())

    def publish(self) -> None:
        with naming(self._path):
            os.replace(self.name, self._target)
        self.discard.detach()


@contextlib.contextmanager
def draft_folder(path: str, own_files: Callable[[Path], list[Path]]) -> Iterator[Path]:
    """An empty folder, whose files replace the `own_files` in `path` when the block ends well. Other files stay.

    `own_files` gives paths within a folder, with the file that makes the others valid last.
    """
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_dir():
        raise FileError(f"{path}: it is a file, and not a folder")
    with naming(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        is_new = not target.exists()
        can_swap = not is_new and _can_be_swapped(target, own_files(target))
        draft = Path(_hidden(str(target.parent if is_new or can_swap else target), target.name))
        draft.mkdir()
        try:
            yield draft
            if is_new:
                draft.rename(target)
            elif not (can_swap and _can_be_swapped(target, own_files(target)) and _swap(draft, target)):
                _move_in(draft, target, own_files)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _can_be_swapped(folder: Path, files: list[Path]) -> bool:
    if os.path.ismount(folder) or not os.access(folder.parent, os.W_OK) or Path.cwd().is_relative_to(folder):
        return False
    known = {folder / part for file in files for part in (file, *file.parents)}
    return all(entry in known and not entry.is_symlink() for entry in folder.rglob("*"))


def _swap(draft: Path, target: Path) -> bool:
    """In one step, where Linux and the file system offer that."""
    here, exchange = -100, 2
    rename = getattr(ctypes.CDLL(None), "renameat2", None) if os.name == "posix" else None
    shutil.copymode(target, draft)
    return rename is not None and rename(here, bytes(draft), here, bytes(target), exchange) == 0


def _move_in(draft: Path, target: Path, own_files: Callable[[Path], list[Path]]) -> None:
    """File by file. Between the first move and the last the folder is not valid, so it is never a mixture."""
    old, new = [file for file in own_files(target) if os.path.lexists(target / file)], own_files(draft)
    aside, done = Path(_hidden(str(target), "old")), []
    moves = [(target / file, aside / file) for file in reversed(old)] + [(draft / file, target / file) for file in new]
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        shutil.rmtree(aside, ignore_errors=True)
        raise
    shutil.rmtree(aside, ignore_errors=True)
    for folder in {(target / file).parent for file in old} - {target}:
        with contextlib.suppress(OSError):
            folder.rmdir()
