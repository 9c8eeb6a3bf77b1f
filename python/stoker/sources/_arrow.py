"""The native columns as a pyarrow table."""

import json
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import optional_pyarrow
from stoker.sources._targets import Ragged, TargetColumns

if TYPE_CHECKING:
    import pyarrow


def to_arrow(
    scanned: _native.Scanned, edges: NDArray[np.float32], crowd_bits: NDArray[np.uint8], targets: TargetColumns
) -> "pyarrow.Table":
    """Arrow keeps a flag in a bit, so the crowd column comes packed apart."""
    pa = optional_pyarrow.pyarrow()
    path_bytes, path_offsets, box_offsets, labels = map(scanned.column, ["names.bytes", "names", "instances", "labels"])
    images, boxes = len(box_offsets) - 1, len(labels)

    def array(
        kind: "pyarrow.DataType", length: int, *buffers: NDArray[np.generic], child: object = None
    ) -> "pyarrow.Array":
        children = None if child is None else [child]
        return pa.Array.from_buffers(kind, length, [None, *map(pa.py_buffer, buffers)], 0, children=children)

    def per_image(values: "pyarrow.Array") -> "pyarrow.Array":
        return array(pa.large_list(values.type), images, box_offsets, child=values)

    names = array(pa.large_string(), images, path_offsets, path_bytes)
    try:
        names.validate(full=True)
    except pa.ArrowInvalid:
        names = array(pa.large_binary(), images, path_offsets, path_bytes)
    corners = array(pa.list_(pa.float32(), 4), boxes, child=array(pa.float32(), 4 * boxes, edges))
    return pa.table(
        {
            "filename": names,
            "gt_bboxes": per_image(corners),
            "gt_labels": per_image(array(pa.int64(), boxes, labels)),
            "groundtruth_is_crowd": per_image(array(pa.bool_(), boxes, crowd_bits)),
            **{name: per_image(values) for name, values in _per_instance(targets).items()},
        },
        metadata={"classes": json.dumps(scanned.classes())},
    )


def _per_instance(targets: TargetColumns) -> dict[str, "pyarrow.Array"]:
    pa = optional_pyarrow.pyarrow()

    def array(column: Ragged | NDArray[Any]) -> "pyarrow.Array":
        if isinstance(column, Ragged):
            return pa.LargeListArray.from_arrays(column.offsets, array(column.items))
        values = pa.array(column.reshape(-1))
        for axis in reversed(range(1, column.ndim)):
            kind, length = pa.list_(values.type, column.shape[axis]), math.prod(column.shape[:axis])
            values = pa.Array.from_buffers(kind, length, [None], 0, children=[values])
        return values

    arrays = {}
    if targets.rings is not None and targets.runs is not None and targets.run_sizes is not None:
        fields, is_absent = [array(targets.run_sizes), array(targets.runs)], np.diff(targets.runs.offsets) == 0
        arrays["gt_polygons"] = array(targets.rings)
        arrays["gt_run_lengths"] = pa.StructArray.from_arrays(fields, ["size", "counts"], mask=pa.array(is_absent))
    dense = {"gt_keypoints": targets.keypoints, "gt_corners": targets.corners, "gt_areas": targets.areas}
    return arrays | {name: array(column) for name, column in dense.items() if column is not None}
