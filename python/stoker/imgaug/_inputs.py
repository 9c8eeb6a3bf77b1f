"""From the many forms in which users pass images and labels to flat arrays, and back to the same forms."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables._on_image import OnImage, Shape
from stoker.imgaug.imgaug import is_single_number

Image = NDArray[np.uint8]
Moved = tuple[NDArray[np.float32], int, int]
Kind = type[OnImage[Any]]


def flatten_image(image: Any) -> Image:
    if not isinstance(image, np.ndarray):
        raise ArgumentTypeError(f"an image must be a NumPy array, not {type(image).__name__}")
    if image.dtype != np.uint8:
        raise ArgumentTypeError(f"images must have dtype uint8, not {image.dtype}")
    if image.ndim not in (2, 3):
        raise ArgumentError(f"an image must be (height, width) or (height, width, channels), not {image.shape}")
    return np.ascontiguousarray(image)


def flatten_images(images: Any) -> list[Image]:
    if isinstance(images, np.ndarray) and images.ndim == 2:
        raise ArgumentError(f"images has shape {images.shape}, which is one image; pass it as image=")
    if not isinstance(images, Iterable) or getattr(images, "ndim", 1) == 0:
        raise ArgumentTypeError(f"images must be a list or an array, not {type(images).__name__}")
    return [flatten_image(image) for image in images]


def restore_image(given: Image, result: Image) -> Image:
    return result[:, :, 0] if given.ndim == 2 else result


def restore_images(given: Any, flat: list[Image], results: list[Image]) -> Any:
    """An array comes back as an array, unless its images now differ in size."""
    restored = list(map(restore_image, flat, results))
    if isinstance(given, np.ndarray) and len({image.shape for image in restored}) <= 1:
        return np.stack(restored) if restored else given.copy()
    return restored


class Labels:
    """One argument's labels: `rows` has an entry per image, and `restore` rebuilds the argument's form."""

    def __init__(self, name: str, kind: Kind, given: Any, images: list[Image] | None, single: bool) -> None:
        self._kind, self._given = kind, given
        self._alone = isinstance(given, OnImage) or self._is_item(given) or self._is_item_list(given)
        if single and not self._alone:
            # With image=, imgaug takes a batch of one. Taking the image's own n x columns array too is kinder.
            self._alone = given.ndim != 3 if isinstance(given, np.ndarray) else isinstance(given, list) and not given
        if not (self._alone or isinstance(given, list | tuple | np.ndarray)):
            raise ArgumentTypeError(f"{name} cannot be a {type(given).__name__}")
        entries = [given] if self._alone else list(given)
        if images is not None and len(entries) != len(images):
            raise ArgumentError(f"there are {name} for {len(entries)} images, but {len(images)} images")
        shapes = [None] * len(entries) if images is None else [image.shape for image in images]
        read = [self._read(name, entry, shape) for entry, shape in zip(entries, shapes, strict=True)]
        self._read_entries = read
        self.rows = [(row, on._coordinates(), on.height, on.width) for row, (on, _) in enumerate(read)]

    def restore(self, moved: Iterator[Moved]) -> Any:
        entries = []
        for on_image, rebuild in self._read_entries:
            array, height, width = next(moved)
            entries.append(rebuild(on_image._moved(array, (height, width, *on_image.shape[2:]))))
        if self._alone:
            return entries[0]
        if isinstance(self._given, np.ndarray):
            return np.array(entries, self._given.dtype).reshape(self._given.shape)
        return entries

    def _is_item(self, value: Any) -> bool:
        numbers = isinstance(value, tuple | list) and len(value) > 0 and is_single_number(value[0])
        return numbers or isinstance(value, self._kind._ITEM)

    def _is_item_list(self, value: Any) -> bool:
        return isinstance(value, list | tuple) and len(value) > 0 and self._is_item(value[0])

    def _read(self, name: str, entry: Any, shape: Shape | None) -> tuple[OnImage[Any], Callable[[Any], Any]]:
        """One image's labels as an OnImage, and the way back to the form that they came in."""
        kind = self._kind
        if isinstance(entry, kind):
            return entry, lambda moved: moved
        if isinstance(entry, OnImage):
            raise ArgumentTypeError(f"{name} takes {kind.__name__}, not {type(entry).__name__}")
        if shape is None:
            raise ArgumentError(f"{name} without images must be {kind.__name__}, which knows the image's size")
        if self._is_item(entry):
            on_image, rebuild = self._read(name, [entry], shape)
            return on_image, lambda moved: rebuild(moved)[0]
        if isinstance(entry, list | tuple) and entry and all(isinstance(item, kind._ITEM) for item in entry):
            return kind(list(entry), shape), lambda moved: moved.items
        on_image = kind._from_array(kind._parse(entry), shape)
        if isinstance(entry, np.ndarray):
            return on_image, lambda moved: _like(entry, moved._coordinates())
        return on_image, lambda moved: list(map(tuple, moved._coordinates().tolist()))


def _like(given: NDArray[Any], coordinates: NDArray[np.float32]) -> NDArray[Any]:
    if given.dtype.kind in "iu":
        limits = np.iinfo(given.dtype)
        coordinates = np.rint(coordinates).clip(limits.min, limits.max)
    return coordinates.astype(given.dtype, copy=False).reshape(given.shape)
