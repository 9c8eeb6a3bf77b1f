"""An image of a whole batch, to see what a pipeline does."""

import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from stoker._support import checks
from stoker._support.output import Draft, naming
from stoker.errors import ArgumentError
from stoker.imgaug.augmentables._forms import NAMES
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter
from stoker.imgaug.basics.arrays import checked_image
from stoker.imgaug.basics.types import Array, Images
from stoker.imgaug.hooks import Hooks, Parents
from stoker.imgaug.imgaug import draw_grid, draw_text, imresize_single_image
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed

__all__ = ["SaveDebugImageEveryNBatches", "draw_debug_image"]


_SIDE, _LINE = 256, 14
_counting = threading.Lock()


def draw_debug_image(
    images: Images,
    heatmaps: Any = None,
    segmentation_maps: Any = None,
    keypoints: Any = None,
    bounding_boxes: Any = None,
    polygons: Any = None,
    line_strings: Any = None,
) -> Array:
    """A row for each image: the image, then each kind of label drawn on it. Captions give shapes and ranges."""
    if images is None or len(images) == 0:
        raise ArgumentError("a debug image needs at least one image")
    given = zip(
        NAMES[1:], (heatmaps, segmentation_maps, keypoints, bounding_boxes, polygons, line_strings), strict=True
    )
    columns = {name: column for name, column in given if column is not None}
    for name, column in columns.items():
        if len(column) != len(images):
            raise ArgumentError(f"got {name} for {len(column)} images, but {len(images)} images")
    rows = [
        list(_cells(image, {name: column[row] for name, column in columns.items()})) for row, image in enumerate(images)
    ]
    width = max(map(len, rows))
    return draw_grid([cell for row in rows for cell in row + [row[0] * 0] * (width - len(row))], len(rows), width)


def _cells(image: Array, labels: dict[str, Any]) -> Iterator[Array]:
    viewable = _viewable(np.atleast_3d(checked_image(image, "an image")))
    yield _cell(viewable, f"image {image.shape}, {image.dtype}", _range(image))
    for name, on_image in labels.items():
        if name in ("heatmaps", "segmentation_maps"):
            values = on_image.get_arr()
            for channel, drawn in enumerate(on_image.draw_on_image(viewable) if values.size else []):
                yield _cell(
                    drawn, f"{name} {values.shape}", f"channel {channel}: {_range(np.atleast_3d(values)[..., channel])}"
                )
        else:
            outside = len(on_image) - len(on_image.remove_out_of_image_fraction(1e-6))
            yield _cell(
                on_image.on(viewable).draw_on_image(viewable),
                f"{len(on_image)} {name} on {on_image.shape}",
                f"{outside} partly or fully outside",
            )


def _range(values: Array) -> str:
    return f"from {values.min():g} to {values.max():g}" if values.size else "empty"


def _viewable(image: Array) -> Array:
    """uint8 RGB of the cell's size. Other dtypes are stretched over their own range."""
    if image.size == 0:
        return np.zeros((1, 1, 3), np.uint8)
    colours = image[..., :3] if image.shape[2] >= 3 else image[..., [0, 0, 0]]
    if image.dtype != np.uint8:
        levels = np.nan_to_num(colours.astype(np.float64), posinf=0, neginf=0)
        colours = ((levels - levels.min()) * (255 / (np.ptp(levels) or 1))).astype(np.uint8)
    return imresize_single_image(
        colours, tuple(max(1, side * _SIDE // max(image.shape[:2])) for side in image.shape[:2])
    )


def _cell(viewable: Array, *captions: str) -> Array:
    top = _LINE * len(captions) + 4
    cell = np.full((top + _SIDE + 4, _SIDE + 4, 3), 255, np.uint8)
    cell[top : top + viewable.shape[0], 2 : 2 + viewable.shape[1]] = viewable
    for line, caption in enumerate(captions):
        cell = draw_text(cell, 2 + line * _LINE, 2, caption, (0, 0, 0), 11)
    return cell


class SaveDebugImageEveryNBatches(Augmenter):
    """Changes nothing, and writes every `interval`th batch to batch_000000.png and so on, and to batch_latest.png."""

    def __init__(
        self,
        destination: str | os.PathLike[str],
        interval: int,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        if not Path(destination).is_dir():
            raise ArgumentError(f"destination must be a folder that exists, not {os.fspath(destination)!r}")
        self.destination = os.fspath(destination)
        self.interval = checks.whole_number(interval, "interval", 1)
        # In a list, since setting an attribute would have the pipeline compiled again.
        self._seen = [0]

    def get_parameters(self) -> list[object]:
        return [self.destination, "batch_{batch_id:06d}.png", self.destination, "batch_latest.png", self.interval]

    def _needs_python(self) -> bool:
        return True

    def _augment_batch_(self, batch: WorkingBatch, random_state: RNG, parents: Parents, hooks: Hooks) -> WorkingBatch:
        from PIL import Image

        with _counting:
            number, self._seen[0] = self._seen[0], self._seen[0] + 1
        if number % self.interval == 0 and batch.images is not None and len(batch.images):
            viewable = Image.fromarray(draw_debug_image(*(getattr(batch, name) for name in NAMES)))
            for name in (f"batch_{number:06d}.png", "batch_latest.png"):
                draft = Draft(path := os.path.join(self.destination, name))
                with naming(path):
                    viewable.save(draft.name, "PNG")
                draft.publish()
        return batch
