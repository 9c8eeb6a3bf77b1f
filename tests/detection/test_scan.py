"""What holds for every format: arguments, the disk's oddities, the result and its pickling."""

import json
import os
import pickle
import random
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from stoker import StokerError
from stoker.detection import Annotations, Problem, scan
from stoker.errors import ArgumentError, DataError, DataWarning, NotFoundError, StateError
from support import STORED

ROW = "0 0.5 0.5 0.25 0.5\n"


@pytest.fixture
def annotations(dataset):
    dataset.write({"a.xml": dataset.voc(), "b.xml": "<annotation/>", "c.xml": "<annotation>"})
    dataset.images("a.jpg", "b.jpg", "c.jpg")
    return dataset.scan()


def test_a_sample_has_the_promised_types(annotations):
    for sample, count in zip(annotations, [1, 0], strict=True):
        assert type(sample["filename"]) is str
        assert (sample["gt_bboxes"].dtype, sample["gt_bboxes"].shape) == (np.float32, (count, 4))
        assert (sample["gt_labels"].dtype, sample["gt_labels"].shape) == (np.int64, (count,))
        assert sample["groundtruth_is_crowd"].shape == (count,)
    assert repr(annotations) == "Annotations(format='voc', images=2, boxes=1, classes=1, problems=1)"


def test_indexing(annotations):
    assert annotations[-1]["filename"] == annotations[np.uint8(1)]["filename"] != annotations[0]["filename"]
    for index in (2, -3, 2**70):
        with pytest.raises(IndexError, match="out of range for 2 images"):
            annotations[index]
    with pytest.raises(TypeError):
        annotations[0.0]
    annotations[0]["gt_bboxes"][:] = 0
    assert annotations[0]["gt_bboxes"].tolist() == [[30, 15, 50, 45]]


def test_one_warning_sums_up_the_problems(dataset):
    dataset.write({"a.txt": ROW + "0 0.5\n" * 5})
    dataset.images("a.jpg")
    with pytest.warns(DataWarning, match=r"(?s)5 problems.*a\.txt:2: .*and 2 more") as caught:
        scan(dataset.root)
    assert [warning.filename for warning in caught] == [__file__]


def test_pickling(dataset, annotations):
    copy = pickle.loads(pickle.dumps(annotations))
    assert (dataset.rows(copy), copy.problems) == (dataset.rows(annotations), annotations.problems)
    assert copy._table.fingerprint() == annotations._table.fingerprint()


def restored(state) -> Annotations:
    result = Annotations.__new__(Annotations)
    result.__setstate__(state)
    return result


def test_bytes_of_version_1_still_load():
    stored = restored((STORED / "annotations-v1.bin").read_bytes())
    assert (stored.format, stored.classes, len(stored)) == ("voc", ["cat", "dog"], 2)
    assert Path(stored[0]["filename"]).name == "a.jpg"
    assert stored[0]["gt_bboxes"].tolist() == [[1, 2, 3, 4], [30, 15, 50, 45]]
    assert stored[0]["gt_labels"].tolist() == [1, 0]
    assert [(type(p), Path(p.file).name, p.line) for p in stored.problems] == [(Problem, "c.xml", 1)]
    assert stored._table.fingerprint() == 0x4702C80DD2B79A6D


def test_bytes_of_version_2_keep_the_fingerprint_of_what_was_written():
    stored = restored((STORED / "annotations-v2.bin").read_bytes())
    assert (stored.classes, stored[3]["groundtruth_is_crowd"].tolist()) == (["cat", "dog"], [True])
    assert stored._table.fingerprint() == 0x457928CC1AF158A8 != stored._table.content_hash()


def test_damaged_or_newer_bytes_are_refused(annotations):
    state = annotations.__getstate__()
    for whole in (state["columns"], (STORED / "annotations-v2.bin").read_bytes()):
        for damaged in (b"", whole[:-1], whole[:60] + bytes([whole[60] ^ 1]) + whole[61:]):
            with pytest.raises(StateError, match="damaged"):
                restored(state | {"columns": damaged})
    with pytest.raises(StateError, match="version 5"):
        restored(state | {"_pickle_version": 5})


def test_a_pack_that_was_pickled_in_version_2_opens():
    method = "cbuiltins\ngetattr\n(cstoker.detection._annotations\nAnnotations\nV_of_pack\ntR"
    call = f"{method}(V{STORED}/pack-v2/detection\ntR."
    assert pickle.loads(call.encode())[1]["gt_bboxes"].tolist() == [[2, 3, 10, 11]]


def test_the_fingerprint_follows_the_labels_and_not_the_folder(dataset):
    for folder, row in {"here": ROW, "there": ROW, "changed": ROW.replace("25", "26")}.items():
        dataset.write({f"{folder}/a.txt": row})
        dataset.images(f"{folder}/a.jpg")
    here, there, changed = (dataset.scan(name)._table.fingerprint() for name in ("here", "there", "changed"))
    assert here == there != changed


def test_order_and_labels_do_not_depend_on_threads(dataset):
    names = [f"{folder}/{number}" for folder in ("a", "a-b", "a/b") for number in range(300)]
    dataset.write({f"{name}.xml": dataset.voc((name, 1, 2, 3, 4)) for name in names})
    dataset.images(*(f"{name}.jpg" for name in names))
    expected = sorted((f"{name}.jpg", [(name, 1, 2, 3, 4)]) for name in names)
    for threads in (1, 3):
        assert list(dataset.clean_rows(threads=threads).items()) == expected


def test_a_relative_path_gives_absolute_filenames(dataset, monkeypatch):
    dataset.write({"labels/a.txt": ROW})
    dataset.images("images/a.jpg")
    monkeypatch.chdir(dataset.root / "labels")
    assert scan("..")[0]["filename"] == str(dataset.root / "images/a.jpg")


def test_the_format_with_most_to_say_is_detected_and_another_can_be_named(dataset):
    dataset.write({"a.txt": ROW, "b.txt": ROW, "a.xml": dataset.voc()})
    dataset.images("a.jpg", "b.jpg")
    assert (dataset.scan().format, dataset.scan(format="voc").classes) == ("yolo", ["cat"])


def test_paths_with_nothing_to_scan_are_named(dataset):
    with pytest.raises(FileNotFoundError, match="absent: no such file"):
        dataset.scan("absent")
    with pytest.raises(FileNotFoundError, match="absent: the folder of the images"):
        dataset.scan(image_root=dataset.root / "absent")
    dataset.images("a.jpg")
    for format in ("voc", "coco", "yolo"):
        with pytest.raises(DataError, match="set: nothing to scan"):
            dataset.scan(format=format)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "pascal"}, "one of voc, coco, yolo"),
        ({"classes": "cat"}, "list of names"),
        ({"classes": {"cat", "dog"}}, "list of names"),
        ({"classes": [1]}, "must be text"),
        ({"classes": []}, "empty"),
        ({"classes": ["cat", "cat"]}, "twice"),
        ({"split": "val"}, "no split"),
        ({"threads": 0}, "threads"),
    ],
)
def test_bad_arguments(dataset, annotations, options, cause):
    with pytest.raises(ArgumentError, match=cause):
        dataset.scan(**options)


def test_litter_is_passed_over(dataset):
    litter = ["labels/._a.txt", "images/._a.jpg", "images/Thumbs.db", "images/.cache/b.jpg", "__MACOSX/a.xml"]
    dataset.write({"labels/a.txt": ROW, "labels/a.txt~": "x"} | dict.fromkeys(litter, b"\0\5\x16\7"))
    dataset.images("images/a.jpg")
    assert list(dataset.clean_rows()) == ["images/a.jpg"]


def test_links_are_followed_and_loops_end(dataset, tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "photo").write_bytes(dataset.JPEG)
    dataset.write({"labels/a.txt": ROW})
    (dataset.root / "images").symlink_to(tmp_path / "store")
    for name, target in {"a.jpg": "../photo", "again": ".", "up": "..", "knot": "knot"}.items():
        (tmp_path / "store" / name).symlink_to(target)
    assert list(dataset.clean_rows()) == ["images/a.jpg"]


@pytest.mark.parametrize("extension", ["txt", "xml"])
def test_pipes_and_broken_links_are_reported(dataset, extension):
    dataset.write({f"a.{extension}": ROW if extension == "txt" else dataset.voc()})
    dataset.images("a.jpg", "b.jpg", "c.jpg")
    os.mkfifo(dataset.root / f"b.{extension}")
    (dataset.root / f"c.{extension}").symlink_to("absent")
    annotations = dataset.scan()
    assert (len(annotations), [Path(p.file).stem for p in annotations.problems]) == (1, ["b", "c"])
    with pytest.raises(StokerError, match="not a regular file"):
        dataset.scan(f"b.{extension}")


def test_a_name_that_is_not_utf8_is_kept(dataset):
    stem = os.fsdecode(b"caf\xe9")
    dataset.write({f"{stem}.txt": ROW})
    dataset.images(f"{stem}.jpg")
    assert dataset.rows(pickle.loads(pickle.dumps(dataset.scan()))) == {f"{stem}.jpg": [("0", 30, 15, 50, 45)]}


def test_ctrl_c_is_answered_promptly(dataset):
    dataset.write({"0.xml": "<annotation>" + "<a/>" * 250_000 + "</annotation>"})
    for number in range(1, 1000):
        os.link(dataset.root / "0.xml", dataset.root / f"{number}.xml")
    # The timer counts processor time, and leaves SIGALRM to pytest-timeout.
    previous = signal.signal(signal.SIGPROF, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_PROF, 0.05)
        start = time.process_time()
        with pytest.raises(KeyboardInterrupt):
            scan(dataset.root, threads=1)
        assert time.process_time() - start < 0.25
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


@pytest.mark.parametrize("label", ["caf\u00e9.txt", "caf\u00e9.xml", "set.json"])
def test_accents_match_however_they_are_composed(dataset, label):
    contents = {".txt": ROW, ".xml": dataset.voc(), ".json": dataset.coco("caf\u00e9.jpg")}
    dataset.write({label: contents[Path(label).suffix]})
    dataset.images("cafe\u0301.jpg")
    assert [len(rows) for rows in dataset.clean_rows().values()] == [1]


@pytest.mark.parametrize("name", ["a.xml", "a.txt", "set.json", "data.yaml"])
def test_damaged_text_gives_sound_boxes_or_a_named_error(dataset, name):
    original = {
        "a.xml": dataset.voc(),
        "a.txt": ROW * 2,
        "set.json": json.dumps(dataset.coco("a.jpg"), indent=1),
        "data.yaml": "path: .\ntrain: [.]\nnames:\n  0: cat\nkpt_shape: [1, 2]\n",
    }[name].encode()
    dataset.images("a.jpg")
    draw = random.Random(0)
    for _ in range(500):
        text = bytearray(original)
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(text))
            text[at : at + draw.randint(0, 3)] = draw.choices(b'<>&"\\[]{},:-e09 \r\n\0\xff', k=draw.randint(0, 2))
        dataset.write({name: bytes(text)})
        try:
            result = dataset.scan(name)
        except (DataError, NotFoundError) as error:
            assert name in str(error)  # noqa: PT017
            continue
        for sample in result:
            assert (sample["gt_bboxes"][:, 2:] > sample["gt_bboxes"][:, :2]).all()
            assert all(0 <= label < len(result.classes) for label in sample["gt_labels"])
