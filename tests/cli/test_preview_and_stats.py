"""`stoker preview` and `stoker stats`."""

import json

import numpy as np
import pytest

import stoker
from clips import babble, write_clips
from stoker._support import drawing
from stoker.cli import main
from support import class_folders, encode, small_voc, write_voc


@pytest.fixture(params=["voc", "speech", "voc pack", "speech pack"])
def data(request, tmp_path):
    path = (
        small_voc(tmp_path / "voc", 5)
        if "voc" in request.param
        else write_clips(tmp_path / "s", [babble(3000, n) for n in range(5)])
    )
    if "pack" in request.param:
        assert main(["pack", str(path), str(tmp_path / "pack")]) == 0
        return str(tmp_path / "pack")
    return str(path)


@pytest.mark.parametrize("command", ["preview", "stats"])
def test_a_picture_is_drawn(data, command, tmp_path, capsys):
    assert main([command, data, "-o", str(tmp_path / "out.png")]) == 0
    assert len(np.unique(stoker.read_image(tmp_path / "out.png").reshape(-1, 3), axis=0)) > 20
    assert main([command, data, "-o", str(tmp_path / "gone" / "out.png")]) == main([command, data, "-o", "a.jpg"]) == 1
    assert "gone/out.png" in capsys.readouterr().err


def test_bench_takes_a_pack(data, capsys):
    assert main(["bench", data, "--seconds", "0"]) == 0
    assert "bottleneck" in capsys.readouterr().out


def test_boxes_are_drawn_where_they_lie(tmp_path):
    write_voc(tmp_path / "voc", [(encode(np.zeros((100, 100, 3), np.uint8)), [(20, 30, 70, 90)])])
    assert main(["preview", str(tmp_path / "voc"), "-o", str(tmp_path / "a.png"), "--size", "100", "--no-augment"]) == 0
    rows, columns = np.nonzero(stoker.read_image(tmp_path / "a.png")[4:-4, 4:-4].any(axis=2))
    # The class's name sits on the top left corner, and is narrower than the box.
    assert (columns.min(), rows[columns > 60].min(), columns.max(), rows.max()) == (20, 30, 70, 90)


@pytest.mark.parametrize("names", [["Füße", "Fäße"], ["кот", "кит"], ["猫", "犬"]])
def test_names_beyond_ascii_can_be_told_apart(names):
    ground, box = np.zeros((40, 80, 3), np.uint8), np.array([[2, 20, 70, 38]], np.float32)
    # Label 0 and label 500 have the same colour, so only the writing differs.
    classes = [names[0], *[""] * 499, names[1]]
    first, second = (drawing.with_boxes(ground, box, np.array([label]), classes) for label in (0, 500))
    assert first.getpixel((70, 38)) == second.getpixel((70, 38))
    assert first != second


def test_the_figures(tmp_path, capsys):
    annotations = stoker.detection.scan(small_voc(tmp_path, 5))
    pixels = np.concatenate([annotations.read_image(index).reshape(-1, 3) for index in range(4)]) / 255
    (tmp_path / "JPEGImages" / "0004.png").write_text("broken")
    assert main(["stats", str(tmp_path), "--json"]) == 0
    printed = capsys.readouterr()
    found = json.loads(printed.out)
    np.testing.assert_allclose([found["mean"], found["std"]], [pixels.mean(0), pixels.std(0)])
    assert list(found["histograms"].values()) == [{"c0": 5}, {"4 to 8": 2, "8 to 16": 3}, {"16 to 32": 4}]
    assert "0004.png" in printed.err


def test_louder_speech_has_a_higher_mean_and_the_same_deviation(tmp_path, capsys):
    found = []
    for gain in (0.25, 0.5):
        assert (
            main(["stats", str(write_clips(tmp_path / str(gain), [babble(9000) * gain] * 3)), "--json", "--limit", "2"])
            == 0
        )
        found.append(json.loads(capsys.readouterr().out))
    assert found[0]["clips"] == 2
    np.testing.assert_allclose(
        [np.subtract(found[1][key], found[0][key]) for key in ("mean", "std")], np.log([[4] * 64, [1] * 64]), atol=1e-4
    )


def test_slips_are_refused_before_the_work(tmp_path, capsys):
    clips = str(write_clips(tmp_path / "s", [babble(3000)]))
    assert main(["stats", clips, "-o", str(tmp_path / "gone" / "a.png")]) == 1
    assert main(["preview", clips, "-o", str(tmp_path / "a.png"), "--format", "jasper"]) == 1
    assert (capsys.readouterr().out, [path.name for path in tmp_path.iterdir()]) == ("", ["s"])


def test_bench_does_not_advise_packing_a_pack(tmp_path, capsys, monkeypatch):
    stoker.pack.write(stoker.detection.scan(small_voc(tmp_path / "voc", 2)), tmp_path / "pack")
    stats = stoker.DetectionLoader.stats
    monkeypatch.setattr(stoker.DetectionLoader, "stats", lambda loader: stats(loader) | {"bottleneck": "read"})
    assert main(["bench", str(tmp_path / "pack"), "--seconds", "0"]) == 0
    assert "pack the source with --max-side" in capsys.readouterr().out


@pytest.mark.parametrize("is_packed", [False, True])
def test_every_command_takes_class_folders(tmp_path, capsys, is_packed):
    def printed(*arguments):
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    data = class_folders(tmp_path / "pets", 5)
    if is_packed:
        assert "5 samples in 1 shard" in printed("pack", data, tmp_path / "pack")
        data = tmp_path / "pack"
    report = json.loads(printed("scan", data, "--deep", "--json"))
    assert (report["classes"], report["images_per_class"], report["problems"]) == (["cat", "dog"], [2, 3], [])
    assert "        3  dog" in printed("scan", data)
    assert json.loads(printed("stats", data, "--json"))["histograms"]["images by class"] == {"dog": 3, "cat": 2}
    assert "random resized crop to 16 x 16" in printed("bench", data, "--size", 16, "--seconds", 0)
    for flags in ([], ["--no-augment"]):
        assert "4 samples" in printed("preview", data, "-o", tmp_path / "a.png", "--count", 4, "--size", 20, *flags)
        assert stoker.read_image(tmp_path / "a.png").shape == (52, 52, 3)
