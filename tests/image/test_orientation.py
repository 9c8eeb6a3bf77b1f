"""Wherever a file keeps its orientation, the result is Pillow's."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

import stoker
from support import encode, noise, smooth

PIXELS = noise(16, 24, 3)
XMP = '<x:xmpmeta><rdf:Description tiff:Orientation="{}"/></x:xmpmeta>'


def exif(orientation, kind=3, order=">"):
    value = struct.pack(order + ("H2x" if kind in (3, 8) else "I"), 26 if kind == 5 else orientation)
    start = {">": b"MM", "<": b"II"}[order] + struct.pack(order + "HIHHHI", 42, 8, 1, 0x0112, kind, 1)
    return start + value + struct.pack(order + "III", 0, 2 * orientation, 2)


def jpeg(*segments, late=False):
    data = encode(PIXELS, "JPEG")
    place = data.index(b"\xff\xda") if late else 2
    return (
        data[:place] + b"".join(b"\xff\xe1" + struct.pack(">H", len(own) + 2) + own for own in segments) + data[place:]
    )


def png(kind, content, late=False):
    data = encode(PIXELS)
    place = data.rindex(b"IEND" if late else b"IDAT") - 4
    chunk = struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
    return data[:place] + chunk + data[place:]


def raw_profile(orientation):
    return b"\nexif\n      44\n" + (b"Exif\0\0" + exif(orientation)).hex("\n", -36).encode() + b"\n"


def jpeg_xmp(orientation):
    return b"http://ns.adobe.com/xap/1.0/\0" + XMP.format(orientation).encode()


FILES = {
    "after the frame header": lambda tag: jpeg(b"Exif\0\0" + exif(tag), late=True),
    "a LONG": lambda tag: jpeg(b"Exif\0\0" + exif(tag, 4)),
    "a little-endian LONG": lambda tag: jpeg(b"Exif\0\0" + exif(tag, 4, "<")),
    "a signed SHORT": lambda tag: jpeg(b"Exif\0\0" + exif(tag, 8)),
    "a RATIONAL": lambda tag: jpeg(b"Exif\0\0" + exif(tag, 5)),
    "in two segments": lambda tag: jpeg(b"Exif\0\0" + exif(tag)[:9], b"Exif\0\0" + exif(tag)[9:]),
    "in XMP": lambda tag: jpeg(jpeg_xmp(tag)),
    "EXIF over XMP": lambda tag: jpeg(jpeg_xmp(1), b"Exif\0\0" + exif(tag)),
    "after a PNG's data": lambda tag: png(b"eXIf", exif(tag), late=True),
    "a LONG in a PNG": lambda tag: png(b"eXIf", exif(tag, 4)),
    "ImageMagick's text": lambda tag: png(b"tEXt", b"Raw profile type exif\0" + raw_profile(tag), late=True),
    "compressed text": lambda tag: png(b"zTXt", b"Raw profile type exif\0\0" + zlib.compress(raw_profile(tag))),
    "a PNG's XMP": lambda tag: png(b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + XMP.format(tag).encode()),
    "a LONG in a WebP": lambda tag: encode(PIXELS, "WEBP", lossless=True, exif=exif(tag, 4)),
    "a WebP's XMP": lambda tag: encode(PIXELS, "WEBP", lossless=True, xmp=XMP.format(tag).encode()),
}


@pytest.mark.parametrize("place", FILES)
def test_the_orientation_is_pillows(tmp_path, place):
    for tag in range(10):
        content = FILES[place](tag)
        expected = np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
        assert expected.shape[:2] == ((24, 16) if 5 <= tag <= 8 else (16, 24))
        assert np.array_equal(stoker.read_image(content), expected)
    # A scan reads only the header, and from the file.
    for name in ("images", "labels"):
        (tmp_path / name).mkdir()
    (tmp_path / "images/a.jpg").write_bytes(FILES[place](6))
    (tmp_path / "labels/a.txt").write_text("0 0.5 0.5 1 1")
    assert stoker.detection.scan(tmp_path)[0]["gt_bboxes"].tolist() == [[0, 0, 16, 24]]


@pytest.mark.parametrize("progressive", [False, True])
@pytest.mark.parametrize("damage", ["repeated", "lost", "swapped"])
def test_a_misplaced_restart_interval_is_an_error(progressive, damage):
    content = encode(smooth(96, 64), "JPEG", restart_marker_blocks=2, progressive=progressive)
    assert np.array_equal(stoker.read_image(content), np.array(Image.open(io.BytesIO(content))))
    a, b, c = (content.index(bytes([0xFF, marker]), content.index(b"\xff\xda")) for marker in (0xD1, 0xD2, 0xD3))
    first, second = content[a:b], content[b:c]
    middle = {"repeated": first + first + second, "lost": second, "swapped": second + first}[damage]
    with pytest.raises(stoker.errors.DataError, match="restart markers are out of sequence"):
        stoker.read_image(content[:a] + middle + content[c:])
