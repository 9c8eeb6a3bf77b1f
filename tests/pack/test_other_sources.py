"""Tables, archives and selections are packed as files are."""

import os
import pickle

import datasets
import numpy as np
import pytest

import stoker
from clips import babble, write_clips
from loader_cases import CASES, samples
from stoker.errors import DataWarning, FileError
from support import class_folders, encode, noise
from table_writers import WRITERS, columns_of, tar_of, with_bytes

COUNT = 7


@pytest.mark.parametrize("kind", ["classification", "detection", "segmentation", "speech"])
@pytest.mark.parametrize("name", ["JSON lines", "Parquet", "a saved data set", "tar shards", "a zip", "memory"])
def test_a_pack_gives_the_batches_of_its_source(kind, name, tmp_path):
    case = CASES[kind]
    files = stoker.scan(case.write(tmp_path / "loose", COUNT))
    columns = columns_of(files) | {"id": [f"id-{number}" for number in range(COUNT)]}
    data = stoker.scan(WRITERS[name](columns, tmp_path / "data") if name in WRITERS else with_bytes(columns), keep="id")
    for _ in range(2):
        assert stoker.pack.write(data, tmp_path / "pack", shard_bytes=3000).problems == []
    batches = list(case.loader(tmp_path / "pack"))
    assert all(batch.pop("id").tolist() == [f"id-{index}" for index in batch["indices"]] for batch in batches)
    assert samples(batches) == samples(case.loader(files))
    assert stoker.pack.verify(tmp_path / "pack") == []
    stored = b"".join(file.read_bytes() for file in (tmp_path / "pack").iterdir())
    assert tmp_path.name.encode() not in stored
    assert os.path.basename(os.getcwd()) not in "".join(stoker.scan(tmp_path / "pack")._scanned.texts("names"))


@pytest.mark.parametrize("labels", [[["a", "b"], [], ["b"]], [0.5, 1.5, -2.0], [[0.5, 1], [2, 3], [4, 5]], None])
def test_tags_and_values(labels, tmp_path):
    table = {"image": [encode(noise(9, 9, 3))] * 3} | ({"label": labels} if labels else {})
    data = stoker.scan(table, columns=None if labels else {"label": None})
    stoker.pack.write(data, tmp_path / "pack")
    packed = stoker.scan(tmp_path / "pack")
    assert (packed.label_type, packed.classes) == (data.label_type, data.classes)
    np.testing.assert_array_equal(packed.labels, data.labels)
    stored = list(datasets.load_from_disk(str(tmp_path / "pack"))["label"])
    assert stored == ([[0, 1], [], [1]] if data.label_type == "tags" else labels or [-1] * 3)


def test_a_selection_of_files_archives_and_packs(tmp_path):
    files = stoker.scan(class_folders(tmp_path / "loose", COUNT))
    stoker.pack.write(files, tmp_path / "first")
    archived = stoker.scan(WRITERS["tar shards"](columns_of(files), tmp_path / "tars"))
    chosen = files.select([3]) + archived.select([5, 0]) + stoker.scan(tmp_path / "first").select([6, 1])
    stoker.pack.write(chosen, tmp_path / "second")
    packed = pickle.loads(pickle.dumps(stoker.scan(tmp_path / "second")))
    for place, index in enumerate([3, 5, 0, 6, 1]):
        np.testing.assert_array_equal(packed.read_image(place), files.read_image(index))
        assert packed.labels[place] == files.labels[index]


def test_segments_are_cut_once(tmp_path):
    [entry] = stoker.scan(write_clips(tmp_path / "clips", [babble(16000)]))
    table = {"audio": [entry.path] * 2, "offset": [0.25, 0.5], "duration": [0.125, 0.25], "text": ["a", "b"]}
    expected = [stoker.scan(table).load(index)[0] for index in (1, 0)]
    stoker.pack.write(with_bytes(table), tmp_path / "first")
    stoker.pack.write(stoker.scan(tmp_path / "first").select([1, 0]), tmp_path / "second")
    packed = stoker.scan(tmp_path / "second")
    np.testing.assert_equal([packed.load(index)[0] for index in (0, 1)], expected)
    assert packed.transcripts == ["b", "a"]


def test_a_member_that_is_no_image_stays_out(tmp_path):
    members = {"0.png": encode(noise(9, 9, 3)), "0.cls": "0", "1.png": "a private note", "1.cls": "1"}
    with pytest.warns(DataWarning, match=r"a\.tar/1\.png"):
        stoker.pack.write(tar_of(tmp_path / "a.tar", members), tmp_path / "pack")
    assert not any(b"private" in file.read_bytes() for file in (tmp_path / "pack").iterdir())


@pytest.mark.parametrize("change", [{"image": [encode(noise(9, 9, 3, seed=1), "BMP")]}, {"id": [2]}])
def test_other_bytes_of_the_same_length_and_other_kept_cells_are_other_data(change, tmp_path):
    table = {"image": [encode(noise(9, 9, 3), "BMP")], "label": [0], "id": [1]}
    stoker.pack.write(stoker.scan(table, keep="id"), tmp_path / "pack")
    with pytest.raises(FileError, match="other data"):
        stoker.pack.write(stoker.scan(table | change, keep="id"), tmp_path / "pack")
