"""Sound in a column. A clip is decoded when its samples are asked for."""

import dataclasses
import struct
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stoker import _native
from stoker._support import checks
from stoker._support.extras import need
from stoker.datasets._codecs.files import StoredFile, as_array, content_of, name_of
from stoker.errors import ArgumentError, ArgumentTypeError, UnsupportedError

if TYPE_CHECKING:
    import torch

#: WAV's code for samples that are floats.
_IEEE_FLOAT = 3


@dataclasses.dataclass
class AudioSamples:
    #: Channels x samples.
    data: "torch.Tensor"
    pts_seconds: float
    duration_seconds: float
    sample_rate: int


class AudioMetadata(NamedTuple):
    """Of the file, before any resampling."""

    path: str | None
    sample_rate: int
    num_channels: int
    duration_seconds: float

    @property
    def duration_seconds_from_header(self) -> float:
        return self.duration_seconds


class AudioDecoder(Mapping[str, Any]):
    """One clip. It has the keys `path`, `array` and `sampling_rate`, and the methods of torchcodec's decoder.

    `array` is the mean of the channels, in float32.
    """

    def __init__(self, file: StoredFile, rate: int | None, channels: int | None) -> None:
        self.file, self._rate, self._channels = file, rate, channels

    @cached_property
    def _source(self) -> tuple[str, bytes]:
        return name_of(self.file), content_of(self.file)

    def _decoded(self, channel: int | None) -> NDArray[np.float32]:
        return _native.load_audio(*self._source, self._rate, 0.0, None, 1, channel, None)[0]

    @cached_property
    def _mono(self) -> NDArray[np.float32]:
        return self._decoded(None)

    @cached_property
    def _header(self) -> tuple[int, int]:
        return _native.audio_header(*self._source)

    @cached_property
    def metadata(self) -> AudioMetadata:
        seconds = _native.measure_clip(*self._source, 0.0, None, True)[0]
        return AudioMetadata(self.file["path"], *self._header, seconds)

    def __getitem__(self, key: str) -> Any:
        if key == "array":
            return self._mono.copy()
        if key == "sampling_rate":
            return self._rate or self._header[0]
        if key == "path":
            return self.file["path"]
        raise KeyError(key)

    def __contains__(self, key: object) -> bool:
        return key in list(self)

    def __iter__(self) -> Iterator[str]:
        return iter(("path", "array", "sampling_rate"))

    def __len__(self) -> int:
        return 3

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AudioDecoder) and self.__reduce__() == other.__reduce__()

    def __reduce__(self) -> tuple[object, ...]:
        return AudioDecoder, (self.file, self._rate, self._channels)

    def __repr__(self) -> str:
        return f"AudioDecoder({name_of(self.file)!r})"

    def get_all_samples(self) -> AudioSamples:
        return self.get_samples_played_in_range()

    def get_samples_played_in_range(
        self, start_seconds: float = 0.0, stop_seconds: float | None = None
    ) -> AudioSamples:
        rate, start_seconds = self["sampling_rate"], checks.real_number(start_seconds, "start_seconds", 0)
        start = round(start_seconds * rate)
        stop = (
            None
            if stop_seconds is None
            else round(checks.real_number(stop_seconds, "stop_seconds", start_seconds) * rate)
        )
        samples = np.stack([plane[start:stop] for plane in self._planes()])
        return AudioSamples(need("torch").from_numpy(samples), start / rate, samples.shape[1] / rate, rate)

    def _planes(self) -> list[NDArray[np.float32]]:
        stored = self._header[1]
        wanted = self._channels or stored
        if 1 in (stored, wanted):
            return [self._mono] * wanted
        if stored != wanted:
            raise UnsupportedError(f"{name_of(self.file)}: its {stored} channels can be mixed into 1, but not {wanted}")
        return [self._decoded(channel) for channel in range(stored)]


def encode(value: object) -> StoredFile:
    """Samples become a WAV file of floats, which loses nothing."""
    if isinstance(value, AudioDecoder):
        return value.file
    if not isinstance(value, Mapping) or not value.keys() >= {"array", "sampling_rate"}:
        raise ArgumentTypeError(
            f'an Audio takes a path, a file\'s bytes, or a dict of "array" and "sampling_rate", not {value!r:.60}'
        )
    samples, rate = np.atleast_2d(as_array(value["array"])), checks.sample_rate(value["sampling_rate"])
    if samples.dtype.type is np.int16:
        samples = samples * np.float32(2**-15)
    if samples.dtype.kind != "f" or samples.ndim != 2 or not 1 <= len(samples) <= min(64, samples.shape[1]):
        raise ArgumentError(
            "an Audio takes samples, or channels x samples, of floats or of int16; "
            f"not {samples.dtype} of the shape {samples.shape}"
        )
    content, frame = samples.T.astype("<f4").tobytes(), 4 * len(samples)
    layout = struct.pack("<4sIHHIIHH", b"fmt ", 16, _IEEE_FLOAT, len(samples), rate, rate * frame, frame, 32)
    header = struct.pack("<4sI4s", b"RIFF", 36 + len(content), b"WAVE") + layout
    return {"bytes": header + struct.pack("<4sI", b"data", len(content)) + content, "path": None}
