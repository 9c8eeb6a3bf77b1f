"""Spawned processes, many threads, files that change under a loader, a full disk and damaged manifests."""

import json
import multiprocessing
import shutil
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, strategies as st

import stoker
import stoker.imgaug.augmenters as iaa
from clips import babble, float_wav, write_clips
from stoker.audio import LogMel, Manifest
from stoker.detection import scan
from stoker.errors import DataWarning
from support import STORED, class_folders, digest, encode, noise, run_python, small_loader, small_voc


def test_a_spawned_process_carries_on_mid_epoch(tmp_path):
    loader = small_loader(scan(small_voc(tmp_path, 12)))
    next(epoch := iter(loader))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(digest, loader).result() == digest(epoch)


def test_threads_on_one_augmenter_share_out_its_draws():
    def calls(threads):
        augmenter = iaa.Sequential([iaa.Affine(rotate=(-30, 30)), iaa.Add((-50, 50)), iaa.Dropout(0.1)], seed=3)
        image, boxes = noise(200, 200, 3), np.float32([[[20, 30, 90, 120]]])

        def call(_):
            pixels, moved = augmenter(image=image, bounding_boxes=boxes)
            return hash((pixels.tobytes(), moved.tobytes()))

        with ThreadPoolExecutor(threads) as pool:
            return Counter(pool.map(call, range(400)))

    assert calls(32) == calls(1)


def test_an_augmenter_may_be_edited_while_threads_call_it():
    augmenter = iaa.Sequential([iaa.Add(1)])

    def call(number):
        if number % 5 == 0:
            augmenter[0] = iaa.Add(1 + number % 2)
        return np.unique(augmenter(images=np.zeros((3, 150, 150, 3), np.uint8))).tolist()

    with ThreadPoolExecutor(16) as pool:
        assert {tuple(levels) for levels in pool.map(call, range(600))} == {(1,), (2,)}


def detection(folder, **options):
    annotations = scan(small_voc(folder, 24))
    return small_loader(annotations, shuffle=False, **options), [row["filename"] for row in annotations]


def classification(folder, **options):
    loader = stoker.ClassificationLoader(class_folders(folder, 24), size=16, **options)
    return loader, loader.files


def speech(folder, **options):
    clips = write_clips(folder, [babble(2000, seed) for seed in range(24)])
    return stoker.SpeechLoader(None, clips, features=LogMel(), **options), [f"{folder}/{n}.wav" for n in range(24)]


@pytest.mark.parametrize("make", [detection, classification, speech])
def test_files_that_change_or_vanish_during_an_epoch(make, tmp_path):
    loader, files = make(tmp_path / "set", batch_size=2, prefetch=1, threads=2)
    next(epoch := iter(loader))
    gone, emptied, folder, replaced = (tmp_path / name for name in files[-4:])
    gone.unlink()
    emptied.write_bytes(b"")
    folder.unlink()
    folder.mkdir()
    replaced.write_bytes(float_wav(babble(9000)) if make is speech else encode(noise(90, 7, 3)))
    with pytest.warns(DataWarning):
        valid = np.concatenate([batch["valid"] for batch in epoch])
    assert valid.tolist() == [True] * 18 + [False, False, False, True]
    assert [bad.file for bad in loader.bad_samples] == files[-4:-1]


@pytest.mark.parametrize("damage", [lambda shard: shard.unlink(), lambda shard: shard.write_bytes(b"short")])
def test_a_shard_that_goes_during_an_epoch(damage, tmp_path):
    stoker.pack.write(scan(small_voc(tmp_path / "voc", 24)), tmp_path / "pack", shard_bytes=3300)
    loader = small_loader(scan(tmp_path / "pack"), shuffle=False, batch_size=2, prefetch=1)
    next(epoch := iter(loader))
    damage(last := max((tmp_path / "pack").glob("*.arrow")))
    with pytest.warns(DataWarning, match=last.name):
        assert len(digest(epoch)) == 22


@pytest.mark.parametrize("command", ["preview", "stats"])
def test_a_full_disk_leaves_the_old_picture(command, tmp_path):
    (output := tmp_path / "out" / "a.png").parent.mkdir()
    output.write_bytes(b"old")
    code = """
        import contextlib, io, resource, sys
        from stoker.cli import main
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
        with contextlib.redirect_stderr(sys.stdout):
            print(main(sys.argv[1:]))
    """
    printed = run_python(code, command, small_voc(tmp_path / "voc", 3), "-o", output, PYTHONDONTWRITEBYTECODE="1")
    assert f"File too large: '{output}'" in printed
    assert [path.read_bytes() for path in output.parent.iterdir()] == [b"old"]


ODD = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.sampled_from([2**64, "..", "\ud800", "-1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@pytest.mark.parametrize(("kind", "opener"), [("detection", scan), ("speech", Manifest)])
@given(data=st.data())
def test_any_manifest_opens_whole_or_is_refused(kind, opener, tmp_path, data):
    pack = shutil.copytree(original := STORED / "pack-v1" / kind, tmp_path / kind, dirs_exist_ok=True)
    text = (pack / "stoker-pack.json").read_text()
    for key in [*json.loads(text), "file", "rows", "size", "checksum"]:
        fields = json.loads(text)
        (fields if key in fields else fields["shards"][0])[key] = data.draw(ODD)
        (pack / "stoker-pack.json").write_text(json.dumps(fields))
        refusal = None
        try:
            with warnings.catch_warnings(action="ignore"):
                assert len(opener(pack)) == len(opener(original))
                stoker.pack.verify(pack)
        except stoker.StokerError as error:
            refusal = str(error)
        assert refusal is None or str(pack) in refusal
