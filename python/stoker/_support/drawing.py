"""Images for people: grids, targets, spectrograms and histograms, as PNG."""

import colorsys
import functools
import math
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from stoker._support.font import DEJAVU_SANS
from stoker._support.output import Draft, naming
from stoker._terminal import plain
from stoker.errors import ArgumentError, NotFoundError

_GAP, _LINE, _MARGIN, _FONT_SIZE = 4, 16, 3, 12
_PAPER, _INK, _BAR = (255, 255, 255), (30, 30, 30), (56, 108, 176)
#: The colours of a spectrogram, from quiet to loud.
_HEAT = np.array([(0, 0, 20), (70, 20, 110), (190, 55, 100), (250, 150, 60), (255, 255, 200)])


class _Patch(NamedTuple):
    """The ground of a class's name, which is one line high."""

    left: int
    top: int
    width: int
    label: int

    def overlaps(self, other: "_Patch") -> bool:
        return abs(self.top - other.top) < _LINE and -self.width < self.left - other.left < other.width


@functools.cache
def _font() -> ImageFont.FreeTypeFont:
    """Pillow's default font has little more than ASCII."""
    return ImageFont.truetype(DEJAVU_SANS, _FONT_SIZE)


def _write(
    draw: ImageDraw.ImageDraw,
    place: tuple[float, float],
    text: str,
    colour: tuple[int, ...],
    *,
    anchor: str | None = None,
) -> None:
    draw.text(place, _printable(text), colour, _font(), anchor)


def _printable(text: str) -> str:
    return plain(text[:200], keep="")


def _ink_on(colour: tuple[int, ...]) -> tuple[int, int, int]:
    """Black or white, whichever stands out more. By WCAG's measure, that is a contrast of over 4.5 on any colour."""
    luminance = np.dot(((np.divide(colour, 255) + 0.055) / 1.055) ** 2.4, (0.2126, 0.7152, 0.0722))
    return (0, 0, 0) if luminance > 0.179 else (255, 255, 255)


def _add_names(image: Image.Image, instances: Iterable[tuple[list[float], int]], classes: Sequence[str]) -> None:
    """Writes each class's name on a patch of its colour: above the box, or further down if another name is there."""
    draw, font, placed = ImageDraw.Draw(image), _font(), list[_Patch]()
    for edges, label in instances:
        # The font lacks most scripts from Hebrew on, so there the label's number tells the classes apart.
        name = f"{label} {classes[label]}" if max(classes[label], default="") >= "\u0590" else classes[label]
        width = math.ceil(font.getlength(_printable(name))) + 2 * _MARGIN
        left, highest = max(min(int(edges[0]), image.width - width), 0), max(int(edges[1]) - _LINE, 0)
        tops = range(highest, image.height - _LINE + 1, _LINE)[:4] or [highest]
        patches = [_Patch(left, top, width, label) for top in tops]
        # In a crowd, one name serves the neighbours of its class.
        if not classes[label] or any(patches[0].overlaps(other) and other.label == label for other in placed):
            continue
        placed.append(patch := next((own for own in patches if not any(map(own.overlaps, placed))), patches[0]))
        draw.rectangle((left, patch.top, left + width - 1, patch.top + _LINE - 1), _colour(label))
        _write(draw, (left + _MARGIN, patch.top), name, _ink_on(_colour(label)))


def _colour(number: int) -> tuple[int, ...]:
    """Steps of the golden ratio keep neighbouring numbers apart."""
    return tuple(round(255 * level) for level in colorsys.hsv_to_rgb(number * 0.618 % 1, 0.85, 1))


def _tinted(pixels: NDArray[np.uint8], numbers: NDArray[np.int64], blank: int) -> NDArray[np.uint8]:
    """Each pixel takes on the colour of its number, unless that is `blank`."""
    present, places = np.unique(numbers, return_inverse=True)
    colours = np.array(list(map(_colour, present.tolist())))[places.reshape(numbers.shape)]
    return np.where((numbers == blank)[..., None], pixels, (pixels + colours) // 2).astype(np.uint8)


def with_classes(pixels: NDArray[np.uint8], labels: NDArray[np.int64], ignored: int) -> Image.Image:
    return Image.fromarray(_tinted(pixels, labels, ignored))


def tinted_by_masks(pixels: NDArray[np.uint8], masks: NDArray[np.uint8], stride: int) -> NDArray[np.uint8]:
    numbers = np.full(masks.shape[1:], -1, np.int64)
    for number, mask in enumerate(masks):
        numbers[mask > 0] = number
    return _tinted(pixels, numbers[np.ix_(*(np.arange(side) // stride for side in pixels.shape[:2]))], -1)


def add_rings(image: Image.Image, instances: Iterable[Iterable[NDArray[np.float32]]]) -> None:
    draw = ImageDraw.Draw(image)
    for number, rings in enumerate(instances):
        for ring in rings:
            draw.line([*ring.ravel().tolist(), *ring[0].tolist()], _colour(number), 2)


def add_keypoints(image: Image.Image, instances: NDArray[np.float32]) -> None:
    """A keypoint has the same colour in every instance, so a swap of left and right shows."""
    draw = ImageDraw.Draw(image)
    for points in instances.tolist():
        for number, (x, y, visibility) in enumerate(points):
            if visibility:
                draw.ellipse((x - 3, y - 3, x + 3, y + 3), _colour(number), _INK)


def with_boxes(
    pixels: NDArray[np.uint8], boxes: NDArray[np.float32], labels: NDArray[np.int64], classes: Sequence[str]
) -> Image.Image:
    image = Image.fromarray(pixels)
    draw = ImageDraw.Draw(image)
    instances = list(zip(boxes.tolist(), labels.tolist(), strict=True))
    for edges, label in instances:
        # A line of black or white inside the colour shows the box on any ground.
        draw.rectangle(edges, outline=_ink_on(_colour(label)), width=3)
        draw.rectangle(edges, outline=_colour(label), width=2)
    # The names come last, so that no box strikes one through.
    _add_names(image, instances, classes)
    return image


def spectrogram(features: NDArray[np.float32], caption: str, width: int) -> Image.Image:
    """Normalised features, with low frequencies at the bottom."""
    heat = np.stack(
        [np.interp(features[::-1], np.linspace(-2.5, 2.5, len(_HEAT)), channel) for channel in _HEAT.T], axis=-1
    )
    image = Image.new("RGB", (width, 2 * len(features) + _LINE), _PAPER)
    image.paste(Image.fromarray(heat.astype(np.uint8)).resize((width, 2 * len(features))), (0, _LINE))
    _write(ImageDraw.Draw(image), (0, 1), caption, _INK)
    return image


def bars(title: str, names: Sequence[str], counts: Sequence[int], width: int = 420) -> Image.Image:
    image = Image.new("RGB", (width, _LINE * (len(names) + 2)), _PAPER)
    draw, left = ImageDraw.Draw(image), width // 3
    _write(draw, (left, 2), title, _INK)
    for row, (name, count) in enumerate(zip(names, counts, strict=True)):
        top, right = _LINE * (row + 1.5), left + (width - left - 60) * count / max(*counts, 1)
        _write(draw, (left - _GAP, top), name[:20], _INK, anchor="ra")
        draw.rectangle((left, top + 2, right, top + _LINE - 2), _BAR)
        _write(draw, (right + _GAP, top), f"{count:,}", _INK)
    return image


def check_name(path: str) -> None:
    """So that a slip does not replace a file of the data set, nor come to light after all the work."""
    if not path.lower().endswith(".png"):
        raise ArgumentError(f"the image is a PNG, so its name must end in .png, not be {path!r}")
    if not os.path.exists(folder := os.path.dirname(path) or os.curdir):
        raise NotFoundError(f"{path}: there is no folder {folder}; make it first")
    Draft(path).discard()


def save_grid(cells: Sequence[Image.Image], columns: int, path: str) -> None:
    width, height = (max(cell.size[axis] for cell in cells) + _GAP for axis in range(2))
    grid = Image.new(
        "RGB", (min(columns, len(cells)) * width + _GAP, math.ceil(len(cells) / columns) * height + _GAP), _PAPER
    )
    for number, cell in enumerate(cells):
        grid.paste(cell, (number % columns * width + _GAP, number // columns * height + _GAP))
    draft = Draft(path)
    with naming(path):
        grid.save(draft.name, "PNG")
    draft.publish()


def as_levels(pixels: NDArray[np.generic]) -> NDArray[np.uint8]:
    """An image with its channels last, as RGB. What a transform has normalised is stretched over the range."""
    if pixels.ndim not in (2, 3):
        raise ArgumentError(f"cannot draw an array of the shape {pixels.shape}")
    values = np.atleast_3d(pixels).astype(np.float64)
    if pixels.dtype != np.uint8:
        values = (values - values.min()) * (255 / (np.ptp(values) or 1))
    return values[..., [0, 1, 2] if values.shape[2] >= 3 else [0] * 3].astype(np.uint8)
