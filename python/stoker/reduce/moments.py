"""Means and deviations of data that comes in pieces."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from stoker import _cuda, _native
from stoker.errors import ArgumentError, ArgumentTypeError, StateError, TooLargeError
from stoker.reduce._backends import Array, Backend, checked, choose, holds_floats
from stoker.reduce._operands import Axes, Operand, Operands, as_array, as_axis
from stoker.reduce._sums import centred, degrees_of_freedom, exact_sums

_PICKLE_VERSION = 1
_SIGNS_OF_AN_ARRAY = ("shape", "__array_interface__", "__cuda_array_interface__", "__dlpack__")


class Moments:
    """Keeps the count, mean, variance and extremes of data that comes in pieces.

    The results are float64, on the device where the data lay, and NaN until there is data. The attribute `count` is the
    number of elements so far.

    The other arguments are as for `stoker.reduce.sum`.
    """

    def __init__(self, *, backend: str = "auto", threads: int | None = None) -> None:
        self._backend, self._threads = checked(backend, threads)
        self.count = 0
        #: The mean, what rounding it lost, the squared deviations, the least and the most. None until there is data.
        self._parts: tuple[Array, ...] | None = None

    def update(self, x: Operand, axis: Axes = None) -> Self:
        """Adds a piece of data, and returns this object.

        Args:
            x: An array.
            axis: The axis or axes to reduce, by default all. Each position on the other axes has moments of its own.
        """
        return self._take(Operands({"x": x}, axis, self._backend, self._threads))

    def _take(self, operands: Operands) -> Self:
        if not operands.count:
            return self
        (values,), shape = operands.factors, operands.kept_shape
        with operands.backend.context():
            reduced = tuple(range(len(shape), values.ndim))
            extremes = (operands.xp.asarray(each(axis=reduced), np.float64) for each in (values.min, values.max))
            return self._add(operands.count, *(part.reshape(shape) for part in (*centred(operands), *extremes)))

    def merge(self, other: "Moments") -> Self:
        """Adds all the data that another `Moments` has been given, and returns this object.

        Args:
            other: Moments of the same shape, on the same device.
        """
        if not isinstance(other, Moments):
            raise ArgumentTypeError(f"only Moments can be merged, not {type(other).__name__}")
        return self if other._parts is None else self._add(other.count, *other._parts)

    def _add(self, count: int, *parts: Array) -> Self:
        if self._parts is not None:
            (mean, lost, squares, least, most), (other_mean, other_lost, other_squares, *extremes) = self._parts, parts
            if (mean.shape, _device(mean)) != (other_mean.shape, _device(other_mean)):
                given, held = (f"{each.shape} on {_place(each)}" for each in (other_mean, mean))
                raise ArgumentError(f"moments of the shape {given} cannot be added to those of {held}")
            backend, share = self._arithmetic(), count / (self.count + count)
            with backend.context():
                xp, gap = backend.xp, (other_mean - mean) + (other_lost - lost)
                step = lost + gap * share
                moved = xp.where(xp.isfinite(gap), mean + step, mean * (1 - share) + other_mean * share)
                lost = xp.where(xp.isfinite(gap), step - (moved - mean), 0.0)
                squares = squares + other_squares + gap * gap * (self.count * share)
                parts = moved, lost, squares, xp.minimum(least, extremes[0]), xp.maximum(most, extremes[1])
        self.count, self._parts = self.count + count, parts
        return self

    def _arithmetic(self) -> Backend:
        return choose("auto", None, None if self._parts is None else _device(self._parts[0]))

    def _result(self, work: Any) -> Any:
        if self._parts is None:
            return np.float64("nan")
        with self._arithmetic().context():
            result = work(*self._parts)
            return result.copy() if result.ndim or _device(result) is not None else result[()]

    @property
    def mean(self) -> Any:
        """The mean of the data so far."""
        return self._result(lambda mean, lost, *_: mean + lost)

    @property
    def min(self) -> Any:
        """The smallest element so far."""
        return self._result(lambda *parts: parts[3])

    @property
    def max(self) -> Any:
        """The largest element so far."""
        return self._result(lambda *parts: parts[4])

    def var(self, ddof: float = 0) -> Any:
        """Returns the variance of the data so far.

        Args:
            ddof: The divisor is the number of elements minus this.
        """
        return self._result(lambda *parts: parts[2] / degrees_of_freedom(self.count, ddof))

    def std(self, ddof: float = 0) -> Any:
        """Returns the standard deviation of the data so far.

        Args:
            ddof: The divisor is the number of elements minus this.
        """
        return self._result(lambda *_: self._arithmetic().xp.sqrt(self.var(ddof)))

    def __repr__(self) -> str:
        return f"Moments(count={self.count}, mean={self.mean}, std={self.std()}, min={self.min}, max={self.max})"

    def __getstate__(self) -> dict[str, Any]:
        """As plain numbers, so it comes back on the host."""
        parts = self._parts and [(part.shape, part.ravel().tolist()) for part in self._parts]
        return {
            "version": _PICKLE_VERSION,
            "count": self.count,
            "parts": parts,
            "backend": self._backend,
            "threads": self._threads,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] != _PICKLE_VERSION:
            raise StateError(f"these Moments are of format version {state['version']}; upgrade stoker")
        self.count, self._backend, self._threads = state["count"], state["backend"], state["threads"]
        self._parts = state["parts"] and tuple(np.array(values).reshape(shape) for shape, values in state["parts"])


def _device(array: _cuda.DeviceArray) -> int | None:
    return array.device.id if _cuda.is_on_device(array) else None


def _place(array: Array) -> str:
    return "the host" if _device(array) is None else f"cuda:{_device(array)}"


def channel_stats(
    images: Operand | Iterable[Operand],
    channel_axis: int | None = -1,
    *,
    backend: str = "auto",
    threads: int | None = None,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Computes the mean and standard deviation of each channel over all pixels, as for normalising a data set.

    The other arguments are as for `stoker.reduce.sum`.

    Args:
        images: One array, or any iterable of arrays with the same number of channels.
        channel_axis: The axis of the channels within each array. With None, all values count as one channel.

    Returns:
        The means and the standard deviations, in the images' own units and on the host.
    """
    is_array = any(hasattr(images, sign) for sign in _SIGNS_OF_AN_ARRAY)
    is_one = is_array and getattr(images, "dtype", None) != object  # noqa: E721
    if not is_one and not isinstance(images, Iterable):
        raise ArgumentTypeError(f"images must be an array or an iterable of arrays, not {type(images).__name__}")
    rounded, channels = Moments(), None
    # Of integers: the pixels, and each channel's sum and sum of squares.
    count, totals = 0, np.zeros((1, 2), object)
    for number, image in enumerate(cast(Iterable[Operand], [images] if is_one else images)):
        name = "images" if is_one else f"image {number}"
        array = as_array(image, name)[0]
        array = array[..., None] if channel_axis is None else array
        axis = as_axis(-1 if channel_axis is None else channel_axis, array.ndim)
        if (channels := array.shape[axis] if channels is None else channels) != array.shape[axis]:
            raise ArgumentError(
                f"{name} has {array.shape[axis]} channels on axis {channel_axis}, and those before have {channels}"
            )
        operands = Operands({name: array}, tuple(each for each in range(array.ndim) if each != axis), backend, threads)
        with operands.backend.context():
            if (sums := _integer_sums(operands)) is not None:
                count, totals = count + operands.count, totals + np.array(sums, object).reshape(-1, 2)
            elif operands.count:
                rounded._add(operands.count, *_on_host(*centred(operands)))
    if channels is None:
        raise ArgumentError("there are no images")
    if count and not rounded.count:
        exact = totals.tolist()
        deviations = [math.sqrt((count * squares - total**2) / count**2) for total, squares in exact]
        return np.array([total / count for total, _ in exact]), np.array(deviations)
    if count:
        means = [Fraction(total, count) for total in totals[:, 0]]
        losses = [mean - Fraction(float(mean)) for mean in means]
        rounded._add(count, *_on_host(means, losses, totals[:, 1] - totals[:, 0] * means))
    blank = np.zeros(channels)
    return blank + rounded.mean, blank + rounded.std()


def _on_host(*parts: Any) -> list[NDArray[np.float64]]:
    """With extremes that nobody reads."""
    arrays = [np.array(part.get() if _cuda.is_on_device(part) else part, np.float64) for part in parts]
    return [*arrays, arrays[0], arrays[0]]


def _integer_sums(operands: Operands) -> list[Any] | None:
    """None for floats, and for integers whose squares pass 64 bits."""
    (values,) = operands.factors
    if holds_floats(values):
        return None
    if values.dtype == np.uint8 and type(operands.backend) is Backend and values.size:
        # The order does not matter to integers, so they are read as they lie.
        order = sorted(range(values.ndim), key=lambda axis: -values.strides[axis])
        if (stored := values.transpose(order)).flags.c_contiguous:
            plane = math.prod(stored.shape[order.index(0) + 1 :])
            return _native.byte_moments(stored.reshape(-1), len(values), plane, operands.backend.threads)
    try:
        return list(zip(exact_sums(operands).tolist(), exact_sums(operands, squared=True).tolist(), strict=True))
    except TooLargeError:
        return None
