"""Superpixels and Voronoi cells."""

from typing import Any

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.augmenters.segmentation.samplers import (
    DropoutPointsSampler,
    IPointsSampler,
    RegularGridPointsSampler,
    RelativeRegularGridPointsSampler,
    UniformPointsSampler,
    checked_sampler,
    is_native,
)
from stoker.imgaug.basics.arrays import checked_count
from stoker.imgaug.basics.types import Array, Interpolation, MutableImages
from stoker.imgaug.hooks import Hooks, Parents
from stoker.imgaug.imgaug import imresize_single_image
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, lower
from stoker.imgaug.parameters.simple import handle_interpolation
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = [
    "RegularGridVoronoi",
    "RelativeRegularGridVoronoi",
    "Superpixels",
    "UniformVoronoi",
    "Voronoi",
    "segment_voronoi",
]


def segment_voronoi(image: Array, cell_coordinates: Array, replace_mask: Array | None = None) -> Array:
    """Gives each pixel the mean colour of all that share its nearest cell, unless `replace_mask` is false for that."""
    points = np.asarray(cell_coordinates, np.float64)
    if points.size and (points.shape[1:] != (2,) or not (np.abs(points) < 1e30).all()):
        raise ArgumentError(f"cell_coordinates must be rows of a finite x and y, not {points!r}")
    chosen = np.ones(len(points), bool) if replace_mask is None else np.asarray(replace_mask, bool)
    if chosen.shape != (len(points),):
        raise ArgumentError(f"replace_mask must have one value for each of {len(points)} cells, not {chosen.shape}")
    cells = {"voronoi": {"given": points.reshape(-1, 2).tolist()}}
    replace = {"cycle": [{"int": int(one)} for one in chosen]}
    return run_operation(operation("segmentation", cells=cells, replace=replace), image, "segment_voronoi")


class _Segmenter(Augmenter):
    def _set_painting(self, p_replace: NumberArg, max_size: int | None, interpolation: Interpolation) -> None:
        self.p_replace = iap.handle_probability_param(p_replace, "p_replace", True, True)
        self.max_size = max_size
        self.interpolation = interpolation
        self._painting()

    def _painting(self) -> Description:
        resizing = self.interpolation
        return {
            "replace": lower(iap.handle_probability_param(self.p_replace, "p_replace", True, True)),
            "max_size": None if self.max_size is None else checked_count(self.max_size, "max_size", 1),
            "interpolation": None if resizing is None else lower(handle_interpolation(resizing, "interpolation")),
        }


class Superpixels(_Segmenter):
    """Finds about `n_segments` patches of like colour, and flattens a share `p_replace` of them.

    It works on a copy whose longer side is at most `max_size`, and enlarges that again.
    """

    def __init__(
        self,
        p_replace: NumberArg = (0.5, 1.0),
        n_segments: IntegerArg = (50, 120),
        max_size: int | None = 128,
        interpolation: Interpolation = "linear",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.n_segments = iap.handle_discrete_param(n_segments, "n_segments", (1, None), allow_floats=False)
        self._set_painting(p_replace, max_size, interpolation)

    def get_parameters(self) -> list[object]:
        return [self.p_replace, self.n_segments, self.max_size, self.interpolation]

    def _lower(self) -> Description:
        count = lower(iap.handle_discrete_param(self.n_segments, "n_segments"))
        return operation("segmentation", cells={"superpixels": count}, **self._painting())


class Voronoi(_Segmenter):
    """Like `Superpixels`, but a patch is all that is nearest to one of the points from `points_sampler`."""

    def __init__(
        self,
        points_sampler: IPointsSampler,
        p_replace: NumberArg = 1.0,
        max_size: int | None = 128,
        interpolation: Interpolation = "linear",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.points_sampler = checked_sampler(points_sampler, "points_sampler")
        self._set_painting(p_replace, max_size, interpolation)

    def get_parameters(self) -> list[object]:
        return [self.points_sampler, self.p_replace, self.max_size, self.interpolation]

    def _lower(self) -> Description:
        return operation("segmentation", cells={"voronoi": self.points_sampler._lower()}, **self._painting())

    def _needs_python(self) -> bool:
        return not is_native(self.points_sampler)

    def _augment_images(self, images: MutableImages, random_state: RNG, parents: Parents, hooks: Hooks) -> Any:
        for index, image in enumerate(images):
            if image.size:
                size = image.shape[:2]
                factor = 1 if self.max_size is None else min(self.max_size / max(size), 1)
                small = imresize_single_image(image, [max(int(side * factor), 1) for side in size], self.interpolation)
                points = self.points_sampler.sample_points([small], random_state)[0]
                painted = segment_voronoi(small, points, self.p_replace.draw_samples(len(points), random_state) > 0.5)
                images[index] = imresize_single_image(painted, size, self.interpolation)
        return images


class UniformVoronoi(Voronoi):
    """`Voronoi` around `n_points` that lie anywhere."""

    def __init__(
        self,
        n_points: IntegerArg = (50, 500),
        p_replace: NumberArg = (0.5, 1.0),
        max_size: int | None = 128,
        interpolation: Interpolation = "linear",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(
            UniformPointsSampler(n_points), p_replace, max_size, interpolation, seed, name, random_state, deterministic
        )


class RegularGridVoronoi(Voronoi):
    """`Voronoi` around a grid of points, of which a share `p_drop_points` is left out."""

    def __init__(
        self,
        n_rows: IntegerArg = (10, 30),
        n_cols: IntegerArg = (10, 30),
        p_drop_points: NumberArg = (0.0, 0.5),
        p_replace: NumberArg = (0.5, 1.0),
        max_size: int | None = 128,
        interpolation: Interpolation = "linear",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        sampler = DropoutPointsSampler(RegularGridPointsSampler(n_rows, n_cols), p_drop_points)
        super().__init__(sampler, p_replace, max_size, interpolation, seed, name, random_state, deterministic)


class RelativeRegularGridVoronoi(Voronoi):
    """`RegularGridVoronoi` whose numbers of rows and columns are fractions of the image's height and width."""

    def __init__(
        self,
        n_rows_frac: NumberArg = (0.05, 0.15),
        n_cols_frac: NumberArg = (0.05, 0.15),
        p_drop_points: NumberArg = (0.0, 0.5),
        p_replace: NumberArg = (0.5, 1.0),
        max_size: int | None = None,
        interpolation: Interpolation = "linear",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        sampler = DropoutPointsSampler(RelativeRegularGridPointsSampler(n_rows_frac, n_cols_frac), p_drop_points)
        super().__init__(sampler, p_replace, max_size, interpolation, seed, name, random_state, deterministic)
