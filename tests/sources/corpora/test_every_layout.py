"""What all layouts of speech corpora promise."""

import gzip
import json
import pickle
import random
import shutil
import warnings

import numpy as np
import pytest

import stoker
from corpora import LAYOUTS, name, sound, speaker, words, write_lines
from stoker.audio import LogMel, Manifest
from stoker.cli import main
from stoker.errors import ArgumentError, DataError, DataWarning, LimitError, StokerError

COUNT = 6
NEMO = '{"audio_filepath": "a.wav", "text": "é", "speaker": 7}'


@pytest.fixture(params=LAYOUTS)
def layout(request):
    return request.param


@pytest.fixture
def path(layout, tmp_path):
    return LAYOUTS[layout](tmp_path / "set", COUNT)


@pytest.fixture
def lists(path, tmp_path):
    """Each list of the corpus, and its text."""
    files = sorted(file for file in tmp_path.rglob("*") if file.is_file() and file.suffix != ".flac")
    return {file: (gzip.decompress if file.suffix == ".gz" else bytes)(file.read_bytes()).decode() for file in files}


def assert_is_whole(data, numbers=range(COUNT)):
    assert data.transcripts == [words(number) for number in numbers]
    for index, number in enumerate(numbers):
        np.testing.assert_allclose(data.load(index)[0], sound(number), atol=2**-15)


def test_it_is_told_unasked(layout, path):
    for data in (stoker.scan(path), stoker.scan(path, format=layout), stoker.scan(path, kind="speech"), Manifest(path)):
        assert (data.kind, data.format, data.problems, data.kept) == ("speech", layout, [], [])
        assert_is_whole(data)
        assert data.check_files(deep=True)[1] == []
    with pytest.raises(DataError, match=f"its format is {layout}, and not dali"):
        stoker.scan(path, format="dali")


def test_the_folder_that_holds_it_will_do(layout, path):
    assert stoker.scan(path if layout == "librispeech" else path.parent).transcripts == stoker.scan(path).transcripts


def test_speakers_and_ids_reach_batches_and_packs(path, tmp_path):
    keep = ["speaker", "id"]
    packed = stoker.pack.write(stoker.scan(path, keep=keep), tmp_path / "pack").path
    for data in (path, stoker.scan(path), pickle.loads(pickle.dumps(Manifest(path))), packed):
        [batch] = stoker.SpeechLoader(data, batch_size=COUNT, features=LogMel(), keep=keep)
        assert batch["speaker"].tolist() == list(map(speaker, range(COUNT)))
        assert batch["id"].tolist() == list(map(name, range(COUNT)))
    with pytest.raises(ArgumentError, match='"height"'):
        stoker.scan(path, keep=["height"])


def test_a_pack_stands_in_for_it_and_tells_no_path(path, tmp_path):
    stoker.pack.write(path, tmp_path / "pack")
    shutil.rmtree(tmp_path / "set")
    assert_is_whole(stoker.scan(tmp_path / "pack"))
    assert not any(bytes(tmp_path) in file.read_bytes() for file in (tmp_path / "pack").iterdir())


def test_a_file_that_is_broken_is_reported_at_its_line(path, lists, capsys):
    data = stoker.scan(path)
    with open(data[5].path, "wb") as file:
        file.write(b"no sound")
    assert main(["scan", str(path), "--json"]) == 1
    [problem] = json.loads(capsys.readouterr().out)["problems"]
    line = {str(file): text for file, text in lists.items()}[problem["file"]].splitlines()[problem["line"] - 1]
    assert name(5) in line
    for other in (pickle.loads(pickle.dumps(data)), (data.select([0]) + stoker.scan(path)).select([6, 0])):
        assert [found[:2] for found in other.check_files()[1]] == [(problem["file"], problem["line"])]


@pytest.mark.parametrize(
    ("encoding", "end"),
    [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", " \n\n"), ("utf-8", "\r"), ("utf-8", "\r\r\n")],
)
def test_as_editors_save_it(path, lists, encoding, end):
    for file, text in lists.items():
        file.write_bytes(text.replace("\n", end).encode(encoding))
    assert_is_whole(stoker.scan(path))


def test_another_encoding_is_read_with_a_warning(path, lists):
    for file, text in lists.items():
        file.write_bytes(text.encode("cp1252"))
    with pytest.warns(DataWarning, match="Windows-1252"):
        assert_is_whole(stoker.scan(path))


def test_each_list_may_be_gzipped_in_pieces_but_not_cut_short(path, lists):
    for file, text in lists.items():
        file.unlink()
        zipped = file.with_name(file.name.removesuffix(".gz") + ".gz")
        zipped.write_bytes(gzip.compress(text[:20].encode()) + gzip.compress(text[20:].encode()))
        path = zipped if file == path else path
    assert_is_whole(stoker.scan(path))
    for zipped in (file.with_name(file.name.removesuffix(".gz") + ".gz") for file in lists):
        zipped.write_bytes(zipped.read_bytes()[:-6])
    with pytest.raises(DataError, match=r"\.gz: its gzip data is damaged or cut short"):
        stoker.scan(path)


def test_no_damage_to_a_list_gives_more_than_a_named_error(path, lists):
    rng, outcomes = random.Random(0), set()
    pieces = [b"", b"\t", b"\n", b" ", b'"', b"|", b"-1", b"1e999", b"null", b"[", b"{", b"\xff", b"\\", b"9" * 30]
    for _ in range(400):
        file, text = rng.choice(list(lists.items()))
        content = bytearray(text.encode())
        for _ in range(rng.randint(1, 6)):
            start = rng.randrange(len(content) + 1)
            content[start : start + rng.choice([0, 1, 3, 20])] = rng.choice(pieces)
        file.write_bytes(content)
        try:
            with warnings.catch_warnings(action="ignore", category=DataWarning):
                data = stoker.scan(path, kind="speech", keep=["speaker"], threads=1)
        except StokerError as error:
            assert isinstance(error, ValueError | OSError), error  # noqa: PT017
            assert "panic" not in str(error)  # noqa: PT017
        else:
            assert all(entry.offset >= 0 and (entry.duration or 1) > 0 for entry in data if entry)
            assert all(entry or data.problems for entry in data)
            outcomes.add(bool(data.problems))
        file.write_text(text)
    assert outcomes == {False, True}


@pytest.mark.parametrize(
    ("file", "line", "format"),
    [("a.json.gz", NEMO, "nemo"), ("a.json.gz", f"[{NEMO}]", "jasper"), ("a.txt.gz", "a.wav 0", "dali")],
)
def test_a_plain_list_may_be_gzipped(tmp_path, file, line, format):
    data = stoker.scan(write_lines(tmp_path / file, [line]))
    assert (data.format, data[0].path, data.transcripts) == (
        format,
        str(tmp_path / "a.wav"),
        ["é"] * (format != "dali"),
    )


def test_a_gzipped_manifest_keeps_its_columns(tmp_path):
    (tmp_path / "a.wav").touch()
    assert stoker.scan(write_lines(tmp_path / "a.json.gz", [NEMO]), keep=["speaker"])._kept_of(0) == {"speaker": 7}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_lines_are_counted_through_a_long_list(tmp_path, end):
    # Lines of 17 to 19 bytes put the bounds of some blocks within the ends of lines.
    count = 600_000
    (tmp_path / "list").write_text(f"abcdefghij.wav 0{end}" * count + "last", newline="")
    with pytest.warns(DataWarning, match=f"list:{count + 1}: entry {count}:"):
        assert len(Manifest(tmp_path / "list").problems) == 1


def test_a_list_that_unzips_past_the_limit_is_refused(tmp_path, limits):
    limits(max_annotation_bytes=10_000)
    with pytest.raises(LimitError, match="max_annotation_bytes"):
        Manifest(write_lines(tmp_path / "a.gz", [NEMO] * 1000))


def test_a_binary_file_in_the_place_of_text_is_named(tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table({"audio": ["a.wav"]}), tmp_path / "list.txt")
    with pytest.raises(DataError, match=r'list.txt: it is a Parquet file.*format="parquet"'):
        Manifest(tmp_path / "list.txt")
    for file, format in [("a.csv", None), ("a.json", "coco")]:
        (tmp_path / file).write_bytes(gzip.compress(b"{}"))
        with pytest.raises(DataError, match=f"{file}: it is compressed with gzip"):
            stoker.scan(tmp_path / file, format=format)
