"""Polygons, masks, keypoints and corners, from each format's files to the table."""

import base64
import io
import json
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image

import stoker
from stoker import _native
from stoker.errors import ArgumentError, DataError, DataWarning
from stoker.sources.scanning import open_source

TRIANGLE = [10, 10, 50, 10, 30, 40]
FULL = {"size": [60, 80], "counts": [0, 4800]}


def polygons(sample):
    return [[np.round(ring.astype(float), 3).reshape(-1).tolist() for ring in rings] for rings in sample["gt_polygons"]]


def pixels(mask):
    return np.repeat(np.arange(len(mask["counts"])) % 2, mask["counts"]).reshape(mask["size"][::-1]).T


def png(labels):
    Image.fromarray(labels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def write_yolo(dataset, rows, description=""):
    dataset.images("images/a.jpg")
    dataset.write({"labels/a.txt": rows, "data.yaml": f"train: images\nnames: [cat, dog]\n{description}"})


def write_coco(dataset, *annotations, categories=({"id": 1, "name": "cat"},)):
    """The first annotation is on line 2, and so on."""
    dataset.images("a.jpg")
    usual = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 40, 30]}
    rows = ",\n".join(json.dumps(usual | annotation) for annotation in annotations)
    images = [{"id": 1, "file_name": "a.jpg", "width": 80, "height": 60}]
    head = json.dumps({"images": images, "categories": categories})[:-1]
    dataset.write({"instances.json": f'{head}, "annotations": [\n{rows}]}}'})


def write_labelme(dataset, *shapes, name="a"):
    dataset.images(f"{name}.jpg")
    keys = ("label", "shape_type", "points", "group_id", "mask")
    rows = ",\n".join(json.dumps(dict(zip(keys, shape, strict=False))) for shape in shapes)
    dataset.write({f"{name}.json": f'{{"imageWidth": 80, "imageHeight": 60, "shapes": [\n{rows}]}}'})


def write_cvat(dataset, *shapes, meta=""):
    dataset.images("a.jpg")
    lines = [f'<annotations>{meta}<image name="a.jpg" width="80" height="60">', *shapes, "</image></annotations>"]
    dataset.write({"annotations.xml": "\n".join(lines)})


def test_yolo_segments(dataset, saved, assert_problems):
    write_yolo(dataset, saved("0 0.125 0.1 0.5 0.1 0.25 0.5\n1 0.5 0.5 0.25 0.5\n1 0.1 0.1 0.2 0.2 0.3 7\n"))
    annotations = dataset.scan(targets=["masks"])
    assert polygons(annotations[0]) == [[[10, 6, 40, 6, 20, 30]], []]
    assert annotations[0]["gt_bboxes"].tolist() == [[10, 6, 40, 30], [30, 15, 50, 45]]
    assert_problems(annotations, [(None, "1 of the 2 instances have a box, but no"), (3, "7 is not a fraction")])


@pytest.mark.parametrize(
    ("values", "row", "expected"),
    [
        (3, "0.25 0.5 2 0 0 0", [[20, 30, 2], [0, 0, 0]]),
        (2, "0.25 0.5 -1 -1", [[20, 30, 1], [-80, -60, 0]]),
    ],
)
def test_yolo_pose(dataset, assert_problems, values, row, expected):
    box = "0 0.5 0.5 0.25 0.5"
    rows = f"{box} {row}\n{box}\n{box} {row} 0.5\n{box} {row.replace('0.25', '20')}"
    write_yolo(dataset, rows, f"kpt_shape: [2, {values}]\nflip_idx: [1, 0]")
    annotations = dataset.scan(targets=["keypoints"])
    assert annotations[0]["gt_keypoints"].tolist() == [expected]
    assert (annotations.keypoint_names, annotations.flip_idx) == (["0", "1"], [1, 0])
    assert_problems(annotations, [(2, "kpt_shape asks for"), (3, "kpt_shape asks for"), (4, "20, which is not a")])


@pytest.mark.parametrize("path", ["images", "train.txt"])
def test_yolo_pose_from_what_a_description_names(dataset, path):
    write_yolo(dataset, "1 0.5 0.5 0.25 0.5 0.25 0.5 0.5 0.5", "kpt_shape: [2, 2]\nkpt_names:\n  0: [l_ear, r_ear]")
    dataset.write({"train.txt": "./images/a.jpg"})
    options = {"targets": ["keypoints"], "classes": ["cat", "dog"]}
    nearby = dataset.scan(path, **options)
    assert (nearby.keypoint_names, nearby.flip_idx) == (["l_ear", "r_ear"], [1, 0])
    (dataset.root / "data.yaml").unlink()
    with pytest.raises(ArgumentError, match="pass kpt_shape="):
        dataset.scan(path, **options)
    untold = dataset.scan(path, kpt_shape=(2, 2), **options)
    assert untold[0]["gt_keypoints"].tolist() == nearby[0]["gt_keypoints"].tolist() == [[[20, 30, 1], [40, 30, 1]]]
    assert untold.flip_idx is None
    assert "sides cannot be told" in untold.notes[0]
    assert dataset.scan(path, kpt_shape=(2, 2), flip_idx=[0, 1], **options).flip_idx == [0, 1]
    with pytest.raises(ArgumentError, match="each of the 2 keypoints once"):
        dataset.scan(path, kpt_shape=(2, 2), flip_idx=[0, 0], **options)


def test_yolo_corners_are_as_written_or_around_the_shape(dataset):
    diamond = "0.5 0.1 0.8 0.5 0.5 0.9 0.2 0.5"
    write_yolo(dataset, f"0 {diamond}\n0 0.5 0.5 0.25 0.5\n0 {diamond} 0.5 0.5")
    written, upright, fitted = dataset.scan(targets=["corners"])[0]["gt_corners"]
    np.testing.assert_allclose(written, [[40, 6], [64, 30], [40, 54], [16, 30]], atol=1e-4)
    assert upright.tolist() == [[30, 15], [50, 15], [50, 45], [30, 45]]
    assert sorted(fitted.round(3).tolist()) == sorted(written.round(3).tolist())


def test_a_scan_for_boxes_tells_of_the_rest_without_a_warning(dataset):
    write_coco(dataset, {"segmentation": [[1, 2]], "keypoints": [1]}, {"segmentation": FULL})
    annotations = stoker.scan(dataset.root)
    assert annotations.notes == ["the files also hold polygons and masks and keypoints; pass targets= to read them"]
    assert (annotations.targets, annotations.problems, len(annotations[0])) == ((), [], 4)
    write_coco(dataset, {"segmentation": []}, {})
    plain = stoker.scan(dataset.root)
    assert (plain.notes, plain._table.fingerprint()) == ([], annotations._table.fingerprint())


def test_targets_that_the_data_or_the_scan_lacks_are_refused(dataset):
    write_coco(dataset, {})
    for target in ("masks", "keypoints"):
        with pytest.raises(ArgumentError, match=f"asks for.* {target}, but no instance"):
            dataset.scan(targets=[target])
    with pytest.raises(ArgumentError, match="polygons, masks, keypoints or corners, not 'boxes'"):
        dataset.scan(targets=["boxes"])
    with pytest.raises(ArgumentError, match="does not apply to classification"):
        stoker.scan(dataset.root, kind="classification", targets=["masks"])
    write_coco(dataset, {"segmentation": [TRIANGLE]})
    with pytest.raises(ArgumentError, match="scanned without masks"):
        open_source(dataset.scan(), stoker.sources.Annotations, targets=["masks"])
    assert open_source(dataset.scan(targets="polygons"), stoker.sources.Annotations, targets=["masks"]).targets


def test_coco_polygons_in_every_spelling(dataset):
    spellings = [[TRIANGLE, TRIANGLE[::-1]], TRIANGLE, [[], list(map(str, TRIANGLE))], [[-1.5, 1e-7, 1 / 3, 2, 3, 4]]]
    write_coco(dataset, *({"segmentation": spelling, "area": 600.25} for spelling in spellings))
    sample = dataset.scan(targets=["polygons"])[0]
    assert polygons(sample)[:3] == [[TRIANGLE, TRIANGLE[::-1]], [TRIANGLE], [TRIANGLE]]
    assert sample["gt_polygons"][3][0].tobytes() == np.float32(spellings[3]).tobytes()
    assert sample["gt_areas"].tolist() == [600.25] * 4


def test_coco_polygons_of_a_large_file_stay_with_their_boxes(dataset):
    rng, names = np.random.default_rng(0), [f"{number}.jpg" for number in range(7)]
    dataset.images(*names)
    rows = [
        {"image_id": number % 7 + 1, "category_id": 1, "bbox": [number, 0, 1, 1], "segmentation": [ring.tolist()]}
        for number, ring in enumerate(rng.uniform(-9, 4000, (3000, 80)))
    ]
    for row in rows[::100]:
        row["segmentation"].append([1, 2])
    dataset.write({"instances.json": dataset.coco(*names, annotations=rows)})
    assert (dataset.root / "instances.json").stat().st_size > 4 << 20
    annotations = dataset.scan(targets=["polygons"])
    assert len(annotations.problems) == 30
    for sample in annotations:
        expected = np.float32([rows[int(box[0])]["segmentation"][0] for box in sample["gt_bboxes"]])
        np.testing.assert_array_equal(np.reshape(sample["gt_polygons"], (-1, 80)), expected)


def test_run_lengths_are_those_of_pycocotools(dataset):
    coco_mask = pytest.importorskip("pycocotools.mask")
    rng = np.random.default_rng(0)
    masks = [rng.random((60, 80)) < share for share in (0, 0.001, 0.02, 0.5, 0.99, 1)]
    masks += [np.kron(rng.random((6, 4)) < 0.5, np.ones((10, 20), bool)) for _ in range(6)]
    encoded = [coco_mask.encode(np.asfortranarray(mask, np.uint8)) for mask in masks]
    write_coco(dataset, *({"segmentation": each | {"counts": each["counts"].decode()}} for each in encoded))
    read = dataset.scan(targets=["masks"])[0]["gt_run_lengths"]
    np.testing.assert_array_equal(list(map(pixels, read)), masks)
    assert coco_mask.frPyObjects(read, 60, 80) == encoded
    write_coco(dataset, *({"segmentation": each} for each in read))
    assert dataset.scan(targets=["masks"])[0]["gt_run_lengths"] == read


@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 3), st.booleans(), st.integers(0, 99))
def test_moved_runs_are_the_runs_of_the_moved_pixels(height, width, factor, turned, seed):
    mask = np.random.default_rng(seed).random((height, width)) < 0.5
    counts = np.diff(np.flatnonzero(np.diff(mask.T.reshape(-1).astype(int), prepend=0, append=2)), prepend=0)
    expected = np.kron(np.rot90(mask, -1) if turned else mask, np.ones((factor, factor), bool))
    matrix = factor * np.array([[0, -1, height], [1, 0, 0]] if turned else [[1, 0, 0], [0, 1, 0]])
    moved = _native.moved_runs([height, width], counts.tolist(), matrix.tolist(), expected.shape)
    np.testing.assert_array_equal(pixels({"size": expected.shape, "counts": moved}), expected)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"segmentation": [[1, 2, 3, 4]]}, "has 2 point(s), and needs 3"),
        ({"segmentation": [TRIANGLE, [*TRIANGLE, 1]]}, "7 numbers, which are not x, y pairs"),
        ({"segmentation": [[1e39, *TRIANGLE[1:]]]}, "too large"),
        ({"segmentation": [["a", 1]]}, "not a list of numbers"),
        ({"segmentation": FULL | {"counts": [10, 20]}}, "cover 30 pixels, but 80 x 60 has 4800"),
        ({"segmentation": FULL | {"counts": [4801, -1]}}, "-1, which is not a count"),
        ({"segmentation": FULL | {"counts": "0P"}}, "not compressed run lengths"),
        ({"segmentation": FULL | {"counts": "o" * 30 + "0"}}, "not compressed run lengths"),
        ({"segmentation": FULL | {"size": [80, 60]}}, "fill 60 x 80 pixels, but the image is 80 x 60"),
        ({"segmentation": {"counts": [1]}}, 'need a "size"'),
        ({"keypoints": [1, 2, 2]}, "has 1 keypoints, and its category has 2"),
        ({"keypoints": [1, 2, 2, 3]}, "4 numbers"),
    ],
)
def test_a_bad_coco_target_costs_its_instance(dataset, assert_problems, bad, cause):
    good = {"segmentation": [TRIANGLE], "keypoints": [1, 2, 2, 3, 4, 1]}
    write_coco(dataset, good, good | bad, good, categories=[{"id": 1, "name": "cat", "keypoints": ["a", "b"]}])
    annotations = dataset.scan(targets=["masks", "keypoints"])
    assert_problems(annotations, [(3, cause)])
    assert polygons(annotations[0]) == [[TRIANGLE]] * 2
    assert annotations[0]["gt_keypoints"].tolist() == [[[1, 2, 2], [3, 4, 1]]] * 2


@pytest.mark.parametrize(
    ("names", "flip_idx"),
    [
        (["nose", "left_eye", "right_eye"], [0, 2, 1]),
        (["RightEye", "leg", "LeftEye"], [2, 1, 0]),
        (["L_F_Paw", "R_F_Paw", "LEye", "REye", "ear l", "ear r"], [1, 0, 3, 2, 5, 4]),
        (["nose", "left_eye"], None),
        (["head", "tail"], None),
    ],
)
def test_sides_are_told_by_names(dataset, names, flip_idx):
    write_coco(dataset, {}, categories=[{"id": 1, "name": "cat", "keypoints": names}])
    annotations = dataset.scan(targets=["keypoints"])
    assert (annotations.keypoint_names, annotations.flip_idx) == (names, flip_idx)
    assert annotations[0]["gt_keypoints"].tolist() == [[[0, 0, 0]] * len(names)]


def test_the_keypoints_of_categories_are_joined_by_name(dataset):
    categories = [
        {"id": 1, "name": "a", "keypoints": ["nose", "ear"]},
        {"id": 2, "name": "b", "keypoints": ["fin", "nose"]},
    ]
    points = {"keypoints": [1, 1, 2, 5, 5, 1]}
    write_coco(dataset, points, points | {"category_id": 2}, categories=categories)
    annotations = dataset.scan(targets=["keypoints"])
    assert annotations.keypoint_names == ["nose", "ear", "fin"]
    assert annotations[0]["gt_keypoints"][..., 0].tolist() == [[1, 5, 0], [5, 0, 1]]


def test_the_coco_download_has_other_files_for_keypoints(dataset):
    person = {"id": 1, "name": "person"}
    for split in ("train2017", "val2017"):
        dataset.images(f"{split}/a.jpg")
        boxes = dataset.coco("a.jpg", categories=[person, {"id": 2, "name": "bicycle"}])
        poses = dataset.coco("a.jpg", categories=[person | {"keypoints": ["nose"]}])
        dataset.write(
            {f"annotations/instances_{split}.json": boxes, f"annotations/person_keypoints_{split}.json": poses}
        )
    assert dataset.scan(split="val").classes == ["person", "bicycle"]
    poses = dataset.scan(split="val", targets=["keypoints"])
    assert (poses.classes, poses.keypoint_names) == (["person"], ["nose"])


@pytest.mark.parametrize("ids", [[9, 4], ["12", 12.5], ['a"é', 2**70]])
def test_coco_ids_are_the_files_own(dataset, tmp_path, ids):
    dataset.images("a.jpg", "b.jpg")
    images = [
        {"id": id_, "file_name": name} for id_, name in zip([0, *ids], ["lost.jpg", "a.jpg", "b.jpg"], strict=True)
    ]
    categories = [{"id": 90, "name": "dog"}, {"id": 3, "name": "cat"}]
    dataset.write({"instances.json": {"images": images, "annotations": [], "categories": categories}})
    annotations = dataset.scan()
    packed = stoker.scan(stoker.pack.write(annotations, tmp_path / "pack").path)
    for each in (annotations, pickle.loads(pickle.dumps(annotations)), packed):
        assert (each.image_ids.tolist(), each.category_ids.tolist()) == (ids, [3, 90])
    assert dataset.scan(classes=["dog", "bird"]).category_ids.tolist() == [90, -1]


def test_category_ids_follow_the_labels_of_the_training_split(dataset):
    dataset.images("a.jpg")
    cat, dog = {"name": "cat"}, {"name": "dog"}
    dataset.write({"train.json": dataset.coco("a.jpg", categories=[dog | {"id": 0}, cat | {"id": 1}])})
    dataset.write({"val.json": dataset.coco("a.jpg", categories=[cat | {"id": 1}, dog | {"id": 7}])})
    annotations = dataset.scan("val.json")
    assert (annotations.classes, annotations.category_ids.tolist()) == (["dog", "cat"], [7, 1])


@pytest.mark.parametrize(
    ("names", "ids"),
    [(["007", "12"], [7, 12]), (["007", "7"], ["007", "7"]), (["x/a", "y/a"], ["x/a.jpg", "y/a.jpg"])],
)
def test_a_folder_without_labels_is_a_data_set(dataset, names, ids):
    dataset.images(*(f"{name}.jpg" for name in names))
    annotations = dataset.scan(format="images", targets=["masks"])
    assert (annotations.notes, annotations.classes, annotations.image_ids.tolist()) == ([], [], ids)
    assert annotations[0]["gt_bboxes"].shape == (0, 4)
    assert annotations.to_arrow()["gt_polygons"].to_pylist() == [[], []]


def test_labels_that_were_not_found_are_warned_of(dataset):
    dataset.images("a.jpg")
    with pytest.warns(DataWarning, match="found no annotations"):
        assert stoker.scan(dataset.root).format == "images"
    with pytest.raises(DataError, match="no folder of images"):
        dataset.scan("a.jpg", format="images")
    dataset.write({"boxes.csv": "file,left,top\na.jpg,1,2"})
    with pytest.raises(DataError, match=r'if "boxes\.csv" holds no labels, pass format="images"'):
        dataset.scan()
    batch = next(iter(stoker.DetectionLoader(dataset.scan(format="images"), batch_size=1, size=32)))
    assert (batch["images"].shape, batch["boxes"][0].shape) == ((1, 3, 32, 32), (0, 4))


def test_labelme_joins_the_polygons_of_a_group(dataset, assert_problems):
    left, right = [[0, 0], [9, 0], [0, 9]], [[20, 0], [29, 0], [20, 19]]
    patch = np.array([[1, 0, 0], [1, 1, 0]], np.uint8)
    write_labelme(
        dataset,
        ("cat", "polygon", left, 1),
        ("dog", "polygon", left, 1),
        ("cat", "polygon", right, 1),
        ("cat", "polygon", [[0, 0], [5, 5]]),
        ("cat", "circle", [[40, 30], [50, 30]]),
        ("cat", "mask", [[78, 5], [80, 6]], None, base64.b64encode(png(patch)).decode()),
    )
    annotations = dataset.scan(targets=["masks"])
    sample = annotations[0]
    assert_problems(annotations, [(5, "shapes[3]: a polygon has 2 point(s)")])
    assert [[ring.tolist() for ring in rings] for rings in sample["gt_polygons"][:2]] == [[left, right], [left]]
    assert sample["gt_bboxes"][0].tolist() == [0, 0, 29, 19]
    np.testing.assert_allclose(np.hypot(*(sample["gt_polygons"][2][0] - [40, 30]).T), 10, atol=1e-4)
    assert np.argwhere(pixels(sample["gt_run_lengths"][3])).tolist() == [[5, 78], [6, 78], [6, 79]]
    assert len(dataset.scan()[0]["gt_bboxes"]) == 6


def test_labelme_points_go_to_their_group_or_their_box(dataset, assert_problems):
    write_labelme(
        dataset,
        ("right_ear", "point", [[70, 50]], 4),
        ("cat", "rectangle", [[0, 0], [30, 30]], 4),
        ("cat", "rectangle", [[20, 20], [60, 60]]),
        ("left_ear", "point", [[40, 41]]),
        ("left_ear", "point", [[25, 25]]),
        ("right_ear", "point", [[1, 1]], 4),
        ("left_ear", "point", [[1, 1]], 5),
    )
    annotations = dataset.scan(targets=["keypoints"])
    assert (annotations.classes, annotations.keypoint_names) == (["cat"], ["left_ear", "right_ear"])
    assert annotations[0]["gt_keypoints"].tolist() == [[[0, 0, 0], [70, 50, 2]], [[40, 41, 2], [0, 0, 0]]]
    assert_problems(annotations, [(6, "lies in 2 boxes"), (7, '"right_ear" already'), (8, "group has no box")])


@pytest.mark.parametrize("where", [{"split": "val"}, {"path": "val"}])
def test_a_split_that_lacks_a_named_point_keeps_its_place(dataset, where):
    for split, names in (("train", ["left_eye", "nose", "right_eye"]), ("val", ["nose", "right_eye"])):
        points = [(name, "point", [[len(name), 1]], 0) for name in names]
        write_labelme(dataset, ("cat", "rectangle", [[0, 0], [9, 9]], 0), *points, name=f"{split}/a")
    annotations = dataset.scan(targets=["keypoints"], **where)
    assert (annotations.keypoint_names, annotations.flip_idx) == (["left_eye", "nose", "right_eye"], [2, 1, 0])
    assert annotations[0]["gt_keypoints"].tolist() == [[[0, 0, 0], [4, 1, 2], [9, 1, 2]]]


def test_a_point_in_two_spellings_is_warned_of(dataset, assert_problems):
    for file, name in (("a", "Nose"), ("b", "nose")):
        write_labelme(dataset, ("cat", "rectangle", [[0, 0], [9, 9]], 0), (name, "point", [[1, 1]], 0), name=file)
    assert_problems(dataset.scan(targets=["keypoints"]), [(None, '"Nose" and "nose" look like one keypoint')])


def test_named_points_keep_their_names_across_threads(dataset):
    for number in range(300):
        point = (f"p{(299 - number) // 25}", "point", [[number, 1]], 0)
        write_labelme(dataset, ("cat", "rectangle", [[0, 0], [9, 9]], 0), point, name=f"{number:03}")
    annotations = dataset.scan(targets=["keypoints"])
    assert annotations.keypoint_names == [f"p{number}" for number in range(12)]
    found = [sample["gt_keypoints"][0, (299 - number) // 25].tolist() for number, sample in enumerate(annotations)]
    assert found == [[number, 1, 2] for number in range(300)]


def test_cvat_polygons_masks_and_turned_boxes(dataset, assert_problems):
    write_cvat(
        dataset,
        '<polygon label="cat" points="10,10;50,10;30,40" group_id="2"/>',
        '<polygon label="cat" points="0,0;5,0;5,5" group_id="2"/>',
        '<mask label="cat" left="3" top="5" width="3" height="2" rle="1, 2, 1, 1, 1"/>',
        '<box label="cat" xtl="20" ytl="20" xbr="60" ybr="40" rotation="90"/>',
        '<polygon label="cat" points="1,1;5,5"/>',
        '<mask label="cat" left="3" top="5" width="3" height="2" rle="1, 2"/>',
    )
    annotations = dataset.scan(targets=["masks", "corners"])
    sample = annotations[0]
    assert_problems(annotations, [(6, "2 point(s)"), (7, "covers 3 pixels, fewer than the 3 x 2")])
    assert polygons(sample) == [[TRIANGLE, [0, 0, 5, 0, 5, 5]], [], [[50, 10, 50, 50, 30, 50, 30, 10]]]
    assert np.argwhere(pixels(sample["gt_run_lengths"][1])).tolist() == [[5, 4], [5, 5], [6, 4]]
    assert sample["gt_corners"][2].tolist() == [[50, 10], [50, 50], [30, 50], [30, 10]]


def test_cvat_skeletons(dataset, assert_problems):
    joints = "".join(f"<label><name>{name}</name><parent>cat</parent></label>" for name in ("tail", "right", "left"))
    points = (
        '<points label="left" points="10,10" occluded="1"/><points label="right" points="20,30"/>'
        '<points label="tail" points="70,50" outside="1"/>'
    )
    write_cvat(
        dataset,
        f'<skeleton label="cat">{points}</skeleton>',
        f'<skeleton label="cat" group_id="1">{points}</skeleton>',
        '<box label="cat" xtl="1" ytl="2" xbr="60" ybr="40" group_id="1"/>',
        f'<skeleton label="cat"><points label="left" points="x,1"/>{points}</skeleton>',
        meta=f"<meta><labels><label><name>cat</name></label>{joints}</labels></meta>",
    )
    annotations = dataset.scan(targets=["keypoints"])
    assert (annotations.keypoint_names, annotations.flip_idx) == (["tail", "right", "left"], [0, 2, 1])
    assert annotations[0]["gt_bboxes"].tolist() == [[1, 2, 60, 40], [10, 10, 20, 30]]
    assert annotations[0]["gt_keypoints"].tolist() == [[[70, 50, 0], [20, 30, 2], [10, 10, 1]]] * 2
    assert_problems(annotations, [(5, '<skeleton>: "x" is not a number')])


@pytest.mark.parametrize("folder", ["train/labelTxt", "train/labelTxt-v1.0/labelTxt", "train/labels"])
def test_dota(dataset, saved, assert_problems, folder):
    corners = "40 6 64.5 30 40 54 16 30"
    rows = f"imagesource:GoogleEarth\ngsd:null\n{corners} small-vehicle 0\n{corners} storage tank 1\n{corners} ship\n"
    dataset.images("train/images/P1.png")
    dataset.write({f"{folder}/P1.txt": saved(f"{rows}1 2 3 4 ship 0\n{corners} ship 0.9\n{corners} 1 2 ship 0")})
    annotations = dataset.scan(targets=["corners"])
    assert (annotations.format, annotations.classes) == ("dota", ["ship", "small-vehicle", "storage tank"])
    assert annotations[0]["gt_corners"].tolist() == [[[40, 6], [64.5, 30], [40, 54], [16, 30]]] * 3
    assert annotations[0]["gt_bboxes"][0].tolist() == [16, 6, 64.5, 54]
    assert annotations[0]["groundtruth_is_crowd"].tolist() == [False, True, False]
    assert_problems(annotations, [(6, "6 columns"), (7, "not 0, 1 or 2"), (8, "more than 8 numbers")])


def test_voc_turned_boxes(dataset):
    turned = f"<robndbox><cx>40</cx><cy>30</cy><w>40</w><h>20</h><angle>{math.pi / 2}</angle></robndbox>"
    dataset.images("a.jpg")
    dataset.write({"a.xml": dataset.voc(extra=f"<object><name>cat</name>{turned}</object>")})
    corners = dataset.scan(targets=["corners"])[0]["gt_corners"].tolist()
    assert corners == [[[50, 10], [50, 50], [30, 50], [30, 10]], [[30, 15], [50, 15], [50, 45], [30, 45]]]


def test_voc_masks_go_by_the_objects_places(dataset):
    labels = np.random.default_rng(0).choice(np.uint8([0, 1, 2, 3, 255]), (60, 80))
    objects = dataset.voc(("cat", 1, 1, 9, 9), ("cat", 5, 5, 5, 5), ("dog", 1, 1, 9, 9))
    dataset.images(*(f"JPEGImages/{name}.jpg" for name in "abcd"))
    dataset.write({f"Annotations/{name}.xml": objects for name in "abc"})
    dataset.write({"Annotations/d.xml": dataset.voc(extra="<segmented>0</segmented>")})
    dataset.write({"SegmentationObject/a.png": png(labels), "SegmentationObject/b.png": png(labels[1:])})
    annotations = dataset.scan(targets=["masks"])
    (sample,) = annotations
    np.testing.assert_array_equal(list(map(pixels, sample["gt_run_lengths"])), [labels == 1, labels == 3])
    _, missing, misfit = map(str, annotations.problems)
    assert "c.xml: it has no PNG in" in missing
    assert "b.png: the map is 80 x 59, but its image is 80 x 60" in misfit
    assert annotations.notes == ["1 images are not segmented, and were passed over"]
    dataset.write({"ImageSets/Main/train.txt": "d", "ImageSets/Segmentation/train.txt": "a"})
    assert dataset.scan(split="train", targets=["masks"]).files == annotations.files
    assert "also hold masks" in dataset.scan(split="train").notes[0]


def test_a_deep_check_finds_targets_that_do_not_fit_their_image(dataset):
    dataset.images("a.jpg")
    usual = {"image_id": 1, "category_id": 1, "bbox": [60, 1, 9, 9]}
    rows = [{"segmentation": {"size": [2, 2], "counts": [4]}}, {"segmentation": [TRIANGLE], "keypoints": [81, 5, 2]}]
    dataset.write({"instances.json": dataset.coco("a.jpg", annotations=[usual | row for row in rows])})
    runs, polygon, keypoint = dataset.scan(targets=["masks", "keypoints"]).check_images()
    assert ("fill 2 x 2 pixels" in runs.message, runs.severity) == (True, "error")
    assert "polygon of instance 1 lies outside its box" in polygon.message
    assert "keypoint at (81, 5)" in keypoint.message
