"""A pickled source names nothing that is private to stoker."""

import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest

from stoker.detection import DetSourceCoco, DetSourceRaw, DetSourceVOC
from support import STORED, small_voc

#: Pickles hold absolute paths, and this one is the same wherever the test runs.
HERE = Path("/proc/self/cwd")


def parse(item, classes):
    return {"filename": item[0], "gt_bboxes": np.float32([[1, 2, 3, 4]]), "gt_labels": np.int64([0])}


def sources():
    voc = small_voc(HERE / "voc", 2, ".jpg")
    (listed := voc / "ImageSets/Main/train.txt").parent.mkdir(parents=True)
    listed.write_text("0000\n0001\n")
    (voc / "0001.txt").write_text("0 0.5 0.5 0.5 0.25\n")
    (voc / "a.json").write_text(
        '{"images": [{"id": 7, "file_name": "0000.jpg", "width": 16, "height": 12}], "categories": [{"id": 1, '
        '"name": "cat"}], "annotations": [{"image_id": 7, "category_id": 1, "area": 4, "bbox": [1, 2, 3, 4]}]}'
    )
    edited = DetSourceVOC(listed, ["c0"], cache_at_init=True)
    edited.samples_list.reverse()
    return [
        DetSourceVOC(listed, ["other", "c0"]),
        DetSourceVOC(listed, ["c0"], parse_fn=parse),
        edited,
        DetSourceRaw(voc / "JPEGImages", voc),
        DetSourceCoco(voc / "a.json", voc / "JPEGImages", [], test_mode=True),
    ]


@pytest.mark.parametrize("stored", [None, "easycv-v1.pickle", "easycv-v2.pickle"])
def test_a_pickle_gives_what_its_source_does(tmp_path, monkeypatch, stored):
    monkeypatch.chdir(tmp_path)
    originals = sources()
    copies = pickle.loads(pickle.dumps(originals) if stored is None else (STORED / stored).read_bytes())
    for copy, original in zip(copies, originals, strict=True):
        for source in (copy, pickle.loads(pickle.dumps(copy))):
            np.testing.assert_equal([len(source), source[0]], [len(original), original[0]])


def test_no_private_name_is_pickled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {value for _, value, _ in pickletools.genops(pickle.dumps(sources())) if isinstance(value, str)}
    private = {name for name in names if name.startswith("_") or (name.startswith("stoker.") and "._" in name)}
    assert private - {"_reconstruct", "_frombuffer"} == {"_pickle_version", "_pickled_fields"}
