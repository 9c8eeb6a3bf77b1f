from pathlib import Path

import pytest

from stoker.errors import ArgumentError, DataError

CAT = [("cat", 30, 15, 50, 45)]


@pytest.mark.parametrize(
    ("label", "image", "path"),
    [
        ("Annotations/a.xml", "JPEGImages/a.jpg", "."),
        ("Annotations/a.xml", "JPEGImages/a.jpg", "Annotations"),
        ("Annotations/a.xml", "JPEGImages/a.jpg", "Annotations/a.xml"),
        ("VOC2012/Annotations/a.xml", "VOC2012/JPEGImages/a.jpg", "."),
        ("annotations/day/a.XML", "Images/day/a.JPG", "."),
        ("annotations/xmls/a.xml", "images/a.jpg", "."),
        ("annotations/a.xml", "frames/a.png", "."),
        ("a.xml", "a.jpeg", "."),
        ("a.jpg.xml", "a.jpg", "."),
        ("xml/a.xml", "a.jpg", "."),
    ],
)
def test_layouts(dataset, label, image, path):
    dataset.write({label: dataset.voc(extra=r"<filename>C:\old\b.jpg</filename>")})
    dataset.images(image)
    assert dataset.clean_rows(path) == {image: CAT}


def test_text_as_editors_save_it(dataset, saved):
    text = '<?xml version="1.0" encoding="utf-8"?>\n' + dataset.voc(("猫", 1, 2, 3, 4), ("猫", 1, 2, "x", 4))
    dataset.write({"a.xml": saved(text)})
    dataset.images("a.jpg")
    annotations = dataset.scan()
    assert dataset.rows(annotations) == {"a.jpg": [("猫", 1, 2, 3, 4)]}
    assert [problem.line for problem in annotations.problems] == [4]


@pytest.mark.parametrize(("encoding", "name"), [("GBK", "猫"), ("Shift_JIS", "ねこ"), ("ISO-8859-1", "bär")])
def test_a_declared_encoding_is_followed(dataset, encoding, name):
    text = f"<?xml version='1.0' encoding='{encoding}'?>" + dataset.voc((name, 1, 2, 3, 4))
    dataset.write({"a.xml": text.encode(encoding)})
    dataset.images("a.jpg")
    assert dataset.clean_rows() == {"a.jpg": [(name, 1, 2, 3, 4)]}


def test_an_undeclared_encoding_is_reported_only_where_it_touches_a_class(dataset):
    dataset.write({"a.xml": dataset.voc(extra="<folder>图片</folder>").encode("gbk")})
    dataset.write({"b.xml": dataset.voc(("bär", 1, 2, 3, 4)).encode("cp1252")})
    dataset.images("a.jpg", "b.jpg")
    annotations = dataset.scan()
    [problem] = annotations.problems
    assert (Path(problem.file).name, problem.line, problem.severity) == ("b.xml", 2, "warning")
    assert annotations.classes == ["bär", "cat"]


def test_spellings_of_values(dataset):
    objects = [("\n R&amp;D&#33; ", " 1.0 ", "2,5", "3e1", "+4"), ("<![CDATA[a<b]]>", 1, 2, "3<!---->0", 4)]
    dataset.write({"a.xml": dataset.voc(*objects, extra="<path>this & that</path>")})
    dataset.images("a.jpg")
    assert dataset.clean_rows() == {"a.jpg": [("R&D!", 1, 2.5, 30, 4), ("a<b", 1, 2, 30, 4)]}


def test_a_polygon_gives_its_extent(dataset):
    points = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in [(30, 20), (50, 15), (40, 45)])
    dataset.write({"a.xml": f"<annotation><object><name>cat</name><polygon>{points}</polygon></object></annotation>"})
    dataset.images("a.jpg")
    assert dataset.clean_rows() == {"a.jpg": CAT}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (("dog", "abc", 2, 3, 4), '<xmin>: "abc" is not a number'),
        (("dog", 1, 2, "nan", 4), '"nan" is not a number'),
        (("dog", 1, 2, "1,234", 4), "decimals or thousands"),
        (("dog", 1, 2, "1e60", 4), "too large"),
        (("dog", 9, 2, 3, 4), "(9, 2) to (3, 4) has no area"),
        (("", 1, 2, 3, 4), "no <name>"),
    ],
)
def test_a_bad_object_costs_that_object(dataset, bad, cause):
    dataset.write({"a.xml": dataset.voc(CAT[0], bad)})
    dataset.images("a.jpg")
    annotations = dataset.scan()
    [problem] = annotations.problems
    assert (problem.file, problem.line, problem.severity) == (str(dataset.root / "a.xml"), 3, "error")
    assert cause in problem.message
    assert annotations.classes == ["cat"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text.replace("</annotation>", ""), "ends before"),
        (lambda text: text.replace("</annotation>", "</note>"), "invalid XML"),
        (lambda text: "", "no XML element"),
        (lambda text: text + text, "second root"),
        (lambda text: "\0" * 99, "NUL bytes"),
        (lambda text: "<html/>", "not VOC"),
        (lambda text: "<annotation>" + "<a>" * 100_000, "nested"),
        (lambda text: '<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + text, "entities"),
    ],
)
def test_a_bad_file_costs_its_image_and_raises_if_it_is_alone(dataset, spoil, cause):
    dataset.write({"a.xml": spoil(dataset.voc(("dog", 1, 2, 3, 4)))})
    dataset.images("a.jpg", "b.jpg")
    with pytest.raises(DataError, match=rf"a\.xml.*{cause}"):
        dataset.scan()
    dataset.write({"b.xml": dataset.voc()})
    annotations = dataset.scan()
    assert (dataset.rows(annotations), annotations.classes) == ({"b.jpg": CAT}, ["cat"])
    assert [Path(problem.file).name for problem in annotations.problems] == ["a.xml"]


def test_a_mask_does_not_stand_in_for_an_absent_image(dataset):
    dataset.write({"Annotations/a.xml": dataset.voc(), "Annotations/b.xml": dataset.voc()})
    dataset.images("JPEGImages/a.jpg", "SegmentationClass/b.png")
    annotations = dataset.scan()
    assert list(dataset.rows(annotations)) == ["JPEGImages/a.jpg"]
    assert 'no image called "b"' in annotations.problems[0].message


def test_filename_picks_between_images_of_one_stem(dataset):
    dataset.write({"a.xml": dataset.voc(extra="<filename>a.png</filename>"), "b.xml": dataset.voc()})
    dataset.images("a.jpg", "a.png", "b.jpg", "b.png")
    annotations = dataset.scan()
    assert list(dataset.rows(annotations)) == ["a.png", "b.jpg"]
    assert [(Path(p.file).name, p.severity) for p in annotations.problems] == [("b.xml", "warning")]


def test_given_classes_order_the_labels_and_others_are_reported(dataset):
    dataset.write({"a.xml": dataset.voc(CAT[0], ("dog", 1, 2, 3, 4), ("ant", 1, 2, 3, 4))})
    dataset.images("a.jpg")
    annotations = dataset.scan(classes=("dog", "bee", "cat"))
    assert annotations[0]["gt_labels"].tolist() == [2, 0]
    assert [(p.line, p.message) for p in annotations.problems] == [(4, 'the class "ant" is not in classes=')]


def test_the_splits_of_a_stock_download(dataset):
    for stem in "abcd":
        dataset.write({f"Annotations/{stem}.xml": dataset.voc()})
        dataset.images(f"JPEGImages/{stem}.jpg")
    lists = {
        "train": "b\na\n",
        "val": "c\n",
        "trainval": "a\nb\nc\n",
        "train_val": "c -1\n",
        "cat_train": "a 1\n",
    }
    dataset.write({f"ImageSets/Main/{name}.txt": text for name, text in lists.items()})

    def stems(annotations):
        return "".join(Path(sample["filename"]).stem for sample in annotations)

    default = dataset.scan()
    assert (stems(default), default.problems) == ("ab", [])
    assert default.notes == ["of the splits train, trainval, val, only train was read; pass split= to choose"]
    for split, expected in {"train": "ab", "valid": "c", "trainval": "abc", "all": "abcd"}.items():
        assert stems(dataset.scan(split=split)) == expected
    assert stems(dataset.scan("ImageSets/Main/val.txt")) == "c"
    with pytest.raises(ArgumentError, match='no split "test"; there are: train, trainval, val'):
        dataset.scan(split="test")


def test_a_sole_list_selects_only_when_asked_to(dataset):
    dataset.write({"Annotations/a.xml": dataset.voc(), "Annotations/b.xml": dataset.voc()})
    dataset.write({"ImageSets/Main/train.txt": "a  1\ngone\n"})
    dataset.images("JPEGImages/a.jpg", "JPEGImages/b.jpg")
    assert "all 2 files were read" in dataset.scan().notes[0]
    train = dataset.scan(split="train")
    assert list(dataset.rows(train)) == ["JPEGImages/a.jpg"]
    assert [(p.line, p.message) for p in train.problems] == [(2, '"gone" has no XML file')]


def test_splits_as_folders(dataset):
    dataset.write({"valid/a.xml": dataset.voc(), "test/a.xml": dataset.voc()})
    dataset.images("valid/a.jpg", "test/a.jpg")
    assert dataset.clean_rows(split="val") == dataset.clean_rows("valid", split="val") == {"valid/a.jpg": CAT}
    with pytest.raises(ArgumentError, match=r"several splits \(test, valid\)"):
        dataset.scan()
