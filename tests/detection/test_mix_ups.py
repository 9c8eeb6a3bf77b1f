"""Looking for a moved file must never find another one, and splits must agree on their labels."""

import pytest


@pytest.mark.parametrize(("on_disk", "found"), [(["images/cam1/1.jpg"], ["images/cam1/1.jpg"]), ([], [])])
def test_entries_that_differ_in_their_folder_do_not_fall_back_to_one_file(dataset, on_disk, found):
    dataset.images("images/1.jpg", "images/2.jpg", *on_disk)
    dataset.write({"a.json": dataset.coco("old/cam1/1.jpg", "old/cam2/1.jpg", "old/cam3/2.jpg")})
    annotations = dataset.scan("a.json")
    assert list(dataset.rows(annotations)) == [*found, "images/2.jpg"]
    assert ["was not found" in problem.message for problem in annotations.problems] == [True] * (2 - len(found))


def test_a_stale_validation_path_does_not_lead_to_the_training_images(dataset):
    dataset.images("images/a.jpg")
    dataset.write({"data.yaml": "train: images\nval: ../holdout/images\nnames: [cat]", "labels/a.txt": ""})
    assert len(dataset.scan(split="train")) == 1
    with pytest.raises(FileNotFoundError, match="holdout"):
        dataset.scan(split="val")


def test_splits_agree_on_labels_when_one_lacks_a_class(dataset):
    dataset.images("train/a.jpg", "valid/b.jpg")
    dataset.write({"train/a.xml": dataset.voc(), "valid/b.xml": dataset.voc(("dog", 1, 1, 5, 5))})
    train, val = dataset.scan(split="train"), dataset.scan(split="val")
    assert train.classes == val.classes == ["cat", "dog"]
    assert (train[0]["gt_labels"].tolist(), val[0]["gt_labels"].tolist()) == ([0], [1])


def test_an_image_in_two_coco_files_is_kept_once(dataset):
    dataset.images("a.jpg", "b.jpg")
    dataset.write({"train.json": dataset.coco("a.jpg", "b.jpg"), "val.json": dataset.coco("b.jpg")})
    annotations = dataset.scan(split="all")
    assert len(annotations) == 2
    assert [problem.severity for problem in annotations.problems] == ["warning"]
