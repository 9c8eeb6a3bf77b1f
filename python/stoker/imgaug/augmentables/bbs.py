"""Upright boxes, in continuous pixel coordinates: the first pixel spans 0 to 1."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from stoker.imgaug.augmentables._on_image import OnImage, shape_of

# imgaug clips to just inside the right and bottom edges.
_INSET = float(np.finfo(np.float32).eps)


class BoundingBox:
    """`label` may be any object."""

    def __init__(self, x1: float, y1: float, x2: float, y2: float, label: Any = None) -> None:
        self.x1, self.x2 = (x2, x1) if x1 > x2 else (x1, x2)
        self.y1, self.y2 = (y2, y1) if y1 > y2 else (y1, y2)
        self.label = label

    @property
    def coords(self) -> NDArray[np.float32]:
        return np.array([[self.x1, self.y1], [self.x2, self.y2]], np.float32)

    @property
    def x1_int(self) -> int:
        return round(float(self.x1))

    @property
    def y1_int(self) -> int:
        return round(float(self.y1))

    @property
    def x2_int(self) -> int:
        return round(float(self.x2))

    @property
    def y2_int(self) -> int:
        return round(float(self.y2))

    @property
    def height(self) -> float:
        return self.y2 - self.y1

    @property
    def width(self) -> float:
        return self.x2 - self.x1

    @property
    def center_x(self) -> float:
        return self.x1 + self.width / 2

    @property
    def center_y(self) -> float:
        return self.y1 + self.height / 2

    @property
    def area(self) -> float:
        return self.height * self.width

    def is_fully_within_image(self, image: Any) -> bool:
        height, width = shape_of(image)[:2]
        return bool(self.x1 >= 0 and self.y1 >= 0 and self.x2 < width and self.y2 < height)

    def is_partly_within_image(self, image: Any) -> bool:
        height, width = shape_of(image)[:2]
        return bool(self.x2 >= 0 and self.y2 >= 0 and self.x1 < width and self.y1 < height)

    def is_out_of_image(self, image: Any, fully: bool = True, partly: bool = False) -> bool:
        """`fully` and `partly` say which ways of being outside count."""
        if self.is_fully_within_image(image):
            return False
        return partly if self.is_partly_within_image(image) else fully

    def clip_out_of_image(self, image: Any) -> "BoundingBox":
        height, width = shape_of(image)[:2]
        x1, x2 = (min(max(x, 0), width - _INSET) for x in (self.x1, self.x2))
        y1, y2 = (min(max(y, 0), height - _INSET) for y in (self.y1, self.y2))
        return BoundingBox(x1, y1, x2, y2, self.label)

    def __repr__(self) -> str:
        corners = f"x1={self.x1:.4f}, y1={self.y1:.4f}, x2={self.x2:.4f}, y2={self.y2:.4f}"
        return f"BoundingBox({corners}, label={self.label})"


class BoundingBoxesOnImage(OnImage[BoundingBox]):
    """The boxes of one image, whose shape is `shape`."""

    _COLUMNS = 4
    _ITEM = BoundingBox

    def __init__(self, bounding_boxes: Iterable[BoundingBox], shape: Any) -> None:
        super().__init__(bounding_boxes, shape)

    bounding_boxes = OnImage.items

    @staticmethod
    def _make(row: list[float], tag: Any) -> BoundingBox:
        return BoundingBox(row[0], row[1], row[2], row[3], tag)

    @staticmethod
    def _row(item: BoundingBox) -> tuple[float, ...]:
        return item.x1, item.y1, item.x2, item.y2

    @classmethod
    def from_xyxy_array(cls, xyxy: ArrayLike, shape: Any) -> Self:
        corners = np.sort(cls._parse(xyxy).reshape(-1, 2, 2), axis=1)
        return cls._from_array(corners.reshape(-1, 4), shape_of(shape))

    def to_xyxy_array(self, dtype: DTypeLike = np.float32) -> NDArray[Any]:
        return self._coordinates().astype(dtype)

    def remove_out_of_image(self, fully: bool = True, partly: bool = False) -> Self:
        kept = [box for box in self if not box.is_out_of_image(self.shape, fully, partly)]
        return type(self)(kept, self.shape).deepcopy()

    def clip_out_of_image(self) -> Self:
        """Cuts off what lies outside the image, and drops the boxes that lie wholly outside."""
        inside = (box for box in self if box.is_partly_within_image(self.shape))
        return type(self)([box.clip_out_of_image(self.shape) for box in inside], self.shape)
