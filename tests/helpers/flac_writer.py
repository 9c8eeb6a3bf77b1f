"""A FLAC encoder that takes its choices at random, to reach what RFC 9639 allows and libFLAC seldom writes."""

import math

import numpy as np


def _bits(value, count):
    return format(int(value) % (1 << count), f"0{count}b") if count else ""


def _bytes(bits):
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8)


def _with_checksum(data, width, polynomial):
    total = 0
    for byte in data:
        total ^= byte << width - 8
        for _ in range(8):
            total = (total << 1 ^ polynomial * (total >> width - 1)) % (1 << width)
    return data + total.to_bytes(width // 8)


def _residuals(values, order, rng):
    length = len(values) + order
    split = int(rng.choice([n for n in range(5) if length % (1 << n) == 0 and (n == 0 or length >> n > order)]))
    folded = [2 * value if value >= 0 else -2 * value - 1 for value in values]
    width = 5 if max(folded, default=0) >> 14 else int(rng.integers(4, 6))
    bits = _bits(width - 4, 2) + _bits(split, 4)
    for end in range((length >> split) - order, len(values) + 1, length >> split):
        part = slice(max(end - (length >> split), 0), end)
        size = max(folded[part], default=0).bit_length()
        if rng.random() < 0.25:
            bits += "1" * width + _bits(size, 5) + "".join(_bits(value, size) for value in values[part])
        else:
            low = min(max(size - int(rng.integers(8)), 0), (1 << width) - 2)
            bits += _bits(low, width) + "".join(
                "0" * (value >> low) + "1" + _bits(value, low) for value in folded[part]
            )
    return bits


def _subframe(levels, depth, rng):
    union = int(np.bitwise_or.reduce(levels))
    wasted = max((union & -union).bit_length() - 1, 0)
    levels, depth = (levels >> wasted).tolist(), depth - wasted

    def start(kind, count):
        mark = "1" + "0" * (wasted - 1) + "1" if wasted else "0"
        return _bits(kind, 7) + mark + "".join(_bits(level, depth) for level in levels[:count])

    if len(set(levels)) == 1 and rng.random() < 0.5:
        return start(0, 1)
    if rng.random() < 0.4:
        order, shift = int(rng.integers(5)), 0
        weights = [(-1) ** n * math.comb(order, n + 1) for n in range(order)]
        kind, predictor = 8 + order, ""
    else:
        order, precision = int(rng.integers(1, 33)), int(rng.integers(2, 16))
        shift, weights = precision, rng.integers(-(1 << precision - 1), 1 << precision - 1, order).tolist()
        kind = 31 + order
        predictor = _bits(precision - 1, 4) + _bits(shift, 5) + "".join(_bits(each, precision) for each in weights)
    errors = [
        levels[at] - (sum(weight * levels[at - 1 - n] for n, weight in enumerate(weights)) >> shift)
        for at in range(order, len(levels))
    ]
    if not errors or max(map(abs, errors)) >> 29 or rng.random() < 0.1:
        return start(1, len(levels))
    return start(kind, order) + predictor + _residuals(errors, order, rng)


def _frame(block, depth, number, is_variable, rng):
    planes, layout = [(plane, depth) for plane in block.T], block.shape[1] - 1
    if layout == 1 and depth < 32:
        (left, right), side = planes, (block[:, 0] - block[:, 1], depth + 1)
        choices = {1: planes, 8: [left, side], 9: [side, right], 10: [(block.sum(axis=1) >> 1, depth), side]}
        planes = choices[layout := int(rng.choice(list(choices)))]
    size_code = 6 if len(block) <= 256 else 7
    rate_code, rate = [(0, b""), (5, b""), (12, b"\x10"), (13, (16000).to_bytes(2)), (14, (1600).to_bytes(2))][
        rng.integers(5)
    ]
    depth_code = {8: 1, 12: 2, 16: 4, 20: 5, 24: 6, 32: 7}.get(depth, 0)
    head = bytes([0xFF, 0xF8 + is_variable, size_code << 4 | rate_code, layout << 4 | depth_code << 1])
    head += chr(number).encode() + (len(block) - 1).to_bytes(size_code - 5) + rate
    body = _bytes("".join(_subframe(*plane, rng) for plane in planes))
    return _with_checksum(_with_checksum(head, 8, 0x07) + body, 16, 0x8005)


def write_flac(levels, depth, block_size, is_variable, seed):
    """`levels` is int64, samples x channels, at 16 kHz."""
    rng, frames, place = np.random.default_rng(seed), [], 0
    while place < len(levels):
        block = levels[place : place + (int(rng.integers(16, block_size + 1)) if is_variable else block_size)]
        frames.append(_frame(block, depth, place if is_variable else len(frames), is_variable, rng))
        place += len(block)
    fields = [(16 if is_variable else block_size, 16), (block_size, 16), (0, 48), (16000, 20)]
    fields += [(levels.shape[1] - 1, 3), (depth - 1, 5), (len(levels), 36), (0, 128)]
    return b"fLaC\x80\0\0\x22" + _bytes("".join(_bits(*field) for field in fields)) + b"".join(frames)
