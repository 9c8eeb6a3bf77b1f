"""Sheets as people save them, and the labels in any table."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import stoker
from clips import babble, write_clips
from stoker.errors import ArgumentError, DataError, DataWarning, LimitError
from support import encode, noise
from table_writers import hugging_face

CLEAN = "image,label\n0.jpg,cat\n1.jpg,dog\n2.jpg,café\n"
FILES = ["0.jpg", "1.jpg", "2.jpg"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for number, name in enumerate(FILES):
        (tmp_path / name).write_bytes(encode(noise(40, 60, 3, seed=number), "JPEG"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def sheet(folder, content, name="table.csv", **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return stoker.scan(folder / name, **options)


def labelled(labels, **options):
    return stoker.scan({"image": FILES, "label": labels}, **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\n,\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace(".jpg", ""),
        CLEAN.replace("image,label", '"File Name","LABEL"'),
        "Pets, spring 2024\n\n" + CLEAN,
        "Image\n" + CLEAN,
        "Pets;;\n;;\n" + CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("1.jpg", "image,label\n1.jpg"),
        ",image,label\n0,0.jpg,cat\n1,1.jpg,dog\n2,./2.jpg,café",
    ],
)
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(folder, content):
    data = sheet(folder, content)
    assert data.files == [str(folder / name) for name in FILES]
    assert [data.classes[label] for label in data.labels] == ["cat", "dog", "café"]


def test_a_bad_row_costs_that_row_and_is_placed(folder):
    with pytest.warns(DataWarning, match="4 problems"):
        data = sheet(folder, "Title\nimage,label\n0.jpg,cat\n1.jpg,\n\n7.jpg,cat\n,cat\n2.jpg,big, red\n")
    assert len(data) == 1
    expected = {4: "no 'label'", 6: "there is no file", 7: "no 'image'", 8: "3 cells"}
    assert [problem.line for problem in data.problems] == list(expected)
    assert all(words in problem.message for words, problem in zip(expected.values(), data.problems, strict=True))


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("path,breed\n0.jpg,pug\n", {}, r"'path', 'breed'.*usual name for labels.*columns="),
        (CLEAN, {"columns": {"label": "breed"}}, "no column 'breed'; its columns are 'image', 'label'"),
        (CLEAN, {"keep": ["id"]}, "no column 'id'"),
        ("0.jpg,cat\n1.jpg,dog\n", {}, "no header names"),
        ("", {}, "it is empty"),
        ("image,label\n", {}, "no rows"),
        ('image,label\n0.jpg,"cat\n1.jpg,dog\n', {}, r"table.csv:2: a quotation"),
        ("image,label,label\n0.jpg,a,b\n", {}, "two columns are called 'label'"),
        ("image,label\n9.jpg,cat\n", {}, "no row can be used.*table.csv:2: there is no file.*root="),
        ("image,label\n0.jpg,1\n1.jpg,2\n2.jpg,2\n0.jpg,l\n", {}, "holds numbers, but also 'l'"),
        ("image,label\n0,1.5\n1,\u22122.5\n2,3.5\n", {}, "table.csv:3: .* but also '\u22122.5'"),
        ('image,label\n0,1.5\n1,"1,234.5"\n', {}, "table.csv:3: .* but also '1,234.5'"),
        ("image\tlabel\n0\t1,5\n1\t2,25\n", {}, "table.csv:2: .* but also '1,5'"),
        ("Id,Target\n0,16 0\n1,7 1 2\n2,5\n", {}, "but also '16 0'.*tags"),
        ("image,x,y\n0,3,4\n", {}, "usual name for labels"),
        (CLEAN, {"classes": ["bird"]}, "none of the classes"),
    ],
)
def test_a_sheet_that_cannot_be_read_says_why(folder, content, options, words):
    with pytest.raises(DataError, match=words):
        sheet(folder, content, **options)


def test_a_kaggle_folder_is_read_by_its_table(folder):
    for split in ("train", "test"):
        (folder / "kaggle" / f"{split}_images").mkdir(parents=True)
        for name in FILES:
            (folder / "kaggle" / f"{split}_images" / name).write_bytes((folder / name).read_bytes())
    (folder / "kaggle/sample_submission.csv").write_text("id,breed\n0,pug\n")
    (folder / "kaggle/train.csv").write_text("id,breed,age\n0,pug,1.5\n2,akita,\n")
    for where in ("kaggle", "kaggle/train.csv"):
        batch = next(
            iter(stoker.ClassificationLoader(where, batch_size=2, columns={"label": "BREED"}, keep=["age", "id"]))
        )
        assert (batch["labels"].tolist(), batch["id"].tolist()) == ([1, 0], [0, 2])
        np.testing.assert_array_equal(batch["age"], [1.5, np.nan])
    (folder / "kaggle/train.csv").write_text("id,label\n0,pug\n2,akita\n")
    assert stoker.ClassificationLoader("kaggle", batch_size=2).files[1] == str(folder / "kaggle/train_images/2.jpg")
    assert stoker.ClassificationLoader("kaggle/train.csv", root="kaggle/test_images", batch_size=2).files[0] == str(
        folder / "kaggle/test_images/0.jpg"
    )


def test_a_class_has_one_label_in_every_split(folder):
    sheet(folder, CLEAN, "train.csv")
    assert sheet(folder, "image,label\n1.jpg,dog\n", "val.csv").labels.tolist() == [2]
    assert stoker.scan(folder, split="val").labels.tolist() == [2]
    table = {"image": FILES, "label": ["cat", "dog", "ant"], "split": ["train", "valid", "train"]}
    assert stoker.scan(table, split="val").labels.tolist() == [2]
    splits = {"train": pd.DataFrame(table).iloc[:, :2], "test": pd.DataFrame(table).iloc[1:2, :2]}
    assert stoker.scan(splits, split="test").labels.tolist() == [2]
    with pytest.warns(DataWarning, match="only train was read"):
        assert stoker.scan(table).labels.tolist() == [1, 0]
    with pytest.warns(DataWarning, match="not in the training split"):
        assert sheet(folder, "image,label\n1.jpg,ant\n0.jpg,cat\n", "test.csv").labels.tolist() == [3, 1]


@pytest.mark.parametrize(
    ("role", "training", "held_out", "labels"),
    [
        ("label", ["-2", "0", "1"], ["0", "1"], [1, 2]),
        ("label", ["2a", "b", "7"], ["7"], [1]),
        ("label", ["0", "1"], ["10", "2"], [10, 2]),
        ("tags", ["0 3", "1"], ["0 2", "1"], [[1, 0, 1, 0], [0, 1, 0, 0]]),
    ],
)
def test_a_split_of_numbers_is_numbered_as_its_training_split_too(folder, role, training, held_out, labels):
    for name, cells in {"train.csv": training, "val.csv": held_out}.items():
        data = sheet(folder, f"image,{role}\n" + "".join(f"{row},{cell}\n" for row, cell in enumerate(cells)), name)
    assert data.labels.tolist() == labels


def test_splits_may_be_numbers(folder):
    table = {"image": FILES, "label": [0, 1, 2], "split": [0, 1, 0]}
    assert stoker.scan(table, split="1").labels.tolist() == [1]
    with pytest.raises(ArgumentError, match="several splits"):
        stoker.scan(table)


@pytest.mark.parametrize(
    ("images", "labels", "words"),
    [
        (FILES, [0, -1, 1], "one more than its number"),
        (FILES, [34.0, None, 50.0], "read as classes"),
        (FILES, ["1.5", "2.5", "3"], "numbers as text"),
        (FILES, ["cat", "Cat ", "dog"], "'Cat ' and 'cat'"),
        (["0.jpg", "1.jpg", "0"], ["cat", "cat", "dog"], "0.jpg has rows of several classes"),
    ],
)
def test_labels_that_were_likely_meant_otherwise_are_warned_of(folder, images, labels, words):
    with pytest.warns(DataWarning, match=words):
        stoker.scan({"image": images, "label": labels})


def test_classes_choose_and_order_columns_of_labels(folder):
    data = sheet(folder, "image,a,b,c\n0,1,0,0\n", columns={"label": ["a", "b", "c"]}, classes=["c", "b", "a"])
    assert (data.classes, data.labels.tolist()) == (["c", "b", "a"], [[0, 0, 1]])


def test_frames_of_unusual_shapes(folder):
    frame = pd.DataFrame({"image": FILES, "label": [2, 0, 1]})
    for table in (frame.set_index("image", drop=False), frame.set_index("image")["label"]):
        assert stoker.scan(table).labels.tolist() == [2, 0, 1]
    with pytest.raises(DataError, match="two columns are called 'label'"):
        stoker.scan(frame[["image", "label", "label"]])


def test_numbers_are_their_own_labels_and_names_are_sorted(folder):
    assert labelled([10, 2, 2]).labels.tolist() == [10, 2, 2]
    assert labelled([1, -1, 1]).classes == ["-1", "1"]
    assert labelled([True, False, True]).classes == ["False", "True"]
    assert labelled([1, 0, 1], classes=["no", "yes"]).labels.tolist() == [1, 0, 1]
    assert labelled(pd.Series(["b", "a", "b"], dtype="category")).labels.tolist() == [1, 0, 1]
    assert sheet(folder, "image,label\n0,007\n1,012\n", classes=["012", "007"]).labels.tolist() == [1, 0]
    with pytest.raises(DataError, match="the label 2, and there are only 2 classes"):
        labelled([2, 0, 1], classes=["no", "yes"])
    with pytest.warns(DataWarning, match="row 1: it has no 'label'"):
        assert stoker.scan(pd.DataFrame({"image": FILES, "label": [3, None, 1]})).labels.tolist() == [3, 1]


def test_hugging_faces_class_names_keep_their_order(folder):
    import datasets

    table = hugging_face({"image": FILES, "fruit": [1, 0, 1]}).cast_column(
        "fruit", datasets.ClassLabel(names=["pear", "fig", "lime"])
    )
    table.to_parquet(folder / "all.parquet")
    datasets.DatasetDict(train=table, test=table.select([1])).save_to_disk(folder / "saved")
    for data in (stoker.scan(table), stoker.scan("all.parquet"), stoker.scan("saved", split="train")):
        assert (data.classes, data.labels.tolist()) == (["pear", "fig", "lime"], [1, 0, 1])
    assert stoker.scan("saved", split="test").labels.tolist() == [0]
    with pytest.warns(DataWarning, match="1 samples are of other classes"):
        assert stoker.scan(table, classes=["fig"]).labels.tolist() == [0, 0]


TAGS = [[1, 0, 1], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("image,label\n0,\"['a', 'c']\"\n1,[]\n2,['b']\n", None),
        ("image,label\n0,['a' 'c']\n1,[]\n2,['b']\n", None),
        ("image,label\n0,[0 2]\n1,[]\n2,[1]\n", None),
        ('image,label\n0,"[1, 0, 1]"\n1,"[0, 0, 0]"\n2,"[0, 1, 0]"\n', None),
        ("image,tags\n0,a c\n1,\n2,b\n", None),
        ("image,findings\n0,a x|c\n1,\n2,b\n", {"tags": "findings"}),
        ("image;tags\n0;0,2\n1;\n2;1\n", None),
        ("image,a,b,c\n0,True,False,TRUE\n1,False,False,FALSE\n2,False,True,FALSE\n", {"label": ["a", "b", "c"]}),
        ("image,a,b,c\n0,1,0,1\n1,0,0,0\n2,0,1,0\n", {"label": ["a", "b", "c"]}),
    ],
)
def test_several_classes_are_a_row_of_flags(folder, content, columns):
    data = sheet(folder, content, columns=columns)
    batch = next(iter(stoker.ClassificationLoader(data, batch_size=3)))
    assert (data.label_type, batch["labels"].dtype, batch["labels"].tolist()) == ("tags", np.float32, TAGS)
    assert data.select([2, 0]).labels.tolist() == [TAGS[2], TAGS[0]]


def test_floats_are_values_to_regress(folder):
    assert sheet(folder, "image;target\n0;1,5\n1;-2\n").labels.tolist() == [1.5, -2]
    with pytest.warns(DataWarning, match="does not have 2 numbers"):
        data = labelled([[0.5, 2], [1.0], [3, 4]])
    assert next(iter(stoker.ClassificationLoader(data, batch_size=3)))["labels"].tolist() == [[0.5, 2], [3, 4]]
    with pytest.warns(DataWarning, match="not finite"):
        assert len(labelled([0.5, np.inf, 1.0])) == 2


def test_tags_and_values_are_mixed_as_their_images_are(folder):
    options = {"batch_size": 3, "train": True, "seed": 1, "mixup": 8}
    by_class = next(iter(stoker.ClassificationLoader(labelled([0, 1, 2]), **options)))["labels"]
    assert 0.1 < by_class[0].max() < 0.9
    for labels, targets in [([[0, 2], [], [1]], TAGS), ([0.5, 7, -1], [0.5, 7, -1])]:
        loader = stoker.ClassificationLoader(labelled(labels), **options)
        np.testing.assert_allclose(next(iter(loader))["labels"], by_class @ np.array(targets), atol=1e-5)
        loader.preview(folder / "preview.png")
    with pytest.raises(ArgumentError, match="label_smoothing needs classes"):
        stoker.ClassificationLoader(labelled([0.5, 7, -1]), batch_size=1, label_smoothing=0.1)


def test_images_without_labels(folder):
    with pytest.warns(DataWarning, match="no folders of classes"):
        flat = stoker.ClassificationLoader(folder, batch_size=3)
    with pytest.warns(DataWarning, match="found no labels"):
        listed = stoker.ClassificationLoader({"image": FILES, "id": [4, 5, 6]}, batch_size=3)
    for loader in (flat, listed):
        assert (next(iter(loader))["labels"].tolist(), loader.classes) == ([-1] * 3, [])


CORNERS = [[30, 20, 58, 38], [25, 22, 50, 39]]
WIDTHS = [[x1, y1, x2 - x1, y2 - y1] for x1, y1, x2, y2 in CORNERS]


@pytest.mark.parametrize(
    ("columns", "options"),
    [
        ({"objects": [{"bbox": WIDTHS, "category": ["b", "a"]}]}, {}),
        ({"objects": [{"bbox": CORNERS, "category": ["b", "a"]}]}, {}),
        ({"objects": [[{"bbox": box, "label": name} for box, name in zip(WIDTHS, "ba", strict=True)]]}, {}),
        ({"boxes": [CORNERS], "labels": [[1, 0]]}, {"box_format": "xyxy"}),
        ({"bbox": WIDTHS, "class": ["b", "a"]}, {}),
        (
            dict(zip(["xmin", "ymin", "xmax", "ymax"], zip(*CORNERS, strict=True), strict=True))
            | {"class": ["b", "a"]},
            {},
        ),
        (
            {
                "boxes": [(np.array(CORNERS) / [60, 40, 60, 40]).tolist()],
                "label": [[1, 0]],
                "width": [60],
                "height": [40],
            },
            {"box_format": "xyxy"},
        ),
    ],
)
def test_boxes_in_their_usual_forms(folder, columns, options):
    data = stoker.scan({"image": ["0.jpg"] * len(next(iter(columns.values()))), **columns}, **options)
    assert len(data) == 1
    np.testing.assert_allclose(data[0]["gt_bboxes"], CORNERS, atol=1e-4)
    assert data[0]["gt_labels"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("header", "cells"),
    [("xmin,xmax,ymin,ymax", "2,8,4,10"), ("left,top,right,bottom", "2,4,8,10"), ("x_center,y_center,w,h", "5,7,6,6")],
)
def test_the_names_of_their_columns_tell_how_boxes_are_written(folder, header, cells):
    data = sheet(folder, f"image,{header},name\n0,{cells},cat\n", columns={"bbox": header.split(",")})
    assert (data[0]["gt_bboxes"].tolist(), data.classes) == ([[2, 4, 8, 10]], ["cat"])


def test_rows_of_boxes_are_joined_by_their_files_and_a_bad_one_costs_only_itself(folder):
    header = "filename,xmin,ymin,xmax,ymax,class\n"
    for split in ("train", "valid"):
        (folder / split).mkdir()
        (folder / split / "0.jpg").write_bytes((folder / "0.jpg").read_bytes())
        (folder / split / "boxes.csv").write_text(f"{header}0.jpg,1,1,9,9,a\n0,2,2,8,8,a\n")
    data = stoker.scan("*/boxes.csv", split="all")
    assert [len(data[index]["gt_bboxes"]) for index in range(len(data))] == [2, 2]
    with pytest.warns(DataWarning):
        data = sheet(folder, f"{header}0,x,1,9,9,a\n0,2,2,8,8,a\n0,2,2,5,8,8,a\n")
    assert (data[0]["gt_bboxes"].tolist(), [problem.line for problem in data.problems]) == ([[2, 2, 8, 8]], [2, 4])
    with pytest.warns(DataWarning, match=r"one of \['species'\] holds classes"):
        sheet(folder, header.replace("class", "species") + "0,2,2,8,8,a\n")


def test_boxes_that_are_ambiguous_or_broken_are_pointed_out(folder):
    with pytest.warns(DataWarning, match="corners would fit too"):
        stoker.scan({"image": ["0.jpg"], "boxes": [[[1, 2, 8, 9]]]})
    with pytest.raises(DataError, match="fractions"):
        stoker.scan({"image": ["0.jpg"], "boxes": [[[0.1, 0.2, 0.8, 0.9]]]})
    objects = [
        {"bbox": [[9, 9, 2, 2], [1, 2, 3], [9, 9, -1, 2]], "category": [0, 0, 0]},
        {"bbox": [], "category": [0]},
        None,
    ]
    with pytest.warns(DataWarning):
        data = stoker.scan({"image": FILES, "objects": objects})
    assert (len(data), len(data[0]["gt_bboxes"]), len(data.problems)) == (1, 1, 4)


def test_common_voices_list_with_its_stray_quotation_marks(folder):
    write_clips(folder / "clips", [babble(3200, seed) for seed in range(3)])
    sentences = ['"Open, she said', "Plain.", 'Close"']
    data = sheet(
        folder,
        "client_id\tpath\tsentence\n" + "".join(f"x\t{n}.wav\t{text}\n" for n, text in enumerate(sentences)),
        "train.tsv",
    )
    assert (data.transcripts, data.select([2, 0]).transcripts) == (sentences, sentences[::-2])
    segments = stoker.scan({"audio": ["clips/0.wav"] * 2, "text": ["a", "b"], "start": [0.05, 0], "end": [0.15, 0.05]})
    assert [len(segments.load(index)[0]) for index in (0, 1)] == [1600, 800]


def test_json_lines_that_are_broken_cost_their_rows(folder):
    lines = [
        '{"image": "0.jpg", "label": 1}',
        '{"image": "1.jpg", "label": "x"}',
        "{oops",
        "3",
        '{"image": "2.jpg", "label": 0}',
    ]
    with pytest.warns(DataWarning):
        data = sheet(folder, "\n".join(lines), "table.jsonl")
    assert (data.labels.tolist(), [problem.line for problem in data.problems]) == ([1, 0], [2, 3, 4])


def test_parquet_with_a_null_a_cut_or_one_huge_group(folder, limits):
    images = [(folder / "0.jpg").read_bytes(), None, (folder / "2.jpg").read_bytes()]
    pq.write_table(pa.table({"image": images, "label": [0, 1, 2]}), "nulls.parquet")
    with pytest.warns(DataWarning, match=r"nulls.parquet: row 1: it has no 'image'"):
        data = stoker.scan("nulls.parquet")
    np.testing.assert_array_equal(data.read_image(1), stoker.read_image("2.jpg"))
    (folder / "cut.parquet").write_bytes((folder / "nulls.parquet").read_bytes()[:-20])
    with pytest.raises(DataError, match=r"cut\.parquet: it is no whole Parquet"):
        stoker.scan("cut.parquet")
    limits(max_image_bytes=1000)
    with pytest.raises(LimitError, match="row_group_size"):
        stoker.scan("nulls.parquet", keep="label")


def test_an_index_of_paths_is_not_kept_since_their_files_may_change(folder):
    pd.DataFrame({"image": FILES, "label": [0, 1, 2]}).to_parquet("paths.parquet")
    assert len(stoker.scan("paths.parquet")) == 3
    (folder / "1.jpg").unlink()
    with pytest.warns(DataWarning, match="there is no file"):
        assert len(stoker.scan("paths.parquet")) == 2


def test_a_cached_index_does_not_repeat_how_its_files_were_found(folder):
    (folder / "hub").mkdir()
    for split in ("train", "test"):
        table = pa.table({"image": [(folder / "0.jpg").read_bytes()], "label": ["cat"]})
        pq.write_table(table, folder / f"hub/{split}-00000.parquet")
    for _ in range(2):
        with pytest.warns(DataWarning, match="only train was read"):
            stoker.scan("hub")
        assert stoker.scan("hub/train-*.parquet").notes == []
