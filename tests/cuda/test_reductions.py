import pickle
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_allclose

import shim
from reductions import (
    ALL_DTYPES,
    bits,
    cases,
    check_argsort,
    check_masked,
    check_products,
    check_sums,
    host_views,
    mask_for,
    numbers,
    views,
)
from stoker import _cuda, reduce
from stoker.errors import ArgumentError, ArgumentTypeError, BackendError


@pytest.fixture
def backends(cupy):
    """Numba's kernels cannot run on the shim; test_toolchains.py has them in Numba's simulator."""
    return ["cupy"] if cupy is shim or reduce.backends()["numba-cuda"] else ["cupy", "numba-cuda"]


# On a GPU, Numba takes a second or two to compile for each pair of dtypes.
@pytest.mark.timeout(900)
@settings(max_examples=40)
@given(
    cases(1500) | cases(1500, odd=True),
    st.integers(0, 3),
    st.sampled_from(ALL_DTYPES),
    st.sampled_from([None, "u1", "u2", "i4"]),
)
def test_the_bits_are_the_references(cupy, backends, case, layout, other_dtype, positions):
    (array, axis), other = case, numbers(case[0].shape, other_dtype, 7)
    view = views(cupy.asarray(array))[layout]
    for backend in backends:
        check_sums(array, axis, view, backend=backend)
        check_products(array, view, other, cupy.asarray(other), backend=backend)
        check_argsort(array, axis, view, positions, backend=backend)


@settings(max_examples=12)
@given(cases(1500, odd=True), st.integers(0, 99))
def test_where(cupy, backends, case, seed):
    (array, axis), mask = case, mask_for(case[0].shape, seed)
    for backend in backends:
        check_masked(array, axis, cupy.asarray(array), mask, cupy.asarray(mask), backend=backend)


def test_where_over_many_blocks_from_the_host(cupy, backends):
    array, mask = numbers((9000, 2), "f4"), numbers((9000, 1), "?")
    for backend in backends:
        check_masked(array, 0, array, mask, mask, backend=backend)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_each_dtype(cupy, backends, dtype):
    array = numbers((2, 1100), dtype, odd=True)
    array[0] = numbers(1100, dtype)
    for backend in backends:
        check_sums(array, 1, cupy.asarray(array), backend=backend)
        check_argsort(array, 1, cupy.asarray(array), backend=backend)


@pytest.mark.parametrize(
    ("shape", "axis"), [((700_001,), None), ((3, 50_000), 1), ((9000, 40), 0), ((2,) * 10, (0, 9))]
)
def test_many_blocks(cupy, backends, shape, axis):
    array = numbers(shape)
    for backend in backends:
        check_sums(array, axis, views(cupy.asarray(array))[1], backend=backend)
        check_argsort(array, 0 if len(array) > 9 else 1, cupy.asarray(array), backend=backend)


def test_results_lie_where_the_data_does(cupy, backends):
    array = numbers((5, 7, 3), "f4")
    on_device = cupy.asarray(array)
    for result in (reduce.mean_product(on_device, on_device), reduce.argsort(on_device), reduce.sum(on_device[:0])):
        assert isinstance(result, cupy.ndarray)
    for backend in backends:
        for view in host_views(array):
            found = reduce.std(view, backend=backend)
            assert (type(found), found) == (np.float64, reduce.std(array))
    moments = reduce.Moments().update(on_device[:2], (0, 1)).update(on_device[2:], (0, 1))
    expected = reduce.Moments().update(array[:2], (0, 1)).update(array[2:], (0, 1))
    assert isinstance(moments.mean, cupy.ndarray)
    assert bits(moments.std()) == bits(expected.std()) == bits(pickle.loads(pickle.dumps(moments)).std())
    for images in (array, numbers((9, 9, 3), "u1")):
        assert_allclose(reduce.channel_stats(cupy.asarray(images)), reduce.channel_stats(images), 0)


def test_other_libraries_arrays_and_the_callers_stream(cupy):
    array = numbers(70_000)

    class ByDlpack:
        def __dlpack_device__(self):
            return produced.__dlpack_device__()

        def __dlpack__(self, **options):
            return produced if cupy is shim else produced.__dlpack__(**options)

    with cupy.cuda.Stream(non_blocking=True):
        produced = cupy.asarray(array) * 2
        assert float(reduce.sum(ByDlpack())) == reduce.sum(array * 2)


def test_the_cuda_array_interface_from_another_stream(cupy):
    array = numbers(70_000)
    with cupy.cuda.Stream(non_blocking=True) as producer:
        produced = cupy.asarray(array) * 2
        offered = SimpleNamespace(__cuda_array_interface__=produced.__cuda_array_interface__, stream=producer)
    assert _cuda.adopt(offered).data.ptr == produced.data.ptr
    assert float(reduce.sum(offered)) == reduce.sum(array * 2)
    assert_allclose(reduce.channel_stats(offered, None), reduce.channel_stats(array * 2, None), 0)


def test_the_cuda_array_interface_is_neither_copied_nor_waited_for(fake_cupy):
    with shim.Device(1):
        produced = shim.asarray(np.ones(3))
    total = reduce.sum(SimpleNamespace(__cuda_array_interface__=produced.__cuda_array_interface__))
    assert (total.device.id, total.get(), shim.state.waits) == (1, 3, ["stream"])


def test_a_dtype_that_cupy_lacks(fake_cupy):
    def refuse():
        raise NotImplementedError("CuPy does not support float8")

    with pytest.raises(ArgumentTypeError, match=r"a cannot be read as an array: .*float8"):
        reduce.sum(SimpleNamespace(__dlpack_device__=lambda: (2, 0), __dlpack__=refuse))


def test_places_must_agree(cupy):
    on_device = cupy.asarray(np.ones(2))
    with pytest.raises(ArgumentError, match="on cuda:0 and on the host"):
        reduce.dot(on_device, np.ones(2))
    with pytest.raises(ArgumentError, match="a and where must be on one device, not on cuda:0 and on the host"):
        reduce.sum(on_device, where=[True, False])
    with pytest.raises(ArgumentError, match="rust cannot read an array on a GPU"):
        reduce.sum(on_device, backend="rust")
    with pytest.raises(ArgumentError, match="on the host"):
        reduce.Moments().update(on_device).update([1])


def test_work_goes_to_the_arrays_own_gpu_in_two_launches(fake_cupy):
    with shim.Device(1):
        second = shim.asarray(np.ones(200_000))
    total = reduce.mean_product(second, second)
    assert (total.device.id, total.get(), shim.state.launches) == (1, 1, ["fold_floats"] * 2)
    with pytest.raises(ArgumentError, match="on cuda:1 and on cuda:0"):
        reduce.dot(second, shim.asarray(np.ones(200_000)))


def test_installed_is_not_usable(fake_cupy, monkeypatch):
    monkeypatch.setattr(shim.cuda.runtime, "getDeviceCount", lambda: 0)
    assert "CuPy is installed, but finds no GPU" in _cuda.obstacle()
    with pytest.raises(BackendError, match="the backend cupy cannot run"):
        reduce.sum([1], backend="cupy")
