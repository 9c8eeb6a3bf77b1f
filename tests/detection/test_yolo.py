import struct
from pathlib import Path

import pytest

from stoker.errors import ArgumentError, DataError, NotFoundError

ROW = "0 0.5 0.5 0.25 0.5\n"
BOX = (30, 15, 50, 45)
CAT = [("cat", *BOX)]


@pytest.mark.parametrize(
    ("label", "image", "names", "path"),
    [
        ("labels/a.txt", "images/a.jpg", "classes.txt", "."),
        ("labels/a.txt", "images/a.jpg", "classes.txt", "images"),
        ("labels/a.txt", "images/a.jpg", "classes.txt", "labels"),
        ("labels/a.txt", "images/a.jpg", "classes.txt", "labels/a.txt"),
        ("Labels/a.TXT", "Images/a.JPG", "Labels/classes.txt", "."),
        ("labels/train/a.txt", "images/train/a.jpg", "classes.txt", "images/train"),
        ("train/labels/a.txt", "train/images/a.jpg", "obj.names", "train"),
        ("labels/a.txt", "a.jpg", "classes.txt", "."),
        ("a.txt", "a.jpg", "classes.txt", "."),
        ("a.jpg.txt", "a.jpg", "classes.txt", "."),
    ],
)
def test_layouts_without_a_description(dataset, label, image, names, path):
    dataset.write({label: ROW, names: "cat\n", "README.txt": "Our cats\n"})
    dataset.images(image)
    assert dataset.clean_rows(path) == {image: CAT}


@pytest.mark.parametrize(
    "settings",
    [
        "train: images/train",
        "train: ../images/train\nval: ../images/val",
        "path: ../datasets/set\ntrain: images/train\nval: images/train\ntest:",
        r"train: C:\Users\me\cats\images\train",
        "train: [./images/train/]",
        "train: list.txt\ndownload: |\n  print(1)",
    ],
)
def test_paths_in_a_description(dataset, settings):
    dataset.write({"data.yaml": f"{settings}\nnames: [cat]\n", "labels/train/a.txt": ROW})
    dataset.write({"list.txt": "./images/train/a.jpg\n"})
    dataset.images("images/train/a.jpg")
    assert dataset.clean_rows() == dataset.clean_rows("data.yaml") == {"images/train/a.jpg": CAT}


@pytest.mark.parametrize("description", ["data.yaml", "obj.data", "train.txt", None])
def test_splits(dataset, description):
    dataset.images("train/images/a.jpg", "valid/images/a.jpg")
    dataset.write({"train/labels/a.txt": ROW, "valid/labels/a.txt": ROW * 2, "obj.names": "cat"})
    if description == "data.yaml":
        dataset.write({description: "train: ../train/images\nval: ../valid/images\nnames: [cat]"})
    elif description:
        dataset.write({f"{split}.txt": rf"data\{split}\images\a.jpg" for split in ("train", "valid")})
    if description == "obj.data":
        dataset.write({description: "train = data/train.txt\nvalid = data/valid.txt\nnames = data/obj.names"})
    default = dataset.scan()
    assert dataset.rows(default) == {"train/images/a.jpg": CAT}
    assert "only train was read" in default.notes[0]
    assert dataset.clean_rows(split="val") == {"valid/images/a.jpg": CAT * 2}
    assert len(dataset.clean_rows(split="all")) == 2


def test_an_absent_split_is_not_replaced_by_another(dataset):
    dataset.write({"data.yaml": "train: train/images\nval: images\nnames: [cat]", "labels/a.txt": ROW})
    dataset.images("images/a.jpg")
    with pytest.raises(NotFoundError, match=r'data\.yaml: "train/images" was not found'):
        dataset.scan()
    assert dataset.clean_rows(split="val") == {"images/a.jpg": CAT}


def test_image_root(dataset):
    dataset.write({"export/labels/day/a.txt": ROW, "export/classes.txt": "cat"})
    dataset.images("shots/day/a.jpg")
    assert dataset.clean_rows("export", image_root=dataset.root / "shots") == {"shots/day/a.jpg": CAT}
    with pytest.raises(DataError, match="image_root="):
        dataset.scan("export")


def test_text_as_editors_save_it(dataset, saved):
    files = {"data.yaml": "train: train.txt\nnames:\n  0: 猫\n", "train.txt": "a.jpg\n", "a.txt": ROW * 2}
    dataset.write({name: saved(text) for name, text in files.items()})
    dataset.images("a.jpg")
    assert dataset.clean_rows() == {"a.jpg": [("猫", *BOX)] * 2}


@pytest.mark.parametrize(
    "row",
    [
        "0\t0.5\t0.5\t0.25\t0.5",
        "  0.0   .5 5e-1\u00a00.25 0.5  # checked",
        "0 0,5 0,5 0,250 0,5",
        "0,0.5,0.5,0.25,0.5",
        "0;0,5;0,5;0,25;0,5",
        "cat 0.5 0.5 0.25 0.5",
        "0 0.375 0.5 0.5 0.25 0.625 0.75",
    ],
)
def test_spellings_of_a_row(dataset, row):
    dataset.write({"a.txt": row, "classes.txt": "cat"})
    dataset.images("a.jpg")
    assert dataset.clean_rows() == {"a.jpg": CAT}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 0.5 0.5 0.25", "4 columns"),
        ("0 0.5 0.5 0.25 0.5 0.9", "sixth column"),
        ("0 0.5 half 0.25 0.5", '"half" is not a number'),
        ("0 40 30 20 30", "40 is not a fraction"),
        ("0 0.5 0.5 0 0.5", "no area"),
        ("1 0.5 0.5 0.25 0.5", 'class "1"'),
        ("-1 0.5 0.5 0.25 0.5", 'class "-1"'),
        ("0.5 0.5 0.5 0.25 0.5", 'class "0.5"'),
    ],
)
def test_a_bad_row_costs_that_row(dataset, row, cause):
    dataset.write({"a.txt": f"{ROW}\n{row}\n{ROW}", "classes.txt": "cat"})
    dataset.images("a.jpg")
    annotations = dataset.scan()
    [problem] = annotations.problems
    assert dataset.rows(annotations) == {"a.jpg": CAT * 2}
    assert (problem.file, problem.line) == (str(dataset.root / "a.txt"), 3)
    assert cause in problem.message
    assert row in problem.message


def test_bad_images_and_labels_without_one_are_reported(dataset):
    huge = b"\xff\xd8\xff\xc0\x00\x11\x08" + struct.pack(">HH", 60_000, 60_000)
    dataset.write({"images/broken.jpg": "<html>", "images/huge.jpg": huge})
    dataset.write({"labels/a.txt": ROW, "labels/gone.txt": ROW, "labels/day/b.txt": ROW})
    dataset.images("images/a.jpg")
    annotations = dataset.scan()
    assert len(annotations) == 1
    assert [Path(p.file).name for p in annotations.problems] == ["broken.jpg", "huge.jpg", "day", "gone.txt"]


def test_keypoints_are_not_taken_for_a_polygon(dataset):
    dataset.write({"data.yaml": "train: .\nnames: [cat]\nkpt_shape: [2, 2]", "a.txt": f"{ROW[:-1]} 0 0 1 1"})
    dataset.images("a.jpg")
    assert dataset.clean_rows() == {"a.jpg": CAT}


def test_what_class_numbers_mean(dataset):
    dataset.write({"a.txt": "2" + ROW[1:] + ROW})
    dataset.images("a.jpg")

    def read(**options):
        annotations = dataset.scan(**options)
        return annotations.classes, annotations[0]["gt_labels"].tolist()

    assert read() == (["0", "1", "2"], [2, 0])
    assert read(classes=["c", "b", "a"]) == (["c", "b", "a"], [2, 0])
    dataset.write({"data.yaml": "names: {2: no, 0: 007, 1: 1.10}"})
    assert read() == (["007", "1.10", "no"], [2, 0])
    assert read(classes=["no", "007"]) == (["no", "007"], [0, 1])


def test_misspelt_classes_are_not_taken_for_new_names(dataset):
    dataset.write({"a.txt": ROW, "data.yaml": "names: [cat, dog]"})
    dataset.images("a.jpg")
    for misspelt in (["Dog"], ["dgo"], ["Dog", "Cat"]):
        with pytest.raises(ArgumentError, match='own names, which are "cat", "dog"; spell'):
            dataset.scan(classes=misspelt)
    for renamed in (["Cat", "Dog"], ["Katze", "Hund"]):
        assert dataset.rows(dataset.scan(classes=renamed)) == {"a.jpg": [(renamed[0], *BOX)]}


def test_a_path_from_the_working_directory(dataset, monkeypatch):
    dataset.write({"settings/data.yaml": "path: my/set\ntrain: images\nnames: [cat]", "my/set/labels/a.txt": ROW})
    dataset.images("my/set/images/a.jpg")
    monkeypatch.chdir(dataset.root)
    assert dataset.clean_rows("settings/data.yaml") == {"my/set/images/a.jpg": CAT}


@pytest.mark.parametrize(
    "text",
    [
        "names: [cat\ntrain: images",
        "",
        "names: {cat: dog}",
        "names: {4000000000: cat}",
        pytest.param("names: " + "[" * 100_000, id="deep"),
        pytest.param(
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)),
            id="aliases",
        ),
    ],
)
def test_an_unreadable_description_raises(dataset, text):
    dataset.write({"data.yaml": text, "a.txt": ROW})
    dataset.images("a.jpg")
    with pytest.raises(DataError, match=r"data\.yaml"):
        dataset.scan()


@pytest.mark.parametrize(("names", "cause"), [("", "is empty"), ("\ncat\n", "blank line")])
def test_a_doubtful_list_of_names_is_reported(dataset, names, cause):
    dataset.write({"classes.txt": names, "a.txt": ROW})
    dataset.images("a.jpg")
    [problem] = dataset.scan().problems
    assert (Path(problem.file).name, problem.severity) == ("classes.txt", "warning")
    assert cause in problem.message


def test_minival_is_not_val(dataset):
    description = "train: images/train\nval: images/val\nnames: [cat]\n"
    dataset.write({"data.yaml": description, **{f"labels/{name}/a.txt": "" for name in ("train", "val", "mini")}})
    dataset.images("images/train/a.jpg", "images/val/a.jpg", "images/mini/a.jpg")
    with pytest.raises(ArgumentError, match='no split "minival"'):
        dataset.scan(split="minival")
    dataset.write({"data.yaml": f"{description}minival: images/mini\n"})
    assert list(dataset.clean_rows(split="minival")) == ["images/mini/a.jpg"]
    assert list(dataset.clean_rows(split="val")) == ["images/val/a.jpg"]
