"""The same calls on `datasets` and on stoker, and each reading the files of the other."""

import datetime
import decimal
import json
import os

import numpy as np
import pyarrow as pa
import pytest
import torch
from hypothesis import given, settings, strategies as st

import stoker
from schemas import NUMBERS, for_peer, form, peer, tables, write
from stoker import datasets as ours
from support import SHARED, run_python

# `datasets` cannot make float16 from Python's floats, and takes a column named _type for a feature.
COMMON = {"dtypes": [name for name in NUMBERS if name not in ("float16", "uint64")], "names": st.sampled_from("bca")}
KEYS = [0, -1, slice(None), slice(None, None, -2), [0, -1, 0], np.array([-1]), range(1)]
FORMATS = [(None, {}), ("numpy", {}), ("numpy", {"dtype": None}), ("torch", {}), ("torch", {"dtype": None})]
COLUMNS = {
    "n": list(range(12)),
    "x": [n / 4 for n in range(12)],
    "word": list("abcdefghijkl"),
    "tokens": [[n] * (n % 3 + 1) for n in range(12)],
    "meta": [{"w": n, "tags": ["t"] * (n % 2 + 1)} for n in range(12)],
}


@settings(max_examples=40)
@given(tables(tame=True, **COMMON))
def test_each_format_gives_the_same(tmp_path, table):
    features, rows = table
    theirs = write(tmp_path / "theirs.arrow", for_peer(features), rows, peer())
    assert write(tmp_path / "ours.arrow", features, rows) == theirs
    own, other = ours.Dataset.from_file(tmp_path / "theirs.arrow"), peer().Dataset.from_file(f"{tmp_path}/ours.arrow")
    assert (own.features, other.features) == (features, for_peer(features))
    assert other.to_list() == rows
    # With dtype=None, `datasets` rounds a float64 that lies directly in a dict to torch's default.
    is_rounded = any("': Value('float64')" in repr(feature) for feature in features.values())
    for format, options in FORMATS[: -1 if is_rounded else None]:
        own.set_format(format, **options)
        other.set_format(format, **options)
        for key in KEYS:
            assert form(own[key]) == form(other[key]), (format, options, key)
        for name in features:
            assert form(own[name][:]) == form(other[name][:])


@given(tables(**COMMON))
def test_saved_folders_cross_with_their_nulls(tmp_path, table):
    features, rows = table
    ours.Dataset.from_list(rows, features).save_to_disk(tmp_path / "ours", num_shards=2)
    other = peer().load_from_disk(tmp_path / "ours")
    assert other.features == for_peer(features)
    stored = [column.cast(getattr(column.type, "storage_type", column.type)) for column in other.data.columns]
    assert [column.to_pylist() for column in stored] == [[row[name] for row in rows] for name in features]


def test_files_are_no_larger(tmp_path):
    features = ours.Features({"image": ours.Array3D((8, 8, 3), "uint8"), "label": ours.Value("int32")})
    rows = [{"image": np.full((8, 8, 3), n % 256, np.uint8), "label": n} for n in range(2500)]
    own, theirs = write(tmp_path / "a", features, rows), write(tmp_path / "b", for_peer(features), rows, peer())
    assert own == theirs
    assert os.path.getsize(tmp_path / "a") <= 1.01 * os.path.getsize(tmp_path / "b")


def edit_in_place(row):
    row["tokens"].append(7)
    if row["n"] > 4:
        row["word"] = "late"
    return row


CALLS = {
    "select": lambda own: own.select([3, 1, 11]).select(range(1, 3)),
    "shuffle": lambda own: own.shuffle(seed=5).shard(3, 1),
    "shard": lambda own: own.shard(5, 1, contiguous=False),
    "sort": lambda own: own.shuffle(seed=1).sort(["word", "n"], reverse=[True, False]),
    "nulls first": lambda own: own.add_column("k", [2, None, 1] * 4).sort("k", True, "first"),
    "train": lambda own: own.train_test_split(0.3, seed=2)["train"],
    "test": lambda own: own.train_test_split(train_size=5, test_size=2, shuffle=False)["test"],
    "columns": lambda own: own.select_columns(["x", "n", "word"]).rename_column("n", "m").remove_columns("x"),
    "add_column": lambda own: own.shuffle(seed=0).add_column("flag", [True, False] * 6),
    "new column": lambda own: own.map(lambda row, index: {"y": row["x"] + index, "n": 0}, with_indices=True),
    "halved": lambda own: own.map(lambda row: {"n": row["n"] / 2}),
    "other type": lambda own: own.map(lambda row: {"n": [row["n"] > 3], "x": row["word"]}),
    "in place": lambda own: own.shuffle(seed=3).map(edit_in_place),
    "nothing": lambda own: own.map(lambda row: None),
    "removed": lambda own: own.map(lambda row: {"x": 1, "z": [[0.5]]}, remove_columns=["x", "meta"]),
    "unpacked": lambda own: own.map(lambda row: {**row, "k": {"a": row["n"]}}),
    "inputs": lambda own: own.map(lambda n, x, k: {"y": n * x * k}, input_columns=["n", "x"], fn_kwargs={"k": 2}),
    "batched": lambda own: own.map(lambda batch: {"y": np.float32(batch["n"])}, batched=True, batch_size=5),
    "dropped": lambda own: own.map(lambda batch: {"y": batch["n"]}, batched=True, batch_size=5, drop_last_batch=True),
    "resized": lambda own: own.map(lambda batch: {"y": batch["n"] * 2}, batched=True, remove_columns=list(COLUMNS)),
    "tokenizer": lambda own: own.map(lambda row: {"input_ids": row["tokens"], "attention_mask": [1]}),
    "formatted": lambda own: own.with_format("numpy").map(lambda row: {"y": row["tokens"] * 0.5}),
    "format columns": lambda own: own.with_format("torch", ["n"]).map(lambda row: {"y": row["x"] + 1}),
    "all columns": lambda own: own.with_format("numpy", ["x", "n"], output_all_columns=True, dtype=np.float16),
    "transform": lambda own: own.with_transform(lambda batch: {"double": [2 * n for n in batch["n"]]}),
    "filter": lambda own: own.shuffle(seed=0).filter(lambda row: row["n"] % 3),
    "filter batches": lambda own: own.filter(lambda x, at: np.add(x, at) > 4, True, False, "x", True, 5),
    "filter all": lambda own: own.filter(lambda row: False),
}


@pytest.mark.filterwarnings("ignore:Specifying null_placement")
@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_the_same(name):
    own, other = (CALLS[name](library.Dataset.from_dict(COLUMNS)) for library in (ours, peer()))
    assert (repr(own), repr(own.features)) == (repr(other), repr(other.features))
    assert form(list(own)) == form(list(other))
    assert form(list(own.iter(5))) == form(list(other.iter(5)))


@given(st.lists(st.integers(2, 9), min_size=2, max_size=4), st.integers(0, 99))
def test_a_stratified_split_is_the_same(counts, seed):
    labels = np.random.default_rng(seed).permutation(np.repeat(range(len(counts)), counts))
    splits = []
    for library in (ours, peer()):
        features = library.Features({"n": library.Value("int64"), "label": library.ClassLabel(len(counts))})
        whole = library.Dataset.from_dict({"n": list(range(len(labels))), "label": labels}, features)
        parts = whole.train_test_split(len(labels) // 2, stratify_by_column="label", seed=seed)
        splits.append({name: part["n"][:] for name, part in parts.items()})
    assert splits[0] == splits[1]


@pytest.mark.parametrize(
    "column",
    [
        [1, 2.5, None],
        [None, None],
        [[], [None, 1]],
        [{"b": 1}, {"a": "x"}, None],
        np.zeros((2, 3, 2), np.int16),
        [np.zeros((2, 1), np.float32), np.ones((1, 1), np.float32)],
        [np.uint8(3)],
        torch.ones(2, 2),
        [b"a", b""],
        [datetime.datetime(2020, 1, 2, 3, 4, 5, 6), None],
        [datetime.date(2020, 1, 2)],
        [datetime.timedelta(seconds=3)],
        [decimal.Decimal("1.25")],
    ],
)
def test_inferred_features_are_the_same(tmp_path, column):
    own, other = (library.Dataset.from_dict({"c": column}) for library in (ours, peer()))
    assert (repr(own.features), form(own[:])) == (repr(other.features), form(other[:]))
    own.save_to_disk(tmp_path)
    assert form(peer().load_from_disk(tmp_path)[:]) == form(other[:])


def test_images_and_undecoded_features_survive_a_save(tmp_path):
    features = peer().Features(image=peer().Image(), pair=peer().List(peer().Image()), film=peer().Video(decode=False))
    pixels, film = np.arange(12, dtype=np.uint8).reshape(2, 2, 3), {"bytes": b"film", "path": None}
    ours.Dataset.from_dict({"image": [pixels], "pair": [[pixels] * 2], "film": [film]}, features).save_to_disk(
        tmp_path / "own"
    )
    peer().load_from_disk(tmp_path / "own").save_to_disk(tmp_path / "a")
    own = ours.load_from_disk(tmp_path / "a")
    assert (own[0]["image"].size, own[0]["film"]) == ((2, 2), film)
    own.map(lambda row: {**row, "n": 1}).remove_columns("n").save_to_disk(tmp_path / "b")
    again = peer().load_from_disk(tmp_path / "b")
    assert again.features == features
    assert np.array_equal(again[0]["pair"][1], pixels)


def test_dicts_of_splits_cross(tmp_path):
    for writer, reader in ((ours, peer()), (peer(), ours)):
        splits = writer.Dataset.from_dict(COLUMNS).with_format("numpy", ["x"]).train_test_split(seed=0)
        splits["none"] = splits["test"].select([])
        splits.save_to_disk(tmp_path / writer.__name__)
        loaded = reader.load_from_disk(tmp_path / writer.__name__)
        assert (repr(loaded), loaded["train"].format) == (repr(splits), splits["train"].format)
        assert form(loaded["test"][:]) == form(splits["test"][:])


@pytest.mark.parametrize("first", ["datasets", "stoker.datasets"])
def test_both_can_be_imported_in_either_order(first):
    run_python(f"""
        import sys, pyarrow, {first}
        from stoker import datasets as ours
        own = ours.Dataset.from_dict({{"a": [[[1]]]}}, {{"a": ours.Array2D((1, 1), "int8")}})
        assert pyarrow.table(own).num_rows == 1 and ("datasets" in sys.modules) == {first == "datasets"}
        import datasets
        assert datasets.Dataset(pyarrow.table(own)).features["a"] == datasets.Array2D((1, 1), "int8")
        assert ours.Dataset(pyarrow.table(own)).features == own.features
    """)


@pytest.mark.parametrize("version", ["2.14.6", "3.6.0", "4.0.0", "5.2.0"])
@pytest.mark.parametrize("name", ["plain", "tensors"])
def test_the_files_of_each_version(real_data, version, name):
    folder = SHARED.parent / "arrow"
    text = (folder / f"{name}.expected.json").read_text()
    expected = json.loads(text, object_hook=lambda own: bytes.fromhex(own["hex"]) if "hex" in own else own)
    newest = ours.Dataset.from_file(folder / "datasets-5.2.0" / f"{name}.arrow")
    folder /= f"datasets-{version}"
    for own in (ours.Dataset.from_file(folder / f"{name}.arrow"), ours.load_from_disk(folder / f"{name}_saved")):
        assert own.features == newest.features
        assert own.to_list() == own.data.to_pylist() == expected
    assert list(ours.load_from_disk(folder / "dict_saved")) == ["train", "test"]


@pytest.mark.parametrize(
    "dtype", ["bool", "float", "large_string", "date32", "timestamp[ms, tz=UTC]", "decimal128(5, 2)"]
)
def test_arrow_types(dtype):
    assert ours.Value(dtype).pa_type == peer().Value(dtype).pa_type
    assert ours.ClassLabel(2).pa_type == peer().ClassLabel(2).pa_type


def test_the_info_is_read_through_the_data_set(tmp_path):
    info = peer().DatasetInfo(description="pets", license="MIT", dataset_size=8)
    peer().DatasetDict(train=peer().Dataset.from_dict({"n": [1]}, info=info)).save_to_disk(tmp_path)
    own, other = ours.load_from_disk(tmp_path), peer().load_from_disk(tmp_path)
    names = {name for name in vars(peer().arrow_dataset.DatasetInfoMixin) if name[0] != "_"} - {"info", "features"}
    assert {name: getattr(own["train"], name) for name in names} == {
        name: getattr(other["train"], name) for name in names
    }
    assert own.cleanup_cache_files() == other.cleanup_cache_files() == {"train": 0}


def test_no_feature_of_theirs_is_taken_for_a_misspelling():
    for kind, theirs in peer().features.features._FEATURE_TYPES.items():
        if not hasattr(ours, kind):
            features = ours.Features.from_dict({"c": {"_type": kind}})
            if isinstance(theirs.pa_type, pa.StructType):
                assert features.type == pa.struct({"c": theirs.pa_type})


@pytest.mark.parametrize("draws_before", [0, 5, 312])
def test_a_global_seed_picks_the_same_rows(draws_before):
    def picked(library):
        features = library.Features(row=library.Value("int64"), label=library.ClassLabel(num_classes=3))
        data = library.Dataset.from_dict({"row": range(30), "label": [0, 1, 2] * 10}, features)
        np.random.seed(7)  # noqa: NPY002
        np.random.random(draws_before)  # noqa: NPY002
        parts = [
            data.shuffle(),
            data.shuffle(seed=1),
            *data.train_test_split(0.2).shuffle().values(),
            *data.train_test_split(0.2, shuffle=False).values(),
            *data.train_test_split(0.3, stratify_by_column="label").values(),
            *data.train_test_split(generator=np.random.default_rng(1)).values(),
            data.map(lambda row: row).filter(lambda row: True).shuffle(),
        ]
        return [part["row"][:] for part in parts], np.random.random()  # noqa: NPY002

    assert picked(stoker.datasets) == picked(peer())
