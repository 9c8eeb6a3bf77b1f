"""Making one data set of several."""

import dataclasses
from collections.abc import Iterable

from stoker._support.checks import whole_number
from stoker.datasets._operations import _rewriting
from stoker.datasets.arrow_dataset import Dataset
from stoker.datasets.info import DatasetInfo
from stoker.errors import ArgumentError


def concatenate_datasets(
    dsets: Iterable[Dataset], info: DatasetInfo | None = None, split: str | None = None, axis: int = 0
) -> Dataset:
    """End to end, which copies the rows; or with `axis=1` side by side, which does not.

    End to end, a column that one of them lacks is None in its rows. The format is kept if all have the same.
    """
    parts = list(dsets)
    if not parts or not all(isinstance(part, Dataset) for part in parts):
        raise ArgumentError("concatenate_datasets takes a list of one or more data sets")
    if whole_number(axis, "axis", 0, 1) == 0:
        parts = [part for part in parts if len(part)] or parts[:1]
        columns = [part._views for part in parts]
        features = _rewriting.common_features(columns, widen=False)
        views = _rewriting.rewritten(columns, features, _rewriting.is_in_memory(*columns))
        joined = parts[0]._derived(views, sum(map(len, parts)))
    else:
        views = {name: view for part in parts for name, view in part._views.items()}
        if len(set(map(len, parts))) > 1 or len(views) < sum(part.num_columns for part in parts):
            raise ArgumentError("side by side, data sets need the same number of rows and different columns")
        joined = parts[0]._derived(views)
    if any(part.format != parts[0].format for part in parts):
        joined.reset_format()
    joined.info, joined.split = dataclasses.replace(info or joined.info, features=joined.features), split
    return joined
