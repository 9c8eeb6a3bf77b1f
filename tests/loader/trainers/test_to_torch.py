"""`to_torch()` in plain loops, and under Accelerate in one process."""

import pickle

import accelerate
import numpy as np
import pytest
import torch
from hypothesis import given, strategies as st

import stoker
from stoker.errors import ArgumentTypeError
from support import class_folders, digest, small_loader, small_voc


@pytest.fixture(scope="module")
def annotations(tmp_path_factory):
    return stoker.detection.scan(small_voc(tmp_path_factory.mktemp("voc"), 23))


@pytest.fixture
def accelerator():
    yield accelerate.Accelerator(cpu=True)
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)


def indices(batches):
    return [batch["indices"].tolist() for batch in batches]


def test_batches_are_tensors_on_the_loaders_memory(annotations, monkeypatch):
    made, iterate = [], stoker.loader.Loader._iterate
    monkeypatch.setattr(
        stoker.loader.Loader, "_iterate", lambda *given: (made.append(batch) or batch for batch in iterate(*given))
    )
    loader = small_loader(annotations).to_torch()
    assert isinstance(loader, torch.utils.data.DataLoader)
    assert (len(loader), len(loader.dataset), loader.batch_size) == (6, 23, 4)
    for batch in loader:
        assert batch.keys() == made[-1].keys()
        assert batch["images"].data_ptr() == made[-1]["images"].ctypes.data
        assert [boxes.data_ptr() for boxes in batch["boxes"]] == [boxes.ctypes.data for boxes in made[-1]["boxes"]]
        assert (batch["valid"].dtype, batch["labels"][0].dtype) == (torch.bool, torch.int64)
    monkeypatch.undo()
    assert digest(made) == digest(small_loader(annotations))


@given(st.integers(1, 30), st.integers(1, 12))
def test_all_ranks_have_one_size_in_every_step(annotations, world_size, batch_size):
    options = {"world_size": world_size, "batch_size": batch_size}
    ranks = [list(small_loader(annotations, rank=rank, **options).to_torch()) for rank in range(world_size)]
    assert len({tuple(len(batch["valid"]) for batch in batches) for batches in ranks}) == 1
    assert sum(int((~batch["valid"]).sum()) for batches in ranks for batch in batches) < world_size
    for rank, batches in enumerate(ranks):
        bare = small_loader(annotations, rank=rank, **options)
        for ours, theirs in zip(batches, bare, strict=True):
            np.testing.assert_array_equal(ours["images"][ours["valid"]], theirs["images"][theirs["valid"]])


def only_indices(batch):
    return batch["indices"].tolist()


def test_it_shares_the_loaders_place_and_settings(annotations):
    bare = small_loader(annotations)
    loader, expected = bare.to_torch(only_indices), indices(small_loader(annotations))
    assert next(iter(loader)) == expected[0]
    assert loader.state_dict() == bare.state_dict()
    assert list(pickle.loads(pickle.dumps(loader))) == expected[1:]
    loader.mosaic = 1.0
    assert bare.mosaic == loader.mosaic == 1.0
    with pytest.raises(AttributeError, match="no setting mosiac"):
        loader.mosiac = 0
    with pytest.raises(AttributeError, match="shuffle is fixed"):
        loader.shuffle = False
    with pytest.raises(ArgumentTypeError, match="get_train_dataloader"):
        next(iter(torch.utils.data.DataLoader(loader.dataset)))


@pytest.mark.parametrize("prepares", [False, True])
@pytest.mark.parametrize("steps", [0, 2, 6])
def test_skipped_batches_are_not_loaded(annotations, accelerator, prepares, steps):
    bare, expected = small_loader(annotations), small_loader(annotations)
    loader = accelerator.prepare(bare.to_torch()) if prepares else bare.to_torch()
    expected.set_epoch(2), loader.set_epoch(2)
    rest = accelerate.skip_first_batches(loader, steps)
    assert (len(rest), indices(rest)) == (6 - steps, indices(expected)[steps:])
    assert bare.stats()["batches"] == 6 - steps
    assert indices(loader) == indices(expected)


def test_accelerate_replays_an_epoch_only_when_asked_to(annotations, accelerator):
    expected = small_loader(annotations)
    first, second = indices(expected), indices(expected)
    loader = accelerator.prepare(small_loader(annotations).to_torch())
    next(iter(loader))
    assert indices(batch for _, batch in zip(range(3), loader, strict=False)) == first[:3]
    assert indices(loader) == second
    loader.set_epoch(0)
    assert indices(loader) == first


def test_a_peek_inside_a_loop_under_accelerate_costs_no_epoch(annotations, accelerator):
    loader, expected = accelerator.prepare(small_loader(annotations).to_torch()), small_loader(annotations)
    for _ in range(3):
        assert indices(next(iter(loader)) and batch for batch in loader) == indices(expected)


def test_the_state_leaves_out_the_batch_that_accelerate_fetches_ahead(annotations, accelerator):
    bare, loader = small_loader(annotations), small_loader(annotations).to_torch()
    for _ in zip(accelerator.prepare(loader), bare, strict=True):
        assert loader.state_dict() == bare.state_dict()
    assert loader.state_dict() == bare.state_dict()


def test_the_habits_of_a_script_for_image_folder(tmp_path):
    loader = stoker.ClassificationLoader(class_folders(tmp_path, 4), batch_size=2, size=8)
    assert loader.to_torch().dataset.classes == ["cat", "dog"]
    with pytest.raises(TypeError, match="call its to_torch"):
        next(iter(torch.utils.data.DataLoader(loader)))
