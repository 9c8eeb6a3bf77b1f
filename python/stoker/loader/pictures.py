"""What the loaders of pictures share: the form of their images, the augmenter, and the way to a GPU."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from stoker import _cuda, _native
from stoker._cuda.pictures import Uploader, levels
from stoker._support import checks
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.imgaug.augmenters import Augmenter
from stoker.loader.engine import Batch, Loader, _NativeEpoch
from stoker.loader.python_stage import PythonStage, StagedEpoch

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

_DTYPES = {1: "uint8", 2: "float16", 4: "float32"}


class Form(NamedTuple):
    size: tuple[int, int]
    fill: list[int]
    mean: list[float]
    std: list[float]
    item_size: int
    channels_last: bool


def _per_channel(value: Any, name: str, top: int) -> list[float]:
    try:
        values = np.broadcast_to(np.asarray(value, np.float64).reshape(-1), 3)
    except (TypeError, ValueError):
        raise ArgumentError(f"{name} must be one number or three, not {value!r}") from None
    if not ((values >= 0) & (values <= top)).all():
        raise ArgumentError(f"{name} is on the scale of 0 to {top}, and cannot be {value!r}")
    return [float(level) for level in values]


def form(size: Any, fill: Any, mean: Any, std: Any, dtype: Any, channels_last: Any) -> Form:
    if (name := getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")) not in _DTYPES.values():
        raise ArgumentError(f"dtype must be float32, float16 or uint8, not {dtype!r}")
    sides, means, deviations = checks.size(size, "size"), _per_channel(mean, "mean", 1), _per_channel(std, "std", 1)
    if min(deviations) < 1e-6:
        raise ArgumentError(f"std must be above 0, not {std!r}")
    colour = [round(level) for level in _per_channel(fill, "fill", 255)]
    return Form(sides, colour, means, deviations, np.dtype(name).itemsize, bool(channels_last))


class PictureLoader(Loader[Batch]):
    _FIXED = (*Loader._FIXED, "size", "mean", "std", "fill", "dtype", "channels_last", "device")
    _ASSIGNABLE: ClassVar[tuple[str, ...]] = ("augment",)

    def __init__(self, form: Form, augment: Augmenter | None, device: Any) -> None:
        #: None is the host. Which GPU "cuda" means is settled when an epoch starts.
        self._device: str | int | None = None if _cuda.device_number(device) is None else str(device)
        self._form = form
        #: May be changed or replaced; that takes effect with the next epoch.
        self.augment = augment
        self._program()

    def _build_engine(self, form: Form) -> _native.Engine:
        """Makes the task too, which writes images of this form."""
        raise NotImplementedError

    def _start_task(self, program: _native.Program | None, allocate: Callable[[int], Any] | None) -> _NativeEpoch[Any]:
        raise NotImplementedError

    def _build(self) -> None:
        self._uploader: Uploader | None = None
        on_host = self._form if self._device is None else self._form._replace(item_size=1, channels_last=True)
        self._engine = self._build_engine(on_host)
        self._stage = PythonStage("upload", self._engine)

    def _program(self) -> _native.Program | None:
        if self.augment is None:
            return None
        if not isinstance(self.augment, Augmenter):
            raise ArgumentTypeError(
                f"augment must be an augmenter of stoker.imgaug.augmenters, such as a Sequential, "
                f"not {type(self.augment).__module__}.{type(self.augment).__name__}"
            )
        compiled = self.augment._compile()
        if not compiled.loadable or compiled.code.encoded[1]:
            raise ArgumentTypeError(
                "the loader's threads run no Python, so augment cannot hold a Lambda, nor an augmenter or a parameter "
                "written in Python; to use those, call the augmenter in a torch DataLoader or an imgaug Pool"
            )
        return compiled.code.program

    def _start(self) -> _NativeEpoch[Batch]:
        # A pickle of version 1 holds the GPU's number.
        number = self._device if isinstance(self._device, int) else _cuda.device_number(self._device)
        if number is None:
            return self._start_task(self._program(), None)
        if self._uploader is None or self._uploader.device != number:
            table = levels(self._form.mean, self._form.std, np.dtype(_DTYPES[self._form.item_size]))
            self._uploader = Uploader(number, table, self._form.channels_last)
        uploader = self._uploader
        epoch = self._start_task(self._program(), uploader.pinned)
        return StagedEpoch(self._stage, epoch, lambda batch: batch | {"images": uploader.send(batch["images"])})
