"""What the loaders of images share: how their images are written, the augmenter, and the way to a GPU."""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, ClassVar, NamedTuple, cast

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stoker import _cuda, _native
from stoker._cuda.images import Uploader, levels
from stoker._support import checks
from stoker._support.extras import require
from stoker.errors import ArgumentError, DataWarning
from stoker.loader.defaults import GREY_MEAN, GREY_STD, IMAGENET_MEAN, IMAGENET_STD
from stoker.loader.engine import Loader
from stoker.loader.epoch import Batch, Columns, Epoch, LastStage, StartedEpoch
from stoker.loader.pipelines import UNLABELLED, Labelling, Pipeline, Transform, pipeline

if TYPE_CHECKING:
    from PIL.Image import Image

#: The images of a batch, of the loader's `dtype`.
Images = NDArray[np.float32 | np.float16 | np.uint8]
#: Gives a buffer of so many bytes for a batch's images.
Allocate = Callable[[int], NDArray[np.uint8]]
#: The mean and the std for each number of channels.
_DEFAULTS = {3: (IMAGENET_MEAN, IMAGENET_STD), 1: (GREY_MEAN, GREY_STD)}
_FOR_GREY: dict[tuple[str, tuple[float, ...]], tuple[float, ...]] = {
    ("mean", IMAGENET_MEAN): GREY_MEAN,
    ("std", IMAGENET_STD): GREY_STD,
}


class OutputSpec(NamedTuple):
    """How the native task writes images. Colours have three values, also for one channel."""

    channels: int
    fill: tuple[int, ...]
    mean: tuple[float, ...]
    std: tuple[float, ...]
    dtype: str
    channels_last: bool


class ImageLoader(Loader[Batch]):
    _FIXED = (*Loader._FIXED, *OutputSpec._fields, "size", "device")
    _UNRESERVED: ClassVar[tuple[str, ...]] = (*Loader._UNRESERVED, "channels")
    _ASSIGNABLE: ClassVar[tuple[str, ...]] = ("augment",)

    fill: tuple[int, ...]
    mean: tuple[float, ...]
    std: tuple[float, ...]
    dtype: str
    channels_last: bool
    #: None is the host. Which GPU "cuda" means is settled when an epoch starts.
    device: str | None
    #: May be changed or replaced; that takes effect with the next epoch.
    augment: Transform | None
    #: The options that were given, and can be assigned to. A user's subclass may use the names of the others.
    _options: tuple[str, ...] = ()
    transform: Transform | Sequence[Transform] | None = None
    #: A pickle of version 5 has none, and so the default.
    _channels = 3

    @cached_property
    def channels(self) -> int:
        return self._channels

    def _assignable(self) -> tuple[str, ...]:
        return (*self._ASSIGNABLE, *self._options)

    def _keep_options(self, **options: object) -> None:
        self._options = (*self._options, *options)
        self._keep(**options)

    def _keep_transform(self, transform: Transform | Sequence[Transform] | None, **replaced: bool) -> None:
        """`replaced` says for each argument whose place a transform takes whether it was given."""
        if transform is None:
            return
        mean, std = _DEFAULTS[self._channels]
        replaced |= {"mean": self.mean != mean, "std": self.std != std}
        replaced |= {"augment": self.augment is not None, "dtype=uint8": self.dtype == "uint8"}
        if given := [name for name, is_given in replaced.items() if is_given]:
            raise ArgumentError(
                f"transform is the whole pipeline, so {' and '.join(given)} would do nothing; make that a step of it"
            )
        self._keep_options(transform=transform)
        self._transforms()

    def _transforms(self, labelling: Labelling = UNLABELLED) -> list[Pipeline]:
        """One for each view, or none if the loader frames its images itself."""
        if "transform" not in self._options:
            return []
        if self.augment is not None:
            raise ArgumentError("transform is the whole pipeline, so augment would do nothing; make it a step of that")
        # An augmenter may be a list too.
        if type(self.transform) not in (list, tuple) or not self.transform:
            return [pipeline(self.transform, "transform", labelling, self._channels)]
        views = cast(Sequence[Transform], self.transform)
        return [
            pipeline(view, f"view {number} of transform", labelling, self._channels)
            for number, view in enumerate(views, 1)
        ]

    def _keep_image_settings(
        self,
        *,
        channels: int,
        fill: Sequence[int] | int,
        mean: Sequence[float] | float,
        std: Sequence[float] | float,
        dtype: DTypeLike,
        channels_last: bool,
        device: _cuda.Device,
        augment: Transform | None,
    ) -> None:
        type_name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
        if type_name not in ("float32", "float16", "uint8"):
            raise ArgumentError(f"dtype must be float32, float16 or uint8, not {dtype!r}")
        self._channels = checks.channels(channels)
        self._keep(
            fill=tuple(round(level) for level in _per_channel(fill, "fill", 255, channels)),
            mean=_per_channel(mean, "mean", 1, channels),
            std=_per_channel(std, "std", 1, channels),
            dtype=type_name,
            channels_last=bool(channels_last),
            device=None if _cuda.device_number(device) is None else str(device),
            augment=augment,
        )
        if min(self.std) < 1e-6:
            raise ArgumentError(f"std must be above 0, not {std!r}")
        self._augmentation()

    def _build_task(self, output: OutputSpec) -> _native.Engine:
        raise NotImplementedError

    def _start_task(self, allocate: Allocate | None) -> _native.Epoch:
        raise NotImplementedError

    def _build(self) -> _native.Engine:
        self._uploader: Uploader | None = None
        copies = 3 // self._channels
        colours = self.fill * copies, self.mean * copies, self.std * copies
        output = OutputSpec(self._channels, *colours, self.dtype, self.channels_last)
        return self._build_task(output._replace(dtype="uint8", channels_last=True) if self._sends_bytes() else output)

    def _sends_bytes(self) -> bool:
        """A GPU gets RGB as bytes, which are a quarter of the floats, and normalises them itself."""
        return self.device is not None and "transform" not in self._options and self._channels == 3

    def _augmentation(self, labelling: Labelling = UNLABELLED) -> Pipeline | None:
        return None if self.augment is None else pipeline(self.augment, "augment", labelling, self._channels)

    def _arrange(self, batch: Columns) -> object:
        return batch

    def _knows_size_ahead(self) -> bool:
        """Whether the size of a batch is known before its samples are loaded."""
        return True

    def _start(self) -> StartedEpoch:
        number = _cuda.device_number(self.device)
        if number is None:
            return StartedEpoch(self._start_task(None), None, self._arrange)
        if not self._sends_bytes():
            return StartedEpoch(self._start_task(None), LastStage("upload", partial(_uploaded, number)), self._arrange)
        if self._uploader is None or self._uploader.device != number:
            self._uploader = Uploader(number, levels(self.mean, self.std, np.dtype(self.dtype)), self.channels_last)
        # Only Python can pin memory, and the loader's threads run none.
        uploader, is_pinned = self._uploader, self._knows_size_ahead()

        def upload(batch: Columns) -> Columns:
            if isinstance(batch["images"], list):
                apart = cast(list[NDArray[np.uint8]], batch["images"])
                return batch | {"images": [uploader.send(uploader.pinned_copy(one[None]))[0] for one in apart]}
            images, mask = cast(NDArray[np.uint8], batch["images"]), batch.get("pixel_mask")
            masks = {"pixel_mask": uploader.send_mask(mask)} if isinstance(mask, np.ndarray) else {}
            sent = uploader.send(images if is_pinned else uploader.pinned_copy(images), masks.get("pixel_mask"))
            return batch | masks | {"images": sent}

        batches = self._start_task(uploader.pinned if is_pinned else None)
        return StartedEpoch(batches, LastStage("upload", upload), self._arrange)

    def preview(self, path: checks.StrPath, count: int = 16) -> None:
        """Draws the first samples of an epoch with their targets, without changing the loader's position.

        Args:
            path: The PNG file to write.
            count: The number of samples to draw.
        """
        require("PIL", "preview")
        from stoker._support import drawing

        drawing.check_name(path := checks.path(path, "path"))
        cells = self._preview_cells(checks.whole_number(count, "count", 1, 1024))
        drawing.save_grid(cells, math.ceil(math.sqrt(len(cells))), path)

    def _preview_cells(self, count: int) -> list["Image"]:
        """They come from a twin of this loader, which gives plain pixels on the host and reads all ranks' data."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), dtype="uint8", channels_last=True, device=None, batch_size=count)
        twin._keep(drop_last=False, prefetch=1, _given=self._given._replace(rank=0, world_size=1))
        twin._engine = twin._build()
        twin._engine.set_seed(self._given.seed or 0)
        twin._settle_process()
        with warnings.catch_warnings():
            # Only the twin has to make bytes of deep images.
            warnings.filterwarnings("ignore", ".* of 16 bits, keeps only 8", DataWarning)
            batch: Columns = next(Epoch(lambda: StartedEpoch(twin._start_task(None)), False))
        return list(twin._draw(batch))

    def _draw(self, batch: Columns) -> Iterator["Image"]:
        """Each sample of a batch of uint8 with the channels last, for a person to look at."""
        raise NotImplementedError


def _uploaded(device: int, batch: Columns) -> Columns:
    """Grey, or a transform's result, goes to the GPU as it is."""
    with _cuda.on(device):
        parts = {key: batch[key] for key in ("images", "pixel_mask") if key in batch}
        return batch | {
            key: list(map(_cuda.upload, part)) if isinstance(part, list) else _cuda.upload(part)
            for key, part in parts.items()
        }


def _per_channel(value: Sequence[float] | float, name: str, top: int, channels: int) -> tuple[float, ...]:
    try:
        values = np.broadcast_to(np.asarray(value, np.float64).reshape(-1), 3)
    except (TypeError, ValueError):
        raise ArgumentError(f"{name} must be one number or three, not {value!r}") from None
    if not ((values >= 0) & (values <= top)).all():
        raise ArgumentError(f"{name} is on the scale of 0 to {top}, and cannot be {value!r}")
    given = tuple(float(level) for level in values)
    if channels == 3 or len(set(given)) == 1:
        return given[:channels]
    if (name, given) not in _FOR_GREY:
        raise ArgumentError(f"with channels=1, {name} must be one number, not {value!r}")
    return _FOR_GREY[name, given]
