"""The EasyCV source of each format."""

import json
import pickle
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pycocotools.coco import COCO

import stoker
from stoker.detection import (
    DetSourceCoco,
    DetSourceCrowdHuman,
    DetSourcePAI,
    DetSourceRaw,
    DetSourceVOC,
    DetSourceWiderFace,
)
from stoker.detection.easycv.raw import parse_raw
from stoker.detection.easycv.voc import parse_xml
from stoker.errors import DataWarning
from support import digest

LOAD = [{"type": "LoadImageFromFile"}, {"type": "LoadAnnotations", "with_bbox": True}]


def rows(source):
    """Each sample's file name and (label, x1, y1, x2, y2) rows, which every way of reading must agree on."""
    found = []
    for index, sample in enumerate(pickle.loads(pickle.dumps(source))):
        info, row = source.get_ann_info(index), source.to_annotations()[index]
        assert (sample["gt_bboxes"].dtype, sample["gt_labels"].dtype) == (np.float32, np.int64)
        for boxes, labels in [(info["bboxes"], info["labels"]), (row["gt_bboxes"], row["gt_labels"])]:
            np.testing.assert_array_equal(boxes, sample["gt_bboxes"], strict=True)
            np.testing.assert_array_equal(labels, sample["gt_labels"], strict=True)
        table = np.column_stack([sample["gt_labels"], sample["gt_bboxes"]]).round(3)
        found.append((Path(sample["filename"]).name, table.tolist()))
    return found


def places(source):
    return [(Path(problem.file).name, problem.line) for problem in source.problems]


@pytest.mark.parametrize("options", [{}, {"parse_fn": lambda item, classes: parse_xml(item, classes)}])
def test_voc(dataset, saved, options, caplog):
    dataset.images("JPEGImages/a.jpg", "JPEGImages/b.JPG", "JPEGImages/c.jpg")
    objects = [("dog", 1, 2, 3, 4), ("owl", 1, 1, 9, 9), ("cat", 1, 1, "x", 9), ("cat", 5, 6, 7, 8)]
    dataset.write(
        {
            "Annotations/a.xml": saved(dataset.voc(*objects)),
            "Annotations/b.xml": dataset.voc().replace("<name>", "<difficult>1</difficult><name>"),
            "Annotations/c.xml": "<annotation>",
            "ImageSets/Main/cat_val.txt": saved("b -1\nc\t1\n\na  1\n"),
        }
    )
    with pytest.warns(DataWarning, match="2 problems"):
        source = DetSourceVOC(dataset.root / "ImageSets/Main/cat_val.txt", ["cat", "dog"], **options)
    assert rows(source) == [("b.JPG", []), ("a.jpg", [[1, 1, 2, 3, 4], [0, 5, 6, 7, 8]])]
    assert places(source) == [("c.xml", 1), ("a.xml", 4)]
    assert "owl" in caplog.text


def test_real_voc_equals_elementtree_and_loads_as_a_scan_does(real_data):
    root, annotations = real_data / "voc100", stoker.detection.scan(real_data / "voc100")
    source = DetSourceVOC(str(root / "ImageSets/Main/train.txt"), annotations.classes)
    assert len(source) == 100
    for sample in source.samples_list:
        tree = ElementTree.parse(root / "Annotations" / f"{Path(sample['filename']).stem}.xml")
        easy = [found for found in tree.findall("object") if found.findtext("difficult") != "1"]
        corners = [
            [float(found.findtext(f"bndbox/{tag}")) for tag in ("xmin", "ymin", "xmax", "ymax")] for found in easy
        ]
        assert sample["gt_bboxes"].tolist() == corners
        assert [source.CLASSES[label] for label in sample["gt_labels"]] == [found.findtext("name") for found in easy]
    ours, scanned = (next(iter(stoker.DetectionLoader(data, batch_size=2, size=64))) for data in (source, annotations))
    assert digest([ours]) == digest([scanned])


@pytest.mark.parametrize("delimeter", [" ", ",", "|"])
@pytest.mark.parametrize("options", [{}, {"parse_fn": lambda *given, delimeter: parse_raw(*given, delimeter)}])
def test_raw(dataset, delimeter, options):
    dataset.images("images/b.jpg", "images/deeper/a.JPG", "images/unlabelled.jpg", "images/._b.jpg")
    text = "3 0.5 0.5 0.25 0.5\r\n0 0.9 0.5 0.4 1.2\n1 0.5 0.5\n"
    dataset.write({"labels/a.txt": text.replace(" ", delimeter), "labels/b.TXT": ""})
    with pytest.warns(DataWarning):
        source = DetSourceRaw(dataset.root / "images", dataset.root / "labels", delimeter=delimeter, **options)
    assert rows(source) == [("b.jpg", []), ("a.JPG", [[3, 30, 15, 50, 45], [0, 56, 0, 80, 60]])]
    assert places(source) == [("a.txt", 3)]
    assert source.samples_list[1]["gt_bboxes"][0].tolist() == [0.5, 0.5, 0.25, 0.5]


def test_crowdhuman(dataset, saved):
    dataset.images("images/a,1.jpg")
    person = {"tag": "person", "vbox": [1, 2, 3, 4], "hbox": [1, 1, 2, 2]}
    objects = [{"tag": "mask", "vbox": [5, 5, 9, 9], "hbox": [5, 5, 0, 9]}, person]
    lines = [json.dumps({"ID": "gone", "gtboxes": []}), "", "{oops", json.dumps({"ID": "a,1", "gtboxes": objects})]
    dataset.write({"a.odgt": saved("\n".join(lines))})
    with pytest.warns(DataWarning):
        visible, heads, people = (
            DetSourceCrowdHuman(dataset.root / "a.odgt", dataset.root / "images", **options)
            for options in ({}, {"gt_op": "hbox"}, {"classes": ["person"]})
        )
    assert rows(visible) == [("a,1.jpg", [[0, 5, 5, 14, 14], [1, 1, 2, 4, 6]])]
    assert rows(heads) == [("a,1.jpg", [[1, 1, 1, 3, 3]])]
    assert rows(people) == [("a,1.jpg", [[0, 1, 2, 4, 6]])]
    assert places(heads) == [("a.odgt", 1), ("a.odgt", 3), ("a.odgt", 4)]


def test_widerface(dataset, saved):
    dataset.images("0--x/a.jpg", "0--x/b.jpg")
    text = "0--x/a.jpg\n0\n0 0 0 0 0 0 0 0 0 0 \n0--x/b.jpg\n2\n10 20 5 6 2 0 0 0 1 0 \n1 2 3\n"
    dataset.write({"gt.txt": saved(text)})
    for attribute, label in [("blur", 2), ("occlusion", 1)]:
        with pytest.warns(DataWarning, match="gt.txt:7: there are 3 columns"):
            source = DetSourceWiderFace(dataset.root / "gt.txt", dataset.root, attribute)
        assert rows(source) == [("a.jpg", []), ("b.jpg", [[label, 10, 20, 15, 26]])]
    assert source.CLASSES[1] == "partial occlusion"


def test_pai(dataset, saved):
    def stage(*objects):
        return {"results": [{"type": "image", "data": list(objects)}]}

    def polygon(name):
        return {"type": "image/polygon", "value": [[40, 5], [70, 30], [40, 55], [10, 30]], "labels": {"kind": name}}

    rectangle = {"type": "image/rectangleLabel", "value": {"x": 1, "y": 2, "width": 3, "height": 4}, "labels": ["pear"]}
    dataset.images("a.jpg", "b.jpg")
    lines = [
        {"data": {"source": "a.jpg"}, "label-1": stage(), "label-1-check": stage(polygon("apple"), polygon("owl"))},
        {"data": {"source": "a.jpg"}},
        {"data": {"picUrl": str(dataset.root / "b.jpg")}, "label-1": stage(rectangle)},
    ]
    dataset.write({"a.manifest": saved("\n".join(map(json.dumps, lines)))})
    with pytest.warns(DataWarning):
        source = DetSourcePAI(dataset.root / "a.manifest", ["apple", "pear"])
    assert rows(source) == [("a.jpg", [[0, 10, 5, 70, 55]]), ("b.jpg", [[1, 1, 2, 4, 6]])]
    assert places(source) == [("a.manifest", 1), ("a.manifest", 2)]


@pytest.mark.parametrize(
    "make",
    [
        lambda path: DetSourceVOC(path),
        lambda path: DetSourcePAI(path),
        lambda path: DetSourceCoco(path, None, []),
        lambda path: DetSourceRaw(path, path),
        lambda path: DetSourceCrowdHuman(path, path.parent),
        lambda path: DetSourceWiderFace(path, path.parent),
    ],
)
@pytest.mark.parametrize("content", [None, "[" * 5000])
def test_a_file_that_is_absent_or_unreadable_is_named(tmp_path, make, content):
    if content:
        (tmp_path / "labels.txt").write_text(content)
    with pytest.raises(stoker.StokerError, match=str(tmp_path)):
        make(tmp_path / "labels.txt")


@pytest.fixture
def coco(dataset):
    dataset.images("wide.jpg", "tall.jpg", "tiny.jpg")
    sizes = {"wide": (80, 60), "tiny": (31, 60), "tall": (60, 80)}
    changes = [
        {"segmentation": [[1, 2, 3, 4, 5, 6]]},
        {"category_id": 2, "iscrowd": 1},
        {"ignore": True},
        {"bbox": [80, 5, 9, 9]},
        {"bbox": [5, 5, 0.5, 9]},
        {"area": 0},
        {"image_id": 20},
    ]
    good = {"image_id": 10, "category_id": 7, "bbox": [1, 2, 3, 4], "area": 12, "iscrowd": 0}
    images = [
        {"id": 10 * number, "file_name": f"{name}.jpg", "width": width, "height": height, "license": 1}
        for number, (name, (width, height)) in enumerate(sizes.items(), 1)
    ]
    categories = [{"id": 7, "name": "nut"}, {"id": 2, "name": "bolt"}]
    annotations = [good | {"id": id} | change for id, change in enumerate(changes)]
    dataset.write({"a.json": {"annotations": annotations, "images": images, "categories": categories}})
    return lambda pipeline=LOAD, **options: DetSourceCoco(dataset.root / "a.json", dataset.root, pipeline, **options)


def test_coco_follows_mmdets_rules(coco):
    source = coco()
    assert rows(source) == [("wide.jpg", [[0, 1, 2, 4, 6]]), ("tall.jpg", [])]
    assert (source.img_ids, source.flag.tolist(), source.cat_ids) == ([10, 30], [1, 0], [7, 2])
    assert coco(test_mode=True, filter_empty_gt=True).img_ids == [10, 20, 30]
    assert coco(filter_empty_gt=True).img_ids == [10]
    info = coco(iscrowd=True).get_ann_info(0)
    assert (info["labels"].tolist(), info["groundtruth_is_crowd"].tolist()) == ([0, 1], [0, 1])
    assert (info["bboxes_ignore"].tolist(), info["masks"]) == ([[1, 2, 4, 6]], [[[1, 2, 3, 4, 5, 6]], None])
    sample = source[0]
    assert (sample["ori_filename"], sample["img"].dtype, sample["img_info"]["license"]) == ("wide.jpg", np.uint8, 1)
    assert sample["bbox_fields"] == ["gt_bboxes_ignore", "gt_bboxes"]
    assert coco([{"type": "LoadImageFromFile", "to_float32": True}])[0]["img"].dtype == np.float32


def test_coco_classes(coco):
    assert coco(classes=["bolt"], iscrowd=True).get_ann_info(0)["labels"].tolist() == [0]
    with pytest.warns(stoker.StokerWarning, match=r"stand for \['nut', 'bolt'\]"):
        assert coco(classes=["bolt", "nut"]).to_annotations().classes == ["nut", "bolt"]


def test_coco_pipelines(coco):
    only_tiny = coco([lambda data: data["img_info"]["id"] if data["img_info"]["id"] == 20 else None], test_mode=True)
    assert only_tiny[2] == 20
    with pytest.raises(ValueError, match="gave None"):
        only_tiny[0]
    with pytest.raises(ValueError, match="'MMResize' as a callable"):
        coco([{"type": "MMResize"}])


def test_real_coco_equals_pycocotools(real_data):
    path = real_data / "labelme-coco" / "annotations.json"
    ours, theirs = DetSourceCoco(path, path.parent, LOAD), COCO(path)
    assert (ours.img_ids, ours.cat_ids) == (theirs.getImgIds(), theirs.getCatIds())
    assert ours.coco.getAnnIds() == theirs.getAnnIds()
    for index, id in enumerate(ours.img_ids):
        annotations, info = theirs.loadAnns(theirs.getAnnIds([id])), ours[index]["ann_info"]
        assert [ours.xyxy2xywh(box) for box in info["bboxes"]] == [found["bbox"] for found in annotations]
        assert info["masks"] == [found["segmentation"] for found in annotations]
        assert ours.get_cat_ids(index) == [found["category_id"] for found in annotations]


def test_a_coco_subclass_can_change_and_filter_the_images(coco, dataset):
    class Own(DetSourceCoco):
        def load_annotations(self, ann_file):
            return [info | {"own": True} for info in reversed(super().load_annotations(ann_file))]

        def _filter_imgs(self, min_size=32):
            return super()._filter_imgs(10)[1:]

    source = Own(dataset.root / "a.json", dataset.root, [])
    assert (source.img_ids, source.flag.tolist(), source[1]["img_info"]["own"]) == ([20, 10], [0, 1], True)
    assert source.get_ann_info(1)["labels"].tolist() == [0]


def test_a_pickled_coco_source_refuses_a_changed_file(coco, dataset):
    saved, file = pickle.dumps(coco()), dataset.root / "a.json"
    file.write_text(file.read_text().replace('"image_id": 20', '"image_id": 21'))
    with pytest.raises(ValueError, match="has changed"):
        pickle.loads(saved)
    assert "21" in coco().problems[0].message


def test_raw_follows_links_once_and_checks_labels_against_classes(dataset):
    dataset.images("images/a.jpg", "other/b.jpg")
    (dataset.root / "images/more").symlink_to(dataset.root / "other")
    (dataset.root / "other/loop").symlink_to(dataset.root / "images")
    dataset.write({"labels/a.txt": "", "labels/b.txt": "7 .5 .5 .1 .1"})
    with pytest.warns(DataWarning, match="labels go up to 7, but there are 1 classes"):
        assert len(DetSourceRaw(dataset.root / "images", dataset.root / "labels", ["cat"])) == 2


def test_voc_says_when_classes_leave_no_box(dataset):
    dataset.write({"Annotations/a.xml": dataset.voc(), "ImageSets/Main/train.txt": "a"})
    with pytest.warns(DataWarning, match="no sample has a box"):
        DetSourceVOC(dataset.root / "ImageSets/Main/train.txt")
