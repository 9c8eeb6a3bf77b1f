"""Philox4x32-10 and the streams made from it."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np

from stoker.reference._types import Array

AUGMENT, ORDER, STAND_IN, DERIVE = range(4)
_WORD = 2**32


def philox(counter: Sequence[int], key: Sequence[int]) -> list[int]:
    (a, b, c, d), (low, high) = counter, key
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = second // _WORD ^ b ^ low, second % _WORD, first // _WORD ^ d ^ high, first % _WORD
        low, high = (low + 0x9E3779B9) % _WORD, (high + 0xBB67AE85) % _WORD
    return [a, b, c, d]


def stream(seed: int, epoch: int, purpose: int, sample: int, lane: int) -> Iterator[int]:
    """The 64-bit words that are drawn for one sample."""
    key = philox([epoch % _WORD, epoch // _WORD, purpose, 0], [seed % _WORD, seed // _WORD])[:2]
    for block in count():
        a, b, c, d = philox([block, lane, sample % _WORD, sample // _WORD], key)
        yield a + b * _WORD
        yield c + d * _WORD


def words(seed: int, length: int) -> Array:
    """The 32-bit words for pixels: each is a keyed hash of its index."""

    def mix(word: Array) -> Array:
        word = (word ^ word >> 16) * np.uint32(0x7FEB352D)
        mixed: Array = (word ^ word >> 15) * np.uint32(0x846CA68B)
        return mixed

    word = mix(mix(np.arange(length, dtype=np.uint32) + np.uint32(seed % _WORD)) ^ np.uint32(seed // _WORD))
    word ^= word >> 16
    return word


def unit(word: int) -> float:
    """A word as a number in [0, 1)."""
    return (word >> 11) / 2**53


def order(length: int, seed: int, epoch: int) -> list[int]:
    """The shuffled order of an epoch: a Feistel network, repeated until its result is in range."""
    words = stream(seed, epoch, ORDER, 0, 0)
    keys = [next(words) for _ in range(8)]
    half = 1 << max(4, -(-(length - 1).bit_length() // 2))

    def permute(value: int) -> int:
        while True:
            left, right = divmod(value, half)
            for key in keys:
                left, right = right, left ^ _mix(right ^ key) % half
            value = left * half + right
            if value < length:
                return value

    return [permute(position) for position in range(length)]


def _mix(value: int) -> int:
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
    return value ^ value >> 31
