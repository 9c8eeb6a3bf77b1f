"""A class has one label in every split, and no split or label goes missing in silence."""

import pytest

import stoker
from stoker.detection import DetSourceCoco
from stoker.errors import ArgumentError, DataWarning

ROW = "0 0.5 0.5 0.25 0.5\n"
CAT = ("cat", 30, 15, 50, 45)
TRAINING = ["ant", "bee", "fly"]


def coco(names):
    boxes = [{"image_id": 1, "category_id": id_, "bbox": [1, 2, 3, 4]} for id_, _ in enumerate(names)]
    return {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 80, "height": 60}],
        "annotations": boxes,
        "categories": [{"id": id_, "name": name} for id_, name in enumerate(names)],
    }


def cvat(names):
    labels = "".join(f"<label><name>{name}</name></label>" for name in names)
    boxes = "".join(f'<box label="{name}" xtl="1" ytl="2" xbr="3" ybr="4"/>' for name in names)
    return f'<annotations><meta>{labels}</meta><image name="a.jpg">{boxes}</image></annotations>'


def labelled(dataset, format, names):
    """The files that give `a.jpg` a box of each class."""
    shapes = [{"label": name, "points": [[1, 2], [3, 4]], "shape_type": "rectangle"} for name in names]
    table = "".join(f"a,{name},0.1,0.2,0.1,0.2\n" for name in names)
    return {
        "coco": {"_annotations.coco.json": coco(names)},
        "cvat": {"annotations.xml": cvat(names)},
        "voc": {"a.xml": dataset.voc(*((name, 1, 2, 3, 4) for name in names))},
        "labelme": {"a.json": {"shapes": shapes}},
        "kitti": {"a.txt": "".join(f"{name} 0 0 0 10 20 30 40\n" for name in names)},
        "openimages": {"boxes.csv": f"ImageID,LabelName,XMin,XMax,YMin,YMax\n{table}"},
        "yolo": {"classes.txt": "\n".join(names), "a.txt": "".join(f"{n}{ROW[1:]}" for n in range(len(names)))},
    }[format]


def write_splits(dataset, format, **names_by_split):
    for split, names in names_by_split.items():
        dataset.images(f"{split}/a.jpg")
        dataset.write({f"{split}/{name}": content for name, content in labelled(dataset, format, names).items()})


FORMATS = ["coco", "cvat", "voc", "labelme", "kitti", "openimages", "yolo"]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("path", "split"), [("valid", None), (".", "val")])
def test_a_split_takes_the_numbering_of_training(dataset, format, path, split):
    write_splits(dataset, format, train=TRAINING, valid=["fly", "bee"])
    annotations = dataset.scan(path, split=split)
    assert (annotations.format, annotations.problems) == (format, [])
    assert annotations.classes == dataset.scan("train").classes == TRAINING
    assert annotations[0]["gt_labels"].tolist() == [2, 1]


@pytest.mark.parametrize("format", FORMATS)
def test_a_class_that_training_lacks_is_named(dataset, format, assert_problems):
    write_splits(dataset, format, train=TRAINING, test=["bee", "wasp"])
    annotations = dataset.scan("test")
    assert annotations.classes == ["bee", "wasp"]
    assert_problems(annotations, [(None, '"wasp" is not in the training split')])
    assert dataset.scan("test", classes=[*TRAINING, "wasp"]).problems == dataset.scan("train").problems == []


def test_coco_files_side_by_side(dataset):
    dataset.images("train2017/a.jpg", "val2017/a.jpg", "test2017/a.jpg")
    dataset.write({"annotations/instances_train2017.json": coco(TRAINING), "annotations/test2017.json": coco(["fly"])})
    dataset.write({"annotations/instances_val2017.json": coco(["fly", "bee"])})
    for annotations in (dataset.scan("annotations/instances_val2017.json"), dataset.scan(split="val2017")):
        assert annotations[0]["gt_labels"].tolist() == [2, 1]
    assert [sample["gt_labels"].tolist() for sample in dataset.scan(split="all")] == [[0, 1, 2], [2, 1], [2]]
    dataset.write({"annotations/test2017.json": coco(["wasp"])})
    with pytest.raises(ArgumentError, match='lacks "wasp"'):
        dataset.scan(split="all")


def test_a_list_of_ids_takes_the_numbering_of_the_training_list(dataset):
    dataset.write({"Annotations/a.xml": dataset.voc(("ant", 1, 2, 3, 4), CAT), "Annotations/b.xml": dataset.voc()})
    dataset.write({"ImageSets/Main/train.txt": "a", "ImageSets/Main/val.txt": "b"})
    dataset.images("JPEGImages/a.jpg", "JPEGImages/b.jpg")
    assert dataset.scan("ImageSets/Main/val.txt")[0]["gt_labels"].tolist() == [1]


def test_easycv_numbers_a_validation_file_as_the_training_file(dataset):
    dataset.write({"train.json": coco(TRAINING), "val.json": coco(["fly", "bee"]), "test.json": coco(["wasp"])})
    source = DetSourceCoco(dataset.root / "val.json", dataset.root, [])
    assert (source.CLASSES, source.cat_ids) == (TRAINING, [None, 1, 0])
    assert source.get_ann_info(0)["labels"].tolist() == [2, 1]
    with pytest.warns(DataWarning, match="categories differ"):
        DetSourceCoco(dataset.root / "test.json", dataset.root, [])


def classified(root, **options):
    loader = stoker.ClassificationLoader(root, batch_size=20, size=8, **options)
    return loader.classes, next(iter(loader))["labels"].tolist()


def test_class_folders_take_the_numbering_of_training(dataset):
    dataset.images(*(f"train/{name}/a.jpg" for name in TRAINING), "val/fly/a.jpg", "test/wasp/a.jpg")
    assert classified(dataset.root / "val") == (TRAINING, [2])
    assert classified(dataset.root / "val", classes=["fly"]) == (["fly"], [0])
    with pytest.warns(DataWarning, match=r"\['wasp'\] are not in the training split"):
        assert classified(dataset.root / "test") == (["wasp"], [0])


@pytest.mark.parametrize(
    ("names", "words"),
    [(["images"], "'images' would be one class"), ([str(n) for n in range(12)], "'10' has the label 2")],
)
def test_folders_that_may_not_be_what_they_seem(dataset, names, words):
    dataset.images(*(f"{name}/a.jpg" for name in names))
    with pytest.warns(DataWarning, match=words):
        assert classified(dataset.root)[0] == sorted(names)
    assert classified(dataset.root, classes=names) == (names, list(range(len(names))))


def test_found_names_that_are_numbers(dataset, assert_problems):
    dataset.write({"a.xml": dataset.voc((2, 1, 2, 3, 4), (10, 1, 2, 3, 4))})
    dataset.images("a.jpg")
    assert_problems(dataset.scan(), [(None, "10 comes before 2")])


@pytest.mark.parametrize("description", ["train: ../train/images\nval: ../valid/images\nnames: [cat]", None])
def test_all_names_a_split_whose_images_are_missing(dataset, description):
    dataset.write({"train/labels/a.txt": ROW, "valid/labels/a.txt": ROW})
    dataset.write({"data.yaml": description} if description else {})
    dataset.images("train/images/a.jpg")
    annotations = dataset.scan(split="all")
    (problem,) = annotations.problems
    assert (len(annotations), problem.severity) == (1, "error")
    assert ("valid/images" if description else "valid/labels") in str(problem)


def test_all_names_the_ids_that_have_no_file(dataset, assert_problems):
    dataset.write({"Annotations/a.xml": dataset.voc(), "ImageSets/Main/train.txt": "a", "ImageSets/Main/val.txt": "b"})
    dataset.images("JPEGImages/a.jpg")
    assert_problems(dataset.scan(split="all"), [(1, '"b" has no XML file')])


@pytest.mark.parametrize(
    ("path", "is_stale"), [("/gone/v2", True), ("../v2", True), (".", False), ("set", False), ("../set", False)]
)
def test_a_stale_path_is_named(dataset, path, is_stale):
    dataset.write({"data.yaml": f"path: {path}\ntrain: images\nnames: [cat]", "labels/a.txt": ROW})
    dataset.images("images/a.jpg")
    annotations = dataset.scan()
    assert dataset.rows(annotations) == {"images/a.jpg": [CAT]}
    assert [f'"{path}"' in problem.message for problem in annotations.problems] == [True] * is_stale


@pytest.mark.parametrize("target", ["labels", "unmounted"], ids=["loop", "broken link"])
@pytest.mark.parametrize("is_described", [False, True])
def test_images_whose_labels_cannot_be_listed_are_no_background(dataset, target, is_described):
    dataset.write({"a/labels/a.txt": ROW} | ({"data.yaml": "train: [a, b]\nnames: [cat]"} if is_described else {}))
    dataset.images("a/images/a.jpg", "b/images/b.jpg")
    (dataset.root / "b/labels").symlink_to(target)
    annotations = dataset.scan()
    assert list(dataset.rows(annotations)) == ["a/images/a.jpg"]
    assert [(problem.file, problem.severity) for problem in annotations.problems] == [
        (str(dataset.root / "b/labels"), "error")
    ]


@pytest.mark.parametrize("layout", ["voc", "yolo", "described"])
def test_an_image_in_training_and_in_validation_is_named(dataset, layout, assert_problems):
    dataset.images("images/a.jpg", "images/b.jpg")
    if layout == "voc":
        dataset.write({f"Annotations/{name}.xml": dataset.voc() for name in "ab"})
        dataset.write({"ImageSets/train.txt": "a", "ImageSets/val.txt": "b\na", "ImageSets/trainval.txt": "a\nb"})
    else:
        dataset.write({"labels/a.txt": ROW, "train.txt": "images/a.jpg", "val.txt": "images/b.jpg\nimages/a.jpg"})
        dataset.write({"data.yaml": "train: train.txt\nval: val.txt\nnames: [cat]"} if layout == "described" else {})
    for split, count in {"train": 1, "val": 2, "all": 2}.items():
        annotations = dataset.scan(split=split)
        assert len(annotations) == count
        assert_problems(annotations, [(2, 'in the training list "train.txt" too')])


def test_an_empty_training_list_is_named(dataset, assert_problems):
    dataset.write({"train.txt": "", "val.txt": "images/a.jpg", "labels/a.txt": ROW})
    dataset.images("images/a.jpg")
    assert_problems(dataset.scan(), [(None, "the training list is empty")])


@pytest.mark.parametrize(
    ("training", "held_out"),
    [("train", "dev"), ("train", "eval"), ("TrainData", "TestData"), ("trainset", "valset"), ("train2012", "test2007")],
)
def test_other_names_of_splits_agree_too(dataset, training, held_out):
    write_splits(dataset, "voc", **{training: TRAINING, held_out: ["fly"]})
    assert dataset.scan(held_out).classes == TRAINING


def test_no_training_split_is_guessed_among_several_or_from_part_of_a_word(dataset):
    write_splits(dataset, "voc", train1=TRAINING, train2=TRAINING, test3=["fly"], contrain=TRAINING, contest=["fly"])
    assert dataset.scan("test3").classes == dataset.scan("contest").classes == ["fly"]


def test_the_order_of_numbers_is_doubted_in_the_classes_taken_from_training(dataset):
    dataset.images(*(f"train/{number}/a.jpg" for number in range(12)), "val/2/a.jpg")
    with pytest.warns(DataWarning, match="'10' has the label 2"):
        assert classified(dataset.root / "val")[1] == [4]
