"""CSV, with those options of `pandas.read_csv` that `datasets` passes on and pyarrow can honour."""

import bisect
import dataclasses
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from stoker._support.checks import whole_number
from stoker._support.optional_pyarrow import pyarrow
from stoker.datasets._loading import csv_values
from stoker.datasets._loading.builder import Builder, Splits, Target
from stoker.datasets._loading.csv_records import Dialect, Records, first_record, records, without_lines
from stoker.datasets._loading.csv_values import Guess, Spellings
from stoker.datasets._loading.lines import Block, blocks
from stoker.datasets._operations import _joining
from stoker.datasets._operations._rewriting import Views
from stoker.datasets._schema._types import FLOATS, INTEGERS, Feature, Value
from stoker.datasets._storage._gathering import gathered
from stoker.errors import ArgumentError, DataError

if TYPE_CHECKING:
    import pyarrow as pa

#: The value of `quoting` under which a quote is a letter like any other, `csv.QUOTE_NONE`.
_QUOTE_NONE = 3
#: Makes the values of a column from a file's path, some of its records, and the column's name and cells in those.
Parse = Callable[[str, Records, str, "pa.Array"], "pa.Array"]


@dataclasses.dataclass(frozen=True)
class Csv(Builder):
    """A column's type follows from all its cells, in all splits. If the first misled, the files are read again."""

    name, suffixes = "csv", ("csv", "tsv")

    sep: str | None = None
    delimiter: str | None = None
    header: int | str | None = "infer"
    names: Sequence[str] | None = None
    column_names: Sequence[str] | None = None
    usecols: Sequence[str | int] | None = None
    index_col: bool | None = None
    skiprows: int | None = None
    nrows: int | None = None
    skip_blank_lines: bool = True
    on_bad_lines: str = "error"
    quotechar: str = '"'
    quoting: int = 0
    doublequote: bool = True
    escapechar: str | None = None
    na_values: str | Sequence[object] | None = None
    keep_default_na: bool = True
    na_filter: bool = True
    true_values: Sequence[str] | None = None
    false_values: Sequence[str] | None = None
    decimal: str = "."
    thousands: str | None = None
    encoding: str | None = None
    encoding_errors: str | None = "strict"
    #: These change no row.
    chunksize: int | None = None
    engine: str | None = None
    memory_map: bool = False

    def __post_init__(self) -> None:
        for name in ("sep", "delimiter", "quotechar", "escapechar", "decimal", "thousands"):
            value = getattr(self, name)
            is_letter = isinstance(value, str) and len(value) == 1 and value.isascii() and value not in "\r\n_"
            if value not in (None, r"\t") and not is_letter:
                raise ArgumentError(f"{name} must be one character of ASCII, not {value!r}")
        if self.on_bad_lines not in ("error", "warn", "skip"):
            raise ArgumentError(f"on_bad_lines must be error, warn or skip, not {self.on_bad_lines!r}")
        if self.index_col is not None and self.index_col is not False:
            raise ArgumentError("a data set has no index, so index_col is not supported; use remove_columns")
        if isinstance(self.na_values, Mapping):
            raise ArgumentError("na_values must be a list for all columns, not a dict")
        if self.quoting not in (0, 1, _QUOTE_NONE):
            raise ArgumentError(f"quoting must be csv.QUOTE_MINIMAL, QUOTE_ALL or QUOTE_NONE, not {self.quoting!r}")

    @cached_property
    def _spellings(self) -> Spellings:
        given = [self.na_values] if isinstance(self.na_values, str | int | float) else self.na_values or ()
        nulls = (*csv_values.NULLS * self.keep_default_na, *csv_values.spellings_of(given)) * self.na_filter
        trues, falses = (*csv_values.TRUES, *(self.true_values or ())), (*csv_values.FALSES, *(self.false_values or ()))
        return Spellings(nulls, trues, falses, self.decimal, self.thousands)

    def read(self, splits: Splits, target: Target, texts: Sequence[str] = ()) -> dict[str, Views]:
        """Without features, the columns whose names end as one of `texts` are text, whatever they look like."""
        if target.features is not None:
            dtypes = {name: _parsed_as(feature) for name, feature in target.features.items()}
            return self._read_as(splits, target, dtypes, list(dtypes), self.on_bad_lines)
        guesses: dict[str, Guess] = {}

        def guessed(path: str, found: Records, name: str, cells: "pa.Array") -> "pa.Array":
            if name not in guesses:
                guesses[name] = Guess(self._spellings, is_text=name.endswith(tuple(texts)))
            return guesses[name].parsed(cells)

        kept = {
            split: gathered(self._tables(paths, None, self.on_bad_lines, guessed), target.in_memory, target.folder)
            for split, paths in splits.items()
        }
        dtypes = {name: guess.dtype for name, guess in guesses.items()}
        if not all(guess.was_right for guess in guesses.values()):
            kept.clear()
            return self._read_as(splits, target, dtypes, None, "skip")
        return {
            split: _joining.end_to_end(
                [table.views() for table in tables], {name: Value(dtypes[name]) for name in tables[0].features}
            )
            for split, tables in kept.items()
        }

    def _read_as(
        self, splits: Splits, target: Target, dtypes: dict[str, str], names: list[str] | None, on_bad_lines: str
    ) -> dict[str, Views]:
        def parse(path: str, found: Records, name: str, cells: "pa.Array") -> "pa.Array":
            return self._values(path, found, name, cells, dtypes[name])

        return {split: target.keep(self._tables(paths, names, on_bad_lines, parse)) for split, paths in splits.items()}

    def _tables(
        self, paths: list[str], wanted: list[str] | None, on_bad_lines: str, parse: Parse
    ) -> Iterator["pa.Table"]:
        """Of the columns that are `wanted`, or else of all, which must then be the same in each file."""
        names, is_empty = wanted, True
        for path in paths:
            for found in self._records(path, on_bad_lines):
                columns = self._chosen(path, found.cells)
                names = names or list(columns)
                if not (columns.keys() >= set(names) if wanted else columns.keys() == set(names)):
                    source = "the features have" if wanted else f"{paths[0]} has"
                    raise DataError(f"{path}: it has the columns {list(columns)}, and {source} {names}")
                table = pyarrow().table({name: parse(path, found, name, columns[name]) for name in names})
                if table.num_rows:
                    is_empty = False
                    yield table
        if is_empty:
            yield table

    def _values(self, path: str, found: Records, name: str, cells: "pa.Array", dtype: str) -> "pa.Array":
        cells = self._spellings.with_nulls(cells)
        if dtype == "string":
            return cells
        # A column that was asked for as bools may spell them 0 and 1, and one of integers may spell 3 as 3.0.
        spellings = dataclasses.replace(
            self._spellings, trues=(*self._spellings.trues, "1"), falses=(*self._spellings.falses, "0")
        )
        if (values := spellings.parsed(cells, dtype)) is None and dtype in INTEGERS:
            values = spellings.parsed(cells := csv_values.without_zero_fractions(cells), dtype)
        if values is None:
            row = bisect.bisect_left(
                range(len(cells)), True, key=lambda row: spellings.parsed(cells[: row + 1], dtype) is None
            )
            raise DataError(f'{path}:{found.line_of(row)}: column "{name}": {cells[row].as_py()[:60]!r} is not {dtype}')
        return values

    def _chosen(self, path: str, table: "pa.Table") -> dict[str, "pa.Array"]:
        names = table.column_names
        for wanted in self.usecols or ():
            if wanted not in names and wanted not in range(len(names)):
                raise ArgumentError(f"{path}: usecols has {wanted!r}, and the file has the columns {names}")
        return {
            name: _as_one(table.column(place))
            for place, name in enumerate(names)
            if self.usecols is None or name in self.usecols or place in self.usecols
        }

    def _records(self, path: str, on_bad_lines: str) -> Iterator[Records]:
        """At least one, so that a file of a header alone has its columns."""
        delimiter = (self.delimiter or self.sep or ("\t" if ".tsv" in path[-8:] else ",")).replace(r"\t", "\t")
        quote = None if self.quoting == _QUOTE_NONE else self.quotechar
        dialect = Dialect(delimiter, quote, self.escapechar, self.doublequote, self.skip_blank_lines)
        remaining = blocks(path, self.encoding, self.encoding_errors)
        first, skipped = Block(1, ""), whole_number(self.skiprows or 0, "skiprows")
        for block in remaining:
            if (first := without_lines(block, skipped + 1 - block.first_line)).text:
                break
        names, first = self._header(path, first, dialect)
        arrow, left = pyarrow(), None if self.nrows is None else whole_number(self.nrows, "nrows")
        yield Records(arrow.table({name: arrow.array([], arrow.string()) for name in names}), first, dialect)
        for found in records(path, itertools.chain([first], remaining), names, dialect, on_bad_lines):
            yield found._replace(cells=found.cells[:left])
            if left is not None and (left := left - found.cells.num_rows) <= 0:
                break

    def _header(self, path: str, block: Block, dialect: Dialect) -> tuple[list[str], Block]:
        """The names of the columns, and what follows the header."""
        given = self.column_names or self.names
        row = (None if given else 0) if self.header == "infer" else self.header
        cells, rest = first_record(path, block, dialect)
        for _ in range(0 if row is None else whole_number(row, "header")):
            cells, rest = first_record(path, rest, dialect)
        if not cells and not given:
            raise DataError(f"{path}: it is empty, and has not even a header")
        if (
            len(cells) == 1
            and not (self.sep or self.delimiter)
            and (other := set(";\t,") & set(cells[0]))
            and row is not None
        ):
            raise DataError(
                f"{path}:{rest.first_line - 1}: its header is the one name {cells[0][:80]!r}; "
                f"pass sep={min(other)!r} if those are several, or else sep={dialect.delimiter!r}"
            )
        if self.header == "infer" and not given and len(cells) > 2 and cells[0] and not any(cells[1:]):
            raise DataError(
                f"{path}:{rest.first_line - 1}: {cells[0][:80]!r} looks like a title, and not like a header; "
                "pass skiprows= with the number of lines above the header, or else header=0"
            )
        names = given or (cells if row is not None else map(str, range(len(cells))))
        return _distinct(list(names)), block if row is None else rest


def _as_one(cells: "pa.ChunkedArray") -> "pa.Array":
    """`combine_chunks` copies even a single chunk."""
    return cells.chunk(0) if cells.num_chunks == 1 else cells.combine_chunks()


def _distinct(names: list[str]) -> list[str]:
    """As pandas has them: "Unnamed: 0" for an empty name, and "a.1" for the second "a"."""
    distinct: dict[str, None] = {}
    for place, name in enumerate(names):
        numbered = (other for number in itertools.count(1) if (other := f"{name}.{number}") not in names)
        candidates = itertools.chain([name or f"Unnamed: {place}"], numbered)
        distinct[next(other for other in candidates if other not in distinct)] = None
    return list(distinct)


def _parsed_as(feature: Feature) -> str:
    """Labels, times and files are made from their text afterwards."""
    if not isinstance(feature, Value) or feature.dtype not in INTEGERS | FLOATS | {"bool"}:
        return "string"
    return "float32" if feature.dtype == "float16" else feature.dtype
