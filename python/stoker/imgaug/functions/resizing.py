"""Resizing arrays, by OpenCV's rules."""

from typing import Any

import numpy as np

from stoker import _native
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.basics.arrays import check_choice, check_pixels, checked_image, checked_number
from stoker.imgaug.basics.predicates import is_single_integer, is_single_number
from stoker.imgaug.basics.types import Array, Images, Interpolation, Size

# The numbers are OpenCV's INTER_ constants.
_FILTERS = {name: name for name in ("nearest", "linear", "area", "cubic")} | {
    0: "nearest",
    1: "linear",
    3: "area",
    2: "cubic",
}
IMRESIZE_VALID_INTERPOLATIONS = list(_FILTERS)


def imresize_single_image(image: Array, sizes: Size | None, interpolation: Interpolation | None = None) -> Array:
    """`sizes` is (height, width) or one number for both. An integer counts pixels, and a float is a factor.

    Without an `interpolation` it is "area" if a side grows, and "linear" otherwise.
    """
    image = checked_image(image, "image")
    height, width = target_size(image.shape, sizes)
    if interpolation is None:
        interpolation = "area" if height > image.shape[0] or width > image.shape[1] else "linear"
    check_choice(interpolation, "interpolation", _FILTERS)
    shape = (height, width, *image.shape[2:])
    if shape == image.shape:
        return image.copy()
    if 0 in shape:
        return np.zeros(shape, image.dtype)
    if image.size == 0:
        raise ArgumentError(f"an image of shape {image.shape} has no pixels to resize to {shape}")
    return _native.resize(image, height, width, _FILTERS[interpolation])


def imresize_many_images(images: Images, sizes: Size | None = None, interpolation: Interpolation | None = None) -> Any:
    """`imresize_single_image` for each image. An array comes back as an array, and a list as a list."""
    if isinstance(images, list | tuple):
        return [imresize_single_image(image, sizes, interpolation) for image in images]
    if not isinstance(images, np.ndarray):
        raise ArgumentTypeError(f"images must be a list or an array, not {type(images).__name__}")
    if images.ndim not in (3, 4):
        raise ArgumentError(f"images must be (n, height, width) or (n, height, width, channels), not {images.shape}")
    resized = np.empty((len(images), *target_size(images.shape[1:], sizes), *images.shape[3:]), images.dtype)
    for index, image in enumerate(images):
        resized[index] = imresize_single_image(image, sizes, interpolation)
    return resized


def target_size(shape: tuple[int, ...], sizes: Any) -> tuple[int, int]:
    if is_single_number(sizes) and sizes <= 0:
        raise ArgumentError(f"sizes must be above 0, not {sizes}")
    try:
        height, width = (sizes, sizes) if is_single_number(sizes) else sizes
    except (TypeError, ValueError):
        raise ArgumentError(f"sizes must be a number or (height, width), not {sizes!r}") from None
    size = _side(shape[0], height), _side(shape[1], width)
    if size != shape[:2]:
        check_pixels(*size)
    return size


def _side(before: int, size: float) -> int:
    if checked_number(size, "a size") < 0:
        raise ArgumentError(f"a size must be 0 or more, not {size}")
    return int(size) if is_single_integer(size) else round(before * float(size))
