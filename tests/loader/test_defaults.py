"""What is left to its default is settled when the loader is used, and a setting takes effect or is refused."""

import os

import pytest
import torch

import stoker
from clips import babble, write_clips
from stoker.errors import ArgumentError
from support import class_folders, digest, run_python, small_loader


def test_an_epoch_keeps_the_rank_that_it_began_with(annotations, monkeypatch):
    loader = small_loader(annotations)
    first = next(epoch := iter(loader))
    monkeypatch.setenv("WORLD_SIZE", "3")
    monkeypatch.setenv("RANK", "1")
    assert len(loader) == 2
    assert digest([first, *epoch]) == digest(small_loader(annotations, world_size=1))


def test_tasks_under_srun_are_not_ranks(annotations, monkeypatch):
    for name, value in {"SLURM_NTASKS": "2", "SLURM_PROCID": "1", "SLURM_STEP_TASKS_PER_NODE": "2"}.items():
        monkeypatch.setenv(name, value)
    assert len(digest(small_loader(annotations))) == 23


@pytest.mark.parametrize(
    "variables",
    [
        {"LOCAL_WORLD_SIZE": "2"},
        {"OMPI_COMM_WORLD_LOCAL_SIZE": "2"},
        {"SLURM_STEP_TASKS_PER_NODE": "1(x2),2", "SLURM_NODEID": "2"},
    ],
)
def test_threads_are_those_of_the_moment(annotations, monkeypatch, variables):
    loader, cores = small_loader(annotations), stoker._native.default_threads()
    # A batch script has these, and runs alone.
    monkeypatch.setenv("SLURM_TASKS_PER_NODE", "2")
    assert loader.stats()["threads"] == cores
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert loader.stats()["threads"] == max(cores // 2, 1)


def test_ranks_that_are_bound_to_their_cores_keep_them():
    """With two cores this can only show that the launcher's mask is no limit; the crate's tests have larger cases."""
    half = sorted(os.sched_getaffinity(0))[: max(stoker._native.default_threads() // 2, 1)]
    code = f"import os, stoker; os.sched_setaffinity(0, {half}); print(stoker._native.default_threads())"
    assert run_python(code, LOCAL_WORLD_SIZE="2") == str(len(half))


def test_torchs_seed_repeats_a_run(annotations):
    def run(seed):
        loaders = [small_loader(annotations, seed=None) for _ in range(2)]
        torch.manual_seed(seed)
        return [digest(loader) for loader in loaders], stoker.audio.LogMel(dither=0.1)(babble(800)).tobytes()

    (first, second), dithered = run(1)
    assert first != second
    assert run(1) == ([first, second], dithered)
    assert run(2)[0][0] != first
    assert run(2)[1] != dithered


def test_without_torch_numpys_seed_repeats_a_run(folder):
    code = """
        import sys, numpy, stoker
        for seed in (1, 1, 2):
            loader = stoker.DetectionLoader(stoker.detection.scan(sys.argv[1]), batch_size=1, size=8)
            numpy.random.seed(seed)
            print(loader.seed)
        assert "torch" not in sys.modules
    """
    first, again, other = run_python(code, folder).split()
    assert first == again != other


def test_a_seed_that_was_read_is_the_one_that_a_trainer_gets(annotations):
    loader = small_loader(annotations, seed=None)
    seed = loader.seed
    loader.sampler.set_epoch(0)
    assert digest(loader) == digest(small_loader(annotations, seed=seed))


def test_ranks_agree_after_each_has_used_the_loader_alone(annotations, monkeypatch):
    loaders, seen = [small_loader(annotations, seed=None) for _ in range(2)], []
    assert len({loader.seed for loader in loaders}) == 2
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, loader in enumerate(loaders):
        monkeypatch.setenv("RANK", str(rank))
        seen += [index for index, valid, _ in digest(loader) if valid]
    assert sorted(seen) == list(range(23))


def test_loops_side_by_side_repeat_no_epoch(annotations):
    loader, other = small_loader(annotations), small_loader(annotations)
    epochs = [digest(other) for _ in range(4)]
    stale = iter(loader)
    next(stale)
    assert list(map(digest, zip(*zip(loader, loader, strict=False), strict=True))) == epochs[1:3]
    next(stale)
    assert digest(loader) == epochs[3]


def test_an_assignment_takes_effect_or_is_refused(annotations, tmp_path):
    classification = stoker.ClassificationLoader(class_folders(tmp_path, 2), batch_size=2)
    clips = write_clips(tmp_path / "speech", [babble(800)])
    speech = stoker.SpeechLoader(None, clips, batch_size=1, features=stoker.audio.LogMel())
    for loader, name in ((classification, "mixup"), (speech, "augment"), (small_loader(annotations), "mosiac")):
        with pytest.raises(AttributeError, match=f"has no setting {name}"):
            setattr(loader, name, 0.8)

    class Named(stoker.ClassificationLoader):
        pass

    (own := Named(tmp_path, batch_size=2, classes=["cat", "dog"])).name = "pets"
    with pytest.raises(AttributeError, match="has no setting mixup"):
        own.mixup = 0.8


@pytest.mark.parametrize(
    "options",
    [
        {"speed_perturbation": {"min_rate": 0.9, "max_rate": 1.1}},
        {"spec_augment": {"time_masks": 1, "max_time": 5}},
        {"cutout_augment": {"masks": 1, "max_time": 5, "max_freq": 5}},
    ],
)
def test_speech_augmentation_needs_train(tmp_path, options):
    clips = write_clips(tmp_path, [babble(800)])
    with pytest.raises(ArgumentError, match="pass train=True"):
        stoker.SpeechLoader(None, clips, batch_size=1, features=stoker.audio.LogMel(), **options)


@pytest.mark.parametrize(
    "options", [{"scale": (0.5, 1)}, {"ratio": (1, 1)}, {"flip": 1}, {"train": True, "crop_fraction": 0.9}]
)
def test_a_crops_settings_need_that_crop(tmp_path, options):
    with pytest.raises(ArgumentError, match=list(options)[-1]):
        stoker.ClassificationLoader(class_folders(tmp_path, 2), batch_size=2, **options)
