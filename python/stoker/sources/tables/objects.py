"""The boxes of a table's images: a column of `objects`, columns of lists, or a row for each box."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stoker.errors import DataError
from stoker.sources.columns import Column, Indices
from stoker.sources.request import BoxFormat
from stoker.sources.tables.cells import class_names_in, numbered, reals, typed
from stoker.sources.tables.classes import label_column
from stoker.sources.tables.draft import Draft
from stoker.sources.tables.roles import CORNERS, USUAL, folded
from stoker.sources.tables.rows import fields_of, flags, is_list, whole

Reals = NDArray[np.float64]
_CATEGORIES = ("category", "categories", "categoryid", *USUAL["label"], "name")
_OTHER_CATEGORIES = ("categories", "categoryid", "name")
_CENTRE = re.compile(r"cent(er|re)|^(cx|xc)$")
#: Where no column gives the sizes of the images, so many are opened to tell the format of the boxes.
_IMAGES_MEASURED = 16


class _Found(NamedTuple):
    """Each of these has a row for each box."""

    owners: Indices
    numbers: Reals
    categories: pa.Array | None
    stated_classes: list[str] | None = None
    areas: Reals | None = None
    crowd: Reals | None = None
    #: The format, if the names of the columns tell it.
    format: BoxFormat | None = None


def put_objects(draft: Draft, size_of: Callable[[int], tuple[int, int] | None]) -> None:
    """`size_of` gives the width and height of a row's image, if that can be read."""
    rows, roles = draft.rows, draft.roles
    if names := roles.box_columns():
        found = _in_columns(draft, names)
    elif name := roles.one("objects"):
        found = _in_objects(draft, name)
    else:
        roles.require("objects", "boxes")
        found = _Found(np.empty(0, np.int64), np.empty((0, 4)), pa.array([], pa.large_string()))
    is_whole = (np.abs(found.numbers) < 1e30).all(axis=1)
    boxes = _corners(draft, found, is_whole & ~draft.is_skipped[found.owners], size_of)
    categories = pa.repeat("object", len(boxes)) if found.categories is None else found.categories
    numbering = numbered(
        categories, found.stated_classes, draft.request.classes, f"{draft.request.place}: the column of classes"
    )
    is_upright = (boxes[:, 2:] >= boxes[:, :2]).all(axis=1)
    causes = {
        "has no four finite numbers": ~is_whole,
        "ends before it starts": is_whole & ~is_upright,
        "has no class": numbering.is_null,
    }
    for cause, marks in causes.items():
        owners = found.owners[marks & ~draft.is_skipped[found.owners]].tolist()
        owners = [owner for owner in owners if owner not in rows.faults]
        rows.problems += [rows.problem(owner, f"a box {cause}, and is left out") for owner in owners]
    # Rows that name the same image are one sample.
    owners = _first_rows(draft)[found.owners] if names and not _has_lists(draft, names) else found.owners
    used = np.flatnonzero(is_whole & is_upright & (numbering.labels >= 0) & ~draft.is_skipped[owners])
    used = used[np.argsort(owners[used], kind="stable")]
    columns = draft.columns
    columns.put_offsets("instances", np.bincount(owners[used], minlength=len(rows)))
    columns["boxes"] = Column(boxes[used].astype(np.float32), "instances")
    columns["labels"] = Column(numbering.labels[used], "instances")
    crowd = np.zeros(len(used), bool) if found.crowd is None else found.crowd[used] > 0
    columns["crowd"] = Column(crowd.astype(np.uint8), "instances")
    if found.areas is not None:
        columns["areas"] = Column(found.areas[used].astype(np.float32), "instances")
    columns["drawn_sizes"] = Column(np.zeros((len(rows), 2), np.uint32))
    ids = next((typed(rows, own) for own in rows.names if folded(own) == "imageid" and own != roles.file), None)
    if ids is not None and pa.types.is_integer(ids.type) and not ids.null_count:
        columns["image_ids"] = Column(ids.to_numpy().astype(np.int64))
    draft.put_classes(numbering, "boxes")


def _has_lists(draft: Draft, names: list[str]) -> bool:
    """Whether each row holds a list of boxes, and not one box."""
    kind = typed(draft.rows, names[0]).type
    return len(names) == 1 and is_list(kind) and (is_list(kind.value_type) or pa.types.is_null(kind.value_type))


def _first_rows(draft: Draft) -> Indices:
    """For each row the first that names its image. The others are skipped. A row with a fault stands alone."""
    if draft.rows.holds_bytes(draft.roles.file):
        return np.arange(len(draft.rows))
    # The tables of two folders may use one name for two files, and one table two names for one file.
    files = np.unique(np.array(draft.columns.texts("names"), object), return_inverse=True)[1]
    is_alone = draft.is_skipped.copy()
    is_alone[list(draft.rows.faults)] = True
    keys = np.where(is_alone, -1 - np.arange(len(files)), files)
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    draft.is_skipped |= firsts[groups] != np.arange(len(files))
    return np.asarray(firsts[groups], np.int64)


def _in_columns(draft: Draft, names: list[str]) -> _Found:
    rows, label = draft.rows, _column_of_classes(draft, names)
    categories = None if label is None else label_column(draft, label)
    stated = None if label is None else class_names_in(rows.feature(label))
    if len(names) not in (1, 4):
        raise DataError(f"{draft.request.place}: boxes are one column or four, not {names}")
    if _has_lists(draft, names):
        lists = {"bbox": typed(rows, names[0])} | ({} if categories is None else {"category": categories})
        return _in_lists(draft, lists, {"category": {"names": stated}})
    names, format = _told_by_names(names)
    if len(names) == 1:
        numbers = _numbers(draft, names[0], typed(rows, names[0]))
    else:
        numbers = np.stack([reals(rows, name, typed(rows, name)) for name in names], axis=1)
    # An image without objects has a row without a box.
    owners = np.flatnonzero(~np.isnan(numbers).all(axis=1))
    return _Found(
        owners, numbers[owners], None if categories is None else categories.take(owners), stated, format=format
    )


def _column_of_classes(draft: Draft, box_columns: list[str]) -> str | None:
    roles = draft.roles
    if "label" in draft.request.columns:
        return roles.one("label")
    label = roles.one("label") or _named([name for name in draft.rows.names if name != roles.file], _OTHER_CATEGORIES)
    if label is None and (others := [name for name in roles.unexplained() if name not in box_columns]):
        draft.rows.notes.append(
            f'every box has the class "object"; if one of {others[:5]} holds classes, name it with '
            'columns={"label": ...}, and else pass {"label": None}'
        )
    return label


def _told_by_names(names: list[str]) -> tuple[list[str], BoxFormat | None]:
    """The columns in the order of their format, and that format if their names tell it."""
    by_folded = {folded(name): name for name in names}
    for corners in CORNERS:
        if set(corners) == set(by_folded):
            return [by_folded[corner] for corner in corners], "xyxy"
    return names, "cxcywh" if len(names) == 4 and _CENTRE.search(folded(names[0])) else None


def _in_objects(draft: Draft, name: str) -> _Found:
    column, feature = typed(draft.rows, name), draft.rows.feature(name)
    draft.rows.reject(flags(column.is_null()), f"it has no {name!r}")
    inner = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
    features = inner if isinstance(inner, dict) else {}
    if is_list(column.type) and not fields_of(column.type.value_type) and not len(column.flatten()):
        return _Found(np.empty(0, np.int64), np.empty((0, 4)), pa.array([], pa.large_string()))
    if is_list(column.type) and (fields := fields_of(column.type.value_type)):
        offsets = np.r_[0, np.cumsum(_counts(column))]
        lists = [pa.LargeListArray.from_arrays(offsets, values) for values in column.flatten().flatten()]
    else:
        fields = fields_of(column.type)
        lists = column.flatten() if fields else []
    if _named(fields, USUAL["bbox"]) is None:
        raise DataError(f"{draft.place(name)} holds {column.type}, and no objects with a 'bbox'")
    return _in_lists(draft, dict(zip(fields, lists, strict=True)), features)


def _named(names: list[str], usual: tuple[str, ...]) -> str | None:
    return next((name for wanted in usual for name in names if folded(name) == wanted), None)


def _counts(lists: pa.Array) -> Indices:
    return np.asarray(pc.list_value_length(lists).fill_null(0).to_numpy(), np.int64)


def _in_lists(draft: Draft, lists: dict[str, pa.Array], features: Mapping[str, object]) -> _Found:
    rows, usual = draft.rows, [USUAL["bbox"], _CATEGORIES, ("area",), ("iscrowd", "crowd")]
    bbox, category, area, crowd = (_named(list(lists), names) for names in usual)
    used = {name: lists[name] for name in (bbox, category, area, crowd) if name is not None}
    if odd := [name for name, column in used.items() if not is_list(column.type)]:
        raise DataError(f"{draft.place(odd[0])} holds {used[odd[0]].type}, and not a list for each image")
    counts = np.stack([_counts(column) for column in used.values()])
    agree = (counts == counts[0]).all(axis=0)
    rows.reject(~agree, f"its lists {', '.join(used)} differ in length")
    items = {name: whole(column.filter(agree).flatten()) for name, column in used.items()}
    areas, crowds = (None if name is None else reals(rows, name, items[name]) for name in (area, crowd))
    numbers, stated = _numbers(draft, bbox or "", items[bbox or ""]), class_names_in(features.get(category or ""))
    owners = np.repeat(np.flatnonzero(agree), counts[0][agree])
    return _Found(owners, numbers, items.get(category or ""), stated, areas, crowds)


def _numbers(draft: Draft, name: str, boxes: pa.Array) -> Reals:
    """A box that is not four numbers is infinite, and a null is NaN."""
    numbers = np.full((len(boxes), 4), np.nan)
    if pa.types.is_null(boxes.type):
        return numbers
    if not is_list(boxes.type):
        raise DataError(f"{draft.place(name)} holds {boxes.type}, and not four numbers for each box")
    counts = _counts(boxes)
    numbers[counts > 0] = np.inf
    numbers[counts == 4] = reals(draft.rows, name, boxes.filter(counts == 4).flatten()).reshape(-1, 4)
    return numbers


def _corners(
    draft: Draft, found: _Found, counts: NDArray[np.bool_], size_of: Callable[[int], tuple[int, int] | None]
) -> Reals:
    """The boxes as x1, y1, x2, y2 in pixels. Those that `counts` marks tell their format."""
    numbers = np.where(np.abs(found.numbers) < 1e30, found.numbers, 0)
    columns = [draft.roles.one(side) for side in ("width", "height")]
    sides = [
        reals(draft.rows, name, typed(draft.rows, name))
        for name in columns
        if name and name not in draft.roles.box_columns()
    ]
    sizes = np.stack(sides, axis=1)[found.owners] if len(sides) == 2 else np.full((len(numbers), 2), np.nan)
    format = draft.request.box_format or found.format
    if counts.any() and numbers[counts].max() <= 1.001 and (numbers[counts] % 1).any():
        if format is None or np.isnan(sizes[counts]).any():
            raise DataError(
                f"{draft.request.place}: its boxes are fractions of their images; pass box_format= as xywh, xyxy or "
                "cxcywh, and give the table columns of each image's width and height"
            )
        numbers = numbers * np.tile(np.nan_to_num(sizes), 2)
    elif format is None and counts.any():
        areas = None if found.areas is None else found.areas[counts]
        format = _told_format(draft, numbers[counts], found.owners[counts], sizes[counts], areas, size_of)
    starts, others = numbers[:, :2], numbers[:, 2:]
    if format == "cxcywh":
        return np.hstack([starts - others / 2, starts + others / 2])
    return numbers if format == "xyxy" else np.hstack([starts, starts + others])


def _told_format(
    draft: Draft,
    numbers: Reals,
    owners: Indices,
    sizes: Reals,
    areas: Reals | None,
    size_of: Callable[[int], tuple[int, int] | None],
) -> BoxFormat:
    """Data sets use COCO's widths and VOC's corners alike, and say so only in prose."""
    starts, others = numbers[:, :2], numbers[:, 2:]
    if (others <= starts).any(axis=1).mean() > 0.05:
        return "xywh"
    if areas is not None:
        as_widths, as_corners = (
            np.isclose(sides.prod(axis=1), areas, rtol=0.01).mean() for sides in (others, others - starts)
        )
        if abs(as_widths - as_corners) > 0.5:
            return "xywh" if as_widths > as_corners else "xyxy"
    if np.isnan(sizes).all():
        furthest = owners[np.argsort(-(starts + others).max(axis=1), kind="stable")]
        for row in list(dict.fromkeys(furthest[: 100 * _IMAGES_MEASURED].tolist()))[:_IMAGES_MEASURED]:
            sizes[owners == row] = size_of(row) or np.nan
    is_measured = ~np.isnan(sizes).any(axis=1)
    if is_measured.any():
        overshoot_as_widths, overshoot_as_corners = (
            (ends > 1.05 * sizes)[is_measured].any(axis=1).mean() for ends in (starts + others, others)
        )
        if overshoot_as_widths > 0.1 + overshoot_as_corners:
            return "xyxy"
    if starts.any():
        draft.rows.notes.append(
            "the boxes are read as x, y, width and height, though corners would fit too; pass "
            'box_format="xywh" or "xyxy"'
        )
    return "xywh"
