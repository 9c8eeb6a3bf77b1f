import json
import os
import re
import subprocess
import sys

import pytest

import stoker
from stoker.cli import main
from support import STORED, encode, noise, small_voc, write_voc


def test_info(capsys):
    assert main(["info"]) == 0
    shown = capsys.readouterr().out
    assert f"{stoker.__version__} (optimised)" in shown
    assert re.search(rf"simd +{stoker.simd_level()}", shown)
    assert re.search(rf"jpeg decoder .*{stoker.simd_level()}", shown)


def test_a_full_disk_under_the_output_is_one_line():
    code = "from stoker.cli import main; raise SystemExit(main(['info']))"
    with open("/dev/full", "w") as full:
        ended = subprocess.run([sys.executable, "-c", code], stdout=full, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 1
    assert re.fullmatch("stoker: error: .*No space left on device\n", ended.stderr)


@pytest.mark.parametrize("command", [["stats"], ["bench"], ["preview", "-o", "a.png"], ["scan"], ["pack", "out"]])
def test_every_command_takes_classes(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(small_voc(tmp_path, 2))
    assert main([command[0], ".", *command[1:], "--classes", "cat", "cat"]) == 1
    assert "cat" in capsys.readouterr().err


def test_a_huge_annotation_file_is_refused_with_the_limit(tmp_path, capsys):
    os.truncate(small_voc(tmp_path, 2) / "Annotations" / "0001.xml", 2**30 + 1)
    assert main(["scan", str(tmp_path)]) == 1
    assert re.search(r"0001\.xml.*1 GiB at most", capsys.readouterr().out)


def test_bench_makes_its_own_data(capsys):
    assert main(["bench", "--seconds", "0"]) == 0
    shown = capsys.readouterr()
    assert re.search(r"throughput +\d+ samples/s \(16 samples\)", shown.out)
    assert re.search(r"bottleneck +(decode|render|read|augment)", shown.out)
    assert shown.err == ""


def test_bench_warns_of_a_bad_sample_and_goes_on(tmp_path, capsys):
    (small_voc(tmp_path, 8) / "JPEGImages" / "0003.png").write_bytes(b"junk")
    assert main(["bench", str(tmp_path), "--seconds", "0.05", "--size", "32", "--threads", "3"]) == 0
    shown = capsys.readouterr()
    assert "3 threads" in shown.out
    assert re.fullmatch(r"stoker: warning: .*0003\.png: not a JPEG.*\n", shown.err)


@pytest.mark.parametrize(("arguments", "words"), [(["absent"], "absent"), ([".", "--size", "0"], "size")])
def test_an_error_is_one_line(tmp_path, monkeypatch, capsys, arguments, words):
    monkeypatch.chdir(small_voc(tmp_path, 1))
    assert main(["bench", *arguments]) == 1
    assert re.fullmatch(f"stoker: error: .*{words}.*\n", capsys.readouterr().err)


def test_scan_of_a_clean_data_set(tmp_path, capsys):
    assert main(["scan", str(small_voc(tmp_path, 5)), "--deep"]) == 0
    assert capsys.readouterr() == (
        "format   voc\nimages   5 (0 without boxes)\nboxes    5 (0 crowd)\nclasses  1\n        5  c0\n"
        "0 errors, 0 warnings\n",
        "",
    )


def test_scan_names_the_first_images_without_boxes(tmp_path, capsys):
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    for number in range(8):
        (tmp_path / "images" / f"{number}.png").write_bytes(encode(noise(9, 9, 3)))
    (tmp_path / "labels" / "1.txt").write_text("0 0.5 0.5 0.2 0.2")
    assert main(["scan", str(tmp_path)]) == 0
    shown = capsys.readouterr().out
    assert re.findall(r"no boxes in .*(\d)\.png", shown) == list("02345")
    assert "and in 2 more" in shown


def test_a_preview_into_a_missing_folder_says_so(tmp_path, capsys):
    assert main(["preview", str(small_voc(tmp_path, 1)), "-o", str(tmp_path / "out" / "a.png")]) == 1
    assert f"there is no folder {tmp_path / 'out'};" in capsys.readouterr().err


def test_scan_lists_each_problem_and_fails(tmp_path, capsys):
    write_voc(tmp_path, [(encode(noise(9, 9, 3)), [(1, 1, 5, 5), (1, 1, "x", 5)])])
    assert main(["scan", str(tmp_path)]) == 1
    assert re.search(r'error: .*0000\.xml:1: .*"x" is not a number\n1 error, 0 warnings', capsys.readouterr().out)
    assert main(["scan", str(tmp_path), "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["images"], report["boxes"], report["classes"], report["errors"]) == (1, 1, ["c0"], 1)
    assert report["problems"][0].keys() == {"file", "line", "message", "severity"}


def test_a_deep_scan_finds_what_only_the_images_show(tmp_path, capsys):
    first, second, third = (encode(noise(40, 40, 3, seed=seed), "JPEG") for seed in range(3))
    box = [(1, 1, 5, 5)]
    samples = [(first, box), (first, box), (first[:-200], box), (second, box, (80, 80)), (third, [(50, 1, 60, 5)])]
    write_voc(tmp_path, samples, ".jpg")
    assert main(["scan", str(tmp_path)]) == 0
    capsys.readouterr()
    assert main(["scan", str(tmp_path), "--deep", "--json"]) == 1
    expected = [
        ("0001.jpg", "warning", "duplicate of .*0000.jpg"),
        ("0002.jpg", "error", "data ends"),
        ("0003.jpg", "warning", "40 x 40, but its annotations say 80 x 80"),
        ("0004.jpg", "error", "lies outside"),
    ]
    for problem, (name, severity, words) in zip(json.loads(capsys.readouterr().out)["problems"], expected, strict=True):
        assert (os.path.basename(problem["file"]), problem["severity"]) == (name, severity)
        assert re.search(words, problem["message"])


def test_names_cannot_drive_the_terminal(tmp_path, capsys):
    folder = small_voc(tmp_path, 1)
    (folder / "Annotations" / os.fsdecode(b"\x1b[2J\n\xff.xml")).write_text("<annotation/>")
    assert main(["scan", str(folder)]) == 1
    shown = capsys.readouterr().out
    assert r"\x1b[2J\n\udcff.xml" in shown
    assert "\x1b" not in shown


def test_a_scan_that_fails_still_prints_json(tmp_path, capsys):
    assert main(["scan", str(tmp_path), "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["errors"], report["problems"][0]["message"][:15]) == (1, "nothing to scan")


def test_a_pack_takes_no_file_root(capsys):
    assert main(["scan", str(STORED / "pack-v1" / "speech"), "--file-root", "."]) == 1
    assert "--file-root does not apply to a pack" in capsys.readouterr().err
