"""Pictures, data sets and subprocesses that tests of several parts need."""

import io
import os
import struct
import subprocess
import sys
import textwrap
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

HELPERS = Path(__file__).resolve().parent
TESTS = HELPERS.parent
SHARED = TESTS.parents[1] / "shared" / "data" / "detection"
STORED = TESTS / "stored"
#: Runs a command with loopback for its only network, and ends all that it started when it ends.
ON_LOOPBACK = [
    *("timeout", "--signal=KILL", "280", "unshare", "--net", "--pid", "--mount-proc", "--kill-child"),
    *(["--map-root-user"] if os.geteuid() else []),
    *(sys.executable, str(HELPERS / "loopback.py")),
]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def smooth(height, width, seed=0, grain=16):
    """Blobs of colour about `grain` pixels wide: close to a photograph in how resampling changes it."""
    coarse = Image.fromarray(noise(height // grain + 2, width // grain + 2, 3, seed=seed))
    return np.array(coarse.resize((width, height), Image.Resampling.BICUBIC))


def encode(pixels, format="PNG", orientation=None, **options):
    if orientation is not None:
        options["exif"] = Image.Exif()
        options["exif"][0x0112] = orientation
    file = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, format, **options)
    return file.getvalue()


def giant_bmp():
    """A header that declares 90,000 x 90,000 pixels, with none behind it."""
    return b"BM" + struct.pack("<IHHIIiiHHIIiiII", 54, 0, 0, 54, 40, 90_000, 90_000, 1, 24, 0, 0, 0, 0, 0, 0)


def write_voc(folder, samples, suffix=".png"):
    """`samples` holds (the file's bytes, boxes) or (bytes, boxes, stated (width, height)). Box n is of class cn."""
    for name in ("Annotations", "JPEGImages"):
        (folder / name).mkdir(parents=True)
    for index, (data, boxes, *size) in enumerate(samples):
        (folder / "JPEGImages" / f"{index:04}{suffix}").write_bytes(data)
        parts = [f"<size><width>{width}</width><height>{height}</height></size>" for width, height in size]
        for number, (x1, y1, x2, y2) in enumerate(boxes):
            edges = f"<xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax>"
            parts.append(f"<object><name>c{number}</name><bndbox>{edges}</bndbox></object>")
        (folder / "Annotations" / f"{index:04}.xml").write_text(f"<annotation>{''.join(parts)}</annotation>")
    return folder


def small_voc(folder, count, suffix=".png"):
    samples = [(encode(noise(12 + n % 5, 16, 3, seed=n)), [(2, 3, 9 + n % 4, 11)]) for n in range(count)]
    return write_voc(folder, samples, suffix)


def class_folders(folder, count):
    for number in range(count):
        (own := folder / ["dog", "cat"][number % 2]).mkdir(parents=True, exist_ok=True)
        (own / f"{number:02}.jpg").write_bytes(encode(smooth(40 + number, 60, number), "JPEG"))
    return folder


def environment(**variables):
    """For a child that imports the tests' modules."""
    return (
        os.environ
        | {"PYTHONPATH": os.pathsep.join([str(HELPERS), *filter(None, [os.getenv("PYTHONPATH")])])}
        | variables
    )


def run_python(code, *arguments, **variables):
    """What a fresh interpreter prints; it must succeed, and print no error."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=100,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()


def small_loader(annotations, **options):
    from stoker import DetectionLoader
    from stoker.cli.kinds.detection import standard_augmenter

    defaults = {"batch_size": 4, "size": (20, 24), "augment": standard_augmenter(), "shuffle": True, "seed": 5}
    return DetectionLoader(annotations, **defaults | options)


def digest(batches):
    """For each sample in turn: its index, whether it is valid, and a checksum of its pixels and labels."""
    return [
        (int(index), bool(valid), zlib.crc32(image.tobytes() + boxes.tobytes() + labels.tobytes()))
        for batch in batches
        for index, valid, image, boxes, labels in zip(
            *(batch[key] for key in ("indices", "valid", "images", "boxes", "labels")), strict=True
        )
    ]
