"""How an array lies in memory."""

import numpy as np
from numpy.typing import NDArray


def joined_axes(array: NDArray[np.generic]) -> list[tuple[int, int]]:
    """The length and stride of each axis, with neighbours joined where that changes no address."""
    axes: list[tuple[int, int]] = []
    for length, stride in zip(array.shape, array.strides, strict=True):
        if axes and axes[-1][1] == length * stride:
            axes[-1] = axes[-1][0] * length, stride
        elif length != 1:
            axes.append((length, stride))
    return axes or [(1, array.itemsize)]
