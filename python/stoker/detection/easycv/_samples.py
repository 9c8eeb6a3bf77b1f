"""Samples held without a Python object each. A forked worker writes to every object that it merely reads, to count
the reference, and so ends up with its own copy of a list of dicts. Every read here gives a new dict."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from stoker.sources.annotations import Annotations, Sample

Record = dict[str, Any]


class Samples(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Record: ...


def record(filename: str, boxes: Sequence[Sequence[float]], labels: Sequence[int]) -> Record:
    return {
        "gt_bboxes": np.array(boxes, np.float32).reshape(-1, 4),
        "gt_labels": np.array(labels, np.int64),
        "filename": filename,
    }


class Pickled:
    """Any picklable samples, end to end in one buffer."""

    def __init__(self, samples: list[Record]) -> None:
        parts = [pickle.dumps(sample, pickle.HIGHEST_PROTOCOL) for sample in samples]
        self._offsets = np.cumsum([0, *map(len, parts)])
        self._bytes = b"".join(parts)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> Record:
        sample: Record = pickle.loads(self._bytes[self._offsets[index] : self._offsets[index + 1]])
        return sample


class Columnar:
    """The rows of a native table, each converted as it is read."""

    def __init__(self, annotations: Annotations, convert: Callable[[Sample], Record]) -> None:
        self.annotations, self._convert = annotations, convert

    def __len__(self) -> int:
        return len(self.annotations)

    def __getitem__(self, index: int) -> Record:
        return self._convert(self.annotations[index])

    def as_written(self, index: int) -> Record:
        """With its boxes on the pixels that they were drawn on. The image is not opened."""
        return self._convert(self.annotations._sample(index, upright=False))
