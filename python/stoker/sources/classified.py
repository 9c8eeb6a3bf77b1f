"""Images that each have one class, several classes, or values to regress."""

from collections.abc import Iterator
from functools import cached_property
from typing import SupportsIndex, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from stoker._support import checks
from stoker.sources.base import ImageSource
from stoker.sources.labels import LabelType, label_type, labels_of


class ClassifiedImage(TypedDict):
    filename: str
    #: The place of its class in `classes`, or else its row of `labels`.
    label: int | float | NDArray[np.float32]


class ClassifiedImages(ImageSource):
    """The images and labels of class folders, a table or an archive, as `stoker.scan` returns them.

    `data[i]` is a dict of `filename` and `label`.
    """

    kind = "classification"

    @property
    def label_type(self) -> LabelType | None:
        """What an image has: one "class", several as "tags", or "values" to regress. It is None without labels."""
        return label_type(self._columns)

    @cached_property
    def labels(self) -> NDArray[np.int64] | NDArray[np.float32]:
        """The label of each image as a batch has it, in an array that cannot be written to."""
        if self.label_type != "tags":
            return self._scanned.column("values" if self.label_type == "values" else "labels")
        present = labels_of(self._columns, np.arange(len(self)))
        present.flags.writeable = False
        return present

    def __getitem__(self, index: SupportsIndex) -> ClassifiedImage:
        index = checks.index(index, len(self))
        label = labels_of(self._columns, np.array([index]))[0]
        sample = {"filename": self._scanned.path(index), "label": label if label.ndim else label.item()}
        return cast(ClassifiedImage, self._kept_of(index) | sample)

    def __iter__(self) -> Iterator[ClassifiedImage]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return (
            f"ClassifiedImages(format={self.format!r}, images={len(self)}, classes={len(self.classes)}, "
            f"problems={self._scanned.problem_count()})"
        )
