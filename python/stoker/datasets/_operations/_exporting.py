"""Writing a data set as CSV, JSON or Parquet. A file appears under its name only when it is whole."""

import bz2
import codecs
import contextlib
import csv
import datetime
import decimal
import gzip
import importlib
import io
import json
import lzma
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from json.encoder import encode_basestring, encode_basestring_ascii
from typing import IO, TypeAlias, cast

import numpy as np

from stoker._support.checks import StrPath, whole_number
from stoker._support.output import Draft, naming
from stoker.datasets._operations._rewriting import Views, batch_rows, read_in_batches
from stoker.datasets._options import local_folder
from stoker.datasets._reading._reader import Format, Reader, check_columns
from stoker.datasets._schema._types import BINARIES, FLOATS, INTEGERS, TEXTS, ClassLabel, Feature, Value
from stoker.datasets._storage import _arrow
from stoker.datasets._storage._table import features_of, row_count
from stoker.errors import ArgumentError, ArgumentTypeError

Destination: TypeAlias = StrPath | IO[bytes]

_COMPRESSIONS: dict[str, Callable[[IO[bytes]], contextlib.AbstractContextManager[io.BufferedIOBase]]] = {
    "gzip": lambda file: gzip.GzipFile("", "wb", 6, file),
    "bz2": lambda file: bz2.BZ2File(file, "wb"),
    "xz": partial(lzma.LZMAFile, mode="wb"),
}
_BY_SUFFIX = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz"}
#: As in `datasets`.
_ROW_GROUP_BYTES = 100 << 20


@contextlib.contextmanager
def _opened(destination: Destination, compression: str | None) -> Iterator[IO[bytes]]:
    if compression not in (None, "infer", *_COMPRESSIONS):
        raise ArgumentError(f"compression must be None, infer, {', '.join(_COMPRESSIONS)}, not {compression!r}")
    with contextlib.ExitStack() as stack:
        if isinstance(destination, io.TextIOBase):
            raise ArgumentTypeError('the file must be opened for bytes, with the mode "wb"')
        draft = None
        if hasattr(destination, "write"):
            file = cast(IO[bytes], destination)
        else:
            path = local_folder(destination, "path_or_buf")
            if compression == "infer" and path.suffix in (".zip", ".zst", ".lz4"):
                raise ArgumentError(f"{path}: it can be compressed as .gz, .bz2 or .xz, but not as {path.suffix}")
            compression = _BY_SUFFIX.get(path.suffix) if compression == "infer" else compression
            with naming(path):
                path.parent.mkdir(parents=True, exist_ok=True)
            stack.callback((draft := Draft(str(path))).discard)
        with contextlib.ExitStack() as files:
            if draft is not None:
                files.enter_context(naming(path))
                file = files.enter_context(open(draft.name, "wb"))
            yield (
                cast(IO[bytes], files.enter_context(_COMPRESSIONS[compression](file)))
                if compression in _COMPRESSIONS
                else file
            )
        if draft is not None:
            draft.publish()


def _write(destination: Destination, compression: str | None, texts: Iterable[str], encoding: str = "utf-8") -> int:
    encode = codecs.getincrementalencoder(encoding)().encode
    with _opened(destination, compression) as file:
        return sum(file.write(encode(text)) for text in texts)


def _dtype_of(feature: Feature) -> str | None:
    return feature.dtype if isinstance(feature, Value | ClassLabel) else None


def _for_json(value: object) -> object:
    if isinstance(value, datetime.datetime | datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, decimal.Decimal):
        return str(value)
    raise ArgumentTypeError(
        f"text cannot hold a value of the type {type(value).__name__}; use to_parquet, or remove the column"
    )


def _finite(value: object) -> object:
    """JSON has neither NaN nor infinity."""
    if isinstance(value, dict):
        return {name: _finite(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _shortest(values: list[object], dtype: str | None) -> list[object]:
    """A float32 that was written as 0.1 is widened to 0.10000000149, and should be written as 0.1 again."""
    if dtype not in ("float16", "float32"):
        return values
    return cast(list[object], np.array(values, dtype).astype(str).astype(np.float64).tolist())


def _json_texts(name: str, values: list[object], dtype: str | None, force_ascii: bool) -> Sequence[str]:
    if dtype in TEXTS and None not in values:
        return list(map(encode_basestring_ascii if force_ascii else encode_basestring, cast(list[str], values)))
    encode = json.JSONEncoder(
        ensure_ascii=force_ascii, allow_nan=False, separators=(",", ":"), default=_for_json
    ).encode
    values = _shortest(values, dtype)

    def texts(values: list[object]) -> list[str]:
        is_number = dtype in INTEGERS | FLOATS | {"bool"}
        return encode(values)[1:-1].split(",") if is_number else list(map(encode, values))

    try:
        return texts(values)
    except ArgumentError as error:
        raise type(error)(f'column "{name}": {error}') from None
    except ValueError:
        return texts(list(map(_finite, values)))


def to_json(
    views: Views,
    destination: Destination,
    *,
    lines: bool = True,
    orient: str = "records",
    force_ascii: bool = True,
    indent: int | None = None,
    date_format: str = "iso",
    index: bool = False,
    compression: str | None = "infer",
) -> int:
    if (orient, date_format, index) != ("records", "iso", False):
        raise ArgumentError('to_json writes only orient="records" with date_format="iso", and no index')
    if indent and lines:
        raise ArgumentError("indent would spread a row over several lines; pass lines=False too")
    dtypes = {name: _dtype_of(feature) for name, feature in features_of(views).items()}
    row = "{" + ",".join(json.dumps(name, ensure_ascii=force_ascii).replace("%", "%%") + ":%s" for name in views) + "}"

    def texts() -> Iterator[str]:
        yield "" if lines else "["
        for number, batch in enumerate(read_in_batches(views)):
            columns = [_json_texts(name, values, dtypes[name], force_ascii) for name, values in batch.items()]
            rows: Iterable[str] = map(row.__mod__, zip(*columns, strict=True))
            if indent:
                rows = ("\n" + json.dumps(json.loads(each), ensure_ascii=force_ascii, indent=indent) for each in rows)
            yield "\n".join(rows) + "\n" if lines else "," * (number > 0) + ",".join(rows)
        yield "" if lines else "]\n"

    return _write(destination, compression, texts())


def to_csv(
    views: Views,
    destination: Destination,
    *,
    sep: str = ",",
    header: bool | Sequence[str] = True,
    columns: Sequence[str] | None = None,
    index: bool = False,
    na_rep: str = "",
    float_format: str | None = None,
    quoting: int | None = None,
    quotechar: str = '"',
    doublequote: bool = True,
    escapechar: str | None = None,
    lineterminator: str = "\n",
    encoding: str | None = None,
    compression: str | None = "infer",
) -> int:
    if index:
        raise ArgumentError("a data set has no index; add the numbers of the rows with add_column")
    check_columns(columns or (), views)
    views = {name: views[name] for name in columns or views}
    dtypes = {name: _dtype_of(feature) for name, feature in features_of(views).items()}
    names = list(views) if isinstance(header, bool) else list(header)
    if len(names) != len(views):
        raise ArgumentError(f"header has {len(names)} names for {len(views)} columns")

    def cells(name: str, values: list[object]) -> list[object]:
        if dtypes[name] is None or dtypes[name] in BINARIES:
            texts = _json_texts(name, values, None, force_ascii=False)
            values = [None if value is None else text for value, text in zip(values, texts, strict=True)]
        elif dtypes[name] in FLOATS:
            values = [value if value == value else None for value in _shortest(values, dtypes[name])]
            values = [value if value is None else float_format % value for value in values] if float_format else values
        return [na_rep if value is None else value for value in values] if na_rep else values

    def text_of(rows: Iterable[Iterable[object]]) -> str:
        try:
            csv.writer(
                text := io.StringIO(newline=""),
                delimiter=sep,
                quoting=quoting or csv.QUOTE_MINIMAL,  # type: ignore[arg-type]
                quotechar=quotechar,
                doublequote=doublequote,
                escapechar=escapechar,
                lineterminator=lineterminator,
            ).writerows(rows)
        except (csv.Error, TypeError) as cause:
            raise ArgumentError(f"the rows cannot be written with these options: {cause}") from None
        return text.getvalue()

    def texts() -> Iterator[str]:
        yield text_of([names] if header else [])
        for batch in read_in_batches(views):
            yield text_of(zip(*(cells(name, values) for name, values in batch.items()), strict=True))

    return _write(destination, compression, texts(), encoding or "utf-8")


def to_parquet(views: Views, destination: Destination, batch_size: int | None, options: Mapping[str, object]) -> int:
    """Gives the bytes that the rows have in memory, as `datasets` does."""
    size = (
        batch_rows(views, 1 << 20, _ROW_GROUP_BYTES)
        if batch_size is None
        else whole_number(batch_size, "batch_size", 1)
    )
    parquet, written = importlib.import_module("pyarrow.parquet"), 0
    with _opened(destination, None) as file:
        try:
            with parquet.ParquetWriter(file, _arrow.schema(features_of(views)), **options) as writer:
                for table in Reader(views, Format("arrow")).batches(size, row_count(views)):
                    writer.write_table(table, size)
                    written += table.nbytes
        except (_arrow.pyarrow().ArrowException, TypeError) as cause:
            raise ArgumentError(f"the rows cannot be written as Parquet with these options: {cause}") from None
    return written
