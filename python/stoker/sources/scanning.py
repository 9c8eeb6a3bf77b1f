"""`stoker.scan`, and how a loader opens its first argument."""

import os
from collections.abc import Iterable
from typing import TypeVar

from stoker._support import checks
from stoker._support.checks import StrPath
from stoker.errors import ArgumentError, ArgumentTypeError
from stoker.sources.annotations import Annotations
from stoker.sources.base import ImageSource, Kind, Source, class_names, scan_natively, target_names
from stoker.sources.classified import ClassifiedImages
from stoker.sources.manifest import Manifest
from stoker.sources.segmented import SegmentedImages

SourceT = TypeVar("SourceT", bound=Source)


def scan(
    where: StrPath,
    *,
    split: str | None = None,
    classes: Iterable[str] | None = None,
    root: StrPath | None = None,
    kind: Kind | None = None,
    format: str | None = None,
    targets: Iterable[str] | None = None,
    kpt_shape: Iterable[int] | None = None,
    flip_idx: Iterable[int] | None = None,
    threads: int | None = None,
) -> Annotations | ClassifiedImages | SegmentedImages | Manifest:
    """Reads the labels of a data set of any kind, for a loader, `stoker.pack.write` or a look at its `problems`.

    Args:
        where: A detection data set in any format, a folder with a folder for each class, images with class
            maps, a list of speech clips, or a pack of one of these.
        split: The split to read.
        classes: The classes to keep, in the order of their labels.
        root: Where the images are, or where the paths of a list of clips start, if not in a usual place.
        kind: "detection", "classification", "segmentation" or "speech". It is detected when absent.
        format: One of `stoker.detection.scan`, or "folders", "dali", "jasper" or "nemo". It is detected when absent.
        targets: What to read besides boxes: any of "polygons", "masks", "keypoints" and "corners".
        kpt_shape: For YOLO pose without a `data.yaml`: the count of keypoints, and 2 or 3 numbers for each.
        flip_idx: The keypoint that takes each one's place in a mirror, if the data set does not tell.
        threads: How many threads to use; by default, the cores that this process may use.
    """
    path, folder = checks.path(where, "where"), None if root is None else checks.path(root, "root")
    scanned = scan_natively(
        path,
        kind,
        format=format,
        classes=classes,
        root=folder,
        split=split,
        targets=targets,
        kpt_shape=kpt_shape,
        flip_idx=flip_idx,
        threads=threads,
    )
    if scanned.kind() == "speech":
        return Manifest._of_scan(scanned, path)
    if scanned.kind() == "segmentation":
        return SegmentedImages(scanned)
    return Annotations(scanned) if scanned.kind() == "detection" else ClassifiedImages(scanned)


def open_source(
    data: object,
    wanted: type[SourceT],
    *,
    classes: Iterable[str] | None = None,
    targets: Iterable[str] | None = None,
    threads: int | None = None,
) -> SourceT:
    """Takes a path, a scan or one of EasyCV's sources. A scan must have the `classes` and `targets` already."""
    names = target_names(targets)
    if isinstance(data, str | os.PathLike):
        data, classes = scan(data, kind=wanted.kind, classes=classes, targets=names, threads=threads), None
    elif hasattr(data, "to_annotations"):
        data = data.to_annotations()
    if not isinstance(data, wanted):
        found = f"a scan of {data.kind} data" if isinstance(data, Source) else f"a {type(data).__name__}"
        raise ArgumentTypeError(
            f"the data must be a path, or what stoker.scan gave for {wanted.kind} data, not {found}"
        )
    if classes is not None and isinstance(data, ImageSource) and class_names(classes) != data.classes:
        raise ArgumentError("classes differs from those of the scan; pass it to stoker.scan instead")
    if isinstance(data, Annotations):
        data._require(names)
    return data


def given_once(data: object, by_keyword: object, keyword: str) -> object:
    """A loader takes its data as its first argument, or under a `keyword` that says what the data is."""
    if (data is None) == (by_keyword is None):
        raise ArgumentTypeError(f"give the data once: as the first argument, or as {keyword}=")
    return by_keyword if data is None else data
