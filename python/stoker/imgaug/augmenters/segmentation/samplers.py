"""Point samplers, which place the cells of `Voronoi`. The native program has its own form of each built-in one."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug import parameters as iap
from stoker.imgaug.basics.deprecation import warn
from stoker.imgaug.basics.types import Array, Images
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, lower
from stoker.imgaug.parameters.simple import lower_number
from stoker.imgaug.random.streams import RNG, Seed
from stoker.program.nodes import Description
from stoker.program.watch import Watched

__all__ = [
    "DropoutPointsSampler",
    "IPointsSampler",
    "RegularGridPointsSampler",
    "RelativeRegularGridPointsSampler",
    "SubsamplingPointsSampler",
    "UniformPointsSampler",
]


class IPointsSampler(ABC):
    """Chooses points on images."""

    @abstractmethod
    def sample_points(self, images: Images, random_state: Seed) -> list[Array]:
        """For each image, an array with a row of x and y for each point."""


class _Sampler(IPointsSampler, Watched):
    def sample_points(self, images: Images, random_state: Seed) -> list[Array]:
        if len(images) == 0 or any(np.ndim(image) != 3 for image in images):
            raise ArgumentError("images must be one or more arrays of (height, width, channels)")
        return self._sample(images, RNG(random_state))

    @abstractmethod
    def _sample(self, images: Images, rng: RNG) -> list[Array]: ...

    @abstractmethod
    def _lower(self) -> Description: ...

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(str, self._attributes().values()))})"


def checked_sampler(sampler: Any, name: str) -> Any:
    if not isinstance(sampler, IPointsSampler):
        raise ArgumentTypeError(f"{name} must be an IPointsSampler, not {sampler!r}")
    return sampler


def is_native(sampler: Any) -> bool:
    if type(sampler) not in _BUILT_IN:
        return False
    sampler._watch()
    return not hasattr(sampler, "other_points_sampler") or is_native(sampler.other_points_sampler)


def _grid(image: Array, rows: Any, columns: Any) -> Array:
    def centres(count: Any, side: int) -> Array:
        count = max(min(int(count), side), 1)
        return np.asarray((np.arange(count) + 0.5) * side / count)

    return np.stack(np.meshgrid(centres(columns, image.shape[1]), centres(rows, image.shape[0])), -1).reshape(-1, 2)


def _lower_count(count: Any, name: str) -> Description:
    return lower(iap.handle_discrete_param(count, name))


class RegularGridPointsSampler(_Sampler):
    """The centres of `n_rows` x `n_cols` equal cells, at most one for each pixel."""

    def __init__(self, n_rows: IntegerArg, n_cols: IntegerArg) -> None:
        self.n_rows = iap.handle_discrete_param(n_rows, "n_rows", (1, None), allow_floats=False)
        self.n_cols = iap.handle_discrete_param(n_cols, "n_cols", (1, None), allow_floats=False)

    def _sample(self, images: Images, rng: RNG) -> list[Array]:
        return list(
            map(_grid, images, self.n_rows.draw_samples(len(images), rng), self.n_cols.draw_samples(len(images), rng))
        )

    def _lower(self) -> Description:
        return {
            "grid": {
                "rows": _lower_count(self.n_rows, "n_rows"),
                "columns": _lower_count(self.n_cols, "n_cols"),
                "relative": False,
            }
        }


class RelativeRegularGridPointsSampler(_Sampler):
    """A grid whose numbers of rows and columns are fractions of the image's height and width."""

    def __init__(self, n_rows_frac: NumberArg, n_cols_frac: NumberArg) -> None:
        self.n_rows_frac = iap.handle_continuous_param(n_rows_frac, "n_rows_frac", (1e-4, 1))
        self.n_cols_frac = iap.handle_continuous_param(n_cols_frac, "n_cols_frac", (1e-4, 1))

    def _sample(self, images: Images, rng: RNG) -> list[Array]:
        shares = np.stack([share.draw_samples(len(images), rng) for share in (self.n_rows_frac, self.n_cols_frac)], 1)
        return [_grid(image, *np.rint(share * image.shape[:2])) for image, share in zip(images, shares, strict=True)]

    def _lower(self) -> Description:
        rows, columns = lower_number(self.n_rows_frac, "n_rows_frac"), lower_number(self.n_cols_frac, "n_cols_frac")
        return {"grid": {"rows": rows, "columns": columns, "relative": True}}


class UniformPointsSampler(_Sampler):
    """`n_points` anywhere on the image, at whole coordinates."""

    def __init__(self, n_points: IntegerArg) -> None:
        self.n_points = iap.handle_discrete_param(n_points, "n_points", (1, None), allow_floats=False)

    def _sample(self, images: Images, rng: RNG) -> list[Array]:
        counts = self.n_points.draw_samples(len(images), rng).clip(1)
        return [
            np.rint(rng.uniform(0, 1, (int(count), 2)) * image.shape[1::-1])
            for image, count in zip(images, counts, strict=True)
        ]

    def _lower(self) -> Description:
        return {"uniform": _lower_count(self.n_points, "n_points")}


class DropoutPointsSampler(_Sampler):
    """Drops a share `p_drop` of another sampler's points, but never all. A parameter draws 1 for a point that stays."""

    def __init__(self, other_points_sampler: IPointsSampler, p_drop: NumberArg) -> None:
        self.other_points_sampler = checked_sampler(other_points_sampler, "other_points_sampler")
        if not isinstance(p_drop, iap.StochasticParameter):
            chance = iap.handle_continuous_param(
                tuple(p_drop) if isinstance(p_drop, list) else p_drop, "p_drop", (0, 1)
            )
            p_drop = iap.Binomial(1 - (chance.value if isinstance(chance, iap.Deterministic) else chance))
        self.p_drop = p_drop

    def _sample(self, images: Images, rng: RNG) -> list[Array]:
        def thinned(points: Array) -> Array:
            kept = self.p_drop.draw_samples(len(points), rng) > 0.5
            return points[kept] if kept.any() else points[(len(points) - 1) // 2 :][:1]

        return [thinned(np.asarray(points)) for points in self.other_points_sampler.sample_points(images, rng)]

    def _lower(self) -> Description:
        return {"dropout": {"points": self.other_points_sampler._lower(), "keep": lower(self.p_drop)}}


class SubsamplingPointsSampler(_Sampler):
    """At most `n_points_max` of another sampler's points."""

    def __init__(self, other_points_sampler: IPointsSampler, n_points_max: int) -> None:
        self.other_points_sampler = checked_sampler(other_points_sampler, "other_points_sampler")
        self.n_points_max = whole_number(n_points_max, "n_points_max", 0)
        if self.n_points_max == 0:
            warn("with n_points_max=0 no point is ever chosen", UserWarning)

    def _sample(self, images: Images, rng: RNG) -> list[Array]:
        found, most = map(np.asarray, self.other_points_sampler.sample_points(images, rng)), self.n_points_max
        return [points if len(points) <= most else points[rng.permutation(len(points))[:most]] for points in found]

    def _lower(self) -> Description:
        most = whole_number(self.n_points_max, "n_points_max", 0)
        return {"subsample": {"points": self.other_points_sampler._lower(), "most": most}}


_BUILT_IN = (
    RegularGridPointsSampler,
    RelativeRegularGridPointsSampler,
    UniformPointsSampler,
    DropoutPointsSampler,
    SubsamplingPointsSampler,
)
