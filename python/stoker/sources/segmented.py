"""Images that each have a class map."""

from collections.abc import Iterator
from functools import cached_property
from typing import SupportsIndex, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker.errors import DataError
from stoker.sources.base import ImageSource


class SegmentedImage(TypedDict):
    filename: str
    map_filename: str


class SegmentedImages(ImageSource):
    """Pairs of an image and its class map, as `stoker.scan` returns them.

    `data[i]` is a dict of `filename` and `map_filename`. `classes` names the values of the maps, and is empty if the
    data set has no list of them.
    """

    kind = "segmentation"

    @cached_property
    def map_files(self) -> list[str]:
        """The path of each class map. A pack has the paths from the folder that was packed."""
        return list(map(self._scanned.map_path, range(len(self))))

    def read_map(self, index: SupportsIndex) -> NDArray[np.uint8 | np.uint16]:
        """Decodes one class map to its stored values (height x width): grey levels, or indices into a palette.

        Args:
            index: The number of the sample, counted from 0.
        """
        index = checks.index(index, len(self))
        content = self._scanned.read_map(index)
        try:
            return _native.decode_class_map(content)
        except DataError as error:
            raise type(error)(f"{self._scanned.map_path(index)}: {error}") from None

    def __getitem__(self, index: SupportsIndex) -> SegmentedImage:
        index = checks.index(index, len(self))
        names = {"filename": self._scanned.path(index), "map_filename": self._scanned.map_path(index)}
        return cast(SegmentedImage, self._kept_of(index) | names)

    def __iter__(self) -> Iterator[SegmentedImage]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return (
            f"SegmentedImages(format={self.format!r}, images={len(self)}, classes={len(self.classes)}, "
            f"problems={self._scanned.problem_count()})"
        )
