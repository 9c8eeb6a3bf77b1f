import hashlib
import json
import os
import pickle
import shutil
import time

import numpy as np
import pyarrow as pa
import pytest

import stoker
import stoker.imgaug.augmenters as iaa
from clips import babble, float_wav
from schemas import peer
from sounds import sound_file, voice
from stoker.audio import LogMel, Manifest
from stoker.cli import main
from stoker.detection import scan
from stoker.errors import ArgumentError, DataError, DataWarning, FileError, NotFoundError, StateError
from support import STORED, digest, encode, run_python, small_loader, small_voc, smooth, write_voc

FIRST = "data-00000-of-00003.arrow"


@pytest.fixture
def source(tmp_path):
    return scan(small_voc(tmp_path / "voc", 11))


@pytest.fixture
def pack(source, tmp_path):
    assert write(source, tmp_path / "pack")[1:3] == (11, 3)
    return tmp_path / "pack"


def write(source, out, **options):
    return stoker.pack.write(source, out, shard_bytes=3300, **options)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_pack_gives_the_same_batches_and_takes_the_same_state(source, pack, tmp_path):
    loader = small_loader(source, mosaic=0.5)
    expected, _ = digest(loader), next(iter(loader))
    state, image = loader.state_dict(), source.read_image(3)
    loader.load_state_dict(state)
    rest = digest(loader)
    shutil.rmtree(tmp_path / "voc")
    packed = pickle.loads(pickle.dumps(scan(pack.rename(tmp_path / "moved"))))
    assert (packed.format, packed.classes) == ("pack", source.classes)
    assert packed.to_arrow().drop_columns("filename") == source.to_arrow().drop_columns("filename")
    assert np.array_equal(packed.read_image(3), image)
    loader = small_loader(packed, mosaic=0.5)
    assert digest(loader) == expected
    loader.load_state_dict(state)
    assert digest(loader) == rest


def test_pyarrow_and_datasets_read_it(source, pack):
    shard = pa.ipc.open_stream(pack / FIRST).read_all()
    assert shard["gt_bboxes"][1].as_py() == source[1]["gt_bboxes"].tolist()
    theirs = peer().load_from_disk(pack)
    assert (len(theirs), theirs.features["gt_labels"].feature.names) == (11, source.classes)
    assert np.array_equal(theirs[10]["image"], source.read_image(10))


def test_smaller_images_keep_their_boxes_on_their_pixels(tmp_path):
    picture = np.zeros((301, 603, 3), np.uint8)
    picture[60:150, 120:420] = 255
    box = [(120, 60, 420, 150)]
    files = [(encode(picture, "JPEG"), box), (encode(picture), box), (encode(picture, "JPEG", 6), box, (603, 301))]
    write_voc(tmp_path / "voc", [*files, (small := encode(smooth(20, 30)), [(1, 1, 9, 9)])])
    stoker.pack.write(scan(tmp_path / "voc"), tmp_path / "pack", max_side=70)
    packed = scan(tmp_path / "pack")
    assert packed._scanned.read(3) == small
    for index, shape in enumerate([(35, 70), (35, 70), (70, 35)]):
        image = packed.read_image(index)[..., 0]
        rows, columns = np.nonzero(image > 127)
        assert image.shape == shape
        edges = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose(packed[index]["gt_bboxes"][0], edges, atol=0.7)
    assert packed.check_images() == []


def test_files_that_cannot_be_read_stay_bad_samples(source, tmp_path):
    os.unlink(source[2]["filename"])
    for _ in range(2):
        with pytest.warns(DataWarning, match="0002.png"):
            assert len(write(source, tmp_path / "pack").problems) == 1
    with pytest.warns(DataWarning, match="0002.png"):
        assert digest(small_loader(scan(tmp_path / "pack"))) == digest(small_loader(source))


def test_the_command_and_verify_tell_of_a_file_that_is_not_in_the_pack(source, tmp_path, capsys):
    os.unlink(source[2]["filename"])
    with pytest.warns(DataWarning):
        write(source, tmp_path / "pack")
    [problem] = stoker.pack.verify(tmp_path / "pack")
    assert problem.message == "no file was packed for 1 of 11 samples; the first is sample 2"
    with open(source[2]["filename"], "wb") as file:
        file.write(b"junk")
    assert main(["pack", str(tmp_path / "voc"), str(tmp_path / "small"), "--max-side", "8"]) == 1
    assert "1 of its samples cannot" in capsys.readouterr().err


def test_a_pack_without_any_file_is_left_unfinished(source, tmp_path, limits):
    limits(max_image_bytes=10)
    with pytest.raises(DataError, match=r"none of the 11 files.*max_image_bytes"):
        write(source, tmp_path / "pack")
    with pytest.raises(DataError, match="unfinished"):
        scan(tmp_path / "pack")
    limits(max_image_bytes=10**6)
    assert write(source, tmp_path / "pack").problems == stoker.pack.verify(tmp_path / "pack") == []


def test_verify_checks_the_index(source, tmp_path):
    write(source, tmp_path / "pack")
    (tmp_path / "pack" / "stoker-pack.index").write_bytes(b"")
    [problem] = stoker.pack.verify(tmp_path / "pack")
    assert "the index is damaged" in problem.message
    write(source, tmp_path / "pack")
    assert stoker.pack.verify(tmp_path / "pack") == []


def test_a_second_run_takes_in_a_file_that_can_now_be_read(source, tmp_path, limits):
    limits(max_image_bytes=os.path.getsize(source[0]["filename"]))
    with pytest.warns(DataWarning, match="max_image_bytes"):
        write(source, tmp_path / "pack")
    limits(max_image_bytes=10**6)
    assert write(source, tmp_path / "pack").problems == []
    assert digest(small_loader(scan(tmp_path / "pack"))) == digest(small_loader(source))


@pytest.fixture
def speech(tmp_path):
    (tmp_path / "a.wav").write_bytes(float_wav(babble(9000), 16000))
    (tmp_path / "b.flac").write_bytes(sound_file(voice(30_000), "FLAC", rate=22050))
    entries = [
        {"audio_filepath": "a.wav", "text": "é"},
        {"audio_filepath": "b.flac", "offset": 0.25, "duration": 0.5, "text": "part"},
        {"text": "no file"},
        {"audio_filepath": "a.wav", "offset": 0.1, "text": ""},
        {"audio_filepath": "b.flac", "duration": 1.36, "text": ""},
    ]
    (tmp_path / "list.jsonl").write_text("\n".join(map(json.dumps, entries)))
    return tmp_path / "list.jsonl"


@pytest.mark.filterwarnings("ignore:1 problem")
@pytest.mark.parametrize("options", [{}, {"bucket": True, "max_duration": 1}])
def test_speech_gives_the_same_batches(speech, tmp_path, options):
    def loaded(path):
        recipe = {"features": LogMel(dither=1e-3), "speed_perturbation": {"min_rate": 0.9, "max_rate": 1.1}}
        loader = stoker.SpeechLoader(None, path, batch_size=2, train=True, seed=0, **recipe, **options)
        batches = [[np.asarray(own).tobytes() for own in batch.values()] for batch in loader]
        return batches, loader.state_dict(), loader.transcripts

    assert main(["pack", str(speech), str(tmp_path / "pack")]) == 0
    expected = loaded(speech)
    (tmp_path / "a.wav").unlink(), (tmp_path / "b.flac").unlink()
    assert loaded(tmp_path / "pack") == expected
    assert main(["scan", "--deep", str(tmp_path / "pack")]) == 1
    assert Manifest(tmp_path / "pack").check_files(deep=True)[1] == []
    [of_the_entry_without_a_file] = stoker.pack.verify(tmp_path / "pack")
    assert of_the_entry_without_a_file.message.endswith("1 of 5 samples; the first is sample 2")
    assert peer().load_from_disk(tmp_path / "pack")[1]["audio"]["bytes"][:4] == b"RIFF"
    with pytest.raises(ArgumentError, match="a pack of speech data"):
        scan(tmp_path / "pack")


@pytest.mark.parametrize("version", ["pack-v1", "pack-v2", "pack-v3"])
def test_the_stored_samples_open(version):
    pictures, clips = scan(STORED / version / "detection"), Manifest(STORED / version / "speech")
    assert (pictures.classes, pictures[1]["gt_bboxes"].tolist()) == (["c0"], [[2, 3, 10, 11]])
    assert pictures.read_image(1).shape == (13, 16, 3)
    assert (clips.transcripts, len(clips.load(1)[0]), clips[1].label) == (["one", "two"], 160, 1)
    assert stoker.pack.verify(STORED / version / "speech") == []


def test_the_stored_class_folders_open():
    images = stoker.scan(STORED / "pack-v3" / "classification")
    assert (images.classes, images.files, images.labels.tolist()) == (
        ["cat", "dog"],
        ["cat/01.jpg", "dog/00.jpg"],
        [0, 1],
    )
    assert images.read_image(0).shape == (41, 60, 3)
    assert stoker.pack.verify(STORED / "pack-v3" / "classification") == []


def test_the_same_call_brings_a_pack_of_version_2_up_to_date_and_keeps_its_shards(tmp_path):
    source, old = scan(small_voc(tmp_path / "voc", 2)), STORED / "pack-v2" / "detection"
    stoker.pack.write(source, tmp_path / "new", shard_bytes=1)
    pack = shutil.copytree(old, tmp_path / "old")
    # The plan covers the files' times, so the stored one cannot fit.
    fields = json.loads((old / "stoker-pack.json").read_text())
    fields["plan"] = json.loads((tmp_path / "new" / "stoker-pack.json").read_text())["plan"]
    del fields["checksum"]
    edit(pack, **fields, checksum=hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest())
    inodes = {path: path.stat().st_ino for path in pack.glob("data-*")}
    stoker.pack.write(source, pack, shard_bytes=1)
    assert json.loads((pack / "stoker-pack.json").read_text())["version"] == 3
    assert {path: path.stat().st_ino for path in pack.glob("data-*")} == inodes
    assert (scan(pack).to_arrow(), stoker.pack.verify(pack)) == (scan(old).to_arrow(), [])


@pytest.mark.parametrize("renames", range(1, 9))
def test_a_killed_pack_is_not_taken_for_whole_and_is_finished(source, pack, tmp_path, renames):
    if not os.fork():
        calls, replace = iter(range(1, 99)), os.replace
        os.replace = lambda *paths: os.kill(os.getpid(), 9) if next(calls) == renames else replace(*paths)
        write(source, tmp_path / "killed", threads=1)
        os._exit(0)
    assert os.wait()[1] == 9
    with pytest.raises(DataError, match="unfinished" if renames > 1 else "killed"):
        scan(tmp_path / "killed")
    kept = {path: path.stat().st_ino for path in (tmp_path / "killed").glob("data-*")}
    write(source, tmp_path / "killed")
    assert contents(tmp_path / "killed") == contents(pack)
    assert all(path.stat().st_ino == inode for path, inode in kept.items())


def flip(path, place):
    content = bytearray(path.read_bytes())
    content[place(content)] ^= 1
    path.write_bytes(content)


def edit(pack, **changes):
    (pack / "stoker-pack.json").write_text(json.dumps(json.loads((pack / "stoker-pack.json").read_text()) | changes))


@pytest.mark.parametrize(
    ("damage", "kind", "message", "can_be_mended"),
    [
        (lambda pack: (pack / FIRST).unlink(), NotFoundError, f"{FIRST}: the shard is missing", True),
        (lambda pack: os.truncate(pack / FIRST, 999), DataError, f"{FIRST}: the shard is damaged", True),
        (lambda pack: flip(pack / "stoker-pack.index", lambda _: 50), DataError, "index is damaged", True),
        (lambda pack: edit(pack, version=4), StateError, "version 4.*upgrade", False),
        (lambda pack: (pack / "stoker-pack.index").unlink(), NotFoundError, "index is missing; copy", True),
        (lambda pack: edit(pack, version="1"), DataError, 'damaged: the version is "1"', False),
        (lambda pack: edit(pack, kind=None), DataError, "stoker-pack.json: it is damaged", False),
        (lambda pack: edit(pack, shards=[{}]), DataError, "stoker-pack.json: it is damaged: .*file", False),
        (lambda pack: edit(pack, shards=[]), DataError, "its checksum fails", False),
        (lambda pack: edit(pack, classes=["c1"]), DataError, "its checksum fails", False),
        (lambda pack: edit(pack, classes=["c1"], version=1), DataError, "its checksum fails", False),
        (lambda pack: (pack / "stoker-pack.json").write_text("{"), DataError, "it is damaged", False),
        (lambda pack: (pack / "stoker-pack.json").unlink(), NotFoundError, "json: it is missing; copy", False),
    ],
)
def test_damage_is_named(source, pack, damage, kind, message, can_be_mended):
    whole = contents(pack)
    damage(pack)
    with pytest.raises(kind, match=message):
        scan(pack)
    if can_be_mended:
        write(source, pack)
        assert contents(pack) == whole


def test_a_flipped_bit_never_reaches_a_batch(source, pack, capsys):
    flip(pack / FIRST, lambda content: content.index(b"IDAT") + 30)
    with pytest.warns(DataWarning, match=f"{FIRST}: .*0000.png: the shard is damaged"):
        assert sum(valid for _, valid, _ in digest(small_loader(scan(pack)))) == 10
    assert main(["scan", "--deep", str(pack)]) == 1
    assert "`stoker pack` mends it" in capsys.readouterr().out
    write(source, pack)
    assert stoker.pack.verify(pack) == []


def test_a_folder_that_holds_something_else_is_left_alone(source, pack, tmp_path):
    whole = contents(pack)
    with pytest.raises(FileError, match="a pack of other data or options"):
        write(source, pack, max_side=9)
    with pytest.raises(FileError, match="other files, such as 'Annotations'"):
        write(source, tmp_path / "voc")
    with pytest.raises(FileError, match=FIRST):
        write(source, pack / FIRST)
    with pytest.raises(ArgumentError, match="a pack already"):
        write(scan(pack), tmp_path / "again")
    with pytest.raises(ArgumentError, match="settled"):
        scan(pack, split="train")
    assert (contents(pack), len(os.listdir(tmp_path / "voc"))) == (whole, 2)


def test_a_full_disk(source, tmp_path):
    code = """
        import resource, sys, stoker
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
        try:
            stoker.pack.write(stoker.detection.scan(sys.argv[1]), sys.argv[2])
        except OSError as error:
            print(error)
    """
    assert "File too large" in run_python(code, tmp_path / "voc", tmp_path / "pack")
    assert os.listdir(tmp_path / "pack") == ["stoker-packing.json"]
    stoker.pack.write(source, tmp_path / "pack")
    assert len(scan(tmp_path / "pack")) == 11


def test_a_shard_that_is_damaged_while_the_pack_is_unfinished_is_rewritten(source, pack, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("stoker.pack._writing._finish", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            write(source, tmp_path / "stopped")
    flip(tmp_path / "stopped" / FIRST, lambda content: content.index(b"IDAT") + 30)
    write(source, tmp_path / "stopped")
    assert contents(tmp_path / "stopped") == contents(pack)
    assert not list(pack.glob(".*"))


def test_the_command_says_what_to_do(pack, tmp_path, capsys, monkeypatch):
    def run(*arguments):
        return main(["pack", str(tmp_path / "voc"), *map(str, arguments)]), capsys.readouterr().err

    (pack / "stoker-pack.json").unlink()
    assert "has lost its stoker-pack.json" in run(pack)[1]
    assert "it is not a folder" in run(pack / FIRST)[1]
    assert "OUT is empty" in run("")[1]
    assert "--shard-mib" in run(tmp_path / "new", "--shard-mib", -1)[1]
    monkeypatch.setattr("stoker.pack._writing._finish", lambda *_: os.kill(os.getpid(), 2) or time.sleep(9))
    assert run(tmp_path / "new") == (130, "stoker: interrupted; run the same command again to finish the pack\n")


def test_a_stage_turns_a_packs_boxes_with_their_picture(tmp_path):
    write_voc(tmp_path / "voc", [(encode(smooth(30, 60), "JPEG", 6), [(2, 4, 40, 12)], (60, 30))])
    stoker.pack.write(scan(tmp_path / "voc"), tmp_path / "pack")
    rows = pa.ipc.open_stream(next((tmp_path / "pack").glob("*.arrow"))).read_all().to_pydict()
    staged = stoker.stages.Augment(iaa.Identity(), boxes="gt_bboxes")(rows)
    assert (staged["image"][0].shape, staged["gt_bboxes"][0].tolist()) == ((60, 30, 3), [[18, 2, 26, 40]])


@pytest.mark.filterwarnings("ignore:1 problem")
def test_a_stage_takes_a_packs_clips(speech, tmp_path):
    stoker.pack.write(Manifest(speech), tmp_path / "pack")
    rows, stage = peer().load_from_disk(tmp_path / "pack"), stoker.stages.Features(log_mel := LogMel(seed=0))
    clips = log_mel.load(tmp_path / "a.wav"), log_mel.load(tmp_path / "b.flac", offset=0.25, duration=0.5)
    for clip, features in zip(clips, stage(rows[:2])["features"], strict=True):
        assert np.array_equal(features, log_mel(clip))
    with pytest.raises(DataError, match="filter out"):
        stage(rows[:3])
    with pytest.raises(DataError, match=r"^x\.wav: "):
        stage({"audio": [{"bytes": b"no sound", "path": "x.wav"}]})


def test_shrinking_names_the_boxes_in_doubt_as_no_loader_can_later(tmp_path, capsys):
    image, box = encode(smooth(30, 60)), [(2, 4, 20, 12)]
    write_voc(tmp_path / "voc", [(image, box, (30, 15)), (image, box, (60, 30)), (image, box)])
    assert main(["pack", str(tmp_path / "voc"), str(tmp_path / "pack"), "--max-side", "20"]) == 0
    warning = capsys.readouterr().err
    assert "1 problem" in warning
    assert "0000.png: the image is 60 x 30, but its annotations say 30 x 15" in warning
