"""A JPEG decoder for well-formed files that bring their own tables: a bit at a time, then whole planes."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from stoker.reference._types import Array, Image

Codes = dict[tuple[int, int], int]
_ZIGZAG = sorted(range(64), key=lambda p: (p // 8 + p % 8, p // 8 if (p // 8 + p % 8) % 2 else p % 8))


@dataclass
class _Component:
    id: int
    #: The component's sampling factors, down and then across.
    sampling: Array
    table: int
    #: Block rows x blocks x 64, in zigzag order.
    coefficients: Array = field(init=False)


def decode(data: bytes, divisor: int = 1) -> Image:
    """The stored pixels as RGB, at 1 / `divisor` of their size."""
    quantisers: dict[int, Array] = {}
    codes: dict[int, Codes] = {}
    components: list[_Component] = []
    position, interval, transform = 2, 0, None
    while (marker := data[position + 1]) != 0xD9:
        end = position + 2 + int.from_bytes(data[position + 2 : position + 4])
        segment, position = data[position + 4 : end], end
        if marker == 0xDB:
            quantisers |= {row[0]: row[1:] for row in np.frombuffer(segment, np.uint8).reshape(-1, 65)}
        elif marker == 0xC4:
            codes |= _huffman_tables(segment)
        elif marker == 0xDD:
            interval = int.from_bytes(segment)
        elif marker == 0xEE:
            transform = segment[11]
        elif marker in (0xC0, 0xC1, 0xC2):
            size = np.frombuffer(segment[1:5], ">u2").astype(int)
            for id, factors, table in np.frombuffer(segment[6:], np.uint8).reshape(-1, 3).tolist():
                components.append(
                    _Component(id, np.array(divmod(factors, 16)[::-1] if segment[5] > 1 else (1, 1)), table)
                )
            most = np.max([component.sampling for component in components], axis=0)
            for component in components:
                component.coefficients = np.zeros((*(-(-size // (8 * most)) * component.sampling), 64), int)
        elif marker == 0xDA:
            position = next(re.compile(rb"\xff[^\0\xd0-\xd7]").finditer(data, end)).start()
            _scan(segment, data[end:position], components, codes, interval, size / most)

    planes = [_plane(component, quantisers[component.table], size, most, divisor) for component in components]
    colours = np.dstack(planes[:3] * (3 if len(planes) == 1 else 1))
    if transform or (transform is None and len(planes) == 3):
        colours = from_luma_chroma(colours)
    if len(planes) == 4:
        colours = ((255 - colours if transform else colours) * planes[3][..., None] + 127) // 255
    return colours.astype(np.uint8)


def from_luma_chroma(colours: Array) -> Array:
    chroma = (colours[..., 1:] - 128) @ np.array([[0, -22554, 116130], [91881, -46802, 0]])
    rgb: Array = (colours[..., :1] + ((chroma + 32768) >> 16)).clip(0, 255)
    return rgb


def _huffman_tables(segment: bytes) -> dict[int, Codes]:
    tables: dict[int, Codes] = {}
    stream = iter(segment)
    for name in stream:
        tables[name], code = {}, 0
        for length, count in enumerate([next(stream) for _ in range(16)], 1):
            tables[name] |= {(length, code + offset): next(stream) for offset in range(count)}
            code = (code + count) * 2
    return tables


class _Reader:
    """One stretch between restart markers."""

    def __init__(self, data: bytes) -> None:
        self.bits: Iterator[int] = iter(
            np.unpackbits(np.frombuffer(data.replace(b"\xff\0", b"\xff"), np.uint8)).tolist()
        )
        self.predictors: dict[int, int] = {}
        self.empty_blocks = 0

    def read(self, count: int) -> int:
        return sum(next(self.bits) << place for place in reversed(range(count)))

    def value(self, size: int) -> int:
        bits = self.read(size)
        return bits if 2 * bits >= 1 << size else bits - (1 << size) + 1

    def symbol(self, codes: Codes) -> int:
        key = (0, 0)
        while key not in codes:
            key = (key[0] + 1, key[1] * 2 + self.read(1))
        return codes[key]

    def ac(self, block: Array, codes: Codes, first: int, last: int, shift: int, refines: bool) -> None:
        """Serves sequential scans too: they are progressive ones that never skip a block."""
        places = iter(range(first, last + 1))

        def skip(zeros: int) -> int:
            for place in places:
                if refines and block[place]:
                    block[place] += np.sign(block[place]) * (self.read(1) << shift)
                elif (zeros := zeros - 1) < 0:
                    return place
            return last

        place = first - 1
        while place < last and not self.empty_blocks:
            run, size = divmod(self.symbol(codes), 16)
            if size or run == 15:
                value = self.value(size) << shift
                place = skip(run)
                block[place] += value
            else:
                self.empty_blocks = (1 << run) + self.read(run)
        skip(64)
        self.empty_blocks = max(0, self.empty_blocks - 1)


def _scan(
    header: bytes, data: bytes, components: list[_Component], codes: dict[int, Codes], interval: int, unit_size: Array
) -> None:
    by_id = {component.id: component for component in components}
    members = [(by_id[id], tables) for id, tables in zip(header[1:-3:2], header[2:-3:2], strict=True)]
    first, last, (refines, shift) = header[-3], header[-2], divmod(header[-1], 16)
    alone = len(members) == 1
    units = np.ceil(unit_size * (members[0][0].sampling if alone else 1) / 8).astype(int)
    readers = map(_Reader, re.split(rb"\xff[\xd0-\xd7]", data))
    for number, (y, x) in enumerate(np.ndindex(*units)):
        if number == 0 or (interval and number % interval == 0):
            reader = next(readers)
        for component, tables in members:
            down, across = (1, 1) if alone else component.sampling
            for row, column in product(range(down), range(across)):
                block = component.coefficients[y * down + row, x * across + column]
                if first == 0 and refines:
                    block[0] |= reader.read(1) << shift
                elif first == 0:
                    difference = reader.value(reader.symbol(codes[tables >> 4]))
                    reader.predictors[component.id] = reader.predictors.get(component.id, 0) + difference
                    block[0] = reader.predictors[component.id] << shift
                if last > 0:
                    reader.ac(block, codes[16 + tables % 16], max(first, 1), last, shift, bool(refines))


def _basis(side: int) -> Array:
    """The inverse DCT to `side` samples as a matrix, in libjpeg's 13-bit constants."""
    half = {
        8: [
            [8192, 11363, 10703, 9633, 8192, 6437, 4433, 2260],
            [8192, 9633, 4433, -2259, -8192, -11362, -10704, -6436],
            [8192, 6437, -4433, -11362, -8192, 2261, 10704, 9633],
            [8192, 2260, -10703, -6436, 8192, 9633, -4433, -11363],
        ],
        4: [[16384, 20995, 15137, 7373, 0, -4926, -6270, -4176], [16384, 8697, -15137, -17799, 0, 11893, 6270, -1730]],
        2: [[32768, 29692, 0, -10426, 0, 6967, 0, -5906]],
    }[side]
    return np.vstack([half, np.array(half[::-1]) * (-1) ** np.arange(8)])


def _plane(component: _Component, quantisers: Array, size: Array, most: Array, divisor: int) -> Array:
    """The component's samples at the output's size."""
    span = most * 8 // divisor
    side = next(side for side in (8, 4, 2, 1) if not (span % (component.sampling * side)).any())
    blocks = (component.coefficients * quantisers)[..., np.argsort(_ZIGZAG)]
    blocks = blocks.reshape(*blocks.shape[:2], 8, 8)
    if side == 1:
        blocks = (blocks[..., :1, :1] + 4) >> 3
    else:
        for shift in np.array([11, 18]) + int(math.log2(8 // side)):
            blocks = ((_basis(side) @ blocks + (1 << shift - 1)) >> shift).swapaxes(2, 3)
    height, width = -(-size * component.sampling * side // (8 * most))
    plane = (blocks + 128).clip(0, 255).swapaxes(1, 2).reshape(len(blocks) * side, -1)[:height, :width]

    down, across = span // (component.sampling * side)
    if divisor == 8 or max(down, across) != 2 or (across == 2 and width <= 2):
        plane = plane.repeat(down, 0).repeat(across, 1)
    elif down == across:
        plane = (_double(_double(plane).T) + np.resize([[8], [7]], (2 * width, 1))).T >> 4
    else:
        doubled = _double(plane if down == 2 else plane.T)
        doubled = (doubled + np.resize([[1], [2]], (len(doubled), 1))) >> 2
        plane = doubled if down == 2 else doubled.T
    cropped: Array = plane[: -(-size[0] // divisor), : -(-size[1] // divisor)]
    return cropped


def _double(rows: Array) -> Array:
    """Twice the rows, each three parts its own and one part its neighbour."""
    padded = np.pad(rows, [(1, 1), (0, 0)], "edge")
    return np.stack([3 * rows + padded[:-2], 3 * rows + padded[2:]], axis=1).reshape(-1, rows.shape[1])
