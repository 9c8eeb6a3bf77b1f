"""TIFF and GIF as Pillow, OpenCV and tifffile write them, and reading any file as grey or in 16 bits."""

import io
import struct

import cv2
import numpy as np
import pyarrow
import pytest
from hypothesis import given, strategies as st
from PIL import Image, ImageOps

import stoker
from stoker import _native
from stoker.errors import ArgumentError, DataError, LimitError, UnsupportedError
from support import encode, noise, smooth, write_voc

PICTURE = smooth(45, 61, grain=5)
DEEP = np.random.default_rng(0).integers(0, 65536, (45, 61, 4), np.uint16)


def pillow(data, mode="RGB"):
    return np.array(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert(mode))


def in_mode(mode):
    image = Image.fromarray(PICTURE).convert(mode)
    if mode.endswith("A"):
        image.putalpha(Image.fromarray(noise(45, 61)))
    return image


@pytest.fixture
def by_tifffile():
    tifffile = pytest.importorskip("tifffile")

    def written(pixels, **options):
        tifffile.imwrite(file := io.BytesIO(), pixels, **options)
        return file.getvalue()

    return written


def with_tag(data, tag, value):
    """Changes a tag of a little-endian TIFF to one LONG."""
    (directory,) = struct.unpack_from("<I", data, 4)
    entries = range(directory + 2, directory + 2 + 12 * data[directory], 12)
    (entry,) = (entry for entry in entries if struct.unpack_from("<H", data, entry) == (tag,))
    return data[: entry + 2] + struct.pack("<HII", 4, 1, value) + data[entry + 12 :]


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "tiff_adobe_deflate", "packbits"])
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "CMYK"])
def test_pillows_tiffs(mode, compression):
    data = encode(in_mode(mode), "TIFF", compression=compression, strip_size=1000)
    np.testing.assert_array_equal(stoker.read_image(data), pillow(data))


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *[(mode, {"compression": "jpeg", "strip_size": 3000}) for mode in ("L", "RGB", "YCbCr")],
        *[("1", {"compression": "group4", "tiffinfo": {262: white, 266: fill}}) for white in (0, 1) for fill in (1, 2)],
        *[(mode, {"tiffinfo": {262: 0}}) for mode in "1L"],
        ("RGB", {"compression": "tiff_lzw", "tiffinfo": {317: 2}}),
        ("RGB", {"big_tiff": True}),
        ("RGB", {"save_all": True, "append_images": [Image.new("RGB", (9, 9))]}),
    ],
)
def test_pillows_rarer_tiffs(mode, options):
    data = encode(in_mode(mode), "TIFF", **options)
    np.testing.assert_array_equal(stoker.read_image(data), pillow(data))


def test_uncompressed_ycbcr():
    image = in_mode("YCbCr")
    np.testing.assert_allclose(stoker.read_image(encode(image, "TIFF")), np.array(image.convert("RGB")), atol=1)


@pytest.mark.parametrize("compression", [1, 5, 8, 32773])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_opencvs_tiffs_of_16_bits(channels, compression):
    data = cv2.imencode(".tif", DEEP[..., :channels].copy(), [cv2.IMWRITE_TIFF_COMPRESSION, compression])[1].tobytes()
    expected = DEEP[..., [0, 0, 0] if channels == 1 else [2, 1, 0]]
    np.testing.assert_array_equal(stoker.read_image(data, dtype=np.uint16), expected)
    np.testing.assert_array_equal(stoker.read_image(data), expected >> 8)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("layout", [{"rowsperstrip": 7}, {"tile": (16, 32)}, {"tile": (64, 64), "bigtiff": True}])
@pytest.mark.parametrize("coding", [{}, {"compression": "zlib", "predictor": True, "byteorder": ">"}])
def test_tifffiles_layouts(by_tifffile, dtype, layout, coding):
    pixels, options = DEEP.astype(dtype), layout | coding
    files = [
        (by_tifffile(pixels[..., :3], photometric="rgb", **options), pixels[..., :3]),
        (by_tifffile(pixels, photometric="rgb", extrasamples=["unspecified"], **options), pixels[..., :3]),
        (
            by_tifffile(pixels.transpose(2, 0, 1), photometric="rgb", planarconfig="separate", **options),
            pixels[..., :3],
        ),
        (by_tifffile(pixels[..., 0], photometric="miniswhite", **options), ~pixels[..., [0, 0, 0]]),
    ]
    for data, expected in files:
        np.testing.assert_array_equal(stoker.read_image(data, dtype=dtype), expected)


def test_premultiplied_alpha_is_undone(by_tifffile):
    data = by_tifffile(np.array(in_mode("RGBA").convert("RGBa")), photometric="rgb", extrasamples=["assocalpha"])
    np.testing.assert_array_equal(stoker.read_image(data), pillow(data))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(orientation):
    data = encode(PICTURE, "TIFF", tiffinfo={274: orientation})
    expected = pillow(encode(PICTURE, "PNG", orientation))
    np.testing.assert_array_equal(stoker.read_image(data), expected)
    np.testing.assert_array_equal(stoker.read_image(data, dtype=np.uint16), expected.astype(np.uint16) * 257)
    np.testing.assert_array_equal(stoker.read_image(data, channels=1)[..., 0], Image.fromarray(expected).convert("L"))


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGBA"])
@pytest.mark.parametrize(
    "options",
    [{"interlace": False}, {"transparency": 3}, {"save_all": True, "append_images": [Image.new("L", (61, 45))]}],
)
def test_the_first_frame_of_a_gif(mode, options):
    data = encode(in_mode(mode), "GIF", **options)
    np.testing.assert_array_equal(stoker.read_image(data), pillow(data))


@pytest.mark.parametrize("screen", [(80, 70), (20, 20)])
def test_a_frame_that_does_not_fill_its_screen(screen):
    data = encode(in_mode("P"), "GIF", transparency=3)
    data = data.replace(struct.pack("<c4H", b",", 0, 0, 61, 45), struct.pack("<c4H", b",", 5, 9, 61, 45))
    data = data[:6] + struct.pack("<2H", *screen) + data[10:]
    np.testing.assert_array_equal(stoker.read_image(data), pillow(data))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF"])
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_grey_is_pillows(format, mode):
    data = encode(in_mode(mode), format)
    np.testing.assert_array_equal(stoker.read_image(data, channels=1), pillow(data, "L")[..., None])


def test_a_png_of_16_bits():
    data = cv2.imencode(".png", DEEP)[1].tobytes()
    np.testing.assert_array_equal(stoker.read_image(data, dtype="uint16"), DEEP[..., 2::-1])
    grey = stoker.read_image(data, dtype="uint16", channels=1)[..., 0]
    np.testing.assert_allclose(grey, DEEP[..., :3] @ [0.114, 0.587, 0.299], atol=1.5)
    for wrong in ({"channels": 2}, {"channels": 4}, {"dtype": float}):
        with pytest.raises(ArgumentError, match=next(iter(wrong))):
            stoker.read_image(data, **wrong)


def test_class_maps():
    labels = noise(45, 61) % 5 * 3
    indexed = Image.fromarray(labels).convert("P")
    indexed.putpalette(noise(256, 3).tobytes())
    files = [encode(image, "TIFF", compression="tiff_lzw") for image in (labels, indexed, np.dstack([labels] * 3))]
    for data in [*files, encode(labels, "GIF"), encode(indexed, "GIF", optimize=False)]:
        np.testing.assert_array_equal(_native.decode_class_map(data), labels)
    np.testing.assert_array_equal(_native.decode_class_map(encode(DEEP[..., 0].copy(), "TIFF")), DEEP[..., 0])
    with pytest.raises(UnsupportedError, match="lossy"):
        _native.decode_class_map(encode(labels, "TIFF", compression="jpeg"))
    with pytest.raises(DataError, match="in colour"):
        _native.decode_class_map(encode(PICTURE, "TIFF"))


@pytest.mark.parametrize("format", ["TIFF", "GIF"])
def test_scans_packs_and_loaders_read_them_under_any_name(tmp_path, format):
    data = encode(PICTURE, format)
    scan = stoker.scan(write_voc(tmp_path / "voc", [(data, [(1, 2, 30, 40)])], ".jpg"))
    assert scan.check_images() == []
    stoker.pack.write(scan, tmp_path / "pack")
    for source in (scan, tmp_path / "pack"):
        (batch,) = stoker.DetectionLoader(source, batch_size=1, size=(45, 61), dtype=np.uint8, channels_last=True)
        np.testing.assert_array_equal(batch["images"][0], pillow(data))


@pytest.mark.parametrize("channels", [1, 3])
def test_a_pack_that_shrinks_keeps_16_bits(tmp_path, channels):
    ramp = np.arange(64 * 64 * channels, dtype=np.uint16).reshape(64, 64, channels) // channels + np.arange(channels)
    data = cv2.imencode(".png", ramp.astype(np.uint16))[1].tobytes()
    stoker.pack.write(write_voc(tmp_path / "voc", [(data, [(1, 2, 30, 40)])]), tmp_path / "pack", max_side=32)
    (shard,) = (tmp_path / "pack").glob("*.arrow")
    packed = stoker.read_image(pyarrow.ipc.open_stream(shard).read_all()["image"][0]["bytes"].as_py(), dtype=np.uint16)
    expected = ramp[..., ::-1].reshape(32, 2, 32, 2, -1).mean(axis=(1, 3))
    assert np.abs(packed - expected)[2:-2, 2:-2].max() <= 1


TIFF, GIF = encode(PICTURE, "TIFF"), encode(PICTURE, "GIF")


@pytest.mark.parametrize(
    ("data", "kind", "words"),
    [
        (encode(in_mode("F"), "TIFF"), UnsupportedError, "floating-point"),
        (encode(in_mode("I"), "TIFF"), UnsupportedError, "signed samples of 32 bits"),
        (encode(in_mode("1"), "TIFF", compression="group3"), UnsupportedError, "CCITT Group 3"),
        (encode(PICTURE, "TIFF", tiffinfo={50706: b"\1\4\0\0"}), UnsupportedError, "raw file"),
        (with_tag(TIFF, 259, 50000), UnsupportedError, "Zstandard"),
        (with_tag(TIFF, 262, 8), UnsupportedError, "Lab"),
        (with_tag(TIFF, 262, 1), UnsupportedError, "3 samples per pixel"),
        (with_tag(TIFF, 279, 100), DataError, "ends before"),
        (with_tag(TIFF, 256, 2**31), LimitError, "2147483648 x 45"),
        (GIF[:6] + b"\xff" * 4 + GIF[10:], LimitError, "65535 x 65535"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_named(tmp_path, data, kind, words):
    (tmp_path / "bad.jpg").write_bytes(data)
    with pytest.raises(kind, match=f"bad.jpg: .*{words}"):
        stoker.read_image(tmp_path / "bad.jpg")


def test_the_size_of_a_tile_is_checked(by_tifffile):
    data = with_tag(with_tag(by_tifffile(PICTURE, tile=(64, 64)), 322, 2**20), 323, 2**20)
    with pytest.raises(LimitError, match="a tile of the TIFF"):
        stoker.read_image(data)


FILES = [TIFF, GIF, *(encode(PICTURE, "TIFF", compression=name) for name in ("tiff_lzw", "jpeg", "packbits"))]
FILES += [encode(in_mode("1"), "TIFF", compression="group4"), encode(in_mode("P"), "TIFF")]


@pytest.mark.parametrize("data", FILES, ids=range(len(FILES)))
def test_a_truncated_file_is_never_filled_in(data):
    for length in range(0, len(data) - 24, 37):
        with pytest.raises(DataError):
            stoker.read_image(data[:length])


@given(st.sampled_from(FILES), st.lists(st.tuples(st.integers(-250, 250), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_gives_pixels_or_a_data_error(limits, file, edits):
    limits(max_pixels=10**6)
    data = bytearray(file)
    for place, value in edits:
        data[place] = value
    try:
        outcome = stoker.read_image(data).shape[2]
    except DataError as error:
        outcome = str(error)
    # The latter is what a panic inside a decoder becomes.
    assert outcome == 3 or "decoder cannot read" not in outcome
