"""`stoker.scan` tells the kinds of data apart, and every loader takes a path or a scan."""

import pickle
from functools import partial

import numpy as np
import pytest

import stoker
from clips import babble, write_clips
from stoker.audio import LogMel, Manifest
from stoker.detection import Annotations
from stoker.errors import ArgumentError, ArgumentTypeError, DataError, DataWarning, NotFoundError, UnsupportedError
from stoker.sources import ClassifiedImages
from support import class_folders, small_voc

WRITERS = {
    "detection": partial(small_voc, count=6),
    "classification": partial(class_folders, count=6),
    "speech": lambda folder: write_clips(folder, [babble(2000, seed) for seed in range(6)]),
}
LOADERS = {
    "detection": partial(stoker.DetectionLoader, batch_size=2, size=16, shuffle=True, seed=0),
    "classification": partial(stoker.ClassificationLoader, batch_size=2, size=16, train=True, seed=0),
    "speech": partial(stoker.SpeechLoader, batch_size=2, features=LogMel(), train=True, seed=0),
}


@pytest.mark.parametrize(
    ("kind", "format", "result"),
    [("detection", "voc", Annotations), ("classification", "folders", ClassifiedImages), ("speech", "dali", Manifest)],
)
def test_each_kind_and_its_pack_are_told_apart(tmp_path, kind, format, result):
    stoker.pack.write(path := WRITERS[kind](tmp_path / "data"), tmp_path / "pack")
    for where, expected in [(path, format), (tmp_path / "pack", "pack"), (tmp_path / "pack/stoker-pack.json", "pack")]:
        data = stoker.scan(where)
        assert (type(data), data.kind, data.format, len(data), data.problems) == (result, kind, expected, 6, [])


@pytest.mark.parametrize("kind", WRITERS)
def test_a_path_a_scan_its_pickle_and_its_pack_give_the_same_batches_and_state(tmp_path, kind):
    data = stoker.scan(path := WRITERS[kind](tmp_path / "data"))
    copy = pickle.loads(pickle.dumps(data))
    stoker.pack.write(copy, pack := tmp_path / "pack")
    assert bytes(tmp_path) not in b"".join(file.read_bytes() for file in pack.iterdir())
    loader = LOADERS[kind](path)
    next(batches := iter(loader))
    state, rest = loader.state_dict(), list(batches)
    assert len(rest) == 2
    for other in (str(path), data, copy, pack, pickle.loads(pickle.dumps(stoker.scan(pack)))):
        (resumed := LOADERS[kind](other)).load_state_dict(state)
        np.testing.assert_equal(list(pickle.loads(pickle.dumps(resumed))), rest)


@pytest.mark.parametrize(("kind", "other"), [(a, b) for a in WRITERS for b in WRITERS if a != b])
def test_a_loader_names_data_of_another_kind(tmp_path, kind, other):
    stoker.pack.write(data := stoker.scan(WRITERS[other](tmp_path / "data")), tmp_path / "pack")
    with pytest.raises(ArgumentTypeError, match=f"for {kind} data, not a scan of {other} data"):
        LOADERS[kind](data)
    with pytest.raises(ArgumentError, match=f"a pack of {other} data, not of {kind} data"):
        LOADERS[kind](tmp_path / "pack")


def test_the_data_can_be_named_by_its_documented_keywords(tmp_path):
    voc, pets, clips = (write(tmp_path / kind) for kind, write in WRITERS.items())
    loaders = [
        LOADERS["detection"](annotations=stoker.detection.scan(voc)),
        LOADERS["classification"](root=pets),
        LOADERS["speech"](clips.parent, clips),
        LOADERS["speech"](file_root=clips.parent, file_list=clips),
        LOADERS["speech"](None, clips),
    ]
    assert list(map(len, loaders)) == [3] * 5
    with pytest.raises(ArgumentTypeError, match="once"):
        LOADERS["classification"](stoker.scan(pets), root=pets)


def test_it_says_why_it_cannot_tell(tmp_path):
    with pytest.raises(NotFoundError, match="absent"):
        stoker.scan(tmp_path / "absent")
    with pytest.raises(UnsupportedError, match=r"no annotations in any of voc.*no images in folders of classes"):
        stoker.scan(tmp_path)
    (tmp_path / "notes.md").write_text("# Notes")
    with pytest.raises(UnsupportedError, match="no list of clips"):
        stoker.scan(tmp_path / "notes.md")
    class_folders(tmp_path / "unlabelled" / "images", 2)
    with pytest.raises(DataError, match="no annotations, and its folder 'images' would be one class"):
        stoker.scan(tmp_path / "unlabelled")


def test_the_kind_or_the_format_decides_where_both_fit(tmp_path):
    class_folders(tmp_path, 2)
    for label in ("dog/00.txt", "cat/01.txt"):
        (tmp_path / label).write_text("0 0.5 0.5 0.2 0.2\n")
    assert stoker.scan(tmp_path).format == "yolo"
    assert stoker.scan(tmp_path, kind="classification").classes == ["cat", "dog"]
    assert stoker.scan(tmp_path, format="folders").classes == ["cat", "dog"]


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("speech", {"split": "train"}, "split= does not apply to speech"),
        ("speech", {"classes": ["a"]}, "classes= does not apply to speech"),
        ("classification", {"root": "."}, "root= does not apply to folders"),
        ("classification", {"split": "val"}, 'no split "val"'),
        ("detection", {"kind": "boxes"}, "kind must be detection, classification, segmentation or speech"),
        ("detection", {"kind": "speech", "format": "voc"}, "not one of speech data"),
        ("detection", {"format": "xls"}, "format must be one of voc.*folders"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(tmp_path, kind, options, message):
    with pytest.raises(ArgumentError, match=message):
        stoker.scan(WRITERS[kind](tmp_path / "data"), **options)


def test_folders_that_may_be_no_classes_are_warned_of(tmp_path):
    for split in ("train", "val", "extra"):
        class_folders(tmp_path / "splits" / split, 4)
    with pytest.warns(DataWarning, match=r"\['train', 'val'\] are read as classes"):
        stoker.scan(tmp_path / "splits")
    class_folders(tmp_path / "nest/pets", 4)
    with pytest.warns(DataWarning, match="'pets' is the only class"):
        stoker.scan(tmp_path / "nest")

    image = next(class_folders(tmp_path / "stray", 6).glob("*/*.jpg"))
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>5</xmax><ymax>5</ymax></bndbox>"
    image.with_suffix(".xml").write_text(f"<annotation><object><name>cat</name>{box}</object></annotation>")
    with pytest.warns(DataWarning, match='only 1 of its 6 images have annotations.*kind="classification"'):
        stoker.scan(tmp_path / "stray")
    assert len(stoker.scan(tmp_path / "stray", kind="classification")) == 6


def test_data_of_another_kind_is_named(tmp_path):
    clips = WRITERS["speech"](tmp_path / "speech")
    with pytest.raises(UnsupportedError, match="for a SpeechLoader"):
        LOADERS["detection"](clips)
    with pytest.raises(UnsupportedError, match=f"name the list of clips, .*{clips.name}"):
        stoker.scan(clips.parent)
    with pytest.raises(UnsupportedError, match="for a ClassificationLoader"):
        LOADERS["detection"](WRITERS["classification"](tmp_path / "classes"))


def test_a_loader_tells_where_its_data_is(tmp_path):
    clips, folder = WRITERS["speech"](tmp_path / "speech"), WRITERS["classification"](tmp_path / "classes")
    speech, classification = LOADERS["speech"](clips), LOADERS["classification"](folder)
    assert (speech.file_list, speech.file_root, classification.root) == (str(clips), str(clips.parent), str(folder))
    assert repr(speech.data) == "Manifest(format='dali', entries=6, problems=0)"
    assert list(next(iter(classification))) == ["images", "crops", "indices", "valid", "labels"]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    path = f"~/{WRITERS[kind](tmp_path / 'data').relative_to(tmp_path)}"
    assert len(LOADERS[kind](path)) == 3
    stoker.pack.write(path, "~/pack")
    assert len(stoker.scan(tmp_path / "pack")) == len(stoker.scan("~/pack")) == 6


def test_audio_without_a_list_is_told_how_to_make_one(tmp_path):
    WRITERS["speech"](tmp_path).unlink()
    clips = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    pattern, pairs = clips[0].with_stem("*"), [(clip, "text") for clip in clips]
    for data in (clips, clips[0], pattern, clips[0].parent, pairs):
        with pytest.raises(stoker.StokerError, match="a CSV with the columns audio and text"):
            LOADERS["speech"](data)
    with pytest.raises(UnsupportedError, match="a CSV with the columns audio and text"):
        stoker.scan(clips[0].parent)
    assert len(LOADERS["speech"]({"audio": clips, "text": ["text"] * 6})) == 3
