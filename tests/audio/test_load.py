"""Every format and encoding decodes as libsndfile decodes it."""

import struct
from functools import cache

import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from flac_writer import write_flac
from sounds import by_libsndfile, hiss, sound_file, voice
from stoker import audio, errors

PLAIN = ["PCM_16", "PCM_24", "PCM_32", "ULAW", "ALAW"]
KINDS = [
    *(
        (format, subtype)
        for format in ("WAV", "WAVEX", "RF64", "AIFF")
        for subtype in [*PLAIN, "PCM_U8", "FLOAT", "DOUBLE"]
    ),
    ("AIFF", "PCM_S8"),
    *(("NIST", subtype) for subtype in [*PLAIN, "PCM_S8"]),
    *(("FLAC", subtype) for subtype in ("PCM_S8", "PCM_16", "PCM_24")),
    ("OGG", "VORBIS"),
    ("MP3", "MPEG_LAYER_III"),
]
FORMATS = ["WAV", "AIFF", "NIST", "FLAC", "OGG", "MP3"]
ID3V2, ID3V1 = b"ID3\4\0\0\0\0\1\0" + bytes(128), b"TAG" + b"title".ljust(125)
APE = b"APETAGEX" + struct.pack("<4I8x", 2000, 32, 0, 0)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("load") / "the name says nothing.bin"

    def from_bytes(data, *arguments, **options):
        path.write_bytes(data)
        return audio.load(path, *arguments, **options)

    return from_bytes


def assert_as_libsndfile(load, data, is_lossy=False):
    (samples, rate), (expected, expected_rate) = load(data), by_libsndfile(data)
    assert (samples.dtype, samples.shape, rate) == (np.float32, expected.shape, expected_rate)
    assert_allclose(samples, expected, rtol=0, atol=1e-4 if is_lossy else 1e-6)


def without_length(flac):
    return flac[:21] + bytes([flac[21] & 0xF0, 0, 0, 0, 0]) + flac[26:]


@pytest.mark.parametrize(("format", "subtype"), KINDS)
def test_every_encoding(load, format, subtype):
    for count, channels, rate in [(20_002, 1, 16000), (9001, 2, 44100), (700, 2 if format == "MP3" else 5, 8000)]:
        assert_as_libsndfile(load, sound_file(voice(count, channels), format, subtype, rate), format in ("OGG", "MP3"))


@pytest.mark.parametrize(("format", "endian"), [("WAV", "BIG"), ("AIFF", "LITTLE"), ("AIFF", "BIG"), ("NIST", "BIG")])
@pytest.mark.parametrize("subtype", PLAIN[:3])
def test_the_other_byte_order(load, format, endian, subtype):
    assert_as_libsndfile(load, sound_file(hiss(999, 2), format, subtype, endian=endian))


@pytest.mark.parametrize("subtype", ["ULAW", "ALAW", "PCM_U8"])
def test_every_code_of_one_byte(load, simd, subtype):
    assert_as_libsndfile(load, sound_file(np.zeros(256), "WAV", subtype)[:-256] + bytes(range(256)))


@pytest.mark.parametrize("mode", ["CONSTANT", "AVERAGE", "VARIABLE"])
@pytest.mark.parametrize("rate", [8000, 22050, 48000])
def test_mp3_is_gapless(load, mode, rate):
    data = sound_file(voice(30_011), "MP3", rate=rate, bitrate_mode=mode, compression_level=0.3)
    assert_as_libsndfile(load, data, is_lossy=True)
    assert len(load(data)[0]) == 30_011


def test_real_files(load, real_data):
    paths = [path for path in (real_data.parent / "audio").glob("*/*") if path.suffix != ".opus"]
    assert len(paths) > 40
    for path in paths:
        assert_as_libsndfile(load, path.read_bytes(), path.suffix in (".mp3", ".ogg"))


@pytest.mark.parametrize("size", [0, 0xFFFF_FFFF, 0x7FFF_FFFF, 0x7FFF_F000])
def test_a_wav_of_unknown_length_is_read_to_its_end(load, size):
    data = sound_file(hiss(500))
    assert_array_equal(load(data[:40] + struct.pack("<I", size) + data[44:])[0], load(data)[0])


@pytest.mark.parametrize("chunk", [b"LIST\4\0\0\0INFO", b"note\3\0\0\0abc\0", b"note\3\0\0\0abc"])
def test_other_chunks_of_a_wav_are_not_samples(load, chunk):
    data = sound_file(hiss(500))
    assert_array_equal(load(data[:12] + chunk + data[12:36] + chunk + data[36:] + chunk)[0], load(data)[0])


@pytest.mark.parametrize("format", ["WAV", "FLAC", "MP3"])
@pytest.mark.parametrize(
    ("before", "after"), [(ID3V2, b""), (ID3V2 * 2, ID3V1), (b"", APE)], ids=["id3", "both", "ape"]
)
def test_tags_are_not_samples(load, format, before, after):
    data = sound_file(voice(9000), format)
    for offset in (0, 0.25):
        assert_array_equal(load(before + data + after, offset=offset)[0], load(data, offset=offset)[0])


SIGNALS = {
    "voice": voice,
    "noise": lambda *shape: hiss(*shape, level=1),
    "silence": lambda *shape: np.zeros(shape),
    "constant": lambda *shape: np.full(shape, -0.3),
    "extremes": lambda *shape: np.sign(hiss(*shape)),
    "coarse": lambda *shape: np.round(voice(*shape) * 16) / 16,
    "clicks": lambda *shape: (hiss(*shape) > 0.499) * 0.99,
    "twins": lambda count, channels: voice(count)[:, None].repeat(channels, 1),
}


@given(
    signal=st.sampled_from(list(SIGNALS)),
    count=st.integers(1, 40) | st.integers(41, 20_000) | st.sampled_from([192, 1152, 4096, 4097]),
    channels=st.integers(1, 2) | st.integers(1, 8),
    subtype=st.sampled_from(["PCM_S8", "PCM_16", "PCM_24"]),
    rate=st.sampled_from([16000, 44100, 11025, 12000, 192_000, 100_010]),
    level=st.integers(0, 8),
    tag=st.sampled_from([b"", ID3V1, APE]),
)
def test_flac_from_libflac(load, simd, signal, count, channels, subtype, rate, level, tag):
    data = sound_file(SIGNALS[signal](count, channels), "FLAC", subtype, rate, compression_level=level / 8)
    assert_as_libsndfile(load, data)
    assert_array_equal(load(without_length(data) + tag)[0], load(data)[0])


@given(
    signal=st.sampled_from(list(SIGNALS)),
    count=st.integers(1, 600),
    channels=st.sampled_from([1, 2, 2, 3, 8]),
    depth=st.integers(4, 24) | st.sampled_from([16, 24, 32]),
    block_size=st.sampled_from([16, 33, 64, 256, 320]),
    is_variable=st.booleans(),
    seed=st.integers(0, 999),
)
def test_flac_with_every_choice_of_the_format(load, signal, count, channels, depth, block_size, is_variable, seed):
    scale = 2 ** (depth - 1)
    levels = (SIGNALS[signal](count, channels).astype(float) * scale).astype(np.int64).clip(-scale, scale - 1)
    data, expected = write_flac(levels, depth, block_size, is_variable, seed), levels.mean(axis=1) / scale
    if depth in (8, 16, 24):
        assert_allclose(by_libsndfile(data)[0], expected, rtol=0, atol=1e-9)
    for start in (0, count // 2):
        assert_allclose(load(data, offset=start / 16000)[0], expected[start:], rtol=0, atol=1e-6)


def test_a_flac_that_takes_many_reads(load):
    data = sound_file(hiss(300_000, 2), "FLAC", "PCM_24")
    assert_as_libsndfile(load, data)
    assert_array_equal(load(without_length(data))[0], load(data)[0])


@cache
def long_file(kind):
    if kind == "streamed FLAC":
        return without_length(long_file("FLAC"))
    if kind == "stereo MP3":
        return sound_file(voice(150_000, 2), "MP3", rate=44100, bitrate_mode="CONSTANT", compression_level=0.9)
    return sound_file(voice(150_000), kind)


@pytest.mark.parametrize("kind", [*FORMATS, "streamed FLAC", "stereo MP3"])
def test_a_segment_is_that_part_of_the_whole(load, tmp_path, kind):
    (path := tmp_path / "long").write_bytes(long_file(kind))
    whole, rate = audio.load(path)

    @given(
        st.sampled_from(range(0, len(whole), 997)) | st.integers(0, len(whole) - 1), st.none() | st.integers(1, 40_000)
    )
    def check(start, count):
        count = count and min(count, len(whole) - start + 100)
        part, _ = audio.load(path, offset=start / rate, duration=count and count / rate)
        assert_allclose(part, whole[start : count and start + count], rtol=0, atol=1e-6)

    check()
    for offset in (len(whole) / rate, 1e300):
        with pytest.raises(errors.DataError, match="past the end"):
            audio.load(path, offset=offset)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("rate", [8000, 16000, 22050, 44101])
def test_loading_at_a_rate_is_resampling(load, format, rate):
    data = sound_file(voice(40_000, 2), format, rate=22050)
    samples, found = load(data, rate)
    assert found == rate
    assert_array_equal(samples, audio.resample(load(data)[0], 22050, rate))


@pytest.mark.parametrize("format", FORMATS)
def test_bytes_read_as_their_file(format, tmp_path):
    (tmp_path / "clip").write_bytes(data := sound_file(voice(9000), format))
    assert_array_equal(audio.load(data, 8000, offset=0.1)[0], audio.load(tmp_path / "clip", 8000, offset=0.1)[0])
    with pytest.raises(errors.DataError, match=r"^<bytes>: "):
        audio.load(memoryview(data)[:20])
