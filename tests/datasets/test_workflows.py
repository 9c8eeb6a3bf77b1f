"""Everyday work beyond tensors: times, casts, joins and several processes."""

import datetime
import decimal
import multiprocessing
import os
import signal
import tempfile
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from schemas import peer, write
from stoker import datasets as ours
from stoker.datasets import ArrowWriter, ClassLabel, Dataset, DatasetDict, Features, Value
from stoker.errors import ArgumentError, DataError, StateError

NOON = datetime.datetime(1969, 7, 20, 12)
LATER = NOON.replace(microsecond=500)


@pytest.fixture
def dataset(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    rows = [{"n": n, "word": str(n)} for n in range(20)]
    write(tmp_path / "a.arrow", Features(n=Value("int64"), word=Value("string")), rows, writer_batch_size=7)
    return Dataset.from_file(tmp_path / "a.arrow")


@pytest.mark.parametrize("dtype", ["timestamp[s]", "timestamp[ms]", "timestamp[ns]", "timestamp[us, tz=Asia/Tokyo]"])
def test_times_are_stored_as_pyarrow_stores_them(dtype):
    aware = NOON.replace(tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
    made = Dataset.from_dict({"t": [NOON, aware, np.datetime64(NOON, "ms"), pd.NaT]}, {"t": Value(dtype)})
    expected = pa.array([NOON, aware, NOON, None], made.data["t"].type).to_pylist()
    assert made["t"][:] == made.data["t"].to_pylist() == expected


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (LATER, "timestamp[s]"),
        (1.5, "timestamp[s]"),
        (datetime.datetime(9999, 1, 1), "timestamp[ns]"),
        (pd.Timestamp(1), "timestamp[us]"),
        (NOON, "date32"),
        (datetime.timedelta(milliseconds=1), "duration[s]"),
        (LATER.time(), "time32[s]"),
    ],
)
def test_a_time_that_would_change_is_refused(value, dtype):
    with pytest.raises(ArgumentError, match='column "t"'):
        Dataset.from_dict({"t": [value]}, {"t": Value(dtype)})


@pytest.mark.parametrize(
    "values",
    [
        [np.datetime64(NOON, "h"), LATER],
        [NOON, pd.Timestamp(1)],
        [decimal.Decimal("1.5"), decimal.Decimal("100.25")],
        [{"a": [decimal.Decimal("1.5")]}, {"a": [decimal.Decimal("0.001")]}],
    ],
)
def test_inferred_times_and_decimals_widen(values):
    assert Dataset.from_generator(lambda: ({"t": value} for value in values))["t"] == values


def cast(library, values, dtype):
    return library.Dataset.from_dict({"c": values}).cast_column("c", library.Value(dtype))


def joined(library, *formats):
    parts = [library.Dataset.from_dict(own) for own in ({"a": [1], "b": ["x"]}, {"c": [0.5], "a": [2]})]
    return library.concatenate_datasets([part.with_format(own) for part, own in zip(parts, formats, strict=True)])


@pytest.mark.parametrize(
    "call",
    [
        lambda library: cast(library, [1, None], "string"),
        lambda library: cast(library, ["12", None], "int32"),
        lambda library: cast(library, [NOON, None], "timestamp[s]"),
        lambda library: cast(library, ["2020-01-02 10:00:00"], "timestamp[s]"),
        lambda library: cast(library, [5], "timestamp[s]"),
        lambda library: library.Dataset.from_dict({"c": ["2020-01-02"]}, library.Features(c=library.Value("date32"))),
        lambda library: library.Dataset.from_dict({"c": [10, 9, None, 10]}).class_encode_column("c"),
        lambda library: library.DatasetDict(a=cast(library, ["b", None], "string")).class_encode_column("c", True)["a"],
        lambda library: library.DatasetDict(a=cast(library, [2], "int8")).filter(bool, cache_file_names={"a": None})[
            "a"
        ],
        lambda library: joined(library, None, None),
        lambda library: joined(library, "numpy", None),
    ],
)
def test_a_call_gives_the_same(call):
    own, other = call(ours), call(peer())
    assert (repr(own.features), own.format, own[:]) == (repr(other.features), other.format, other[:])
    assert list(own.to_dict(1, batched=True)) == list(other.iter(1))


@pytest.mark.parametrize(("value", "dtype"), [(LATER, "timestamp[s]"), (NOON, "date32"), ("1.5", "int8")])
def test_a_cast_loses_nothing(value, dtype):
    with pytest.raises(ArgumentError, match='column "c"'):
        cast(ours, [value], dtype)


def test_the_image_feature_of_datasets_is_taken(tmp_path):
    features = peer().Features(picture=peer().Image(mode="L"))
    Dataset.from_dict({"picture": [{"bytes": b"x", "path": None}]}, features).save_to_disk(tmp_path)
    assert peer().load_from_disk(tmp_path).features == features


def test_stretches_reach_pyarrow_without_a_copy(dataset):
    table = dataset.with_format("arrow")
    for start in range(21):
        for stop in (0, 6, 7, 8, 14, 20):
            assert table[start:stop].to_pydict() == dataset[start:stop]
    assert table[8]["n"].chunk(0).buffers()[1].address == table[:]["n"].chunk(1).buffers()[1].address


def test_processes_copy_only_what_changes(dataset):
    mapped = dataset.map(lambda row: {"m": -row["n"]}, num_proc=2)
    assert mapped[19] == {"n": 19, "word": "19", "m": -19}
    assert mapped.remove_columns("m").cache_files == dataset.cache_files
    whole = dataset.map(lambda batch: {"m": batch["n"]}, batched=True, batch_size=4, drop_last_batch=True, num_proc=2)
    assert whole["n"] == whole["m"] == [*range(8), *range(10, 18)]


@pytest.mark.parametrize(
    ("fail", "kind"),
    [
        (lambda: 1 / 0, ZeroDivisionError),
        (lambda: os._exit(1), StateError),
        (lambda: os.kill(os.getppid(), signal.SIGINT), KeyboardInterrupt),
    ],
)
def test_a_failure_ends_every_process_and_leaves_no_file(dataset, tmp_path, fail, kind):
    def function(row):
        if row["n"] == 11:
            time.sleep(0.1)
            fail()
        # A process that is not ended would outlast the time that a test is given.
        time.sleep(3600 * (row["n"] in (1, 11)))
        return {"m": 1}

    before = set(multiprocessing.active_children())
    with pytest.raises(kind):
        dataset.map(function, num_proc=2)
    assert set(multiprocessing.active_children()) <= before
    assert not os.listdir(tmp_path / "scratch")


def test_a_forked_child_cannot_use_its_parents_writer(tmp_path):
    def use():
        with pytest.raises(StateError, match="process that opened it"), writer:
            writer.write_batch({"n": list(range(5000))})
        writer.close()

    with ArrowWriter(features={"n": Value("int64")}, path=tmp_path / "a.arrow") as writer:
        writer.write({"n": 1})
        child = multiprocessing.get_context("fork").Process(target=use)
        child.start()
        child.join()
    assert (child.exitcode, Dataset.from_file(tmp_path / "a.arrow")["n"]) == (0, [1])


@pytest.mark.parametrize("rows", [iter, lambda own: own.iter(2), lambda own: own["n"]])
def test_a_transform_cannot_end_the_rows_early(dataset, rows):
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(rows(dataset.with_transform(lambda batch: next(iter(())))))


def test_a_url_is_not_taken_for_a_folder(dataset, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for call in (dataset.save_to_disk, DatasetDict(a=dataset).save_to_disk, ours.load_from_disk):
        with pytest.raises(ArgumentError, match="local disk"):
            call("mock://bucket/pets")


def test_an_empty_file_of_names(tmp_path):
    (tmp_path / "names.txt").write_text("\n")
    with pytest.raises(DataError, match=r"names\.txt: it holds no names"):
        ClassLabel(names_file=tmp_path / "names.txt")
