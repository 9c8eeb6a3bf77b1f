"""The labels of images in their columns: one class, several classes (tags), or values to regress."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker.errors import ArgumentError
from stoker.sources.columns import Column, Columns, Indices, spans

LabelType = Literal["class", "tags", "values"]
#: What `labels` holds for a sample that has no single class.
NO_CLASS = -1


def label_type(columns: Columns) -> LabelType | None:
    if "tags" in columns or "values" in columns:
        return "tags" if "tags" in columns else "values"
    return "class" if len(columns["classes"].values) > 1 else None


def labels_of(columns: Columns, rows: Indices) -> NDArray[np.int64] | NDArray[np.float32]:
    """As a batch has them. Tags are a row for each sample, with 1 for each of its classes."""
    if "values" in columns:
        return columns.numbers("values", np.float32)[rows]
    if "tags" not in columns:
        return columns.numbers("labels", np.int64)[rows]
    counts, tags = spans(columns.numbers("tags", np.int64), rows)
    present = np.zeros((len(rows), len(columns["classes"].values) - 1), np.float32)
    present[np.repeat(np.arange(len(rows)), counts), columns.numbers("tag_labels", np.int64)[tags]] = 1
    return present


def occurring(columns: Columns) -> list[str]:
    """The classes that some sample has."""
    classes, used = columns.texts("classes"), columns.numbers("tag_labels" if "tags" in columns else "labels", np.int64)
    return [classes[label] for label in np.unique(used[used != NO_CLASS]).tolist()]


def renumbered(columns: Columns, classes: Sequence[str]) -> Columns:
    """The columns that change when the labels become places in `classes`, which has all of the old ones that occur."""
    label_of = {name: label for label, name in enumerate(classes)}
    # The last entry is the one that `NO_CLASS` finds.
    new = np.array([*(label_of.get(name, NO_CLASS) for name in columns.texts("classes")), NO_CLASS], np.int64)
    name = "tag_labels" if "tags" in columns else "labels"
    changed = Columns({name: Column(new[columns.numbers(name, np.int64)], columns[name].per)})
    changed.put_texts("classes", classes, "class")
    return changed


def has_classes(scanned: _native.Scanned) -> bool:
    """The labels of clips with transcripts are only the places of those."""
    if scanned.kind() == "speech":
        return scanned.source_format() == "dali" or bool(scanned.classes())
    return scanned.kind() != "segmentation" and not scanned.has_column("values") and bool(scanned.classes())


def strata(scanned: _native.Scanned, purpose: str) -> Indices:
    """A group for each sample: its class, or the rarest of its several. Samples with none are a group too."""
    if not has_classes(scanned):
        raise ArgumentError(f"{purpose} needs samples that have classes, and these have none")
    columns = Columns.of(scanned.columns())
    group = next((name for name in ("tags", "instances") if name in columns), None)
    if group is None:
        return np.unique(columns.numbers("labels", np.int64), return_inverse=True)[1]
    labels = columns.numbers("tag_labels" if group == "tags" else "labels", np.int64)
    counts, classes = np.diff(columns.numbers(group, np.int64)), len(columns["classes"].values)
    samples = np.repeat(np.arange(len(counts)), counts)
    frequencies = np.bincount(np.unique(samples * classes + labels) % classes, minlength=classes)
    rarest = np.full(len(counts), classes)
    np.minimum.at(rarest, samples, np.argsort(np.argsort(frequencies, kind="stable"))[labels])
    return np.unique(rarest, return_inverse=True)[1]
