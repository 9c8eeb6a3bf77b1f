"""Targets and class maps through packs, pickles and Arrow."""

import pickle
import shutil

import numpy as np
import pytest
from PIL import Image

import stoker
from stoker import _native
from stoker.errors import ArgumentError, DataWarning, FileError
from support import STORED
from target_sets import ALL_TARGETS, write_class_maps, write_instances


def plain(value):
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if key != "filename"}
    return list(map(plain, value)) if isinstance(value, list) else np.asarray(value).tolist()


def assert_targets_mark_the_white_pixels(annotations):
    for index, sample in enumerate(list(annotations)[:-1]):
        white = annotations.read_image(index)[..., 0] > 127
        extent = [*np.argwhere(white).min(axis=0)[::-1], *np.argwhere(white).max(axis=0)[::-1] + 1]
        for points in (sample["gt_polygons"][0][0], *sample["gt_corners"], *sample["gt_bboxes"].reshape(-1, 2, 2)):
            assert [*points.min(axis=0), *points.max(axis=0)] == extent
        mask = sample["gt_run_lengths"][1]
        filled = np.repeat(np.arange(len(mask["counts"])) % 2, mask["counts"]).reshape(mask["size"][::-1]).T
        np.testing.assert_array_equal(filled, white)
        (x, y, visibility), absent = sample["gt_keypoints"][0].astype(int).tolist()
        assert (white[y, x], visibility, absent) == (True, 2, [0, 0, 0])
        np.testing.assert_allclose(sample["gt_areas"], white.sum())


def test_every_way_gives_the_same_upright_targets(tmp_path):
    annotations = stoker.scan(write_instances(tmp_path / "set"), targets=ALL_TARGETS)
    assert_targets_mark_the_white_pixels(annotations)
    packed = stoker.scan(stoker.pack.write(annotations, tmp_path / "pack", shard_bytes=1).path)
    stored = stoker.scan(STORED / "pack-v3" / "targets")
    for other in (packed, stored, pickle.loads(pickle.dumps(annotations)), pickle.loads(pickle.dumps(packed))):
        assert plain(list(other)) == plain(list(annotations)) == plain(other.to_arrow().to_pylist())
        assert (other.targets, other.flip_idx, other.image_ids.tolist()) == (
            tuple(ALL_TARGETS),
            [1, 0],
            [10, 11, 12, 13],
        )
    assert plain(stoker.datasets.load_from_disk(tmp_path / "pack")[0]["gt_polygons"]) == plain(
        annotations[0]["gt_polygons"]
    )


def test_a_smaller_image_has_its_targets_scaled(tmp_path):
    annotations = stoker.scan(write_instances(tmp_path / "set"), targets=ALL_TARGETS)
    # The second run keeps the shards, and must make the same index of them.
    for _ in range(2):
        packed = stoker.scan(stoker.pack.write(annotations, tmp_path / "pack", max_side=40, shard_bytes=1).path)
        assert packed.read_image(1).shape == (40, 30, 3)
        assert_targets_mark_the_white_pixels(packed)
        assert packed.check_images()[0].severity == "warning"
        del packed
        (tmp_path / "pack" / "stoker-pack.index").unlink()


def test_a_pack_has_only_the_targets_that_it_was_made_with(tmp_path):
    stoker.pack.write(write_instances(tmp_path / "set"), tmp_path / "pack")
    with pytest.raises(ArgumentError, match="the pack has no masks"):
        stoker.scan(tmp_path / "pack", targets=["masks"])
    with pytest.raises(FileError, match="other data or options"):
        stoker.pack.write(stoker.scan(tmp_path / "set", targets=["masks"]), tmp_path / "pack")


def test_class_maps_are_packed_as_they_are(tmp_path):
    data = stoker.scan(write_class_maps(tmp_path / "set"))
    maps, copy = [data.read_map(index).tolist() for index in range(4)], pickle.loads(pickle.dumps(data))
    assert [copy.read_map(index).tolist() for index in range(4)] == maps
    stoker.pack.write(data, tmp_path / "pack", shard_bytes=1)
    shutil.rmtree(tmp_path / "set")
    for packed in map(stoker.scan, [tmp_path / "pack", STORED / "pack-v3" / "segmentation"]):
        assert [packed.read_map(index).tolist() for index in range(4)] == maps
        assert (packed.classes, packed[0]) == (
            data.classes,
            {"filename": "images/0.png", "map_filename": "masks/0.png"},
        )


def test_smaller_class_maps_are_upright_and_keep_their_values(tmp_path):
    root = write_class_maps(tmp_path / "set")
    Image.fromarray(np.array(Image.open(root / "masks/0.png")).astype(np.uint16) * 999).save(root / "masks/0.png")
    packed = stoker.scan(stoker.pack.write(root, tmp_path / "pack", max_side=40).path)
    for index, value in enumerate([999, 1, 1, 1]):
        np.testing.assert_array_equal(packed.read_map(index), value * (packed.read_image(index)[..., 0] > 127))


def test_a_map_that_is_lost_costs_its_sample_until_it_is_back(tmp_path):
    data, lost = stoker.scan(write_class_maps(tmp_path / "set")), tmp_path / "set/masks/1.png"
    lost.rename(tmp_path / "kept")
    with pytest.warns(DataWarning, match=r"masks/1\.png"):
        stoker.pack.write(data, tmp_path / "pack")
    with pytest.raises(FileNotFoundError, match=r"masks/1\.png"):
        stoker.scan(tmp_path / "pack").read_map(1)
    (tmp_path / "kept").rename(lost)
    stoker.pack.write(data, tmp_path / "pack")
    np.testing.assert_array_equal(stoker.scan(tmp_path / "pack").read_map(1), data.read_map(1))


def test_coco_data_that_was_saved_without_its_ids_says_so(tmp_path):
    state = stoker.scan(write_instances(tmp_path)).__getstate__()
    # A reader passes over a column that it does not know, which makes this one absent.
    columns = state["columns"][:-8].replace(b'"image_ids"', b'"other_ids"')
    (tmp_path / "columns").write_bytes(columns)
    checksum = int(_native.file_checksum(str(tmp_path / "columns")), 16).to_bytes(8, "little")
    older = stoker.sources.Annotations(_native.Scanned.from_bytes(columns + checksum))
    with pytest.warns(DataWarning, match="saved without the file's image_ids"):
        assert older.image_ids.tolist() == [0, 1, 2, 3]
