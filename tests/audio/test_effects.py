import numpy as np
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sounds import hiss
from stoker import _native
from stoker.reference import audio as reference


@given(st.integers(1, 3000), st.integers(1, 4000), st.floats(-10, 40))
def test_noise_equals_the_reference(simd, count, noise_count, snr):
    clip, noise = hiss(count), hiss(noise_count, seed=1, level=0.01)
    assert_allclose(_native.add_noise(clip, noise, snr), reference.add_noise(clip, noise, snr), atol=1e-6)


@given(st.integers(50, 6000), st.integers(1, 900))
def test_reverberation_equals_the_reference(simd, count, taps):
    clip, response = hiss(count), hiss(taps, seed=taps) * np.exp(-np.arange(taps, dtype=np.float32) / 200)
    assert_allclose(_native.reverberate(clip, response), reference.reverberate(clip, response), atol=1e-5)


def test_silence_stays_silent_and_adds_nothing():
    silence = np.zeros(500, np.float32)
    assert not _native.reverberate(silence, hiss(50)).any()
    assert not _native.add_noise(silence, hiss(50), 0).any()
    assert_array_equal(_native.add_noise(hiss(50), silence, 0), hiss(50))
