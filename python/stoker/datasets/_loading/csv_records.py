"""The cells of a CSV file as text. pyarrow parses them, a block of lines at a time."""

import contextlib
import csv
import dataclasses
import importlib
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from stoker._support.optional_pyarrow import pyarrow
from stoker.datasets._loading.lines import Block, count_lines
from stoker.errors import DataError, DataWarning

if TYPE_CHECKING:
    import _csv

    import pyarrow as pa

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n|\Z)")


@dataclasses.dataclass(frozen=True)
class Dialect:
    delimiter: str
    quote: str | None
    escape: str | None
    doubles_quotes: bool
    skips_blank_lines: bool

    def reader(self, text: str) -> "_csv.Reader":
        return csv.reader(
            (line[0] for line in _LINE.finditer(text)),
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            doublequote=self.doubles_quotes,
        )


class Records(NamedTuple):
    cells: "pa.Table"
    block: Block
    dialect: Dialect

    def line_of(self, row: int) -> int:
        reader, passed = self.dialect.reader(self.block.text), 0
        with contextlib.suppress(csv.Error):
            for cells in reader:
                if len(cells) == self.cells.num_columns and (row := row - 1) < 0:
                    break
                passed = reader.line_num
        return self.block.first_line + passed


def without_lines(block: Block, count: int) -> Block:
    end = max((line.end() for _, line in zip(range(count), _LINE.finditer(block.text), strict=False)), default=0)
    return Block(block.first_line + count_lines(block.text[:end]), block.text[end:])


def first_record(path: str, block: Block, dialect: Dialect) -> tuple[list[str], Block]:
    """The cells of the first record that is not blank, and what follows it."""
    reader = dialect.reader(block.text)
    try:
        cells = next((cells for cells in reader if cells[1:] or "".join(cells).strip()), [])
    except csv.Error as cause:
        raise DataError(f"{path}:{block.first_line}: its header cannot be read: {cause}") from None
    return cells, without_lines(block, reader.line_num)


def records(
    path: str, blocks: Iterator[Block], names: Sequence[str], dialect: Dialect, on_bad_lines: str
) -> Iterator[Records]:
    """A record that a block's end cuts in two, within a quoted cell, is carried over to the next block."""
    carried = Block(0, "")
    for block in blocks:
        text = carried.text + block.text
        block = Block(
            carried.first_line if carried.text else block.first_line,
            text if text.endswith(("\n", "\r")) else text + "\n",
        )
        if text:
            cells, unfinished = _parsed(path, block, names, dialect, on_bad_lines)
            whole = block.text[: len(block.text) - len(unfinished)]
            carried = Block(block.first_line + count_lines(whole) if unfinished else 0, unfinished)
            yield Records(cells, block, dialect)
    if carried.text:
        raise DataError(
            f"{path}:{carried.first_line}: a quotation opens in this record and is never closed; "
            "if quotes are plain text in this file, pass quoting=3"
        )


def _parsed(
    path: str, block: Block, names: Sequence[str], dialect: Dialect, on_bad_lines: str
) -> tuple["pa.Table", str]:
    """The whole records, and the text of one that is not.

    pyarrow does not say whether its input ended within quotes. So a tail is added that closes any quotation, and that
    has too many cells: whatever record it ends up in comes to the handler of bad rows.
    """
    arrow, arrow_csv = pyarrow(), importlib.import_module("pyarrow.csv")
    tail = f"_{dialect.quote or ''}{dialect.delimiter * len(names)}_"
    bad: list[tuple[str, int]] = []

    def note(row: "pa.csv.InvalidRow") -> str:
        bad.append((row.text, row.actual_columns))
        return "skip"

    content = (block.text + tail).encode()
    try:
        cells = arrow_csv.read_csv(
            arrow.BufferReader(content),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=names),
            arrow_csv.ParseOptions(
                delimiter=dialect.delimiter,
                quote_char=dialect.quote or False,
                double_quote=dialect.doubles_quotes,
                escape_char=dialect.escape or False,
                newlines_in_values=True,
                ignore_empty_lines=dialect.skips_blank_lines,
                invalid_row_handler=note,
            ),
            arrow_csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, arrow.string())),
        )
    except (arrow.ArrowException, OverflowError) as cause:
        raise DataError(f"{path}:{block.first_line}: the CSV from here on cannot be read: {cause}") from None
    unfinished, place = bad.pop()[0].removesuffix(tail), 0
    for text, count in bad if on_bad_lines != "skip" else ():
        if text.strip():
            found = re.compile(rf"(?<![^\r\n]){re.escape(text)}[\r\n]").search(block.text, place)
            place = found.end() if found else place
            line = block.first_line + count_lines(block.text[: found.start() if found else 0])
            message = f"{path}:{line}: it has {count} cells, and the header has {len(names)}: {text[:80]!r}"
            if on_bad_lines == "error":
                raise DataError(f'{message}; mend it, or pass sep=, skiprows= or on_bad_lines="skip"')
            warnings.warn(message, DataWarning, stacklevel=2)
    return cells, unfinished
