"""The frames decide what a file holds, and the length in its header is only a hint."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sounds import by_libsndfile, hiss, json_lines, sound_file, voice
from stoker import SpeechLoader, audio, errors, pack

FORMATS = ["WAV", "AIFF", "NIST", "FLAC", "OGG", "MP3"]
#: Its content looks like frames of MP3, as that of a cover image may.
ID3V2 = b"ID3\4\0\0\0\0\x08\0" + b"\xff\xf3\x18\xc4".ljust(36, b"\0") * 28 + bytes(16)
ID3V1 = b"TAG" + b"title".ljust(125)


def load(data, **options):
    return audio.load(data, **options)[0]


@pytest.fixture
def measure(tmp_path):
    """The number of samples that a scan finds without `--deep`."""

    def in_samples(data):
        (tmp_path / "clip").write_bytes(data)
        (tmp_path / "list").write_text("clip 0")
        durations, problems = audio.Manifest(tmp_path / "list").check_files()
        assert problems == []
        return round(durations[0] * 16000)

    return in_samples


def patched(data, place, new):
    return data[:place] + new + data[place + len(new) :]


def ogg_pages(data):
    pages = []
    while data:
        size = 27 + data[26] + sum(data[27 : 27 + data[26]])
        pages.append(data[:size])
        data = data[size:]
    return pages


def restamped(page, shift):
    page = patched(page, 6, struct.pack("<q", struct.unpack_from("<q", page, 6)[0] + shift))
    checksum = 0
    for byte in patched(page, 22, bytes(4)):
        checksum ^= byte << 24
        for _ in range(8):
            checksum = (checksum << 1 ^ 0x04C11DB7 * (checksum >> 31)) & 0xFFFF_FFFF
    return patched(page, 22, struct.pack("<I", checksum))


def mp3_frames(count):
    """Of a constant size. The first holds the header."""
    data = sound_file(voice(count), "MP3", bitrate_mode="CONSTANT", compression_level=0.3)
    size = data.index(data[:3], 1)
    return [data[start : start + size] for start in range(0, len(data), size)]


@pytest.mark.parametrize("format", FORMATS)
def test_joined_files_are_read_whole(format, measure):
    files = [sound_file(voice(20_000), format), sound_file(voice(9000, 2, seed=1), format)]
    expected = np.concatenate([load(file) for file in files])
    joined = b"".join(files)
    assert len(expected) == measure(joined) == 29_000
    assert_array_equal(load(joined), expected)
    assert_allclose(load(joined, offset=1, duration=0.5), expected[16_000:24_000], rtol=0, atol=1e-6)
    assert_allclose(load(joined, offset=1.5), expected[24_000:], rtol=0, atol=1e-6)
    assert_allclose(load(files[0] * 2, offset=1), np.tile(expected[:20_000], 2)[16_000:], rtol=0, atol=1e-6)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "OGG", "MP3"])
def test_the_tags_between_joined_files_are_not_samples(format):
    file = sound_file(voice(9000), format)
    assert_array_equal(load((ID3V2 + file + ID3V1) * 2), np.tile(load(file), 2))


@pytest.mark.parametrize("format", FORMATS)
def test_files_joined_at_two_rates_are_refused(format):
    with pytest.raises(errors.UnsupportedError, match="16000 Hz and at 8000 Hz"):
        load(sound_file(voice(5000), format) + sound_file(voice(5000), format, rate=8000))


def test_an_mp3_with_more_or_fewer_frames_than_it_states(measure):
    header, *frames = mp3_frames(20_000)
    whole = load(header + b"".join(frames))
    longer, shorter = header + b"".join(frames * 2), header + b"".join(frames[:20])
    assert len(load(longer)) == measure(longer) == 2 * len(frames) * 576 - 1105
    assert_array_equal(load(longer)[:20_000], whole)
    assert measure(shorter + ID3V1) == 20 * 576 - 1105
    assert_array_equal(load(shorter), whole[: 20 * 576 - 1105])


def test_a_recording_of_an_mp3_stream_may_start_and_end_within_a_frame():
    stream = b"".join(mp3_frames(20_000)[1:])
    assert_allclose(load(stream[100:-100])[-9000:], load(stream)[-9576:-576], rtol=0, atol=1e-6)


def test_an_ogg_piece_counts_from_anywhere(measure):
    data = sound_file(voice(60_000), "OGG")
    pages = ogg_pages(data)
    piece = b"".join(pages[:2] + [restamped(page, 160_000) for page in pages[2:]])
    assert_allclose(load(piece), by_libsndfile(data)[0], rtol=0, atol=1e-4)
    assert measure(piece) == 60_000


def test_a_recording_of_an_ogg_stream_lacks_its_first_and_last_pages():
    data = sound_file(hiss(100_000), "OGG")
    pages = ogg_pages(data)
    end = struct.unpack_from("<q", pages[-2], 6)[0]
    piece = load(b"".join(pages[:2] + pages[3:-1]))
    assert len(piece) > 20_000
    assert_array_equal(piece, load(data)[end - len(piece) : end])
    with pytest.raises(errors.DataError, match="does not follow"):
        load(b"".join(pages[:3] + pages[4:]))


@pytest.mark.parametrize(("first", "last"), [(0, 3), (2, 5)])
def test_a_flac_piece_keeps_the_header_and_the_numbers_of_the_whole(first, last, measure):
    data = sound_file(voice(30_000), "FLAC")
    sync = b"\xff\xf8\xc5\x08"
    starts = [data.index(sync + bytes([number])) for number in range(6)]
    piece, expected = data[: starts[0]] + data[starts[first] : starts[last]], load(data)[first * 4096 : last * 4096]
    assert measure(piece) == len(expected)
    assert_array_equal(load(piece), expected)
    assert_array_equal(load(piece, offset=0.6, duration=0.1), expected[9600:11_200])


WAV, FLAC, AIFF, SPHERE = (sound_file(hiss(5000, 2), format) for format in ("WAV", "FLAC", "AIFF", "NIST"))
MISCOUNTED = {
    "WAV, with its header": patched(patched(WAV, 40, struct.pack("<I", len(WAV))), 4, struct.pack("<I", len(WAV) + 36)),
    "WAV, as its form": patched(WAV, 40, WAV[4:8]),
    "WAV, with the chunk's header": patched(WAV, 40, struct.pack("<I", 20_008)),
    "WAV, too many": patched(WAV, 40, struct.pack("<I", 10**9)),
    "FLAC, too many": patched(FLAC, 21, b"\xff" * 5),
    "FLAC, too few": patched(FLAC, 24, struct.pack(">H", 4096)),
    "AIFF, none": patched(AIFF, AIFF.index(b"COMM") + 10, bytes(4)),
    "AIFF, too many": patched(AIFF, AIFF.index(b"COMM") + 10, struct.pack(">I", 10_000)),
    "SPHERE, too few": SPHERE.replace(b"count -i 5000", b"count -i 4000"),
    "SPHERE, both channels": SPHERE.replace(b"count -i 5000", b"count -i 1e04"),
}


@pytest.mark.parametrize("name", MISCOUNTED)
def test_a_whole_file_that_miscounts_its_samples(name, measure):
    assert measure(MISCOUNTED[name]) == 5000
    assert_allclose(load(MISCOUNTED[name]), load(WAV), rtol=0, atol=1e-4)


@pytest.fixture
def listed(tmp_path):
    """A list with these keys for each entry, of a file that lasts 2.004 s."""
    (tmp_path / "a.wav").write_bytes(sound_file(voice(32_064)))
    return lambda *keys: json_lines(
        tmp_path / "list", [{"audio_filepath": "a.wav", "text": "a", **own} for own in keys]
    )


@pytest.mark.parametrize(("duration", "count"), [(0.5, 8000), (1.9, 30_400), (2, 32_064), (2.05, 32_064), (0, 32_064)])
def test_a_duration_without_an_offset_ends_the_clip_unless_it_is_the_files_own(listed, tmp_path, duration, count):
    assert_array_equal(audio.Manifest(listed({"duration": duration})).load(0)[0], load(tmp_path / "a.wav")[:count])


@pytest.mark.filterwarnings("ignore:.*is cut to the 0.50")
def test_no_clip_outlasts_max_duration(listed):
    [batch] = SpeechLoader(None, listed({"duration": 0.5}), batch_size=1, features=audio.LogMel(), max_duration=1)
    assert batch["lengths"].tolist() == [51]


def test_a_pack_holds_the_same_clips_and_no_segment_that_overruns(listed, tmp_path):
    source = audio.Manifest(listed({"duration": 0.5}, {"duration": 2}, {"offset": 0, "duration": 2}, {"duration": 3}))
    with pytest.warns(errors.DataWarning, match="overruns"):
        pack.write(source, tmp_path / "pack")
    packed = audio.Manifest(tmp_path / "pack")
    for index, count in enumerate([8000, 32_064, 32_000]):
        assert len(packed.load(index)[0]) == count
        assert_array_equal(packed.load(index)[0], source.load(index)[0])


def test_a_segment_that_overruns_its_file_is_a_problem(listed, tmp_path):
    path = listed({"offset": 1.5, "duration": 1}, {"duration": 3}, {"offset": 1.5, "duration": 0.55})
    words = r"a\.wav: the segment from 1\.50 to 2\.50 s overruns the audio, which ends at 2\.00 s"
    for deep in (False, True):
        problems = audio.Manifest(path).check_files(deep=deep)[1]
        assert [(problem.line, problem.severity) for problem in problems] == [(1, "error"), (2, "error")]
    with pytest.raises(errors.DataError, match=words):
        audio.Manifest(path).load(0)
    with pytest.warns(errors.DataWarning, match="overruns"):
        [batch] = SpeechLoader(None, path, batch_size=3, features=audio.LogMel(), max_bad_samples=9)
    assert batch["valid"].tolist() == [False, False, True]
    with pytest.warns(errors.DataWarning, match=words):
        assert len(load(tmp_path / "a.wav", offset=1.5, duration=1)) == 8064
