"""What test_ray.py runs on a real cluster of two nodes. It prints the name of each check that has passed."""

import contextlib
import os
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import ray
from ray.cluster_utils import Cluster

import servers
import stoker
import stoker.imgaug.augmenters as iaa
from clips import babble
from stoker.cli import main
from support import class_folders, digest, encode, noise, small_loader, write_voc
from table_writers import columns_of, write_tars


def kill_a_writer(folder, killed):
    """The worker of this cluster that is first seen with a shard open."""
    while not killed:
        for link in Path("/proc").glob("[0-9]*/fd/*"):
            with contextlib.suppress(OSError):
                if not killed and os.readlink(link).startswith(f"{folder}/.data-"):
                    os.kill(int(link.parts[2]), signal.SIGKILL)
                    killed.append(link)
        time.sleep(0.005)


def packing(folder, address):
    picture = encode(noise(500, 700, 3), "JPEG")
    write_voc(folder / "voc", [(picture, [(1, 2, 300 + number, 400)]) for number in range(60)], ".jpg")
    killed, options = [], ["--max-side", "400", "--shard-mib", "2"]
    threading.Thread(target=kill_a_writer, args=(folder / "spread", killed), daemon=True).start()
    assert main(["pack", f"{folder}/voc", f"{folder}/spread", "--ray", address, *options]) == 0
    assert main(["pack", f"{folder}/voc", f"{folder}/local", *options]) == 0
    assert killed
    assert sorted(os.listdir(folder / "spread")) == sorted(os.listdir(folder / "local"))
    assert (folder / "spread/stoker-pack.json").read_text() == (folder / "local/stoker-pack.json").read_text()
    assert len(digest(small_loader(stoker.detection.scan(folder / "spread")))) == 60
    print("packed")


def packing_a_bucket(folder, address):
    """The workers have neither the keys nor the index, unless those travel with the jobs."""
    server, files = servers.S3(), stoker.scan(class_folders(folder / "pets", 12))
    shards = server.upload(folder / "tars", write_tars(columns_of(files), folder / "tars"))
    os.environ["STOKER_CACHE"] = str(folder / "driver's cache")
    data = stoker.scan(shards, storage_options=server.options)
    server.log.clear()
    assert stoker.pack.write(data, folder / "from-bucket", ray=address, shard_bytes=5000).shards > 2
    assert all("dummy-id" in exchange.authorization for exchange in server.log)
    sizes = {file.stat().st_size for file in (folder / "tars").iterdir()}
    assert server.sent(".tar")
    assert sizes.isdisjoint(exchange.sent for exchange in server.log)
    packed = stoker.scan(folder / "from-bucket")
    assert all(np.array_equal(packed.read_image(index), files.read_image(index)) for index in range(12))
    print("fetched")


def stages():
    noisy = iaa.AdditiveGaussianNoise(scale=9)
    augment = stoker.stages.Augment(iaa.Affine(rotate=(-40, 40)), seed=3, epoch=0, key="id", boxes="boxes")
    features = stoker.stages.Features(stoker.audio.LogMel(dither=1e-3, seed=0))
    rows = [
        {
            "id": n,
            "image": noise(8 + n // 6, 9, 3),
            "boxes": np.full((1 + n % 2, 4), [1, 2, 5, 6.0]),
            "audio": babble(500 + 200 * (n % 3), n),
        }
        for n in range(12)
    ]
    expected = features(augment({name: [row[name] for row in rows] for name in rows[0]}))
    for blocks, size in ((1, 5), (4, 2)):
        data = ray.data.from_items(rows, override_num_blocks=blocks)
        found = data.map_batches(augment, batch_size=size).map_batches(features, batch_size=size).take_all()
        assert len(found) == 12
        for row in found:
            assert all(np.array_equal(row[name], expected[name][row["id"]]) for name in expected), row
    passes = ray.data.from_items(rows, override_num_blocks=1).map_batches(stoker.stages.Augment(noisy, seed=3))
    first, second = ({row["image"].tobytes() for row in passes.take_all()} for _ in range(2))
    assert len(first | second) == 24
    print("staged")


if __name__ == "__main__":
    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=node)
    cluster.add_node(**node)
    packing(Path(sys.argv[1]), cluster.address)
    ray.init(cluster.address, logging_level="ERROR")
    packing_a_bucket(Path(sys.argv[1]), cluster.address)
    assert sum(node["Alive"] for node in ray.nodes()) == 2
    stages()
    ray.shutdown()
    cluster.shutdown()
