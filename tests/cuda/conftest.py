import sys

import pytest

import shim
from stoker import _cuda


@pytest.fixture
def fake_cupy(monkeypatch):
    # CuPy loads this lazily. Hypothesis looks at every module, and would have it load against the shim.
    getattr(sys.modules.get("cupyx"), "__file__", None)
    monkeypatch.setitem(sys.modules, "cupy", shim)
    shim.state.launches.clear()
    shim.state.waits.clear()
    yield shim
    shim.state.pinned.clear()


@pytest.fixture(params=[pytest.param("shim", marks=pytest.mark.shim), pytest.param("device", marks=pytest.mark.gpu)])
def cupy(request):
    """The real kernels and launch code: on the CPU through the shim, and on a GPU if there is one."""
    if request.param == "shim":
        return request.getfixturevalue("fake_cupy")
    if obstacle := _cuda.obstacle():
        pytest.skip(f"it needs a GPU: {obstacle}")
    return _cuda.cupy()
