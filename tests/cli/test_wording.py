"""The commands speak to someone who has a terminal, and no Python object."""

import json
import re
import shlex
import shutil

import pytest

from clips import babble, write_clips
from shapes import write_shapes
from stoker.cli import main
from stoker.cli.wording import with_flags
from support import class_folders, giant_bmp, small_voc


def test_one_broken_image_is_one_sample_and_names_no_attribute(tmp_path, capsys):
    next(small_voc(tmp_path / "voc", 3).glob("JPEGImages/*")).write_bytes(b"broken")
    main(["stats", str(tmp_path / "voc")])
    assert "1 sample is left out" in capsys.readouterr().err
    main(["pack", str(tmp_path / "voc"), str(tmp_path / "pack")])
    assert "1 problem, which `stoker scan --deep` lists:" in capsys.readouterr().err


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    shutil.copytree(small_voc(folder / "voc", 3) / "JPEGImages", folder / "plain")
    shutil.rmtree(small_voc(folder / "bare", 2) / "JPEGImages")
    (small_voc(folder / "giant", 2) / "JPEGImages/0000.png").write_bytes(giant_bmp())
    write_shapes(folder / "yolo", "segment", 3, 2)
    write_shapes(folder / "pose", "pose", 3, kpt_shape=None, flip_idx=None)
    write_clips(folder / "speech", [babble(4000, 0)])
    (class_folders(folder / "pets", 2) / "pets.csv").write_text("image,label\ndog/00.jpg,pug\n")
    (folder / "unnamed.csv").write_text("a,b\nx,y\n")
    (folder / "elsewhere.csv").write_text("image,label\nx.jpg,y\n")
    return folder


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("scan yolo", "pass --split to choose"),
        ("scan yolo --json", "pass --targets to read them"),
        ("stats yolo", "pass --split to choose"),
        ("scan voc --format x", "error: --format must be one of"),
        ("scan voc --threads 0", "error: --threads must be 1 or more"),
        ("scan voc --classes a a", '--classes holds "a" twice'),
        ("scan voc --classes a", '0000.xml:1: the class "c0" is not in --classes'),
        ("scan voc --targets masks --json", '"message": "*--targets asks for'),
        ("scan voc --keep a", "--columns, --keep and --box-format do not apply"),
        ("scan voc --kind segmentation", "that of the images as --image-root\n"),
        ("scan voc --image-root ''", "--image-root is empty"),
        ("scan bare", "pass --image-root (and"),
        ("scan plain", "pass --format images if"),
        ("scan giant --deep", "raise it with the variable STOKER_MAX_PIXELS"),
        ("scan pose --targets keypoints", "such as --kpt-shape 17 3"),
        ("scan pose --targets keypoints --kpt-shape 3 3 --flip-idx 0 0 0", ": --flip-idx is [0, 0, 0]"),
        ("preview pose -o a.png --targets keypoints --kpt-shape 3 3", "pass --flip-idx\n"),
        ("scan unnamed.csv", "pass --columns image=NAME"),
        ("scan elsewhere.csv", "pass --image-root (or --file-root, for speech)"),
        ("scan pets/pets.csv --box-format xyxy", "with --columns objects=NAME, or pass --columns objects= if"),
        ("scan pets/pets.csv --columns image=a image=b", "--columns image= must name one column"),
        ("scan speech/files.txt --split a", "--split does not apply"),
        ("scan ''", "PATH is empty"),
        ("bench voc --batch-size 0", "error: --batch-size must be"),
        ("bench pets --size 0", "error: --size must be"),
        ("preview voc -o a.png --mosaic 2", "error: --mosaic must be"),
        ("pack voc ''", "OUT is empty"),
        ("pack voc out --max-side 0", "error: --max-side must be"),
    ],
)
def test_advice_names_flags(folder, monkeypatch, capsys, command, advice):
    monkeypatch.chdir(folder)
    main(shlex.split(command))
    printed = "".join(capsys.readouterr())
    assert re.search(".*".join(map(re.escape, advice.split("*"))), printed), printed
    assert not re.search(r"(?<!--columns) [a-z_]+=|stoker\.[a-z]", printed)


def test_the_flags_that_the_advice_names_mend_the_scan(folder, capsys):
    flags = "--targets keypoints --kpt-shape 3 3 --flip-idx 0 2 1 --json"
    assert main(["scan", str(folder / "pose"), *flags.split()]) == 0
    assert json.loads(capsys.readouterr().out)["flip_idx"] == [0, 2, 1]


@pytest.mark.parametrize(
    ("message", "restated"),
    [
        ('pass box_format="xywh" or "xyxy"', "pass --box-format xywh or xyxy"),
        ("""pass columns={"tags": 'my tags'}""", "pass --columns tags='my tags'"),
        ('read it with stoker.scan(path, format="parquet")', "read it with --format parquet"),
    ],
)
def test_values_are_written_as_a_shell_takes_them(message, restated):
    assert with_flags(message) == restated


@pytest.mark.parametrize("path", ["split=train/0.parquet", "my data/split=", "a root=b/size= c", "size: 3.jpg"])
def test_paths_stay_as_they_are(path):
    assert with_flags(f"{path}: no such file") == f"{path}: no such file"
