"""Tables that are text: CSV and TSV as people save them, and JSON lines."""

import csv
import io
import json
import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from stoker import _native
from stoker._support.problems import Problem
from stoker.errors import DataError, StokerError
from stoker.sources.storage.access import Access
from stoker.sources.storage.files import File, in_parallel, is_remote, suffix_of
from stoker.sources.tables.roles import folded
from stoker.sources.tables.rows import NoTableError, Rows, whole

#: The header is among so many rows, below any title.
_HEADER_REACH = 20
_LINE_END = re.compile(r"\r\n|\r|\n")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


class _Sheet(NamedTuple):
    cells: dict[str, Sequence[object]]
    lines: list[int]
    faults: dict[int, str]
    has_decimal_commas: bool = False


class _TextRows(Rows):
    def __init__(self, access: Access, files: Sequence[File], known: Collection[str]) -> None:
        """`known` are the folded names by which a header is told from a title."""
        super().__init__(files)
        self._access, self._known = access, known
        self._sheets = [self._parse(file.name, self._text(file)) for file in files]
        self.has_decimal_commas = all(sheet.has_decimal_commas for sheet in self._sheets)
        for start, sheet in zip(self.starts.tolist(), self._sheets, strict=False):
            self.faults |= {start + row: cause for row, cause in sheet.faults.items()}

    def _parse(self, name: str, text: str) -> _Sheet:
        raise NotImplementedError

    def _text(self, file: File) -> str:
        if not is_remote(file.name):
            text, warning = _native.read_text(file.name)
        else:
            [content] = in_parallel(
                lambda name: self._access.remote.read_whole(name, "max_annotation_bytes"), [file.name]
            )
            with tempfile.TemporaryDirectory() as folder:
                with open(copy := os.path.join(folder, f"table.{suffix_of(file.name)}"), "wb") as output:
                    output.write(content)
                try:
                    text, warning = _native.read_text(copy)
                except StokerError as error:
                    raise type(error)(str(error).replace(copy, file.name)) from None
        if warning is not None:
            self.problems.append(Problem(file.name, *warning[1:]))
        return text

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for sheet in self._sheets for name in sheet.cells))

    @cached_property
    def counts(self) -> list[int]:
        return [len(sheet.lines) for sheet in self._sheets]

    def column(self, name: str) -> pa.Array:
        cells = [cell for sheet in self._sheets for cell in sheet.cells.get(name, [None] * len(sheet.lines))]
        return whole(self.array(name, cells))

    def lines(self) -> NDArray[np.int64]:
        return np.array([line for sheet in self._sheets for line in sheet.lines], np.int64)

    def problem(self, row: int, cause: str) -> Problem:
        file = self.file_of(row)
        return Problem(self.files[file].name, self._sheets[file].lines[row - self.starts[file]], cause, "error")


class CsvRows(_TextRows):
    format = "csv"

    def is_untyped(self, name: str) -> bool:
        return True

    def column(self, name: str) -> pa.Array:
        return super().column(name).cast(pa.large_string())

    def _parse(self, name: str, text: str) -> _Sheet:
        delimiter, header_line = self._find_header(name, text)
        records = _records(name, text, delimiter, header_line)
        header = next(records)[1]
        if repeated := [column for place, column in enumerate(header) if column and column in header[:place]]:
            raise DataError(f"{name}:{header_line}: two columns are called {repeated[0]!r}")
        rows: list[list[str]] = []
        lines, faults = [], {}
        for line, cells in records:
            # Files that were joined repeat their header.
            if any(cells) and cells != header:
                if any(cells[len(header) :]):
                    faults[len(rows)] = f"it has {len(cells)} cells, and the header has {len(header)}"
                rows.append(cells)
                lines.append(line)
        columns: dict[str, Sequence[object]] = {
            column: [cells[place] or None if place < len(cells) else None for cells in rows]
            for place, column in enumerate(header)
            if column
        }
        return _Sheet(columns, lines, faults, delimiter == ";")

    def _find_header(self, name: str, text: str) -> tuple[str, int]:
        """The delimiter, and the line that has the most names of columns."""
        filled = ((number, line) for number, line in enumerate(io.StringIO(text, None), 1) if line.strip(' ,;"\t\n'))
        first_lines = [(number, line[:65536].strip("\n")) for number, line in islice(filled, _HEADER_REACH)]
        best, found = (0, 0), None
        for number, line in first_lines:
            for delimiter in ",;\t|":
                cells = next(csv.reader([line.replace("\0", "")], delimiter=delimiter, skipinitialspace=True))
                known = len({folded(cell) for cell in cells if cell.strip()}.intersection(self._known))
                # A title may be one such word. A row of data may hold some too, but it is no wider than its header.
                width = sum(bool(cell.strip()) for cell in cells)
                if known and (width, known) > best and (best[0] < 2 or found is None or found[1] == number):
                    best, found = (width, known), (delimiter, number)
        if found is None:
            first = f"its first line is {first_lines[0][1][:120]!r}" if first_lines else "it is empty"
            raise NoTableError(
                f"{name}: no header names a column of images or clips, and {first}; add one, or pass "
                f'columns={{"image": ...}} or columns={{"audio": ...}} with a name from it'
            )
        return found


def _records(name: str, text: str, delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Each with the line on which it starts."""
    lines = _LINE_END.split(text)[first_line - 1 :]
    if delimiter == "\t" and len({line.count("\t") for line in lines if line.strip()}) == 1:
        # Many such files quote nothing, so that a sentence may open a quotation and never close it.
        for number, line in enumerate(lines, first_line):
            cells = [cell.strip() for cell in line.split("\t")]
            yield (
                number,
                [found[1].replace('""', '"') if (found := _QUOTED.fullmatch(cell)) else cell for cell in cells],
            )
        return
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    number = first_line
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = first_line + reader.line_num
    except csv.Error as cause:
        raise DataError(f"{name}:{number}: a quotation is not closed where its cell ends: {cause}") from None


class JsonRows(_TextRows):
    """A JSON object on each line, or one list of objects."""

    format = "jsonl"

    def _parse(self, name: str, text: str) -> _Sheet:
        records: list[object] = []
        lines, faults = [], {}
        if text.lstrip().startswith("["):
            try:
                records = json.loads(text)
            except (ValueError, RecursionError) as cause:
                raise NoTableError(f"{name}: the JSON is broken: {cause}") from None
            self._is_list, lines = True, list(range(len(records)))
        for number, line in enumerate(() if lines else _LINE_END.split(text), 1):
            if line.strip():
                lines.append(number)
                try:
                    records.append(json.loads(line))
                except (ValueError, RecursionError) as cause:
                    faults[len(records)] = f"the line is not JSON: {getattr(cause, 'msg', cause)}"
                    records.append({})
        objects = [record if isinstance(record, dict) else {} for record in records]
        faults |= {row: "it is no JSON object" for row, record in enumerate(records) if not isinstance(record, dict)}
        keys = dict.fromkeys(key for record in objects for key in record)
        return _Sheet({key: [record.get(key) for record in objects] for key in keys}, lines, faults)

    #: Whether a file is a list, whose rows go by their numbers.
    _is_list = False

    def problem(self, row: int, cause: str) -> Problem:
        return Rows.problem(self, row, cause) if self._is_list else super().problem(row, cause)
