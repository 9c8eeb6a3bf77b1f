"""`scan` for detection data alone."""

from collections.abc import Iterable

from stoker._support import checks
from stoker.sources import Annotations
from stoker.sources.native_scan import scan_natively
from stoker.sources.request import checked_request


def scan(
    path: checks.StrPath,
    *,
    format: str | None = None,
    classes: Iterable[str] | None = None,
    image_root: checks.StrPath | None = None,
    split: str | None = None,
    targets: Iterable[str] | None = None,
    kpt_shape: Iterable[int] | None = None,
    flip_idx: Iterable[int] | None = None,
    threads: int | None = None,
) -> Annotations:
    """Reads the annotations of a detection data set, and lists what is wrong with them.

    A bad row is left out, and a bad file leaves out its image. Both are listed in the result's `problems`, and one
    `DataWarning` sums them up.

    The other arguments are as for `stoker.scan`.

    Args:
        path: A folder, one annotation file, a description such as `data.yaml`, or a pack.
        format: "voc", "coco", "yolo", "labelme", "cvat", "openimages", "kitti", "dota", "crowdhuman", "widerface",
            "pai", or "images" for a folder without labels. By default it is detected.
        classes: The names of the classes to keep, in the order of their labels. Boxes of others are reported as
            problems.
        image_root: The folder of the images, if they are not in a usual place.
        split: The split to read, or "all". By default, of several splits the training one is read, with a warning.
    """
    path, root = checks.path(path, "path"), None if image_root is None else checks.path(image_root, "image_root")
    request = checked_request(
        path,
        kind="detection",
        format=format,
        classes=classes,
        root=root,
        split=split,
        targets=targets,
        kpt_shape=kpt_shape,
        flip_idx=flip_idx,
    )
    return Annotations(scan_natively(request, threads))
