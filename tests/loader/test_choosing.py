"""`weights=`, `samples_per_epoch=` and `cache=`, on storage whose reads are cheap and on storage of blocks."""

import os
import pickle
from itertools import islice

import numpy as np
import pytest

import stoker
from loader_cases import CASES, samples
from stoker.errors import ArgumentError, DataWarning, StateError
from support import class_folders, small_voc
from table_writers import WRITERS, columns_of

LABELS = [0] * 16 + [1] * 3 + [2]


@pytest.fixture(scope="module", params=["CSV", "Parquet"])
def data(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("choosing")
    columns = columns_of(stoker.scan(class_folders(folder / "loose", len(LABELS)))) | {"label": LABELS}
    return stoker.scan(WRITERS[request.param](columns, folder / "data"))


def make(data, **options):
    return CASES["classification"].loader(data, **options)


def drawn(loader):
    return np.array([sample.index for sample in samples(loader) if sample.valid])


def test_samples_come_as_often_as_their_weights_say(data):
    counts = np.bincount(drawn(make(data, weights=[1, 3, 0, 4] + [0] * 16, samples_per_epoch=2000, batch_size=50)))
    np.testing.assert_allclose(counts, [250, 750, 0, 1000], atol=70)
    assert counts[2] == 0
    balanced = drawn(make(data, train=False, weights="balanced", samples_per_epoch=1500, batch_size=50))
    np.testing.assert_allclose(np.bincount(data.labels[balanced]), 500, atol=70)


def test_a_sample_without_weight_never_stands_in_for_a_bad_one(tmp_path):
    data = stoker.scan(class_folders(tmp_path, 20))
    os.remove(data.files[3])
    with pytest.warns(DataWarning, match="is replaced"):
        epoch = samples(make(data, weights=np.isin(range(20), [3, 7]), max_bad_samples=20))
    assert {sample.index for sample in epoch} == {7}


def test_a_long_epoch_passes_over_all_samples_evenly_with_new_draws(data):
    loader = make(data, samples_per_epoch=50)
    epoch = samples(loader)
    assert (len(loader), len(set(epoch))) == (13, 50)
    assert set(np.bincount([sample.index for sample in epoch])) == {2, 3}


def test_short_epochs_take_other_samples_each_time(data):
    loader = make(data, samples_per_epoch=7)
    epochs = [drawn(loader).tolist() for _ in range(30)]
    assert all(len(set(epoch)) == 7 for epoch in epochs)
    assert {index for epoch in epochs for index in epoch} == set(range(len(LABELS)))


@pytest.mark.parametrize("options", [{"weights": "balanced"}, {"samples_per_epoch": 47}, {"samples_per_epoch": 15}])
def test_ranks_and_resuming_hold(data, options):
    whole = [
        sample
        for rank in range(2)
        for sample in samples(make(data, rank=rank, world_size=2, **options))
        if sample.valid
    ]
    assert len(set(whole)) == options.get("samples_per_epoch", len(LABELS))
    before = [make(data, rank=rank, world_size=2, **options) for rank in range(2)]
    seen = [sample for loader in before for sample in samples(islice(loader, 1))]
    for rank in range(3):
        resumed = make(data, rank=rank, world_size=3, **options)
        resumed.load_state_dict(before[0].state_dict())
        seen += [sample for sample in samples(pickle.loads(pickle.dumps(resumed))) if sample.valid]
    assert sorted(seen) == sorted(whole)
    with pytest.raises(StateError):
        make(data).load_state_dict(before[0].state_dict())


def test_images_are_balanced_by_their_rarest_class(tmp_path):
    image = stoker.scan(small_voc(tmp_path, 1)).files[0]
    classes = [[0]] * 7 + [[0, 1], []]
    table = {"image": [image] * 9, "boxes": [[[1, 1, 5, 5]] * len(own) for own in classes], "labels": classes}
    loader = stoker.DetectionLoader(
        stoker.scan(table, box_format="xyxy"), size=8, batch_size=100, weights="balanced", samples_per_epoch=900, seed=0
    )
    np.testing.assert_allclose(np.bincount(np.maximum(drawn(loader), 6))[6:], 300, atol=50)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": [1, 2]}, "20 samples, and 2 weights"),
        ({"weights": [1, -1]}, "sample 1 is -1"),
        ({"weights": [0] * 20}, "add up to 0"),
        ({"weights": "even"}, "balanced"),
        ({"weights": "balanced", "shuffle": False}, "shuffle=False"),
        ({"samples_per_epoch": 0}, "1 or more"),
        ({"cache": "disk"}, "path of a folder"),
        ({"cache_size": 5}, "without cache="),
    ],
)
def test_wrong_settings_are_named(data, options, words):
    with pytest.raises(ArgumentError, match=words):
        make(data, **options)


@pytest.mark.parametrize("name", ["classification", "detection in mosaics", "segmentation", "speech"])
def test_a_cache_in_memory_changes_no_batch_and_spares_the_disk(name, tmp_path):
    case = CASES[name]
    path = case.write(tmp_path, 9)
    plain, cached = case.loader(path), case.loader(path, cache="ram")
    expected = [samples(plain), samples(plain)]
    assert samples(cached) == expected[0]
    for file in tmp_path.glob(case.files):
        file.unlink()
    assert samples(cached) == expected[1]


def test_a_cache_folder_keeps_to_its_size_and_never_gives_stale_bytes(tmp_path):
    folder, cache = class_folders(tmp_path / "data", 12), tmp_path / "cache"
    size = sum(file.stat().st_size for file in folder.glob("*/*")) // 2
    for _ in range(2):
        assert samples(make(folder, cache=cache, cache_size=size)) == samples(make(folder))
        assert size / 2 < sum(file.stat().st_size for file in cache.iterdir()) <= size
    next(cache.iterdir()).write_bytes(b"cut short")
    files = sorted(folder.glob("*/*"))
    for file, content in zip(files, [file.read_bytes() for file in reversed(files)], strict=True):
        file.write_bytes(content)
        os.utime(file, (1, 1))
    assert samples(make(folder, cache=cache)) == samples(make(folder))
