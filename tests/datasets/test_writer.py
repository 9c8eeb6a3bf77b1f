import datetime
import errno
import gc
import io
import json
import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from hypothesis import given, strategies as st

from schemas import tables, write
from stoker.datasets import Array2D, ArrowWriter, ClassLabel, Dataset, Features, List, Sequence, Value
from stoker.errors import ArgumentError, DataError, NotFoundError, StateError
from support import run_python

FEATURES = Features(
    {
        "id": Value("uint8"),
        "name": Value("string"),
        "grid": Array2D((2, 3), "float32"),
        "points": Array2D((None, 2), "int16"),
        "pair": List(Value("bool"), 2),
        "meta": {"tags": [Value("string")]},
        "label": ClassLabel(names=["cat", "dog"]),
    }
)
GOOD = {
    "id": 1,
    "name": "a",
    "grid": [[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]],
    "points": [[1, 2]],
    "pair": [True, None],
    "meta": {"tags": ["x"]},
    "label": 1,
}
NOON = datetime.datetime(2020, 1, 1, 12)
BAD = [
    ("id", 256, "out of the range of uint8"),
    ("id", np.int64(-1), "out of the range of uint8"),
    ("id", 1.5, "not a whole number"),
    ("id", float("nan"), "not a whole number"),
    ("id", 10**50, "too (big|large)"),
    ("id", "1", 'not the text "1"'),
    ("id", [1], "not a list"),
    ("id", object(), "type object"),
    ("name", b"a", "not bytes"),
    ("name", "\ud800", "surrogates"),
    ("grid", np.zeros((3, 2)), r"shape \(2, 3\), not \(3, 2\)"),
    ("grid", np.zeros(6), r"not \(6,\)"),
    ("grid", [[0, 1, 2], [3, 4]], "a list of 3"),
    ("grid", [[0, 1, 2], None], "not None"),
    ("grid", np.full((2, 3), 1e39), "range of float32"),
    ("grid", np.zeros((2, 3), complex), "complex128"),
    ("points", np.zeros((0, 3)), r"\(None, 2\)"),
    ("points", np.array([[1, 2], [3, 0.5]]), "0.5"),
    ("pair", [True], "a list of 2"),
    ("meta", {"tags": "xy"}, 'key "tags".*a list'),
    ("meta", {"tags": [], "other": 1}, 'key "other"'),
    ("label", "owl", '"owl" is not one of the labels'),
    ("label", 2, "2 is not a label"),
    ("extra", 1, "not among the features"),
]


@given(tables(), st.integers(1, 4), st.sampled_from(["rows", "batch", "table"]))
def test_round_trips(tmp_path, table, batch_rows, way):
    features, rows = table
    with ArrowWriter(features=features, path=tmp_path / "a", writer_batch_size=batch_rows) as writer:
        for row in rows if way == "rows" else ():
            writer.write(features.encode_example(row))
        if way == "batch":
            writer.write_batch(features.encode_batch({name: [row[name] for row in rows] for name in features}))
        if way == "table":
            writer.write_table(Dataset.from_list(rows, features))
    dataset, arrow = Dataset.from_file(tmp_path / "a"), pa.ipc.open_stream(tmp_path / "a").read_all()
    arrow.validate(full=True)
    assert dataset.features == features == Features.from_dict(features.to_dict())
    assert list(dataset) == rows == dataset.select(range(len(rows))[::-1]).flatten_indices().to_list()[::-1]
    stored = [column.cast(getattr(column.type, "storage_type", column.type)) for column in arrow.columns]
    assert [column.to_pylist() for column in stored] == list(dataset[:].values())


@pytest.mark.parametrize(("column", "value", "cause"), BAD, ids=lambda each: ascii(each)[:16])
def test_a_bad_row_is_refused_whole(tmp_path, column, value, cause):
    with ArrowWriter(features=FEATURES, path=tmp_path / "a", writer_batch_size=2) as writer:
        writer.write(GOOD)
        with pytest.raises(ArgumentError, match=f'column "{column}".*{cause}'):
            writer.write(GOOD | {column: value})
        with pytest.raises(ArgumentError, match=f'column "{column}".*{cause}'):
            writer.write_batch({name: [GOOD.get(name)] * 5 + [own] for name, own in (GOOD | {column: value}).items()})
        writer.write(GOOD)
    assert list(Dataset.from_file(tmp_path / "a")) == [GOOD, GOOD]


def test_missing_and_uneven_columns(tmp_path):
    writer = ArrowWriter(features={"a": Value("int8"), "b": Value("int8")}, path=tmp_path / "a")
    with pytest.raises(ArgumentError, match='column "b": it is missing'):
        writer.write({"a": 1})
    with pytest.raises(ArgumentError, match="of one length"):
        writer.write_batch({"a": [1], "b": [1, 2]})
    with pytest.raises(ArgumentError, match='row 1, column "b": 300'):
        writer.write_table(pa.table({"b": [1, 300], "a": [1, 2]}))
    assert writer.finalize() == writer.finalize() == (0, 0)
    with pytest.raises(StateError, match="finalized"):
        writer.write({"a": 1, "b": 2})


@pytest.mark.parametrize(
    "make",
    [
        np.asfortranarray,
        lambda grid: grid.astype(">f8"),
        lambda grid: np.repeat(grid, 2, 1)[:, ::2],
        lambda grid: np.frombuffer(b"\0" + grid.tobytes(), grid.dtype, offset=1).reshape(2, 3),
        lambda grid: torch.tensor(grid, requires_grad=True, dtype=torch.bfloat16),
        lambda grid: grid.astype(object),
        lambda grid: pa.array(grid.tolist()),
        lambda grid: [range(3), tuple(grid[1])],
        list,
        pd.DataFrame,
    ],
)
def test_any_kind_of_array(make):
    grid = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert Dataset.from_dict({"grid": [make(grid)]}, {"grid": FEATURES["grid"]})[0]["grid"] == grid.tolist()


def test_masks_and_gaps_are_nulls():
    columns = {"masked": np.ma.array([1, 2], mask=[0, 1]), "series": pd.Series([1, None], dtype="Int64")}
    assert Dataset.from_dict(columns)[:] == {"masked": [1, None], "series": [1, None]}


@pytest.mark.parametrize("features", [None, {"c": [Value("int64")]}])
def test_a_row_is_copied_at_once(tmp_path, features):
    buffer = np.zeros(2, np.int64)
    write(tmp_path / "a", features, ({"c": buffer.__iadd__(1)} for _ in range(3)))
    assert Dataset.from_file(tmp_path / "a")["c"] == [[1, 1], [2, 2], [3, 3]]


def test_encoding_keeps_arrays_and_numbers_labels():
    grid = np.zeros((2, 3))
    encoded = FEATURES.encode_example({"grid": grid, "label": "dog", "id": np.float32(3), "name": 5, "other": 0})
    assert encoded.pop("grid") is grid
    assert encoded == {"id": 3, "name": "5", "points": None, "pair": None, "meta": None, "label": 1}
    with pytest.raises(ArgumentError, match="column \"label\": 'owl'"):
        FEATURES.encode_example({"label": "owl"})


@pytest.mark.parametrize("to_stream", [False, True])
def test_inferred_types_widen(tmp_path, to_stream):
    stream = io.BytesIO() if to_stream else None
    with ArrowWriter(path=tmp_path / "a", stream=stream, writer_batch_size=1) as writer:
        writer.write({"a": None, "b": 1, "c": [], "d": {"x": np.float32(1)}})
        with pytest.raises(ArgumentError, match='column "b": it mixes'):
            writer.write({"a": 1.0, "b": "text"})
        writer.write({"a": "x", "b": 2.0, "c": [1], "d": {"x": 0.1, "y": True}, "e": 1})
    dataset = Dataset.from_buffer(stream.getvalue()) if to_stream else Dataset.from_file(tmp_path / "a")
    assert repr(list(dataset)) == repr(
        [
            {"a": None, "b": 1.0, "c": [], "d": {"x": 1.0, "y": None}, "e": None},
            {"a": "x", "b": 2.0, "c": [1], "d": {"x": 0.1, "y": True}, "e": 1},
        ]
    )
    assert os.listdir(tmp_path) == ([] if to_stream else ["a"])


@pytest.mark.parametrize("wrap", [lambda value: value, lambda value: [{"at": np.array([value], object)}]])
@pytest.mark.parametrize("time", [NOON, NOON.date(), NOON.time(), NOON - NOON])
@pytest.mark.parametrize("stray", [5, 5.0, "2020-01-02"])
def test_inferred_times_take_only_times(tmp_path, wrap, time, stray):
    with ArrowWriter(path=tmp_path / "a") as writer:
        writer.write({"c": wrap(time)})
        with pytest.raises(ArgumentError, match='column "c": it mixes'):
            writer.write({"c": wrap(stray)})
        writer.write_batch({"c": [wrap(time), wrap(None)]})
    assert len(Dataset.from_file(tmp_path / "a")) == 3


def test_declared_times_take_ticks_but_no_tuple():
    features = {"c": Value("timestamp[s]")}
    times = Dataset.from_dict({"c": [60, NOON]}, features)
    assert times["c"] == [datetime.datetime(1970, 1, 1, 0, 1), NOON]
    assert times.map(lambda row: {"c": 60}, features=features)[1] == times[0]
    with pytest.raises(ArgumentError, match="it mixes"):
        times.map(lambda row, index: {"c": index or NOON}, with_indices=True)
    with pytest.raises(ArgumentError, match=r'column "c": .*tuple'):
        times.map(lambda row: {"c": (bytes(8),)}, features=features)
    with pytest.raises(ArgumentError, match=r'column "c": .*tuple'):
        Dataset.from_dict({"c": [[(bytes(8),)]]}, {"c": [features["c"]]})


@pytest.mark.parametrize("to_stream", [False, True])
@pytest.mark.parametrize(
    ("first", "wider"), [(np.uint64(2**63), -1), (datetime.datetime(3000, 1, 1), np.datetime64(1, "ns"))]
)
def test_a_row_is_refused_if_earlier_ones_cannot_widen(tmp_path, to_stream, first, wider):
    stream = io.BytesIO() if to_stream else None
    with ArrowWriter(path=tmp_path / "a", stream=stream) as writer:
        writer.write({"c": first})
        with pytest.raises(ArgumentError, match=r'an earlier row does not fit: .*column "c"'):
            writer.write({"c": wider})
        writer.write({"c": first})
    dataset = Dataset.from_buffer(stream.getvalue()) if to_stream else Dataset.from_file(tmp_path / "a")
    assert (dataset["c"], os.listdir(tmp_path)) == ([first] * 2, [] if to_stream else ["a"])


@pytest.mark.parametrize("wrap", [lambda value: value, lambda value: np.array([value])])
@pytest.mark.parametrize("values", [(2**53 + 1, 0.5), (0.5, -(2**53) - 1)])
def test_an_integer_is_not_rounded_to_join_floats(tmp_path, wrap, values):
    first, second = map(wrap, values)
    with pytest.raises(ArgumentError, match="would be rounded"):
        Dataset.from_dict({"c": [first, second]})
    with ArrowWriter(path=tmp_path / "a") as writer:
        writer.write({"c": first})
        with pytest.raises(ArgumentError, match="would be rounded"):
            writer.write({"c": second})
    assert Dataset.from_file(tmp_path / "a")["c"] == [np.array(first).tolist()]
    assert Dataset.from_dict({"c": [2**60, 0.5]})["c"] == [2**60, 0.5]


def test_the_oldest_spelling_is_written():
    number = {"dtype": "int8", "_type": "Value"}
    features = Features(a=List(Value("int8")), b=List({"k": Value("int8")}), c=Sequence({"k": Value("int8")}))
    listed = {"feature": number, "_type": "Sequence"}
    assert features.to_dict() == {"a": listed, "b": [{"k": number}], "c": {"k": listed}}


def test_threads_share_a_writer(tmp_path):
    def work(number):
        for _ in range(50):
            writer.write({"c": np.full(20_000, number)})

    with ArrowWriter(features={"c": [Value("int32")]}, path=tmp_path / "a") as writer:
        threads = [threading.Thread(target=work, args=[number]) for number in range(3)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
    rows = Dataset.from_file(tmp_path / "a").with_format("numpy")["c"][:]
    assert sorted(rows.mean(axis=1)) == [0] * 50 + [1] * 50 + [2] * 50


def test_a_column_may_pass_two_billion_values(tmp_path):
    row = np.arange(2**24).astype(np.uint8) % 251 > 7
    assert write(tmp_path / "a", {"c": [Value("bool")]}, [{"c": row}] * 129)[0] == 129
    assert np.array_equal(Dataset.from_file(tmp_path / "a").with_format("numpy")[128]["c"], row)
    (tmp_path / "a").unlink()
    with pytest.raises(DataError, match="LargeList"):
        Dataset.from_dict({"c": [np.zeros(2**31, bool)]}, {"c": [Value("bool")]})


def test_an_exception_leaves_the_old_file(tmp_path):
    def rows():
        yield from [GOOD] * 3000
        assert [path.name for path in tmp_path.glob("*.arrow")] == ["a.arrow"]
        raise KeyboardInterrupt

    (tmp_path / "a.arrow").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "a.arrow", FEATURES, rows())
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.arrow": "old"}


@pytest.mark.parametrize("in_a_cycle", [False, True])
def test_a_dropped_writer_keeps_its_rows(tmp_path, in_a_cycle):
    holder = [ArrowWriter(path=tmp_path / "a.arrow"), ArrowWriter(features=FEATURES, path=tmp_path / "unused")]
    holder[0].write({"x": 1}), holder[0].write({"x": 2.5})
    holder += [holder] * in_a_cycle
    del holder
    gc.collect()
    assert [path.name for path in tmp_path.iterdir()] == ["a.arrow"]
    assert Dataset.from_file(tmp_path / "a.arrow")["x"] == [1, 2.5]


@pytest.mark.parametrize(("ending", "files"), [("pass", ["a.arrow"]), ("1 / 0", [])])
def test_a_writer_that_is_open_at_exit_is_closed_unless_the_program_failed(tmp_path, ending, files):
    code = "from stoker.datasets import *; w = ArrowWriter(path='a.arrow'); w.write({'x': 1}); w.write({'x': 0.5})"
    done = subprocess.run([sys.executable, "-c", f"{code}; {ending}"], cwd=tmp_path, capture_output=True, text=True)
    assert [path.name for path in tmp_path.iterdir()] == files, done.stderr
    assert all(Dataset.from_file(tmp_path / name)["x"] == [1, 0.5] for name in files)


def test_a_kill_or_a_full_disk_leaves_the_old_files(tmp_path):
    run_python(f"""
        import errno, os, resource, warnings, numpy as np
        warnings.filterwarnings("ignore", "This process .* is multi-threaded")
        from stoker.datasets import *
        os.chdir({str(tmp_path)!r})
        small, large = (Dataset.from_dict({{"c": np.zeros((rows, 1000))}}) for rows in (1, 1000))
        def write(dataset, path):
            with ArrowWriter(path=path) as writer:
                writer.write_table(dataset)
                if path == "killed":
                    os.kill(os.getpid(), 9)
        write(small, "a.arrow"), small.save_to_disk("folder")
        if not os.fork():
            write(large, "killed")
        assert os.wait()[1] == 9 and not os.path.exists("killed")
        before = set(os.listdir())
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        for save, path in ((write, "a.arrow"), (Dataset.save_to_disk, "folder")):
            try:
                save(large, path)
            except OSError as error:
                assert (error.errno, error.filename) == (errno.EFBIG, path)
            assert len(Dataset.from_file("a.arrow")) == len(load_from_disk("folder")) == 1
        assert set(os.listdir()) == before
    """)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(NotFoundError) as caught:
        ArrowWriter(features=FEATURES, path=tmp_path / "gone" / "a")
    assert (caught.value.errno, caught.value.filename) == (errno.ENOENT, str(tmp_path / "gone" / "a"))


@pytest.mark.parametrize(("kind", "meant"), [("Valeu", "Value"), ("classlabel", "ClassLabel"), ("Images", "Image")])
def test_a_misspelt_feature_is_refused(kind, meant):
    with pytest.raises(ArgumentError, match=f"no feature {kind}; did you mean {meant}"):
        Features.from_dict({"c": [{"_type": kind, "dtype": "int8"}]})


def test_a_registered_feature_is_read_but_not_made():
    described = {"c": {"_type": "VideoFrame"}}
    table = pa.table({"c": [{"time": 0.5}]}, metadata={"huggingface": json.dumps({"info": {"features": described}})})
    assert (Dataset(table).features.to_dict(), Dataset(table)["c"]) == (described, [{"time": 0.5}])
    with pytest.raises(ArgumentError, match="VideoFrame can be read from a file, but not made"):
        Dataset.from_dict({"c": [None]}, Features.from_dict(described))
