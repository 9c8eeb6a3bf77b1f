"""What the labels of one image share: coordinates stay in one array until the objects are asked for."""

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmentables._coordinates import Coordinates, Shape, offset_of, points_of, shape_of
from stoker.imgaug.augmentables._copying import attributes_of, blank_like
from stoker.imgaug.augmentables.base import IAugmentable
from stoker.imgaug.augmentables.utils import project_coords
from stoker.imgaug.basics.arrays import checked_number
from stoker.imgaug.basics.types import Array, ShapeLike

if TYPE_CHECKING:
    from stoker.imgaug.augmentables.kps import KeypointsOnImage
    from stoker.imgaug.augmentables.polys import Polygon, PolygonsOnImage

__all__ = ["Conversions", "ExtentsOnImage", "Item", "OnImage", "Shape", "Templates", "shape_of"]

Item = TypeVar("Item", bound=Any)

_STORAGE = frozenset({"shape", "_items", "_array", "_tags"})


class Conversions:
    """The classes that labels convert to. Conversions go both ways, so each class's module enters it here."""

    keypoints_on_image: ClassVar[type["KeypointsOnImage"]]
    polygon: ClassVar[type["Polygon"]]
    polygons_on_image: ClassVar[type["PolygonsOnImage"]]


class Templates(tuple[Any, ...]):
    """As tags: copies of the items, because some are of a user's subclass."""


class OnImage(IAugmentable, Generic[Item]):
    """The native bindings make instances without `__init__`, by setting `shape`, `_array` and perhaps `_tags`."""

    _ITEM: ClassVar[type]
    #: What the constructor calls the items.
    _NAME: ClassVar[str]
    #: Whether this is a user's subclass, whose instances may have more attributes.
    _EXTENDED: ClassVar[bool] = False

    shape: Shape
    # Once the objects exist they are the truth, since the user may change them.
    _items: list[Item] | None = None
    # Copies share these two, so they are replaced and never written into.
    _array: Coordinates
    _tags: Any = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._EXTENDED = cls.__module__.rpartition(".")[0] != __package__

    @staticmethod
    def _array_of(items: list[Item]) -> Coordinates:
        raise NotImplementedError

    @staticmethod
    def _tags_of(items: list[Item]) -> Any:
        """Everything but the coordinates, for items that are exactly of the class `_ITEM`."""
        return None

    @staticmethod
    def _make(array: Coordinates, tags: Any) -> list[Item]:
        raise NotImplementedError

    @staticmethod
    def _place(items: list[Item], array: Coordinates) -> None:
        raise NotImplementedError

    @classmethod
    def _listed(cls, items: Any) -> list[Item]:
        if isinstance(items, list):
            return items
        if not isinstance(items, Iterable) or isinstance(items, cls._ITEM):
            raise cls._not_items(f"one {type(items).__name__}")
        return cls._checked(list(items))

    @classmethod
    def _checked(cls, items: list[Item]) -> list[Item]:
        for item in items:
            if not isinstance(item, cls._ITEM):
                raise cls._not_items(f"of {type(item).__module__}.{type(item).__name__}".replace("builtins.", ""))
        return items

    @classmethod
    def _not_items(cls, given: str) -> ArgumentTypeError:
        return ArgumentTypeError(f"{cls._NAME} must be a list of {cls._ITEM.__name__}, not {given}")

    @classmethod
    def _from_array(cls, array: Coordinates, shape: Shape, tags: Any = None) -> Self:
        made = object.__new__(cls)
        made._array, made.shape, made._tags = array, shape, tags
        return made

    @classmethod
    def _construct(cls, array: Coordinates, shape: ShapeLike, tags: Any = None) -> Self:
        """As `_from_array`, but a user's subclass gets to run its `__init__`."""
        if cls._EXTENDED:
            constructor: Callable[..., Self] = cls
            return constructor(cls._make(array, tags), shape_of(shape))
        return cls._from_array(array, shape_of(shape), tags)

    def _coordinates(self) -> Coordinates:
        return self._array if self._items is None else self._gather(self._checked(self._items))

    def _gather(self, items: list[Item]) -> Coordinates:
        try:
            return self._array_of(items)
        except (TypeError, ValueError) as error:
            raise ArgumentTypeError(f"the coordinates of {self._NAME} must be numbers: {error}") from None

    def _pack(self) -> tuple[Coordinates, Any]:
        items, plain = self._items, self._ITEM
        if items is None:
            return self._array, self._tags
        for item in items:
            if type(item) is not plain:
                return self._coordinates(), Templates([item.deepcopy() for item in items])
        return self._gather(items), self._tags_of(items)

    def _unpack(self, array: Coordinates, tags: Any, shape: Shape) -> Self:
        made = blank_like(self, _STORAGE) if self._EXTENDED else object.__new__(type(self))
        made._array, made.shape, made._tags = array, shape, tags
        return made

    def _copy(self, items: Iterable[Item] | None, shape: ShapeLike | None, deep: bool) -> Self:
        shape = self.shape if shape is None else shape_of(shape)
        if items is not None:
            items = self._listed(items)
        elif not deep:
            items = self.items.copy()
        elif self._items is None:
            return self._unpack(self._array, self._tags, shape)
        else:
            items = [item.deepcopy() for item in self._checked(self._items)]
        made = blank_like(self, _STORAGE, deep) if self._EXTENDED else object.__new__(type(self))
        made._items, made.shape = items, shape
        return made

    def _only_array(self) -> bool:
        """Whether a change to `_array` does all that the items' own methods would."""
        return self._items is None and type(self._tags) is not Templates

    def _fill(self, array: Coordinates) -> Self:
        if len(array) != (count := len(self._coordinates())):
            raise ArgumentError(f"these {self._NAME} take {count} rows of coordinates, not {len(array)}")
        if self._items is None:
            self._array = array
        else:
            self._place(self._items, array)
        return self

    def _draw_each(self, image: Array, **style: Any) -> Array:
        for item in self._checked(self.items):
            image = item.draw_on_image(image, **style)
        return image

    @property
    def items(self) -> list[Item]:
        items = self._items
        if items is None:
            tags = self._tags
            if type(tags) is Templates:
                items = [template.deepcopy() for template in tags]
                self._place(items, self._array)
            else:
                items = self._make(self._array, tags)
            self._items = items
        return items

    @items.setter
    def items(self, value: Iterable[Item]) -> None:
        self._items = self._listed(value)

    @property
    def height(self) -> int:
        return self.shape[0]

    @property
    def width(self) -> int:
        return self.shape[1]

    @property
    def empty(self) -> bool:
        return len(self) == 0

    def deepcopy(self) -> Self:
        return self._copy(None, None, True)

    def on_(self, image: ShapeLike) -> Self:
        shape = shape_of(image)
        if shape[:2] != self.shape[:2] and len(self):
            if self._only_array():
                self._array = project_coords(self._array.reshape(-1, 2), self.shape, shape).reshape(self._array.shape)
            else:
                self.items[:] = [item.project_(self.shape, shape) for item in self._checked(self.items)]
        self.shape = shape
        return self

    def on(self, image: ShapeLike) -> Self:
        """The same labels on a resized image."""
        return self.deepcopy().on_(image)

    def shift_(self, x: float = 0, y: float = 0) -> Self:
        offset = checked_number(x, "x"), checked_number(y, "y")
        if self._only_array():
            self._array = self._array + np.array(offset * (self._array.shape[1] // 2), np.float32)
        else:
            self.items[:] = [item.shift_(x=x, y=y) for item in self._checked(self.items)]
        return self

    def shift(self, x: float = 0, y: float = 0) -> Self:
        return self.deepcopy().shift_(x=x, y=y)

    def remove_out_of_image_fraction_(self, fraction: float) -> Self:
        items = self._checked(self.items)
        self._items = [item for item in items if item.compute_out_of_image_fraction(self.shape) < fraction]
        return self

    def remove_out_of_image_fraction(self, fraction: float) -> Self:
        """Without the labels of which `fraction` or more lies outside the image."""
        return self.deepcopy().remove_out_of_image_fraction_(fraction)

    def clip_out_of_image_(self) -> Self:
        raise NotImplementedError

    def clip_out_of_image(self) -> Self:
        """Cuts off what lies outside the image, and drops the labels that lie wholly outside."""
        return self.deepcopy().clip_out_of_image_()

    def to_xy_array(self) -> Coordinates:
        """All points, as (n, 2)."""
        return self._array.copy() if self._items is None else self._coordinates()

    def fill_from_xy_array_(self, xy: ArrayLike) -> Self:
        """Moves the labels to points in the order of `to_xy_array`."""
        return self._fill(points_of(xy, "xy"))

    def to_keypoints_on_image(self) -> "KeypointsOnImage":
        return Conversions.keypoints_on_image._from_array(self._coordinates(), self.shape)

    def invert_to_keypoints_on_image_(self, kpsoi: "KeypointsOnImage") -> Self:
        """Moves the labels to where the result of `to_keypoints_on_image` now is."""
        if not isinstance(kpsoi, OnImage):
            raise ArgumentTypeError(f"kpsoi must be a KeypointsOnImage, not {type(kpsoi).__name__}")
        self._fill(self._from_corners(kpsoi.to_xy_array()))
        self.shape = kpsoi.shape
        return self

    def _from_corners(self, points: Coordinates) -> Coordinates:
        return points

    def __getstate__(self) -> dict[str, Any]:
        """The constructor's arguments, so that a pickle outlives the way they are stored."""
        return {self._NAME: self.items, "shape": self.shape, **attributes_of(self, _STORAGE)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return len(self._array if self._items is None else self._items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def __getitem__(self, indices: Any) -> Any:
        return self.items[indices]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.items}, shape={self.shape})"


class ExtentsOnImage(OnImage[Item]):
    """Labels that can lie partly outside their image."""

    def shift(
        self,
        x: float = 0,
        y: float = 0,
        top: float | None = None,
        right: float | None = None,
        bottom: float | None = None,
        left: float | None = None,
    ) -> Self:
        return self.deepcopy().shift_(*offset_of(x, y, top, right, bottom, left))

    def remove_out_of_image_(self, fully: bool = True, partly: bool = False) -> Self:
        items = self._checked(self.items)
        self._items = [item for item in items if not item.is_out_of_image(self.shape, fully=fully, partly=partly)]
        return self

    def remove_out_of_image(self, fully: bool = True, partly: bool = False) -> Self:
        """A new list of the objects that stay. `fully` and `partly` say which ways of being outside count."""
        return self._copy(None, None, False).remove_out_of_image_(fully, partly)

    def remove_out_of_image_fraction(self, fraction: float) -> Self:
        """A new list of the objects of which less than `fraction` lies outside the image."""
        return self._copy(None, None, False).remove_out_of_image_fraction_(fraction)
