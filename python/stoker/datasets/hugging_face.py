"""Taking over the data sets of Hugging Face's `datasets`, which this module does not import."""

from collections.abc import Mapping
from typing import Any, Protocol, cast, overload

import numpy as np

from stoker.datasets._operations import _joining
from stoker.datasets._operations._rewriting import Views
from stoker.datasets._reading._reader import Format, names
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._table import Table, features_of, select
from stoker.datasets.arrow_dataset import Dataset
from stoker.datasets.dataset_dict import DatasetDict
from stoker.datasets.features import Features
from stoker.datasets.info import DatasetInfo
from stoker.errors import ArgumentTypeError, DataError, NotFoundError

__all__ = ["from_hugging_face"]


class Theirs(Protocol):
    """A `datasets.Dataset`."""

    @property
    def column_names(self) -> list[str]: ...


@overload
def from_hugging_face(source: Mapping[str, Theirs]) -> DatasetDict: ...
@overload
def from_hugging_face(source: Theirs) -> Dataset: ...
def from_hugging_face(source: Any) -> Dataset | DatasetDict:
    """Converts a data set of Hugging Face's `datasets` to stoker's, with the same rows, features and format.

    It maps the files that `datasets` has cached, and copies only the columns which that holds in memory.

    Args:
        source: A `datasets.Dataset` or a `datasets.DatasetDict`.
    """
    if isinstance(source, Mapping):
        return DatasetDict((str(split), from_hugging_face(cast(Theirs, each))) for split, each in source.items())
    if issubclass(type(source), Dataset):
        return source  # type: ignore[no-any-return]
    if not hasattr(source, "_indices"):
        raise ArgumentTypeError(f"it takes a Dataset or a DatasetDict of `datasets`, not {type(source).__name__}")
    features = Features.from_dict(source.features.to_dict())
    stripes = [
        {name: view for block in blocks for name, view in _views(block).items()}
        for blocks in getattr(source.data, "blocks", [[source.data]])
    ]
    views = _joining.end_to_end(stripes, {name: features[name] for name in source.column_names})
    if source._indices is not None:
        views = select(views, np.asarray(source._indices.column(0), np.int64))
    texts = ("description", "citation", "homepage", "license", "builder_name", "dataset_name", "config_name")
    info = DatasetInfo(**{name: getattr(source.info, name) for name in texts})
    dataset = Dataset._of(views, info, source.split and str(source.split))
    format = source.format
    dataset._format = Format.checked(
        format["type"], source._format_columns, format["output_all_columns"], dict(format["format_kwargs"])
    )
    return dataset


def _views(block: Any) -> Views:
    """Of one of the tables of `datasets`: a mapped file with the steps that it has taken since, or rows in memory."""
    mapped = _replayed(block.path, block.replays) if hasattr(block, "replays") else None
    if (
        mapped is not None
        and all(len(view.rows) == block.num_rows for view in mapped.values())
        and list(mapped) == block.column_names
    ):
        return mapped
    return _arrow.import_table(block.table).views()


def _replayed(path: str, steps: list[tuple[str, tuple[Any, ...], dict[str, Any]]]) -> Views | None:
    """None if a step changes values, or is not known here."""
    try:
        views = Table.open([path]).views()
    except (NotFoundError, DataError):
        return None
    for step, arguments, keywords in steps:
        if keywords:
            return None
        if step == "slice":
            start, length = (*arguments, None)[:2]
            views = select(views, slice(start, None if length is None else start + length))
        elif step == "drop":
            views = {name: view for name, view in views.items() if name not in names(arguments[0])}
        elif step == "select" and set(arguments[0]) <= views.keys():
            views = {name: views[name] for name in arguments[0]}
        elif step == "rename_columns" and not isinstance(arguments[0], Mapping):
            views = dict(zip(arguments[0], views.values(), strict=True))
        elif step != "replace_schema_metadata" and not (
            step == "cast" and arguments[0].equals(_arrow.schema(features_of(views)))
        ):
            return None
    return views
