"""Open Images: CSV as spreadsheets save it, the download's layout, and bad rows."""

import io

import pytest
from PIL import Image

from stoker.errors import DataError

HEADER = "ImageID,LabelName,XMin,XMax,YMin,YMax,IsGroupOf\n"
ROW = "a,cat,0.25,0.5,0.25,0.75,0\n"
CAT = ("cat", 20, 15, 40, 45)


@pytest.mark.parametrize(
    "text",
    [
        "Boxes, checked\n\nsep=,\n" + HEADER + ",,,,,,\n" + ROW,
        (HEADER + ROW).replace(",", ";").replace(".", ","),
        (HEADER + ROW).replace(",", "\t"),
        (HEADER + ROW).replace("\n", ",,\n"),
        'y_max, Label Name,xmin,xmax,ymin,image_id\n"0,75", "cat",.25,5e-1,0.25,a.jpg\n',
        HEADER + "LabelName,ImageID,XMin,XMax,YMin,YMax\ncat,a,0.25,0.5,0.25,0.75\n",
    ],
    ids=["titles", "semicolons", "tabs", "empty-columns", "order", "joined"],
)
def test_spreadsheet_forms_give_the_same_box(dataset, text):
    dataset.write({"boxes.csv": text})
    dataset.images("a.jpg")
    assert dataset.clean_rows() == {"a.jpg": [CAT]}


def test_rows_of_an_image_may_lie_apart(dataset):
    dataset.write({"a.csv": HEADER + "b,dog,0,1,0,1,1\n" + ROW + "b,cat,0,0.5,0,1,-1\nc,,,,,,\n"})
    dataset.images("a.jpg", "b.jpg", "c.jpg")
    rows = [("b.jpg", [("dog", 0, 0, 80, 60), ("cat", 0, 0, 40, 60)]), ("a.jpg", [CAT]), ("c.jpg", [])]
    assert list(dataset.clean_rows().items()) == rows
    assert dataset.scan()[0]["groundtruth_is_crowd"].tolist() == [True, False]


def test_fractions_refer_to_the_upright_picture(dataset):
    exif, buffer = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.new("RGB", (80, 60)).save(buffer, "JPEG", exif=exif)
    dataset.write({"a.csv": HEADER + "a,cat,0,1,0,1,0", "a.jpg": buffer.getvalue()})
    assert dataset.clean_rows() == {"a.jpg": [("cat", 0, 0, 60, 80)]}


def test_the_download_is_read_from_its_root(dataset):
    dataset.write(
        {
            "oidv6-train-annotations-bbox.csv": HEADER + ROW,
            "validation-annotations-bbox.csv": HEADER + ROW.replace("cat", "dog"),
            "validation-annotations-human-imagelabels.csv": "ImageID,Source,LabelName,Confidence\na,x,dog,1\n",
            "class-descriptions-boxable.csv": "cat,Cat\n",
        }
    )
    dataset.images("train_0/a.jpg", "validation/a.jpg")
    assert dataset.rows(dataset.scan()) == {"train_0/a.jpg": [CAT]}
    assert list(dataset.clean_rows(split="val")) == ["validation/a.jpg"]
    assert dataset.scan(split="val").classes == ["cat", "dog"]


def test_a_bad_row_costs_only_itself(dataset, assert_problems):
    rows = {
        "a,cat,20,40,15,45,0": "pixels",
        'a,"cat,0,1,0,1,0': "2 columns",
        "a,cat,0,25,0,5,0,25,0,75,0": "11 columns",
        "a,cat,0,n/a,0,1,0": '"n/a"',
        "a,cat,0.5,0.5,0,1,0": "no area",
        "a,,0,1,0,1,0": "LabelName",
        "a,cat,0,1,0,1,maybe": '"maybe"',
        "gone,cat,0,1,0,1,0": '"gone"',
    }
    text = HEADER + "\n".join(rows) + "\n" + ROW + ROW.replace("a,", "b,")
    dataset.write({"a.csv": text.replace("\n", "\r\n"), "b.jpg": "not a picture"})
    dataset.images("a.jpg")
    annotations = dataset.scan()
    assert dataset.rows(annotations) == {"a.jpg": [CAT]}
    assert_problems(annotations, [*enumerate(rows.values(), 2), (None, "")])
    assert annotations.problems[-1].file.endswith("b.jpg")


@pytest.mark.parametrize(("text", "cause"), [(ROW, "no header"), ("XMin," + HEADER, "XMin twice")])
def test_a_file_without_a_clear_header_raises(dataset, text, cause):
    dataset.write({"a.csv": text})
    with pytest.raises(DataError, match=rf"a\.csv.*{cause}"):
        dataset.scan("a.csv")
