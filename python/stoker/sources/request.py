"""The arguments of a scan, checked."""

import dataclasses
import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, get_args

from stoker._support import checks
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.sources import kept
from stoker.sources.storage.files import check_address, is_remote
from stoker.sources.storage.options import StorageOptions

Kind = Literal["detection", "classification", "segmentation", "speech"]
Target = Literal["polygons", "masks", "keypoints", "corners"]
TARGETS: tuple[Target, ...] = ("polygons", "masks", "keypoints", "corners")
BoxFormat = Literal["xywh", "xyxy", "cxcywh"]
#: For each role, its column, several columns, or None for none.
ColumnRoles = Mapping[str, str | Sequence[str] | None]
ROLES = (
    *("image", "label", "tags", "mask", "objects", "bbox", "width", "height"),
    *("audio", "text", "duration", "offset", "end", "split"),
)


@dataclasses.dataclass(frozen=True)
class Request:
    """Pickles hold these fields by their names."""

    #: A path, a pattern or an address; a tuple of those; or a table in memory.
    where: object
    kind: Kind | None = None
    format: str | None = None
    classes: list[str] | None = None
    root: str | None = None
    split: str | None = None
    targets: tuple[Target, ...] = ()
    kpt_shape: list[int] | None = None
    flip_idx: list[int] | None = None
    columns: dict[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    keep: tuple[str, ...] = ()
    box_format: BoxFormat | None = None
    storage_options: StorageOptions = dataclasses.field(default_factory=StorageOptions)

    @property
    def names(self) -> tuple[str, ...]:
        """The paths, patterns or addresses. A table in memory has none."""
        return (self.where,) if isinstance(self.where, str) else self.where if isinstance(self.where, tuple) else ()

    @property
    def place(self) -> str:
        """What messages call the data."""
        return "the table" if not self.names else self.names[0] + " and others" * (len(self.names) > 1)

    @property
    def needs_table(self) -> bool:
        return bool(self.columns or self.keep or self.box_format)

    def absolute(self) -> "Request":
        """The same from any working directory."""
        names = tuple(map(_absolute, self.names))
        where = names[0] if isinstance(self.where, str) else names or self.where
        return dataclasses.replace(self, where=where, root=self.root and _absolute(self.root))


def checked_request(
    where: object,
    *,
    kind: Kind | None = None,
    format: str | None = None,
    classes: Iterable[str] | None = None,
    root: checks.StrPath | None = None,
    split: str | None = None,
    targets: Iterable[str] | None = None,
    kpt_shape: Iterable[int] | None = None,
    flip_idx: Iterable[int] | None = None,
    columns: ColumnRoles | None = None,
    keep: Iterable[str] | None = None,
    box_format: BoxFormat | None = None,
    storage_options: Mapping[str, object] | None = None,
) -> Request:
    shape = None if kpt_shape is None else _counts(kpt_shape, "kpt_shape")
    if shape is not None and len(shape) != 2:
        raise ArgumentError(f"kpt_shape must be the count of keypoints and of the numbers of each, not {shape}")
    if kind is not None and _text(kind, "kind") not in get_args(Kind):
        raise ArgumentError(f"kind must be detection, classification, segmentation or speech, not {kind!r}")
    if box_format not in (None, *get_args(BoxFormat)):
        raise ArgumentError(f"box_format must be xywh, xyxy or cxcywh, not {box_format!r}")
    return Request(
        where=_where(where),
        kind=kind,
        format=None if format is None else _text(format, "format"),
        classes=None if classes is None else class_names(classes),
        root=None if root is None else _name(root, "root"),
        split=None if split is None else _text(split, "split"),
        targets=target_names(targets),
        kpt_shape=shape,
        flip_idx=None if flip_idx is None else _counts(flip_idx, "flip_idx"),
        columns=_roles(columns),
        keep=kept.checked_names(keep),
        box_format=box_format,
        storage_options=StorageOptions(storage_options),
    )


def is_table(value: object) -> bool:
    """Whether it is a table in memory, or a dict of splits. No library need be imported to tell."""
    is_records = isinstance(value, list) and bool(value) and all(isinstance(row, Mapping) for row in value)
    marks = ("__arrow_c_stream__", "to_arrow", "iloc", "column_names")
    return is_records or isinstance(value, Mapping) or any(hasattr(type(value), mark) for mark in marks)


def is_location(value: object) -> bool:
    names = value if isinstance(value, list | tuple) and value else [value]
    return all(isinstance(name, str | os.PathLike) for name in names)


def _where(where: object) -> object:
    if is_location(where):
        return tuple(_name(one, "where") for one in where) if isinstance(where, list | tuple) else _name(where, "where")
    if not is_table(where):
        raise ArgumentTypeError(
            f"where must be text or a path, a list of those, or a table, not {type(where).__name__}"
        )
    return where


def _name(value: object, argument: str) -> str:
    check_address(name := checks.path(value, argument))
    return name.removeprefix("file://")


def _absolute(name: str) -> str:
    return name if is_remote(name) else os.path.abspath(name)


def _roles(columns: ColumnRoles | None) -> dict[str, tuple[str, ...]]:
    if not isinstance(columns, Mapping | None):
        raise ArgumentTypeError(
            f'columns must be a dict, such as {{"image": "path", "label": "breed"}}, not {columns!r}'
        )
    roles = {}
    for role, names in (columns or {}).items():
        if role not in ROLES:
            raise ArgumentError(f"the keys of columns are roles, and {role!r} is none of {', '.join(ROLES)}")
        listed = (
            names if isinstance(names, Iterable) and not isinstance(names, str) else [] if names is None else [names]
        )
        roles[role] = tuple(_text(name, f"columns[{role!r}]") for name in listed)
        if len(roles[role]) > 1 and role not in ("label", "tags", "bbox"):
            raise ArgumentError(f"columns[{role!r}] must name one column, not {names!r}")
    return roles


def _text(value: object, name: str) -> str:
    if not isinstance(value, str):
        raise ArgumentTypeError(f"{name} must be text, not {value!r}")
    return value


def _counts(values: Iterable[int], name: str) -> list[int]:
    try:
        counts = [operator.index(value) for value in values]
    except TypeError:
        raise ArgumentTypeError(f"{name} must be a list of whole numbers, not {values!r}") from None
    if not all(0 <= count < 2**32 for count in counts):
        raise ArgumentError(f"{name} must hold numbers from 0, not {counts}")
    return counts


def target_names(targets: Iterable[str] | None) -> tuple[Target, ...]:
    """Checks a `targets` argument, which may be one name, and gives its names in the order of `TARGETS`."""
    if targets is not None and not isinstance(targets, Iterable):
        raise ArgumentTypeError(f"targets must be a list of names, not {targets!r}")
    names = [targets] if isinstance(targets, str) else [] if targets is None else list(targets)
    for name in names:
        if _text(name, "each of targets") not in TARGETS:
            raise ArgumentError(f"each of targets must be polygons, masks, keypoints or corners, not {name!r}")
    return tuple(name for name in TARGETS if name in names)


def class_names(classes: Iterable[str]) -> list[str]:
    if not checks.can_list_classes(classes):
        raise ArgumentTypeError(f"classes must be a list of names, not {type(classes).__name__}")
    names = [_text(name, "each of classes") for name in classes]
    if not names:
        raise ArgumentError("classes is empty; leave it out to take the data set's own")
    return names
