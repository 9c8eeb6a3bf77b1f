import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import stoker
from sounds import hiss, sound_file, voice
from stoker import audio, errors
from stoker.audio import LogMel
from stoker.reference import audio as reference
from support import STORED


def assert_as_reference(clip, **options):
    found, expected = (LogMel(**options, seed=1, backend=backend)(clip) for backend in ("rust", "reference"))
    assert (found.dtype, found.shape) == (np.float32, expected.shape)
    assert_allclose(found, expected, rtol=0, atol=0.02)
    assert abs(found - expected).mean() < 2e-5


@st.composite
def settings(draw):
    rate, window = draw(st.sampled_from([8000, 16000, 22050])), draw(st.integers(16, 600))
    return {
        "sample_rate": rate,
        "window_size": (window + 0.5) / rate,
        "window_stride": (draw(st.integers(7, 700)) + 0.5) / rate,
        "n_fft": draw(st.sampled_from([n for n in (64, 256, 400, 512, 1024, window, window + 1) if n >= window])),
        "n_filt": draw(st.sampled_from([1, 13, 64, 80])),
        "preemph": draw(st.sampled_from([0.97, 0.0, -0.5])),
        "dither": draw(st.sampled_from([0.0, 1e-5, 0.1])),
        "frame_splicing": draw(st.integers(1, 4)),
    }


@given(settings(), st.integers(3000, 9000))
def test_any_settings_equal_the_reference(simd, options, count):
    assert_as_reference(hiss(count, seed=count), **options)


@pytest.mark.parametrize("count", [1, 2, 3, 100, 159, 320, 321, 479, 480, 1119, 1120, 1280])
@pytest.mark.parametrize("dither", [0, 0.01])
def test_a_short_clip_is_reflected_as_often_as_needed(simd, count, dither):
    assert LogMel()(hiss(count)).shape == (64, count // 160 + 1)
    assert_as_reference(hiss(count), dither=dither)


@given(
    st.lists(st.tuples(st.integers(1, 5000), st.sampled_from([0, 1e-5, 1e-3, 0.02, 1])), min_size=1, max_size=5),
    st.sampled_from([0, -3, -20, -60, -90]),
)
def test_trimming_keeps_the_very_samples_that_the_reference_keeps(simd, parts, decibels):
    clip = np.concatenate([hiss(count, seed=count) * level for count, level in parts])
    # With a frame for each sample, a cut that is one sample out shows.
    options = {"window_size": 0.001, "window_stride": 1.5 / 16000, "n_fft": 16, "n_filt": 2}
    expected = LogMel(**options)(reference.trim(clip, decibels))
    assert_array_equal(LogMel(**options, silence_threshold=decibels)(clip), expected)


def test_real_speech(real_data):
    for path in sorted((real_data.parent / "audio" / "librispeech").iterdir())[:6]:
        assert_as_reference(audio.load(path)[0], silence_threshold=-60)


def test_every_simd_level_gives_the_same_bits(simd, tmp_path):
    (tmp_path / "a.flac").write_bytes(sound_file(voice(30_000, 2), "FLAC", rate=44100))

    def results():
        clip = np.pad(audio.load(tmp_path / "a.flac", 16000)[0], 3000)
        kinds = [LogMel(n_fft=size, dither=1e-5, seed=0, silence_threshold=-40) for size in (400, 512, 1024)]
        return [each.tobytes() for each in (clip, audio.resample(clip, 1, 1.07), *(kind(clip) for kind in kinds))]

    found = results()
    stoker.set_simd_level(stoker.simd_levels()[0])
    assert found == results()


@pytest.mark.parametrize("backend", ["rust", "reference"])
class TestOnBothBackends:
    @pytest.mark.parametrize("level", [0.0, 0.25, 1e-30])
    def test_a_constant_clip_stays_whole_and_gives_zeros(self, backend, level):
        features = LogMel(silence_threshold=-60, backend=backend)(np.full(2000, level))
        assert_array_equal(features, np.zeros((64, 13)))

    @pytest.mark.parametrize("factor", [2, 3, 20])
    def test_splicing(self, backend, factor):
        plain, spliced = (LogMel(frame_splicing=each, backend=backend)(voice(2000)) for each in (1, factor))
        assert spliced.shape == (64 * factor, -(-13 // factor))
        frames = spliced.T.reshape(-1, 64).T
        assert_array_equal(frames[:, :13], plain)
        assert not frames[:, 13:].any()

    @pytest.mark.parametrize(
        ("options", "columns"),
        [
            ({}, 32),
            ({"pad_align": 16}, 32),
            ({"pad_align": 10}, 40),
            ({"pad_to_duration": 0.1}, 32),
            ({"pad_to_duration": 1}, 101),
            ({"pad_to_duration": 1, "frame_splicing": 3, "pad_align": 8}, 40),
        ],
    )
    def test_a_batch_is_its_clips_and_zeros(self, backend, options, columns):
        features = LogMel(**options, dither=0.01, seed=3, backend=backend)
        clips = [voice(count) for count in (900, 5000, 1)]
        batch, lengths = features(clips)
        assert (batch.shape[::2], batch.dtype, lengths.dtype) == ((3, columns), np.float32, np.int64)
        for clip, padded, length in zip(clips, batch, lengths, strict=True):
            assert_array_equal(padded[:, :length], features(clip))
            assert not padded[:, length:].any()

    def test_dither_follows_the_seed_or_is_fresh(self, backend):
        def silence(seed):
            return LogMel(dither=1e-5, seed=seed, backend=backend)(np.zeros(2000)).tobytes()

        assert len({silence(seed) for seed in (0, 0, 1, None, None)}) == 4

    @pytest.mark.parametrize(("clip", "words"), [([], "no samples"), ([0, np.nan], "1 is NaN"), ([1e300], "0 is inf")])
    def test_a_bad_clip_is_named(self, backend, clip, words):
        with pytest.raises(ValueError, match=words):
            LogMel(backend=backend)(np.array(clip))
        with pytest.raises(errors.DataError, match=f"clip 1: .*{words}"):
            LogMel(backend=backend)([hiss(9), np.array(clip)])


def test_threads_change_nothing():
    clips = [voice(20_000 + 999 * n, seed=n) for n in range(9)]
    assert_array_equal(LogMel(threads=1)(clips)[0], LogMel(threads=3)(clips)[0])


def test_any_array_of_samples_will_do():
    levels = (voice(3000) * 32767).astype(np.int16)
    clip = levels / 32768
    for same in (levels, clip.tolist(), clip.astype(">f4"), clip.repeat(2).astype("f4")[::2]):
        assert_array_equal(LogMel()(same), LogMel()(clip))


def test_the_loudest_clip_that_is_allowed_is_finite():
    assert np.isfinite(LogMel(window_size=4, n_fft=2**16, preemph=-1)(np.full(1000, 1e12) * (hiss(1000) < 0.49))).all()


def test_pickles_new_and_stored():
    features = LogMel(8000, n_filt=40, dither=0.01, silence_threshold=-50, pad_align=8, frame_splicing=2, seed=7)
    for data in (pickle.dumps(features), (STORED / "log-mel-v1.pickle").read_bytes()):
        assert repr(pickle.loads(data)) == repr(features)
        assert_array_equal(pickle.loads(data)([voice(999)])[0], features([voice(999)])[0])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("window_size", 20),
        ("window_stride", 0),
        ("n_fft", 256),
        ("n_filt", 0),
        ("dither", -1),
        ("preemph", np.nan),
        ("silence_threshold", 60),
        ("frame_splicing", 0),
        ("pad_align", 1.5),
        ("backend", "gpu"),
    ],
)
def test_wrong_arguments_are_named(name, value):
    with pytest.raises(errors.ArgumentError, match=name):
        LogMel(**{name: value})
    with pytest.raises(AttributeError, match="fixed"):
        setattr(LogMel(), name, value)


def test_int16_of_either_byte_order():
    samples = np.random.default_rng(0).integers(-9000, 9000, 2000)
    assert np.array_equal(LogMel()(samples.astype(">i2")), LogMel()(samples / 2**15))


def test_the_pair_that_load_gives_is_recognised():
    with pytest.raises(TypeError, match="pass only the samples"):
        LogMel()((np.zeros(500), 16000))
