"""Boxes, keypoints and their labels, between a caller's formats and the program's.

Only what is plainly valid is read here. For all else these functions raise `InPython`, and the library's own processors
convert it, or refuse it in their own words.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker.frontends.albumentations.arguments import Original
from stoker.frontends.lowerings import need

#: The keywords of a call.
Data = dict[str, Original]
Numbers = NDArray[np.float64]
Size = tuple[int, ...]

#: From each format of boxes to x1, y1, x2 and y2, and back.
_TO_EDGES = {
    "coco": np.array([[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]], np.float32),
    "yolo": np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]], np.float32),
}
_FROM_EDGES = {name: np.linalg.inv(matrix.astype(np.float64)) for name, matrix in _TO_EDGES.items()}
_IS_IN_PIXELS = {"pascal_voc": True, "coco": True, "yolo": False, "albumentations": False}
_POINT_COLUMNS = {"xy": slice(0, 2), "xyz": slice(0, 2), "yx": slice(1, None, -1)}


class Rows(NamedTuple):
    """The boxes or the keypoints under one keyword."""

    #: In pixels.
    coordinates: Numbers
    #: Writes them to a result of some size, once they have moved. One that was dropped is NaN.
    write: Callable[[Numbers, Size, Data], None]


def sides(size: Size) -> Numbers:
    return np.array((size[1], size[0], size[1], size[0]), np.float64)


def _table(given: object, columns: int) -> NDArray[np.generic]:
    if type(given) is list or type(given) is tuple:
        given = np.array(given, np.float32)
    need(type(given) is np.ndarray and given.dtype.kind in "iuf", "labels are no list or array of numbers")
    table = np.asarray(given)
    need(not table.size or (table.ndim == 2 and table.shape[1] >= columns), "labels have too few numbers")
    return table if table.size else np.zeros((0, columns), np.float32)


def _label_fields(data: Data, params: Original, count: int) -> dict[str, Original]:
    """Each as the library gives it back: numbers in a list become floats, unless they are NumPy's integers."""
    fields: dict[str, Original] = {}
    for name in params.label_fields or ():
        labels = data.get(name)
        if type(labels) is np.ndarray:
            need(labels.ndim == 1 and labels.dtype.kind in "iufU", "labels are no numbers or words")
            fields[name] = labels
        else:
            need(type(labels) is list or type(labels) is tuple, "labels are no list or array")
            kinds = set(map(type, data[name]))
            convert = float if kinds <= {int, float} else str if kinds == {str} else int
            need(convert is not int or all(issubclass(kind, np.integer) for kind in kinds), "labels are of odd types")
            fields[name] = list(map(convert, data[name]))
        need(len(fields[name]) == count, "there is not one label for each")
    return fields


def _write(
    result: Data, name: str, table: NDArray[np.generic], kept: NDArray[np.bool_], fields: Data, empty: int
) -> None:
    """`empty` is the number of columns that an empty table has."""
    table = table if (is_whole := kept.all()) else table[kept]
    table = table if len(table) else np.zeros((0, empty), np.float32)
    result[name] = table if type(result[name]) is np.ndarray else table.tolist()
    for field, labels in fields.items():
        if not len(table):
            result[field] = []
        elif type(labels) is list:
            result[field] = labels if is_whole else [label for label, keep in zip(labels, kept, strict=True) if keep]
        else:
            result[field] = labels[kept]


def given_boxes(data: Data, name: str, params: Original, size: Size) -> Rows:
    table, layout = _table(data[name], 4), params.format
    need(layout in _IS_IN_PIXELS, "the boxes have an unknown format")
    fields = _label_fields(data, params, len(table))
    # The library converts in single precision, which decides whether a box at the edge is valid.
    edges = table[:, :4].astype(np.float32)
    edges = edges @ _TO_EDGES[layout] if layout in _TO_EDGES else edges
    shares = edges / sides(size) if _IS_IN_PIXELS[layout] else edges
    shares = np.minimum(np.maximum(shares, 0), 1) if params.clip else shares
    if len(table):
        is_valid = shares.min() >= 0 and shares.max() <= 1.000001 and (shares[:, 2:] - shares[:, :2]).min() > 1e-6
        need(is_valid, "a box is empty, or not within the image")

    def write(moved: Numbers, size: Size, result: Data) -> None:
        boxes = moved if _IS_IN_PIXELS[layout] else moved / sides(size)
        boxes = boxes @ _FROM_EDGES[layout] if layout in _FROM_EDGES else boxes
        boxes = np.hstack([boxes, table[:, 4:]]) if table.shape[1] > 4 else boxes
        _write(result, name, boxes, moved[:, 0] == moved[:, 0], fields, 4)

    return Rows(shares * sides(size), write)


def _kept_points(moved: Numbers, params: Original) -> NDArray[np.bool_]:
    return np.asarray(~np.isnan(moved[:, 0]) if params.remove_invisible else np.ones(len(moved), bool))


def given_points(data: Data, name: str, params: Original, size: Size) -> Rows:
    need(params.format in _POINT_COLUMNS, "keypoints have angles or scales")
    table, columns = _table(data[name], len(params.format)).astype(np.float32), _POINT_COLUMNS[params.format]
    fields, points = _label_fields(data, params, len(table)), table[:, columns].astype(np.float64)
    if params.remove_invisible and len(table):
        need(points.min() >= 0 and (points < size[::-1]).all(), "a keypoint is not within the image")

    def write(moved: Numbers, size: Size, result: Data) -> None:
        table[:, columns] = moved
        _write(result, name, table, _kept_points(moved, params), fields, len(params.format))

    return Rows(points, write)


def prepared_boxes(data: Data, name: str, params: Original, size: Size) -> Rows:
    """They are as steps hand them on: shares of the sides, and then any other columns."""
    table = _table(data[name], 4)

    def write(moved: Numbers, size: Size, result: Data) -> None:
        result[name] = np.hstack([moved / sides(size), table[:, 4:]])[~np.isnan(moved[:, 0])] if len(table) else table

    return Rows(table[:, :4].astype(np.float64) * sides(size), write)


def prepared_points(data: Data, name: str, params: Original, size: Size) -> Rows:
    """They are as steps hand them on: x, y, z, the angle, the scale, and then any other columns."""
    table = _table(data[name], 5)

    def write(moved: Numbers, size: Size, result: Data) -> None:
        result[name] = np.hstack([moved.astype(np.float32), table[:, 2:]])[_kept_points(moved, params)]

    return Rows(table[:, :2].astype(np.float64), write)
