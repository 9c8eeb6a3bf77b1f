import json
import shutil
import time
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sounds import checksums, clips_of, hiss, json_lines, small_corpus, sound_file, speech_loader, voice
from stoker import SpeechLoader, audio, errors
from stoker.audio import LogMel
from stoker.reference import audio as reference_audio
from support import STORED

either_order = pytest.mark.parametrize("bucket", [False, True])


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return small_corpus(tmp_path_factory.mktemp("speech"))


def indices(batches):
    return [index for index, valid, _ in clips_of(batches) if valid]


def copies(folder, count, **options):
    """The features of one clip of 100 frames and 16 rows, loaded `count` times."""
    (folder / "a.wav").write_bytes(sound_file(hiss(15_900)))
    (folder / "list").write_text("a.wav 0\n" * count)
    plain = {"features": LogMel(n_filt=16), "speed_perturbation": None, "spec_augment": None, "batch_size": 64}
    return [features for _, _, features in clips_of(speech_loader(folder / "list", **plain | options))]


@pytest.mark.parametrize(("name", "first_label"), [("nemo.json", 0), ("jasper.json", 0), ("list.txt", 100)])
def test_validation_gives_the_features_of_the_files_in_order(manifest, name, first_label):
    features = LogMel(8000, pad_align=16, frame_splicing=2)
    loader = speech_loader(manifest.with_name(name), features=features, train=False)
    batches = list(loader)
    assert (len(loader), len(batches), indices(batches)) == (6, 6, list(range(23)))
    assert loader.transcripts[2:3] == ([] if first_label else ["word 2"])
    for batch in batches:
        expected, lengths = features([features.load(loader.manifest[index].path) for index in batch["indices"]])
        assert_array_equal(batch["features"], expected, strict=True)
        assert_array_equal(batch["lengths"], lengths, strict=True)
        assert_array_equal(batch["labels"], batch["indices"] + first_label, strict=True)
    assert loader.stats()["stage_seconds"].keys() == {"decode", "features"}


def test_only_the_segment_is_loaded(tmp_path):
    (tmp_path / "a.flac").write_bytes(sound_file(voice(90_000), "FLAC"))
    path = json_lines(tmp_path / "list", [{"audio_filepath": "a.flac", "offset": 3, "duration": 0.5, "text": ""}])
    [batch] = SpeechLoader(tmp_path, path, batch_size=1, features=LogMel())
    assert_array_equal(batch["features"][0], LogMel()(audio.load(tmp_path / "a.flac")[0][48_000:56_000]))


def test_the_reference_makes_the_same_of_the_same_draws(manifest, simd):
    features = LogMel(dither=1e-3, silence_threshold=-3, frame_splicing=3, pad_align=4)
    options = {"features": features, "cutout_augment": {"masks": 2, "max_freq": 30, "max_time": 9}}
    for found, expected in zip(
        *(speech_loader(manifest, **options, backend=b) for b in ("rust", "reference")), strict=True
    ):
        assert found.keys() == expected.keys()
        assert found.pop("texts") == expected["texts"]
        for key in found:
            assert_allclose(found[key], expected[key], rtol=0, atol=0.02)


def test_a_stored_state_resumes_where_it_was(manifest):
    stored = json.loads((STORED / "speech-state-v1.json").read_text())
    loader = speech_loader(manifest, bucket=True, seed=None)
    loader.load_state_dict(stored["state"])
    assert [[index, features.shape[1]] for index, _, features in clips_of(loader)] == stored["indices_and_lengths"]


def test_a_state_follows_its_data_to_another_folder_but_fits_no_other(manifest, tmp_path):
    state = speech_loader(manifest).state_dict()
    moved = shutil.copytree(manifest.parent, tmp_path / "moved") / manifest.name
    speech_loader(moved).load_state_dict(state)
    for options, words in [
        ({"bucket": True}, "bucket"),
        ({"train": False}, "shuffle"),
        ({"max_duration": 0.2}, "other"),
    ]:
        with pytest.raises(errors.StateError, match=words):
            speech_loader(moved, **options).load_state_dict(state)
    moved.write_text(moved.read_text().replace("word 7", "other"))
    with pytest.raises(errors.StateError, match="other data"):
        speech_loader(moved).load_state_dict(state)


@pytest.mark.parametrize("name", ["nemo.json", "jasper.json", "list.txt"])
def test_duration_limits_are_inclusive_and_change_no_clip(manifest, name):
    found = checksums(speech_loader(manifest.with_name(name), min_duration=0.15, max_duration=0.21))
    assert sorted(found) == sorted(clip for clip in checksums(speech_loader(manifest)) if 5 <= 7 * clip[0] % 23 <= 11)


@pytest.mark.parametrize("world_size", [1, 4])
def test_buckets_leave_little_padding_and_change_each_epoch(tmp_path, world_size):
    (tmp_path / "a.wav").write_bytes(sound_file(hiss(3500), rate=1000))
    seconds = np.random.default_rng(0).uniform(0.1, 3.5, 1500).round(2)
    path = json_lines(
        tmp_path / "list", [{"audio_filepath": "a.wav", "offset": 0, "duration": s, "text": ""} for s in seconds]
    )
    options = {"features": LogMel(1000, n_fft=32, n_filt=1), "batch_size": 8, "rank": 0, "world_size": world_size}

    def padding(batches):
        return 1 - sum(batch["lengths"].sum() for batch in batches) / sum(batch["features"].size for batch in batches)

    loader = SpeechLoader(None, path, **options, train=True, seed=0, bucket=True)
    first, second = list(loader), list(loader)
    assert padding(first) < 0.1 < 0.3 < padding(list(SpeechLoader(None, path, **options, train=True, seed=0)))
    assert padding(list(SpeechLoader(None, path, **options, bucket=True))) < 0.1
    assert abs(np.corrcoef([batch["lengths"].max() for batch in first], range(len(first)))[0, 1]) < 0.5
    groups = [{frozenset(batch["indices"].tolist()) for batch in epoch} for epoch in (first, second)]
    assert len(groups[0] & groups[1]) < len(first) / 10


@either_order
@pytest.mark.parametrize("backend", ["rust", "reference"])
def test_bad_samples_are_replaced_warned_of_and_listed(tmp_path, bucket, backend):
    path = small_corpus(tmp_path).with_name("list.txt")
    path.write_text("no label\n" + path.read_text())
    files = sorted((tmp_path / "clips").iterdir())
    files[0].unlink()
    files[1].write_bytes(files[1].read_bytes()[:-9])
    files[2].write_bytes(sound_file([np.nan], "WAV", "FLOAT"))
    files[3].write_bytes(sound_file(np.zeros(0)))
    with pytest.warns(errors.DataWarning, match="list.txt:1"):
        loader = speech_loader(path, bucket=bucket, backend=backend)
    with pytest.warns(errors.DataWarning) as warned:
        batches = list(loader)
    assert (len(warned), len(clips_of(batches)), sorted(indices(batches))) == (4, 23, list(range(5, 24)))
    assert sorted(bad[:2] for bad in loader.bad_samples) == [(n + 1, str(files[n])) for n in range(4)]
    for batch in batches:
        assert np.isfinite(batch["features"]).all()
        assert_array_equal(batch["labels"], batch["indices"] + 99)


@pytest.mark.filterwarnings("ignore::stoker.errors.DataWarning")
def test_a_wrong_root_ends_the_epoch(manifest, tmp_path):
    with pytest.raises(errors.BadSamplesError, match=tmp_path.name):
        list(SpeechLoader(tmp_path, manifest, batch_size=4, features=LogMel()))


def test_speeds(tmp_path):
    def lengths(**options):
        speed = {"min_rate": 0.5, "max_rate": 2} | options
        return np.array([clip.shape[1] for clip in copies(tmp_path, 600, speed_perturbation=speed)])

    assert_allclose(np.quantile(lengths(), [0, 0.25, 0.5, 0.75, 1]), np.linspace(50, 199, 5), atol=8)
    assert Counter(lengths(discrete=True).tolist()) == pytest.approx({50: 200, 100: 200, 199: 200}, abs=40)
    assert (lengths(p=0.25) == 100).mean() == pytest.approx(0.75, abs=0.06)
    assert (lengths(p=0) == 100).all()


@pytest.mark.parametrize(("kind", "across", "side"), [("freq", 1, 16), ("time", 0, 100)])
def test_a_mask_is_a_band_of_uniform_width_and_place(tmp_path, kind, across, side):
    augment = {f"{kind}_masks": 1, f"min_{kind}": 2, f"max_{kind}": 4}
    [plain], bands = copies(tmp_path, 1), []
    for clip in copies(tmp_path, 1000, spec_augment=augment, features=LogMel(n_filt=16, pad_to_duration=9)):
        is_masked = (clip == 0).all(axis=across, keepdims=True)
        assert_array_equal(clip, plain * ~is_masked)
        bands.append(np.flatnonzero(is_masked))
    assert all(np.ptp(band) + 1 == len(band) for band in bands)
    assert_allclose(np.quantile([band[0] for band in bands], [0, 0.5, 1]), [0, side / 2, side - 1], atol=side / 14)
    widths = Counter(len(band) for band in bands if band[0] <= side - 4)
    assert widths == pytest.approx(dict.fromkeys([2, 3, 4], widths.total() / 3), rel=0.2)


def test_cutouts_are_rectangles(tmp_path):
    cutout = {"masks": 1, "min_freq": 3, "max_freq": 3, "min_time": 7, "max_time": 7}
    for clip in copies(tmp_path, 50, cutout_augment=cutout):
        row, frame = np.argwhere(clip == 0)[0]
        assert (clip == 0).sum() == clip[row : row + 3, frame : frame + 7].size
        assert not clip[row : row + 3, frame : frame + 7].any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"features": None}, "LogMel"),
        ({"backend": "gpu"}, "backend"),
        ({"min_duration": 2, "max_duration": 1}, "max_duration"),
        ({"min_duration": 9}, "no clip lasts"),
        ({"speed_perturbation": {"min_rate": 1.1, "max_rate": 0.9}}, "max_rate"),
        ({"spec_augment": {"time_mask": 2}}, "no setting 'time_mask'"),
        ({"spec_augment": {"time_masks": 2}}, "max_time"),
        ({"cutout_augment": 3}, "must be a dict"),
    ],
)
def test_wrong_arguments_are_named(manifest, options, words):
    with pytest.raises(errors.ArgumentError, match=words):
        speech_loader(manifest, **options)


def test_a_backend_in_python_is_not_taken_for_the_consumer(manifest, monkeypatch):
    log_mels = reference_audio.log_mels
    monkeypatch.setattr(reference_audio, "log_mels", lambda *given: time.sleep(0.1) or log_mels(*given))
    loader = speech_loader(manifest, backend="reference")
    list(loader)
    stats = loader.stats()
    assert stats["stage_seconds"]["features"] >= 0.6
    assert 0.6 <= stats["wait_seconds"] <= stats["elapsed_seconds"]


@either_order
def test_a_batch_that_is_interrupted_in_python_is_not_lost(manifest, monkeypatch, bucket):
    def interrupt(*_):
        raise KeyboardInterrupt

    loader, resumed, whole = (speech_loader(manifest, backend="reference", bucket=bucket) for _ in range(3))
    epoch = iter(loader)
    first = indices([next(epoch)])
    with monkeypatch.context() as patch:
        patch.setattr("stoker.reference.audio.log_mels", interrupt)
        with pytest.raises(KeyboardInterrupt):
            next(epoch)
    resumed.load_state_dict(loader.state_dict())
    assert first + indices(resumed) == first + indices(epoch) == indices(whole)
