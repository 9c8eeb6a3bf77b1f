"""Pairs of an image and its class map: finding them, and decoding the maps."""

import io
import warnings

import numpy as np
import pytest
from hypothesis import given, strategies as st
from PIL import Image

import stoker
from stoker import _native
from stoker.errors import DataError, DataWarning
from target_sets import write_class_maps


def write(root, *names, size=(8, 6), value=0):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", size, value).save(root / name)


def scan(path, **options):
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        return stoker.scan(path, **options)


def pairs(data, root):
    return [tuple(path.removeprefix(f"{root}/") for path in sample.values()) for sample in data]


def saved(image, format="PNG", **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("image", "labels", "format"),
    [
        ("images/a.jpg", "masks/a.png", "masks"),
        ("images/a.jpg", "masks/a_mask.png", "masks"),
        ("train/images/a.jpg", "train/labels/a.jpg.png", "masks"),
        ("img_dir/train/a.jpg", "ann_dir/train/a.bmp", "masks"),
        ("JPEGImages/a.jpg", "SegmentationClass/a.png", "voc"),
        ("leftImg8bit/train/ulm/u_1_leftImg8bit.png", "gtFine/train/ulm/u_1_gtFine_labelTrainIds.png", "cityscapes"),
    ],
)
def test_layouts(tmp_path, image, labels, format):
    write(tmp_path, image, labels)
    for data in (stoker.scan(tmp_path), stoker.scan((tmp_path / image).parent, kind="segmentation")):
        assert (data.kind, data.format, pairs(data, tmp_path)) == ("segmentation", format, [(image, labels)])


def test_folders_of_any_name(tmp_path):
    write(tmp_path, "rgb/x/a.jpg", "truth/x/a.png")
    with pytest.raises(DataError, match="root="):
        stoker.scan(tmp_path, kind="segmentation")
    data = stoker.scan(tmp_path / "truth", root=tmp_path / "rgb", kind="segmentation", classes=["sky"])
    assert (pairs(data, tmp_path), data.classes) == ([("rgb/x/a.jpg", "truth/x/a.png")], ["sky"])


def test_voc_has_lists_and_is_detection_data_too(tmp_path):
    root = tmp_path / "VOC2012"
    write(root, *(f"JPEGImages/{name}.jpg" for name in "abcd"), "SegmentationClass/a.png", "SegmentationClass/b.png")
    for name, text in {
        "ImageSets/Segmentation/train.txt": "a\nc\nx",
        "ImageSets/Segmentation/val.txt": "b",
        "Annotations/a.xml": "<annotation/>",
    }.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    assert scan(root).kind == "detection"
    train = scan(root, kind="segmentation", format="voc")
    assert (pairs(train, root), train.classes[15]) == ([("JPEGImages/a.jpg", "SegmentationClass/a.png")], "person")
    assert [(problem.line, problem.message[:30]) for problem in train.problems] == [
        (2, 'the image "c.jpg" has no class'),
        (3, 'there is no image called "x"'),
    ]
    assert scan(root, kind="segmentation", split="val").map_files == [str(root / "SegmentationClass/b.png")]
    everything = scan(root, kind="segmentation", split="all")
    assert (len(everything), everything.problems) == (2, [])


def test_cityscapes_says_which_ids_it_has(tmp_path):
    for name in ("train/ulm/a", "train/ulm/b", "val/bonn/c"):
        write(
            tmp_path,
            f"leftImg8bit/{name}_leftImg8bit.png",
            *(f"gtFine/{name}_gtFine_{kind}.png" for kind in ("color", "labelIds")),
        )
        (tmp_path / f"gtFine/{name}_gtFine_polygons.json").write_text('{"imgHeight": 6, "objects": []}')
    data = scan(tmp_path, split="val")
    assert (len(data), data.problems, len(data.classes), data.classes[26]) == (1, [], 34, "car")
    assert "34 ids" in data.notes[0]
    write(tmp_path, "gtFine/train/ulm/a_gtFine_labelTrainIds.png")
    with pytest.raises(DataError, match="1 images have only a labelIds map"):
        scan(tmp_path)
    write(tmp_path, "gtFine/train/ulm/b_gtFine_labelTrainIds.png")
    assert scan(tmp_path).classes.index("car") == 13


def test_ade20k(tmp_path):
    for split in ("training", "validation"):
        write(tmp_path, f"images/{split}/{split}.jpg", f"annotations/{split}/{split}.png")
    (tmp_path / "objectInfo150.txt").write_text(
        "Idx\tRatio\tTrain\tVal\tName\n1\t0.15\t11664\t1172\twall\n2\t0.1\t6\t6\tbuilding, edifice\n"
    )
    (tmp_path / "sceneCategories.txt").write_text("training airport_terminal\n")
    data = stoker.scan(tmp_path, split="val")
    assert (data.format, data.classes) == ("ade20k", ["other", "wall", "building, edifice"])
    assert data.files == [str(tmp_path / "images/validation/validation.jpg")]


def test_a_bad_map_costs_its_sample(tmp_path):
    write(tmp_path, *(f"images/{name}.jpg" for name in "abcde"), "masks/a.png", "masks/c.jpg", "masks/z.png")
    write(tmp_path, "masks/d.png", size=(4, 3))
    (tmp_path / "masks/e.png").write_text("text")
    data = scan(tmp_path)
    assert pairs(data, tmp_path) == [("images/a.jpg", "masks/a.png")]
    causes = [
        'b.jpg: the image "b.jpg" has no class map',
        "c.jpg: the class map is in a lossy",
        "d.png: the class map is 4 x 3, but its image is 8 x 6",
        "e.png: not a",
        "z.png: there is no image",
    ]
    assert [cause in str(problem) for cause, problem in zip(causes, data.problems, strict=True)] == [True] * 5


def test_a_deep_check_decodes_the_maps(tmp_path):
    data = stoker.scan(write_class_maps(tmp_path))
    write(tmp_path, "masks/0.png", size=(80, 60), value=255)
    write(tmp_path, "masks/1.png", size=(80, 60), value=2)
    Image.new("RGB", (80, 60), (128, 0, 0)).save(tmp_path / "masks/2.png")
    unknown, colour = (str(problem) for problem in data.check_images() if problem.severity == "error")
    assert "masks/1.png: the class map holds 2, but there are 2 classes" in unknown
    assert "masks/2.png: the class map is in colour" in colour
    with pytest.raises(DataError, match=r"masks/2\.png: the class map is in colour"):
        data.read_map(2)


@given(st.integers(1, 20), st.integers(1, 20), st.sampled_from([1, 2, 4, 8]), st.integers(0, 99))
def test_maps_decode_to_the_numbers_that_were_saved(height, width, bits, seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(0, 2**bits, (height, width), np.uint8)
    grey, indexed = Image.fromarray(labels), Image.fromarray(labels)
    indexed.putpalette(rng.bytes(3 * 2**bits))
    files = [saved(grey.convert(mode)) for mode in ("L", "LA", "RGB", "RGBA")]
    files += [saved(indexed, bits=bits), saved(indexed, bits=bits, transparency=0), saved(indexed, "BMP")]
    files += [saved(grey.convert("RGB"), "BMP"), saved(grey, "WEBP", lossless=True)]
    for file in files:
        np.testing.assert_array_equal(_native.decode_class_map(file), labels, strict=True)
    wide = labels.astype(np.uint16) * 251
    np.testing.assert_array_equal(_native.decode_class_map(saved(Image.fromarray(wide))), wide, strict=True)
    np.testing.assert_array_equal(_native.decode_class_map(saved(Image.fromarray(labels > 0))), labels > 0)


@pytest.mark.parametrize("format", ["JPEG", "WEBP"])
def test_a_lossy_map_is_refused(format):
    with pytest.raises(DataError, match="lossy"):
        _native.decode_class_map(saved(Image.new("L", (8, 6)), format))


def test_a_map_that_is_cut_short_is_refused():
    file = saved(Image.fromarray(np.random.default_rng(0).integers(0, 9, (9, 9), np.uint8)))
    for length in range(len(file) - 24):
        with pytest.raises(DataError):
            _native.decode_class_map(file[:length])
