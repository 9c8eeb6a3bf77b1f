"""Boxes and pixels share one frame of reference, and where the stated size leaves two readings, both are named."""

import json
import pickle

import numpy as np
import pytest

import stoker
from stoker.detection import DetSourceCoco, DetSourceVOC, scan
from support import encode, write_voc

BOX = (10, 4, 30, 12)


def marked(height, width, orientation, format="PNG"):
    """Black, but for BOX on the stored pixels."""
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[BOX[1] : BOX[3], BOX[0] : BOX[2]] = 255
    return encode(pixels, format, orientation)


def mark_in(image):
    rows, columns = np.nonzero(image[..., 0] > 127)
    return [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]]


@pytest.fixture(params=[5, 6, 7, 8])
def on_stored_pixels(request, tmp_path):
    return write_voc(
        tmp_path / "set",
        [
            (marked(24, 48, orientation, "JPEG" if orientation == 6 else "PNG"), [BOX], (48, 24))
            for orientation in (1, request.param)
        ],
    )


def test_boxes_lie_on_what_read_image_gives(on_stored_pixels, tmp_path):
    scanned = scan(on_stored_pixels)
    stoker.pack.write(scanned, tmp_path / "pack")
    for annotations in (scanned, pickle.loads(pickle.dumps(scanned)), scan(tmp_path / "pack")):
        marks = [mark_in(annotations.read_image(index)) for index in range(2)]
        assert marks[0] != marks[1]
        assert [sample["gt_bboxes"].tolist() for sample in annotations] == marks
        assert annotations.to_arrow()["gt_bboxes"].to_pylist() == marks
    assert scanned.check_images() == []


def test_easycv_samples_have_their_boxes_on_their_pixels(on_stored_pixels):
    (on_stored_pixels / "all.txt").write_text("0000\n0001\n")
    source = DetSourceVOC(on_stored_pixels / "all.txt", ["c0"], img_suffix=".png")
    for is_a_list in (False, True):
        assert source[1]["gt_bboxes"].tolist() == source.get_ann_info(1)["bboxes"].tolist() == mark_in(source[1]["img"])
        batch = next(iter(stoker.DetectionLoader(source, batch_size=2, size=48, dtype="uint8", channels_last=True)))
        assert batch["boxes"][1].tolist() == mark_in(batch["images"][1]), is_a_list
        assert len(source.samples_list) == 2


def test_a_coco_pipeline_gets_the_pixels_that_its_record_describes(on_stored_pixels):
    images = [{"id": 1, "file_name": "0001.png", "width": 48, "height": 24}]
    boxes = [{"image_id": 1, "category_id": 1, "bbox": [10, 4, 20, 8]}]
    file = on_stored_pixels / "coco.json"
    file.write_text(json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "a"}]}))
    steps = [{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations"}]
    sample = DetSourceCoco(file, on_stored_pixels / "JPEGImages", steps, test_mode=True)[0]
    assert sample["gt_bboxes"].tolist() == mark_in(sample["img"]) == [list(BOX)]


@pytest.mark.parametrize(
    ("shape", "orientation", "stated", "readings"),
    [
        ((120, 200), 1, (100, 60), ["200 x 120", "100 x 60", "own pixels", "scaled by 2.000 x 2.000"]),
        ((24, 48), 1, (24, 48), ["own pixels", "must be turned"]),
        ((48, 48), 6, (48, 48), ["upright pixels", "stored ones"]),
        ((24, 48), 2, (48, 24), ["upright pixels", "stored ones"]),
        ((24, 48), 3, (48, 24), ["upright pixels", "stored ones"]),
    ],
)
def test_both_readings_are_named(tmp_path, shape, orientation, stated, readings):
    annotations = scan(write_voc(tmp_path, [(marked(*shape, orientation), [BOX], stated)]))
    (problem,) = annotations.check_images()
    assert (problem.file, problem.severity) == (annotations[0]["filename"], "warning")
    assert all(words in problem.message for words in readings)
    assert annotations[0]["gt_bboxes"].tolist() == [list(BOX)]


def test_fractions_leave_no_doubt(dataset):
    dataset.write({"a.png": marked(24, 48, 3), "a.txt": "0 0.5 0.5 0.5 0.5"})
    assert dataset.scan().check_images() == []


def test_fractions_follow_an_orientation_that_comes_late_in_the_file(dataset):
    data = encode(np.zeros((24, 48, 3), np.uint8), "JPEG", 6)
    start = data.index(b"\xff\xe1")
    end, scan_start = start + 2 + int.from_bytes(data[start + 2 : start + 4]), data.index(b"\xff\xda")
    comment = b"\xff\xfe\x10\x02" + bytes(4096)
    late = data[:start] + data[end:scan_start] + comment + data[start:end] + data[scan_start:]
    dataset.write({"a.jpg": late, "a.txt": "0 0.5 0.5 1 1"})
    annotations = dataset.scan()
    height, width, _ = annotations.read_image(0).shape
    assert annotations[0]["gt_bboxes"].tolist() == [[0, 0, width, height]]
