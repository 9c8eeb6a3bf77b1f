"""Augmenters that find edges and paint them."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.basics.types import Array, MutableImages
from stoker.imgaug.hooks import Hooks, Parents
from stoker.imgaug.imgaug import is_single_number
from stoker.imgaug.parameters.base import IntegerArg, NumberArg, PerSideArg, lower
from stoker.imgaug.parameters.simple import lower_number
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation
from stoker.program.watch import Watched

__all__ = ["Canny", "IBinaryImageColorizer", "RandomColorsBinaryImageColorizer"]


class IBinaryImageColorizer(ABC):
    """Turns a mask of edges into an image, for `Canny`."""

    @abstractmethod
    def colorize(self, image_binary: Array, image_original: Array, nth_image: int, random_state: RNG) -> Array:
        """An image like `image_original`, which is the `nth_image` of its batch."""


class RandomColorsBinaryImageColorizer(IBinaryImageColorizer, Watched):
    """Paints edges in one colour and the rest in another, each from three draws. An alpha channel stays."""

    def __init__(self, color_true: PerSideArg = (0, 255), color_false: PerSideArg = (0, 255)) -> None:
        self.color_true = iap.handle_discrete_param(color_true, "color_true", (0, 255), allow_floats=False)
        self.color_false = iap.handle_discrete_param(color_false, "color_false", (0, 255), allow_floats=False)

    def colorize(self, image_binary: Array, image_original: Array, nth_image: int, random_state: RNG) -> Array:
        if image_original.dtype != np.uint8 or image_original.shape[2:] not in ((1,), (3,), (4,)):
            raise ArgumentError(
                f"image_original must be uint8 of 1, 3 or 4 channels, "
                f"not {image_original.dtype} of shape {image_original.shape}"
            )
        if image_binary.dtype != bool or image_binary.shape != image_original.shape[:2]:
            raise ArgumentError(
                f"image_binary must be bool of shape {image_original.shape[:2]}, "
                f"not {image_binary.dtype} of {image_binary.shape}"
            )
        colours = self._draw_samples(RNG(random_state))
        on, off = (
            [0.299 * r + 0.587 * g + 0.114 * b] if image_original.shape[2] == 1 else [r, g, b] for r, g, b in colours
        )
        painted = image_original.copy()
        painted[..., :3] = np.where(image_binary[..., None], on, off)
        return painted

    def _draw_samples(self, random_state: RNG) -> tuple[Array, Array]:
        return self.color_true.draw_samples(3, random_state), self.color_false.draw_samples(3, random_state)

    def __str__(self) -> str:
        return f"{type(self).__name__}(color_true={self.color_true}, color_false={self.color_false})"


class Canny(Augmenter):
    """Mixes in a share `alpha` of the image's edges, as `colorizer` paints them.

    An edge starts where the gradient is above the higher of `hysteresis_thresholds`, and goes on while it is above the
    lower. Gradients span `sobel_kernel_size` pixels; an even size counts as the odd one below.
    """

    def __init__(
        self,
        alpha: NumberArg = (0.0, 1.0),
        hysteresis_thresholds: PerSideArg = ((60, 140), (160, 240)),
        sobel_kernel_size: IntegerArg = (3, 7),
        colorizer: IBinaryImageColorizer | None = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.alpha = iap.handle_continuous_param(alpha, "alpha", (0, 1))
        self.hysteresis_thresholds = _thresholds(hysteresis_thresholds)
        self.sobel_kernel_size = iap.handle_discrete_param(
            sobel_kernel_size, "sobel_kernel_size", (0, 7), allow_floats=False
        )
        if colorizer is not None and not hasattr(colorizer, "colorize"):
            raise ArgumentTypeError(f"colorizer must be an IBinaryImageColorizer, not {colorizer!r}")
        self.colorizer: Any = RandomColorsBinaryImageColorizer() if colorizer is None else colorizer

    def get_parameters(self) -> list[object]:
        return [self.alpha, self.hysteresis_thresholds, self.sobel_kernel_size, self.colorizer]

    def _lower(self) -> Description:
        self.colorizer._watch()
        colours = self.colorizer.color_false, self.colorizer.color_true
        return _canny(self.alpha, self._low_and_high(), self.sobel_kernel_size, colours)

    def _low_and_high(self) -> tuple[Any, ...]:
        thresholds = _thresholds(self.hysteresis_thresholds)
        return thresholds if isinstance(thresholds, tuple) else (thresholds, thresholds)

    def _needs_python(self) -> bool:
        return type(self.colorizer) is not RandomColorsBinaryImageColorizer or self._overrides("_draw_samples")

    def _draw_samples(self, augmentables: Any, random_state: RNG) -> tuple[Array, Array, Array]:
        parameters = (self.alpha, *self._low_and_high(), self.sobel_kernel_size)
        alphas, low, high, sizes = (parameter.draw_samples(len(augmentables), random_state) for parameter in parameters)
        return alphas, np.sort(np.stack([low, high], axis=1)), sizes - (sizes % 2 == 0)

    def _augment_images(self, images: MutableImages, random_state: RNG, parents: Parents, hooks: Hooks) -> Any:
        for index, (image, alpha, thresholds, size) in enumerate(
            zip(images, *self._draw_samples(images, random_state), strict=True)
        ):
            if alpha > 0 and size > 1 and image.size:
                edges = run_operation(_canny(1, thresholds, size, (0, 255)), image, self._title())[..., 0] > 0
                painted = np.atleast_3d(
                    self.colorizer.colorize(edges, image, nth_image=index, random_state=random_state)
                )
                if painted.shape != image.shape:
                    raise ArgumentError(
                        f"{self._title()}: the colorizer must return the shape {image.shape}, not {painted.shape}"
                    )
                images[index] = np.rint(image + alpha * (painted.astype(float) - image)).clip(0, 255).astype(np.uint8)
        return images


def _thresholds(given: Any) -> Any:
    if isinstance(given, tuple) and len(given) == 2 and not any(map(is_single_number, given)):
        return tuple(iap.handle_discrete_param(one, "hysteresis_thresholds", (0, 255)) for one in given)
    return iap.handle_discrete_param(given, "hysteresis_thresholds", (0, 255))


def _canny(alpha: Any, thresholds: Any, size: Any, colours: Any) -> Description:
    return operation(
        "canny",
        alpha=lower_number(alpha, "alpha"),
        thresholds=list(map(lower, thresholds)),
        aperture=lower(iap.handle_discrete_param(size, "sobel_kernel_size")),
        colours=[lower(iap.handle_discrete_param(colour, "a colour")) for colour in colours],
    )
