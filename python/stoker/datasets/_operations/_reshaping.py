"""Taking dicts apart into columns, and gathering rows into lists."""

import importlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from stoker.datasets._operations import _joining
from stoker.datasets._operations._rewriting import Views, batch_rows, is_in_memory, remade
from stoker.datasets._schema._types import Feature, List
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._gathering import gathered
from stoker.datasets._storage._table import Part, Stored, View, features_of, row_count, select
from stoker.datasets.arrow_writer import in_memory
from stoker.datasets.features import members_of
from stoker.errors import ArgumentError

if TYPE_CHECKING:
    import pyarrow as pa


def flattened(views: Views, max_depth: int) -> Views:
    """Each key of a column of dicts becomes the column "name.key"."""
    for _ in range(1, max_depth):
        columns = [column for name, view in views.items() for column in _members(name, view)]
        if len(flat := dict(columns)) < len(columns):
            names = [name for name, _ in columns]
            raise ArgumentError(f"two columns would be called {max(names, key=names.count)!r}; rename one first")
        if flat.keys() == views.keys():
            break
        views = flat
    return views


def _members(name: str, view: View) -> Iterator[tuple[str, View]]:
    if (members := members_of(view.stored.feature)) is None:
        yield name, view
        return
    for place, (key, feature) in enumerate(members.items()):
        if view.stored.native.has_nulls():
            # What lies under a null dict may be anything, and has to become null itself.
            yield f"{name}.{key}", remade(view, feature, _member_at(place))
        else:
            parts = tuple(Part(table, (*path, place)) for table, path in view.stored.parts)
            yield f"{name}.{key}", View(Stored(parts, feature), view.rows)


def _member_at(place: int) -> Callable[["pa.ChunkedArray"], "pa.ChunkedArray"]:
    return lambda dicts: dicts.flatten()[place]


def run_starts(keys: "pa.Table") -> NDArray[np.int64]:
    """The rows at which any of the columns changes. Nulls are equal to each other."""
    compute, changes = importlib.import_module("pyarrow.compute"), np.zeros(keys.num_rows, bool)
    changes[:1] = True
    for name, values in zip(keys.column_names, keys.columns if keys.num_rows > 1 else (), strict=False):
        before, after = values[:-1], values[1:]
        try:
            differs = compute.not_equal(before, after).fill_null(False)
        except _arrow.pyarrow().ArrowException as cause:
            raise ArgumentError(f'column "{name}": its values cannot be compared: {cause}') from None
        changes[1:] |= np.asarray(compute.or_(differs, compute.xor(before.is_null(), after.is_null())))
    return np.flatnonzero(changes)


def batched(views: Views, bounds: Sequence[int]) -> Views:
    """A row for each two neighbouring bounds, with a list of the values between them."""
    features = features_of(views)
    lists: dict[str, Feature] = {name: List(feature) for name, feature in features.items()}
    if len(bounds) < 2:
        return in_memory({name: [] for name in lists}, lists).views(lists)
    arrow, row_schema, list_schema = _arrow.pyarrow(), _arrow.schema(features), _arrow.schema(lists)
    step = max(1, batch_rows(views) * len(bounds) // max(row_count(views), 1))

    def tables() -> Iterator["pa.Table"]:
        for first, last in itertools.pairwise([*range(0, len(bounds) - 1, step), len(bounds) - 1]):
            rows = _arrow.export(select(views, slice(bounds[first], bounds[last])), row_schema)
            offsets = arrow.array(np.subtract(bounds[first : last + 1], bounds[first]), arrow.int32())
            with _arrow.converting():
                columns = [arrow.ListArray.from_arrays(offsets, arrow.concat_arrays(each.chunks)) for each in rows]
            yield arrow.Table.from_arrays(columns, schema=list_schema)

    return _joining.of_tables(gathered(tables(), is_in_memory(views)))
