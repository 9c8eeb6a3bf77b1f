"""Copying columns, as they are or under other features."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from stoker._support.checks import StrPath
from stoker.datasets._reading._reader import Format, Reader
from stoker.datasets._schema._coded import Audio, Image, Json, Media, Translation
from stoker.datasets._schema._types import BINARIES, TEXTS, Coded, Feature, Undecoded, Value, leaves, with_leaves
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._gathering import gathered
from stoker.datasets._storage._table import View, row_bytes, row_count, select
from stoker.datasets._values import _coding, _embedding
from stoker.datasets.arrow_writer import Collector, nulls

if TYPE_CHECKING:
    import pyarrow as pa

Views = dict[str, View]

#: Rows are converted in batches of at most so many, and of about so many bytes.
_BATCH_ROWS, _BATCH_BYTES = 10_000, 16 << 20


def is_in_memory(*parts: Views) -> bool:
    return not any(view.stored.paths for part in parts for view in part.values())


def rewritten(
    parts: Sequence[Views], features: Mapping[str, Feature], keep_in_memory: bool, path: StrPath | None = None
) -> Views:
    """A column that a part lacks is null there."""
    if not features:
        return {}
    with Collector(keep_in_memory, path, features=features) as collector:
        for part in parts:
            collector._write_views({name: part.get(name) or nulls(row_count(part)) for name in features})
        return collector.table().views(dict(features))


def batch_rows(views: Views, most: int = _BATCH_ROWS, nbytes: int = _BATCH_BYTES) -> int:
    return max(1, min(most, int(nbytes / max(row_bytes(views), 1))))


def read_in_batches(views: Views) -> Iterator[dict[str, list[Any]]]:
    """As Python's values, in which files are not decoded."""
    reader = Reader(_coding.undecoded(views, (Image, Audio)), Format())
    return reader.batches(batch_rows(views), row_count(views))


def remade(view: View, feature: Feature, change: Callable[["pa.ChunkedArray"], "pa.Array | pa.ChunkedArray"]) -> View:
    """What `change` makes of each batch, which must be of the type of `feature`."""
    views, schema = {"": view}, _arrow.schema({"": feature})
    batches = Reader(views, Format("arrow")).batches(batch_rows(views), len(view.rows))
    tables = gathered(
        (_arrow.pyarrow().table([change(batch[0])], schema=schema) for batch in batches), is_in_memory(views)
    )
    return tables[0].views({"": feature})[""] if tables else nulls(0, feature)


def converted(views: Views, features: Mapping[str, Feature]) -> Views:
    """In the order of `features`. Only the columns whose buffers change are copied."""
    return {name: _converted(name, views[name], feature) for name, feature in features.items()}


def _converted(name: str, view: View, wanted: Feature) -> View:
    stored = view.stored.feature
    if stored is wanted or _as_stored(stored) == _as_stored(wanted):
        return view.as_feature(wanted)
    if isinstance(wanted, Media) and isinstance(stored, Value) and stored.dtype in TEXTS | BINARIES:
        return remade(view, wanted, lambda values: _as_files(values, stored.dtype in TEXTS))
    is_parsed = Json in map(type, leaves(stored)) and getattr(wanted, "dtype", None) not in TEXTS
    if is_parsed or any(isinstance(leaf, Coded) and not isinstance(leaf, Undecoded) for leaf in leaves(wanted)):
        with Collector(is_in_memory({name: view}), features={name: wanted}) as collector:
            for batch in read_in_batches({name: view}):
                collector.write_batch(batch)
            return collector.table().views({name: wanted})[name]
    if not _arrow.needs_cast(stored, wanted, with_text=True):
        return rewritten([{name: view}], {name: wanted}, is_in_memory({name: view}))[name]
    # The core's copy holds the values to the rules of `wanted`, which pyarrow does not know.
    with Collector(is_in_memory({name: view}), features={name: wanted}) as collector:
        for start in range(0, len(view.rows), _BATCH_ROWS):
            some = select({name: view}, slice(start, start + _BATCH_ROWS))[name]
            collector._write_views({name: _arrow.cast(name, some, wanted)})
        return collector.table().views({name: wanted})[name]


def _as_stored(feature: Feature) -> object:
    """Equal for features that differ only in how they decode. The order of a dict's keys counts."""

    def stored(leaf: Feature) -> Feature:
        return leaf.storage if isinstance(leaf, Media | Translation) else Json() if isinstance(leaf, Json) else leaf

    return repr(plain := with_leaves(feature, stored)), plain


def _as_files(values: "pa.ChunkedArray", are_paths: bool) -> "pa.Array":
    arrow = _arrow.pyarrow()
    given = values.combine_chunks().cast(arrow.string() if are_paths else arrow.binary())
    absent = arrow.nulls(len(given), arrow.binary() if are_paths else arrow.string())
    members = [absent, given] if are_paths else [given, absent]
    return arrow.StructArray.from_arrays(members, ["bytes", "path"], mask=given.is_null())


def with_files_embedded(views: Views) -> Views:
    """Only the columns that name files are copied, and never into memory, since the files may be large."""
    linked = {name: view for name, view in views.items() if _embedding.names_files(view)}
    if not linked:
        return views
    features, reader = (
        {name: view.stored.feature for name, view in linked.items()},
        Reader(_coding.undecoded(linked), Format()),
    )
    with Collector(False, features=features, embed_local_files=True) as collector:
        for row in range(row_count(linked)):
            collector.write(reader.row(row))
        return views | collector.table().views(features)
