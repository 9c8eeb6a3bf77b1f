"""The example image, 643 x 960, and labels of every kind that match it.

Each function first cuts out `extract`: "square", (x1, y1, x2, y2), a BoundingBox, or a BoundingBoxesOnImage with one.
It then resizes to `size`: a number or (height, width), where an integer counts pixels and a float is a factor.
"""

import functools
import os
from typing import Any

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug.augmentables.bbs import BoundingBox, BoundingBoxesOnImage
from stoker.imgaug.augmentables.heatmaps import HeatmapsOnImage
from stoker.imgaug.augmentables.kps import Keypoint, KeypointsOnImage
from stoker.imgaug.augmentables.polys import Polygon, PolygonsOnImage
from stoker.imgaug.augmentables.segmaps import SegmentationMapsOnImage
from stoker.imgaug.basics.arrays import checked_number
from stoker.imgaug.basics.types import Array, Size
from stoker.imgaug.example import drawing
from stoker.imgaug.functions.resizing import imresize_single_image, target_size

FILES = {
    "QUOKKA_FP": "quokka.jpg",
    "QUOKKA_ANNOTATIONS_FP": "quokka_annotations.json",
    "QUOKKA_DEPTH_MAP_HALFRES_FP": "quokka_depth_map_halfres.png",
}
_CORNERS = [np.min(drawing.OUTLINE, axis=0).tolist(), np.max(drawing.OUTLINE, axis=0).tolist()]


def quokka(size: Size | None = None, extract: Any = None) -> Array:
    """A drawn animal on sand and grass, as RGB uint8."""
    return _View(size, extract).pixels(drawing.image())


def quokka_square(size: Size | None = None) -> Array:
    """The left 643 x 643 pixels, which hold the animal."""
    return quokka(size, "square")


def quokka_heatmap(size: Size | None = None, extract: Any = None) -> HeatmapsOnImage:
    """The image's depth, from 0 (near) to 1 (far)."""
    view = _View(size, extract)
    return HeatmapsOnImage(view.pixels(drawing.depth(), outside=1).clip(0, 1), view.shape)


def quokka_segmentation_map(size: Size | None = None, extract: Any = None) -> SegmentationMapsOnImage:
    """1 on the animal and 0 elsewhere."""
    view = _View(size, extract)
    ids = drawing.silhouette().astype(np.int32)[:, :, None]
    return SegmentationMapsOnImage(view.pixels(ids, interpolation="nearest"), view.shape)


def quokka_keypoints(size: Size | None = None, extract: Any = None) -> KeypointsOnImage:
    """The two ear tips, the two eyes, the nose and the two paws."""
    view = _View(size, extract)
    return KeypointsOnImage([Keypoint(x, y) for x, y in view.points(drawing.KEYPOINTS.values())], view.shape)


def quokka_bounding_boxes(size: Size | None = None, extract: Any = None) -> BoundingBoxesOnImage:
    """One box, around the animal."""
    view = _View(size, extract)
    (x1, y1), (x2, y2) = view.points(_CORNERS)
    return BoundingBoxesOnImage([BoundingBox(x1, y1, x2, y2)], view.shape)


def quokka_polygons(size: Size | None = None, extract: Any = None) -> PolygonsOnImage:
    """One polygon, the animal's outline."""
    view = _View(size, extract)
    return PolygonsOnImage([Polygon(view.points(drawing.OUTLINE))], view.shape)


class _View:
    """A window on the image, and the size at which it is seen."""

    def __init__(self, size: Size | None, extract: Any) -> None:
        self._left, self._top, right, bottom = _window(extract)
        self._height, self._width = bottom - self._top, right - self._left
        size = size.shape if isinstance(size, np.ndarray) and size.ndim > 1 else size
        if isinstance(size, tuple | list) and len(size) in (2, 3):
            size = [1.0 if side is None else side for side in size[:2]]
        self.shape = (*target_size((self._height, self._width), 1.0 if size is None else size), 3)

    def pixels(self, whole: Array, outside: float = 0, interpolation: str | None = None) -> Array:
        window = np.full((self._height, self._width, *whole.shape[2:]), outside, whole.dtype)
        seen = whole[max(self._top, 0) :, max(self._left, 0) :]
        room = window[max(-self._top, 0) :, max(-self._left, 0) :]
        room[: seen.shape[0], : seen.shape[1]] = seen[: room.shape[0], : room.shape[1]]
        return imresize_single_image(window, self.shape[:2], interpolation)

    def points(self, points: Any) -> list[tuple[float, float]]:
        across, down = self.shape[1] / self._width, self.shape[0] / self._height
        return [((x - self._left) * across, (y - self._top) * down) for x, y in points]


def _window(extract: Any) -> list[int]:
    if extract is None or (isinstance(extract, str) and extract == "square"):
        return [0, 0, drawing.WIDTH if extract is None else drawing.HEIGHT, drawing.HEIGHT]
    if isinstance(extract, BoundingBoxesOnImage) and len(extract) == 1:
        extract = extract.on((drawing.HEIGHT, drawing.WIDTH))[0]
    if isinstance(extract, BoundingBox):
        extract = extract.x1, extract.y1, extract.x2, extract.y2
    if not isinstance(extract, tuple | list) or len(extract) != 4:
        raise ArgumentError(f'extract must be "square", (x1, y1, x2, y2) or one bounding box, not {extract!r}')
    edges = [round(checked_number(edge, "each edge of extract")) for edge in extract]
    (left, right), (top, bottom) = sorted(edges[::2]), sorted(edges[1::2])
    return [left, top, max(right, left + 1), max(bottom, top + 1)]


def file_path(constant: str) -> str:
    """imgaug's constants name files in its package. These are written on first use, and removed at exit."""
    return os.path.join(_written_files(), FILES[constant])


@functools.cache
def _written_files() -> str:
    import atexit
    import json
    import shutil
    import tempfile

    from PIL import Image

    folder, owner = tempfile.mkdtemp(prefix="stoker-quokka-"), os.getpid()
    atexit.register(lambda: shutil.rmtree(folder, ignore_errors=True) if os.getpid() == owner else None)
    image, labels, depth = (os.path.join(folder, name) for name in FILES.values())
    Image.fromarray(drawing.image()).save(image, quality=95)
    Image.fromarray(255 - quokka_heatmap(0.5).to_uint8()[:, :, 0]).save(depth)
    (x1, y1), (x2, y2) = _CORNERS
    annotations = {
        "bounding_boxes": [{"x1": x1, "y1": y1, "x2": x2, "y2": y2, "label": "animal"}],
        "keypoints": [{"x": x, "y": y, "label": label} for label, (x, y) in drawing.KEYPOINTS.items()],
        "polygons": [{"keypoints": [{"x": x, "y": y} for x, y in drawing.OUTLINE], "label": "animal"}],
    }
    with open(labels, "w") as file:
        json.dump(annotations, file)
    return folder
