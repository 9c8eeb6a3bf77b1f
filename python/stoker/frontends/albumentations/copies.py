"""Copies of a transform. The library's transforms keep their generators, and the state of a call, in themselves."""

import copy
import sys
from collections.abc import Iterator
from types import MethodType

from stoker.frontends.albumentations.arguments import Original
from stoker.frontends.library import Kinds


def is_transform(value: object) -> bool:
    return callable(value) and any(kind.__module__.startswith("albumentations.") for kind in type(value).__mro__)


def within(transform: Original) -> Iterator[Original]:
    """It and all that it holds."""
    yield transform
    children = vars(transform).get("transforms")
    for child in filter(is_transform, children if isinstance(children, list | tuple) else ()):
        yield from within(child)


def copied(transform: Original, memo: dict[int, object]) -> Original:
    """It shares all but its processors with the original, which may hold a data set or what cannot be copied."""
    twin = copy.copy(transform)
    fields = vars(twin)
    for name in {"processors", "check_each_transform"} & set(fields):
        fields[name] = copy.deepcopy(fields[name], memo)
    if "_key2func" in fields:
        fields["_key2func"] = {
            key: MethodType(method.__func__, twin) if getattr(method, "__self__", None) is transform else method
            for key, method in fields["_key2func"].items()
        }
    if isinstance(children := fields.get("transforms"), list | tuple):
        fields["transforms"] = [copied(child, memo) if is_transform(child) else child for child in children]
    return twin


def for_loader(transform: Original, kinds: Kinds) -> Original:
    """A copy that takes labels as its steps do. It filters them as the original would, or else by the defaults."""
    library, twin = sys.modules["albumentations"], copied(transform, {})
    processors: dict[str, Original] = next(filter(None, (getattr(each, "processors", {}) for each in within(twin))), {})
    if "boxes" in kinds and "bboxes" not in processors:
        processors["bboxes"] = library.core.bbox_utils.BboxProcessor(library.BboxParams("albumentations"))
    if "points" in kinds:
        if "keypoints" not in processors:
            params = library.KeypointParams("xy", remove_invisible=False)
            processors["keypoints"] = library.core.keypoints_utils.KeypointsProcessor(params)
        processors["keypoints"].params.format = "xy"
    for each in within(twin):
        each.processors = processors
        if hasattr(each, "check_each_transform"):
            each.check_each_transform = tuple(one for one in processors.values() if one.params.check_each_transform)
        if hasattr(each, "disable_check_args_private"):
            each.disable_check_args_private()
            each.save_applied_params = False
    return twin
