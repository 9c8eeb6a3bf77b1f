"""Packing images with their class maps."""

import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker.datasets import Features
from stoker.errors import DataError
from stoker.pack._images import shrunk
from stoker.pack._originals import Originals, unreadable
from stoker.pack._shards import IndexColumns, Packer, Row, file_cell, file_feature, file_ranges
from stoker.sources import SegmentedImages


def _shrunk_map(content: bytes, image: bytes, size: tuple[int, int], new_size: tuple[int, int]) -> bytes:
    """A grey PNG of the labels nearest to the pixels of the smaller image. Each size is an upright width and height."""
    from PIL import Image

    labels = _native.decode_class_map(content)
    # A map may lie on the pixels of its image as they are stored, as boxes may.
    to_upright = np.array([*_native.upright_matrix(image, labels.shape[::-1]), [0, 0, 1]])
    if not np.array_equal(np.abs(to_upright[:2, :2]) @ labels.shape[::-1], size):
        height, width = labels.shape
        raise DataError(f"the class map is {width} x {height}, but its image is {size[0]} x {size[1]}")
    x, y = ((np.arange(new) + 0.5) * old / new for old, new in zip(size, new_size, strict=True))
    columns, rows = (np.asarray(a * x + b * y[:, None] + c, np.intp) for a, b, c in np.linalg.inv(to_upright)[:2])
    Image.fromarray(labels[rows, columns]).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class SegmentationShard(NamedTuple):
    paths: list[str]
    map_paths: list[str]
    max_side: int | None

    def features(self) -> Features:
        return Features(image=file_feature(_type="Image"), class_map=file_feature(_type="Image"))

    def rows(self, originals: Originals) -> Iterator[Row]:
        files = zip(originals.images(self.paths), originals.images(self.map_paths, are_maps=True), strict=True)
        for path, map_path, (image, labels) in zip(self.paths, self.map_paths, files, strict=True):
            if image is None or labels is None:
                # A second run looks again at the rows that have no image.
                yield {"image": None, "class_map": None}
                continue
            if self.max_side is not None:
                culprit = path
                try:
                    (height, width), _ = _native.upright(original := bytes(image), (0, 0), [])
                    if max(height, width) > self.max_side:
                        smaller, new_size = shrunk(original, height, width, self.max_side)
                        culprit = map_path
                        image, labels = smaller, _shrunk_map(bytes(labels), original, (width, height), new_size)
                except DataError as error:
                    originals.problems.append(unreadable(culprit, error))
            yield {"image": file_cell(image, path), "class_map": file_cell(labels, map_path)}

    def index_columns(self, shard: str) -> IndexColumns:
        return {"map_ranges": np.array(file_ranges(shard, "class_map", len(self.paths)), np.uint64)}


class SegmentationPacker(Packer):
    def __init__(self, images: SegmentedImages, max_side: int | None) -> None:
        self._images, self._max_side, self.paths = images, max_side, images.files
        self.second_paths = images.map_files

    def identity(self) -> object:
        return self._images._scanned.segmentation_fingerprint(), self._images.classes, self._max_side

    def shard(self, start: int, stop: int) -> SegmentationShard:
        return SegmentationShard(self.paths[start:stop], self._images.map_files[start:stop], self._max_side)

    def index_keywords(self, columns: IndexColumns, ranges: NDArray[np.uint64]) -> dict[str, Any]:
        """A map lies in the shard of its image."""
        return {"map_ranges": np.hstack([ranges[:, :1], columns["map_ranges"]])}
