"""These tests are run by test_addresses.py, in a network namespace that has loopback alone."""

import os

import pytest

import servers


@pytest.fixture(autouse=True)
def _own_settings(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or (name.startswith("AWS_") and name != "AWS_EC2_METADATA_DISABLED"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("STOKER_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def _s3():
    return servers.S3()


@pytest.fixture
def s3(_s3):
    yield _s3
    _s3.behave()


@pytest.fixture
def s3_by_variables(s3, monkeypatch):
    for name, value in s3.variables().items():
        monkeypatch.setenv(name, value)
    return s3


@pytest.fixture
def web(tmp_path):
    yield (server := servers.web_server(tmp_path))
    server.stop()
