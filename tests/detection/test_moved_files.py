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


def test_a_missing_folder_is_not_flattened_when_its_sibling_exists(dataset):
    dataset.images("images/a.jpg", "images/cam1/b.jpg")
    dataset.write({"val.json": dataset.coco("cam2/a.jpg", "cam1/b.jpg")})
    annotations = dataset.scan("val.json")
    assert list(dataset.rows(annotations)) == ["images/cam1/b.jpg"]
    assert "cam2/a.jpg" in annotations.problems[0].message


def test_lists_of_names_must_agree(dataset):
    dataset.images("one/a.jpg", "two/b.jpg")
    dataset.write({"one/a.txt": "0 .5 .5 .2 .2", "two/b.txt": "1 .5 .5 .2 .2"})
    dataset.write({"one/classes.txt": "cat", "two/classes.txt": "cat\ndog"})
    assert [rows[0][0] for rows in dataset.clean_rows().values()] == ["cat", "dog"]
    dataset.write({"two/classes.txt": "dog\ncat"})
    with pytest.raises(ValueError, match=r'classes\.txt: class 0 is "dog" here, but "cat" elsewhere'):
        dataset.scan()
    dataset.write({"data.yaml": "train: [one, two]\nnames: [cat, dog]"})
    assert [problem.severity for problem in dataset.scan().problems] == ["warning"]


@pytest.mark.parametrize(
    ("suffix", "prefix", "row"),
    [(".xml", "", "{}"), (".xml", "", "images/{0}.jpg annotations/{0}.xml"), (".txt", "autosplit_", "./images/{}.jpg")],
)
def test_lists_in_the_root_are_splits(dataset, suffix, prefix, row):
    dataset.images("images/a.jpg", "images/b.jpg")
    folder, content = ("annotations", dataset.voc()) if suffix == ".xml" else ("labels", "0 .5 .5 .2 .2")
    dataset.write({f"{folder}/{stem}{suffix}": content for stem in "ab"})
    dataset.write({f"{prefix}train.txt": row.format("a"), f"{prefix}val.txt": row.format("b")})
    assert list(dataset.clean_rows(split="val")) == ["images/b.jpg"]
    assert "only" in dataset.scan().notes[0]


@pytest.mark.parametrize(("usual", "odd"), [("txt", "xml"), ("xml", "txt")])
def test_an_image_labelled_only_in_another_format_is_pointed_out(dataset, usual, odd):
    content = {"txt": "0 .5 .5 .2 .2", "xml": dataset.voc()}
    dataset.images("a.jpg", "b.jpg", "c.jpg")
    dataset.write({f"a.{usual}": content[usual], f"b.{usual}": content[usual], f"c.{odd}": content[odd]})
    assert [problem.file[-5:] for problem in dataset.scan().problems] == [f"c.{odd}"]


def test_a_backup_of_the_labels_is_pointed_out(dataset):
    dataset.images("JPEGImages/a.jpg")
    dataset.write({"Annotations/a.xml": dataset.voc(), "Annotations_old/a.xml": dataset.voc()})
    assert "several label files" in dataset.scan().problems[0].message


def test_one_broken_coco_file_of_several_is_a_problem(dataset):
    dataset.images("a.jpg")
    dataset.write({"train.json": dataset.coco("a.jpg"), "val.json": '{"images": ['})
    annotations = dataset.scan(split="all")
    assert (len(annotations), annotations.problems[0].file[-8:]) == (1, "val.json")
