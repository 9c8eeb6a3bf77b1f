"""Blurs."""

import math
from typing import Any

import numpy as np

from stoker._support.checks import whole_number
from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.convolutional import Convolve, _Matrices
from stoker.imgaug.augmenters.core.arguments import RowAttributes
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.augmenters.core.tone import written_back
from stoker.imgaug.basics.deprecation import warn
from stoker.imgaug.basics.types import Array
from stoker.imgaug.imgaug import ALL, is_single_number
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, OptionArg, PerSideArg, lower, lower_pair
from stoker.imgaug.parameters.simple import lower_number
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = [
    "AverageBlur",
    "BilateralBlur",
    "GaussianBlur",
    "MeanShiftBlur",
    "MedianBlur",
    "MotionBlur",
    "blur_gaussian_",
    "blur_mean_shift_",
]


def blur_gaussian_(
    image: Array, sigma: float, ksize: int | None = None, backend: str = "auto", eps: float = 0.001
) -> Array:
    """Blurs over `ksize` pixels a side. The backend "scipy" reaches out four deviations, and works in place."""
    if backend not in ("auto", "cv2", "scipy"):
        raise ArgumentError(f'backend must be "auto", "cv2" or "scipy", not {backend!r}')
    if not is_single_number(sigma) or not -math.inf < sigma <= 2000:
        raise ArgumentError(f"sigma must be a number of at most 2000, not {sigma!r}")
    sigma = float(sigma) if sigma > max(eps, 0) else 0.0
    radius = (
        int(4 * sigma + 0.5) if backend == "scipy" else None if ksize is None else whole_number(ksize, "ksize", 0) // 2
    )
    if backend == "scipy" and ksize is not None:
        warn('the backend "scipy" ignores ksize', stacklevel=3)
    result = run_operation(operation("gaussian_blur", sigma=lower(sigma), radius=radius), image, "blur_gaussian_")
    return written_back(result, image) if backend == "scipy" else result


def blur_mean_shift_(image: Array, spatial_window_radius: float, color_window_radius: float) -> Array:
    """`MeanShiftBlur` on one image: in place if it has three channels."""
    radii = [
        lower_number(spatial_window_radius, "spatial_window_radius"),
        lower_number(color_window_radius, "color_window_radius"),
    ]
    result = run_operation(operation("mean_shift_blur", radii=radii), image, "blur_mean_shift_")
    return written_back(result, image) if result.shape[2:] == (3,) else result


class GaussianBlur(Augmenter):
    """Blurs with a Gaussian whose standard deviation is `sigma` pixels."""

    eps = 0.001

    def __init__(
        self,
        sigma: NumberArg = (0.0, 3.0),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.sigma = iap.handle_continuous_param(sigma, "sigma", (0, None))

    def get_parameters(self) -> list[object]:
        return [self.sigma]

    def _lower(self) -> Description:
        return operation("gaussian_blur", sigma=lower_number(self.sigma, "sigma", (0, None)))


class AverageBlur(Augmenter):
    """Takes the mean of a square of `k` pixels a side. A pair of intervals or parameters gives width, then height."""

    def __init__(
        self,
        k: PerSideArg = (1, 7),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.k = _box(k)
        self.mode = "two" if isinstance(self.k, tuple) else "single"

    def get_parameters(self) -> list[object]:
        return [self.k]

    def _lower(self) -> Description:
        return operation("average_blur", size=lower_pair(_box(self.k)))


def _box(k: Any) -> Any:
    def side(size: Any) -> iap.StochasticParameter:
        return iap.handle_discrete_param(tuple(size) if isinstance(size, list) else size, "k", (0, None))

    two = isinstance(k, tuple | list) and len(k) == 2 and not all(map(is_single_number, k))
    return tuple(map(side, k)) if two else side(k)


class MedianBlur(Augmenter):
    """Takes the median of a square of `k` pixels a side. An even draw counts as the next odd one."""

    def __init__(
        self,
        k: IntegerArg = (1, 7),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.k = iap.handle_discrete_param(k, "k", (1, None), allow_floats=False)
        if any(
            isinstance(size, int | float | np.integer | np.floating) and size % 2 == 0
            for size in (k if isinstance(k, tuple | list) else [k])
        ):
            raise ArgumentError(f"k must be odd, not {k!r}")

    def get_parameters(self) -> list[object]:
        return [self.k]

    def _lower(self) -> Description:
        return operation("median_blur", size=lower(iap.handle_discrete_param(self.k, "k")))


class BilateralBlur(Augmenter):
    """Blurs over a disc of diameter `d`, but less between colours that are far apart, so that edges stay."""

    def __init__(
        self,
        d: IntegerArg = (1, 9),
        sigma_color: NumberArg = (10, 250),
        sigma_space: NumberArg = (10, 250),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.d = iap.handle_discrete_param(d, "d", (1, None), allow_floats=False)
        self.sigma_color = iap.handle_continuous_param(sigma_color, "sigma_color", (1, None))
        self.sigma_space = iap.handle_continuous_param(sigma_space, "sigma_space", (1, None))

    def get_parameters(self) -> list[object]:
        return [self.d, self.sigma_color, self.sigma_space]

    def _lower(self) -> Description:
        sigmas = [lower_number(self.sigma_color, "sigma_color"), lower_number(self.sigma_space, "sigma_space")]
        return operation("bilateral_blur", diameter=lower(iap.handle_discrete_param(self.d, "d")), sigmas=sigmas)


class MotionBlur(Convolve):
    """Smears over `k` pixels, at `angle` degrees clockwise from upright. `direction`, from -1 to 1, favours one end."""

    def __init__(
        self,
        k: IntegerArg = (3, 7),
        angle: NumberArg = (0, 360),
        direction: NumberArg = (-1.0, 1.0),
        order: OptionArg = 1,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        order = [0, 1, 3] if isinstance(order, str) and order == ALL else order
        matrices = _Matrices(
            "motion_blur",
            k=iap.handle_discrete_param(k, "k", (3, None), allow_floats=False),
            angle=iap.handle_continuous_param(angle, "angle"),
            direction=iap.handle_continuous_param(direction, "direction", (-1 - 1e-6, 1 + 1e-6)),
            order=iap.handle_discrete_param(order, "order", (0, 5), tuple_to_uniform=False, allow_floats=False),
        )
        super().__init__(matrices, seed, name, random_state, deterministic)


class MeanShiftBlur(Augmenter):
    """Flattens texture: each pixel drifts to the mean of those that are near it both in space and in colour."""

    def __init__(
        self,
        spatial_radius: NumberArg = (5.0, 40.0),
        color_radius: NumberArg = (5.0, 40.0),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.spatial_window_radius = iap.handle_continuous_param(spatial_radius, "spatial_radius", (0.01, None))
        self.color_window_radius = iap.handle_continuous_param(color_radius, "color_radius", (0.01, None))

    def get_parameters(self) -> list[Any]:
        return [self.spatial_window_radius, self.color_window_radius]

    def _lower(self) -> Description:
        return operation(
            "mean_shift_blur", radii=[lower_number(radius, "a radius") for radius in MeanShiftBlur.get_parameters(self)]
        )

    def _draw_samples(self, batch: WorkingBatch, random_state: RNG) -> tuple[Any, ...]:
        return tuple(radius.draw_samples(batch.nb_rows, random_state) for radius in MeanShiftBlur.get_parameters(self))

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        samples = zip(*self._draw_samples(batch, random_state), strict=True)
        return [{"spatial_window_radius": space, "color_window_radius": colour} for space, colour in samples]
