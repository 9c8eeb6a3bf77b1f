import re

import pytest

import stoker
from stoker.cli import main
from support import small_voc


def test_info(capsys):
    assert main(["info"]) == 0
    shown = capsys.readouterr().out
    assert f"{stoker.__version__} (optimised)" in shown
    assert re.search(rf"simd +{stoker.simd_level()}", shown)
    assert re.search(r"jpeg decoder .*(avx2|sse2|neon)", shown)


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
