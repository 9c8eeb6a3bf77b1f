"""What can be shown without a GPU: that the kernels compile for one, and that the shim and the simulator run them."""

import re
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import numpy as np
import pytest

import shim
from reductions import numbers
from stoker import _cuda, reduce
from support import environment, run_python

FILES = sorted(path.name for path in _cuda.KERNELS.glob("*.cu"))


def compiled(file, architecture, options=_cuda.OPTIONS):
    """The PTX, once it has become a cubin."""
    from cuda.bindings import nvrtc

    program = nvrtc.nvrtcCreateProgram(_cuda.source(file).encode(), file.encode(), 0, [], [])[1]
    # CuPy adds the last.
    flags = [flag.encode() for flag in (*options, f"--gpu-architecture={architecture}", "-ftz=true")]
    (status,) = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
    nvrtc.nvrtcGetProgramLog(program, log := bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1]))
    assert (int(status), log.strip(b" \0")) == (0, b"")
    assert nvrtc.nvrtcGetCUBINSize(program)[1] > 1000
    nvrtc.nvrtcGetPTX(program, ptx := bytearray(nvrtc.nvrtcGetPTXSize(program)[1]))
    return ptx.decode()


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90", "sm_120"])
@pytest.mark.parametrize("file", FILES)
def test_nvrtc_compiles_every_kernel_and_fuses_no_sum(file, architecture):
    ptx = compiled(file, architecture)
    assert ptx.count(".entry") == _cuda.source(file).count("__global__")
    assert file == "logmel.cu" or "fma" not in ptx


def test_without_the_option_it_would_fuse():
    assert "fma.rn.f64" in compiled("logmel.cu", "sm_90", ["--std=c++17"]).partition("row_moments")[2]


def test_numbas_kernels_compile_and_fuse_nothing(monkeypatch):
    from numba import cuda, types

    from stoker.reduce import _numba_kernels as kernels

    # Numba asks the driver what to compile device functions for.
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    layout, cut, index = types.UniTuple(types.int64, 19), types.UniTuple(types.int64, 4), types.int64
    floats, words = types.float64[::1], types.uint64[::1]
    mask = types.uint8[::1], layout
    signatures = [
        (kernels.fold_floats, (floats, layout, types.uint16[::1], layout, *mask, floats, floats, cut, index)),
        (
            kernels.fold_floats,
            (types.float32[::1], layout, types.int64[::1], layout, *mask, floats, floats, cut, index),
        ),
        (kernels.fold_integers, (types.int8[::1], layout, words, layout, *mask, words, words, cut, index)),
        (kernels.sort_rows, (types.float32[::1], layout, types.uint16[::1], index, index, index)),
        (kernels.make_keys, (words, layout, words)),
    ]
    for kernel, signature in signatures:
        ptx = cuda.compile_ptx(kernel.py_func, signature, cc=(9, 0))[0]
        assert ".entry" in ptx
        assert not re.search(r"\bfma\.|\bmul\.f64", ptx)
    assert "fma" in cuda.compile_ptx(kernels.mean_product_on_one_thread.py_func, (floats,) * 3, cc=(9, 0))[0]


def test_numbas_kernels_in_its_simulator():
    code = """
        import sys, numpy as np, shim
        sys.modules["cupy"] = shim
        from reductions import *
        from stoker import _cuda
        from stoker.reduce import _cupy
        np.seterr(all="ignore")
        _cuda.blocks_for, _cupy.MAX_WARPS = lambda tasks: min(tasks, 2), 2
        options = {"backend": "numba-cuda"}
        for number, dtype in enumerate(["?", "i1", "u8", "f2", "f4", "bfloat16"]):
            array = numbers((2, 13), dtype, odd=number % 2)
            view = views(shim.asarray(array))[number % 4]
            check_sums(array, 1, view, **options), check_argsort(array, 1, view, "u1", **options)
        check_masked(array, 1, view, mask := numbers(13, "?"), shim.asarray(mask), **options)
        long, other = numbers(5000), numbers(5000, "i4")
        check_products(long, long, other, other, **options), check_products(other, other, other, other, **options)
        check_sums(long, None, long, **options), check_argsort(long[:2100], 0, long[:2100], **options)
    """
    run_python(code, NUMBA_ENABLE_CUDASIM="1", PYTHONWARNINGS="ignore")


def test_the_shim_offers_nothing_that_cupy_lacks():
    import cupy

    for own, real in [(shim.cuda, cupy.cuda), (shim.cuda.runtime, cupy.cuda.runtime), (shim.Stream, cupy.cuda.Stream)]:
        assert [name for name in vars(own) if name[0] != "_" and not hasattr(real, name)] == []
    assert shim.cuda.runtime.cudaDevAttrMultiProcessorCount == cupy.cuda.runtime.cudaDevAttrMultiProcessorCount


@pytest.mark.parametrize("dtype", ["?", "f2", "i8", "bfloat16"])
def test_cupys_own_views_are_laid_out_for_the_kernels_as_numpys_are(dtype):
    """A CuPy array needs no GPU while nothing reads it."""
    import cupy

    from stoker.reduce._numba_cuda import NumbaCuda

    host = np.zeros((4, 5, 6), dtype)
    memory = cupy.cuda.UnownedMemory(host.ctypes.data, host.nbytes, host, 0)
    pair = cupy.ndarray(host.shape, dtype, cupy.cuda.MemoryPointer(memory, 0)), host.view(shim.ndarray)
    for key in (..., np.s_[::-1, 1:, ::-2], np.s_[1, 2, 3, ...], np.s_[:, None, 2]):
        real, own = (each[key].T for each in pair)
        assert _cuda.described(real).tobytes() == _cuda.described(own).tobytes()
        flats = NumbaCuda._flat(SimpleNamespace(_cupy=cupy), real), NumbaCuda._flat(SimpleNamespace(_cupy=shim), own)
        assert len({(flat.data.ptr, flat.shape, flat.dtype, layout) for flat, layout in flats}) == 1


def test_the_shim_catches_a_missing_barrier(fake_cupy, monkeypatch):
    array = numbers(4000)
    assert reduce.sum(array, backend="cupy") == reduce.sum(array)
    barrier = "lanes[threadIdx.x] = total;\n        __syncthreads();"
    monkeypatch.setattr(shim.state, "edit", lambda code: code.replace(barrier, "lanes[threadIdx.x] = total;"))
    assert any(reduce.sum(array * scale, backend="cupy") != reduce.sum(array * scale) for scale in (2, 3))


def test_address_sanitizer_finds_only_a_planted_overrun():
    code = """
        import sys, tempfile, pathlib, numpy as np, shim, stoker
        sys.modules["cupy"] = shim
        from clips import babble
        from reductions import *
        from support import small_loader, small_voc
        for shape, dtype in [((1,), "f8"), ((3, 511), "f2"), ((9001,), "i8"), ((33, 2), "u1")]:
            for view in views(shim.asarray(array := numbers(shape, dtype)))[::2]:
                check_sums(array, -1, view), check_argsort(array, -1, view), check_products(array, view, array, view)
        check_masked(array, 0, view, mask := numbers((33, 1), "?"), shim.asarray(mask))
        stoker.audio.LogMel(backend="cuda", dither=0.1, frame_splicing=2, n_filt=8)([babble(1), babble(400)])
        with tempfile.TemporaryDirectory() as folder:
            list(small_loader(stoker.detection.scan(small_voc(pathlib.Path(folder), 3)), device="cuda"))
        print("clean", flush=True)
        shim.state.edit = lambda code: code.replace("at < length; at +=", "at <= length; at +=")
        stoker.reduce.argsort(np.arange(300), backend="cupy")
    """
    libraries = [
        subprocess.check_output(["g++", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    settings = environment(LD_PRELOAD=" ".join(libraries), ASAN_OPTIONS="detect_leaks=0")
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], env=settings, capture_output=True, text=True)
    assert done.stdout == "clean\n", done.stderr
    assert re.search(r"heap-buffer-overflow.*sort_rows", done.stderr, re.S)
