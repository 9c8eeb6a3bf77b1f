from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

#: Height x width x channels.
Image = NDArray[Any]
Array = NDArray[Any]


def to_image(values: Array, dtype: DTypeLike = np.uint8) -> Image:
    """Rounds to the nearest level, ties to even, and clips."""
    kind = np.dtype(dtype).kind
    if kind == "b":
        return values > 0.5
    if kind == "f":
        return (values.clip(-65504, 65504).astype(np.float32) if np.dtype(dtype).itemsize == 2 else values).astype(
            dtype
        )
    limits = np.iinfo(np.dtype(dtype).name)
    # The highest 64-bit integers round up to a float that is out of range.
    levels = np.rint(values).astype(np.float64)
    image: Image = np.where(levels >= limits.max, 0, levels.clip(limits.min)).astype(dtype)
    image[levels >= limits.max] = limits.max
    return image


def real(image: Image) -> Any:
    """The type that kernels compute in: single precision where that holds the image's values."""
    return np.float32 if image.dtype.itemsize <= 2 or image.dtype == np.float32 else np.float64
