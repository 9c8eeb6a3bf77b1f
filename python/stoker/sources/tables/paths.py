"""Finding the files that a table names: from its own folder or from `root`, and with or without their suffix."""

import os
import posixpath
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from stoker._support.output import naming
from stoker._support.storage_faults import retrying
from stoker.errors import ArgumentError, NotFoundError
from stoker.sources.storage.access import Access
from stoker.sources.storage.files import File, check_address, in_parallel, is_remote, suffix_of

#: So many of a table's paths tell in which folder they all start.
_TRIED = 20


class _Listing(NamedTuple):
    #: An object has its size and its version, and a file on this machine None.
    files: dict[str, File | None]
    #: The names of the images or clips, by their stems.
    by_stem: dict[str, list[str]]


class Found(NamedTuple):
    """A file's absolute path or its address, or else the cause for which there is none."""

    name: str
    file: File | None = None
    fault: str | None = None


class Finder:
    def __init__(self, access: Access, suffixes: Collection[str]) -> None:
        self._access, self._suffixes = access, suffixes
        #: None stands for a folder that cannot be listed.
        self._listings: dict[str, _Listing | None] = {}

    def starting_folder(self, folder: str, table: str, paths: Sequence[str | None], hints: Iterable[str]) -> str:
        """`folder`, or else the one in it that has the files, as Kaggle's `train.csv` has them in `train_images`."""
        present = [path for path in paths if path]
        tried = present[:: max(len(present) // _TRIED, 1)]

        def has_most(start: str) -> bool:
            return 2 * sum(found.fault is None for found in self.find(start, tried)) > len(tried)

        if not tried or has_most(folder):
            return folder
        stem = os.path.basename(table).partition(".")[0]
        usual = [*hints, stem, f"{stem}_images", "images", "clips", "wavs"]
        inner = usual if is_remote(folder) else sorted(_subfolders(folder))
        inner += (
            []
            if is_remote(folder)
            else [f"{name}/{name}" for name in inner] + [f"images/{name}" for name in (*hints, stem)]
        )
        fitting = [name for name in dict.fromkeys(inner) if has_most(f"{folder}/{name}")]
        named = [name for name in fitting if any(hint in name for hint in (*hints, stem))]
        if len(chosen := named or fitting) > 1:
            raise ArgumentError(f"{table}: its files are in each of the folders {chosen[:5]}; name one with root=")
        return f"{folder}/{chosen[0]}" if chosen else folder

    def find(self, start: str, paths: Sequence[str | None]) -> list[Found]:
        names = [path and self._joined(start, path) for path in paths]
        unlisted = list({name.rpartition("/")[0] for name in names if name} - self._listings.keys())
        self._listings.update(zip(unlisted, in_parallel(self._list, unlisted), strict=True))
        return [self._found(name) if name else Found("", None, "it names no file") for name in names]

    @staticmethod
    def _joined(start: str, path: str) -> str:
        if is_remote(path):
            return path
        if is_remote(start):
            # A table at an address names objects beside it, and never a file of this machine.
            scheme, _, host, key = f"{start}/".split("/", 3)
            return f"{scheme}//{host}" + posixpath.normpath(f"/{key}{path}".replace("\\", "/"))
        name = path if os.path.isabs(path) else f"{start}/{path.removeprefix('./')}"
        return name.replace("\\", "/") if "\\" in name and not os.path.exists(name) else name

    def _list(self, folder: str) -> _Listing | None:
        files: dict[str, File | None]
        if is_remote(folder):
            try:
                check_address(folder)
                objects = self._access.files_if_allowed(folder)
            except (ArgumentError, NotFoundError):
                objects = []
            if objects is None:
                return None
            files = {file.name.rpartition("/")[2]: file for file in objects}
        else:
            try:
                files = dict.fromkeys(retrying(os.listdir, folder or "/"))
            except (FileNotFoundError, NotADirectoryError, ValueError):
                files = {}
            except PermissionError:
                return None
            except OSError:
                with naming(folder):
                    raise
        by_stem: dict[str, list[str]] = {}
        for name in files:
            stem, _, suffix = name.rpartition(".")
            if suffix.lower() in self._suffixes:
                by_stem.setdefault(stem, []).append(name)
        return _Listing(files, by_stem)

    def _found(self, name: str) -> Found:
        folder, _, own = name.rpartition("/")
        if is_remote(name):
            try:
                check_address(name)
            except ArgumentError as error:
                return Found("", None, str(error))
        if (listing := self._listings[folder]) is None:
            return Found(name)
        matches = [own] if own in listing.files and suffix_of(own) in self._suffixes else listing.by_stem.get(own, [])
        if len(matches) > 1:
            return Found(name, None, f"{name} may be any of {sorted(matches)}; give it its suffix")
        if matches or own in listing.files:
            own = matches[0] if matches else own
            return Found(f"{folder}/{own}", listing.files[own])
        # Some file systems ignore letter case, or how accents are composed.
        is_there = not is_remote(name) and "\0" not in name and os.path.isfile(name)
        return Found(
            name, None, None if is_there else f"there is no file {name}; if the paths start elsewhere, pass root="
        )


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in entries if entry.is_dir() and not entry.name.startswith(".")][:100]
    except OSError:
        return []
