"""Saved folders, and files that are damaged or come from elsewhere."""

import json
import os
import shutil

import numpy as np
import pyarrow as pa
import pytest

from schemas import write
from stoker import StokerError
from stoker.datasets import Array2D, ClassLabel, Dataset, Features, List, Value, load_from_disk
from stoker.errors import DataError, FileError, NotFoundError, StateError
from support import STORED

FEATURES = Features(
    grid=Array2D((None, 2), "float32"),
    label=ClassLabel(names=["cat", "dog"]),
    words=List({"text": Value("string"), "ok": List(Value("bool"), 1)}),
)
ROWS = [
    {"grid": [[0.5, 1.0]], "label": 1, "words": [{"text": "é", "ok": [True]}, None]},
    {"grid": None, "label": None, "words": []},
    {"grid": [[1.0, 2.0], [3.0, 4.0]], "label": 0, "words": [{"text": None, "ok": [False]}]},
]
SAMPLE = Dataset.from_list(ROWS, FEATURES)


def files(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def content(tmp_path):
    write(tmp_path / "a.arrow", FEATURES, ROWS, writer_batch_size=2)
    return (tmp_path / "a.arrow").read_bytes()


def test_the_stored_sample_opens():
    loaded = load_from_disk(STORED / "dataset-v1")["train"]
    assert (list(loaded), loaded.features) == (ROWS, FEATURES)


def test_every_truncation_is_refused(content, tmp_path):
    for size in range(len(content)):
        with pytest.raises(DataError, match="truncated"):
            Dataset.from_buffer(content[:size])
    for damaged, cause in (
        (content[:-8], "truncated"),
        (b"", "truncated"),
        (content * 2, "follow"),
        (b"text", "not an"),
    ):
        (tmp_path / "b.arrow").write_bytes(damaged)
        with pytest.raises(DataError, match=rf"b\.arrow: .*{cause}"):
            Dataset.from_file(tmp_path / "b.arrow")


def test_damage_gives_an_error_of_ours_or_values(content):
    refused = 0
    for place, change in np.ndindex(len(content), 2):
        damaged = bytearray(content)
        damaged[place] ^= (1, 0x80)[change]
        try:
            dataset = Dataset.from_buffer(damaged)
            dataset[:], dataset.with_format("numpy")[:], dataset.data, dataset.flatten_indices()
        except StokerError as error:
            refused += 1
            assert "internal" not in str(error), place  # noqa: PT017
    assert refused > 500


@pytest.mark.parametrize("make", [pa.ipc.new_stream, pa.ipc.new_file])
def test_compressed_and_feather_files(tmp_path, make):
    table = pa.table({"c": pa.array(["a", "b", "a"]).dictionary_encode()})
    with make(tmp_path / "a", table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write(table)
    assert Dataset.from_file(tmp_path / "a")["c"] == ["a", "b", "a"]
    os.truncate(tmp_path / "a", os.path.getsize(tmp_path / "a") - 8)
    with pytest.raises(DataError, match="truncated"):
        Dataset.from_file(tmp_path / "a")


def test_shards_are_cut_by_size(tmp_path):
    Dataset.from_dict({"c": np.zeros((100, 1000), np.uint8)}).save_to_disk(tmp_path, "30KB")
    assert [path.stat().st_size < 30_000 for path in tmp_path.glob("*.arrow")] == [True] * 4
    with pytest.raises(FileError, match="not a folder"):
        SAMPLE.save_to_disk(tmp_path / "state.json")


def edit_state(folder, **changes):
    (folder / "state.json").write_text(json.dumps(json.loads((folder / "state.json").read_text()) | changes))


FIRST, SECOND = "data-00000-of-00002.arrow", "data-00001-of-00002.arrow"


@pytest.mark.parametrize(
    ("damage", "kind", "message"),
    [
        (lambda folder: (folder / SECOND).unlink(), NotFoundError, SECOND),
        (lambda folder: os.truncate(folder / SECOND, 900), DataError, f"{SECOND}: it is truncated"),
        (lambda folder: shutil.copy(folder / FIRST, folder / SECOND), DataError, "has 2 rows, and was saved with 1"),
        (lambda folder: write(folder / SECOND, None, [{"c": 1}]), DataError, f"{SECOND}: it does not have the columns"),
        (lambda folder: edit_state(folder, _data_files=[{"filename": FIRST}]), DataError, "one of 2"),
        (lambda folder: edit_state(folder, _data_files=[{"filename": "../a"}]), DataError, "in the folder"),
        (lambda folder: edit_state(folder, _stoker_version=2), StateError, "upgrade"),
        (lambda folder: (folder / "state.json").write_text("{\n,"), DataError, "state.json:2"),
        (lambda folder: (folder / "dataset_info.json").unlink(), NotFoundError, "dataset_info.json"),
        (lambda folder: (folder / "dataset_info.json").write_text('{"features": 1}'), DataError, "dataset_info.json"),
    ],
)
def test_a_damaged_folder_is_named(tmp_path, damage, kind, message):
    SAMPLE.save_to_disk(tmp_path, num_shards=2)
    damage(tmp_path)
    with pytest.raises(kind, match=message):
        load_from_disk(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_names_from_a_file(tmp_path, encoding):
    (tmp_path / "names").write_text("cat \r\n\r\nhibou é\r\n", encoding, newline="")
    assert ClassLabel(names_file=tmp_path / "names").names == ["cat", "hibou é"]
