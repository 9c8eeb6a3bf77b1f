import gc
import signal

import pytest
from hypothesis import HealthCheck, settings

import stoker
from support import SHARED

settings.register_profile(
    "quick", derandomize=True, max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile("quick")

# A shell's background job starts with SIGINT ignored, and the tests of Ctrl-C and their children would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def _own_cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("STOKER_CACHE", raising=False)
        yield


@pytest.fixture(params=stoker.simd_levels())
def simd(request):
    before = stoker.simd_level()
    stoker.set_simd_level(request.param)
    yield request.param
    stoker.set_simd_level(before)


@pytest.fixture
def limits():
    """`set_limits`, undone after the test."""
    before = stoker.get_limits()
    yield stoker.set_limits
    stoker.set_limits(**before)


@pytest.fixture(scope="session")
def real_data():
    if not SHARED.is_dir():
        pytest.skip("the real samples in ../shared/data are not here")
    return SHARED


def pytest_collection(session):
    gc.disable()


def pytest_collection_finish(session):
    """The peers that the tests import are a million objects, which every full collection would walk again."""
    gc.freeze()
    gc.enable()


def pytest_unconfigure(config):
    """Some extensions print what is still alive at exit as a leak."""
    gc.unfreeze()


def pytest_itemcollected(item):
    if "simd" in getattr(item, "fixturenames", ()):
        item.add_marker("kernel")
