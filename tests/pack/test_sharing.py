"""What may and may not get into a pack, which is made to be shared, and what a second run makes of a first."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

import stoker
from clips import babble, float_wav
from stoker import _native
from stoker.audio import Manifest
from stoker.detection import scan
from stoker.errors import DataWarning, FileError
from stoker.pack import _originals
from support import digest, encode, noise, small_loader, small_voc

SECRET = b"a private note " * 99


def everything(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def images(root, names):
    (root / "images").mkdir(parents=True)
    (root / "images" / "a.png").write_bytes(encode(noise(4, 5, 3)))
    entries = [{"id": number, "file_name": name, "width": 5, "height": 4} for number, name in enumerate(names)]
    boxes = [{"id": number, "image_id": number, "category_id": 1, "bbox": [0, 0, 2, 2]} for number in range(len(names))]
    categories = [{"id": 1, "name": "cat"}]
    (root / "a.json").write_text(json.dumps({"images": entries, "annotations": boxes, "categories": categories}))
    return scan(root / "a.json", image_root=root)


def clips(root, names):
    (root / "clips").mkdir(parents=True)
    (root / "clips" / "a.wav").write_bytes(float_wav(babble(900), 16000))
    (root / "list.txt").write_text("".join(f"{name} {number}\n" for number, name in enumerate(names)))
    return Manifest(root / "list.txt")


@pytest.mark.parametrize(("make", "name"), [(images, "images/a.png"), (clips, "clips/a.wav")])
def test_neither_a_private_file_nor_the_place_of_the_data_is_packed(tmp_path, make, name):
    (home := tmp_path / "home-of-someone" / "work").mkdir(parents=True)
    (home / "notes.txt").write_bytes(SECRET)
    with pytest.warns(DataWarning, match="notes.txt"):
        packed = stoker.pack.write(make(home / "set", [name, "../notes.txt"]), pack := tmp_path / "pack")
    assert len(packed.problems) == 1
    assert SECRET[:15] not in everything(pack)
    assert b"home-of-someone" not in everything(pack)
    assert (scan(pack)[0]["filename"] if make is images else Manifest(pack)[0].path) == name


def test_a_second_run_over_version_1_takes_a_private_file_out(tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_bytes(SECRET)
    source, pack = images(tmp_path / "set", ["images/a.png", "../notes.txt"]), tmp_path / "pack"
    with monkeypatch.context() as as_version_1:
        as_version_1.setattr(_originals, "_read_files", lambda paths: [Path(path).read_bytes() for path in paths])
        stoker.pack.write(source, pack)
    fields = json.loads((manifest := pack / "stoker-pack.json").read_text())
    del fields["checksum"], fields["other_checksums"]
    manifest.write_text(json.dumps(fields | {"version": 1, "classes": ["cat"], "plan": fields["plan"]["digest"]}))
    assert SECRET in everything(pack)
    with pytest.warns(DataWarning, match="notes.txt"):
        stoker.pack.write(source, pack)
    assert SECRET[:15] not in everything(pack)
    assert scan(pack).read_image(0).shape == (4, 5, 3)


@pytest.fixture
def source(tmp_path):
    return scan(small_voc(tmp_path / "voc", 9))


def write(source, out):
    return stoker.pack.write(source, out, shard_bytes=3300)


@pytest.mark.parametrize("stand_in", [None, b"junk"])
def test_a_file_that_is_put_back_is_taken_in(source, tmp_path, stand_in):
    paths = [tmp_path / "voc" / "JPEGImages" / f"000{number}.png" for number in (1, 2)]
    originals = [path.read_bytes() for path in paths]
    for path in paths:
        path.unlink() if stand_in is None else path.write_bytes(stand_in)
    for path, content in zip(paths, originals, strict=True):
        with pytest.warns(DataWarning, match=path.name):
            write(source, tmp_path / "pack")
        path.write_bytes(content)
    for _ in range(2):
        assert write(source, tmp_path / "pack").problems == stoker.pack.verify(tmp_path / "pack") == []
    assert digest(small_loader(scan(tmp_path / "pack"))) == digest(small_loader(source))
    with pytest.raises(FileError, match="other data or options"):
        stoker.pack.write(source, tmp_path / "pack", shard_bytes=10**6)
    paths[0].write_bytes(originals[1])
    with pytest.raises(FileError, match="changed since"):
        write(source, tmp_path / "pack")


def test_a_second_run_never_costs_the_pack_a_sample(source, tmp_path, limits):
    os.unlink(source[1]["filename"])
    with pytest.warns(DataWarning):
        write(source, tmp_path / "pack")
    before = sorted(everything(tmp_path / "pack"))
    limits(max_image_bytes=10)
    with pytest.raises(FileError, match=r"0000\.png: the pack holds it"):
        write(source, tmp_path / "pack")
    assert sorted(everything(tmp_path / "pack")) == before


@pytest.mark.parametrize(("make", "name"), [(images, "images/a.png"), (clips, "clips/a.wav")])
@pytest.mark.parametrize("code", [errno.EIO, errno.ESTALE])
def test_a_passing_fault_is_retried_and_then_raised(tmp_path, monkeypatch, make, name, code):
    source, faults = make(tmp_path / "set", [name]), [FileError(code, os.strerror(code))] * 4
    read_images, measure_clip = _native.read_images, _native.measure_clip

    def measure(*clip):
        if faults:
            raise faults.pop()
        return measure_clip(*clip)

    monkeypatch.setattr(_native, "read_images", lambda paths: [faults.pop()] if faults else read_images(paths))
    monkeypatch.setattr(_native, "measure_clip", measure)
    monkeypatch.setattr("stoker._support.storage_faults._BACK_OFF_SECONDS", (0, 0))
    with pytest.raises(FileError, match=os.strerror(code)):
        write(source, tmp_path / "pack")
    assert len(faults) == 1
    assert write(source, tmp_path / "pack").problems == stoker.pack.verify(tmp_path / "pack") == []


def test_verify_checks_the_class_names_that_datasets_reads(source, tmp_path):
    write(source, pack := tmp_path / "pack")
    (pack / "dataset_info.json").write_text((pack / "dataset_info.json").read_text().replace("c0", "c1"))
    assert [os.path.basename(problem.file) for problem in stoker.pack.verify(pack)] == ["dataset_info.json"]
    shutil.rmtree(tmp_path / "voc" / "Annotations")
    write(source, pack)
    assert stoker.pack.verify(pack) == []


def test_a_files_name_cannot_drive_the_terminal(tmp_path):
    name = "\x1b[2J\n\x07.png"
    with pytest.raises(FileError) as error:
        stoker.read_image(tmp_path / name)
    assert "\\x1b[2J" in str(error.value)
    (tmp_path / name).write_bytes(SECRET)
    source = images(tmp_path / "other", ["images/a.png", f"../{name}"])
    with pytest.warns(DataWarning) as caught:
        stoker.pack.write(source, tmp_path / "pack")
    assert "\\x1b[2J\\n\\x07.png" in str(caught[0].message)
    assert str(DataWarning("\x1b[2J")) == "\\x1b[2J"
