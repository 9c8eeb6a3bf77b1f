"""The features whose values are stored in another form: pictures, sound, JSON and translations."""

import json
from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from stoker._support import checks
from stoker.datasets._codecs import audio
from stoker.datasets._codecs.files import StoredFile, as_stored
from stoker.datasets._schema._types import Coded, Feature, List, Value, media_storage
from stoker.errors import ArgumentError, ArgumentTypeError, DataError

if TYPE_CHECKING:
    import PIL.Image


class Media(Coded):
    """A column of files."""

    @property
    def storage(self) -> Feature:
        return media_storage()

    def encode_example(self, value: object) -> object:
        if isinstance(value, Mapping) and value.keys() <= {"bytes", "path"}:
            return value
        return as_stored(value) or self._encode(value)

    def _encode(self, value: object) -> StoredFile:
        raise NotImplementedError


@dataclass
class Image(Media):
    """The type of a column of images, which are read as Pillow's.

    An image may be written as a path, a file's bytes, an image of Pillow's or an array.

    Args:
        mode: A mode of Pillow's to convert each image to, such as "RGB".
        decode: With False, a row gives a dict of the file's `bytes` and `path` in place of the image.
        id: An identifier, which is only stored.
    """

    mode: str | None = None
    decode: bool = True
    id: str | None = field(default=None, repr=False)

    def _encode(self, value: object) -> StoredFile:
        from stoker.datasets._codecs import images

        return images.encode(value)

    def decode_example(self, value: object) -> "PIL.Image.Image":
        from stoker.datasets._codecs import images

        return images.decode(cast(StoredFile, value), self.mode)

    def _decode_to_array(self, value: StoredFile) -> NDArray[np.generic]:
        from stoker.datasets._codecs import images

        return images.decode_to_array(value, self.mode)


@dataclass
class Audio(Media):
    """The type of a column of clips, which are read as dicts with `array` and `sampling_rate`.

    A clip may be written as a path, a file's bytes, or such a dict.

    Args:
        sampling_rate: The rate to resample each clip to as it is read.
        decode: With False, a row gives a dict of the file's `bytes` and `path` in place of the clip.
        num_channels: The channels that `get_all_samples()` gives. `array` is always the mean of the channels.
        stream_index: The stream of the file to read. Only the first can be.
        id: An identifier, which is only stored.
        mono: The older spelling of `num_channels=1`.
    """

    sampling_rate: int | None = None
    decode: bool = True
    num_channels: int | None = None
    stream_index: int | None = None
    id: str | None = field(default=None, repr=False)
    mono: InitVar[bool | None] = None

    def __post_init__(self, mono: bool | None) -> None:
        if self.sampling_rate is not None:
            self.sampling_rate = checks.sample_rate(self.sampling_rate)
        if mono is False:
            raise ArgumentError("`array` is always mono; leave mono out, and take the channels from get_all_samples()")
        if mono or self.num_channels is not None:
            self.num_channels = 1 if mono else checks.whole_number(self.num_channels, "num_channels", 1, 64)

    def _encode(self, value: object) -> StoredFile:
        return audio.encode(value)

    def decode_example(self, value: object) -> audio.AudioDecoder:
        if self.stream_index:
            raise ArgumentError(f"only a file's first stream is read, not stream_index={self.stream_index}")
        return audio.AudioDecoder(cast(StoredFile, value), self.sampling_rate, self.num_channels)


class JsonString(str):
    """A string that was read from JSON, and that would be taken for JSON itself if it were written again."""


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _as_list(value: object) -> object:
    if not hasattr(value, "tolist"):
        raise TypeError(f"it has a value of the type {type(value).__name__}")
    return value.tolist()


dump_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_as_list).encode


@dataclass
class Json(Coded):
    """The type of a column of any values that JSON can hold, which may differ in type or in their keys.

    Each is stored as its text, and a string that is valid JSON is taken for that text.

    Args:
        decode: With False, a row gives the text.
        id: An identifier, which is only stored.
    """

    decode: bool = True
    id: str | None = field(default=None, repr=False)
    extension: ClassVar[list[str]] = ["arrow.json", ""]  # type: ignore[misc]

    @property
    def storage(self) -> Feature:
        return Value("string")

    def encode_example(self, value: object) -> str:
        if isinstance(value, str) and not isinstance(value, JsonString) and _is_json(value):
            return value
        try:
            return dump_json(value)
        except (TypeError, ValueError, RecursionError) as cause:
            raise ArgumentTypeError(f"it cannot be written as JSON: {cause}") from None

    def decode_example(self, value: object) -> object:
        try:
            decoded = json.loads(cast(str, value))
        except (ValueError, RecursionError) as cause:
            raise DataError(f"a column of Json holds {value!r:.60}, which is not JSON: {cause}") from None
        return JsonString(decoded) if isinstance(decoded, str) and _is_json(decoded) else decoded


@dataclass
class Translation(Coded):
    """The type of a column of dicts, with a text for each language.

    Args:
        languages: The names of the languages.
        id: An identifier, which is only stored.
    """

    languages: list[str]
    id: str | None = field(default=None, repr=False)

    @property
    def storage(self) -> Feature:
        return {language: Value("string") for language in sorted(self.languages)}


@dataclass
class TranslationVariableLanguages(Coded):
    """The type of a column with any number of texts in some of the languages.

    A value is written as a dict by language, and read as two lists.

    Args:
        languages: The names of the languages that may occur.
        num_languages: Has no effect: it is set to the number of `languages`.
        id: An identifier, which is only stored.
    """

    languages: list[str] | None = None
    num_languages: int | None = None
    id: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        self.languages = sorted(set(self.languages)) if self.languages else None
        self.num_languages = len(self.languages) if self.languages else None

    @property
    def storage(self) -> Feature:
        return {"language": List(Value("string")), "translation": List(Value("string"))}

    def encode_example(self, value: object) -> object:
        if not isinstance(value, Mapping) or value.keys() == self.storage.keys():
            return value
        if self.languages and (unknown := value.keys() - set(self.languages)):
            raise ArgumentError(f"{min(unknown)!r} is not one of the languages {self.languages}")
        listed = {language: [texts] if isinstance(texts, str) else texts or [] for language, texts in value.items()}
        pairs = sorted((language, text) for language, texts in listed.items() for text in texts)
        return {"language": [language for language, _ in pairs], "translation": [text for _, text in pairs]}
