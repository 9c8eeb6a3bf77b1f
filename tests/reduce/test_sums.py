import math
import statistics
import tracemalloc
import warnings
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, strategies as st
from numpy.testing import assert_allclose

from reductions import (
    ALL_DTYPES,
    DTYPES,
    bits,
    cases,
    check_argsort,
    check_masked,
    check_products,
    check_sums,
    host_views,
    mask_for,
    numbers,
    outcome,
)
from stoker import StokerError, reduce
from stoker.reduce._exact import exact_dot, ulps
from stoker.reference import reductions as reference
from support import run_python

BACKENDS = ["rust", "numba", "reference"]
POSITIONS = st.sampled_from([None, "u1", "i2", "u4"])


def test_the_reference_adds_in_the_order_of_the_contract():
    for count in (1, 31, 513, 5 * 512 + 40):
        terms = numbers(count).tolist()
        runs = [[-0.0] * 32 for _ in range(0, count, 512)]
        for place, term in enumerate(terms):
            runs[place // 512][place % 32] += term
        while len(runs) > 1:
            runs = [np.add(*runs[at : at + 2]) if runs[at + 1 :] else runs[at] for at in range(0, len(runs), 2)]
        lanes = list(runs[0])
        for half in (16, 8, 4, 2, 1):
            lanes = [lanes[lane] + lanes[lane + half] for lane in range(half)]
        assert reference.ordered_sum(np.array(terms)) == lanes[0]
        assert exact_dot(np.array(terms), 3) == 3 * sum(map(Fraction, terms))


def test_the_bits_are_fixed():
    terms = 1 / np.arange(1, 100_001) * (-1) ** (np.arange(100_000) % 3)
    found = [reduce.sum(terms), reduce.mean_product(terms, terms[::-1]), reduce.var(terms)]
    assert [float(each).hex() for each in found] == [
        "0x1.112e4d63e5988p+2",
        "-0x1.505d09b19954ap-31",
        "0x1.13f1201bf6aa0p-16",
    ]


@given(cases() | cases(odd=True), st.integers(0, 5), st.sampled_from(ALL_DTYPES), POSITIONS)
def test_rust_is_the_reference(simd, case, layout, other_dtype, positions):
    check_all(case, layout, other_dtype, positions, "rust")


@given(cases() | cases(odd=True), st.integers(0, 5), st.sampled_from(ALL_DTYPES), POSITIONS)
def test_numba_is_the_reference(case, layout, other_dtype, positions):
    check_all(case, layout, other_dtype, positions, "numba")


def check_all(case, layout, other_dtype, positions, backend):
    (array, axis), other = case, numbers(case[0].shape, other_dtype, 7)
    view = host_views(array)[layout]
    check_sums(array, axis, view, backend=backend)
    check_products(array, view, other, host_views(other)[layout - 1], backend=backend)
    check_argsort(array, axis, view, positions, backend=backend)
    mask = mask_for(array.shape, array.size + layout)
    check_masked(array, axis, view, mask, host_views(mask)[layout % len(host_views(mask)) - 2], backend=backend)


@given(
    st.lists(st.integers(1, 5) | st.integers(1, 70), min_size=2, max_size=4).filter(
        lambda sides: math.prod(sides) < 40_000
    ),
    st.sampled_from(["f4", "f8"]),
    st.data(),
)
def test_floats_along_any_axes(simd, sides, dtype, data):
    array = numbers(sides, dtype, odd=data.draw(st.booleans()))
    axis = tuple(data.draw(st.sets(st.integers(0, len(sides) - 1), min_size=1)))
    for view in (array, data.draw(st.sampled_from(host_views(array)[1:]))):
        check_sums(array, axis, view)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_every_count_of_lanes_and_runs(simd, dtype):
    values = numbers(60_000, dtype)
    few = [(terms, 35) for terms in range(1, 35)]
    for terms, sums in [*few, (128, 3), (513, 5), (530, 70), (1030, 33), (1537, 2), (3585, 3), (5, 1025), (70, 600)]:
        array = values[: terms * sums].reshape(terms, sums)
        expected = reference.fold([array.T], 1, "value")
        assert bits(reduce.sum(array, 0)) == bits(reduce.sum(array.T.copy(), 1)) == bits(expected), (terms, sums)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((8200, 130), 0), ((4100, 1030), 0), ((350_000, 3), 0), ((3, 350_000), 0), ((110, 3, 3300), (0, 2))],
)
def test_large_arrays_of_float32(threads, shape, axis):
    array = np.resize(numbers(100_003, "f4"), shape)
    corner = np.s_[:, -3:]
    for function in (reduce.sum, reduce.std):
        found = function(array, axis, threads=threads)
        assert bits(found[-3:]) == bits(function(array[corner], axis, backend="reference"))
    assert_allclose(found, array.std(axis, np.float64), 1e-9)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("axis", [None, 0, 1, ()])
def test_where_is_numpys(backend, axis):
    array = np.array([[1, np.nan, 4, 1e308], [np.inf, 2, 8, 1e308], [3, 5, -np.inf, np.nan]])
    finite, small = np.isfinite(array), abs(array) < 9
    for mask in (finite, small, small[0], small[:, :1], np.True_, False, [True, False, False, False]):
        for name, options in [("sum", {}), ("mean", {"keepdims": True}), ("var", {}), ("std", {"ddof": 2})]:
            with warnings.catch_warnings(action="ignore"):
                expected = getattr(np, name)(array, axis, where=mask, **options)
            found = getattr(reduce, name)(array, axis, where=mask, backend=backend, **options)
            assert (type(found), found.shape) == (type(expected), expected.shape)
            assert_allclose(found, expected, 1e-15)
    assert reduce.dot(array, array, where=small, backend=backend) == 119
    assert reduce.sum([2**63 - 1, 1, -1], where=[True, False, True], backend=backend) == 2**63 - 2
    assert math.isnan(reduce.mean(np.ones((0, 2)), where=[True, False], backend=backend))


@pytest.mark.parametrize("backend", ["rust", "numba"])
@pytest.mark.parametrize(("shape", "axis"), [((300_001,), None), ((70_000, 3), 0), ((4, 70, 300), 0)])
def test_where_on_large_arrays(backend, shape, axis):
    array, mask = numbers(shape, "f4"), numbers(shape, "?")
    check_masked(array, axis, array, mask, mask, backend=backend, threads=3)


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_bfloat16_of_torch(backend):
    import torch

    tensor = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.bfloat16).reshape(256, 256).T
    wide = tensor.float().numpy()
    assert bits(reduce.sum(tensor, (), backend=backend)) == bits(reduce.sum(wide, ()))
    assert bits(reduce.argsort(tensor, backend=backend)) == bits(np.argsort(wide, kind="stable"))
    assert bits(reduce.std(tensor.requires_grad_(), 1, backend=backend)) == bits(reduce.std(wide, 1))


def test_the_other_functions_take_bfloat16():
    array = numbers((40, 3), "bfloat16")
    array[7, 1] = np.nan
    wide = array.astype(np.float32)
    assert bits(reduce.channel_stats(array)) == bits(reduce.channel_stats(wide))
    assert repr(reduce.Moments().update(array, 0)) == repr(reduce.Moments().update(wide, 0))
    assert reduce.diff(array[8:], array[:7:-1]) == reduce.diff(wide[8:], wide[:7:-1])


@pytest.mark.parametrize("backend", ["rust", "numba"])
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("shape", "axis"),
    [((700_001,), None), ((3, 290_000), 1), ((290_000, 3), 0), ((5000, 130), 0), ((40, 9, 700), 1), ((90_000, 5), 1)],
)
def test_large_arrays(backend, threads, shape, axis):
    array = numbers(shape)
    for view in host_views(array)[:2]:
        check_sums(array, axis, view, backend=backend, threads=threads)
    check_products(array, array, array[::-1], array[::-1], backend=backend, threads=threads)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "i8", "f4", "f8"])
@pytest.mark.parametrize("shape", [(70_000,), (200, 256)])
def test_large_sorts(dtype, shape):
    for seed in range(4):
        array = numbers(shape, dtype, seed, odd=seed == 0)
        check_argsort(array, -1, array, threads=3)


@given(cases(300))
def test_each_result_along_an_axis_is_its_slices(case):
    array = case[0].astype(float)
    for function in (reduce.sum, reduce.mean, reduce.std):
        whole = function(array, 0, keepdims=True)
        assert whole.shape == (1, *array.shape[1:])
        for place in list(np.ndindex(array.shape[1:]))[:20]:
            assert bits(whole[0, *place]) == bits(function(array[:, *place]))


@pytest.mark.parametrize("name", ["random", "steps", "thirds"])
def test_errors_are_within_four_ulps(name):
    count = 2**20
    a, b = {
        "random": np.random.default_rng(1).random((2, count)),
        "steps": (np.repeat([0.1, 1], count // 2), np.ones(count)),
        "thirds": (np.full(count, 1 / 3), np.full(count, 0.7)),
    }[name]
    assert ulps(reduce.mean_product(a, b), exact_dot(a, b) / count) <= 4


@pytest.mark.parametrize(("dtype", "centre"), [("f4", 1e6), ("f8", 1e12)])
def test_a_far_mean_costs_no_digits(dtype, centre):
    values = (centre + np.random.default_rng(0).standard_normal(20_000)).astype(dtype)
    exact = statistics.variance(map(Fraction, values.tolist()))
    moments = reduce.Moments()
    for part in np.array_split(values, 300):
        moments.merge(reduce.Moments().update(part))
    assert reduce.var(values, ddof=1) == pytest.approx(exact, rel=1e-12)
    assert moments.var(1) == pytest.approx(exact, rel=1e-12)


@pytest.mark.parametrize("backend", BACKENDS)
@given(st.data(), st.sampled_from(DTYPES[:9]), st.sampled_from(DTYPES[:9]), st.integers(0, 40))
def test_integers_are_exact_or_refused(backend, data, first, second, count):
    a, b = (
        numbers(count, dtype, data.draw(st.integers(0, 999)), data.draw(st.booleans())) for dtype in (first, second)
    )
    products = [x * y for x, y in zip(a.tolist(), b.tolist(), strict=True)]
    for arrays, terms in (([a], a.tolist()), ([a, b], products)):
        kinds = {array.dtype.kind for array in arrays}
        limits = np.iinfo("u8" if "u" in kinds and "i" not in kinds else "i8")
        fits = limits.min <= sum(terms) <= limits.max and sum(map(abs, terms)) < 2**100
        expected = bits(np.array(sum(terms), limits.dtype)) if fits else "overflow"
        assert outcome(reduce.dot if arrays[1:] else reduce.sum, *arrays, backend=backend) == expected


def test_a_sum_may_leave_the_range_on_its_way():
    assert reduce.sum(np.array([2**63 - 1, 5, -6])) == 2**63 - 2
    with pytest.raises(OverflowError, match="int64"):
        reduce.sum(np.array([[2**63 - 1, 1], [0, 0]]), 1)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    "values",
    [
        [],
        [[], []],
        3.5,
        [-0.0],
        [2.0, 2.0],
        [1, 2.0],
        [np.inf, 1],
        [np.inf, -np.inf],
        [np.nan],
        [1e308] * 2,
        [1e200, -1e200],
    ],
)
def test_edge_cases_are_numpys(backend, values):
    array = np.array(values)
    for name, options in [("sum", {}), ("mean", {}), ("var", {}), ("std", {"ddof": 1}), ("var", {"ddof": 3})]:
        for axis in [None, *range(array.ndim), ()]:
            with warnings.catch_warnings(action="ignore"):
                expected = getattr(np, name)(array, axis, **options)
            with warnings.catch_warnings(action="error"):
                found = getattr(reduce, name)(array, axis, backend=backend, **options)
            assert (type(found), bits(found)) == (type(expected), bits(expected))


def test_any_kind_of_array(tmp_path):
    class OnlyDlpack:
        def __dlpack__(self, **options):
            return np.arange(6.0).__dlpack__(**options)

        def __dlpack_device__(self):
            return 1, 0

    np.save(tmp_path / "a.npy", np.arange(6.0))
    import torch

    tensor = torch.arange(6.0, requires_grad=True)
    for array in (
        tensor,
        np.load(tmp_path / "a.npy", "r"),
        OnlyDlpack(),
        [[0, 1, 2], [3, 4, 5]],
        np.broadcast_to(5, 3),
    ):
        assert reduce.sum(array) == 15


@pytest.mark.parametrize("backend", ["rust", "numba"])
def test_nothing_is_copied_whole(backend):
    array = np.ones((2000, 4000), np.float32)[:, ::2].T
    reduce.var(array[:2], backend=backend)
    tracemalloc.start()
    assert reduce.var(array, backend=backend, threads=1) == 0
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < array.nbytes / 2


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: reduce.dot([1, 2], [[1, 2]]), ValueError, r"\(2,\) and \(1, 2\)"),
        (lambda: reduce.sum([1j]), TypeError, "complex128"),
        (lambda: reduce.sum(np.ones(8, ml_dtypes.float8_e5m2)), TypeError, "float8_e5m2"),
        (lambda: reduce.sum(np.zeros(8, "V2")), TypeError, "must hold"),
        (lambda: reduce.sum([1], where=[1]), TypeError, "where must hold bools, not int64"),
        (lambda: reduce.sum([1], where=None), TypeError, "where must hold"),
        (lambda: reduce.sum([1], where=[True, False]), ValueError, r"\(2,\), which does not broadcast to \(1,\)"),
        (lambda: reduce.mean(np.ones((2, 2)), (0, True)), TypeError, "an axis"),
        (lambda: reduce.mean(np.ones(2), (0, -1)), ValueError, "twice"),
        (lambda: reduce.mean(np.ones(2), -2), np.exceptions.AxisError, "axis -2 is out"),
        (lambda: reduce.mean(np.ones(2), threads=0), ValueError, "threads"),
        (lambda: reduce.mean_product(np.ones(2), np.ones(3)), ValueError, "one shape"),
        (lambda: reduce.sum(["a"]), TypeError, "must hold"),
        (lambda: reduce.sum([[1], [1, 2]]), TypeError, "cannot be read"),
        (lambda: reduce.sum(np.ma.array([1])), TypeError, "masked"),
        (lambda: reduce.sum([1], 1), np.exceptions.AxisError, "axis 1 is out"),
        (lambda: reduce.sum([1], (0, -1)), ValueError, "twice"),
        (lambda: reduce.sum([1], 0.0), TypeError, "an axis"),
        (lambda: reduce.var([1], ddof="1"), TypeError, "ddof"),
        (lambda: reduce.sum([1], backend="torch"), ValueError, "'torch'"),
        (lambda: reduce.sum([1], threads=0), ValueError, "threads"),
        (lambda: reduce.argsort([1], dtype=float), TypeError, "dtype"),
    ],
)
def test_bad_input(call, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call()
    assert isinstance(caught.value, StokerError)


def test_imports_missing_extras_and_ctrl_c():
    printed = run_python("""
        import signal, sys, time, numpy as np
        from stoker import reduce
        reduce.mean_product(np.ones(1 << 20), np.ones(1 << 20))
        assert not {"cupy", "numba"} & set(sys.modules)
        sys.modules["cupy"] = sys.modules["numba"] = None
        print(reduce.backends())
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.05)
        try:
            reduce.sum(np.broadcast_to(1.0, (10**5, 10**7)))
        except KeyboardInterrupt:
            print("stopped")
    """)
    assert all(words in printed for words in ("extra numba", "CuPy is not installed", "cuda12 or cuda13", "stopped"))
    assert math.isnan(reduce.mean_product([], []))


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (reduce.sum, (0, np.float32), "keepdims must be True or False"),
        (reduce.var, (0, "f8"), "keepdims must be True or False"),
        (reduce.mean, (np.array([0, 1]),), "an axis must be an integer"),
        (reduce.argsort, (0, "u1,,"), "dtype must be one of integers"),
    ],
)
def test_arguments_of_the_wrong_kind(function, arguments, message):
    with pytest.raises(StokerError, match=message):
        function(np.ones((2, 3)), *arguments)
