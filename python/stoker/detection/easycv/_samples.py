"""Samples held without a Python object each. A forked worker writes to every object that it merely reads, to count
the reference, and so ends up with its own copy of a list of dicts. Every read here gives a new dict."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from stoker.sources.annotations import Annotations, Sample

#: A sample, or a record of an annotation file. Users' parsers and pipelines put what they like in it.
Record = dict[str, Any]
#: What a source's iterator gives and its `parse_fn` takes, which those two agree on between them.
Item = Any
#: EasyCV takes class names in any collection, and some of its sources take the name of an attribute in their place.
ClassNames = Any


class Samples(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Record: ...


def record(filename: str, boxes: Sequence[Sequence[float]], labels: Sequence[int]) -> Record:
    return {
        "gt_bboxes": np.array(boxes, np.float32).reshape(-1, 4),
        "gt_labels": np.array(labels, np.int64),
        "filename": filename,
    }


def voc_record(labels: NDArray[np.int64], row: Sample) -> Record:
    """`labels` has the source's label for each of the table's, or -1 for a class that is left out."""
    renumbered = labels[row["gt_labels"]]
    kept = (renumbered >= 0) & ~row["groundtruth_is_crowd"]
    return {"gt_bboxes": row["gt_bboxes"][kept], "gt_labels": renumbered[kept], "filename": row["filename"]}


def yolo_record(row: Sample) -> Record:
    low, high = np.hsplit(row["gt_bboxes"], 2)
    return {
        "filename": row["filename"],
        "gt_bboxes": np.hstack([(low + high) / 2, high - low]),
        "gt_labels": row["gt_labels"],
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
        """The sample with its boxes on the pixels that they were drawn on. The image is not opened."""
        return self._convert(self.annotations._sample(index, upright=False))


def to_fields(samples: Samples) -> Record:
    """The samples as plain data, so that a pickle names none of these classes."""
    if isinstance(samples, Columnar):
        labels = samples._convert.args[0] if isinstance(samples._convert, partial) else None
        return {"annotations": samples.annotations, "voc_labels": labels}
    if isinstance(samples, Pickled):
        return {"pickles": samples._bytes, "offsets": samples._offsets}
    return {"list": samples}


def from_fields(fields: Record) -> Samples:
    if "annotations" in fields:
        labels = fields["voc_labels"]
        return Columnar(fields["annotations"], yolo_record if labels is None else partial(voc_record, labels))
    if "pickles" in fields:
        pickled = Pickled([])
        pickled._bytes, pickled._offsets = fields["pickles"], fields["offsets"]
        return pickled
    samples: list[Record] = fields["list"]
    return samples
