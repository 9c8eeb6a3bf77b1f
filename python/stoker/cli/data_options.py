"""The options that name a data set."""

import argparse
from typing import get_args

import stoker
from stoker.errors import ArgumentError
from stoker.sources import Source
from stoker.sources.request import ROLES, TARGETS, BoxFormat, Kind

PATH_HELP = (
    "a detection data set, class folders, images with class maps, a speech corpus or list, a table, archives, or a "
    "pack; a pattern or an address"
)
_PASSED_ON = ("format", "classes", "split", "targets", "kpt_shape", "flip_idx", "keep", "box_format", "threads")
#: The options that would do nothing for each kind of data.
_REFUSED: dict[Kind, list[str]] = {
    "detection": [],
    "classification": ["mosaic"],
    "segmentation": ["mosaic"],
    "speech": ["image_root", "size", "max_side", "mosaic"],
}


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        help='detected by default; "folders" are those of classes, and "speech" is any speech corpus or list',
    )
    parser.add_argument("--split", help='the split to read, or "all"')
    parser.add_argument("--classes", nargs="+", metavar="NAME", help="the classes, in the order of their labels")
    parser.add_argument("--targets", nargs="+", choices=TARGETS, help="what to read besides boxes")
    parser.add_argument(
        "--kpt-shape",
        nargs=2,
        type=int,
        metavar=("KEYPOINTS", "NUMBERS"),
        help="for YOLO pose data without one in its data.yaml, as in 17 3",
    )
    parser.add_argument(
        "--flip-idx", nargs="+", type=int, metavar="KEYPOINT", help="the keypoint that replaces each one in a mirror"
    )
    parser.add_argument("--kind", choices=list(_REFUSED), help="for a folder that holds data of several, as VOC does")
    parser.add_argument("--image-root", metavar="FOLDER", help="where the images are, if not in a usual place")
    parser.add_argument("--file-root", metavar="FOLDER", help="where a speech manifest's paths start, if not beside it")
    parser.add_argument(
        "--columns",
        nargs="+",
        type=_role,
        metavar="ROLE=NAME",
        help="which column of a table is what, as in image=path label=breed; a role may be repeated, or given no name",
    )
    parser.add_argument(
        "--keep", nargs="+", metavar="NAME", help="other columns of a table, or a corpus's speaker, for a pack to keep"
    )
    parser.add_argument("--box-format", choices=get_args(BoxFormat), help="how a table writes its boxes")
    parser.add_argument("--threads", type=int, help="default: all cores")


def _role(text: str) -> tuple[str, str]:
    role, sign, name = text.partition("=")
    if not sign or role not in ROLES:
        raise argparse.ArgumentTypeError(f"{text!r} must be ROLE=NAME, with one of the roles {', '.join(ROLES)}")
    return role, name


def open_data(options: argparse.Namespace) -> Source:
    # A list is speech if it is given a root, even if its files have unusual suffixes.
    kind: Kind | None = options.kind or (None if options.file_root is None else "speech")
    root = options.image_root if options.file_root is None else options.file_root
    if root == "":
        raise ArgumentError(f"--{'image' if options.file_root is None else 'file'}-root is empty; name a folder")
    given = {name: getattr(options, name) for name in _PASSED_ON}
    columns: dict[str, list[str]] = {}
    for role, name in options.columns or ():
        columns.setdefault(role, []).extend([name] if name else [])
    data = stoker.scan(options.path, kind=kind, root=root, columns=columns, **given)
    if data.format == "folders" and options.image_root is not None:
        raise ArgumentError("--image-root does not apply to classification data in folders")
    if data.format == "pack" and options.file_root is not None:
        raise ArgumentError("--file-root does not apply to a pack, which holds its files")
    for name in _REFUSED[data.kind]:
        if getattr(options, name, None) is not None:
            raise ArgumentError(f"--{name.replace('_', '-')} does not apply to {data.kind} data")
    return data
