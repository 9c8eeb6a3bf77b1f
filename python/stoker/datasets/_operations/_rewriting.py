"""Copying columns: under other features, or those of several data sets end to end."""

from collections.abc import Mapping, Sequence
from functools import reduce

from stoker._support.checks import StrPath
from stoker.datasets._reading._reader import Format, Reader
from stoker.datasets._schema._types import Feature, Value
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._table import View, row_count, select
from stoker.datasets._values import _embedding, _infer
from stoker.datasets.arrow_writer import Collector, nulls
from stoker.errors import ArgumentError

Views = dict[str, View]

#: The rows that pyarrow converts at a time.
_CAST_ROWS = 10_000


def is_in_memory(*parts: Views) -> bool:
    return not any(view.stored.table.paths for part in parts for view in part.values())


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


def converted(views: Views, features: Mapping[str, Feature]) -> Views:
    """In the order of `features`. Only the columns that change are copied."""
    changed = {name: wanted for name, wanted in features.items() if wanted != views[name].stored.feature}
    for name, feature in list(changed.items()):
        if _arrow.needs_cast(views[name].stored.feature, feature, with_text=True):
            with Collector(is_in_memory(views), features={name: changed.pop(name)}) as collector:
                for start in range(0, row_count(views), _CAST_ROWS):
                    view = select({name: views[name]}, slice(start, start + _CAST_ROWS))[name]
                    collector._write_views({name: _arrow.cast(name, view, feature)})
                views = views | collector.table().views({name: feature})
    views = views | rewritten([views], changed, is_in_memory(views))
    return {name: views[name] for name in features}


def with_files_embedded(views: Views) -> Views:
    """Only the columns that name files are copied, and never into memory, since the files may be large."""
    linked = {name: view for name, view in views.items() if _embedding.names_files(view)}
    if not linked:
        return views
    features, reader = {name: view.stored.feature for name, view in linked.items()}, Reader(linked, Format())
    with Collector(False, features=features, embed_local_files=True) as collector:
        for row in range(row_count(linked)):
            collector.write(reader.row(row))
        return views | collector.table().views(features)


def common_features(parts: Sequence[Views], widen: bool) -> dict[str, Feature]:
    """Without `widen`, only a column of nulls may differ."""
    features = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        found = [part[name].stored.feature for part in parts if name in part]
        try:
            features[name] = reduce(_infer.merge, found)
            if not widen and any(each not in (features[name], Value("null")) for each in found):
                raise ArgumentError(f"its features differ: {found}; cast them first")
        except ArgumentError as error:
            raise ArgumentError(f'column "{name}": {error}') from None
    return features
