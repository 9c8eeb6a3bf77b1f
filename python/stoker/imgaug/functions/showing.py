"""Images in a window or a notebook, where there is one."""

import importlib

import numpy as np

from stoker.errors import ArgumentError, StokerWarning
from stoker.imgaug.basics.arrays import check_choice, checked_image
from stoker.imgaug.basics.deprecation import warn
from stoker.imgaug.basics.types import Array, Images
from stoker.imgaug.functions.drawing import draw_grid

IMSHOW_BACKEND_DEFAULT = "matplotlib"
# matplotlib falls back on the first when it finds no display.
_FILE_BACKENDS = ("agg", "cairo", "pdf", "pgf", "ps", "svg", "template")
_DOTS_PER_INCH = 96


def imshow(image: Array, backend: str = IMSHOW_BACKEND_DEFAULT) -> None:
    """Shows an RGB or grey image through matplotlib, for either `backend`. Without a display it only warns."""
    check_choice(backend, "backend", ("matplotlib", "cv2"))
    _show(image)


def show_grid(images: Images, rows: int | None = None, cols: int | None = None) -> None:
    """Shows what `draw_grid` draws."""
    _show(draw_grid(images, rows, cols))


def _show(image: Array) -> None:
    height, width, channels = np.atleast_3d(checked_image(image, "image")).shape
    if channels not in (1, 3, 4) or image.size == 0:
        raise ArgumentError(f"an image to show needs pixels and 1, 3 or 4 channels, not shape {image.shape}")
    if obstacle := _open_window(image.reshape(height, width) if channels == 1 else image):
        warn(f"the image is not shown: {obstacle}", StokerWarning, stacklevel=4)


def _open_window(image: Array) -> str | None:
    """What stood in the way, if anything."""
    inches = max(image.shape[1] / _DOTS_PER_INCH, 6), max(image.shape[0] / _DOTS_PER_INCH, 2)
    try:
        pyplot = importlib.import_module("matplotlib.pyplot")
    except ImportError as error:
        return f"that needs matplotlib, which `pip install matplotlib` brings ({error})"
    try:
        if pyplot.get_backend().lower() in _FILE_BACKENDS:
            return f"there is no display (matplotlib's backend is {pyplot.get_backend()})"
        _, axes = pyplot.subplots(figsize=inches, dpi=_DOTS_PER_INCH)
    except Exception as error:  # Each window toolkit fails with a class of its own.
        return f"matplotlib could not open a window ({error})"
    axes.imshow(image, cmap="gray")
    pyplot.show()
    return None
