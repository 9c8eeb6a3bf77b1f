"""The augmenters of `geometric` that are not affine."""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables._coordinates import points_of
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmentables.polys import _ConcavePolygonRecoverer
from stoker.imgaug.augmenters.core.arguments import RowAttributes, by_row, handle_cval
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, Children, run_operation
from stoker.imgaug.augmenters.meta.wrappers import Wrapper
from stoker.imgaug.basics.arrays import checked_array, checked_image
from stoker.imgaug.basics.types import Array, ShapeLike
from stoker.imgaug.imgaug import ALL
from stoker.imgaug.parameters import StochasticParameter
from stoker.imgaug.parameters.base import FillArg, IntegerArg, NumberArg, OptionArg, lower
from stoker.imgaug.parameters.simple import lower_number
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, around, operation

__all__ = [
    "ElasticTransformation",
    "Jigsaw",
    "PerspectiveTransform",
    "PiecewiseAffine",
    "Rot90",
    "WithPolarWarping",
    "apply_jigsaw",
    "apply_jigsaw_to_coords",
    "generate_jigsaw_destinations",
]

_MODES = ("constant", "edge", "symmetric", "reflect", "wrap")


class Warp(Augmenter):
    def _set_resampling(
        self,
        order: OptionArg,
        cval: FillArg,
        mode: Any,
        all_orders: tuple[int, ...] = (0, 1, 3, 4, 5),
        modes: Any = _MODES,
    ) -> None:
        order = list(all_orders) if isinstance(order, str) and order == ALL else order
        self.order = iap.handle_discrete_param(order, "order", (0, 5), allow_floats=False)
        self.cval = handle_cval(cval)
        self.mode = iap.handle_categorical_string_param(mode, "mode", modes)

    def _resampling(self) -> Description:
        return {"order": lower(self.order), "mode": lower(self.mode), "cval": lower_number(self.cval, "cval")}

    def _draw_resampling(self, fills: tuple[int, ...], random_state: RNG) -> dict[str, Any]:
        order, mode = (part.draw_samples(fills[0], random_state) for part in (self.order, self.mode))
        return {"order": order, "mode": mode, "cval": self.cval.draw_samples(fills, random_state)}


def resampling_of(samples: Any, row: int) -> dict[str, Any]:
    return {
        "order": samples.order[row],
        "mode": samples.mode[row],
        "cval": iap.DeterministicList(np.ravel(samples.cval[row])),
    }


class PiecewiseAffine(Warp):
    """Lays a grid of `nb_rows` x `nb_cols` knots over the image, and moves each at random.

    `scale` is the deviation of the moves: a fraction of the image's size, or pixels if `absolute_scale`. A
    `polygon_recoverer` of "auto" mends polygons that come to cross themselves.
    """

    def __init__(
        self,
        scale: NumberArg = (0.0, 0.04),
        nb_rows: IntegerArg = (2, 4),
        nb_cols: IntegerArg = (2, 4),
        order: OptionArg = 1,
        cval: FillArg = 0,
        mode: OptionArg = "constant",
        absolute_scale: bool = False,
        polygon_recoverer: Any = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.scale = iap.handle_continuous_param(scale, "scale", (0, None))
        self.jitter: StochasticParameter = iap.Normal(0, self.scale)
        self.nb_rows = iap.handle_discrete_param(nb_rows, "nb_rows", (2, None), allow_floats=False)
        self.nb_cols = iap.handle_discrete_param(nb_cols, "nb_cols", (2, None), allow_floats=False)
        self._set_resampling(order, cval, mode)
        self.absolute_scale = absolute_scale
        self.polygon_recoverer = _recoverer(polygon_recoverer)

    def get_parameters(self) -> list[object]:
        return [self.scale, self.nb_rows, self.nb_cols, self.order, self.cval, self.mode, self.absolute_scale]

    def _lower(self) -> Description:
        return operation(
            "piecewise_affine",
            rows=lower(self.nb_rows),
            columns=lower(self.nb_cols),
            jitter=lower(self.jitter),
            in_pixels=bool(self.absolute_scale),
            resampling=self._resampling(),
        )

    def _draw_samples(self, nb_images: int, random_state: RNG) -> SimpleNamespace:
        rows, columns = (part.draw_samples(nb_images, random_state).clip(2) for part in (self.nb_rows, self.nb_cols))
        jitter = [self.jitter.draw_samples((int(knots), 2), random_state) for knots in rows * columns]
        return SimpleNamespace(
            nb_rows=rows, nb_cols=columns, jitter=jitter, **self._draw_resampling((nb_images,), random_state)
        )

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        samples = self._draw_samples(batch.nb_rows, random_state)
        grids = enumerate(zip(samples.nb_rows, samples.nb_cols, samples.jitter, strict=True))
        return [
            {"nb_rows": rows, "nb_cols": columns, "jitter": iap.DeterministicList(jitter)} | resampling_of(samples, row)
            for row, (rows, columns, jitter) in grids
        ]


def _recoverer(recoverer: Any) -> Any:
    if recoverer == "auto":
        return _ConcavePolygonRecoverer()
    if recoverer is not None and not hasattr(recoverer, "recover_from"):
        raise ArgumentError(f'polygon_recoverer must be "auto", None or have a method recover_from, not {recoverer!r}')
    return recoverer


class PerspectiveTransform(Warp):
    """Moves each corner inwards by a normal draw whose deviation is the fraction `scale`, and stretches the rest."""

    min_width = min_height = 2
    _HIDES_SAMPLES = True

    def __init__(
        self,
        scale: NumberArg = (0.0, 0.06),
        cval: FillArg = 0,
        mode: OptionArg = "constant",
        keep_size: bool = True,
        fit_output: bool = False,
        polygon_recoverer: Any = "auto",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.scale = iap.handle_continuous_param(scale, "scale", (0, None))
        self.jitter: StochasticParameter = iap.Normal(0, self.scale)
        # The numbers are OpenCV's BORDER_ constants.
        self._set_resampling(1, cval, mode, modes=("replicate", "constant", 1, 0))
        self.keep_size, self.fit_output = keep_size, fit_output
        self.polygon_recoverer = _recoverer(polygon_recoverer)

    def get_parameters(self) -> list[object]:
        return [self.jitter, self.keep_size, self.cval, self.mode, self.fit_output]

    def _lower(self) -> Description:
        return operation(
            "perspective",
            jitter=lower(self.jitter),
            keep_size=bool(self.keep_size),
            fit_output=bool(self.fit_output),
            resampling=self._resampling(),
        )


class ElasticTransformation(Warp):
    """Moves each pixel by uniform noise of strength `alpha`, blurred by `sigma`."""

    # The settings of imgaug's search for keypoints. Here they are computed from the warp.
    NB_NEIGHBOURING_KEYPOINTS = 3
    NEIGHBOURING_KEYPOINTS_DISTANCE = 1.0
    KEYPOINT_AUG_ALPHA_THRESH = 0.05
    KEYPOINT_AUG_SIGMA_THRESH = 1.0

    def __init__(
        self,
        alpha: NumberArg = (0.0, 40.0),
        sigma: NumberArg = (4.0, 8.0),
        order: OptionArg = 3,
        cval: FillArg = 0,
        mode: OptionArg = "constant",
        polygon_recoverer: Any = "auto",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.alpha = iap.handle_continuous_param(alpha, "alpha", (0, None))
        self.sigma = iap.handle_continuous_param(sigma, "sigma", (0, None))
        self._set_resampling(order, cval, mode, (0, 1, 2, 3, 4, 5), ("constant", "nearest", "reflect", "wrap"))
        self.polygon_recoverer = _recoverer(polygon_recoverer)

    def get_parameters(self) -> list[object]:
        return [self.alpha, self.sigma, self.order, self.cval, self.mode]

    def _lower(self) -> Description:
        return operation(
            "elastic",
            alpha=lower_number(self.alpha, "alpha"),
            sigma=lower_number(self.sigma, "sigma"),
            resampling=self._resampling(),
        )

    def _draw_samples(self, nb_images: int, random_state: RNG) -> SimpleNamespace:
        names = ("alpha", "sigma", "order", "cval", "mode")
        return SimpleNamespace(
            **{f"{name}s": getattr(self, name).draw_samples(nb_images, random_state) for name in names}
        )

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        drawn = self._draw_samples(batch.nb_rows, random_state)
        return by_row(alpha=drawn.alphas, sigma=drawn.sigmas, order=drawn.orders, cval=drawn.cvals, mode=drawn.modes)


class Rot90(Augmenter):
    """`k` quarter turns, clockwise. `keep_size` resizes the result to the input's size."""

    def __init__(
        self,
        k: IntegerArg = 1,
        keep_size: bool = True,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.k = iap.handle_discrete_param(
            [0, 1, 2, 3] if isinstance(k, str) and k == ALL else k, "k", allow_floats=False
        )
        self.keep_size = keep_size

    def get_parameters(self) -> list[object]:
        return [self.k, self.keep_size]

    def _lower(self) -> Description:
        return operation(
            "quarter_turns", k=lower(iap.handle_discrete_param(self.k, "k")), keep_size=bool(self.keep_size)
        )

    def _draw_samples(self, nb_images: int, random_state: RNG) -> Any:
        return self.k.draw_samples(nb_images, random_state)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        return [{"k": k} for k in self._draw_samples(batch.nb_rows, random_state)]


class Jigsaw(Augmenter):
    """Cuts the image into `nb_rows` x `nb_cols` cells, and moves each by up to `max_steps` swaps with a neighbour."""

    _HIDES_SAMPLES = True

    def __init__(
        self,
        nb_rows: IntegerArg = (3, 10),
        nb_cols: IntegerArg = (3, 10),
        max_steps: IntegerArg = 1,
        allow_pad: bool = True,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.nb_rows = iap.handle_discrete_param(nb_rows, "nb_rows", (1, None), allow_floats=False)
        self.nb_cols = iap.handle_discrete_param(nb_cols, "nb_cols", (1, None), allow_floats=False)
        self.max_steps = iap.handle_discrete_param(max_steps, "max_steps", (0, None), allow_floats=False)
        self.allow_pad = allow_pad

    def get_parameters(self) -> list[object]:
        return [self.nb_rows, self.nb_cols, self.max_steps, self.allow_pad]

    def _lower(self, diagonal: bool = False) -> Description:
        return operation(
            "jigsaw",
            rows=lower(self.nb_rows),
            columns=lower(self.nb_cols),
            steps=lower(self.max_steps),
            diagonal=diagonal,
            allow_pad=bool(self.allow_pad),
        )


def generate_jigsaw_destinations(
    nb_rows: int, nb_cols: int, max_steps: int, seed: Seed, connectivity: int = 4
) -> Array:
    """For each cell, the number of the cell that it moves to."""
    if connectivity not in (4, 8):
        raise ArgumentError(f"connectivity must be 4 or 8, not {connectivity!r}")
    nb_rows, nb_cols = whole_number(nb_rows, "nb_rows", 1, 1000), whole_number(nb_cols, "nb_cols", 1, 1000)
    node, cells = Jigsaw(nb_rows, nb_cols, max_steps)._lower(connectivity == 8), np.arange(nb_rows * nb_cols)
    return np.argsort(run_operation(node, cells.reshape(nb_rows, nb_cols), "Jigsaw", seed), None).reshape(
        nb_rows, nb_cols
    )


def _cell_size(shape: Any, destinations: Array) -> tuple[int, int]:
    if checked_array(destinations, "destinations").ndim != 2 or destinations.dtype.kind not in "iu":
        raise ArgumentError(
            f"destinations must be integers (rows, columns), not {destinations.dtype} {destinations.shape}"
        )
    if not destinations.size or destinations.min() < 0 or destinations.max() >= destinations.size:
        raise ArgumentError(f"destinations must hold numbers of its {destinations.size} cells, from 0")
    (height, width), (rows, columns) = shape[:2], destinations.shape
    if height % rows or width % columns:
        raise ArgumentError(f"{rows} x {columns} cells do not divide {height} x {width} pixels")
    return height // rows, width // columns


def apply_jigsaw(arr: Array, destinations: Array) -> Array:
    (tall, wide), (rows, columns) = _cell_size(checked_image(arr, "arr").shape, destinations), destinations.shape
    cells = arr.reshape(rows, tall, columns, wide, *arr.shape[2:])
    moved = np.zeros(cells.shape, arr.dtype)
    moved[destinations // columns, :, destinations % columns] = cells.swapaxes(1, 2)
    return moved.reshape(arr.shape)


def apply_jigsaw_to_coords(coords: Array, destinations: Array, image_shape: ShapeLike) -> Array:
    moved, cell = np.array(coords), np.array(_cell_size(image_shape, destinations)[::-1])
    inside = ((moved >= 0) & (moved < image_shape[1::-1])).all(axis=1)
    places = (moved[inside] // cell).astype(int)
    rows, columns = np.divmod(destinations[places[:, 1], places[:, 0]], destinations.shape[1])
    moved[inside] += (np.stack([columns, rows], axis=1) - places) * cell
    return moved


# Marks the label of a polygon that stands for a box.
_BOX = "stoker: a box"
_WARP_POLAR_LOG = 256


class WithPolarWarping(Wrapper):
    """Applies `children` in polar coordinates: x is the distance from the centre, and y the angle."""

    def __init__(
        self,
        children: Children,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._hold(children)

    def _lower(self) -> Description:
        return around("polar")

    @classmethod
    def warpPolarCoords(
        cls, src: Array, dsize: tuple[int, int], center: tuple[float, float], maxRadius: float, flags: int
    ) -> Array:
        """Rows of (x, y) as (distance, angle) in a polar image whose (width, height) is `dsize`.

        With any of OpenCV's `flags` set it goes the other way: from logarithmic distances under `WARP_POLAR_LOG`.
        """
        width, height = (whole_number(side, "a side of dsize", 1) for side in dsize)
        points = points_of(src, "src", np.float64)
        if not flags:
            x, y = (points - center).T
            return np.stack([np.hypot(x, y) * width / maxRadius, np.arctan2(y, x) / math.tau % 1 * height], axis=1)
        share, angle = points[:, 0] / width, points[:, 1] / height * math.tau
        radius = maxRadius**share if flags & _WARP_POLAR_LOG else maxRadius * share
        return np.stack([center[0] + radius * np.cos(angle), center[1] + radius * np.sin(angle)], axis=1)

    def _lend_labels(self, batch: WorkingBatch) -> Callable[[WorkingBatch], None] | None:
        """A box would be squared off while it is bent, so the children get its outline, as a polygon."""
        boxes, polygons = batch.bounding_boxes, batch.polygons
        if not boxes:
            return None
        outlines = [each.to_polygons_on_image().subdivide_(7) for each in boxes]
        batch.bounding_boxes, batch.polygons = None, polygons or [each.deepcopy([]) for each in outlines]
        for on_image, extra in zip(batch.polygons, outlines, strict=True):
            on_image.polygons.extend(outline.copy(label=(_BOX, outline.label)) for outline in extra)

        def take_back(result: WorkingBatch) -> None:
            for on_image, found in zip(boxes, result.polygons, strict=True):
                marked = [one for one in found if isinstance(one.label, tuple) and one.label[:1] == (_BOX,)]
                on_image.items = [one.to_bounding_box() for one in marked]
                for box, one in zip(on_image, marked, strict=True):
                    box.label = one.label[1]
                found.items = [one for one in found if one not in marked]
            result.bounding_boxes, result.polygons = boxes, result.polygons if polygons else polygons

        return take_back
