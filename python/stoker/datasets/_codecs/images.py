"""Pictures as Pillow gives them. Pillow reads each header, and the core decodes the common kinds of pixel."""

import contextlib
import io
from collections.abc import Iterator
from typing import cast

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps, UnidentifiedImageError

from stoker import _native
from stoker.datasets._codecs.files import StoredFile, as_array, content_of, name_of
from stoker.errors import ArgumentTypeError, DataError

#: The attribute under which a decoded image remembers its file and the mode that was asked for.
_ORIGIN = "_stoker_origin"
_PNG_MODES = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
#: Where a PNG file states its bits for each sample.
_PNG_DEPTH = 24


class UnreadableImageError(DataError, UnidentifiedImageError):
    """Scripts that weed out broken pictures catch Pillow's error, or `OSError`."""


@contextlib.contextmanager
def _reading(file: StoredFile) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise UnreadableImageError(f"{name_of(file)}: it is not an image") from None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as cause:
        raise UnreadableImageError(f"{name_of(file)}: {cause}") from None


def _native_pixels(image: ImageFile.ImageFile, content: bytes) -> NDArray[np.uint8] | None:
    """None unless the core gives the pixels that Pillow would. Pillow also has the last word on a damaged file."""
    is_plain_png = image.format == "PNG" and content[_PNG_DEPTH] == 8 and b"eXIf" not in content
    if image.mode not in ("RGB", "L") or not (image.format == "JPEG" or is_plain_png):
        return None
    if "transparency" in image.info or getattr(image, "is_animated", False):
        return None
    if image.info.keys() & {"exif", "xmp", "XML:com.adobe.xmp"} and _is_turned(image):
        return None
    try:
        return cast(NDArray[np.uint8], _native.decode_bytes(content, (None, len(image.mode), False)))
    except DataError:
        return None


def _is_turned(image: Image.Image) -> bool:
    return bool(image.getexif().get(ExifTags.Base.Orientation, 1) != 1)


def _by_pillow(image: Image.Image) -> Image.Image:
    image.load()
    return ImageOps.exif_transpose(image) if _is_turned(image) else image


def _in_mode(image: Image.Image, mode: str | None) -> Image.Image:
    return image if mode in (None, image.mode) else image.convert(mode)


def _filled(image: ImageFile.ImageFile, pixels: NDArray[np.uint8]) -> Image.Image:
    """The opened file with its pixels, so that it keeps its class, its format and its metadata."""
    content, layout = (_native.repacked(pixels), "RGBX") if image.mode == "RGB" else (pixels, "L")
    image.im, image.tile, image.readonly = Image.new(image.mode, image.size, None).im, [], 0
    image.frombytes(content.data, "raw", layout)
    return image


def decode(file: StoredFile, mode: str | None) -> Image.Image:
    content = content_of(file)
    with _reading(file):
        opened = Image.open(io.BytesIO(content))
        opened.filename = "" if file["bytes"] is not None else file["path"] or ""
        pixels = _native_pixels(opened, content)
        image = _in_mode(_by_pillow(opened) if pixels is None else _filled(opened, pixels), mode)
    setattr(image, _ORIGIN, (file, mode))
    return image


def decode_to_array(file: StoredFile, mode: str | None) -> NDArray[np.generic]:
    content = content_of(file)
    with _reading(file):
        opened = Image.open(io.BytesIO(content))
        pixels = _native_pixels(opened, content) if mode in (None, opened.mode) else None
        if pixels is None:
            return np.array(_in_mode(_by_pillow(opened), mode))
    return pixels if opened.mode == "RGB" else pixels[..., 0]


def encode(value: object) -> StoredFile:
    """An image that is still as its file has it is stored as that file. Any other is stored without loss."""
    image = value if isinstance(value, Image.Image) else _of_array(value)
    if (origin := _unchanged_origin(image)) is not None:
        return origin
    # At the lowest level, PNG takes a third of the time for a tenth more bytes.
    format, options = ("PNG", {"compress_level": 1}) if image.mode in _PNG_MODES else ("TIFF", {})
    try:
        image.save(content := io.BytesIO(), format, **options)
    except (OSError, ValueError, SystemError) as cause:
        raise ArgumentTypeError(f'an image of the mode "{image.mode}" cannot be stored: {cause}') from None
    return {"bytes": content.getvalue(), "path": None}


def _unchanged_origin(image: Image.Image) -> StoredFile | None:
    path = getattr(image, "filename", None)
    opened_from: StoredFile | None = {"bytes": None, "path": path} if path and isinstance(path, str) else None
    file, mode = getattr(image, _ORIGIN, (opened_from, None))
    if file is None:
        return None
    try:
        # `Image.open` leaves a photograph on its side, and only its file says how to turn it upright.
        is_as_opened = file is opened_from and _is_turned(image)
        original = _as_stored(file) if is_as_opened else decode(file, mode)
    except (OSError, DataError):
        return None
    # Drawing on an image, or `thumbnail`, leaves no mark but in its pixels.
    facts = [(each.mode, each.size, each.getpalette(), each.tobytes()) for each in (image, original)]
    return file if facts[0] == facts[1] else None


def _as_stored(file: StoredFile) -> Image.Image:
    content = content_of(file)
    with _reading(file):
        (image := Image.open(io.BytesIO(content))).load()
    return image


def _of_array(value: object) -> Image.Image:
    array = as_array(value)
    if array.dtype.kind in "iu" and array.dtype != np.uint8 and array.size:
        # Colours have a byte each, and a single plane at most 32 bits. Lists of numbers come as int64.
        for dtype in (np.uint8,) if array.ndim == 3 else (np.int32,) * (array.dtype != np.uint16):
            if np.iinfo(dtype).min <= array.min() and array.max() <= np.iinfo(dtype).max:
                array = array.astype(dtype)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    is_plane = array.ndim == 2 and array.dtype.name in ("bool", "uint8", "uint16", "int32", "float32", "float64")
    if not array.size or not (is_plane or (array.ndim == 3 and array.dtype == np.uint8 and array.shape[2] <= 4)):
        raise ArgumentTypeError(
            "an Image takes a path, a file's bytes, an image of Pillow's, or an array of height x width, with up to "
            f"four channels of uint8 last; not {array.dtype} of the shape {array.shape}"
        )
    return Image.fromarray(array)
