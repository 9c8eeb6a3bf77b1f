"""Resizing, and cropping or padding by given amounts."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes, by_row, draw_each, handle_pad_mode
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, Children
from stoker.imgaug.augmenters.meta.wrappers import Wrapper
from stoker.imgaug.basics.deprecation import deprecated
from stoker.imgaug.basics.types import Array
from stoker.imgaug.imgaug import is_single_float, is_single_integer, is_single_number
from stoker.imgaug.parameters import StochasticParameter
from stoker.imgaug.parameters.base import FillArg, NumberArg, OptionArg, PerSideArg, lower, lower_pair
from stoker.imgaug.parameters.simple import handle_interpolation
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, around, operation

__all__ = ["Crop", "CropAndPad", "KeepSizeByResize", "Pad", "Resize", "Scale"]


_SIZE_KEYS = {"HW": ("height", "width"), "SL": ("shorter-side", "longer-side")}


def _size(size: Any, name: str, words: tuple[str, ...] = ("keep",)) -> StochasticParameter:
    if isinstance(size, StochasticParameter):
        return size
    if isinstance(size, str):
        return iap.handle_categorical_string_param(size, name, words)
    if isinstance(size, list | dict) and not size:
        return iap.Deterministic("keep")
    factors = iap.handle_continuous_param(size, name)
    values = list(size) if np.ndim(size) else [size]
    if min(values) <= 0:
        raise ArgumentError(f"{name} must be above 0, not {size!r}")
    if all(map(is_single_integer, values)):
        return iap.handle_discrete_param(size, name)
    if isinstance(size, list) and not all(map(is_single_float, values)):
        raise ArgumentError(f"{name} as a list takes all whole numbers (pixels) or all floats (factors), not {size!r}")
    return factors


class Resize(Augmenter):
    """Resizes to `size`: a whole number is pixels and a float is a factor.

    A dict sets "height" and "width", or "shorter-side" and "longer-side", apart; there a side may also
    be "keep" or "keep-aspect-ratio".
    """

    def __init__(
        self,
        size: NumberArg | str | Mapping[str, NumberArg | str],
        interpolation: OptionArg = "cubic",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.size: Any
        self.size_order = "HW"
        if isinstance(size, dict) and size:
            self.size_order = "HW" if size.keys() <= set(_SIZE_KEYS["HW"]) else "SL"
            keys = _SIZE_KEYS[self.size_order]
            if not size.keys() <= set(keys):
                raise ArgumentError(
                    f"size as a dict takes the keys {_SIZE_KEYS['HW']} or {_SIZE_KEYS['SL']}, not {list(size)}"
                )
            if all(isinstance(size.get(key), str) and size[key] == "keep-aspect-ratio" for key in keys):
                raise ArgumentError('only one side of size can be "keep-aspect-ratio"')
            words = ("keep", "keep-aspect-ratio")
            self.size = tuple(_size(size.get(key, "keep"), f"size[{key!r}]", words) for key in keys)
        else:
            self.size = _size(size, "size")
        self.interpolation = handle_interpolation(interpolation, "interpolation")

    def get_parameters(self) -> list[object]:
        return [self.size, self.interpolation, self.size_order]

    def _lower(self) -> Description:
        return operation(
            "resize",
            size=lower_pair(self.size),
            shorter_first=self.size_order == "SL",
            interpolation=lower(self.interpolation),
        )

    def _draw_samples(self, nb_images: int, random_state: RNG) -> tuple[Any, Any, Any]:
        sides = [
            side.draw_samples(nb_images, random_state)
            for side in (self.size if isinstance(self.size, tuple) else [self.size])
        ]
        return sides[0], sides[-1], self.interpolation.draw_samples(nb_images, random_state)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        samples = zip(*self._draw_samples(batch.nb_rows, random_state), strict=True)
        return [{"size": (first, second), "interpolation": interpolation} for first, second, interpolation in samples]


@deprecated("Resize")
def Scale(*args: Any, **kwargs: Any) -> Resize:
    return Resize(*args, **kwargs)


_SIDES = ("top", "right", "bottom", "left")


@dataclass
class _CropAndPadSamplingResult:
    """What `CropAndPad._draw_samples` gives for each row, in pixels."""

    crop_top: int
    crop_right: int
    crop_bottom: int
    crop_left: int
    pad_top: int
    pad_right: int
    pad_bottom: int
    pad_left: int
    pad_mode: str
    pad_cval: float

    @property
    def croppings(self) -> tuple[int, ...]:
        return self.crop_top, self.crop_right, self.crop_bottom, self.crop_left

    @property
    def paddings(self) -> tuple[int, ...]:
        return self.pad_top, self.pad_right, self.pad_bottom, self.pad_left


class CropAndPad(Augmenter):
    """Pads each side by `px` pixels or by the fraction `percent` of the image; a negative amount crops.

    Four amounts are for top, right, bottom and left. `pad_mode` is as in `numpy.pad`. `keep_size` resizes
    the result to the input's size. Without `sample_independently`, one draw serves all sides.
    """

    def __init__(
        self,
        px: PerSideArg | None = None,
        percent: PerSideArg | None = None,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        keep_size: bool = True,
        sample_independently: bool = True,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        if px is not None and percent is not None:
            raise ArgumentError("pass px or percent, not both")
        self.mode = "percent" if px is None else "px"
        amounts = px if px is not None else (-0.1, 0.1) if percent is None else percent
        self.all_sides = self.top = self.right = self.bottom = self.left = None
        if isinstance(amounts, StochasticParameter):
            amounts = (amounts,) * 4
        if isinstance(amounts, tuple) and len(amounts) == 4:
            self.top, self.right, self.bottom, self.left = map(self._amount, amounts)
        else:
            self.all_sides = self._amount(amounts)
        self.pad_mode = handle_pad_mode(pad_mode)
        self.pad_cval = iap.handle_discrete_param(pad_cval, "pad_cval")
        self.keep_size = keep_size
        self.sample_independently = sample_independently

    def _amount(self, amount: Any) -> StochasticParameter:
        if self.mode == "px":
            return iap.handle_discrete_param(amount, "px", allow_floats=False)
        parameter = iap.handle_continuous_param(amount, "percent")
        if parameter is not amount and np.min(amount) <= -1:
            raise ArgumentError("percent is a fraction, and would crop the whole image at 1 or more")
        return parameter

    def get_parameters(self) -> list[object]:
        return [self.all_sides, self.top, self.right, self.bottom, self.left, self.pad_mode, self.pad_cval]

    def _lower(self) -> Description:
        sides: dict[str, Any]
        if self.all_sides is None:
            sides = {"each": [lower(side) for side in (self.top, self.right, self.bottom, self.left)]}
        else:
            sides = {"independent" if self.sample_independently else "same": lower(self.all_sides)}
        return operation(
            "crop_and_pad",
            sides=sides,
            in_pixels=self.mode == "px",
            pad_mode=lower(self.pad_mode),
            pad_cval=lower(self.pad_cval),
            keep_size=bool(self.keep_size),
        )

    def _draw_samples(self, random_state: RNG, shapes: Any) -> list[_CropAndPadSamplingResult]:
        rows = len(shapes)
        if self.all_sides is None:
            amounts = np.stack([getattr(self, side).draw_samples(rows, random_state) for side in _SIDES], axis=1)
        else:
            amounts = self.all_sides.draw_samples((rows, 4 if self.sample_independently else 1), random_state)
        units = np.array([tuple(shape[:2]) * 2 if self.mode == "percent" else (1,) * 4 for shape in shapes], np.float32)
        pixels = np.rint(amounts * units).astype(int)
        modes, fills = (part.draw_samples(rows, random_state) for part in (self.pad_mode, self.pad_cval))
        return [
            _CropAndPadSamplingResult(*(*(-drawn).clip(0), *drawn.clip(0), mode, fill))
            for drawn, mode, fill in zip(pixels, modes, fills, strict=True)
        ]

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        return [
            {"mode": "px", "all_sides": None, "pad_mode": sample.pad_mode, "pad_cval": sample.pad_cval}
            | dict(zip(_SIDES, np.subtract(sample.paddings, sample.croppings), strict=True))
            for sample in self._draw_samples(random_state, batch.get_rowwise_shapes())
        ]


def _signed(px: Any, percent: Any, sign: int) -> tuple[Any, Any]:
    """Amounts of 0 or more, as `CropAndPad` takes them."""

    def convert(amount: Any) -> Any:
        if isinstance(amount, tuple | list):
            return type(amount)(map(convert, amount))
        if isinstance(amount, StochasticParameter):
            return amount if sign > 0 else iap.Multiply(amount, sign)
        if not is_single_number(amount):
            return amount
        if amount < 0:
            raise ArgumentError(f"px and percent must be 0 or more, not {amount}")
        return sign * (int(amount) if is_single_integer(amount) else amount)

    return convert(px), convert((0.0, 0.1) if px is None and percent is None else percent)


class Pad(CropAndPad):
    """`CropAndPad` that only pads."""

    def __init__(
        self,
        px: PerSideArg | None = None,
        percent: PerSideArg | None = None,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        keep_size: bool = True,
        sample_independently: bool = True,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = pad_mode, pad_cval, keep_size, sample_independently, seed, name, random_state, deterministic
        pixels, shares = _signed(px, percent, 1)
        super().__init__(pixels, shares, *passed_on)


class Crop(CropAndPad):
    """`CropAndPad` that only crops, by positive amounts. It leaves at least one pixel."""

    def __init__(
        self,
        px: PerSideArg | None = None,
        percent: PerSideArg | None = None,
        keep_size: bool = True,
        sample_independently: bool = True,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        passed_on = keep_size, sample_independently, seed, name, random_state, deterministic
        pixels, shares = _signed(px, percent, -1)
        super().__init__(pixels, shares, "constant", 0, *passed_on)


class KeepSizeByResize(Wrapper):
    """Applies `children`, and resizes the result to the size that the input had."""

    NO_RESIZE = "NO_RESIZE"
    SAME_AS_IMAGES = "SAME_AS_IMAGES"

    def __init__(
        self,
        children: Children,
        interpolation: OptionArg = "cubic",
        interpolation_heatmaps: OptionArg = SAME_AS_IMAGES,
        interpolation_segmaps: OptionArg = "nearest",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._hold(children)
        known = ("nearest", "linear", "area", "cubic", 0, 1, 2, 3, self.NO_RESIZE)
        self.interpolation = iap.handle_categorical_string_param(interpolation, "interpolation", known)
        self.interpolation_heatmaps, self.interpolation_segmaps = (
            choice
            if isinstance(choice, str) and choice == self.SAME_AS_IMAGES
            else iap.handle_categorical_string_param(choice, "a map's interpolation", (*known, self.SAME_AS_IMAGES))
            for choice in (interpolation_heatmaps, interpolation_segmaps)
        )

    def get_parameters(self) -> list[object]:
        return [self.interpolation, self.interpolation_heatmaps]

    def _lower(self) -> Description:
        choices = (self.interpolation, self.interpolation_heatmaps, self.interpolation_segmaps)
        return around("keep_size", interpolations=list(map(lower, choices)))

    def _draw_samples(self, nb_images: int, random_state: RNG) -> tuple[Array, ...]:
        choices = (self.interpolation, self.interpolation_heatmaps, self.interpolation_segmaps)
        parameters = [iap.handle_categorical_string_param(choice, "interpolation") for choice in choices]
        common, *for_maps = (drawn.astype(object) for drawn in draw_each(parameters, nb_images, random_state))
        return common, *(np.where(drawn == self.SAME_AS_IMAGES, common, drawn) for drawn in for_maps)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        images, heatmaps, segmaps = self._draw_samples(batch.nb_rows, random_state)
        return by_row(interpolation=images, interpolation_heatmaps=heatmaps, interpolation_segmaps=segmaps)
