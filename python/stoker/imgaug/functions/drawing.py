"""Text on an image, and images in a grid."""

import math
from typing import Any

import numpy as np

from stoker._support.checks import whole_number
from stoker._support.font import DEJAVU_SANS
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.basics.arrays import checked_image, checked_number
from stoker.imgaug.basics.types import Array, Colour, Images

DEFAULT_FONT_FP = DEJAVU_SANS


def draw_text(img: Array, y: float, x: float, text: str, color: Colour = (0, 255, 0), size: float = 25) -> Array:
    """A copy of `img` (uint8, or float32 from 0 to 255) with `text` in DejaVu Sans, its top left corner at x, y."""
    from PIL import Image, ImageDraw, ImageFont

    img = checked_image(img, "img")
    if img.dtype not in (np.uint8, np.float32):
        raise ArgumentTypeError(f"img must have dtype uint8 or float32, not {img.dtype}")
    if not isinstance(text, str):
        raise ArgumentTypeError(f"text must be a string, not {type(text).__name__}")
    if checked_number(size, "size") < 1:
        raise ArgumentError(f"size must be 1 or more, not {size}")
    corner = checked_number(x, "x"), checked_number(y, "y")
    drawn = img.copy()
    pixels = np.atleast_3d(drawn)
    ink = _ink(color, pixels.shape[2])
    stencil = Image.new("L", (img.shape[1], img.shape[0]))
    ImageDraw.Draw(stencil).text(corner, text, 255, ImageFont.truetype(DEFAULT_FONT_FP, float(size)))
    if box := stencil.getbbox():
        left, top, right, bottom = box
        cover, under = np.asarray(stencil.crop(box))[:, :, None] / 255, pixels[top:bottom, left:right]
        mixed = under + cover * (ink - under)
        under[...] = np.rint(mixed) if img.dtype == np.uint8 else mixed
    return drawn


def _ink(color: Colour, channels: int) -> Array:
    """One value per channel. RGB is opaque on an RGBA image, and its brightest part on a grey one."""
    try:
        ink = np.array(color, np.float64).ravel().clip(0, 255)
    except (TypeError, ValueError):
        ink = np.empty(0)
    if len(ink) not in (1, channels) and (len(ink), channels) not in ((3, 4), (4, 3), (3, 1)):
        raise ArgumentError(f"color must be a number, or one for each of the {channels} channels, not {color!r}")
    if np.isnan(ink).any():
        raise ArgumentError(f"color must hold numbers from 0 to 255, not {color!r}")
    if 1 in (len(ink), channels):
        return np.full(channels, ink.max())
    return np.append(ink, 255)[:channels]


def draw_grid(images: Images, rows: int | None = None, cols: int | None = None) -> Array:
    """The images row by row in one, each at the top left of a cell that fits the largest. Square by default."""
    if not isinstance(images, list | tuple | np.ndarray) or getattr(images, "ndim", 4) != 4:
        given = f"an array of shape {images.shape}" if isinstance(images, np.ndarray) else type(images).__name__
        raise ArgumentTypeError(f"images must be a list, or an array (n, height, width, channels), not {given}")
    cells = [np.atleast_3d(checked_image(image, "an image")) for image in images]
    if not cells:
        raise ArgumentError("a grid needs at least one image")
    kinds = sorted({f"{cell.shape[2]} of {cell.dtype}" for cell in cells})
    if len(kinds) > 1:
        raise ArgumentError(f"the images of a grid must agree in channels and dtype, but have {' and '.join(kinds)}")
    rows, cols = _layout(len(cells), rows, cols)
    height, width, channels = np.max([cell.shape for cell in cells], axis=0)
    grid = np.zeros((rows, height, cols, width, channels), cells[0].dtype)
    for index, cell in enumerate(cells):
        grid[index // cols, : cell.shape[0], index % cols, : cell.shape[1]] = cell
    return grid.reshape(rows * height, cols * width, channels)


def _layout(count: int, rows: Any, cols: Any) -> tuple[int, int]:
    if rows is None and cols is None:
        rows = cols = math.ceil(math.sqrt(count))
    rows = None if rows is None else whole_number(rows, "rows", 1)
    cols = None if cols is None else whole_number(cols, "cols", 1)
    if rows is None:
        return math.ceil(count / cols), cols
    # Too few columns are widened, which is what code written for imgaug counts on.
    return rows, max(math.ceil(count / rows), cols or 1)
