"""The options that name a data set, and whether that is one of pictures or of speech."""

import argparse
import os
from typing import Any

import stoker
from stoker import _native, _pack_manifest
from stoker.errors import ArgumentError, DataError

_SPEECH_FORMATS = ("speech", "dali", "jasper", "nemo")
_ONLY_FOR_DETECTION = ("split", "classes", "image_root", "size", "max_side", "mosaic")


def add_data_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", help='detected by default; "speech" is any of dali, jasper and nemo')
    parser.add_argument("--split", help='the split to read, or "all"')
    parser.add_argument("--classes", nargs="+", metavar="NAME", help="the classes, in the order of their labels")
    parser.add_argument("--image-root", metavar="FOLDER", help="where the images are, if not in a usual place")
    parser.add_argument("--file-root", metavar="FOLDER", help="where a speech manifest's paths start, if not beside it")
    parser.add_argument("--threads", type=int, help="default: all cores")


def is_speech(options: argparse.Namespace) -> bool:
    """Refuses the options that would do nothing for this kind of data."""
    if options.format not in (None, "pack"):
        speech = options.format.lower() in _SPEECH_FORMATS
    elif options.path is not None and _pack_manifest.is_pack(options.path):
        speech = _pack_manifest.read(options.path).kind == "speech"
        if options.file_root is not None:
            raise ArgumentError("--file-root does not apply to a pack, which holds its files")
    else:
        is_file = options.path is not None and os.path.isfile(options.path)
        speech = options.file_root is not None or (is_file and _native.is_speech_manifest(options.path))
    if speech and options.path is None:
        raise ArgumentError("give the PATH of a speech manifest")
    for name in _ONLY_FOR_DETECTION if speech else ["file_root"]:
        if getattr(options, name, None) is not None:
            raise ArgumentError(
                f"--{name.replace('_', '-')} does not apply to {'speech' if speech else 'detection'} data"
            )
    return speech


def open_data(options: argparse.Namespace) -> Any:
    """A `Manifest`, or `Annotations`."""
    if is_speech(options):
        check_form(manifest := stoker.audio.Manifest(options.path, options.file_root), options)
        return manifest
    given = {name: getattr(options, name, None) for name in ("format", "classes", "image_root", "split", "threads")}
    return stoker.detection.scan(options.path, **given)


def check_form(manifest: "stoker.audio.Manifest", options: argparse.Namespace) -> None:
    if options.format is not None and options.format.lower() not in ("speech", manifest.format):
        raise DataError(f"{options.path}: its format is {manifest.format}, and not {options.format}")
