"""Files, and the names by which users give them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from stoker.errors import ArgumentError

_SCHEME = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)
_BRACES = re.compile(r"\{(?:(\d+)\.\.(\d+)|([^{}]*,[^{}]*))\}")
_MOST_NAMES = 10_000_000
#: These threads mostly wait for the storage.
_THREADS = 32

Item = TypeVar("Item")
Result = TypeVar("Result")


class File(NamedTuple):
    #: Its absolute path, or its address.
    name: str
    size: int
    #: Text that changes when its bytes do. It is empty if the server gives none.
    version: str


def is_remote(name: str) -> bool:
    return bool(_SCHEME.match(name))


def suffix_of(name: str) -> str:
    """In lower case, and without its dot."""
    stem, _, suffix = name.rpartition("/")[2].rpartition(".")
    return suffix.lower() if stem else ""


def common_depth(folders: Sequence[list[str]]) -> int:
    """How many of their first parts these paths share."""
    first, last = min(folders), max(folders)
    return next(
        (depth for depth, (one, other) in enumerate(zip(first, last, strict=False)) if one != other), len(first)
    )


def check_address(name: str) -> None:
    """An address stands in messages and pickles, so it must hold no secret."""
    scheme, _, rest = name.partition("://")
    host, _, path = rest.partition("/")
    if is_remote(name) and ("@" in host or ("?" in rest and scheme.lower().startswith("http"))):
        shown = f"{scheme}://{host.rpartition('@')[2]}/{path}".partition("?")[0]
        raise ArgumentError(
            f"{shown}: an address cannot have a password or a query; pass keys or headers in storage_options"
        )


def is_pattern(name: str) -> bool:
    return "*" in name or bool(_BRACES.search(name))


def expanded(pattern: str) -> Iterator[str]:
    """Spells out `{000..127}` and `{a,b}`, as a shell does."""
    if (braces := _BRACES.search(pattern)) is None:
        yield pattern
        return
    first, last, listed = braces.groups()
    choices: Iterable[str]
    if listed is None:
        if not 0 <= int(last) - int(first) < _MOST_NAMES:
            raise ArgumentError(f"{pattern}: {braces[0]} must count upwards, by less than {_MOST_NAMES:,}")
        choices = (str(number).zfill(len(first)) for number in range(int(first), int(last) + 1))
    else:
        choices = listed.split(",")
    for choice in choices:
        yield from (pattern[: braces.start()] + choice + rest for rest in expanded(pattern[braces.end() :]))


def with_stars(pattern: str) -> str:
    """A pattern for the same names with any numbers."""
    return _BRACES.sub(lambda braces: braces[0] if braces[3] else "*", pattern)


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order. The caller only waits, so it answers Ctrl-C while a server does not."""
    # Unlike those of concurrent.futures, this pool's threads do not hold up the interpreter's exit.
    from multiprocessing.pool import ThreadPool

    if listed := list(items):
        with ThreadPool(min(len(listed), _THREADS)) as pool:
            yield from pool.imap(work, listed)
