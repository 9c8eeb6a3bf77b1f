"""Stands in for CuPy, with two devices of host memory, and runs the real .cu files through cuda.hpp.

Host and device arrays do not mix, and a copy on a side stream happens only once it is waited for.
"""

import ctypes
import os
import re
import subprocess
import tempfile
import types
import weakref
from functools import cache
from pathlib import Path

import numpy as np

#: What the tests change or look at.
state = types.SimpleNamespace(devices=[0], streams=[], pinned=[], launches=[], waits=[], edit=lambda code: code)
_FOLDER = tempfile.TemporaryDirectory()
#: Streams, events and exported arrays, by their `ptr`.
_HANDLES = weakref.WeakValueDictionary()


class Pointer:
    def __init__(self, ptr, owner):
        self.ptr, self.owner = ptr, owner

    def __sub__(self, size):
        return Pointer(self.ptr - size, self.owner)

    def copy_from_host_async(self, source, size, stream):
        assert any(own.ctypes.data <= source <= own.ctypes.data + own.size - size for own in state.pinned)
        stream.queue.append(lambda: ctypes.memmove(self.ptr, source, size))


class ndarray(np.ndarray):
    def __new__(cls, shape, dtype, memptr):
        memory = (ctypes.c_char * (int(np.prod(shape)) * np.dtype(dtype).itemsize)).from_address(memptr.ptr)
        memory.owner = memptr.owner
        return super().__new__(cls, shape, dtype, memory)

    def __array_finalize__(self, source):
        self.number = getattr(source, "number", state.devices[-1])

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return _on_device(getattr(ufunc, method))(*inputs, **options)

    def __getitem__(self, key):
        found = super().__getitem__(key)
        return found if isinstance(found, ndarray) else asarray(found)

    def __repr__(self):
        return repr(self.get())

    __str__ = __repr__
    data = property(lambda self: Pointer(self.ctypes.data, self))
    device = property(lambda self: Device(self.number))

    def __dlpack_device__(self):
        return 2, self.number

    @property
    def __cuda_array_interface__(self):
        _HANDLES[self.data.ptr] = self
        return self.__array_interface__ | {"stream": state.streams[-1].ptr}

    def get(self):
        return np.array(self)


def _on_device(function):
    def host(value):
        if isinstance(value, list):
            return list(map(host, value))
        assert type(value) is not np.ndarray, "a host array was given to a device function"
        assert getattr(value, "number", state.devices[-1]) == state.devices[-1], "another device is current"
        return value.view(np.ndarray) if isinstance(value, ndarray) else value

    return lambda *arguments, **options: np.asarray(function(*map(host, arguments), **options)).view(ndarray)


where, isfinite, maximum, minimum, sqrt, zeros, concatenate, ascontiguousarray = map(
    _on_device, [np.where, np.isfinite, np.maximum, np.minimum, np.sqrt, np.zeros, np.concatenate, np.ascontiguousarray]
)
broadcast_to = _on_device(np.broadcast_to)
argsort = _on_device(lambda keys, axis: np.argsort(keys, axis, "stable"))


def empty(shape, dtype):
    array = zeros(shape, dtype)
    ctypes.memset(array.data.ptr, 0x5A, array.nbytes)
    return array


def asarray(value, dtype=None):
    """As CuPy's, it makes the host wait for a producer's stream, and copies from another device."""
    if not isinstance(value, np.ndarray) and hasattr(value, "__cuda_array_interface__"):
        interface = value.__cuda_array_interface__
        if interface.get("stream") is not None:
            _HANDLES[interface["stream"]].synchronize()
        value = _HANDLES[interface["data"][0]]
    if isinstance(value, ndarray) and value.number == state.devices[-1] and dtype in (None, value.dtype):
        return value
    return np.array(value, dtype).view(ndarray)


def from_dlpack(value):
    return value.__dlpack__()


class Device:
    def __init__(self, id):
        self.id = id

    def __enter__(self):
        state.devices.append(self.id)

    def __exit__(self, *_):
        state.devices.pop()


class Event:
    """It is done only once the host has waited for it."""

    def __init__(self, *, disable_timing):
        self.done, self.ptr = False, id(self)
        _HANDLES[self.ptr] = self

    def synchronize(self):
        self.stream.synchronize()
        self.done = True


class Stream:
    def __init__(self, *, non_blocking=False):
        self.queue, self.ptr = [], id(self)
        _HANDLES[self.ptr] = self

    def __enter__(self):
        state.streams.append(self)
        return self

    def __exit__(self, *_):
        state.streams.pop()

    def synchronize(self):
        state.waits.append("host")
        self._drain()

    def _drain(self):
        while self.queue:
            self.queue.pop(0)()

    def record(self, event):
        event.stream = self
        return event

    def wait_event(self, event):
        state.waits.append("stream")
        event.stream._drain()


def _pinned(size):
    state.pinned.append(np.zeros(size, np.uint8))
    return memoryview(state.pinned[-1])


state.streams.append(Stream())
cuda = types.SimpleNamespace(
    runtime=types.SimpleNamespace(
        getDeviceCount=lambda: 2,
        getDevice=lambda: state.devices[-1],
        cudaDevAttrMultiProcessorCount=16,
        deviceGetAttribute=lambda attribute, device: {16: 1}[attribute],
        pointerGetAttributes=lambda ptr: types.SimpleNamespace(device=_HANDLES[ptr].number),
        eventRecord=lambda event, stream: _HANDLES[stream].record(_HANDLES[event]),
    ),
    Device=Device,
    Event=Event,
    Stream=Stream,
    get_current_stream=lambda: state.streams[-1],
    alloc_pinned_memory=_pinned,
)


@cache
def _compiled(code):
    names = re.findall(r"__global__ void (?:__launch_bounds__\(.*\)\s*)?(\w+)\(", code)
    path = Path(_FOLDER.name, f"{hash(code):x}.so")
    flags = ["-g", "-fsanitize=address"] if "libasan" in os.getenv("LD_PRELOAD", "") else []
    command = ["g++", "-std=c++17", "-O1", "-ffp-contract=off", "-shared", "-fPIC", *flags, "-o", path, "-xc++", "-"]
    text = Path(__file__).with_name("cuda.hpp").read_text() + code + "".join(f"EXPORT({name})\n" for name in names)
    subprocess.run(command, input=text, text=True, check=True, env=os.environ | {"LD_PRELOAD": ""})
    return ctypes.CDLL(str(path))


class RawModule:
    def __init__(self, code, options):
        self.code = code

    def get_function(self, name):
        def launch(grid, block, arguments):
            assert 0 < grid[0] < 2**31
            assert 0 < block[0] <= 1024
            assert all(getattr(each, "number", state.devices[-1]) == state.devices[-1] for each in arguments)
            assert all(each.flags.c_contiguous for each in arguments), "a kernel gets no strides with a pointer"
            values = [np.array(each.data.ptr if isinstance(each, ndarray) else each) for each in arguments]
            assert all(value.size == 1 for value in values), "a host array was given to a kernel"
            places = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
            sizes = (ctypes.c_size_t * len(values))(*(value.nbytes for value in values))
            state.launches.append(name)
            failure = getattr(_compiled(state.edit(self.code)), f"launch_{name}")(
                *grid, *block, len(values), places, sizes
            )
            assert failure == 0, [None, "the arguments do not fit", "a barrier was not reached by all"][failure]

        return launch
