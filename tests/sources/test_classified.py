"""Folders of classes as a source."""

import hashlib
import os
import pickle

import pytest
from hypothesis import given, strategies as st

import stoker
from stoker.errors import ArgumentError, DataError, DataWarning
from support import STORED, class_folders

#: Letters around the separator, beyond the surrogates, and bytes that are not UTF-8.
NAMES = st.text("a-0 B\xe9\u732b\uff21\U0001f408\udc80\udcff", min_size=1, max_size=2).map(lambda name: f"n{name}")


@given(st.sets(st.lists(NAMES, min_size=2, max_size=4).map(tuple), min_size=1, max_size=12))
def test_the_order_and_the_fingerprint_are_those_of_a_walk_in_python(tmp_path_factory, files):
    """That is torchvision's order, and how the states of 0.1.0 were made."""
    root = tmp_path_factory.mktemp("classes")
    for *folders, name in files:
        root.joinpath(*folders).mkdir(parents=True, exist_ok=True)
        root.joinpath(*folders, f"{name}.JPG").touch()
    classes = sorted(os.listdir(root))
    expected = [
        (os.path.join(folder, name), label)
        for label, class_name in enumerate(classes)
        for folder, _, names in sorted(os.walk(root / class_name))
        for name in sorted(names)
    ]
    data = stoker.scan(root, classes=classes)
    assert (data.classes, [(row["filename"], row["label"]) for row in data]) == (classes, expected)
    names = os.fsencode("\0".join([*classes, *(path.removeprefix(str(root)) for path, _ in expected)]))
    state = stoker.ClassificationLoader(root, batch_size=1).state_dict()
    assert state["fingerprint"] == hashlib.sha256(names).hexdigest()[:16]


def test_a_split_is_chosen_and_numbered_as_the_training_split(tmp_path):
    class_folders(tmp_path / "train", 4), class_folders(tmp_path / "valid", 1)
    data = stoker.scan(tmp_path, split="val")
    assert (data.classes, data.files, data.labels.tolist()) == (["cat", "dog"], [f"{tmp_path}/valid/dog/00.jpg"], [1])
    with pytest.raises(DataError, match="if they are splits, name one"):
        stoker.scan(tmp_path)
    with pytest.raises(ArgumentError, match="several folders"):
        stoker.scan(tmp_path, split="all")


def test_a_raw_file_beside_its_jpeg_is_reported_and_left_out(tmp_path):
    (class_folders(tmp_path, 2) / "dog" / "00.DNG").touch()
    with pytest.warns(DataWarning, match="00.DNG: it is left out") as caught:
        assert len(stoker.ClassificationLoader(tmp_path, batch_size=1)) == 2
    assert [warning.filename for warning in caught] == [__file__]


def test_a_link_to_the_root_brings_no_other_class_in(tmp_path):
    (class_folders(tmp_path, 2) / "cat" / "up").symlink_to(tmp_path)
    assert stoker.scan(tmp_path).labels.tolist() == [0, 1]


def test_broken_and_repeated_images_are_found(tmp_path):
    class_folders(tmp_path, 3)
    (tmp_path / "dog" / "00.jpg").write_bytes((tmp_path / "cat" / "01.jpg").read_bytes())
    (tmp_path / "dog" / "02.jpg").write_text("broken")
    found = [(problem.file, problem.severity) for problem in stoker.scan(tmp_path).check_images()]
    assert found == [(f"{tmp_path}/dog/00.jpg", "warning"), (f"{tmp_path}/dog/02.jpg", "error")]


def test_a_scan_or_a_pack_keeps_its_classes(tmp_path):
    stoker.pack.write(data := stoker.scan(class_folders(tmp_path / "pets", 2)), tmp_path / "pack")
    for source in (data, tmp_path / "pack"):
        assert stoker.ClassificationLoader(source, batch_size=1, classes=["cat", "dog"]).classes == ["cat", "dog"]
        with pytest.raises(ArgumentError, match="classes"):
            stoker.ClassificationLoader(source, batch_size=1, classes=["dog", "cat"])


def test_a_pack_holds_smaller_images_under_names_that_are_not_text(tmp_path):
    (class_folders(tmp_path / "pets", 2) / "cat").rename(tmp_path / "pets" / "c\udce4t")
    stoker.pack.write(tmp_path / "pets", tmp_path / "pack", max_side=30)
    packed = stoker.scan(tmp_path / "pack")
    assert (packed.classes, packed.files) == (["c\udce4t", "dog"], ["c\udce4t/01.jpg", "dog/00.jpg"])
    assert packed.read_image(1).shape == (20, 30, 3)


def test_the_stored_pickles_open():
    annotations, images = pickle.loads((STORED / "sources-v3.pickle").read_bytes())
    assert (annotations.format, annotations.classes) == ("voc", ["c0"])
    assert annotations[1]["gt_bboxes"].tolist() == [[2, 3, 10, 11]]
    assert (images.classes, images.labels.tolist()) == (["cat", "dog"], [0, 1])
    assert images.files == ["/proc/self/cwd/pets/cat/01.jpg", "/proc/self/cwd/pets/dog/00.jpg"]
