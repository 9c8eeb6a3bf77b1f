"""The functions for colours and levels, and what the catalogue's calls cannot show, beside imgaug."""

from operator import attrgetter

import numpy as np
import pytest

import stoker.imgaug.augmenters as ours
from catalogue import BLUR, COLOUR, EXACT, TABLE, WARP, title
from peer import imgaug
from support import noise, smooth

theirs = imgaug.augmenters
pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
PICTURE = smooth(75, 90, grain=9)
MASK = (noise(75, 90) > 99).astype(np.uint8)
GREY, RGBA = PICTURE[..., 0], np.dstack([PICTURE, PICTURE[::-1, :, 0]])
WARPING = {"scale_x": 1.2, "translate_y_px": 7.3, "rotate_deg": 21, "shear_x_deg": 30, "shear_y_deg": -9}
FILTERS = [f"pillike.{name}" for name in dir(theirs.pillike) if name.startswith("filter_")]

CALLS = [
    (EXACT, "change_colorspace_", ["YUV", "BGR"], [PICTURE]),
    (EXACT, "change_colorspaces_", [["GRAY", "CIE"]], [np.stack([PICTURE] * 2)]),
    (TABLE, "change_color_temperature", [2500], [PICTURE]),
    (TABLE, "change_color_temperatures_", [12000, "BGR"], [PICTURE[None]]),
    (TABLE, "quantize_kmeans", [20, 5], [PICTURE, GREY]),
    (TABLE, "quantize_colors_kmeans", [3], [PICTURE]),
    *[(EXACT, name, [5], [RGBA, GREY]) for name in ("quantize_uniform", "quantize_colors_uniform", "posterize")],
    (EXACT, "quantize_uniform_", [9, False], [PICTURE]),
    *[(EXACT, name, [2], [PICTURE]) for name in ("quantize_uniform_to_n_bits_", "pillike.posterize_")],
    *[(TABLE, f"adjust_contrast_{curve}", [1.3], [RGBA, GREY]) for curve in ("gamma", "log", "linear")],
    (TABLE, "adjust_contrast_sigmoid", [6, 0.3], [PICTURE, PICTURE / 255, PICTURE * np.uint16(200)]),
    (TABLE, "adjust_contrast_log", [0.7], [PICTURE / 255, PICTURE.astype(np.uint16) * 200]),
    (EXACT, "add_scalar", [np.int16([-9, 0, 70])], [PICTURE, PICTURE.astype(np.int16)]),
    (EXACT, "multiply_scalar", [1.3], [PICTURE, GREY]),
    (EXACT, "invert", [], [GREY > 99, *(GREY.astype(dtype) for dtype in ("u2", "u8", "i1", "i4", "i8", "f2", "f8"))]),
    (EXACT, "invert_", [10, 120, 50, False], [GREY.astype(dtype) for dtype in ("u1", "u2", "i2", "f4")]),
    *[(EXACT, name, [70], [PICTURE]) for name in ("solarize", "solarize_", "pillike.solarize")],
    (EXACT, "compress_jpeg", [60], [GREY, GREY[..., None], PICTURE[:1, :1], PICTURE[:18, :3], noise(34, 47, 3)]),
    (EXACT, "pillike.equalize", [], [GREY, RGBA, PICTURE[:30, :30]]),
    (EXACT, "pillike.equalize_", [MASK], [GREY, PICTURE]),
    (EXACT, "pillike.autocontrast", [3, [0, 255]], [GREY, PICTURE]),
    *[(EXACT, f"pillike.enhance_{what}", [1.6], [GREY, RGBA]) for what in ("color", "contrast", "brightness")],
    (BLUR, "pillike.enhance_sharpness", [1.6], [GREY, RGBA]),
    *[(TABLE, name, [], [GREY, RGBA, PICTURE[:2]]) for name in FILTERS],
    (WARP, "pillike.warp_affine", WARPING, [GREY, RGBA]),
    (WARP, "pillike.warp_affine", WARPING | {"fillcolor": (1, 99, 200), "center": (0.1, 0.8)}, [PICTURE, RGBA]),
]


def assert_close(own, other, tolerance):
    assert (own.shape, own.dtype) == (other.shape, other.dtype)
    difference = np.abs(own.astype(np.longdouble) - other.astype(np.longdouble))
    assert difference.mean() <= tolerance[0]
    assert np.percentile(difference, 99) <= tolerance[1]


@pytest.mark.parametrize(("tolerance", "name", "arguments", "images"), CALLS, ids=[call[1] for call in CALLS])
def test_functions(tolerance, name, arguments, images):
    for image in images:
        given, functions = [image.copy(), image.copy()], map(attrgetter(name), (ours, theirs))
        results = [
            function(copy, **arguments) if isinstance(arguments, dict) else function(copy, *arguments)
            for function, copy in zip(functions, given, strict=True)
        ]
        assert_close(*results, tolerance)
        np.testing.assert_array_equal(given[0], results[0] if name.endswith("_") else image)


@pytest.mark.parametrize(
    ("tolerance", "name", "arguments", "image"),
    [
        (WARP, "pillike.Affine", {"scale": 0.8, "rotate": 9, "shear": 14, "fillcolor": 7, "center": "right-top"}, RGBA),
        (WARP, "pillike.Affine", {"translate_percent": {"x": 0.13}}, PICTURE),
        (COLOUR, "CLAHE", {"clip_limit": 2, "tile_grid_size_px": 3}, RGBA),
        (EXACT, "CLAHE", {"clip_limit": 2, "tile_grid_size_px": 5}, GREY),
        (BLUR, "AllChannelsCLAHE", {"clip_limit": 200, "tile_grid_size_px": 4}, GREY.astype(np.uint16) * 200),
        (TABLE, "ContrastNormalization", {"alpha": 1.4}, PICTURE),
        (EXACT, "Posterize", {"nb_bits": 2}, RGBA),
    ],
    ids=lambda value: "image" if isinstance(value, np.ndarray) else title(value),
)
def test_classes_on_other_images(tolerance, name, arguments, image):
    results = (attrgetter(name)(library)(**arguments)(image=image.copy()) for library in (ours, theirs))
    assert_close(*results, tolerance)


def test_the_names_of_colour_spaces():
    names = [name for name in vars(theirs.color) if name.startswith("CSPACE_")]
    assert [getattr(ours.color, name) for name in names] == [getattr(theirs.color, name) for name in names]
