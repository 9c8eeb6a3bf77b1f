import io
import json
import os
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import stoker
from stoker.errors import DataError, LimitError, UnsupportedError
from support import encode, giant_bmp, noise, smooth

PICTURE = smooth(45, 61, grain=5)
FORMATS = ["JPEG", "PNG", "WEBP", "BMP"]


def pillow(data, divisor=1):
    image = Image.open(io.BytesIO(data))
    image.draft(None, (image.width // divisor, image.height // divisor))
    return np.array(ImageOps.exif_transpose(image).convert("RGB"))


def difference(data):
    ours, theirs = stoker.read_image(data), pillow(data)
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(int) - theirs).max()


@given(
    st.integers(1, 90),
    st.integers(1, 90),
    st.sampled_from(["RGB", "L"]),
    st.sampled_from([2, 9]),
    st.fixed_dictionaries(
        {
            "quality": st.integers(5, 100),
            "subsampling": st.integers(0, 2),
            "progressive": st.booleans(),
            "optimize": st.booleans(),
            "restart_marker_blocks": st.sampled_from([0, 0, 1, 5]),
        }
    ),
)
def test_jpeg_equals_libjpeg_turbo(simd, height, width, mode, grain, options):
    assert difference(encode(Image.fromarray(smooth(height, width, grain=grain)).convert(mode), "JPEG", **options)) == 0


@pytest.mark.parametrize(
    ("format", "mode", "options", "tolerance"),
    [
        ("JPEG", "CMYK", {}, 1),
        *[("PNG", mode, {}, 0) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
        *[("BMP", mode, {}, 0) for mode in ("1", "L", "P", "RGB", "RGBA")],
        *[("WEBP", mode, {"lossless": lossless}, 0) for mode in ("RGB", "RGBA") for lossless in (False, True)],
    ],
)
def test_other_kinds_equal_pillow(format, mode, options, tolerance):
    image = Image.fromarray(PICTURE).convert(mode)
    if mode.endswith("A"):
        image.putalpha(Image.fromarray(noise(45, 61)))
    assert difference(encode(image, format, **options)) <= tolerance


def test_sixteen_bits_keep_their_high_byte():
    deep = np.arange(0, 65536, 64, np.uint16).reshape(32, 32)
    np.testing.assert_array_equal(stoker.read_image(encode(deep)), np.dstack([deep >> 8] * 3))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(format, orientation):
    assert difference(encode(smooth(70, 131), format, orientation)) == 0


@pytest.mark.parametrize("divisor", [1, 2, 4, 8])
@pytest.mark.parametrize("subsampling", [0, 1, 2])
def test_a_large_jpeg_is_decoded_at_a_reduced_size(simd, divisor, subsampling):
    data = encode(smooth(243, 325), "JPEG", subsampling=subsampling)
    reduced = stoker.read_image(data, at_least=(243 // divisor, 325 // divisor - 9))
    assert reduced.shape == (-(-243 // divisor), -(-325 // divisor), 3)
    np.testing.assert_array_equal(reduced, pillow(data, divisor))


def test_unusual_real_files(real_data):
    expected = json.loads((real_data / "images" / "expected.json").read_text())
    assert len(expected) > 15
    for name, facts in expected.items():
        path = real_data / "images" / name
        image = stoker.read_image(path)
        assert image.shape == (facts["height"], facts["width"], 3), name
        y, x = facts["height"] // 2, facts["width"] // 2
        quadrants = [part.mean(axis=(0, 1)) for rows in np.split(image, [y]) for part in np.split(rows, [x], 1)]
        np.testing.assert_allclose(quadrants, facts["quadrant_mean_rgb"], atol=2, err_msg=name)
        assert difference(path.read_bytes()) <= max(facts["pillow_max_difference"], 1 if "16" in name else 0), name


def test_real_photographs_equal_pillow(real_data):
    assert {difference(path.read_bytes()) for path in (real_data / "voc100" / "JPEGImages").iterdir()} == {0}


def test_the_codec_is_told_by_the_bytes(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(encode(PICTURE, "PNG"))
    np.testing.assert_array_equal(stoker.read_image(tmp_path / "photo.jpg"), PICTURE)


@pytest.mark.parametrize("progressive", [False, True])
def test_harmless_flaws_in_a_jpeg_are_passed_over(progressive):
    data = encode(PICTURE, "JPEG", progressive=progressive)
    stray = data.replace(b"\xff\xdb", b"\0\0\xff\xdb", 1)
    for flawed in (data + b"trailer", data[:-2], data[:-2] + b"\0\0\0\xff\xd9", stray):
        np.testing.assert_array_equal(stoker.read_image(flawed), pillow(data))


@pytest.mark.parametrize(
    ("format", "options"), [*((format, {}) for format in FORMATS), ("JPEG", {"progressive": True})]
)
def test_a_truncated_file_is_never_filled_in(format, options):
    data = encode(PICTURE, format, **options)
    for length in range(0, len(data) - 24, 7):
        with pytest.raises(DataError):
            stoker.read_image(data[:length])


def test_a_jpeg_whose_scan_stops_early_is_refused():
    data = encode(PICTURE, "JPEG")
    with pytest.raises(DataError):
        stoker.read_image(data[:-400] + b"\xff\xd9")


@pytest.mark.parametrize("format", FORMATS)
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_gives_pixels_or_a_data_error(limits, format, edits):
    limits(max_pixels=10**6)
    data = bytearray(encode(PICTURE, format))
    for place, value in edits:
        data[int(place**2 * len(data))] = value
    try:
        channels = stoker.read_image(data).shape[2]
    except DataError:
        return
    assert channels == 3


def giant_png():
    header = b"IHDR" + struct.pack(">IIBBBBB", 90_000, 90_000, 8, 2, 0, 0, 0)
    data = encode(PICTURE)
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def giant_jpeg():
    return encode(PICTURE, "JPEG").replace(struct.pack(">HH", 45, 61), struct.pack(">HH", 65_000, 65_000), 1)


@pytest.mark.parametrize(
    ("data", "kind", "words"),
    [
        (b"", DataError, "the file is empty"),
        (b"<html>404</html>", DataError, 'starts with "<html>'),
        (encode(PICTURE, "GIF"), UnsupportedError, "GIF; convert it"),
        (giant_png(), LimitError, "90000 x 90000 pixels is over the limit max_pixels"),
        (giant_bmp(), LimitError, "90000 x 90000"),
        (giant_jpeg(), LimitError, "65000 x 65000"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named(tmp_path, data, kind, words):
    (tmp_path / "bad.jpg").write_bytes(data)
    with pytest.raises(kind, match=f"bad.jpg: .*{words}"):
        stoker.read_image(tmp_path / "bad.jpg")


def test_what_is_not_a_file_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, kind in [("absent", FileNotFoundError), ("pipe", OSError), (".", OSError)]:
        with pytest.raises(kind, match=str(tmp_path / name)):
            stoker.read_image(tmp_path / name)


def test_limits_can_be_lowered_and_raised(limits):
    data = encode(PICTURE)
    limits(max_pixels=45 * 61 - 1)
    with pytest.raises(LimitError, match="set_limits"):
        stoker.read_image(data)
    limits(max_pixels=45 * 61)
    assert stoker.read_image(data).shape == PICTURE.shape
