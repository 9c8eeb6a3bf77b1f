"""`stoker.scan`, and how a loader opens its first argument."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeVar, cast

from stoker._support.checks import StrPath
from stoker._support.problems import warn_of_data
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.sources import kept
from stoker.sources.annotations import Annotations
from stoker.sources.base import ImageSource, Source
from stoker.sources.classified import ClassifiedImages
from stoker.sources.finding import HOW_TO_LIST_CLIPS, Opened, open_request, without_labels
from stoker.sources.manifest import Manifest
from stoker.sources.native_scan import reported
from stoker.sources.request import (
    BoxFormat,
    ColumnRoles,
    Kind,
    checked_request,
    class_names,
    is_location,
    is_table,
    target_names,
)
from stoker.sources.segmented import SegmentedImages
from stoker.sources.storage.formats import seem_splits


class Table(Protocol):
    """A data set of `datasets` or `stoker.datasets`, a frame of pandas or Polars, a pyarrow table, or a dict of
    columns.
    """

    def __len__(self) -> int: ...


#: A path, a pattern or an address; a list of those; or a table in memory.
Where = StrPath | Sequence[StrPath] | Table
SourceT = TypeVar("SourceT", bound=Source)


def scan(
    where: Where,
    *,
    split: str | None = None,
    classes: Iterable[str] | None = None,
    root: StrPath | None = None,
    columns: ColumnRoles | None = None,
    keep: Iterable[str] | None = None,
    storage_options: Mapping[str, object] | None = None,
    kind: Kind | None = None,
    format: str | None = None,
    box_format: BoxFormat | None = None,
    targets: Iterable[str] | None = None,
    kpt_shape: Iterable[int] | None = None,
    flip_idx: Iterable[int] | None = None,
    threads: int | None = None,
) -> Annotations | ClassifiedImages | SegmentedImages | Manifest:
    """Reads the labels of a data set of any kind, and lists what is wrong with them.

    It detects the format, and never writes into the data set. Pass the result to a loader or to `stoker.pack.write`,
    divide it with `split` or `select`, or look at its `problems`.

    Args:
        where: A detection data set in any format, class folders, images with class maps, a speech corpus or a pack; a
            CSV, JSON lines, Parquet or Arrow file, a saved data set or a table in memory; or tar or zip archives. Files
            may be given as a list or as a pattern, such as "train-{000..127}.tar", and may lie at a URL.
        split: The name of the split to read, such as "train" or "val".
        classes: The names of the classes to keep, in the order of their labels.
        root: The folder of the images, or the one that the paths in a table or a list of clips are relative to, if it
            is not in a usual place.
        columns: For a table, the column that plays each role, where its name does not say: `{"image": "path", "label":
            "breed"}`.
        keep: The names of further columns of a table, or a speech corpus's "speaker" or "id", to pass on in each batch.
        storage_options: For a URL: `endpoint_url`, `region`, `aws_access_key_id` and `aws_secret_access_key`.
        kind: "detection", "classification", "segmentation" or "speech". By default it is detected.
        format: One of the formats of `stoker.detection.scan`, or "folders", "masks", "cityscapes", "ade20k", "dali",
            "jasper", "nemo", "lhotse", "kaldi", "common_voice", "librispeech", "csv", "jsonl", "parquet", "arrow",
            "tar" or "zip". By default it is detected.
        box_format: How a table writes its boxes: "xywh", "xyxy" or "cxcywh".
        targets: What to read besides boxes: any of "polygons", "masks", "keypoints" and "corners".
        kpt_shape: For YOLO pose data without a `data.yaml`: the number of keypoints, and 2 or 3 for the numbers of
            each.
        flip_idx: For each keypoint, the one that takes its place in a horizontal flip, if the data set does not tell.
        threads: The number of threads. By default it is this process's share of the cores.

    Returns:
        `Annotations` for detection data, `ClassifiedImages`, `SegmentedImages`, or a `Manifest` for speech.
    """
    request = checked_request(
        where,
        kind=kind,
        format=format,
        classes=classes,
        root=root,
        split=split,
        targets=targets,
        kpt_shape=kpt_shape,
        flip_idx=flip_idx,
        columns=columns,
        keep=keep,
        box_format=box_format,
        storage_options=storage_options,
    )
    opened = open_request(request, threads)
    found = reported(opened.scanned, request.place).kind()
    if found == "speech":
        manifest = Manifest._of(opened)
        manifest.file_list = request.absolute().place
        return manifest
    if found == "segmentation":
        return SegmentedImages._of(opened)
    source = Annotations._of(opened) if found == "detection" else ClassifiedImages._of(opened)
    if isinstance(source, Annotations):
        source._require(request.targets)
    elif source.format == "folders" and classes is None and seem_splits(source.classes) and not source.problems:
        warn_of_data(f"{request.place}: its folders {source.classes} are read as classes; if they are splits, name one")
    return source


def open_source(
    data: object,
    wanted: type[SourceT],
    *,
    classes: Iterable[str] | None = None,
    targets: Iterable[str] | None = None,
    root: StrPath | None = None,
    columns: ColumnRoles | None = None,
    keep: Iterable[str] | None = None,
    storage_options: Mapping[str, object] | None = None,
    threads: int | None = None,
) -> SourceT:
    """Takes what `scan` does or gave, or one of EasyCV's sources. A scan must already have `classes` and `targets`."""
    names, kept_names = target_names(targets), kept.checked_names(keep)
    if hasattr(data, "to_annotations"):
        data = data.to_annotations()
    if not isinstance(data, Source) and (is_location(data) or is_table(data)):
        data = scan(
            cast(Where, data),
            kind=wanted.kind,
            classes=classes,
            targets=names,
            root=root,
            columns=columns,
            keep=kept_names,
            storage_options=storage_options,
            threads=threads,
        )
        classes = None
    elif given := [
        name
        for name, value in {"root": root, "columns": columns, "storage_options": storage_options}.items()
        if value is not None
    ]:
        raise ArgumentError(f"the data has been scanned already; pass {given[0]}= to stoker.scan instead")
    if wanted.kind == "classification" and isinstance(data, Annotations) and data.format == "images":
        data = ClassifiedImages._of(Opened(without_labels(data._scanned, data.notes)))
    if not isinstance(data, wanted):
        found = f"a scan of {data.kind} data" if isinstance(data, Source) else f"a {type(data).__name__}"
        advice = f"; {HOW_TO_LIST_CLIPS}" if wanted.kind == "speech" and not isinstance(data, Source) else ""
        raise ArgumentTypeError(
            f"the data must be a path, a table, or what stoker.scan gave for {wanted.kind} data, not {found}{advice}"
        )
    if classes is not None and isinstance(data, ImageSource) and class_names(classes) != data.classes:
        raise ArgumentError("classes differs from those of the scan; pass it to stoker.scan instead")
    if isinstance(data, Annotations):
        data._require(names)
    return data._keeping(kept_names)


def given_once(data: object, by_keyword: object, keyword: str) -> object:
    """A loader takes its data as its first argument, or under a `keyword` that says what the data is."""
    if (data is None) == (by_keyword is None):
        raise ArgumentTypeError(f"give the data once: as the first argument, or as {keyword}=")
    return by_keyword if data is None else data
