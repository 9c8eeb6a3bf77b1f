"""A row gives the same sample from every source."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import stoker
from loader_cases import CASES, samples
from stoker.errors import ArgumentError, StateError
from table_writers import WRITERS, columns_of, hugging_face, with_bytes

COUNT = 11
IN_MEMORY = {
    "a dict of paths": lambda columns: columns,
    "a dict of bytes": lambda columns: {
        name: [cell["bytes"] if isinstance(cell, dict) and "bytes" in cell else cell for cell in cells]
        for name, cells in with_bytes(columns).items()
    },
    "paths among bytes": lambda columns: {
        name: [{"bytes": None, "path": columns[name][0]}, *cells[1:]] if cells != columns[name] else cells
        for name, cells in with_bytes(columns).items()
    },
    "a list of rows": lambda columns: pd.DataFrame(columns).to_dict("records"),
    "pandas": pd.DataFrame,
    "Polars": lambda columns: pl.DataFrame(with_bytes(columns)),
    "pyarrow": lambda columns: pa.table(with_bytes(columns)),
    "Hugging Face": hugging_face,
    "Hugging Face with indices": lambda columns: hugging_face(
        {name: cells[::-1] for name, cells in columns.items()}
    ).select(range(COUNT - 1, -1, -1)),
    "stoker.datasets": lambda columns: stoker.datasets.Dataset.from_dict(with_bytes(columns)),
}


@pytest.fixture(scope="module", params=["classification", "detection", "segmentation", "speech"])
def loose(request, tmp_path_factory):
    case = CASES[request.param]
    return case, stoker.scan(case.write(tmp_path_factory.mktemp("loose") / "data", COUNT))


@pytest.mark.parametrize("name", [*WRITERS, *IN_MEMORY])
def test_the_batches_are_those_of_loose_files(loose, name, tmp_path):
    case, files = loose
    columns = columns_of(files) | {"id": [f"{number:03}" for number in range(COUNT)]}
    where = WRITERS[name](columns, tmp_path / "data") if name in WRITERS else IN_MEMORY[name](columns)
    data = stoker.scan(where)
    assert (data.kind, len(data), data.problems) == (files.kind, COUNT, [])
    expected = samples(case.loader(files))
    for each in (where, data, pickle.loads(pickle.dumps(data)), copy.deepcopy(data)):
        found = samples(case.loader(each))
        assert sorted(found) == sorted(expected)
        assert found == expected or name == "Parquet"
    batch = next(iter(case.loader(data.select(range(COUNT - 1, -1, -1)), keep=["id"])))
    assert batch["id"].tolist() == [f"{COUNT - 1 - index:03}" for index in batch["indices"]]


def test_selections_and_sums_give_the_samples_of_their_parts(loose, tmp_path):
    case, files = loose
    archived = stoker.scan(WRITERS["tar shards"](columns_of(files), tmp_path / "data"))
    joined = files.select([7, 2]) + files.select([-1]) + (files if files.kind == "speech" else archived).select([0, 0])
    plain = {"train": False, "batch_size": 1} | ({} if files.kind == "speech" else {"augment": None})
    key = "lengths" if files.kind == "speech" else "images"
    whole = list(case.loader(files, **plain))
    for data in (joined, pickle.loads(pickle.dumps(joined))):
        for batch, index in zip(case.loader(data, **plain), [7, 2, COUNT - 1, 0, 0], strict=True):
            for name in {key, "labels", "boxes", "masks"}.intersection(batch):
                np.testing.assert_array_equal(batch[name], whole[index][name])


def test_a_pickle_or_a_kept_column_does_not_outlive_a_change_of_its_data(tmp_path):
    columns = columns_of(stoker.scan(CASES["classification"].write(tmp_path / "loose", 5))) | {"id": list(range(5))}
    data = stoker.scan(WRITERS["tar shards"](columns, tmp_path / "data"))
    pickled = pickle.dumps(data)
    WRITERS["tar shards"]({name: cells[::-1] for name, cells in columns.items()}, tmp_path / "new")
    (tmp_path / "new/shard-000.tar").replace(tmp_path / "data/shard-000.tar")
    with pytest.raises(StateError, match="have changed since"):
        pickle.loads(pickled)
    with pytest.raises(StateError, match="have changed since"):
        stoker.ClassificationLoader(data, batch_size=2, keep="id")
    with pytest.raises(ArgumentError, match="no column 'id' to keep"):
        stoker.ClassificationLoader(stoker.scan(tmp_path / "loose"), batch_size=2, keep="id")


def test_a_mapped_table_is_not_copied(tmp_path):
    columns = columns_of(stoker.scan(CASES["classification"].write(tmp_path / "loose", 2)))
    folder = WRITERS["a saved data set"]({name: cells * 500 for name, cells in columns.items()}, tmp_path / "data")
    before = pa.total_allocated_bytes()
    data = stoker.scan(folder)
    assert pa.total_allocated_bytes() - before < sum(file.stat().st_size for file in folder.glob("*.arrow")) / 10
    assert len(pickle.dumps(data)) < 2000
