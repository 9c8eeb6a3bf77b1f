"""Writing CSV, JSON and Parquet, beside `datasets`."""

import datetime
import io
import json

import polars as pl
import pytest

from schemas import peer
from stoker import datasets as ours
from stoker.datasets import Dataset, Value
from stoker.errors import ArgumentError

COLUMNS = {
    "n": [1, None, -3],
    "x": [0.5, 2.0, float("nan")],
    "100%": [True, False, None],
    "text": ['é "a",\nb', None, "c"],
}


def written(library, method, **options):
    dataset = (
        library.Dataset.from_dict(COLUMNS)
        .add_column("short", [0.1, 1.5, None])
        .cast_column("short", library.Value("float32"))
    )
    count = getattr(dataset.select([2, 0, 1]), method)(file := io.BytesIO(), **options)
    assert count == len(file.getvalue())
    return file.getvalue()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sep": "\t", "header": False, "index": False},
        {"columns": ["text", "x"], "na_rep": "NA", "float_format": "%.2f"},
    ],
)
def test_csv_has_the_bytes_that_datasets_writes(options):
    assert written(ours, "to_csv", **options) == written(peer(), "to_csv", **options)


@pytest.mark.parametrize("options", [{}, {"force_ascii": False}, {"lines": False}])
def test_json_has_the_bytes_that_datasets_writes_but_for_floats(options):
    assert written(ours, "to_json", **options) == written(peer(), "to_json", **options).replace(b"0.1000000015", b"0.1")


@pytest.mark.parametrize("name", ["a.json", "a.jsonl.gz", "a.parquet"])
def test_a_round_trip_loses_nothing(tmp_path, name):
    row = {
        "x": 1 / 3e12,
        "when": datetime.datetime(2020, 1, 2, 3),
        "ids": list(range(2000)),
        "meta": {"a": [1.5, None]},
    }
    kind, dataset = name.split(".")[1].removesuffix("l"), Dataset.from_list([row] * 3)
    getattr(dataset, f"to_{kind}")(
        tmp_path / "new" / name, **({"lines": False, "indent": 1} if name == "a.json" else {})
    )
    assert getattr(Dataset, f"from_{kind}")(tmp_path / "new" / name).to_list() == [row] * 3
    dataset.to_csv(tmp_path / "a.csv.bz2")
    assert json.loads(Dataset.from_csv(tmp_path / "a.csv.bz2")[0]["ids"]) == row["ids"]


def test_parquet_keeps_the_features_for_datasets(tmp_path):
    features = ours.Features(label=ours.ClassLabel(2), image=ours.Image(decode=False), extra=ours.Json())
    dataset = Dataset.from_dict({"label": [1], "image": [b"file"], "extra": [{"a": 1}]}, features)
    dataset.to_parquet(tmp_path / "a.parquet", compression="zstd")
    theirs = peer().Dataset.from_parquet(str(tmp_path / "a.parquet"), cache_dir=str(tmp_path))
    assert (ours.Features(theirs.features), theirs[:]) == (features, dataset[:])
    assert Dataset.from_parquet(tmp_path / "a.parquet").features == features


def test_polars_both_ways():
    dataset = Dataset.from_polars(pl.DataFrame({"n": [1, 2], "text": ["a", None]}).lazy(), {"n": Value("int8")})
    assert (dataset.features["n"], dataset.to_polars().to_dict(as_series=False)) == (Value("int8"), dataset[:])


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a").write_text("old")
    dataset = Dataset.from_dict({"file": [b"\xff"]})
    for call, message in (
        (lambda: dataset.to_json(path), 'column "file": text cannot hold'),
        (lambda: dataset.to_csv(path), 'column "file": text cannot hold'),
        (lambda: dataset.to_json(path, orient="split"), "only orient"),
        (lambda: dataset.to_csv(path, mode="a"), "there is no argument 'mode'"),
        (lambda: dataset.to_parquet(path, compression="none such"), "cannot be written as Parquet"),
    ):
        with pytest.raises(ArgumentError, match=message):
            call()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a", "old")]
