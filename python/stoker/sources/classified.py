"""Images that each have one class."""

from collections.abc import Iterator
from typing import SupportsIndex, TypedDict

import numpy as np
from numpy.typing import NDArray

from stoker._support import checks
from stoker.sources.base import ImageSource


class ClassifiedImage(TypedDict):
    filename: str
    #: The place of its class in `classes`.
    label: int


class ClassifiedImages(ImageSource):
    """A folder that has a folder for each class, or a pack of one, as `stoker.scan` returns it."""

    kind = "classification"

    @property
    def labels(self) -> NDArray[np.int64]:
        """The label of each image, in an array that cannot be written to."""
        return self._scanned.column("labels")

    def __getitem__(self, index: SupportsIndex) -> ClassifiedImage:
        index = checks.index(index, len(self))
        return {"filename": self._scanned.path(index), "label": int(self.labels[index])}

    def __iter__(self) -> Iterator[ClassifiedImage]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return (
            f"ClassifiedImages(format={self.format!r}, images={len(self)}, classes={len(self.classes)}, "
            f"problems={self._scanned.problem_count()})"
        )
