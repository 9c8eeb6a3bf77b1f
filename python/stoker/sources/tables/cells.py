"""Telling what the text in a column spells, and giving classes their numbers."""

import ast
import json
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stoker.errors import DataError
from stoker.sources.labels import NO_CLASS
from stoker.sources.tables.rows import Rows, flags, is_text, whole

#: How programs spell a missing number. Among names they are names, as NA is that of a country.
_MISSING = ("", "na", "n/a", "nan", "null", "none", "?", "inf", "-inf", "#n/a", "#div/0!", "#value!", "#ref!", "#num!")
_WHOLE, _REAL = r"^[-+]?\d{1,18}$", r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
#: A larger number is an id, and gets a label as a name does.
_MOST_CLASSES = 1 << 17


def typed(rows: Rows, name: str) -> pa.Array:
    """The column, with numbers and lists where all of its text spells them."""
    column = rows.column(name)
    if not rows.is_untyped(name):
        return column
    column = pc.if_else(pc.equal(column, ""), None, column)
    present = pc.if_else(pc.is_in(pc.utf8_lower(column), pa.array(_MISSING, column.type)), None, column)
    if rows.has_decimal_commas and pc.all(pc.match_substring_regex(present, _REAL.replace(r"\.", ","))).as_py():
        present = pc.replace_substring(present, ",", ".")
    for pattern, kind in [(_WHOLE, pa.int64()), (_REAL, pa.float64())]:
        if pc.all(pc.match_substring_regex(present, pattern)).as_py():
            return pc.utf8_ltrim(present, "+").cast(kind)
    if pc.all(pc.match_substring_regex(present, r"(?s)^(\[.*\]|\(.*\)|\{.*\})$")).as_py():
        return whole(rows.array(name, [cell and _literal(cell) for cell in present.to_pylist()]))
    return column


def _literal(cell: str) -> object:
    """A list or a dict as JSON, Python or NumPy writes one. Anything else stays text."""
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        pass
    # NumPy puts no commas, and Python would join two texts that only a space parts.
    spaced = (
        cell
        if "," in cell
        else re.sub(r"""(?<=['"])\s+(?=['"])|(?<=[\d.\]])\s+(?=[-\d.\[])(?![^'"]*['"])""", ",", cell)
    )
    try:
        return ast.literal_eval(spaced)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return cell


def reals(rows: Rows, name: str, column: pa.Array) -> NDArray[np.float64]:
    """A null is NaN. So is text that is no number, which costs its row."""
    if is_text(column.type):
        # pandas and spreadsheets write flags as words.
        for word, digit in [("(?i)^true$", "1"), ("(?i)^false$", "0")]:
            column = pc.replace_substring_regex(column, word, digit)
        is_number = pc.match_substring_regex(column, _REAL)
        rows.reject(flags(pc.invert(is_number)), f"its {name!r} is no number")
        column = pc.utf8_ltrim(pc.if_else(is_number, column, None), "+")
    try:
        return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    except pa.ArrowException:
        raise DataError(f"{rows.files[0].name}: the column {name!r} holds {column.type}, and not numbers") from None


def class_names_in(feature: object) -> list[str] | None:
    """Those of a `ClassLabel`, or of a list of them."""
    if isinstance(feature, list) and feature:
        return class_names_in(feature[0])
    if not isinstance(feature, dict):
        return None
    return list(map(str, feature["names"])) if feature.get("names") else class_names_in(feature.get("feature"))


class Numbering(NamedTuple):
    #: `NO_CLASS` for a null, and for a class that was not asked for.
    labels: NDArray[np.int64]
    is_null: NDArray[np.bool_]
    classes: list[str]
    #: Whether the classes are just those that occur, sorted, so that another split may number them otherwise.
    is_sorted: bool = False
    #: Whether the classes are just the numbers up to the largest that occurs, so that another split may have more.
    is_counted: bool = False


def numbered(values: pa.Array, stated: list[str] | None, wanted: Sequence[str] | None, place: str) -> Numbering:
    """`stated` are the names that the table gives its numbers, and `wanted` those that the user has listed."""
    if pa.types.is_boolean(values.type):
        values, stated = values.cast(pa.int64()), ["False", "True"]
    elif pa.types.is_floating(values.type) or pa.types.is_null(values.type):
        try:
            values = pc.if_else(pc.is_nan(values.cast(pa.float64())), None, values).cast(pa.int64())
        except pa.ArrowInvalid:
            raise DataError(f"{place} holds fractions, which are no classes") from None
    elif not (is_text(values.type) or pa.types.is_integer(values.type)):
        raise DataError(f"{place} holds {values.type}, and neither names nor numbers")
    encoded = values.dictionary_encode()
    distinct = encoded.dictionary.to_pylist()
    numbers = [value for value in distinct if isinstance(value, int)]
    # Hugging Face marks a row without a label with -1.
    name_of = {
        value: str(value) for value in distinct if value != "" and not (value == -1 and (stated or numbers == [-1]))
    }
    present = [number for number in numbers if number in name_of]
    is_by_number = bool(present) and min(present) >= 0
    if stated is None and wanted is not None and is_by_number and not set(name_of.values()).issubset(wanted):
        stated = None if all(name.isdigit() for name in wanted) else list(wanted)
    if is_counted := stated is None and is_by_number and max(present) < _MOST_CLASSES:
        stated = list(map(str, range(max(present) + 1)))
    if stated is not None and numbers:
        if outside := [number for number in present if not 0 <= number < len(stated)]:
            raise DataError(f"{place} holds the label {outside[0]}, and there are only {len(stated)} classes")
        name_of = {number: stated[number] for number in present}
    is_sorted = wanted is None and not (stated and numbers)
    classes = [name_of[value] for value in sorted(name_of)] if is_sorted else list(wanted or stated or ())
    label_of = {name: label for label, name in enumerate(classes)}
    # Two of the stated classes may have one name, as ImageNet's two cranes do.
    keeps_numbers = bool(numbers) and classes == stated
    labels = [
        NO_CLASS if value not in name_of else value if keeps_numbers else label_of.get(name_of[value], NO_CLASS)
        for value in distinct
    ]
    places = encoded.indices.fill_null(len(distinct)).to_numpy()
    is_null = np.array([*(value not in name_of for value in distinct), True])[places]
    return Numbering(
        np.array([*labels, NO_CLASS], np.int64)[places], is_null, classes, is_sorted, is_counted and wanted is None
    )
