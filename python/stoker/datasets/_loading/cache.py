"""What was parsed from large files, kept so that the next run, and every other rank, only maps it."""

import hashlib
import os
import pickle
from collections.abc import Callable
from pathlib import Path

from stoker import _native
from stoker._support.output import naming, one_at_a_time
from stoker.datasets._loading.builder import Splits
from stoker.datasets._operations._rewriting import Views, rewritten
from stoker.datasets._storage._table import Table, features_of
from stoker.datasets.utils.logging import get_logger
from stoker.errors import DataError, NotFoundError

#: Raise this number with any change that makes the same call give other rows, so that older entries are not used.
_LAYOUT = 1


def _digest(facts: object) -> str:
    return hashlib.blake2b(pickle.dumps(facts, 5), digest_size=12).hexdigest()


def _stamp(splits: Splits) -> str:
    """A digest that changes when a file does. It includes the ctime, since a tool can set the mtime back."""
    facts = []
    for path in (path for paths in splits.values() for path in paths):
        with naming(path):
            status = os.stat(path)
        facts.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return _digest((_LAYOUT, _native.VERSION, facts))


def cached(
    root: str, call: object, splits: Splits, parse: Callable[[str | None], dict[str, Views]], is_fresh: bool
) -> dict[str, Views]:
    """`parse` takes the folder for its temporary files. Each call has one entry, which newer files replace."""
    folder, stamp = Path(root, _digest((call, splits))), _stamp(splits)
    paths = {split: folder / f"{stamp}-{place}.arrow" for place, split in enumerate(splits)}
    with one_at_a_time(str(folder / "rows")):
        if not is_fresh and (found := _opened(paths)) is not None:
            get_logger().info("Using the rows that are cached in %s", folder)
            return found
        if not os.access(folder, os.W_OK):
            return parse(None)
        _clear(folder)
        found = parse(str(folder))
        if _stamp(splits) != stamp:
            return found
        for split, views in found.items():
            _store(views, paths[split])
        return _opened(paths) or found


def _clear(folder: Path) -> None:
    """Removes the rows of older files. Whoever has those mapped keeps them."""
    for stale in folder.glob("*.arrow"):
        if not stale.name.startswith("stoker-"):
            stale.unlink(missing_ok=True)


def _opened(paths: dict[str, Path]) -> dict[str, Views] | None:
    try:
        return {split: Table.open([str(path)]).views() for split, path in paths.items()}
    except (NotFoundError, DataError):
        return None


def _store(views: Views, path: Path) -> None:
    table = next(iter(views.values())).stored.parts[0].table
    whole = table.views()
    is_one_file = list(whole) == list(views) and all(
        (view.stored.parts, view.stored.feature) == (whole[name].stored.parts, whole[name].stored.feature)
        and isinstance(view.rows, range)
        and view.rows == whole[name].rows
        for name, view in views.items()
    )
    if is_one_file and os.path.dirname(table.paths[0]) == str(path.parent):
        with naming(path):
            os.replace(table.paths[0], path)
    else:
        rewritten([views], features_of(views), False, path)
