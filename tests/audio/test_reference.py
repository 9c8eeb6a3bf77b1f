"""The NumPy twin on answers that are known without it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sounds import tone
from stoker.reference import audio as reference


@pytest.mark.parametrize(("rate_in", "rate_out"), [(8000, 16000), (44100, 16000), (16000, 17003)])
def test_a_tone_is_resampled_to_the_same_tone(rate_in, rate_out):
    result = reference.resample(tone(440, rate_in // 10, rate_in), rate_in, rate_out)
    assert len(result) == -(-rate_out // 10)
    assert_allclose(result[50:-50], tone(440, len(result), rate_out)[50:-50], atol=1e-3)


def test_only_antialias_removes_what_the_new_rate_cannot_hold():
    high = tone(12000, 4410, 44100)
    assert abs(reference.resample(high, 44100, 16000)[50:-50]).max() < 1e-3
    assert_allclose(reference.resample(high, 44100, 16000, False)[50:-50], -tone(4000, 1600)[50:-50], atol=1e-3)


def test_trimming_keeps_every_window_that_holds_a_click():
    click = np.eye(1, 10_000, 5000)[0]
    assert_array_equal(reference.trim(click, -60), click[5000 - 2047 : 5000 + 2048])
    assert len(reference.trim(np.zeros(5000), -60)) == 5000
    click[9000] = 0.01
    assert [len(reference.trim(click, decibels)) for decibels in (-39, -41)] == [4095, 10_000 - 2953]


def test_the_power_of_a_constant_and_of_a_click():
    assert_allclose(reference.power_spectrogram(np.ones(1000), 320, 160, 512)[0], [160**2] * 7)
    powers = reference.power_spectrogram(np.eye(1, 1000, 480)[0], 320, 160, 512)
    weights = np.array([0, 0, 0, np.cos(np.pi / 640) ** 2, np.sin(np.pi / 640) ** 2, 0, 0])
    assert_allclose(powers, np.tile(weights**2, (257, 1)), atol=1e-15)


def test_mel_filters_have_unit_area_and_slaneys_spacing():
    # 6400 Hz is 42 mels, so each filter peaks on a whole mel.
    filters = reference.mel_filters(12800, 12800, 41)
    assert_allclose(filters.sum(axis=1), 1, atol=1e-3)
    assert filters.argmax(axis=1)[[2, 14, 23]].tolist() == [200, 1000, round(1000 * 6.4 ** (1 / 3))]


def test_normalising_and_splicing():
    assert_allclose(reference.normalise(np.array([[1.0, 5.0], [7.0, 7.0]])), [[-1, 1], [0, 0]])
    assert reference.splice(np.array([[1, 2, 3], [4, 5, 6]]), 2).tolist() == [[1, 3], [4, 6], [2, 0], [5, 0]]


def test_the_noise_is_white_and_standard():
    noise = reference.noise(3, 100_001)
    assert_allclose([noise.mean(), noise.std(), (noise[1:] * noise[:-1]).mean()], [0, 1, 0], atol=0.015)
