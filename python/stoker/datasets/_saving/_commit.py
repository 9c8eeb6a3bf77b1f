"""Replacing the files of a saved folder, so that a reader, a second writer or a power cut meets one version, whole.

A save is written into a hidden draft, and counts from the moment that the draft is renamed to `PENDING`. A folder
can have one of those at a time, which makes writers take turns. The files are then moved to their places, and if the
writer dies meanwhile, whoever comes next moves the rest. Readers hold no lock: they read again if a save got between.
"""

import contextlib
import errno
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeVar

from stoker._support.output import hidden_name, naming, sync
from stoker.datasets._saving._folder import SPLITS, STATE, replaced_files
from stoker.errors import FileError, StokerError

PENDING = ".stoker-saving"
#: Within a draft: the files to come, those that they replace, and the file that a living writer keeps locked.
_NEW, _OLD, _LOCK = "new", "old", "lock"
#: Where a lock does not reach other machines, only time tells a dead writer from a living one.
_GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.002

Result = TypeVar("Result")


@contextlib.contextmanager
def saving(path: Path) -> Iterator[Path]:
    """An empty folder, whose files move to `path` when the block ends well. They replace only their older copy."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_dir():
        raise FileError(f"{path}: it is a file, and not a folder")
    with naming(path):
        target.parent.mkdir(parents=True, exist_ok=True)
        is_new = not target.exists()
        files = Path(hidden_name(str(target.parent if is_new else _root_of(target)), target.name))
        files.mkdir()
        try:
            yield files
            if not (is_new and _claim(files, target)):
                _replace(files, target)
        finally:
            shutil.rmtree(files, ignore_errors=True)


def _root_of(folder: Path) -> Path:
    """Where a save into `folder` is pending. A split takes turns with the saves of its DatasetDict."""
    is_split = (folder.parent / SPLITS).exists() and os.access(folder.parent, os.W_OK)
    return folder.parent if is_split and not os.path.ismount(folder) else folder


def _replace(files: Path, target: Path) -> None:
    root = _root_of(target)
    draft = Path(hidden_name(str(root), target.name))
    place = draft / _NEW / target.relative_to(root)
    try:
        place.parent.mkdir(parents=True)
        files.rename(place)
        _commit(draft, root)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def one_version(path: Path, read: Callable[[], Result]) -> Result:
    """What `read` gives, or raises, when no save into the folder `path` overlaps it."""
    folder = Path(os.path.realpath(path))
    markers = [folder / STATE, folder / SPLITS]
    while True:
        with contextlib.ExitStack() as stack:
            # Every save replaces a marker. While the old one is open, no new one can get its inode.
            before = [_held_inode(marker, stack) for marker in markers]
            if (root := _root_in_save(folder)) is not None:
                _wait_for_save(root)
                continue
            failure = None
            try:
                result = read()
            except (StokerError, OSError) as error:
                failure = error
            if _root_in_save(folder) is None and before == [_held_inode(marker, stack) for marker in markers]:
                if failure is not None:
                    raise failure
                return result


def _held_inode(file: Path, stack: contextlib.ExitStack) -> int | None:
    try:
        descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    except OSError:
        return None
    stack.callback(os.close, descriptor)
    return os.fstat(descriptor).st_ino


def _root_in_save(folder: Path) -> Path | None:
    if os.path.exists(folder.parent / PENDING / _NEW / folder.name):
        return folder.parent
    return folder if os.path.exists(folder / PENDING) else None


def _claim(folder: Path, name: Path) -> bool:
    """Renames `folder`, unless another has taken the name."""
    try:
        folder.rename(name)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    return True


def _commit(draft: Path, root: Path) -> None:
    pending = root / PENDING
    with open(draft / _LOCK, "xb") as lock, _locked(lock):
        while True:
            # A first save puts nothing at risk, and need not wait for the disk.
            if is_replacing := bool(one_version(root, lambda: replaced_files(root, _files(draft / _NEW)))):
                _sync_all([*draft.rglob("*"), draft])
            if _claim(draft, pending):
                break
        try:
            _move_in(root, is_replacing)
        except _NotUndone as failure:
            raise failure.cause from None
        except BaseException:
            pending.rename(draft)
            raise
        pending.rename(draft)


class _NotUndone(Exception):
    """The moves failed and could not be taken back, so the save stays pending, for the next comer to finish."""

    def __init__(self, cause: BaseException) -> None:
        self.cause = cause


def _move_in(root: Path, durably: bool) -> None:
    """Can start again after any move. The old files all leave first, so even `datasets` never meets a mixture."""
    pending = root / PENDING
    new = _files(pending / _NEW)
    # The list of splits is replaced by the last move and is never away, since it tells a split where its root is.
    old = [file for file in replaced_files(root, new) if file != Path(SPLITS)]
    moves = [(root / file, pending / _OLD / file) for file in old]
    moves += [(pending / _NEW / file, root / file) for file in new]
    if durably:
        sync(root)
    begun = []
    try:
        for source, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, destination))
            source.replace(destination)
    except BaseException as error:
        try:
            # Ctrl-C may come just after the last move, when the save is whole.
            for source, destination in reversed(begun) if _files(pending / _NEW) else ():
                if not os.path.lexists(source):
                    destination.replace(source)
        except BaseException:
            raise _NotUndone(error) from None
        raise
    if durably:
        _sync_all({(root / file).parent for file in new})


def _files(folder: Path) -> list[Path]:
    """Relative to `folder`, with those that make the others valid last."""
    files = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    return sorted(files, key=lambda file: (file.name == SPLITS, file.name == STATE, file))


def _sync_all(paths: Iterable[Path]) -> None:
    for path in paths:
        sync(path)


def _wait_for_save(root: Path) -> None:
    """Returns when the save that is pending has ended. If its writer has died, this ends it."""
    pending = root / PENDING
    try:
        with open(pending / _LOCK, "rb") as lock:
            deadline = time.monotonic() + _GRACE_SECONDS
            while _is_pending(lock, root):
                if time.monotonic() > deadline:
                    _finish_if_abandoned(root)
                time.sleep(_POLL_SECONDS)
    except OSError as cause:
        is_gone = isinstance(cause, FileNotFoundError) or cause.errno == errno.ESTALE
        if not is_gone or _has_lost_its_lock(pending):
            raise FileError(f"{root}: an interrupted save lies in {PENDING}, and cannot be finished: {cause}") from None


def _has_lost_its_lock(pending: Path) -> bool:
    try:
        inode = pending.stat().st_ino
        return _LOCK not in os.listdir(pending) and pending.stat().st_ino == inode
    except FileNotFoundError:
        return False
    except NotADirectoryError:
        return True


def _is_pending(lock: BinaryIO, root: Path) -> bool:
    return os.path.samestat(os.fstat(lock.fileno()), os.stat(root / PENDING / _LOCK))


def _finish_if_abandoned(root: Path) -> None:
    with open(root / PENDING / _LOCK, "rb") as probe, _locked(probe, shared=True) as is_free:
        if not is_free:
            return
    # Only now is leave to write needed, which a reader who merely waits may lack.
    with open(root / PENDING / _LOCK, "r+b") as lock, _locked(lock) as is_ours:
        if not (is_ours and _is_pending(lock, root)):
            return
        try:
            _move_in(root, durably=True)
        except _NotUndone as failure:
            raise failure.cause from None
        (root / PENDING).rename(remains := hidden_name(str(root), "old"))
    shutil.rmtree(remains, ignore_errors=True)


@contextlib.contextmanager
def _locked(file: BinaryIO, shared: bool = False) -> Iterator[bool]:
    """False if another holds the lock. Where the file system has no locks, nobody does."""
    import fcntl

    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        is_ours = True
    except OSError as error:
        is_ours = not isinstance(error, BlockingIOError)
    try:
        yield is_ours
    finally:
        # Closing the file would not do, as a child that was forked meanwhile has it open too.
        with contextlib.suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_UN)
