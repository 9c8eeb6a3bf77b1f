"""The arguments that every loader takes, checked. What is None is settled when the loader is used."""

from typing import NamedTuple

from stoker._support import checks
from stoker._support.checks import whole_number
from stoker._support.ranks import ranks


class Options(NamedTuple):
    batch_size: int
    shuffle: bool
    seed: int | None
    threads: int | None
    drop_last: bool
    rank: int | None
    world_size: int | None
    prefetch: int | None
    max_bad_samples: int | None

    def checked(self) -> "Options":
        options = Options(
            batch_size=whole_number(self.batch_size, "batch_size", 1),
            shuffle=bool(self.shuffle),
            seed=None if self.seed is None else checks.seed(self.seed),
            threads=None if self.threads is None else checks.threads(self.threads),
            drop_last=bool(self.drop_last),
            rank=_optional(self.rank, "rank", 0),
            world_size=_optional(self.world_size, "world_size", 1),
            prefetch=_optional(self.prefetch, "prefetch", 1),
            max_bad_samples=_optional(self.max_bad_samples, "max_bad_samples", 0),
        )
        if options.rank is not None and options.world_size is not None:
            ranks(options.rank, options.world_size)
        return options


def _optional(value: int | None, name: str, low: int) -> int | None:
    return None if value is None else whole_number(value, name, low)
