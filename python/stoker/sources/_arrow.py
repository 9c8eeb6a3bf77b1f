"""The native columns as a pyarrow table."""

import json
from typing import Any

from numpy.typing import NDArray

from stoker._support.optional_pyarrow import pyarrow


def to_arrow(columns: list[NDArray[Any]], crowd_bits: NDArray[Any], classes: list[str]) -> Any:
    """Arrow keeps a flag in a bit, so the crowd column alone comes packed apart."""
    pa = pyarrow()
    path_bytes, path_offsets, box_offsets, edges, labels, _ = columns
    images, boxes = len(box_offsets) - 1, len(labels)

    def array(kind: Any, length: int, *buffers: NDArray[Any], child: Any = None) -> Any:
        children = None if child is None else [child]
        return pa.Array.from_buffers(kind, length, [None, *map(pa.py_buffer, buffers)], 0, children=children)

    def per_image(values: Any) -> Any:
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
        metadata={"classes": json.dumps(classes)},
    )
