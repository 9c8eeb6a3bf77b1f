"""Pictures in a folder for each class."""

import os
import warnings
from collections.abc import Iterable, Iterator

from stoker import _native, _pack_manifest
from stoker._support import checks
from stoker._support.output import file_error, naming
from stoker.errors import ArgumentError, ArgumentTypeError, DataError, DataWarning

#: Some of these cannot be decoded; listing them gets them reported, and not overlooked.
_SUFFIXES = tuple(
    f".{name}"
    for name in ["jpg", "jpeg", "jpe", "jfif", "png", "webp", "bmp", "ppm", "pgm", "tif", "tiff", "gif", "avif", "heic"]
)
_LITTER = ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found")
_SPLITS = frozenset(["train", "training", "val", "valid", "validation", "test", "testing"])
#: Folders that hold the images of a data set whose labels are elsewhere.
_IMAGE_FOLDERS = frozenset(["images", "imgs", "jpegimages"])
#: The same, unless there are other classes beside them.
_LONE_IMAGE_FOLDERS = frozenset(["image", "img", "photos", "pictures", "data", "unknown", "unlabeled", *_SPLITS])


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def list_classes(root: str, classes: Iterable[str] | None) -> tuple[list[str], list[list[str]], list[str]]:
    """The classes, the paths of each one's pictures in the order of torchvision, and the split's own classes.

    Without `classes`, a validation or test split has the classes of the training split beside it.
    """
    if _pack_manifest.is_pack(root):
        raise DataError(f"{root}: it is a pack, and this loader reads a folder for each class")
    with naming(root):
        found = _folders(root)
    names = found if classes is None else _in_order(classes)
    present = set(found)
    files = [list(_pictures(os.path.join(root, name))) if name in present else [] for name in names]
    if not any(files):
        if found and present.isdisjoint(names):
            raise DataError(f"{root}: it has none of the classes {names[:5]}; its folders include {found[:5]}")
        raise DataError(
            f"{root}: it has no pictures in folders of classes, such as {os.path.join(root, 'cat', '1.jpg')}"
        )
    if classes is not None:
        # Either alone is usual: a split may lack a class, and a subset leaves folders out.
        if (absent := [name for name in names if name not in present]) and (
            unused := sorted(present.difference(names))
        ):
            message = f"{root}: the classes {absent[:5]} have no folder, while the folders {unused[:5]} are left out"
            warnings.warn(message, DataWarning, stacklevel=3)
        return names, files, names
    files_of = dict(zip(names, files, strict=True))
    doubts = list(_doubts(files_of))
    if training := _training_classes(root):
        known = set(training)
        if strangers := [name for name in names if files_of[name] and name not in known]:
            doubts.append(
                f"the classes {strangers[:5]} are not in the training split beside it, so the two may number their "
                "classes differently; pass the same classes= for both"
            )
        else:
            names = training
    for doubt in [*doubts, *_doubt_of_order(names)]:
        warnings.warn(f"{root}: {doubt}", DataWarning, stacklevel=3)
    return names, [files_of.get(name, []) for name in names], found


def _folders(root: str) -> list[str]:
    return sorted(entry.name for entry in os.scandir(root) if entry.is_dir() and not _is_litter(entry.name))


def _training_classes(root: str) -> list[str]:
    """Those of the training split, if `root` is a validation or test split beside one."""
    twin = _native.training_twin(root)
    if twin is None or not os.path.isdir(twin):
        return []
    with naming(twin):
        return _folders(twin)


def _doubts(files_of: dict[str, list[str]]) -> Iterator[str]:
    """Why these folders may not be the classes that they were taken for."""
    names, filled = list(files_of), [name for name, own in files_of.items() if own]
    if empty := [name for name, own in files_of.items() if not own]:
        yield f"the classes {empty[:5]} have no pictures"
    if len(names) > 1 and _SPLITS.issuperset(map(str.lower, names)):
        yield f"its folders {names} are taken as classes; if they are splits, name one of them"
    for name in filled:
        if name.lower() in _IMAGE_FOLDERS or (len(filled) == 1 and name.lower() in _LONE_IMAGE_FOLDERS):
            yield (
                f"its folder {name!r} is taken as one class; if that holds images of several, sort them into a folder "
                "for each, and if it is a class, name it in classes="
            )


def _doubt_of_order(names: list[str]) -> Iterator[str]:
    if all(name.isdecimal() for name in names):
        in_order = sorted(names, key=int)
        if misplaced := next((name for name, other in zip(names, in_order, strict=True) if name != other), None):
            yield (
                f"its folders are sorted as text, as in torchvision, so {misplaced!r} has the label "
                f"{names.index(misplaced)}; pass classes= with the names in the order that you mean"
            )


def _in_order(classes: Iterable[str]) -> list[str]:
    if not checks.can_list_classes(classes):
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
