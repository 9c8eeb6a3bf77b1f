"""A state of 0.1.0 resumes where the scan now numbers the classes, or marks what to ignore, otherwise than it did."""

import json
import pickle
import warnings

import pytest

import stoker
from clips import babble, write_clips
from stoker.detection import scan
from stoker.errors import FileError, StateError
from support import class_folders

NAMES = [f"{number}.jpg" for number in range(6)]
KITTI = "DontCare 0 0 0 1 2 3 4\nCar 0 0 0 10 20 30 40\n"
SHAPE = {"label": "cat", "points": [[1, 2], [3, 4]], "shape_type": "rectangle"}


def coco(dataset):
    content = dataset.coco(*NAMES)
    content["annotations"][1] |= {"ignore": 1}
    content["annotations"][2] |= {"ignore": 1, "iscrowd": 1}
    dataset.write({"val/a.json": content})


def labelme(dataset):
    dataset.write({f"val/{name[0]}.json": {"shapes": [SHAPE, SHAPE | {"difficult": True}]} for name in NAMES})


def kitti(dataset):
    dataset.write({f"val/{name[0]}.txt": KITTI for name in NAMES})
    return ["Van", "Car"]


def crowdhuman(dataset):
    boxes = '[{"tag": "mask", "vbox": [1, 2, 3, 4]}, {"tag": "person", "vbox": [5, 6, 7, 8]}]'
    dataset.write({"val/a.odgt": "".join(f'{{"ID": "{name[0]}", "gtboxes": {boxes}}}\n' for name in NAMES)})
    return ["person"]


def renumbered(dataset):
    dataset.images("train/a.jpg")
    dataset.write({"train/a.xml": dataset.voc(("ant", 1, 2, 3, 4), ("cat", 1, 2, 3, 4))})
    dataset.write({f"val/{name[0]}.xml": dataset.voc() for name in NAMES})


#: As 0.1.0 gave them.
FINGERPRINTS = {
    coco: "6e0d6b220aa6e54c",
    labelme: "a8cb6e3dfe026aa1",
    kitti: "4bcefca248ea48a6",
    crowdhuman: "9f117b2b74153526",
    renumbered: "ce0f77eae9da109b",
}


def loader_of(annotations):
    return stoker.DetectionLoader(annotations, batch_size=2, size=16, shuffle=True, seed=3)


def scanned(dataset, write):
    dataset.images(*(f"val/{name}" for name in NAMES))
    return dataset.scan("val", classes=write(dataset))


@pytest.mark.parametrize("write", FINGERPRINTS)
def test_it_resumes_from_the_scan_its_pickle_and_its_pack(dataset, tmp_path, write):
    annotations = scanned(dataset, write)
    loader = loader_of(annotations)
    next(batches := iter(loader))
    state = loader.state_dict() | {"fingerprint": FINGERPRINTS[write]}
    rest = [batch["indices"].tolist() for batch in batches]
    assert len(rest) == 2
    stoker.pack.write(annotations, tmp_path / "pack")
    for source in (annotations, pickle.loads(pickle.dumps(annotations)), scan(tmp_path / "pack")):
        (resumed := loader_of(source)).load_state_dict(state)
        assert [batch["indices"].tolist() for batch in resumed] == rest


def test_other_boxes_are_still_other_data(dataset):
    state = loader_of(scanned(dataset, kitti)).state_dict()
    dataset.write({"val/0.txt": KITTI.replace("40", "41")})
    with pytest.raises(StateError, match="other data"):
        loader_of(dataset.scan("val", classes=["Van", "Car"])).load_state_dict(state)


def test_a_pack_with_another_numbering_is_not_taken_for_the_same(dataset, tmp_path):
    stoker.pack.write(scanned(dataset, renumbered), tmp_path / "pack")
    dataset.write({"train/a.xml": dataset.voc(("bee", 1, 2, 3, 4), ("cat", 1, 2, 3, 4))})
    with pytest.raises(FileError, match="other data"):
        stoker.pack.write(dataset.scan("val"), tmp_path / "pack")


def test_a_state_from_when_a_missing_transcript_was_empty(tmp_path):
    """With `"text": ""` the list reads as it did then, and gives that state."""
    write_clips(tmp_path, [babble(800, seed) for seed in range(12)])

    def loader(fifth):
        entries = [{"audio_filepath": f"{n}.wav"} | (fifth if n == 5 else {"text": "a"}) for n in range(12)]
        (tmp_path / "list").write_text("\n".join(map(json.dumps, entries)))
        features = stoker.audio.LogMel()
        return stoker.SpeechLoader(None, tmp_path / "list", batch_size=1, features=features, train=True, seed=0)

    next(epoch := iter(old := loader({"text": ""})))
    state, pickled, rest = old.state_dict(), pickle.dumps(old), [int(batch["indices"][0]) for batch in epoch]
    assert 5 in rest
    with warnings.catch_warnings(action="ignore"):
        (new := loader({})).load_state_dict(state)
        for resumed in (new, pickle.loads(pickled)):
            found = [int(batch["indices"][0]) if batch["valid"][0] else None for batch in resumed]
            assert found == [None if index == 5 else index for index in rest]


def test_a_state_of_class_folders_that_now_take_the_training_splits_classes(tmp_path):
    root = class_folders(tmp_path / "val", 6)
    next(epoch := iter(old := stoker.ClassificationLoader(root, batch_size=2, size=8)))
    (class_folders(tmp_path / "train", 6) / "ant").mkdir()
    (new := stoker.ClassificationLoader(root, batch_size=2, size=8)).load_state_dict(old.state_dict())
    assert new.classes == ["ant", "cat", "dog"]
    assert [batch["indices"].tolist() for batch in new] == [batch["indices"].tolist() for batch in epoch]
