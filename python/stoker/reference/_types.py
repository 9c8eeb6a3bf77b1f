from typing import Any

import numpy as np
from numpy.typing import NDArray

#: Height x width x channels.
Image = NDArray[np.uint8]
Array = NDArray[Any]


def to_image(values: Array) -> Image:
    image: Image = np.rint(values).clip(0, 255).astype(np.uint8)
    return image
