"""Descriptions of a program's nodes, in the form that `rust/augment` reads as JSON."""

from collections.abc import Sequence
from typing import Any

from stoker._support import checks

#: A node or a parameter: its kind, mapped to its fields.
Description = dict[str, Any]


def operation(name: str, **fields: object) -> Description:
    """A node that adds steps to a plan. `rust/augment/src/operations` has the names and their fields."""
    return {"operation": {name: fields}}


def around(name: str, **fields: object) -> Description:
    """A node that works around its children: on some channels, in other coordinates, or blending two of them."""
    return {"around": {name: fields}}


def some_of(
    count: Description | None = None, random_order: bool = False, weights: Sequence[float] | None = None
) -> Description:
    """A node that runs `count` of its children, or all of them. With `weights`, some are likelier than others."""
    chances = {} if weights is None else {"weights": [float(weight) for weight in weights]}
    return {"some_of": {"count": count, "random_order": bool(random_order), **chances}}


#: A node that only a host can run.
PYTHON_STEP: Description = {"python": None}


def random_resized_crop(
    size: tuple[int, int] | int,
    scale: Sequence[float],
    ratio: Sequence[float],
    flip: float,
    interpolation: str | None = None,
) -> Description:
    """A crop whose share of the area is within `scale` and whose width over height is within `ratio`, brought to `size`
    and mirrored with probability `flip`.
    """
    region = {"random": {"scale": scale, "ratio": ratio, "flip": flip}}
    return _resized_crop(size, region, interpolation)


def centre_crop(size: tuple[int, int] | int, share: float, interpolation: str | None = None) -> Description:
    """The middle `size` pixels of the image, after a resize that makes them `share` of its tighter side."""
    return _resized_crop(size, {"centre": {"share": share}}, interpolation)


def _resized_crop(size: tuple[int, int] | int, region: Description, interpolation: str | None) -> Description:
    height, width = checks.size(size, "size")
    return operation("resized_crop", height=height, width=width, region=region, filter=interpolation)


def resize_short_side(sides: Sequence[int] | int, longest: int | None = None) -> Description:
    """Brings the short side to one of `sides`, or to less if the long side would pass `longest`. The aspect stays."""
    options = sides if isinstance(sides, Sequence) else [sides]
    return operation(
        "resize_short_side",
        sides=[checks.whole_number(side, "each short side", 1) for side in options],
        longest=None if longest is None else checks.whole_number(longest, "the longest side", 1),
    )


def random_size_crop(least: int, most: int) -> Description:
    """A crop at a random place, whose height and width are each from `least` to `most`, or the image's."""
    least = checks.whole_number(least, "least", 1)
    return operation("random_size_crop", least=least, most=checks.whole_number(most, "most", least))
