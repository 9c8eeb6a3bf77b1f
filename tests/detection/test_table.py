"""The table as Arrow, and the progress bar."""

import gc
import io
import json
import os
import sys

import numpy as np
import pyarrow as pa
import pytest

import stoker._support.progress


def test_to_arrow_has_the_rows_and_shares_their_memory(dataset):
    dataset.images("a.jpg", "b.jpg", "é.jpg")
    hard = dataset.voc(("dog", 1, 2, 3, 4), ("cat", 5, 6, 7, 8)).replace(
        "<name>cat", "<difficult>1</difficult><name>cat"
    )
    dataset.write({"a.xml": hard, "b.xml": "<annotation/>", "é.xml": dataset.voc()})
    annotations = dataset.scan()
    rows = [{key: np.asarray(value).tolist() for key, value in row.items()} for row in annotations]
    allocated = pa.total_allocated_bytes()
    first, second = annotations.to_arrow(), annotations.to_arrow()
    assert pa.total_allocated_bytes() == allocated
    for ours, again in zip(first.columns, second.columns, strict=True):
        addresses = [[buffer.address for buffer in column.chunk(0).buffers() if buffer] for column in (ours, again)]
        assert addresses[0] == addresses[1]
    assert not first["gt_labels"].chunk(0).buffers()[-1].is_mutable
    del annotations, second
    gc.collect()
    first.validate(full=True)
    assert first.to_pylist() == rows
    assert json.loads(first.schema.metadata[b"classes"]) == ["cat", "dog"]


def test_to_arrow_without_boxes_and_with_a_name_that_is_not_text(dataset):
    stem = os.fsdecode(b"\xff")
    dataset.images(f"{stem}.jpg")
    dataset.write({f"{stem}.xml": "<annotation/>"})
    (row,) = dataset.scan().to_arrow().to_pylist()
    assert (row["filename"][-5:], row["gt_bboxes"]) == (b"\xff.jpg", [])


@pytest.mark.parametrize("on_terminal", [True, False])
def test_a_long_scan_shows_a_bar_only_on_a_terminal(dataset, monkeypatch, on_terminal):
    dataset.images("images/a.jpg")
    dataset.write({"labels/a.txt": "0 0.5 0.5 0.2 0.2\n" * 2_000_000})
    stream = io.StringIO()
    stream.isatty = lambda: on_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(stoker._support.progress, "_DELAY_SECONDS", 0)
    dataset.scan()
    assert ("Scanning" in stream.getvalue()) == on_terminal
