"""CVAT for images: shapes, labels, subsets and bad files."""

import pytest

from stoker.errors import DataError

BOX = '<box label="cat" xtl="10" ytl="20" xbr="30" ybr="30"/>'
META = """<meta><project><name>pets</name><labels><label><name>dog</name><attributes><attribute><name>age</name>\
</attribute></attributes></label><label><name>cat</name></label><label><name>paw</name><parent>cat</parent></label>\
<label><name>R&amp;D</name></label></labels></project></meta>"""


def document(*images):
    return f"<annotations>{META}{''.join(images)}</annotations>"


def image(*shapes, name="a.jpg", more=""):
    return "\n".join([f'<image name="{name}" {more}>', *shapes, "</image>"])


def test_shapes_give_their_upright_extent(dataset):
    shapes = [
        BOX.replace("/>", ' rotation="90"><attribute name="age">3</attribute></box>'),
        '<ellipse label="dog" cx="40" cy="30" rx="10" ry="5" rotation="90"/>',
        '<polygon label="R&amp;D" points="5,1;9.5,4;2,8"/>',
        '<mask label="cat" rle="5, 2, 2, 1, 6" left="10" top="20" width="4" height="4"/>',
        '<mask label="cat" rle="3, 2, 11" left="10" top="20" width="4" height="4"/>',
        '<tag label="dog"/>',
    ]
    dataset.write({"annotations.xml": document(image(*shapes), image(name="b.jpg"))})
    dataset.images("images/a.jpg", "images/b.jpg")
    assert dataset.scan().classes == ["dog", "cat", "R&D"]
    assert dataset.clean_rows() == {
        "images/a.jpg": [
            ("cat", 15, 15, 25, 35),
            ("dog", 35, 20, 45, 40),
            ("R&D", 2, 1, 9.5, 8),
            ("cat", 11, 21, 13, 23),
            ("cat", 10, 20, 14, 22),
        ],
        "images/b.jpg": [],
    }


def test_subsets_are_splits_with_their_own_images(dataset):
    images = [image(BOX, more='subset="Train"'), image(more='subset="Validation"')]
    dataset.write({"annotations.xml": document(*images)})
    dataset.images("images/Train/a.jpg", "images/Validation/a.jpg")
    assert list(dataset.rows(dataset.scan())) == ["images/Train/a.jpg"]
    assert dataset.clean_rows(split="val") == {"images/Validation/a.jpg": []}
    assert dataset.scan(split="train").classes == ["dog", "cat", "R&D"]


def test_a_bad_shape_costs_only_itself(dataset, assert_problems):
    shapes = [
        BOX.replace('"10"', '"ten"'),
        BOX.replace('xbr="30"', ""),
        BOX.replace("cat", "cow"),
        BOX.replace('"10"', '"50" rotation="30"'),
        '<polyline label="cat" points="1,1;5,5"/>',
        '<polygon label="cat" points="1,1;5"/>',
        '<mask label="cat" rle="1, 99" left="0" top="0" width="4" height="4"/>',
        BOX,
    ]
    dataset.write({"a.xml": document(image(*shapes), image(BOX, name="gone.jpg"))})
    dataset.images("a.jpg")
    annotations = dataset.scan("a.xml")
    assert dataset.rows(annotations) == {"a.jpg": [("cat", 10, 20, 30, 30)]}
    words = ['"ten"', "no xbr", '"cow"', "no area", "<polyline>", '"5"', "100 pixels"]
    assert_problems(annotations, [*enumerate(words, 2), (10, "gone.jpg")])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (document(image(BOX))[:-14], "ends before"),
        (document(f'<track id="0" label="cat">{BOX}</track>'), "CVAT for images"),
        ('<!DOCTYPE a [<!ENTITY b "c">]>' + document(), "entities"),
        ("<annotations>" + "<a>" * 100_000, "nested"),
    ],
    ids=["cut", "video", "entities", "deep"],
)
def test_a_bad_file_raises_alone_and_is_listed_among_others(dataset, text, cause):
    dataset.write({"bad.xml": text})
    dataset.images("a.jpg")
    with pytest.raises(DataError, match=rf"bad\.xml:\d+: .*{cause}"):
        dataset.scan()
    dataset.write({"good.xml": document(image(BOX))})
    [problem] = dataset.scan().problems
    assert cause in problem.message


@pytest.mark.parametrize(("degrees", "box"), [(90, (35, 10, 45, 50)), (0, (20, 25, 60, 35)), ("no", (20, 25, 60, 35))])
def test_a_turned_box_in_the_coco_and_voc_exports(dataset, degrees, box):
    attributes = {"occluded": 0, "rotation": degrees, "track_id": 30}
    turned = {"image_id": 1, "category_id": 1, "bbox": [20, 25, 40, 10], "segmentation": [], "attributes": attributes}
    listed = "".join(
        f"<attribute><name>{key}</name><value>{own}</value></attribute>" for key, own in attributes.items()
    )
    xml = dataset.voc(("cat", 20, 25, 60, 35)).replace("</object>", f"<attributes>{listed}</attributes></object>")
    dataset.write({"a.json": dataset.coco("a.jpg", annotations=[turned]), "a.xml": xml})
    dataset.images("a.jpg")
    assert dataset.clean_rows("a.json") == dataset.clean_rows("a.xml") == {"a.jpg": [("cat", *box)]}
