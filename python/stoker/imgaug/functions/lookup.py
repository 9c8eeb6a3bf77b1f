"""Look-up tables on uint8 images."""

from typing import Any

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.basics.arrays import as_image, checked_array
from stoker.imgaug.basics.types import Array


def apply_lut(image: Array, table: Any) -> Array:
    """`table` is uint8: (256,), or per channel as (256, channels), (1, 256, channels) or a list of (256,)."""
    return apply_lut_(checked_array(image, "image").copy(), table)


def apply_lut_(image: Array, table: Any) -> Array:
    """`apply_lut`, in place if the image is writable."""
    as_image(image, "image")
    if not image.flags.writeable:
        image = image.copy()
    if image.size == 0:
        return image
    if image.dtype != np.uint8:
        raise ArgumentTypeError(f"image must have dtype uint8, not {image.dtype}")
    planes = np.moveaxis(np.atleast_3d(image), -1, 0)
    tables = _per_channel(table, len(planes))
    is_shared = all(values is tables[0] for values in tables)
    for part, values in zip([image] if is_shared else planes, tables, strict=False):
        # Several times quicker than `take`, which first widens every index to 64 bits.
        part[...] = np.frombuffer(part.tobytes().translate(values.tobytes()), np.uint8).reshape(part.shape)
    return image


def _per_channel(table: Any, channels: int) -> list[Array]:
    if isinstance(table, list | tuple):
        tables = [checked_array(values, "each table of a list") for values in table]
    elif checked_array(table, "table").shape in ((256, channels), (1, 256, channels)):
        tables = list(table.reshape(256, channels).T)
    else:
        tables = [table] * channels
    if len(tables) != channels:
        raise ArgumentError(f"the image has {channels} channels, but there are {len(tables)} tables")
    for values in tables:
        if values.shape != (256,) or values.dtype != np.uint8:
            raise ArgumentError(f"a table must be uint8 (256,) or (256, {channels}), not {values.dtype} {values.shape}")
    return tables
