"""Augmenters that call the user's functions."""

from collections.abc import Callable
from functools import partial
from typing import Any

from stoker.errors import ArgumentError, ArgumentTypeError, CheckError
from stoker.imgaug.augmentables._forms import NAMES
from stoker.imgaug.augmentables.bbs import BoundingBoxesOnImage
from stoker.imgaug.augmentables.polys import _ConcavePolygonRecoverer
from stoker.imgaug.augmenters.core.augmenter import DEPRECATED, Augmenter
from stoker.imgaug.basics.predicates import is_single_integer
from stoker.imgaug.hooks import Hooks, Parents
from stoker.imgaug.random.streams import RNG, OldFlag, OldSeed, Seed

__all__ = ["AssertLambda", "AssertShape", "Lambda"]

Function = Callable[[Any, RNG, Any, Any], Any]


def _calling(name: str) -> Any:
    def augment(self: "Lambda", entries: Any, random_state: RNG, parents: Parents, hooks: Hooks) -> Any:
        function = getattr(self, f"func_{name}")
        if function is None or (isinstance(function, str) and self.func_keypoints is None):
            return entries
        if not isinstance(function, str):
            results = function(entries, random_state, parents, hooks)
            return _with_corners_in_order(self._checked_result(name, results)) if name == "bounding_boxes" else results
        if name == "polygons":
            return self._augment_polygons_as_keypoints(
                entries, random_state, parents, hooks, _ConcavePolygonRecoverer()
            )
        return self._augment_cbaois_as_keypoints(entries, random_state, parents, hooks)

    return augment


def _with_corners_in_order(column: list[BoundingBoxesOnImage]) -> list[BoundingBoxesOnImage]:
    """A function that mirrors a box by its attributes leaves x1 to the right of x2."""
    for boxes in column:
        for box in boxes:
            if box.x1 > box.x2:
                box.x1, box.x2 = box.x2, box.x1
            if box.y1 > box.y2:
                box.y1, box.y2 = box.y2, box.y1
    return column


class Lambda(Augmenter):
    """Calls `function(entries, random_state, parents, hooks)` on each column, and takes what it returns.

    Every function gets the same draws. With "keypoints", labels go through `func_keypoints` by their corners.
    """

    def __init__(
        self,
        func_images: Function | None = None,
        func_heatmaps: Function | None = None,
        func_segmentation_maps: Function | None = None,
        func_keypoints: Function | None = None,
        func_bounding_boxes: Function | str | None = "keypoints",
        func_polygons: Function | str | None = "keypoints",
        func_line_strings: Function | str | None = "keypoints",
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        super().__init__(seed, name, random_state, deterministic)
        self.func_images = func_images
        self.func_heatmaps = func_heatmaps
        self.func_segmentation_maps = func_segmentation_maps
        self.func_keypoints = func_keypoints
        self.func_bounding_boxes = func_bounding_boxes
        self.func_polygons = func_polygons
        self.func_line_strings = func_line_strings
        for name in NAMES:
            function = getattr(self, f"func_{name}")
            if not (function is None or callable(function) or (name in NAMES[4:] and function == "keypoints")):
                raise ArgumentTypeError(f"func_{name} must be a function or None, not {function!r}")

    _augment_images = _calling("images")
    _augment_heatmaps = _calling("heatmaps")
    _augment_segmentation_maps = _calling("segmentation_maps")
    _augment_keypoints = _calling("keypoints")
    _augment_bounding_boxes = _calling("bounding_boxes")
    _augment_polygons = _calling("polygons")
    _augment_line_strings = _calling("line_strings")


class AssertLambda(Lambda):
    """Changes nothing, and raises an `AssertionError` when one of the functions returns something false."""

    def __init__(
        self,
        func_images: Function | None = None,
        func_heatmaps: Function | None = None,
        func_segmentation_maps: Function | None = None,
        func_keypoints: Function | None = None,
        func_bounding_boxes: Function | None = None,
        func_polygons: Function | None = None,
        func_line_strings: Function | None = None,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        tests = (
            func_images,
            func_heatmaps,
            func_segmentation_maps,
            func_keypoints,
            func_bounding_boxes,
            func_polygons,
            func_line_strings,
        )
        checks: Any = [
            partial(check_column, test, column) if callable(test) else test or None
            for test, column in zip(tests, NAMES, strict=True)
        ]
        checks += seed, name, random_state, deterministic
        super().__init__(*checks)


class AssertShape(Lambda):
    """Changes nothing, and raises an `AssertionError` unless the batch has `shape`: (count, height, width, channels).

    Each of those is a number, a list of numbers, a pair (least, limit) or None. Labels have no channels to check.
    """

    def __init__(
        self,
        shape: Any,
        check_images: bool = True,
        check_heatmaps: bool = True,
        check_segmentation_maps: bool = True,
        check_keypoints: bool = True,
        check_bounding_boxes: bool = True,
        check_polygons: bool = True,
        check_line_strings: bool = True,
        seed: Seed = None,
        name: str | None = None,
        random_state: OldSeed = DEPRECATED,
        deterministic: OldFlag = DEPRECATED,
    ) -> None:
        def is_rule(rule: Any) -> bool:
            return (
                rule is None
                or is_single_integer(rule)
                or isinstance(rule, list)
                or (isinstance(rule, tuple) and len(rule) == 2)
            )

        if not isinstance(shape, tuple | list) or len(shape) != 4 or not all(map(is_rule, shape)):
            raise ArgumentError(f"shape must be four of: a number, a list, a pair or None; not {shape!r}")
        wanted = (
            check_images,
            check_heatmaps,
            check_segmentation_maps,
            check_keypoints,
            check_bounding_boxes,
            check_polygons,
            check_line_strings,
        )
        checks: Any = [
            partial(check_shape, shape, column) if on else None for on, column in zip(wanted, NAMES, strict=True)
        ]
        checks += seed, name, random_state, deterministic
        super().__init__(*checks)
        self.shape = shape


def check_column(test: Function, name: str, entries: Any, *context: Any) -> Any:
    if not test(entries, *context):
        raise CheckError(f"AssertLambda: the {name} did not pass their check")
    return entries


def check_shape(rules: Any, name: str, entries: Any, *context: Any) -> Any:
    for row, entry in enumerate(entries):
        array = entry.arr_0to1 if name == "heatmaps" else entry.arr if name == "segmentation_maps" else entry
        found = (len(entries), *array.shape[: 3 if name == "images" else 2])
        for side, rule in zip(found, rules, strict=False):
            allowed = range(*rule) if isinstance(rule, tuple) else rule if isinstance(rule, list) else [rule]
            if rule is not None and side not in allowed:
                raise CheckError(f"AssertShape: entry {row} of the {name} makes the shape {found}, not {tuple(rules)}")
    return entries
