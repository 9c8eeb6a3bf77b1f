"""The engine in depth, through `DetectionLoader`. test_contract.py holds every loader to its promises."""

import json
import shutil
import warnings

import numpy as np
import pytest
from hypothesis import given, strategies as st

import stoker
import stoker.imgaug.augmenters as iaa
from stoker import reference
from stoker.errors import BadSamplesError, DataWarning, StateError
from strategies import seeds
from support import STORED, digest, giant_bmp, small_loader, small_voc


def indices(batches):
    return [index for index, _, _ in digest(batches)]


def test_a_batch(annotations):
    loader = small_loader(annotations, shuffle=False, augment=None)
    batches = list(loader)
    assert len(loader) == len(batches) == 6
    assert indices(batches) == list(range(23))
    last = batches[-1]
    assert (last["images"].shape, last["images"].dtype) == ((3, 3, 20, 24), np.float32)
    assert last["images"].flags.c_contiguous
    assert last["images"].flags.writeable
    assert [(boxes.shape, boxes.dtype) for boxes in last["boxes"]] == [((1, 4), np.float32)] * 3
    assert (last["labels"][0].dtype, last["indices"].dtype, last["valid"].dtype) == (np.int64, np.int64, bool)


@given(seeds, st.integers(0, 2**40))
def test_the_order_equals_the_reference(annotations, seed, epoch):
    loader = small_loader(annotations, seed=seed)
    loader.set_epoch(epoch)
    assert indices(loader) == reference.random.order(23, seed, epoch)


@given(st.integers(1, 30), st.integers(1, 12), st.booleans())
@pytest.mark.filterwarnings("ignore:drop_last leaves no batch")
def test_ranks_share_an_epoch(annotations, world_size, batch_size, drop_last):
    options = {"world_size": world_size, "batch_size": batch_size, "drop_last": drop_last}
    loaders = [small_loader(annotations, rank=rank, **options) for rank in range(world_size)]
    epochs = [list(loader) for loader in loaders]
    steps, tail = divmod(23, world_size * batch_size)
    tail = 0 if drop_last else tail
    assert {*map(len, epochs), *map(len, loaders)} == {steps + (tail > 0)}
    samples = [sample for epoch in epochs for sample in digest(epoch)]
    whole = digest(small_loader(annotations))[: steps * world_size * batch_size + tail]
    assert sorted(sample for sample in samples if sample[1]) == sorted(whole)
    assert len(samples) - len(whole) == (max(0, world_size - tail) if tail else 0)


@given(st.integers(1, 3), st.integers(1, 5), st.integers(1, 5))
def test_resuming_on_another_world_size(annotations, before, after, batch_size):
    seen = []
    for rank in range(before):
        loader = small_loader(annotations, rank=rank, world_size=before)
        seen += digest([next(iter(loader))])
    for rank in range(after):
        resumed = small_loader(annotations, rank=rank, world_size=after, batch_size=batch_size)
        resumed.load_state_dict(loader.state_dict())
        seen += [sample for sample in digest(resumed) if sample[1]]
    assert sorted(seen) == sorted(digest(small_loader(annotations)))


def test_a_state_follows_its_data_to_another_folder_but_fits_no_other(annotations, folder, tmp_path):
    state = small_loader(annotations).state_dict()
    moved = shutil.copytree(folder, tmp_path / "moved")
    small_loader(stoker.detection.scan(moved)).load_state_dict(state)
    label = moved / "Annotations" / "0003.xml"
    label.write_text(label.read_text().replace("<xmin>2", "<xmin>1"))
    with pytest.raises(StateError, match="other data"):
        small_loader(stoker.detection.scan(moved)).load_state_dict(state)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 2}, "upgrade stoker"),
        ({"shuffle": False}, "shuffle=False"),
        ({"consumed": 24}, "24 of 23"),
        ({"epoch": -1}, "not what state_dict"),
        ({"seed": object()}, "not what state_dict"),
    ],
)
def test_a_state_that_does_not_fit_is_refused(annotations, change, words):
    loader = small_loader(annotations)
    with pytest.raises(StateError, match=words):
        loader.load_state_dict(loader.state_dict() | change)


def test_a_stored_state_resumes_where_it_was(annotations):
    stored = json.loads((STORED / "loader-state-v1.json").read_text())
    loader = small_loader(annotations, seed=None)
    loader.load_state_dict(stored["state"])
    batches = list(loader)
    assert indices(batches) == stored["remaining_indices"]
    np.testing.assert_allclose(batches[0]["boxes"][0], stored["next_boxes"], atol=1e-3)


def test_a_new_augmenter_takes_effect_with_the_next_epoch(annotations):
    loader = small_loader(annotations, mean=0, std=1)
    epoch = iter(loader)
    next(epoch)
    loader.augment = iaa.Multiply(0)
    assert all(batch["images"].any() for batch in epoch)
    assert not any(batch["images"].any() for batch in loader)


def test_batches_that_are_held_are_never_overwritten(annotations):
    loader = small_loader(annotations, size=(200, 200))
    held = [(batch["images"][1, 2], batch["images"][1, 2].copy()) for batch in loader]
    digest(loader)
    for view, copy in held:
        np.testing.assert_array_equal(view, copy)


def damaged(folder, count, bad):
    annotations = stoker.detection.scan(small_voc(folder, count))
    for number, index in enumerate(bad):
        path = folder / "JPEGImages" / f"{index:04}.png"
        if number % 3 == 0:
            path.write_bytes(path.read_bytes()[:100])
        elif number % 3 == 1:
            path.write_bytes(giant_bmp())
        else:
            path.unlink()
    return annotations


def test_bad_samples_are_replaced_warned_of_once_and_listed(tmp_path):
    annotations = damaged(tmp_path, 20, [2, 7, 11])
    loader = small_loader(annotations, threads=3)
    with pytest.warns(DataWarning) as caught:
        first, second = digest(loader), digest(loader)
    for warning, words in zip(
        sorted(str(warning.message) for warning in caught),
        ["0002.png: the file ends", "0007.png: an image of 90000 x 90000", "0011.png: no such file"],
        strict=True,
    ):
        assert words in warning
    assert [(bad.sample_index, bad.file) for bad in loader.bad_samples] == [
        (index, annotations[index]["filename"]) for index in (2, 7, 11)
    ]
    for epoch in (first, second):
        assert len(epoch) == 20
        assert sorted(index for index, valid, _ in epoch if valid) == sorted({*range(20)} - {2, 7, 11})
    with pytest.warns(DataWarning):
        assert digest(small_loader(annotations, threads=1)) == first


@pytest.mark.parametrize(
    ("count", "bad", "options"),
    [(20, 11, {}), (20, 20, {}), (1, 1, {}), (20, 1, {"max_bad_samples": 0}), (64, 50, {"rank": 0, "world_size": 8})],
)
def test_too_many_bad_samples_end_the_epoch(tmp_path, count, bad, options):
    warnings.simplefilter("ignore", DataWarning)
    epoch = iter(small_loader(damaged(tmp_path, count, range(bad)), **options))
    for _ in range(2):
        with pytest.raises(BadSamplesError, match=r"\d{4}\.png: "):
            list(epoch)


def test_a_faulty_augmenter_is_not_blamed_on_the_data(annotations):
    loader = small_loader(annotations, augment=iaa.GaussianBlur(1e6))
    with pytest.raises(stoker.errors.ArgumentError, match="GaussianBlur: sigma"):
        list(loader)
    assert loader.bad_samples == []


def test_the_stages_are_named(annotations):
    assert list(small_loader(annotations).stats()["stage_seconds"]) == ["read", "decode", "augment", "render"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"size": (1, 2, 3)}, r"size must be \(height, width\)"),
        ({"size": (0, 5)}, "height in size"),
        ({"size": (10**6, 10**6)}, "size: .* max_pixels"),
        ({"mean": (123.7, 116.3, 103.5)}, "mean is on the scale of 0 to 1"),
        ({"std": 0}, "std must be above 0"),
        ({"fill": (1, 2)}, "one number or three"),
        ({"augment": [iaa.Fliplr()]}, "augment must be a transform or a function"),
    ],
)
def test_wrong_arguments_are_named(annotations, options, words):
    with pytest.raises(stoker.StokerError, match=words):
        small_loader(annotations, **options)
