"""The backends agree with one another, and with DALI's operators put together by hand."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from nvidia.dali import Pipeline, fn, types

import stoker
from clips import babble, write_clips
from stoker.audio import LogMel, _dali, load, resample
from stoker.audio._settings import Job
from stoker.errors import ArgumentError, DataError
from stoker.reference import audio as reference
from support import run_python

BACKENDS = ["rust", "dali", "reference"]
seeds = st.integers(0, 2**32)


def assert_close(found, expected, average=2e-5):
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    errors = np.abs(found - expected)
    assert errors.max() <= 0.02
    assert errors.mean() <= average


def assert_close_after_stretching(found, expected):
    """DALI's position drifts, which the few frames of nearly no energy in a row feel most."""
    assert found.shape == expected.shape
    assert np.abs(found - expected).mean() <= 5e-3


@st.composite
def options(draw):
    rate = draw(st.sampled_from([8000, 16000, 22050, 44100]))
    window = draw(st.integers(64, 700))
    return {
        "sample_rate": rate,
        "window_size": (window + 0.5) / rate,
        "window_stride": (draw(st.integers(20, 300)) + 0.5) / rate,
        "n_fft": draw(st.sampled_from([1 << (window - 1).bit_length(), 1024, window, 750])),
        "n_filt": draw(st.sampled_from([1, 13, 40, 64, 80, 128])),
        "preemph": draw(st.sampled_from([0.97, 0, 0.5])),
        "dither": draw(st.sampled_from([0, 1e-5, 1e-2])),
        "silence_threshold": draw(st.sampled_from([None, -60, -20])),
        "pad_align": draw(st.sampled_from([1, 7, 16])),
        "frame_splicing": draw(st.integers(1, 4)),
        "pad_to_duration": draw(st.sampled_from([None, 0.1, 2])),
        "seed": draw(seeds),
    }


@st.composite
def clips(draw):
    """Long enough for a dozen frames: the deviation of two or three can be so small that rounding decides."""
    silences = st.sampled_from([0, 100, 3000])
    return np.pad(babble(draw(st.integers(4000, 12000)), draw(seeds)), (draw(silences), draw(silences)))


@given(options(), st.lists(clips(), min_size=1, max_size=3))
def test_the_backends_agree(options, clips):
    (rust, lengths), *others = (LogMel(**options, backend=backend)(clips) for backend in BACKENDS)
    for features, other_lengths in others:
        assert other_lengths.tolist() == lengths.tolist()
        assert features.shape == rust.shape
        for found, expected, length in zip(features, rust, lengths, strict=True):
            assert_close(found[:, :length], expected[:, :length])
            assert not found[:, length:].any()


@pytest.mark.parametrize("count", [1, 2, 3, 159, 160, 161, 319, 320, 321, 700])
@pytest.mark.parametrize("threshold", [None, -60])
def test_they_agree_on_clips_as_short_as_one_sample(count, threshold):
    rust, *others = (LogMel(silence_threshold=threshold, backend=backend)(babble(count)) for backend in BACKENDS)
    assert rust.shape == (64, count // 160 + 1)
    for features in others:
        assert_close(features, rust, average=1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("level", [0, 0.25])
def test_constant_rows_become_zero(backend, level):
    features, _ = LogMel(silence_threshold=-60, backend=backend)(
        [np.full(count, level, np.float32) for count in range(500, 50_000, 3571)]
    )
    assert not features.any()


@pytest.mark.parametrize("clip", [[], [0, np.nan, 0], [np.inf]])
def test_bad_clips_never_reach_dali(clip):
    with pytest.raises(DataError, match="clip 1"):
        LogMel(backend="dali")([babble(500), np.array(clip, np.float32)])


def test_dali_refuses_the_transform_it_lacks():
    with pytest.raises(ArgumentError, match="n_fft"):
        LogMel(window_size=2 / 16000, n_fft=2, backend="dali")(babble(500))


@pytest.fixture(scope="module")
def file_list(tmp_path_factory):
    clips = [np.pad(babble(5000 + 1700 * seed, seed), 2500 * (seed % 2)) for seed in range(6)]
    return write_clips(tmp_path_factory.mktemp("clips"), clips)


@settings(max_examples=15)
@given(
    seeds,
    st.integers(1, 3),
    st.none() | st.fixed_dictionaries({"discrete": st.booleans(), "p": st.sampled_from([0.5, 1])}),
)
def test_loaders_agree_when_they_augment(file_list, seed, splicing, speed):
    def epoch(backend):
        return list(
            stoker.SpeechLoader(
                None,
                file_list,
                batch_size=4,
                features=LogMel(dither=1e-3, silence_threshold=-30, pad_align=8, frame_splicing=splicing),
                train=True,
                backend=backend,
                seed=seed,
                speed_perturbation=speed and {"min_rate": 0.85, "max_rate": 1.15, **speed},
                spec_augment={"freq_masks": 2, "max_freq": 20, "time_masks": 2, "min_time": 1, "max_time": 8},
                cutout_augment={"masks": 3, "max_freq": 9, "max_time": 9},
            )
        )

    for rust, *others in zip(*map(epoch, BACKENDS), strict=True):
        for batch in others:
            for key in ("lengths", "labels", "indices", "valid"):
                assert batch[key].tolist() == rust[key].tolist()
            masked = [np.abs(one["features"]) == 0 for one in (batch, rust)]
            assert np.count_nonzero(masked[0] != masked[1]) <= 1
            for found, expected in zip(batch["features"], rust["features"], strict=True):
                (assert_close_after_stretching if speed else assert_close)(found, expected)


def test_dali_takes_any_number_and_mixture_of_jobs():
    own = LogMel(dither=1e-3)._settings
    masks = [[(2**31, 5), (0, 2**31 - 1)], [(2**32 - 1, 9), (2**30, 3)]]
    jobs = [Job(babble(3000 + 37 * n, n), n, [1, 0.9, 1, 1.0712345678][n % 4], masks[: n % 3]) for n in range(75)]
    assert _dali.log_mels(own, []) == []
    for found, expected in zip(_dali.log_mels(own, jobs), reference.log_mels(own, jobs), strict=True):
        assert_close_after_stretching(found, expected)
        assert np.array_equal(found == 0, expected == 0)


def test_dali_serves_several_threads():
    clips, features = [babble(2000 + 160 * seed, seed) for seed in range(40)], LogMel(backend="dali")
    with ThreadPoolExecutor(4) as pool:
        for found, clip in zip(pool.map(features, clips), clips, strict=True):
            assert_close(found, LogMel()(clip))


def test_dali_works_in_a_forked_child_which_then_ends():
    code = """
        import os, signal, sys, threading, warnings
        import numpy as np
        from clips import babble
        from stoker.audio import LogMel

        warnings.simplefilter("ignore", DeprecationWarning)
        features, clip = LogMel(backend="dali"), babble(50_000)
        expected = features(clip)
        busy = threading.Thread(target=lambda: [features(clip) for _ in range(100)])
        busy.start()
        if (child := os.fork()) == 0:
            signal.alarm(20)
            sys.exit(not np.array_equal(features(clip), expected))
        busy.join()
        print(os.waitpid(child, 0)[1], np.array_equal(features(clip), expected))
    """
    assert run_python(code) == "0 True"


def run_once(define, batch_size=1):
    pipeline = Pipeline(batch_size, 1, None, prefetch_queue_depth=1)
    with pipeline:
        pipeline.set_outputs(define())
    return [np.array(sample) for sample in pipeline.run()[0]]


rates = st.sampled_from([8000, 11025, 13600, 16000, 18400, 22050, 44100, 48000])


@given(st.integers(1, 20_000), rates, rates, seeds)
def test_resampling_without_antialias_is_dalis(count, rate_in, rate_out, seed):
    clip = babble(count, seed)
    (expected,) = run_once(
        lambda: fn.audio_resample(types.Constant(clip, device="cpu"), in_rate=rate_in, out_rate=rate_out)
    )
    found = resample(clip, rate_in, rate_out, antialias=False)
    assert found.shape == expected.shape
    assert np.abs(found - expected).max() <= 1e-3


@pytest.mark.parametrize(("threshold", "stretch"), [(None, 1), (-60, 1), (-30, 1), (-60, 0.85), (None, 1.15)])
def test_rust_gives_dalis_features_of_real_speech(real_data, threshold, stretch):
    paths = sorted(map(str, (real_data.parent / "audio" / "librispeech").glob("*.flac")))

    def define():
        encoded, _ = fn.readers.file(files=paths)
        sound, _ = fn.decoders.audio(encoded, sample_rate=round(16000 * stretch), dtype=types.FLOAT, downmix=True)
        if threshold is not None:
            sound = fn.slice(sound, *fn.nonsilent_region(sound, cutoff_db=threshold, reset_interval=2048), axes=[0])
        sound = fn.preemphasis_filter(sound, preemph_coeff=0.97)
        powers = fn.spectrogram(sound, nfft=512, window_length=320, window_step=160)
        mels = fn.mel_filter_bank(powers, sample_rate=16000, nfilter=64)
        logs = fn.to_decibels(mels, multiplier=math.log(10), reference=1, cutoff_db=math.log(1e-20))
        return fn.normalize(logs, axes=[1])

    assert paths
    for path, expected in zip(paths, run_once(define, len(paths)), strict=True):
        samples, features = load(path)[0], LogMel(silence_threshold=threshold, backend="rust")
        if stretch == 1:
            assert_close(features(samples), expected)
        else:
            stretched = resample(samples, 16000, round(16000 * stretch), antialias=False)
            assert_close_after_stretching(features(stretched), expected)


def test_they_agree_on_a_transform_of_odd_length():
    """20 ms at 22.05 kHz, with Jasper's `n_fft: null`."""
    rust, *others = (LogMel(22050, n_fft=441, backend=backend)(babble(9000)) for backend in BACKENDS)
    for features in others:
        assert_close(features, rust)
