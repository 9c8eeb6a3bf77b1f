"""Lists that Lhotse itself wrote, compared with what it reads from them."""

import dataclasses
import json

import numpy as np
import pytest
from lhotse import CutSet, Recording, RecordingSet, SupervisionSegment, SupervisionSet
from lhotse.audio import AudioSource
from lhotse.kaldi import export_to_kaldi

import corpora
import stoker
from clips import babble
from corpora import write_lines, write_sound
from stoker.errors import ArgumentError, DataError, DataWarning


@pytest.fixture
def manifests(tmp_path):
    """A recording of one channel, one of two, and one that has a file for each of two."""

    def recording(name, channels, seed):
        samples = np.stack([babble(32000, seed + channel) for channel in range(channels)], axis=1)
        return Recording.from_file(write_sound(tmp_path / f"{name}.flac", samples))

    near, far = recording("near", 1, 5), recording("far", 1, 6)
    sources = [*near.sources, dataclasses.replace(far.sources[0], channels=[1])]
    meeting = dataclasses.replace(near, id="meeting", sources=sources, channel_ids=[0, 1])
    recordings = [recording("mono", 1, 0), recording("stereo", 2, 1), meeting]
    places = [("mono", 0.1, 0), ("mono", 1.2, 0), ("stereo", 0.25, 0), ("stereo", 1, 1), ("meeting", 0.5, 1)]
    supervisions = [
        SupervisionSegment(f"s{n}", id, start, 0.7, channel, f'Words "{n}" é', "French", f"speaker{n % 2}")
        for n, (id, start, channel) in enumerate(places)
    ]
    return RecordingSet.from_recordings(recordings), SupervisionSet.from_segments(supervisions)


@pytest.fixture
def cuts(manifests):
    return CutSet.from_manifests(*manifests).trim_to_supervisions(keep_overlapping=False).to_eager()


def assert_equals_lhotse(data, cuts):
    assert data.transcripts == [" ".join(own.text for own in cut.supervisions) for cut in cuts]
    for index, cut in enumerate(cuts):
        np.testing.assert_array_equal(data.load(index)[0], cut.load_audio().mean(axis=0))


@pytest.mark.parametrize("file", ["cuts.jsonl.gz", "cuts.jsonl", "cuts.json", "cuts.json.gz"])
def test_cuts_give_lhotses_samples(cuts, tmp_path, file):
    cuts.to_file(tmp_path / file)
    data = stoker.scan(tmp_path / file, keep=["speaker", "language", "id"])
    assert (data.format, len(data)) == ("lhotse", 5)
    assert [data._kept_of(index) for index in range(5)] == [
        {"speaker": cut.supervisions[0].speaker, "language": "French", "id": cut.id} for cut in cuts
    ]
    assert_equals_lhotse(data, cuts)
    assert_equals_lhotse(stoker.scan(stoker.pack.write(data, tmp_path / "pack").path), cuts)


def test_whole_recordings_have_the_words_of_all_their_supervisions(manifests, tmp_path):
    cuts = CutSet.from_manifests(*manifests).subset(first=2)
    backwards = cuts.map(lambda cut: dataclasses.replace(cut, supervisions=cut.supervisions[::-1]))
    backwards.to_file(tmp_path / "cuts.jsonl")
    assert_equals_lhotse(stoker.scan(tmp_path / "cuts.jsonl"), cuts)


def test_a_kaldi_folder_that_lhotse_exports(manifests, cuts, tmp_path):
    recordings, supervisions = manifests
    in_one_file = recordings.filter(lambda own: own.id != "meeting").to_eager()
    export_to_kaldi(in_one_file, supervisions.subset(first=4), tmp_path / "kaldi")
    assert_equals_lhotse(stoker.scan(tmp_path / "kaldi"), cuts.subset(first=4))


def with_source(cut, type, source):
    recording = dataclasses.replace(cut.recording, sources=[AudioSource(type, [0], source)])
    return dataclasses.replace(cut, recording=recording)


def test_a_new_rate_or_a_converting_command_changes_no_clip(cuts, tmp_path):
    by_command = with_source(cuts[0], "command", f"flac -cds {tmp_path}/mono.flac")
    resampled = dataclasses.replace(cuts[0].resample(8000), id="other")
    CutSet.from_cuts([by_command, resampled]).to_file(tmp_path / "cuts.jsonl")
    assert_equals_lhotse(stoker.scan(tmp_path / "cuts.jsonl"), [cuts[0]] * 2)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda cut: cut.perturb_speed(0.9), 'the transform "Speed"'),
        (lambda cut: cut.perturb_volume(2), 'the transform "Volume"'),
        (lambda cut: cut.pad(3), '"MixedCut"'),
        (lambda cut: cut.truncate(duration=0.3), "words that the audio lacks"),
        (lambda cut: cut.drop_supervisions(), "no supervision"),
        (lambda cut: cut.map_supervisions(lambda own: dataclasses.replace(own, text=None)), 'no "text"'),
        (lambda cut: dataclasses.replace(cut, start=1.9), "overruns the audio, which ends at 2.00 s"),
        (lambda cut: dataclasses.replace(cut, recording=None), "no recording"),
        (lambda cut: dataclasses.replace(cut, channel=3), "all its channels"),
        (lambda cut: dataclasses.replace(cut, channel=-0.0), "all its channels"),
        (lambda cut: with_source(cut, "url", "s3://bucket/a.flac"), 'the type "url"'),
        (lambda cut: with_source(cut, "command", "make a.wav"), "runs no command"),
    ],
)
def test_a_cut_that_is_more_than_a_span_of_a_file_is_a_problem(cuts, tmp_path, change, words):
    write_lines(tmp_path / "cuts.jsonl", [json.dumps(cut.to_dict()) for cut in (change(cuts[0]), cuts[1])])
    with pytest.warns(DataWarning, match=f"cuts.jsonl:1: entry 0: .*{words}"):
        data = stoker.scan(tmp_path / "cuts.jsonl")
    assert [entry is not None for entry in data] == [False, True]


def test_recordings_and_supervisions_are_named(manifests, tmp_path):
    for kind, manifest in zip(["recordings", "supervisions"], manifests, strict=True):
        manifest.to_file(tmp_path / "a.jsonl.gz")
        with pytest.raises(DataError, match=f"Lhotse's {kind}, and not cuts"):
            stoker.scan(tmp_path / "a.jsonl.gz")


def test_the_shards_of_a_split_are_read_together_and_its_subsets_are_not(cuts, tmp_path):
    cuts.split_lazy(tmp_path / "lists", chunk_size=2, prefix="cuts_train")
    cuts.subset(first=1).to_file(tmp_path / "lists/cuts_dev.jsonl.gz")
    assert_equals_lhotse(stoker.scan(tmp_path / "lists", split="train"), cuts)
    with pytest.raises(DataError, match="Lhotse's cuts, which are read from one file or folder"):
        stoker.scan(tmp_path / "lists/cuts_train.*.gz")
    cuts.subset(first=1).to_file(tmp_path / "lists/cuts_train_small.jsonl.gz")
    with pytest.raises(ArgumentError, match="may share clips"):
        stoker.scan(tmp_path / "lists", split="train")


def test_the_cuts_of_the_other_tests_are_as_lhotse_reads_them(tmp_path, monkeypatch):
    path = corpora.lhotse(tmp_path, 3)
    monkeypatch.chdir(tmp_path)
    assert_equals_lhotse(stoker.scan(path), CutSet.from_file(path))
