"""The records of a JSON file as Python's values, for files that pyarrow cannot or must not parse."""

import itertools
import json
import re
from collections.abc import Iterator

from stoker.datasets._loading.lines import Block
from stoker.errors import DataError

Record = dict[str, object]

_SPACE = re.compile(r"[\s\ufeff]*")
_BATCH_RECORDS = 10_000


def records(path: str, blocks: Iterator[Block], field: str | None, column: str) -> Iterator[list[Record]]:
    """In batches. A list of values that are no objects gives each under the key `column`."""
    first = next((block for block in blocks if block.text.strip()), None)
    if first is None:
        return
    blocks = itertools.chain([first], blocks)
    if field is None and not first.text.lstrip().startswith("["):
        yield from _of_lines(path, blocks)
        return
    found = _of_document(path, Block(first.first_line, "".join(block.text for block in blocks)), field, column)
    yield from (found[start : start + _BATCH_RECORDS] for start in range(0, len(found), _BATCH_RECORDS))


def _of_document(path: str, block: Block, field: str | None, column: str) -> list[Record]:
    try:
        found = json.loads(block.text)
    except (ValueError, RecursionError) as cause:
        line = block.first_line + getattr(cause, "lineno", 1) - 1
        raise DataError(f"{path}:{line}: the JSON is broken: {getattr(cause, 'msg', cause)}") from None
    if field is not None:
        if not isinstance(found, dict) or field not in found:
            raise DataError(
                f"{path}: it has no field {field!r}" + (f"; it has {list(found)}" if isinstance(found, dict) else "")
            )
        found = found[field]
    if isinstance(found, dict) and all(isinstance(values, list) for values in found.values()):
        if len(set(map(len, found.values()))) > 1:
            raise DataError(f"{path}: the lists under {field!r} are not of one length")
        return [dict(zip(found, values, strict=True)) for values in zip(*found.values(), strict=True)]
    if not isinstance(found, list):
        raise DataError(f"{path}: the field {field!r} must be a list of records, or a dict of columns")
    kinds = set(map(type, found))
    if dict in kinds and len(kinds) > 1:
        place = next(place for place, item in enumerate(found) if not isinstance(item, dict))
        raise DataError(f"{path}: item {place} of its list is no JSON object, as the others are")
    return found if dict in kinds else [{column: item} for item in found]


def _of_lines(path: str, blocks: Iterator[Block]) -> Iterator[list[Record]]:
    carried = Block(0, "")
    for block in blocks:
        if not carried.text and (found := one_on_each_line(block.text)) is not None:
            yield found
        else:
            found, carried = _one_by_one(
                path, Block(carried.first_line, carried.text + block.text) if carried.text else block
            )
            yield found
    if carried.text:
        raise DataError(
            f"{path}:{carried.first_line}: the JSON is broken: the file ends within the record that starts here"
        )


def one_on_each_line(text: str) -> list[Record] | None:
    """None unless each line is one object. One call for all of them takes half the time."""
    lines = [line for line in text.split("\n") if line.strip()]
    try:
        found = json.loads(f"[{','.join(lines)}]")
    except (ValueError, RecursionError):
        return None
    return found if len(found) == len(lines) and set(map(type, found)) <= {dict} else None


def _one_by_one(path: str, block: Block) -> tuple[list[Record], Block]:
    """Objects that may span lines, and the start of one that goes on past the block."""
    found: list[Record] = []
    text, decode, place = block.text, json.JSONDecoder().raw_decode, 0

    def line_at(place: int) -> int:
        return block.first_line + text.count("\n", 0, place)

    while (start := _SPACE.match(text, place).end()) < len(text):  # type: ignore[union-attr]
        try:
            record, place = decode(text, start)
        except (ValueError, RecursionError) as cause:
            if (stop := getattr(cause, "pos", start)) >= len(text):
                return found, Block(line_at(start), text[start:])
            later = f", as line {line_at(stop)} shows" if line_at(stop) != line_at(start) else ""
            raise DataError(
                f"{path}:{line_at(start)}: the JSON is broken{later}: {getattr(cause, 'msg', cause)}"
            ) from None
        if not isinstance(record, dict):
            raise DataError(f"{path}:{line_at(start)}: it is no JSON object: {text[start:place][:60]!r}")
        found.append(record)
    return found, Block(0, "")
