"""What the cells of a CSV file stand for: nulls, numbers, bools or text, by the rules of pandas."""

import dataclasses
import importlib
import re
from collections.abc import Iterable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING

from stoker._support.optional_pyarrow import pyarrow
from stoker.datasets._schema._types import arrow_type

if TYPE_CHECKING:
    import pyarrow as pa

#: What pandas reads as a missing value.
NULLS = (
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
)
TRUES, FALSES = ("True", "TRUE", "true"), ("False", "FALSE", "false")
#: What a column can be, from the narrowest.
DTYPES = ("int64", "uint64", "float64", "bool")
#: pyarrow is slow to refuse a long column, so it is first shown so many cells.
_TRIAL_CELLS = 32


def _compute() -> ModuleType:
    return importlib.import_module("pyarrow.compute")


def _content(cells: "pa.Array") -> bytes:
    """The text of all the cells that are not null."""
    present = pyarrow().concat_arrays([cells.drop_null()])
    return bytes(present.buffers()[2] or b"")


def spellings_of(values: Iterable[object]) -> Iterator[str]:
    """As in pandas, a whole number stands for "-999", "-999.0" and "-999.00" alike."""
    for text in map(str, values):
        yield text
        if whole := re.fullmatch(r"(-?\d+)(\.0+)?", text):
            yield from (whole[1], *(f"{whole[1]}.{'0' * zeros}" for zeros in range(1, 9)))


def without_zero_fractions(cells: "pa.Array") -> "pa.Array":
    return _compute().replace_substring_regex(cells, r"\.0*$", "")


@dataclasses.dataclass(frozen=True)
class Spellings:
    nulls: tuple[str, ...]
    trues: tuple[str, ...]
    falses: tuple[str, ...]
    decimal: str
    thousands: str | None

    def with_nulls(self, cells: "pa.Array") -> "pa.Array":
        arrow, compute = pyarrow(), _compute()
        # Looking a cell up costs more than measuring it.
        shortest = compute.min(compute.binary_length(cells)).as_py() or 0
        if not self.nulls or shortest > max(len(null.encode()) for null in self.nulls):
            return cells
        is_null = compute.is_in(cells, arrow.array(self.nulls))
        return compute.if_else(is_null, None, cells) if is_null.true_count else cells

    def parsed(self, cells: "pa.Array", dtype: str) -> "pa.Array | None":
        """None unless each cell that is not null spells a value of `dtype`."""
        if len(cells) > _TRIAL_CELLS and self.parsed(cells[:_TRIAL_CELLS], dtype) is None:
            return None
        return self._bools(cells) if dtype == "bool" else self._numbers(cells, arrow_type(dtype))

    def _bools(self, cells: "pa.Array") -> "pa.Array | None":
        compute = _compute()
        places = compute.index_in(compute.ascii_trim_whitespace(cells), pyarrow().array(self.trues + self.falses))
        return compute.less(places, len(self.trues)) if places.null_count == cells.null_count else None

    def _numbers(self, cells: "pa.Array", wanted: "pa.DataType") -> "pa.Array | None":
        arrow, compute = pyarrow(), _compute()
        if self.thousands:
            cells = compute.replace_substring(cells, self.thousands, "")
        if self.decimal != ".":
            cells = compute.replace_substring(compute.replace_substring(cells, ".", "?"), self.decimal, ".")
        # pyarrow would read "0x1F" as 31, and refuses a plus or a space.
        content = _content(cells)
        if b"x" in content or b"X" in content:
            return None
        if b"+" in content or b" " in content or b"\t" in content:
            cells = compute.replace_substring_regex(compute.ascii_trim_whitespace(cells), r"^\+([\d.])", r"\1")
        try:
            return cells.cast(wanted)
        except arrow.ArrowInvalid:
            return None


class Guess:
    """The dtype of a column, from all the cells that it has been shown."""

    def __init__(self, spellings: Spellings, is_text: bool) -> None:
        self._spellings = spellings
        self._possible = [] if is_text else list(DTYPES)
        #: In which `parsed` has given values.
        self._used: set[str] = set()
        self._has_nulls = self._has_fractions = False
        self._largest = 0.0

    def parsed(self, cells: "pa.Array") -> "pa.Array":
        """As the narrowest dtype that has held all the cells so far."""
        cells = self._spellings.with_nulls(cells)
        self._has_nulls |= cells.null_count > 0
        if cells.null_count == len(cells):
            return pyarrow().nulls(len(cells))
        while self._possible and (values := self._spellings.parsed(cells, self._possible[0])) is None:
            self._possible.pop(0)
        self._used.add(dtype := next(iter(self._possible), "string"))
        if dtype not in ("string", "bool"):
            # A later cell cannot make bools of these numbers, nor uint64 of a negative one.
            low, high = _compute().min_max(values).as_py().values()
            self._possible = [each for each in self._possible if each != "bool" and (each != "uint64" or not low < 0)]
            self._largest = max(self._largest, -low, high)
            if dtype == "float64" and not self._has_fractions:
                self._has_fractions = bool(_content(cells).translate(None, b"0123456789+- \t"))
        return cells if dtype == "string" else values

    @property
    def was_right(self) -> bool:
        """Whether all that `parsed` has given converts to `dtype` as its cells would."""
        return self._used <= {self.dtype, *["int64"] * (self.dtype == "float64" and self._largest < 2**53)}

    @property
    def dtype(self) -> str:
        """Integers with gaps are floats, as in pandas. Those that floats would round stay integers, or else text."""
        if not self._used:
            return "float64" if self._has_nulls else "string"
        dtype = next(iter(self._possible), "string")
        if self._largest >= 2**53:
            return "string" if dtype == "float64" and not self._has_fractions else dtype
        return "float64" if dtype == "int64" and self._has_nulls else dtype
