"""A folder that holds a data set, as a copy of one from the Hub does: its format, and the files of its splits."""

import os
import re
from collections import Counter
from collections.abc import Iterable

from stoker._support.extras import need
from stoker.datasets._loading.builder import Builder
from stoker.datasets._loading.finding import DataFiles, suffix_of
from stoker.datasets._loading.loading import BUILDERS
from stoker.datasets._schema._types import read_text
from stoker.errors import ArgumentError, DataError, NotFoundError

_FRONT_MATTER = re.compile(r"\s*---\r?\n(.*?)\r?\n---", re.DOTALL)


def format_of(paths: Iterable[str], where: str) -> type[Builder]:
    """That of most of the files."""
    counts = Counter(suffix_of(path) for path in paths if not os.path.basename(path).startswith("metadata."))
    best = max(BUILDERS.values(), key=lambda builder: sum(counts[suffix] for suffix in builder.suffixes))
    if not any(counts[suffix] for suffix in best.suffixes):
        raise NotFoundError(f"{where}: it has no file of a known format; those are {', '.join(BUILDERS)}")
    return best


def configuration(folder: str, name: str | None) -> tuple[DataFiles | None, str | None, dict[str, object]]:
    """The `data_files`, the `data_dir` and the options that the folder's README.md gives under `configs`."""
    path = os.path.join(folder, "README.md")
    found = _FRONT_MATTER.match(read_text(path)) if os.path.isfile(path) else None
    if found is None or not re.search(r"^configs:", found[1], re.MULTILINE):
        if name not in (None, "default"):
            raise ArgumentError(f"{folder}: it has no configuration {name!r}, since no README.md lists any")
        return None, None, {}
    yaml = need("yaml")
    try:
        listed = {str(each.pop("config_name")): each for each in yaml.safe_load(found[1])["configs"]}
        defaults = [
            key for key, each in listed.items() if each.pop("default", False) or key == "default" or len(listed) == 1
        ]
        chosen = listed.get(name or next(iter(defaults), ""), {"absent": True})
        files = chosen.pop("data_files", None)
        if isinstance(files, list) and all(isinstance(each, dict) for each in files):
            files = {each["split"]: each["path"] for each in files}
    except (yaml.YAMLError, KeyError, TypeError, AttributeError) as cause:
        raise DataError(f"{path}: its configs are malformed: {cause!r}") from None
    if "absent" in chosen:
        raise ArgumentError(f"{folder}: name must be one of its configurations, {list(listed)}, not {name!r}")
    return (
        files,
        chosen.pop("data_dir", None),
        {key: value for key, value in chosen.items() if key not in ("description", "version")},
    )
