import pytest

import stoker
from support import small_voc


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return small_voc(tmp_path_factory.mktemp("voc"), 23)


@pytest.fixture(scope="session")
def annotations(folder):
    return stoker.detection.scan(folder)
