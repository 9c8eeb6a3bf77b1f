"""Keypoints, in continuous pixel coordinates: the first pixel's centre is (0.5, 0.5)."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stoker.imgaug.augmentables._on_image import OnImage, shape_of


class Keypoint:
    def __init__(self, x: float, y: float) -> None:
        self.x = x
        self.y = y

    @property
    def x_int(self) -> int:
        return round(float(self.x))

    @property
    def y_int(self) -> int:
        return round(float(self.y))

    @property
    def xy(self) -> NDArray[np.float32]:
        return np.array([self.x, self.y], np.float32)

    @property
    def coords(self) -> NDArray[np.float32]:
        return self.xy[np.newaxis]

    def is_out_of_image(self, image: Any) -> bool:
        height, width = shape_of(image)[:2]
        return not (0 <= self.x < width and 0 <= self.y < height)

    def __repr__(self) -> str:
        return f"Keypoint(x={self.x:.8f}, y={self.y:.8f})"


class KeypointsOnImage(OnImage[Keypoint]):
    """The keypoints of one image, whose shape is `shape`."""

    _COLUMNS = 2
    _ITEM = Keypoint

    def __init__(self, keypoints: Iterable[Keypoint], shape: Any) -> None:
        super().__init__(keypoints, shape)

    keypoints = OnImage.items

    @staticmethod
    def _make(row: list[float], tag: Any) -> Keypoint:
        return Keypoint(*row)

    @staticmethod
    def _row(item: Keypoint) -> tuple[float, ...]:
        return item.x, item.y

    @classmethod
    def from_xy_array(cls, xy: ArrayLike, shape: Any) -> Self:
        return cls._from_array(cls._parse(xy), shape_of(shape))

    def to_xy_array(self) -> NDArray[np.float32]:
        return self._coordinates().copy()

    def clip_out_of_image(self) -> Self:
        """Without the keypoints that lie outside the image."""
        points = self._coordinates()
        inside = ((points >= 0) & (points < (self.width, self.height))).all(axis=1)
        return self._from_array(points[inside], self.shape)
