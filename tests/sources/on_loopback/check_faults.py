"""Servers that are slow, flaky, down or unwilling."""

import itertools
import json
import pickle
import subprocess
import sys
import traceback

import pytest

import servers
import stoker
from loader_cases import CASES, samples
from stoker.errors import AccessError, ArgumentError, DataError, DataWarning, FileError, NotFoundError
from support import class_folders, environment, run_python
from table_writers import WRITERS, columns_of

CLASSIFY = CASES["classification"]
IMPATIENT = {"retry_config": {"max_retries": 1}}


@pytest.fixture
def columns(tmp_path):
    return columns_of(stoker.scan(class_folders(tmp_path / "pets", 11)))


def uploaded(s3, name, columns, folder):
    return s3.upload(folder / "data", WRITERS[name](columns, folder / "data"))


@pytest.mark.parametrize("name", ["tar shards", "Parquet", "a zip", "CSV"])
def test_storage_that_fails_for_a_moment_changes_no_batch(name, columns, s3, tmp_path, monkeypatch):
    address = uploaded(s3, name, columns, tmp_path)
    expected = samples(CLASSIFY.loader(address, storage_options=s3.options))
    monkeypatch.setenv("STOKER_CACHE", str(tmp_path / "another cache"))
    s3.delay, s3.faults = 0.002, itertools.cycle(["cut", None, 500, None, "reset", None, 429, "cut", None, 503, None])
    loader = CLASSIFY.loader(address, storage_options=s3.options)
    assert (samples(loader), loader.bad_samples) == (expected, [])


@pytest.mark.parametrize(
    ("fault", "cause"), [(503, "503"), ("reset", "onnection|closed|Incomplete"), ("stall", "[tT]ime")]
)
def test_storage_that_keeps_failing_ends_the_epoch_and_costs_no_sample(fault, cause, columns, s3, tmp_path):
    options = s3.options | IMPATIENT | {"client_options": {"timeout": "1s"}}
    loader = CLASSIFY.loader(uploaded(s3, "tar shards", columns, tmp_path), storage_options=options)
    s3.faults = itertools.repeat(fault)
    with pytest.raises(FileError, match=rf"s3://data/set-\d+/shard-00\d\.tar: it cannot be read.*({cause})"):
        samples(loader)
    assert loader.bad_samples == []
    with pytest.raises(FileError, match="it cannot be read"):
        stoker.pack.write(loader.classified_images, tmp_path / "pack")
    s3.behave()
    assert stoker.pack.write(loader.classified_images, tmp_path / "pack").problems == []


def test_a_server_that_is_down(web):
    web.stop()
    with pytest.raises(FileError, match=r"a\.tar: it cannot be read.*refused"):
        stoker.scan(f"{web.address}/a.tar", storage_options=IMPATIENT)
    with pytest.raises(FileError, match=r"s3://data/a\.tar: it cannot be read.*refused"):
        stoker.scan("s3://data/a.tar", storage_options={"endpoint_url": web.address, **servers.KEYS, **IMPATIENT})


@pytest.mark.timeout(20)
def test_a_mistyped_endpoint_or_key_is_named_and_does_not_hang(s3):
    for mistake in [{"endpoint_url": s3.address.removeprefix("http://")}, {"aws_access_key_id": "dummy-id\n"}]:
        with pytest.raises(ArgumentError, match=r"must begin with https://.*line break"):
            stoker.scan("s3://data/a.tar", storage_options=s3.options | mistake)


def test_missing_objects_are_named(columns, s3, tmp_path):
    address = uploaded(s3, "tar shards", columns, tmp_path)
    for wrong, name in [
        (address.replace("002}", "003}"), "shard-003.tar"),
        ("s3://other/*.tar", "s3://other"),
        ("s3://data/nothing", "nothing"),
    ]:
        with pytest.raises(NotFoundError, match=name):
            stoker.scan(wrong, storage_options=s3.options)
    data = stoker.scan(s3.upload(tmp_path / "pets"), storage_options=s3.options)
    s3.client.delete_object(Bucket="data", Key=data.files[3].removeprefix("s3://data/"))
    with pytest.warns(DataWarning, match="07.jpg"):
        assert len(samples(loader := CLASSIFY.loader(data))) == 11
    assert len(loader.bad_samples) == 1


def test_a_shard_that_is_cut_or_replaced(columns, s3, tmp_path):
    address = uploaded(s3, "tar shards", columns, tmp_path)
    data, key = stoker.scan(address, storage_options=s3.options), address[10:].replace("{000..002}", "001")
    s3.client.put_object(Bucket="data", Key=key, Body=(tmp_path / "data/shard-000.tar").read_bytes())
    with pytest.raises(FileError, match=r"shard-001\.tar: it has changed since"):
        samples(CLASSIFY.loader(data))
    s3.client.put_object(Bucket="data", Key=key, Body=(tmp_path / "data/shard-001.tar").read_bytes()[:5000])
    with pytest.raises(DataError, match=r"shard-001\.tar: .*cut"):
        stoker.scan(address, storage_options=s3.options)


@pytest.fixture
def real_keys(s3, monkeypatch):
    """Makes a user, and gives a function after which the server checks signatures."""
    from moto import settings

    iam = s3.client_of("iam")
    iam.create_user(UserName="reader")
    policy = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}
    iam.put_user_policy(UserName="reader", PolicyName="all", PolicyDocument=json.dumps(policy))
    key = iam.create_access_key(UserName="reader")["AccessKey"]

    def enforce():
        monkeypatch.setattr(settings, "INITIAL_NO_AUTH_ACTION_COUNT", 0)
        return {"aws_access_key_id": key["AccessKeyId"], "aws_secret_access_key": key["SecretAccessKey"]}

    return enforce


def test_a_wrong_key_is_named_and_no_secret_gets_out(columns, s3, real_keys, tmp_path):
    address = uploaded(s3, "tar shards", columns, tmp_path)
    options = s3.options | real_keys()
    secret = options["aws_secret_access_key"]
    loader = CLASSIFY.loader(address, storage_options=options, cache=tmp_path / "kept")
    assert len(samples(loader)) == 11
    stoker.pack.write(loader.classified_images, tmp_path / "pack")
    with pytest.raises(AccessError, match=r"access is denied.*shard-000\.tar") as caught:
        stoker.scan(address, storage_options=options | {"aws_secret_access_key": secret + "x"})
    shown = [
        repr(loader),
        repr(vars(loader)),
        json.dumps(loader.state_dict()),
        *traceback.format_exception(caught.value),
    ]
    stored = [pickle.dumps(loader), *(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())]
    assert not any(secret.encode() in each for each in [*map(str.encode, shown), *stored])
    (tmp_path / "loader.pickle").write_bytes(pickle.dumps(loader))
    count = "import pickle, sys; print(len(list(pickle.load(open(sys.argv[1], 'rb')))))"
    variables = {name.upper(): value for name, value in options.items() if name.startswith("aws_")}
    assert run_python(count, tmp_path / "loader.pickle", **variables) == "3"
    with pytest.raises(ArgumentError) as caught:
        stoker.scan(f"https://me:{'hunter' + '2'}@127.0.0.1/a.tar")
    assert "hunter2" not in str(caught.value)


INTERRUPTED = """
import os, signal, sys, threading, time, stoker

data = stoker.scan(sys.argv[1])
print(flush=True)
input()
for work in [
    lambda: list(stoker.ClassificationLoader(data, batch_size=2)),
    lambda: stoker.scan(sys.argv[1]),
    lambda: data.read_image(0),
    data.check_images,
    lambda: stoker.pack.write(data, sys.argv[2]),
]:
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        work()
    except KeyboardInterrupt:
        print("answered")
"""


def test_ctrl_c_is_answered_while_the_server_is_not(columns, s3, tmp_path):
    command = [sys.executable, "-c", INTERRUPTED, uploaded(s3, "tar shards", columns, tmp_path), tmp_path / "pack"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    child = subprocess.Popen(command, env=environment(**s3.variables()), text=True, **pipes)
    child.stdout.readline()
    s3.faults = itertools.repeat("stall")
    assert child.communicate("\n", 25) == ("answered\n" * 5, "")
