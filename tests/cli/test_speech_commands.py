"""`stoker scan`, `bench` and `info` on speech."""

import io
import json
import re

import pytest

import stoker
from sounds import small_corpus, sound_file, voice
from stoker.cli import main, timing

FORMS = [("dali", "list.txt"), ("jasper", "jasper.json"), ("nemo", "nemo.json")]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(small_corpus(tmp_path, 5).parent)
    return tmp_path


@pytest.mark.parametrize(("form", "name"), FORMS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_scan_of_a_clean_manifest(folder, capsys, form, name, encoding):
    (folder / "any name").write_text((folder / name).read_text(), encoding)
    expected = (
        f"format   {form}\nclips    5 of 5 listed\nhours    0.000 (clips of 0.10 to 0.14 s)\n0 errors, 0 warnings\n"
    )
    for options in ([], ["--deep"], ["--format", form], ["--format", "speech"]):
        assert main(["scan", "any name", *options]) == 0
        assert capsys.readouterr() == (expected, "")


def test_scan_says_which_split_it_has_read(folder, capsys):
    for split in ("train", "dev"):
        (folder / "data" / split).mkdir(parents=True)
        (folder / "data" / split / "wav.scp").write_text("a clips/00.wav\n")
        (folder / "data" / split / "text").write_text("a word\n")
    assert main(["scan", "data"]) == 0
    assert "note: of the splits dev, train, only train was read" in capsys.readouterr().out


def test_scan_lists_each_problem_by_line_and_fails(folder, capsys):
    (folder / "clips" / "00.wav").unlink()
    (folder / "clips" / "03.wav").write_bytes(sound_file(voice(1760), "FLAC").replace(b"\xff\xf8", b"\xff\xf8\0", 1))
    (folder / "nemo.json").write_text((folder / "nemo.json").read_text().replace('"word 1"}', ""))
    assert main(["scan", "nemo.json"]) == 1
    shown = capsys.readouterr()
    lines = [r"error: .*nemo.json:1: .*00\.wav.*", "error: .*nemo.json:2: .*not JSON.*", "error: .*:4: .*damaged.*"]
    assert re.search("\n".join([*lines, "3 errors, 0 warnings"]), shown.out)
    assert shown.err == ""
    (folder / "clips" / "03.wav").write_bytes(sound_file(voice(1760) * float("nan"), "WAV", "FLOAT"))
    assert main(["scan", "nemo.json", "--deep", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["entries"], report["clips"], report["hours"] * 3600) == (5, 2, pytest.approx(0.27))
    assert ([problem["line"] for problem in report["problems"]], report["errors"]) == ([1, 2, 4], 3)
    assert "NaN" in report["problems"][2]["message"]


def test_a_warning_alone_is_no_failure(folder, capsys):
    (folder / "clips" / "03.wav").write_bytes(sound_file(voice(16000)))
    assert main(["scan", "jasper.json"]) == 0
    assert "lasts 1.00 s" in capsys.readouterr().out


def test_the_file_root(folder, capsys):
    (folder / "list.txt").rename(folder / "clips" / "list.txt")
    assert main(["scan", "clips/list.txt"]) == 1
    assert "0 of 5 listed\nhours    0.000\n" in capsys.readouterr().out
    assert main(["scan", "clips/list.txt", "--file-root", "."]) == 0
    assert main(["bench", "clips/list.txt", "--file-root", ".", "--seconds", "0"]) == 0


@pytest.mark.parametrize("name", ["list.txt", "nemo.json"])
def test_bench_counts_seconds_of_audio(folder, capsys, monkeypatch, name):
    stats = timing.Loader.stats
    monkeypatch.setattr(timing.Loader, "stats", lambda loader: stats(loader) | {"elapsed_seconds": 0.001})
    assert main(["bench", name, "--seconds", "0", "--threads", "3"]) == 0
    shown = capsys.readouterr()
    assert re.search(
        r"3 threads.*\nthroughput +600 seconds of audio per second \(5 clips\)\n  decode.*\n  features", shown.out
    )
    assert re.search("bottleneck +(decode|features): add cores", shown.out)
    assert shown.err == ""


def test_bench_warns_once_of_a_bad_clip_and_goes_on(folder, capsys):
    (folder / "clips" / "03.wav").write_bytes(b"junk")
    assert main(["bench", "list.txt", "--seconds", "0.05"]) == 0
    assert re.fullmatch(r"stoker: warning: .*03\.wav: the file is not WAV.*\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("scan list.txt --format nemo", "is dali, and not nemo"),
        ("scan list.txt --split train", "--split does not apply"),
        ("scan . --format voc --file-root .", "not one of speech data"),
        ("scan absent --format speech", "absent"),
        ("bench list.txt --size 64", "--size does not apply"),
        ("bench --format speech", "PATH"),
    ],
)
def test_an_error_is_one_line(folder, capsys, command, words):
    assert main(command.split()) == 1
    assert re.fullmatch(f"stoker: error: .*{words}.*\n", capsys.readouterr().err)


@pytest.mark.parametrize(
    "text",
    ["2008_000001 -1", "images/a.jpg 3", '{"info": "from a.mp3",\n"images": []}', "<filename>a.wav</filename>", ""],
)
def test_annotations_are_not_taken_for_speech(tmp_path, text):
    (tmp_path / "file").write_text(text)
    with pytest.raises(stoker.errors.DataError, match=r"nothing to scan|no image could be used"):
        stoker.scan(str(tmp_path / "file"))


def test_info_says_why_a_backend_cannot_run(capsys, monkeypatch):
    monkeypatch.setattr(stoker.audio, "backends", lambda: {"rust": None, "dali": "it is not installed"})
    assert main(["info"]) == 0
    assert re.search("backend rust +ready\n.*backend dali +cannot run: it is not installed", capsys.readouterr().out)


@pytest.mark.parametrize(
    ("old", "new", "status", "words"),
    [
        ('"word 1"', '" "', 0, r":2: .*has no transcript\n0 errors, 1 warning"),
        ('"word 1"', "null", 1, r':2: .*only the keys "audio_filepath", "duration"\n1 error'),
        ('"text"', '"other"', 0, r':1: no entry has .*"other"\n0 errors, 1 warning'),
    ],
)
def test_scan_lists_a_missing_transcript(folder, capsys, old, new, status, words):
    (folder / "nemo.json").write_text((folder / "nemo.json").read_text().replace(old, new))
    assert main(["scan", "nemo.json"]) == status
    assert re.search(words, capsys.readouterr().out)


def test_scan_prints_a_name_that_the_terminal_cannot_encode(folder, monkeypatch):
    (folder / "list.txt").write_text("\u8a9e.wav 0\n", "utf-8")
    shown = io.BytesIO()
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(shown, "cp1252"))
    assert main(["scan", "list.txt"]) == 1
    assert b"\\u8a9e.wav: no such file" in shown.getvalue()
