"""The augmenters of `color` that apply children in another colour space."""

from typing import Any

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters.arithmetic import Add, Multiply
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Children, Identity
from stoker.imgaug.augmenters.core.colour_spaces import checked_space
from stoker.imgaug.augmenters.meta.lists import Sequential
from stoker.imgaug.augmenters.meta.wrappers import WithChannels, Wrapper
from stoker.imgaug.parameters.base import NumberArg, OptionArg, ProbabilityArg, lower
from stoker.imgaug.random.streams import OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, around

__all__ = [
    "AddToBrightness",
    "MultiplyAndAddToBrightness",
    "MultiplyBrightness",
    "MultiplyHue",
    "MultiplyHueAndSaturation",
    "MultiplySaturation",
    "RemoveSaturation",
    "WithBrightnessChannels",
    "WithColorspace",
    "WithHueAndSaturation",
]

_BRIGHTNESS_SPACES = ["YCrCb", "HSV", "HLS", "Lab", "Luv", "YUV"]


class WithColorspace(Wrapper):
    """Converts to `to_colorspace`, applies `children`, and converts back."""

    def __init__(
        self,
        to_colorspace: str,
        from_colorspace: str = "RGB",
        children: Children = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.to_colorspace, self.from_colorspace = to_colorspace, from_colorspace
        self._hold(children)
        self._lower()

    def get_parameters(self) -> list[object]:
        return [self.to_colorspace, self.from_colorspace]

    def _lower(self) -> Description:
        spaces = {"from": checked_space(self.from_colorspace), "to": checked_space(self.to_colorspace, "to_colorspace")}
        return around("colorspace", **spaces)


class WithBrightnessChannels(Wrapper):
    """Applies `children` to the brightness channel of one of `to_colorspace`."""

    def __init__(
        self,
        children: Children = None,
        to_colorspace: OptionArg = _BRIGHTNESS_SPACES,
        from_colorspace: str = "RGB",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._hold(children)
        self.to_colorspace = iap.handle_categorical_string_param(to_colorspace, "to_colorspace", _BRIGHTNESS_SPACES)
        self.from_colorspace = checked_space(from_colorspace)

    def get_parameters(self) -> list[object]:
        return [self.to_colorspace, self.from_colorspace]

    def _lower(self) -> Description:
        return around("brightness", to=lower(self.to_colorspace), **{"from": checked_space(self.from_colorspace)})


class MultiplyAndAddToBrightness(WithBrightnessChannels):
    """Multiplies the brightness by `mul` and adds `add` to it."""

    def __init__(
        self,
        mul: NumberArg = (0.7, 1.3),
        add: NumberArg = (-30, 30),
        to_colorspace: OptionArg = _BRIGHTNESS_SPACES,
        from_colorspace: str = "RGB",
        random_order: bool = True,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        steps = [
            Identity() if isinstance(mul, int | float) and mul == 1 else Multiply(mul),
            Identity() if isinstance(add, int | float) and add == 0 else Add(add),
        ]
        super().__init__(
            Sequential(steps, random_order), to_colorspace, from_colorspace, seed, name, random_state, deterministic
        )


class MultiplyBrightness(MultiplyAndAddToBrightness):
    """Multiplies the brightness by `mul`."""

    def __init__(
        self,
        mul: NumberArg = (0.7, 1.3),
        to_colorspace: OptionArg = _BRIGHTNESS_SPACES,
        from_colorspace: str = "RGB",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(mul, 0, to_colorspace, from_colorspace, False, seed, name, random_state, deterministic)


class AddToBrightness(MultiplyAndAddToBrightness):
    """Adds `add` to the brightness."""

    def __init__(
        self,
        add: NumberArg = (-30, 30),
        to_colorspace: OptionArg = _BRIGHTNESS_SPACES,
        from_colorspace: str = "RGB",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(1.0, add, to_colorspace, from_colorspace, False, seed, name, random_state, deterministic)


class WithHueAndSaturation(Wrapper):
    """Applies `children` to an int16 image of hue and saturation, both on a scale of 255. Hue wraps around."""

    def __init__(
        self,
        children: Children = None,
        from_colorspace: str = "RGB",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._hold(children)
        self.from_colorspace = checked_space(from_colorspace)

    def get_parameters(self) -> list[object]:
        return [self.from_colorspace]

    def _lower(self) -> Description:
        return around("hue_saturation", **{"from": checked_space(self.from_colorspace)})


class MultiplyHueAndSaturation(WithHueAndSaturation):
    """Multiplies hue and saturation: both by `mul`, or each by its own argument."""

    def __init__(
        self,
        mul: NumberArg | None = None,
        mul_hue: NumberArg | None = None,
        mul_saturation: NumberArg | None = None,
        per_channel: ProbabilityArg = False,
        from_colorspace: str = "RGB",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        if mul is None and mul_hue is None and mul_saturation is None:
            mul_hue, mul_saturation = (0.5, 1.5), (0.0, 1.7)
        factors = [(mul_hue, "mul_hue", -10), (mul_saturation, "mul_saturation", 0)]
        children: list[Any] = [
            WithChannels(channel, Multiply(iap.handle_continuous_param(factor, title, (least, 10))))
            for channel, (factor, title, least) in enumerate(factors)
            if factor is not None
        ]
        if mul is not None:
            if children:
                raise ArgumentError("pass mul, or mul_hue and mul_saturation, not both")
            children = [Multiply(iap.handle_continuous_param(mul, "mul", (-10, 10)), per_channel)]
        super().__init__(children, from_colorspace, seed, name, random_state, deterministic)


class MultiplyHue(MultiplyHueAndSaturation):
    """Multiplies the hue by `mul`."""

    def __init__(
        self,
        mul: NumberArg = (-3.0, 3.0),
        from_colorspace: str = "RGB",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(None, mul, None, False, from_colorspace, seed, name, random_state, deterministic)


class MultiplySaturation(MultiplyHueAndSaturation):
    """Multiplies the saturation by `mul`."""

    def __init__(
        self,
        mul: NumberArg = (0.0, 3.0),
        from_colorspace: str = "RGB",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(None, None, mul, False, from_colorspace, seed, name, random_state, deterministic)


class RemoveSaturation(MultiplySaturation):
    """Takes away a share `mul` of the saturation."""

    def __init__(
        self,
        mul: NumberArg = 1,
        from_colorspace: str = "RGB",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        left = iap.Subtract(1.0, iap.handle_continuous_param(mul, "mul", (0, 1)), elementwise=True)
        super().__init__(left, from_colorspace, seed, name, random_state, deterministic)
