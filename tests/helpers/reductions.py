"""Arrays of every dtype and layout, and the checks that each backend of `stoker.reduce` must pass."""

import importlib.util

import numpy as np
import pytest
from hypothesis import strategies as st

from stoker import reduce

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
#: A GPU's machine may lack it, and `tools/gpu_check.py` then says so.
ml_dtypes = importlib.util.find_spec("ml_dtypes") and importlib.import_module("ml_dtypes")
#: With bfloat16, which NumPy itself cannot sort or save.
ALL_DTYPES = [*DTYPES, "bfloat16"] if ml_dtypes else DTYPES


def numbers(shape, dtype="f8", seed=0, odd=False):
    """Floats span many powers of ten, so that the order of additions shows. `odd` adds ties and special values."""
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind in "fV":
        values = np.array(rng.standard_normal(shape) * 10.0 ** rng.integers(-6, 4, shape), dtype)
        limits = (ml_dtypes or np).finfo(dtype)
        special = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, limits.smallest_subnormal, 1, 1 + limits.eps]
    else:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        shift = int(rng.integers(max(8 * dtype.itemsize - 3, 1))) * (dtype.kind != "b")
        values = np.array(rng.integers(low >> shift, high >> shift, shape, dtype, endpoint=True))
        special = [low, high, 0, 1]
    return np.where(rng.random(shape) < 0.2, rng.choice(np.array(special, dtype), shape), values) if odd else values


def views(array):
    """The same values, laid out in other ways. These work on a GPU too."""
    backwards = (slice(None, None, -1),) * array.ndim
    spread = array[..., None].repeat(2, -1)[..., 1]
    return [array, array.T.copy().T, array[backwards].copy()[backwards], spread] if array.ndim else [array]


def host_views(array):
    unaligned = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    return [*views(array), array.astype(array.dtype.newbyteorder()), unaligned]


@st.composite
def cases(draw, longest=3000, odd=False):
    """An array, and axes to reduce."""
    sides = draw(st.lists(st.integers(1, 4), max_size=2))
    sides.insert(draw(st.integers(0, len(sides))), draw(st.integers(0, min(140, longest)) | st.integers(1, longest)))
    axes = st.integers(-len(sides), -1)
    axis = draw(st.none() | axes | st.lists(axes, unique=True).map(tuple))
    return numbers(sides, draw(st.sampled_from(ALL_DTYPES)), draw(st.integers(0, 99)), odd), axis


def mask_for(shape, seed):
    """It leaves out nothing, some or everything, and is broadcast along some axes."""
    rng = np.random.default_rng(seed)
    own = [side if rng.random() < 0.7 else 1 for side in shape[rng.random() < 0.3 :]]
    return np.asarray(rng.random(own) < rng.choice([0, 0.1, 0.5, 0.5, 0.9, 1]))


def bits(value):
    """All NaNs count as one."""
    array = np.array(value.get() if hasattr(value, "get") else value)
    return (
        array.dtype,
        array.shape,
        (np.where(np.isnan(array), np.nan, array) if array.dtype.kind == "f" else array).tobytes(),
    )


def outcome(function, *arguments, **options):
    try:
        return bits(function(*arguments, **options))
    except OverflowError:
        return "overflow"


def check_sums(array, axis, given, **options):
    """`given` holds the values of `array`."""
    for function in (reduce.sum, reduce.var):
        assert outcome(function, given, axis, **options) == outcome(function, array, axis, backend="reference")


def check_products(array, given, other, other_given, **options):
    for function in (reduce.dot, reduce.mean_product):
        assert outcome(function, given, other_given, **options) == outcome(function, array, other, backend="reference")


def check_masked(array, axis, given, mask, mask_given, **options):
    for function, arguments, plain in [
        *((function, (given, axis), (array, axis)) for function in (reduce.sum, reduce.var)),
        (reduce.mean_product, (given, given), (array, array)),
    ]:
        expected = outcome(function, *plain, where=mask, backend="reference")
        assert outcome(function, *arguments, where=mask_given, **options) == expected


def check_argsort(array, axis, given, dtype=None, **options):
    axis = axis[0] if isinstance(axis, tuple) and axis else axis or None
    if dtype is not None and (array.size if axis is None else array.shape[axis]) - 1 > np.iinfo(dtype).max:
        with pytest.raises(ValueError, match="cannot hold"):
            reduce.argsort(given, axis, dtype, **options)
    else:
        array = array.astype(np.float32) if array.dtype.name == "bfloat16" else array
        expected = np.argsort(array, axis, kind="stable").astype(dtype or np.int64)
        assert bits(reduce.argsort(given, axis, dtype, **options)) == bits(expected)
