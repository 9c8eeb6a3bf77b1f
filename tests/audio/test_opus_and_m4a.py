"""Beside libopus, which libsndfile uses, and beside FFmpeg's decoder of AAC."""

import io
import random
import struct

import av
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stoker
from sounds import by_libsndfile, sound_file, voice
from stoker.audio import load
from stoker.errors import DataError, UnsupportedError


def encoded(samples, format, codec, rate=48000, bit_rate=48000, muxing=None, **options):
    file, layout = io.BytesIO(), {1: "mono", 2: "stereo", 6: "5.1"}[samples.shape[1]]
    with av.open(file, "w", format, options=muxing) as container:
        stream = container.add_stream(codec, rate, layout=layout, options=options)
        stream.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), "flt", layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def by_ffmpeg(data):
    with av.open(io.BytesIO(data)) as container:
        return np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)]).T


OPUS, M4A = encoded(voice(96_111, 2), "ogg", "libopus"), encoded(voice(96_111, 2), "mp4", "aac", bit_rate=256_000)


@pytest.mark.parametrize(
    ("channels", "bit_rate", "application", "milliseconds"),
    [(1, 8000, "voip", 60), (1, 24000, "voip", 20), (2, 24000, "voip", 20), (2, 96000, "lowdelay", 2.5)],
)
@pytest.mark.parametrize("count", [700, 100_001])
def test_opus_in_each_of_its_modes(channels, bit_rate, application, milliseconds, count):
    options = {"application": application, "frame_duration": str(milliseconds)}
    data = encoded(voice(count, channels), "ogg", "libopus", bit_rate=bit_rate, **options)
    samples, rate = load(data)
    assert (len(samples), rate) == (count, 48000)
    assert_allclose(samples, by_libsndfile(data)[0], atol=1e-4)


def test_real_opus(real_data):
    for name in ("mono16k.opus", "stereo48k.opus"):
        data = (real_data.parent / "audio/formats" / name).read_bytes()
        # libsndfile decodes at the rate that the header notes, which changes no packet.
        noted = bytearray(data)
        noted[40:44], noted[22:26] = struct.pack("<I", 48000), bytes(4)
        noted[22:26] = struct.pack("<I", ogg_checksum(noted[: 28 + noted[27]]))
        assert_allclose(load(data)[0], by_libsndfile(noted)[0], atol=1e-4)


def ogg_checksum(page):
    value = 0
    for byte in page:
        value ^= byte << 24
        for _ in range(8):
            value = (value << 1 ^ (0x04C11DB7 if value >> 31 else 0)) & 0xFFFFFFFF
    return value


def test_chained_opus_drops_each_delay():
    assert_array_equal(
        load(OPUS + encoded(voice(5000, 1), "ogg", "libopus"))[0][-5000:],
        load(encoded(voice(5000, 1), "ogg", "libopus"))[0],
    )


@pytest.mark.parametrize(("channels", "rate"), [(1, 16000), (2, 44100)])
@pytest.mark.parametrize("muxing", [{}, {"movflags": "frag_keyframe+empty_moov+delay_moov"}])
def test_m4a_without_the_encoders_delay(channels, rate, muxing):
    data = encoded(voice(30_000, channels), "mp4", "aac", rate, 64000, muxing, aac_pns="0")
    samples, found_rate = load(data)
    assert found_rate == rate
    # Fragments state no length, so the last frame keeps its padding.
    assert 0 <= len(samples) - 30_000 < (1024 if muxing else 1)
    assert_allclose(samples[:30_000], by_ffmpeg(data).mean(axis=1)[:30_000], atol=1e-4)


@pytest.mark.parametrize(("stated", "expected"), [(8700, 8700), (9500, 9000), (4000, 9000)])
def test_the_edit_list_ends_the_sound_before_its_padding(stated, expected):
    """From version 9 on, FFmpeg counts the padding in the track's length. An edit that cuts more is not applied."""
    data = bytearray(encoded(voice(9000, 1), "mp4", "aac"))
    for name, place, value in ((b"mvhd", 16, 48000), (b"mdhd", 20, 1024 + 9000), (b"elst", 12, stated)):
        struct.pack_into(">I", data, data.rindex(name) + place, value)
    assert expected <= len(load(bytes(data))[0]) <= (expected if stated == expected else 9216)


def test_apples_tag_gives_the_delay():
    def box(name, content):
        return struct.pack(">I4s", 8 + len(content), name) + content

    data = encoded(voice(9000, 1), "mp4", "aac", muxing={"use_editlist": "0"})
    note = box(b"data", b"\0\0\0\1\0\0\0\0 00000000 00000400 00000000 0000000000002328")
    tag = box(b"----", box(b"mean", b"\0\0\0\0com.apple.iTunes") + box(b"name", b"\0\0\0\0iTunSMPB") + note)
    start, tags = data.rindex(b"moov") - 4, data.rindex(b"udta") - 4
    tagged = data[:start] + box(
        b"moov", data[start + 8 : tags] + box(b"udta", box(b"meta", bytes(4) + box(b"ilst", tag)))
    )
    assert_array_equal(load(tagged)[0], load(data)[0][1024:])


@pytest.mark.parametrize("data", [OPUS, M4A], ids=["Opus", "M4A"])
def test_segments_channels_and_durations(data, tmp_path):
    whole = load(data)[0]
    assert np.corrcoef(load(data, offset=1.5, duration=0.25)[0], whole[72000:84000])[0, 1] > 0.999
    assert_allclose((load(data, channel=0)[0] + load(data, channel=1)[0]) / 2, whole, atol=1e-6)
    (tmp_path / "clip").write_bytes(data)
    scanned = stoker.scan({"audio": [str(tmp_path / "clip")], "text": ["a"]})
    assert scanned.check_files() == ({0: 96_111 / 48000}, [])


@pytest.mark.parametrize("format", ["WAV", "FLAC", "AIFF"])
def test_one_channel_of_a_lossless_file(format):
    data = sound_file(samples := voice(9000, 3), format, "PCM_16")
    assert_allclose(load(data, channel=2, offset=0.25, duration=0.125)[0], samples[4000:6000, 2], atol=1e-4)
    with pytest.raises(DataError, match="no channel 3, but 3"):
        load(data, channel=3)
    with pytest.raises(DataError, match="no channel 1, but 1"):
        load(sound_file(samples[:, 0], format, "PCM_16"), channel=1)


@pytest.mark.parametrize(
    ("format", "codec", "channels", "words"),
    [
        ("ogg", "libopus", 6, "two channels"),
        ("mp4", "aac", 6, "AAC-LC"),
        ("adts", "aac", 1, "outside an M4A"),
        ("mp4", "alac", 1, "codec"),
    ],
)
def test_other_kinds_are_refused_by_name(format, codec, channels, words):
    with pytest.raises(UnsupportedError, match=words):
        load(encoded(voice(5000, channels), format, codec))


@pytest.mark.parametrize(("format", "codec"), [("ogg", "libopus"), ("mp4", "aac")])
def test_damage_is_an_error_of_the_file(format, codec):
    data, draws = encoded(voice(3000, 1), format, codec), random.Random(0)
    with pytest.raises(DataError):
        load(data[: len(data) // 2])
    refusals = 0
    for _ in range(1500):
        damaged = bytearray(data)
        for _ in range(3):
            damaged[draws.randrange(len(data))] = draws.choice([0, 1, 255, draws.randrange(256)])
        try:
            assert np.isfinite(load(damaged)[0]).all()
        except DataError:
            refusals += 1
    assert refusals > 300
