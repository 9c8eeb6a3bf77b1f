"""Data sets end to end. The rows stay where they lie, but for those of a column whose feature has to change."""

from collections.abc import Mapping, Sequence
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from stoker.datasets._operations._rewriting import Views, converted
from stoker.datasets._schema._types import Feature, Value
from stoker.datasets._storage._table import Rows, Stored, Table, View, row_count
from stoker.datasets._values import _infer
from stoker.datasets.arrow_writer import nulls
from stoker.errors import ArgumentError


def common_features(parts: Sequence[Views], widen: bool, mixes: bool = False) -> dict[str, Feature]:
    """Without `widen`, only a column of nulls may differ. If it `mixes`, what does not merge is `Json`."""
    features = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        found = [part[name].stored.feature for part in parts if name in part]
        try:
            features[name] = reduce(_infer.mix if mixes else _infer.merge, found)
            if not widen and any(each not in (features[name], Value("null")) for each in found):
                raise ArgumentError(f"its features differ: {found}; cast them first")
        except ArgumentError as error:
            raise ArgumentError(f'column "{name}": {error}') from None
    return features


def end_to_end(parts: Sequence[Views], features: Mapping[str, Feature]) -> Views:
    """A column that a part lacks is None in its rows."""
    alike = [_as_features(part, features) for part in parts]
    if len(alike) == 1:
        return alike[0]
    # Columns that shared their rows in every part share them again.
    shared: dict[tuple[object, ...], Rows] = {}
    return {name: _joined([part[name] for part in alike], feature, shared) for name, feature in features.items()}


def of_tables(tables: Sequence[Table]) -> Views:
    """Under the narrowest features that hold them all."""
    parts = [table.views() for table in tables]
    return end_to_end(parts, common_features(parts, widen=True))


def _as_features(part: Views, features: Mapping[str, Feature]) -> Views:
    missing = {name: nulls(row_count(part), feature) for name, feature in features.items() if name not in part}
    return converted(part | missing, features)


def _joined(views: Sequence[View], feature: Feature, shared: dict[tuple[object, ...], Rows]) -> View:
    if all(isinstance(view.rows, range) and view.rows == range(view.stored.num_rows) for view in views):
        stored = Stored(tuple(part for view in views for part in view.stored.parts), feature)
        return View(stored, range(stored.num_rows))
    # Each column counts once, or joining the pieces of a data set again and again would double its parts each time.
    starts, end = dict[Stored, int](), 0
    for view in views:
        if view.stored not in starts:
            starts[view.stored], end = end, end + view.stored.num_rows
    key = tuple((view.rows if isinstance(view.rows, range) else id(view.rows), starts[view.stored]) for view in views)
    if key not in shared:
        shared[key] = np.concatenate([_listed(view.rows, starts[view.stored]) for view in views])
    stored = (
        Stored(tuple(part for each in starts for part in each.parts), feature)
        if starts.keys() - {views[0].stored}
        else views[0].stored
    )
    return View(stored, shared[key])


def _listed(rows: Rows, start: int) -> NDArray[np.int64]:
    if isinstance(rows, range):
        return np.arange(start + rows.start, start + rows.stop, rows.step, dtype=np.int64)
    return rows + start if start else rows
