"""What keypoints and boxes share: coordinates stay in one array until the objects are asked for."""

import copy
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from stoker.errors import ArgumentError, ArgumentTypeError

Item = TypeVar("Item")
Shape = tuple[int, ...]


def shape_of(image: Any) -> Shape:
    """The shape of an image, given as the image or as its shape."""
    shape = image.shape if isinstance(image, np.ndarray) and image.ndim > 1 else image
    if not isinstance(shape, tuple | list | np.ndarray) or len(shape) not in (2, 3) or min(shape) < 0:
        raise ArgumentError(f"a shape must be (height, width) or (height, width, channels), not {shape!r}")
    return tuple(map(int, shape))


class OnImage(Generic[Item]):
    #: Numbers per item.
    _COLUMNS: ClassVar[int]
    _ITEM: ClassVar[type]

    shape: Shape
    # Once the objects exist they are the truth, since the user may change them.
    _items: list[Item] | None = None
    _array: NDArray[np.float32]
    _tags: list[Any] | None = None

    def __init__(self, items: Iterable[Item], shape: Any) -> None:
        self._items = items if isinstance(items, list) else list(items)
        self.shape = shape_of(shape)

    @staticmethod
    def _make(row: list[float], tag: Any) -> Item:
        raise NotImplementedError

    @staticmethod
    def _row(item: Item) -> tuple[float, ...]:
        raise NotImplementedError

    @classmethod
    def _parse(cls, values: Any) -> NDArray[np.float32]:
        """A copy of `values`, as one row per item."""
        try:
            array = np.array(values, np.float32, order="C")
        except (TypeError, ValueError):
            raise ArgumentTypeError(f"{cls._ITEM.__name__} coordinates must be rows of numbers") from None
        if array.size and (array.ndim < 2 or array[0].size != cls._COLUMNS):
            raise ArgumentError(
                f"{cls._ITEM.__name__} coordinates must have shape (n, {cls._COLUMNS}), not {array.shape}"
            )
        return array.reshape(-1, cls._COLUMNS)

    @classmethod
    def _from_array(cls, array: NDArray[np.float32], shape: Shape, tags: list[Any] | None = None) -> Self:
        made = cls.__new__(cls)
        made._array, made.shape, made._tags = array, shape, tags
        return made

    def _coordinates(self) -> NDArray[np.float32]:
        return self._array if self._items is None else self._parse([self._row(item) for item in self._items])

    def _moved(self, array: NDArray[np.float32], shape: Shape) -> Self:
        """The same items at other places."""
        tags = self._tags if self._items is None else [getattr(item, "label", None) for item in self._items]
        return self._from_array(array, shape, tags)

    @property
    def items(self) -> list[Item]:
        if self._items is None:
            tags = self._tags or [None] * len(self._array)
            self._items = [self._make(row, tag) for row, tag in zip(self._array.tolist(), tags, strict=True)]
        return self._items

    @items.setter
    def items(self, value: list[Item]) -> None:
        self._items = value

    @property
    def height(self) -> int:
        return self.shape[0]

    @property
    def width(self) -> int:
        return self.shape[1]

    @property
    def empty(self) -> bool:
        return len(self) == 0

    def on(self, image: Any) -> Self:
        """The same labels on a resized image."""
        shape = shape_of(image)
        factors = [shape[1] / self.width, shape[0] / self.height] * (self._COLUMNS // 2)
        return self._moved((self._coordinates() * factors).astype(np.float32), shape)

    def deepcopy(self) -> Self:
        return copy.deepcopy(self)

    def __len__(self) -> int:
        return len(self._array if self._items is None else self._items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __getitem__(self, indices: Any) -> Any:
        return self.items[indices]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.items}, shape={self.shape})"
