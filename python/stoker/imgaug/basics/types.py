"""The types of plain arguments. Those of seeds, parameters and augmenters are beside their classes."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

#: An image or a map, as (height, width) or (height, width, channels), or any other array.
Array = NDArray[Any]
#: A list of images, or an array whose first axis counts them.
Images = Array | Sequence[Array]
#: Images that a function may replace in place.
MutableImages = Array | list[Array]
#: An image, or its shape.
ShapeLike = Array | Sequence[int]
#: One level for all channels, or a level for each.
Colour = float | Sequence[float] | Array
#: One number or (height, width). An integer counts pixels, and a float is a factor.
Size = float | Sequence[float]
#: "nearest", "linear", "area" or "cubic", or one of OpenCV's `INTER_` constants.
Interpolation = str | int
