"""The augmenters that blend two branches by a factor or a mask."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug import dtypes, parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.blend.masks import (
    BoundingBoxesMaskGen,
    CheckerboardMaskGen,
    HorizontalLinearGradientMaskGen,
    IBatchwiseMaskGenerator,
    RegularGridMaskGen,
    SegMapClassIdsMaskGen,
    SomeColorsMaskGen,
    StochasticParameterMaskGen,
    VerticalLinearGradientMaskGen,
    lower_for_loader,
    lower_mask,
)
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, Children
from stoker.imgaug.augmenters.meta.lists import handle_children_list
from stoker.imgaug.basics.arrays import as_image
from stoker.imgaug.basics.deprecation import deprecated
from stoker.imgaug.basics.types import Array
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, OptionArg, ProbabilityArg
from stoker.imgaug.parameters.simple import lower_number, lower_probability
from stoker.imgaug.random import streams
from stoker.imgaug.random.streams import OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, around
from stoker.program.tree import HostUse

__all__ = [
    "Alpha",
    "AlphaElementwise",
    "BlendAlpha",
    "BlendAlphaBoundingBoxes",
    "BlendAlphaCheckerboard",
    "BlendAlphaElementwise",
    "BlendAlphaFrequencyNoise",
    "BlendAlphaHorizontalLinearGradient",
    "BlendAlphaMask",
    "BlendAlphaRegularGrid",
    "BlendAlphaSegMapClassIds",
    "BlendAlphaSimplexNoise",
    "BlendAlphaSomeColors",
    "BlendAlphaVerticalLinearGradient",
    "FrequencyNoiseAlpha",
    "SimplexNoiseAlpha",
    "blend_alpha",
]


def blend_alpha(image_fg: Array, image_bg: Array, alpha: Any, eps: float = 0.01) -> Array:
    """`alpha` of the foreground over the background: one number, one for each channel, or a mask."""
    for image in (image_fg, image_bg):
        as_image(image, "image")
    front, back = np.atleast_3d(image_fg, image_bg)
    shares = np.asarray(alpha, np.float32)
    shares = shares[..., None] if shares.ndim == 2 else shares
    if front.shape != back.shape or any(
        mask_side not in (1, side) for mask_side, side in zip(shares.shape[::-1], front.shape[::-1], strict=False)
    ):
        raise ArgumentError(
            f"cannot blend shapes {image_fg.shape} and {image_bg.shape} by an alpha of {np.shape(alpha)}"
        )
    if not ((shares >= -1e-4) & (shares <= 1.0001)).all():
        raise ArgumentError("alpha must be from 0 to 1")
    if (shares >= 1 - eps).all() or (shares <= eps).all():
        return (image_bg if (shares <= eps).all() else image_fg).copy()
    dtype = np.promote_types(front.dtype, back.dtype)
    wide = back.astype(np.float32 if dtype == np.uint8 else np.promote_types(dtype, np.float64))
    return dtypes.change_dtype_(wide + shares * (front - wide), dtype).reshape(image_fg.shape)


class _Blend(Augmenter):
    epsilon = 0.01

    def _hold(self, foreground: Children, background: Children) -> None:
        if foreground is None and background is None:
            raise ArgumentError("pass a foreground, a background or both")
        self.foreground = handle_children_list(foreground, self.name, "foreground", None)
        self.background = handle_children_list(background, self.name, "background", None)

    def get_children_lists(self) -> list[Any]:
        return [branch for branch in self._children() if branch is not None]

    def _children(self) -> Sequence[Any]:
        return [self.foreground, self.background]

    def _adopt(self, children: list[Any]) -> None:
        self.foreground, self.background = children


class BlendAlpha(_Blend):
    """`factor` of the foreground over the background. Labels follow the stronger of the two."""

    def __init__(
        self,
        factor: NumberArg = (0.0, 1.0),
        foreground: Children = None,
        background: Children = None,
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.factor = iap.handle_continuous_param(factor, "factor", (0, 1))
        self._hold(foreground, background)
        self.per_channel = iap.handle_probability_param(per_channel, "per_channel")

    def get_parameters(self) -> list[object]:
        return [self.factor, self.per_channel]

    def _lower(self) -> Description:
        value, per_channel = lower_number(self.factor, "factor"), lower_probability(self.per_channel, "per_channel")
        return around("blend", mask={"factor": {"value": value, "per_channel": per_channel}})


class BlendAlphaMask(_Blend):
    """Blends by a mask. Maps and keypoints follow the branch that is stronger at their place, other labels the mean."""

    def __init__(
        self,
        mask_generator: IBatchwiseMaskGenerator,
        foreground: Children = None,
        background: Children = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        if not hasattr(mask_generator, "draw_masks"):
            raise ArgumentTypeError(f"mask_generator must be an IBatchwiseMaskGenerator, not {mask_generator!r}")
        self.mask_generator: Any = mask_generator
        self._hold(foreground, background)

    def get_parameters(self) -> list[object]:
        return [self.mask_generator]

    def _lower(self) -> Description:
        return around("blend", mask=lower_for_loader(self.mask_generator) or "python")

    def _host_use(self) -> HostUse:
        if lower_mask(self.mask_generator):
            return "never"
        return "preferred" if lower_for_loader(self.mask_generator) else "required"

    def _masks(self, batch: WorkingBatch, random_state: streams.RNG) -> list[Array]:
        return list(self.mask_generator.draw_masks(batch, random_state))


class BlendAlphaElementwise(BlendAlphaMask):
    """Blends by a draw of `factor` for each pixel."""

    def __init__(
        self,
        factor: NumberArg = (0.0, 1.0),
        foreground: Children = None,
        background: Children = None,
        per_channel: ProbabilityArg = False,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        masks = StochasticParameterMaskGen(iap.handle_continuous_param(factor, "factor", (0, 1)), per_channel)
        super().__init__(masks, foreground, background, seed, name, random_state, deterministic)

    @property
    def factor(self) -> Any:
        return self.mask_generator.parameter


def _upscaling(method: OptionArg | None) -> Any:
    return iap.Choice(["nearest", "linear", "cubic"], p=[0.05, 0.6, 0.35]) if method is None else method


def _layered(
    noise: iap.StochasticParameter, iterations: Any, method: OptionArg, sigmoid: Any, threshold: Any
) -> iap.StochasticParameter:
    if iterations != 1:
        noise = iap.IterativeNoiseAggregator(noise, iterations, method)
    return (
        iap.Sigmoid.create_for_noise(noise, iap.Normal(0.0, 5.0) if threshold is None else threshold, sigmoid)
        if sigmoid
        else noise
    )


class BlendAlphaSimplexNoise(BlendAlphaElementwise):
    """Blends by blobs of simplex noise, which a sigmoid sharpens."""

    def __init__(
        self,
        foreground: Children = None,
        background: Children = None,
        per_channel: ProbabilityArg = False,
        size_px_max: IntegerArg = (2, 16),
        upscale_method: OptionArg | None = None,
        iterations: IntegerArg = (1, 3),
        aggregation_method: OptionArg = "max",
        sigmoid: ProbabilityArg = True,
        sigmoid_thresh: NumberArg | None = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        noise = _layered(
            iap.SimplexNoise(size_px_max, _upscaling(upscale_method)),
            iterations,
            aggregation_method,
            sigmoid,
            sigmoid_thresh,
        )
        super().__init__(noise, foreground, background, per_channel, seed, name, random_state, deterministic)


class BlendAlphaFrequencyNoise(BlendAlphaElementwise):
    """Blends by noise that is smooth at an `exponent` of -4 and fine at 4."""

    def __init__(
        self,
        exponent: NumberArg = (-4, 4),
        foreground: Children = None,
        background: Children = None,
        per_channel: ProbabilityArg = False,
        size_px_max: IntegerArg = (4, 16),
        upscale_method: OptionArg | None = None,
        iterations: IntegerArg = (1, 3),
        aggregation_method: OptionArg = ["avg", "max"],
        sigmoid: ProbabilityArg = 0.5,
        sigmoid_thresh: NumberArg | None = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        noise = _layered(
            iap.FrequencyNoise(exponent, size_px_max, _upscaling(upscale_method)),
            iterations,
            aggregation_method,
            sigmoid,
            sigmoid_thresh,
        )
        super().__init__(noise, foreground, background, per_channel, seed, name, random_state, deterministic)


class BlendAlphaSomeColors(BlendAlphaMask):
    """Blends by hue, as `SomeColorsMaskGen` says."""

    def __init__(
        self,
        foreground: Children = None,
        background: Children = None,
        nb_bins: IntegerArg = (5, 15),
        smoothness: NumberArg = (0.1, 0.3),
        alpha: NumberArg = [0.0, 1.0],
        rotation_deg: NumberArg = (0, 360),
        from_colorspace: str = "RGB",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = foreground, background, seed, name, random_state, deterministic
        super().__init__(SomeColorsMaskGen(nb_bins, smoothness, alpha, rotation_deg, from_colorspace), *passed_on)


class _BlendByGradient(BlendAlphaMask):
    #: The generator of its masks.
    _MASKS: ClassVar[type[HorizontalLinearGradientMaskGen | VerticalLinearGradientMaskGen]]

    def __init__(
        self,
        foreground: Children = None,
        background: Children = None,
        min_value: NumberArg = (0.0, 0.2),
        max_value: NumberArg = (0.8, 1.0),
        start_at: NumberArg = (0.0, 0.2),
        end_at: NumberArg = (0.8, 1.0),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = foreground, background, seed, name, random_state, deterministic
        super().__init__(self._MASKS(min_value, max_value, start_at, end_at), *passed_on)


class BlendAlphaHorizontalLinearGradient(_BlendByGradient):
    """Shows more of the foreground from left to right."""

    _MASKS = HorizontalLinearGradientMaskGen


class BlendAlphaVerticalLinearGradient(_BlendByGradient):
    """Shows more of the foreground from top to bottom."""

    _MASKS = VerticalLinearGradientMaskGen


class BlendAlphaRegularGrid(BlendAlphaMask):
    """Blends each cell of a grid by a draw of `alpha`."""

    def __init__(
        self,
        nb_rows: IntegerArg,
        nb_cols: IntegerArg,
        foreground: Children = None,
        background: Children = None,
        alpha: NumberArg = [0.0, 1.0],
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(
            RegularGridMaskGen(nb_rows, nb_cols, alpha), foreground, background, seed, name, random_state, deterministic
        )


class BlendAlphaCheckerboard(BlendAlphaMask):
    """Shows the two branches in alternate cells."""

    def __init__(
        self,
        nb_rows: IntegerArg,
        nb_cols: IntegerArg,
        foreground: Children = None,
        background: Children = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(
            CheckerboardMaskGen(nb_rows, nb_cols), foreground, background, seed, name, random_state, deterministic
        )


class BlendAlphaSegMapClassIds(BlendAlphaMask):
    """Shows the foreground on some classes of the call's segmentation maps."""

    def __init__(
        self,
        class_ids: IntegerArg,
        foreground: Children = None,
        background: Children = None,
        nb_sample_classes: IntegerArg | None = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = foreground, background, seed, name, random_state, deterministic
        super().__init__(SegMapClassIdsMaskGen(class_ids, nb_sample_classes), *passed_on)


class BlendAlphaBoundingBoxes(BlendAlphaMask):
    """Shows the foreground inside some of the call's boxes."""

    def __init__(
        self,
        labels: OptionArg,
        foreground: Children = None,
        background: Children = None,
        nb_sample_labels: IntegerArg | None = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = foreground, background, seed, name, random_state, deterministic
        super().__init__(BoundingBoxesMaskGen(labels, nb_sample_labels), *passed_on)


@deprecated("BlendAlpha")
def Alpha(
    factor: NumberArg = 0,
    first: Children = None,
    second: Children = None,
    per_channel: ProbabilityArg = False,
    seed: Seed = None,
    name: str | None = None,
    random_state: OldSeed = DEPRECATED,
    deterministic: OldFlag = DEPRECATED,
) -> BlendAlpha:
    return BlendAlpha(factor, first, second, per_channel, seed, name, random_state, deterministic)


@deprecated("BlendAlphaElementwise")
def AlphaElementwise(
    factor: NumberArg = 0,
    first: Children = None,
    second: Children = None,
    per_channel: ProbabilityArg = False,
    seed: Seed = None,
    name: str | None = None,
    random_state: OldSeed = DEPRECATED,
    deterministic: OldFlag = DEPRECATED,
) -> BlendAlphaElementwise:
    return BlendAlphaElementwise(factor, first, second, per_channel, seed, name, random_state, deterministic)


@deprecated("BlendAlphaSimplexNoise")
def SimplexNoiseAlpha(
    first: Children = None,
    second: Children = None,
    per_channel: ProbabilityArg = False,
    size_px_max: IntegerArg = (2, 16),
    upscale_method: OptionArg | None = None,
    iterations: IntegerArg = (1, 3),
    aggregation_method: OptionArg = "max",
    sigmoid: ProbabilityArg = True,
    sigmoid_thresh: NumberArg | None = None,
    seed: Seed = None,
    name: str | None = None,
    random_state: OldSeed = DEPRECATED,
    deterministic: OldFlag = DEPRECATED,
) -> BlendAlphaSimplexNoise:
    passed_on = iterations, aggregation_method, sigmoid, sigmoid_thresh, seed, name, random_state, deterministic
    return BlendAlphaSimplexNoise(first, second, per_channel, size_px_max, upscale_method, *passed_on)


@deprecated("BlendAlphaFrequencyNoise")
def FrequencyNoiseAlpha(
    exponent: NumberArg = (-4, 4),
    first: Children = None,
    second: Children = None,
    per_channel: ProbabilityArg = False,
    size_px_max: IntegerArg = (4, 16),
    upscale_method: OptionArg | None = None,
    iterations: IntegerArg = (1, 3),
    aggregation_method: OptionArg = ["avg", "max"],
    sigmoid: ProbabilityArg = 0.5,
    sigmoid_thresh: NumberArg | None = None,
    seed: Seed = None,
    name: str | None = None,
    random_state: OldSeed = DEPRECATED,
    deterministic: OldFlag = DEPRECATED,
) -> BlendAlphaFrequencyNoise:
    passed_on = iterations, aggregation_method, sigmoid, sigmoid_thresh, seed, name, random_state, deterministic
    return BlendAlphaFrequencyNoise(exponent, first, second, per_channel, size_px_max, upscale_method, *passed_on)
