"""CrowdHuman: the visible box, ignore regions, and bad lines."""

import json

PERSON = {"tag": "person", "vbox": [1, 2, 3, 4], "fbox": [0, 0, 9, 9], "head_attr": {"ignore": 1}}


def record(name, *boxes):
    return json.dumps({"ID": name, "gtboxes": boxes}) + "\n"


def test_the_download_is_read_from_its_root(dataset):
    boxes = [PERSON, PERSON | {"extra": {"ignore": 1}}, PERSON | {"tag": "mask"}]
    dataset.write({"annotation_train.odgt": record("1,a", *boxes), "annotation_val.odgt": record("2,b", PERSON)})
    dataset.images("Images/1,a.jpg", "Images/2,b.jpg")
    assert dataset.scan()[0]["groundtruth_is_crowd"].tolist() == [False, True, True]
    assert dataset.clean_rows(split="val") == {"Images/2,b.jpg": [("person", 1, 2, 4, 6)]}
    assert dataset.scan(split="val").classes == ["mask", "person"]


def test_a_json_extension_does_not_make_it_coco(dataset):
    dataset.write({"train.json": record("a", PERSON)})
    dataset.images("a.jpg")
    assert dataset.scan().format == dataset.scan("train.json").format == "crowdhuman"


def test_a_bad_box_costs_itself_and_a_bad_line_its_image(dataset, assert_problems):
    lines = [
        record("a", PERSON | {"vbox": [1, 2, 3]}, {"tag": "person"}, PERSON | {"vbox": [1, 2, 0, 4]}, PERSON),
        record("b", PERSON)[:-9] + "\n",
        '{"ID": "b"}\n',
        '{"ID": "b", "gtboxes": ' + "[" * 100_000 + "\n",
        record("a", PERSON),
        record("a"),
    ]
    dataset.write({"a.odgt": "".join(lines)})
    dataset.images("a.jpg", "b.jpg")
    annotations = dataset.scan()
    assert dataset.rows(annotations) == {"a.jpg": [("person", 1, 2, 4, 6)]}
    of_boxes = [(1, "3 numbers"), (1, "vbox"), (1, "no area")]
    assert_problems(annotations, [*of_boxes, *enumerate(["early", "gtboxes", "nested", "once", "other boxes"], 2)])
