import io
import json
import os
import struct
import zlib

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st
from PIL import Image, ImageOps

import stoker
from stoker import reference
from stoker.errors import DataError, LimitError, UnsupportedError
from support import encode, giant_bmp, noise, smooth

PICTURE = smooth(45, 61, grain=5)
KINDS = [("JPEG", {}), ("JPEG", {"progressive": True}), ("PNG", {}), ("WEBP", {}), ("BMP", {})]


def pillow(data, divisor=1):
    image = Image.open(io.BytesIO(data))
    image.draft(None, (image.width // divisor, image.height // divisor))
    return np.array(ImageOps.exif_transpose(image).convert("RGB"))


def difference(data):
    ours, theirs = stoker.read_image(data), pillow(data)
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(int) - theirs).max()


def jpeg(height, width, mode, grain, **options):
    return encode(Image.fromarray(smooth(height, width, grain=grain)).convert(mode), "JPEG", **options)


def jpegs(longest, modes):
    return st.builds(
        jpeg,
        st.integers(1, longest),
        st.integers(1, longest),
        st.sampled_from(modes),
        st.sampled_from([1, 2, 9]),
        quality=st.integers(5, 100),
        subsampling=st.integers(0, 2),
        progressive=st.booleans(),
        optimize=st.booleans(),
        restart_marker_blocks=st.sampled_from([0, 0, 1, 5]),
    )


@given(jpegs(90, ["RGB", "L"]))
def test_jpeg_equals_libjpeg_turbo(simd, data):
    assert difference(data) == 0


@given(jpegs(40, ["RGB", "RGB", "L", "CMYK"]), st.sampled_from([1, 2, 4, 8]))
def test_jpeg_equals_the_reference(simd, data, divisor):
    width, height = Image.open(io.BytesIO(data)).size
    assume(min(height, width) >= divisor and (min(height, width) > 8 or divisor == 1))
    at_least = (height // divisor, width // divisor)
    assume(min(height / at_least[0], width / at_least[1]) < 2 * divisor)
    np.testing.assert_array_equal(stoker.read_image(data, at_least=at_least), reference.jpeg.decode(data, divisor))


@pytest.mark.parametrize(
    "factors", [(0x12, 0x11), (0x41, 0x11), (0x14, 0x11), (0x31, 0x11), (0x22, 0x21), (0x11, 0x21)]
)
@pytest.mark.parametrize("divisor", [1, 2, 4, 8])
def test_rare_subsampling(factors, divisor):
    data = flat_jpeg(37, 53, [factors[0], factors[1], factors[1]])
    np.testing.assert_array_equal(
        stoker.read_image(data, at_least=(37 // divisor, 53 // divisor)), pillow(data, divisor)
    )
    np.testing.assert_array_equal(reference.jpeg.decode(data, divisor), pillow(data, divisor))


def flat_jpeg(height, width, factors):
    """Pillow writes only three kinds of subsampling. Here every block is flat, at a level of its own."""

    def segment(marker, content):
        return struct.pack(">HH", 0xFF00 + marker, len(content) + 2) + content

    components = b"".join(bytes([number, factor, 0]) for number, factor in enumerate(factors, 1))
    # The codes "0": a DC difference of four bits, and the end of a block.
    tables = b"".join(bytes([name, 1, *[0] * 15, symbol]) for name, symbol in [(0x00, 4), (0x10, 0)])
    bits = noise(3000, 6) % 2 * [0, 1, 1, 1, 1, 0]
    return b"".join(
        [
            b"\xff\xd8",
            segment(0xDB, bytes([0, *[8] * 64])),
            segment(0xC0, struct.pack(">BHHB", 8, height, width, 3) + components),
            segment(0xC4, tables),
            segment(0xDA, bytes([3, 1, 0, 2, 0, 3, 0, 0, 63, 0])),
            np.packbits(bits).tobytes(),
            b"\xff\xd9",
        ]
    )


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


def test_a_lossy_webp_that_lost_its_alpha_is_an_error():
    data = encode(noise(20, 30, 4), "WEBP")
    assert b"ALPH" in data
    with pytest.raises(DataError, match="cannot decode the WEBP"):
        stoker.read_image(data.replace(b"ALPH", b"JUNK"))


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


@pytest.mark.parametrize(("format", "options"), KINDS)
def test_a_truncated_file_is_never_filled_in(format, options):
    data = encode(PICTURE, format, **options)
    for length in range(0, len(data) - 24, 7):
        with pytest.raises(DataError):
            stoker.read_image(data[:length])


def test_a_jpeg_whose_scan_stops_early_is_refused():
    data = encode(PICTURE, "JPEG")
    with pytest.raises(DataError):
        stoker.read_image(data[:-400] + b"\xff\xd9")


@pytest.mark.parametrize(("format", "options"), KINDS)
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_gives_pixels_or_a_data_error(limits, format, options, edits):
    limits(max_pixels=10**6)
    data = bytearray(encode(PICTURE, format, **options))
    for place, value in edits:
        data[int(place**2 * len(data))] = value
    try:
        outcome = stoker.read_image(data).shape[2]
    except DataError as error:
        outcome = str(error)
    # The latter is what a panic inside a decoder becomes.
    assert outcome == 3 or "decoder cannot read" not in outcome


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
        (encode(PICTURE, "PPM"), UnsupportedError, "PNM; convert it"),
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
