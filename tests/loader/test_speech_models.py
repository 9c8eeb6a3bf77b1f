"""What a speech loader does for today's models: their front ends, batches by seconds, and noise."""

import json
import pickle
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stoker
from clips import babble, float_wav, write_clips
from front_ends import ALL
from sounds import checksums, hiss, json_lines, small_corpus, sound_file, voice
from stoker.audio import KaldiFbank, Waveform, WhisperLogMel
from stoker.errors import ArgumentError, BadSamplesError, DataWarning, StateError
from support import STORED
from table_writers import write_parquet

AUGMENTATION = {
    "speed_perturbation": {"min_rate": 0.9, "max_rate": 1.1, "discrete": True},
    "spec_augment": {"freq_masks": 1, "max_freq": 9, "time_masks": 2, "max_time": 0.2, "time_warp": 2},
}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return stoker.scan(small_corpus(tmp_path_factory.mktemp("corpus")))


def loader(data, **options):
    sizing = {} if "batch_seconds" in options else {"batch_size": 4}
    return stoker.SpeechLoader(data, **{"features": Waveform(), "train": True, "seed": 3} | sizing | options)


def waves(batches):
    return {
        index: wave[:length]
        for batch in batches
        for index, wave, length in zip(batch["indices"].tolist(), batch["features"], batch["lengths"], strict=True)
    }


@pytest.mark.parametrize("name", ALL)
def test_a_batch_is_what_the_front_end_gives_for_its_clips(corpus, name):
    batch = next(iter(loader(corpus, features=ALL[name]())))
    indices = batch["indices"].tolist()
    np.testing.assert_equal((batch["features"], batch["lengths"]), ALL[name]()([corpus.load(i)[0] for i in indices]))
    assert batch["texts"] == [f"word {index}" for index in indices]
    if "waveform" in name:
        assert_array_equal(batch["mask"], np.arange(batch["features"].shape[1]) < batch["lengths"][:, None])


@pytest.mark.parametrize("name", ALL)
def test_augmentation_equals_the_reference(corpus, name):
    options = {"speed_perturbation": AUGMENTATION["speed_perturbation"]} if "waveform" in name else AUGMENTATION
    found, expected = (
        next(iter(loader(corpus, features=ALL[name](), backend=own, **options))) for own in ("rust", "reference")
    )
    assert found["lengths"].tolist() == expected["lengths"].tolist()
    assert abs(found["features"] - expected["features"]).mean() < 1e-3


def test_time_masks_as_a_share_grow_with_the_clip_and_a_warp_keeps_the_ends(tmp_path):
    files = write_clips(tmp_path, [babble(16_000), babble(160_000)])
    masking = loader(files, features=KaldiFbank(), shuffle=False, spec_augment={"time_masks": 1, "max_time": 0.1})
    batches = [batch for _ in range(40) for batch in masking]
    widths = np.array([(np.ptp(batch["features"], axis=2) == 0).sum(axis=1) - [900, 0] for batch in batches])
    assert 7 <= widths[:, 0].max() <= 9
    assert 80 <= widths[:, 1].max() <= 99
    plain, warped = (
        next(iter(loader(files, features=KaldiFbank(), shuffle=False, spec_augment=own)))["features"][1]
        for own in (None, {"time_warp": 80})
    )
    assert_allclose(warped[[0, -1]], plain[[0, -1]], atol=1e-5)
    assert abs(warped - plain).mean() > 0.1


def test_one_channel(tmp_path):
    (tmp_path / "a.wav").write_bytes(sound_file(samples := hiss(999, 2), "WAV", "FLOAT"))
    table = {"audio": [str(tmp_path / "a.wav")], "text": ["a"]}
    stoker.pack.write(table, tmp_path / "whole")
    for data in (table, tmp_path / "whole"):
        assert_array_equal(waves(loader(data, channel=1))[0], samples[:, 1])
    stoker.pack.write(table | {"offset": [0], "duration": [0.03]}, tmp_path / "cut")
    with pytest.raises(ArgumentError, match="has averaged the channels"):
        loader(stoker.scan(tmp_path / "cut").select([0]), channel=0)


def test_noise_has_its_chance_and_its_snr(corpus, tmp_path):
    write_clips(tmp_path / "noise/street", [hiss(500, level=0.01), np.pad(hiss(3000), (60_000, 0))])
    clean, ratios = waves(loader(corpus)), []
    noisy = loader(corpus, noise={"data": tmp_path / "noise", "min_snr": 5, "max_snr": 15, "p": 0.75})
    for index, wave in (pair for _ in range(8) for pair in waves(noisy).items()):
        if (added := wave - clean[index]).any():
            ratios.append(10 * np.log10(np.sum(clean[index] ** 2) / np.sum(added**2)))
    assert 0.65 < len(ratios) / (8 * 23) < 0.85
    assert 4.99 < min(ratios) < 5.5 < 14.5 < max(ratios) < 15.01
    assert noisy.problems == []


def test_reverb_and_gain(corpus, tmp_path):
    rooms = write_clips(tmp_path, [np.float32([0, 0, 0.5, 0, 0.25])])
    clean = waves(loader(corpus))
    for index, wave in waves(
        loader(corpus, reverb={"data": rooms, "p": 1}, gain={"min_db": -20, "max_db": -20})
    ).items():
        heard = np.convolve(clean[index], [1, 0, 0.5])[:-2]
        assert_allclose(wave, 0.1 * heard * np.linalg.norm(clean[index]) / np.linalg.norm(heard), atol=1e-6)


def test_a_silent_noise_file_is_a_problem_with_its_line(corpus, tmp_path):
    files = write_clips(tmp_path, [hiss(900), np.zeros(900)])
    noisy, clean = loader(corpus, noise={"data": files, "p": 1}), waves(loader(corpus))
    with pytest.warns(DataWarning, match=r"files\.txt:2: .*1\.wav: it is silent") as caught:
        assert all((wave != clean[index]).any() for index, wave in waves(noisy).items())
    assert (len(caught), [problem[:2] for problem in noisy.problems]) == (1, [(str(files), 2)])
    with pytest.raises(BadSamplesError, match=r"no clip for noise .*1\.wav: it is silent"):
        list(loader(corpus, noise={"data": tmp_path / "1.wav", "p": 1}))


@pytest.fixture(scope="module")
def spread(tmp_path_factory):
    """Clips of 0.02 to 0.3 s, which are parts of one file."""
    folder = tmp_path_factory.mktemp("spread")
    (folder / "a.wav").write_bytes(float_wav(voice(16000)))
    seconds = [0.02 + 0.28 * (number * 389 % 600 / 600) ** 2 for number in range(600)]
    lines = [{"audio_filepath": "a.wav", "offset": 0.1, "duration": round(own, 3), "text": "a"} for own in seconds]
    return stoker.scan(json_lines(folder / "list.json", lines))


def indices_of(batches):
    return [batch["indices"][batch["valid"]].tolist() for batch in batches]


@pytest.mark.parametrize("world_size", [1, 3, 7])
@pytest.mark.parametrize("train", [True, False])
def test_seconds_bound_each_batch_and_every_clip_comes_once(spread, world_size, train):
    ranks = [
        loader(spread, batch_seconds=1, train=train, rank=rank, world_size=world_size) for rank in range(world_size)
    ]
    epochs = [[list(rank) for rank in ranks] for _ in range(2)]
    for epoch in epochs:
        assert {len(batches) for batches in epoch} == {len(ranks[0])}
        assert sorted(index for batches in epoch for own in indices_of(batches) for index in own) == list(range(600))
        masks = [batch["mask"] for batches in epoch for batch in batches]
        assert all(mask.size <= 16000 and mask.mean() > 0.9 for mask in masks)
        assert np.median([mask.size for mask in masks]) > 0.8 * 16000
    first, second = ({frozenset(own) for batches in epoch for own in indices_of(batches)} for epoch in epochs)
    assert len(first & second) < len(first) / 2 if train else first == second


def test_slowed_clips_and_stand_ins_keep_within_the_seconds(spread, tmp_path):
    slowed = loader(spread, batch_seconds=0.31, speed_perturbation={"min_rate": 1.1, "max_rate": 1.3})
    assert max(batch["mask"].size for batch in slowed) <= 0.31 * 16000
    gone = json_lines(tmp_path / "gone.json", [{"audio_filepath": "gone.wav", "duration": 0.03, "text": "a"}] * 8)
    with pytest.warns(DataWarning, match="gone.wav"):
        assert max(batch["mask"].size for batch in loader(spread + stoker.scan(gone), batch_seconds=1)) <= 16000


@pytest.mark.parametrize(("world_size", "seconds"), [(2, 1), (3, 1), (1, 0.5), (2, 2)])
def test_a_resume_by_seconds_loses_and_repeats_nothing(spread, world_size, seconds):
    ranks = [loader(spread, batch_seconds=1, rank=rank, world_size=2) for rank in range(2)]
    iterations = list(map(iter, ranks))
    before = [own for batches in iterations for own in indices_of(islice(batches, 9))]
    state, after = json.loads(json.dumps(ranks[0].state_dict())), []
    assert state == ranks[1].state_dict()
    for rank in range(world_size):
        resumed = loader(spread, batch_seconds=seconds, seed=None, rank=rank, world_size=world_size)
        resumed.load_state_dict(state)
        after.append(list(pickle.loads(pickle.dumps(resumed))))
        assert all(batch["mask"].size <= 16000 * seconds for batch in after[-1])
    assert len(set(map(len, after))) == 1
    assert sorted(np.concatenate(before + [own for batches in after for own in indices_of(batches)])) == list(
        range(600)
    )
    if (world_size, seconds) == (2, 1):
        assert list(map(indices_of, after)) == list(map(indices_of, iterations))
    with pytest.raises(StateError):
        loader(spread, bucket=True).load_state_dict(state)


def test_a_stored_state_by_seconds_gives_the_same_batches(spread):
    stored = json.loads((STORED / "seconds-state-v1.json").read_text())
    (resumed := loader(spread, batch_seconds=1)).load_state_dict(stored["state"])
    assert indices_of(islice(resumed, 3)) == stored["next"]


def test_accelerate_skips_steps_by_seconds(spread):
    import torch
    from accelerate import skip_first_batches

    def made():
        torch.manual_seed(1)
        (own := loader(spread, batch_seconds=1, seed=None)).set_epoch(0)
        return own.to_torch()

    assert indices_of(skip_first_batches(made(), 5)) == indices_of(made())[5:]


def test_drop_last_by_seconds_and_row_groups(corpus, tmp_path):
    steps = len(loader(corpus, batch_seconds=0.5))
    for rank in range(3):
        batches = list(loader(corpus, batch_seconds=0.5, drop_last=True, rank=rank, world_size=3))
        assert (len(batches), all(batch["valid"].all() for batch in batches)) == (steps // 3, True)
    table = write_parquet({"audio": [entry.path for entry in corpus], "text": corpus.transcripts}, tmp_path / "data")
    np.testing.assert_equal(waves(loader(table, batch_seconds=0.5)), waves(loader(corpus)))


def test_a_clip_that_is_too_long_is_a_problem_and_is_never_cut(tmp_path):
    files = write_clips(tmp_path, [babble(479_000), babble(481_600), babble(900)])
    with pytest.warns(DataWarning, match=r"files\.txt:2: .*1\.wav: it lasts 30\.10 s, more than batch_seconds=30,"):
        assert sorted(waves(by_seconds := loader(files, batch_seconds=30))) == [0, 2]
    assert [problem.line for problem in by_seconds.problems] == [2]
    assert loader(files, batch_seconds=30, max_duration=30).problems == []
    slowed = {"features": WhisperLogMel(), "speed_perturbation": {"min_rate": 1.1, "max_rate": 1.1}, "shuffle": False}
    with pytest.warns(DataWarning, match=r"1\.wav: line 2 of its list: it lasts 30\.100 s"):
        [batch] = loader(files, **slowed)
    assert (batch["valid"].tolist(), batch["lengths"][0]) == ([True, False, True], 3000)
    lines = [{"audio_filepath": f"{n}.wav", "duration": own, "text": "a"} for n, own in enumerate([29.9375, 30.1])]
    with pytest.warns(DataWarning, match=r"list\.json:2: .* more than the 30 s that Whisper's"):
        assert indices_of(loader(json_lines(tmp_path / "list.json", lines), **slowed)) == [[0]]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"batch_size": 2, "batch_seconds": 9}, "one of batch_size and batch_seconds"),
        ({"batch_seconds": 9, "samples_per_epoch": 5}, "each sample once"),
        ({"batch_seconds": 0.11, "min_duration": 0.2}, "no clip lasts"),
        ({"gain": {}, "train": False}, "for training"),
        ({"gain": {"min_db": 9}}, "gain's max_db"),
        ({"noise": {"data": "noise", "snr": 5}}, "no setting 'snr'"),
        ({"spec_augment": {"time_warp": 5}}, "Waveform"),
    ],
)
def test_what_cannot_work_is_named(corpus, options, words):
    with pytest.raises(ArgumentError, match=words):
        loader(corpus, **options)


def test_threads_and_pickles_change_no_noisy_batch(corpus):
    options = {"features": KaldiFbank(), "noise": corpus, "reverb": corpus, "gain": {}, **AUGMENTATION}
    expected = checksums(loader(corpus, threads=1, **options))
    assert checksums(pickle.loads(pickle.dumps(loader(corpus, threads=3, **options)))) == expected


def test_a_clip_that_is_too_long_names_its_own_list(corpus, tmp_path):
    files = write_clips(tmp_path / "long", [babble(900), babble(481_600)])
    rows = [{"audio_filepath": "1.wav", "duration": 30.1, "text": "a"}]
    listed = json_lines(tmp_path / "long/list.json", rows)
    with pytest.warns(DataWarning, match=r"list\.json:1: .* more than batch_seconds"):
        assert loader(corpus + stoker.scan(listed), batch_seconds=9).problems[0][:2] == (str(listed), 1)
    unmeasured = loader(stoker.scan(files).select([1, 0, 0]), features=WhisperLogMel())
    with pytest.warns(DataWarning, match="is replaced"):
        list(unmeasured)
    [problem] = unmeasured.problems
    assert str(problem).startswith(f"{files}:2: {tmp_path}/long/1.wav: it lasts 30.100 s")


def test_a_duration_that_cuts_its_clip_is_warned_of(tmp_path):
    write_clips(tmp_path, [babble(31_000)])
    stated = [{"duration": 1.9}, {"duration": 1}, {"duration": 1, "offset": 0}, {"duration": 1.9375}]
    files = json_lines(tmp_path / "list.json", [{"audio_filepath": "0.wav", "text": "a", **own} for own in stated])
    assert [problem.line for problem in stoker.scan(files).select([3, 2, 1, 0]).check_files()[1]] == [2]
    with pytest.warns(DataWarning, match=r"list\.json:2: .* lasts 1\.94 s, and is cut to the 1\.00 .* 1 of the 3"):
        loader(files)


def test_wrong_durations_are_named_where_they_matter(tmp_path):
    write_clips(tmp_path, [babble(32_000)])
    table = {"audio": [str(tmp_path / "0.wav")] * 8, "text": ["a"] * 8}
    with pytest.warns(DataWarning, match=r"0\.wav: it lasts 2\.00 s, and not 0\.50, .* 8 s .*=2") as caught:
        list(loader(table | {"duration": [0.5] * 8}, batch_seconds=2))
    assert len(caught) == 1
    with pytest.raises(ArgumentError, match="states are 2000 to 2000 seconds"):
        loader(table | {"duration": [2000] * 8}, features=WhisperLogMel())


def test_limits_without_masks_are_warned_of_and_a_share_may_be_numpys(corpus):
    with pytest.warns(DataWarning, match="max_time masks nothing without a count in time_masks"):
        loader(corpus, features=KaldiFbank(), spec_augment={"max_time": 0.25})
    first, second = (
        checksums(loader(corpus, features=KaldiFbank(), spec_augment={"time_masks": 1, "max_time": share}))
        for share in (0.25, np.float32(0.25))
    )
    assert first == second


def test_noise_may_be_given_in_any_way_and_needs_no_transcripts(corpus, tmp_path):
    for name, count in {"a": 900, "b": 700}.items():
        write_clips(tmp_path / "noise" / name, [hiss(count)])
    paths = [str(tmp_path / "noise" / name / "0.wav") for name in "ab"]
    rows = [{"audio_filepath": path} for path in paths]
    expected = waves(loader(corpus, noise=tmp_path / "noise"))
    for data in [
        paths,
        [tmp_path / "noise/a", tmp_path / "noise/b"],
        tmp_path / "noise/*/*.wav",
        {"audio": paths, "place": ["street", "bar"]},
        json_lines(tmp_path / "list.json", rows),
    ]:
        np.testing.assert_equal(waves(noisy := loader(corpus, noise=data)), expected)
        assert noisy.problems == []
    with pytest.warns(DataWarning, match=r"broken\.json:3"):
        assert loader(corpus, noise=json_lines(tmp_path / "broken.json", [*rows, {}])).problems[0].line == 3
    with pytest.raises(ArgumentError, match="noise needs its clips as 'data'"):
        loader(corpus, noise={"p": 1})
    with pytest.raises(ArgumentError, match="max_snr, which was left to its default, must be from 25"):
        loader(corpus, noise={"data": paths, "min_snr": 25})
