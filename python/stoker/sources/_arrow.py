"""The native columns as a pyarrow table."""

import json
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import optional_pyarrow

if TYPE_CHECKING:
    import pyarrow


def to_arrow(scanned: _native.Scanned, edges: NDArray[np.float32], crowd_bits: NDArray[np.uint8]) -> "pyarrow.Table":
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
        },
        metadata={"classes": json.dumps(scanned.classes())},
    )
