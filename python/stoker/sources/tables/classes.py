"""The labels of a table's images: a class, several classes, or values to regress."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stoker.errors import DataError
from stoker.sources.columns import Column
from stoker.sources.labels import NO_CLASS
from stoker.sources.tables.cells import class_names_in, numbered, reals, typed
from stoker.sources.tables.draft import Draft
from stoker.sources.tables.rows import flags, is_list, is_text, whole

#: Also with other digits, signs and separators, and as several whole numbers. 1.2.3 is the name of a class.
_LIKE_A_NUMBER = r"(?![\d.]*\.\d+\.[\d.]*$)[-+\u2212(]?[\d.,\uff0e'\s]*\d\.?[-)%]?"


def put_labels(draft: Draft) -> None:
    rows, (names, are_tags) = draft.rows, draft.roles.labels()
    draft.columns["labels"] = Column(np.full(len(rows), NO_CLASS, np.int64))
    draft.columns.put_texts("classes", (), "class")
    if not names:
        draft.roles.require("label", "labels")
    elif len(names) > 1:
        if (wanted := draft.request.classes) and set(wanted) <= set(names):
            names = wanted
        _put_matrix(
            draft, ", ".join(names), np.stack([reals(rows, name, typed(rows, name)) for name in names], axis=1), names
        )
    elif is_list((column := label_column(draft, names[0], are_tags)).type):
        _put_lists(draft, names[0], column)
    elif pa.types.is_floating(column.type) and not _are_classes(draft, column):
        _put_matrix(draft, names[0], reals(rows, names[0], column), [])
    else:
        if pa.types.is_floating(column.type) and draft.request.classes is None and column.drop_null():
            rows.notes.append(
                f"{names[0]!r} is read as classes, since pandas makes floats of whole numbers when one is missing; to "
                "regress it, remove the rows that have none"
            )
        put_class(draft, names[0], column)


def label_column(draft: Draft, name: str, are_tags: bool = False) -> pa.Array:
    rows, wanted = draft.rows, draft.request.classes
    column = typed(rows, name)
    # A class that the user calls "007" is a name.
    if (
        rows.is_untyped(name)
        and wanted
        and flags(pc.is_in(rows.column(name), pa.array(wanted, pa.large_string()))).any()
    ):
        column = rows.column(name)
    if not are_tags or is_list(column.type):
        return column
    cells = [cell or "" for cell in rows.column(name).cast(pa.large_string()).to_pylist()]
    separator = next((re.escape(mark) for mark in "|;," if any(mark in cell for cell in cells)), r"\s")
    tags = [[tag.strip() for tag in re.split(separator, cell) if tag.strip()] for cell in cells]
    are_numbers = all(tag.isascii() and tag.isdigit() and len(tag) < 19 for own in tags for tag in own)
    return pa.array([list(map(int, own)) for own in tags] if are_numbers else tags)


def _are_classes(draft: Draft, column: pa.Array) -> bool:
    """pandas turns a column of whole numbers into floats once one is missing."""
    values = column.to_numpy(zero_copy_only=False)
    present = values[~np.isnan(values)]
    return draft.request.classes is not None or (
        len(present) < len(values) and bool((present == np.round(present)).all())
    )


def put_class(draft: Draft, name: str, column: pa.Array) -> None:
    numbering = numbered(column, class_names_in(draft.rows.feature(name)), draft.request.classes, draft.place(name))
    if numbering.is_null.all():
        # Test splits are published so.
        draft.rows.notes.append(f"no row has a label in the column {name!r}")
        numbering = numbering._replace(classes=[], is_sorted=False)
    else:
        draft.rows.reject(numbering.is_null, f"it has no {name!r}")
        draft.is_skipped |= (numbering.labels == NO_CLASS) & ~numbering.is_null
    draft.columns["labels"] = Column(numbering.labels)
    draft.put_classes(numbering, "samples")
    if is_text(column.type) and numbering.is_sorted:
        _check_names(draft, name, numbering.classes, np.bincount(numbering.labels[~numbering.is_null]))
    elif numbering.is_sorted and numbering.classes[:2] == ["-1", "0"]:
        draft.rows.notes.append(
            f"-1 in {name!r} is a class, so each label is one more than its number; if it marks a row without a label, "
            "or to keep it so, list the classes in classes="
        )


def _check_names(draft: Draft, name: str, classes: list[str], counts: NDArray[np.intp]) -> None:
    """Notes names that were most likely meant as something else."""
    is_number, is_fraction, is_alike = (
        np.array([bool(re.fullmatch(pattern, own)) for own in classes])
        for pattern in (r"[-+]?[0-9]+\.?[0-9]*", r"[-+]?[0-9]*\.[0-9]+", _LIKE_A_NUMBER)
    )
    words = {word for own in classes for word in re.split(r"[|;, ]+", own)}
    # A few whole numbers may well be names among others, and fractions hardly.
    are_numbers = counts[is_alike].sum() > (1 if is_fraction.any() else 2) * counts[~is_alike].sum()
    if are_numbers and draft.rows.is_untyped(name) and not is_number.all():
        stray = classes[int(np.argmin(is_number))]
        place = draft.rows.problem(pc.index(draft.rows.column(name), stray).as_py(), "")
        raise DataError(
            f"{place.file}{f':{place.line}' if place.line else ''}: the column {name!r} holds numbers, but also "
            f"{stray!r}; write each as in -1234.5, list the names in classes=, or, if a cell lists several classes, "
            f'pass columns={{"tags": {name!r}}}'
        )
    if are_numbers and is_fraction.any():
        draft.rows.notes.append(
            f"{name!r} holds numbers as text, so each is a class; to regress them, make them floats"
        )
    spellings: dict[str, str] = {}
    for own in classes:
        # Single letters differ by their case.
        if (other := spellings.setdefault(own.strip().casefold(), own)) != own and len(own) > 1:
            draft.rows.notes.append(f"{other!r} and {own!r} in {name!r} are two classes; if they are one, mend that")
            break
    if any("|" in own for own in classes) or len(words) < len(classes):
        draft.rows.notes.append(
            f'each cell of {name!r} is read as one class; if it lists several, pass columns={{"tags": {name!r}}}'
        )


def _put_lists(draft: Draft, name: str, column: pa.Array) -> None:
    rows, items = draft.rows, whole(column.flatten())
    stated, is_null = class_names_in(rows.feature(name)), flags(column.is_null())
    counts = pc.list_value_length(column).fill_null(0).to_numpy().astype(np.int64)
    rows.reject(is_null, f"it has no {name!r}")
    width = int(np.bincount(counts[~is_null], minlength=1).argmax())
    is_flags = pa.types.is_boolean(items.type) or (
        pa.types.is_integer(items.type)
        and stated is None
        and width > 1
        and (counts[~is_null] == width).all()
        and set(items.unique().to_pylist()) <= {0, 1}
    )
    if pa.types.is_floating(items.type) or is_flags:
        rows.reject(counts != width, f"its {name!r} does not have {width} numbers, as most rows do")
        matrix = np.zeros((len(rows), width))
        matrix[counts == width] = reals(rows, name, items)[np.repeat(counts == width, counts)].reshape(-1, width)
        _put_matrix(draft, name, matrix, list(map(str, range(width))))
        return
    numbering = numbered(items, stated, draft.request.classes, draft.place(name))
    owners = np.repeat(np.arange(len(rows)), counts)
    rows.reject(np.bincount(owners, numbering.is_null, len(rows)) > 0, f"one of its {name!r} is missing")
    _put_tags(draft, owners[numbering.labels >= 0], numbering.labels[numbering.labels >= 0])
    draft.put_classes(numbering, "tags")


def _put_tags(draft: Draft, owners: NDArray[np.intp], labels: NDArray[np.intp]) -> None:
    draft.columns.put_offsets("tags", np.bincount(owners, minlength=len(draft.rows)))
    draft.columns["tag_labels"] = Column(labels.astype(np.int64), "tags")


def _put_matrix(draft: Draft, name: str, values: NDArray[np.float64], classes: list[str]) -> None:
    """One number for each sample, or a row of them. Rows of 0 and 1 alone say which classes a sample has."""
    is_whole = (np.abs(values) <= np.finfo(np.float32).max).reshape(len(values), -1).all(axis=1)
    draft.rows.reject(np.asarray(~is_whole), f"its {name!r} is missing, or not finite")
    values = np.where(is_whole.reshape(-1, *[1] * (values.ndim - 1)), values, 0)
    if (wanted := draft.request.classes) is not None and len(wanted) != len(classes):
        raise DataError(f"{draft.place(name)} holds {len(classes)} numbers in each row, and classes= has {len(wanted)}")
    draft.columns.put_texts("classes", wanted or classes, "class")
    if values.ndim == 2 and np.isin(values, (0, 1)).all():
        _put_tags(draft, *np.nonzero(values))
    else:
        draft.columns["values"] = Column(values.astype(np.float32))
