import math

import numpy as np
import pytest
from hypothesis import example, given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sounds import hiss, tone
from stoker import audio, errors
from stoker.reference import audio as reference

RATES = st.sampled_from([8000, 16000, 22050, 44100, 48000]) | st.integers(4000, 96000) | st.floats(4000, 96000)


@given(st.integers(1, 70) | st.integers(71, 9000), RATES, RATES, st.booleans())
@example(9000, 5000, 1, True)
@example(2000, 300, 1, True)
@example(9000, 5000, 1, False)
@example(3, 1, 5000, True)
@example(5000, 1, 1 + 1e-12, True)
def test_any_ratio_equals_the_reference(simd, count, rate_in, rate_out, antialias):
    samples = hiss(count, seed=count)
    result = audio.resample(samples, rate_in, rate_out, antialias)
    assert result.dtype == np.float32
    if rate_in == rate_out:
        assert_array_equal(result, samples)
    else:
        assert len(result) == math.ceil(count * rate_out / rate_in)
        # Each weight is interpolated from a table, to within 1e-4.
        assert_allclose(result, reference.resample(samples, rate_in, rate_out, antialias), rtol=0, atol=2e-4)


def test_positions_do_not_drift_over_minutes():
    ramp = np.sin(np.arange(44100 * 120) % 100 * (2 * np.pi / 100))
    expected = np.sin(np.arange(16000 * 120)[-900:-100] * 441 / 160 * (2 * np.pi / 100))
    assert_allclose(audio.resample(ramp, 44100, 16000)[-900:-100], expected, atol=1e-3)


def test_nothing_gives_nothing():
    assert audio.resample(np.zeros(0), 8000, 16000).shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (([0.0], 0, 1), errors.ArgumentError, "rate_in"),
        (([0.0], 1, np.nan), errors.ArgumentError, "rate_out"),
        (([0.0], 1, 1e30), errors.LimitError, "max_audio_samples"),
        (([0.0, np.nan], 1, 2), errors.DataError, "sample 1 is NaN"),
        ((np.zeros((2, 9)), 1, 2), errors.ArgumentError, "one axis"),
        (("a.wav", 1, 2), errors.ArgumentTypeError, "load reads a file"),
    ],
)
def test_what_cannot_work_is_named(arguments, error, words):
    with pytest.raises(error, match=words):
        audio.resample(*arguments)


@pytest.mark.parametrize("rate", [48000, 44100, 32000, 22050, 18000])
def test_lowering_a_rate_keeps_the_speech_and_lets_nothing_alias(rate):
    def decibels(hertz):
        kept = audio.resample(tone(hertz, rate // 4, rate), rate, 16000)[500:-500]
        return 10 * np.log10(2 * np.mean(kept**2))

    assert max(map(decibels, np.linspace(1.1 * 8000, rate / 2 - 20, 40))) < -65
    assert max(abs(decibels(hertz)) for hertz in range(200, 7001, 400)) < 0.02
