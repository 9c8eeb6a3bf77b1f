import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import stoker
import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa
from stoker.errors import ArgumentError, MissingExtraError, StokerError
from support import ON_LOOPBACK, encode, environment, noise, small_voc


@pytest.mark.timeout(300)
def test_a_cluster_of_two_nodes(tmp_path):
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:
        settings = environment(RAY_USAGE_STATS_ENABLED="0", RAY_TMPDIR=short)
        command = [*ON_LOOPBACK, sys.executable, Path(__file__).with_name("on_ray.py"), tmp_path]
        done = subprocess.run(command, env=settings, capture_output=True, text=True)
    assert {"packed", "fetched", "staged"} <= set(done.stdout.splitlines()), done.stderr[-5000:]


def test_without_ray(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(MissingExtraError, match="extra ray"):
        stoker.pack.write(stoker.detection.scan(small_voc(tmp_path / "voc", 1)), tmp_path / "pack", ray="auto")
    assert not (tmp_path / "pack").exists()


def test_a_rows_draws_follow_its_key_the_seed_and_the_epoch():
    def results(batch, **options):
        stage = stoker.stages.Augment(
            iaa.Sequential([iaa.AdditiveGaussianNoise(scale=9)]), **{"seed": 0, "epoch": 0} | options
        )
        return [image.tobytes() for image in stage(batch)["image"]]

    image = noise(6, 7, 3)
    batch = {"image": [image, encode(image), {"bytes": encode(image)}], "id": np.array([1, 2, 1])}
    first, second, third = results(batch, key="id")
    assert first == third != second
    assert len(set(results(batch))) == 1
    assert len({first, results(batch, key="id", seed=1)[0], results(batch, key="id", epoch=1)[0]}) == 3
    with pytest.raises(ArgumentError, match="no column 'name'"):
        results(batch, key="name")


@pytest.mark.parametrize("options", [{}, {"seed": 1}, {"epoch": 1}, {"seed": 1, "key": "id"}])
def test_draws_are_fresh_unless_the_seed_and_the_epoch_are_fixed(options):
    def results(*stages):
        batch = {"image": [noise(6, 7, 3)] * 2, "id": [0, 1]}
        return [image.tobytes() for stage in stages for image in stage(batch)["image"]]

    def make():
        ia.seed(0)
        return stoker.stages.Augment(iaa.AdditiveGaussianNoise(scale=9), **options)

    stage, twin = make(), make()
    sent = pickle.dumps(stage)
    here = results(stage, stage)
    assert len({*here, *results(pickle.loads(sent), pickle.loads(sent))}) == 8
    assert results(twin, twin) == here


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"boxes": [np.ones((4, 5))]}, "n x 4"),
        ({"boxes": [None]}, "n x 4"),
        ({"boxes": []}, "0 rows, and not 1"),
        ({"image": [None]}, "arrays or files' bytes"),
        ({"image": ["a.jpg"]}, "a.jpg"),
    ],
)
def test_bad_rows_are_named(change, message):
    with pytest.raises(StokerError, match=message):
        stoker.stages.Augment(iaa.Fliplr(1), boxes="boxes")({"image": [noise(6, 7, 3)], "boxes": [[]]} | change)


@pytest.mark.parametrize(("seed", "count"), [(None, 2), (0, 1)])
def test_dither_is_fresh_unless_it_is_seeded(seed, count):
    stage = stoker.stages.Features(stoker.audio.LogMel(dither=1e-3, seed=seed))
    assert len({stage({"audio": [np.sin(np.arange(900.0))]})["features"][0].tobytes() for _ in range(2)}) == count
