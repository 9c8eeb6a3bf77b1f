"""The backend "numba-cuda": Numba's kernels, on CuPy's memory and stream."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import config, cuda

from stoker import _cuda
from stoker._support.strides import joined_axes
from stoker.errors import BackendError
from stoker.reduce import _numba_kernels as kernels
from stoker.reduce._backends import Array
from stoker.reduce._cupy import Cupy, Cut

_KINDS = {"u": kernels.UNSIGNED, "i": kernels.SIGNED, "f": kernels.FLOAT, "b": kernels.FLAG, "V": kernels.BRAIN}


class NumbaCuda(Cupy):
    def __init__(self, threads: int | None, device: int | None) -> None:
        super().__init__(threads, device)
        if not cuda.is_available():
            raise BackendError(f"Numba finds no GPU, or lacks its compiler; install {_cuda.EXTRAS}")

    def launch(self, kernel: Any, blocks: int, threads: int, *arguments: object) -> None:
        """On CuPy's stream, so Numba need not wait for the arrays."""
        if config.ENABLE_CUDASIM:
            kernel[blocks, threads](*(np.asarray(each) if hasattr(each, "shape") else each for each in arguments))
            return
        with cuda.gpus[self._device], warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*Grid size")
            stream = cuda.external_stream(self._cupy.cuda.get_current_stream().ptr)
            values = (cuda.as_cuda_array(each, sync=False) if hasattr(each, "shape") else each for each in arguments)
            kernel[blocks, threads, stream](*values)

    def _flat(self, array: _cuda.DeviceArray) -> tuple[Array, tuple[int, ...]]:
        """All the memory that `array` spans, and its layout there."""
        lengths, strides = zip(
            *((length, stride // array.itemsize) for length, stride in joined_axes(array)), strict=True
        )
        reaches = [(length - 1) * stride for length, stride in zip(lengths, strides, strict=True)]
        origin = -sum(min(reach, 0) for reach in reaches)
        kind = kernels.HALF if array.dtype == np.float16 else _KINDS[array.dtype.kind]
        dtype = {kernels.HALF: np.uint16, kernels.BRAIN: np.uint16, kernels.FLAG: np.uint8}.get(kind, array.dtype)
        elements = self._cupy.ndarray((sum(map(abs, reaches)) + 1,), dtype, array.data - origin * array.itemsize)
        blank = (0,) * (_cuda.MAX_AXES - len(lengths))
        return elements, (origin, kind, len(lengths), *lengths, *blank, *strides, *blank)

    def _launch_fold(
        self,
        blocks: int,
        threads: int,
        factors: Sequence[Array],
        mask: Array | None,
        centres: Array | None,
        output: Array,
        cut: Cut,
        term: int,
    ) -> None:
        first, (second, layout) = self._flat(factors[0]), self._flat(factors[-1])
        layout = layout if len(factors) == 2 else (-1,) * len(layout)
        # A stand-in of the mask's dtype spares Numba a second compilation.
        flags, flags_layout = (first[0].view(np.uint8), (-1,) * len(layout)) if mask is None else self._flat(mask)
        kernel, flat = kernels.fold_floats if output.dtype.kind == "f" else kernels.fold_integers, output.reshape(-1)
        self.launch(
            kernel,
            blocks,
            threads,
            *first,
            second,
            layout,
            flags,
            flags_layout,
            flat if centres is None else centres,
            flat,
            tuple(cut),
            term,
        )

    def _launch_sort(self, blocks: int, threads: int, rows: Array, order: Array, *sizes: int) -> None:
        self.launch(kernels.sort_rows, blocks, threads, *self._flat(rows), order.reshape(-1), *sizes)

    def _launch_keys(self, blocks: int, threads: int, rows: Array, keys: Array) -> None:
        self.launch(kernels.make_keys, blocks, threads, *self._flat(rows), keys.reshape(-1))
