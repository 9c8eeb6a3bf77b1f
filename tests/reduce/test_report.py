import numpy as np
import pytest

from stoker import reduce
from stoker.cli import main
from stoker.errors import ArgumentError, DataError, NotFoundError
from stoker.reduce import _report


def test_compare():
    a = np.full(5000, 0.1)
    report = reduce.compare(a, np.ones(5000, np.int8))
    rows, obstacles = {row.name: row for row in report}, reduce.backends()
    assert list(rows)[:6] == ["Python loop", "NumPy", "Numba", "Numba loop", "CUDA, one thread", "np.dot"]
    assert rows["Python loop"].value == np.cumsum(a)[-1] / 5000
    assert rows["Python loop"].ulps == abs(rows["Python loop"].value - 0.1) / np.spacing(0.1) > 100
    assert rows["Numba"].compile_seconds > rows["Numba"].seconds > 0
    assert report.differences()["NumPy", "np.dot"] == abs(rows["NumPy"].value - rows["np.dot"].value)
    for name, obstacle in obstacles.items():
        row = rows[f"stoker {name}"]
        assert (row.obstacle, row.value) == (obstacle, None if obstacle else reduce.mean(a))
        assert (obstacle or repr(row.value)) in str(report)


def test_the_command(capsys):
    assert main(["bench", "reduce", "--size", "1000"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("differences") == printed.count("of 1,000 float64") == 2


def test_diff(tmp_path):
    np.save(tmp_path / "x.npy", np.array([[1, np.nan], [np.inf, -0.0]], np.float32))
    assert reduce.diff(tmp_path / "x.npy", np.asfortranarray([[3, np.nan], [np.inf, 0]])) == (-0.5, 2, 1)
    assert reduce.diff(np.array([2**63 - 1, 0]), np.array([2**63, 0], np.uint64)) == (-0.5, 1, 1)
    assert reduce.diff(np.zeros(200_000, np.uint8), np.ones(200_000, bool)) == (-1, 1, 200_000)
    assert np.isnan(reduce.diff([np.nan], [1]).largest)
    assert reduce.diff([], []) == (0, 0, 0)


def test_diff_names_what_is_wrong(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.save(tmp_path / "cut.npy", np.zeros(100))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "cut.npy").read_bytes()[:-1])
    (tmp_path / "empty.npy").touch()
    for name, kind in [("objects", DataError), ("cut", DataError), ("empty", DataError), ("gone", NotFoundError)]:
        with pytest.raises(kind, match=f"{name}.npy"):
            reduce.diff(tmp_path / f"{name}.npy", [1])
    with pytest.raises(ArgumentError, match="one shape"):
        reduce.diff([1], [1, 2])


def test_nothing_is_timed_while_the_threads_of_blas_spin(monkeypatch):
    events, methods = [], _report.methods(None)
    monkeypatch.setattr(_report.time, "sleep", lambda _: events.append("rest"))
    chosen = {"np.dot": methods["np.dot"], "next": lambda: events.append("next") or methods["NumPy"]()}
    monkeypatch.setattr(_report, "methods", lambda _: chosen)
    reduce.compare([1], [2])
    assert events == ["rest", "next"]
