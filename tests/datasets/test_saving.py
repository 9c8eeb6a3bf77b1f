"""Saving over a folder: what stays, and what a reader, a second writer, a kill or a power cut finds."""

import errno
import itertools
import os
import pathlib
import pickle
import signal
import threading

import pytest

import stoker
from schemas import peer
from stoker.datasets import ArrowWriter, Dataset, DatasetDict, Features, List, load_from_disk
from stoker.datasets._saving import _commit
from stoker.errors import FileError, NotFoundError, StateError
from support import encode, noise, small_voc


def version(number, rows=6):
    return Dataset.from_dict({"version": [number] * rows})


def splits(number):
    return DatasetDict(train=version(number), test=version(number))


def versions(loaded):
    parts = loaded.values() if isinstance(loaded, dict) else [loaded]
    return {number for part in parts for number in part["version"]}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_older_copy_goes_and_all_else_stays(tmp_path):
    version(1).save_to_disk(tmp_path, num_shards=3)
    others = ["README.md", "data-00000-of-00009.arrow"]
    for name in others:
        (tmp_path / name).touch()
    opened = load_from_disk(tmp_path)
    opened.take(2).save_to_disk(tmp_path)
    assert set(os.listdir(tmp_path)) == {*others, "data-00000-of-00001.arrow", "dataset_info.json", "state.json"}
    assert (opened["version"], load_from_disk(tmp_path)["version"]) == ([1] * 6, [1] * 2)


def test_splits_that_are_not_saved_stay(tmp_path):
    splits(1).save_to_disk(tmp_path)
    DatasetDict(train=version(2)).save_to_disk(tmp_path)
    assert (list(load_from_disk(tmp_path)), versions(load_from_disk(tmp_path))) == (["train"], {2})
    version(3).save_to_disk(tmp_path)
    assert versions(load_from_disk(tmp_path)) == {3}
    assert [versions(load_from_disk(tmp_path / split)) for split in ("train", "test")] == [{2}, {1}]
    splits(4).save_to_disk(tmp_path)
    assert (versions(load_from_disk(tmp_path)), versions(Dataset.load_from_disk(tmp_path))) == ({4}, {3})
    version(5).save_to_disk(tmp_path / "test")
    assert versions(load_from_disk(tmp_path)) == versions(peer().DatasetDict.load_from_disk(tmp_path)) == {4, 5}


def test_a_pack_is_never_saved_over(tmp_path):
    stoker.pack.write(stoker.detection.scan(small_voc(tmp_path / "voc", 2)), pack := tmp_path / "set" / "train")
    before = contents(tmp_path)
    for data, folder in ((load_from_disk(pack), pack), (splits(1), pack), (splits(1), pack.parent)):
        with pytest.raises(FileError, match="holds a pack"):
            data.save_to_disk(folder)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["state.json", "data-00000-of-00001.arrow"])
def test_a_file_of_anothers_is_not_saved_over(tmp_path, name):
    (tmp_path / name).write_text('{"step": 7}')
    with pytest.raises(FileError, match=f"{name}: it is not"):
        version(1).save_to_disk(tmp_path)
    assert contents(tmp_path) == {name: b'{"step": 7}'}


def test_a_first_save_that_a_power_cut_emptied_can_be_saved_over(tmp_path):
    version(1).save_to_disk(tmp_path, num_shards=2)
    (tmp_path / "state.json").write_bytes(b"")
    version(2).save_to_disk(tmp_path)
    assert (versions(load_from_disk(tmp_path)), len(os.listdir(tmp_path))) == ({2}, 3)


@pytest.mark.parametrize("failing", range(7))
def test_a_failed_move_is_undone(tmp_path, monkeypatch, failing):
    version(1).save_to_disk(tmp_path, num_shards=2)
    before, calls, replace = contents(tmp_path), itertools.count(), pathlib.Path.replace
    monkeypatch.setattr(pathlib.Path, "replace", lambda *paths: 1 / (next(calls) - failing) and replace(*paths))
    with pytest.raises(ZeroDivisionError):
        version(2).save_to_disk(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("make", [version, splits])
def test_a_kill_at_any_step_leaves_one_version(tmp_path, monkeypatch, make):
    monkeypatch.setattr(_commit, "_GRACE_SECONDS", 0)
    found = []
    for last in itertools.count():
        make(1).save_to_disk(folder := tmp_path / str(last))
        if not (child := os.fork()):
            calls = itertools.count()

            def dying(move, calls=calls, last=last):
                return lambda *paths: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == last else move(*paths)

            os.rename, os.replace = dying(os.rename), dying(os.replace)
            try:
                make(2).save_to_disk(folder)
            finally:
                os._exit(0)
        was_killed = os.waitpid(child, 0)[1]
        alone = versions(load_from_disk(folder / "test")) if make is splits and last % 2 else set()
        found.append(alone | versions(load_from_disk(folder)))
        assert not (folder / _commit.PENDING).exists()
        if not was_killed:
            break
    assert len(found) > 8
    assert found == [{1}] * 2 + [{2}] * (len(found) - 2)


@pytest.mark.parametrize("make", [version, splits])
def test_a_reader_among_two_writers_gets_one_version(tmp_path, make):
    shards, saved = 6 if make is version else {"train": 3, "test": 3}, []

    def save(numbers):
        saved.extend(make(number).save_to_disk(tmp_path / "set", num_shards=shards) for number in numbers)

    save([0])
    writers = [threading.Thread(target=save, args=(range(first, 21, 2),)) for first in (1, 2)]
    for writer in writers:
        writer.start()
    found = []
    while any(writer.is_alive() for writer in writers):
        found.append(versions(load_from_disk(tmp_path / "set")))
    assert (len(saved), set(map(len, found))) == (21, {1})
    assert versions(load_from_disk(tmp_path / "set")) in ({19}, {20})
    assert not list(tmp_path.rglob(".*"))


def test_a_save_between_two_shards_makes_the_reader_start_again(tmp_path, monkeypatch):
    version(1).save_to_disk(tmp_path, num_shards=2)
    calls, open_shard = itertools.count(), stoker.datasets._storage._table._open

    def overtaken(path):
        if next(calls) == 1:
            version(2).save_to_disk(tmp_path, num_shards=2)
        return open_shard(path)

    monkeypatch.setattr(stoker.datasets._storage._table, "_open", overtaken)
    assert versions(load_from_disk(tmp_path)) == {2}


def write_file(number, path):
    path.mkdir(exist_ok=True)
    version(number).flatten_indices(cache_file_name=path / "a.arrow")


@pytest.mark.parametrize("save", [write_file, lambda number, path: splits(number).save_to_disk(path)])
def test_only_replacing_waits_for_the_disk_and_before_the_old_files_go(tmp_path, monkeypatch, save):
    def inodes():
        return {path.stat().st_ino for path in (tmp_path / "set").glob("**/[!.]*") if path.is_file()}

    synced, at_first_move, replace = set(), [], os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    save(1, tmp_path / "set")
    assert not synced
    monkeypatch.setattr(os, "replace", lambda *paths: at_first_move.append(set(synced)) or replace(*paths))
    save(2, tmp_path / "set")
    assert set() < inodes() <= at_first_move[0]


def test_a_disk_that_fails_to_sync_leaves_the_old_version(tmp_path, monkeypatch):
    def failing(descriptor):
        raise OSError(errno.EIO, "no disk")

    version(1).save_to_disk(tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(os, "fsync", failing)
    with pytest.raises(FileError, match="Input/output"):
        version(2).save_to_disk(tmp_path)
    assert contents(tmp_path) == before


def test_another_tools_file_of_info_is_not_written_over(tmp_path):
    (info := tmp_path / "dataset_info.json").write_text(text := '{"mine": {"file_name": "a.json"}}')
    with pytest.raises(FileError, match=r"dataset_info\.json: it is not part of a saved data set"):
        version(1).save_to_disk(tmp_path)
    assert (os.listdir(tmp_path), info.read_text()) == ([info.name], text)


@pytest.fixture
def linked(tmp_path):
    """The features and rows of a data set that names a file at every depth, and those rows with the file in them."""
    (path := tmp_path / "a.png").write_bytes(content := encode(noise(4, 5, 3)))
    image = peer().Image(decode=False)
    features = Features(image=image, frames=List(image), pair={"clip": peer().Audio(decode=False)})

    def rows(file):
        inside = {"bytes": b"inside", "path": "b.png"}
        return [
            {"image": inside, "frames": [], "pair": {"clip": None}},
            {"image": file, "frames": [inside, None, file], "pair": {"clip": file}},
        ]

    return features, rows({"bytes": None, "path": str(path)}), rows({"bytes": content, "path": "a.png"})


def test_a_save_embeds_the_files_that_a_column_names(tmp_path, linked):
    features, rows, expected = linked
    data = Dataset.from_list(rows, features)
    data.save_to_disk(tmp_path / "one")
    DatasetDict(train=data).save_to_disk(tmp_path / "splits")
    (tmp_path / "a.png").unlink()
    with pytest.raises(NotFoundError, match=r"a\.png"):
        data.save_to_disk(tmp_path / "one")
    assert list(load_from_disk(tmp_path / "one")) == list(load_from_disk(tmp_path / "splits")["train"]) == expected
    assert peer().load_from_disk(tmp_path / "one").data.to_pylist() == expected


def test_a_writer_embeds_them_when_asked(tmp_path, linked):
    features, rows, expected = linked
    data = Dataset.from_list(rows, features)
    with ArrowWriter(features=features, path=tmp_path / "a.arrow", embed_local_files=True) as writer:
        writer.write(rows[1]), writer.write_batch(data[:]), writer.write_table(data.data)
    assert list(Dataset.from_file(tmp_path / "a.arrow")) == [expected[1], *expected, *expected]


def test_a_pickle_refuses_a_large_file_of_which_one_row_has_changed(tmp_path):
    rows = list(range(100_000))
    Dataset.from_dict({"x": rows}).save_to_disk(tmp_path)
    os.utime(tmp_path / "data-00000-of-00001.arrow", (1, 1))
    sent = pickle.dumps(load_from_disk(tmp_path))
    assert pickle.loads(sent)[700] == {"x": 700}
    rows[700] = 0
    Dataset.from_dict({"x": rows}).save_to_disk(tmp_path)
    with pytest.raises(StateError, match="replaced"):
        pickle.loads(sent)
