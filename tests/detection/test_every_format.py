"""What holds for LabelMe, CVAT, Open Images, KITTI, CrowdHuman, WIDER FACE and PAI alike."""

import json

import pytest

from stoker.errors import ArgumentError, DataError

POLYGON = {"type": "image/polygon", "value": [[20, 15], [40, 45]], "labels": {"kind": "face"}}
# Each format's file name, and its text for one face on the image NAME.
FORMATS = {
    "labelme": ("NAME.json", '{\n"shapes": [{"label": "face", "points": [[20, 15], [40, 20], [30, 45]]}]\n}\n'),
    "kitti": ("NAME.txt", "face 0 0 0 20 15 40 45 0 0 0 0 0 0 0\n"),
    "cvat": (
        "boxes.xml",
        '<annotations>\n<image name="NAME.jpg">\n<box label="face" xtl="20" ytl="15" xbr="40" ybr="45"/>\n'
        "</image></annotations>\n",
    ),
    "openimages": ("boxes.csv", "ImageID,LabelName,XMin,XMax,YMin,YMax\nNAME,face,0.25,0.5,0.25,0.75\n"),
    "crowdhuman": ("boxes.odgt", '{"ID": "NAME", "gtboxes": [{"tag": "face", "vbox": [20, 15, 20, 30]}]}\n'),
    "widerface": ("boxes.txt", "NAME.jpg\n1\n20 15 20 30 0 0 0 0 0 0 \n"),
    "pai": (
        "boxes.manifest",
        json.dumps({"data": {"source": "NAME.jpg"}, "label-1": {"results": [{"data": [POLYGON]}]}}) + "\n",
    ),
}
FACE = [("face", 20, 15, 40, 45)]

pytestmark = pytest.mark.parametrize("format", FORMATS)


def write(dataset, format, folder="", name="a", encode=str.encode):
    file, text = (part.replace("NAME", name) for part in FORMATS[format])
    dataset.write({folder + file: encode(text)})
    return folder + file


def test_it_is_detected_from_file_and_folder_however_it_was_saved(dataset, format, saved):
    file = write(dataset, format, encode=saved)
    dataset.images("a.JPG")
    for path in (file, "."):
        assert dataset.scan(path).format == format
        assert dataset.clean_rows(path) == dataset.clean_rows(path, format=format) == {"a.JPG": FACE}


@pytest.mark.parametrize("folder", ["annotations/", "labels/"])
def test_labels_may_lie_in_a_folder_that_other_formats_use(dataset, format, folder):
    write(dataset, format, folder)
    dataset.images("images/a.jpg")
    assert dataset.clean_rows() == dataset.clean_rows(folder) == {"images/a.jpg": FACE}


def test_image_root_finds_what_is_otherwise_reported(dataset, format):
    file = write(dataset, format, "notes/deep/")
    dataset.images("far/away/a.jpg")
    with pytest.raises(DataError, match="image_root="):
        dataset.scan(file)
    assert dataset.clean_rows(file, image_root=dataset.root / "far/away") == {"far/away/a.jpg": FACE}


def test_classes_give_the_labels_and_others_are_reported(dataset, format):
    write(dataset, format)
    dataset.images("a.jpg")
    assert dataset.scan(classes=["dog", "face"])[0]["gt_labels"].tolist() == [1]
    annotations = dataset.scan(classes=["dog"])
    [problem] = annotations.problems
    assert dataset.rows(annotations) == {"a.jpg": []}
    assert '"face" is not in classes=' in problem.message
    assert problem.line is not None


def test_splits_are_kept_apart(dataset, format):
    for split in ("train", "valid"):
        write(dataset, format, f"{split}/")
        dataset.images(f"{split}/a.jpg")
    default = dataset.scan()
    assert (list(dataset.rows(default)), default.notes[0][:13]) == (["train/a.jpg"], "of the splits")
    assert list(dataset.clean_rows(split="val")) == ["valid/a.jpg"]
    assert list(dataset.clean_rows(split="all")) == ["train/a.jpg", "valid/a.jpg"]
    with pytest.raises(ArgumentError, match="no split"):
        dataset.scan(split="test")


def test_a_sole_unreadable_file_raises_and_is_named(dataset, format):
    file = write(dataset, format, encode=lambda _: b"\x89\x00\x00\x01\xfe" * 9)
    dataset.images("a.jpg")
    with pytest.raises(DataError, match=file):
        dataset.scan(file, format=format)


def test_an_empty_folder_has_nothing_to_scan(dataset, format):
    with pytest.raises(DataError, match="set: nothing to scan"):
        dataset.scan(format=format)


@pytest.mark.parametrize("owner", ["voc", "coco", "yolo"])
def test_a_converted_copy_does_not_take_over_a_data_set(dataset, format, owner):
    write(dataset, format, "export/")
    dataset.images("images/a.jpg")
    files = {
        "voc": {"Annotations/a.xml": dataset.voc()},
        "coco": {"a.json": dataset.coco("a.jpg")},
        "yolo": {"labels/a.txt": "0 0.5 0.5 0.2 0.2 0.1 0.3 0.4 0.4 0.6 0.6 0.7 0.7 0.8 0.9"},
    }
    dataset.write(files[owner])
    assert dataset.scan().format == owner
