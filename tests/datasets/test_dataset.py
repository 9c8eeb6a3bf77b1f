import copy
import gc
import os
import pickle
import tempfile

import duckdb
import numpy as np
import polars
import pyarrow as pa
import pytest
import torch
from hypothesis import given
from PIL import Image

from schemas import form, tables, write
from stoker.datasets import Array2D, ClassLabel, Dataset, DatasetInfo, Features, List, Value, concatenate_datasets
from stoker.errors import ArgumentError, OutOfRangeError, StateError, UnsupportedError

FEATURES = Features(n=Value("int32"), grid=Array2D((40, 50), "uint8"), label=ClassLabel(names=["even", "odd"]))
ROWS = [{"n": n, "grid": np.full((40, 50), n), "label": n % 2} for n in range(20)]


@pytest.fixture
def dataset(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    write(tmp_path / "a.arrow", FEATURES, ROWS, writer_batch_size=7)
    return Dataset.from_file(tmp_path / "a.arrow")


def plain(value):
    if isinstance(value, dict):
        return {name: plain(member) for name, member in value.items()}
    value = value.tolist() if hasattr(value, "tolist") and not isinstance(value, str | bytes) else value
    if isinstance(value, list):
        return list(map(plain, value))
    return plain(value) if isinstance(value, dict) else None if value != value else value


def blanked(value, feature):
    """A null array of floats of a fixed shape reads as NaN throughout."""
    is_blank = (
        value is None and "float" in getattr(feature, "dtype", "") and None not in getattr(feature, "shape", [None])
    )
    return np.full(feature.shape, None).tolist() if is_blank else value


@pytest.mark.parametrize("format", ["numpy", "torch"])
@given(table=tables())
def test_nulls_and_empty_rows_keep_their_place(format, table):
    features, rows = table
    dataset = Dataset.from_list(rows, features).with_format(format, dtype=None)
    expected = [{name: blanked(row[name], own) for name, own in features.items()} for row in rows]
    assert plain(list(dataset)) == expected
    assert plain(dataset[:]) == {name: [row[name] for row in expected] for name in features}


@pytest.mark.parametrize(
    ("feature", "column", "expected"),
    [
        (Array2D((None, 2), "int8"), [[], []], np.zeros((2, 0, 2), np.int64)),
        (Array2D((3, 2), "float64"), [], np.zeros((0, 3, 2), np.float32)),
        (List(List(Value("bool"))), [[], []], np.zeros((2, 0), bool)),
        (Value("int8"), [], np.zeros(0, np.int64)),
        (Value("int8"), [1, None], np.array([1, np.nan], np.float32)),
        (Value("int64"), [2**24 + 1, None], np.array([2**24 + 1, np.nan])),
        (Value("uint64"), [2**63], np.array([2**63], np.uint64)),
        (List(Value("int8")), [[1, None], [2, 3]], np.array([[1, np.nan], [2, 3]], np.float32)),
        (Array2D((1, 1), "uint8"), [None, [[3]]], np.array([None, np.array([[3]])], object)),
        (Value("binary"), [b"a\0"], np.array([b"a\0"], object)),
    ],
)
def test_they_keep_their_dtype_and_shape(feature, column, expected):
    assert form(Dataset.from_dict({"c": column}, {"c": feature}).with_format("numpy")[:]["c"]) == form(expected)


@pytest.mark.parametrize("format", ["numpy", "torch"])
@pytest.mark.parametrize("key", [3, slice(3, 5)])
def test_a_read_may_be_edited(dataset, format, key):
    dataset.set_format(format, dtype=None)
    dataset[key]["grid"][...] = 99
    assert dataset[key]["grid"].min() == 3


@pytest.mark.parametrize("key", [20, -21, [0, 20], range(21), np.array([2**63], np.uint64)])
def test_rows_out_of_range(dataset, key):
    with pytest.raises(OutOfRangeError, match="20 rows"):
        dataset[key]


@pytest.mark.parametrize("key", [1.0, None, [0.5], [[0]], np.ones(20, bool), "gone"])
def test_keys_of_the_wrong_kind(dataset, key):
    with pytest.raises(ArgumentError):
        dataset[key]


def test_columns(dataset):
    column = dataset.select([4, 2, 9]).with_format("torch", ["grid"])["n"]
    assert (repr(column), column[torch.tensor(-1)], column[::2]) == ("Column([4, 2, 9])", 9, [4, 9])
    assert np.array(column).tolist() == pickle.loads(pickle.dumps(column)) == [4, 2, 9]
    assert Dataset.from_dict({"c": [{"a": 1}, None]})["c"]["a"][:] == [1, None]


def test_a_pickle_holds_the_path_and_notices_another_file(dataset, tmp_path):
    chosen = dataset.shuffle(seed=0).with_format("numpy").map(lambda row: {"twice": row["grid"] * 2})
    stored = pickle.dumps(chosen)
    expected = form(chosen[:])
    del chosen
    gc.collect()
    assert len(stored) < 3000
    assert form(pickle.loads(stored)[:]) == expected
    write(tmp_path / "a.arrow", FEATURES, ROWS[::-1], writer_batch_size=7)
    assert dataset["n"] == copy.deepcopy(dataset)["n"] == list(range(20))
    with pytest.raises(StateError, match=r"a\.arrow: it has been replaced"):
        pickle.loads(stored)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_dataloader(dataset, start):
    loader = torch.utils.data.DataLoader(dataset.with_format("torch"), 8, num_workers=1, multiprocessing_context=start)
    assert torch.cat([batch["grid"][:, 0, 0] for batch in loader]).tolist() == list(range(20))


def test_map_writes_only_what_changes_and_never_beside_the_source(dataset, tmp_path):
    mapped = dataset.map(lambda row: {"half": None if row["n"] < 15 else row["n"] / 2})
    (scratch,) = (tmp_path / "scratch").iterdir()
    assert (mapped["half"][-6:], scratch.stat().st_size < 2000) == ([None, 7.5, 8.0, 8.5, 9.0, 9.5], True)
    assert mapped.features == FEATURES | {"half": Value("float64")}
    del mapped
    gc.collect()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.arrow", "scratch"]


def test_map_does_not_cast_a_result_to_another_sort(dataset):
    assert form(dataset.map(lambda row: {"n": row["n"] > 0, "label": "odd"}).remove_columns("grid")[1]) == form(
        {"n": True, "label": "odd"}
    )


def test_processes(dataset, tmp_path):
    def function(row, index, rank):
        return {"place": [index, rank], "pid": os.getpid(), "late": None if index < 15 else "x"}

    mapped = dataset.map(function, True, True, num_proc=2, cache_file_name=tmp_path / "b.arrow")
    assert mapped["place"] == [[n, n // 10] for n in range(20)]
    assert os.getpid() not in mapped["pid"]
    assert mapped.features["grid"] == FEATURES["grid"]
    assert mapped.cache_files == [{"filename": str(tmp_path / "b.arrow")}]
    assert dataset.filter(lambda row, index: index % 7 == 0, True, num_proc=3)["n"] == [0, 7, 14]
    with pytest.raises(ZeroDivisionError):
        dataset.map(lambda row: {"x": 1 / (row["n"] - 15)}, num_proc=2)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda row: 1, {}, "must return a dict"),
        (lambda row: {"x": 1} if row["n"] else None, {}, "for every row"),
        (lambda row: None if row["n"] else {"x": 1}, {}, "must return a dict"),
        (lambda row: {"x": "a" if row["n"] == 9 else 1}, {}, 'row 9: column "x": it mixes'),
        (lambda batch: {"x": [1]}, {"batched": True}, 'column "n".*remove_columns'),
        (lambda batch: {"x": 1}, {"batched": True}, 'column "x".*list or an array'),
        (lambda row: {"n": 0.5}, {"features": FEATURES}, 'row 0: column "n".*whole'),
    ],
)
def test_bad_functions(dataset, tmp_path, function, options, message):
    with pytest.raises(ArgumentError, match=message):
        dataset.map(function, **options)
    assert not os.listdir(tmp_path / "scratch")


def test_generators(dataset):
    made = Dataset.from_generator(lambda rows: iter(rows), FEATURES, gen_kwargs={"rows": ROWS})
    assert (made[:], made.features, made.split) == (dataset[:], FEATURES, "train")
    with pytest.raises(ArgumentError, match='row 1: column "grid"'):
        Dataset.from_generator(lambda: [ROWS[0], ROWS[1] | {"grid": [[1]]}], FEATURES)


def test_casting_and_joining(dataset, tmp_path):
    wider = FEATURES | {"grid": List(List(Value("float32")))}
    opened = Dataset.from_file(tmp_path / "a.arrow", DatasetInfo(features=wider))
    assert (opened.features, repr(opened[3]["grid"][0][0])) == (wider, "3.0")
    assert concatenate_datasets([dataset.select([5, 1]), opened.cast(FEATURES).take(1)])["n"] == [5, 1, 0]
    with pytest.raises(ArgumentError, match='column "grid"'):
        concatenate_datasets([dataset, opened])
    with pytest.raises(ArgumentError, match='row 2, column "n": 2 is not a label'):
        dataset.cast_column("n", FEATURES["label"])


@pytest.mark.filterwarnings("ignore:Extension type")
@pytest.mark.parametrize("rows", [range(20), range(6, 15), range(2, 4), [9, 0, 9], []])
def test_other_libraries_read_it_as_it_is(dataset, rows):
    chosen = dataset.select(rows).rename_column("n", "m").with_format("torch")
    assert pa.table(chosen).to_pydict() == chosen.to_dict()
    assert polars.DataFrame(chosen)["m"].to_list() == list(rows)
    assert duckdb.sql("select m, grid[1][1] from chosen").fetchall() == [(n, n) for n in rows]
    assert chosen.with_format("pandas", ["m"])[:]["m"].tolist() == list(rows)


def test_tables_of_other_libraries():
    frame = polars.DataFrame({"word": ["a", None], "kind": polars.Series(["x", "y"], dtype=polars.Categorical)})
    assert Dataset(frame.with_columns(words=polars.concat_list("word")))[0] == {
        "word": "a",
        "kind": "x",
        "words": ["a"],
    }
    assert Dataset(pa.table({"c": [[True], None, [False, None]]})[1:])["c"] == [None, [False, None]]


def test_an_old_pyarrow_is_named(monkeypatch):
    def refuse(_):
        raise pa.ArrowInvalid("unsupported format string")

    monkeypatch.setattr(pa, "__version__", "17.0.0")
    monkeypatch.setattr(pa, "table", refuse)
    with pytest.raises(UnsupportedError, match="format string; text from Polars needs pyarrow 18"):
        Dataset(polars.DataFrame({"word": ["a"]}))


@pytest.mark.parametrize("options", [{}, {"num_proc": 2}, {"remove_columns": "x"}])
@pytest.mark.parametrize("result", [lambda x: {"a": 1, "b": 2} if x else {"a": 1}, lambda x: {} if x else {"a": 1}])
def test_map_makes_up_no_value_for_a_key_that_only_some_rows_have(result, options):
    with pytest.raises(ValueError, match="columns"):
        Dataset.from_dict({"x": [0, 1]}).map(lambda row: result(row["x"]), **options)


def test_map_neither_brings_back_nor_drops_a_column_for_only_some_rows():
    def drop_late(row):
        if row["x"]:
            del row["y"]
        return row

    data = Dataset.from_dict({"x": [0, 1], "y": [2, 3]})
    with pytest.raises(ValueError, match='"y": the result for row 1 has it'):
        data.map(lambda row: {"x": 1, "y": 1} if row["x"] else {"x": 1}, remove_columns=["x", "y"])
    with pytest.raises(ValueError, match='"y": the result for row 1 lacks it'):
        data.map(drop_late)


def test_only_a_batched_map_changes_the_number_of_rows():
    data = Dataset.from_dict({"x": [0, 1]}).with_format("arrow")
    with pytest.raises(ValueError, match="2 rows for row 0"):
        data.map(lambda table: table.take([0, 0]))
    assert (len(data.map(lambda table: table)), len(data.map(lambda table: table.take([0] * 3), batched=True))) == (
        2,
        3,
    )


@pytest.mark.parametrize("mode", ["P", "CMYK", "YCbCr"])
def test_an_image_whose_pixels_are_not_its_colours_is_no_array(mode):
    image, features = Image.new("RGB", (2, 1), "red"), {"image": [[[Value("uint8")]]]}
    assert Dataset.from_dict({"image": [image]}, features)[0]["image"] == [[[255, 0, 0]] * 2]
    with pytest.raises(ValueError, match="lose its colours"):
        Dataset.from_dict({"image": [image.convert(mode)]}, features)
    mapped = Dataset.from_dict({"x": [0, 1]}).map(lambda row: {"image": image.convert(mode if row["x"] else "RGB")})
    assert mapped[1]["image"].convert("RGB").tobytes() == image.convert(mode).convert("RGB").tobytes()


@pytest.mark.parametrize("key", [True, np.True_, np.array(False)])
def test_a_bool_is_no_row(key):
    data = Dataset.from_dict({"x": [0, 1]})
    for source in (data, data["x"]):
        with pytest.raises(TypeError, match="picked by"):
            source[key]


def test_the_processes_of_a_map_draw_apart_and_repeat_under_a_seed():
    def draws():
        np.random.seed(0)  # noqa: NPY002
        data = Dataset.from_dict({"x": [0, 1, 2]})
        return data.map(lambda _: {"x": np.random.random()}, num_proc=3)["x"][:]  # noqa: NPY002

    assert len({*draws(), *draws()}) == 3
