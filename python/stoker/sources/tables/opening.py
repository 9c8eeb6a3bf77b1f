"""From a path, a pattern, an address or a table in memory to its rows, and so to a scan."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence

import pyarrow as pa

from stoker import _native
from stoker.errors import ArgumentError, DataError, NotFoundError, UnsupportedError
from stoker.sources.request import Request, is_table
from stoker.sources.storage.access import Access
from stoker.sources.storage.files import File, common_depth, in_parallel, is_pattern, is_remote, with_stars
from stoker.sources.storage.formats import SHEETS, SPLIT_WORD, format_of, is_saved_data_set, tables_among, tables_in
from stoker.sources.storage.packs import open_pack
from stoker.sources.tables import reading
from stoker.sources.tables.archives import MemberRows
from stoker.sources.tables.arrow import ArrowRows, read_json, saved_rows, snapshot
from stoker.sources.tables.members import Objects, Tars, Zips
from stoker.sources.tables.parquet import ParquetRows
from stoker.sources.tables.roles import header_names
from stoker.sources.tables.rows import NoTableError, Rows
from stoker.sources.tables.sheets import CsvRows, JsonRows


def open_table(request: Request, *, is_twin: bool = False) -> tuple[_native.Scanned, Request, bool]:
    """The scan, the request that gives it again, and whether its samples are files on this machine."""
    opening = _Opening(request.absolute())
    found = opening.rows()
    if isinstance(found, _native.Scanned):
        return found, opening.request, False
    found.notes += opening.notes
    of_rows = dataclasses.replace(opening.request, split=None) if opening.has_chosen_split else opening.request
    scanned, are_files = reading.read(
        found, of_rows, opening.access, lambda: None if is_twin else opening.training_classes()
    )
    # Reading the rows takes several times the memory of their index, which pyarrow would keep for the whole run.
    del found
    pa.default_memory_pool().release_unused()
    return scanned, opening.request, are_files


class _Opening:
    def __init__(self, request: Request) -> None:
        self.request, self.access = request, Access(request.storage_options)
        self.notes: list[str] = []
        #: Whether files or a dict have settled the split, so that no column need name it.
        self.has_chosen_split = False
        self._left_out_training = False

    def rows(self) -> Rows | _native.Scanned:
        request = self.request
        if not request.names:
            return self._in_memory()
        where = request.names[0].rstrip("/")
        if len(request.names) == 1 and os.path.isdir(where):
            if is_saved_data_set(where):
                return self._saved(where)
            return self._of_files(self._chosen(self.access.stat_all(tables_in(where)), where))
        is_folder = not (format_of(where, request.format) or is_pattern(where))
        if (
            len(request.names) == 1
            and is_remote(where)
            and (is_folder or where.endswith("/" + _native.PACK_CONTENTS_FILE))
        ):
            return self._remote_folder(where.removesuffix("/" + _native.PACK_CONTENTS_FILE))
        files = self.access.matches(request.names)
        if request.split is not None or any("*" in name for name in request.names):
            folders = [file.name.split("/")[:-1] for file in files]
            files = self._chosen(files, "/".join(folders[0][: common_depth(folders)]))
        return self._of_files(files)

    def _choose(self, names: Sequence[str | None]) -> list[bool]:
        if not any(names):
            return [True] * len(names)
        chosen, notes = _native.choose_splits(self.request.place, list(names), self.request.split)
        self.notes, self.has_chosen_split = [*self.notes, *notes], True
        self._left_out_training = any(
            not kept and "train" in (name or "").lower() for name, kept in zip(names, chosen, strict=True)
        )
        return chosen

    def _choose_one(self, names: list[str]) -> str:
        chosen = [name for name, is_chosen in zip(names, self._choose(names), strict=True) if is_chosen]
        if len(chosen) != 1:
            raise ArgumentError(
                f"{self.request.place}: name one of the splits {chosen} with split=; scans can be added with +"
            )
        return chosen[0]

    def _chosen(self, files: list[File], folder: str) -> list[File]:
        words = [SPLIT_WORD.findall(file.name[len(folder) :]) for file in files]
        files = [
            file
            for file, kept in zip(files, self._choose([own[-1] if own else None for own in words]), strict=True)
            if kept
        ]
        sheets = {os.path.basename(file.name) for file in files if format_of(file.name, None) in SHEETS}
        if (
            len({re.sub(r"\d+", "", name) for name in sheets}) > 1
            and self.request.split != "all"
            and not is_pattern(self.request.names[0])
        ):
            raise NoTableError(f"{self.request.place}: it has several tables, {sorted(sheets)[:5]}; name one")
        return files

    def _in_memory(self) -> Rows:
        table = self.request.where
        if isinstance(table, Mapping) and table and all(map(_is_split, table.values())):
            splits = {name: snapshot(part) for name, part in table.items()}
            self.request = dataclasses.replace(self.request, where=splits)
            return ArrowRows.in_memory(splits[self._choose_one(list(splits))])
        self.request = dataclasses.replace(self.request, where=snapshot(table))
        return ArrowRows.in_memory(self.request.where)

    def _saved(self, folder: str) -> Rows:
        if os.path.exists(listing := os.path.join(folder, "dataset_dict.json")):
            names = [os.path.basename(str(name)) for name in read_json(listing).get("splits", ())]
            folder = os.path.join(folder, self._choose_one(names))
        return saved_rows(folder, self.access)

    def _remote_folder(self, folder: str) -> Rows | _native.Scanned:
        is_web = folder.lower().startswith("http")
        try:
            [contents] = in_parallel(self.access.stat, [f"{folder}/{_native.PACK_CONTENTS_FILE}"])
        except NotFoundError:
            if is_web:
                raise NoTableError(
                    f"{folder}: it is no pack, and its name does not end in .tar, .parquet, .csv or the "
                    f"like; pass format="
                ) from None
        else:
            return self._pack(contents)
        [listed] = in_parallel(lambda name: self.access.remote.files_in(name, deep=True), [folder])
        objects = {file.name[len(folder) + 1 :]: file for file in listed}
        objects = {name: file for name, file in objects.items() if file.size and not _native.has_litter(name)}
        if not objects:
            raise NotFoundError(f"{folder}: there is no object under this address")
        if tables := tables_among(list(objects)):
            return self._of_files(self._chosen([objects[name] for name in tables], folder))
        return MemberRows(Objects(self.access, folder, list(objects.values())), is_grouped=False)

    def _pack(self, contents: File) -> _native.Scanned:
        request, pack = self.request, open_pack(self.access, contents)
        if request.kind not in (None, pack.kind()):
            raise ArgumentError(f"{request.place}: it is a pack of {pack.kind()} data, not of {request.kind} data")
        if request.split or request.root or request.columns or request.classes not in (None, pack.classes()):
            raise ArgumentError(
                f"{request.place}: it is a pack, whose format, classes, files and split were settled when it was made"
            )
        return pack

    def _of_files(self, files: list[File]) -> Rows:
        request, access = self.request, self.access
        formats = {format_of(file.name, request.format): file.name for file in files}
        if not files or None in formats:
            raise NoTableError(
                f"{formats.get(None, request.place)}: it is no table or archive; if it is one, name its "
                f"format with format="
            )
        if len(formats) > 1:
            raise ArgumentError(
                f"{request.place}: its files are of several formats, {sorted(map(str, formats))}; scan "
                f"each, and add the scans"
            )
        [format] = formats
        if format in SHEETS:
            return (CsvRows if format == "csv" else JsonRows)(access, files, header_names(request))
        if format == "parquet":
            return ParquetRows(access, files)
        if format == "arrow":
            if is_remote(files[0].name):
                raise UnsupportedError(
                    f"{files[0].name}: Arrow files are mapped, so copy them to this machine, or use Parquet"
                )
            return ArrowRows.of_files(files)
        is_grouped = any(names and role != "split" for role, names in request.columns.items())
        return MemberRows((Tars if format == "tar" else Zips)(access, files), is_grouped=is_grouped)

    def training_classes(self) -> list[str] | None:
        """Those of the training split beside this one, so that a class has one label in both."""
        request = dataclasses.replace(self.request, keep=())
        if self._left_out_training:
            twin = dataclasses.replace(request, split="train")
        elif len(request.names) == 1 and (where := _training_twin(request.names[0])):
            twin = dataclasses.replace(
                request, where=where, split=None, root=request.root and (_training_twin(request.root) or request.root)
            )
        else:
            return None
        try:
            return open_table(twin, is_twin=True)[0].classes()
        except NotFoundError:
            return None
        except (DataError, ArgumentError) as error:
            raise DataError(
                f"{request.place}: its classes are numbered as in the training split, which cannot be read; "
                f"pass classes= to do without it: {error}"
            ) from None


def _is_split(value: object) -> bool:
    """Whether the value of a dict is a whole table, and not a column."""
    return isinstance(value, Mapping) or (is_table(value) and len(getattr(value, "shape", ())) == 2)


def _training_twin(where: str) -> str | None:
    if not is_remote(where) and os.path.exists(where):
        return _native.training_twin(where)
    # A name further up than the file's folder is that of a project, more likely than of a split.
    head = where.rstrip("/").rsplit("/", 2)[0]
    tail = where[len(head) :]
    words = SPLIT_WORD.findall(tail)
    if not words or words[-1].lower().startswith("train") or (where.lower().startswith("http") and is_pattern(where)):
        return None
    return head + with_stars(re.sub(r"-\d+-of-\d+", "-*", SPLIT_WORD.sub("train", tail)))
