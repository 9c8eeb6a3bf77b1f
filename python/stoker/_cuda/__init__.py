"""The only code that touches CuPy: it finds a GPU or says why not, takes arrays, and compiles and launches kernels.

Importing this starts nothing. All work goes on CuPy's current stream, on the device that is current.
"""

import importlib
import re
from contextlib import AbstractContextManager
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from stoker._support.strides import joined_axes
from stoker.errors import ArgumentError, BackendError, MissingExtraError

if TYPE_CHECKING:
    from cupy import RawKernel, ndarray

KERNELS = Path(__file__).with_name("kernels")
#: A fused multiply-add rounds once where NumPy rounds twice.
OPTIONS = ("--std=c++17", "--fmad=false")
#: Each kind and size, in the order of `Dtype` in arrays.cuh. The last is bfloat16.
DTYPES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "V2"]
MAX_AXES = 8
EXTRAS = "stoker's extra cuda12 or cuda13"

_ARRAY = np.dtype(
    [("data", "u8"), ("dtype", "i8"), ("axes", "i8"), ("shape", "i8", MAX_AXES), ("strides", "i8", MAX_AXES)]
)
#: DLPack's numbers for device memory and for managed memory.
_ON_DEVICE = (2, 13)


class TorchDevice(Protocol):
    """A `torch.device`, which is taken by its name."""

    @property
    def type(self) -> str: ...


#: A `device=` argument: "cpu", "cuda", or such as "cuda:1". None is the host.
Device = str | TorchDevice | None
DeviceArray: TypeAlias = "ndarray"


def cupy() -> ModuleType:
    """Raises unless a GPU can be used."""
    try:
        module = importlib.import_module("cupy")
    except ImportError as cause:
        if isinstance(cause, ModuleNotFoundError) and cause.name == "cupy":
            raise MissingExtraError(f"CuPy is not installed; install {EXTRAS}") from None
        raise BackendError(f"CuPy is installed, but cannot be imported: {cause}") from None
    try:
        if module.cuda.runtime.getDeviceCount():
            return module
        reason = "there is none"
    except module.cuda.runtime.CUDARuntimeError as cause:
        reason = str(cause)
    raise BackendError(f"CuPy is installed, but finds no GPU: {reason}")


def obstacle() -> str | None:
    try:
        cupy()
    except (MissingExtraError, BackendError) as error:
        return str(error)
    return None


def device_number(device: Device) -> int | None:
    """From a `device=` argument; None is the host."""
    if device is None or str(device) == "cpu":
        return None
    if not (parts := re.fullmatch(r"cuda(?::(\d+))?", str(device))):
        raise ArgumentError(f"device must be cpu, cuda, or such as cuda:1, not {device!r}")
    runtime = cupy().cuda.runtime
    if (number := int(parts[1] or runtime.getDevice())) >= runtime.getDeviceCount():
        raise ArgumentError(f"there is no device {device}; this process sees {runtime.getDeviceCount()} GPUs")
    return number


def on(number: int) -> AbstractContextManager[object]:
    """A context in which this device is current."""
    return cast(AbstractContextManager[object], cupy().cuda.Device(number))


def is_on_device(value: object) -> bool:
    if hasattr(value, "__dlpack_device__"):
        return value.__dlpack_device__()[0] in _ON_DEVICE
    return hasattr(value, "__cuda_array_interface__")


def adopt(value: Any) -> DeviceArray:
    """A CuPy array on the same memory. Both protocols make the current stream wait for the producer's."""
    module = cupy()
    if isinstance(value, module.ndarray):
        return value
    if hasattr(value, "__dlpack_device__"):
        with on(value.__dlpack_device__()[1]):
            return module.from_dlpack(value.detach() if hasattr(value, "detach") else value)
    # Left to itself, CuPy would copy the array to the current device, and make the host wait for the producer.
    interface, runtime = dict(value.__cuda_array_interface__), module.cuda.runtime
    address, producer = interface["data"][0], interface.pop("stream", None)
    with on(runtime.pointerGetAttributes(address).device if address else runtime.getDevice()):
        if producer is not None:
            produced = module.cuda.Event(disable_timing=True)
            runtime.eventRecord(produced.ptr, producer)
            module.cuda.get_current_stream().wait_event(produced)
        return module.asarray(SimpleNamespace(__cuda_array_interface__=interface, owner=value))


def upload(array: NDArray[np.generic]) -> DeviceArray:
    return cupy().asarray(np.asarray(array, array.dtype.newbyteorder("="), order="C"))


def blocks_for(tasks: int) -> int:
    """Enough to fill the device several times over; each block loops over its tasks."""
    return max(1, min(tasks, 32 * _processors(cupy(), cupy().cuda.runtime.getDevice())))


@cache
def _processors(module: ModuleType, number: int) -> int:
    # `Device.attributes` tries every attribute, and compute-sanitizer counts each refusal as an error.
    runtime = module.cuda.runtime
    return int(runtime.deviceGetAttribute(runtime.cudaDevAttrMultiProcessorCount, number))


def addressable(array: DeviceArray) -> DeviceArray:
    """`array`, or a copy if the kernels cannot follow its layout."""
    axes = joined_axes(array)
    is_odd = len(axes) > MAX_AXES or any(stride % array.itemsize for _, stride in axes)
    return array.copy() if is_odd else array


def described(array: "DeviceArray | None") -> NDArray[np.void]:
    """The `Array` of arrays.cuh, for an addressable array or for None."""
    record = np.zeros(1, _ARRAY)
    if array is not None:
        record["data"], record["dtype"] = array.data.ptr, DTYPES.index(f"{array.dtype.kind}{array.itemsize}")
        if (axes := joined_axes(array)) != [(array.size, array.itemsize)]:
            record["axes"] = len(axes)
            record["shape"][0, : len(axes)] = [length for length, _ in axes]
            record["strides"][0, : len(axes)] = [stride // array.itemsize for _, stride in axes]
    return record


def source(file: str) -> str:
    """With its headers, so that CuPy's cache of compiled code notices a change in them."""
    return re.sub(r'#include "(.*)"', lambda header: source(header[1]), (KERNELS / file).read_text())


@cache
def _kernel(module: ModuleType, file: str, name: str, device: int) -> "RawKernel":
    return module.RawModule(code=source(file), options=OPTIONS).get_function(name)


def launch(file: str, name: str, blocks: int, threads: int, *arguments: object) -> None:
    """None is a null pointer, an int an `Index`, and a float a double."""
    module = cupy()
    values = (
        np.int64(each or 0) if isinstance(each, int | None) else np.float64(each) if isinstance(each, float) else each
        for each in arguments
    )
    _kernel(module, file, name, module.cuda.runtime.getDevice())((blocks,), (threads,), tuple(values))
