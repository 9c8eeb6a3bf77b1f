"""What the columns of a data set hold."""

import copy
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from stoker.datasets._schema import _layout
from stoker.datasets._schema._coded import Audio, Image, Json, Translation, TranslationVariableLanguages
from stoker.datasets._schema._types import (
    LISTS,
    Array2D,
    Array3D,
    Array4D,
    Array5D,
    ArrayND,
    ClassLabel,
    Coded,
    Feature,
    LargeList,
    List,
    Sequence,
    Value,
    as_feature,
    leaf,
)
from stoker.datasets._storage import _arrow, _ipc
from stoker.datasets._values import _coding
from stoker.errors import ArgumentError, ArgumentTypeError

if TYPE_CHECKING:
    import pyarrow as pa

__all__ = [
    "Array2D",
    "Array3D",
    "Array4D",
    "Array5D",
    "Audio",
    "ClassLabel",
    "Features",
    "Image",
    "Json",
    "LargeList",
    "List",
    "Sequence",
    "Translation",
    "TranslationVariableLanguages",
    "Value",
]


class Features(dict[str, Any]):
    """The types of a data set's columns: a dict with a feature for each name.

    Args:
        *args: A dict, or pairs of a name and a feature, as `dict` takes them.
        **kwargs: Further features by name.
    """

    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        super().__init__(as_feature(dict(*args, **kwargs)))

    def copy(self) -> "Features":
        """Returns a copy that can be changed without changing these features."""
        return copy.deepcopy(self)

    def encode_example(self, example: Mapping[str, Any]) -> dict[str, Any]:
        """Turns a row into what is stored: labels' names become numbers, absent keys None, and unknown keys go.

        Args:
            example: A row, as a dict by column.
        """
        if not isinstance(example, Mapping):
            raise ArgumentTypeError(f"an example must be a dict of columns, not {type(example).__name__}")
        return {name: self._encode(name, example.get(name)) for name in self}

    def encode_column(self, column: Iterable[object], column_name: str) -> list[Any]:
        """Encodes the values of one column, as `encode_example` does.

        Args:
            column: The values.
            column_name: The name of the column.
        """
        return [self._encode(column_name, value) for value in column]

    def encode_batch(self, batch: Mapping[str, Any]) -> dict[str, list[Any]]:
        """Encodes a batch of rows, as `encode_example` does.

        Args:
            batch: A dict with a list for each column.
        """
        if set(batch) != set(self):
            raise ArgumentError(f"the batch has the columns {list(batch)}, and the features have {list(self)}")
        return {name: self.encode_column(column, name) for name, column in batch.items()}

    def _encode(self, name: str, value: Any) -> Any:
        try:
            return _encode(self[name], value)
        except ArgumentError as error:
            raise type(error)(f'column "{name}": {error}') from None

    def decode_example(self, example: Mapping[str, object]) -> dict[str, object]:
        """Turns a stored row into what is read: files become images and clips, and JSON's text its values.

        Args:
            example: A row, as a dict by column.
        """
        return {name: self.decode_column([example.get(name)], name)[0] for name in self}

    def decode_column(self, column: Iterable[object], column_name: str) -> list[object]:
        """Decodes the values of one column, as `decode_example` does.

        Args:
            column: The values.
            column_name: The name of the column.
        """
        decode = _coding.decoder(self[column_name])
        return [decode(value) for value in column] if decode else list(column)

    def decode_batch(self, batch: Mapping[str, Iterable[object]]) -> dict[str, list[object]]:
        """Decodes a batch of rows, as `decode_example` does.

        Args:
            batch: A dict with a list for each column.
        """
        return {name: self.decode_column(column, name) for name, column in batch.items()}

    def flatten(self, max_depth: int = 16) -> "Features":
        """Returns features in which each dict has become a feature "name.key" for each of its keys.

        Args:
            max_depth: The number of levels of nested dicts to flatten.
        """
        flat: dict[str, Feature] = {}
        for name, feature in self.items():
            members = members_of(feature) if max_depth > 1 else None
            inner = {name: feature} if members is None else {f"{name}.{key}": each for key, each in members.items()}
            flat |= inner if members is None else Features(inner).flatten(max_depth - 1)
        return Features(flat)

    def to_dict(self) -> dict[str, Any]:
        """Describes the features in plain values, as `dataset_info.json` holds them."""
        described: dict[str, Any] = _layout.describe(Features(self))
        return described

    @classmethod
    def from_dict(cls, dic: Mapping[str, Any]) -> "Features":
        """Makes features from their description.

        Args:
            dic: What `to_dict` returned.
        """
        try:
            return cls(_layout.described(dic))
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as cause:
            raise ArgumentError(f"the description of the features is malformed: {cause!r}") from None

    @property
    def arrow_schema(self) -> "pa.Schema":
        """The pyarrow schema in which these columns are stored."""
        return _arrow.schema(Features(self))

    @property
    def type(self) -> "pa.StructType":
        return _arrow.pyarrow().struct(list(self.arrow_schema))

    @classmethod
    def from_arrow_schema(cls, pa_schema: "pa.Schema") -> "Features":
        """Makes features from a pyarrow schema.

        Args:
            pa_schema: The schema, with or without the metadata that describes features.
        """
        return cls(_arrow.import_table(_ipc.empty_table(pa_schema)).features)


def members_of(feature: Feature) -> dict[str, Feature] | None:
    """The keys into which `flatten` takes it apart. A file that is decoded stays whole."""
    stored = feature.storage if isinstance(feature, Coded) and not feature.decode else feature
    return stored if isinstance(stored, dict) else None


def _encode(feature: Feature, value: Any) -> Any:
    """A value of the wrong form is left for the writer to refuse."""
    if value is None or isinstance(feature, ArrayND):
        return value
    if isinstance(feature, dict):
        is_dict = isinstance(value, Mapping)
        return {name: _encode(member, value.get(name)) for name, member in feature.items()} if is_dict else value
    if isinstance(feature, LISTS):
        if hasattr(value, "shape"):
            is_names = getattr(getattr(value, "dtype", None), "kind", "") in ("U", "O") and value.shape
            if not is_names or isinstance(leaf(feature), dict):
                return value
        elif not isinstance(value, list | tuple):
            return value
        # The writer converts numbers faster than Python could.
        if isinstance(feature.feature, Value):
            return value if hasattr(value, "shape") else list(value)
        return [_encode(feature.feature, item) for item in value]
    return feature.encode_example(value) if hasattr(feature, "encode_example") else _encode(as_feature(feature), value)
