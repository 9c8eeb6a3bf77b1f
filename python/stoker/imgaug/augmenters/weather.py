"""Clouds, fog, snow and rain."""

from typing import Any

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes, by_row, draw_each
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.augmenters.core.colour_spaces import checked_space
from stoker.imgaug.augmenters.meta import SomeOf
from stoker.imgaug.basics.arrays import checked_number
from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, lower
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = ["CloudLayer", "Clouds", "FastSnowyLandscape", "Fog", "Rain", "RainLayer", "Snowflakes", "SnowflakesLayer"]


class FastSnowyLandscape(Augmenter):
    """Multiplies the lightness of all pixels that are darker than `lightness_threshold`."""

    def __init__(
        self,
        lightness_threshold: NumberArg = (100, 255),
        lightness_multiplier: NumberArg = (1.0, 4.0),
        from_colorspace: str = "RGB",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.lightness_threshold = iap.handle_continuous_param(lightness_threshold, "lightness_threshold", (0, 255))
        self.lightness_multiplier = iap.handle_continuous_param(lightness_multiplier, "lightness_multiplier", (0, None))
        self.from_colorspace = from_colorspace

    def get_parameters(self) -> list[Any]:
        return [self.lightness_threshold, self.lightness_multiplier]

    def _lower(self) -> Description:
        return operation(
            "snowy_landscape",
            threshold=lower(self.lightness_threshold),
            multiplier=lower(self.lightness_multiplier),
            space=checked_space(self.from_colorspace),
        )

    def _draw_samples(self, augmentables: Any, random_state: RNG) -> tuple[Array, ...]:
        return draw_each(FastSnowyLandscape.get_parameters(self), len(augmentables), random_state)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        if batch.images is None:
            return None
        thresholds, multipliers = self._draw_samples(batch.images, random_state)
        return by_row(lightness_threshold=thresholds, lightness_multiplier=multipliers)


class _Layer(Augmenter):
    def draw_on_image(self, image: Array, random_state: Seed) -> Array:
        return run_operation(self._lower() or {}, image, self._title(), random_state)


class CloudLayer(_Layer):
    """Blends in a grey of about `intensity_mean`, by a mask of frequency noise.

    The mask is `(alpha_min + alpha_multiplier * noise) ** sparsity * density_multiplier`.
    """

    def __init__(
        self,
        intensity_mean: NumberArg,
        intensity_freq_exponent: NumberArg,
        intensity_coarse_scale: NumberArg,
        alpha_min: NumberArg,
        alpha_multiplier: NumberArg,
        alpha_size_px_max: IntegerArg,
        alpha_freq_exponent: NumberArg,
        sparsity: NumberArg,
        density_multiplier: NumberArg,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.intensity_mean = iap.handle_continuous_param(intensity_mean, "intensity_mean")
        self.intensity_freq_exponent = intensity_freq_exponent
        self.intensity_coarse_scale = intensity_coarse_scale
        self.alpha_min = iap.handle_continuous_param(alpha_min, "alpha_min")
        self.alpha_multiplier = iap.handle_continuous_param(alpha_multiplier, "alpha_multiplier")
        self.alpha_size_px_max = alpha_size_px_max
        self.alpha_freq_exponent = alpha_freq_exponent
        self.sparsity = iap.handle_continuous_param(sparsity, "sparsity")
        self.density_multiplier = iap.handle_continuous_param(density_multiplier, "density_multiplier")

    def get_parameters(self) -> list[object]:
        return [
            self.intensity_mean,
            self.alpha_min,
            self.alpha_multiplier,
            self.alpha_size_px_max,
            self.alpha_freq_exponent,
            self.intensity_freq_exponent,
            self.sparsity,
            self.density_multiplier,
            self.intensity_coarse_scale,
        ]

    def generate_maps(self, image: Array, random_state: Seed) -> tuple[Array, Array]:
        """The mask and the grey levels."""
        blank = np.zeros((*image.shape[:2], 2), np.float32)
        maps = run_operation(self._lower(only_maps=True), blank, self._title(), random_state)
        return maps[..., 0].copy(), maps[..., 1].copy()

    def _lower(self, only_maps: bool = False) -> Description:
        return operation(
            "cloud",
            intensity=lower(self.intensity_mean),
            patches=lower(iap.Normal(0, self.intensity_coarse_scale)),
            details=lower(iap.FrequencyNoise(self.intensity_freq_exponent, 10_000, "cubic"))["texture"],
            cover=lower(iap.FrequencyNoise(self.alpha_freq_exponent, self.alpha_size_px_max, "cubic"))["texture"],
            alpha_min=lower(self.alpha_min),
            alpha_multiplier=lower(self.alpha_multiplier),
            sparsity=lower(self.sparsity),
            density=lower(self.density_multiplier),
            only_maps=only_maps,
        )


class Clouds(SomeOf):
    """A layer of large clouds, one of small ones, or both."""

    def __init__(
        self,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        large = CloudLayer((196, 255), (-2.5, -2.0), 10, 0, (0.25, 0.75), (2, 8), (-2.5, -2.0), (0.8, 1.0), (0.5, 1.0))
        small = CloudLayer((196, 255), (-2.0, -1.0), 10, 0, (0.5, 1.0), (64, 128), (-2.0, -1.0), (1.0, 1.4), (0.8, 1.5))
        super().__init__((1, 2), [large, small], False, seed, name, random_state, deterministic)


class Fog(CloudLayer):
    """One dense and even layer of cloud."""

    def __init__(
        self,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = seed, name, random_state, deterministic
        super().__init__(
            (220, 255), (-2.0, -1.5), 2, (0.7, 0.9), 0.3, (2, 8), (-4.0, -2.0), 0.9, (0.4, 0.9), *passed_on
        )


class SnowflakesLayer(_Layer):
    """Flakes on a share `density` of the pixels, which fall at `angle` over the fraction `speed` of the longer side."""

    _IS_RAIN = False

    def __init__(
        self,
        density: NumberArg,
        density_uniformity: NumberArg,
        flake_size: NumberArg,
        flake_size_uniformity: NumberArg,
        angle: NumberArg,
        speed: NumberArg,
        blur_sigma_fraction: NumberArg,
        blur_sigma_limits: tuple[float, float] = (0.5, 3.75),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.density = density
        self.density_uniformity = iap.handle_continuous_param(density_uniformity, "density_uniformity", (0, 1))
        self.flake_size = iap.handle_continuous_param(flake_size, "flake_size", (1e-4, 1))
        self.flake_size_uniformity = iap.handle_continuous_param(flake_size_uniformity, "flake_size_uniformity", (0, 1))
        self.angle = iap.handle_continuous_param(angle, "angle")
        self.speed = iap.handle_continuous_param(speed, "speed", (0, 1))
        self.blur_sigma_fraction = iap.handle_continuous_param(blur_sigma_fraction, "blur_sigma_fraction", (0, 1))
        self.blur_sigma_limits = blur_sigma_limits
        self.gate_noise_size = (8, 8)

    def get_parameters(self) -> list[object]:
        return [
            self.density,
            self.density_uniformity,
            self.flake_size,
            self.flake_size_uniformity,
            self.angle,
            self.speed,
            self.blur_sigma_fraction,
            self.blur_sigma_limits,
            self.gate_noise_size,
        ]

    def _lower(self) -> Description:
        if np.array(self.blur_sigma_limits, object).shape != (2,):
            raise ArgumentError(f"blur_sigma_limits must be (low, high), not {self.blur_sigma_limits!r}")
        return operation(
            "precipitation",
            density=lower(iap.handle_continuous_param(self.density, "density", (0, 1))),
            gate=lower(iap.Beta(1.0, 1.0 - self.density_uniformity)),
            size=lower(self.flake_size),
            size_uniformity=lower(self.flake_size_uniformity),
            angle=lower(self.angle),
            speed=lower(self.speed),
            blur=lower(self.blur_sigma_fraction),
            blur_limits=[checked_number(limit, "blur_sigma_limits") for limit in self.blur_sigma_limits],
            is_rain=self._IS_RAIN,
        )


class Snowflakes(SomeOf):
    """One to three layers of falling snow."""

    def __init__(
        self,
        density: NumberArg = (0.005, 0.075),
        density_uniformity: NumberArg = (0.3, 0.9),
        flake_size: NumberArg = (0.2, 0.7),
        flake_size_uniformity: NumberArg = (0.4, 0.8),
        angle: NumberArg = (-30, 30),
        speed: NumberArg = (0.007, 0.03),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        arguments = density, density_uniformity, flake_size, flake_size_uniformity, angle, speed, (0.0001, 0.001)
        super().__init__(
            (1, 3), [SnowflakesLayer(*arguments) for _ in range(3)], False, seed, name, random_state, deterministic
        )


class RainLayer(SnowflakesLayer):
    """Like snow, but sharp and light grey."""

    _IS_RAIN = True

    def __init__(
        self,
        density: NumberArg,
        density_uniformity: NumberArg,
        drop_size: NumberArg,
        drop_size_uniformity: NumberArg,
        angle: NumberArg,
        speed: NumberArg,
        blur_sigma_fraction: NumberArg,
        blur_sigma_limits: tuple[float, float] = (0.5, 3.75),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        arguments = density, density_uniformity, drop_size, drop_size_uniformity, angle, speed, blur_sigma_fraction
        super().__init__(*arguments, blur_sigma_limits, seed, name, random_state, deterministic)


class Rain(SomeOf):
    """`nb_iterations` layers of rain, three at most."""

    def __init__(
        self,
        nb_iterations: IntegerArg = (1, 3),
        drop_size: NumberArg = (0.01, 0.02),
        speed: NumberArg = (0.04, 0.2),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        arguments = (0.03, 0.14), (0.8, 1.0), drop_size, (0.2, 0.5), (-15, 15), speed, 0.001
        super().__init__(
            nb_iterations, [RainLayer(*arguments) for _ in range(3)], False, seed, name, random_state, deterministic
        )
