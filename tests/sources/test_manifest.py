import json
import pickle

import pytest

from sounds import json_lines, small_corpus
from stoker import errors
from stoker.audio import Entry, Manifest

FORMS = {"dali": "list.txt", "jasper": "jasper.json", "nemo": "nemo.json"}
GOOD = '{"audio_filepath": "a.wav", "text": "a"}'


@pytest.fixture
def read(tmp_path):
    def from_text(text):
        (tmp_path / "list").write_text(text)
        return Manifest(tmp_path / "list", "/data")

    return from_text


def without_lines(manifest):
    return [entry[1:] for entry in manifest], manifest.transcripts


@pytest.mark.parametrize("form", FORMS)
def test_each_form(tmp_path, form):
    manifest = Manifest(small_corpus(tmp_path, 3).with_name(FORMS[form]))
    line, label, duration = {"dali": (2, 101, None), "jasper": (11, 1, 0.11), "nemo": (2, 1, 0.11)}[form]
    part = duration if form == "nemo" else None
    assert (manifest.format, len(manifest), manifest.problems) == (form, 3, [])
    assert manifest[1] == manifest[-2] == Entry(line, str(tmp_path / "clips" / "01.wav"), label, duration, 0, part)
    assert manifest.transcripts == ([] if form == "dali" else ["word 0", "word 1", "word 2"])
    assert manifest.check_files() == manifest.check_files(deep=True) == ({0: 0.1, 1: 0.11, 2: 0.12}, [])
    assert list(pickle.loads(pickle.dumps(manifest))) == list(manifest)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", " \n\n")])
def test_as_editors_save_it(tmp_path, form, encoding, end):
    path = small_corpus(tmp_path, 3).with_name(FORMS[form])
    expected = without_lines(Manifest(path))
    path.write_bytes(path.read_text().replace("\n", end).encode(encoding))
    assert without_lines(Manifest(path)) == expected


def test_the_paths_of_a_dali_list(read):
    manifest = read('[live] take 2.wav 0\n/else/é.wav\t-1\n"a b.wav"   2\nsub\\c.wav 3')
    expected = [("/data/[live] take 2.wav", 0), ("/else/é.wav", -1), ("/data/a b.wav", 2), ("/data/sub/c.wav", 3)]
    assert [(entry.path, entry.label) for entry in manifest] == expected


def test_jasper_takes_the_last_file(read):
    files = '[{"fname": "slow.wav"}, {"fname": "a.wav", "duration": 9}]'
    manifest = read(f'[{{"files": {files}, "original_duration": 2, "transcript": "a"}}]')
    assert manifest[0] == Entry(1, "/data/a.wav", 0, 2, 0, None)


def test_an_offset_or_a_duration_makes_a_segment(read):
    keys = [{"duration": 2}, {"duration": "2", "offset": 0}, {"offset": 1.5}, {"offset": None, "duration": 2}]
    manifest = read("\n".join(json.dumps({"audio_filepath": "a.wav", "text": "", **each}) for each in keys))
    assert [entry[-2:] for entry in manifest] == [(0, 2), (0, 2), (1.5, None), (0, 2)]


def test_an_entry_without_a_transcript_is_left_out_and_its_keys_are_named(read):
    with pytest.warns(errors.DataWarning, match='list:2: entry 1: .* the keys "audio_filepath", "sentence"'):
        manifest = read("\n".join([GOOD, GOOD.replace("text", "sentence"), GOOD.replace('"a"', "null")]))
    assert [entry is not None for entry in manifest] == [True, False, False]
    assert [problem.severity for problem in manifest.problems] == ["error", "error"]


def test_a_list_without_any_transcript_is_kept_under_one_warning(read):
    with pytest.warns(errors.DataWarning, match='no entry has .* the keys "audio_filepath", "sentence"'):
        manifest = read(f"{GOOD}\n{GOOD}".replace("text", "sentence"))
    assert (all(manifest), [problem.severity for problem in manifest.problems]) == (True, ["warning"])


def test_an_entry_means_the_keys_of_its_own_form(read):
    manifest = read(GOOD[:-1] + ', "transcript": "all", "offset": 1, "duration": 2, "original_duration": 900}')
    assert (manifest[0].segment_duration, manifest.transcripts) == (2, ["a"])


@pytest.mark.parametrize(
    ("good", "bad", "words"),
    [
        ("a.wav 0", "b.wav", "not a path and then a whole number"),
        ("a.wav 0", "b.wav 1.5", "not a path and then a whole number"),
        (GOOD, GOOD[:-9], "not JSON"),
        (GOOD, GOOD[9:], "not JSON"),
        (GOOD, "[1]", "names no file"),
        (GOOD, '{"audio_filepath": 7}', "names no file"),
        (GOOD, '{"audio_filepath": "a", "text": 7}', "not text"),
        (GOOD, '{"audio_filepath": "a", "duration": NaN}', '"duration" must be'),
        (GOOD, '{"audio_filepath": "a", "offset": -1}', '"offset" must be'),
        (GOOD, '{"a":' * 9999, "not JSON"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_line_keeps_its_place_and_is_reported(read, good, bad, words):
    with pytest.warns(errors.DataWarning, match=f"(?s)2 problems.*list:1: .*{words}"):
        manifest = read(f"{bad}\n{good}\n\n{bad}\n{good}")
    assert [entry and entry.line for entry in manifest] == [None, 2, None, 5]
    assert [problem.line for problem in manifest.problems] == [1, 4]
    if good == GOOD:
        assert (manifest[3].label, manifest.transcripts) == (3, ["", "a", "", "a"])


def test_a_bad_entry_of_an_array(read):
    with pytest.warns(errors.DataWarning, match="list:2: entry 1: it names no file"):
        assert read(f'[{GOOD},\n{{"files": []}},\n{GOOD}]')[2].label == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n", "no clips"),
        ("[]", "no clips"),
        ("a.wav\nb.wav", "1: no entry can be used"),
        (f"[{GOOD},\n{{", "2: the JSON"),
    ],
)
def test_a_list_without_use_is_an_error(read, text, words):
    with pytest.raises(errors.DataError, match=f"list:.*{words}"):
        read(text)


def test_checking_the_files(tmp_path):
    small_corpus(tmp_path, 1)
    keys = [{"offset": 0.04}, {"original_duration": 5}, {"offset": 3}, {"audio_filepath": "absent.wav"}]
    path = json_lines(tmp_path / "a.json", [{"audio_filepath": "clips/00.wav", "text": "", **each} for each in keys])
    durations, problems = Manifest(path).check_files()
    assert durations == pytest.approx({0: 0.06, 1: 0.1})
    assert [(problem.line, problem.severity) for problem in problems] == [(2, "warning"), (3, "error"), (4, "error")]
    for problem, words in zip(problems, ["lasts 0.10 s, and not 5.00", "past the end", "absent.wav"], strict=True):
        assert words in problem.message


def test_real_lists_agree(real_data):
    jasper, dali = (Manifest(real_data.parent / "audio" / name) for name in ("manifest.json", "file_list.txt"))
    assert jasper.check_files(deep=True) == dali.check_files() == ({e.label: e.duration for e in jasper}, [])
