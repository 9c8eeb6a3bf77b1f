"""The front ends of today's models, beside their NumPy twins and beside the real extractors."""

import pickle

import kaldi_native_fbank
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import stoker
from clips import babble
from front_ends import ALL, kaldi_options, nemo_options
from sounds import hiss, voice
from stoker.audio import KaldiFbank, LogMel, NemoLogMel, Waveform, WhisperLogMel, load
from stoker.errors import ArgumentError, DataError, LimitError
from support import SHARED, STORED

SPEECH = sorted((SHARED.parent / "audio/librispeech").glob("*.flac"))[:4]


@pytest.fixture(scope="module")
def clips():
    return [voice(23_456), babble(1600), babble(4001, 1), *(load(path)[0] for path in SPEECH)]


def assert_as_reference(make, counts, mean=2e-5):
    clips = [hiss(count, seed=count) + 0.1 for count in counts]
    (found, lengths), expected = (make(backend=backend)(clips) for backend in ("rust", "reference"))
    assert (found.dtype, found.shape, lengths.tolist()) == (np.float32, expected[0].shape, expected[1].tolist())
    assert_allclose(found, expected[0], rtol=0, atol=0.02)
    assert abs(found - expected[0]).mean() < mean


@settings(max_examples=8)
@given(st.sampled_from([80, 128]), st.integers(1, 9000) | st.integers(479_600, 480_000))
def test_whisper_equals_the_reference(simd, n_mels, count):
    assert_as_reference(lambda **options: WhisperLogMel(n_mels, **options), [count])


@given(kaldi_options, st.lists(st.integers(800, 6000), min_size=1, max_size=2))
def test_kaldi_equals_the_reference(simd, given_options, counts):
    assert_as_reference(lambda **options: KaldiFbank(**given_options, seed=1, **options), counts, 1e-4)


@given(nemo_options, st.lists(st.integers(3000, 6000), min_size=1, max_size=2))
def test_nemo_equals_the_reference(simd, given_options, counts):
    assert_as_reference(lambda **options: NemoLogMel(**given_options, seed=1, **options), counts)


@given(st.booleans(), st.lists(st.integers(1, 3000), min_size=1, max_size=3))
def test_a_waveform_and_raw_log_mels_equal_the_reference(simd, normalize, counts):
    assert_as_reference(lambda **options: Waveform(normalize, **options), counts)
    assert_as_reference(lambda **options: LogMel(normalize=False, **options), [count + 500 for count in counts])


@pytest.mark.parametrize("name", ALL)
def test_every_simd_level_gives_the_same_bits_and_a_batch_those_of_its_clips(simd, name):
    clips = [voice(5000), voice(2345, seed=1)]
    batch, _ = ALL[name](threads=2)(clips)
    stoker.set_simd_level(stoker.simd_levels()[-1])
    for padded, clip in zip(batch, clips, strict=True):
        alone = ALL[name]()(clip)
        assert_array_equal(padded[tuple(map(slice, alone.shape))], alone)


@pytest.mark.parametrize("n_mels", [80, 128])
def test_whisper_beside_transformers(clips, n_mels):
    from transformers import WhisperFeatureExtractor

    clips = [*clips, babble(480_000), np.zeros(100, np.float32)]
    expected = WhisperFeatureExtractor(n_mels)(
        clips, sampling_rate=16000, return_attention_mask=True, return_tensors="np"
    )
    found, lengths = WhisperLogMel(n_mels)(clips)
    assert lengths.tolist() == expected.attention_mask.sum(axis=1).tolist()
    assert abs(found - expected.input_features).mean(axis=(1, 2)).max() < 1e-6
    assert_allclose(found, expected.input_features, rtol=0, atol=1e-3)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"snip_edges": False, "high_freq": -400},
        {"window_type": "hamming", "n_mels": 40, "remove_dc_offset": False},
        {"window_type": "blackman", "round_to_power_of_two": False, "n_mels": 23, "low_freq": 100, "frame_shift": 12.5},
    ],
)
def test_kaldi_beside_kaldi_native_fbank(clips, options):
    theirs = kaldi_native_fbank.FbankOptions()
    theirs.frame_opts.dither, theirs.mel_opts.num_bins = 0, 80
    for name, value in options.items():
        name = {"n_mels": "num_bins", "frame_shift": "frame_shift_ms"}.get(name, name)
        setattr(theirs.mel_opts if hasattr(theirs.mel_opts, name) else theirs.frame_opts, name, value)
    for clip in clips:
        online = kaldi_native_fbank.OnlineFbank(theirs)
        online.accept_waveform(16000, (clip * 32768).tolist())
        online.input_finished()
        expected = np.array([online.get_frame(frame) for frame in range(online.num_frames_ready)])
        found = KaldiFbank(**options)(clip)
        # Both round in single precision, which shows only in bins 60 dB below their frame's loudest.
        is_clear = expected > expected.max(axis=1, keepdims=True) - np.log(1e6)
        assert_allclose(found[is_clear], expected[is_clear], rtol=0, atol=1e-3)
        assert_allclose(found, expected, rtol=0, atol=0.02)
        assert abs(found - expected).mean() < 2e-5


def test_kaldi_beside_lhotse(clips):
    import lhotse

    for clip in clips:
        found, expected = (
            KaldiFbank(snip_edges=False, high_freq=-400, scale=1)(clip),
            lhotse.Fbank().extract(clip, 16000),
        )
        assert abs(found - expected).mean() < 1e-4


def test_nemo_beside_transformers(clips):
    from transformers import ParakeetFeatureExtractor

    expected = ParakeetFeatureExtractor()(clips, sampling_rate=16000, return_tensors="np")
    found, lengths = NemoLogMel()(clips)
    assert lengths.tolist() == expected.attention_mask.sum(axis=1).tolist()
    # It has one more frame, which holds zeros.
    assert_allclose(found, expected.input_features[:, :-1].swapaxes(1, 2), rtol=0, atol=1e-3)


def test_a_waveform_beside_transformers(clips):
    from transformers import Wav2Vec2FeatureExtractor

    expected = Wav2Vec2FeatureExtractor(return_attention_mask=True)(clips, sampling_rate=16000, padding=True)
    assert_allclose(Waveform(normalize=True)(clips)[0], expected.input_values, rtol=1e-5, atol=1e-5)
    assert_array_equal(Waveform()(clips[0]), clips[0])


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("level", [0, 1e-30, 1e12])
def test_no_level_gives_a_nan(name, level):
    clips = [np.full(count, level, np.float32) * np.resize(np.float32([1, -1, 1]), count) for count in (400, 900)]
    assert np.isfinite(ALL[name]()([*clips, np.full(900, level, np.float32)])[0]).all()


@pytest.mark.parametrize("backend", ["rust", "reference"])
def test_a_clip_that_does_not_fit_is_refused(backend):
    with pytest.raises(LimitError, match=r"clip 1: it lasts 30\.000 s, and Whisper's features hold 30 s"):
        WhisperLogMel(backend=backend)([hiss(10), hiss(480_001)])
    for kind, count in [(KaldiFbank, 399), (NemoLogMel, 159)]:
        with pytest.raises(DataError, match=f"{count} samples are too few"):
            kind(backend=backend)(hiss(count))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"frame_length": 0.025}, "milliseconds"),
        ({"window_type": "hann"}, "hanning"),
        ({"low_freq": 7700, "high_freq": -400}, "low_freq"),
        ({"mean": [0, 1]}, "80 bins"),
        ({"std": 0}, "each std"),
        ({"subtract_mean": True, "mean": 1}, "rules out"),
        ({"backend": "dali"}, "only Jasper's"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ArgumentError, match=words):
        KaldiFbank(**options)


def front_ends_to_store():
    kaldi = KaldiFbank(3, snip_edges=False, mean=np.arange(3), std=2, dither=1, seed=4)
    return [WhisperLogMel(128), kaldi, NemoLogMel(n_fft=400), Waveform(True), LogMel(normalize=False)]


def test_stored_front_ends_open():
    stored = pickle.loads((STORED / "front-ends-v1.pickle").read_bytes())
    for found, expected in zip(stored, front_ends_to_store(), strict=True):
        assert repr(found) == repr(pickle.loads(pickle.dumps(expected))) == repr(expected)
        assert_array_equal(found(voice(999)), expected(voice(999)))
