"""Pictures in a folder for each class."""

import os
import warnings
from collections.abc import Iterable, Iterator

from stoker import _arguments, _pack_manifest
from stoker._output import file_error, naming
from stoker.errors import ArgumentError, ArgumentTypeError, DataError, DataWarning

#: Some of these cannot be decoded; listing them gets them reported, and not overlooked.
_SUFFIXES = tuple(
    f".{name}"
    for name in ["jpg", "jpeg", "jpe", "jfif", "png", "webp", "bmp", "ppm", "pgm", "tif", "tiff", "gif", "avif", "heic"]
)
_LITTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
_SPLITS = frozenset(["train", "training", "val", "valid", "validation", "test", "testing"])


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def list_classes(root: str, classes: Iterable[str] | None) -> tuple[list[str], list[list[str]]]:
    """The classes, and the paths of each one's pictures, in the order of torchvision's `ImageFolder`."""
    if _pack_manifest.is_pack(root):
        raise DataError(f"{root}: it is a pack, and this loader reads a folder for each class")
    with naming(root):
        found = sorted(entry.name for entry in os.scandir(root) if entry.is_dir() and not _is_litter(entry.name))
    names = found if classes is None else _in_order(classes)
    present = set(found)
    files = [list(_pictures(os.path.join(root, name))) if name in present else [] for name in names]
    if not any(files):
        if found and present.isdisjoint(names):
            raise DataError(f"{root}: it has none of the classes {names[:5]}; its folders include {found[:5]}")
        raise DataError(
            f"{root}: it has no pictures in folders of classes, such as {os.path.join(root, 'cat', '1.jpg')}"
        )
    if classes is None and (empty := [name for name, own in zip(names, files, strict=True) if not own]):
        warnings.warn(f"{root}: the classes {empty[:5]} have no pictures", DataWarning, stacklevel=3)
    # Either alone is usual: a split may lack a class, and a subset leaves folders out.
    if (absent := [name for name in names if name not in present]) and (unused := sorted(present.difference(names))):
        message = f"{root}: the classes {absent[:5]} have no folder, while the folders {unused[:5]} are left out"
        warnings.warn(message, DataWarning, stacklevel=3)
    if classes is None and len(names) > 1 and _SPLITS.issuperset(map(str.lower, names)):
        message = f"{root}: its folders {names} are taken as classes; if they are splits, name one of them"
        warnings.warn(message, DataWarning, stacklevel=3)
    return names, files


def _in_order(classes: Iterable[str]) -> list[str]:
    if not _arguments.can_list_classes(classes):
        raise ArgumentTypeError(f"classes must be a list of different names, not {classes!r}")
    names = list(classes)
    if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise ArgumentError(f"classes must be a list of different names, not {classes!r}")
    return names


def _pictures(folder: str) -> Iterator[str]:
    def fail(cause: OSError) -> None:
        raise file_error(cause, cause.filename)

    listings, seen = [], set()
    for path, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        # A link may lead back to where it lies.
        if (real := os.path.realpath(path)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _is_litter(name))
        listings.append((path, names))
    for path, names in sorted(listings):
        yield from (
            f"{path}{os.sep}{name}" for name in sorted(names) if name.lower().endswith(_SUFFIXES) and name[0] != "."
        )
