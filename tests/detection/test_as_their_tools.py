"""Ignore regions, exports without images, repeats and turned boxes mean what they do to the tools that write them."""

import json

import pytest

ROW = "0 0.5 0.5 0.25 0.5\n"
CAT = ("cat", 30, 15, 50, 45)


def crowd_of(annotations):
    assert annotations.problems == []
    return annotations[0]["groundtruth_is_crowd"].tolist()


def test_cocos_ignore_is_crowd(dataset):
    boxes = [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 3, 4], "ignore": flag} for flag in (1, 0, True, None)]
    dataset.write({"a.json": dataset.coco("a.jpg", annotations=boxes)})
    dataset.images("a.jpg")
    assert crowd_of(dataset.scan()) == [True, False, True, False]


REGIONS = {
    "kitti": {"a.txt": "cat 0 0 0 10 20 30 40\nDontCare -1 -1 -10 1 2 3 4"},
    "crowdhuman": {
        "a.odgt": json.dumps({"ID": "a", "gtboxes": [{"tag": tag, "vbox": [1, 2, 3, 4]} for tag in ("cat", "mask")]})
    },
}


@pytest.mark.parametrize("format", REGIONS)
def test_ignore_regions_are_crowd_whatever_classes_are_named(dataset, format):
    dataset.write(REGIONS[format])
    dataset.images("a.jpg")
    named = dataset.scan(classes=["dog", "cat"])
    assert crowd_of(named) == crowd_of(dataset.scan()) == [False, True]
    assert (named.classes, named[0]["gt_labels"].tolist()) == (["dog", "cat"], [1, 0])


def test_a_difficult_shape_is_crowd(dataset):
    shapes = [{"label": "cat", "points": [[1, 2], [3, 4]], "difficult": flag} for flag in (False, True)]
    dataset.write({"a.json": {"shapes": shapes}})
    dataset.images("a.jpg")
    assert crowd_of(dataset.scan()) == [False, True]


EXPORTS = {
    "darknet": {
        "obj.data": "classes = 1\ntrain = data/train.txt\nnames = data/obj.names",
        "train.txt": "data/obj_train_data/a.jpg",
        "obj_train_data/a.txt": ROW,
    },
    "list alone": {"train.txt": "data/obj_train_data/a.jpg", "obj_train_data/a.txt": ROW},
    "ultralytics": {
        "data.yaml": "path: .\ntrain: train.txt\nnames: [cat]",
        "train.txt": "data/images/train/a.jpg",
        "labels/train/a.txt": ROW,
    },
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_without_images_takes_image_root(dataset, export):
    dataset.write({f"export/{name}": text for name, text in (EXPORTS[export] | {"obj.names": "cat"}).items()})
    dataset.images("photos/a.jpg", "photos/unlisted.jpg")
    assert dataset.clean_rows("export", image_root=dataset.root / "photos") == {"photos/a.jpg": [CAT]}


def test_a_description_may_list_images(dataset, assert_problems):
    dataset.write({"data.yaml": "train: [images/a.jpg, images/gone.jpg]\nval: images/b.jpg\nnames: [cat]"})
    dataset.write({"labels/a.txt": ROW, "labels/b.txt": ROW})
    dataset.images("images/a.jpg", "images/b.jpg")
    training = dataset.scan(split="train")
    assert dataset.rows(training) == {"images/a.jpg": [CAT]}
    assert_problems(training, [(None, "gone.jpg")])
    assert dataset.clean_rows(split="val") == {"images/b.jpg": [CAT]}


@pytest.mark.parametrize(
    "files",
    [
        {"train.txt": "one/a.jpg\ntwo/b.jpg\none/a.jpg"},
        {"data.yaml": "train: [one, two, one]\nnames: [cat]"},
        {"data.yaml": "train: [one, two, one]\nval: one\nnames: [cat]"},
    ],
)
def test_a_repeated_yolo_entry_oversamples(dataset, files):
    dataset.write(files | {"one/a.txt": ROW, "two/b.txt": ROW})
    dataset.images("one/a.jpg", "two/b.jpg")
    for split in ("train", "all"):
        annotations = dataset.scan(split=split)
        assert ([sample["filename"][-5] for sample in annotations], annotations.problems) == (["a", "a", "b"], [])


def test_a_repeated_id_oversamples(dataset):
    dataset.write({f"Annotations/{name}.xml": dataset.voc() for name in "ab"} | {"ImageSets/train.txt": "a\nb\na"})
    dataset.images("JPEGImages/a.jpg", "JPEGImages/b.jpg")
    assert [sample["filename"][-5] for sample in dataset.scan(split="train")] == ["a", "a", "b"]


def test_a_turned_voc_box_gives_its_extent(dataset, assert_problems):
    box = "<robndbox><cx>30</cx><cy>20</cy><w>20</w><h>10</h><angle>1.570796</angle></robndbox>"
    objects = "\n".join(f"<object><name>raft</name>{own}</object>" for own in (box, box.replace("<h>10</h>", "")))
    dataset.write({"a.xml": f"<annotation>{objects}</annotation>"})
    dataset.images("a.jpg")
    annotations = dataset.scan()
    assert dataset.rows(annotations) == {"a.jpg": [("raft", 25, 10, 35, 30)]}
    assert_problems(annotations, [(2, "no <h>")])


def test_a_short_kitti_row_may_have_a_long_name(dataset):
    dataset.write({"a.txt": "traffic light 0 0 0 10 20 30 40"})
    dataset.images("a.jpg")
    assert dataset.clean_rows() == {"a.jpg": [("traffic light", 10, 20, 30, 40)]}


def test_kitti_images_without_a_label_file_are_named(dataset, assert_problems):
    dataset.write({"label_2/a.txt": "cat 0 0 0 10 20 30 40"})
    dataset.images("image_2/a.jpg", "image_2/b.jpg", "image_2/c.jpg")
    assert_problems(dataset.scan(), [(None, '"b.jpg" and 1 more')])
