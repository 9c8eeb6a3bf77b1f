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
    """Reads the annotations of a detection data set.

    A bad row costs that row and a bad file that image. Both are listed in the result's `problems`, and
    one `DataWarning` sums them up.

    Args:
        path: A folder, one annotation file, a description such as `data.yaml`, or a pack.
        format: "voc", "coco", "yolo", "labelme", "cvat", "openimages", "kitti", "dota", "crowdhuman", "widerface",
            "pai", or "images" for a folder without labels. It is detected when absent.
        classes: The classes to keep, in the order of their labels. Boxes of others are reported.
        image_root: Where the images are, if not in a usual place.
        split: The split to read, or "all". Of several, the training split is read, with a warning.
        targets: What to read besides boxes: any of "polygons", "masks", "keypoints" and "corners".
        kpt_shape: For YOLO pose without a `data.yaml`: the count of keypoints, and 2 or 3 numbers for each.
        flip_idx: The keypoint that takes each one's place in a mirror, if the data set does not tell.
        threads: How many threads to use; by default, the cores that this process may use.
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
