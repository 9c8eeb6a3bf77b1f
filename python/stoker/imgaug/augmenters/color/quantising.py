"""Reducing the number of colours."""

from typing import Any, ClassVar

from stoker._support.checks import whole_number
from stoker.imgaug import parameters as iap
from stoker.imgaug.augmentables.batches import WorkingBatch
from stoker.imgaug.augmenters.core.arguments import RowAttributes, by_row
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter, run_operation
from stoker.imgaug.augmenters.core.colour_spaces import CSPACE_RGB, CSPACE_Lab, checked_space, handle_spaces
from stoker.imgaug.augmenters.core.tone import written_back
from stoker.imgaug.basics.arrays import as_image, checked_count, checked_number
from stoker.imgaug.basics.deprecation import deprecated
from stoker.imgaug.basics.types import Array, Interpolation
from stoker.imgaug.parameters.base import IntegerArg, OptionArg, lower
from stoker.imgaug.parameters.simple import handle_interpolation, lower_number
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed
from stoker.program.nodes import Description, operation

__all__ = [
    "KMeansColorQuantization",
    "Posterize",
    "UniformColorQuantization",
    "UniformColorQuantizationToNBits",
    "posterize",
    "quantize_colors_kmeans",
    "quantize_colors_uniform",
    "quantize_kmeans",
    "quantize_uniform",
    "quantize_uniform_",
    "quantize_uniform_to_n_bits",
    "quantize_uniform_to_n_bits_",
]


def _quantised(title: str, image: Array, method: Description | str, count: int) -> Array:
    node = operation("quantise", method=method, count=lower(count), interpolation=lower("linear"), keep_alpha=False)
    return run_operation(node, image, title)


def quantize_kmeans(arr: Array, nb_clusters: int, nb_max_iter: int = 10, eps: float = 1.0) -> Array:
    """Gives each pixel the mean of its cluster. The search ends early once no mean moves further than `eps`."""
    method = {"kmeans": {"rounds": whole_number(nb_max_iter, "nb_max_iter"), "rest": checked_number(eps, "eps")}}
    return _quantised("quantize_kmeans", arr, method, whole_number(nb_clusters, "nb_clusters", 2))


def quantize_uniform(arr: Array, nb_bins: int, to_bin_centers: bool = True) -> Array:
    """Gives each level the centre, or the start, of its bin."""
    method = {"bins": {"centred": bool(to_bin_centers)}}
    count = whole_number(nb_bins, "nb_bins", 2, 256)
    return _quantised("quantize_uniform", as_image(arr, "arr"), method, count).reshape(arr.shape)


def quantize_uniform_(arr: Array, nb_bins: int, to_bin_centers: bool = True) -> Array:
    return written_back(quantize_uniform(arr, nb_bins, to_bin_centers), arr)


def quantize_uniform_to_n_bits(arr: Array, nb_bits: int) -> Array:
    """Keeps the highest `nb_bits` bits of each level."""
    count = whole_number(nb_bits, "nb_bits", 1, 8)
    return _quantised("quantize_uniform_to_n_bits", as_image(arr, "arr"), "bits", count).reshape(arr.shape)


def quantize_uniform_to_n_bits_(arr: Array, nb_bits: int) -> Array:
    return written_back(quantize_uniform_to_n_bits(arr, nb_bits), arr)


def posterize(arr: Array, nb_bits: int) -> Array:
    """Another name for `quantize_uniform_to_n_bits`."""
    return quantize_uniform_to_n_bits(arr, nb_bits)


@deprecated("quantize_kmeans")
def quantize_colors_kmeans(image: Array, n_colors: int, n_max_iter: int = 10, eps: float = 1.0) -> Array:
    return quantize_kmeans(image, n_colors, n_max_iter, eps)


@deprecated("quantize_uniform")
def quantize_colors_uniform(image: Array, n_colors: int) -> Array:
    return quantize_uniform(image, n_colors)


class _Quantisation(Augmenter):
    """Works in `to_colorspace`, on a copy whose sides are at most `max_size`, and leaves alpha out."""

    _METHOD: ClassVar[Any]
    _COUNT: ClassVar[str] = "n_colors"
    counts_value_range: ClassVar[tuple[int, int | None]] = (2, None)

    def _set(self, counts: Any, source: str, to: Any, max_size: int | None, interpolation: Interpolation) -> None:
        self.counts = iap.handle_discrete_param(counts, self._COUNT, self.counts_value_range, allow_floats=False)
        self.from_colorspace, self.to_colorspace = source, to
        self.max_size, self.interpolation = max_size, interpolation
        self._lower()

    @property
    def n_colors(self) -> iap.StochasticParameter:
        return self.counts

    def get_parameters(self) -> list[object]:
        return [self.counts, self.from_colorspace, self.to_colorspace, self.max_size, self.interpolation]

    def _lower(self) -> Description:
        source, to = checked_space(self.from_colorspace), self.to_colorspace
        return operation(
            "quantise",
            method=self._METHOD,
            count=lower_number(self.counts, self._COUNT),
            through=None if to is None else [source, lower(handle_spaces(to))],
            max_size=None if self.max_size is None else checked_count(self.max_size, "max_size", 1),
            interpolation=lower(handle_interpolation(self.interpolation, "interpolation")),
            keep_alpha=True,
        )

    def _draw_samples(self, n_augmentables: int, random_state: RNG) -> Array:
        counts: Array = self.counts.draw_samples(n_augmentables, random_state).round().astype("i4")
        return counts.clip(*self.counts_value_range)

    def _sampled_attributes(self, batch: WorkingBatch, random_state: RNG) -> RowAttributes:
        return by_row(counts=self._draw_samples(batch.nb_rows, random_state))


class KMeansColorQuantization(_Quantisation):
    """Keeps `n_colors` colours, which it finds by clustering."""

    _METHOD: ClassVar[Any] = {"kmeans": {"rounds": 10, "rest": 1.0}}

    def __init__(
        self,
        n_colors: IntegerArg = (2, 16),
        from_colorspace: str = CSPACE_RGB,
        to_colorspace: OptionArg = [CSPACE_RGB, CSPACE_Lab],
        max_size: int | None = 128,
        interpolation: Interpolation = "linear",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(n_colors, from_colorspace, to_colorspace, max_size, interpolation)


class UniformColorQuantization(_Quantisation):
    """Keeps `n_colors` evenly spaced levels in each channel."""

    _METHOD: ClassVar[Any] = {"bins": {"centred": True}}

    def __init__(
        self,
        n_colors: IntegerArg = (2, 16),
        from_colorspace: str = CSPACE_RGB,
        to_colorspace: OptionArg | None = None,
        max_size: int | None = None,
        interpolation: Interpolation = "linear",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(n_colors, from_colorspace, to_colorspace, max_size, interpolation)


class UniformColorQuantizationToNBits(_Quantisation):
    """Keeps the highest `nb_bits` bits of each level."""

    _METHOD = "bits"
    _COUNT = "nb_bits"
    counts_value_range = (1, 8)

    def __init__(
        self,
        nb_bits: IntegerArg = (1, 8),
        from_colorspace: str = CSPACE_RGB,
        to_colorspace: OptionArg | None = None,
        max_size: int | None = None,
        interpolation: Interpolation = "linear",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self._set(nb_bits, from_colorspace, to_colorspace, max_size, interpolation)


class Posterize(UniformColorQuantizationToNBits):
    """Another name for `UniformColorQuantizationToNBits`."""
