"""Data at an address gives the samples that it gives on a disk."""

import json
import pickle
import subprocess
import sys

import pytest

import servers
import stoker
from loader_cases import CASES, samples
from stoker.cli import main
from stoker.errors import FileError
from support import class_folders, encode, noise, run_python
from table_writers import WRITERS, columns_of, tar_of

COUNT = 7
CLASSIFY = CASES["classification"]


def write_pack(columns, folder):
    stoker.pack.write(columns, folder, shard_bytes=3000)
    return folder


REMOTE = {name: write for name, write in WRITERS.items() if name != "a saved data set"} | {"a pack": write_pack}


@pytest.fixture(scope="module", params=["classification", "detection", "segmentation", "speech"])
def loose(request, tmp_path_factory):
    case = CASES[request.param]
    return case, stoker.scan(case.write(tmp_path_factory.mktemp("loose") / "data", COUNT))


@pytest.mark.parametrize("name", REMOTE)
def test_every_source_from_s3_and_from_the_web(loose, name, s3, web, tmp_path):
    case, files = loose
    if name == "CSV" and files.kind == "detection":
        name = "JSON lines"
    path = REMOTE[name](columns_of(files), tmp_path / "data")
    expected, address = sorted(samples(case.loader(files))), s3.upload(tmp_path / "data", path)
    assert sorted(samples(case.loader(address, storage_options=s3.options))) == expected
    data = stoker.scan(f"{web.address}/{path.relative_to(tmp_path)}" + "/part-{0..1}.parquet" * (name == "Parquet"))
    assert (data.kind, data.problems) == (files.kind, [])
    assert sorted(samples(case.loader(pickle.loads(pickle.dumps(data))))) == expected
    stoker.pack.write(stoker.scan(address, storage_options=s3.options).select(range(COUNT)), tmp_path / "copy")
    assert sorted(samples(case.loader(tmp_path / "copy"))) == expected
    assert not any(b"s3:" in file.read_bytes() for file in (tmp_path / "copy").iterdir())


def test_class_folders_and_patterns_in_a_bucket(s3_by_variables, tmp_path):
    folders = class_folders(tmp_path / "pets", COUNT)
    (folders / "dog" / "a b+c%20#é.jpg").write_bytes((folders / "dog" / "00.jpg").read_bytes())
    expected = samples(CLASSIFY.loader(folders))
    assert samples(CLASSIFY.loader(s3_by_variables.upload(folders))) == expected
    WRITERS["tar shards"](columns_of(stoker.scan(folders)), tmp_path / "tars")
    address = s3_by_variables.upload(tmp_path / "tars")
    for where in (address, f"{address}/", f"{address}/shard-*.tar"):
        assert sorted(samples(CLASSIFY.loader(where))) == sorted(expected)


def test_every_command(s3_by_variables, tmp_path, capsys):
    columns = columns_of(stoker.scan(class_folders(tmp_path / "pets", COUNT)))
    for name in ("tar shards", "a pack"):
        address = s3_by_variables.upload(tmp_path / name, REMOTE[name](columns, tmp_path / name))
        assert main(["scan", address, "--deep", "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["images_per_class"] == [3, 4]
        assert main(["stats", address]) == main(["bench", address, "--seconds", "0"]) == 0
        assert main(["preview", address, "-o", str(tmp_path / "grid.png")]) == 0
        assert "images   7" in capsys.readouterr().out


def large_shards(s3, folder):
    """Each has several blocks, and no two samples are alike."""
    for shard in range(3):
        images = {f"{shard}{n:02}": encode(noise(300, 300, 3, seed=100 * shard + n), "BMP") for n in range(40)}
        members = {f"{key}.{suffix}": value for key in images for suffix, value in [("bmp", images[key]), ("cls", "1")]}
        tar_of(folder / f"{shard}.tar", members)
    return stoker.scan(s3.upload(folder) + "/{0..2}.tar", storage_options=s3.options), s3.sent(".tar")


def test_a_byte_is_fetched_about_once_an_epoch_and_a_resume_skips_what_was_read(s3, tmp_path):
    data, size = large_shards(s3, tmp_path / "data")
    assert size <= sum(file.stat().st_size for file in (tmp_path / "data").iterdir())
    s3.log.clear()
    assert len(stoker.scan(data._request.where, storage_options=s3.options)) == 120
    assert s3.sent(".tar") == 0
    epochs = [samples(CLASSIFY.loader(data, rank=rank, world_size=2)) for rank in range(2)]
    assert sorted(sample.index for epoch in epochs for sample in epoch) == list(range(120))
    assert 0.95 < s3.sent(".tar") / size < 1.1
    assert len(s3.log) < 30
    s3.log.clear()
    stoker.pack.write(data, tmp_path / "pack")
    assert not data.check_images()
    assert s3.sent(".tar") / size < 2.2


@pytest.mark.parametrize("cache", ["ram", "folder"])
def test_a_cache_spares_the_second_epoch_every_request(cache, s3, tmp_path):
    data, _ = large_shards(s3, tmp_path / "data")
    plain, cached = (CLASSIFY.loader(data, cache=each) for each in (None, cache if cache == "ram" else tmp_path / "c"))
    expected = [samples(plain), samples(plain)]
    assert samples(cached) == expected[0]
    s3.log.clear()
    assert (samples(cached), s3.log) == (expected[1], [])


CHILDREN = """
import json, multiprocessing, sys, stoker

def count(data):
    try:
        print(sum(len(batch["images"]) for batch in stoker.ClassificationLoader(data, batch_size=4)))
    except stoker.errors.BackendError as error:
        print(error)

if __name__ == "__main__":
    data = stoker.scan(sys.argv[1], storage_options=json.loads(sys.argv[2]))
    for method in ("spawn", "fork"):
        (child := multiprocessing.get_context(method).Process(target=count, args=[data], daemon=True)).start()
        child.join(20)
"""


def test_a_spawned_child_has_the_keys_and_a_forked_one_does_not_hang(s3, tmp_path):
    pattern = WRITERS["tar shards"](columns_of(stoker.scan(class_folders(tmp_path / "pets", COUNT))), tmp_path / "tars")
    (script := tmp_path / "train.py").write_text(CHILDREN)
    command = [sys.executable, script, s3.upload(tmp_path / "tars", pattern), json.dumps(s3.options)]
    spawned, forked = subprocess.check_output(command, text=True).splitlines()
    assert spawned == str(COUNT)
    assert "was forked" in forked
    assert all("dummy-id" in exchange.authorization for exchange in s3.log)


def test_https_needs_a_certificate_that_is_trusted(tmp_path):
    WRITERS["tar shards"](columns_of(stoker.scan(class_folders(tmp_path / "pets", COUNT))), tmp_path / "tars")
    server = servers.web_server(tmp_path, certificate := servers.certificate(tmp_path))
    address = server.address + "/tars/shard-{000..001}.tar"
    count = "import stoker, sys; print(len(stoker.scan(sys.argv[1]).read_image(0)))"
    assert run_python(count, address, SSL_CERT_FILE=certificate[0]) == "41"
    with pytest.raises(FileError, match=r"shard-000\.tar: .*[cC]ertificate"):
        stoker.scan(address, storage_options={"retry_config": {"max_retries": 0}})
    server.stop()
