"""One transform of Albumentations, as compiling sees it.

A plain `Compose` is taken apart into steps. If all are native, its labels are converted here. Otherwise the library's
own processors convert them before the first step and after the last, as they do in the original.
"""

import random
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np

from stoker.errors import ArgumentError
from stoker.frontends.albumentations import containers, targets
from stoker.frontends.albumentations.arguments import ALBUMENTATIONS, TESTED_VERSION, Original
from stoker.frontends.albumentations.containers import Placed
from stoker.frontends.albumentations.copies import copied, for_loader, within
from stoker.frontends.albumentations.crops import TOO_LARGE
from stoker.frontends.albumentations.samples import ROLES, Parts, Sample, as_tensor
from stoker.frontends.library import Arrays, Form, InPython, Key, Kinds, Pixels, Taken, Targets
from stoker.frontends.lowerings import need
from stoker.program import Program

#: Among a form's pending steps, it says that no step is left.
_ENDED = "ended"
#: These take keypoints, and change neither their angles nor their scales.
_KEEP_ANGLES = ("NoOp", "CoarseDropout", "Erasing", "GridDropout", "XYMasking", "PixelDropout")


class Albumentations:
    def __init__(self, transform: Original, kinds: Kinds | None) -> None:
        """There are `kinds`, if perhaps none, when it is for a loader."""
        self._version = getattr(sys.modules.get("albumentations"), "__version__", None)
        self._root = root = transform if kinds is None else for_loader(transform, kinds)
        self._is_compose = _is_one_of(root, "Compose")
        # Only an outermost `Compose` converts labels and filters them.
        converts = kinds is not None or (self._is_compose and getattr(root, "main_compose", False))
        is_known = self._is_compose and converts and self._version == TESTED_VERSION
        self._is_apart = is_known and _runs_plainly(root) and any(_flattened(root, ()))
        self._processors: dict[str, Original] = getattr(root, "processors", {}) if converts else {}
        self.steps: Sequence[object] = self._steps_of(root)
        self._copies = threading.local()

        added = getattr(root, "_additional_targets", {})
        # A transform that also stands in another `Compose` acts on the additional targets of that one.
        strays = {name: "stray" for each in within(root) for name in getattr(each, "_additional_targets", ())}
        self._roles = ROLES | strays | added
        fields = [name for each in self._processors.values() for name in each.params.label_fields or ()]
        self._label_fields = set(fields)
        #: The library fails on label fields that serve two sets of labels.
        self._shares_fields = len(set(fields)) < len(fields) or bool(fields and {*added.values()} & {*self._processors})

        expected = {*self._processors} if kinds is None else kinds
        boxes, points = bool(expected & {"bboxes", "boxes"}), bool(expected & {"keypoints", "points"})
        self.likely_forms: Sequence[Form] = [Form("array", boxes="float" if boxes else "none", has_points=points)]

    def _steps_of(self, root: Original) -> list[Placed]:
        steps = list(_flattened(root, root.check_each_transform)) if self._is_apart else [Placed(root)]
        processors = root.processors if self._processors else {}
        return [*steps[:-1], Placed(steps[-1].transform, tuple(processors.values()))]

    def sample(self, arguments: tuple[object, ...], keywords: dict[str, object]) -> object:
        sample = Sample(keywords, "given")
        if arguments or "force_apply" in keywords:
            force = keywords.get("force_apply", False)
            if self._is_apart and (arguments or not isinstance(force, int)):
                # It raises the library's own error.
                self._root(*arguments, **keywords)
            if self._is_apart or force is False:
                keywords.pop("force_apply", None)
            sample.arguments = arguments
        return sample

    def result(self, sample: object) -> object:
        done = cast(Sample, sample)
        return self._copy()[0].postprocess(done.data) if done.state == "prepared" else done.data

    def restate(self, error: ArgumentError) -> None:
        if TOO_LARGE in str(error):
            raise sys.modules["albumentations.augmentations.crops.transforms"].CropSizeError(str(error)) from None

    def next_seed(self) -> int:
        if self._version != TESTED_VERSION:
            return 0
        seed: int = self._root.py_random.getrandbits(63)
        # The workers of a DataLoader start each epoch with copies of one generator.
        if (data := sys.modules.get("torch.utils.data")) is not None and (worker := data.get_worker_info()) is not None:
            return int(seed ^ worker.seed) % 2**63
        return seed

    def take(self, sample: object) -> Taken:
        taken = cast(Sample, sample)
        try:
            parts = self._parts(taken)
        except InPython:
            if taken.state != "given" or not self._is_apart:
                raise
            parts = self._parts(self._prepared(taken))

        def rebuilt(arrays: Arrays, form: Form) -> Sample:
            is_unfinished = taken.state == "given" and _ENDED not in form.pending
            source = self._parts(self._prepared(taken)) if is_unfinished else parts
            taken.data = source.rebuilt(arrays, form, keeps_lists=self._is_compose)
            return taken

        return Taken(parts.form, parts.arrays, rebuilt)

    def _parts(self, sample: Sample) -> Parts:
        data, is_given = sample.data, sample.state == "given"
        if sample.arguments:
            raise InPython("it is called with positional arguments")
        if is_given and self._is_compose:
            is_strange = self._root.strict and not data.keys() <= self._root.available_keys
            if is_strange or self._shares_fields or not data.keys() >= self._label_fields:
                raise InPython("the library has to check its keywords")
        return Parts(data, self._roles, self._processors, not is_given)

    def _prepared(self, sample: Sample) -> Sample:
        self._copy()[0].preprocess(sample.data)
        sample.state = "prepared"
        return sample

    def lower(self, step: object, form: Form) -> tuple[Program, Form]:
        need(self._version == TESTED_VERSION, f"it is of version {self._version}, and only {TESTED_VERSION} is native")
        if form.has_points and set(self._processors["keypoints"].params.format) & set("as"):
            movers = (
                each for each in within(cast(Placed, step).transform) if "keypoints" in getattr(each, "_key2func", ())
            )
            need(all(_is_one_of(each, *_KEEP_ANGLES) for each in movers), "keypoints have angles or scales")
        program, after = containers.lower(step, form)
        return program, after._replace(pending=(*after.pending, _ENDED)) if step is self.steps[-1] else after

    def _copy(self) -> tuple[Original, list[Placed]]:
        """This thread's own transform, and its steps."""
        if not hasattr(self._copies, "own"):
            self._copies.own = (root := copied(self._root, {})), self._steps_of(root)
        return cast(tuple[Original, list[Placed]], self._copies.own)

    def call(self, place: int, sample: object, key: Key) -> object:
        called = cast(Sample, sample)
        if called.state == "given" and self._is_apart:
            self._prepared(called)
        if called.state == "given" and self._version != TESTED_VERSION:
            called.data = self._root(*called.arguments, **called.data)
            return called
        step = self._copy()[1][place]
        if hasattr(step.transform, "set_random_state"):
            generator = np.random.default_rng([*key, place])
            step.transform.set_random_state(generator, random.Random(int(generator.integers(2**63))))
        called.data = data = step.transform(*called.arguments, **called.data)
        # A sample that is still as it was given has gone through a whole transform, which has filtered its labels.
        for processor in step.checks if called.state != "given" else ():
            shape = dict(zip(("height", "width"), _size_of(data), strict=True))
            data |= {name: processor.filter(data[name], shape) for name in processor.data_fields if name in data}
        return called

    def of_image(self, image: Pixels, form: Form, labels: Targets | None = None, /) -> object:
        made = as_tensor(np.ascontiguousarray(image.transpose(2, 0, 1))) if form.is_planar else image
        sample = Sample({"image": made}, "prepared")
        if "bboxes" in self._processors:
            sample.data["bboxes"] = np.zeros((0, 4), np.float32)
        if labels is not None:
            sample.data |= targets.as_data(labels, image.shape[:2])
            sample.targets = labels
        return sample

    def image_of(self, sample: object) -> object:
        return cast(Sample, sample).data["image"]

    def targets_of(self, sample: object) -> Targets:
        loaded = cast(Sample, sample)
        return targets.of_data(loaded.data, cast(Targets, loaded.targets), _size_of(loaded.data))


def _size_of(data: dict[str, Original]) -> tuple[int, ...]:
    shape = sys.modules["albumentations.core.utils"].get_shape(data)
    return shape["height"], shape["width"]


def _is_one_of(transform: object, *names: str) -> bool:
    return ALBUMENTATIONS.owns(transform) and type(transform).__name__ in names


def _runs_plainly(container: Original) -> bool:
    return container.p >= 1 and not container.replay_mode and not container.save_applied_params


def _flattened(container: Original, checks: Sequence[Original]) -> Iterator[Placed]:
    for child in container.transforms:
        if _is_one_of(child, "Compose", "Sequential") and _runs_plainly(child):
            yield from _flattened(child, checks)
        else:
            yield Placed(child, checks)
