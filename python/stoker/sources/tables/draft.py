"""The columns of a scan while they are filled in, with a row for each of the table's."""

import numpy as np
import pyarrow as pa

from stoker.errors import DataError
from stoker.sources.columns import Column, Columns
from stoker.sources.request import Request
from stoker.sources.tables.cells import Numbering
from stoker.sources.tables.roles import Roles
from stoker.sources.tables.rows import Rows


class Draft:
    def __init__(self, rows: Rows, request: Request) -> None:
        self.rows, self.request, self.roles = rows, request, Roles(rows, request)
        self.columns = Columns()
        #: The rows that are left out for no fault of theirs, such as those of another split.
        self.is_skipped = np.zeros(len(rows), bool)
        #: See `Numbering.is_sorted` and `is_counted`.
        self.has_sorted_classes = self.has_counted_classes = False

    def place(self, name: str) -> str:
        return f"{self.request.place}: the column {name!r}"

    def put_texts(self, name: str, texts: pa.Array) -> None:
        """A null is empty."""
        binary = pa.concat_arrays([texts.cast(pa.large_binary()).fill_null(b"")])
        offsets = np.frombuffer(binary.buffers()[1], np.uint64, len(binary) + 1)
        self.columns[name] = Column(offsets, is_offsets=True)
        self.columns[f"{name}.bytes"] = Column(np.frombuffer(binary.buffers()[2], np.uint8, int(offsets[-1])), name)

    def put_classes(self, numbering: Numbering, items: str) -> None:
        self.columns.put_texts("classes", numbering.classes, "class")
        self.has_sorted_classes, self.has_counted_classes = numbering.is_sorted, numbering.is_counted
        unwanted = int(((numbering.labels < 0) & ~numbering.is_null).sum())
        if unwanted and not (numbering.labels >= 0).any():
            raise DataError(f"{self.request.place}: it has none of the classes {numbering.classes[:5]}")
        if unwanted:
            self.rows.notes.append(f"{unwanted} {items} are of other classes than those in classes=, and are left out")
