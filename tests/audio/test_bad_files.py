"""A bad file gives finite samples or a message with its name and the cause."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from sounds import hiss, sound_file, voice
from stoker import audio, errors

FORMATS = ["WAV", "WAVEX", "RF64", "AIFF", "NIST", "FLAC", "OGG", "MP3"]
WAV, SPHERE = (sound_file(hiss(100), format) for format in ("WAV", "NIST"))


@pytest.fixture
def load(tmp_path):
    def from_bytes(data, *arguments, **options):
        (tmp_path / "bad.clip").write_bytes(data)
        return audio.load(tmp_path / "bad.clip", *arguments, **options)[0]

    return from_bytes


def patched(data, place, new):
    return data[:place] + new + data[place + len(new) :]


BAD = {
    "empty": (b"", errors.DataError, "is empty"),
    "text": (b"<html>Not found</html>", errors.DataError, "is not WAV, FLAC"),
    "no samples": (sound_file(np.zeros(0)), errors.DataError, "no samples"),
    "NaN": (sound_file([0, 0, np.nan], "WAV", "FLOAT"), errors.DataError, "sample 2 is NaN"),
    "infinite": (sound_file([0, -np.inf], "AIFF", "DOUBLE"), errors.DataError, "sample 1 is -inf"),
    "too loud": (sound_file([1e30], "WAV", "FLOAT"), errors.DataError, "sample 0 is 1e30"),
    "no channels": (patched(WAV, 22, bytes(2)), errors.DataError, "0 channels"),
    "many channels": (patched(WAV, 22, b"\xff\xff"), errors.DataError, "65535 channels"),
    "no rate": (patched(WAV, 24, bytes(4)), errors.DataError, "rate of 0"),
    "huge rate": (patched(WAV, 24, b"\xff" * 4), errors.DataError, "rate of 4294967295"),
    "huge depth": (patched(WAV, 34, b"\0\x10"), errors.UnsupportedError, "4096 bits"),
    "cut WAV": (WAV[:-100], errors.DataError, "promises 100 .* holds 50"),
    "huge SPHERE": (SPHERE.replace(b"count -i 100", b"count -i 1e99"), errors.DataError, "promises"),
    "shorten": (SPHERE.replace(b"-s3 pcm", b"-s26 pcm,embedded-shorten-v2.00"), errors.UnsupportedError, "sph2pipe"),
    "ADPCM": (sound_file(hiss(999), "WAV", "MS_ADPCM"), errors.UnsupportedError, "ADPCM"),
    "GSM": (sound_file(hiss(999), "WAV", "GSM610"), errors.UnsupportedError, "GSM"),
    "IMA in AIFF": (sound_file(hiss(999), "AIFF", "IMA_ADPCM"), errors.UnsupportedError, "ima4"),
    "M4A": (b"\0\0\0\x20ftypM4A " + bytes(40), errors.DataError, "cannot be decoded|truncated"),
    "AVI": (patched(WAV, 8, b"AVI "), errors.UnsupportedError, "AVI"),
}


@pytest.mark.parametrize("name", BAD)
def test_the_file_and_the_cause_are_named(load, name):
    data, error, words = BAD[name]
    with pytest.raises(error, match=rf"bad\.clip: .*{words}"):
        load(data, 16000)


def test_what_is_no_file(tmp_path):
    with pytest.raises(errors.NotFoundError, match="absent"):
        audio.load(tmp_path / "absent")
    with pytest.raises(errors.StokerError, match=tmp_path.name):
        audio.load(tmp_path)


@pytest.mark.parametrize("format", FORMATS)
def test_a_truncated_file_is_an_error(load, format):
    data = sound_file(voice(60_000), format)
    for size in [*range(1, 130), *range(130, len(data), len(data) // 60), len(data) - 1]:
        with pytest.raises(errors.DataError, match=r"bad\.clip: "):
            load(data[:size])


@pytest.mark.parametrize("format", ["OGG", "FLAC"])
@pytest.mark.parametrize("offset", [0, 0.01, 2.5])
def test_damage_under_a_checksum_never_gives_other_samples(load, format, offset):
    data = sound_file(voice(100_000), format)
    whole = load(data, offset=offset, duration=2)
    for place in range(100, len(data), len(data) // 60):
        try:
            samples = load(patched(data, place, bytes([data[place] ^ 16])), offset=offset, duration=2)
        except errors.DataError:
            continue
        assert_array_equal(samples, whole, f"byte {place}")


@pytest.mark.parametrize("format", FORMATS)
def test_random_damage(load, limits, capfd, format):
    limits(max_audio_samples=10**6)
    rng, data = np.random.default_rng(0), sound_file(voice(5000, 2), format)
    messages = []
    for turn in range(400):
        damaged = np.frombuffer(data, np.uint8).copy()
        places = rng.integers(0, [60, 220, len(data)][turn % 3], rng.integers(1, 5))
        damaged[places] = rng.choice([0, 255, *rng.integers(0, 256, 3)], len(places))
        try:
            assert np.isfinite(load(damaged.tobytes(), 16000, offset=turn % 2 * 0.01)).all()
        except errors.DataError as error:
            messages.append(str(error))
    assert messages
    assert all("bad.clip: " in message for message in messages)
    assert capfd.readouterr().err == ""


def test_the_limit_counts_samples_after_resampling(load, limits):
    limits(max_audio_samples=150)
    assert len(load(WAV, 24000)) == 150
    with pytest.raises(errors.LimitError, match=r"200 samples.*max_audio_samples"):
        load(WAV, 32000)


@pytest.mark.parametrize(
    "options", [{"sample_rate": 0}, {"sample_rate": 0.5}, {"offset": -1}, {"offset": np.nan}, {"duration": "1"}]
)
def test_wrong_arguments_are_named(load, options):
    with pytest.raises(errors.ArgumentError, match=next(iter(options))):
        load(WAV, **options)


def test_an_absurdly_low_rate_is_not_resampled_to_gigabytes(load):
    with pytest.raises(errors.DataError, match=r"bad\.clip: .*sample rate of 1,"):
        load(patched(WAV, 24, struct.pack("<I", 1)), 16000)
