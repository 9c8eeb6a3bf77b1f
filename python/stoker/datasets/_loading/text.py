"""Plain text: a row for each line, paragraph or file."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING

from stoker._support.optional_pyarrow import pyarrow
from stoker.datasets._loading.builder import Builder, Splits, Target
from stoker.datasets._loading.lines import blocks, with_plain_line_ends
from stoker.datasets._operations._rewriting import Views
from stoker.errors import ArgumentError

if TYPE_CHECKING:
    import pyarrow as pa


@dataclasses.dataclass(frozen=True)
class Text(Builder):
    name, suffixes = "text", ("txt",)

    encoding: str = "utf-8"
    encoding_errors: str | None = None
    keep_linebreaks: bool = False
    sample_by: str = "line"
    #: It changes no row.
    chunksize: int | None = None

    def read(self, splits: Splits, target: Target) -> dict[str, Views]:
        if self.sample_by not in ("line", "paragraph", "document"):
            raise ArgumentError(f"sample_by must be line, paragraph or document, not {self.sample_by!r}")
        column = next(iter(target.features or ["text"]))
        return {split: target.keep(self._tables(paths, column)) for split, paths in splits.items()}

    def _tables(self, paths: list[str], column: str) -> Iterator["pa.Table"]:
        arrow = pyarrow()
        yield arrow.table({column: arrow.array([], arrow.string())})
        for path in paths:
            yield from (arrow.table({column: arrow.array(rows, arrow.string())}) for rows in self._rows(path))

    def _rows(self, path: str) -> Iterator[list[str]]:
        texts = (with_plain_line_ends(block.text) for block in blocks(path, self.encoding, self.encoding_errors))
        if self.sample_by == "document":
            yield ["".join(texts)]
            return
        rest = ""
        for text in texts:
            *rows, rest = (rest + text).split("\n" if self.sample_by == "line" else "\n\n")
            if self.sample_by == "paragraph":
                yield [row for row in rows if row]
            else:
                yield [row + "\n" for row in rows] if self.keep_linebreaks else rows
        yield [rest] if rest else []
