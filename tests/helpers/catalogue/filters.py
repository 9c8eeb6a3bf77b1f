import functools

import numpy as np

from catalogue import BLUR, COLOUR, EXACT, TABLE, WARP

MATRIX = np.float32([[0.1, -0.3, 0, 0.2], [0.5, 0.25, 0.3, -0.1]])
# imgaug's Voronoi is slow, and OpenCV's linear resize darkens by an eighth of a level.
REDUCED = {"max_size": 24, "interpolation": "nearest"}
POOLINGS = ["AveragePooling", "MaxPooling", "MinPooling", "MedianPooling"]


def superpixels(**arguments):
    """imgaug paints each segment in the next one's colour, unless they count from 0 as before scikit-image 0.19."""

    def for_library(library):
        if library.__name__ == "imgaug":
            from skimage import segmentation

            segmentation.slic = functools.partial(segmentation.slic, start_label=0)
        return arguments

    return for_library


def canny(size):
    return lambda library: {
        "alpha": 0.7,
        "hysteresis_thresholds": ([90], [200]),
        "sobel_kernel_size": size,
        "colorizer": library.augmenters.RandomColorsBinaryImageColorizer(230, 20),
    }


def thinned_grid(library):
    iaa = library.augmenters
    return {"points_sampler": iaa.SubsamplingPointsSampler(iaa.RegularGridPointsSampler(5, 7), 9), **REDUCED}


FIXED = [
    (BLUR, "Convolve", {}),
    (BLUR, "Convolve", lambda _: {"matrix": np.full((9, 9), 1 / 81)}),
    (BLUR, "Convolve", lambda _: {"matrix": MATRIX}),
    *[(BLUR, "Sharpen", {"alpha": alpha, "lightness": 1.1}) for alpha in (1, 0.8, 0.13)],
    (BLUR, "Emboss", {"alpha": 0.7, "strength": 1.3}),
    (BLUR, "EdgeDetect", {"alpha": 0.6}),
    *[(BLUR, "DirectedEdgeDetect", {"alpha": 0.7, "direction": turns}) for turns in (0, 0.3, -1.15)],
    *[(BLUR, "AverageBlur", {"k": k}) for k in (0, 2, 5, 70, ((3, 3), (8, 8)))],
    *[(EXACT, "MedianBlur", {"k": k}) for k in (1, 3, 5, 7, 11)],
    *[(BLUR, "BilateralBlur", {"d": d, "sigma_color": c, "sigma_space": s}) for d, c, s in [(2, 200, 9), (9, 30, 2)]],
    *[(BLUR, "MotionBlur", {"k": k, "angle": 33, "direction": 0.6}) for k in (3, 6, 21)],
    *[(BLUR, "MotionBlur", {"k": 7, "angle": -100, "direction": -1, "order": order}) for order in (0, 3)],
    (EXACT, "MeanShiftBlur", {"spatial_radius": 5.5, "color_radius": 20}),
    *[(EXACT, name, {"kernel_size": ([4], [7]), "keep_size": False}) for name in POOLINGS],
    *[(WARP, name, {"kernel_size": 3}) for name in POOLINGS],
    *[(TABLE, "Canny", canny(size)) for size in (3, 6, 7)],
    (COLOUR, "Cartoon", {"blur_ksize": 3, "segmentation_size": 0.5, "saturation": 1.7, "edge_prevalence": 1}),
    (BLUR, "Superpixels", superpixels(p_replace=1, n_segments=30, max_size=None)),
    # No pixel is equally far from two points, between which imgaug chooses by chance.
    (WARP, "RegularGridVoronoi", {"n_rows": 3, "n_cols": 7, "p_drop_points": 0, "p_replace": 1, "max_size": 63}),
]

RANDOM = [
    *[(name, {}) for name in ("Sharpen", "Emboss", "EdgeDetect", "DirectedEdgeDetect", "Canny", "Cartoon")],
    *[(name, {}) for name in ("AverageBlur", "MedianBlur", "BilateralBlur", "MotionBlur", "AveragePooling")],
    ("MaxPooling", {"kernel_size": ((1, 4), (2, 5)), "keep_size": False}),
    ("MeanShiftBlur", {"spatial_radius": (2, 6)}),
    ("Superpixels", superpixels(n_segments=(4, 12), max_size=32)),
    ("Voronoi", thinned_grid),
    ("UniformVoronoi", {"n_points": (5, 50), **REDUCED}),
    ("RegularGridVoronoi", {"n_rows": (2, 9), **REDUCED}),
    ("RelativeRegularGridVoronoi", {"n_rows_frac": (0.1, 0.4), **REDUCED}),
]
