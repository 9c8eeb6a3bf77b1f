"""Which column is what, and so which kind of data a table holds."""

import re
from collections.abc import Sequence

from stoker import _native
from stoker.errors import ArgumentError, DataError
from stoker.sources.request import Kind, Request
from stoker.sources.storage.files import suffix_of
from stoker.sources.tables.rows import NoTableError, Rows, is_text

#: For each role the usual names of its column, folded, from the most telling.
USUAL = {
    "image": (
        *("image", "img", "imagepath", "imgpath", "imagefile", "imagefilename", "imagename", "imgname", "imageurl"),
        *("imagebytes", "pixelvalues", "picture", "photo", "jpg", "jpeg"),
    ),
    "audio": ("audio", "audiofilepath", "audiopath", "audiofile", "wav", "wavpath", "wavfilename", "flac", "mp3"),
    "label": ("label", "labels", "class", "cls", "target", "category", "classname", "classid", "labelid", "y"),
    "tags": ("tags",),
    "mask": ("mask", "masks", "maskpath", "seg", "segmentation", "segmentationmask", "annotation", "label", "labelmap"),
    "objects": ("objects", "annotations", "instances"),
    "bbox": ("bbox", "bboxes", "boxes", "box"),
    "width": ("width", "imagewidth"),
    "height": ("height", "imageheight"),
    "text": ("text", "transcript", "transcription", "sentence", "txt", "normalizedtext"),
    "duration": ("duration",),
    "offset": ("offset", "start", "begintime"),
    "end": ("end", "endtime"),
    "split": ("split",),
}
#: Names for a column of either images or clips. The ids come last, since they name a file only for want of a better.
_FILES = ("filename", "filepath", "path", "file", "fname", "url", "bytes")
_IDS = ("imageid", "imgid", "idcode", "id", "name")
CORNERS = ("xmin", "ymin", "xmax", "ymax"), ("x1", "y1", "x2", "y2"), ("left", "top", "right", "bottom")


def folded(name: str) -> str:
    """`File Name`, `file_name` and `filename` are one name."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def header_names(request: Request) -> set[str]:
    """The folded names by which a sheet's header is known."""
    given = [folded(name) for role in ("image", "audio") for name in request.columns.get(role, ())]
    others = [folded(name) for names in request.columns.values() for name in names]
    return {*others, *given, *USUAL["image"], *USUAL["audio"], *_FILES, *_IDS}


class Roles:
    def __init__(self, rows: Rows, request: Request) -> None:
        self._rows, self._request = rows, request
        self._given = {role: [self.named(name) for name in names] for role, names in request.columns.items()}
        self.kept = {name: self.named(name) for name in request.keep}
        self.file, is_audio = self._find_files()
        self.kind = self._find_kind(is_audio)

    @property
    def _listed(self) -> str:
        return ", ".join(map(repr, self._rows.names[:30])) or "none"

    def named(self, name: str) -> str:
        """The column that the user means by this name."""
        found = [name] if name in self._rows.names else [own for own in self._rows.names if folded(own) == folded(name)]
        if len(found) == 1:
            return found[0]
        if not found and (alias := self._rows.aliases().get(name.removeprefix("."))):
            return alias
        raise DataError(f"{self._request.place}: it has no column {name!r}; its columns are {self._listed}")

    def all(self, role: str) -> list[str]:
        """The columns of this role: those that were given, or the one that has a usual name."""
        return self._given[role] if role in self._given else self._usual(USUAL[role], self.file)[:1]

    def one(self, role: str) -> str | None:
        return next(iter(self.all(role)), None)

    def _usual(self, usual: Sequence[str], *besides: str) -> list[str]:
        taken = {*besides, *(name for names in self._given.values() for name in names)}
        return [name for wanted in usual for name in self._rows.names if folded(name) == wanted and name not in taken]

    def _typed(self, feature: str) -> list[str]:
        return [name for name in self._rows.names if self._rows.feature(name).get("_type") == feature]

    def _find_files(self) -> tuple[str, bool]:
        """The column of images or clips, and whether they are clips."""
        rows, kind = self._rows, self._request.kind
        if "labelname" in map(folded, rows.names) and not self._given:
            raise NoTableError(f"{self._request.place}: it is a table of Open Images, and cannot be read as one")
        if {"supervisions", "recording"} <= set(rows.names) and not self._given:
            raise DataError(
                f"{self._request.place}: it holds Lhotse's cuts, which are read from one file or folder on this "
                "machine; scan each by itself, and add the scans"
            )
        sorts = [role for role in ("image", "audio") if self._given.get(role)] or ["image", "audio"]
        for role in sorts:
            if kind is None or (kind == "speech") == (role == "audio"):
                typed = [name for name in self._typed(role.title()) if folded(name) not in USUAL["mask"]]
                if found := self._given.get(role) or self._usual(USUAL[role]) or typed:
                    if role == "image" and kind is None and "image" not in self._given and self._usual(USUAL["audio"]):
                        raise ArgumentError(f"{self._request.place}: it has both images and clips; pass kind=")
                    return found[0], role == "audio"
        held = [name for name in rows.names if rows.holds_bytes(name)]
        has_other_sort = kind is not None and self._usual(USUAL["image" if kind == "speech" else "audio"])
        found = [] if has_other_sort else held if len(held) == 1 else self._usual([*_FILES, *_IDS])
        if not found:
            role, files = ("audio", "clips") if kind == "speech" else ("image", "images" + " or clips" * (kind is None))
            raise NoTableError(
                f"{self._request.place}: none of its columns ({self._listed}) has a usual name for {files}; "
                f'name it with columns={{"{role}": ...}}'
            )
        if kind is not None:
            return found[0], kind == "speech"
        names = rows.column(found[0]).drop_null()[:1] if not rows.holds_bytes(found[0]) else None
        suffix = suffix_of(names[0].as_py()) if names and is_text(names.type) else ""
        has_text = bool(self._given.get("text") or self._usual(USUAL["text"][1:4]))
        return found[0], suffix in _native.AUDIO_SUFFIXES or (suffix not in _native.IMAGE_SUFFIXES and has_text)

    def _find_kind(self, is_audio: bool) -> Kind:
        if self._request.kind is not None or is_audio:
            return self._request.kind or "speech"
        if self._given.get("label") or self._given.get("tags"):
            has_boxes = self._given.get("bbox") or self._given.get("objects") or self.box_columns()
            return "detection" if has_boxes and "tags" not in self._given else "classification"
        if self.mask():
            return "segmentation"
        is_detection = self.one("objects") or self.box_columns() or self._request.targets or self._request.box_format
        return "detection" if is_detection else "classification"

    def mask(self) -> str | None:
        if "mask" in self._given:
            return self.one("mask")
        for name in self._usual(USUAL["mask"], self.file):
            is_plain = folded(name).startswith("mask") and self._request.kind == "segmentation"
            if self._rows.holds_bytes(name) or is_plain or self._names_images(name):
                return name
        return None

    def _names_images(self, name: str) -> bool:
        first = self._rows.column(name).drop_null()[:1].to_pylist()
        return bool(first) and isinstance(first[0], str) and suffix_of(first[0]) in _native.IMAGE_SUFFIXES

    def box_columns(self) -> list[str]:
        """One column of boxes, or four of their numbers."""
        corners = (found for names in CORNERS if len(found := self._usual(names)) == 4)
        return self.all("bbox") or ([] if "bbox" in self._given else next(corners, []))

    def labels(self) -> tuple[list[str], bool]:
        """The columns of labels, and whether they are tags."""
        if self._given.get("tags") or "label" in self._given:
            return self._given.get("tags") or self._given["label"], bool(self._given.get("tags"))
        typed = self._typed("ClassLabel")
        # Beside an x, a y is a coordinate.
        coordinates = self._usual(["y"]) if self._usual(["x"], self.file) else []
        if found := self._usual(USUAL["label"], self.file, *coordinates) or (typed if len(typed) == 1 else []):
            return found[:1], False
        return self.all("tags"), True

    def unexplained(self) -> list[str]:
        """The columns that nothing accounts for, and that may so be labels."""
        neutral = self._usual([*_FILES, *_IDS, *USUAL["split"], *USUAL["width"], *USUAL["height"], *USUAL["duration"]])
        return [name for name in self._rows.names if name not in {self.file, *neutral, *self.kept.values()}]

    def require(self, role: str, purpose: str) -> None:
        """To be called when no column has this role. Training on nothing in its place must not happen unasked."""
        if role in self._given:
            return
        if self.unexplained() or role == "mask":
            none = "" if role == "mask" else f', or pass {{"{role}": None}} if there are none'
            raise DataError(
                f"{self._request.place}: none of its columns ({self._listed}) has a usual name for {purpose}; "
                f'name it with columns={{"{role}": ...}}{none}'
            )
        self._rows.notes.append(f'found no {purpose}; pass columns={{"{role}": None}} if that is meant')
