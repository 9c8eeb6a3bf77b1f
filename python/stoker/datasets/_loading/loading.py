"""From files to the columns of each split, under one set of features."""

import os
from collections.abc import Mapping

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker._support.output import cache_folder, naming
from stoker.datasets._loading import cache
from stoker.datasets._loading.builder import Builder, Splits, Target
from stoker.datasets._loading.columnar import Arrow, Parquet
from stoker.datasets._loading.csv import Csv
from stoker.datasets._loading.folders import AudioFolder, ImageFolder
from stoker.datasets._loading.json import JsonFiles
from stoker.datasets._loading.text import Text
from stoker.datasets._operations import _joining
from stoker.datasets._operations._rewriting import Views
from stoker.datasets._schema._types import Coded, Feature, Undecoded, with_leaves
from stoker.datasets._storage._table import row_count
from stoker.datasets.features import Features
from stoker.datasets.utils import is_caching_enabled
from stoker.datasets.utils.logging import get_logger
from stoker.errors import ArgumentError, DataError

#: By their names, and in the order in which they are tried on a folder.
BUILDERS: dict[str, type[Builder]] = {
    builder.name: builder for builder in (Parquet, Arrow, JsonFiles, Csv, ImageFolder, AudioFolder, Text)
}
#: Smaller files are parsed in about the time that a cache would take, and so stay in memory.
CACHED_FROM_BYTES = 1 << 20


def load(
    builder: Builder,
    splits: Splits,
    features: Mapping[str, Feature] | None,
    cache_dir: StrPath | None,
    keep_in_memory: bool | None,
    is_fresh: bool = False,
) -> dict[str, Views]:
    wanted = None if features is None else Features(features)

    def parse(folder: str | None, in_memory: bool = False) -> dict[str, Views]:
        get_logger().info("Reading %s as %s", splits, builder.name)
        try:
            return _as_features(builder.read(splits, Target(wanted, in_memory, folder)), wanted, splits)
        except DataError as error:
            raise builder.with_line(error, splits, wanted) from None

    if keep_in_memory or not builder.parses:
        return parse(None, bool(keep_in_memory))
    if _bytes_of(splits) < CACHED_FROM_BYTES:
        return parse(None, in_memory=True)
    # A file that gives warnings is parsed each time, so that they are not lost.
    if not is_caching_enabled() or "warn" in vars(builder).values():
        return parse(None)
    root = cache_folder() if cache_dir is None else checks.path(cache_dir, "cache_dir")
    call = builder, wanted and wanted.to_dict()
    return cache.cached(os.path.abspath(os.path.join(root, "datasets")), call, splits, parse, is_fresh)


def _bytes_of(splits: Splits) -> int:
    total = 0
    for path in (path for paths in splits.values() for path in paths):
        with naming(path):
            total += os.path.getsize(path)
    return total


def _as_features(found: dict[str, Views], wanted: Features | None, splits: Splits) -> dict[str, Views]:
    """A column that only some splits have, as labels may be, is None in the others."""
    try:
        features = wanted or with_leaves(_joining.common_features(list(found.values()), widen=True), _standard)
    except ArgumentError as error:
        raise DataError(f"{', '.join(paths[0] for paths in splits.values())}: the splits differ: {error}") from None
    converted = {}
    for split, views in found.items():
        where = splits[split][0] + " and the files after it" * (len(splits[split]) > 1)
        if not views and not any(found.values()):
            raise DataError(f"{where}: it has no rows, and so no columns")
        if row_count(views) and (unknown := [name for name in views if name not in features]):
            raise DataError(f"{where}: it has the column {unknown[0]!r}, and the features have {list(features)}")
        try:
            converted[split] = _joining.end_to_end([views], features)
        except ArgumentError as error:
            raise DataError(f"{where}: {error}") from None
    return converted


def _standard(feature: Feature) -> Feature:
    """Other programs store an `Image` with wider offsets, or with its keys in another order."""
    kind = Coded.kinds.get(feature.description["_type"]) if isinstance(feature, Undecoded) else None
    return kind.of(feature.description) if kind else feature
