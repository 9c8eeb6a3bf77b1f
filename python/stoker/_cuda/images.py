"""Sending batches of uint8 images to a GPU, and normalising them there."""

import os
import weakref
from collections import deque
from collections.abc import Sequence
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stoker import _cuda

if TYPE_CHECKING:
    from cupy import cuda

#: Batches whose copy or kernel has not ended. Past this the consumer waits, so that pinned memory is bounded.
_MOST_PENDING = 8
#: An event, and the host and device memory that may be reused only after it.
_Transfer: TypeAlias = "tuple[cuda.Event, NDArray[np.uint8], _cuda.DeviceArray]"


def levels(mean: Sequence[float], std: Sequence[float], dtype: np.dtype[np.generic]) -> NDArray[np.generic]:
    """What each level of each channel becomes, with the CPU's roundings."""
    table = np.tile(np.arange(256, dtype=np.float32), (3, 1))
    if dtype != np.uint8:
        means, deviations = np.array([mean, std])[..., None]
        table = table * (1 / (255 * deviations)).astype(np.float32) + (-means / deviations).astype(np.float32)
    with np.errstate(over="ignore"):
        return table.astype(dtype)


@cache
def _side_stream(cupy: ModuleType, device: int) -> "cuda.Stream":
    """One for all loaders, since CuPy's pool keeps what a stream has used even after that stream has gone."""
    return cupy.cuda.Stream(non_blocking=True)


class Uploader:
    def __init__(self, device: int, table: NDArray[np.generic], channels_last: bool) -> None:
        self.device, self._channels_last, self._cupy = device, channels_last, _cuda.cupy()
        with _cuda.on(device):
            self._side = _side_stream(self._cupy, device)
            self._table = _cuda.upload(table)
            self._cupy.cuda.get_current_stream().synchronize()
        self._pending: deque[_Transfer] = deque()
        weakref.finalize(self, _wait_for_all, self._pending, os.getpid())

    def pinned(self, size: int) -> NDArray[np.uint8]:
        """It returns to CuPy's pool when its last view dies."""
        with _cuda.on(self.device):
            return np.frombuffer(self._cupy.cuda.alloc_pinned_memory(size), np.uint8, size)

    def pinned_copy(self, images: NDArray[np.uint8]) -> NDArray[np.uint8]:
        copy = self.pinned(images.size).reshape(images.shape)
        copy[...] = images
        return copy

    def send_mask(self, mask: NDArray[np.generic]) -> _cuda.DeviceArray:
        with _cuda.on(self.device):
            return _cuda.upload(mask)

    def send(self, images: NDArray[np.uint8], mask: "_cuda.DeviceArray | None" = None) -> _cuda.DeviceArray:
        """`images` is pinned, and N x height x width x 3. The result is 0 where `mask`, from `send_mask`, is false."""
        cupy, (count, height, width, _) = self._cupy, images.shape
        with _cuda.on(self.device):
            while self._pending and (self._pending[0][0].done or len(self._pending) >= _MOST_PENDING):
                self._pending[0][0].synchronize()
                self._pending.popleft()
            consumer = cupy.cuda.get_current_stream()
            # CuPy pools memory by stream, so a batch that is dropped is reused only after the work queued on it.
            output = cupy.empty(images.shape if self._channels_last else (count, 3, height, width), self._table.dtype)
            with self._side:
                staged = cupy.empty(images.shape, np.uint8)
            staged.data.copy_from_host_async(images.ctypes.data, images.nbytes, self._side)
            copied = self._side.record(cupy.cuda.Event(disable_timing=True))
            self._pending.append((copied, images, staged))
            consumer.wait_event(copied)
            pixels = count * height * width
            arguments = (
                staged,
                mask,
                self._table,
                output,
                pixels,
                height * width,
                self._channels_last,
                output.itemsize,
            )
            _cuda.launch("normalize.cu", "normalize", _cuda.blocks_for(-(-pixels // 256)), 256, *arguments)
            self._pending[-1] = consumer.record(cupy.cuda.Event(disable_timing=True)), images, staged
        return output


def _wait_for_all(pending: deque[_Transfer], owner: int) -> None:
    for event, *_ in pending if os.getpid() == owner else ():
        event.synchronize()
