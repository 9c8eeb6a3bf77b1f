"""Making one data set of several."""

import dataclasses
from collections.abc import Iterable, Sequence

from stoker._support.checks import whole_number
from stoker.datasets._operations import _interleaving, _joining
from stoker.datasets.arrow_dataset import Dataset
from stoker.datasets.info import DatasetInfo
from stoker.errors import ArgumentError


def _checked(given: Iterable[Dataset], function: str) -> list[Dataset]:
    parts = list(given)
    if not parts or not all(isinstance(part, Dataset) for part in parts):
        raise ArgumentError(
            f"{function} takes a list of one or more of stoker's data sets; from_hugging_face converts others"
        )
    return parts


def concatenate_datasets(
    dsets: Iterable[Dataset], info: DatasetInfo | None = None, split: str | None = None, axis: int = 0
) -> Dataset:
    """Joins data sets end to end or side by side, without copying a row.

    End to end, a column that one of them lacks is None in its rows. The format is kept if all have the same.

    Args:
        dsets: The data sets.
        info: The description of the data set.
        split: The name of the split that the data set stands for.
        axis: 0 appends rows, and 1 appends columns.
    """
    parts = _checked(dsets, "concatenate_datasets")
    if whole_number(axis, "axis", 0, 1) == 0:
        parts = [part for part in parts if len(part)] or parts[:1]
        columns = [part._views for part in parts]
        views = _joining.end_to_end(columns, _joining.common_features(columns, widen=False))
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


def interleave_datasets(
    datasets: Iterable[Dataset],
    probabilities: Sequence[float] | None = None,
    seed: int | None = None,
    info: DatasetInfo | None = None,
    split: str | None = None,
    stopping_strategy: str = "first_exhausted",
) -> Dataset:
    """Mixes the rows of several data sets, without copying them.

    Args:
        datasets: The data sets.
        probabilities: The probability that the next row comes from each data set. By default they take turns.
        seed: The seed of the draws by `probabilities`.
        info: The description of the data set.
        split: The name of the split that the data set stands for.
        stopping_strategy: "first_exhausted" ends when one data set has given all its rows. "all_exhausted" ends when
            all have, and starts the others again; "all_exhausted_without_replacement" gives each row once.
    """
    parts = _checked(datasets, "interleave_datasets")
    rows = _interleaving.interleaved_rows([len(part) for part in parts], probabilities, seed, stopping_strategy)
    return concatenate_datasets(parts, info, split).select(rows)
