"""The augmenters of `size` that crop or pad to a size that a rule gives. `position` says where the image ends up."""

from collections.abc import Callable
from functools import partial
from typing import Any

from stoker.errors import ArgumentError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes, by_row, draw_each, handle_pad_mode, handle_position
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter
from stoker.imgaug.basics.arrays import checked_count
from stoker.imgaug.functions import padding
from stoker.imgaug.parameters.base import FillArg, OptionArg, PositionArg, checked, lower, lower_pair
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = [
    "CenterCropToAspectRatio",
    "CenterCropToFixedSize",
    "CenterCropToMultiplesOf",
    "CenterCropToPowersOf",
    "CenterCropToSquare",
    "CenterPadToAspectRatio",
    "CenterPadToFixedSize",
    "CenterPadToMultiplesOf",
    "CenterPadToPowersOf",
    "CenterPadToSquare",
    "CropToAspectRatio",
    "CropToFixedSize",
    "CropToMultiplesOf",
    "CropToPowersOf",
    "CropToSquare",
    "PadToAspectRatio",
    "PadToFixedSize",
    "PadToMultiplesOf",
    "PadToPowersOf",
    "PadToSquare",
]


def _sides(rule: str, width: Any, height: Any, least: int) -> Description:
    return {
        rule: [
            None if side is None else checked_count(side, "a width or height argument", least, 2**31 - 1)
            for side in (height, width)
        ]
    }


def _aspect(ratio: Any) -> Description:
    if checked(ratio, "aspect_ratio") <= 0:
        raise ArgumentError(f"aspect_ratio must be above 0, not {ratio}")
    return {"aspect": ratio}


# How much each rule crops, and how much it pads.
_AMOUNTS: dict[str, tuple[Callable[..., padding.Amounts], ...]] = {
    "multiples": (padding.compute_croppings_to_reach_multiples_of, padding.compute_paddings_to_reach_multiples_of),
    "powers": (padding.compute_croppings_to_reach_powers_of, padding.compute_paddings_to_reach_powers_of),
    "aspect": (padding.compute_croppings_to_reach_aspect_ratio, padding.compute_paddings_to_reach_aspect_ratio),
}


class _ToSize(Augmenter):
    def _set(self, width: Any, height: Any, position: PositionArg) -> None:
        _sides("size", width, height, 0)
        self.size = (width, height)
        self.position = handle_position(position)

    def get_parameters(self) -> list[object]:
        (numbers,) = self._rule().values()
        return [*(numbers[::-1] if isinstance(numbers, list) else [numbers]), *self._padding(), self.position]

    def _rule(self) -> Description:
        return _sides("size", self.size[0], self.size[1], 0)

    def _padding(self) -> list[Any]:
        return []

    def _lower(self) -> Description:
        return operation(
            "to_size",
            rule=self._rule(),
            position=lower_pair(self.position),
            padding=list(map(lower, self._padding())) or None,
        )

    def _size_for(self, shape: tuple[int, ...]) -> tuple[Any, Any]:
        """The width and height that an image of `shape` is brought to."""
        ((rule, numbers),), pads = self._rule().items(), bool(self._padding())
        if rule == "size":
            return self.size
        top, right, bottom, left = _AMOUNTS[rule][pads](shape, *(numbers if isinstance(numbers, list) else [numbers]))
        sign = 1 if pads else -1
        return shape[1] + sign * (left + right), shape[0] + sign * (top + bottom)

    def _draw_samples(self, batch: WorkingBatch, random_state: RNG) -> tuple[Any, ...]:
        pair = self.position if isinstance(self.position, tuple) else (self.position, self.position)
        x, y, *padding = draw_each((*pair, *self._padding()), batch.nb_rows, random_state)
        sizes = [self._size_for(shape) for shape in batch.get_rowwise_shapes()]
        return (sizes, x, y, *padding) if padding else (sizes, 1 - x, 1 - y)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        sizes, xs, ys, *padding = self._draw_samples(batch, random_state)
        fills = by_row(pad_mode=padding[0], pad_cval=padding[1]) if padding else [{}] * len(sizes)
        return [
            {
                "_rule": partial(_sides, "size", width, height, 0),
                "position": (x, y) if padding else (1 - x, 1 - y),
                **fill,
            }
            for (width, height), x, y, fill in zip(sizes, xs, ys, fills, strict=True)
        ]


class CropToFixedSize(_ToSize):
    """Crops to at most `width` x `height`; None leaves a side alone."""

    def __init__(
        self,
        width: int | None,
        height: int | None,
        position: PositionArg = "uniform",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(width, height, position)


class PadToFixedSize(_ToSize):
    """Pads to at least `width` x `height`; None leaves a side alone."""

    def __init__(
        self,
        width: int | None,
        height: int | None,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        position: PositionArg = "uniform",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(width, height, position)
        self.pad_mode = handle_pad_mode(pad_mode)
        self.pad_cval = iap.handle_discrete_param(pad_cval, "pad_cval")

    def _padding(self) -> list[Any]:
        return [self.pad_mode, self.pad_cval]


class CenterCropToFixedSize(CropToFixedSize):
    """`CropToFixedSize`, evenly on opposite sides."""

    def __init__(
        self,
        width: int | None,
        height: int | None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(width, height, "center", seed, name, random_state, deterministic)


class CropToMultiplesOf(CropToFixedSize):
    """Crops each side to a multiple of its number."""

    def __init__(
        self,
        width_multiple: int | None,
        height_multiple: int | None,
        position: PositionArg = "uniform",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(None, None, position, seed, name, random_state, deterministic)
        self.width_multiple = width_multiple
        self.height_multiple = height_multiple
        self._rule()

    def _rule(self) -> Description:
        return _sides("multiples", self.width_multiple, self.height_multiple, 1)


class CenterCropToMultiplesOf(CropToMultiplesOf):
    """`CropToMultiplesOf`, evenly on opposite sides."""

    def __init__(
        self,
        width_multiple: int | None,
        height_multiple: int | None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(width_multiple, height_multiple, "center", seed, name, random_state, deterministic)


class CropToPowersOf(CropToFixedSize):
    """Crops each side to a power of its base."""

    def __init__(
        self,
        width_base: int | None,
        height_base: int | None,
        position: PositionArg = "uniform",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(None, None, position, seed, name, random_state, deterministic)
        self.width_base = width_base
        self.height_base = height_base
        self._rule()

    def _rule(self) -> Description:
        return _sides("powers", self.width_base, self.height_base, 2)


class CenterCropToPowersOf(CropToPowersOf):
    """`CropToPowersOf`, evenly on opposite sides."""

    def __init__(
        self,
        width_base: int | None,
        height_base: int | None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(width_base, height_base, "center", seed, name, random_state, deterministic)


class CropToAspectRatio(CropToFixedSize):
    """Crops until width over height is `aspect_ratio`."""

    def __init__(
        self,
        aspect_ratio: float,
        position: PositionArg = "uniform",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(None, None, position, seed, name, random_state, deterministic)
        self.aspect_ratio = aspect_ratio
        self._rule()

    def _rule(self) -> Description:
        return _aspect(self.aspect_ratio)


class CenterCropToAspectRatio(CropToAspectRatio):
    """`CropToAspectRatio`, evenly on opposite sides."""

    def __init__(
        self,
        aspect_ratio: float,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(aspect_ratio, "center", seed, name, random_state, deterministic)


class CropToSquare(CropToAspectRatio):
    """Crops until width and height are equal."""

    def __init__(
        self,
        position: PositionArg = "uniform",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(1.0, position, seed, name, random_state, deterministic)


class CenterCropToSquare(CropToSquare):
    """`CropToSquare`, evenly on opposite sides."""

    def __init__(
        self,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__("center", seed, name, random_state, deterministic)


class CenterPadToFixedSize(PadToFixedSize):
    """`PadToFixedSize`, evenly on opposite sides."""

    def __init__(
        self,
        width: int | None,
        height: int | None,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(width, height, pad_mode, pad_cval, "center", seed, name, random_state, deterministic)


class PadToMultiplesOf(PadToFixedSize):
    """Pads each side to a multiple of its number."""

    def __init__(
        self,
        width_multiple: int | None,
        height_multiple: int | None,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        position: PositionArg = "uniform",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(None, None, pad_mode, pad_cval, position, seed, name, random_state, deterministic)
        self.width_multiple = width_multiple
        self.height_multiple = height_multiple
        self._rule()

    def _rule(self) -> Description:
        return _sides("multiples", self.width_multiple, self.height_multiple, 1)


class CenterPadToMultiplesOf(PadToMultiplesOf):
    """`PadToMultiplesOf`, evenly on opposite sides."""

    def __init__(
        self,
        width_multiple: int | None,
        height_multiple: int | None,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(
            width_multiple, height_multiple, pad_mode, pad_cval, "center", seed, name, random_state, deterministic
        )


class PadToPowersOf(PadToFixedSize):
    """Pads each side to a power of its base."""

    def __init__(
        self,
        width_base: int | None,
        height_base: int | None,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        position: PositionArg = "uniform",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(None, None, pad_mode, pad_cval, position, seed, name, random_state, deterministic)
        self.width_base = width_base
        self.height_base = height_base
        self._rule()

    def _rule(self) -> Description:
        return _sides("powers", self.width_base, self.height_base, 2)


class CenterPadToPowersOf(PadToPowersOf):
    """`PadToPowersOf`, evenly on opposite sides."""

    def __init__(
        self,
        width_base: int | None,
        height_base: int | None,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(width_base, height_base, pad_mode, pad_cval, "center", seed, name, random_state, deterministic)


class PadToAspectRatio(PadToFixedSize):
    """Pads until width over height is `aspect_ratio`."""

    def __init__(
        self,
        aspect_ratio: float,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        position: PositionArg = "uniform",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(None, None, pad_mode, pad_cval, position, seed, name, random_state, deterministic)
        self.aspect_ratio = aspect_ratio
        self._rule()

    def _rule(self) -> Description:
        return _aspect(self.aspect_ratio)


class CenterPadToAspectRatio(PadToAspectRatio):
    """`PadToAspectRatio`, evenly on opposite sides."""

    def __init__(
        self,
        aspect_ratio: float,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(aspect_ratio, pad_mode, pad_cval, "center", seed, name, random_state, deterministic)


class PadToSquare(PadToAspectRatio):
    """Pads until width and height are equal."""

    def __init__(
        self,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        position: PositionArg = "uniform",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(1.0, pad_mode, pad_cval, position, seed, name, random_state, deterministic)


class CenterPadToSquare(PadToSquare):
    """`PadToSquare`, evenly on opposite sides."""

    def __init__(
        self,
        pad_mode: OptionArg = "constant",
        pad_cval: FillArg = 0,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(pad_mode, pad_cval, "center", seed, name, random_state, deterministic)
