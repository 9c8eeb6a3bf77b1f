import numpy as np
import pytest

import corpora
import stoker
from clips import babble
from corpora import write_lines, write_sound
from stoker.audio import LogMel
from stoker.errors import ArgumentError, DataError, DataWarning


@pytest.fixture
def folder(tmp_path):
    def write(**files):
        for name, lines in files.items():
            write_lines(tmp_path / name.replace("_", "."), lines)
        return tmp_path

    return write


@pytest.fixture
def stereo(tmp_path):
    """One second of two channels, in `call.wav`."""
    write_sound(tmp_path / "call.wav", np.stack([babble(16000, 1), babble(16000, 2)], axis=1))
    return [stoker.audio.load(tmp_path / "call.wav", channel=channel)[0] for channel in (0, 1)]


@pytest.mark.parametrize(
    ("value", "file", "channel"),
    [
        ("/a b.wav", "/a b.wav", None),
        ("flac -c -d -s /a.flac |", "/a.flac", None),
        ("flac -cds '/a b.flac'|", "/a b.flac", None),
        ("/kaldi/tools/sph2pipe_v2.5/sph2pipe -f wav -p -c 2 /a.sph |", "/a.sph", 1),
        ("sph2pipe -f wav -c 1 /a.sph | sox -t wav - -r 16k -c 1 -t wav - |", "/a.sph", 0),
        ("sox /a.mp3 -t wav -r 16000 -b 16 -e signed-integer -c 1 - 2>/dev/null |", "/a.mp3", None),
        ("sox -t wav /a.wav -c 1 -t wav - remix 3 rate -v 8k |", "/a.wav", 2),
        ("ffmpeg -nostdin -i /a.mp3 -f wav -ar 16000 -ab 16 -ac 1 - |", "/a.mp3", None),
        ("cat /a.wav | ffmpeg -i pipe:0 -map_channel 0.0.1 -f wav pipe:1 |", "/a.wav", 1),
    ],
)
def test_a_command_that_converts_a_file_stands_for_it(folder, value, file, channel):
    data = stoker.scan(folder(wav_scp=[f"a {value}"], text=["a yes"]))
    assert (data[0].path, data.channel_of(0)) == (file, channel)


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("touch ran |", '"touch"'),
        ("cat a.wav; touch ran |", '";"'),
        ("cat $(touch ran) |", '"$"'),
        ("sox -t wav a.wav -t wav - speed 0.9 |", '"speed"'),
        ("sox --vol 0.5 -t wav a.wav -t wav - |", '"--vol"'),
        ("sox -r 8000 a.wav -t wav - |", '"-r"'),
        ("sox a.wav b.wav -t wav - |", '"b.wav"'),
        ("sox a.wav -t wav - remix 1,2 |", '"1,2"'),
        ("sox a.wav -c 1 -t wav - | sox - -t wav - remix 2 |", "remix 2"),
        ("flac -cds --skip=100 a.flac |", '"--skip=100"'),
        ("sph2pipe -t 1:2 a.sph |", '"-t"'),
        ("sph2pipe -c 0 a.sph |", '"0"'),
        ("ffmpeg -ss 3 -i a.mp3 -f wav - |", '"-ss"'),
        ("cat a.wav | wav-reverberate - - |", '"wav-reverberate"'),
        ("|", "runs no command"),
        ("wav.ark:1234", "an archive of Kaldi's"),
        ("", "names no file"),
    ],
)
def test_any_other_command_is_a_problem_and_is_not_run(folder, tmp_path, monkeypatch, value, words):
    monkeypatch.chdir(tmp_path)
    with pytest.warns(DataWarning, match="wav.scp:2: entry 1"):
        data = stoker.scan(folder(wav_scp=["a a.wav", f"b {value}"], text=["a yes", "b no"]))
    assert words in data.problems[0].message
    assert (data[1], len(data.problems), (tmp_path / "ran").exists()) == (None, 1, False)


def test_segments_and_channels_in_batches_packs_and_sums(folder, stereo, tmp_path):
    recordings = ["left sox call.wav -t wav - remix 1 |", "right sox call.wav -t wav - remix 2 |", "both call.wav"]
    segments = ["a left 0.25 0.5", "b right 0.5 -1", "c both 0 0.125", "d both 0 0.5 1", "e right 0 1", "f left 0 1"]
    left, right = stereo
    expected = [left[4000:8000], right[8000:], (left + right)[:2000] / 2, right[:8000], right, left]
    path = folder(wav_scp=recordings, segments=segments, text=[f"{id} yes" for id in "abcdef"], reco2dur=["left 1"])
    data, other = stoker.scan(path), stoker.scan(corpora.librispeech(tmp_path / "other", 1))
    packed = stoker.scan(stoker.pack.write(data, tmp_path / "pack").path)
    again = stoker.scan(stoker.pack.write(packed.select(slice(None)), tmp_path / "again").path)
    for source in (data, packed, again, (other + data).select(slice(1, None)), (packed + other).select(slice(6))):
        for index, samples in enumerate(expected):
            np.testing.assert_array_equal(source.load(index)[0], samples)
        [batch] = stoker.SpeechLoader(source, batch_size=6, features=LogMel())
        np.testing.assert_array_equal(batch["features"], LogMel()(expected)[0])


@pytest.mark.parametrize(
    ("segment", "text", "words"),
    [
        ("b r 0.5 1.5", "b no", "the segment from 0.50 to 1.50 s overruns the audio, which ends at 1.00 s"),
        ("b r 0.5 0.5", "b no", "it ends at 0.5 s, and starts at 0.5 s"),
        ("b r 2 -1", "b no", "it ends at 1 s, and starts at 2 s"),
        ("b r -2 1", "b no", "its start must be"),
        ("b r 0 nan", "b no", "its end must be"),
        ("b r 0", "b no", "not a recording, a start and an end"),
        ("b r 0 1 A", "b no", 'no channel "A"'),
        ("b q 0 1", "b no", 'its recording "q" is not in wav.scp'),
        ("b r 0 1", "", '"b" has no line in text'),
        ("b r 0 1", "b", '"b" has no words at text:2'),
        ("b r 0 1", "b no\nb never", 'text:2 and line 3 differ on "b"'),
        ("b r 0 1\nb r 0 0.5", "b no", 'segments:2 and line 3 differ on "b"'),
    ],
)
def test_an_utterance_that_cannot_be_used_is_reported_at_its_line(folder, segment, text, words):
    path = folder(wav_scp=["r a.wav"], reco2dur=["r 1.0"], segments=["a r 0 1.05", segment], text=["a yes", text])
    with pytest.warns(DataWarning):
        data = stoker.scan(path)
    [problem] = data.problems
    assert (problem.file, problem.line, problem.severity, data[1]) == (str(path / "segments"), 2, "error", None)
    assert words in problem.message


def test_without_durations_a_segment_past_its_recording_is_found_in_its_file(folder, stereo):
    data = stoker.scan(folder(wav_scp=["r call.wav"], segments=["a r 0 1", "b r 0.5 2"], text=["a yes", "b no"]))
    [problem] = data.check_files()[1]
    assert (problem.file.endswith("segments"), problem.line, "overruns" in problem.message) == (True, 2, True)
    with pytest.raises(DataError, match="overruns"):
        data.load(1)


def test_text_without_audio_and_audio_without_any_text(folder):
    with pytest.warns(DataWarning, match="no entry has a transcript.*no file called text"):
        assert stoker.scan(folder(wav_scp=["a a.wav"], utt2dur=["a 2.5"]))[0].duration == 2.5
    with pytest.warns(DataWarning, match='text:2: "b" is not in wav.scp'):
        stoker.scan(folder(text=["a yes", "b no"]))


def test_the_folders_of_a_recipe_are_its_splits(tmp_path):
    for split in ("train_a", "train_b", "dev"):
        write_lines(tmp_path / split / "wav.scp", [f"{split} a.wav"])
        write_lines(tmp_path / split / "text", [f"{split} {split}"])
    assert (
        stoker.scan(tmp_path, split="dev").transcripts == stoker.scan(tmp_path / "dev/wav.scp").transcripts == ["dev"]
    )
    assert len(stoker.scan(tmp_path, split="all")) == 3
    with pytest.raises(ArgumentError, match="train_a, train_b may share clips"):
        stoker.scan(tmp_path)
    assert stoker.scan(tmp_path / "dev", root="/audio")[0].path == "/audio/a.wav"
