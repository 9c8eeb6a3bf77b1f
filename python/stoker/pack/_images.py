"""Packing images: shrinking their files, and the packer of those that have a class, tags or values."""

import io
import struct
import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker.datasets import ClassLabel, Features, List, Value
from stoker.errors import DataError
from stoker.pack._originals import Originals, unreadable
from stoker.pack._shards import IndexColumns, Packer, Row, file_cell, file_feature
from stoker.sources import ClassifiedImages, read_image
from stoker.sources.labels import labels_of

_JPEG_QUALITY = 95


def label_feature(classes: list[str]) -> ClassLabel | Value:
    """`ClassLabel` takes only names that differ and are text, which those of folders need not be."""
    are_names = 0 < len(set(classes)) == len(classes) and not any(
        "\udc80" <= letter <= "\udcff" for letter in "".join(classes)
    )
    return ClassLabel(names=classes) if are_names else Value("int64")


def shrunk(content: bytes, height: int, width: int, max_side: int) -> tuple[bytes, tuple[int, int]]:
    """The image upright and smaller, and its new width and height. A JPEG stays one, and all else becomes a PNG."""
    from PIL import Image

    new_width, new_height = (max(1, round(side * max_side / max(height, width))) for side in (width, height))
    if _native.is_deep(content):
        return _deep_png(read_image(content, dtype=np.uint16), new_width, new_height), (new_width, new_height)
    # A reduced decode may have a last row and column that are only partly image.
    pixels = read_image(content, at_least=(2 * new_height, 2 * new_width))
    divisor = next(each for each in (1, 2, 4, 8) if pixels.shape[:2] == (-(-height // each), -(-width // each)))
    part = (0, 0, width / divisor, height / divisor)
    image = Image.fromarray(pixels).resize((new_width, new_height), Image.Resampling.BICUBIC, part)
    image.save(file := io.BytesIO(), "JPEG" if content[:2] == b"\xff\xd8" else "PNG", quality=_JPEG_QUALITY)
    return file.getvalue(), (new_width, new_height)


def _deep_png(pixels: NDArray[np.uint8 | np.uint16], width: int, height: int) -> bytes:
    """The image at that size, with 16 bits. Pillow has no such mode for colour, so it resizes planes of floats."""
    from PIL import Image

    is_grey = (pixels == pixels[..., :1]).all()
    planes = (Image.fromarray(pixels[..., channel].astype(np.float32)) for channel in range(1 if is_grey else 3))
    resized = np.dstack([np.asarray(plane.resize((width, height), Image.Resampling.BICUBIC)) for plane in planes])
    rows = resized.round().clip(0, 65535).astype(">u2").reshape(height, -1).view(np.uint8)
    # The filter "Up", whose number is 2, stores each row as its difference from the one above.
    filtered = np.insert(np.diff(rows, axis=0, prepend=np.uint8(0)), 0, 2, axis=1)
    header = struct.pack(">2I5B", width, height, 16, 0 if is_grey else 2, 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(filtered.tobytes()), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


class ClassificationShard(NamedTuple):
    paths: list[str]
    labels: list[int] | list[float] | list[list[int]] | list[list[float]]
    label_feature: ClassLabel | Value | List
    max_side: int | None

    def features(self) -> Features:
        return Features(image=file_feature(_type="Image"), label=self.label_feature)

    def rows(self, originals: Originals) -> Iterator[Row]:
        for path, label, content in zip(self.paths, self.labels, originals.images(self.paths), strict=True):
            if content is not None and self.max_side is not None:
                try:
                    (height, width), _ = _native.upright(original := bytes(content), (0, 0), [])
                    if max(height, width) > self.max_side:
                        content, _ = shrunk(original, height, width, self.max_side)
                except DataError as error:
                    originals.problems.append(unreadable(path, error))
            yield {"image": None if content is None else file_cell(content, path), "label": label}

    def index_columns(self, shard: str) -> IndexColumns:
        return {}


class ClassificationPacker(Packer):
    def __init__(self, images: ClassifiedImages, max_side: int | None) -> None:
        self._images, self._max_side, self.paths = images, max_side, images.files

    def identity(self) -> object:
        return self._images._scanned.column("fingerprint").tolist(), self._images.classes, self._max_side

    def shard(self, start: int, stop: int) -> ClassificationShard:
        images, paths = self._images, self.paths[start:stop]
        labels = labels_of(images._columns, np.arange(start, stop))
        feature = Value("float32") if images.label_type == "values" else label_feature(images.classes)
        cells = [np.flatnonzero(row).tolist() for row in labels] if images.label_type == "tags" else labels.tolist()
        return ClassificationShard(paths, cells, List(feature) if labels.ndim > 1 else feature, self._max_side)
