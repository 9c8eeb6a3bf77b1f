"""Fills `corpus/` with short clips, and the small files that tests leave behind: `seed.py FOLDER_OF_PYTEST`."""

import contextlib
import hashlib
import io
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

HERE = Path(__file__).parent
LARGEST = 16 << 10
PICTURES = (".jpg", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif")
TARGETS = {
    **dict.fromkeys(PICTURES, "image"),
    **dict.fromkeys([".wav", ".flac", ".mp3", ".ogg", ".aiff", ".aifc", ".sph"], "audio"),
    **dict.fromkeys([".txt", ".json", ".jsonl", ".tsv", ".gz"], "manifest"),
    ".arrow": "arrow",
    ".index": "stored",
}


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def content_of(path: Path) -> bytes:
    """A scan reads no clip, and its target makes the pictures."""
    return b"" if path.suffix in (*PICTURES, ".flac") else path.read_bytes()


def seeds(folder: Path) -> Iterator[tuple[str, bytes]]:
    for data_set in folder.glob("*/set"):
        contents = {path: content_of(path) for path in files_in(data_set)}
        yield (
            "corpora" if any(path.suffix == ".flac" for path in contents) else "annotations",
            b"".join(b"@@ %b\n%b" % (path.relative_to(data_set), own) for path, own in contents.items()),
        )
    for path in files_in(folder):
        if path.suffix in TARGETS and path.stat().st_size <= LARGEST:
            yield TARGETS[path.suffix], path.read_bytes()
    for format in ("WAV", "WAVEX", "RF64", "AIFF", "NIST", "FLAC", "OGG", "MP3"):
        for subtype, channels in itertools.product(soundfile.available_subtypes(format), (1, 2)):
            with contextlib.suppress(soundfile.LibsndfileError):
                wave = np.sin(np.arange(400 * channels) / 7).reshape(-1, channels) / 2
                soundfile.write(file := io.BytesIO(), wave, 8000, subtype, format=format)
                yield "audio", file.getvalue()
    yield "stored", (HERE.parent / "tests/stored/annotations-v1.bin").read_bytes()[:-8]
    for index in HERE.parent.glob("tests/stored/pack-v*/*/*.index"):
        yield "stored", index.read_bytes()


for target, content in seeds(Path(sys.argv[1])):
    if len(content) <= LARGEST:
        (corpus := HERE / "corpus" / target).mkdir(parents=True, exist_ok=True)
        (corpus / hashlib.sha1(content).hexdigest()).write_bytes(content)
