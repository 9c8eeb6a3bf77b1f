"""Converting, laying out and stacking numbers, against `stoker.reference`."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra import numpy as hnp

from schemas import NUMBERS, form, write
from stoker.datasets import Array3D, Dataset, Features, List, Value
from stoker.errors import ArgumentError
from stoker.reference import tables as reference

DTYPES = st.sampled_from(NUMBERS)


@given(DTYPES.flatmap(lambda dtype: hnp.arrays(dtype, st.integers(0, 70))), DTYPES, st.booleans(), st.booleans())
def test_numbers_are_converted_or_refused(simd, values, dtype, as_list, small):
    if small and values.dtype != bool:
        values = np.nan_to_num(values).clip(0, 100).astype(int).astype(values.dtype)
    expected, features = reference.convert(values, dtype), {"c": List(Value(dtype))}
    column = {"c": [values.tolist() if as_list else values]}
    if expected is None:
        with pytest.raises(ArgumentError, match='column "c"'):
            Dataset.from_dict(column, features)
    else:
        assert form(Dataset.from_dict(column, features).with_format("numpy", dtype=None)[0]["c"]) == form(expected)


@given(st.lists(hnp.array_shapes(min_dims=3, max_dims=3, min_side=0, max_side=4), min_size=1, max_size=4))
def test_offsets(shapes):
    rows = [np.zeros(shape, np.int8) for shape in shapes]
    lists = Dataset.from_dict({"c": rows}, {"c": [[[Value("int8")]]]}).data["c"].combine_chunks()
    for expected in reference.offsets(rows):
        assert lists.offsets.to_pylist() == expected.tolist()
        lists = lists.values


@given(st.data(), DTYPES, st.booleans(), st.integers(1, 5))
def test_stacking(simd, tmp_path, data, dtype, to_standard, batch_rows):
    rows = data.draw(hnp.arrays(dtype, st.tuples(st.integers(1, 9), st.integers(1, 3), st.integers(1, 37))))
    key = data.draw(st.lists(st.integers(0, len(rows) - 1), min_size=1) | st.just(range(len(rows))))
    write(tmp_path / "a", Features(c=[[Value(dtype)]]), ({"c": row} for row in rows), writer_batch_size=batch_rows)
    dataset = Dataset.from_file(tmp_path / "a").with_format("numpy", **({} if to_standard else {"dtype": None}))
    assert form(dataset[key]["c"]) == form(reference.stack(rows[key], to_standard))


def test_a_large_read_is_shared_among_threads(tmp_path, monkeypatch):
    monkeypatch.setenv("STOKER_THREADS", "3")
    rows = np.random.default_rng(0).integers(0, 256, (40, 120, 111, 3), np.uint8)
    write(tmp_path / "a", Features(c=Array3D(rows.shape[1:], "uint8")), ({"c": row} for row in rows))
    assert len(list(pa.ipc.open_stream(tmp_path / "a"))) > 2
    dataset = Dataset.from_file(tmp_path / "a").with_format("numpy")
    for key in (slice(None), slice(None, None, -1)):
        assert np.array_equal(dataset[key]["c"], reference.stack(rows[key], True))
