"""LabelMe: shapes, finding the image, and bad files."""

import json

import pytest

from stoker.errors import DataError


def shape(kind, *points, label="cat"):
    return {"label": label, "points": points, "shape_type": kind}


def document(*shapes, **keys):
    """The first of `shapes` is on line 2, and so on."""
    lines = ",\n".join(map(json.dumps, shapes or [shape("rectangle", (1, 2), (3, 4))]))
    return json.dumps(keys | {"shapes": None}).replace('"shapes": null', f'"shapes": [\n{lines}]')


def test_shapes_give_their_extent(dataset):
    shapes = [
        shape("rectangle", (30, 5), (10, 25)),
        shape("polygon", (5, 1), (9, 4), (2, 8)),
        shape("circle", (20, 20), (23, 24)),
        shape("mask", (1, 2), (7, 8)) | {"mask": "iVBOR"},
    ]
    dataset.write({"a.json": document(*shapes, imageData="QUJD" * 500_000)})
    dataset.images("a.jpg")
    boxes = [row[1:] for row in dataset.clean_rows()["a.jpg"]]
    assert boxes == [(10, 5, 30, 25), (2, 1, 9, 8), (15, 15, 25, 25), (1, 2, 8, 9)]


def test_a_bad_shape_costs_only_itself(dataset, assert_problems):
    shapes = [
        shape("point", (1, 1)),
        shape("rectangle", (1, 1), (1, 5)),
        shape("rectangle", (1, "x"), (5, 5)),
        shape("polygon", (1, 1, 2), (5,), (7, 7)),
        shape("circle", (1, 1)),
        shape("rectangle", (1, 1), (5, 5), label=" "),
        7,
        shape("rectangle", (1, 2), (3, 4)),
    ]
    dataset.write({"a.json": document(*shapes)})
    dataset.images("a.jpg")
    annotations = dataset.scan()
    assert dataset.rows(annotations) == {"a.jpg": [("cat", 1, 2, 3, 4)]}
    words = ['"point"', "no area", "not two numbers", "[1, 1, 2]", "1 point", "label", "not an object"]
    assert_problems(annotations, list(enumerate(words, 2)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (document()[:-9], "ends too early"),
        (document() + "{}", "invalid JSON"),
        ("", "empty"),
        ('{"imagePath": "b.jpg"}', "shapes"),
        ('{"shapes": [], "flags": ' + "[" * 100_000, "nested"),
    ],
    ids=["cut", "trailing", "empty", "no-shapes", "deep"],
)
def test_a_bad_file_costs_only_its_image(dataset, text, cause):
    dataset.write({"a.json": document(), "b.json": text})
    dataset.images("a.jpg", "b.jpg")
    annotations = dataset.scan()
    [problem] = annotations.problems
    assert list(dataset.rows(annotations)) == ["a.jpg"]
    assert problem.file.endswith("b.json")
    assert cause in problem.message


def test_the_stem_goes_before_the_stated_path(dataset):
    dataset.write({"x/a.json": document(imagePath="b.jpg"), "x/c.json": document(imagePath="..\\raw\\d.jpg")})
    dataset.images("x/a.jpg", "x/b.jpg", "raw/d.jpg")
    assert list(dataset.clean_rows("x")) == ["x/a.jpg", "raw/d.jpg"]


def test_a_copied_file_does_not_label_its_original_again(dataset, assert_problems):
    dataset.write(dict.fromkeys(["a.json", "a copy.json"], document(imagePath="a.jpg")))
    dataset.images("a.jpg")
    annotations = dataset.scan()
    assert len(annotations) == 1
    assert_problems(annotations, [(None, "no image")])


def test_a_picture_that_is_only_embedded_is_explained(dataset):
    dataset.write({"train.json": document(imageData="QUJD")})
    with pytest.raises(DataError, match="imageData"):
        dataset.scan()


@pytest.mark.parametrize("twin", ["Caf\u00e9", "cafe\u0301", "caf\u00e9."])
def test_two_spellings_of_a_class_are_warned_of(dataset, assert_problems, twin):
    names = ["caf\u00e9", twin, "a", "A"]
    dataset.write({"a.json": document(*(shape("rectangle", (1, 2), (3, 4), label=name) for name in names))})
    dataset.images("a.jpg")
    annotations = dataset.scan()
    assert annotations.classes == sorted(names)
    assert_problems(annotations, [(None, "look like one class")])
