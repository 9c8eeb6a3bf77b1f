"""LibriSpeech and Common Voice."""

import pytest

import corpora
import stoker
from corpora import VOICE_HEADER, name, seconds, words, write_lines
from stoker.errors import ArgumentError, DataWarning


def found(data):
    return [(problem.file.rpartition("/")[2], problem.line, problem.severity) for problem in data.problems]


def test_the_subsets_of_librispeech_are_its_splits(tmp_path):
    for subset, count in {"train-clean-100": 1, "train-other-500": 2, "dev-clean": 5}.items():
        corpora.librispeech(tmp_path / "LibriSpeech" / subset, count)
    (tmp_path / "LibriSpeech/SPEAKERS.TXT").write_text("; a table of speakers")
    for path in (tmp_path, tmp_path / "LibriSpeech"):
        with pytest.warns(DataWarning, match="only train-clean-100, train-other-500 was read"):
            assert len(stoker.scan(path)) == 3
        assert [len(stoker.scan(path, split=split)) for split in ("dev-clean", "train", "all")] == [5, 3, 8]
        with pytest.raises(ArgumentError, match="there are: dev-clean, train-clean-100"):
            stoker.scan(path, split="test")
    inner = ["", "100", "101/7", "101/7/101-7.trans.txt"]
    assert [len(stoker.scan(tmp_path / "LibriSpeech/dev-clean" / part)) for part in inner] == [5, 4, 1, 1]


def test_clips_and_lines_of_librispeech_that_lack_each_other(tmp_path):
    chapter = corpora.librispeech(tmp_path, 9) / "100/7"
    (chapter / f"{name(1)}.flac").unlink()
    (chapter / f"{name(0)}.flac").rename(chapter / f"{name(0)}.wav")
    write_lines(chapter / "100-7.trans.txt", [f"{name(0)}\t{words(0)}", f"{name(1)} GONE", name(2)])
    (tmp_path / "102/7/102-7.trans.txt").unlink()
    with pytest.warns(DataWarning, match="4 problems"):
        data = stoker.scan(tmp_path)
    expected = [(f"{name(3)}.flac", None), ("100-7.trans.txt", 2), ("100-7.trans.txt", 3), (f"{name(8)}.flac", None)]
    assert found(data) == [(*place, "error") for place in expected]
    assert [data.transcripts[entry.label] for entry in data if entry] == [words(n) for n in (0, 4, 5, 6, 7)]


def test_the_splits_of_common_voice(tmp_path):
    folder = tmp_path / "cv-corpus-17.0" / "fr"
    rows = corpora.common_voice(folder, 6).read_text().splitlines()[1:]
    for split, own in {"train": rows[:3], "dev": rows[3:5], "test": rows[5:], "validated": rows}.items():
        write_lines(folder / f"{split}.tsv", [VOICE_HEADER, *own])
    write_lines(folder / "reported.tsv", ["sentence\tsentence_id\tlocale\treason"])
    for path in (folder, folder.parent):
        with pytest.warns(DataWarning, match="only train was read"):
            assert len(stoker.scan(path)) == 3
        assert [len(stoker.scan(path, split=split)) for split in ("dev", "validated", "all")] == [2, 6, 6]
    assert [entry.duration for entry in stoker.scan(folder / "dev.tsv")] == [seconds(3), seconds(4)]
    with pytest.raises(ArgumentError, match='no split "val2"'):
        stoker.scan(folder, split="val2")
    corpora.common_voice(folder.with_name("de"), 1)
    with pytest.raises(ArgumentError, match="several languages"):
        stoker.scan(folder.parent)


def test_the_quotes_of_common_voice_are_plain_text(tmp_path):
    sentences = ['"Open, she said', '"All of it."', 'Close"']
    rows = [f"\ta{n}\t{sentence}\t1\t0\tteens" for n, sentence in enumerate(sentences)]
    data = stoker.scan(write_lines(tmp_path / "a.tsv", [VOICE_HEADER, *rows, VOICE_HEADER]), keep=["age", "locale"])
    assert (data.transcripts, data[0].path) == (sentences, str(tmp_path / "clips/a0.mp3"))
    assert data._kept_of(2) == {"age": "teens", "locale": ""}


def test_common_voice_as_a_spreadsheet_saves_it_again(tmp_path):
    path = corpora.common_voice(tmp_path, 2)
    path.write_text(path.read_text().replace(words(1), '"Say ""yes"""'))
    with pytest.warns(DataWarning, match='train.tsv:3: .* format="csv"'):
        stoker.scan(path)
    assert stoker.scan(path, format="csv").transcripts == [words(0), 'Say "yes"']


def test_rows_of_common_voice_that_cannot_be_used(tmp_path):
    rows = ["Fine", "", "Broken\nhere", "A\ttab"]
    rows = [f"a\t{number}.mp3\t{sentence}\t1\t0\t\tfr\t" for number, sentence in enumerate(rows)]
    with pytest.warns(DataWarning, match="has no sentence"):
        data = stoker.scan(write_lines(tmp_path / "a.tsv", [VOICE_HEADER, *rows]))
    assert found(data) == [("a.tsv", line, "error") for line in range(3, 7)]
    assert [entry is not None for entry in data] == [True] + [False] * 4


def test_a_bad_duration_of_common_voice_costs_no_clip(tmp_path):
    path = corpora.common_voice(tmp_path, 3)
    cells = ["100\tchecked", "n/a", ""]
    write_lines(tmp_path / "clip_durations.tsv", [f"{name(n)}.flac\t{cell}" for n, cell in enumerate(cells)])
    with pytest.warns(DataWarning, match='"n/a" is not a number'):
        data = stoker.scan(path)
    assert found(data) == [("clip_durations.tsv", 2, "warning")]
    assert [entry.duration for entry in data] == [0.1, None, None]
