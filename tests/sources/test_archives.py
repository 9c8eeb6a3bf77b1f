"""Tar and zip archives, and the cache of their indexes."""

import gzip
import os
import shutil
import zipfile

import numpy as np
import pytest

import stoker
from loader_cases import CASES, samples
from stoker.errors import DataError, DataWarning, LimitError, NotFoundError, UnsupportedError
from stoker.sources.tables.members import Tars
from support import class_folders, encode, noise, small_voc
from table_writers import tar_of

JPEG, PNG = encode(noise(8, 8, 3), "JPEG"), encode(noise(8, 8))


def labelled(*labels):
    return {
        f"{number}.{suffix}": value
        for number, label in enumerate(labels)
        for suffix, value in [("jpg", JPEG), ("cls", label)]
    }


@pytest.mark.parametrize("format", ["tar", "zip"])
@pytest.mark.parametrize("inner", [".", "pets"])
def test_class_folders_in_an_archive_read_as_on_a_disk(tmp_path, format, inner):
    folder = class_folders(tmp_path / "pets", 7)
    (folder / "cat/cat.1.2.JPG").write_bytes(JPEG)
    for litter in ("cat/._01.jpg", "README.txt"):
        (folder / litter).write_bytes(b"x")
    archive = shutil.make_archive(tmp_path / "all", format, folder if inner == "." else tmp_path, inner)
    assert samples(CASES["classification"].loader(archive)) == samples(CASES["classification"].loader(folder))


def test_splits_inside_an_archive_and_among_shards_share_their_classes(tmp_path):
    archive = tar_of(
        tmp_path / "all.tar", dict.fromkeys(["d/train/ant/1.jpg", "d/train/bee/1.jpg", "d/val/bee/1.jpg"], JPEG)
    )
    assert stoker.scan(archive, split="val").labels.tolist() == [1]
    for name, labels in {"train-0": ["bee"], "train-1": ["ant"], "val-0": ["bee"]}.items():
        tar_of(tmp_path / f"shards/{name}.tar", labelled(*labels))
    assert stoker.scan(tmp_path / "shards", split="val").labels.tolist() == [1]
    assert stoker.scan(tmp_path / "shards/val-{0..0}.tar").labels.tolist() == [1]
    with pytest.warns(DataWarning, match="only train was read"):
        assert stoker.scan(tmp_path / "shards/*.tar").labels.tolist() == [1, 0]


def test_kaggles_folders_of_images_are_not_taken_for_classes(tmp_path):
    def scan(*folders):
        members = {f"{folder}/0.jpg": JPEG for folder in folders} | {"train.csv": "image,label\n0.jpg,cat\n"}
        return stoker.scan(tar_of(tmp_path / f"{folders[0]}.tar", members))

    with pytest.raises(DataError, match=r"'test_images', 'train_images'\] seem to be splits"):
        scan("train_images", "test_images")
    with pytest.warns(DataWarning, match="if 'train.csv' holds the labels"):
        assert scan("car", "train").classes == ["car", "train"]
    shutil.unpack_archive(tmp_path / "train_images.tar", tmp_path / "unpacked", filter="data")
    (tmp_path / "unpacked/train.csv").unlink()
    with pytest.warns(DataWarning, match="if they are splits"):
        stoker.scan(tmp_path / "unpacked")


def test_members_are_grouped_by_key_and_named_by_suffix(tmp_path):
    members = {
        "a/x.jpg": JPEG,
        "a/x.txt": "a cat\n",
        "a/x.json": {"kind": 3},
        "../y.PNG": PNG,
        "../y.txt": "b",
        "../y.json": {"kind": 1},
        "LICENSE": "x",
    }
    data = stoker.scan(tar_of(tmp_path / "in/a.tar", members), columns={"label": "json.kind"}, keep=["txt", "__key__"])
    assert data[0] == {"filename": str(tmp_path / "in/a.tar/a/x.jpg"), "label": 3, "txt": "a cat", "__key__": "a/x"}
    np.testing.assert_array_equal(data.read_image(1), stoker.read_image(PNG))
    assert os.listdir(tmp_path) == ["in"]
    pairs = stoker.scan(
        tar_of(tmp_path / "b.tar", {"0.jpg": JPEG, "0.png": PNG}), columns={"image": "jpg", "mask": "png"}
    )
    np.testing.assert_array_equal(pairs.read_map(0), noise(8, 8))


def test_a_member_without_its_label_or_its_image_is_named(tmp_path):
    members = labelled(0, 1, 2, 3, 4)
    del members["1.cls"], members["3.jpg"]
    with pytest.warns(DataWarning, match=r"a.tar: the sample of 1.jpg: it has no 'cls'\n.*3.cls: it has no 'image'"):
        assert stoker.scan(tar_of(tmp_path / "a.tar", members)).labels.tolist() == [0, 2, 4]


@pytest.mark.parametrize("length", [0, 100, 512, 700, 2048 + 512])
def test_a_cut_shard_is_refused(tmp_path, length):
    path = tar_of(tmp_path / "a.tar", labelled(0, 1, 2))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(DataError, match=r"a\.tar: .*cut"):
        stoker.scan(path)


def test_what_cannot_be_read_in_place_says_what_to_do(tmp_path):
    (tmp_path / "a.tar.gz").write_bytes(gzip.compress(tar_of(tmp_path / "a-0.tar", labelled(0)).read_bytes()))
    with pytest.raises(UnsupportedError, match="gzip -d"):
        stoker.scan(tmp_path / "a.tar.gz")
    with pytest.raises(NotFoundError, match=r"a-1\.tar"):
        stoker.scan(tmp_path / "a-{0..1}.tar")
    with pytest.raises(NotFoundError, match="no file matches"):
        stoker.scan(tmp_path / "b-*.tar")
    with pytest.raises(DataError, match=r"\.xml' may hold labels"):
        stoker.scan(shutil.make_archive(tmp_path / "voc", "zip", small_voc(tmp_path / "voc", 2)))


def test_a_zip_that_unpacks_to_an_absurd_size_or_is_damaged(tmp_path):
    with zipfile.ZipFile(tmp_path / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("cat/0.jpg", bytes(80 << 20))
    with pytest.raises(LimitError, match=r"cat/0\.jpg unpacks from"):
        stoker.scan(tmp_path / "bomb.zip")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("cat/0.jpg", JPEG)
        archive.writestr("dog/0.png", PNG)
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(JPEG, JPEG[:-9] + bytes(9)))
    with pytest.warns(DataWarning, match=r"cat/0\.jpg.*CRC"):
        assert next(iter(stoker.ClassificationLoader(tmp_path / "a.zip", batch_size=2)))["valid"].tolist() == [
            False,
            True,
        ]


def test_the_index_is_built_once_and_again_after_a_change(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_CACHE", str(tmp_path / "cache"))
    listed, list_members = [], Tars._list
    monkeypatch.setattr(Tars, "_list", lambda self, file: listed.append(file) or list_members(self, file))
    path = tar_of(tmp_path / "data/a.tar", labelled(0, 1))
    assert [stoker.scan(path).labels.tolist() for _ in range(2)] == [[0, 1]] * 2
    assert (len(listed), os.listdir(path.parent)) == (1, ["a.tar"])
    [index] = (tmp_path / "cache/indexes").iterdir()
    index.write_bytes(index.read_bytes()[:50])
    assert stoker.scan(path).labels.tolist() == [0, 1]
    assert stoker.scan(tar_of(path, labelled(1, 0))).labels.tolist() == [1, 0]
    monkeypatch.setenv("STOKER_CACHE", str(path))
    assert len(stoker.scan(path)) == 2


def test_a_loader_uses_the_index_of_a_scan(tmp_path, monkeypatch):
    path = tar_of(tmp_path / "a.tar", {"0.png": PNG, "0.cls": "0"})
    stoker.scan(path)
    monkeypatch.setattr(Tars, "members", None)
    assert len(stoker.ClassificationLoader(path, batch_size=1)) == 1
