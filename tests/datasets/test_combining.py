"""Joining, repeating, flattening and batching, beside `datasets`; and passing data sets between the two libraries."""

import copy
import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st

from schemas import form, peer
from stoker import datasets as ours
from stoker.datasets import ClassLabel, Dataset, List, Value, concatenate_datasets, from_hugging_face
from stoker.errors import ArgumentError

COLUMNS = {
    "n": [1, 1, 2, 2, 2, 3, 1],
    "text": ["a", "é", None, "", "dd", "e", "f"],
    "meta": [{"x": [row], "in": {"y": str(row)}} for row in range(7)],
    "gaps": [None if row % 3 == 0 else {"z": row} for row in range(7)],
}


def labelled(library, dataset):
    return dataset.cast_column("n", library.ClassLabel(names=["O", "Cat", "Dog", "Eel"]))


def both(dataset, library):
    with library.DatasetDict(a=dataset) as splits, splits["a"] as same:
        return splits.flatten()["a"].add_column("again", same["n"][:])


CALLS = {
    "flatten": lambda dataset, _: dataset.flatten(),
    "flatten chosen rows": lambda dataset, _: dataset.select([5, 0, 2]).flatten().with_format("arrow")[:].to_pydict(),
    "add_item": lambda dataset, _: dataset.select([2, 0]).add_item(dataset[1]).add_item({"n": 9, "new": 0.5}),
    "repeat": lambda dataset, _: dataset.skip(5).repeat(3),
    "repeat no times": lambda dataset, _: dataset.repeat(0),
    "batch": lambda dataset, _: dataset.shuffle(seed=0).batch(3),
    "batch without the last": lambda dataset, library: labelled(library, dataset).batch(3, drop_last_batch=True),
    "batch by a column": lambda dataset, _: dataset.batch(by_column="n"),
    "align": lambda dataset, library: labelled(library, dataset).align_labels_with_mapping(
        {"EEL": 0, "dog": 2, "cat": 1}, "n"
    ),
    "unique": lambda dataset, _: [dataset.unique("text"), dataset.select([6, 3, 5]).unique("n")],
    "with": both,
    "map by tables": lambda dataset, _: (
        dataset.with_format("arrow").map(lambda table: table[1:], batched=True, batch_size=3).with_format(None)
    ),
    "filter by frames": lambda dataset, _: (
        dataset.with_format("pandas").filter(lambda frame: frame["n"] > 1, batched=True).with_format(None)
    ),
}


def facts(result):
    return (form(result[:]), repr(dict(result.features))) if hasattr(result, "features") else form(result)


@pytest.mark.parametrize("call", CALLS)
def test_as_in_datasets(call):
    own, theirs = (facts(CALLS[call](library.Dataset.from_dict(COLUMNS), library)) for library in (ours, peer()))
    assert own == theirs


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=3),
    st.booleans(),
    st.sampled_from(["first_exhausted", "all_exhausted", "all_exhausted_without_replacement"]),
)
def test_interleaving_takes_the_rows_that_datasets_takes(counts, draws, strategy):
    weights = np.arange(1, len(counts) + 1)
    options = {"probabilities": list(weights / weights.sum()), "seed": 3} if draws else {}

    def rows(library):
        parts = [
            library.Dataset.from_dict({"n": range(10 * place, 10 * place + count)})
            for place, count in enumerate(counts)
        ]
        return library.interleave_datasets(parts, stopping_strategy=strategy, **options)["n"][:]

    assert rows(ours) == rows(peer())


@given(st.lists(st.tuples(st.integers(0, 2), st.slices(7) | st.just(slice(None))), min_size=1, max_size=4))
def test_joined_rows_stay_where_they_lie(tmp_path, pieces):
    whole = Dataset.from_dict(COLUMNS)
    whole.save_to_disk(tmp_path / "a", num_shards=2)
    whole.select_columns(["gaps", "meta", "text", "n"]).rename_column("n", "other").save_to_disk(tmp_path / "b")
    sources = [
        ours.load_from_disk(tmp_path / "a"),
        ours.load_from_disk(tmp_path / "b").rename_column("other", "n"),
        whole,
    ]
    joined = concatenate_datasets([sources[source].select(rows) for source, rows in pieces])
    expected = [row for _, rows in pieces for row in whole.to_list()[rows]]
    assert joined.to_list() == joined.data.to_pylist() == pickle.loads(pickle.dumps(joined)).to_list() == expected
    assert joined.flatten()["meta.in.y"][:] == [row["meta"]["in"]["y"] for row in expected]
    assert all(file["filename"].startswith(str(tmp_path)) for file in joined.cache_files)


def test_a_run_is_copied_as_its_rows_are():
    columns = {"text": ["é" * (row % 5) for row in range(3000)], "ids": [[row] * (row % 3) for row in range(3000)]}
    columns["both"] = [{"text": text, "ids": ids} for text, ids in zip(*columns.values(), strict=True)]
    dataset = Dataset.from_dict(columns).skip(1)
    assert dataset.flatten_indices()[:] == dataset.cast_column("ids", ours.LargeList(Value("int16")))[:] == dataset[:]
    with pytest.raises(ArgumentError, match='row 127, column "ids"'):
        dataset.cast_column("ids", List(Value("int8")))


def test_types_are_inferred_from_the_last_row_too():
    dataset = Dataset.from_dict(
        {"n": [1] * 2000 + [0.5], "late": [None] * 2000 + ["a"], "input_ids": [[1]] * 2000 + [[2**40]]}
    )
    assert dataset[-1] == {"n": 0.5, "late": "a", "input_ids": [2**40]}


def test_what_cannot_work_is_refused():
    dataset = labelled(ours, Dataset.from_dict(COLUMNS))
    for call, message in (
        (lambda: dataset.align_labels_with_mapping({"cat": 0, "dog": 1}, "n"), "label2id lacks 'Eel'"),
        (lambda: dataset.align_labels_with_mapping({"cat": 0, "dog": 1, "eel": 5}, "n"), "from 0 to 2"),
        (lambda: dataset.add_column("meta.x", range(7)).flatten(), "two columns would be called 'meta.x'"),
        (lambda: dataset.add_item({"text": [1]}), 'column "text"'),
        (lambda: dataset.unique("meta.x"), "there is no column"),
        (lambda: dataset.map(dict, disable_nullable=True), "disable_nullable is not supported"),
        (
            lambda: ours.interleave_datasets([dataset] * 2, [1, 0], stopping_strategy="all_exhausted"),
            "never be exhausted",
        ),
    ):
        with pytest.raises(ArgumentError, match=message):
            call()
    assert dataset.add_item({"n": "Dog"}).features["n"] == ClassLabel(names=["O", "Cat", "Dog", "Eel"])


def test_theirs_are_taken_over_without_a_copy(tmp_path):
    labelled(peer(), peer().Dataset.from_dict(COLUMNS)).save_to_disk(tmp_path, num_shards=2)
    saved = peer().load_from_disk(tmp_path)
    mapped = (
        saved.select(range(1, 6))
        .rename_column("text", "words")
        .remove_columns("gaps")
        .shuffle(seed=0, keep_in_memory=True)
    )
    changed = (
        saved.cast_column(
            "text",
            peer().Value("large_string"),
        )
        .add_column("more", range(7))
        .flatten()
    )
    for theirs in (saved, mapped.with_format("numpy", columns=["n"]), changed):
        own = from_hugging_face(peer().DatasetDict(train=theirs))["train"]
        assert (facts(own), own.format) == (facts(theirs), theirs.format)
    assert from_hugging_face(mapped).cache_files == saved.cache_files
    assert facts(peer().Dataset(from_hugging_face(mapped).data)) == facts(mapped)


def test_ours_pass_for_theirs():
    dataset = Dataset.from_dict(COLUMNS)
    assert isinstance(dataset, peer().Dataset)
    for again in (
        copy.copy(dataset),
        copy.deepcopy(dataset),
        pickle.loads(pickle.dumps(dataset)),
        dataset.__class__(pa.table(dataset)),
    ):
        assert (type(again), again[:]) == (Dataset, dataset[:])


def test_the_trainer_groups_by_the_length_column(tmp_path):
    from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments

    model = BertForSequenceClassification(
        BertConfig(vocab_size=8, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4)
    )
    arguments = TrainingArguments(
        tmp_path,
        per_device_train_batch_size=2,
        max_steps=2,
        train_sampling_strategy="group_by_length",
        remove_unused_columns=False,
        use_cpu=True,
        report_to=[],
    )
    columns = {"input_ids": [[row, row] for row in range(8)], "labels": [0, 1] * 4, "length": [5, 9, 1, 7, 3, 8, 2, 4]}
    trainer = Trainer(model, arguments, train_dataset=Dataset.from_dict(columns))
    assert list(trainer.get_train_dataloader().batch_sampler.sampler.lengths) == columns["length"]
    arguments.remove_unused_columns = True
    trainer = Trainer(model, arguments, train_dataset=Dataset.from_dict(columns | {"text": ["a"] * 8}))
    assert trainer.get_train_dataloader().dataset.column_names == ["input_ids", "labels"]
    assert trainer.train().global_step == 2
