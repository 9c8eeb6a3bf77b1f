"""Running a program on plain arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stoker._support import checks
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.program.lowering import Lowerable, lowered
from stoker.program.tree import Columns, Program


class Sample(NamedTuple):
    """An image with its labels. Maps may have another size, keypoints are n x 2, and boxes are n x 4, as xyxy."""

    image: NDArray[Any]
    heatmap: NDArray[np.float32] | None = None
    segmentation_map: NDArray[Any] | None = None
    keypoints: NDArray[np.float32] | None = None
    boxes: NDArray[np.float32] | None = None


#: Samples under their numbers in the whole batch.
_Numbered = dict[int, Sample]
_WIDTHS = {"keypoints": 2, "boxes": 4}


def run(transform: Lowerable, samples: Sequence[Sample], seed: int, position: int = 0) -> list[Sample]:
    """Sample n draws from `seed` at `position + n`. No label is clipped, and labels that leave the image are kept."""
    program, keys = lowered(transform, "transform"), [(0, checks.seed(seed), checks.whole_number(position, "position"))]
    if isinstance(samples, Sample) or not isinstance(samples, Sequence):
        raise ArgumentTypeError(f"samples must be a list, such as [Sample(image)], not one {type(samples).__name__}")
    for number, sample in enumerate(samples):
        if not isinstance(sample, Sample):
            raise ArgumentTypeError(
                f"sample {number} must be a Sample(image, ...), not of type {type(sample).__name__}"
            )
    host = _SampleHost(program, len(samples))
    return list(program.native.run_with_host(keys, host, dict(enumerate(samples))).values())


def _on_image(name: str, labels: ArrayLike, image: NDArray[Any]) -> tuple[NDArray[Any], tuple[int, ...]]:
    array = np.asarray(labels, None if name == "segmentation_map" else np.float32)
    if name in _WIDTHS:
        if array.size and array.shape[1:] != (_WIDTHS[name],):
            raise ArgumentError(f"{name} must have the shape (n, {_WIDTHS[name]}), not {array.shape}")
        array = np.ascontiguousarray(array.reshape(-1, _WIDTHS[name]))
    return array, np.atleast_3d(image).shape[:3]


class _SampleHost:
    """Calls a step's function on one sample at a time, with a generator keyed as that sample's native draws are."""

    watches_every_node = False

    def __init__(self, root: Program, total: int) -> None:
        self._root, self._total = root, total
        self._path: list[Program] = []

    def enter(self, child: int | None, rows: _Numbered) -> _Numbered:
        self._path.append(self._root if child is None else self._path[-1].children[child])
        return rows

    def leave(self, rows: _Numbered, ran_natively: bool) -> _Numbered:
        self._path.pop()
        return rows

    def step(self, seed: int, position: int, rows: _Numbered) -> _Numbered:
        node, results = self._path[-1], dict(rows)
        if node.function is None:
            raise self._refusal()
        for number, sample in rows.items() if node.description["activated"] else ():
            copy = Sample._make(None if array is None else np.array(array) for array in sample)
            results[number] = result = node.function(copy, np.random.default_rng([seed, position + number]))
            if not isinstance(result, Sample):
                raise ArgumentTypeError(f"{node.name}: its function must return a Sample, not {type(result).__name__}")
        return results

    def masks(self, seed: int, position: int, rows: _Numbered) -> list[NDArray[np.float32]]:
        raise self._refusal()

    def _refusal(self) -> ArgumentTypeError:
        return ArgumentTypeError(f"{self._path[-1].name}: works on its library's objects, and cannot run on arrays")

    def selection(self, rows: _Numbered) -> tuple[Sequence[int], int]:
        return list(rows), self._total

    def select(self, rows: _Numbered, indices: list[int]) -> _Numbered:
        entries = list(rows.items())
        return dict(entries[index] for index in indices)

    def merge(self, rows: _Numbered, indices: list[int], part: _Numbered) -> _Numbered:
        return rows | part

    def columns(self, rows: _Numbered) -> Columns:
        columns: list[object] = [[sample.image for sample in rows.values()]]
        for name in Sample._fields[1:]:
            given = [
                (labels, sample.image) for sample in rows.values() if (labels := getattr(sample, name)) is not None
            ]
            if 0 < len(given) < len(rows):
                raise ArgumentError(f"{len(given)} of {len(rows)} samples have their {name}; give it to all or none")
            columns.append([_on_image(name, *pair) for pair in given] or None)
        return tuple(columns)

    def with_columns(self, rows: _Numbered, columns: Columns) -> _Numbered:
        samples = [Sample._make(column and column[index] for column in columns) for index in range(len(rows))]
        # An operation that erases all labels leaves them without a width.
        samples = [one if one.boxes is None else one._replace(boxes=one.boxes.reshape(-1, 4)) for one in samples]
        return dict(zip(rows, samples, strict=True))
