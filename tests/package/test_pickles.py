"""Loaders, sources and labels that an earlier version pickled."""

import importlib
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageOps

import stoker
import stoker.imgaug as ia
from clips import babble, write_clips
from outlined import shapes, write_pairs
from stoker._support.moved import MOVED
from stoker.detection import DetSourceVOC, scan
from stoker.program import Program, nodes
from support import STORED, class_folders, encode, noise, small_loader, small_voc
from table_writers import WRITERS, columns_of

#: Pickles hold absolute paths, and this one is the same wherever the test runs.
HERE = Path("/proc/self/cwd")


def examples():
    voc, shape = small_voc(HERE / "voc", 8, ".jpg"), (12, 16, 3)
    (voc / "ImageSets/Main").mkdir(parents=True)
    (voc / "ImageSets/Main/train.txt").write_text("".join(f"{index:04}\n" for index in range(8)))
    clips = write_clips(HERE / "speech", [babble(2000, seed) for seed in range(8)])
    common = {"batch_size": 4, "train": True, "seed": 1, "threads": 2}
    loaders = [
        small_loader(scan(voc), mosaic=0.5, threads=2),
        stoker.ClassificationLoader(class_folders(HERE / "pets", 8), size=16, **common),
        stoker.SpeechLoader(None, clips, features=stoker.audio.LogMel(), **common),
    ]
    for loader in loaders:
        next(iter(loader))
    corners = [(1, 2), (9, 3), (5, 8)]
    batch = ia.Batch(
        images=noise(1, *shape),
        heatmaps=[ia.HeatmapsOnImage(np.float32(noise(3, 4, 1) / 255), shape)],
        segmentation_maps=[ia.SegmentationMapsOnImage(np.int32(noise(3, 4, 1)), shape)],
        keypoints=[ia.KeypointsOnImage.from_xy_array(np.float32(corners), shape)],
        bounding_boxes=[ia.BoundingBoxesOnImage([ia.BoundingBox(1, 2, 9, 8, "cat")], shape)],
        polygons=[ia.PolygonsOnImage([ia.Polygon(corners, "dog")], shape)],
        line_strings=[ia.LineStringsOnImage([ia.LineString(corners)], shape)],
    )
    return loaders, DetSourceVOC(voc / "ImageSets/Main/train.txt", ["c0"]), batch


def seen(loaders, source, batch):
    flipped = ia.augmenters.Fliplr().augment_batch_(batch)
    maps = [flipped.images_aug, flipped.heatmaps_aug[0].get_arr(), flipped.segmentation_maps_aug[0].get_arr()]
    labels = [flipped.keypoints_aug, flipped.bounding_boxes_aug, flipped.polygons_aug, flipped.line_strings_aug]
    return [[list(loader) for loader in loaders], source[1], maps, repr(labels)]


def test_the_stored_sample_does_what_new_objects_do(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loaders, *others = examples()
    for loader in loaders:
        loader.load_state_dict(loader.state_dict())
    stored = seen(*pickle.loads((STORED / "objects-v1.pickle").read_bytes()))
    assert [len(batches) for batches in stored[0]] == [1, 1, 1]
    np.testing.assert_equal(stored, seen(loaders, *others))


def loaders_with_defaults():
    voc, common = scan(small_voc(HERE / "voc", 8, ".jpg")), {"batch_size": 2, "train": True, "seed": 1}
    clips = write_clips(HERE / "speech", [babble(2000, seed) for seed in range(8)])
    loaders = [
        small_loader(voc, batch_size=2),
        stoker.ClassificationLoader(class_folders(HERE / "pets", 8), size=16, **common),
        stoker.SpeechLoader(None, clips, features=stoker.audio.LogMel(), **common),
    ]
    for loader in loaders:
        loader.set_epoch(3)
        next(iter(loader))
        loader.load_state_dict(loader.state_dict())
    return loaders


@pytest.mark.parametrize("version", [2, 3])
def test_stored_loaders_settle_their_rank_when_used(tmp_path, monkeypatch, version):
    monkeypatch.chdir(tmp_path)
    loaders, stored = loaders_with_defaults(), pickle.loads((STORED / f"loaders-v{version}.pickle").read_bytes())
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "3")
    batches = [list(loader) for loader in stored]
    assert list(map(len, batches)) == [1, 1, 1]
    np.testing.assert_equal(batches, [list(loader) for loader in loaders])


def loaders_with_fits():
    outlines = stoker.scan(shapes(HERE / "shapes"), targets=["masks"])
    pairs = write_pairs(HERE / "pairs", [(noise(9, 12, 3, seed=seed), noise(9, 12) % 3) for seed in range(4)])
    return [
        small_loader(outlines, size=[16, 20, 24], fit="top-left", targets=["polygons", "masks"], mask_stride=2),
        stoker.SegmentationLoader(pairs, batch_size=2, fit="pad", size_multiple=8, ignore_index=-1, relabel={2: 0}),
    ]


def test_stored_loaders_keep_their_fits_and_targets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loaders, stored = loaders_with_fits(), pickle.loads((STORED / "loaders-v4.pickle").read_bytes())
    np.testing.assert_equal(list(map(list, stored)), list(map(list, loaders)))


def loaders_with_transforms():
    folder, shrink = class_folders(HERE / "classes", 8), Program("shrink", nodes.centre_crop(8, 1))
    return [
        stoker.ClassificationLoader(folder, batch_size=4, train=True, seed=1, transform=shrink, cutmix=1, repeats=2),
        stoker.ClassificationLoader(folder, batch_size=4, size=8, interpolation="bicubic", label_smoothing=0.1),
        stoker.DetectionLoader(small_voc(HERE / "voc", 4), batch_size=2, transform=ImageOps.invert),
    ]


def test_stored_loaders_keep_their_transforms_and_soft_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loaders, stored = loaders_with_transforms(), pickle.loads((STORED / "loaders-v5.pickle").read_bytes())
    np.testing.assert_equal(list(map(list, stored)), list(map(list, loaders)))


def loaders_that_choose():
    clips = write_clips(HERE / "clips", [babble(1600 + 160 * seed, seed) for seed in range(6)])
    heard = {"noise": {"data": clips, "p": 1}, "reverb": clips, "gain": {"max_db": 0}, "channel": 0}
    choosing = {"weights": "balanced", "samples_per_epoch": 5, "cache": "ram", "channels": 1}
    return [
        stoker.ClassificationLoader(class_folders(HERE / "classes", 8), batch_size=4, size=8, seed=1, **choosing),
        stoker.SpeechLoader(clips, batch_seconds=0.3, features=stoker.audio.Waveform(), train=True, seed=1, **heard),
    ]


def test_stored_loaders_keep_their_weights_channels_and_noise(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loaders, stored = loaders_that_choose(), pickle.loads((STORED / "loaders-v6.pickle").read_bytes())
    np.testing.assert_equal(list(map(list, stored)), list(map(list, loaders)))


def scans_of_tables():
    columns = columns_of(files := stoker.scan(class_folders(HERE / "classes", 6))) | {"id": list(range(6))}
    tars, sheet = (stoker.scan(WRITERS[name](columns, HERE / name), keep="id") for name in ("tar shards", "CSV"))
    tagged = stoker.scan({"image": [encode(noise(4, 4, 3))] * 2, "tags": ["a|b", "b"]})
    return [tars, sheet, tars.select([4, 1]) + sheet, files.split(0.5)[1], tagged]


def test_stored_scans_of_tables_and_selections_open(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scans, stored = scans_of_tables(), pickle.loads((STORED / "sources-v4.pickle").read_bytes())
    for found, expected in zip(stored, scans, strict=True):
        np.testing.assert_equal((list(found), found.classes), (list(expected), expected.classes))
        np.testing.assert_array_equal(found.read_image(1), expected.read_image(1))


@pytest.mark.parametrize(("module", "name"), [(module, name) for module in MOVED for name in MOVED[module]])
def test_what_has_moved_is_found_by_its_old_name(module, name):
    source = (Path(stoker.__file__).parents[1] / module.replace(".", "/")).with_suffix(".py")
    assert not source.exists() or name not in vars(importlib.import_module(module))
    home, _, new_name = MOVED[module][name].partition(":")
    assert pickle.loads(f"c{module}\n{name}\n.".encode()) is getattr(importlib.import_module(home), new_name)


@pytest.mark.parametrize("kind", [stoker.SpeechLoader, DetSourceVOC, stoker.detection.DetSourceCoco])
def test_a_later_version_is_refused(kind):
    with pytest.raises(stoker.errors.StateError, match=f"{kind.__name__} was pickled in version 99"):
        kind.__new__(kind).__setstate__({"_pickle_version": 99})
