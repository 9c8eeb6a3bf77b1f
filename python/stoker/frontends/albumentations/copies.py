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
    for child in filter(is_transform, getattr(transform, "transforms", ())):
        yield from within(child)


def copied(transform: Original, processors: dict[str, Original] | None = None) -> Original:
    """It shares all else with the original, which may hold a data set or what cannot be copied."""
    if processors is None:
        processors = copy.deepcopy(getattr(transform, "processors", {}))
    twin = copy.copy(transform)
    fields = vars(twin)
    fields["processors"] = processors
    if "_key2func" in fields:
        fields["_key2func"] = {
            key: MethodType(method.__func__, twin) if getattr(method, "__self__", None) is transform else method
            for key, method in fields["_key2func"].items()
        }
    if isinstance(children := fields.get("transforms"), list | tuple):
        fields["transforms"] = [copied(child, processors) if is_transform(child) else child for child in children]
    if hasattr(transform, "check_each_transform"):
        fields["check_each_transform"] = tuple(each for each in processors.values() if each.params.check_each_transform)
    return twin


def for_loader(transform: Original, kinds: Kinds) -> Original:
    """A copy that takes labels as its steps do. It filters them as the original would, or else by the defaults."""
    library, processors = sys.modules["albumentations"], copy.deepcopy(getattr(transform, "processors", {}))
    if "boxes" in kinds and "bboxes" not in processors:
        processors["bboxes"] = library.core.bbox_utils.BboxProcessor(library.BboxParams("albumentations"))
    if "points" in kinds:
        if "keypoints" not in processors:
            params = library.KeypointParams("xy", remove_invisible=False)
            processors["keypoints"] = library.core.keypoints_utils.KeypointsProcessor(params)
        processors["keypoints"].params.format = "xy"
    twin = copied(transform, processors)
    if hasattr(twin, "disable_check_args_private"):
        twin.disable_check_args_private()
        twin.save_applied_params = False
    return twin
