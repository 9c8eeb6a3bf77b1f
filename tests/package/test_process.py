"""How stoker behaves in a process: imports, threads, forks, Ctrl-C, exit and memory."""

import os

import pytest

import stoker
from support import run_python, small_voc

PRELUDE = """
        import os, signal, sys, threading, time
        from pathlib import Path
        import stoker, stoker.imgaug.augmenters as iaa
        from support import digest, noise, small_loader

        def workers():
            names = [task / "comm" for task in Path("/proc/self/task").iterdir()]
            return sum(name.read_text().startswith("stoker-") for name in names)

        def settle(count):
            while True:
                try:
                    if workers() == count:
                        return count
                except OSError:
                    pass
                time.sleep(0.01)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return small_voc(tmp_path_factory.mktemp("voc"), 40)


def test_importing_needs_numpy_alone():
    code = """
        import sys
        before = set(sys.modules)
        import stoker, stoker.imgaug.augmenters, stoker.detection, stoker.loader
        print(sorted({name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names))
    """
    assert run_python(code) == "['numpy', 'stoker']"


def test_the_reference_imports_nothing_native():
    code = f"""
        import sys, types
        sys.modules["stoker"] = package = types.ModuleType("stoker")
        package.__path__ = {list(stoker.__path__)}
        import stoker.reference
        print([name for name in sys.modules if name.startswith("stoker.") and "reference" not in name])
    """
    assert run_python(code) == "[]"


def test_the_default_number_of_threads():
    code = "import stoker; print(stoker._native.default_threads())"
    cores = int(run_python(code, STOKER_THREADS="", LOCAL_WORLD_SIZE=""))
    assert 1 <= cores <= len(os.sched_getaffinity(0))
    assert run_python(code, LOCAL_WORLD_SIZE="2") == str(max(1, cores // 2))
    assert run_python(code, LOCAL_WORLD_SIZE="2", STOKER_THREADS="5") == "5"
    assert run_python(f"import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); {code}") == "1"


def test_settings_from_the_environment(monkeypatch):
    lowest = stoker.simd_levels()[-1]
    code = "import stoker; print(stoker.simd_level(), stoker.get_limits()['max_pixels'])"
    assert run_python(code, STOKER_SIMD=lowest, STOKER_MAX_PIXELS="77") == f"{lowest} 77"
    monkeypatch.setenv("STOKER_THREADS", "many")
    with pytest.raises(ValueError, match='STOKER_THREADS is "many"'):
        stoker._native.default_threads()
    with pytest.raises(ValueError, match=f'no SIMD level "mmx"; it has .*{lowest}'):
        stoker.set_simd_level("mmx")
    with pytest.raises(ValueError, match="no limit called"):
        stoker.set_limits(pixels=1)


def test_a_dropped_loader_ends_its_threads(folder):
    code = """
        loader = small_loader(sys.argv[1], threads=5)
        epoch = iter(loader)
        next(epoch)

        print(settle(5))
        del loader, epoch
        print(settle(0))
    """
    assert run_python(PRELUDE + code, folder).split() == ["5", "0"]


def test_exit_with_live_loaders(folder):
    code = """
        annotations = stoker.detection.scan(sys.argv[1])
        epoch = iter(small_loader(annotations, size=500))
        next(epoch)

        def consume(loader):
            while True:
                digest(loader)

        threading.Thread(target=consume, args=[small_loader(annotations, size=500)], daemon=True).start()
        time.sleep(0.1)
        print("done")
    """
    assert run_python(PRELUDE + code, folder) == "done"


def test_a_forked_child_carries_on_mid_epoch(folder):
    code = """
        import warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        annotations = stoker.detection.scan(sys.argv[1])
        expected = digest(small_loader(annotations, size=300))
        for _ in range(10):
            epoch = iter(small_loader(annotations, size=300))
            next(epoch)
            if (child := os.fork()) == 0:
                iaa.Affine()(images=noise(8, 200, 200, 3))
                os._exit(digest(epoch) != expected[4:] or len(stoker.detection.scan(sys.argv[1])) != 40)
            assert digest(epoch) == expected[4:]
            print(os.waitpid(child, 0)[1], end="")
    """
    assert run_python(PRELUDE + code, folder, STOKER_THREADS="2") == "0" * 10


@pytest.mark.parametrize(
    "work",
    [
        "endless(image=noise(900, 900, 3))",
        "next(iter(small_loader(stoker.detection.scan(sys.argv[1]), augment=endless)))",
    ],
)
def test_ctrl_c_stops_work_that_would_take_hours(folder, work):
    """The signal comes from another Python thread, which can only run if the GIL is released."""
    code = f"""
        endless = iaa.Sequential([iaa.Resize(3000), *[iaa.GaussianBlur(1000)] * 500])
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {work}
        except KeyboardInterrupt:
            print(iaa.Fliplr()(images=noise(8, 300, 300, 3)).shape)
    """
    assert run_python(PRELUDE + code, folder, STOKER_THREADS="2") == "(8, 300, 300, 3)"


def test_a_slow_consumer_does_not_make_batches_pile_up(folder):
    code = """
        annotations = stoker.detection.scan(sys.argv[1], threads=1)
        epoch = iter(small_loader(annotations, size=400, batch_size=1, prefetch=3, threads=3))
        next(epoch)
        # The pause gives a loader without a bound the time to run ahead.
        time.sleep(0.3)
        del epoch
        settle(0)
        print(stoker._native.idle_buffer_bytes() // 2**21)
    """
    # Each batch takes one 2 MiB buffer: the delivered one, and three ahead.
    assert run_python(PRELUDE + code, folder) == "4"


def test_a_pyarrow_that_cannot_be_imported_is_explained():
    printed = run_python("""
        import sys, numpy, stoker
        sys.modules["pyarrow"], numpy.__version__ = None, "1.26.4"
        try:
            stoker.datasets.Dataset.from_dict({"a": [1]}).data
        except stoker.errors.MissingExtraError as error:
            print(error)
    """)
    assert "install 'pyarrow<21'" in printed
