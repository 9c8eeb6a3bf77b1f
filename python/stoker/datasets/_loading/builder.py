"""What the readers of all formats have in common."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, ClassVar, Self

from stoker.datasets._operations import _joining
from stoker.datasets._operations._rewriting import Views
from stoker.datasets._schema._types import Feature
from stoker.datasets._storage._gathering import gathered
from stoker.errors import ArgumentTypeError, DataError

if TYPE_CHECKING:
    import pyarrow as pa

#: The files of each split.
Splits = dict[str, list[str]]


@dataclasses.dataclass(frozen=True)
class Target:
    """Where parsed rows go, and the features that the user asked for."""

    features: Mapping[str, Feature] | None = None
    in_memory: bool = True
    #: For temporary files; by default the system's.
    folder: str | None = None

    def keep(self, tables: Iterable["pa.Table"]) -> Views:
        return _joining.of_tables(gathered(tables, self.in_memory, self.folder))


@dataclasses.dataclass(frozen=True)
class Builder:
    """A format. Its fields are the options that it honours."""

    name: ClassVar[str]
    #: Of the files that it takes from a folder, without their dots.
    suffixes: ClassVar[tuple[str, ...]]
    #: Whether it copies the rows out of the files, which is worth caching.
    parses: ClassVar[bool] = True

    @classmethod
    def with_options(cls, options: Mapping[str, object]) -> Self:
        known = [field.name for field in dataclasses.fields(cls)]
        for name in options.keys() - known:
            raise ArgumentTypeError(f"{cls.name} has no option {name!r}; it has {', '.join(known) or 'none'}")
        return cls(**options)

    def read(self, splits: Splits, target: Target) -> dict[str, Views]:
        """The columns of each split. The caller converts them to the features of `target`, if it has any."""
        raise NotImplementedError

    def with_line(self, error: DataError, splits: Splits, features: Mapping[str, Feature] | None) -> DataError:
        """`error`, or one that names the line at fault. Only a load that has failed pays for the search."""
        return error
