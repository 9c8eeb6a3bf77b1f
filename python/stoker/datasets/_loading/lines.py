"""A text file, perhaps compressed, as blocks of whole lines."""

import codecs
import lzma
import os
from collections.abc import Iterator
from typing import NamedTuple

from stoker._support.optional_pyarrow import pyarrow
from stoker._support.output import file_error
from stoker.errors import ArgumentError, DataError

COMPRESSIONS = ("gz", "bz2", "xz", "zst", "lz4")
BLOCK_BYTES = 4 << 20


class Block(NamedTuple):
    first_line: int
    text: str


def count_lines(text: str) -> int:
    """Of those that have ended."""
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _chunks(path: str) -> Iterator[bytes]:
    """The last is empty."""
    try:
        with lzma.open(path) if path.endswith(".xz") else pyarrow().input_stream(path) as stream:
            while chunk := stream.read(BLOCK_BYTES):
                yield chunk
    except (OSError, EOFError, lzma.LZMAError) as cause:
        if isinstance(cause, OSError) and cause.errno is not None:
            raise file_error(cause, path) from None
        raise DataError(f"{path}: it cannot be unpacked as {os.path.splitext(path)[1]}: {cause}") from None
    yield b""


def blocks(path: str, encoding: str | None, errors: str | None) -> Iterator[Block]:
    """Each but the last ends with a line's end. None is empty."""
    try:
        name = codecs.lookup(encoding or "utf-8").name
        codecs.lookup_error(errors or "strict")
    except LookupError as cause:
        raise ArgumentError(str(cause)) from None
    decoder = codecs.getincrementaldecoder("utf-8-sig" if name == "utf-8" else name)(errors or "strict")
    line, rest = 1, ""
    for chunk in _chunks(path):
        try:
            text = rest + decoder.decode(chunk, final=not chunk)
        except UnicodeError as cause:
            before = cause.object[: cause.start] if isinstance(cause, UnicodeDecodeError) else b""
            line += count_lines(before.decode(name, "replace"))
            raise DataError(
                f'{path}:{line}: it is not {name} text; pass its encoding=, such as "utf-16" or "cp1252"'
            ) from None
        if line == 1 and "\0" in text[:16]:
            raise DataError(
                f'{path}:1: it holds NUL bytes, so it is not {name} text; for UTF-16, pass encoding="utf-16"'
            )
        # A carriage return at the very end may be the first half of a line's end.
        end = (text.rfind("\n") + 1 or text.rfind("\r", 0, -1) + 1) if chunk else len(text)
        if end:
            yield Block(line, whole := text[:end])
            line += count_lines(whole)
        rest = text[end:]
