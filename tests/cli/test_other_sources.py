"""Every command takes every source."""

import json

import pandas as pd
import pytest

import stoker
from loader_cases import CASES
from stoker.cli import main
from stoker.sources.tables.parquet import _RowGroups
from support import class_folders
from table_writers import WRITERS, columns_of


def every_command(arguments, folder, capsys):
    """What `scan` and `stats` have found."""
    found = []
    for command in (["scan", "--deep"], ["stats", "-o", str(folder / "bars.png")]):
        assert main([*command, "--json", *arguments]) == 0
        found.append(json.loads(capsys.readouterr().out))
    assert main(["scan", *arguments]) == main(["bench", "--seconds", "0", "--batch-size", "2", *arguments]) == 0
    assert main(["preview", "--count", "2", "-o", str(folder / "grid.png"), *arguments]) == 0
    assert main(["pack", arguments[0], str(folder / "pack"), *arguments[1:]]) == 0
    assert capsys.readouterr().err == ""
    return found


@pytest.mark.parametrize("kind", ["classification", "detection", "segmentation", "speech"])
@pytest.mark.parametrize("name", ["JSON lines", "Parquet", "a saved data set", "tar shards", "a zip"])
def test_the_figures_are_those_of_loose_files(kind, name, tmp_path, capsys):
    loose = CASES[kind].write(tmp_path / "loose", 5)
    assert main(["stats", str(loose), "--json"]) == 0
    expected = json.loads(capsys.readouterr().out)
    path = WRITERS[name](columns_of(stoker.scan(loose)), tmp_path / "data")
    scanned, stats = every_command([str(path)], tmp_path, capsys)
    assert (stats, scanned["problems"]) == (expected, [])


@pytest.mark.parametrize(
    ("roles", "label_type", "counts"),
    [
        (["label=breed"], "class", [1, 2]),
        (["tags=moods"], "tags", [2, 1]),
        (["label=age", "label=weight"], "values", [0, 0]),
        (["label=age"], "values", []),
        (["label="], None, []),
    ],
)
def test_columns_are_named(roles, label_type, counts, tmp_path, capsys):
    class_folders(tmp_path / "elsewhere", 3)
    sheet = {"shot": ["dog/00", "cat/01", "dog/02"], "breed": list("bab"), "moods": ["calm|shy", "calm", ""]}
    pd.DataFrame(sheet | {"age": [0.5, 2, 3], "weight": [4.5, 5, 6]}).to_csv(tmp_path / "pets.csv")
    arguments = [str(tmp_path / "pets.csv"), "--image-root", str(tmp_path / "elsewhere"), "--keep", "breed"]
    scanned, _ = every_command([*arguments, "--columns", "image=shot", *roles], tmp_path, capsys)
    assert (scanned["label_type"], scanned["images_per_class"]) == (label_type, counts)
    assert stoker.scan(tmp_path / "pack")[1]["breed"] == "a"


@pytest.mark.parametrize("kind", ["segmentation", "speech"])
@pytest.mark.parametrize(("command", "passes"), [(["scan", "--deep"], 1), (["stats"], 2), (["pack"], 1)])
def test_a_row_group_is_read_once_in_a_pass(kind, command, passes, tmp_path, monkeypatch):
    path = WRITERS["Parquet"](columns_of(stoker.scan(CASES[kind].write(tmp_path / "loose", 24))), tmp_path / "data")
    reads, read = [], _RowGroups._bytes
    monkeypatch.setattr(
        _RowGroups, "_bytes", lambda self, shard, *rest: reads.append(shard) or read(self, shard, *rest)
    )
    assert main([*command, str(path), *[str(tmp_path / "pack")] * (command == ["pack"]), "--threads", "3"]) == 0
    assert 8 <= len(reads) <= 8 * passes
