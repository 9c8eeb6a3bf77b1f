"""The helper functions, maps and other dtypes of blurs, pooling, edges and segments, beside imgaug's."""

import numpy as np
import pytest

from catalogue import title
from peer import LIBRARIES
from support import noise, smooth

RGB = smooth(50, 61, grain=7)
POINTS = np.random.default_rng(0).uniform(-5, 65, (30, 2))


@pytest.mark.parametrize(
    ("tolerance", "name", "image", "arguments"),
    [
        (0.3, "blur_gaussian_", RGB, (2,)),
        (0.3, "blur_gaussian_", RGB[..., 0], (3, 4)),
        (1.2, "blur_gaussian_", RGB, (2, None, "scipy")),
        (1.2, "blur_gaussian_", RGB.astype(np.uint32), (2,)),
        (0, "blur_gaussian_", RGB, (0.5, None, "auto", 0.6)),
        (0, "blur_mean_shift_", RGB, (21, 35.5)),
        (0, "blur_mean_shift_", RGB[..., 0], (3, 9)),
        (0, "segment_voronoi", RGB, (POINTS,)),
        (0, "segment_voronoi", RGB[..., 0], (POINTS, np.arange(30) % 3 == 0)),
        (0, "segment_voronoi", RGB, (POINTS[:0],)),
        (0, "stylize_cartoon", RGB, (3, 1, 1, 1.5, False, "BGR")),
        (0, "stylize_cartoon", smooth(20, 400, grain=9), (1, 0.4, 1)),
        (1.3, "stylize_cartoon", RGB, ()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_functions(tolerance, name, image, arguments):
    ours, theirs = (getattr(library.augmenters, name)(image.copy(), *arguments) for library in LIBRARIES)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert np.abs(ours.astype(float) - theirs).mean() <= tolerance


@pytest.mark.parametrize(
    "make",
    [
        lambda iaa: iaa.RegularGridPointsSampler(3, 100),
        lambda iaa: iaa.RelativeRegularGridPointsSampler(0.1, 0.001),
        lambda iaa: iaa.DropoutPointsSampler(iaa.RegularGridPointsSampler(2, 4), 1),
        lambda iaa: iaa.SubsamplingPointsSampler(iaa.RegularGridPointsSampler(2, 4), 8),
    ],
)
def test_samplers(make):
    ours, theirs = (make(library.augmenters).sample_points([RGB, RGB[:9]], 0) for library in LIBRARIES)
    for own, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(own, other, atol=1e-4)


def test_uniform_points():
    ours, theirs = (ia.augmenters.UniformPointsSampler(9000).sample_points([RGB], 0)[0] for ia in LIBRARIES)
    np.testing.assert_allclose(*(np.percentile(points, [0, 30, 100], axis=0) for points in (ours, theirs)), atol=1)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_colours_of_edges(channels):
    image = noise(30, 40, channels)
    results = []
    for iaa in (library.augmenters for library in LIBRARIES):
        colorizer = iaa.RandomColorsBinaryImageColorizer(201, 7)
        painted = colorizer.colorize(image[..., 0] > 99, image, 0, 0)
        results.append([painted, iaa.Canny(1, 250, 3, colorizer)(image=image.copy())])
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("keep_size", [False, True])
@pytest.mark.parametrize("shrink", [1, 2])
def test_pooling_of_maps(keep_size, shrink):
    heat = smooth(100 // shrink, 122 // shrink, grain=30).astype(np.float32) / 255
    ours, theirs = (
        ia.augmenters.MaxPooling(([3], [4]), keep_size)(
            heatmaps=ia.HeatmapsOnImage(heat.copy(), (100, 122, 3)),
            segmentation_maps=ia.SegmentationMapsOnImage((heat * 9).astype(np.int32), (100, 122, 3)),
        )
        for ia in LIBRARIES
    )
    for own, other in zip(ours, theirs, strict=True):
        assert own.shape == other.shape
        np.testing.assert_allclose(own.get_arr(), other.get_arr(), atol=0.006)


@pytest.mark.parametrize("dtype", ["bool", "uint16", "int8", "int16", "float16", "float32", "float64"])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Emboss", (0.3, 0.5)),
        ("AverageBlur", (3,)),
        *[(f"{kind}Pooling", (3, False)) for kind in ("Average", "Max", "Median")],
    ],
    ids=title,
)
def test_other_dtypes(dtype, name, arguments):
    image = RGB > 127 if dtype == "bool" else (RGB / 3 - (0 if dtype == "uint16" else 40)).astype(dtype)
    ours, theirs = (getattr(library.augmenters, name)(*arguments)(image=image.copy()) for library in LIBRARIES)
    assert ours.dtype == dtype
    assert np.abs(ours.astype(float) - theirs).mean() <= 0.02
