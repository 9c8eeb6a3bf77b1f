import json

import pytest

from stoker.errors import ArgumentError, DataError

CAT = [("cat", 30, 15, 50, 45)]
GOOD = {"image_id": 1, "category_id": 1, "bbox": [30, 15, 20, 30]}


@pytest.mark.parametrize(
    ("file", "written", "image"),
    [
        ("annotations/instances_val2017.json", "a.jpg", "val2017/a.jpg"),
        ("annotations/instances_default.json", "a.jpg", "images/default/a.jpg"),
        ("annotations/val.json", "a.jpg", "images/valid/a.jpg"),
        ("train/_annotations.coco.json", "a.jpg", "train/a.jpg"),
        ("labels.json", "a.jpg", "data/a.jpg"),
        ("result.json", r"C:\Users\me\images\day\a.jpg", "images/day/a.jpg"),
        ("result.JSON", "/content/upload/a.jpg", "images/a.JPG"),
        ("result.json", "a", "a.png"),
    ],
)
def test_layouts(dataset, file, written, image):
    dataset.write({file: dataset.coco(written)})
    dataset.images(image)
    assert dataset.clean_rows() == dataset.clean_rows(file) == {image: CAT}


def test_the_splits_of_a_stock_download(dataset):
    for split in ("train2017", "val2017"):
        for task in ("instances", "captions", "person_keypoints"):
            dataset.write({f"annotations/{task}_{split}.json": dataset.coco("a.jpg")})
        dataset.images(f"{split}/a.jpg")
    assert list(dataset.rows(dataset.scan())) == ["train2017/a.jpg"]
    assert dataset.clean_rows(split="val") == dataset.clean_rows(split="val2017") == {"val2017/a.jpg": CAT}
    assert list(dataset.clean_rows(split="all")) == ["train2017/a.jpg", "val2017/a.jpg"]


def test_unrelated_files_are_not_chosen_between(dataset):
    dataset.write({"old.json": dataset.coco("a.jpg"), "new.json": dataset.coco("a.jpg")})
    with pytest.raises(ArgumentError, match=r"new\.json, old\.json"):
        dataset.scan()


def test_text_as_editors_save_it(dataset, saved):
    content = dataset.coco("é.jpg", categories=[{"id": 1, "name": "猫"}])
    dataset.write({"set.json": saved(json.dumps(content, indent="\t", ensure_ascii=False))})
    dataset.images("é.jpg")
    assert dataset.clean_rows() == {"é.jpg": [("猫", 30, 15, 50, 45)]}


def test_an_undeclared_encoding_is_reported(dataset):
    content = dataset.coco("a.jpg", categories=[{"id": 1, "name": "bär"}])
    dataset.write({"set.json": json.dumps(content, ensure_ascii=False).encode("cp1252")})
    dataset.images("a.jpg")
    annotations = dataset.scan()
    assert annotations.classes == ["bär"]
    assert "not UTF-8" in annotations.problems[0].message


def test_nothing_is_relied_on_that_the_format_does_not_need(dataset):
    annotations = [
        {"bbox": ["30", 15.0, 20, 30], "category_id": "1", "image_id": 1.0, "area": float("nan"), "id": 1},
        GOOD | {"id": 1, "iscrowd": True, "extra": {"bbox": [0, 0, 1, 1], "text": ["]}", [{}]]}},
        GOOD | {"bbox": [], "iscrowd": None, "segmentation": [[30, 20, 40, 15, 35, 30], [50, 45, 40, 40, 45, 30]]},
    ]
    content = dataset.coco("é.jpg", annotations=annotations, info={"images": [1]})
    dataset.write({"set.json": json.dumps(content, sort_keys=True)})
    dataset.images("é.jpg")
    assert dataset.clean_rows() == {"é.jpg": CAT * 3}
    assert dataset.scan()[0]["groundtruth_is_crowd"].tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"bbox": [1, 2, 3]}, "3 numbers"),
        ({"bbox": [1, 2, "wide", 4]}, "wide"),
        ({"bbox": [1, 2, float("nan"), 4]}, "NaN"),
        ({"bbox": [1, 2, 0, 4]}, "no area"),
        ({"bbox": None, "segmentation": {"counts": "abc"}}, "neither a bbox nor a polygon"),
        ({"image_id": 77}, 'image_id "77"'),
        ({"category_id": 88}, 'category_id "88"'),
        ({"category_id": None}, "no category_id"),
        ({"iscrowd": "maybe"}, "maybe"),
    ],
)
def test_a_bad_annotation_costs_that_annotation(dataset, change, cause):
    content = dataset.coco("a.jpg", annotations=[GOOD, GOOD | change])
    dataset.write({"set.json": json.dumps(content).replace('{"image_id', '\n{"image_id')})
    dataset.images("a.jpg")
    annotations = dataset.scan()
    [problem] = annotations.problems
    assert dataset.rows(annotations) == {"a.jpg": CAT}
    assert (problem.line, problem.message.split(":")[0]) == (3, "annotations[1]")
    assert cause in problem.message


def test_images_that_are_absent_repeated_or_share_an_id(dataset):
    pairs = [(1, "a.jpg"), (1, "a.jpg"), (2, "b.jpg"), (2, "c.jpg"), (3, "gone.jpg")]
    images = [{"id": id_, "file_name": name} for id_, name in pairs]
    dataset.write({"set.json": dataset.coco("a", "b", "c", images=images)})
    dataset.images("a.jpg", "b.jpg", "c.jpg")
    annotations = dataset.scan()
    assert dataset.rows(annotations) == {"a.jpg": CAT}
    assert [problem.severity for problem in annotations.problems] == ["warning", "error", "error", "error"]


def test_values_and_lines_survive_a_file_many_times_the_read_window(dataset):
    annotations = [
        GOOD | {"segmentation": [[1.5] * (index % 41)], "bbox": [index, 0.25, 1, 1]} for index in range(9000)
    ]
    annotations[500]["note"] = "x" * 1_000_000
    text = json.dumps(dataset.coco("a.jpg", annotations=[*annotations, {"last": 1}]), indent=1)
    dataset.write({"set.json": text.replace("\n", "\r\n")})
    dataset.images("a.jpg")
    result = dataset.scan()
    assert result[0]["gt_bboxes"].tolist() == [[index, 0.25, index + 1, 1.25] for index in range(9000)]
    assert [problem.line for problem in result.problems] == [text[: text.index('"last"')].count("\n")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ('{"images": [\n{"id": 1, "file_na', ":2: the JSON ends too early"),
        ('{"images": [\n\n{"id": 1,, }]}', ":3: invalid JSON"),
        ('{"images": []} {"images": []}', "trailing"),
        ('{"images": 3}', "expected array"),
        ('{"images": [], "images": []}', "twice"),
        ('{"annotations": []}', 'no "images"'),
        ('[{"image_id": 1}]', "results"),
        pytest.param('{"info": ' + "[" * 100_000, "nested", id="deep arrays"),
        pytest.param('{"images": [' + '{"a":' * 100_000, "nested", id="deep objects"),
    ],
)
def test_an_unreadable_file_raises(dataset, text, cause):
    dataset.write({"set.json": text})
    with pytest.raises(DataError, match=rf"set\.json.*{cause}"):
        dataset.scan("set.json")


def test_a_category_without_a_name_is_called_by_its_id(dataset):
    dataset.write({"set.json": dataset.coco("a.jpg", categories=[{"id": 1, "name": " cat "}, {"id": 2}])})
    dataset.images("a.jpg")
    annotations = dataset.scan()
    assert annotations.classes == ["cat", "2"]
    assert [problem.severity for problem in annotations.problems] == ["warning"]
