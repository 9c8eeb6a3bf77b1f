"""What all front ends share: how one is called on a clip or a list, on any backend, and how it is pickled."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stoker import _cuda, _native
from stoker._support import checks, global_seed
from stoker.audio._backends import Features, Padded, choose_backend, gpu, kernel, run_in_python
from stoker.audio._samples import Samples, as_samples, load_for
from stoker.audio._settings import Job, Settings
from stoker.errors import ArgumentError, ArgumentTypeError, DataError


class FrontEnd:
    """The base of the feature extractors, which turn samples into what a speech model takes.

    Give one to a `SpeechLoader` as `features`, or call it yourself. Its arguments can be read as attributes, and are
    fixed.

    Args:
        settings: What a subclass has worked out from its arguments.
        arguments: The subclass's other arguments, by name.
        backend: What computes the features: "rust", which "auto" picks, "cuda" or "reference".
        threads: The number of threads for a list of clips. By default it is this process's share of the cores.
        device: With "cuda", or such as "cuda:1", the backend is "cuda" and the features stay on that GPU, as a CuPy
            array. Otherwise they lie where the clips do.
    """

    def __init__(
        self,
        settings: Settings,
        arguments: Mapping[str, object],
        backend: str,
        threads: int | None,
        device: _cuda.Device,
    ) -> None:
        """`arguments` are the others that the subclass was given, by their names."""
        is_for_gpu = backend == "auto" and _cuda.device_number(device) is not None
        self._arguments = {
            **arguments,
            "backend": choose_backend("cuda" if is_for_gpu else backend),
            "device": None if device is None else str(device),
            "threads": None if threads is None else checks.threads(threads),
        }
        self._settings = settings
        self._check_backend(self.backend)

    def load(
        self,
        source: checks.StrPath | bytes | bytearray | memoryview,
        *,
        offset: float = 0.0,
        duration: float | None = None,
        channel: int | None = None,
    ) -> Samples:
        """Decodes a file exactly as a loader does for these features: at their rate, and through their filter.

        The other arguments are as for `stoker.audio.load`.
        """
        return load_for(kernel(self._settings), source, self._settings.sample_rate, offset, duration, channel)[0]

    def _device(self) -> int | None:
        return _cuda.device_number(self.device)

    def _check_backend(self, backend: str) -> None:
        if backend == "dali" and not (self._settings.style == "jasper" and self._settings.normalize):
            raise ArgumentError("the backend dali makes only Jasper's features, which LogMel gives by default")
        if backend == "cuda":
            gpu().check(self._settings)
        elif self._device() is not None:
            raise ArgumentError(f"device={self.device!r} needs the backend cuda, not {backend}")

    def __getattr__(self, name: str) -> Any:
        """The arguments can be read."""
        if name.startswith("_") or name not in self._arguments:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return self._arguments[name]

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self).get("_arguments", ()):
            raise AttributeError(f"a {type(self).__name__}'s {name} is fixed; make a new one")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._arguments.items())})"

    def __getstate__(self) -> dict[str, Any]:
        """Only the public arguments, which every later version takes."""
        return self._arguments

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        # A user's subclass may take other arguments.
        own: Any = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("stoker."))
        own.__init__(self, **arguments)

    @overload
    def __call__(self, clips: NDArray[Any]) -> Features: ...
    @overload
    def __call__(self, clips: Sequence[ArrayLike]) -> Padded: ...

    def __call__(self, clips: Any) -> Features | Padded:
        """Computes the features of one clip, or of a list of clips.

        Args:
            clips: An array of samples at this front end's rate, as floats or int16; or a list of such arrays.

        Returns:
            The features of one clip. For a list, one padded array and the number of frames of each clip.
        """
        is_list = isinstance(clips, list | tuple) or (
            isinstance(clips, np.ndarray) and clips.dtype == object and clips.ndim
        )
        if is_list and len(clips) == 0:
            raise ArgumentError("there are no clips in the list")
        if isinstance(clips, tuple) and len(clips) == 2 and isinstance(clips[0], np.ndarray) and np.isscalar(clips[1]):
            raise ArgumentTypeError("this is the samples and the rate that load gives; pass only the samples")
        if is_list and not np.isscalar(clips[0]):
            return self._run([self._clip(clip, f"clip {index}") for index, clip in enumerate(clips)], self._settings)
        is_padded = self._settings.style == "whisper"
        alone = self._settings if is_padded else self._settings._replace(least_columns=1, pad_align=1)
        features: Features = self._run([self._clip(clips, "a clip")], alone)[0][0]
        return features

    def _clip(self, value: object, name: str) -> Any:
        if not _cuda.is_on_device(value):
            return as_samples(value, name)
        settings = self._settings
        if (
            self.backend != "cuda"
            or settings.silence_threshold is not None
            or (settings.dither and self.seed is not None)
        ):
            raise ArgumentError(
                f"{name} is on a GPU, which takes backend='cuda', no silence_threshold, and no seed for the dither"
            )
        return gpu().as_clip(value, name)

    def _run(self, clips: list[Any], settings: Settings) -> Padded:
        places = (
            {clip.device.id if _cuda.is_on_device(clip) else None for clip in clips}
            if self.backend == "cuda"
            else {None}
        )
        if len(places) > 1 or (
            None not in places and self.device is not None and self._device() not in (None, *places)
        ):
            raise ArgumentError("the clips must all be on the host, or all on the one device of the features")
        (place,) = places
        seeds = [self._dither_seed(clip) if settings.dither else 0 for clip in clips]
        if self.backend == "rust":
            return kernel(self._settings).run(
                clips, seeds, (settings.least_columns, settings.pad_align), checks.threads(self.threads)
            )
        for index, clip in enumerate(clips):
            try:
                if place is None:
                    _native.check_clip(clip)
                kernel(self._settings).frames(len(clip))
            except DataError as error:
                raise type(error)(f"clip {index}: {error}" if len(clips) > 1 else str(error)) from None
        if self.backend == "cuda" and settings.silence_threshold is not None:
            clips = list(map(kernel(self._settings).trim, clips))
        features, lengths = run_in_python(
            self.backend, settings, list(map(Job, clips, seeds)), self._device() if place is None else place
        )
        return features.get() if place is not None and self.device == "cpu" else features, lengths  # type: ignore[attr-defined]

    def _dither_seed(self, clip: NDArray[np.float32]) -> int:
        return global_seed.drawn() if self.seed is None else _native.derive_seed(self.seed, zlib.crc32(clip.data))
