"""The commands on data with targets, and on images with class maps."""

import json

import numpy as np
import pytest

import stoker
from stoker.cli import main
from target_sets import ALL_TARGETS, write_class_maps, write_instances


@pytest.fixture(params=["files", "pack"])
def arguments(request, tmp_path, capsys):
    def of(root, *options):
        if request.param == "files":
            return [str(root), *options]
        assert main(["pack", str(root), str(tmp_path / "pack"), *options]) == 0
        capsys.readouterr()
        return [str(tmp_path / "pack")]

    return of


def printed(capsys, *command):
    assert main([*command, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_targets_are_counted(arguments, tmp_path, capsys):
    data = arguments(write_instances(tmp_path / "set"), "--targets", *ALL_TARGETS)
    facts = printed(capsys, "scan", *data, "--deep")
    assert facts["instances_with"] == {"polygons": 3, "run lengths": 3, "keypoints": 3, "corners": 6}
    assert (facts["keypoint_names"], facts["flip_idx"]) == (["left", "right"], [1, 0])
    histograms = printed(capsys, "stats", *data)["histograms"]
    assert histograms["rings by their points"] == {"4 to 8": 3}
    assert histograms["labelled keypoints by name"] == {"left": 3, "right": 0}
    assert histograms["boxes by their turn in degrees"]["0 to 15"] == 6
    assert main(["scan", *data]) == 0
    assert "3  with run lengths" in capsys.readouterr().out


def test_the_pixels_of_each_class_are_counted(arguments, tmp_path, capsys):
    data = arguments(write_class_maps(tmp_path / "set"), "--kind", "segmentation")
    assert printed(capsys, "scan", *data, "--deep")["classes"] == ["table", "card"]
    assert printed(capsys, "stats", *data)["histograms"]["pixels by class"] == {"0 table": 4 * 4288, "1 card": 4 * 512}
    assert main(["scan", *data]) == 0
    assert "1  card" in capsys.readouterr().out


@pytest.mark.parametrize(("write", "options"), [(write_instances, ["--targets", "masks"]), (write_class_maps, [])])
def test_a_preview_tints_the_masks(arguments, tmp_path, write, options):
    data = arguments(write(tmp_path / "set", 2), *options)
    assert main(["preview", *data, "-o", str(tmp_path / "a.png"), "--no-augment"]) == 0
    pixels = stoker.read_image(tmp_path / "a.png").astype(int)
    # The images are black and white, and a card covers 128 x 64 pixels.
    assert np.count_nonzero((np.ptp(pixels, axis=2) > 20) & (pixels.min(axis=2) > 100)) > 5000
    assert main(["bench", *data, "--seconds", "0", "--size", "32"]) == 0
