"""`DetSourceBase`: a data set made of an iterator of items and a function that parses one."""

import copy
import logging
import os
import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker._support.problems import Problem, summarise
from stoker._support.progress import Progress
from stoker._support.ranks import ranks
from stoker._support.storage_faults import is_transient, retrying
from stoker.detection.easycv import _images, _native_tables, _pickles, _problems
from stoker.detection.easycv._parallel import map_in_order
from stoker.detection.easycv._samples import ClassNames, Columnar, Item, Pickled, Record, Samples
from stoker.errors import (
    ArgumentError,
    ArgumentTypeError,
    BadSamplesError,
    DataError,
    DataWarning,
    StokerError,
    StokerWarning,
)
from stoker.sources import Annotations
from stoker.sources.native_scan import PROBLEMS_SHOWN

ParseFn = Callable[..., Record | None]
HALF_THE_CORES = (os.cpu_count() or 1) // 2

logger = logging.getLogger("stoker")


def _build_sample(item: Item, parse_fn: ParseFn | None, classes: ClassNames) -> Record | None:
    if not callable(parse_fn):
        raise ArgumentTypeError(f"parse_fn must be a function of (item, classes), not {parse_fn!r}")
    return parse_fn(item, classes)


class DetSourceBase:
    """Subclasses give `get_source_iterator`, and `parse_fn(item, classes)` turns each item into a sample.

    A sample has `filename`, `gt_bboxes` (x1, y1, x2, y2 in pixels) and `gt_labels` (from 0). An empty one is skipped.

    Args:
        classes: The names of the labels.
        cache_at_init: Whether to decode and keep every image now.
        cache_on_the_fly: Whether to keep each image once it has been read.
        parse_fn: Any callable; it need not pickle.
        num_processes: How many processes run `parse_fn`. With 0 or 1 it runs in this one.
    """

    #: The file that the items come from, and the line of each, where a subclass knows them.
    _origin = ""
    _lines: Sequence[int] = ()

    def __init__(
        self,
        classes: ClassNames = [],  # noqa: B006 (EasyCV's default)
        cache_at_init: bool = False,
        cache_on_the_fly: bool = False,
        parse_fn: ParseFn | None = None,
        num_processes: int | None = HALF_THE_CORES,
        **kwargs: object,
    ) -> None:
        if cache_at_init and cache_on_the_fly:
            raise ArgumentError("only one of cache_at_init and cache_on_the_fly can be True")
        if isinstance(classes, str):
            raise ArgumentTypeError(f"classes must be a list of names, not {classes!r}")
        self.CLASSES = classes
        self.rank, self.world_size = ranks()
        self.cache_at_init, self.cache_on_the_fly = cache_at_init, cache_on_the_fly
        self.num_processes = num_processes
        self._pixels: dict[StrPath, NDArray[np.uint8]] = {}

        with _problems.collecting() as problems:
            self._samples = self._parse(self.get_source_iterator(), parse_fn)
            if cache_at_init:
                self._cache_all()
        #: What the built-in parsers left out, and the images that `cache_at_init` could not read.
        self.problems: list[Problem] = problems
        self.num_samples = len(self._samples)
        self._lines = ()
        if problems and not self.num_samples:
            raise DataError(f"no sample could be used: {problems[0]}")
        if problems:
            summary = "\n".join(summarise(problems[:PROBLEMS_SHOWN], len(problems)))
            warnings.warn(f"{type(self).__name__}: {summary}", DataWarning, stacklevel=3)

    def get_source_iterator(self) -> Iterable[Item]:
        """The items that `parse_fn` is given."""
        raise NotImplementedError(f"{type(self).__name__} must define get_source_iterator")

    def build_samples(self, iterable: Iterable[Item], process_fn: Callable[[Item], Record | None]) -> list[Record]:
        """The samples that are not empty, in the order of their items."""

        def process(item: Item) -> tuple[Record | None, list[Problem]]:
            with _problems.collecting() as problems:
                return process_fn(item), problems

        processes = checks.threads(None) if self.num_processes is None else self.num_processes
        results = map_in_order(process, list(iterable), checks.whole_number(processes, "num_processes"))
        for index, (_, problems) in enumerate(results):
            _problems.report_all(problem if problem.file else self._place(problem, index) for problem in problems)
        return [sample for sample, _ in results if sample]

    @property
    def samples_list(self) -> list[Record]:
        """The parsed samples, which may be edited. Asking for them gives up their compact form."""
        if not isinstance(self._samples, list):
            self._samples = [self._samples[index] for index in range(len(self._samples))]
        return self._samples

    @samples_list.setter
    def samples_list(self, samples: list[Record]) -> None:
        self._samples = samples

    def get_ann_info(self, idx: int) -> Record:
        """`bboxes`, `labels` and `groundtruth_is_crowd`, without reading the image."""
        sample = self._sample(idx)
        boxes, labels = (
            sample.get("gt_bboxes", np.zeros((0, 4), np.float32)),
            sample.get("gt_labels", np.zeros(0, np.int64)),
        )
        crowd = sample.get("groundtruth_is_crowd")
        return {
            "bboxes": boxes,
            "labels": labels,
            "groundtruth_is_crowd": np.zeros_like(labels) if crowd is None else crowd,
        }

    def post_process_fn(self, result_dict: Record) -> Record:
        """The last step of every read. It may change its argument freely."""
        for key, default in (("img_fields", "img"), ("bbox_fields", "gt_bboxes")):
            if result_dict.get(key) is None:
                result_dict[key] = [default]
        return result_dict

    def to_annotations(self) -> Annotations:
        """The file names and `get_ann_info` of all samples, as the table that `DetectionLoader` reads."""
        _native_tables.warn_of_overrides(self, ("post_process_fn", "__getitem__"))
        if len(self) and self._sample(0).get("img") is not None:
            message = "the loader reads pixels from the files, and does not use the img that parse_fn gave"
            warnings.warn(f"{type(self).__name__}: {message}", StokerWarning, stacklevel=3)
        return _native_tables.collect(self._rows(), [] if self.CLASSES is None else self.CLASSES)

    def __len__(self) -> int:
        return len(self._samples)

    def __getitem__(self, idx: int) -> Record:
        """A sample with its image. In place of one that fails comes the next that does not."""
        idx = checks.index(idx, len(self._samples))
        for _ in range(len(self)):
            sample = self._sample(idx)
            try:
                return self.post_process_fn(retrying(self._with_image, sample))
            except Exception as error:
                if is_transient(error):
                    raise
                logger.warning("skipping sample %s (%s): %s", idx, sample.get("filename"), error)
                failure = error
            idx = self._rand_another(idx)
        raise BadSamplesError(f"All samples failed to load! The latest: {failure}") from failure

    def __getstate__(self) -> Record:
        return _pickles.state_of(self)

    def __setstate__(self, state: Record) -> None:
        _pickles.restore(self, state)

    def _rand_another(self, idx: int) -> int:
        return (idx + 1) % len(self)

    def _parse(self, items: Iterable[Item], parse_fn: ParseFn | None) -> Samples:
        # A partial, so that a subclass's own `build_samples` can send it to a process pool.
        samples = self.build_samples(items, process_fn=partial(_build_sample, parse_fn=parse_fn, classes=self.CLASSES))
        try:
            return Pickled(samples)
        except (pickle.PicklingError, TypeError, AttributeError):
            return samples

    def _can_parse_natively(self) -> bool:
        return type(self).build_samples is DetSourceBase.build_samples

    def _place(self, problem: Problem, index: int) -> Problem:
        if index >= len(self._lines):
            return problem._replace(file=f"item {index}", line=None)
        return problem._replace(file=self._origin, line=self._lines[index] + (problem.line or 0))

    def _sample(self, idx: int) -> Record:
        """A copy, which the caller may change."""
        sample = self._samples[checks.index(idx, len(self._samples))]
        return copy.deepcopy(sample) if isinstance(self._samples, list) else sample

    def _with_image(self, sample: Record) -> Record:
        if sample.get("img") is not None:
            return sample
        filename = sample["filename"]
        rgb = self._pixels.get(filename)
        if rgb is None:
            rgb = _images.read_rgb(filename)
            if self.cache_on_the_fly:
                # A copy, since the decoder's buffer is rounded up in size.
                self._pixels[filename] = rgb.copy()
        sample.update(img=_images.to_bgr(rgb, np.float32), img_shape=rgb.shape, ori_img_shape=rgb.shape)
        return sample

    def _cache_all(self) -> None:
        def load(filename: StrPath) -> Problem | None:
            try:
                self._pixels[filename] = retrying(_images.read_rgb, filename).copy()
            except StokerError as error:
                if is_transient(error):
                    raise
                return Problem(str(filename), None, str(error).removeprefix(f"{filename}: "), "error")
            return None

        samples = map(self._sample, range(len(self._samples)))
        filenames = list({sample.get("filename"): None for sample in samples if sample.get("img") is None})
        with ThreadPoolExecutor(checks.threads(None)) as pool, Progress("Caching") as show:
            for done, problem in enumerate(pool.map(load, filenames), 1):
                _problems.report_all([problem] if problem else [])
                show(done, len(filenames))

    def _rows(self) -> Iterator[tuple[StrPath, Record, Sequence[int] | None]]:
        if (
            isinstance(self._samples, Columnar)
            and getattr(self.get_ann_info, "__func__", None) is DetSourceBase.get_ann_info
        ):
            # The loader reads each header anyway, and turns the boxes itself.
            for index in range(len(self)):
                sample, size = self._samples.as_written(index), self._samples.annotations._table.drawn_size(index)
                yield sample["filename"], {"bboxes": sample["gt_bboxes"], "labels": sample["gt_labels"]}, size
            return
        for index in range(len(self)):
            filename = self._sample(index).get("filename")
            if filename is None:
                raise DataError(f"sample {index} has no filename, and the loader reads images from their files")
            yield filename, self._boxes_for_loader(index), None

    def _boxes_for_loader(self, index: int) -> Record:
        return self.get_ann_info(index)
