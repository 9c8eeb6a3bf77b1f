"""PAI manifests: both forms, the order of stages, and bad records."""

import json

import pytest


def polygon(*names):
    return {"type": "image/polygon", "value": [[5, 1], [9, 4], [2, 8]], "labels": {"kind": names}}


def stage(*objects, **keys):
    return {"results": [{"type": "radio", "data": "indoors"}, {"type": "image", "data": objects} | keys]}


def record(stages, **data):
    return json.dumps({"data": data or {"source": "oss://bucket/pets/a.jpg"}} | stages) + "\n"


@pytest.mark.parametrize(
    "stages",
    [
        {"label-1-check": stage(polygon("cat")), "label-1": stage(polygon("dog"))},
        {"label-1-verify": stage(polygon("dog")), "label-1": stage(polygon("cat")), "label-1-check": {}},
        {"label-1-verify": stage(polygon("cat")), "label-1": None},
    ],
)
def test_the_review_goes_before_the_labelling_and_that_before_the_acceptance(dataset, stages):
    dataset.write({"a.manifest": record(stages)})
    dataset.images("pets/a.jpg")
    assert dataset.clean_rows() == {"pets/a.jpg": [("cat", 2, 1, 9, 8)]}


def test_the_older_form_has_rectangles(dataset):
    value = {"x": 1, "y": 2, "width": 3, "height": 4, "rotation": 0}
    rectangle = {"type": "image/rectangleLabel", "value": value, "labels": ["cat"]}
    dataset.write({"a.json": record({"label-7": stage(rectangle)}, picUrl="https://host.invalid/a.jpg?key=a/b")})
    dataset.images("images/a.jpg")
    assert dataset.clean_rows("a.json") == {"images/a.jpg": [("cat", 1, 2, 4, 6)]}


def test_a_bad_object_costs_itself_and_a_bad_line_its_image(dataset, assert_problems):
    objects = [polygon("cat", "dog"), polygon("cat") | {"type": "image/line"}, polygon("cat")]
    lines = [
        record({"label-1": stage(*objects, rotation=90)}),
        record({}, source="b.jpg"),
        record({"label-1": stage(), "label-2": stage()}, source="b.jpg"),
        "{}\n",
    ]
    dataset.write({"a.manifest": "".join(lines)})
    dataset.images("a.jpg", "b.jpg")
    annotations = dataset.scan()
    assert dataset.rows(annotations) == {"a.jpg": [("cat", 2, 1, 9, 8)]}
    of_objects = [(1, "turned by 90"), (1, "2 names"), (1, "image/line")]
    assert_problems(annotations, [*of_objects, (2, "not been labelled"), (3, "label-2"), (4, "source")])


@pytest.mark.parametrize("kind", ["IMAGE", "picture"])
def test_drawn_objects_count_whatever_their_result_is_called(dataset, kind):
    dataset.write({"a.manifest": record({"label-1": stage(polygon("cat"), type=kind)})})
    dataset.images("a.jpg")
    assert dataset.clean_rows() == {"a.jpg": [("cat", 2, 1, 9, 8)]}
