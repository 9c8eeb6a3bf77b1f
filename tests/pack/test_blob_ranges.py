"""The writer notes ranges and checksums as it goes; a finished file must bear them out."""

import json
import os

import pytest
from hypothesis import given, strategies as st

from stoker import _native
from stoker.datasets import Dataset, Features, Value
from stoker.datasets._schema import _layout
from stoker.errors import ArgumentError

FEATURES = Features(file={"bytes": Value("binary"), "path": Value("string")}, note=Value("string"))


def start(path, features, batch_rows):
    path.write_bytes(b"")
    layout, metadata = json.dumps(_layout.layout(features)), _layout.schema_metadata(features)
    return _native.StreamWriter.recording_ranges(layout, metadata, str(path), batch_rows)


@given(st.lists(st.none() | st.binary() | st.binary().map(lambda own: own * 9001), max_size=12), st.integers(1, 5))
def test_the_recorder_agrees_with_the_file(tmp_path, contents, batch_rows):
    writer = start(path := tmp_path / "shard", FEATURES, batch_rows)
    for number, content in enumerate(contents):
        file = None if content is None and number % 2 else {"bytes": content, "path": "a" * number}
        writer.write({"file": file, "note": "b" * number})
    writer.finish()
    (ranges, checksum), whole = writer.recorder(), path.read_bytes()
    assert [whole[first : first + length] if first else None for first, length, _ in ranges] == contents
    assert ranges == Dataset.from_file(path)._views["file"].stored.native.blob_ranges(len(contents))
    assert f"{checksum:016x}" == _native.file_checksum(str(path))


def test_what_a_recorder_cannot_follow_is_refused(tmp_path):
    with pytest.raises(ArgumentError, match="must hold files"):
        start(tmp_path / "a", Features(note=Value("string")), 1)
    with pytest.raises(ArgumentError, match="cannot take rows back"):
        start(tmp_path / "a", FEATURES, 1).write_batch({"file": [None], "note": [""]}, 1)


def test_file_stats_are_the_systems(tmp_path):
    paths = [tmp_path / str(number) for number in range(300)]
    for number, path in enumerate(paths[1:]):
        path.write_bytes(bytes(number))
    expected = [[0, 0]] + [[own.st_size, own.st_mtime_ns] for own in map(os.stat, paths[1:])]
    assert _native.file_stats(list(map(str, paths)), 3).reshape(-1, 2).tolist() == expected
