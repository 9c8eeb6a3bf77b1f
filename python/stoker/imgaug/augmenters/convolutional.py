"""Augmenters that replace each pixel by a weighted sum of its neighbours."""

from typing import Any

import numpy as np

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.basics.types import Array, MutableImages
from stoker.imgaug.hooks import Hooks, Parents
from stoker.imgaug.parameters.base import NumberArg, lower
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation
from stoker.program.watch import Watched

__all__ = ["Convolve", "DirectedEdgeDetect", "EdgeDetect", "Emboss", "Sharpen"]


class Convolve(Augmenter):
    """Lays `matrix` over each pixel, unmirrored, and sums. The image is mirrored at its edges.

    `matrix` may be a function of (image, nb_channels, random_state). That returns one matrix, or one for each channel:
    as a list, in which None leaves a channel alone, or stacked along the last axis.
    """

    def __init__(
        self,
        matrix: Any = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        if not callable(matrix):
            _convolution(matrix)
        self.matrix = matrix
        self.matrix_type = "None" if matrix is None else "function" if callable(matrix) else "constant"

    def get_parameters(self) -> list[object]:
        return [self.matrix, self.matrix_type]

    def _lower(self) -> Description:
        if isinstance(self.matrix, _Matrices):
            return self.matrix._lower()
        if isinstance(self.matrix, np.ndarray):
            # The program would not notice an edit in place, so from now on NumPy refuses one.
            vars(self)["matrix"] = self.matrix.copy()
            self.matrix.flags.writeable = False
        return _convolution(None if callable(self.matrix) else self.matrix)

    def _needs_python(self) -> bool:
        return callable(self.matrix) and not isinstance(self.matrix, _Matrices)

    def _augment_images(self, images: MutableImages, random_state: RNG, parents: Parents, hooks: Hooks) -> Any:
        for index, image in enumerate(images):
            if image.size:
                images[index] = self._convolved(image, self.matrix(image, image.shape[2], random_state))
        return images

    def _convolved(self, image: Array, matrices: Any) -> Array:
        title, count = self._title(), image.shape[2]
        if isinstance(matrices, np.ndarray) and matrices.ndim == 3:
            matrices = list(np.moveaxis(matrices, 2, 0))
        elif isinstance(matrices, np.ndarray):
            matrices = [matrices] * count
        if not isinstance(matrices, list | tuple) or len(matrices) != count:
            raise ArgumentError(f"{title}: the function must return one matrix, or one for each of {count} channels")
        if all(matrix is matrices[0] for matrix in matrices):
            return run_operation(_convolution(matrices[0]), image, title)
        return np.dstack([run_operation(_convolution(one), image[..., c], title) for c, one in enumerate(matrices)])


def _convolution(matrix: Any) -> Description:
    if matrix is None:
        return operation("convolve", matrix=[])
    if not isinstance(matrix, np.ndarray) or matrix.dtype.kind not in "biuf":
        raise ArgumentTypeError(f"matrix must be an array of numbers, a function or None, not {matrix!r}")
    if matrix.ndim != 2 or matrix.size == 0:
        raise ArgumentError(f"matrix must have rows and columns, not the shape {matrix.shape}")
    if not np.isfinite(matrix).all():
        raise ArgumentError("matrix must hold finite numbers")
    return operation("convolve", matrix=matrix.astype(float).tolist())


class _Matrices(Watched):
    """The `matrix` of a built-in: a function like a user's, which the native program can also draw."""

    def __init__(self, kind: str, **parameters: Any) -> None:
        self.kind = kind
        vars(self).update(parameters)

    def _lower(self) -> Description:
        self._watch()
        return operation(
            self.kind, **{name: lower(value) for name, value in self._attributes().items() if name != "kind"}
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Version 1 has the kind under a private name.
        super().__setstate__({"kind" if name == "_kind" else name: value for name, value in state.items()})

    def __call__(self, image: Array, nb_channels: int, random_state: Seed) -> list[Array]:
        (step,) = Convolve(self, seed=RNG(random_state).derive_rng_()).peek_plan((1, 1))["steps"]
        return [np.array(step["weights"], np.float32).reshape(-1, step["columns"])] * nb_channels


def _mixed(kind: str, alpha: Any, **others: Any) -> _Matrices:
    return _Matrices(kind, alpha=iap.handle_continuous_param(alpha, "alpha", (0, 1)), **others)


class Sharpen(Convolve):
    """Mixes in a share `alpha` of a sharpened image, whose brightness is multiplied by `lightness`."""

    def __init__(
        self,
        alpha: NumberArg = (0.0, 0.2),
        lightness: NumberArg = (0.8, 1.2),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        lightness = iap.handle_continuous_param(lightness, "lightness", (0, None))
        super().__init__(_mixed("sharpen", alpha, lightness=lightness), seed, name, random_state, deterministic)


class Emboss(Convolve):
    """Mixes in a share `alpha` of a relief, whose depth is `strength`."""

    def __init__(
        self,
        alpha: NumberArg = (0.0, 1.0),
        strength: NumberArg = (0.25, 1.0),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        strength = iap.handle_continuous_param(strength, "strength", (0, None))
        super().__init__(_mixed("emboss", alpha, strength=strength), seed, name, random_state, deterministic)


class EdgeDetect(Convolve):
    """Mixes in a share `alpha` of an image that is black but for its edges."""

    def __init__(
        self,
        alpha: NumberArg = (0.0, 0.75),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(_mixed("edge_detect", alpha), seed, name, random_state, deterministic)


class DirectedEdgeDetect(Convolve):
    """`EdgeDetect` for edges that face `direction`, in turns clockwise from above."""

    def __init__(
        self,
        alpha: NumberArg = (0.0, 0.75),
        direction: NumberArg = (0.0, 1.0),
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        direction = iap.handle_continuous_param(direction, "direction")
        super().__init__(
            _mixed("directed_edge_detect", alpha, direction=direction), seed, name, random_state, deterministic
        )
