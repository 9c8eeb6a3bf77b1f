"""`load_dataset` beside that of `datasets`, and on files that are malformed or oddly saved."""

import csv
import datetime
import gzip
import io
import json
import lzma
import os
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, strategies as st

from schemas import peer
from stoker import datasets as ours
from stoker.datasets import ClassLabel, Dataset, DatasetDict, Features, Json, List, Value, load_dataset
from stoker.datasets._loading import lines, loading
from stoker.errors import ArgumentError, DataError, DataWarning, NotFoundError, UnsupportedError


@pytest.fixture
def files(tmp_path, monkeypatch):
    """Writes files into the working folder."""
    (folder := tmp_path / "files").mkdir()
    monkeypatch.chdir(folder)

    def write(contents):
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture(params=["whole", "in small blocks"])
def blocks(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(lines, "BLOCK_BYTES", 7)


def facts(loaded):
    """Whether `datasets` gives large strings depends on the version of pandas."""
    if isinstance(loaded, dict):
        return [(str(split), facts(each)) for split, each in loaded.items()]
    return repr(dict(loaded.features)).replace("large_string", "string"), repr(loaded.to_dict()), str(loaded.split)


def assert_as_theirs(tmp_path, *arguments, **options):
    theirs = peer().load_dataset(*arguments, cache_dir=str(tmp_path / "cache"), **options)
    assert facts(load_dataset(*arguments, **options)) == facts(theirs)


def rows(kind, name, **options):
    return load_dataset(kind, data_files=name, split="train", **options).to_dict()


CSV = {
    "types": ("i,f,b,t,d\n1,1.5,True,a,2020-01-01\n-2,1e3,false,1,2020-01-02\n", {}),
    "gaps": ("i,b,t,e\n1,True,NA,\n,,,\n3,False,x,\n", {}),
    "no default nulls": ("t,n\nNA,1\nnull,?\n", {"keep_default_na": False, "na_values": ["?"]}),
    "quotes": ('a,b\n"x, ""y""\nz",1\n5" disk,2\n', {}),
    "odd numbers": ("h,p,s,z,u\n0x1F,+1, 2,007,18446744073709551615\n0x20,+2,3 ,008,1\n", {}),
    "names": (",a,a,a.1\n0,1,2,3\n", {}),
    "no header": ("1,a\n2,b\n", {"header": None}),
    "given names": ("1\ta\n2\tb\n", {"column_names": ["n", "t"], "delimiter": "\t"}),
    "names over a header": ("x,y\n1,a\n", {"names": ["n", "t"], "header": 0}),
    "a title": ("Report\n\na,b,c\n1,2,3\n4,5,6\n7,8,9\n", {"skiprows": 2, "usecols": ["c", "a"], "nrows": 2}),
    "european": ("a;b\n1.000,5;x\n2,25;y\n", {"sep": ";", "decimal": ",", "thousands": "."}),
    "no quoting": ('a\tb\n"x\t1\ny"\t2\n', {"sep": "\t", "quoting": csv.QUOTE_NONE}),
    "windows": ('\ufeffa,b\r\n1,"x\r\ny"\r\n\r\n2,z', {}),
    "own bools": ("a\nyes\nno\n", {"true_values": ["yes"], "false_values": ["no"]}),
    "skipped lines": ("a,b\n1,2\n3,4,5\n6,7\n", {"on_bad_lines": "skip"}),
}
JSON = {
    "lines": ('{"a": 1, "b": [1, 2.5], "c": {"x": "é"}}\n\n{"a": null, "b": [], "c": {"x": null}, "d": true}', {}),
    "a list": ('[\n {"a": 1, "t": "x"},\n {"a": 2.5}\n]\n', {}),
    "a list of text": ('["a", "b"]', {}),
    "a field": ('{"version": 1, "data": [{"a": 1, "b": [1]}, {"a": 2, "b": [2]}]}', {"field": "data"}),
    "mixed types": ('{"a": 1, "b": 1}\n{"a": "x", "b": 2}\n{"a": [1], "b": 3}\n', {}),
    "differing keys": ('{"m": [{"role": "user"}, {"role": "tool", "id": 1}]}\n{"m": [{"role": "user"}]}\n', {}),
    "dates": ('{"d": "2020-01-02"}\n{"d": "2020-01-03 04:05:06"}\n', {}),
    "indented": ('{\n "a": [1, 2],\n "b": "x"\n}\n', {}),
    "windows": ('\ufeff{"a": 1}\r\n{"a": 2}\r\n', {}),
}
TEXT = {
    "lines": ("a\r\n\nb \u2028c", {}),
    "line breaks": ("a\n\nb", {"keep_linebreaks": True}),
    "paragraphs": ("a\nb\n\nc\n\n\n\nd\n", {"sample_by": "paragraph"}),
    "documents": ("a\n\nb\n", {"sample_by": "document"}),
}


@pytest.mark.parametrize(
    ("kind", "content", "options"),
    [
        pytest.param(kind, *case, id=f"{kind}: {name}")
        for kind, cases in (("csv", CSV), ("json", JSON), ("text", TEXT))
        for name, case in cases.items()
    ],
)
def test_files_read_as_in_datasets(files, tmp_path, monkeypatch, kind, content, options):
    files({"data": content})
    assert_as_theirs(tmp_path, kind, data_files="data", **options)
    whole = facts(load_dataset(kind, data_files="data", **options))
    monkeypatch.setattr(lines, "BLOCK_BYTES", 16)
    assert facts(load_dataset(kind, data_files="data", **options)) == whole


@given(
    st.lists(st.lists(st.text('a ,"\n\ré', max_size=6).map("x{}".format), min_size=2, max_size=2), min_size=1),
    st.integers(4, 40),
)
def test_no_block_cuts_a_record(files, monkeypatch, table, size):
    csv.writer(text := io.StringIO(newline="")).writerows([["a", "b"], *table])
    files({"a.csv": text.getvalue()})
    monkeypatch.setattr(lines, "BLOCK_BYTES", size)
    assert [list(row) for row in zip(*rows("csv", "a.csv").values(), strict=True)] == table


def test_types_follow_from_every_row_of_every_split(files, blocks):
    files(
        {"train.csv": "zip,n,id,label\n00123,1,9007199254740993,1\n00456,2,,0\n", "test.csv": "zip,n,id\nAB1,0.5,2\n"}
    )
    loaded = load_dataset("csv", data_dir=".")
    assert loaded["train"][:] == {"zip": ["00123", "00456"], "n": [1.0, 2.0], "id": [2**53 + 1, None], "label": [1, 0]}
    assert loaded["test"][0] == {"zip": "AB1", "n": 0.5, "id": 2, "label": None}
    assert loaded["train"].features == loaded["test"].features
    loaded.save_to_disk("saved")
    for each in (loaded, ours.load_from_disk("saved"), peer().load_from_disk("saved")):
        assert each["test"].info.splits["train"].num_examples == 2


def test_no_value_is_rounded_or_retyped(files, blocks):
    records = [
        {"id": 2**64 - 1, "huge": 10**30, "v": "12", "d": "2020-01-01"},
        {"id": 1, "huge": 1, "v": 12, "d": "no"},
    ]
    files({"a.jsonl": "\n".join(map(json.dumps, records)), "a.csv": f"a,b\n{10**30},-1\n1,{2**63}\n"})
    loaded = load_dataset("json", data_files="a.jsonl", split="train")
    assert loaded.to_list() == loaded.map(lambda batch: {"v": batch["v"]}, batched=True).to_list() == records
    assert rows("csv", "a.csv") == {"a": [str(10**30), "1"], "b": ["-1", str(2**63)]}


def test_features_convert_the_columns(files):
    files(
        {
            "a.csv": "zip,label,n,ok,day,other\n007,dog,3.0,1,2020-01-02,x\n",
            "a.jsonl": '{"d": "2020-01-02", "j": {"a": 1}}',
        }
    )
    features = Features(
        zip=Value("string"),
        label=ClassLabel(names=["cat", "dog"]),
        n=Value("int8"),
        ok=Value("bool"),
        day=Value("date32"),
    )
    loaded = Dataset.from_csv("a.csv", features=features)
    assert loaded.features == features
    assert loaded[0] == {"zip": "007", "label": 1, "n": 3, "ok": True, "day": datetime.date(2020, 1, 2)}
    features = Features(j=Json(), d=Value("string"), absent=List(Value("int8")))
    assert Dataset.from_json("a.jsonl", features=features)[0] == {"j": {"a": 1}, "d": "2020-01-02", "absent": None}
    features["j"] = {"a": Value("float32")}
    assert Dataset.from_json("a.jsonl", features=features)[0] == {"j": {"a": 1.0}, "d": "2020-01-02", "absent": None}


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", 'a,b\n1,"x\ny"\n\n2,y,z\n', {}, "a.csv:5: it has 3 cells, and the header has 2"),
        ("a.csv", "a,b\n1,x\n2", {}, "a.csv:3: it has 1 cells"),
        ("a.csv", 'a,b\n1,x\n2,"y\n3,z\n', {}, "a.csv:3: a quotation opens"),
        (
            "a.csv",
            'a,b\n"x\ny",1\n\nz,one\n',
            {"features": {"b": Value("int64")}},
            "a.csv:5: column \"b\": 'one' is not int64",
        ),
        ("a.csv", "a\n1\n", {"features": {"b": Value("int64")}}, r"a.csv: it has the columns \['a'\]"),
        ("a.csv", "a\nbird\n", {"features": {"a": ClassLabel(2)}}, 'a.csv: row 0, column "a": "bird" is not one of'),
        ("a.csv", "a;b\n1;2\n", {}, "a.csv:1: .* pass sep=';'"),
        ("a.csv", b"a\nok\ncaf\xe9\n", {}, "a.csv:3: it is not utf-8 text; pass its encoding="),
        ("a.csv", "a,b\n".encode("utf-16-le"), {}, "a.csv:1: it holds NUL bytes"),
        ("a.csv", "Report,,\na,b,c\n", {}, "a.csv:1: 'Report' looks like a title"),
        ("a.csv", "", {}, "a.csv: it is empty"),
        ("a.csv.gz", gzip.compress(b"a\n1\n" * 99, mtime=0)[:-9], {}, "a.csv.gz: it cannot be unpacked"),
        ("a.json", '{"a": 1}\n\n{"a": 2,}\n{"a": 3}\n', {}, "a.json:3: the JSON is broken"),
        ("a.json", '{"a": 1}\n{"a": 2,\n{"a": 3}\n', {}, "a.json:2: the JSON is broken, as line 3 shows"),
        ("a.json", '{"a": 1}\n{"a": [2', {}, "a.json:2: the JSON is broken: the file ends"),
        ("a.json", '{"a": 1}\nnull\n', {}, "a.json:2: it is no JSON object"),
        ("a.json", '[{"a": 1},\n{"a" 2}]', {}, "a.json:2: the JSON is broken"),
        ("a.json", '{"a":' * 100_000 + "1" + "}" * 100_000, {}, "a.json:1: the JSON is broken"),
        ("a.json", '{"data": []}', {"field": "rows"}, r"a.json: it has no field 'rows'; it has \['data'\]"),
        ("a.json", '{"a": 1}\n{"a": "x"}', {"on_mixed_types": None}, "a.json: .*it mixes"),
        ("a.json", '{"a": 1, "b": 2}', {"features": {"a": Value("int8")}}, "a.json:1: it has the column 'b'"),
        ("a.json", "\n", {}, "a.json: it has no rows"),
        ("a.parquet", "PAR1", {}, "a.parquet: it cannot be read as Parquet"),
        ("a.arrow", "ARROW1", {}, "a.arrow: "),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_file_is_named_with_its_line(files, monkeypatch, name, content, options, message):
    files({name: content})
    for size in (lines.BLOCK_BYTES, 5) if len(content) < 999 else (lines.BLOCK_BYTES,):
        monkeypatch.setattr(lines, "BLOCK_BYTES", size)
        with pytest.raises(DataError, match=message):
            rows(name.split(".")[1], name, **options)


def test_bad_lines_can_be_warned_of(files):
    files({"a.csv": "a,b\n1,2\n3\n4,5\n3\n"})
    with pytest.warns(DataWarning) as caught:
        assert rows("csv", "a.csv", on_bad_lines="warn") == {"a": [1, 4], "b": [2, 5]}
    assert [str(warning.message).split(": ")[0][-7:] for warning in caught] == ["a.csv:3", "a.csv:5"]


def test_compressed_and_encoded_files(files):
    content = "a,b\né,1\n"
    files({"a.csv.gz": gzip.compress(content.encode()), "b.csv.xz": lzma.compress(content.encode())})
    files({"c.tsv": content.replace(",", "\t"), "wide": content.encode("utf-16"), "mac": content.replace("\n", "\r")})
    with pytest.warns(DataWarning, match="mac: it is left out"):
        assert load_dataset("csv", data_dir=".")["train"][:] == {"a": ["é"] * 3, "b": [1] * 3}
    assert rows("csv", "wide", encoding="utf-16") == rows("csv", "mac") == {"a": ["é"], "b": [1]}


@pytest.mark.parametrize(
    "names",
    [
        ["train.csv", "dev-1.csv", "my_test.csv"],
        ["train/b.csv", "train/a.csv", "val2017/deep/a.csv", "train/.hidden.csv", "train/__MACOSX/a.csv"],
        ["data/extra-00000-of-00001.csv", "data/test-00001-of-00002.csv", "data/test-00000-of-00002.csv"],
        ["contest.csv", "b/restrain.csv"],
    ],
)
def test_splits_are_found_as_in_datasets(files, tmp_path, names):
    files({f"set/{name}": f"name\n{name}\n" for name in names})
    assert_as_theirs(tmp_path, "csv", data_dir="set")
    assert facts(load_dataset("set")) == facts(load_dataset("csv", data_dir="set"))


def test_no_file_is_in_two_splits_or_left_out_in_silence(files):
    files({name: f"name\n{name}\n" for name in ("train/test_tube/a.csv", "test/a.csv", "notes.csv")})
    with pytest.warns(DataWarning, match=r"notes\.csv is in no split"):
        assert load_dataset(".").num_rows == {"train": 1, "test": 1}


def test_patterns_and_slices_as_in_datasets(files, tmp_path):
    files(
        {
            f"d/{name}.txt": "\n".join(f"{name}{row}" for row in range(count))
            for name, count in (("a1", 130), ("a2", 21), ("b", 9))
        }
    )
    options = {"data_dir": "d", "data_files": {"train": "a*.txt", "test": ["b.txt", "a2.txt"]}}
    splits = ["train[:10]", "train[-5:]+test[10%:55%]", "train[50%:52%](pct1_dropremainder)", "test[-25%:]", "all"]
    theirs = peer().load_dataset("text", split=splits, cache_dir=str(tmp_path / "cache"), **options)
    assert [each[:] for each in load_dataset("text", split=splits, **options)] == [each[:] for each in theirs]
    instruction = ours.ReadInstruction("train", to=10, unit="%") + ours.ReadInstruction("test")
    assert len(load_dataset("text", split=instruction, **options)) == 45
    assert load_dataset("text", split={"few": "test[:2]"}, **options).num_rows == {"few": 2}


def test_a_folder_follows_its_readme(files):
    files({"en/a.csv": "t\nyes\n", "de/a.csv": "t;n\nja;1\n"})
    files(
        {
            "README.md": "---\nconfigs:\n- config_name: en\n  data_dir: en\n"
            "- config_name: de\n  sep: ;\n  data_files:\n  - split: test\n    path: de/*\n---\n"
        }
    )
    assert load_dataset(".", "en")["train"][:] == {"t": ["yes"]}
    assert load_dataset(".", "de")["test"][:] == {"t": ["ja"], "n": [1]}
    with pytest.raises(ArgumentError, match=r"one of its configurations, \['en', 'de'\]"):
        load_dataset(".")


def test_parquet_and_arrow_keep_their_features(files, tmp_path):
    features = peer().Features(
        n=peer().Value("int8"), label=peer().ClassLabel(names=["a", "b"]), x=peer().Array2D((1, 2), "float32")
    )
    theirs = peer().Dataset.from_dict({"n": [1, 2, 3], "label": [0, 1, 1], "x": np.ones((3, 1, 2))}, features)
    theirs.to_parquet("a.parquet", batch_size=2)
    theirs.save_to_disk("saved")
    assert_as_theirs(tmp_path, "parquet", data_files=["a.parquet"] * 2)
    assert_as_theirs(tmp_path, "parquet", data_files="a.parquet", columns=["label"], filters=[("n", ">", 1)])
    assert_as_theirs(tmp_path, "arrow", data_files="saved/*.arrow")
    assert load_dataset("arrow", data_files="saved/*.arrow").cache_files["train"][0]["filename"].startswith(os.getcwd())
    pq.write_table(pa.table({"c": pa.array(["a", "b"]).dictionary_encode()}), "b.parquet")
    assert DatasetDict.from_parquet({"test": "b.parquet"})["test"][:] == {"c": ["a", "b"]}


@pytest.mark.parametrize(
    ("arguments", "options", "kind", "message"),
    [
        (["stanfordnlp/imdb"], {}, NotFoundError, r"from_hugging_face\(datasets.load_dataset\('stanfordnlp/imdb'\)\)"),
        (["a.csv"], {}, ArgumentError, r"load_dataset\(\"csv\", data_files='a.csv'\)"),
        (["csv"], {}, ArgumentError, "needs data_files or data_dir"),
        (["csv"], {"data_files": "b*.csv"}, NotFoundError, r"b\*.csv: no file matches"),
        (["csv"], {"data_files": "https://localhost/a.csv"}, ArgumentError, "on a local disk"),
        (["csv"], {"data_files": "a.zip"}, UnsupportedError, "unpack it"),
        (["json"], {"data_dir": "."}, NotFoundError, "no file for json"),
        (["csv"], {"data_files": "a.csv", "streaming": True}, ArgumentError, "streaming is not supported"),
        (["csv"], {"data_files": "a.csv", "converters": {}}, ArgumentError, "csv has no option 'converters'"),
        (["csv"], {"data_files": "a.csv", "sep": r"\s+"}, ArgumentError, "sep must be one character"),
        (["csv"], {"data_files": "a.csv", "split": "test"}, ArgumentError, r"no split 'test'; there are \['train'\]"),
        (["csv"], {"data_files": "a.csv", "split": "train[1]"}, ArgumentError, "split must be such as"),
    ],
)
def test_what_cannot_be_honoured_is_refused(files, arguments, options, kind, message):
    files({"a.csv": "a\n1\n"})
    with pytest.raises(kind, match=message):
        load_dataset(*arguments, **options)


@pytest.mark.parametrize(("name", "content"), [("a.csv", "a\n1\n{}\n"), ("a.json", '{{"a": {}}}\n{{"a": []}}')])
def test_large_files_are_cached_until_they_change(files, tmp_path, monkeypatch, name, content):
    def loaded(**options):
        return load_dataset(name[2:], data_files=name, split="train", cache_dir=tmp_path / "cache", **options)

    monkeypatch.setattr(loading, "CACHED_FROM_BYTES", 0)
    files({name: content.format(7)})
    first, then = loaded(), os.stat(name)
    [cached] = (tmp_path / "cache").rglob("*.*")
    written = cached.stat().st_mtime_ns
    assert pickle.loads(pickle.dumps(loaded()))[:] == first[:]
    assert (first.cache_files, cached.stat().st_mtime_ns) == ([{"filename": str(cached)}], written)
    assert loaded(encoding="ascii").cache_files != first.cache_files
    files({name: content.format(8)})
    os.utime(name, ns=(then.st_atime_ns, then.st_mtime_ns))
    assert 8 in loaded()["a"][:]
    assert 7 in first["a"][:]
    assert len(list(cached.parent.iterdir())) == 1
    next(cached.parent.iterdir()).write_bytes(b"damaged")
    assert 8 in loaded()["a"][:]
    ours.disable_caching()
    try:
        assert str(tmp_path) not in loaded().cache_files[0]["filename"]
    finally:
        ours.enable_caching()


@pytest.mark.parametrize("missing", [-999, -999.0, "-999"])
def test_a_number_among_na_values_is_missing_with_any_zeros(missing, files, tmp_path):
    files({"a.csv": "a\n-999\n-999.0\n-999.00\n3.5\n"})
    assert rows("csv", "a.csv", na_values=[missing]) == {"a": [None, None, None, 3.5]}
    assert_as_theirs(tmp_path, "csv", data_files="a.csv", na_values=[missing])


def test_no_file_of_a_data_dir_is_left_out_in_silence(files, tmp_path):
    files(
        {
            "notes/a.txt": "a\n",
            "notes/b.md": "b\n",
            "notes/c": "c\n",
            "tables/a.csv": "a\n1\n",
            "tables/b.dat": "a\n2\n",
        }
    )
    assert load_dataset("text", data_dir="notes", split="train")["text"] == ["a", "b", "c"]
    assert_as_theirs(tmp_path, "text", data_dir="notes")
    with pytest.warns(DataWarning, match=r"b\.dat: it is left out"):
        assert load_dataset("csv", data_dir="tables", split="train")["a"] == [1]


@pytest.mark.parametrize(
    ("good", "bad", "feature", "cause"),
    [
        ('"x"', r'"\ud83d"', None, "surrogates"),
        ("1", '"x"', Value("int64"), "int64.*x"),
        ("1", "300", Value("int8"), "out of the range"),
        ('"n"', '"q"', ClassLabel(names=["n"]), "not one of the labels"),
        ("1", '1, "b": 2', Value("int64"), "the column 'b'"),
    ],
)
def test_a_json_value_that_does_not_fit_names_its_line(files, blocks, good, bad, feature, cause):
    good, bad = (f'{{"a": {value}}}\n' for value in (good, bad))
    files({"a.jsonl": good * 3, "b.jsonl": good + "\n" + good + bad + good})
    with pytest.raises(DataError, match=rf"b\.jsonl:4: (?!row).*{cause}"):
        rows("json", ["a.jsonl", "b.jsonl"], features=feature and Features(a=feature))
