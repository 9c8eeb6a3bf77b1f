"""A recipe's mode picks a split, and never another one unasked."""

from pathlib import Path

import pytest

import stoker
from shapes import write_shapes
from stoker.errors import ArgumentError, DataWarning
from support import small_voc


def folders(data, mode, task="detect"):
    loader = stoker.recipes.yolo(data, task=task, mode=mode, tensors=False)
    return {Path(file).parent.name for file in loader.data.files}


def test_a_fault_of_the_validation_split_is_raised(tmp_path):
    description = write_shapes(tmp_path, "segment", 3, 2)
    for file in (tmp_path / "labels/val").iterdir():
        file.write_text("0 0.5 0.5 0.2 0.2\n")
    with pytest.raises(ArgumentError, match="no instance"):
        folders(description, "val", "segment")


def test_of_several_splits_the_training_one_is_not_validated(tmp_path):
    description = write_shapes(tmp_path, "detect", 3, 2)
    description.write_text(description.read_text().replace("val:", "test:"))
    with pytest.raises(ArgumentError, match=r"there are: test, train; to choose, pass stoker\.scan"):
        folders(description, "val")


@pytest.mark.parametrize(("mode", "other"), [("val", "train"), ("train", "val")])
def test_the_only_split_stands_in_with_a_warning(tmp_path, mode, other):
    description = write_shapes(tmp_path, "detect", 3, 2)
    description.write_text(f"{other}: images/{other}\nnames: [a, b, c]\n")
    with pytest.warns(DataWarning, match=f'no split "{mode}"; there are: {other}; another is read'):
        assert folders(description, mode) == {other}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", ["train", "val"])
def test_a_pack_and_data_without_splits_are_read_whole(tmp_path, mode):
    stoker.pack.write(stoker.scan(voc := small_voc(tmp_path / "voc", 3)), tmp_path / "pack")
    for path in (voc, tmp_path / "pack"):
        assert len(stoker.recipes.yolo(path, mode=mode, tensors=False).data) == 3
