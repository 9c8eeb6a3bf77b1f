"""The kinds of feature. A dict of them is one, too."""

import json
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from stoker import _native
from stoker._support.checks import StrPath, whole_number
from stoker._support.optional_pyarrow import pyarrow
from stoker._support.output import naming
from stoker.errors import ArgumentError, ArgumentTypeError, DataError

if TYPE_CHECKING:
    import pyarrow as pa

Feature = Any

INTEGERS = frozenset(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
FLOATS = frozenset({"float16", "float32", "float64"})
NUMBERS = INTEGERS | FLOATS
TEXTS = frozenset({"string", "large_string"})
BINARIES = frozenset({"binary", "large_binary"})
MEDIA = ("Image", "Audio", "Video", "Pdf", "Nifti", "Mesh", "BioSequence", "BioStructure")
_CODED = ("Image", "Audio", "Json", "Translation", "TranslationVariableLanguages")
_ALIASES = {"double": "float64", "float": "float32", "bool_": "bool", "utf8": "string", "large_utf8": "large_string"}


@cache
def _known_dtype(dtype: str) -> str:
    dtype = _ALIASES.get(dtype, dtype)
    if "list" in dtype or dtype == "struct":
        raise ArgumentError(f"{dtype!r} is not the dtype of a value; use List or a dict")
    _empty_stream(dtype)
    return dtype


def _empty_stream(dtype: str) -> bytes:
    """An Arrow stream with one column of `dtype`. The core refuses a dtype that it does not know."""
    layout = json.dumps({"dtype": "struct", "children": [{"dtype": dtype}]})
    return _native.StreamWriter(layout, None, None, 1).take_bytes()


def _dtype(dtype: object) -> str:
    if not isinstance(dtype, str):
        raise ArgumentTypeError(f"a dtype must be a name such as 'float32', not {dtype!r}")
    return _known_dtype(dtype)


@cache
def arrow_type(dtype: str) -> "pa.DataType":
    return pyarrow().ipc.read_schema(pyarrow().py_buffer(_empty_stream(dtype)))[0].type


@dataclass(repr=False)
class Value:
    """The type of a column of numbers, bools, text, bytes, times or decimals.

    Args:
        dtype: The name of an Arrow type, such as "int64", "float32" or "string".
        id: An identifier, which is only stored.
    """

    dtype: str
    id: str | None = None

    def __post_init__(self) -> None:
        self.dtype = _dtype(self.dtype)

    def __repr__(self) -> str:
        return f"Value({self.dtype!r})"

    @property
    def pa_type(self) -> "pa.DataType":
        return arrow_type(self.dtype)

    def encode_example(self, value: Any) -> Any:
        """Returns a value as a Python scalar, if nothing is lost by that. What does not fit is left for the writer.

        Args:
            value: One value of this feature.
        """
        if getattr(value, "ndim", None) == 0 and self.dtype in NUMBERS | TEXTS | {"bool"}:
            value = value.item()
        if not isinstance(value, numbers.Real):
            return value
        if self.dtype in TEXTS:
            return str(value)
        if self.dtype in FLOATS:
            return float(value)
        if self.dtype in INTEGERS and value % 1 == 0:
            return int(value)  # type: ignore[call-overload]
        return bool(value) if self.dtype == "bool" and value in (0, 1) else value


@dataclass(init=False, repr=False)
class ClassLabel:
    """The type of a column of classes, each stored as its index in `names`. -1 stands for an unknown class.

    Args:
        num_classes: The number of classes. Without names, they are called by their numbers.
        names: The name of each class.
        names_file: A text file with a name on each line, in place of `names`.
        id: An identifier, which is only stored.
    """

    names: list[Any]
    id: str | None
    dtype: ClassVar[str] = "int64"

    def __init__(
        self,
        num_classes: int | None = None,
        names: Iterable[Any] | None = None,
        names_file: StrPath | None = None,
        id: str | None = None,
    ) -> None:
        if isinstance(names, str | set):
            raise ArgumentTypeError(f"names must be a list, not a {type(names).__name__}")
        if names_file is not None:
            if names is not None:
                raise ArgumentError("give names or names_file, not both")
            names = _read_names(names_file)
        if names is None:
            if num_classes is None:
                raise ArgumentError("a ClassLabel needs num_classes, names or names_file")
            names = map(str, range(whole_number(num_classes, "num_classes", 0, 1 << 28)))
        self.names, self.id = list(names), id
        self._numbers = {str(name): number for number, name in enumerate(self.names)}
        if num_classes not in (None, len(self.names)):
            raise ArgumentError(f"num_classes is {num_classes}, but there are {len(self.names)} names")
        for number, name in enumerate(self.names):
            if self._numbers[str(name)] != number:
                raise ArgumentError(f"the label {name!r} is named twice")

    @property
    def num_classes(self) -> int:
        return len(self.names)

    @property
    def pa_type(self) -> "pa.DataType":
        return arrow_type(self.dtype)

    def __repr__(self) -> str:
        return f"ClassLabel(names={self.names!r})"

    def str2int(self, values: Any) -> Any:
        """Returns the label of a class by its name.

        Args:
            values: One name, or a list of names, which gives a list.
        """
        if not isinstance(values, Iterable):
            raise ArgumentTypeError(f"str2int takes a name or a list of names, not {values!r}")
        return self._number(values) if isinstance(values, str) else [self._number(str(value)) for value in values]

    def int2str(self, values: Any) -> Any:
        """Returns the name of a class by its label.

        Args:
            values: One label, or a list of labels, which gives a list.
        """
        if isinstance(values, Iterable) and getattr(values, "ndim", None) != 0:
            return [self.int2str(value) for value in values]
        return str(self.names[whole_number(values, "a label", 0, len(self.names) - 1)])

    def encode_example(self, example_data: Any) -> Any:
        if isinstance(example_data, str):
            return self._number(example_data)
        number = Value("int64").encode_example(example_data)
        return whole_number(number, "a label", -1, len(self.names) - 1)

    def _number(self, name: str) -> int:
        number = self._numbers.get(name, self._numbers.get(name.strip()))
        if number is not None:
            return number
        if name.strip().removeprefix("-").isdecimal() and -1 <= int(name) < len(self.names):
            return int(name)
        raise ArgumentError(f"{name!r} is not one of the labels")


def read_text(path: StrPath) -> str:
    with naming(str(path)):
        content = Path(path).read_bytes()
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeError as cause:
        raise DataError(f"{path}: it is not text in UTF-8: {cause}") from None


def _read_names(path: StrPath) -> list[str]:
    names = [name for line in read_text(path).replace("\r", "\n").split("\n") if (name := line.strip())]
    if not names:
        raise DataError(f"{path}: it holds no names")
    return names


class Sequence:
    """Makes a `List` of a feature. Given a dict of features, it makes a dict of lists."""

    def __new__(cls, feature: Feature = None, length: int = -1, id: str | None = None) -> Any:
        if cls is Sequence and isinstance(feature, dict):
            return {name: List(member, length, id) for name, member in feature.items()}
        return super().__new__(List if cls is Sequence else cls)


@dataclass(repr=False)
class List(Sequence):
    """The type of a column of lists.

    Args:
        feature: The type of the items.
        length: The number of items in every list, or -1 if it varies.
        id: An identifier, which is only stored.
    """

    feature: Feature
    length: int = -1
    id: str | None = None

    def __post_init__(self) -> None:
        self.feature, self.length = as_feature(self.feature), whole_number(self.length, "length", -1, 2**31 - 1)

    def __repr__(self) -> str:
        return f"List({self.feature!r}{'' if self.length == -1 else f', length={self.length}'})"


@dataclass(repr=False)
class LargeList:
    """The type of a column of lists, of which one may hold 2^31 values or more.

    The other arguments are as for `stoker.datasets.List`.
    """

    feature: Feature
    id: str | None = None

    def __post_init__(self) -> None:
        self.feature = as_feature(self.feature)

    def __repr__(self) -> str:
        return f"LargeList({self.feature!r})"


@dataclass
class ArrayND:
    """An array of `shape`, whose first side may be None to let it vary."""

    shape: tuple[int | None, ...]
    dtype: str
    id: str | None = field(default=None, repr=False)
    ndim: ClassVar[int]

    def __post_init__(self) -> None:
        if not isinstance(self.shape, Iterable) or len(shape := tuple(self.shape)) != self.ndim or None in shape[1:]:
            raise ArgumentError(
                f"{type(self).__name__} takes {self.ndim} sides, of which only the first may be None, not {self.shape}"
            )
        self.shape = tuple(None if side is None else whole_number(side, "a side", 0, 2**31 - 1) for side in shape)
        self.dtype = _dtype(self.dtype)

    def encode_example(self, value: Any) -> Any:
        return value


class Array2D(ArrayND):
    """The type of a column of arrays with two axes.

    Args:
        shape: The length of each axis. The first may be None, to let it vary.
        dtype: The type of the elements, such as "uint8".
        id: An identifier, which is only stored.
    """

    ndim = 2


class Array3D(ArrayND):
    """The type of a column of arrays with three axes.

    The other arguments are as for `stoker.datasets.Array2D`.
    """

    ndim = 3


class Array4D(ArrayND):
    """The type of a column of arrays with four axes.

    The other arguments are as for `stoker.datasets.Array2D`.
    """

    ndim = 4


class Array5D(ArrayND):
    """The type of a column of arrays with five axes.

    The other arguments are as for `stoker.datasets.Array2D`.
    """

    ndim = 5


ARRAYS = {kind.__name__: kind for kind in (Array2D, Array3D, Array4D, Array5D)}
LISTS = (List, LargeList)


class Coded:
    """A feature whose values are stored as those of another, `storage`."""

    #: The subclasses that users can name, by that name.
    kinds: ClassVar[dict[str, type["Coded"]]] = {}
    #: The name and the metadata of Arrow's extension type.
    extension: list[str] | None = None
    decode = False

    def __init_subclass__(cls) -> None:
        if cls.__name__ in _CODED:
            Coded.kinds.setdefault(cls.__name__, cls)

    if TYPE_CHECKING:
        __dataclass_fields__: ClassVar[dict[str, Field[object]]]

        @property
        def storage(self) -> Feature: ...

    def described(self) -> dict[str, object]:
        """As files have it."""
        options = {option.name: getattr(self, option.name) for option in fields(self)}
        stated = {
            option.name: options[option.name] for option in fields(self) if options[option.name] != option.default
        }
        return stated | {"_type": type(self).__name__}

    @classmethod
    def of(cls, description: Mapping[str, object]) -> "Coded":
        """Options that this kind does not have are left out, as `datasets` does."""
        return cls(**{option.name: description[option.name] for option in fields(cls) if option.name in description})

    def encode_example(self, value: object) -> object:
        return value

    def decode_example(self, value: object) -> object:
        return value


@dataclass(repr=False)
class Undecoded(Coded):
    """A feature such as `Video`. It reads as `storage`, and is saved again under its `description`."""

    description: dict[str, Any]
    storage: Feature
    extension: list[str] | None = None

    def __repr__(self) -> str:
        return f"{self.description['_type']}(undecoded)"

    def described(self) -> dict[str, object]:
        return self.description


def media_storage() -> Feature:
    return {"bytes": Value("binary"), "path": Value("string")}


def as_feature(given: Any) -> Feature:
    """Takes the older spelling `[feature]` too, and the features of `datasets` itself."""
    if isinstance(given, Value | ClassLabel | List | LargeList | ArrayND | Coded):
        return given
    if isinstance(given, dict) and all(isinstance(name, str) for name in given):
        return {name: as_feature(member) for name, member in given.items()}
    if isinstance(given, list | tuple) and len(given) == 1:
        return List(given[0])
    kind = getattr(given, "_type", None)
    if kind in ARRAYS:
        return ARRAYS[kind](given.shape, given.dtype)
    if kind in ("List", "Sequence"):
        return (List if kind == "List" else Sequence)(given.feature, given.length)
    if kind in MEDIA or kind in Coded.kinds:
        options = {option.name: getattr(given, option.name) for option in fields(given) if option.init}
        description = {name: value for name, value in options.items() if value is not None}
        if kind in Coded.kinds:
            return Coded.kinds[kind].of(description)
        return Undecoded(description | {"_type": kind}, media_storage())
    if kind == "LargeList":
        return LargeList(given.feature)
    if kind in ("Value", "ClassLabel"):
        return Value(given.dtype) if kind == "Value" else ClassLabel(names=given.names)
    raise ArgumentTypeError(
        f"{given!r} is not a feature: use one such as Value, ClassLabel, List, Image or Array2D, or a dict of them"
    )


def plain_feature(feature: Feature) -> Feature:
    """The `Value`, list or dict that stands for `feature`, one level down."""
    if isinstance(feature, Coded):
        return plain_feature(feature.storage)
    if isinstance(feature, ArrayND):
        plain = Value(feature.dtype)
        for _ in feature.shape:
            plain = List(plain)  # type: ignore[assignment]
        return plain
    return Value("int64") if isinstance(feature, ClassLabel) else feature


def leaf(feature: Feature) -> Feature:
    """What its lists hold in the end."""
    while isinstance(feature := plain_feature(feature), LISTS):
        feature = feature.feature
    return feature


def leaves(feature: Feature) -> Iterator[Feature]:
    """The features within its lists and dicts."""
    if isinstance(feature, dict):
        for member in feature.values():
            yield from leaves(member)
    elif isinstance(feature, LISTS):
        yield from leaves(feature.feature)
    else:
        yield feature


def with_leaves(feature: Feature, change: Callable[[Feature], Feature]) -> Feature:
    """`feature`, with each of its `leaves` changed."""
    if isinstance(feature, dict):
        return {name: with_leaves(member, change) for name, member in feature.items()}
    if isinstance(feature, LISTS):
        return replace(feature, feature=with_leaves(feature.feature, change))
    return change(feature)
